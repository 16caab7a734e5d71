"""Whether some point meets a conjunction of constraints, each that an output is at least 0, or above 0 if strict.

The *margin* is the least of those outputs. A point is reported only after an exact evaluation there. That there is none
follows from an upper bound on the margin that is negative, or 0 if all constraints are strict. A bound from a search
holds only almost everywhere, so it counts only if the margin is shown to be continuous.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import sympy
from gmpy2 import mpq

from exactcomp.circuit import Circuit, CircuitBuilder, program_of
from exactcomp.circuit.margins import least_of
from exactcomp.core.balls import enclosure, order
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import NEEDS_BOUNDED_DOMAIN, Domain
from exactcomp.core.errors import NotExactError
from exactcomp.core.interpreters import run_exact
from exactcomp.core.program import Program
from exactcomp.core.properties import Conjunction, Decision, is_met
from exactcomp.engines import Answer
from exactcomp.engines.enclosure.continuity import is_shown_continuous
from exactcomp.engines.enclosure.enclosures import enclose
from exactcomp.engines.enclosure.tuning import SIGN_TOLERANCES, TRIED_CORNERS
from exactcomp.intervals.rational import as_sympy


def decide(
    program: Program, box: Box | Domain, conjunctions: Sequence[Conjunction], budget: Budget, answer: Answer
) -> Decision:
    """Whether no point meets any of the conjunctions."""
    if isinstance(box, Domain):
        if budget.expired:
            return Decision(None)
        raise NotExactError(
            NEEDS_BOUNDED_DOMAIN.format("ec.decide needs a piecewise-linear function without floor or Mod")
        )
    whole = CircuitBuilder(program.input_size).circuit_of(program, program.needed_values())
    decision = Decision(True)
    for conjunction in conjunctions:
        nodes = list(whole.nodes)
        margin = least_of(nodes, [whole.outputs[row] for row, _ in conjunction])
        own = program_of(Circuit(whole.input_size, nodes, [margin]).subcircuit(range(whole.input_size), [margin]))
        found = _decide_one(program, own, box, conjunction, budget, answer)
        if found.holds is False:
            return found
        decision = decision if found.holds else found
    return decision


def _decide_one(
    program: Program, margin: Program, box: Box, conjunction: Conjunction, budget: Budget, answer: Answer
) -> Decision:
    """Try intervals and a few plain points, and then ever sharper bounds on the margin's essential supremum."""
    if not is_met([conjunction], [as_sympy(high) for _, high in enclose(program, box, order=0).ranges]):
        return Decision(True)
    centre = tuple((low + high) / 2 for low, high in box)
    for point in (centre, *islice(product(*box), TRIED_CORNERS)):
        if is_met([conjunction], run_exact(program, point)):
            return Decision(False, point)
    for tolerance in SIGN_TOLERANCES:
        bounds: Bounds = answer("maximum", margin, box, replace(budget, tolerance=tolerance))
        for point in _rational_points(bounds.witness, box):
            if is_met([conjunction], run_exact(program, point)):
                return Decision(False, point)
        sign = order(bounds.upper, 0)
        if sign == -1 or (sign == 0 and all(is_strict for _, is_strict in conjunction)):
            if is_shown_continuous(margin, box, budget):
                return Decision(True)
            return Decision(None, reason="it holds almost everywhere, but bounds say nothing where a factor may jump")
        if bounds.is_exact or budget.expired:
            break
    cause = "the function is not piecewise linear, or has a floor with too many steps"
    return Decision(None, reason=f"{cause}, and its bounds do not settle the comparison")


def _rational_points(witness: Sequence[sympy.Expr] | None, box: Box) -> Iterator[Point]:
    """Short rational points of the box close to a witness, and then the witness itself if it is rational."""
    if witness is not None:
        near = [mpq(x.p, x.q) if x.is_Rational else enclosure(x)[0] for x in witness]
        rounded = ([mpq(round(x * grid), grid) for x in near] for grid in (720, 720 * 10**6))
        for point in (*rounded, near):
            yield tuple(min(max(x, low), high) for x, (low, high) in zip(point, box, strict=True))
