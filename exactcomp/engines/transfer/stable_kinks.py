"""Removing tables whose arguments stay in one cell at every depth, such as a ReLU on a running sum that is positive.

Samples suggest them. They are all replaced by their lines, and the arguments are then bounded in that simpler system.
By induction over the nodes and the steps, it is the same function if each argument stays in its cell.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, CircuitBuilder, linear_combination
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE
from exactcomp.engines.transfer.closure import NotClosedError
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.recurrences import positive
from exactcomp.engines.transfer.schedule import CircuitStage, System
from exactcomp.engines.transfer.tuning import MAX_SAMPLED_DEGREE, SAMPLED_STEPS, SAMPLES


class _Place(NamedTuple):
    stage: int
    node: int


def without_stable_kinks(system: System, budget: Budget) -> System:
    """The same function with fewer tables. It is refused if there is none, or if it has several loops."""
    cells = _sampled_cells(system) if len(system.stages) == 3 else {}
    while cells:
        circuits = []
        limits: dict[_Place, list[AffineForm]] = {}
        for number, stage in enumerate(system.stages):
            circuits.append(_straightened(stage.circuit, number, cells, limits))
        simpler = system._replace(stages=[CircuitStage(circuit, index == 1) for index, circuit in enumerate(circuits)])
        unstable = (place for place, forms in limits.items() if any(_exceeds(simpler, place, f, budget) for f in forms))
        if (first := next(unstable, None)) is None:
            return simpler
        del cells[first]
    raise NotClosedError("no kink is stable")


def _exceeds(system: System, place: _Place, form: AffineForm, budget: Budget) -> bool:
    """Whether a form in the nodes of a stage is positive anywhere, at any depth."""
    last = CircuitStage(system.stages[place.stage].circuit.with_outputs([form]))
    stages = [*system.stages[:2], last] if place.stage else [last]
    weights = system.weights if place.stage == 2 else ()
    return bool(positive(greatest(System(stages, system.interval, weights), None, budget)))


def _straightened(
    circuit: Circuit, stage: int, cells: Mapping[_Place, int], limits: dict[_Place, list[AffineForm]]
) -> Circuit:
    """The circuit with lines for the tables in `cells`. `limits` gains the forms that must not be positive."""
    builder = CircuitBuilder(circuit.input_size)
    forms = dict(enumerate(builder.inputs))

    def rewritten(form: AffineForm) -> AffineForm:
        return linear_combination([(weight, forms[node]) for node, weight in form.terms()], form.constant)

    for number in checked(circuit.needed, 16):
        kind, arguments, table, _ = circuit.nodes[number]
        first, *others = map(rewritten, arguments)
        if (cell := cells.get(_Place(stage, number))) is not None:
            knots, slopes, offsets, _ = table.lists
            sides = [(-ONE, knot) for knot in knots[max(cell - 1, 0) : cell]] + [
                (ONE, k) for k in knots[cell : cell + 1]
            ]
            limits[_Place(stage, number)] = [first.scaled(sign, -sign * knot) for sign, knot in sides]
            forms[number] = first.scaled(slopes[cell], offsets[cell])
        elif kind == "table":
            forms[number] = builder.look_up(table, first)
        else:
            forms[number] = builder.multiply(first, others[0]) if others else first
    return builder.finish(list(map(rewritten, circuit.outputs)))


def _sampled_cells(system: System) -> dict[_Place, int]:
    """The continuous tables whose arguments lie in one closed cell at all the samples, and those cells."""
    kinds = [stage.circuit.nodes[number].kind for stage in system.stages for number in stage.circuit.needed]
    products = [node for node in system.stages[1].circuit.nodes if node.kind in ("product", "gate")]
    if "smooth" in kinds or len(products) > MAX_SAMPLED_DEGREE:
        return {}
    ranges: dict[_Place, tuple[int, int]] = {}

    def outputs(stage: int, inputs: list[Scalar]) -> list[Scalar]:
        circuit = system.stages[stage].circuit
        values = dict(enumerate(inputs))
        for number in checked(circuit.needed, 16):
            _, arguments, table, _ = circuit.nodes[number]
            x, *others = (form.at(values) for form in arguments)
            values[number] = x * others[0] if others else x if table is None else table(x)
            if table is not None and table.is_continuous:
                knots = table.lists.knots
                least, most = ranges.get(_Place(stage, number), (0, len(knots)))
                if least <= most:
                    ranges[_Place(stage, number)] = max(least, bisect_left(knots, x)), min(most, bisect_right(knots, x))
        return [form.at(values) for form in circuit.outputs]

    low, high = system.interval
    for sample in range(SAMPLES + 1):
        state = outputs(0, [low + (high - low) * mpq(sample, SAMPLES)])
        weights = [weight.first for weight in system.weights]
        for _ in range(SAMPLED_STEPS):
            outputs(2, state + weights)
            state = outputs(1, state)
            weights = [ratio * value + drift for value, (_, ratio, drift) in zip(weights, system.weights, strict=True)]
    return {place: least for place, (least, most) in ranges.items() if least <= most}
