"""The range of a piecewise-linear table on an interval, and the jumps that it meets there."""

import math
from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floor, Line, Table
from exactcomp.intervals.rational import End, Interval, is_bounded


class Knots(NamedTuple):
    """For each knot the lesser and the greater of its two limits; and the knots at which the table jumps."""

    lows: list[mpq]
    highs: list[mpq]
    jumps: list[mpq]


@lru_cache(maxsize=4096)
def knots_of(table: Table) -> Knots:
    knots, _, _, values = table.lists
    limits = [
        (_on_cell(table, cell, knot), _on_cell(table, cell + 1, knot)) for cell, knot in checked(enumerate(knots), 1000)
    ]
    jumps = [knot for knot, value, sides in zip(knots, values, limits, strict=True) if sides != (value, value)]
    return Knots(list(map(min, limits)), list(map(max, limits)), jumps)


def _on_cell(table: Table, cell: int, x: End) -> End:
    _, slopes, offsets, _ = table.lists
    return slopes[cell] * x + offsets[cell] if slopes[cell] else offsets[cell]


def limit(table: Table | Floor, x: End, side: int) -> End:
    """The limit at x from the left (side −1) or the right (1), or the value (0)."""
    if isinstance(table, Floor):
        return x if type(x) is not mpq else mpq(math.ceil(x) - 1 if side < 0 else math.floor(x))
    if side == 0:
        return table(x)
    return _on_cell(table, (bisect_left if side < 0 else bisect_right)(table.lists.knots, x), x)


def range_inside(table: Table | Floor, interval: Interval, *, with_knots: bool) -> Interval:
    """The range on an open interval that is not empty; the values at knots count only `with_knots`."""
    low, high = interval
    values = [limit(table, low, 1), limit(table, high, -1)]
    if isinstance(table, Table):
        first = bisect_right(table.lists.knots, low)
        last = bisect_left(table.lists.knots, high)
        if first < last:
            lows, highs, _ = knots_of(table)
            values += min(lows[first:last]), max(highs[first:last])
            if with_knots:
                values += table.lists.values[first:last]
    return min(values), max(values)


def table_range(table: Table | Floor, interval: Interval) -> Interval:
    """The infimum and the supremum on a closed interval, which may be a single point or unbounded."""
    low, high = interval
    values = [table(end) for end in interval if type(end) is mpq or abs(end) != math.inf]
    if low < high:
        values += range_inside(table, interval, with_knots=True)
    return min(values), max(values)


def line_inside(table: Table | Floor, interval: Interval) -> Line | None:
    """The slope and offset that the table has on a whole open interval, if it has no knot there."""
    if isinstance(table, Floor):
        level = limit(table, interval[0], 1)
        return (ZERO, level) if is_bounded(interval) and interval[1] <= level + 1 else None
    knots, slopes, offsets, _ = table.lists
    cell = bisect_right(knots, interval[0])
    return (slopes[cell], offsets[cell]) if cell == bisect_left(knots, interval[1]) else None


def jumps_inside(table: Table | Floor, interval: Interval, most: int) -> list[mpq]:
    """Up to `most` of the knots in an open interval at which the table is not continuous."""
    low, high = interval
    if isinstance(table, Table):
        jumps = knots_of(table).jumps
        first = bisect_right(jumps, low)
        return jumps[first : min(bisect_left(jumps, high), first + most)]
    if is_bounded(interval):
        first = math.floor(low) + 1
        return [mpq(knot) for knot in range(first, min(math.ceil(high), first + most))]
    first = math.floor(low) + 1 if type(low) is mpq else math.ceil(min(high, ZERO)) - most
    return [mpq(first + step) for step in range(most)]


@lru_cache(maxsize=4096)
def slopes_of(table: Table) -> Table:
    """The derivative, as a table of steps."""
    return Table(table.knots, RationalArray.full(len(table.slopes), ZERO), table.slopes, table.slopes[1:])
