"""The pieces on which a function is affine."""

from typing import Any

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import Number
from exactcomp.measures import symbolic
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import prepare


@known_options_only
def count_pieces(
    F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Any:
    """The number of linear regions of F on the box: the maximal connected open sets on which it is affine.

    It depends on the function alone, and not on how that is written. Sets of measure zero do not count. With one
    input the regions are intervals. With several, cells that share a facet and an affine map are one region.

    Parameters
    ----------
    F : Composition
        A piecewise-linear function, which may jump and have several outputs.
    box : domain, optional
        As for `ec.integrate`.
    max_pieces : int
        The most pieces or cells to go through. The answer may be far greater.
    time_limit : number, optional
        In seconds.

    Returns
    -------
    int
        With parameters or a symbolic depth it may be a SymPy expression.

    Raises
    ------
    NotExactError
        If F is not piecewise linear.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
    >>> ec.count_pieces(ec.compose(*[tent] * 50), (0, 1)) == 2**50
    True
    >>> ec.count_pieces(ec.factor("Max(x, y, z)"), (-1, 1))
    3
    """
    with make_budget(max_pieces, time_limit) as budget:
        if symbolic.takes([F], box):
            return symbolic.count_pieces(F, box, budget)
        return int(prepare({"F": F}, box, budget).ask("count_pieces", budget))


@known_options_only
def count_cells(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None) -> Any:
    """The number of cells that `ec.pieces` lists.

    With several free inputs they are the activation regions: the full-dimensional polytopes on which every kink has
    one sign. So their number depends on how F is written. With one input they are the intervals of `ec.count_pieces`.

    Parameters
    ----------
    F, box, max_pieces, time_limit
        As for `ec.count_pieces`.

    Returns
    -------
    int

    Raises
    ------
    NotExactError
        If F is not piecewise linear.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.count_cells(ec.factor("Max(x, y, z)"), (-1, 1))
    4
    """
    with make_budget(max_pieces, time_limit) as budget:
        if symbolic.takes([F], box):
            return symbolic.count_pieces(F, box, budget, of_cells=True)
        task = prepare({"F": F}, box, budget)
        return int(task.ask("count_pieces" if task.program.input_size == 1 else "count_cells", budget))


@known_options_only
def pieces(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None) -> Any:
    """The intervals, or with several free inputs the cells, that `ec.count_cells` counts, each with its affine map.

    Parameters
    ----------
    F, box, max_pieces, time_limit
        As for `ec.count_pieces`.

    Returns
    -------
    sequence
        With one input it also has the breakpoints `.xs` and the values `.ys`.

    Raises
    ------
    NotExactError
        If F is not piecewise linear.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> found = ec.pieces(ec.factor("Abs(3*x - 1)"), (0, 1))
    >>> len(found), list(found.xs), list(found.ys)
    (2, [0, 1/3, 1], [1, 0, 2])
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        if all(low == high for low, high in task.whole_domain.box):
            raise InputError(f"box is {quote(box)}, a single point; expected at least one input with low < high")
        return task.ask("pieces", budget).scaled(F.scale)
