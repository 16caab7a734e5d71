"""Corollary 4.3: Theorem 4.2 as a rate of convergence."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.networks import (
    ACCURACIES,
    BOUNDED_STANDS,
    COARSE,
    GROWTH_SCOPE,
    PERIODIC,
    PERIODIC_SCOPE,
    characteristics_size,
    displacement_floor,
)
from proofs_checks.dahmen.shared.rates import INVERSION_SCOPE, A, C_a, T, accuracy, ell, inversion, log2, norm, size
from proofs_checks.dahmen.shared.schedules import HALF
from proofs_checks.dahmen.theorem_4_2 import SPARSE, SPARSE_NORM, SPARSE_SCOPE

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.corollary-4.3",
    r"ReLU networks of size $N$ have "
    r"$\|z - \mathcal{N}_N\|_{L_\infty(\Omega)} \lesssim e^{\hat T\|a\|}/\tilde\gamma(N)$, "
    r"where $\Omega = [0,\hat T) \times \mathbb{R}^m \times \mathcal{Y}$.",
    instances=[{"a": PERIODIC}],
    scope=PERIODIC_SCOPE + ", and the claimed one is the limit of the bound, for any constant",
    depends_on=["dahmen.theorem-4.2", "dahmen.remark-6.1", "dahmen.lemma-6.1"],
    erratum="missing hypothesis",
    stands=BOUNDED_STANDS,
)
def rate_on_whole_space(a: str) -> Comparison:
    return ec.at_most(displacement_floor(a), sympy.limit(1 / _exponential_growth(size), size, sympy.oo))


def _exponential_growth(count: Expr, order: Expr = HALF) -> Expr:
    """γ̃ of (4.7) for the `SPARSE` fields."""
    return (count / (2 * SPARSE_NORM**2)) ** order / log2(count) ** 2


@ec.claim(
    "dahmen.corollary-4.3.exponents",
    r"The growth functions (4.7), with the constants (4.8), invert the sizes (4.5), in every parameter.",
    alpha=POSITIVE,
    s=POSITIVE,
    scope=INVERSION_SCOPE,
    depends_on=["dahmen.lemma-6.1"],
    mutant={"logarithms": 2},
)
def inverse_rates(alpha: Expr, s: Expr, logarithms: int = 3) -> Iterator[Comparison]:
    front, power = A * T * 2**s * norm ** (2 * s), alpha / ((1 + alpha) * (1 + s))
    growth = C_a ** (power / alpha) * front**-power * size**power * ell ** (-2 * power)
    yield ec.equals(
        *inversion(growth, front * C_a ** (-1 / alpha) * accuracy ** (1 / power) * ell**2), label="algebraic"
    )
    growth = front ** (-1 / (1 + s)) * alpha * size ** (1 / (1 + s)) * ell ** (-(logarithms + s) / (1 + s))
    yield ec.equals(*inversion(growth, front * (accuracy / alpha) ** (1 + s) * ell ** (3 + s)), label="exponential")


@ec.claim(
    "dahmen.corollary-4.3.corrected",
    r"Under the hypotheses of the corrected Theorem 4.2, and for large $N$, "
    r"$\|z - \mathcal{N}_N\|_\infty \lesssim e^{\hat T\|a\|}/\tilde\gamma(N)$ "
    r"with $\tilde\gamma$ of (4.7).",
    a=SPARSE,
    eps=ACCURACIES,
    scope=f"{SPARSE_SCOPE}, {GROWTH_SCOPE}",
    depends_on=["dahmen.theorem-4.2.corrected", inverse_rates, "dahmen.remark-6.1.corrected"],
    mutant={"order": 2},
)
def bounded_rate(a: str, eps: str, order: Expr = HALF) -> Comparison:
    fine, coarse = (_exponential_growth(Rational(characteristics_size(a, error)), order) for error in (eps, COARSE))
    return ec.claims.up_to_constant(Rational(eps) / Rational(COARSE), coarse / fine, cap=1)
