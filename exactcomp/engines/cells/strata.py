"""The values of a circuit at every point of its closed box, including those on the knots of tables that jump.

The box is covered by *strata*: convex sets of any dimension on which every unit is affine. They are found depth first,
one unit after another. A continuous table divides a stratum into closed parts, one for each piece. A table that jumps
gives an open part for each piece, and a part for each knot, with the value there. A stratum is kept as its closure and
its strict inequalities. An affine function has the same infimum and supremum on both, so linear programs find them.

The questions give None if a product is not affine on a stratum, or if the budget runs out.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from math import inf
from operator import sub
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.box import Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.properties import Conjunction, Decision, is_met
from exactcomp.core.table import Table
from exactcomp.engines.cells.circuit import CircuitOnBox, unit_range
from exactcomp.engines.cells.enumeration import CellCounter
from exactcomp.engines.cells.parts import parts_of
from exactcomp.engines.cells.polyhedra import closure_of
from exactcomp.engines.cells.polytope import Form, Polytope, beyond, centroid, combined, coordinates
from exactcomp.engines.cells.subdomain import Subdomain, enumerate_cells
from exactcomp.intervals.rational import Interval, form_range


class _Stratum(NamedTuple):
    """A nonempty convex set of any dimension, and the forms there of the inputs and of the first units.

    It is the part of its `closure` on which each of the `strict` forms is positive.
    """

    closure: Polytope
    strict: tuple[Form, ...]
    forms: tuple[Form, ...]

    def form_of(self, row: AffineForm) -> Form:
        terms = ((weight, self.forms[node]) for node, weight in row.terms())
        return combined(terms, len(self.closure.box), row.constant)

    def constant(self, value: mpq) -> Form:
        return (*[ZERO] * len(self.closure.box), value)

    def range_of(self, form: Form) -> Interval:
        return self.closure.least(form), self.closure.greatest(form)

    def point_with(self, constraints: Sequence[tuple[Form, bool]]) -> Point | None:
        """A point at which each form is at least 0, or above 0 if it is marked as strict."""
        closure: Polytope | None = self.closure
        for form, _ in constraints:
            closure = closure and closure.cut(form, may_be_flat=True)
        if closure is None:
            return None
        # By convexity, each strict form is positive at the mean of points that make one of them positive.
        points = []
        for form in (*self.strict, *(form for form, is_strict in constraints if is_strict)):
            if (greatest := closure.greatest(form, ZERO)) <= 0:
                return None
            beyond_one = closure.cut(beyond(form, ONE, 1), may_be_flat=True) if greatest == inf else None
            points.append((beyond_one or closure).vertex)
        return centroid(set(points) or [closure.vertex])

    def with_unit(self, form: Form, *cuts: Form, are_strict: bool = False) -> "_Stratum":
        """The part within some cuts, on which the next unit has the given form."""
        closure = self.closure
        for cut in cuts:
            smaller = closure.cut(cut, may_be_flat=True)
            assert smaller is not None
            closure = smaller
        return _Stratum(closure, self.strict + cuts if are_strict else self.strict, (*self.forms, form))


def value_range(circuit: CircuitOnBox, budget: Budget) -> Interval | None:
    """The infimum and the supremum of the one output."""
    low = high = circuit.outputs[0].constant
    for part in parts_of(circuit):
        for row in part.circuit.outputs:
            ranges = []
            for stratum in _strata(part.circuit, closure_of(part.circuit.domain), CellCounter(part.circuit, budget)):
                if stratum is None:
                    return None
                ranges.append(stratum.range_of(stratum.form_of(row)))
            low += min(least for least, _ in ranges)
            high += max(greatest for _, greatest in ranges)
    return low, high


def is_continuous(circuit: CircuitOnBox, budget: Budget) -> bool | None:
    """Whether the affine map of each cell holds on all of its boundary too."""
    for part in parts_of(circuit):
        counter = CellCounter(part.circuit, budget)
        for cell in () if part.circuit.is_cpwl else enumerate_cells([Subdomain(part.circuit)]):
            for stratum in _strata(part.circuit, cell.polytope, counter):
                if stratum is None or not cell.is_affine:
                    return None
                for row, inside in zip(part.circuit.outputs, cell.outputs, strict=True):
                    if any(stratum.range_of(tuple(map(sub, stratum.form_of(row), inside)))):
                        return False
    return True


def decide(circuit: CircuitOnBox, conjunctions: Sequence[Conjunction], budget: Budget) -> Decision | None:
    """Whether no point meets any of the conjunctions. A stratum is dropped once intervals rule them all out."""

    def is_needed(stratum: _Stratum) -> bool:
        ranges = list(map(stratum.range_of, stratum.forms))
        for unit in checked(circuit.nodes[len(ranges) :], 16):
            ranges.append(unit_range(unit, ranges))
        return is_met(conjunctions, [min(form_range(row, ranges)[1], ONE) for row in circuit.outputs])

    for stratum in _strata(circuit, Polytope(circuit.box), CellCounter(circuit, budget), is_needed):
        if stratum is None:
            return None
        for conjunction in conjunctions:
            if point := stratum.point_with([(stratum.form_of(circuit.outputs[row]), s) for row, s in conjunction]):
                return Decision(False, point)
    return Decision(True)


def _strata(
    circuit: CircuitOnBox, polytope: Polytope, counter: CellCounter, is_needed: Callable[[_Stratum], bool] = bool
) -> Iterator[_Stratum | None]:
    """Strata that cover a closed polytope, where it `is_needed`. None stands for a part that could not be divided."""
    waiting = [_Stratum(polytope, (), coordinates(circuit.input_size))]
    while waiting:
        stratum = waiting.pop()
        is_complete = len(stratum.forms) == len(circuit.nodes)
        if counter.budget.expired or (is_complete and not counter.try_add(1)):
            yield None
        elif is_complete:
            yield stratum
        else:
            unit = circuit.nodes[len(stratum.forms)]
            arguments = list(map(stratum.form_of, unit.arguments))
            if unit.kind == "table":
                parts = list(checked(_split(stratum, unit.function, arguments[0]), 64))
                waiting += parts if len(parts) == 1 else filter(is_needed, parts)
            elif (product := _product(stratum, *arguments)) is not None:
                waiting.append(stratum.with_unit(product))
            else:
                yield None


def _product(stratum: _Stratum, left: Form, right: Form) -> Form | None:
    """The form of a product, or None if both factors vary on the stratum."""
    for constant, other in ((left, right), (right, left)):
        low, high = stratum.range_of(constant)
        if low == high:
            return tuple([low * entry for entry in other])
    return None


def _split(stratum: _Stratum, table: Table, argument: Form) -> Iterator[_Stratum]:
    """The parts on each piece of a table. If it jumps the pieces are open, and each knot has a part of its own."""
    low, high = stratum.range_of(argument)
    if low == high:
        yield stratum.with_unit(stratum.constant(table(low)))
        return
    knots = table.lists.knots
    for piece in range(bisect_right(knots, low), bisect_left(knots, high) + 1):
        ends = [beyond(argument, knots[piece - 1], 1)] if piece else []
        ends += [beyond(argument, knots[piece], -1)] if piece < len(knots) else []
        *gradient, constant = (table.lists.slopes[piece] * entry for entry in argument)
        yield stratum.with_unit(
            (*gradient, constant + table.lists.offsets[piece]), *ends, are_strict=not table.is_continuous
        )
    for knot in range(bisect_left(knots, low), bisect_right(knots, high)) if not table.is_continuous else ():
        sides = (beyond(argument, knots[knot], side) for side in (-1, 1))
        on_knot = stratum.with_unit(stratum.constant(table.lists.values[knot]), *sides)
        if all(on_knot.closure.greatest(form, ZERO) > 0 for form in on_knot.strict):
            yield on_knot
