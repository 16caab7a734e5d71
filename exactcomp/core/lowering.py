"""From SymPy expressions to primitives."""

from collections.abc import Callable, Sequence
from functools import reduce

import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Builder, Program
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.core.table import ABS, FLOOR, RELU, Table
from exactcomp.core.table_algebra import Quantity, TableAlgebra, weighted_sum

MAX_POWER = 1000
MAX_EXPANDED_TERMS = 200

# The truth of `left REL right` below, at and above left − right = 0.
_RELATIONS = {
    "<": Table.step(1, 0, 0),
    "<=": Table.step(1, 1, 0),
    "==": Table.step(0, 1, 0),
    "!=": Table.step(1, 0, 1),
    ">=": Table.step(0, 1, 1),
    ">": Table.step(0, 0, 1),
}
_SIGN = Table.step(-1, 0, 1)


def lower(expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]) -> Program:
    """The program that computes the expressions from the symbols."""
    builder = Builder(len(symbols))
    lowering = _Lowering(builder, symbols)
    try:
        outputs = [lowering.emit(lowering.quantity(_without_cancellation(expression))) for expression in expressions]
        holes = [lowering.hole(expression) for expression in expressions]
    except RecursionError:
        raise LimitError("the formula is nested too deeply; build it from parts with ec.compose") from None
    builder.holes += [lowering.emit(hole) for hole in holes if not hole.is_constant or hole.constant]
    return builder.finish(outputs)


def _without_cancellation(expression: sympy.Expr) -> sympy.Expr:
    """A small polynomial expanded if that lowers a degree, so that x*(x + 1) - x**2 counts as affine."""
    written = _polynomial_shape(expression) if expression.is_Add else None
    if written is None or written[0] > MAX_EXPANDED_TERMS:
        return expression
    expanded = sympy.expand(expression)
    shape = _polynomial_shape(expanded)
    return expanded if shape is not None and shape[1:] != written[1:] else expression


def _polynomial_shape(expression: sympy.Expr) -> tuple[int, int, dict[sympy.Symbol, int]] | None:
    """Bounds on the number of terms, the degree and the degree in each symbol; None if not a polynomial."""
    if expression.is_Rational:
        return 1, 0, {}
    if expression.is_Symbol:
        return 1, 1, {expression: 1}
    if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp <= 8:
        parts = [_polynomial_shape(expression.base)] * int(expression.exp)
    elif expression.is_Add or expression.is_Mul:
        parts = [_polynomial_shape(argument) for argument in expression.args]
    else:
        return None
    terms, degree, degrees = 0 if expression.is_Add else 1, 0, dict[sympy.Symbol, int]()
    for part in parts:
        if part is None:
            return None
        join: Callable[[int, int], int] = max if expression.is_Add else int.__add__
        terms, degree = terms + part[0] if expression.is_Add else terms * part[0], join(degree, part[1])
        degrees.update({symbol: join(degrees.get(symbol, 0), power) for symbol, power in part[2].items()})
    return terms, degree, degrees


def _difference(left: Quantity, right: Quantity) -> Quantity:
    return weighted_sum([(ONE, left), (-ONE, right)])


def _negative(quantity: Quantity) -> Quantity:
    return weighted_sum([(-ONE, quantity)])


def _complement(truth: Quantity) -> Quantity:
    return weighted_sum([(-ONE, truth)], ONE)


def _total(quantities: Sequence[Quantity]) -> Quantity:
    return weighted_sum((ONE, quantity) for quantity in quantities)


