"""Best approximation in L², and Riesz bounds. Both are linear algebra on a Gram matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy
from flint import arb, arb_mat, fmpq_mat
from gmpy2 import mpq

from exactcomp.core.balls import ball_ends, order, working_precision
from exactcomp.core.bounds import Bounds, ball, ball_bounds, square_root_of_bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget, checked
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.constants import minus, multiplied_out, over, plus, times
from exactcomp.core.errors import InputError, NotExactError
from exactcomp.core.numbers import ZERO, Number, from_flint, rational, square_root, to_flint, to_sympy
from exactcomp.engines.cells.goals import norm_of
from exactcomp.measures.gram_matrix import gram_entries, listed_functions
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import require_comparable

Entries: TypeAlias = "list[list[sympy.Expr | Bounds]]"

# Up to this many functions, eigenvalues come from the characteristic polynomial, whose cost grows like n⁵.
MAX_CHARACTERISTIC = 40
# Entries that are bounds get this many times the digits asked for, as the error of a projection is a difference.
EXTRA_DIGITS = 4
_DEPENDENT = "the basis is linearly dependent on this domain, so the coefficients are not unique"
_PERHAPS_DEPENDENT = "the basis may be linearly dependent on this domain: its Gram matrix is too close to singular"


@dataclass(frozen=True)
class Projection:
    """The best approximation Σ coefficients[i]·basis[i] in L², and its distance `error` from the function.

    They are SymPy numbers, or `Bounds` where an inner product has no closed form.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.project(ec.factor("x"), [ec.factor("1")], (0, 1)).coefficients
    (1/2,)
    """

    coefficients: tuple[Any, ...]
    error: Any


@known_options_only
def project(
    F: Composition,
    basis: Iterable[Composition],
    box: BoxLike = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> Projection:
    """The orthogonal projection of F on the span of some functions, in L² of the domain.

    Parameters
    ----------
    F : Composition
    basis : iterable of Composition
        Linearly independent functions; they need not be orthogonal.
    box, tolerance, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    Projection

    Raises
    ------
    InputError
        If the basis is linearly dependent, or a function is not square integrable.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.project(ec.factor("x**2"), [ec.factor("1"), ec.factor("x")], (0, 1))
    Projection(coefficients=(-1/6, 1), error=sqrt(5)/30)
    """
    functions = {"F": require_composition(F, "F"), **listed_functions(basis, "basis")}
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        (square, *products), *rows = _entries(functions, box, budget)
        matrix = [row[1:] for row in rows]
        if any(isinstance(entry, Bounds) for row in ([square], *rows) for entry in row):
            return _projection_in_balls(matrix, products, square, budget)
        coefficients = _solved(matrix, products)
        captured = plus(*map(multiplied_out, coefficients, products))
        return Projection(tuple(coefficients), square_root(minus(square, captured)))


@known_options_only
def riesz_bounds(
    functions: Iterable[Composition],
    box: BoxLike = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> tuple[Bounds, Bounds]:
    """The best A and B with A·Σcᵢ² ≤ ‖Σcᵢfᵢ‖² ≤ B·Σcᵢ²: the least and the greatest eigenvalue of the Gram matrix.

    Parameters
    ----------
    functions : iterable of Composition
    box, tolerance, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    Bounds, Bounds
        A rational eigenvalue of a rational matrix of up to 40 functions is exact.

    Raises
    ------
    InputError
        If a function is not square integrable.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.riesz_bounds([ec.factor("x"), ec.factor("1 - x")], (0, 1))
    (Bounds(exactly 1/6), Bounds(exactly 1/2))
    """
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        entries = _entries(listed_functions(functions, "functions"), box, budget)
        with working_precision(_bits(budget)):
            ends = [[_rational_ends(entry) for entry in row] for row in checked(entries)]
            centre = [[(low + high) / 2 for low, high in row] for row in ends]
            extremes = _exact_extremes(centre) if len(centre) <= MAX_CHARACTERISTIC else _verified_extremes(centre)
    # By Weyl's inequality no eigenvalue moves by more than the norm of the change in the matrix.
    radius = max(sum(((high - low) / 2 for low, high in row), ZERO) for row in ends)
    least, greatest = (Bounds(max(low - radius, ZERO), high + radius) for low, high in extremes)
    return least, greatest


def _bits(budget: Budget) -> int:
    return max(256, 2 * EXTRA_DIGITS * int(1 / budget.tolerance).bit_length())


def _entries(functions: dict[str, Composition], box: BoxLike, budget: Budget) -> Entries:
    for name, F in functions.items():
        if require_composition(F, name).free_symbols:
            raise InputError(f"{name} holds a parameter or a symbolic depth; choose values with .subs, or use ec.gram")
    require_comparable(functions)
    entries = gram_entries(functions, box, budget, min(budget.tolerance, TOLERANCE) ** EXTRA_DIGITS)
    for name, (index, row) in zip(functions, enumerate(entries), strict=True):
        if row[index] is sympy.oo:
            raise InputError(f"{name} is not square integrable on this domain")
        if isinstance(row[index], Bounds) and row[index].upper is sympy.oo:
            raise NotExactError(f"cannot bound the integral of the square of {name}")
    return entries


def _rational_ends(entry: sympy.Expr | Bounds) -> tuple[mpq, mpq]:
    return (rational(entry),) * 2 if isinstance(entry, sympy.Rational) else ball_ends(ball(entry))


def _solved(matrix: Entries, right: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The solution of a system whose matrix is positive semidefinite."""
    if all(entry.is_Rational for row in matrix for entry in row):  # type: ignore[union-attr]
        exact = fmpq_mat([[to_flint(rational(entry)) for entry in row] for row in matrix])
        if not exact.det():
            raise InputError(_DEPENDENT)
        if all(entry.is_Rational for entry in right):
            column = fmpq_mat([[to_flint(rational(entry))] for entry in right])
            return [to_sympy(from_flint(entry)) for entry in exact.solve(column).entries()]
        inverse = [[to_sympy(from_flint(entry)) for entry in row] for row in checked(exact.inv().tolist())]
        return [plus(*map(times, row, right)) for row in checked(inverse)]
    rows: list[list[Any]] = [[*row, entry] for row, entry in zip(matrix, right, strict=True)]
    for place, pivot in enumerate(rows):
        if (side := order(pivot[place], 0)) != 1:
            raise InputError(_DEPENDENT) if side == 0 else NotExactError(_PERHAPS_DEPENDENT)
        for row in checked(rows):
            if row is not pivot and row[place] != 0:
                ratio = over(row[place], pivot[place])
                row[:] = (minus(a, multiplied_out(ratio, b)) for a, b in zip(row, pivot, strict=True))
                row[place] = sympy.S.Zero
    return [multiplied_out(row[-1], over(sympy.S.One, row[place])) for place, row in enumerate(rows)]


