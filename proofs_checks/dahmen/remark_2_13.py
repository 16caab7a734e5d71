"""Remark 2.13: the approximation classes are nested, and closed under sums.

Membership is a supremum over all N. What is checked is the inequality, for one N, from which each part follows.
It does not bound the seminorm itself, whose first few N may cost more.
"""

from collections.abc import Iterator

import sympy
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import HEIGHTS, UNIT, Heights, gap, self_map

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
