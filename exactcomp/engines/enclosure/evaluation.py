"""The natural interval extension of a circuit on one box, in rationals, with a record of where it may be discontinuous.

Where the argument of a table may cross a jump, the evaluation can be split into cases, each of which constrains that
argument to one side of the jump.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gmpy2 import mpq

from exactcomp.circuit import Node, node_of
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import FIRST_BITS, NODE_WORK
from exactcomp.intervals.rational import (
    INF,
    ROOT,
    WHOLE_LINE,
    ZERO_INTERVAL,
    Interval,
    Rounding,
    domain_of,
    has_poles,
    is_bounded,
    least_magnitude,
    product,
    rounding,
    square,
    weighted_sum,
)
from exactcomp.intervals.spectral import spectral_norm
from exactcomp.intervals.tables import jumps_inside, limit, range_inside

_LOG = SmoothFunction("log")
_ANALYTIC = frozenset(["exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf", "sigmoid"])

Constraints = Mapping[int, Interval]
"""For some nodes an open interval, or a single number, in which they are assumed to lie."""


@dataclass
class Evaluation:
    """Enclosures that hold almost everywhere on a box; None for a node that is defined nowhere on it.

    With `everywhere` they hold on null sets too, and with `at_point` they hold the limits from all sides as well.
    """

    values: dict[int, Any]
    rounding: Rounding
    constraints: Constraints = field(default_factory=dict)
    at_point: bool = False
    everywhere: bool = False
    jumps: list[tuple[int, mpq]] = field(default_factory=list)
    """The nodes that may meet a jump of a table, each with one such knot."""
    outside: list[int] = field(default_factory=list)
    """The smooth nodes whose argument may leave their domain."""
    has_pole: bool = False
    is_infeasible: bool = False
    """Whether no point of the box meets the constraints. The values are then incomplete."""

    @property
    def is_continuous(self) -> bool:
        """Whether the nodes evaluated so far are shown to be continuous on the box, where they are defined."""
        return not (self.jumps or self.has_pole or any(self.values[number] for number in self.outside))


class Evaluator:
    """Encloses some results of a circuit. Nodes that are `known` are left to the evaluator that ran before."""

    def __init__(self, circuit: SmoothCircuit, results: Iterable[int], known: Iterable[int] = ()) -> None:
        self.circuit = circuit
        self.needed = circuit.needed_by(results)
        skipped = set(known)
        self.steps = [(number, circuit.nodes[number]) for number in checked(self.needed, 1000) if number not in skipped]
        self.inputs = [number for number in self.needed if number < circuit.input_size]
        self.poles = [number for number, node in self.steps if node.kind == "smooth" and has_poles(node.function)]
        self.cost = sum(NODE_WORK[node.kind] * (len(node.sources) + 2) for _, node in checked(self.steps, 1000))
        tables = [node for _, node in self.steps if node.kind in ("table", "slope")]
        jumping = [node for node in tables if not node.function.is_continuous]
        self.jump_arguments = {node.sources[0] for node in jumping}
        """The arguments of tables that jump."""
        self.may_be_constant = {node.sources[0] for node in jumping if node.kind == "table"}
        """Those that may be constant on a set with volume, so that a table's value at the jump itself may matter."""
        if self.may_be_constant:
            self.may_be_constant -= nowhere_constant(circuit, self.may_be_constant)

    def on(self, box: Box, rounding: Rounding, constraints: Constraints | None = None) -> Evaluation:
        return self.resume(Evaluation(dict(enumerate(box)), rounding, constraints or {}))

    def at(self, point: Point, rounding: Rounding, constraints: Constraints | None = None) -> Evaluation:
        """The values at a point, with their limits from all sides, or only from the side that `constraints` allow."""
        values = {index: (x, x) for index, x in enumerate(point)}
        return self.resume(Evaluation(values, rounding, constraints or {}, at_point=constraints is None))

    def resume(self, run: Evaluation) -> Evaluation:
        """Add this evaluator's nodes to an evaluation that holds the inputs and the `known` nodes."""
        values = run.values
        constraints = run.constraints
        shortened = run.rounding.shortened
        for number, node in checked(self.steps, 32):
            kind, forms, function, sources = node
            arguments = [values[source] for source in sources]
            value: Interval | None
            if kind == "input":
                value = values[number]
            elif None in arguments:
                value = _gate_of_undefined(arguments[0]) if kind == "gate" else None
                run.has_pole |= value == WHOLE_LINE
            elif kind == "sum":
                value = shortened(weighted_sum(arguments, forms[0].weights, forms[0].constant))
            elif kind == "product" or kind == "gate":
                value = shortened(square(arguments[0]) if sources[0] == sources[1] else product(*arguments))
                if value[0] == -INF and self.circuit.nodes[sources[1]] == node_of("smooth", forms[0], function=_LOG):
                    # x·log(x) ≥ −√x, although log(x) has no lower bound.
                    value = -run.rounding.image(ROOT, (ZERO, max(arguments[0][1], ZERO)))[1], value[1]
            elif kind == "smooth":
                value = _smooth(run, number, node)
            elif kind == "spectral":
                value = spectral_norm(arguments, function, run.rounding)
            else:
                value = self._look_up(run, node)
            if number in constraints and value:
                value = max(value[0], constraints[number][0]), min(value[1], constraints[number][1])
                if value[0] > value[1]:
                    run.is_infeasible = True
                    return run
            values[number] = value
        return run

    def _look_up(self, run: Evaluation, node: Node) -> Interval:
        """The range of a table. The jumps that its argument may meet are recorded."""
        kind, _, table, (source,) = node
        low, high = interval = run.values[source]
        if table.is_continuous:
            return (table(low),) * 2 if low == high else range_inside(table, interval, with_knots=False)
        first, last = run.constraints.get(source, WHOLE_LINE)
        with_knots = kind == "table" and (run.everywhere or source in self.may_be_constant)
        if low < high:
            values = list(range_inside(table, interval, with_knots=with_knots))
            run.jumps += [(source, knot) for knot in jumps_inside(table, interval, 1)]
        else:
            # At an end of its constraint, the argument approaches the knot from within.
            values = [limit(table, low, (low < last) - (first < low))]
        # A jump at an end of the interval counts for limits at a point, and if the argument may stay at that end.
        for end, inward in ((low, 1), (high, -1)):
            if first < end < last and (run.at_point or (with_knots and low < high)):
                beside = [limit(table, end, side) for side in ((-1, 0, 1) if run.at_point else (0, inward))]
                if len(set(beside)) > 1:
                    values += beside
                    run.jumps.append((source, end))
        return min(values), max(values)

    def cases(self, box: Box, run: Evaluation, most: int) -> list[Evaluation]:
        """Evaluations that cover the box together, split at jumps for as long as they are no more than `most`."""
        finished = list[Evaluation]()
        waiting = [run]
        while waiting:
            run = waiting.pop(0)
            if run.jumps and len(finished) + len(waiting) + 2 <= most:
                parts = (self.on(box, run.rounding, constraints) for constraints in self._sides(run))
                waiting += [part for part in parts if not part.is_infeasible]
            else:
                finished.append(run)
        return finished

    def _sides(self, run: Evaluation) -> Iterator[Constraints]:
        """The constraints for an argument below, above and at the first jump, as far as these can occur."""
        source, knot = run.jumps[0]
        first, last = run.constraints.get(source, WHOLE_LINE)
        low, high = run.values[source]
        for side, occurs in (
            ((first, knot), low < knot),
            ((knot, last), knot < high),
            ((knot, knot), source in self.may_be_constant),
        ):
            if occurs:
                yield {**run.constraints, source: side}


