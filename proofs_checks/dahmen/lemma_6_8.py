"""Lemma 6.8: Lipschitz bounds for the networks (6.92) of a field that is affine in y.

The constant c₃ of Proposition 2.2 is not named, and is at least 1. Where it matters the implants are as steep as it
allows, and where Λ = 0 it does not matter.
"""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.lemma_6_6 import (
    DECAY_STANDS,
    GROWTH,
    IN_Y,
    SIZES,
    binomial_decay,
    factorial_decay,
    start_changes,
)
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, UNIT_DRIFT, Expansion, Terms
from proofs_checks.dahmen.shared.fields import Field, Pair, clamp
from proofs_checks.dahmen.shared.picard import Paths
from proofs_checks.dahmen.shared.quadrature import Quadrature, midpoint_growth, quadrature

Comparison = ec.claims.Comparison
DELTA = Rational(1, 100)
STEEP = [("1", clamp("15*x1"))]
SCOPE = "10 expansions, δ = 1/100, the steepest implants for c₃ = 1, (q, k) up to (1, 12) and (3, 4)"
STANDS = "With q ≥ √(Kθ³) cells, θ = L_δ|I|, the stability bound of Theorem 4.6 holds, at the same rate in ε."


def steepest_implants(expansion: Expansion, c3: int, delta: Expr) -> tuple[Field, Expr]:
    """The field of the steepest implants that (6.106) allows, and Λ̄|ω|₁."""
    allowed = c3 * (1 + expansion.profile_bound) * expansion.profile_lipschitz
    return expansion.implanted(delta, allowed - expansion.profile_lipschitz), allowed * expansion.total_weight


def _network(terms: Terms, q: int, c3: int = 1) -> tuple[Field, Quadrature, Expr]:
    """The field, the map (6.92), and L_δ·|I|."""
    expansion = Expansion(terms)
    implanted, slope = steepest_implants(expansion, c3, DELTA)
    theta = (_speed(terms) + slope) * expansion.step
    return expansion.field, quadrature(implanted, q, "average", expansion.step), theta


def _speed(terms: Terms) -> Expr:
    return Expansion(terms).speed + Expansion(terms).total_weight * DELTA


