"""Networks without biases. All their kinks meet at the origin, where floats can decide nothing, so it is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Found, Goal
from exactcomp.engines.cells.search import search

CORE = mpq(1, 256)


def search_around_apex(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """Like `search`. If the cells are cones, each reaches beyond a small copy of the box, which can be skipped."""
    if choice.exact_allowance(circuit) or not _has_cones(circuit):
        return search(circuit, goals, budget)
    at_origin = circuit.outputs[goals[0].outputs[0]].constant
    best = Found(at_origin, at_origin, (ZERO,) * circuit.input_size) if goals[0].kind == VALUE else None
    uppers = []
    for box in _shell(circuit.box):
        found = search(replace(circuit, box=box), goals, budget, best)
        uppers.append(found.upper)
        best = found._replace(upper=found.lower)
    assert best is not None
    return best._replace(upper=max(uppers))


def _has_cones(circuit: CircuitOnBox) -> bool:
    return (
        circuit.is_cpwl
        and circuit.input_size <= 16  # there is a search for each face, and each is set up anew
        and all(low <= 0 <= high for low, high in circuit.box)
        and not any(
            unit.arguments[0].constant or any(unit.function.lists.knots) or any(unit.function.lists.offsets)
            for unit in circuit.units
        )
    )


def _shell(box: Box) -> Iterator[Box]:
    """Boxes that cover the box but for its copy scaled by `CORE`."""
    core = tuple((CORE * low, CORE * high) for low, high in box)
    for index, ends in enumerate(box):
        for end in filter(None, ends):
            yield (*core[:index], (min(end, CORE * end), max(end, CORE * end)), *box[index + 1 :])
