"""Removing tables whose arguments stay in one cell at every depth, such as a ReLU on a running sum that is positive.

A *cell* is an interval between knots. As in `line.stable_units`, samples suggest the cells, and each such table is
replaced by its line there. `extrema` then proves, for the simpler system and every depth, that no argument leaves its
cell. By induction over the nodes and rounds the two systems agree. A table that fails is put back, and all is redone.
"""

from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder
from exactcomp.circuit.linearization import linearized
from exactcomp.core.budget import Budget
from exactcomp.engines.line.sampling import PointTrace, sampled_cells, trace_at
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.recurrences import Recurrence, Unsolved, positive
from exactcomp.engines.transfer.schedule import CircuitStage, System
from exactcomp.engines.transfer.tuning import MAX_SAMPLED_DEGREE, SAMPLED_STEPS, SAMPLES


class _Place(NamedTuple):
    stage: int
    node: int


def without_stable_kinks(system: System, budget: Budget) -> System | Unsolved:
    """The same function with fewer tables, if it has one loop and some are shown to be stable."""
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
        for place, form in conditions:
            if isinstance(exceeds := _exceeds(simpler, place, form, budget), Unsolved):
                return exceeds
            if exceeds:
                del cells[place]
                break
        else:
            return simpler
    return Unsolved("limit", "no kink is stable")


def _exceeds(system: System, place: _Place, form: AffineForm, budget: Budget) -> Recurrence:
    """1 at the depths at which a form in the nodes of a stage is positive anywhere, and else 0."""
    last = CircuitStage(system.stages[place.stage].circuit.with_outputs([form]))
    stages = [*system.stages[:2], last] if place.stage else [last]
    weights = system.weights if place.stage == 2 else ()
    return positive(greatest(System(stages, system.interval, weights), None, budget))


def _sampled_cells(system: System) -> dict[_Place, int]:
    """The continuous tables whose arguments lie in one closed cell at all the samples, and those cells."""
    kinds = [stage.circuit.nodes[number].kind for stage in system.stages for number in stage.circuit.needed]
    products = [node for node in system.stages[1].circuit.nodes if node.kind in ("product", "gate")]
    if "smooth" in kinds or "table" not in kinds or len(products) > MAX_SAMPLED_DEGREE:
        return {}
    traces: list[list[PointTrace]] = [[], [], []]
    low, high = system.interval
    for sample in range(SAMPLES + 1):
        state = [low + (high - low) * mpq(sample, SAMPLES)]
        weights: list[Scalar] = [weight.first for weight in system.weights]
        for stage in (0, *(2, 1) * SAMPLED_STEPS):
            if (trace := trace_at(system.stages[stage].circuit, (*state, *weights * (stage == 2)))) is None:
                return {}
            traces[stage].append(trace)
            if stage == 2:
                weights = [ratio * w + drift for w, (_, ratio, drift) in zip(weights, system.weights, strict=True)]
            else:
                state = trace.outputs
    cells = (sampled_cells(stage.circuit, each) for stage, each in zip(system.stages, traces, strict=True))
    return {_Place(stage, node): cell for stage, own in enumerate(cells) for node, cell in own.items()}
