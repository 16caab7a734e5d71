"""Exact arithmetic on SymPy numbers, in which every sign comes from `balls`. What has no real value is `nan`.

SymPy asks for signs whenever it multiplies or applies a function, and may turn exp(c) into 1 for a small c. So it gets
only plain numbers: products of rationals, their roots and powers of π and e, whose signs it reads from their form.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cmp_to_key
from itertools import chain, product, starmap
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import approximation, compare, is_shown_real, sign
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.long_numbers import FACTORING_FAULTS, MAX_PRODUCT_BITS, LongRoot, bits_of, from_gmp, rational_root

# To simplify a q-th root SymPy builds numbers q times as long as the base. Past this length it is not asked to.
MAX_ROOT_BITS = 2**14
CANONICAL = cmp_to_key(sympy.Basic.compare)
"""The order of the arguments of SymPy's sums and products."""

_ZERO = sympy.S.Zero
_ONE = sympy.S.One
_INVERSES = {sympy.log: sympy.exp, sympy.sin: sympy.asin, sympy.cos: sympy.acos, sympy.tan: sympy.atan}
_ODD = (sympy.sin, sympy.tan, sympy.cot, sympy.asin, sympy.atan, sympy.sinh, sympy.tanh, sympy.erf)
_EVEN = (sympy.cos, sympy.cosh)


def plus(*terms: sympy.Expr) -> sympy.Expr:
    """The sum, with like terms collected."""
    weights: defaultdict[sympy.Expr, mpq] = defaultdict(mpq)
    for term in chain.from_iterable(map(sympy.Add.make_args, terms)):
        if term is sympy.nan:
            return term
        weight, rest = term.as_coeff_Mul(rational=True)
        weights[rest] += mpq(weight.p, weight.q)
    constant = from_gmp(weights.pop(_ONE, mpq(0)))
    parts = sorted((_weighted(weight, [rest]) for rest, weight in weights.items() if weight), key=CANONICAL)
    return sympy.Add(*([constant] if constant else []), *parts, evaluate=False)


