"""Exact extrema of a function that is quadratic on each cell, such as a network minus xy.

`maxima` and `gradients` do the work. No other engine is exact here, so the walk is tried even if the circuit does not
fold, as long as its cells seem few enough to visit without merging.
"""

from exactcomp.circuit import Circuit
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.program import Program
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.polytopes.choice import circuit_of, folds, has_few_cells, walk_through
from exactcomp.engines.polytopes.gradients import lipschitz_constant
from exactcomp.engines.polytopes.maxima import greatest_value
from exactcomp.engines.polytopes.tuning import MAX_INPUTS, QUADRATIC_IMAGES
from exactcomp.engines.polytopes.walk import PolytopeWalk


def maximum(program: Program, domain: Box | Domain, budget: Budget) -> Bounds | None:
    """The essential supremum of the one output, or None if its degree is not 2 or its cells are too many."""
    if (circuit := _quadratic_circuit(program, domain, budget)) is None:
        return None
    walk = _walk(circuit, domain, budget)
    return greatest_value(walk) if walk.is_curved else None


def lipschitz(program: Program, domain: Box | Domain, norm: str, budget: Budget) -> Bounds | None:
    """The Lipschitz constant, or None as for `maximum` and where a table jumps."""
    if (circuit := _quadratic_circuit(program, domain, budget)) is None or not is_continuous_as_written(circuit):
        return None
    walk = _walk(circuit, domain, budget)
    return lipschitz_constant([walk], norm) if walk.is_curved else None


def _quadratic_circuit(program: Program, domain: Box | Domain, budget: Budget) -> Circuit | None:
    if program.input_size > MAX_INPUTS or (circuit := circuit_of(program)) is None:
        return None
    part = PolynomialPart.of(circuit)
    if isinstance(part, Failure) or part.degree != 2:
        return None
    return circuit if has_few_cells(circuit, domain) or folds(circuit, domain, budget) else None


def _walk(circuit: Circuit, domain: Box | Domain, budget: Budget) -> PolytopeWalk:
    return walk_through(circuit, domain, budget, may_curve=True, allowance=QUADRATIC_IMAGES)
