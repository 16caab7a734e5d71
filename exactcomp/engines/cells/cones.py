"""Networks without biases. They are positively homogeneous, so their cells are cones that all meet at the origin.

Floats can decide nothing near that point. But each cone reaches beyond a small copy of the box, so the search leaves
that copy out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Found, Goal
from exactcomp.engines.cells.polyhedra import polytope_of
from exactcomp.engines.cells.search import search
from exactcomp.intervals.rational import form_range

# The scale of the copy that is left out.
INNER_SCALE = mpq(1, 256)
# Each face of the box gets a search of its own, and with more inputs setting them up costs more than it saves.
MAX_INPUTS = 16


def search_off_origin(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """Like `search`. A compiled search of cones leaves out the neighbourhood of the origin."""
    if choice.exact_allowance(circuit) or not _has_cones(circuit):
        return search(circuit, goals, budget)
    at_origin = circuit.outputs[goals[0].outputs[0]].constant
    best = Found(at_origin, at_origin, (ZERO,) * circuit.input_size) if goals[0].kind == VALUE else None
    uppers = []
    for box in _shell(circuit.box):
        if not polytope_of(replace(circuit.domain, box=box)):
            continue
        found = search(replace(circuit, box=box), goals, budget, best)
        uppers.append(found.upper)
        best = found._replace(upper=found.lower)
    assert best is not None
    return best._replace(upper=max(uppers))


def _has_cones(circuit: CircuitOnBox) -> bool:
    """Whether every kink passes through the origin, and so does every constraint that comes near it."""
    small_box = _small_copy(circuit.box)
    constraints = (unit.arguments[0] for unit in circuit.units[: circuit.constraint_count])
    return (
        circuit.is_cpwl
        and circuit.is_bounded
        and circuit.input_size <= MAX_INPUTS
        and all(low <= 0 <= high for low, high in circuit.box)
        and not any(
            unit.arguments[0].constant or any(unit.function.lists.knots) or any(unit.function.lists.offsets)
            for unit in circuit.units[circuit.constraint_count :]
        )
        and all(not form.constant or form_range(form, small_box)[0] > 0 for form in constraints)
    )


def _small_copy(box: Box) -> Box:
    return tuple((INNER_SCALE * low, INNER_SCALE * high) for low, high in box)


def _shell(box: Box) -> Iterator[Box]:
    """Boxes that cover the box but for its copy scaled by `INNER_SCALE`."""
    inner_box = _small_copy(box)
    for index, ends in enumerate(box):
        for end in filter(None, ends):
            yield (*inner_box[:index], (min(end, INNER_SCALE * end), max(end, INNER_SCALE * end)), *box[index + 1 :])