def minus(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    return plus(left, times(-_ONE, right))


def times(*numbers: sympy.Expr) -> sympy.Expr:
    """The product, with like factors collected. A rational times a sum is multiplied out."""
    factors = [sympy.Rational(part) if part.is_Float else part for part in _factors(numbers)]
    if any(factor is sympy.nan for factor in factors):
        return sympy.nan
    if sum(factor.is_Rational and bits_of(factor) > MAX_PRODUCT_BITS for factor in factors) > 1:
        raise _too_long()
    if all(map(_is_plain, factors)):
        return sympy.Mul(*factors)
    alike: defaultdict[sympy.Expr, list[sympy.Expr]] = defaultdict(list)
    for factor in factors:
        if not _is_plain(factor):
            alike[_as_power(factor)[0]].append(factor)
    merged = [group[0] if len(group) == 1 else _merged(base, group) for base, group in alike.items()]
    factors = [*filter(_is_plain, factors), *_factors(merged)]
    weight, plain = sympy.Mul(*filter(_is_plain, factors)).as_coeff_Mul(rational=True)
    others = [factor for factor in factors if not _is_plain(factor)]
    if weight != 1 and plain == 1 and len(others) == 1 and others[0].is_Add:
        return plus(*(times(weight, term) for term in others[0].args))
    return _weighted(mpq(weight.p, weight.q), [plain, *others]) if weight else _ZERO


def multiplied_out(*numbers: sympy.Expr) -> sympy.Expr:
    """The product, as the sum of the products of their terms."""
    return plus(*starmap(times, product(*map(sympy.Add.make_args, numbers))))


def over(dividend: sympy.Expr, divisor: sympy.Expr) -> sympy.Expr:
    return _ONE if dividend == divisor != 0 else times(dividend, raised(divisor, -_ONE))


def absolute(number: sympy.Expr) -> sympy.Expr:
    return times(-_ONE, number) if sign(number) < 0 else number


def raised(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """The real power. A negative base has one for whole exponents only."""
    if base is sympy.nan or exponent is sympy.nan:
        return sympy.nan
    if exponent in (_ZERO, _ONE) or base == 1:
        return base if exponent == 1 else _ONE
    if not (exponent.is_Integer and exponent.p > 0):
        side = sign(base)
        if side == 0:
            return {1: _ZERO, 0: _ONE, -1: sympy.nan}[sign(exponent)]
        if side < 0 and not exponent.is_Integer:
            return sympy.nan
    if base.is_Rational and exponent.is_Rational:
        return _rational_power(base, exponent)
    # The size of a negative constant c is the product (−1)·c, which must not be taken apart again.
    is_size = base.is_Mul and not exponent.is_Integer and len(base.args) == 2 and base.args[0] == -1
    if base.is_Mul and not is_size:
        return times(*(raised(part if exponent.is_Integer else absolute(part), exponent) for part in base.args))
    inner, inner_exponent = _as_power(base)
    if inner is sympy.E:
        return _exponential(times(inner_exponent, exponent))
    if inner is not base:
        return raised(inner if exponent.is_Integer else absolute(inner), times(inner_exponent, exponent))
    return sympy.Pow(base, exponent, evaluate=False)


def applied(function: Any, x: sympy.Expr) -> sympy.Expr:
    """One of SymPy's smooth functions, such as `sympy.log`, at a number."""
    if x is sympy.nan or (function is sympy.log and sign(x) <= 0):
        return sympy.nan
    if function is sympy.exp:
        return _exponential(x)
    if function in (sympy.asin, sympy.acos):
        for end in (-1, 1):
            side = end * compare(x, end)
            if side >= 0:
                return sympy.nan if side else function(end)
    if all(map(_is_plain, sympy.Mul.make_args(x))):
        value = function(x)
        return sympy.nan if value is sympy.zoo else value
    if x.func is _INVERSES.get(function):
        return x.args[0]
    if function in (*_ODD, *_EVEN) and x.as_coeff_Mul(rational=True)[0] < 0:
        return times(-_ONE if function in _ODD else _ONE, applied(function, times(-_ONE, x)))
    value = function(x, evaluate=False)
    if function in (sympy.tan, sympy.cot) and not is_shown_real(value):
        raise NotExactError(f"cannot tell whether {function.__name__} has a pole at {approximation(x, 7)}")
    return value


def _exponential(x: sympy.Expr) -> sympy.Expr:
    """exp(x), where a term c·log(b) gives the factor b**c."""
    powers = []
    rest = []
    for term in sympy.Add.make_args(x):
        factors = sympy.Mul.make_args(term)
        logarithms = [factor for factor in factors if factor.func is sympy.log]
        # Of several logarithms, that of a rational is the likeliest to give a simple power.
        logarithm = min(logarithms, key=lambda factor: not factor.args[0].is_Rational, default=None)
        if logarithm is None:
            rest.append(term)
        else:
            powers.append(raised(logarithm.args[0], times(*(part for part in factors if part is not logarithm))))
    exponent = plus(*rest)
    return times(sympy.exp(exponent, evaluate=exponent.is_Rational), *powers)


def _rational_power(base: sympy.Rational, exponent: sympy.Rational) -> sympy.Expr:
    if (max(abs(base.p), base.q).bit_length() - 1) * abs(exponent.p) > 2 * MAX_PRODUCT_BITS * exponent.q:
        raise _too_long()
    if exponent.q == 1:
        return base**exponent if abs(base) in (0, 1) else from_gmp(mpq(base.p, base.q) ** exponent.p)
    if exponent.q == 2:
        return times(_rational_power(base, sympy.Integer(exponent.p // 2)), rational_root(base))
    try:
        return sympy.Pow(base, exponent, evaluate=_is_short_root(base, exponent))
    except FACTORING_FAULTS:
        raise LimitError(
            f"SymPy cannot raise a number of {bits_of(base):,} bits to the power {exponent}; F.evaluate gives floats"
        ) from None


def _is_short_root(base: sympy.Rational, exponent: sympy.Rational) -> bool:
    is_short = bits_of(base) * exponent.q <= MAX_ROOT_BITS
    return bool(is_short or (base.q == 1 and base.p < 2**64 and sympy.isprime(base.p)))


def _is_plain(factor: sympy.Expr) -> bool:
    """Whether SymPy can read the factor's sign from its form; see the module's docstring."""
    if factor.is_Rational or factor.is_NumberSymbol or isinstance(factor, LongRoot):
        return True
    base, exponent = _as_power(factor)
    if not exponent.is_Rational:
        return False
    return bool(base.is_NumberSymbol or (base.is_Rational and base.p > 0 and _is_short_root(base, exponent)))


def _as_power(number: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    if number.func is sympy.exp:
        return sympy.E, number.args[0]
    return (number.base, number.exp) if number.func in (sympy.Pow, LongRoot) else (number, _ONE)


def _merged(base: sympy.Expr, powers: Sequence[sympy.Expr]) -> sympy.Expr:
    """The product of several powers of one base."""
    exponent = plus(*(_as_power(power)[1] for power in powers))
    if base.is_number and exponent.is_number:
        return raised(base, exponent)
    if base is not sympy.E and exponent.is_Integer and exponent > 1:
        return sympy.Pow(base, exponent, evaluate=False)
    return sympy.Mul(*powers, evaluate=False)


def _factors(numbers: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    return [factor for number in numbers for factor in sympy.Mul.make_args(number) if factor is not _ONE]


def _weighted(weight: mpq, parts: Sequence[sympy.Expr]) -> sympy.Expr:
    return sympy.Mul(*_factors([from_gmp(weight)]), *sorted(_factors(parts), key=CANONICAL), evaluate=False)


def _too_long() -> LimitError:
    return LimitError(f"a power is longer than the limit of {2 * MAX_PRODUCT_BITS:,} bits; F.evaluate gives floats")
