"""Lipschitz constants."""

from concurrent.futures import Executor
from dataclasses import replace

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Exhausted
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute
from exactcomp.core.numbers import Number
from exactcomp.core.tracing import traced
from exactcomp.measures import symbolic
from exactcomp.measures.options import known_options_only, make_budget, norm_name
from exactcomp.measures.proofs import lipschitz_certificate, may_be_certified
from exactcomp.measures.task import ANY_SIZE, prepare


@known_options_only
def lipschitz(
    F: Composition,
    box: BoxLike = None,
    norm: int | str = "inf",
    time_limit: Number = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    jobs: int = 1,
    executor: Executor | None = None,
) -> Bounds:
    """The Lipschitz constant of F on the box: the least L with ‖F(x) − F(y)‖ ≤ L·‖x − y‖, sets of measure zero aside.

    It is exact for a piecewise-linear F, and `oo` across a jump. When a limit is reached, the result is valid bounds.

    Parameters
    ----------
    F : Composition
    box : domain, optional
        `(low, high)` for every input, a list of such pairs, a dict of them by name, or an `ec.polyhedron`. Ends may be
        infinite, and in a dict a number holds an input. By default it is the box of F's file.
    norm : 1, 2 or "inf"
        The norm on both inputs and outputs.
    time_limit : number, optional
        In seconds.
    tolerance : number
        The relative gap between the bounds at which a search with products or smooth factors ends.
    max_pieces : int
        The most pieces or cells to go through.
    jobs : int
        The number of threads that share a search in several inputs.
    executor : concurrent.futures.Executor, optional
        Shares that search in place of the threads.

    Returns
    -------
    Bounds
        For a piecewise-linear F the `witness` lies inside a steepest piece, and the `certificate` is written when it
        is first used, with the same limits.

    Raises
    ------
    InputError
        If F has no real value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.lipschitz(ec.factor("Abs(3*x - 1) - x"), (0, 1)).value
    4
    """
    name = norm_name(norm, "norm")
    with make_budget(max_pieces, time_limit, tolerance, jobs, executor) as budget:
        if symbolic.takes([F], box) and (found := symbolic.lipschitz(F, box, name, budget)) is not None:
            return found
        try:
            task = prepare({"F": F}, box, budget)
        except Exhausted:
            return ANY_SIZE
        budget.searches = []
        bounds, is_provable = task.lipschitz(name, budget)
    result = task.result(bounds, absolute(F.scale))
    is_provable = is_provable or (task.domain.kind != "box" and may_be_certified(task.program))
    # A certificate cannot show that a part which cancels is defined.
    if not is_provable or traced(task.program) is not None:
        return result
    return replace(result, certificate=lipschitz_certificate(F, task, name, bounds, budget))
