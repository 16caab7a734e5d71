"""Lemma 2.1: the error and the size of the network that comes from implanting each factor on its own."""

from fractions import Fraction
from functools import cache

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared import errata
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, Chain, any_network_size, build, tail_constant
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, ON_BOXES
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth

# Each factor maps this box into itself with room for its error, so all the norms can be taken on it.
BOX = (-1, 1)
CHAINS = [
    [["x1**2/2"], ["3*x1/2"]],
    [["sin(3*x1)/2"], ["x1**2 - 1/2"], ["x1"]],
    [["cos(2*x1)/2", "x1**2/2"], ["Max(x1, x2)**2/2"], ["2*x1"]],
]
DELTAS = [Fraction(1, 4), Fraction(1, 30)]
SCOPE = "3 chains of smooth factors on [−1, 1]; the first factor gets the tolerance δ, the second δ/2"
STANDS = "Theorem 2.15 stands for small ε, where its bound has a constant."


@cache
def implant(factor: ec.Composition, delta: Fraction) -> ec.Approximation:
    return ec.implant(factor, BOX, delta, products=True)


@cache
def factors_of(chain: tuple[tuple[str, ...], ...]) -> list[ec.Composition]:
    return build(chain).layered()


def implanted(g: Chain, delta: Fraction) -> tuple[list[ec.Composition], list[Fraction], list[ec.Approximation]]:
    """The factors, the tolerances of all but the last, which stays as it is, and the networks."""
    factors = factors_of(tuple(map(tuple, g)))
    tolerances = [delta / 2**j for j in range(len(factors) - 1)]
    return factors, tolerances, list(map(implant, factors, [*tolerances, delta]))


@ec.claim(
    "dahmen.lemma-2.1.error",
    r"\|G - \mathcal{N}\|_\infty \le \delta_n + \sum_{j < n} \delta_j L_{[n,j+1]}",
    g=CHAINS,
    delta=DELTAS,
    scope=SCOPE,
    depends_on=["dahmen.remark-2.1", "dahmen.proposition-2.2.accuracy"],
    hypotheses=[r"each factor but the last maps $[-1, 1]^d$ into itself with room for its error, and $\delta_n = 0$"],
    mutant={"coarser": 5},
)
def error(g: Chain, delta: Fraction, coarser: int = 1) -> ec.claims.Comparison:
    factors, tolerances, _ = implanted(g, delta)
    networks = implanted(g, coarser * delta)[2]
    network = ec.compose(*(part.composition for part in reversed(networks)))
    claimed = sum(tolerance * tail_constant(factors[j + 1 :], BOX) for j, tolerance in enumerate(tolerances))
    return ec.at_most(ec.representations.distance(build(g), network, BOX, tolerance=ROUGHLY), claimed)


def size_rate(G: ec.Composition, norm: sympy.Expr, delta: Fraction) -> sympy.Expr:
    s = max(ec.sparsity(G), 1)
    return ec.complexity(G) * norm**s * sympy.S(delta) ** -s * abs(sympy.log(delta, 2))


@ec.claim(
    "dahmen.lemma-2.1.size",
    r"\#\mathcal{N} \le N |||G|||_{N,s}^s \max_j \delta_j^{-s} |\log_2 \delta_j|",
    instances=[{"g": [["2*x1"]], "delta": 1}],
    depends_on=["dahmen.proposition-2.2.size", "dahmen.remark-2.4", "dahmen.proposition-2.9.dimensions"],
    erratum="missing hypothesis",
    cause=errata.VANISHING_LOGARITHM,
    stands=STANDS,
    argument=r"A network without weights is 0, which is not within $\delta$ of $G$.",
)
def size(g: Chain, delta: Fraction) -> ec.claims.Comparison:
    G = build(g)
    return ec.at_most(any_network_size(G, delta), size_rate(G, ec.regularizer(G, UNIT, "printed").upper, delta))


@ec.claim(
    "dahmen.lemma-2.1.size.corrected",
    r"$\#\mathcal{N} \le C N \mathcal{R}(\mathbf{g})^s \max_j \delta_j^{-s} |\log_2 \delta_j|$, where $C$ depends on "
    r"$s$ and on the sides of the factors' boxes",
    g=CHAINS,
    scope=f"{SCOPE}; δ from 1/4 to 1/4,000, and {GROWTH_SCOPE}",
    hypotheses=[r"$\delta_j \le 1/2$", "no component is constant", FULL_REGULARIZER, ON_BOXES],
    depends_on=[
        *("dahmen.proposition-2.2.size.corrected", "dahmen.remark-2.4"),
        "dahmen.proposition-2.9.dimensions.corrected",
    ],
    mutant={"power": 1},
)
def size_corrected(g: Chain, power: int = 0) -> list[ec.claims.Comparison]:
    """The mutant repeats each implant δ^−power times."""
    G = build(g)
    norm = ec.regularizer(G, BOX, tolerance=ROUGHLY).lower
    samples = {}
    for delta in (Fraction(1, 4 * 10**k) for k in range(4)):
        _, tolerances, networks = implanted(g, delta)
        samples[delta] = (sum(part.weights for part in networks) / delta**power, size_rate(G, norm, min(tolerances)))
    return bounded_growth("δ", samples)


@ec.claim(
    "dahmen.lemma-2.1.eq-2.35",
    r"\#\mathcal{N} \le \sum_{j < n} \|g^j\|_{\mathrm{Lip}}^s d_j \delta_j^{-s} |\log_2 \delta_j|",
    instances=[{"g": [["Abs(x1)/3"], ["x1"]], "delta": Fraction(1, 2)}],
    scope="on [−1, 1]",
    argument="The network keeps the last factor, and so has at least its weights.",
    erratum="false",
    cause=errata.UNNAMED_CONSTANT,
    corrected="dahmen.lemma-2.1.size.corrected",
    stands="Theorem 2.15 stands: this bound lacks only a constant and the weights of the last factor.",
)
def size_by_factor(g: Chain, delta: Fraction) -> ec.claims.Comparison:
    G = build(g)
    *rows, last = ec.factor_table(G, BOX)
    norms = (max(row.sup_norm.upper, row.lipschitz.upper) for row in rows)
    costs = ((norm / delta) ** ec.sparsity(G) * row.outputs for norm, row in zip(norms, rows, strict=True))
    return ec.at_most(ec.Bounds(last.cost, sympy.oo), sum(costs) * abs(sympy.log(delta, 2)))
