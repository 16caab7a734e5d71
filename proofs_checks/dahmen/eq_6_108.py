"""(6.108): the Lipschitz bound of Lemma 6.8 over the whole horizon."""

from collections.abc import Iterator
from math import isqrt

import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.lemma_6_8 import STANDS, STEEPEST, any_implants, growth, steepest_implants
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, UNIT_DRIFT, AffineField, Terms
from proofs_checks.dahmen.shared.fields import CLAMP, clamp, distance, vector
from proofs_checks.dahmen.shared.hypotheses import AFFINE_STEP
from proofs_checks.dahmen.shared.quadrature import concatenation
from proofs_checks.dahmen.shared.schedules import cell_count, iterations, macro_steps, sweep_tolerance

Comparison = ec.claims.Comparison
MISSING_EXPONENTIAL = ec.claims.Erratum(
    "(6.108): the constant lacks its exponential",
    "notation",
    r"Read $e^{\hat L\hat T}$ for $\hat L$, as the next line does.",
)


def _whole_horizon(terms: Terms, steps: int, eps: str, exponential: bool, more_cells: bool) -> Iterator[Comparison]:
    """(6.108) for the paper's parameters and c₃ = 1, with a rational δ a little below that of (6.97)."""
    expansion = AffineField(terms)
    accuracy = Rational(eps)
    a = expansion.field
    step = expansion.step
    horizon = steps * expansion.step
    delta = 1 / sympy.ceiling(2 * step * expansion.total_weight / sweep_tolerance(accuracy, steps))
    implanted, slope = steepest_implants(expansion, 1, delta)
    speed = expansion.speed + 1 / horizon
    q = cell_count(expansion.speed, step, accuracy, steps)
    if more_cells:
        theta = (expansion.speed + slope + delta * expansion.total_weight) * step
        q = max(q, isqrt(int(sympy.ceiling(steps * theta**3)) - 1) + 1)
    schemes = macro_steps(implanted, q, steps, step)
    late, early = (concatenation(schemes, iterations(accuracy, steps), t) for t in (horizon, horizon / 3))
    factor = sympy.exp((speed + slope) * horizon) if exponential else speed + slope
    base = vector(late(*a.point(0), *a.parameter(1)))
    for x, y in [(Rational(1, 10**12), 1), (Rational(-1, 2), Rational(1, 2))]:
        change = factor * max(abs(x), 1 - y)
        computed = [distance(base, vector(other(*a.point(x), *a.parameter(y)))) for other in (late, early)]
        yield ec.at_most(computed, [change, speed * 2 * horizon / 3 + change])


@ec.claim(
    "dahmen.eq-6.108",
    r"|\hat\Psi(t,x,y) - \hat\Psi(t',x',y')| \le \hat A|t - t'| + \hat L\max\{|x - x'|, |y - y'|\}",
    instances=[{"terms": UNIT_DRIFT, "steps": 3, "eps": "1"}],
    scope="a = y and T̂ = 3/2, with the paper's parameters; Λ = 0, so c₃ plays no part",
    hypotheses=AFFINE_STEP,
    depends_on=[growth],
    erratum="typo",
    cause=MISSING_EXPONENTIAL,
    stands="The next line of the paper has the exponential. " + STANDS,
)
def printed_horizon(terms: Terms, steps: int, eps: str) -> Iterator[Comparison]:
    return _whole_horizon(terms, steps, eps, exponential=False, more_cells=False)


# The paper takes q = 1 here, and for c₃ = 1 the exponential alone does not repair (6.108).
FEW_CELLS = {"terms": [("1/7", f"7*{clamp('999*x1')}")], "steps": 1, "eps": "1/100"}


@ec.claim(
    "dahmen.eq-6.108.corrected",
    r"|\hat\Psi(t,x,y) - \hat\Psi(t',x',y')| \le \hat A|t - t'| + e^{\hat L\hat T}\max\{|x - x'|, |y - y'|\} "
    r"\quad \text{if } \varepsilon \le 1 \text{ and } q^2 \ge K(L_\delta|I|)^3",
    instances=[FEW_CELLS, {"terms": [("1", CLAMP)], "steps": 4, "eps": "1"}],
    terms=EXPANSIONS,
    steps=[1, 2],
    eps=["1"],
    scope="11 expansions, up to 4 macro steps, at pairs of points",
    hypotheses=STEEPEST,
    depends_on=[any_implants],
    mutant={"more_cells": False},
)
def corrected_horizon(terms: Terms, steps: int, eps: str, more_cells: bool = True) -> Iterator[Comparison]:
    return _whole_horizon(terms, steps, eps, exponential=True, more_cells=more_cells)
