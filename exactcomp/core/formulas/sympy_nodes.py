"""Building SymPy expressions without SymPy's evaluation, which can be wrong or take exponential time.

Constants are worked out by `constants`. Sums and products get the canonical form that SymPy would give them, but
a part that may be undefined never vanishes: where it cancels, it stays as a term 0·part.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import sympy
from gmpy2 import mpq
from sympy.functions.elementary.piecewise import ExprCondPair

from exactcomp.core.balls import by_value, compare, enclosure, floor, sign
from exactcomp.core.constants import CANONICAL, absolute, applied, minus, over, raised, times
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.long_numbers import LongRoot
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, square_root, to_sympy
from exactcomp.core.subexpressions import arguments_of, postorder

MAX_DIGITS = 100_000
MAX_POWER = 1000
# SymPy evaluates a constant to print it, and tests its integers for primality: both can take hours.
MAX_CONSTANT_DEPTH = 12
MAX_CONSTANT_DIGITS = 1000
MAX_CONSTANT_EXPONENT = 100_000

_UNARY = "Abs sign floor ceiling frac exp log sin cos tan cot asin acos atan sinh cosh tanh erf re im conjugate Not"
_BINARY = "Pow Mod Heaviside Equality Unequality StrictLessThan LessThan GreaterThan StrictGreaterThan Implies"
_VARIADIC = "Add Mul Min Max Piecewise And Or Xor Equivalent"
ARITIES: dict[Any, int | None] = {
    **{getattr(sympy, name): 1 for name in _UNARY.split()},
    **{getattr(sympy, name): 2 for name in _BINARY.split()},
    **{getattr(sympy, name): None for name in _VARIADIC.split()},
    ExprCondPair: 2,
    sympy.ITE: 3,
    LongRoot: 2,
}
"""The kinds of node that a formula may have, and their numbers of arguments."""

RELATION_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
"""For each relation, the signs of left − right at which it is true."""

_MAX_BITS = MAX_DIGITS * 10 // 3
_UNORDERED = (sympy.Min, sympy.Max, sympy.And, sympy.Or, sympy.Xor, sympy.Equivalent)
_CONNECTIVES = (sympy.And, sympy.Or, sympy.Xor, sympy.Equivalent, sympy.Not, sympy.Implies, sympy.ITE)
# The constructors of these simplify, sort or recurse even when told not to evaluate.
_EAGER = {sympy.Add, sympy.Mul, sympy.Pow, sympy.Min, sympy.Max, sympy.Piecewise, ExprCondPair, *_CONNECTIVES}
PARTIAL_FUNCTIONS = (sympy.log, sympy.asin, sympy.acos, sympy.tan, sympy.cot)
_NONSMOOTH: dict[Any, Any] = {
    sympy.Min: lambda *numbers: min(numbers, key=by_value),
    sympy.Max: lambda *numbers: max(numbers, key=by_value),
    sympy.Abs: absolute,
    sympy.sign: sign,
    sympy.Heaviside: lambda x, at_zero: {-1: 0, 0: at_zero, 1: 1}[sign(x)],
    sympy.floor: floor,
    sympy.ceiling: lambda x: -floor(times(sympy.S.NegativeOne, x)),
    sympy.frac: lambda x: minus(x, sympy.Integer(floor(x))),
    sympy.Mod: lambda x, divisor: minus(x, times(divisor, sympy.Integer(floor(over(x, divisor))))),
    sympy.re: lambda x: x,
    sympy.im: lambda x: 0,
    sympy.conjugate: lambda x: x,
}


def variables(*expressions: sympy.Basic) -> set[sympy.Symbol]:
    """As `free_symbols`, without recursion."""
    return {part for part in postorder(expressions) if part.is_Symbol}


def is_constant(expression: sympy.Basic) -> bool:
    """Whether no variable occurs."""
    stack = [expression]
    while stack:
        if (part := stack.pop()).is_Symbol:
            return False
        stack += arguments_of(part)
    return True


def is_partial(expression: sympy.Basic) -> bool:
    """Whether some part with a variable is not defined everywhere, to judge by its form."""
    return any(_is_partial_node(part) and not is_constant(part) for part in postorder([expression]))


def _is_partial_node(node: sympy.Basic) -> bool:
    if node.is_Pow:
        return not ((node.exp.is_Integer and node.exp.p > 0) or (node.base.is_Rational and node.base.p > 0))
    if isinstance(node, sympy.Piecewise):
        return node.args[-1].cond is not sympy.true or any(value is sympy.nan for value, _ in node.args)
    return isinstance(node, PARTIAL_FUNCTIONS) or (isinstance(node, sympy.Mod) and not node.args[1].is_Rational)


def with_domain_of(expression: sympy.Expr, dropped: Iterable[sympy.Expr]) -> sympy.Expr:
    """The expression, but undefined wherever one of the dropped parts is."""
    zeros = [_scaled(ZERO, part) for part in dropped if is_partial(part)]
    return total([expression, *zeros]) if zeros else expression


def unevaluated(head: Any, arguments: Sequence[sympy.Basic]) -> sympy.Basic:
    """The node with these arguments. Before SymPy computes with it, it must pass through `exported`."""
    if head in (sympy.Add, sympy.Mul) and len(arguments) < 2:
        return arguments[0] if arguments else head.identity
    is_root = head in (sympy.Pow, LongRoot) and arguments[1] is sympy.S.Half
    if is_root and arguments[0].is_Rational and arguments[0].p > 0:
        return square_root(arguments[0])
    if head in (sympy.Xor, sympy.Equivalent):
        return _connective(head, arguments)
    if head not in _EAGER:
        return head(*arguments, evaluate=False)
    node = sympy.Basic.__new__(head, *arguments)
    if head in (sympy.Add, sympy.Mul, sympy.Pow):
        node.is_commutative = True
    return node


def _connective(head: Any, conditions: Sequence[sympy.Basic]) -> sympy.Basic:
    """A connective from SymPy's own constructor, with all its conditions.

    That constructor drops comparisons such as log(x) > 0 and log(x) <= 0, and with them where the formula is undefined.
    It does not look inside a double negation.
    """
    node = head(*conditions)
    if node.func is head and set(node.args) == set(conditions):
        return node
    return head(*(unevaluated(sympy.Not, [unevaluated(sympy.Not, [condition])]) for condition in conditions))


def exported(expressions: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The expressions with each And and Or made by its own constructor, as SymPy's logic functions need."""
    changed: dict[sympy.Basic, sympy.Basic] = {}
    for part in postorder(expressions):
        arguments = [changed.get(argument, argument) for argument in part.args] if changed else part.args
        if part.func in (sympy.And, sympy.Or):
            # Flattening a partial condition would change which part is read first, and so where the whole is defined.
            groups = (each.args if each.func is part.func and not is_partial(each) else [each] for each in arguments)
            changed[part] = _connective(part.func, list(chain.from_iterable(groups)))
        elif any(argument in changed for argument in part.args):
            changed[part] = unevaluated(part.func, arguments)
    return [changed.get(expression, expression) for expression in expressions]


