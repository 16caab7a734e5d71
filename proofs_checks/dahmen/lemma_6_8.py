"""Lemma 6.8: Lipschitz bounds for the networks (6.92) of a field that is affine in y.

The constant c₃ of Proposition 2.2 is not named, and may be enlarged. (6.104) is checked for implants no steeper than
their profiles. Its proof goes through (6.56), and gives G(θ) for e^θ from (6.105) and (6.106) alone.
"""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.lemma_6_6 import (
    DECAY_STANDS,
    GROWTH,
    IN_Y,
    LOST_ITERATION,
    SIZES,
    binomial_decay,
    factorial_decay,
    start_changes,
)
from proofs_checks.dahmen.shared.errata import PARAMETER_TERM
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, UNIT_DRIFT, AffineField, Terms
from proofs_checks.dahmen.shared.fields import Field, Pair, clamp
from proofs_checks.dahmen.shared.hypotheses import AFFINE_STEP
from proofs_checks.dahmen.shared.picard import Paths
from proofs_checks.dahmen.shared.quadrature import Quadrature, midpoint_growth, quadrature

Comparison = ec.claims.Comparison
DELTA = Rational(1, 100)
STEEPEST = (*AFFINE_STEP, "the implants meet (6.91) and (6.106) with c₃ = 1, and are as steep as that allows")
SCOPE = "10 expansions, δ = 1/100, (q, k) up to (1, 12) and (3, 4)"
STANDS = "With q ≥ √(Kθ³) cells, θ = L_δ|I|, the stability bound of Theorem 4.6 holds, at the same rate in ε."


def steepest_implants(expansion: AffineField, c3: int, delta: Expr) -> tuple[Field, Expr]:
    """The field of the steepest implants that (6.106) allows, and Λ̄|ω|₁."""
    allowed = c3 * (1 + expansion.profile_bound) * expansion.profile_lipschitz
    return expansion.implanted(delta, allowed - expansion.profile_lipschitz), allowed * expansion.total_weight


def _network(terms: Terms, q: int) -> tuple[Field, Quadrature, Expr]:
    """The field, the map (6.92), and L_δ·|I|."""
    expansion = AffineField(terms)
    implanted, slope = steepest_implants(expansion, 1, DELTA)
    theta = (_speed(terms) + slope) * expansion.step
    return expansion.field, quadrature(implanted, q, "average", expansion.step), theta


def _speed(terms: Terms) -> Expr:
    return AffineField(terms).speed + AffineField(terms).total_weight * DELTA


@ec.claim(
    "dahmen.lemma-6.8.eq-6.103",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z;y) - \mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z';y')| "
    r"\le \frac{(L_\delta|I|)^\ell}{\ell!}\max\{|y - y'|, \|\bar z - \bar z'\|_\infty\}",
    instances=[{"terms": UNIT_DRIFT, **IN_Y}],
    scope="a = y and δ = 1/100; Λ = 0, so c₃ plays no part",
    hypotheses=AFFINE_STEP,
    depends_on=["dahmen.lemma-6.6.eq-6.55"],
    erratum="false",
    cause=PARAMETER_TERM,
    stands=DECAY_STANDS,
)
def decay(terms: Terms, q: int, k: int, paths: Paths, ys: Pair) -> Comparison:
    return factorial_decay(*_network(terms, q), k, paths, ys)


@ec.claim(
    "dahmen.lemma-6.8.eq-6.103.corrected",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z;y) - \mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z';y')| "
    r"\le \binom{q + \ell - 1}{\ell}\frac{\theta^\ell}{q^\ell}\|\bar z - \bar z'\|_\infty + (G(\theta) - 1)|y - y'|, "
    rf"\quad \theta = L_\delta|I| < 2q, \quad {GROWTH}",
    terms=EXPANSIONS,
    sizes=SIZES,
    scope=SCOPE,
    hypotheses=STEEPEST,
    depends_on=["dahmen.lemma-6.6.eq-6.55.corrected", "dahmen.proposition-2.2.lipschitz"],
    mutant=[{"factor": Rational(3, 4)}, LOST_ITERATION],
)
def corrected_decay(terms: Terms, sizes: tuple[int, int], factor: Expr = 1, lost: int = 0) -> Iterator[Comparison]:
    a, scheme, theta = _network(terms, sizes[0])
    return binomial_decay(a, scheme, factor * theta, sizes[1], lost)


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z_x;y) - \mathcal{N}^\ell_{x',I,q,\delta}(t',\bar z_{x'};y')| "
    r"\le (A + |\omega|_1\delta)|t - t'| + e^{L_\delta|I|}\max\{|y - y'|, |x - x'|\}",
    terms=[*EXPANSIONS, [("64", f"{clamp('999*x1')}/64")]],
    sizes=SIZES[1:],
    scope="11 expansions, implants that are off by δ = 1/100, (q, k) = (1, 12) and (3, 4)",
    hypotheses=[
        *AFFINE_STEP,
        "the implants of Proposition 2.2 are no steeper than their profiles, as interpolants in one variable are",
        "the unnamed c₃ is at least 2",
    ],
    depends_on=["dahmen.lemma-6.6.eq-6.56", "dahmen.proposition-2.2.lipschitz"],
    mutant=[{"c3": 1}, {"added_slope": 20}],
)
def growth(terms: Terms, sizes: tuple[int, int], c3: int = 2, added_slope: int = 0) -> Iterator[Comparison]:
    expansion = AffineField(terms)
    theta = (_speed(terms) + steepest_implants(expansion, c3, DELTA)[1]) * expansion.step
    scheme = quadrature(expansion.implanted(DELTA, Rational(added_slope)), sizes[0], "average", expansion.step)
    return start_changes(expansion.field, scheme, sizes[1], _speed(terms), sympy.exp(theta))


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104.any-implants",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z_x;y) - \mathcal{N}^\ell_{x',I,q,\delta}(t',\bar z_{x'};y')| "
    r"\le (A + |\omega|_1\delta)|t - t'| + G(\theta)\max\{|y - y'|, |x - x'|\}, \quad "
    rf"\theta = L_\delta|I| < 2q, \quad {GROWTH}",
    terms=EXPANSIONS,
    sizes=SIZES,
    scope=SCOPE,
    hypotheses=STEEPEST,
    depends_on=["dahmen.lemma-6.6.eq-6.56.corrected", "dahmen.proposition-2.2.lipschitz"],
    mutant={"exponential": True},
)
def any_implants(terms: Terms, sizes: tuple[int, int], exponential: bool = False) -> Iterator[Comparison]:
    a, scheme, theta = _network(terms, sizes[0])
    factor = sympy.exp(theta) if exponential else midpoint_growth(theta, sizes[0])
    return start_changes(a, scheme, sizes[1], _speed(terms), factor)
