"""Theorem 4.6: networks for the characteristics of a field that is affine in y."""

from functools import partial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import TWO_TERMS, Expansion
from proofs_checks.dahmen.shared.fields import SCALED_CLAMP, clamp
from proofs_checks.dahmen.shared.networks import (
    ACCURACIES,
    BOUNDED_STANDS,
    GROWTH_SCOPE,
    PERIODIC,
    PERIODIC_SCOPE,
    SCALED_SINE,
    SMALL,
    characteristics_size,
    displacement_floor,
    end_slope,
    size_growth,
)
from proofs_checks.dahmen.shared.rates import INVERSION_SCOPE, A, T, accuracy, d_y, ell, inversion, log2, size

Comparison = ec.claims.Comparison
EIGHT_TERMS = [("1/8", clamp(f"x1 + {j}/8")) for j in range(8)]


@ec.claim(
    "dahmen.theorem-4.6",
    r"If $a$ is affine in $y$, then for each $\varepsilon > 0$ a ReLU network has "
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
    scope=INVERSION_SCOPE,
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
    rf"For $x$ in a bounded set and ${SMALL}$, a network is within $\varepsilon$ of $z$ and has the size "
    r"$\lesssim d_y m^2 A\hat T(e^{L\hat T}/\varepsilon)^{m+1}|\log_2(e^{L\hat T}/\varepsilon)|^2$.",
    a=[SCALED_CLAMP, SCALED_SINE, Expansion(TWO_TERMS).text, Expansion(EIGHT_TERMS).text],
    eps=ACCURACIES,
    scope="4 fields with m = A = 1, L = 2 and d_y ≤ 8, T̂ = 1, x in [−1, 1], " + GROWTH_SCOPE,
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96", "dahmen.eq-6.108.corrected", exponents, "dahmen.theorem-4.6.count"],
    mutant={"order": 1},
)
def bounded(a: str, eps: str, order: int = 2) -> Comparison:
    return size_growth(partial(characteristics_size, a), eps, order)


@ec.claim(
    "dahmen.theorem-4.6.count",
    r"With the paper's $K$, $\mu$ and $q$, and a grid for each implant, the weights number "
    r"$\lesssim d_y m^2 A\hat T(e^{L\hat T}/\varepsilon)^{m+1}\log_2(e^{L\hat T}/\varepsilon)$. "
    r"The constant grows with the volume that the characteristics reach. "
    r"The second logarithm of (4.15) is that of Proposition 2.2.",
    sizes=[(1, 1), (1, 16), (2, 2), (3, 1)],
    horizon=[1, 4],
    digits=[1, 30],
    scope="pairs (m, d_y), A = 1, L = 2, ε = 10^−digits, counted and not built. The rate is multiplied by the volume "
    "of the region that characteristics from [−1, 1]ᵐ reach, and by 4ᵐ",
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96"],
    mutant=[{"saving": Rational(1, 50)}, {"logarithms": 0}, {"per_parameter": False}],
)
def paper_count(
    sizes: tuple[int, int], horizon: int, digits: int, saving: Expr = 0, logarithms: int = 1, per_parameter: bool = True
) -> Comparison:
    (m, count), eps = sizes, Rational(1, 10**digits)
    components = [" + ".join(f"y{j + 1}*{clamp(f'x{i + 1}')}/{count}" for j in range(count)) for i in range(m)]
    weights = ec.transport.paper_parameters(ec.transport.Problem(field=components, horizon=horizon), eps).weights
    scaled, volume = sympy.exp(2 * horizon) / eps, (2 + 2 * horizon) ** m
    rate = (count if per_parameter else 1) * m**2 * horizon * scaled ** (m + 1 - saving) * log2(scaled) ** logarithms
    return ec.claims.up_to_constant(weights, 4**m * volume * rate, cap=20)


@ec.claim(
    "dahmen.theorem-4.6.stability",
    r"For $x$ in a bounded set the networks have a Lipschitz constant $\lesssim e^{\hat L\hat T}$.",
    slope=[1, 3],
    eps=["1/4", "1/10"],
    scope="a = y·clamp(slope·x), all x in [−1, 1] at t = T̂ = y = 1, and L for the larger L̂",
    depends_on=["dahmen.eq-6.108.corrected"],
    mutant={"share": Rational(2, 3)},
)
def stability(slope: int, eps: str, share: Expr = 1) -> Comparison:
    expansion = Expansion([("1", clamp(f"{slope}*x1"))])
    network = ec.transport.characteristics(ec.transport.Problem(field=[expansion.text]), eps).composition
    return ec.claims.up_to_constant(end_slope(network, 1, 1), sympy.exp(share * expansion.lipschitz), cap=1)
