"""Integrals, inner products and norms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import sign
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute, plus, times
from exactcomp.core.errors import DivergenceError, LimitError
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.numbers import ZERO, Number, scaled, square_root, to_sympy
from exactcomp.core.program import Builder, Lookup
from exactcomp.core.table import ABS
from exactcomp.measures.dispatch import Structure
from exactcomp.measures.irrational_terms import split
from exactcomp.measures.options import known_options_only, make_budget, norm_name
from exactcomp.measures.task import Task, prepare


@known_options_only
def integrate(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None) -> Any:
    """The exact integral of F over the box. An input with low = high is held, and is not integrated over.

    Parameters
    ----------
    F : Composition
    box : box, optional
        `(low, high)` for every input, or a list of such pairs. By default that of F's file.
    max_pieces : int
        The most pieces or cells to go through.
    time_limit : number, optional
        In seconds.

    Returns
    -------
    SymPy number, or a tuple of them for several outputs

    Raises
    ------
    InputError
        If F has no real value on part of the box.
    NotExactError
        If F has a smooth factor, or a kink that follows a curved product or depends on an irrational number.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.integrate(ec.factor("Abs(x)"), (-1, 2))
    5/2
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        program, outputs = split(task.program)
        totals = _integrals(replace(task, program=program), budget)
    values = tuple(_weighted_sum(F.scale, [(c, totals[place]) for c, place in terms]) for terms in outputs)
    return values if len(values) > 1 else values[0]


def _weighted_sum(scale: sympy.Expr, terms: Sequence[tuple[sympy.Expr, mpq]]) -> sympy.Expr:
    """The scale times a sum of constants times rationals, or times infinities where integrals diverge."""
    if signs := {sign(constant) * (1 if value > 0 else -1) for constant, value in terms if abs(value) == math.inf}:
        if len(signs) > 1:
            raise DivergenceError
        return sign(scale) * signs.pop() * sympy.oo
    if all(constant == 1 for constant, _ in terms):
        return scaled(scale, sum((value for _, value in terms), ZERO))
    return in_printable_form(plus(*(times(scale, constant, to_sympy(value)) for constant, value in terms)))


def _integrals(task: Task, budget: Budget) -> list[mpq]:
    return list(task.ask("integrals", [(i, None) for i in range(len(task.program.outputs))], budget))


@known_options_only
def inner(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> sympy.Expr:
    """The L² inner product of F and G over the box, summed over the outputs.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    SymPy number

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.inner(ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("x"), (0, 1))
    1/4
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F} if F is G else {"F": F, "G": G}, box, budget)
        program, outputs = split(task.program)
        sides = zip(outputs[: F.output_size], outputs[-F.output_size :], strict=True)
        products = [(times(a, b), (i, j)) for left, right in sides for a, i in left for b, j in right]
        totals = replace(task, program=program).ask("integrals", [pair for _, pair in products], budget)
    terms = [(constant, total) for (constant, _), total in zip(products, totals, strict=True)]
    return _weighted_sum(times(F.scale, G.scale), terms)


@known_options_only
def norm(
    F: Composition, box: BoxLike = None, p: int | str = 2, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Any:
    """The Lᵖ norm of F on the box, with the same p-norm on its outputs.

    Parameters
    ----------
    F, box, max_pieces, time_limit
        As for `ec.integrate`.
    p : 1, 2 or "inf"

    Returns
    -------
    SymPy number or Bounds
        Only the sup norm of a function that is not piecewise linear may be `Bounds`, as `ec.maximum` is.

    Raises
    ------
    NotExactError
        For p = 1 or 2, if `ec.integrate` cannot integrate |F|ᵖ.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.norm(ec.factor("Min(2*x, 2 - 2*x)"), (0, 1))
    sqrt(3)/3
    """
    name = norm_name(p, "p")
    if name == "2":
        return square_root(inner(F, F, box, max_pieces=max_pieces, time_limit=time_limit))
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        if name == "1":
            return _weighted_sum(absolute(F.scale), [(sympy.S.One, _integral_of_sizes(task, budget))])
        largest = task.result(task.sup_norm(budget), absolute(F.scale))
        if not largest.is_exact and Structure(task.program).is_piecewise_linear:
            too_many = f"the maximum needs more than max_pieces={budget.max_pieces:,}"
            raise LimitError(f"{budget.out_of_time() if budget.expired else too_many}; ec.maximum gives bounds on it")
    return largest.value if largest.is_exact else largest


def _integral_of_sizes(task: Task, budget: Budget) -> mpq:
    builder = Builder(task.program.input_size)
    sizes = builder.add(Lookup(ABS, builder.inline(task.program, builder.inputs)))
    return sum(_integrals(replace(task, program=builder.finish(sizes)), budget), ZERO)
