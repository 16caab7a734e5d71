"""Further bounds on the error of an implanted network, in which paths of opposite sign cancel."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.circuit import Circuit, Draft
from exactcomp.constructions.implants.multipliers import bound_by_multipliers
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.implants.tolerances import Link
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Floats, Floor, Table
from exactcomp.engines.enclosure.batches import BatchEvaluator
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.recording import record
from exactcomp.intervals.floats import above, below

# With fewer readers of an inexact value, too little can cancel to be worth the work.
MIN_READERS = 4
# The most terms in all the gradients, and how many of them are enclosed in all: a second or two of each.
MAX_TERMS = 400_000
MAX_WORK = 200_000_000
MAX_PARTS = 2**15
MAX_FLOATS = 2**22
MIN_PARTS_PER_SIDE = 8
GOOD_RATIO = 1.5


def sharpened(circuit: Circuit, links: Sequence[Link], box: Box, error: mpq) -> mpq:
    """The least of these bounds and the one already known, `error`."""
    readers = Counter(source for link in links for source, _ in link.slopes)
    if not error or max(readers.values(), default=0) < MIN_READERS:
        return error
    bounds = (bound_by_multipliers(links, circuit.outputs, error), error), (_bound_on_parts(circuit, links, box), ONE)
    return min([error, *(short_above(mpq(bound) * unit) for bound, unit in bounds if np.isfinite(bound))])


def _bound_on_parts(circuit: Circuit, links: Sequence[Link], box: Box) -> float:
    """A bound for few inputs, from small parts of the box, on which few ReLUs switch.

    Let H(x, d) be the network with dₖ added to the result of implant k, whose own error is at most δₖ. The function and
    the network are both values of H, at ends of a segment along which each dₖ stays within ±δₖ and moves by at most δₖ.
    So the error is at most the supremum of Σ δₖ·|∂H/∂dₖ|.
    """
    terms = len(circuit.outputs) * sum(len(operation.sources) for operation in circuit.operations)
    implants = sum(bool(link.own) for link in links)
    per_side = int(min(MAX_PARTS, MAX_WORK / terms, MAX_FLOATS / implants) ** (1 / len(box)))
    if terms > MAX_TERMS or per_side < MIN_PARTS_PER_SIDE or not _has_gradient(circuit, links):
        return np.inf
    tape, outputs = record(_disturbed(circuit, links, implants).program())
    sums = [tape.sum([(tape.table(ABS, node), ONE) for node in row[len(box) :]]) for row in jacobian(tape, outputs)]
    evaluator = BatchEvaluator(tape, sums)
    low, high = _parts(box, max(per_side // 4, 4))

    def bound_on(low: Floats, high: Floats) -> float:
        ones = np.ones((implants, low.shape[1]))
        return float(evaluator(np.vstack([low, -ones]), np.vstack([high, ones])).high.max())

    coarse = bound_on(low, high)
    return coarse if coarse <= GOOD_RATIO * bound_on(low, low) else bound_on(*_parts(box, per_side))


def _parts(box: Box, per_side: int) -> tuple[Floats, Floats]:
    """The corners of equal parts that cover the box, as columns."""
    cuts = [[low + (high - low) * i / per_side for i in range(per_side + 1)] for low, high in box]
    sides = list(zip(cuts, np.indices([per_side] * len(box)).reshape(len(box), -1), strict=True))
    return np.array([below(side)[at] for side, at in sides]), np.array([above(side)[at + 1] for side, at in sides])


def _has_gradient(circuit: Circuit, links: Sequence[Link]) -> bool:
    """A derivative would miss a jump that follows an implant, and a grid is too large to be written out."""
    disturbed = set[int]()
    for value, (_, sources) in circuit.numbered():
        rule, own, _ = links[value]
        follows = not disturbed.isdisjoint(sources)
        if isinstance(rule, Grid) or (follows and isinstance(rule, Table | Floor) and not rule.is_continuous):
            return False
        if own or follows:
            disturbed.add(value)
    return True


def _disturbed(circuit: Circuit, links: Sequence[Link], implants: int) -> Circuit:
    """H, with the further inputs dₖ/δₖ."""
    draft = Draft(circuit.input_size + implants)
    renamed = list(draft.inputs[: circuit.input_size])
    disturbances = iter(draft.inputs[circuit.input_size :])
    for (_, sources), (rule, own, _) in checked(zip(circuit.operations, links[circuit.input_size :], strict=True), 16):
        result = draft.apply(rule, [renamed[source] for source in sources])
        renamed.append(draft.combine([(ONE, result), (own, next(disturbances))]) if own else result)
    return draft.finish([renamed[value] for value in circuit.outputs])
