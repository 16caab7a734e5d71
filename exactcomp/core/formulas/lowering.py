"""From SymPy expressions to primitives.

Each subexpression becomes a `Quantity`, from the leaves up. Max(a, b) is a + relu(b − a), a comparison is a step
function with values 0 and 1, and a Piecewise is the sum of its branches, each gated by its condition.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import sympy
from gmpy2 import mpq
from sympy.functions.elementary.piecewise import ExprCondPair

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.formulas.cancellation import Cancellation
from exactcomp.core.formulas.sympy_nodes import (
    ARITIES,
    PARTIAL_FUNCTIONS,
    RELATION_SIGNS,
    limited,
    require_small_exponent,
)
from exactcomp.core.formulas.table_algebra import Quantity, TableAlgebra, common_terms, has_one_direction, weighted_sum
from exactcomp.core.formulas.tokens import too_deep
from exactcomp.core.long_numbers import LongRoot
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Program
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.core.subexpressions import postorder
from exactcomp.core.table import ABS, FLOOR, RELU, Table

T = TypeVar("T")
MAX_NESTED_POWER = 1_000_000

# The truth of `left REL right` below, at and above left − right = 0.
_RELATIONS = {name: Table.step(*(int(side in signs) for side in (-1, 0, 1))) for name, signs in RELATION_SIGNS.items()}
_SIGN = Table.step(-1, 0, 1)
_INFINITIES = {sympy.oo: ONE, -sympy.oo: -ONE}
_NEVER = Quantity(ZERO)
_ALWAYS = Quantity(ONE)


def lower(expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]) -> Program:
    """The program that computes the expressions from the symbols."""
    lowering = _Lowering(symbols)
    try:
        lowering.visit(expressions)
    except RecursionError:  # in SymPy's comparison of two deep expressions
        raise too_deep() from None
    outputs = [lowering.number(expression) for expression in expressions]
    return lowering.finish(outputs, [lowering.known[expression].hole for expression in expressions])


class _Meaning(NamedTuple):
    """What a subexpression is. The value of a condition is 0 or 1, and that of oo or nan is None.

    `hole` is positive exactly where a missing branch of a Piecewise is needed, and else 0. `is_partial` says that the
    value may be undefined somewhere. `power` is the largest product of nested exponents.
    """

    value: Quantity | None
    hole: Quantity = _NEVER
    is_partial: bool = False
    power: mpq = ONE


class _Branches(NamedTuple):
    """Consecutive branches of a Piecewise: whether one applies, and the value and hole of the first that does, or 0."""

    applies: Quantity
    value: Quantity
    hole: Quantity


def _difference(left: Quantity, right: Quantity) -> Quantity:
    return weighted_sum([(ONE, left), (-ONE, right)])


def _negative(quantity: Quantity) -> Quantity:
    return weighted_sum([(-ONE, quantity)])


def _complement(truth: Quantity) -> Quantity:
    return weighted_sum([(-ONE, truth)], ONE)


def _total(*quantities: Quantity) -> Quantity:
    return weighted_sum((ONE, quantity) for quantity in quantities)


def _balanced_reduce(join: Callable[[T, T], T], parts: Sequence[T]) -> T:
    """As `reduce`, in a balanced tree, so that n tables merge in time n log n."""
    while len(parts) > 1:
        parts = [*map(join, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    return parts[0]


def _base_and_rests(values: Sequence[Quantity], truths: Sequence[Quantity]) -> tuple[Quantity, list[Quantity]]:
    """The values of a Piecewise's branches as one base, which passes through no gate, plus a rest for each.

    The base is what they share, such as a running sum. Or it is the last value, if that leaves one table and no gate:
    `x if x > y else y` is y + relu(x − y).
    """
    shared = common_terms(values)
    rests = [_difference(value, shared) for value in values]
    if has_one_direction(truths) and not has_one_direction([*truths, *rests]):
        differences = [_difference(value, values[-1]) for value in values]
        if has_one_direction([*truths, *differences]):
            return values[-1], differences
    return shared, rests


class _Lowering(TableAlgebra):
    """Translates expressions from their leaves up, each distinct one once."""

    def __init__(self, symbols: Sequence[sympy.Symbol]) -> None:
        super().__init__(len(symbols))
        self.known = {symbol: _Meaning(Quantity(linear={index: ONE})) for index, symbol in enumerate(symbols)}
        self.cancellation = Cancellation()
        self.functions: dict[Any, Callable[..., Quantity]] = {
            sympy.Add: _total,
            LongRoot: self._power,
            sympy.Mul: lambda first, *rest: self.multiply(first, _balanced_reduce(self.multiply, rest or [_ALWAYS])),
            sympy.Max: lambda *parts: _balanced_reduce(self._larger, parts),
            sympy.Min: lambda *parts: _negative(_balanced_reduce(self._larger, [_negative(part) for part in parts])),
            sympy.Abs: lambda x: self.apply(ABS, x),
            sympy.sign: lambda x: self.apply(_SIGN, x),
            sympy.Heaviside: self._heaviside,
            sympy.floor: lambda x: self.apply(FLOOR, x),
            sympy.ceiling: lambda x: _negative(self.apply(FLOOR, _negative(x))),
            sympy.frac: lambda x: self._remainder(x, _ALWAYS),
            sympy.Mod: self._remainder,
            sympy.cot: lambda x: self._quotient(self._named("cos", x), self._named("sin", x)),
            # SymPy writes these for Abs(exp(x)) and the like, not knowing that the inputs are real.
            sympy.re: lambda x: x,
            sympy.im: lambda x: _NEVER,
            sympy.conjugate: lambda x: x,
        }
        self.connectives: dict[Any, Callable[..., Quantity]] = {
            sympy.Not: _complement,
            sympy.And: lambda *truths: _balanced_reduce(self._gated, truths),
            sympy.Or: lambda *truths: _balanced_reduce(lambda a, b: self._either(a, _ALWAYS, b), truths),
            sympy.Xor: lambda *truths: _balanced_reduce(self._differ, truths),
            sympy.ITE: self._either,
            sympy.Implies: lambda *truths: self._either(truths[0], truths[1], _ALWAYS),
            sympy.Equivalent: lambda *truths: _balanced_reduce(
                self._gated, [_ALWAYS, *(_complement(self._differ(a, b)) for a, b in pairwise(truths))]
            ),
        }

    def visit(self, expressions: Sequence[sympy.Basic]) -> None:
        order = postorder(expressions)
        for part in reversed(order):  # the outermost is the one that the user wrote
            if part.args and type(part) not in ARITIES:
                raise InputError(f"the formula uses {type(part).__name__}, which exactcomp does not know")
        for expression in order:
            shorter = self.cancellation.visit(expression)
            for part in postorder([shorter]) if shorter is not expression else [expression]:
                if part not in self.known:
                    self.known[part] = self._meaning(part)
            self.known[expression] = self.known[shorter]

    def number(self, expression: sympy.Basic) -> Quantity:
        value = self.known[expression].value
        if not isinstance(expression, sympy.Expr):
            raise InputError("the formula holds a condition where a number is expected")
        if value is None:
            raise InputError(f"the formula holds {expression}; expected finite real numbers (is there a 1/0?)")
        return value

    def _truth(self, condition: sympy.Basic) -> Quantity:
        value = self.known[condition].value
        if isinstance(condition, sympy.Expr) or value is None:
            raise InputError("a Piecewise has a number or a variable as a condition; expected a comparison")
        return value

    def _meaning(self, expression: sympy.Basic) -> _Meaning:
        if not expression.args:
            return _Meaning(self._leaf(expression))
        parts = [self.known[argument] for argument in expression.args]
        is_partial = any(part.is_partial for part in parts)
        power = max(part.power for part in parts)
        if isinstance(expression, ExprCondPair):
            return _Meaning(None, _NEVER, is_partial, power)
        if isinstance(expression, sympy.Piecewise):
            value, hole = self._piecewise(expression)
            return _Meaning(self.with_domain_of(value, [self._truth(expression.args[0].cond)]), hole, is_partial, power)
        if expression.is_Pow:
            exponent = self.number(expression.exp).number
            is_partial |= exponent is None or exponent < 0 or exponent.denominator != 1
            if (power := power * max(abs(exponent or ONE), ONE)) > MAX_NESTED_POWER:
                raise LimitError(f"the formula's nested exponents multiply to over the limit of {MAX_NESTED_POWER:,}")
        is_partial |= isinstance(expression, (*PARTIAL_FUNCTIONS, sympy.Mod))
        holes = [part.hole for part in parts if part.hole is not _NEVER]
        value = self._value(expression)
        if is_partial:
            # Connectives short-circuit, so only the part that is read first must be defined.
            read = parts[:1] if expression.func in (sympy.ITE, sympy.Implies) else parts
            if expression.func in (sympy.And, sympy.Or):
                read = [min(parts, key=lambda part: part.is_partial)]
            value = self.with_domain_of(value, [part.value for part in read if part.value is not None])
        return _Meaning(value, _total(*holes) if holes else _NEVER, is_partial, power)

    def _leaf(self, leaf: sympy.Basic) -> Quantity | None:
        if leaf.is_Rational or leaf.is_Float:
            return Quantity(rational(leaf))
        if leaf is sympy.true or leaf is sympy.false:
            return _ALWAYS if leaf else _NEVER
        if leaf is sympy.pi:
            return weighted_sum([(mpq(4), self._named("atan", _ALWAYS))])
        if leaf is sympy.E:
            return self._named("exp", _ALWAYS)
        if leaf is sympy.nan or leaf is sympy.zoo or leaf in _INFINITIES:
            return None
        raise InputError(f"the formula holds {quote(leaf)}; expected finite real numbers and its inputs")

    def _value(self, expression: sympy.Basic) -> Quantity:
        head = type(expression)
        arguments = expression.args
        if head in self.connectives:
            if head in (sympy.And, sympy.Or):
                # In x > 0 and log(x) < 1 the first settles the truth where the second is undefined.
                arguments = sorted(arguments, key=lambda part: self.known[part].is_partial)
            return self.connectives[head](*map(self._truth, arguments))
        if isinstance(expression, sympy.Rel):
            if any(side in _INFINITIES for side in arguments):
                sides = [Quantity(_INFINITIES.get(side, ZERO)) for side in arguments]
            else:
                sides = [self.number(side) for side in arguments]
            return self.apply(_RELATIONS[expression.rel_op], _difference(*sides))
        numbers = [self.number(argument) for argument in arguments]
        if expression.is_Pow:
            if expression.base == -1 and isinstance(expression.exp, sympy.floor | sympy.ceiling):
                return weighted_sum([(mpq(-2), self._remainder(numbers[1], Quantity(mpq(2))))], ONE)
            return self._power(*numbers)
        return self._named(head.__name__, *numbers) if head.__name__ in IN_FLOATS else self.functions[head](*numbers)

    def _named(self, name: str, x: Quantity) -> Quantity:
        if x.number is not None and (
            (name == "log" and x.number <= 0) or (name in ("asin", "acos") and abs(x.number) > 1)
        ):
            raise InputError(f"the formula holds {name}({short_text(x.number)}), which is not a finite real number")
        return self.smooth(SmoothFunction(name), x)

    def _heaviside(self, x: Quantity, at_zero: Quantity) -> Quantity:
        if at_zero.number is None:
            raise InputError("the second argument of Heaviside, its value at 0, must be a rational number")
        return self.apply(Table.step(ZERO, at_zero.number, ONE), x)

    def _larger(self, left: Quantity, right: Quantity) -> Quantity:
        return _total(left, self.apply(RELU, _difference(right, left)))

    def _quotient(self, dividend: Quantity, divisor: Quantity) -> Quantity:
        return self.multiply(dividend, self._power(divisor, Quantity(-ONE)))

    def _remainder(self, dividend: Quantity, divisor: Quantity) -> Quantity:
        return _difference(dividend, self.multiply(divisor, self.apply(FLOOR, self._quotient(dividend, divisor))))

    def _power(self, base: Quantity, power: Quantity) -> Quantity:
        exponent = power.number
        number = base.number
        if exponent is not None and exponent.denominator == 1 and number:
            times = exponent.numerator % 2 if abs(number) == 1 else int(exponent)
            return Quantity(limited(number, exponent) ** times)
        if number is not None and (number <= 0 if exponent is None else number < 0):
            raise InputError(f"the formula has a power of {short_text(number)} that is not a real number")
        if exponent is None:
            return self._named("exp", self.multiply(power, self._named("log", base)))
        require_small_exponent(exponent)
        if exponent.denominator != 1:
            return self.smooth(SmoothFunction("power", exponent), base)
        if exponent < 0:
            return self.inverse_power(base, -int(exponent))
        result = _ALWAYS
        # Binary exponentiation.
        for digit in bin(int(exponent))[2:]:
            result = self.multiply(result, result)
            if digit == "1":
                result = self.multiply(result, base)
        return result

    def _gated(self, truth: Quantity, value: Quantity) -> Quantity:
        """truth·value, which is 0 where the truth is, even if the value is undefined there."""
        return self.multiply(truth, value, gate=True)

    def _either(self, truth: Quantity, then: Quantity, otherwise: Quantity) -> Quantity:
        return _total(self._gated(truth, then), self._gated(_complement(truth), otherwise))

    def _differ(self, left: Quantity, right: Quantity) -> Quantity:
        return weighted_sum([(ONE, left), (ONE, right), (mpq(-2), self._gated(left, right))])

    def _piecewise(self, piecewise: sympy.Piecewise) -> tuple[Quantity, Quantity]:
        """The value and the hole."""
        truths = [self._truth(condition) for _, condition in piecewise.args]
        values = {value: self.number(value) for value, _ in piecewise.args if value is not sympy.nan}
        base, rests = _base_and_rests(list(values.values()) or [_NEVER], truths)
        rest_of = dict(zip(values, rests, strict=False))
        branches = []
        for (value, condition), truth in zip(piecewise.args, truths, strict=True):
            rest, hole = (_NEVER, _ALWAYS) if value is sympy.nan else (rest_of[value], self.known[value].hole)
            hole = _total(self.known[condition].hole, self._gated(truth, hole))
            branches.append(_Branches(truth, self._gated(truth, rest), hole))
        applies, rest, hole = _balanced_reduce(self._chained, branches)
        hole = _total(hole, _complement(applies))
        return _total(base, rest), _NEVER if hole.number == 0 else hole

    def _chained(self, first: _Branches, second: _Branches) -> _Branches:
        """Two runs of branches as one: the second applies only where the first does not."""
        undecided = _complement(first.applies)
        return _Branches(*(_total(a, self._gated(undecided, b)) for a, b in zip(first, second, strict=True)))
