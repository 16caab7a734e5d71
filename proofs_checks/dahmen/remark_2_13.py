"""Remarks 2.13 and 2.14: the approximation classes are nested, and closed under sums and compositions.

Membership is a supremum over all N. What is checked is the inequality, for one N, from which each part follows.
It does not bound the seminorm itself, whose first few N may cost more.
"""

from collections.abc import Iterator
from fractions import Fraction

import sympy
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.chains import (
    DOUBLE,
    HEIGHTS,
    SCOPE,
    SYMMETRIC,
    UNIT,
    Chain,
    Heights,
    build,
    chains,
    gap,
    self_map,
)
from proofs_checks.dahmen.remark_2_7 import rescaled_composition

NONNEGATIVE, POSITIVE = ec.claims.NONNEGATIVE, ec.claims.POSITIVE
PAIRS = st.tuples(HEIGHTS, HEIGHTS)
PAIRS_SCOPE = "piecewise-linear self-maps of [0, 1] with one approximant each, searched; γ(N) = N^α"
FAR_APART = ([1, 1], [0, 0])


def weighted_distance(v: ec.Composition, G: ec.Composition, gamma: sympy.Expr, kind: str = "full") -> sympy.Expr:
    """γ(N)‖v − G‖ + 𝓡(g), whose infimum over G is γ(N)·K(v, N, 1/γ(N))."""
    return gamma * gap(v, G) + ec.regularizer(G, UNIT, kind).value


def approximated(pair: tuple[Heights, Heights]) -> tuple[ec.Composition, ec.Composition]:
    return self_map(pair[0]), ec.representations.with_linear_end(self_map(pair[1]))


@ec.claim(
    "dahmen.remark-2.13.eq-2.27",
    r"If $\gamma \le C \tilde\gamma$, then $\gamma \|v - G\| + |||G||| \le \max\{1, C\} (\tilde\gamma \|v - G\| + "
    r"|||G|||)$, so $\mathcal{A}^{\tilde\gamma,s} \subseteq \mathcal{A}^{\gamma,s}$",
    error=NONNEGATIVE,
    norm=NONNEGATIVE,
    slow=POSITIVE,
    fast=POSITIVE,
    C=POSITIVE,
    mutant={"least": 0},
)
def nested(
    error: sympy.Expr, norm: sympy.Expr, slow: sympy.Expr, fast: sympy.Expr, C: sympy.Expr, least: int = 1
) -> ec.claims.Comparison:
    ec.assume(slow <= C * fast)
    return ec.at_most(slow * error + norm, sympy.Max(least, C) * (fast * error + norm))


@ec.claim(
    "dahmen.remark-2.13",
    r"If $\gamma(N) \ge c_\gamma \gamma(2N)$, then $\mathcal{A}^{\gamma,s} + \mathcal{A}^{\gamma,s} \subset "
    r"\mathcal{A}^{\gamma,s}$: for one output, $E_{4N}(v + w) \le c_\gamma^{-2} (E_N(v) + E_N(w))$, where "
    r"$E_N(v) = \gamma(N) K_s(v, N, 1/\gamma(N))$",
    v=PAIRS,
    w=PAIRS,
    alpha=[1, 2],
    instances=[{"v": FAR_APART, "w": FAR_APART, "alpha": 1}],
    examples=16,
    scope=PAIRS_SCOPE,
    depends_on=["dahmen.remark-2.13.eq-2.27", "dahmen.eq-2.9.corrected", "dahmen.remark-2.7.eq-2.15.corrected"],
    mutant={"doublings": 1},
)
def sums(
    v: tuple[Heights, Heights], w: tuple[Heights, Heights], alpha: int, doublings: int = 2
) -> Iterator[ec.claims.Comparison]:
    growth, (first, G), (second, H) = ec.growth.algebraic(alpha), approximated(v), approximated(w)
    N, both = max(ec.complexity(G), ec.complexity(H), 1), ec.representations.add(G, H)
    claimed = (
        weighted_distance(first, G, growth(N)) + weighted_distance(second, H, growth(N))
    ) / growth.doubling**doublings
    yield ec.at_most(ec.complexity(both), 4 * N)
    yield ec.at_most(weighted_distance(first + second, both, growth(4 * N)), claimed)


@ec.claim(
    "dahmen.remark-2.14.members",
    r"$\mathfrak{C}_{N,s} \subset \mathcal{A}^{\gamma,s}$: indeed $|G|_{\mathcal{A}} \le \gamma(N) \|G\|_\infty + "
    r"\mathcal{R}(\mathbf{g})$",
    g=chains(),
    kind=["algebraic", "exponential"],
    instances=[{"g": DOUBLE, "kind": "algebraic"}],
    examples=16,
    scope=SCOPE,
    mutant={"share": 0},
)
def members(g: Chain, kind: str, share: int = 1) -> ec.claims.Comparison:
    G, growth = build(g), getattr(ec.growth, kind)(1)
    claimed = growth(ec.complexity(G)) * ec.norm(G, SYMMETRIC, "inf") + ec.regularizer(G, SYMMETRIC).value
    return ec.at_most(ec.growth.Approximants(G, [G], SYMMETRIC).seminorm_bound(growth), share * claimed)


