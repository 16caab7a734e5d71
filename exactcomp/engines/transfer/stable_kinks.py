"""Removing tables whose arguments stay in one cell at every depth, such as a ReLU on a running sum that is positive.

Samples suggest them. They are all replaced by their lines, and the arguments are then bounded in that simpler system.
By induction over the nodes and the steps, it is the same function if each argument stays in its cell.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder
from exactcomp.circuit.linearization import linearized
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import bit_length
from exactcomp.engines.transfer.closure import NotClosedError
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.recurrences import positive
from exactcomp.engines.transfer.schedule import CircuitStage, System
from exactcomp.engines.transfer.tuning import MAX_SAMPLED_BITS, MAX_SAMPLED_DEGREE, SAMPLED_STEPS, SAMPLES


class _Place(NamedTuple):
    stage: int
    node: int


def without_stable_kinks(system: System, budget: Budget) -> System:
    """The same function with fewer tables. It is refused if there is none, or if it has several loops."""
    cells = _sampled_cells(system) if len(system.stages) == 3 else {}
    while cells:
        circuits = []
        conditions = []
        for number, stage in enumerate(system.stages):
            own = {place.node: cell for place, cell in cells.items() if place.stage == number}
            circuit, forms = linearized(stage.circuit, own, CircuitBuilder(stage.circuit.input_size))
            circuits.append(circuit)
            conditions += [(_Place(number, node), form) for node, form in forms]
        simpler = system._replace(stages=[CircuitStage(circuit, index == 1) for index, circuit in enumerate(circuits)])
        unstable = (place for place, form in conditions if _exceeds(simpler, place, form, budget))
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


def _sampled_cells(system: System) -> dict[_Place, int]:
    """The continuous tables whose arguments lie in one closed cell at all the samples, and those cells."""
    kinds = [stage.circuit.nodes[number].kind for stage in system.stages for number in stage.circuit.needed]
    products = [node for node in system.stages[1].circuit.nodes if node.kind in ("product", "gate")]
    if "smooth" in kinds or "table" not in kinds or len(products) > MAX_SAMPLED_DEGREE:
        return {}
    ranges: dict[_Place, tuple[int, int]] = {}

    def outputs(stage: int, inputs: list[Scalar]) -> list[Scalar]:
        circuit = system.stages[stage].circuit
        values = dict(enumerate(inputs))
        for number in checked(circuit.needed, 16):
            _, arguments, table, _ = circuit.nodes[number]
            x, *others = (form.at(values) for form in arguments)
            if others and type(x) is mpq and bit_length(x) > MAX_SAMPLED_BITS:
                raise NotClosedError("the iterated function multiplies its state by itself, so its degree has no bound")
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