def limited(number: mpq, exponent: mpq = ONE) -> mpq:
    """The number, unless it or that power of it has too many digits."""
    if (max(abs(number.numerator), number.denominator).bit_length() - 1) * abs(exponent) > _MAX_BITS:
        raise LimitError(f"the formula has a number of more than the limit of {MAX_DIGITS:,} digits")
    return number


def _value(number: sympy.Rational) -> mpq:
    return mpq(number.p, number.q)


def total(terms: Iterable[sympy.Expr]) -> sympy.Expr:
    """The sum, with like terms collected."""
    weights: defaultdict[sympy.Expr, mpq] = defaultdict(mpq)
    for term in chain.from_iterable(map(sympy.Add.make_args, terms)):
        weight, rest = term.as_coeff_Mul(rational=True)
        weights[rest] = limited(weights[rest] + _value(weight))
    constant = weights.pop(sympy.S.One, ZERO)
    kept = (_scaled(weight, rest) for rest, weight in weights.items() if weight or is_partial(rest))
    parts = sorted(kept, key=CANONICAL)
    return unevaluated(sympy.Add, [to_sympy(constant), *parts] if constant else parts)


def _scaled(weight: mpq, term: sympy.Expr) -> sympy.Expr:
    return term if weight == 1 else unevaluated(sympy.Mul, [to_sympy(weight), *sympy.Mul.make_args(term)])


