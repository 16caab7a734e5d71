"""The paper's tolerances, numbers of iterations and numbers of cells, and the approximation Z̃ that they give."""

from functools import cache

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Field
from proofs_checks.dahmen.shared.quadrature import Quadrature, concatenation, quadrature

HALF = Rational(1, 2)


def _ceiling(number: Expr) -> int:
    whole = ec.claims.ball(number).ceil().unique_fmpz()
    if whole is None:
        ec.claims.undecided(f"{number} is too close to an integer")
    return int(whole)


def step_tolerance(eps: Expr, steps: Expr | int) -> Expr:
    """η of (6.18) for K macro steps."""
    return (sympy.exp(HALF) - 1) * eps * sympy.exp(-steps * HALF)


def sweep_tolerance(eps: Expr, steps: Expr | int) -> Expr:
    """τ of (6.61)."""
    return sympy.exp(-HALF) * step_tolerance(eps, steps)


@cache
def iterations(eps: Expr, steps: int) -> int:
    """μ of (6.12) for the tolerance η(ε)."""
    return _ceiling(sympy.Abs(sympy.log(2 * step_tolerance(eps, steps)) / sympy.log(2), evaluate=False))


def cell_count(speed: Expr, length: Expr, eps: Expr, steps: int) -> int:
    """q of (6.48) and (6.97) for the tolerance τ(ε)."""
    return _ceiling(2 * speed * length / sweep_tolerance(eps, steps))


def macro_steps(a: Field, q: int, steps: int, length: Expr) -> list[Quadrature]:
    return [quadrature(a, q, "average", length, slab) for slab in range(steps)]


@cache
def approximation(a: Field, eps: Expr, steps: int, t: Expr, least_cells: int = 1) -> ec.Composition:
    """(x, y) ↦ Z̃_ε(t, x; y) of (6.63) on the horizon of K macro steps. The field is its own approximation Ã."""
    q = max(least_cells, cell_count(a.speed, a.step, eps, steps))
    return concatenation(macro_steps(a, q, steps, a.step), iterations(eps, steps), t)
