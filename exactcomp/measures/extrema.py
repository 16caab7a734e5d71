"""Greatest and least values."""

from dataclasses import replace

import sympy

from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget, Exhausted
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.constants import times
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import ONE, Number
from exactcomp.measures import symbolic
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.proofs import extremum_certificate
from exactcomp.measures.task import ANY_NUMBER, prepare


@known_options_only
def maximum(
    F: Composition,
    box: BoxLike = None,
    time_limit: Number = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    jobs: int = 1,
) -> Bounds:
    """The greatest value of F on the box, sets of measure zero aside. It is exact for a piecewise-linear F.

    Parameters
    ----------
    F : Composition
        A function with one output.
    box, time_limit, tolerance, max_pieces, jobs
        As for `ec.lipschitz`.

    Returns
    -------
    Bounds
        The `witness` is a point where the value is reached or, beside a jump, approached. For a piecewise-linear F
        the `certificate` is written when it is first used.

    Raises
    ------
    InputError
        If F has several outputs, or no real value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> top = ec.maximum(ec.factor("Min(x, 1 - 2*x)"), (0, 1))
    >>> top.value, top.witness
    (1/3, (1/3,))
    """
    return _extremum(F, box, 1, make_budget(max_pieces, time_limit, tolerance, jobs))


@known_options_only
def minimum(
    F: Composition,
    box: BoxLike = None,
    time_limit: Number = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    jobs: int = 1,
) -> Bounds:
    """The least value of F on the box, sets of measure zero aside. It is exact for a piecewise-linear F.

    Parameters
    ----------
    F : Composition
        A function with one output.
    box, time_limit, tolerance, max_pieces, jobs
        As for `ec.lipschitz`.

    Returns
    -------
    Bounds
        The `witness` is a point where the value is reached or, beside a jump, approached. For a piecewise-linear F
        the `certificate` is written when it is first used.

    Raises
    ------
    InputError
        If F has several outputs, or no real value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.minimum(ec.factor("Abs(3*x - 1) + 2"), (0, 1)).value
    2
    """
    return _extremum(F, box, -1, make_budget(max_pieces, time_limit, tolerance, jobs))


def _extremum(F: Composition, box: BoxLike, direction: int, budget: Budget) -> Bounds:
    with budget:
        if require_composition(F, "F").output_size != 1:
            raise InputError(f"F has {F.output_size} outputs; expected one, such as F[0]")
        if symbolic.takes([F], box) and (found := symbolic.extremum(F, box, direction, budget)) is not None:
            return found
        try:
            task = prepare({"F": F}, box, budget)
        except Exhausted:
            return ANY_NUMBER
        is_upright = sign(F.scale) == direction
        top = (task if is_upright else task.combined([{0: -ONE}])).maximum(budget)
        bounds = task.result(top, F.scale if is_upright else times(sympy.S.NegativeOne, F.scale))
    return replace(bounds, certificate=extremum_certificate(F, task, direction, top, budget))