@ec.claim(
    "dahmen.lemma-6.8.eq-6.103",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z;y) - \mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z';y')| "
    r"\le \frac{(L_\delta|I|)^\ell}{\ell!}\max\{|y - y'|, \|\bar z - \bar z'\|_\infty\}",
    instances=[{"terms": UNIT_DRIFT, **IN_Y}],
    scope="a = y and δ = 1/100; Λ = 0, so c₃ plays no part",
    depends_on=["dahmen.lemma-6.6.eq-6.55"],
    erratum="false",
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
    depends_on=["dahmen.lemma-6.6.eq-6.55.corrected", "dahmen.eq-3.10.term", "dahmen.proposition-2.2.lipschitz"],
    mutant={"factor": Rational(3, 4)},
)
def corrected_decay(terms: Terms, sizes: tuple[int, int], factor: Expr = 1) -> Iterator[Comparison]:
    a, scheme, theta = _network(terms, sizes[0])
    return binomial_decay(a, scheme, factor * theta, sizes[1])


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z_x;y) - \mathcal{N}^\ell_{x',I,q,\delta}(t',\bar z_{x'};y')| "
    r"\le (A + |\omega|_1\delta)|t - t'| + e^{L_\delta|I|}\max\{|y - y'|, |x - x'|\} "
    r"\quad \text{for implants that meet (6.91) and (6.106)}",
    instances=[{"terms": STEEP, "sizes": (1, 4), "c3": 1}],
    scope="δ = 1/100, and implants as steep as c₃ allows; the part .every-constant treats all c₃ ≥ 1",
    depends_on=["dahmen.lemma-6.6.eq-6.56", decay],
    erratum="false",
    stands="It holds as printed for c₃ ≥ 2 and implants that are no steeper than their profiles. " + STANDS,
)
def growth(terms: Terms, sizes: tuple[int, int], c3: int = 1) -> Iterator[Comparison]:
    a, scheme, theta = _network(terms, sizes[0], c3)
    return start_changes(a, scheme, sizes[1], _speed(terms), sympy.exp(theta))


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104.any-constant",
    r"No larger $c_3$ saves (6.104): for $a = y\,\mathrm{clamp}(15x)$, $q = 1$ and $\ell = 4c_3$, the steepest "
    r"implant has a slope in $x$ above $e^{L_\delta|I|}$.",
    c3=[1, 2, 3, 5, 10],
    mutant={"q": 8},
)
def any_constant(c3: int, q: int = 1) -> Comparison:
    _, scheme, theta = _network(STEEP, q, c3)
    # So close to the fixed point 0 every iterate stays on the steepest piece.
    x = DELTA / (15 * (2 * c3 + 2) ** (4 * c3 + 1))
    iterate = scheme.iterate_from_rest(4 * c3, scheme.length)
    return ec.at_least((iterate(x, 1) - iterate(0, 1)) / x, sympy.exp(theta), strict=True)


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104.every-constant",
    r"For that field and any $c_3 \ge 1$ put $\kappa = \bar\Lambda|I|$. The slopes at 0 tend to "
    r"$(2 + \kappa)/(2 - \kappa)$, or to infinity if $\kappa \ge 2$. The logarithm of that limit is at least "
    r"$\kappa + \kappa^3/12$, by its series. This claim is the last step: $\kappa + \kappa^3/12 > L_\delta|I|$.",
    c3=ec.claims.POSITIVE,
    depends_on=[any_constant],
    mutant={"least": Rational(1, 2)},
)
def every_constant(c3: Expr, least: Expr = 1) -> Comparison:
    ec.assume(c3 >= least)
    expansion = Expansion(STEEP)
    kappa = c3 * steepest_implants(expansion, 1, DELTA)[1] * expansion.step
    return ec.at_least(kappa + kappa**3 / 12, kappa + _speed(STEEP) * expansion.step, strict=True)


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104.gentle-implants",
    r"(6.104) holds as printed if $c_3 \ge 2$ and the implants have the Lipschitz constant $\Lambda$, "
    r"as interpolants in one variable do.",
    terms=[*EXPANSIONS[:5], [("64", f"{clamp('999*x1')}/64")]],
    sizes=SIZES[1:],
    scope="6 expansions, δ = 1/100, c₃ = 2, (q, k) = (1, 12) and (3, 4)",
    depends_on=["dahmen.lemma-6.6.midpoint-step"],
    mutant={"c3": 1},
)
def gentle_implants(terms: Terms, sizes: tuple[int, int], c3: int = 2) -> Iterator[Comparison]:
    expansion = Expansion(terms)
    theta = (_speed(terms) + steepest_implants(expansion, c3, DELTA)[1]) * expansion.step
    scheme = quadrature(expansion.implanted(DELTA, Rational(0)), sizes[0], "average", expansion.step)
    return start_changes(expansion.field, scheme, sizes[1], _speed(terms), sympy.exp(theta))


@ec.claim(
    "dahmen.lemma-6.8.eq-6.104.corrected",
    r"|\mathcal{N}^\ell_{x,I,q,\delta}(t,\bar z_x;y) - \mathcal{N}^\ell_{x',I,q,\delta}(t',\bar z_{x'};y')| "
    r"\le (A + |\omega|_1\delta)|t - t'| + G(\theta)\max\{|y - y'|, |x - x'|\}, \quad "
    rf"\theta = L_\delta|I| < 2q, \quad {GROWTH}",
    terms=EXPANSIONS,
    sizes=SIZES,
    scope=SCOPE,
    depends_on=["dahmen.lemma-6.6.eq-6.56.corrected", "dahmen.eq-3.10.term", "dahmen.proposition-2.2.lipschitz"],
    mutant=growth,
)
def corrected_growth(terms: Terms, sizes: tuple[int, int]) -> Iterator[Comparison]:
    a, scheme, theta = _network(terms, sizes[0])
    return start_changes(a, scheme, sizes[1], _speed(terms), midpoint_growth(theta, sizes[0]))
