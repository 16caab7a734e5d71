"""Piecewise-linear functions of one variable, jumps allowed."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.budget import checked
from exactcomp.core.caching import Caching, cached_property
from exactcomp.core.errors import LimitError
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.rational_array import RationalArray

Floats = NDArray[np.float64]
Line = tuple[mpq, mpq]
"""A slope and an offset."""
Part = RationalArray | list[mpq]

# A first knot below −FAR would cost `np.interp` three digits or more.
FAR = 1000
# The most breakpoints that the floor function may have on a range.
MAX_STEPS = 1_000_000


class TableLists(NamedTuple):
    """A table's numbers as lists of `mpq`, for scalar work."""

    knots: list[mpq]
    slopes: list[mpq]
    offsets: list[mpq]
    values: list[mpq]


class Table(Caching):
    """A function on the whole line with n increasing knots (breakpoints).

    On the open cell i, between knots i − 1 and i, it is `slopes[i] * x + offsets[i]`; at knot i it is `values[i]`.
    """

    def __init__(self, knots: Part, slopes: Part, offsets: Part, values: Part) -> None:
        # Scalar work reads `lists` and other work the arrays, so what is not given is made on first use.
        self._parts: Sequence[Part] = knots, slopes, offsets, values
        self.knot_count = len(knots)

    @staticmethod
    def from_lists(
        knots: Sequence[mpq], slopes: Sequence[mpq], offsets: Sequence[mpq], values: Sequence[mpq]
    ) -> "Table":
        return Table(*[list(map(mpq, entries)) for entries in (knots, slopes, offsets, values)])

    @staticmethod
    def through(xs: Sequence[mpq], ys: Sequence[mpq]) -> "Table":
        """The continuous interpolant at increasing xs, constant beyond its ends."""
        slopes = [ZERO, *((d - c) / (b - a) for (a, b), (c, d) in zip(pairwise(xs), pairwise(ys), strict=True)), ZERO]
        offsets = [ys[0], *(y - slope * x for x, y, slope in zip(xs, ys, slopes[1:], strict=True))]
        table = Table.from_lists(xs, slopes, offsets, ys)
        table.is_continuous = True
        return table

    @staticmethod
    def kink(left_slope: mpq, right_slope: mpq) -> "Table":
        """The function that is linear on either side of 0."""
        return Table.from_lists([ZERO], [left_slope, right_slope], [ZERO, ZERO], [ZERO])

    @staticmethod
    def step(below: mpq, at_zero: mpq, above: mpq) -> "Table":
        """The function that depends only on the sign of its argument."""
        return Table.from_lists([ZERO], [ZERO, ZERO], [below, above], [at_zero])

    @staticmethod
    def tabulate(knots: Iterable[mpq], line_at: Callable[[mpq], Line]) -> "Table":
        """The function that follows `line_at(x)` at x and changes lines only at the knots, which are pruned."""
        points = sorted(set(knots))
        lines = [line_at(points[0] - 1 if points else ZERO)]
        kept = []
        values = []
        for knot, following in checked(pairwise([*points, points[-1] + 1] if points else []), 256):
            slope, offset = line_at(knot)
            value = slope * knot + offset
            line = line_at((knot + following) / 2)
            if line != lines[-1] or value != line[0] * knot + line[1]:
                kept.append(knot)
                values.append(value)
                lines.append(line)
        return Table.from_lists(kept, [line[0] for line in lines], [line[1] for line in lines], values)

    @cached_property
    def lists(self) -> TableLists:
        return TableLists(*[part if isinstance(part, list) else part.tolist() for part in self._parts])

    @cached_property
    def knots(self) -> RationalArray:
        return _as_array(self._parts[0])

    @cached_property
    def slopes(self) -> RationalArray:
        return _as_array(self._parts[1])

    @cached_property
    def offsets(self) -> RationalArray:
        return _as_array(self._parts[2])

    @cached_property
    def values(self) -> RationalArray:
        return _as_array(self._parts[3])

    @cached_property
    def in_big_form(self) -> "Table":
        """The same table with arrays of `mpq`, so that operations with long numbers need not convert it each time."""
        table = Table(*(RationalArray(np.fromiter(part, object, len(part))) for part in self.lists))
        table.is_continuous = self.is_continuous
        return table

    @cached_property
    def is_continuous(self) -> bool:
        knots, slopes, offsets, values = self.lists
        return all(
            slopes[i] * knot + offsets[i] == values[i] == slopes[i + 1] * knot + offsets[i + 1]
            for i, knot in checked(enumerate(knots), 1000)
        )

    @property
    def is_step_function(self) -> bool:
        return not self.slopes.entries.any()

    @cached_property
    def is_constant(self) -> bool:
        return self.is_step_function and self.is_continuous

    def line_at(self, x: mpq) -> Line:
        """The slope and offset of the cell that holds x; at a knot, the constant of its value."""
        knots, slopes, offsets, values = self.lists
        cell = bisect_left(knots, x)
        if cell < len(knots) and knots[cell] == x:
            return ZERO, values[cell]
        return slopes[cell], offsets[cell]

    def __call__(self, x: mpq) -> mpq:
        slope, offset = self.line_at(x)
        return slope * x + offset

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # The named tables are recognised by identity, which a copy must keep.
        return "RELU" if self is RELU else "ABS" if self is ABS else super().__reduce_ex__(protocol)

    def on(self, low: mpq, high: mpq) -> "Table":
        """A table that agrees with this function on [low, high]; see `Floor`."""
        return self

    def after(self, inner: "Table") -> "Table":
        """The table of x ↦ self(inner(x))."""
        knots, slopes, offsets, _ = inner.lists
        own = self.lists.knots
        crossings = list(knots)
        for cell, (slope, offset) in checked(enumerate(zip(slopes, offsets, strict=True)), 256):
            if slope:
                ends = [0, len(own)] if slope > 0 else [len(own), 0]
                if cell > 0:
                    ends[0] = bisect_left(own, slope * knots[cell - 1] + offset)
                if cell < len(knots):
                    ends[1] = bisect_left(own, slope * knots[cell] + offset)
                crossings += [(knot - offset) / slope for knot in own[min(ends) : max(ends)]]

        def line_at(x: mpq) -> Line:
            slope, offset = inner.line_at(x)
            outer_slope, outer_offset = self.line_at(slope * x + offset)
            return outer_slope * slope, outer_slope * offset + outer_offset

        return Table.tabulate(crossings, line_at)

    def evaluate(self, x: Floats) -> Floats:
        """The values in floats."""
        knots, slopes, offsets, values = self._floats
        if len(knots) == 0:
            return np.asarray(slopes[0] * x + offsets[0])
        # np.interp starts from a cell's left knot, so one far to the left would cost the digits of x.
        if not self.is_continuous or (len(knots) > 1 and knots[0] < -FAR):
            cells = knots.searchsorted(x)
            nearest = np.minimum(cells, len(knots) - 1)
            return np.where(knots[nearest] == x, values[nearest], slopes[cells] * x + offsets[cells])
        if len(knots) == 1:
            left, right = (_on_line(slope, offset, x) for slope, offset in zip(slopes, offsets, strict=True))
            if slopes[0] == slopes[1] == 0:
                return np.full_like(x, values[0])
            return np.asarray((np.maximum if slopes[0] < slopes[1] else np.minimum)(left, right))
        result = np.asarray(np.interp(x, knots, values))
        for end, beyond in ((0, np.minimum), (-1, np.maximum)):
            if slopes[end]:
                result += slopes[end] * beyond(x - knots[end], 0)
        return result

    @cached_property
    def _floats(self) -> tuple[Floats, ...]:
        return tuple(part.floats() for part in (self.knots, self.slopes, self.offsets, self.values))


