"""The proof that a case has no solution, for a function that may jump or on an unbounded domain: a tree of polyhedra.

Each split is along a unit whose argument is affine by then. A split at a jump has the breakpoint as a part of its own.
"""

from collections.abc import Sequence
from copy import copy
from math import inf
from typing import Any, Self, cast

from gmpy2 import mpq

from exactcomp.certificates.case import CaseFunction, Inequality, rules_out, weighted_sum
from exactcomp.certificates.certificate import require
from exactcomp.certificates.function import Unit
from exactcomp.certificates.region import Region, number_in
from exactcomp.certificates.rows import CONSTANT, Row, combined, extent, is_affine
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.table import Floor, Table, TableLists


class Stratum(Region):
    """The points of the box that meet some `conditions`, which may be strict, and the function at every one of them.

    Its `outputs` are the rows of the case's constraints. With `ignores_null_sets` every inequality that is not constant
    is taken to be strict and no split keeps its hyperplane, which loses a set of measure zero.
    """

    def __init__(self, function: CaseFunction, *, ignores_null_sets: bool) -> None:
        self.ignores_null_sets = ignores_null_sets
        self.is_strict = [is_strict for _, is_strict in function.inequalities]
        self.conditions: list[Inequality] = []
        super().__init__(function, function.units, [row for row, _ in function.inequalities])

    @property
    def inequalities(self) -> list[Inequality]:
        """All that holds at a solution: the case's constraints, and then the conditions."""
        own = [
            (row, is_strict or (self.ignores_null_sets and is_affine(row) and bool(row.keys() - {CONSTANT})))
            for row, is_strict in zip(self.outputs, self.is_strict, strict=True)
        ]
        return own + self.conditions

    def breakpoints(self, unit: Unit) -> tuple[Table, list[mpq]]:
        """A unit's table, and the breakpoints that its affine argument may reach and that no split has settled."""
        low, high = extent(unit.argument, self.function.box)
        rule = cast(Table | Floor, unit.rule)
        ends = max(low, unit.low), min(high, unit.high)
        require(isinstance(rule, Table) or -inf < ends[0] <= ends[1] < inf or ends[0] > ends[1], "floor is unbounded")
        table = rule.on(min(ends), max(ends))
        counts_ends = not (rule.is_continuous or self.ignores_null_sets)
        knots = [knot for knot in table.lists.knots if unit.low < knot < unit.high and low <= knot <= high]
        return table, [knot for knot in knots if counts_ends or low < knot < high]

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        table, knots = self.breakpoints(unit)
        low, high = extent(unit.argument, self.function.box)
        slope, offset = table.line_at(_inner_point(max(low, unit.low), min(high, unit.high)))
        return TableLists([], [slope], [offset], []), 0, len(knots)

    def parts(self, number: int, level: mpq) -> list[Self]:
        """The parts where a unit's argument is below a breakpoint, on it if the table jumps, and above it."""
        unit = self.units[number]
        require(not isinstance(unit.rule, dict) and is_affine(unit.argument), "a split is not along a hyperplane")
        require(level in self.breakpoints(unit)[1], "a split is not at a breakpoint")
        has_middle = not (cast(Table | Floor, unit.rule).is_continuous or self.ignores_null_sets)
        parts = []
        for sides in [(-1,), (-1, 1), (1,)] if has_middle else [(-1,), (1,)]:
            part = copy(self)
            is_strict = self.ignores_null_sets or (has_middle and len(sides) == 1)
            rows = [combined([(side * ONE, unit.argument)], {CONSTANT: -side * level}) for side in sides]
            part.conditions = self.conditions + [(row, is_strict) for row in rows]
            parts.append(part.assuming([(number, side, level) for side in sides]))
        return parts

    def is_refuted_by(self, multipliers: dict[str, str]) -> bool:
        """Whether a weighted sum of the inequalities fails on the whole box (Motzkin's transposition theorem)."""
        inequality = weighted_sum(self.inequalities, multipliers)
        return is_affine(inequality[0]) and rules_out(inequality, extent(inequality[0], self.function.box)[1])


def _inner_point(low: mpq, high: mpq) -> mpq:
    if low == -inf:
        return mpq(0 if high == inf else high - 1)
    return mpq(low + 1) if high == inf else mpq(low + high) / 2


def check_strata(whole: Stratum, steps: Sequence[Any]) -> None:
    open_regions = [whole]
    for name, *details in checked(steps):
        require(bool(open_regions), "the proof goes on after its last region")
        region = open_regions.pop()
        if name == "split":
            open_regions += reversed(region.parts(details[0], number_in(details[1])))
        else:
            require(name == "empty", "a step is unknown")
            require(region.is_refuted_by(*details), "a region may hold a counterexample")
    require(not open_regions, "the proof leaves a region open")


class Limit(Region):
    """The function at point + R·ray + δ·direction + (ε, ε², …), for R ≫ 1 ≫ δ ≫ ε > 0 in that order.

    That is inside a cell whatever the three vectors are, so the function takes nearby values on an open set.
    """

    def __init__(self, function: CaseFunction, ray: Row, point: Row, direction: Row) -> None:
        self.vectors = [ray, point | {CONSTANT: ONE}, direction]
        super().__init__(function, function.units, [row for row, _ in function.inequalities])

    def expansion(self, row: Row) -> list[mpq]:
        """An affine row's coefficients of R, 1, δ, ε, ε², …. Lists compare as the values that they stand for."""
        leading = [sum(weight * vector.get(key, 0) for key, weight in row.items()) for vector in self.vectors]
        return [*leading, *(row.get(key, 0) for key in self.function.inputs)]

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        growth, z, *rest = self.expansion(unit.argument)
        require(not growth or isinstance(unit.rule, Table), "floor is unbounded")
        table = cast(Table, unit.rule).on(z - 1, z + 1).lists
        piece = sum([growth, z - knot, next(filter(None, rest))] > [0, 0, 0] for knot in table.knots)
        return table, piece, piece
