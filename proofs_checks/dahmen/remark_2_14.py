"""Remark 2.14: the approximation classes hold ℭ and are closed under composition, checked for one N as Remark 2.13."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from math import prod

import exactcomp as ec
from proofs_checks.dahmen.remark_2_7 import rescaled_composition
from proofs_checks.dahmen.remark_2_13 import FAR_APART, MEMBERSHIP, PAIRS, PAIRS_SCOPE, approximated, weighted_distance
from proofs_checks.dahmen.shared.chains import (
    DETOUR,
    DOUBLE,
    SCOPE,
    SYMMETRIC,
    UNIT,
    Chain,
    Heights,
    build,
    chains,
    with_detour,
)
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, LITERAL_COUNT, ON_BOXES


@ec.claim(
    "dahmen.remark-2.14.members",
    r"$\mathfrak{C}_{N,s} \subset \mathcal{A}^{\gamma,s}$: indeed $|G|_{\mathcal{A}} \le "
    r"\gamma(\sum_j d_{j-1} d_j) \|G\|_\infty + \prod_j \max\{1, \|g^j\|_{\mathrm{Lip}}\}$",
    g=chains(),
    kind=["algebraic", "exponential"],
    instances=[{"g": DOUBLE, "kind": "algebraic"}],
    examples=16,
    scope=SCOPE,
    hypotheses=[FULL_REGULARIZER, ON_BOXES],
    depends_on=["dahmen.definition-2.3", "dahmen.remark-2.1"],
    mutant=[DETOUR, {"offset": Fraction(1, 10**6)}],
)
def members(g: Chain, kind: str, detour: bool = False, offset: Fraction = Fraction(0)) -> ec.claims.Comparison:
    """The left side is measured on the whole chain; the right side knows only the dimensions and single factors."""
    G = build(g)
    growth = getattr(ec.growth, kind)(1)
    graph = ec.pieces(G, SYMMETRIC)
    v = ec.interpolant(graph.xs, [height + offset for height in graph.ys])
    computed = ec.growth.Approximants(v, [with_detour(G, detour)], SYMMETRIC).seminorm_bound(growth)
    dense = sum(before * after for before, after in pairwise([1, *map(len, g)]))
    norms = [max(1, row.sup_norm.value, row.lipschitz.value) for row in ec.factor_table(G, SYMMETRIC)]
    return ec.at_most(computed, growth(dense) * max(map(abs, graph.ys)) + prod(norms))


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
    hypotheses=[LITERAL_COUNT, ON_BOXES],
    argument=MEMBERSHIP,
    depends_on=["dahmen.eq-2.10", "dahmen.remark-2.7.eq-2.16", "dahmen.eq-2.18", "dahmen.eq-2.24", "dahmen.eq-2.28"],
    mutant=[{"doublings": 0}, DETOUR],
)
def compositions(
    v: tuple[Heights, Heights],
    w: tuple[Heights, Heights],
    alpha: int,
    kind: str,
    doublings: int = 1,
    detour: bool = False,
) -> Iterator[ec.claims.Comparison]:
    growth = ec.growth.algebraic(alpha)
    inner, G = approximated(v)
    outer, H = approximated(w)
    N = max(ec.complexity(G), ec.complexity(H), 1)
    both = with_detour(rescaled_composition(G, H, ec.regularizer(H, UNIT, kind).value), detour)
    of_v = weighted_distance(inner, G, growth(N), kind)
    of_w = weighted_distance(outer, H, growth(N), kind)
    claimed = (of_w + of_w ** (2 if kind == "printed" else 1) * of_v) / growth.doubling**doublings + of_w * of_v
    yield ec.at_most(ec.complexity(both), 2 * N)
    yield ec.at_most(weighted_distance(outer @ inner, both, growth(2 * N), kind), claimed)
