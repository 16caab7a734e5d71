"""The exact engine for piecewise-linear functions of several inputs.

**Cells.** A unit applies a piecewise-linear table, such as a ReLU, to an affine form in the inputs and earlier units.
An activation pattern gives each unit one piece of its table. The inputs with one pattern form a polytope, a cell or
activation region, on which the function is affine. Only full-dimensional cells count.

**Terms.** A *form* is an affine function, and a *row* is one in the nodes of the circuit. A *kink* is where a unit's
argument is on a knot. A *cut* is a half-space on one side of a kink, written as a form that is at least 0 there, and
its *wall* is the hyperplane on which that form is 0. A unit's *span* is the range of pieces that it may still be on.

**Enumeration** (`subdomain`, `enumeration`). Start with the box. Linear programs (`polytope`) bound the argument of
each unit whose sources are affine. A unit that stays on one piece is stable, and so affine too. Split on an unstable
one, and go on depth first. The leaves are the cells. `listing` gives them to the user, `regions` merges them into
linear regions, and `integration` adds up integrals over their vertex representations (`vertices`).

**Branch and bound** (`optima`, `search`, `subtrees`). Extrema and Lipschitz constants search the same tree, and prune a
subtree whose bound (`goals`) does not exceed the best value found. Bounds on the Jacobian come from interval
arithmetic, as in LipBaB (Bhowmick, D'Souza and Raghavan, 2021). For the method at large see Bunel et al., "Branch and
bound for piecewise linear neural network verification" (2020).

**Other questions and domains.** `deciding` stops the search for a maximum once its sign is known, and `strata` also
visits the faces of cells, where a function may jump. `jumps` finds infinite Lipschitz constants. `homogenisation`,
`cones` and `improper` treat unbounded domains. A compiled search keeps its tree (`records`), from which `proving`
writes a certificate.

**Before a search**, the circuit is split into `parts` that share no input, and a long part with one input goes to the
engine for one input. For a maximum, units with `shared_kinks` are merged first. For a small circuit `skeleton` finds
the vertices of all cells at once, and `screening` reads the answer from them. Large circuits run in `compiled` floats
with error bounds, and leave to rationals only what those cannot decide. `choice` holds the rules among these methods.

A product is accepted as long as one factor is constant on each cell. Where that fails, `maximum` and `lipschitz` return
None, and the others raise `NotExactError`. Integrals and `nonzero_point` also take any product that no table follows.
"""

from exactcomp.engines.cells.integration import integrals
from exactcomp.engines.cells.listing import Cell, Cells, count_cells, pieces
from exactcomp.engines.cells.optima import lipschitz, maximum
from exactcomp.engines.cells.regions import count_pieces
from exactcomp.engines.cells.support import nonzero_point

__all__ = [
    "Cell",
    "Cells",
    "count_cells",
    "count_pieces",
    "integrals",
    "lipschitz",
    "maximum",
    "nonzero_point",
    "pieces",
]
