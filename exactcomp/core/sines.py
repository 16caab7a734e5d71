"""Sines of arrays with a proven error. NumPy promises none for its own, so these use only IEEE arithmetic.

The argument is reduced without rounding to |r| ≤ 1/2, where 11 Taylor terms of sin(πr)/(πr) leave less than 2⁻⁶⁰.
In units of roundoff, each term is off by at most 33 times its size: 2 for its coefficient, 10 for the power of r²,
20 for Horner's rule and 1 for higher orders. The sizes add up to less than 3/2, which makes 50 units, and the
products that follow bring that to less than 90.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb, ctx

from exactcomp.core.table import Floats

ERROR = 2.0**-46
"""A bound on the absolute error of each function here: 128 units of roundoff."""

with ctx.workprec(128):
    _TAYLOR = [float((-(arb.pi() ** 2)) ** j / math.factorial(2 * j + 1)) for j in range(11)]


def sin_cos_pi(t: Floats) -> tuple[Floats, Floats]:
    """sin(πt) and cos(πt)."""
    r = _fold(_modulo_two(t))
    return math.pi * r * _sinc_near_zero(r), cos_pi(t)


def cos_pi(t: Floats) -> Floats:
    """cos(πt)."""
    # Only this difference can be rounded, by at most a quarter of a unit.
    r = 0.5 - np.abs(_modulo_two(t))
    return math.pi * r * _sinc_near_zero(r)


def sinc(t: Floats) -> Floats:
    """sin(πt)/(πt), which is 1 at 0."""
    r = _fold(_modulo_two(t))
    product: Floats = _sinc_near_zero(r) * np.divide(r, t, out=np.ones_like(t), where=t != 0)
    return product


def _modulo_two(t: Floats) -> Floats:
    """t minus the nearest even number."""
    reduced: Floats = t - 2 * np.rint(t / 2)
    return reduced


def _fold(reduced: Floats) -> Floats:
    """The number from −1/2 to 1/2 with the same sine."""
    size = np.abs(reduced)
    folded: Floats = np.copysign(np.minimum(size, 1 - size), reduced)
    return folded


def _sinc_near_zero(r: Floats) -> Floats:
    return horner(_TAYLOR, r * r)


def horner(coefficients: Sequence[float], x: Floats) -> Floats:
    """The polynomial with these coefficients, the constant first, with two roundings for each degree."""
    total = np.full_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total *= x
        total += coefficient
    return total
