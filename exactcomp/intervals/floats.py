"""Arrays of intervals in floats, widened by a bound on each rounding error. NaN stands for "no finite bound".

Every end is 0 or at least 2⁻⁴⁵³ in size, so no product underflows, and a 0 that is exact stays exact.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.rational_array import Indices, Mask
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats, Floor, Table
from exactcomp.intervals.elementary import value_and_error
from exactcomp.intervals.rational import domain_of
from exactcomp.intervals.tables import knots_of

Ends: TypeAlias = tuple[Floats, Floats]

ROUNDING = 2.0**-52
SMALLEST = 2.0**-400


def slack(size: Floats, relative: float | Floats) -> Floats:
    """A bound on a relative error, which is 0 for a size of 0 and else not tiny."""
    return np.asarray(size * relative + np.sign(size) * SMALLEST)


def widened(low: Floats, high: Floats, relative: float) -> Ends:
    """The intervals, with each end moved outward by a relative error."""
    return low - slack(np.abs(low), relative), high + slack(np.abs(high), relative)


def without_tiny(low: Floats, high: Floats) -> Ends:
    """The intervals, with each end below `SMALLEST` in size moved outward to 0 or to ±`SMALLEST`."""
    return (
        np.where(np.abs(low) < SMALLEST, (low < 0) * -SMALLEST, low),
        np.where(np.abs(high) < SMALLEST, (high > 0) * SMALLEST, high),
    )


def below(values: Iterable[mpq]) -> Floats:
    """The greatest floats that are not above the values."""
    return np.array(
        [near if (near := to_float(x)) <= x else math.nextafter(near, -math.inf) for x in checked(values, 1000)]
    )


def above(values: Iterable[mpq]) -> Floats:
    """The least floats that are not below the values."""
    return -below(-x for x in values)


def around(nearest: Floats) -> Ends:
    """Intervals that hold every number that is rounded to these floats."""
    return without_tiny(np.nextafter(nearest, -np.inf), np.nextafter(nearest, np.inf))


def add(left: Ends, right: Ends) -> Ends:
    return without_tiny(*widened(left[0] + right[0], left[1] + right[1], 2 * ROUNDING))


def product(left: Ends, right: Ends) -> Ends:
    a, b, c, d = (x * y for x in left for y in right)
    low = np.minimum(np.minimum(a, b), np.minimum(c, d))
    high = np.maximum(np.maximum(a, b), np.maximum(c, d))
    return widened(low, high, 2 * ROUNDING)


def magnitudes(low: Floats, high: Floats) -> Ends:
    """The least and the greatest absolute values."""
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def square(low: Floats, high: Floats) -> Ends:
    least, most = magnitudes(low, high)
    least, most = widened(least * least, most * most, 2 * ROUNDING)
    return np.maximum(least, 0), most


def image(function: SmoothFunction, low: Floats, high: Floats) -> Ends:
    """The range of a smooth function."""
    name, exponent = function
    first, last = map(float, domain_of(function))
    is_known = (low >= first) & (high <= last) & np.isfinite(high - low)
    if name == "cosh" or (name == "power" and exponent % 2 == 0):
        low, high = magnitudes(low, high)
    values, errors = value_and_error(function, low[None] if np.array_equal(low, high) else np.stack([low, high]))
    least, most = without_tiny((values - errors).min(axis=0), (values + errors).max(axis=0))
    if name in ("sin", "cos"):
        top = 0.25 if name == "sin" else 0.0
        least = np.where(_meets(low, high, top + 0.5), -1, np.maximum(least, -1))
        most = np.where(_meets(low, high, top), 1, np.minimum(most, 1))
    elif name == "tan":
        is_known &= ~(_meets(low, high, 0.25) | _meets(low, high, 0.75))
    elif name in ("exp", "sigmoid", "power"):
        # A power can underflow to 0, and all three keep their sign.
        is_negative = (high < 0) & (name == "power")
        least = np.where(is_negative, np.minimum(least, -SMALLEST), np.maximum(least, 0))
        most = np.where(is_negative, np.minimum(most, 0), np.maximum(most, SMALLEST))
        if exponent < 0:
            is_known &= (low > 0) | (high < 0)
    is_known &= np.isfinite(most - least)
    return np.where(is_known, least, np.nan), np.where(is_known, most, np.nan)


def _meets(low: Floats, high: Floats, turns: float) -> Mask:
    """Where the interval may hold an angle of so many turns, plus whole ones."""
    first, last = widened(low / math.tau, high / math.tau, 4 * ROUNDING)
    return np.asarray(np.ceil(first - turns - 4 * ROUNDING) <= last - turns + 4 * ROUNDING)


def look_up(table: Table | Floor, low: Floats, high: Floats) -> tuple[Floats, Floats, Mask]:
    """The range of a table with the limits from outside at both ends, and where it may meet a jump."""
    if isinstance(table, Floor):
        least = np.where(low == np.floor(low), np.floor(np.nextafter(low, -np.inf)), np.floor(low))
        most = np.floor(high)
        return least, most, least != most
    return _float_table(table).look_up(low, high)


class _FloatTable:
    """A table's numbers as float intervals, with a sparse table for range-minimum queries on its values at knots."""

    def __init__(self, table: Table) -> None:
        knots, slopes, offsets, values = table.lists
        lows, highs, jumps = knots_of(table)
        self.knots = (above(knots), below(knots))
        self.jumps = (above(jumps), below(jumps))
        self.slopes = without_tiny(below(slopes), above(slopes))
        self.offsets = without_tiny(below(offsets), above(offsets))
        self.is_sloped = any(slopes)
        least, most = without_tiny(below(map(min, lows, values)), above(map(max, highs, values)))
        self.minima = _doubling_minima(least), _doubling_minima(-most)

    def look_up(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Mask]:
        first = self.knots[0].searchsorted(low)
        last = self.knots[1].searchsorted(high, "right")
        a, b = self._on_cells(first, low)
        c, d = self._on_cells(last, high)
        # Two overlapping runs of 2^(row − 1) knots cover those between the cells.
        row = np.frexp(np.maximum(last - first, 0))[1]
        second = last - (1 << row) // 2
        inner_low, inner_high = (np.minimum(minima[row, first], minima[row, second]) for minima in self.minima)
        unknown = 0 * (high - low)  # NaN where an end is not finite
        least = np.minimum(np.minimum(a, c), inner_low)
        most = np.maximum(np.maximum(b, d), -inner_high)
        meets_jump = self.jumps[0].searchsorted(low) < self.jumps[1].searchsorted(high, "right")
        return least + unknown, most + unknown, meets_jump

    def _on_cells(self, cells: Indices, x: Floats) -> Ends:
        """The value at x of the line that the table has on each of these cells."""
        least = self.offsets[0][cells]
        most = self.offsets[1][cells]
        if not self.is_sloped:
            return least, most
        low, high = product((self.slopes[0][cells], self.slopes[1][cells]), (x, x))
        size = np.maximum(-low, high)
        error = slack(size + np.maximum(-least, most) * (size > 0), 2 * ROUNDING)
        return low + least - error, high + most + error


_float_table = lru_cache(maxsize=1024)(_FloatTable)


def _doubling_minima(values: Floats) -> Floats:
    """Row r > 0 holds the least of each run of 2^(r − 1) values; row 0 is for no values."""
    minima = np.full((len(values).bit_length() + 1, len(values) + 1), np.inf)
    minima[1:, :-1] = values
    for row in range(2, len(minima)):
        half = 1 << (row - 2)
        minima[row, :-half] = np.minimum(minima[row - 1, :-half], minima[row - 1, half:])
    return minima
