"""The pieces on which a function is affine."""

from typing import Any

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.measures.options import make_budget
from exactcomp.measures.task import prepare


def count_pieces(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES) -> int:
    """The number of pieces of F on the box, which may be far more than could be listed.

    With one input they are the maximal intervals on which F is affine. With several they are the full-dimensional
    cells on which every kink has one sign.

    >>> import exactcomp as ec
    >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
    >>> ec.count_pieces(ec.compose(*[tent] * 50), (0, 1)) == 2**50
    True
    """
    with make_budget(max_pieces) as budget:
        task = prepare({"F": F}, box, budget)
        return task.engine.count_pieces(task.program, task.box, budget)


def pieces(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES) -> Any:
    """The pieces that `ec.count_pieces` counts, as a sequence. With one input it also has `.xs` and `.ys`.

    >>> import exactcomp as ec
    >>> found = ec.pieces(ec.factor("Abs(3*x - 1)"), (0, 1))
    >>> len(found), list(found.xs), list(found.ys)
    (2, [0, 1/3, 1], [1, 0, 2])
    """
    with make_budget(max_pieces) as budget:
        task = prepare({"F": F}, box, budget)
        if all(low == high for low, high in task.whole_box):
            raise InputError(f"box is {quote(box)}, a single point; expected at least one input with low < high")
        return task.engine.pieces(task.program, task.box, budget).scaled(F.scale)
