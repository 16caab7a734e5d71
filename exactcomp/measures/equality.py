"""Whether two functions are the same."""

import sympy

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES
from exactcomp.core.composition import Composition
from exactcomp.core.errors import NotExactError
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import ONE, rational
from exactcomp.measures.options import make_budget
from exactcomp.measures.task import prepare


def identical(F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES) -> bool:
    """Whether F and G agree on the box, sets of measure zero aside. `ec.distinguish` gives the witness.

    >>> import exactcomp as ec
    >>> ec.identical(ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("1 - Abs(2*x - 1)"), (0, 1))
    True
    """
    return distinguish(F, G, box, max_pieces=max_pieces) is None


def distinguish(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES
) -> tuple[sympy.Expr, ...] | None:
    """A rational point of the box at and near which F and G differ, or None if they are identical there."""
    with make_budget(max_pieces) as budget:
        task = prepare({"F": F, "G": G}, box, budget)
        size, ratio = F.output_size, G.scale / F.scale
        if not ratio.is_Rational:
            ratio = sympy.simplify(ratio)
        if ratio.is_Rational:
            task = task.combined([{i: ONE, size + i: -rational(ratio)} for i in range(size)])
        elif not ratio.is_irrational:
            raise NotExactError(f"cannot tell whether the ratio of the scales, {full_text(ratio)}, is rational")
        # With an irrational ratio, two rational functions agree only where both are 0.
        point = task.engine.nonzero_point(task.program, task.box, budget)
    return None if point is None else task.whole_point(point)
