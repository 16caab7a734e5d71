"""Theorem 2.15: networks for the functions of an approximation class, and their sizes."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import sympy

import exactcomp as ec
from proofs_checks.dahmen.lemma_2_1 import BOX, CHAINS, DELTAS, SCOPE, implanted
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, Chain, any_network_size, any_regularizer, build

POSITIVE = ec.claims.POSITIVE
TERMS = 5


def printed_rate(
    growth: ec.growth.Growth, norm: sympy.Expr, seminorm: sympy.Expr, eps: sympy.Expr, s: int
) -> sympy.Expr:
    """The right side of (2.30)."""
    N = growth.inverse(2 * seminorm / eps)
    return (norm / eps) ** s * N ** (s + 1) * abs(sympy.log(N, 2))


def partial_sum(terms: int) -> ec.Composition:
    """Σ sin(kx)/4ᵏ over k ≤ terms, with one component for each term."""
    numbers = range(1, terms + 1)
    return build([[f"sin({k}*x1)/{4**k}" for k in numbers], [" + ".join(f"x{k}" for k in numbers)]])


@cache
def series() -> ec.growth.Approximants:
    sums = [partial_sum(k + 1) for k in range(TERMS)]
    return ec.growth.Approximants(sums[-1], sums, UNIT, sparsity=1, tolerance=ROUGHLY)


@ec.claim(
    "dahmen.theorem-2.15",
    r"For small $\varepsilon$ some network has $\|v - \mathcal{N}_\varepsilon\| \le \varepsilon$ and "
    r"$\#\mathcal{N}_\varepsilon \lesssim (\|v\| / \varepsilon)^s N^{s+1} |\log_2 N|$, where "
    r"$N = \gamma^{-1}(2|v| / \varepsilon)$",
    kind=["algebraic", "exponential"],
    eps=[Fraction(1, 10), Fraction(1, 100), Fraction(1, 1000)],
    scope=f"a series of {TERMS} sines with s = 1; the class norms are bounded by its partial sums",
    depends_on=[
        *("dahmen.eq-2.24", "dahmen.eq-2.25", "dahmen.lemma-2.1.error", "dahmen.lemma-2.1.size.corrected"),
        *("dahmen.theorem-2.15.tolerance", "dahmen.theorem-2.15.size-step.corrected"),
        "dahmen.theorem-2.15.eq-2.31",
    ],
    mutant={"spent": 20},
)
def networks(kind: str, eps: Fraction, spent: int = 1) -> Iterator[ec.claims.Comparison]:
    known, growth = series(), getattr(ec.growth, kind)(2 if kind == "algebraic" else Fraction(1, 2))
    seminorm, v = known.seminorm_bound(growth), known.members[-1].representation
    N = growth.complexity_for(eps / 2, seminorm)
    G = known.best(N, 1 / growth(N)).representation
    assert v is not None and G is not None
    network = ec.implant(G, UNIT, spent * eps / 2, products=True)
    yield ec.at_most(ec.representations.distance(v, network.composition, UNIT, tolerance=ROUGHLY), eps, label="(2.29)")
    rate = printed_rate(growth, known.norm_bound(growth), seminorm, sympy.S(eps), 1)
    yield ec.claims.up_to_constant(network.weights, rate, cap=1)


@ec.claim(
    "dahmen.theorem-2.15.eq-2.30",
    r"(2.30) holds for every $\varepsilon > 0$",
    instances=[{"v": "2*x", "constant": 4, "eps": 1}],
    scope="γ(N) = constant · N, with the seminorm known exactly",
    erratum="missing hypothesis",
    corrected="dahmen.theorem-2.15",
    stands="The rate stands for small ε, where the logarithm is not 0.",
)
def every_tolerance(v: str, constant: int, eps: int) -> ec.claims.Comparison:
    function, growth = ec.factor(v), ec.growth.algebraic(1, constant)
    known = ec.growth.Approximants(function, [function], UNIT)
    # Once γ(N) ≥ 1, every G has γ(N)‖v − G‖ + 𝓡(g) ≥ ‖v − G‖ + ‖G‖ ≥ ‖v‖.
    seminorm = ec.Bounds(any_regularizer(function, UNIT).lower, known.seminorm_bound(growth)).value
    rate = printed_rate(growth, known.norm_bound(growth), seminorm, sympy.S(eps), 1)
    return ec.claims.up_to_constant(any_network_size(function, eps), rate)


@ec.claim(
    "dahmen.theorem-2.15.tolerance",
    r"With $n \le N$ factors, tails at most $\|v\|$ and $\delta = \varepsilon / (2 \|v\| N)$, the error "
    r"$\varepsilon/2 + n \delta L$ is at most $\varepsilon$",
    eps=POSITIVE,
    norm=POSITIVE,
    N=POSITIVE,
    n=POSITIVE,
    L=POSITIVE,
    mutant={"divisor": 1},
)
def tolerance(
    eps: sympy.Expr, norm: sympy.Expr, N: sympy.Expr, n: sympy.Expr, L: sympy.Expr, divisor: int = 2
) -> ec.claims.Comparison:
    ec.assume(n <= N)
    ec.assume(norm >= L)
    return ec.at_most(eps / 2 + n * L * eps / (divisor * norm * N), eps)


def size_from_lemma(N: sympy.Expr, norm: sympy.Expr, eps: sympy.Expr, s: sympy.Expr) -> sympy.Expr:
    """(2.36) for the proof's δ, which is below 1."""
    delta = eps / (2 * norm * N)
    return N * norm**s * delta**-s * sympy.log(1 / delta, 2)


