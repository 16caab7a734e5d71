"""Polyhedra as users give them: linear inequalities in inputs that are not yet those of any one function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas.comparisons import NamedConstraint, linear_constraints, parse_comparisons
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, count, rational, rationals

MAX_SHOWN_CONSTRAINTS = 12


@dataclass(frozen=True, repr=False)
class Polyhedron:
    """The points that meet all `constraints`. `size` is the number of inputs, if they were given by position."""

    constraints: tuple[NamedConstraint, ...]
    size: int | None = None

    def __repr__(self) -> str:
        shown = [repr(_text(constraint)) for constraint in self.constraints[:MAX_SHOWN_CONSTRAINTS]]
        return f"polyhedron({', '.join([*shown, '…'] if len(shown) < len(self.constraints) else shown)})"


def _text(constraint: NamedConstraint) -> str:
    sign = -ONE if constraint.terms and constraint.terms[0][1] < 0 else ONE
    left = " + ".join(
        f"{({1: '', -1: '-'}).get(sign * weight, short_text(sign * weight) + '*')}{name}"
        for name, weight in constraint.terms
    )
    relation = (">" if sign > 0 else "<") + ("" if constraint.is_strict else "=")
    return f"{left.replace('+ -', '- ') or 0} {relation} {short_text(-sign * constraint.constant)}"


def polyhedron(*inequalities: Any, A: Any = None, b: Any = None) -> Polyhedron:
    """The set of inputs that meet some linear inequalities. Every measure takes it where it takes a box.

    It may be unbounded, and an input that it does not mention ranges over all real numbers. An equation in one input
    holds that input. Only `ec.decide` and `ec.solve` tell a strict inequality from one that is not.

    Parameters
    ----------
    *inequalities : str or SymPy relations
        Comparisons such as "x + y <= 1" or "0 <= x < y", with rational coefficients. They name the inputs as the
        function does, or by position as x0, x1, … or x[0], x[1], …
    A, b : array_like, optional
        The inequalities A·x ≤ b, with a column of A for each input.

    Returns
    -------
    Polyhedron

    Raises
    ------
    InputError
        If a comparison is not linear, or the sizes of A and b do not fit.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.integrate(ec.factor("x*y"), ec.polyhedron("0 <= x <= y <= 1"))
    1/8
    >>> ec.polyhedron(A=[[1, 2], [-1, 0]], b=[3, 0])
    polyhedron('x[0] + 2*x[1] <= 3', 'x[0] >= 0')
    """
    if not inequalities and A is None and b is None:
        raise InputError("the polyhedron has no inequality; for all real inputs write the box ('-inf', 'inf')")
    constraints = []
    waiting = list(reversed(inequalities))
    while waiting:
        given = waiting.pop()
        if isinstance(given, str):
            waiting.append(parse_comparisons(given))
        elif isinstance(given, list | tuple | sympy.And):
            waiting += reversed(given.args if isinstance(given, sympy.And) else given)
        elif isinstance(given, sympy.Basic) and not isinstance(given, sympy.Expr):
            constraints += linear_constraints(given)
        else:
            raise InputError(
                f"the polyhedron is given {quote(given)}; expected inequalities such as 'x + y <= 1', "
                "or a matrix and a vector by name, as in ec.polyhedron(A=A, b=b)"
            )
    if A is None and b is None:
        return Polyhedron(tuple(constraints))
    matrix = np.array(A, dtype=object)
    levels = rationals(np.ravel(np.array(b, dtype=object)), "b")
    if matrix.ndim != 2 or len(matrix) != len(levels):
        raise InputError(
            f"A has the shape {matrix.shape} and b has {len(levels)} entries; expected a row of A for each entry of b"
        )
    for row, level in zip(matrix, levels, strict=True):
        terms = ((f"x[{column}]", -rational(row[column], "an entry of A")) for column in np.flatnonzero(row != 0))
        constraints.append(NamedConstraint(tuple(terms), level))
    return Polyhedron(tuple(constraints), matrix.shape[1])


def simplex(dimension: int) -> Polyhedron:
    """The standard simplex: the points with x ≥ 0 in each input and Σx ≤ 1.

    Parameters
    ----------
    dimension : int
        The number of inputs.

    Returns
    -------
    Polyhedron

    Raises
    ------
    InputError
        If the dimension is not a positive whole number.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.integrate(ec.factor("Max(x, y, z)"), ec.simplex(3))
    11/144
    """
    names = [f"x[{index}]" for index in range(count(dimension, "dimension", 1))]
    signs = [NamedConstraint(((name, ONE),), ZERO) for name in names]
    return Polyhedron((*signs, NamedConstraint(tuple((name, -ONE) for name in names), ONE)), len(names))
