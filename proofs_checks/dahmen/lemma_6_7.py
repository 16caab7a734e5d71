"""Lemma 6.7: Lemma 6.6 for the networks (6.74).

The field is height·clamp(slope·x) + drift·y. It is a ReLU network, and so its own implant for every δ.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.lemma_6_6 import (
    DECAY_STANDS,
    GROWTH,
    IN_Y,
    LONG_STEP,
    LOST_ITERATION,
    SIZES,
    binomial_decay,
    factorial_decay,
    start_changes,
)
from proofs_checks.dahmen.shared.errata import MIDPOINT_GROWTH, PARAMETER_TERM
from proofs_checks.dahmen.shared.fields import WINDOW, Field, Pair, clamp, field
from proofs_checks.dahmen.shared.hypotheses import FIELD, NORM_ARGUMENT
from proofs_checks.dahmen.shared.picard import Paths
from proofs_checks.dahmen.shared.quadrature import Quadrature, midpoint_growth

Comparison = ec.claims.Comparison
Coefficients = tuple[str, str, str]
NETWORKS = [("0", "0", "1"), ("1", "2", "0"), ("1", "63", "0"), ("1/2", "4", "1/2"), ("-3", "1", "2")]
SCOPE = "5 fields height·clamp(slope·x) + drift·y, (q, k) up to (1, 12) and (3, 4)"
HYPOTHESES = (
    *FIELD,
    "L_{N,δ} is the maximum in (6.84), which includes the whole network",
)


@cache
def _implanted(coefficients: Coefficients, q: int) -> tuple[Field, Quadrature, Expr]:
    """The field, the map (6.74), and L_{N,δ}·|I| with the largest Lipschitz constant of a tail of the network."""
    height, slope, drift = map(Rational, coefficients)
    a = field(f"({height})*{clamp(f'({slope})*x1')} + ({drift})*y1")
    hidden = [[slope, 0], [slope, 0], [0, 1]], [1, -1, 1]
    network = ec.network([hidden, ([[height, -height, drift]], [-height - drift])])
    box = [WINDOW, (-1, 1)]
    is_exact = ec.identical(network, a.function @ ec.affine([[0, 0], [1, 0], [0, 1]]), box)
    ec.assume(is_exact, label="the field is a ReLU network, and so its own implant for every δ")
    tails = max(ec.lipschitz(network, box).value, ec.lipschitz(network.layered()[-1], WINDOW).value)
    return a, Quadrature((network,) * q, a.step), tails * a.step


@ec.claim(
    "dahmen.lemma-6.7.eq-6.85",
    r"|\mathcal{N}^\ell(t,\bar z;y) - \mathcal{N}^\ell(t,\bar z';y')| "
    r"\le \frac{(L_{N,\delta}|I|)^\ell}{\ell!}\max\{|y - y'|, \|\bar z - \bar z'\|_\infty\}",
    instances=[{"coefficients": NETWORKS[0], **IN_Y}],
    scope="a = y",
    hypotheses=HYPOTHESES,
    argument="For a = y the left side does not depend on ℓ, so a larger L_{N,δ} fails too, at a larger ℓ.",
    depends_on=["dahmen.lemma-6.6.eq-6.55"],
    erratum="false",
    cause=PARAMETER_TERM,
    stands=DECAY_STANDS,
)
def decay(coefficients: Coefficients, q: int, k: int, paths: Paths, ys: Pair) -> Comparison:
    return factorial_decay(*_implanted(coefficients, q), k, paths, ys)


@ec.claim(
    "dahmen.lemma-6.7.eq-6.85.corrected",
    r"|\mathcal{N}^\ell(t,\bar z;y) - \mathcal{N}^\ell(t,\bar z';y')| \le \binom{q + \ell - 1}{\ell}"
    r"\frac{\theta^\ell}{q^\ell}\|\bar z - \bar z'\|_\infty + (G(\theta) - 1)|y - y'|, \quad "
    rf"\theta = L_{{N,\delta}}|I| < 2q, \quad {GROWTH}",
    coefficients=NETWORKS,
    sizes=SIZES,
    scope=SCOPE,
    hypotheses=HYPOTHESES,
    depends_on=["dahmen.lemma-6.6.eq-6.55.corrected"],
    mutant=[{"factor": Rational(99, 100)}, LOST_ITERATION],
)
def corrected_decay(
    coefficients: Coefficients, sizes: tuple[int, int], factor: Expr = 1, lost: int = 0
) -> Iterator[Comparison]:
    a, scheme, theta = _implanted(coefficients, sizes[0])
    return binomial_decay(a, scheme, factor * theta, sizes[1], lost)


@ec.claim(
    "dahmen.lemma-6.7.eq-6.86",
    r"|\mathcal{N}^\ell_x(t,\bar z_x;y) - \mathcal{N}^\ell_{x'}(t',\bar z_{x'};y')| "
    r"\le (1 + \delta)\|a\||t - t'| + e^{L_{N,\delta}|I|}\max\{|y - y'|, |x - x'|\}",
    instances=[{"coefficients": NETWORKS[1], "sizes": (1, 3)}],
    scope="a = clamp(2x), with t = t′, so that δ plays no part",
    hypotheses=HYPOTHESES,
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.lemma-6.6.eq-6.56"],
    erratum="false",
    cause=MIDPOINT_GROWTH,
    stands="It serves only Remark 4.4, which has an unnamed constant in the exponent. Theorem 4.2 does not use it.",
)
def growth(coefficients: Coefficients, sizes: tuple[int, int]) -> Iterator[Comparison]:
    a, scheme, theta = _implanted(coefficients, sizes[0])
    return start_changes(a, scheme, sizes[1], a.norm, sympy.exp(theta))


@ec.claim(
    "dahmen.lemma-6.7.eq-6.86.corrected",
    r"|\mathcal{N}^\ell_x(t,\bar z_x;y) - \mathcal{N}^\ell_{x'}(t',\bar z_{x'};y')| "
    r"\le (1 + \delta)\|a\||t - t'| + G(\theta)\max\{|y - y'|, |x - x'|\}, \quad "
    rf"\theta = L_{{N,\delta}}|I| < 2q, \quad {GROWTH}",
    coefficients=NETWORKS,
    sizes=SIZES,
    scope=SCOPE,
    hypotheses=HYPOTHESES,
    depends_on=["dahmen.lemma-6.6.eq-6.56.corrected"],
    mutant=[growth, LONG_STEP],
)
def corrected_growth(coefficients: Coefficients, sizes: tuple[int, int], stretch: Expr = 1) -> Iterator[Comparison]:
    a, scheme, theta = _implanted(coefficients, sizes[0])
    scheme = replace(scheme, length=stretch * scheme.length)
    return start_changes(a, scheme, sizes[1], a.norm, midpoint_growth(theta, sizes[0]))
