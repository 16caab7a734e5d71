"""A continuous function on a region, with linear relaxations that bound units of any layer."""

from functools import lru_cache
from math import ceil, inf
from typing import NamedTuple, cast

from gmpy2 import mpq

from exactcomp.certificates import rows
from exactcomp.certificates.function import Function, Unit
from exactcomp.certificates.region import AffineEnclosure, Region, pieces
from exactcomp.certificates.rows import CONSTANT, Row, whole
from exactcomp.core.budget import checked
from exactcomp.core.table import Table, TableLists

# The slopes of chords are rounded this much more finely than a table's own. Stored certificates depend on the value.
SLOPE_RESOLUTION = 64
FINE_RESOLUTION = 2**56


class LinearRelaxation(NamedTuple):
    """A unit's value is within `deviation` of slope × argument + intercept; its derivative is between `slopes`."""

    slope: mpq
    intercept: mpq
    deviation: mpq
    slopes: tuple[mpq, mpq]


class Network(Region):
    """A region of a continuous function. A stable unit is eliminated even if its argument is not yet affine.

    To compute in integers, it keeps the outputs multiplied by `scale`, and the argument and the value of each unit by
    the two numbers in `scales`. Breakpoints, levels, `low` and `high` are not scaled. The first ranges of the arguments
    come from interval bound propagation.

    One that `is_fine` follows a search in floats. It starts without ranges, and its rounding is below that of floats.
    """

    def __init__(self, function: Function, *, is_fine: bool = False) -> None:
        self.is_fine = is_fine
        resolution = FINE_RESOLUTION if is_fine else SLOPE_RESOLUTION
        ranges = function.box.copy()
        units = {}
        self.scales: dict[int, tuple[mpq, mpq]] = {}
        for number, unit in checked(function.units.items(), 8):
            table = cast(Table, unit.rule)
            low, high = (-inf, inf) if is_fine else rows.extent(unit.argument, ranges)
            scale, (argument,) = self._scaled([unit.argument])
            ranges[number] = _extremes(table, 0, low, high) if -inf < low and high < inf else (-inf, inf)
            units[number] = Unit(argument, table, low, high)
            self.scales[number] = scale, scale * rows.common_scale(table.lists.slopes) * resolution
        self.scale, outputs = self._scaled(function.outputs)
        self._relaxations = lru_cache(maxsize=2**12 + 4 * len(units))(_relaxation)
        super().__init__(function, units, outputs)

    def _scaled(self, group: list[Row]) -> tuple[mpq, list[Row]]:
        """A common factor that makes some rows integral, and the rows in terms of the scaled values, times it."""
        group = [{key: w / self.scales[key][1] if key >= 0 else w for key, w in row.items()} for row in group]
        scale = rows.common_scale(weight for row in group for weight in row.values())
        return scale, [{key: whole(weight * scale) for key, weight in row.items()} for row in group]

    def relaxation(self, number: int) -> LinearRelaxation:
        _, table, low, high = self.units[number]
        return self._relaxations(cast(Table, table), low, high, *self.scales[number], self.is_fine)

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        return pieces(cast(Table, unit.rule), unit.low, unit.high)

    def value(self, number: int, unit: Unit) -> Row | None:
        _, first, last = self.pieces(unit)
        if first < last:
            return None
        slope, intercept, _, _ = self.relaxation(number)
        return rows.combined([(slope, unit.argument)], {CONSTANT: intercept})

    def argument(self, number: int) -> AffineEnclosure:
        """Enclose an argument by back-substitution, as in CROWN, with parallel lower and upper lines."""
        row = self.units[number].argument.copy()
        error = 0
        for source in () if rows.is_affine(row) else reversed(self.units):
            if weight := row.pop(source, 0):
                slope, intercept, deviation, _ = self.relaxation(source)
                rows.add_to(row, weight * slope, self.units[source].argument)
                row[CONSTANT] = row.get(CONSTANT, 0) + weight * intercept
                error = error + abs(weight) * deviation
        return AffineEnclosure(rows.combined([], row), error, self.scales[number][0])


def _relaxation(table: Table, low: mpq, high: mpq, inner: mpq, outer: mpq, is_fine: bool) -> LinearRelaxation:
    """The band along the chord of a table over [low, high], for the scales of its argument and of its value."""
    (_, slopes, offsets, _), first, last = pieces(table, low, high)
    ratio = mpq(outer, inner)
    reached = slopes[first : last + 1]
    ends = whole(min(reached) * ratio), whole(max(reached) * ratio)
    if first == last:
        return LinearRelaxation(ends[0], whole(offsets[first] * outer), 0, ends)
    if low == -inf or high == inf:
        return LinearRelaxation(0, 0, inf, ends)
    slope = ratio * (table(high) - table(low)) // (high - low)
    below, above = _extremes(table, slope / ratio, low, high)
    if is_fine and (above - below) * outer < FINE_RESOLUTION:  # whole numbers would be too coarse
        return LinearRelaxation(slope, (below + above) * outer / 2, (above - below) * outer / 2, ends)
    intercept = (below + above) * outer // 2
    return LinearRelaxation(slope, intercept, ceil(above * outer - intercept), ends)


def _extremes(table: Table, slope: mpq, low: mpq, high: mpq) -> tuple[mpq, mpq]:
    """The least and the greatest of table(z) − slope·z for low ≤ z ≤ high."""
    lists, first, last = pieces(table, low, high)
    corners = [table(z) - slope * z for z in (low, high, *lists.knots[first:last])]
    return min(corners), max(corners)
