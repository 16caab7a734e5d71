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
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Floor, Table
from exactcomp.engines.enclosure.batches import BatchEvaluator
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.float_intervals import above, below
from exactcomp.engines.enclosure.tape import record

# With fewer readers of an inexact value, too little can cancel to be worth the work.
MIN_READERS = 4
# The most terms in all the gradients, and how many of them are enclosed in all: a second or two of each.
MAX_TERMS, MAX_WORK = 400_000, 200_000_000
MAX_PARTS, MIN_PARTS_PER_SIDE = 2**14, 8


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
    counts = [int(min(MAX_PARTS, MAX_WORK / terms) ** (1 / len(box)))] * len(box)
    if terms > MAX_TERMS or counts[0] < MIN_PARTS_PER_SIDE or not all(map(_has_gradient, links)):
        return np.inf
    disturbed = _disturbed(circuit, links)
    tape, outputs = record(disturbed.program())
    sums = [tape.sum([(tape.table(ABS, node), ONE) for node in row[len(box) :]]) for row in jacobian(tape, outputs)]
    cuts = [[low + (high - low) * i / counts[0] for i in range(counts[0] + 1)] for low, high in box]
    places = np.indices(counts).reshape(len(box), -1)
    ones = np.ones((disturbed.input_size - len(box), places.shape[1]))
    low = [below(side)[place] for side, place in zip(cuts, places, strict=True)]
    high = [above(side)[place + 1] for side, place in zip(cuts, places, strict=True)]
    return float(BatchEvaluator(tape, sums)(np.vstack([*low, -ones]), np.vstack([*high, ones])).high.max())


def _has_gradient(link: Link) -> bool:
    """A derivative would miss a jump that an error meets, and a tape holds no grid."""
    if isinstance(link.rule, Table | Floor):
        return link.rule.is_continuous or not link.slopes
    return not isinstance(link.rule, Grid)


def _disturbed(circuit: Circuit, links: Sequence[Link]) -> Circuit:
    """H, with the further inputs dₖ/δₖ."""
    draft = Draft(circuit.input_size + sum(bool(link.own) for link in links))
    renamed, disturbances = list(draft.inputs[: circuit.input_size]), iter(draft.inputs[circuit.input_size :])
    for (_, sources), (rule, own, _) in zip(circuit.operations, links[circuit.input_size :], strict=True):
        result = draft.apply(rule, [renamed[source] for source in sources])
        renamed.append(draft.combine([(ONE, result), (own, next(disturbances))]) if own else result)
    return draft.finish([renamed[value] for value in circuit.outputs])
