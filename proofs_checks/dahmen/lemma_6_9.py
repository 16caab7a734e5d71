"""Lemma 6.9, Proposition 2.9 and Remark 2.11: compactness."""

from collections.abc import Iterator
from fractions import Fraction

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.chains import HEIGHTS, SCOPE, UNIT, Chain, Heights, build, chains, gap, self_map


def nearest_in_net(g: ec.Composition, q: int) -> ec.Composition:
    """One of the (q + 1)^(q + 1) interpolants with nodes and values on the grid of spacing 1/q."""
    return self_map([Fraction(int((2 * q * g(Fraction(k, q)) + 1) // 2), q) for k in range(q + 1)])


@ec.claim(
    "dahmen.lemma-6.9",
    r"Compositions from compact classes form a compact class. For self-maps of $[0, 1]$ with constant at most $B$, the "
    r"compositions from a finite net of mesh $1/q$ come within $\frac{B + 1}{2q} \sum_{j < n} B^j$",
    factors=st.lists(HEIGHTS, min_size=1, max_size=3),
    q=[1, 2, 7, 25],
    instances=[{"factors": [[Fraction(1, 2)] * 2], "q": 1}],
    examples=32,
    scope="the finite nets that make the class totally bounded, for up to 3 factors; not that it is closed",
    depends_on=["dahmen.remark-2.1"],
    mutant={"share": Fraction(99, 100)},
)
def finite_net(factors: list[Heights], q: int, share: Fraction = Fraction(1)) -> Iterator[ec.claims.Comparison]:
    exact = list(map(self_map, factors))
    B = max(ec.lipschitz(g, UNIT).value for g in exact)
    computed = gap(ec.compose(*exact), ec.compose(*(nearest_in_net(g, q) for g in exact)))
    yield ec.at_most(computed, share * (B + 1) / (2 * q) * sum(B**j for j in range(len(exact))))


def with_constants(width: int) -> ec.Composition:
    """The identity, through a hidden layer that is constant but for one component."""
    return ec.affine([[1] + [0] * (width - 1)]) @ ec.affine([[1]] + [[0]] * (width - 1))


@ec.claim(
    "dahmen.proposition-2.9.dimensions",
    r"The complexity bounds the dimensions, $\sum_j d_j \le \mathfrak{N}(\mathbf{g})$, so that there are finitely many "
    r"dimension vectors (also used for Lemma 2.1)",
    width=range(1, 5),
    erratum="proof step",
    stands="Proposition 2.9 and Lemma 2.1 stand: constant components can be folded into the next factor.",
)
def dimensions(width: int) -> ec.claims.Comparison:
    G = with_constants(width)
    return ec.at_most(sum(ec.representations.dimensions(G)[1:]), ec.complexity(G))


@ec.claim(
    "dahmen.proposition-2.9.dimensions.corrected",
    r"If no component is constant, $\sum_j d_j \le \mathfrak{N}(\mathbf{g})$",
    g=chains(2, 2),
    instances=[{"g": [["x1", "x2"]]}],
    examples=30,
    scope=SCOPE,
    mutant={"less": 1},
)
def dimensions_corrected(g: Chain, less: int = 0) -> ec.claims.Comparison:
    G = build(g, 2)
    return ec.at_most(sum(ec.representations.dimensions(G)[1:]), ec.complexity(G) - less)


ec.claims.not_checkable(
    "dahmen.proposition-2.9",
    r"$\mathfrak{C}_{N,s}(B)$ is compact in $L_\infty(D)$, and a minimizing representation exists",
    reason="That every sequence has a limit point in the class is a statement about infinitely many functions.",
    depends_on=["dahmen.lemma-6.9", "dahmen.proposition-2.9.dimensions.corrected"],
)
ec.claims.not_checkable(
    "dahmen.remark-2.11",
    r"The balls $\mathcal{K}_{\gamma,s,\mathcal{R}^\circ}(B)$ are compact",
    reason="It is a diagonal argument over infinitely many functions, each with a norm that is a supremum over all N.",
    depends_on=["dahmen.proposition-2.9", "dahmen.eq-2.24", "dahmen.lemma-6.9"],
)
