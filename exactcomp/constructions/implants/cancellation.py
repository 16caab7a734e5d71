"""Error bounds for an implanted network that, unlike forward propagation, let paths of opposite sign cancel."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import Circuit, program_of
from exactcomp.constructions.implants.builder import NetworkBuilder, can_jump, output_nodes
from exactcomp.constructions.implants.multipliers import bound_by_multipliers
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.implants.tolerances import LocalError
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Floats
from exactcomp.engines.enclosure.batches import BatchEvaluator
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.intervals.floats import above, below

# With fewer readers of an inexact value, too little can cancel to be worth the work.
MIN_READERS = 4
# The most terms in all the gradients, and how many of them are enclosed in all: a second or two of each.
MAX_TERMS = 400_000
MAX_WORK = 200_000_000
# The subboxes, and the intervals for all their perturbations, are enclosed in one batch that must fit in memory.
MAX_SUBBOXES = 2**15
MAX_FLOATS = 2**22
# On fewer subboxes most ReLUs are unstable, and nothing is gained.
MIN_SUBBOXES_PER_SIDE = 8
# A bound from large subboxes is kept if it is within this factor of the values at their corners.
GOOD_RATIO = 1.5


def tightened_bound(circuit: Circuit, local_errors: Sequence[LocalError], box: Box, error: mpq) -> mpq:
    """The least of the known bound `error`, that of the S-procedure, and that from sensitivities."""
    readers = Counter(source for local in local_errors for source, _ in local.slopes)
    if not error or max(readers.values(), default=0) < MIN_READERS:
        return error
    bounds = [
        (bound_by_multipliers(local_errors, output_nodes(circuit), error), error),
        (_bound_by_sensitivities(circuit, local_errors, box), ONE),
    ]
    return min([error, *(short_above(mpq(bound) * unit) for bound, unit in bounds if np.isfinite(bound))])


def _bound_by_sensitivities(circuit: Circuit, local_errors: Sequence[LocalError], box: Box) -> float:
    """A bound for few inputs, from small subboxes, on which most ReLUs are stable.

    Let H(x, d) be the network with dₖ added to the result of implant k, whose own error is at most δₖ. The function and
    the network are both values of H, at ends of a segment along which each dₖ stays within ±δₖ and moves by at most δₖ.
    So the error is at most the supremum of Σ δₖ·|∂H/∂dₖ|.
    """
    terms = len(circuit.outputs) * sum(len(node.sources) for node in circuit.nodes)
    implants = sum(bool(local.own) for local in local_errors)
    per_side = int(min(MAX_SUBBOXES, MAX_WORK / terms, MAX_FLOATS / implants) ** (1 / len(box)))
    if terms > MAX_TERMS or per_side < MIN_SUBBOXES_PER_SIDE or not _has_gradient(local_errors):
        return np.inf
    smooth, outputs = build_circuit(program_of(_perturbed(circuit, local_errors, implants)))
    sums = [
        smooth.sum([(smooth.table(ABS, node), ONE) for node in row[len(box) :]]) for row in jacobian(smooth, outputs)
    ]
    evaluator = BatchEvaluator(smooth, sums)
    low, high = _subboxes(box, max(per_side // 4, 4))

    def bound_on(low: Floats, high: Floats) -> float:
        ones = np.ones((implants, low.shape[1]))
        return float(evaluator(np.vstack([low, -ones]), np.vstack([high, ones])).high.max())

    coarse = bound_on(low, high)
    return coarse if coarse <= GOOD_RATIO * bound_on(low, low) else bound_on(*_subboxes(box, per_side))


def _subboxes(box: Box, per_side: int) -> tuple[Floats, Floats]:
    """The corners of equal subboxes that cover the box, as columns."""
    cuts = [[low + (high - low) * i / per_side for i in range(per_side + 1)] for low, high in box]
    sides = list(zip(cuts, np.indices([per_side] * len(box)).reshape(len(box), -1), strict=True))
    return np.array([below(side)[at] for side, at in sides]), np.array([above(side)[at + 1] for side, at in sides])


def _has_gradient(local_errors: Sequence[LocalError]) -> bool:
    """A derivative would miss a jump that follows an implant, and a grid is too large to be written out."""
    perturbed = set[int]()
    for number, (node, own, _) in enumerate(local_errors):
        follows = not perturbed.isdisjoint(node.sources)
        if isinstance(node.function, Grid) or (follows and can_jump(node)):
            return False
        if own or follows:
            perturbed.add(number)
    return True


def _perturbed(circuit: Circuit, local_errors: Sequence[LocalError], implants: int) -> Circuit:
    """H, with the further inputs dₖ/δₖ."""
    builder = NetworkBuilder(circuit.input_size + implants)
    numbers = list(range(circuit.input_size))
    perturbations = iter(range(circuit.input_size, builder.input_size))
    for node, own, _ in checked(local_errors[circuit.input_size :], 16):
        result = builder.copy(node, numbers)
        numbers.append(builder.append_sum([(result, ONE), (next(perturbations), own)]) if own else result)
    return builder.pruned([numbers[output] for output in output_nodes(circuit)])
