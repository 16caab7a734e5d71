"""Whether some point meets a conjunction of constraints: the search for a maximum, stopped once the sign is known.

For a continuous circuit, the margin of a conjunction is the least of its constraints' left sides. Weak constraints can
be met if it reaches 0, and strict ones if it exceeds 0. Only a mixture of both whose margin peaks at exactly 0 needs
more. A circuit that may jump is left to `strata`.
"""

from collections.abc import Sequence

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.program import Program
from exactcomp.core.properties import Conjunction, Decision
from exactcomp.engines.cells import strata
from exactcomp.engines.cells.circuit import try_circuit_of


def decide(program: Program, box: Box, conjunctions: Sequence[Conjunction], budget: Budget) -> Decision | None:
    """Whether no point meets any of the conjunctions. None if a product is not affine, or a floor too long."""
    if (circuit := try_circuit_of(program, box)) is None:
        return None
    return strata.decide(circuit, conjunctions, budget)
