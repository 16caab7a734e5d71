"""Whether two functions are the same."""

from typing import Any

import sympy

from exactcomp.core.balls import compare
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES
from exactcomp.core.composition import Composition
from exactcomp.core.constants import over
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ONE, Number, rational, scaled
from exactcomp.measures import symbolic
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import prepare


@known_options_only
def identical(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Any:
    """Whether F and G agree on the box, sets of measure zero aside. `ec.distinguish` gives the witness.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    bool
        Where the answer depends on a parameter or a symbolic depth, it is a SymPy condition on them.

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.identical(ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("1 - Abs(2*x - 1)"), (0, 1))
    True
    """
    if symbolic.takes([F, G], box, is_integral=True) or symbolic.takes([F, G], box):
        with make_budget(max_pieces, time_limit) as budget:
            return symbolic.identical(F, G, box, budget)
    return distinguish(F, G, box, max_pieces=max_pieces, time_limit=time_limit) is None


@known_options_only
def distinguish(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> tuple[sympy.Expr, ...] | None:
    """A rational point of the box at and near which F and G differ.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    tuple or None
        The point, or None if the functions are `ec.identical` on the box.

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Abs(x)")
    >>> G = ec.factor("x")
    >>> ec.distinguish(F, G, (-1, 1))[0] < 0
    True
    >>> ec.distinguish(F, G, (0, 1)) is None
    True
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F, "G": G}, box, budget)
        size = F.output_size
        ratio = over(G.scale, F.scale)
        if not ratio.is_Rational:
            # The functions differ at a point where they are not both 0, or their values there show a rational ratio.
            point = task.ask("nonzero_point", budget)
            if point is None:
                return None
            values = run_exact(task.program, point)
            pairs = list(zip(values[:size], values[size:], strict=True))
            if any(compare(scaled(F.scale, first), scaled(G.scale, second)) for first, second in pairs):
                return task.whole_point(point)
            ratio = next(first / second for first, second in pairs if second)
        task = task.combined([{i: ONE, size + i: -rational(ratio)} for i in range(size)])
        point = task.ask("nonzero_point", budget)
    return None if point is None else task.whole_point(point)
