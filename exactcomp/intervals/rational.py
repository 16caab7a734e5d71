"""Intervals with rational ends. They are exact while the ends are short, and else rounded outward by MPFR."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import gmpy2
import sympy
from gmpy2 import mpfr, mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.bounds import Bounds
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.core.smooth import SmoothFunction

End: TypeAlias = Any
"""An `mpq`, or an infinite float."""
Interval: TypeAlias = tuple[End, End]

INF = math.inf
WHOLE_LINE: Interval = (-INF, INF)
ZERO_INTERVAL: Interval = (ZERO, ZERO)
ROOT = SmoothFunction("power", mpq(1, 2))
# Binary exponents beyond this overflow to infinity or underflow to 0, on the safe side.
MAX_EXPONENT = 2**14

_INCREASING = frozenset(["exp", "log", "asin", "atan", "sinh", "tanh", "erf"])
_DOMAINS = {"log": (ZERO, INF), "asin": (-ONE, ONE), "acos": (-ONE, ONE)}


def as_sympy(end: End) -> sympy.Expr:
    return to_sympy(end) if type(end) is mpq else sympy.oo if end > 0 else -sympy.oo


def as_interval(bounds: Bounds) -> Interval:
    """Bounds that are rational or infinite, in the engines' numbers."""
    low, high = (float(end) if end.is_infinite else rational(end) for end in (bounds.lower, bounds.upper))
    return low, high


def is_bounded(interval: Interval) -> bool:
    return type(interval[0]) is mpq and type(interval[1]) is mpq


def magnitude(interval: Interval) -> End:
    """The greatest absolute value."""
    return max(-interval[0], interval[1])


def least_magnitude(interval: Interval) -> End:
    """The least absolute value (the mignitude)."""
    return max(interval[0], -interval[1], ZERO)


def weighted_sum(arguments: Iterable[Interval], weights: Iterable[mpq], constant: mpq) -> Interval:
    """The range of Σ weight·argument + constant."""
    low = high = constant
    for (least, most), weight in zip(arguments, weights, strict=True):
        if weight < 0:
            least, most = most, least
        low += weight * least
        high += weight * most
    return low, high


def form_range(form: AffineForm, ranges: Sequence[Interval] | Mapping[int, Interval]) -> Interval:
    """The range of an affine form, given that of each node."""
    return weighted_sum(map(ranges.__getitem__, form.nodes), form.weights, form.constant)


def product(left: Interval, right: Interval) -> Interval:
    """The range of a product, in which 0·∞ is 0."""
    a, b = left
    c, d = right
    if not type(a) is type(b) is type(c) is type(d) is mpq:
        corners = [x * y if x and y else ZERO for x in left for y in right]
        return min(corners), max(corners)
    if a >= 0:
        return (a if c >= 0 else b) * c, (b if d >= 0 else a) * d
    if b <= 0:
        return (a if d >= 0 else b) * d, (b if c >= 0 else a) * c
    return min(a * d, b * c), max(a * c, b * d)


def square(interval: Interval) -> Interval:
    least = least_magnitude(interval)
    most = magnitude(interval)
    return least * least, most * most


def domain_of(function: SmoothFunction) -> Interval:
    """The closure of the set on which the function is defined."""
    return (ZERO, INF) if function.exponent.denominator != 1 else _DOMAINS.get(function.name, WHOLE_LINE)


def has_poles(function: SmoothFunction) -> bool:
    """Whether the function is unbounded near some real number."""
    return function.name in ("log", "tan") or function.exponent < 0


def _exact(number: mpfr) -> End:
    return mpq(number) if gmpy2.is_finite(number) else float(number)


