"""A continuous function on a region. Here a unit is bounded, or taken out, even if its argument is not affine."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple, cast

from gmpy2 import mpq

from exactcomp.certificates import rows
from exactcomp.certificates.function import Function, Unit
from exactcomp.certificates.region import Enclosure, Region, pieces
from exactcomp.certificates.rows import CONSTANT, Row, whole
from exactcomp.core.budget import checked
from exactcomp.core.table import Table, TableLists

GAIN_STEPS = 64


class Fit(NamedTuple):
    """A value is within `spread` of `gain` × argument + `shift`, and its slope is between the two `slopes`."""

    gain: mpq
    shift: mpq
    spread: mpq
    slopes: tuple[mpq, mpq]


class Network(Region):
    """To compute in integers, it keeps the outputs times a `scale`, and each argument and value times its `scales`.

    Knots, levels, `low` and `high` are not scaled.
    """

    def __init__(self, function: Function) -> None:
        ranges = function.box.copy()
        units = {}
        self.scales: dict[int, tuple[mpq, mpq]] = {}
        for number, unit in checked(function.units.items(), 8):
            table = cast(Table, unit.rule)
            low, high = rows.extent(unit.argument, ranges)
            scale, (argument,) = self._scaled([unit.argument])
            ranges[number] = _extremes(table, 0, low, high)
            units[number] = Unit(argument, table, low, high)
            self.scales[number] = scale, scale * rows.common_scale(table.lists.slopes) * GAIN_STEPS
        self.scale, outputs = self._scaled(function.outputs)
        self._fits = lru_cache(maxsize=2**12 + 4 * len(units))(_fit)
        super().__init__(function, units, outputs)

    def _scaled(self, group: list[Row]) -> tuple[mpq, list[Row]]:
        group = [{key: w / self.scales[key][1] if key >= 0 else w for key, w in row.items()} for row in group]
        scale = rows.common_scale(weight for row in group for weight in row.values())
        return scale, [{key: whole(weight * scale) for key, weight in row.items()} for row in group]

    def fit(self, number: int) -> Fit:
        _, table, low, high = self.units[number]
        return self._fits(cast(Table, table), low, high, *self.scales[number])

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        return pieces(cast(Table, unit.rule), unit.low, unit.high)

    def value(self, number: int, unit: Unit) -> Row | None:
        _, first, last = self.pieces(unit)
        if first < last:
            return None
        gain, shift, _, _ = self.fit(number)
        return rows.combined([(gain, unit.argument)], {CONSTANT: shift})

    def argument(self, number: int) -> Enclosure:
        """From the last unit to the first, replace each value by the line that fits it."""
        row = self.units[number].argument.copy()
        error = 0
        for source in () if rows.is_affine(row) else reversed(self.units):
            if weight := row.pop(source, 0):
                gain, shift, spread, _ = self.fit(source)
                rows.add_to(row, weight * gain, self.units[source].argument)
                row[CONSTANT] = row.get(CONSTANT, 0) + weight * shift
                error = error + abs(weight) * spread
        return Enclosure(rows.combined([], row), error, self.scales[number][0])


def _fit(table: Table, low: mpq, high: mpq, inner: mpq, outer: mpq) -> Fit:
    (_, slopes, offsets, _), first, last = pieces(table, low, high)
    ratio = mpq(outer, inner)
    met = slopes[first : last + 1]
    ends = whole(min(met) * ratio), whole(max(met) * ratio)
    if first == last:
        return Fit(ends[0], whole(offsets[first] * outer), 0, ends)
    gain = ratio * (table(high) - table(low)) // (high - low)
    below, above = _extremes(table, gain / ratio, low, high)
    shift = (below + above) * outer // 2
    return Fit(gain, shift, ceil(above * outer - shift), ends)


def _extremes(table: Table, gain: mpq, low: mpq, high: mpq) -> tuple[mpq, mpq]:
    """The least and the greatest of table(z) − gain·z for low ≤ z ≤ high."""
    lists, first, last = pieces(table, low, high)
    corners = [table(z) - gain * z for z in (low, high, *lists.knots[first:last])]
    return min(corners), max(corners)
