"""The smooth functions on arrays of floats, each with a proven error.

NumPy promises none for its own, so these use only what IEEE 754 rounds correctly: + − × / and the square root.
Comments count relative errors in units of roundoff, 2⁻⁵³. Horner's rule on n positive terms in a variable that is
itself off by k units loses at most n(k + 2). Underflow may add an absolute error far below `TINY`.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from flint import arb, ctx
from gmpy2 import mpq

from exactcomp.core import sines
from exactcomp.core.numbers import to_float
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats

ERROR = 2.0**-42
"""2,048 units: twice what the worst function here loses, which leaves room for rounding the bound and the ends."""
TINY = 2.0**-900
_MOST_EXPONENT = 710

with ctx.workprec(128):
    _LOG_2 = float(arb(2).log())
    _TWO_OVER_ROOT_PI = float(2 / arb.pi().sqrt())
_EXP = [1 / math.factorial(j) for j in range(15)]
_SINH = [1 / math.factorial(2 * j + 1) for j in range(10)]
_ATANH = [1 / (2 * j + 1) for j in range(11)]
_ERF = [2**j / math.prod(range(1, 2 * j + 2, 2)) for j in range(110)]


def value_and_error(function: SmoothFunction, x: Floats) -> tuple[Floats, Floats]:
    """Values, and bounds on their absolute errors, for x in the domain. A power that underflows to 0 gets none.

    On overflow, or at a pole, one of the two is not finite.
    """
    name = function.name
    if name in ("sin", "cos", "tan"):
        return _circular(name, x)
    value, growth = _power(x, function.exponent) if name == "power" else (_RELATIVE[name](x), 1.0)
    return value, np.abs(value) * (ERROR * growth) + TINY * ((value != 0) | (name in ("exp", "sigmoid")))


@cache
def _powers_of_e() -> Floats:
    with ctx.workprec(128):
        finite = [float(arb(n).exp()) for n in range(-_MOST_EXPONENT, _MOST_EXPONENT)]
    return np.array([*finite, np.inf])


def _exp(x: Floats) -> Floats:
    """eⁿ·eʳ with |r| ≤ 1/2. The terms' sizes add up to at most e times the sum, so it loses 30e + 4 < 90 units."""
    x = np.clip(x, -_MOST_EXPONENT, _MOST_EXPONENT)
    whole = np.rint(x)
    place = np.fmax(whole + _MOST_EXPONENT, 0).astype(np.intp)
    return np.asarray(_powers_of_e()[place] * sines.horner(_EXP, x - whole))


def _sinh(x: Floats) -> Floats:
    """From |x| = 1 on, the difference magnifies errors by coth 1 at most: 125 units."""
    large = _exp(np.abs(x))
    return np.where(np.abs(x) < 1, x * sines.horner(_SINH, x * x), np.copysign(large - 1 / large, x) / 2)


def _cosh(x: Floats) -> Floats:
    large = _exp(np.abs(x))
    return (large + 1 / large) / 2


def _tanh(x: Floats) -> Floats:
    """u/(u + 2) with u = e²ˣ − 1, which loses 90/(1 − e^(−1/2)) < 230 units. Beyond 20, tanh grows by < 2⁻⁵⁵."""
    double = 2 * np.minimum(np.abs(x), 20)
    whole = np.rint(double)
    rest = double - whole
    power = _powers_of_e()[np.fmax(whole, 0).astype(np.intp) + _MOST_EXPONENT]
    less_one = power * (rest * sines.horner(_EXP[1:], rest)) + (power - 1)
    return np.asarray(np.copysign(less_one / (less_one + 2), x))


def _log(x: Floats) -> Floats:
    """n·log 2 + 2·atanh(s) with |s| < 0.172. The parts lose 2 and 105 units, and their sum twice that at most."""
    fraction, exponent = np.frexp(x)
    is_small = fraction < 0.7071
    fraction = fraction * (1 + is_small)
    s = (fraction - 1) / (fraction + 1)
    value = (exponent - is_small) * _LOG_2 + 2 * s * sines.horner(_ATANH, s * s)
    return np.where((x > 0) & (x < np.inf), value, np.nan)


def _atan(x: Floats) -> Floats:
    """Four halvings of the angle, which lose 5 units each and magnify none, leave |x| < 0.1: under 70 units."""
    x = np.clip(x, -(2.0**100), 2.0**100)
    for _ in range(4):
        x = x / (1 + np.sqrt(1 + x * x))
    return 16 * x * sines.horner(_ATANH, -x * x)


def _erf(x: Floats) -> Floats:
    """A series of 110 positive terms times exp(−x²): 335 + 130 units. Beyond 6, erf grows by less than 2⁻⁵⁵."""
    x = np.clip(x, -6, 6)
    return _TWO_OVER_ROOT_PI * x * _exp(-x * x) * sines.horner(_ERF, x * x)


def _power(x: Floats, exponent: mpq) -> tuple[Floats, Floats | float]:
    """The power, and the factor by which its error may exceed `ERROR`: exp magnifies that of its argument."""
    if exponent.denominator <= 2 and abs(exponent) <= 8:
        base = np.sqrt(x) if exponent.denominator == 2 else x
        value = math.prod([1 / base if exponent < 0 else base] * int(abs(exponent.numerator)))
        return np.asarray(value), 1.0
    if not 2**-100 < abs(exponent) < 2**20:
        return np.full_like(x, np.nan), 1.0
    logarithm = to_float(exponent) * _log(np.abs(x))
    size = np.where(x == 0, 0 if exponent > 0 else np.nan, _exp(logarithm))
    return np.copysign(size, x) if exponent % 2 == 1 else size, 1 + np.fmax(np.abs(logarithm), 0)


def _circular(name: str, x: Floats) -> tuple[Floats, Floats]:
    """Dividing by π moves the angle by less than 2⁻⁵¹|x|. As x·sinc, the sine keeps a small relative error near 0."""
    turns = x / math.pi
    size = np.abs(x)
    error = 2 * sines.ERROR + 2.0**-50 * size
    if name != "cos":
        sine = x * sines.sinc(turns), 2 * sines.ERROR * size + TINY * (x != 0)
    if name == "sin":
        return sine
    cosine = sines.cos_pi(turns)
    if name == "cos":
        return cosine, error
    value = sine[0] / cosine
    least = np.abs(cosine) - error
    return value, np.where(least > 0, 2 * (sine[1] + np.abs(value) * error) / least, np.nan)


_RELATIVE: dict[str, Callable[[Floats], Floats]] = {
    "exp": _exp,
    "log": _log,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sigmoid": lambda x: 1 / (1 + _exp(np.minimum(-x, 700))),
    "atan": _atan,
    "asin": lambda x: 2 * _atan(x / (1 + np.sqrt((1 - x) * (1 + x)))),
    "acos": lambda x: 2 * _atan(np.sqrt((1 - x) / (1 + x))),
    "erf": _erf,
}
