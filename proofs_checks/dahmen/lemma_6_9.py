"""Lemma 6.9: compositions from compact classes form a compact class."""

from collections.abc import Iterator
from fractions import Fraction

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import HEIGHTS, UNIT, Heights, gap, self_map


def nearest_in_net(g: ec.Composition, q: int) -> ec.Composition:
    """One of the (q + 1)^(q + 1) interpolants with nodes and values on the grid of spacing 1/q."""
    return self_map([Fraction(int((2 * q * g(Fraction(k, q)) + 1) // 2), q) for k in range(q + 1)])


@ec.claim(
    "dahmen.lemma-6.9",
    "Compositions from compact classes are totally bounded. For self-maps of $[0, 1]$ with constant at "
    r"most $B$, the compositions from a finite net of mesh $1/q$ come within $\frac{B + 1}{2q} \sum_{j < "
    "n} B^j$",
    factors=st.lists(HEIGHTS, min_size=1, max_size=3),
    q=[1, 2, 7, 25],
    instances=[{"factors": [[Fraction(1, 2)] * 2], "q": 1}, {"factors": [[Fraction(1, 4)] * 2], "q": 25}],
    examples=32,
    scope="up to 3 piecewise-linear factors, searched",
    argument="The lemma also needs the class to be closed, which follows from the continuity of composition and "
    "is not checked.",
    depends_on=["dahmen.remark-2.1"],
    mutant=[{"share": Fraction(99, 100)}, {"finest": 2}],
)
def finite_net(
    factors: list[Heights], q: int, share: Fraction = Fraction(1), finest: int = 25
) -> Iterator[ec.claims.Comparison]:
    exact = list(map(self_map, factors))
    B = max(ec.lipschitz(g, UNIT).value for g in exact)
    computed = gap(ec.compose(*exact), ec.compose(*(nearest_in_net(g, min(q, finest)) for g in exact)))
    yield ec.at_most(computed, share * (B + 1) / (2 * q) * sum(B**j for j in range(len(exact))))