def _as_array(part: Part) -> RationalArray:
    return RationalArray.of(part) if isinstance(part, list) else part


def _on_line(slope: float, offset: float, x: Floats) -> Floats | float:
    if not slope:
        return offset
    scaled = x if slope == 1 else slope * x
    return scaled + offset if offset else scaled


class Floor:
    """The floor function. It has infinitely many knots, so engines ask for its table on the range they meet."""

    is_continuous = False
    is_step_function = True

    def __call__(self, x: mpq) -> mpq:
        return mpq(x.__floor__())

    def on(self, low: mpq, high: mpq) -> Table:
        first = self(low)
        last = self(high)
        if last - first > MAX_STEPS:
            raise LimitError(
                f"floor, ceiling, frac or Mod has {short_text(last - first)} breakpoints on this box; "
                f"the limit is {MAX_STEPS:,}"
            )
        steps = int(last - first) + 1
        levels = RationalArray(np.arange(-1, steps), ONE, steps).plus(first)
        table = Table(levels[1:], RationalArray.full(steps + 1, ZERO), levels, levels[1:])
        table.is_continuous = False
        return table

    def evaluate(self, x: Floats) -> Floats:
        return np.floor(x)

    def __reduce__(self) -> str:
        return "FLOOR"


class Term(NamedTuple):
    """The function x ↦ weight * table(scale * x + shift), where scale ≠ 0."""

    table: Table
    weight: mpq = ONE
    scale: mpq = ONE
    shift: mpq = ZERO


def add_tables(sums: Sequence[Sequence[Term]]) -> list[Table]:
    """One table for each sum of terms, all on the same knots: those at which one of the sums bends or jumps."""
    # At each knot and for each sum: the change of slope, the change of offset, and the value less its left limit.
    changes: defaultdict[mpq, dict[int, list[mpq]]] = defaultdict(dict)
    columns = []
    for index, terms in enumerate(sums):
        first_slope = first_offset = ZERO
        for table, weight, scale, shift in checked(terms, 64):
            knots, slopes, offsets, values = (part if scale > 0 else part[::-1] for part in table.lists)
            stretch = weight * scale
            lines = [(stretch * a, weight * (a * shift + b)) for a, b in zip(slopes, offsets, strict=True)]
            first_slope = first_slope + lines[0][0]
            first_offset = first_offset + lines[0][1]
            for knot, value, ((a, b), (c, d)) in checked(zip(knots, values, pairwise(lines), strict=True), 1000):
                x = (knot - shift) / scale
                change = changes[x].setdefault(index, [ZERO, ZERO, ZERO])
                change[:] = change[0] + c - a, change[1] + d - b, change[2] + weight * value - a * x - b
        columns.append(TableLists([], [first_slope], [first_offset], []))
    for x, at_knot in checked(sorted(changes.items()), 256):
        if any(any(change) for change in at_knot.values()):
            for index, (knots, slopes, offsets, values) in enumerate(columns):
                slope_change, offset_change, value_change = at_knot.get(index, (ZERO, ZERO, ZERO))
                knots.append(x)
                values.append(slopes[-1] * x + offsets[-1] + value_change)
                slopes.append(slopes[-1] + slope_change)
                offsets.append(offsets[-1] + offset_change)
    return [Table.from_lists(*column) for column in columns]


IDENTITY = Table.from_lists([], [ONE], [ZERO], [])
RELU = Table.kink(ZERO, ONE)
ABS = Table.kink(-ONE, ONE)
FLOOR = Floor()