def _projection_in_balls(matrix: Entries, products: Sequence[Any], square: Any, budget: Budget) -> Projection:
    with working_precision(_bits(budget)):
        right = arb_mat([[ball(entry)] for entry in products])
        solution = arb_mat([list(map(ball, row)) for row in matrix]).solve(right, nonstop=True)
        remainder = ball(square) - (solution.transpose() * right)[0, 0]
        if not remainder.is_finite():
            raise NotExactError(_PERHAPS_DEPENDENT)
        error = square_root_of_bounds(ball_bounds(remainder))
        return Projection(tuple(map(ball_bounds, solution.entries())), error)


def _exact_extremes(matrix: list[list[mpq]]) -> list[tuple[mpq, mpq]]:
    """Bounds on the least and the greatest eigenvalue of a symmetric matrix, as norms of it after a shift."""
    shift = max(sum(map(abs, row), ZERO) for row in matrix)
    extremes = []
    for side in (-1, 1):
        shifted = [[side * entry + shift * (i == j) for j, entry in enumerate(row)] for i, row in enumerate(matrix)]
        squares = norm_of(shifted, "2")
        roots = [_rational_ends(square_root(square))[end] for end, square in enumerate(squares)]
        low, high = sorted(side * (root - shift) for root in roots)
        extremes.append((low, high))
    return extremes


def _verified_extremes(matrix: list[list[mpq]]) -> list[tuple[mpq, mpq]]:
    """The same by Gershgorin's discs of QᵀGQ, for eigenvectors Q in floats.

    By Ostrowski's theorem its eigenvalues are those of G times numbers that are as close to 1 as those of QᵀQ are.
    """
    size = max(abs(entry) for row in matrix for entry in row) or mpq(1)
    vectors = arb_mat(np.linalg.eigh(np.array([[float(entry / size) for entry in row] for row in matrix]))[1].tolist())
    exact = arb_mat(fmpq_mat([list(map(to_flint, row)) for row in matrix]))
    discs = _discs(vectors.transpose() * exact * vectors)
    near_one = arb(1)
    for centre, radius in _discs(vectors.transpose() * vectors):
        near_one = near_one.union(centre - radius).union(centre + radius)
    lows, highs, inner_lows, inner_highs = (
        [ball_ends((centre + side * radius) / near_one)[end] for centre, radius in discs]
        for side, end in ((-1, 0), (1, 1), (0, 0), (0, 1))
    )
    # Each diagonal entry is a Rayleigh quotient, and so lies between the extremes.
    return [(min(lows), min(inner_highs)), (max(inner_lows), max(highs))]


def _discs(matrix: arb_mat) -> list[tuple[arb, arb]]:
    rows = checked(enumerate(matrix.tolist()))
    return [(row[i], sum(map(abs, row[:i] + row[i + 1 :]), arb(0))) for i, row in rows]