class Rounding:
    """Outward rounding, and the smooth functions, at one precision."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.down, self.up = (
            gmpy2.context(precision=bits, round=direction, emax=MAX_EXPONENT, emin=-MAX_EXPONENT)
            for direction in (gmpy2.RoundDown, gmpy2.RoundUp)
        )

    def _ends(self, interval: Interval) -> tuple[mpfr, mpfr]:
        return mpfr(interval[0], self.bits, self.down), mpfr(interval[1], self.bits, self.up)

    def shortened(self, interval: Interval) -> Interval:
        """The interval, widened a little if an end has grown long."""
        low, high = interval
        longest = 4 * self.bits
        if type(low) is mpq and low.numerator.bit_length() + low.denominator.bit_length() > longest:
            low = _exact(mpfr(low, self.bits, self.down))
        if type(high) is mpq and high.numerator.bit_length() + high.denominator.bit_length() > longest:
            high = _exact(mpfr(high, self.bits, self.up))
        return low, high

    def image(self, function: SmoothFunction, interval: Interval) -> Interval:
        """The range of a function on an interval within its `domain_of`; the whole line at a pole."""
        name = function.name
        if name == "power":
            return self._power(interval, function.exponent)
        if name == "sigmoid":
            least, most = self.image(SmoothFunction("exp"), (-interval[1], -interval[0]))
            return self.shortened((1 / (1 + most) if most < INF else ZERO, 1 / (1 + least)))
        if name == "log" and interval[1] == 0:
            return WHOLE_LINE
        below = getattr(self.down, name)
        above = getattr(self.up, name)
        if name == "cosh":
            interval = least_magnitude(interval), magnitude(interval)
        low, high = self._ends(interval)
        if name in _INCREASING or name == "cosh":
            return _exact(below(low)), _exact(above(high))
        if name == "acos":
            return _exact(below(high)), _exact(above(low))
        return self._periodic(name, low, high, below, above)

    def _periodic(
        self, name: str, low: mpfr, high: mpfr, below: Callable[[mpfr], mpfr], above: Callable[[mpfr], mpfr]
    ) -> Interval:
        quarters = self._quarter_turns(low, high)
        if name == "tan":
            return WHOLE_LINE if quarters & {1, 3} else (_exact(below(low)), _exact(above(high)))
        top, bottom = (1, 3) if name == "sin" else (0, 2)
        return (
            -ONE if bottom in quarters else _exact(min(below(low), below(high))),
            ONE if top in quarters else _exact(max(above(low), above(high))),
        )

    def _quarter_turns(self, low: mpfr, high: mpfr) -> set[int]:
        """Modulo 4, every k for which kπ/2 may lie in the interval."""
        if not self.up.sub(high, low) < 7:
            return {0, 1, 2, 3}
        first, last = product((mpq(low), mpq(high)), _two_over_pi(self.bits))
        start = math.ceil(first)
        return {int(k % 4) for k in range(start, min(math.floor(last), start + 3) + 1)}

    def _power(self, interval: Interval, exponent: mpq) -> Interval:
        low, high = interval
        if exponent < 0 and low == high == 0:
            return WHOLE_LINE
        if exponent.denominator == 1:
            return self._reciprocal_power(interval, int(-exponent))
        # An exponent such as 1/3 lies between two binary ones, and the power is monotone in it.
        exponents = set(self._ends((exponent, exponent)))
        least, most = (low, high) if exponent > 0 else (high, low)
        least, most = (
            mpfr(base, self.bits, context)
            for base, context in zip((least, most), (self.down, self.up)[:: 1 if exponent > 0 else -1], strict=True)
        )
        return (
            _exact(min(self.down.pow(least, power) for power in exponents)),
            _exact(max(self.up.pow(most, power) for power in exponents)),
        )

    def _reciprocal_power(self, interval: Interval, degree: int) -> Interval:
        low, high = interval
        if degree % 2 == 0:
            low = least_magnitude(interval)
            high = magnitude(interval)
        elif low < 0 < high:
            return WHOLE_LINE
        elif high <= 0:
            least, most = self._reciprocal_power((-high, -low), degree)
            return -most, -least
        return self.shortened((high**-degree if high < INF else ZERO, low**-degree if low else INF))


@cache
def rounding(bits: int) -> Rounding:
    return Rounding(bits)


@cache
def _two_over_pi(bits: int) -> Interval:
    finer = rounding(bits + 16)
    return mpq(finer.down.div(2, finer.up.const_pi())), mpq(finer.up.div(2, finer.down.const_pi()))
