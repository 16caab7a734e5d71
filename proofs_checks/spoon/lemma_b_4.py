"""Lemma B.4: a subspace of dimension d < k is far from one of k orthogonal vectors of norm δ."""

from hypothesis import strategies as st
from sympy import Expr, Matrix, Rational, S, sqrt

import exactcomp as ec
from proofs_checks.spoon.shared.vectors import BOX, vector

BASES = st.lists(st.lists(st.integers(-2, 2), min_size=5, max_size=5), min_size=1, max_size=3)
SCOPE = "k ≤ 4 and subspaces of ℝ⁵, searched; subspaces spanned by the indicators of equal blocks"
SETTING = r"$f_1, \dots, f_k$ are orthogonal and of norm $\delta$"
BLOCKS = [
    {"basis": [[int(j * d // k == block) for j in range(k)] for block in range(d)], "k": k, "delta": delta}
    for d, k, delta in ((1, 2, 1), (2, 4, 0), (3, 6, Rational(1, 3)), (1, 16, 5))
]


def greatest_distance(basis: list[list[int]], k: int, delta: Expr) -> Expr:
    ec.assume(Matrix(basis).rank() == len(basis) < k, label="the subspace $S$ has the dimension $d < k$")
    spanning = list(map(vector, basis))
    return sqrt(max(ec.project(vector([0] * j + [delta]), spanning, BOX).error ** 2 for j in range(k)))


@ec.claim(
    "spoon.lemma-B.4",
    r"\max_j \min_{s \in S} \|f_j - s\| \ge \delta (1 - \sqrt{d/k})",
    basis=BASES,
    k=[2, 4],
    delta=[Rational(3, 2)],
    instances=BLOCKS,
    examples=20,
    scope=SCOPE,
    mutant={"power": 2},
    hypotheses=[SETTING],
)
def lemma(basis: list[list[int]], k: int, delta: Expr, power: Expr = S.Half) -> ec.claims.Comparison:
    return ec.at_least(greatest_distance(basis, k, delta), delta * (1 - Rational(len(basis), k) ** power))


@ec.claim(
    "spoon.lemma-B.4.sharp",
    r"$\max_j \min_{s \in S} \|f_j - s\| \ge \delta \sqrt{1 - d/k}$, with equality if the indicators of $d$ equal "
    r"blocks span $S$",
    basis=BASES,
    k=[2, 4],
    delta=[Rational(3, 2)],
    instances=[{**instance, "equal_blocks": True} for instance in BLOCKS],
    examples=20,
    scope=SCOPE,
    mutant={"extra": 1},
    hypotheses=[SETTING],
)
def sharp(
    basis: list[list[int]], k: int, delta: Expr, equal_blocks: bool = False, extra: int = 0
) -> ec.claims.Comparison:
    compare = ec.equals if equal_blocks else ec.at_least
    return compare(greatest_distance(basis, k, delta), delta * sqrt(1 - Rational(len(basis), k + extra)))