def product(factors: Iterable[sympy.Expr]) -> sympy.Expr:
    """The product, with like factors collected. A number times a sum is multiplied out."""
    weight = ONE
    irrational = []
    exponents = Counter[sympy.Expr]()
    divisors = []
    for factor in chain.from_iterable(map(sympy.Mul.make_args, factors)):
        if factor.is_Rational:
            weight = limited(weight * _value(factor))
        elif is_constant(factor):
            irrational.append(factor)
        elif factor.is_Pow and factor.exp.is_Integer:
            exponents[factor.base] += int(factor.exp)
            if factor.exp.p < 0:
                divisors.append(factor)
        else:
            exponents[factor] += 1
    if len(irrational) > 1:
        _require_small_constants(irrational)
        extra, rest = _real(times(*irrational), "a product").as_coeff_Mul(rational=True)
        weight = limited(weight * _value(extra))
        irrational = [part for part in sympy.Mul.make_args(rest) if part != 1]
    powers = [b if n == 1 else unevaluated(sympy.Pow, [b, sympy.Integer(n)]) for b, n in exponents.items() if n]
    parts = sorted(irrational + powers, key=CANONICAL)
    cancelled = [divisor for divisor in divisors if exponents[divisor.base] >= 0]
    if not weight or not parts:
        return with_domain_of(to_sympy(weight), [*cancelled, *powers])
    if weight != 1 and len(parts) == 1 and parts[0].is_Add:
        return with_domain_of(total(product([to_sympy(weight), term]) for term in parts[0].args), cancelled)
    return with_domain_of(_scaled(weight, unevaluated(sympy.Mul, parts)), cancelled)


def negative(expression: sympy.Expr) -> sympy.Expr:
    return product([sympy.S.NegativeOne, expression])


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if base is sympy.E:
        return call(sympy.exp, [exponent])
    if is_constant(base) and is_constant(exponent):
        return _constant_power(base, exponent)
    if exponent.is_Integer and base.is_Mul:
        return product(power(part, exponent) for part in base.args)
    if exponent.is_Integer and base.is_Pow and base.exp.is_Integer:
        return with_domain_of(
            power(base.base, base.exp * exponent), [base] if base.exp.p < 0 and exponent.p <= 0 else []
        )
    if exponent == sympy.S.Half and base.is_Pow and base.exp == 2:
        return call(sympy.Abs, [base.base])
    if exponent.is_Rational:
        require_small_exponent(exponent)
    if exponent == 0 or base == 1:
        return with_domain_of(sympy.S.One, [base, exponent])
    return base if exponent == 1 else unevaluated(sympy.Pow, [base, exponent])


def _constant_power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if not (base.is_Rational and exponent.is_Integer):
        _require_small_constants([base, exponent], [exponent])
    if sign(exponent) < 0 and sign(base) == 0:
        raise InputError("the formula divides by zero")
    size = max(map(abs, enclosure(exponent)))
    for part in postorder([base]):
        if part.is_Rational:
            limited(_value(part), size)
    value = raised(base, exponent)
    return value if value.is_Rational else _real(value, f"({short_text(base)})**({short_text(exponent)})")


