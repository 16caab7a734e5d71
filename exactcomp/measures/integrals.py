"""Integrals, inner products and norms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds, square_root_of_bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute, plus, times
from exactcomp.core.errors import DivergenceError, LimitError
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.numbers import ZERO, Number, scaled, square_root, to_sympy
from exactcomp.core.program import Builder, Lookup, Pair
from exactcomp.core.table import ABS
from exactcomp.measures import symbolic
from exactcomp.measures.dispatch import Structure, ask
from exactcomp.measures.irrational_terms import Terms, split
from exactcomp.measures.options import known_options_only, make_budget, norm_name
from exactcomp.measures.task import Task, prepare


@known_options_only
def integrate(
    F: Composition,
    box: BoxLike = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> Any:
    """The integral of F over the box. An input with low = high is held, and is not integrated over.

    It is exact for a piecewise polynomial. With one input, it has a closed form where that is multiplied by sines,
    cosines and exponentials of piecewise-linear functions, and any other smooth function gets rigorous bounds.

    Parameters
    ----------
    F : Composition
    box : domain, optional
        `(low, high)` for every input, a list of such pairs, a dict of them by name, or an `ec.polyhedron`. Ends may be
        infinite, and in a dict a number holds an input. By default it is the box of F's file.
    tolerance : number
        The relative width of bounds.
    max_pieces : int
        The most pieces or cells to go through.
    time_limit : number, optional
        In seconds.

    Returns
    -------
    SymPy number or Bounds, or a tuple of them for several outputs

    Raises
    ------
    InputError
        If F has no real value on part of the box, the domain is empty or flat, or the integral is ∞ − ∞.
    NotExactError
        If F has several inputs and a smooth factor, or a kink that follows a curved product.
    LimitError
        If the work is past `max_pieces` or `time_limit`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.integrate(ec.factor("Abs(x)"), (-1, 2))
    5/2
    """
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        if symbolic.takes([F], box, is_integral=True):
            return symbolic.integrate(F, box, budget)
        task = prepare({"F": F}, box, budget)
        values = _integrals(task, [[(output, None)] for output in range(F.output_size)], F.scale, budget)
    return tuple(values) if len(values) > 1 else values[0]


def _integrals(task: Task, sums: Sequence[Sequence[Pair]], scale: sympy.Expr, budget: Budget) -> list[Any]:
    """For each list of pairs of outputs, the scale times the integral of the sum of their products."""
    if Structure(task.program).is_piecewise_linear and scale.is_Rational and task.domain.kind == "box":
        totals = iter(task.ask("integrals", [pair for pairs in sums for pair in pairs], budget))
        return [scaled(scale, sum(islice(totals, len(pairs)), ZERO)) for pairs in sums]
    program, outputs = split(task.program)
    if ask("is_beyond_rationals", program, task.free, budget)[0]:
        found = task.ask("smooth_integrals", sums, budget)
        return [task.result(total, scale) if isinstance(total, Bounds) else _times(scale, total) for total in found]
    # Irrational coefficients come out of the integral, and leave integrals of rational functions.
    terms = [[term for i, j in pairs for term in _product_terms(outputs, i, j)] for pairs in sums]
    totals = iter(replace(task, program=program).ask("integrals", [pair for row in terms for _, pair in row], budget))
    return [_weighted_sum(scale, [(constant, next(totals)) for constant, _ in row]) for row in terms]


def _product_terms(outputs: list[Terms], i: int, j: int | None) -> list[tuple[sympy.Expr, Pair]]:
    if j is None:
        return [(constant, (place, None)) for constant, place in outputs[i]]
    return [(times(a, b), (first, second)) for a, first in outputs[i] for b, second in outputs[j]]


def _times(scale: sympy.Expr, total: sympy.Expr) -> sympy.Expr:
    if total.is_infinite:
        return sign(scale) * total
    return in_printable_form(plus(*(times(scale, term) for term in sympy.Add.make_args(total))))


def _weighted_sum(scale: sympy.Expr, terms: Sequence[tuple[sympy.Expr, mpq]]) -> sympy.Expr:
    """The scale times a sum of constants times rationals, or times infinities where integrals diverge."""
    if signs := {sign(constant) * (1 if value > 0 else -1) for constant, value in terms if abs(value) == math.inf}:
        if len(signs) > 1:
            raise DivergenceError
        return sign(scale) * signs.pop() * sympy.oo
    if all(constant == 1 for constant, _ in terms):
        return scaled(scale, sum((value for _, value in terms), ZERO))
    return in_printable_form(plus(*(times(scale, constant, to_sympy(value)) for constant, value in terms)))


@known_options_only
def inner(
    F: Composition,
    G: Composition,
    box: BoxLike = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> Any:
    """The L² inner product of F and G over the box, summed over the outputs.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, tolerance, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    SymPy number or Bounds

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
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        if symbolic.takes([F, G], box, is_integral=True):
            return symbolic.inner(F, G, box, budget)
        task = prepare({"F": F} if F is G else {"F": F, "G": G}, box, budget)
        offset = 0 if F is G else F.output_size
        pairs = [(output, offset + output) for output in range(F.output_size)]
        return _integrals(task, [pairs], F.scale if G.scale is sympy.S.One else times(F.scale, G.scale), budget)[0]


@known_options_only
def norm(
    F: Composition,
    box: BoxLike = None,
    p: int | str = 2,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> Any:
    """The Lᵖ norm of F on the box, with the same p-norm on its outputs.

    Parameters
    ----------
    F, box, tolerance, max_pieces, time_limit
        As for `ec.integrate`.
    p : 1, 2 or "inf"

    Returns
    -------
    SymPy number or Bounds
        Only a function that is not piecewise linear may get `Bounds`, as from `ec.integrate` and `ec.maximum`.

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
    is_symbolic = symbolic.takes([F], box, is_integral=name == "2")
    if name == "2" and not is_symbolic:
        return _root(inner(F, F, box, tolerance=tolerance, max_pieces=max_pieces, time_limit=time_limit))
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        if is_symbolic and (found := symbolic.norm(F, box, name, budget)) is not None:
            return found
        task = prepare({"F": F}, box, budget)
        if name == "1":
            return _integral_of_sizes(task, absolute(F.scale), budget)
        largest = task.result(task.sup_norm(budget), absolute(F.scale))
        if not largest.is_exact and Structure(task.program).is_piecewise_linear:
            too_many = f"the maximum needs more than max_pieces={budget.max_pieces:,}"
            raise LimitError(f"{budget.out_of_time() if budget.expired else too_many}; ec.maximum gives bounds on it")
    return largest.value if largest.is_exact else largest


def _root(square: sympy.Expr | Bounds) -> sympy.Expr | Bounds:
    return square_root_of_bounds(square) if isinstance(square, Bounds) else square_root(square)


def _integral_of_sizes(task: Task, scale: sympy.Expr, budget: Budget) -> Any:
    builder = Builder(task.program.input_size)
    sizes = builder.add(Lookup(ABS, builder.inline(task.program, builder.inputs)))
    pairs = [(output, None) for output in range(len(sizes))]
    return _integrals(replace(task, program=builder.finish(sizes)), [pairs], scale, budget)[0]
