"""The order of exact real numbers, decided in ball arithmetic."""

import math
import threading
from collections.abc import Callable
from functools import reduce
from typing import Any

import flint
import sympy
from flint import arb
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.errors import LimitError, NotExactError, quote
from exactcomp.core.long_numbers import LongRoot
from exactcomp.core.numbers import Number, real, to_sympy

MAX_BITS = 2**25
# python-flint has one precision for all threads.
_precision_lock = threading.Lock()
_METHODS = "exp log sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma zeta floor"
_OPERATIONS: dict[Any, Callable[..., arb]] = {
    **{getattr(sympy, name): getattr(arb, name) for name in _METHODS.split()},
    sympy.Add: lambda *terms: sum(terms, arb(0)),
    sympy.Mul: lambda *factors: math.prod(factors, start=arb(1)),
    sympy.Max: lambda *entries: reduce(arb.max, entries),
    sympy.Min: lambda *entries: reduce(arb.min, entries),
    sympy.Pow: pow,
    LongRoot: pow,
    sympy.Abs: abs,
    sympy.sign: arb.sgn,
    sympy.ceiling: arb.ceil,
    sympy.factorial: lambda n: (n + 1).gamma(),
    type(sympy.pi): arb.pi,
    type(sympy.E): arb.const_e,
    type(sympy.EulerGamma): arb.const_euler,
    type(sympy.GoldenRatio): lambda: (1 + arb(5).sqrt()) / 2,
}


def ball(number: Number | Bounds) -> arb:
    """An `arb` ball, at python-flint's current precision, that holds the number or all of a `Bounds`."""
    if isinstance(number, arb):
        return number
    if isinstance(number, Bounds):
        return enclose(number.lower).union(enclose(number.upper))
    return enclose(to_sympy(real(number, "number")))


def enclose(number: sympy.Expr) -> arb:
    """The same for a SymPy number."""
    if number.is_Rational:
        return arb(number.p) / arb(number.q)
    if number in (sympy.oo, -sympy.oo):
        return arb(float(number))
    if number.func not in _OPERATIONS:
        raise NotExactError(f"cannot enclose {quote(number)} in a ball; expected a number made of elementary functions")
    return _OPERATIONS[number.func](*map(enclose, number.args))


def ball_bounds(value: arb) -> Bounds:
    """The exact ends of a ball; one that is not finite says nothing."""
    if not value.is_finite():
        return Bounds(-sympy.oo, sympy.oo)
    parts = (value.mid().man_exp(), value.rad().man_exp())
    if any(abs(exponent) > MAX_BITS for _, exponent in parts):
        raise LimitError(f"the ends of the ball {value} have over {MAX_BITS:,} bits; compare logarithms instead")
    middle, radius = (mpq(int(mantissa)) * mpq(2) ** int(exponent) for mantissa, exponent in parts)
    return Bounds(middle - radius, middle + radius)


def order(left: sympy.Expr, right: sympy.Expr) -> int | None:
    """The sign of left − right, or None if neither balls nor algebra settle it."""
    if left.is_Rational and right.is_Rational:
        first, second = left.p * right.q, right.p * left.q
        return int(first > second) - int(first < second)
    if left == right:
        return 0
    if left is sympy.oo or right is -sympy.oo:
        return 1
    if left is -sympy.oo or right is sympy.oo:
        return -1
    for bits in (128, 1024, 16384):
        with _precision_lock, flint.ctx.workprec(bits):
            difference = enclose(left) - enclose(right)
        if difference > 0 or difference < 0:
            return 1 if difference > 0 else -1
        if bits == 1024 and _is_zero(left - right):
            return 0
    return None


def _is_zero(number: sympy.Expr) -> bool:
    if sympy.expand(number) == 0 or sympy.simplify(number) == 0:
        return True
    return bool(number.is_algebraic and sympy.minimal_polynomial(number).is_Symbol)
