"""Remark 2.14: the approximation classes hold ℭ and are closed under composition, checked for one N as Remark 2.13."""

from collections.abc import Iterator

import exactcomp as ec
from proofs_checks.dahmen.remark_2_7 import rescaled_composition
from proofs_checks.dahmen.remark_2_13 import FAR_APART, PAIRS, PAIRS_SCOPE, approximated, weighted_distance
from proofs_checks.dahmen.shared.chains import DOUBLE, SCOPE, SYMMETRIC, UNIT, Chain, Heights, build, chains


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