def call(head: Any, arguments: Sequence[sympy.Basic]) -> sympy.Basic:
    """A function, a comparison or a connective, applied."""
    if head is sympy.Mod and is_constant(arguments[1]) and sign(arguments[1]) == 0:
        raise InputError("the formula divides by zero, in Mod")
    if all(map(is_constant, arguments)):
        return _constant_call(head, arguments)
    if head in (sympy.And, sympy.Or):
        arguments = [head.zero] if head.zero in arguments else [part for part in arguments if part is not head.identity]
    if head is sympy.Xor:
        counts = Counter(arguments)
        cancelled = [part for part, count in counts.items() if count % 2 == 0 and is_partial(part)]
        never = [call(sympy.And, [part, call(sympy.Not, [part])]) for part in cancelled]
        arguments = [part for part, count in counts.items() if count % 2] + never or [sympy.false]
    if head in _UNORDERED:
        arguments = list(dict.fromkeys(arguments))
        with suppress(RecursionError):  # SymPy's order serves only to make equal expressions compare equal
            if head in (sympy.Min, sympy.Max):
                return head(*arguments, evaluate=False)
            arguments = list(sympy.ordered(arguments))
        if len(arguments) == 1:
            return sympy.true if head is sympy.Equivalent else arguments[0]
    return unevaluated(head, arguments)


def _constant_call(head: Any, arguments: Sequence[sympy.Basic]) -> sympy.Basic:
    if head in _CONNECTIVES:
        return head(*arguments)
    if issubclass(head, sympy.Rel):
        return head(compare(*arguments), 0)
    if head not in _NONSMOOTH or not all(argument.is_Rational for argument in arguments):
        _require_small_constants(arguments, arguments if head in (sympy.exp, sympy.sinh, sympy.cosh) else [])
    if head in _NONSMOOTH:
        return to_sympy(_NONSMOOTH[head](*arguments))
    return _real(applied(head, *arguments), f"{head.__name__}({short_text(arguments[0])})")


def piecewise(branches: Iterable[Sequence[sympy.Basic]]) -> sympy.Expr:
    """The value of the first branch whose condition holds."""
    kept = []
    for value, condition in branches:
        if condition is not sympy.false:
            kept.append(unevaluated(ExprCondPair, [value, condition]))
        if condition is sympy.true:
            break
    if all(value is sympy.nan for value, _ in kept):
        raise InputError("the formula has a Piecewise in which no branch applies anywhere")
    return kept[0].expr if kept[0].cond is sympy.true else unevaluated(sympy.Piecewise, kept)


def rebuilt(head: Any, arguments: Sequence[sympy.Basic]) -> sympy.Basic:
    """Any kind of node, through the builders above."""
    if head is ExprCondPair:
        return unevaluated(head, arguments)
    if head in (sympy.Pow, LongRoot):
        return power(*arguments)
    builder = {sympy.Add: total, sympy.Mul: product, sympy.Piecewise: piecewise}.get(head)
    return builder(arguments) if builder else call(head, arguments)


def _require_small_constants(constants: Sequence[sympy.Basic], exponents: Sequence[sympy.Expr] = ()) -> None:
    if any(part.is_Rational and max(abs(part.p), part.q) > 10**MAX_CONSTANT_DIGITS for part in postorder(constants)):
        raise LimitError(f"an irrational constant has a number of over the limit of {MAX_CONSTANT_DIGITS:,} digits")
    level = list(constants)
    for _ in range(MAX_CONSTANT_DEPTH):
        level = [argument for part in level for argument in part.args]
    if level:
        raise LimitError(f"the formula has an irrational constant nested deeper than the limit of {MAX_CONSTANT_DEPTH}")
    for exponent in exponents:
        require_small_exponent(exponent, MAX_CONSTANT_EXPONENT)


def require_small_exponent(exponent: mpq | sympy.Expr, limit: int = MAX_POWER) -> None:
    if compare(exponent, limit) > 0 or compare(exponent, -limit) < 0:
        raise LimitError(f"the formula has the exponent {short_text(exponent)}; the limit is {limit:,}")


def _real(constant: sympy.Expr, written: str) -> sympy.Expr:
    if constant.is_Rational:
        limited(_value(constant))
    elif constant is sympy.nan:
        raise InputError(f"the formula holds {written}, which is not a finite real number")
    return constant
