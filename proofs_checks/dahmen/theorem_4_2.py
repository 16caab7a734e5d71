"""Theorem 4.2: networks for the characteristics of a dimension-sparse field."""

from functools import partial

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import clamp, wave
from proofs_checks.dahmen.shared.networks import (
    ACCURACIES,
    BOUNDED_STANDS,
    GROWTH_SCOPE,
    PERIODIC,
    PERIODIC_SCOPE,
    SHIFTED_SINE,
    SMALL,
    characteristics_size,
    displacement_floor,
    size_growth,
)
from proofs_checks.dahmen.shared.rates import C_a, accuracy, exponents

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE
# One-variable functions of sums, so s = 1. Each has A = 1 and L = 2, so ‖a‖ ≥ 3.
SPARSE = [SHIFTED_SINE, clamp("x1 + y1"), wave("x1 + y1/2 + y2/2")]
SPARSE_NORM = 3
SPARSE_SCOPE = "3 fields that are not affine in y, s = 1, exponential γ with α = 1, T̂ = 1, x in [−1, 1]"


@ec.claim(
    "dahmen.theorem-4.2",
    r"For each $\varepsilon > 0$ a ReLU network has $\|z - \mathcal{N}_\varepsilon\|_{L_\infty(\Omega)} "
    r"\le \varepsilon$, where $\Omega = [0,\hat T) \times \mathbb{R}^m \times \mathcal{Y}$, and the size (4.5).",
    instances=[{"a": PERIODIC, "eps": "1/4"}],
    scope=PERIODIC_SCOPE,
    depends_on=["dahmen.eq-6.63", "dahmen.lemma-2.1.error", "dahmen.lemma-2.1.size", "dahmen.theorem-4.2.eq-6.79"],
    erratum="missing hypothesis",
    stands=BOUNDED_STANDS,
)
def whole_space(a: str, eps: str) -> Comparison:
    return ec.at_most(displacement_floor(a), eps)


@ec.claim(
    "dahmen.theorem-4.2.eq-6.79.corrected",
    r"For $\gamma(r) = C_a r^\alpha$, $\tau^{-(1+s)}\gamma^{-1}(2/\tau)^{1+s} \simeq "
    r"C_a^{-(1+s)/\alpha}\tau^{-(1+\alpha)(1+s)/\alpha}$.",
    alpha=POSITIVE,
    s=ec.claims.NATURAL,
    mutant={"printed": True},
)
def algebraic_cost(alpha: Expr, s: Expr, printed: bool = False) -> Comparison:
    inverse = (2 * accuracy / C_a) ** (1 / alpha)
    claimed = C_a ** (-(1 if printed else 1 + s) / alpha) * accuracy ** ((1 + alpha) * (1 + s) / alpha)
    return ec.equals(exponents((accuracy * inverse) ** (1 + s), [C_a, accuracy]), exponents(claimed, [C_a, accuracy]))


@ec.claim(
    "dahmen.theorem-4.2.eq-6.79",
    r"For $\gamma(r) = C_a r^\alpha$, $\tau^{-(1+s)}\gamma^{-1}(2/\tau)^{1+s} \simeq "
    r"C_a^{-1/\alpha}\tau^{-(1+\alpha)(1+s)/\alpha}$.",
    instances=[{"alpha": 1, "s": 1}],
    scope="the exponents of C_a and of 1/τ in the step from (6.78) to (6.79)",
    erratum="proof step",
    stands="The rate in ε stands. For C_a < 1 the proof gives (4.5) and (4.8) only with C_a^(1+s) for C_a.",
)
def printed_algebraic_cost(alpha: int, s: int) -> object:
    return algebraic_cost(Rational(alpha), Rational(s), printed=True)


@ec.claim(
    "dahmen.theorem-4.2.corrected",
    rf"With the full regularizer, for $x$ in a bounded set and ${SMALL}$, a network is within $\varepsilon$ of $z$ "
    r"and has the size (4.5), with $\min\{C_a, C_a^{1+s}\}$ for $C_a$. For exponential $\gamma$ that is "
    r"$\lesssim A\hat T2^s\|a\|^{2s}\alpha^{-1-s}(e^{\|a\|\hat T}/\varepsilon)^{1+s}"
    r"|\log_2(e^{\|a\|\hat T}/\varepsilon)|^{3+s}$.",
    a=SPARSE,
    eps=ACCURACIES,
    scope=f"{SPARSE_SCOPE}, {GROWTH_SCOPE}",
    depends_on=["dahmen.eq-6.63", "dahmen.lemma-2.1.error", "dahmen.proposition-2.2.accuracy", algebraic_cost],
    mutant={"order": 1},
)
def bounded(a: str, eps: str, order: int = 2) -> Comparison:
    return size_growth(partial(characteristics_size, a), eps, order)