@ec.claim(
    "dahmen.theorem-2.15.size-step",
    r"$N \|v\|^s \delta^{-s} |\log_2 \delta| \lesssim (\|v\| / \varepsilon)^s N^{s+1} |\log_2 N|$ for "
    r"$\delta = \varepsilon / (2 \|v\| N)$: the ratio stays bounded as $\varepsilon \to 0$",
    kind=["algebraic", "exponential"],
    s=[1],
    scope="the limit of the ratio, for norms equal to 1",
    erratum="proof step",
    stands="The rate in ε stands, because implants from exact hats need no logarithm. The proof gives the power 2s "
    "of the norm, not s.",
)
def size_step(kind: str, s: int) -> ec.claims.Comparison:
    N, one = sympy.Symbol("N", positive=True), sympy.S.One
    eps = 2 / getattr(ec.growth, kind)(1)(N)
    ratio = size_from_lemma(N, one, eps, sympy.S(s)) / (eps**-s * N ** (s + 1) * sympy.log(N, 2))
    return ec.claims.holds(sympy.limit(ratio, N, sympy.oo).is_finite)


@ec.claim(
    "dahmen.theorem-2.15.size-step.corrected",
    r"N \|v\|^s \delta^{-s} \log_2 (1/\delta) = (2 \|v\|^2 / \varepsilon)^s N^{s+1} \log_2 (2 \|v\| N / \varepsilon)",
    N=POSITIVE,
    norm=POSITIVE,
    eps=POSITIVE,
    s=POSITIVE,
    instances=[{"N": 2, "norm": 2, "eps": 1, "s": 1}],
    mutant={"power": 1},
)
def size_step_corrected(
    N: sympy.Expr, norm: sympy.Expr, eps: sympy.Expr, s: sympy.Expr, power: int = 2
) -> ec.claims.Comparison:
    N, norm, eps, s = map(sympy.S, (N, norm, eps, s))
    claimed = (2 * norm**power / eps) ** s * N ** (s + 1) * sympy.log(2 * norm * N / eps, 2)
    return ec.equals(size_from_lemma(N, norm, eps, s), claimed)


@ec.claim(
    "dahmen.theorem-2.15.eq-2.31",
    r"With each implant as one factor, the network has $\mathcal{R}^\circ \lesssim \mathcal{R}(\mathbf{g})$ and "
    r"$\mathcal{R} \lesssim \mathcal{R}(\mathbf{g})^N$",
    g=CHAINS,
    delta=DELTAS,
    scope=SCOPE,
    depends_on=["dahmen.proposition-2.2.lipschitz", "dahmen.remark-2.8.eq-2.20"],
    mutant={"power": -1},
)
def stability(g: Chain, delta: Fraction, power: int = 1) -> Iterator[ec.claims.Comparison]:
    G, networks = build(g), implanted(g, delta)[2]
    network = ec.compose(*(ec.representations.fuse(part.composition) for part in reversed(networks)))
    table, norm = ec.factor_table(network, BOX), ec.regularizer(G, BOX, tolerance=ROUGHLY).lower ** power
    yield ec.claims.up_to_constant(table.regularizer("weak"), norm, cap=2)
    yield ec.claims.up_to_constant(table.regularizer(), norm ** ec.complexity(G), cap=2)
