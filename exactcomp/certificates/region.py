"""Polytopes within the box, and the steps by which a proof splits them and tightens bounds on them."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar, cast

from gmpy2 import mpq

from exactcomp.certificates import rows
from exactcomp.certificates.certificate import require
from exactcomp.certificates.function import Function, Unit
from exactcomp.certificates.rows import CONSTANT, Row, combined, is_affine, substituted, varies
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.table import Table, TableLists

SIDES = {">=": 1, "<=": -1}
Multipliers = dict[str, str]
"""Farkas multipliers as they are stored: a positive number for the index of each cut that is used."""
Fact = tuple[int, int, mpq]
"""The argument of a unit is at least (side 1) or at most (side −1) a level."""
number_in = lru_cache(maxsize=2**14)(rational)  # short multipliers repeat, and reading them takes time


class AffineEnclosure(NamedTuple):
    """On a region, some quantity times `scale` is within `error` of an affine `row`."""

    row: Row
    error: mpq = 0
    scale: mpq = 1

    def beyond(self, side: int, level: mpq) -> "AffineEnclosure":
        """An affine function that is at most side × (quantity − level)."""
        row = combined([(side, self.row)], {CONSTANT: rows.whole(-side * level * self.scale - self.error)})
        return AffineEnclosure(row, 0, self.scale)


class Region:
    """The points of the box at which all `cuts` are at least 0, and the function there.

    A unit is stable if it stays on one piece of its table in the interior. It is then removed from `units`, and its
    value is substituted into the rows that read it.
    """

    def __init__(self, function: Function, units: dict[int, Unit], outputs: list[Row]) -> None:
        self.function = function
        self.units = units
        self.outputs = outputs
        self.cuts = list(map(AffineEnclosure, function.walls))
        self._eliminate_stable_units(units)

    def _eliminate_stable_units(self, narrowed: Container[int]) -> None:
        """Until one is eliminated, only a unit that is `narrowed` can have become stable."""
        units = {}
        values = dict[int, Row]()
        for number, unit in checked(self.units.items(), 8):
            if values:
                rule = substituted(unit.rule, values) if isinstance(unit.rule, dict) else unit.rule
                unit = Unit(substituted(unit.argument, values), rule, unit.low, unit.high)
            if not (values or number in narrowed) or (value := self.value(number, unit)) is None:
                units[number] = unit
            else:
                values[number] = value
        self.units = units
        self.outputs = [substituted(row, values) for row in self.outputs]

    def value(self, number: int, unit: Unit) -> Row | None:
        """The value of a unit as a row, or None if the unit is not known to be stable."""
        argument = unit.argument
        rule = unit.rule
        if not is_affine(argument) or (isinstance(rule, dict) and not is_affine(rule)):
            return None
        if isinstance(rule, dict):
            constant, other = sorted([argument, rule], key=varies)
            require(not varies(constant), "the function has a product of two values that both vary")
            return combined([(constant.get(CONSTANT, ZERO), other)], {})
        if not varies(argument):
            return combined([], {CONSTANT: rule(argument.get(CONSTANT, ZERO))})
        table, first, last = self.pieces(unit)
        return combined([(table.slopes[first], argument)], {CONSTANT: table.offsets[first]}) if first == last else None

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        """A unit's table, and the first and the last piece that it may be on in the interior."""
        low, high = rows.extent(unit.argument, self.function.box)
        return pieces(cast(Table, unit.rule).on(low, high), max(low, unit.low), min(high, unit.high))

    def argument(self, number: int) -> AffineEnclosure:
        """The argument of a unit, as an affine function of the inputs."""
        require(is_affine(self.units[number].argument), "a step names a unit whose argument is not known")
        return AffineEnclosure(self.units[number].argument)

    def assuming(self, facts: Sequence[Fact], *cuts: AffineEnclosure) -> Self:
        """The region with more cuts, and with more facts about its units. The caller must have proved the facts."""
        region = copy(self)
        region.units = self.units.copy()
        region.cuts = [*self.cuts, *cuts]
        for number, side, level in facts:
            argument, rule, low, high = region.units[number]
            ends = (max(low, level), high) if side > 0 else (low, min(high, level))
            region.units[number] = Unit(argument, rule, *ends)
        region._eliminate_stable_units({number for number, _, _ in facts})
        return region

    def halves(self, number: int, level: mpq) -> list[Self]:
        """The parts where the argument of a unit is below and above a level."""
        argument = self.argument(number)
        require(not argument.error and varies(argument.row), "a split is not along a hyperplane")
        return [self.assuming([(number, side, level)], argument.beyond(side, level)) for side in (-1, 1)]

    def implies(self, cuts: Sequence[AffineEnclosure], multipliers: Multipliers, *claim: AffineEnclosure) -> bool:
        """Whether Farkas multipliers prove that the claim is at least 0 wherever the cuts are.

        They do if claim − Σ multiplier × cut is at least 0 on the whole box. Without a claim, this shows that the cuts
        with a multiplier are 0 on the region, which therefore has no interior.
        """
        terms = [(-number_in(weight), cuts[int(cut)]) for cut, weight in multipliers.items()]
        require(all(weight < 0 for weight, _ in terms), "some multipliers are not positive")
        weighted = [(weight / part.scale, part.row) for weight, part in [*terms, *((ONE, part) for part in claim)]]
        scale = rows.common_scale(weight for weight, _ in weighted)
        rest = Row()
        for weight, row in weighted:
            rows.add_to(rest, rows.whole(weight * scale), row)
        return bool(weighted and rows.least(combined([], rest), self.function.box) >= 0)


def pieces(table: Table, low: mpq, high: mpq) -> tuple[TableLists, int, int]:
    """The first and the last piece of a table that the open interval meets; some one piece if that is empty."""
    first = bisect_right(table.lists.knots, low)
    return table.lists, first, bisect_left(table.lists.knots, high, first)


R = TypeVar("R", bound=Region)


def leaves(box: R, steps: Iterable[Any]) -> Iterator[R]:
    """Check the steps of a proof, and yield the leaves of its tree. They cover the box up to a set of measure zero."""
    open_regions = [box]
    for name, *details in steps:
        require(bool(open_regions), "the proof goes on after its last region")
        region = open_regions.pop()
        if name == "split":
            open_regions += reversed(region.halves(details[0], number_in(details[1])))
        elif name == "narrow":
            facts = [(unit, SIDES[side], number_in(level)) for unit, side, level, _ in details]
            arguments = {unit: region.argument(unit) for unit in {unit for unit, _, _ in facts}}
            for (unit, side, level), (*_, multipliers) in zip(facts, details, strict=True):
                is_proved = region.implies(region.cuts, multipliers, arguments[unit].beyond(side, level))
                require(is_proved, "some multipliers do not prove their claim")
            open_regions.append(region.assuming(facts))
        elif name == "flat":
            require(region.implies(region.cuts, details[0]), "some multipliers do not show a region to be flat")
        else:
            require(name == "bound", "a step is unknown")
            yield region
    require(not open_regions, "the proof leaves a region open")
