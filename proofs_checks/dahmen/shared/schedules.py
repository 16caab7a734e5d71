"""The paper's tolerances, numbers of iterations and numbers of cells, and the approximation Z̃ that they give."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Field
from proofs_checks.dahmen.shared.quadrature import Quadrature, concatenation, quadrature

Floats = NDArray[np.float64]
HALF = Rational(1, 2)


def ceiling(number: Expr) -> int:
    """The ceiling of a close upper bound. A count of a hundred digits is not needed to the last one."""
    mantissa, exponent = map(int, ec.claims.ball(number).upper().man_exp())
    return math.ceil(mantissa * Fraction(2) ** exponent)


def step_tolerance(eps: Expr, steps: Expr | int) -> Expr:
    """η of (6.18) for K macro steps."""
    return (sympy.exp(HALF) - 1) * eps * sympy.exp(-steps * HALF)


def sweep_tolerance(eps: Expr, steps: Expr | int) -> Expr:
    """τ of (6.61)."""
    return sympy.exp(-HALF) * step_tolerance(eps, steps)


@cache
def iterations(eps: Expr, steps: int) -> int:
    """μ of (6.12) for the tolerance η(ε)."""
    return ceiling(abs(sympy.log(2 * step_tolerance(eps, steps)) / sympy.log(2)))


def cell_count(speed: Expr, length: Expr, eps: Expr, steps: int) -> int:
    """q of (6.48) and (6.97) for the tolerance τ(ε)."""
    return ceiling(2 * speed * length / sweep_tolerance(eps, steps))


class Schedule(NamedTuple):
    """K macro steps of μ sweeps over q cells, with the tolerance τ of a sweep."""

    steps: int
    sweeps: int
    cells: int
    tolerance: Expr

    @property
    def evaluations(self) -> int:
        return self.steps * self.sweeps * self.cells


def schedule(speed: Expr, norm: Expr, horizon: Expr, eps: Expr) -> Schedule:
    """The choices of (6.6), (6.12), (6.48) and (6.61), for the error 2ε."""
    steps = ceiling(2 * norm * horizon)
    cells = cell_count(speed, horizon / steps, eps, steps)
    return Schedule(steps, iterations(eps, steps), cells, sweep_tolerance(eps, steps))


def approximation_values(
    field: Callable[[Floats, Floats, Floats], Floats], plan: Schedule, horizon: Expr, x: Floats, y: Floats
) -> Floats:
    """Z̃ of (6.63) at T̂ for each row of x and y, with midpoint values. Floats allow far more cells than a matrix."""
    width = float(horizon) / (plan.steps * plan.cells)
    parameters = np.repeat(y, plan.cells, axis=0)
    for step in range(plan.steps):
        times = np.tile(width * (step * plan.cells + np.arange(plan.cells) + 0.5), len(x))[:, None]
        nodes = np.repeat(x[:, None], plan.cells, axis=1)
        for _ in range(plan.sweeps):
            moves = width * field(times, nodes.reshape(len(times), -1), parameters).reshape(nodes.shape)
            nodes = x[:, None] + moves.cumsum(axis=1) - moves / 2
        x = x + moves.sum(axis=1)
    return x


def macro_steps(a: Field, q: int, steps: int, length: Expr) -> list[Quadrature]:
    return [quadrature(a, q, "average", length, slab) for slab in range(steps)]


@cache
def approximation(a: Field, eps: Expr, steps: int, t: Expr, least_cells: int = 1) -> ec.Composition:
    """(x, y) ↦ Z̃_ε(t, x; y) of (6.63) on the horizon of K macro steps. The field is its own approximation Ã."""
    q = max(least_cells, cell_count(a.speed, a.step, eps, steps))
    return concatenation(macro_steps(a, q, steps, a.step), iterations(eps, steps), t)