def _gate_of_undefined(condition: Interval | None) -> Interval | None:
    """A gate with an undefined argument has a value only where its condition is 0."""
    if condition is None or least_magnitude(condition):
        return None
    return ZERO_INTERVAL if condition == ZERO_INTERVAL else WHOLE_LINE


def _smooth(run: Evaluation, number: int, node: Node) -> Interval | None:
    low, high = run.values[node.sources[0]]
    first, last = domain_of(node.function)
    if low < first or high > last:
        run.outside.append(number)
        low = max(low, first)
        high = min(high, last)
        if low > high:
            return None
    value = run.rounding.image(node.function, (low, high))
    run.has_pole |= not is_bounded(value)
    return value


def nowhere_constant(circuit: SmoothCircuit, candidates: set[int]) -> set[int]:
    """Some nodes, among those that the candidates need, that take each value on a null set only.

    A real-analytic function has this property unless it is constant, which two points can rule out. A function of one
    variable that has no flat piece passes the property on.
    """
    needed = circuit.needed_by(candidates)
    analytic = set[int]()
    for number in checked(needed, 256):
        kind, _, function, sources = circuit.nodes[number]
        is_analytic = kind in ("input", "sum", "product") or (kind == "smooth" and function.name in _ANALYTIC)
        if is_analytic and analytic.issuperset(sources):
            analytic.add(number)
    evaluator = Evaluator(circuit, analytic)
    # The points are irregular, since a symmetric function can agree at simple ones: x − x² does at 1/3 and 2/3.
    here, there = (
        evaluator.at(tuple(mpq(top, 23 + index**2) for index in range(circuit.input_size)), rounding(FIRST_BITS)).values
        for top in (5, 14)
    )
    found = {number for number in analytic if here[number][1] < there[number][0] or there[number][1] < here[number][0]}
    for number in needed:
        kind, _, function, sources = circuit.nodes[number]
        has_no_flat_piece = kind != "table" or (isinstance(function, Table) and function.slopes.entries.all())
        if len(set(sources)) == 1 and sources[0] in found and has_no_flat_piece and kind != "slope":
            found.add(number)
    return found
