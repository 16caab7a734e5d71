"""Whether a function jumps, sets of measure zero aside."""

import sympy

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition
from exactcomp.core.domain import as_domain
from exactcomp.engines.enclosure.continuity import Continuity
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.measures.dispatch import ask
from exactcomp.measures.task import prepare

EVERYWHERE = (-sympy.oo, sympy.oo)


def has_no_jump(F: Composition, box: BoxLike, budget: Budget) -> bool | None:
    """Whether F is continuous on the domain, by default everywhere, where it has a value. None if that is in doubt."""
    if not F.program.has_jumps:
        return True
    if box is None:
        # Where F is defined does not matter here, so nothing is checked of that.
        program = F.program
        domain = as_domain(EVERYWHERE, F)
    else:
        task = prepare({"F": F}, box, budget)
        program = task.program
        domain = task.domain
    # The sides of each jump may agree as formulas. This shows no jump in a box that reaches beyond the domain.
    continuity = Continuity(*build_circuit(program), domain.box, budget)
    if continuity.is_shown or (continuity.jump is not None and domain.kind == "box"):
        return continuity.is_shown
    if domain.kind == "unbounded" and (program.floor_arguments or program.has_smooth_steps):
        return None
    slope, route = ask("lipschitz", program, domain, "inf", budget)
    if slope is None or route is None:
        return None
    # An infinite slope that has a witness is a jump; without one it may be growth far out.
    return True if slope.upper is not sympy.oo else False if slope.lower is sympy.oo and slope.witness else None
