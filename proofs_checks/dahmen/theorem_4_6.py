"""Theorem 4.6: networks for the characteristics of a field that is affine in y."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.expansions import TWO_TERMS, Expansion, Terms
from proofs_checks.dahmen.fields import CLAMP, clamp
from proofs_checks.dahmen.networks import (
    ACCURACIES,
    BOUNDED_STANDS,
    PERIODIC,
    PERIODIC_SCOPE,
    characteristics_error,
    characteristics_size,
    displacement_floor,
)
from proofs_checks.dahmen.rates import A, T, accuracy, d_y, ell, inversion, log2, size

Comparison = ec.claims.Comparison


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
    terms=[[("1", CLAMP)], TWO_TERMS, [("1/8", clamp(f"x1 + {j}/8")) for j in range(8)]],
    eps=ACCURACIES,
    scope="m = 1, d_y = 1, 2 and 8, T̂ = 1, x in [−1, 1], ε ≥ 1/100",
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96", "dahmen.eq-6.108.corrected", exponents],
    mutant={"order": 0},
)
def bounded(terms: Terms, eps: str, order: int = 2) -> Iterator[Comparison]:
    expansion = Expansion(terms)
    yield characteristics_error(expansion.text, eps)
    scaled = sympy.exp(expansion.lipschitz) / Rational(eps)
    rate = len(terms) * expansion.speed * scaled**order * log2(scaled) ** 2
    yield ec.claims.up_to_constant(characteristics_size(expansion.text, eps), rate, cap=1, label="size")
