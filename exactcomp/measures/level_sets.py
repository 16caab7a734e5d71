"""Equations and inequalities in one input, and inverse functions."""

from dataclasses import replace
from itertools import pairwise
from math import inf

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import sign
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget, checked
from exactcomp.core.composition import Composition, compose, require_composition
from exactcomp.core.constructors import affine
from exactcomp.core.domain import as_domain
from exactcomp.core.errors import InputError, require_among
from exactcomp.core.factors import Tabulated
from exactcomp.core.formulas.sympy_nodes import RELATION_SIGNS
from exactcomp.core.interpolation import interpolating_table, point_at_index
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, to_sympy
from exactcomp.core.table import Table
from exactcomp.engines.analytic.zeros import solution_set
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import Task, prepare

_SIGNS = {"=": {0}, **RELATION_SIGNS}


@known_options_only
def solve(
    F: Composition, box: BoxLike = None, relation: str = "=", *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> sympy.Set:
    """The set of x in the domain with F(x) = 0, or with another relation to 0. Every point counts.

    Parameters
    ----------
    F : Composition
        A piecewise polynomial with one output and one input that is not held. A point without a value is no solution.
    box : domain, optional
        It may be unbounded, and its strict inequalities are honoured.
    relation : "=", "!=", "<", "<=", ">" or ">="
    max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    sympy.Set
        Points and intervals, with exact ends.

    Raises
    ------
    InputError
        If F has several outputs or free inputs.
    NotExactError
        If F has a smooth factor, or a kink that follows a curved product.
    LimitError
        If the work is past `max_pieces` or `time_limit`, or the set has over 20,000 parts.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.solve(ec.factor("Abs(x + 1) + Abs(x - 2) - 3"), (-4, 4))
    Interval(-1, 2)
    >>> ec.solve(ec.factor("floor(x) - 1"), (0, 3), "<")
    Interval.Ropen(0, 1)
    """
    require_among(relation, "relation", *_SIGNS)
    if require_composition(F, "F").free_symbols:
        F.with_scale_as_factor().dag.require_no_symbols()
    whole = as_domain(box, F)
    _require_one_input(F, sum(low < high for low, high in whole.box) if F.input_size > 1 else 1)
    with make_budget(max_pieces, time_limit) as budget:
        signs = {side * sign(F.scale) for side in _SIGNS[relation]}
        domain = whole if F.input_size == 1 else whole.on_free_inputs()
        program = F.program if F.input_size == 1 else F.program.restricted(whole.box)[0]
        return solution_set(program, domain, signs, budget)


def _require_one_input(F: Composition, free: int) -> None:
    if (free, F.output_size) != (1, 1):
        raise InputError(f"F has {free} free input(s) and {F.output_size} output(s); expected one of each")


@known_options_only
def inverse(
    F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Composition:
    """The inverse of a strictly monotone, piecewise-linear function of one input.

    Parameters
    ----------
    F : Composition
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    Composition
        G with G(F(x)) = x on the domain. It is constant across a gap that a jump leaves in the range, and beyond a
        finite end of the range. If the range is bounded and rational it is `G.box`.

    Raises
    ------
    InputError
        If F is not strictly monotone; the place is named.
    NotExactError
        If F is not piecewise linear.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.inverse(ec.interpolant([0, 1, 4, 6], [10, 7, 6, 0]), (0, 6))("13/2")
    5/2
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        _require_one_input(F, sum(low < high for low, high in task.whole_domain.box))
        xs, ys = _graph(task, budget)
        table = interpolating_table(ys, xs, point_at_index)
    ((low, high),) = task.domain.box
    unbounded = [low == -inf, high == inf][:: 1 if ys[0] < ys[-1] else -1]
    G = Composition.from_factors([Tabulated(_extended(table, *unbounded))])
    if F.scale != 1:
        return compose(G, affine([[1]]) / F.scale)
    return G if any(unbounded) else replace(G, box=((min(ys), max(ys)),))


def _graph(task: Task, budget: Budget) -> tuple[list[mpq], list[mpq]]:
    """The corners of the graph from left to right, both ends of each jump included. Raises unless it is monotone."""
    pieces = task.ask("pieces", budget)
    xs = [x for ends in pairwise(pieces.breakpoints.tolist()) for x in ends]
    ys = pieces.limits.big()[0].T.ravel().tolist()
    direction = 1 if ys[0] < ys[-1] else -1
    for (x, following), (before, after) in checked(zip(pairwise(xs), pairwise(ys), strict=True), 1000):
        if direction * (after - before) < 0 or (before == after and x != following):
            raise InputError(f"F is not strictly monotone: it turns or is flat at x = {short_text(to_sympy(x))}")
    return xs, ys


def _extended(table: Table, to_the_left: bool, to_the_right: bool) -> Table:
    """The table with its first or last piece continued for ever."""
    knots, slopes, offsets, values = table.lists
    cells = slice(int(to_the_left), len(slopes) - to_the_right)
    corners = slice(int(to_the_left), len(knots) - to_the_right)
    return Table.from_lists(knots[corners], slopes[cells], offsets[cells], values[corners])
