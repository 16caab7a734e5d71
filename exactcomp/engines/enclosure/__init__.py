"""Rigorous bounds for functions with products and smooth factors, by interval branch and bound.

The function and its derivatives, found by automatic differentiation, are nodes of one circuit. Running that circuit in
interval arithmetic encloses their ranges on a box. A maximum is found by the Moore–Skelboe algorithm: the box with the
highest upper bound is halved until that bound is near the best value met at a point. The mean-value form, the
monotonicity test and second-order Taylor models tighten the bounds. A Lipschitz constant is the maximum of the
Jacobian's norm, once the function is shown to be defined and continuous.

- The circuit: `simplifier` builds it, and `derivatives` and `operator_norms` add to it.
- Enclosures: `evaluation` on one box in rationals, `batches` on many in floats, `taylor` and `quadratics` by Taylor
  models. `enclosures` offers the first to other packages.
- Branch and bound: `search` in rationals, with `objective` and `boxes`, and `float_queue` for the bulk of a long one.
- Preconditions: `domain` and `continuity`.
- Polyhedra: `simplices` maps boxes onto them. Conditions: `deciding` reads them off bounds on a maximum.
- Special cases: `euclidean_norms`, `output_activation`, and `single_pass` for when there is no time to search.
- `tuning` holds the constants.

References
----------
R. E. Moore, Interval Analysis, Prentice-Hall, 1966.
S. Skelboe, Computation of rational interval functions, BIT 14, 1974.
E. Hansen and G. W. Walster, Global Optimization Using Interval Analysis, 2nd edition, Marcel Dekker, 2004.
K. Makino and M. Berz, Taylor models and other validated functional inclusion methods, Int. J. Pure Appl. Math., 2003.
"""

import sympy

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program, is_partial_step
from exactcomp.engines.enclosure.continuity import Continuity
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.domain import is_shown_defined
from exactcomp.engines.enclosure.enclosures import Encloser, Enclosure, enclose
from exactcomp.engines.enclosure.euclidean_norms import EuclideanNorms
from exactcomp.engines.enclosure.objective import NodeObjective
from exactcomp.engines.enclosure.operator_norms import directional_norms_of, norms_of, vectors_of
from exactcomp.engines.enclosure.search import BranchAndBound
from exactcomp.engines.enclosure.simplices import search_on
from exactcomp.engines.enclosure.simplifier import SmoothCircuit, build_circuit
from exactcomp.engines.enclosure.tuning import MAX_INPUTS_WITH_DIRECTION, MAX_WORK, SHORT_WORK
from exactcomp.intervals.rational import WHOLE_LINE, End, Interval, as_sympy

__all__ = ["Encloser", "Enclosure", "enclose", "lipschitz", "maximum", "range_by_search", "refuse_undefined"]


def maximum(program: Program, box: Box | Domain, budget: Budget) -> Bounds:
    """Bounds on the essential supremum of the one output, where it has a value. Raises on finding a part without."""
    refuse_undefined(program, box, budget)
    circuit, (output,) = build_circuit(program)
    search = search_on([NodeObjective(circuit, output)], Domain.of(box), budget)
    search.run("maximum", MAX_WORK)
    return Bounds(as_sympy(search.lower), as_sympy(search.upper), search.witness)


def lipschitz(program: Program, box: Box | Domain, norm: str, budget: Budget) -> Bounds:
    """Bounds on the Lipschitz constant. The upper one is infinite unless every jump and undefined part is ruled out."""
    circuit, outputs = build_circuit(program)
    is_defined = is_shown_defined(circuit, outputs, box, budget)
    continuity = Continuity(circuit, outputs, box, budget)
    if continuity.jump is not None:
        return Bounds(sympy.oo, sympy.oo, continuity.jump)
    is_shown = is_defined and continuity.is_shown
    work = MAX_WORK if is_shown else SHORT_WORK
    lower, upper, witness = _greatest_slope(circuit, outputs, Domain.of(box), norm, budget, work)
    return Bounds(as_sympy(lower), as_sympy(upper) if is_shown else sympy.oo, witness)


def _greatest_slope(
    circuit: SmoothCircuit, outputs: list[int], domain: Domain, norm: str, budget: Budget, work: int
) -> tuple[End, End, Point]:
    """Bounds on the essential supremum of the Jacobian's norm, and a witness."""
    vectors = vectors_of(circuit, jacobian(circuit, outputs), norm)
    roots = EuclideanNorms(circuit, outputs, norm)
    objectives = [NodeObjective(circuit, node) for node in norms_of(circuit, vectors, norm)]
    search = search_on(objectives, domain, budget, ZERO, roots.bound if roots.components else None)
    # A spectral norm has no gradient, so its search is quick only if the maximum is at a corner. If it is not, a second
    # search takes the direction v in max ‖vᵀJ‖/‖v‖ as further inputs.
    has_second = not objectives[0].has_gradient and len(domain.box) + len(vectors) - 1 <= MAX_INPUTS_WITH_DIRECTION
    search.run("Lipschitz constant", min(work, 4 * SHORT_WORK) if has_second else work)
    if not has_second or search.upper <= search.enough:
        return search.lower, search.upper, search.witness
    extended, nodes = directional_norms_of(circuit, vectors)
    with_directions = Domain(domain.box + ((-ONE, ONE),) * (len(vectors) - 1), domain.constraints)
    second = search_on([NodeObjective(extended, node) for node in nodes], with_directions, budget, search.lower)
    second.run("Lipschitz constant", work)
    witness = second.witness[: len(domain.box)] if second.lower > search.lower else search.witness
    return second.lower, min(search.upper, second.upper), witness


def refuse_undefined(program: Program, box: Box | Domain, budget: Budget) -> None:
    """Raise if a part of the box is found on which an output has no real value."""
    if any(map(is_partial_step, program.steps)):
        is_shown_defined(*build_circuit(program), box, budget)


def range_by_search(program: Program, box: Box) -> Interval:
    """The range of the one output, to about an eighth of each end; the whole line unless it is shown continuous.

    Unlike an essential supremum it holds at every point that has a value, and the box may be flat.
    """
    program, box = program.restricted(box)
    circuit, outputs = build_circuit(program)
    budget = Budget(tolerance=ONE / 8)
    if not Continuity(circuit, outputs, box, budget, everywhere=True).is_shown:
        return WHOLE_LINE
    objectives = [NodeObjective(circuit, circuit.sum([(outputs[0], sign)])) for sign in (-ONE, ONE)]
    searches = [BranchAndBound([objective], box, budget) for objective in objectives]
    for search in searches:
        search.run("range", MAX_WORK // 4)
    return -searches[0].upper, searches[1].upper
