"""Theorem 2.15: networks for the functions of an approximation class, and their sizes."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy

import exactcomp as ec
from proofs_checks.dahmen.lemma_2_1 import BOX, CHAINS, SCOPE, implanted
from proofs_checks.dahmen.proposition_2_2 import with_spike
from proofs_checks.dahmen.shared import errata
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, Chain, any_network_size, any_regularizer, build
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, LITERAL_COUNT, ON_BOXES
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, reaches
from proofs_checks.dahmen.shared.sine_series import CLASS_NORM, SineSeries

POSITIVE = ec.claims.POSITIVE
SIZE_LOGARITHM = ec.claims.Erratum(
    "Proof of Theorem 2.15: the logarithm in the size (2.30)",
    "local",
    r"The last step gives $\log_2 (2\|v\| N/\varepsilon)$ for $\log_2 N$. Exact hats need no logarithm, so the "
    r"rate in $\varepsilon$ stands as printed.",
)
SIZE_NORM = ec.claims.Erratum(
    "Proof of Theorem 2.15: the power of the norm in the size (2.30)",
    "local",
    r"Keep the factor $\|v\|^s$ of (2.36) in the last step, which gives $\|v\|^{2s}$ for $\|v\|^s$.",
)
# Each is a field of `SineSeries`, but for ε. They run in the direction in which the networks grow.
RANGES: dict[str, list[Any]] = {
    "eps": [Fraction(1, 10**k) for k in range(1, 5)],
    "height": [1, 10, 100],
    "frequency": [1, 10, 100],
    "alpha": [8, 4, 2],
    "d": [2, 8, 64],
}


def printed_rate(
    growth: ec.growth.Growth, norm: sympy.Expr, seminorm: sympy.Expr, eps: sympy.Expr, s: int
) -> sympy.Expr:
    """The right side of (2.30)."""
    N = growth.inverse(2 * seminorm / eps)
    return (norm / eps) ** s * N ** (s + 1) * abs(sympy.log(N, 2))


@ec.claim(
    "dahmen.theorem-2.15",
    r"Some network has $\|v - \mathcal{N}_\varepsilon\| \le \varepsilon$ and "
    r"$\#\mathcal{N}_\varepsilon \lesssim (\|v\|^2 / \varepsilon)^s N^{s+1} |\log_2 N|$, where "
    r"$N = \gamma^{-1}(2|v| / \varepsilon)$. The paper prints $\|v\|$ for the $\|v\|^2$ that its proof gives",
    instances=[
        {"kind": kind, "s": s, "varied": varied}
        for kind in ("exponential", "algebraic")
        for s, varied in [(1, "eps"), (2, "eps"), (3, "eps"), (1, "height"), (1, "frequency"), (1, "alpha"), (1, "d")]
    ],
    scope="infinite series of sines, with both kinds of γ and s ≤ 3. One of ε (0.1 to 10⁻⁴), the norm (100-fold, by "
    "height or by frequency), the order of γ and the number of inputs (to 64) varies, and the error is taken at the "
    "worst of 500 points. The size is held to the printed bound, which is smaller, and, as the terms are smooth, to "
    "the far smaller N·frequency·√(height/ε); " + GROWTH_SCOPE,
    main_result="Networks for the functions of an approximation class",
    hypotheses=[
        r"$v \in \mathcal{A}^{\gamma,s}$ on a bounded domain",
        r"$\varepsilon$ is so small that $N \ge 2$",
        r"the constant may depend on $s$ and on the sides of the factors' boxes",
        r"the $\|a\|$ of (2.30) is read as $\|v\|$",
        FULL_REGULARIZER,
        LITERAL_COUNT,
    ],
    argument=CLASS_NORM,
    depends_on=[
        *("dahmen.eq-2.24", "dahmen.eq-2.25", "dahmen.lemma-2.1.error", "dahmen.lemma-2.1.size"),
        *("dahmen.theorem-2.15.tolerance", "dahmen.theorem-2.15.size-step", "dahmen.theorem-2.15.size-step.norm"),
        "dahmen.theorem-2.15.eq-2.31",
    ],
    mutant=[{"power": 2}, {"coarser": 8}, {"most_terms": 5}, {"copies_per_input": 2}],
)
def networks(
    kind: str, s: int, varied: str, power: int = 1, coarser: int = 1, most_terms: int = 1000, copies_per_input: int = 1
) -> Iterator[ec.claims.Comparison]:
    """The mutants take a worse power of ε, implant too coarsely, stop the series, and grow exponentially with d."""
    printed = {}
    smooth = {}
    for value in RANGES[varied]:
        fields = {"eps": Fraction(1, 100), varied: value}
        eps = fields.pop("eps")
        v = SineSeries(kind, s, **fields)
        N = v.growth.complexity_for(eps / 2, v.seminorm)
        G = v.partial_sum(min(N // (s + 1), most_terms))
        yield ec.at_most([ec.complexity(G), ec.sparsity(G)], [N, s], label="complexity and sparsity")
        yield ec.at_most(v.growth(N) * v.tail(N // (s + 1)), v.height, label="the tail of the series")
        network = ec.implant(G, UNIT, coarser * eps**power / 2, products=True)
        yield reaches(v.error(network.composition, eps), eps, f"(2.29) at {varied} = {value}")
        weights = network.weights * copies_per_input**v.d
        printed[value] = (weights, printed_rate(v.growth, v.norm, v.seminorm, sympy.S(eps), s))
        smooth[value] = (weights, N * v.frequency * sympy.sqrt(v.height / eps))
    yield from bounded_growth(varied, printed)
    yield bounded_growth(varied, smooth)[-1]


@ec.claim(
    "dahmen.theorem-2.15.eq-2.30",
    r"(2.30) holds for every $\varepsilon > 0$",
    instances=[{"v": "2*x", "constant": 4, "eps": 1}],
    scope="γ(N) = constant · N, with the seminorm known exactly",
    erratum="missing hypothesis",
    cause=errata.VANISHING_LOGARITHM,
    corrected="dahmen.theorem-2.15",
    stands="The rate stands for small ε, where the logarithm is not 0.",
    argument=r"As $\gamma(N) \ge 1$, every $G$ has $\gamma(N)\|v - G\| + \mathcal{R}(\mathbf{g}) \ge \|v\|_\infty$, "
    r"which bounds the seminorm from below. A network without weights is 0, which is not within $\varepsilon$ of $v$.",
)
def every_tolerance(v: str, constant: int, eps: int) -> ec.claims.Comparison:
    function = ec.factor(v)
    growth = ec.growth.algebraic(1, constant)
    ec.assume(growth(1) >= 1, label=r"$\gamma(1) \ge 1$")
    known = ec.growth.Approximants(function, [function], UNIT)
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


def printed_share(kind: str, s: int, N: sympy.Expr, norm: sympy.Expr) -> sympy.Expr:
    """The right side of (2.30) over that of (2.36), at the ε that belongs to N, where |v| = ‖v‖/2."""
    eps = norm / getattr(ec.growth, kind)(1)(N)
    return (norm / eps) ** s * N ** (s + 1) * sympy.log(N, 2) / size_from_lemma(N, norm, eps, sympy.S(s))


STEP = (
    r"$N \|v\|^s \delta^{-s} |\log_2 \delta| \lesssim (\|v\| / \varepsilon)^s N^{s+1} |\log_2 N|$ for "
    r"$\delta = \varepsilon / (2 \|v\| N)$"
)


@ec.claim(
    "dahmen.theorem-2.15.size-step",
    STEP + r", as $\varepsilon \to 0$",
    kind=["algebraic", "exponential"],
    s=[1],
    scope="the limit of the right side over the left, which must be positive",
    erratum="proof step",
    cause=SIZE_LOGARITHM,
    stands="The rate in ε stands, because implants from exact hats need no logarithm.",
)
def size_step(kind: str, s: int) -> ec.claims.Comparison:
    N = sympy.Symbol("N", positive=True)
    return ec.at_least(sympy.limit(printed_share(kind, s, N, sympy.S(2)), N, sympy.oo), 0, strict=True)


@ec.claim(
    "dahmen.theorem-2.15.size-step.norm",
    STEP + r", with a constant that does not depend on $\|v\|$",
    instances=[{"kind": "algebraic", "s": 1, "N": 10**6}],
    scope="the limit of the right side over the left as ‖v‖ grows with ε/‖v‖ fixed, which must be positive",
    erratum="proof step",
    cause=SIZE_NORM,
    corrected="dahmen.theorem-2.15.size-step.corrected",
    stands="The theorem stands with the power 2s of the norm, and a constant that depends on the factors' boxes as in "
    "Lemma 2.1. No instance is known against the printed power s.",
)
def size_step_norm(kind: str, s: int, N: int) -> ec.claims.Comparison:
    norm = sympy.Symbol("norm", positive=True)
    return ec.at_least(sympy.limit(printed_share(kind, s, sympy.S(N), norm), norm, sympy.oo), 0, strict=True)


@ec.claim(
    "dahmen.theorem-2.15.size-step.corrected",
    r"N \|v\|^s \delta^{-s} \log_2 (1/\delta) = (2 \|v\|^2 / \varepsilon)^s N^{s+1} \log_2 (2 \|v\| N / \varepsilon)",
    N=POSITIVE,
    norm=POSITIVE,
    eps=POSITIVE,
    s=POSITIVE,
    instances=[{"N": 2, "norm": 2, "eps": 1, "s": 1}],
    scope="what the last step gives; by proposition-2.2.size.sharp the logarithm can be dropped on both sides",
    depends_on=["dahmen.proposition-2.2.size.sharp"],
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
    r"$\mathcal{R} \lesssim \mathcal{R}(\mathbf{g})^N$, with constants that do not depend on $\delta$",
    g=CHAINS,
    scope=f"{SCOPE}; δ from 1/4 to 1/400, and {GROWTH_SCOPE}",
    depends_on=["dahmen.proposition-2.2.lipschitz", "dahmen.remark-2.8.eq-2.20"],
    mutant={"spiked": True},
    hypotheses=[FULL_REGULARIZER, ON_BOXES],
)
def stability(g: Chain, spiked: bool = False) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    norm = ec.regularizer(G, BOX, tolerance=ROUGHLY).lower
    weak = {}
    full = {}
    for delta in (Fraction(1, 4 * 10**k) for k in range(3)):
        parts = [part.composition for part in implanted(g, delta)[2]]
        if spiked and parts[0].output_size == 1:
            parts[0] = with_spike(parts[0], delta)
        table = ec.factor_table(ec.compose(*map(ec.representations.fuse, reversed(parts))), BOX)
        weak[delta] = (table.regularizer("weak").upper, norm)
        full[delta] = (table.regularizer().upper, norm ** ec.complexity(G))
    yield from bounded_growth("δ", weak)
    yield from bounded_growth("δ", full)
