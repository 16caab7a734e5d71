"""Remark 2.13: the approximation classes are nested, and closed under sums.

Membership is a supremum over all N. For sums, what is checked is the inequality for one N from which it follows.
That does not bound the seminorm itself, whose first few N may cost more.
"""

from collections.abc import Iterator

import sympy
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.approximants import FAMILY, FAMILY_SCOPE, family
from proofs_checks.dahmen.shared.chains import DETOUR, HEIGHTS, UNIT, Heights, gap, self_map, with_detour
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, LITERAL_COUNT

PAIRS = st.tuples(HEIGHTS, HEIGHTS)
PAIRS_SCOPE = "piecewise-linear self-maps of [0, 1] with one approximant each, searched; γ(N) = N^α"
FAR_APART = ([1, 1], [0, 0])
MEMBERSHIP = (
    "The inequality is checked for given approximants. It passes to the infima, and membership follows "
    "because the terms for the N in between, and for the first few N, are larger by a bounded factor."
)


def weighted_distance(v: ec.Composition, G: ec.Composition, gamma: sympy.Expr, kind: str = "full") -> sympy.Expr:
    """γ(N)‖v − G‖ + 𝓡(g), whose infimum over G is γ(N)·K(v, N, 1/γ(N))."""
    return gamma * gap(v, G) + ec.regularizer(G, UNIT, kind).value


def approximated(pair: tuple[Heights, Heights]) -> tuple[ec.Composition, ec.Composition]:
    return self_map(pair[0]), ec.representations.with_linear_end(self_map(pair[1]))


@ec.claim(
    "dahmen.remark-2.13.eq-2.27",
    r"If $\gamma \le C \tilde\gamma$, then $|v|_{\mathcal{A}^{\gamma,s}} \le \max\{1, C\} "
    r"|v|_{\mathcal{A}^{\tilde\gamma,s}}$",
    C=["1/8", "1", "8"],
    orders=[(1, 1), (1, 3), (3, 3)],
    scope=f"{FAMILY_SCOPE}; γ(N) = C·N^α and γ̃(N) = N^β for pairs α ≤ β",
    hypotheses=[FULL_REGULARIZER, FAMILY],
    mutant=[{"least": 0}, {"reverse": True}],
)
def nested(C: str, orders: tuple[int, int], least: int = 1, reverse: bool = False) -> ec.claims.Comparison:
    slow, fast = sorted(orders, reverse=reverse)
    _, known = family()
    claimed = max(least, sympy.Rational(C)) * known.seminorm_bound(ec.growth.algebraic(fast))
    return ec.at_most(known.seminorm_bound(ec.growth.algebraic(slow, C)), claimed)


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
    hypotheses=[FULL_REGULARIZER, LITERAL_COUNT],
    argument=MEMBERSHIP,
    depends_on=[nested, "dahmen.eq-2.9", "dahmen.remark-2.7.eq-2.15"],
    mutant=[{"doublings": 1}, DETOUR],
)
def sums(
    v: tuple[Heights, Heights], w: tuple[Heights, Heights], alpha: int, doublings: int = 2, detour: bool = False
) -> Iterator[ec.claims.Comparison]:
    growth = ec.growth.algebraic(alpha)
    first, G = approximated(v)
    second, H = approximated(w)
    N = max(ec.complexity(G), ec.complexity(H), 1)
    both = with_detour(ec.representations.add(G, H), detour)
    claimed = (
        weighted_distance(first, G, growth(N)) + weighted_distance(second, H, growth(N))
    ) / growth.doubling**doublings
    yield ec.at_most(ec.complexity(both), 4 * N)
    yield ec.at_most(weighted_distance(first + second, both, growth(4 * N)), claimed)
