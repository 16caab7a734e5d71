"""A second bound on the error of an implanted network, in which paths of opposite sign cancel.

Let H(x, d) be the network with dₖ added to the result of implant k, whose own error is at most δₖ. The function and
the network are both values of H, at ends of a segment along which each dₖ stays within ±δₖ and moves by at most δₖ.
So the error is at most the supremum of Σ δₖ·|∂H/∂dₖ|, which is enclosed on parts of the box.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.cells import short_above
from exactcomp.constructions.implants.circuit import Circuit, Draft
from exactcomp.constructions.implants.tolerances import Implant
from exactcomp.core.box import Box
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Floats, Floor, Table
from exactcomp.engines.enclosure.batches import BatchEvaluator
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.float_intervals import above, below
from exactcomp.engines.enclosure.tape import record

# With fewer readers of an inexact value, too little can cancel to be worth the work.
MIN_READERS = 4
# The most terms in all the gradients, and how many of them are enclosed in all: a second or two of each.
MAX_TERMS, MAX_WORK = 400_000, 200_000_000
MAX_ROUNDS, MAX_HALVED = 48, 512
GOOD_RATIO = 1.5


def sharpened(circuit: Circuit, implants: Mapping[int, Implant], box: Box, error: mpq) -> mpq:
    """The lesser of this bound and the one already known, `error`."""
    terms = len(circuit.outputs) * sum(len(operation.sources) for operation in circuit.operations)
    has_grid = any(isinstance(implant.rule, Grid) for implant in implants.values())
    if has_grid or terms > MAX_TERMS or not _may_cancel(circuit, implants):
        return error
    tape, outputs = record(_disturbed(circuit, implants).program())
    sums = [tape.sum([(tape.table(ABS, node), ONE) for node in row[len(box) :]]) for row in jacobian(tape, outputs)]
    bound = _supremum(BatchEvaluator(tape, sums), box, len(implants), MAX_WORK // terms)
    return min(error, short_above(mpq(bound))) if np.isfinite(bound) else error


def _may_cancel(circuit: Circuit, implants: Mapping[int, Implant]) -> bool:
    """Whether an inexact value has many readers, and none meets a table with jumps, which a derivative would miss."""
    inexact, readers = {value for value, implant in implants.items() if implant.error}, Counter[int]()
    for value, (rule, sources) in circuit.numbered():
        if read := inexact.intersection(sources):
            used = implants[value].rule if value in implants else rule
            if isinstance(used, Table | Floor) and not used.is_continuous:
                return False
            readers.update(read)
            inexact.add(value)
    return max(readers.values(), default=0) >= MIN_READERS


def _disturbed(circuit: Circuit, implants: Mapping[int, Implant]) -> Circuit:
    """H, with the further inputs dₖ/δₖ."""
    draft = Draft(circuit.input_size + len(implants))
    renamed, disturbances = list(draft.inputs[: circuit.input_size]), iter(draft.inputs[circuit.input_size :])
    for value, (rule, sources) in circuit.numbered():
        implant = implants.get(value)
        result = draft.apply(implant.rule if implant else rule, [renamed[source] for source in sources])
        renamed.append(draft.combine([(ONE, result), (implant.error, next(disturbances))]) if implant else result)
    return draft.finish([renamed[value] for value in circuit.outputs])


def _supremum(evaluator: BatchEvaluator, box: Box, disturbances: int, most_parts: int) -> float:
    """An upper bound on the results. The worst parts are halved until it is near the bound at one of their centres."""

    def bounds_on(low: Floats, high: Floats) -> Floats:
        ones = np.ones((disturbances, low.shape[1]))
        bounds = evaluator(np.vstack([low, -ones]), np.vstack([high, ones])).high.max(axis=0)
        return np.where(np.isnan(bounds), np.inf, bounds)

    low, high = below(ends[0] for ends in box)[:, None], above(ends[1] for ends in box)[:, None]
    bounds, reached = bounds_on(low, high), 0.0
    if not np.isfinite(bounds[0]) or not np.isfinite(sides := high / 2 - low / 2).all():
        return np.inf
    scales = np.where(sides > 0, sides, np.inf)
    for _ in range(MAX_ROUNDS):
        worst = np.argsort(-bounds, kind="stable")[:MAX_HALVED]
        worst = worst[bounds[worst] > GOOD_RATIO * reached]
        if not len(worst) or (most_parts := most_parts - 2 * len(worst)) < 0:
            break
        first, last = low[:, worst], high[:, worst]
        centres = np.clip(first / 2 + last / 2, first, last)
        is_cut = np.arange(len(box))[:, None] == ((last / 2 - first / 2) / scales).argmax(axis=0)
        starts, ends = np.where(is_cut, centres, first), np.where(is_cut, centres, last)
        low, high = (
            np.hstack([np.delete(low, worst, 1), first, starts]),
            np.hstack([np.delete(high, worst, 1), ends, last]),
        )
        new = slice(-2 * len(worst), None)
        bounds = np.r_[np.delete(bounds, worst), bounds_on(low[:, new], high[:, new])]
        reached = max(reached, bounds_on(centres[:, :8], centres[:, :8]).max())
    return float(bounds.max())
