"""Lipschitz constants."""

from concurrent.futures import Executor

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE
from exactcomp.core.composition import Composition
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import Number
from exactcomp.measures.task import make_budget, norm_name, prepare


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
    """The Lipschitz constant of F on the box, with the same `norm` (1, 2 or "inf") on inputs and outputs.

    It is exact for a piecewise-linear F, and `oo` across a jump; the witness lies inside a steepest piece.
    Products and smooth factors get bounds to the relative `tolerance`. When `time_limit` seconds or the budget of
    `max_pieces` run out, the result is valid bounds.

    >>> import exactcomp as ec
    >>> ec.lipschitz(ec.factor("Abs(3*x - 1) - x"), (0, 1)).value
    4
    """
    name = norm_name(norm, "norm")
    with make_budget(max_pieces, time_limit, tolerance, jobs, executor) as budget:
        task = prepare({"F": F}, box, budget)
        try:
            bounds = task.engine.lipschitz(task.program, task.box, name, budget)
        except NotExactError:
            bounds = task.enclosure.lipschitz(task.program, task.box, name, budget)
    return task.result(bounds, abs(F.scale))