@ec.claim(
    "dahmen.remark-2.14",
    r"If $\gamma(N) \ge c_\gamma \gamma(2N)$, then $\mathcal{A}^{\gamma,s}$ is closed under composition: with "
    r"$E_N(v) = \gamma(N) K_s(v, N, 1/\gamma(N))$, $E_{2N}(w \circ v) \le c_\gamma^{-1} (E_N(w) + E_N(w)^p E_N(v)) + "
    r"E_N(w) E_N(v)$, where $p = 2$ for (2.17) and $p = 1$ for the full regularizer",
    v=PAIRS,
    w=PAIRS,
    alpha=[1, 2],
    kind=["printed", "full"],
    instances=[{"v": ([0, 0], [0, 0]), "w": FAR_APART, "alpha": 3, "kind": "full"}],
    examples=20,
    scope=f"{PAIRS_SCOPE}; not the sentence on an outer function in the weak class",
    depends_on=[
        *("dahmen.remark-2.14.members", "dahmen.eq-2.10", "dahmen.remark-2.7.eq-2.16"),
        *("dahmen.eq-2.18.corrected", "dahmen.eq-2.24", "dahmen.eq-2.28.corrected"),
    ],
    mutant={"doublings": 0},
)
def compositions(
    v: tuple[Heights, Heights], w: tuple[Heights, Heights], alpha: int, kind: str, doublings: int = 1
) -> Iterator[ec.claims.Comparison]:
    growth, (inner, G), (outer, H) = ec.growth.algebraic(alpha), approximated(v), approximated(w)
    N = max(ec.complexity(G), ec.complexity(H), 1)
    both = rescaled_composition(G, H, ec.regularizer(H, UNIT, kind).value)
    of_v, of_w = weighted_distance(inner, G, growth(N), kind), weighted_distance(outer, H, growth(N), kind)
    claimed = (of_w + of_w ** (2 if kind == "printed" else 1) * of_v) / growth.doubling**doublings + of_w * of_v
    yield ec.at_most(ec.complexity(both), 2 * N)
    yield ec.at_most(weighted_distance(outer @ inner, both, growth(2 * N), kind), claimed)


@ec.claim(
    "dahmen.eq-2.28",
    r"If $\gamma \lesssim \tilde\gamma$, then $\|w\| / \tilde\gamma(N) + \|w\| \|v\| / \gamma(N) \le "
    r"c_\gamma^{-1} \|w\| (1 + \|v\|) / \gamma(2N)$",
    instances=[{"v": 1, "w": 1, "C": 2, "N": 1}],
    scope="γ̃(N) = N and γ = C·γ̃",
    erratum="proof step",
    stands="Remark 2.14 stands: only a constant is missing.",
)
def error_of_composition(v: int, w: int, C: int, N: int) -> ec.claims.Comparison:
    slow, fast = ec.growth.algebraic(1, C), ec.growth.algebraic(1)
    return ec.at_most(w / fast(N) + w * v / slow(N), w * (1 + v) / (slow.doubling * slow(2 * N)))


@ec.claim(
    "dahmen.eq-2.28.corrected",
    r"If $\gamma \le C \tilde\gamma$, the bound holds with $C + \|v\|$ in place of $1 + \|v\|$",
    v=NONNEGATIVE,
    w=NONNEGATIVE,
    C=POSITIVE,
    mutant={"share": Fraction(1, 2)},
)
def error_of_composition_corrected(
    v: sympy.Expr, w: sympy.Expr, C: sympy.Expr, share: Fraction = Fraction(1)
) -> ec.claims.Comparison:
    slow, fast, doubled, c = sympy.symbols("gamma gamma_tilde gamma_2N c", positive=True)
    ec.assume(slow <= C * fast)
    ec.assume(c * doubled <= slow)
    return ec.at_most(w / fast + w * v / slow, w * (share * C + v) / (c * doubled))


def takagi(terms: int) -> ec.Composition:
    """Σ tentᵏ(x)/2ᵏ over k ≤ terms, with every factor's norm at most 2. A factor holds tentᵏ/2ᵏ and the sum so far."""
    folds = [f"Min(x1, 1/{2**k} - x1)" for k in range(terms)]
    return build([[folds[0], "0"], *([fold, "x1 + x2"] for fold in folds[1:]), ["x1 + x2"]])


@ec.claim(
    "dahmen.eq-2.26.weak-class",
    r"The norm of the weak class does not bound the Lipschitz constant, even for $s = d_0 = 1$: $k$ terms of Takagi's "
    r"series have constant $k$ and $\|v\|_{\mathcal{A}^{\gamma,s}_{\mathcal{R}^\circ}} \le 3$",
    terms=range(1, 7),
    scope="up to 6 terms, with γ(N) = N/4",
    mutant={"kind": "full"},
)
def weak_class(terms: int, kind: str = "weak") -> Iterator[ec.claims.Comparison]:
    sums = [takagi(k + 1) for k in range(terms)]
    known = ec.growth.Approximants(sums[-1], sums, UNIT, kind=kind)
    yield ec.equals(ec.lipschitz(sums[-1], UNIT), terms)
    yield ec.at_most(known.norm_bound(ec.growth.algebraic(1, "1/4")), 3)
