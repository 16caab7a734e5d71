"""Theorem 4.6: networks for the characteristics of a field that is affine in y."""

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.expansions import TWO_TERMS, Expansion
from proofs_checks.dahmen.fields import SCALED_CLAMP, clamp, field
from proofs_checks.dahmen.networks import (
    ACCURACIES,
    BOUNDED_STANDS,
    PERIODIC,
    PERIODIC_SCOPE,
    SCALED_SINE,
    characteristics_size,
    displacement_floor,
)
from proofs_checks.dahmen.rates import A, T, accuracy, d_y, ell, inversion, log2, size

Comparison = ec.claims.Comparison
EIGHT_TERMS = [("1/8", clamp(f"x1 + {j}/8")) for j in range(8)]


@ec.claim(
    "dahmen.theorem-4.6",
    r"If $a$ is affine in $y$, then for each $\varepsilon > 0$ a network has "
    r"$\|z - \mathcal{N}_\varepsilon\|_{L_\infty(\Omega)} \le \varepsilon$, "
    r"where $\Omega = [0,\hat T) \times \mathbb{R}^m \times \mathcal{Y}$, and the size (4.15).",
    instances=[{"a": PERIODIC, "eps": "1/4"}],
    scope=PERIODIC_SCOPE,
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96", "dahmen.eq-6.108", "dahmen.proposition-2.2.size"],
    erratum="missing hypothesis",
    stands=BOUNDED_STANDS,
)
def whole_space(a: str, eps: str) -> Comparison:
    return ec.at_most(displacement_floor(a), eps)


@ec.claim(
    "dahmen.theorem-4.6.exponents",
    r"$K\mu$ copies of a network of the size (6.100) have the size (4.15), and (4.16) inverts it, in every parameter.",
    m=ec.claims.POSITIVE,
    depends_on=["dahmen.lemma-6.1"],
    mutant={"logarithms": 1},
)
def exponents(m: Expr, logarithms: int = 2) -> Comparison:
    step = sympy.Symbol("step", positive=True)
    cost = (T / step) * ell * (m**2 * d_y * A * step * accuracy ** (m + 1) * ell)
    growth = (size / (A * T * m**2 * d_y)) ** (1 / (m + 1)) * ell ** (-logarithms / (m + 1))
    return ec.equals(*inversion(growth, cost))


@ec.claim(
    "dahmen.theorem-4.6.corrected",
    r"For $x$ in a bounded set, a network is within $\varepsilon$ of $z$ and has the size "
    r"$\lesssim d_y m^2 A\hat T(e^{L\hat T}/\varepsilon)^{m+1}|\log_2(e^{L\hat T}/\varepsilon)|^2$.",
    a=[SCALED_CLAMP, SCALED_SINE, Expansion(TWO_TERMS).text, Expansion(EIGHT_TERMS).text],
    eps=ACCURACIES,
    scope="4 fields with m = A = 1, L = 2 and d_y ≤ 8, T̂ = 1, x in [−1, 1], ε ≥ 1/100",
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96", "dahmen.eq-6.108.corrected", exponents],
    mutant={"order": 0},
)
def bounded(a: str, eps: str, order: int = 2) -> Comparison:
    scaled = sympy.exp(2) / Rational(eps)
    rate = field(a).parameter_count * scaled**order * log2(scaled) ** 2
    return ec.claims.up_to_constant(characteristics_size(a, eps), rate, cap=1)