class _Lowering(TableAlgebra):
    """Translates expressions, each distinct one once. A condition becomes a quantity that is 0 or 1."""

    def __init__(self, builder: Builder, symbols: Sequence[sympy.Symbol]) -> None:
        super().__init__(builder)
        self.known = {symbol: Quantity(linear={index: ONE}) for index, symbol in enumerate(symbols)}
        self.known_holes: dict[sympy.Basic, Quantity] = {}
        self.known_choices: dict[sympy.Basic, list[Quantity]] = {}

    def quantity(self, expression: sympy.Basic) -> Quantity:
        if expression not in self.known:
            self.known[expression] = self._translate(expression)
        return self.known[expression]

    def _translate(self, expression: sympy.Basic) -> Quantity:
        if expression.is_Rational or expression.is_Float:
            return Quantity(rational(expression))
        if expression is sympy.pi:
            return weighted_sum([(mpq(4), self.smooth(SmoothFunction("atan"), Quantity(ONE)))])
        if expression is sympy.E:
            return self.smooth(SmoothFunction("exp"), Quantity(ONE))
        if not expression.args:
            raise InputError(f"the formula holds {quote(expression)}; expected finite real numbers and its inputs")
        if isinstance(expression, sympy.Piecewise):
            branches = zip(self._choices(expression)[:-1], expression.args, strict=True)
            chosen = [(choice, value) for choice, (value, _) in branches if value is not sympy.nan]
            return _total([self.multiply(choice, self.quantity(value), gate=True) for choice, value in chosen])
        if expression.is_Pow:
            return self._power(*expression.args)
        if isinstance(expression, sympy.Heaviside):
            at_zero = rational(expression.args[1], "the value of Heaviside at 0")
            return self.apply(Table.step(ZERO, at_zero, ONE), self.quantity(expression.args[0]))
        if isinstance(expression, sympy.Mod):
            dividend, divisor = expression.args
            whole = self.apply(FLOOR, self.quantity(dividend / divisor))
            return _difference(self.quantity(dividend), self.multiply(self.quantity(divisor), whole))
        if not isinstance(expression, sympy.Expr):
            raise InputError(f"the formula holds the condition {quote(expression)} where a number is expected")
        return self._function(type(expression).__name__, expression)

    def _function(self, name: str, expression: sympy.Expr) -> Quantity:
        unary: dict[str, Callable[[Quantity], Quantity]] = {
            "Abs": lambda x: self.apply(ABS, x),
            "sign": lambda x: self.apply(_SIGN, x),
            "floor": lambda x: self.apply(FLOOR, x),
            "ceiling": lambda x: _negative(self.apply(FLOOR, _negative(x))),
            "frac": lambda x: _difference(x, self.apply(FLOOR, x)),
            "cot": lambda x: self.multiply(self.smooth(SmoothFunction("cos"), x), self._over("sin", x)),
            # SymPy writes these for Abs(exp(x)) and the like, not knowing that the inputs are real.
            "re": lambda x: x,
            "im": lambda x: Quantity(),
            "conjugate": lambda x: x,
        }
        variadic: dict[str, Callable[[list[Quantity]], Quantity]] = {
            "Add": _total,
            "Mul": lambda parts: reduce(self.multiply, parts),
            "Max": self._largest,
            "Min": lambda parts: _negative(self._largest([_negative(part) for part in parts])),
        }
        if name in variadic:
            return variadic[name]([self.quantity(argument) for argument in expression.args])
        if len(expression.args) == 1 and not isinstance(expression, sympy.core.function.AppliedUndef):
            if name in unary:
                return unary[name](self.quantity(expression.args[0]))
            if name in IN_FLOATS:
                return self.smooth(SmoothFunction(name), self.quantity(expression.args[0]))
        raise InputError(f"the formula uses {name}, which exactcomp does not know")

    def _over(self, name: str, argument: Quantity) -> Quantity:
        return self.smooth(SmoothFunction("power", -ONE), self.smooth(SmoothFunction(name), argument))

    def _largest(self, parts: Sequence[Quantity]) -> Quantity:
        if len(parts) == 1:
            return parts[0]
        left, right = self._largest(parts[: len(parts) // 2]), self._largest(parts[len(parts) // 2 :])
        return _total([left, self.apply(RELU, _difference(right, left))])

    def _power(self, base: sympy.Expr, exponent: sympy.Expr) -> Quantity:
        argument, power = self.quantity(base), self.quantity(exponent)
        if not power.is_constant:
            return self.smooth(
                SmoothFunction("exp"), self.multiply(power, self.smooth(SmoothFunction("log"), argument))
            )
        if abs(power.constant) > MAX_POWER:
            raise LimitError(f"the formula has the exponent {quote(exponent)}; the limit is {MAX_POWER:,}")
        if power.constant.denominator == 1 and argument.is_constant and argument.constant:
            return Quantity(argument.constant**power.constant.numerator)
        if power.constant < 0 or power.constant.denominator != 1:
            return self.smooth(SmoothFunction("power", power.constant), argument)
        result = Quantity(ONE)
        for digit in bin(int(power.constant))[2:]:
            result = self.multiply(result, result)
            if digit == "1":
                result = self.multiply(result, argument)
        return result

    def _truth(self, condition: sympy.Basic) -> Quantity:
        if condition in (sympy.true, sympy.false):
            return Quantity(ONE if condition else ZERO)
        if isinstance(condition, sympy.Rel):
            if condition.lhs.is_infinite or condition.rhs.is_infinite:
                sides = [side if side.is_infinite else 0 for side in condition.args]
                return self._truth(condition.func(*sides))
            gap = _difference(self.quantity(condition.lhs), self.quantity(condition.rhs))
            return self.apply(_RELATIONS[condition.rel_op], gap)
        if isinstance(condition, sympy.Not):
            return _complement(self._truth(condition.args[0]))
        if isinstance(condition, sympy.And):
            return self._all([self._truth(part) for part in condition.args])
        if isinstance(condition, sympy.Or):
            return _complement(self._all([_complement(self._truth(part)) for part in condition.args]))
        if isinstance(condition, sympy.ITE | sympy.Xor | sympy.Implies | sympy.Equivalent):
            return self._truth(condition.to_nnf(simplify=False))
        raise InputError(f"a Piecewise has the condition {quote(condition)}; expected a comparison")

    def _all(self, truths: Sequence[Quantity]) -> Quantity:
        return reduce(lambda left, right: self.multiply(left, right, gate=True), truths)

    def _choices(self, piecewise: sympy.Piecewise) -> list[Quantity]:
        """For each branch whether it is the first that applies, and last whether none does."""
        if piecewise not in self.known_choices:
            choices, undecided = [], Quantity(ONE)
            for _, condition in piecewise.args:
                truth = self._truth(condition)
                choices.append(self._all([undecided, truth]))
                undecided = self._all([undecided, _complement(truth)])
            self.known_choices[piecewise] = [*choices, undecided]
        return self.known_choices[piecewise]

    def hole(self, expression: sympy.Basic) -> Quantity:
        """A quantity that is positive exactly where the value of the expression needs a missing branch."""
        if expression not in self.known_holes:
            if isinstance(expression, sympy.Piecewise):
                *choices, uncovered = self._choices(expression)
                parts, reached = [uncovered], Quantity(ONE)
                for choice, (value, condition) in zip(choices, expression.args, strict=True):
                    inside = Quantity(ONE) if value is sympy.nan else self.hole(value)
                    parts += [self._all([choice, inside]), self._all([reached, self.hole(condition)])]
                    reached = _difference(reached, choice)
            else:
                parts = [self.hole(argument) for argument in expression.args]
            self.known_holes[expression] = _total(parts)
        return self.known_holes[expression]
