"""Corollary 3.2: a spherical cap holds fewer than T almost orthogonal vectors."""

from collections.abc import Iterator

from sympy import Expr, Rational, sqrt

import exactcomp as ec
from proofs_checks.spoon.lemma_3_1 import ALMOST_ORTHOGONAL, admissible
from proofs_checks.spoon.shared.vectors import almost_orthogonal, assume_almost_orthogonal, combine, correlations


@ec.claim(
    "spoon.corollary-3.2",
    r"|\{j \in [n] : |\langle z_j, x\rangle| > 4T^{-1/2}\}| < T",
    instances=[
        {"n": 17, "T": 17, "theta": Rational(2), "signs": "+"},
        {"n": 20, "T": 18, "theta": Rational(2), "signs": "mixed"},
    ],
    scope="n unit vectors with all inner products ±T^−θ, and x the direction of the sum of 1, 2 or T of them",
    depends_on=["spoon.lemma-3.1"],
    mutant={"constant": 1},
    hypotheses=[ALMOST_ORTHOGONAL],
)
def corollary(n: int, T: int, theta: Expr, signs: str, constant: int = 4) -> Iterator[ec.claims.Comparison]:
    if n < T or T <= 16:
        ec.claims.vacuous("there are fewer than T vectors, or the cap is empty")
    eta = admissible(T, theta)
    assume_almost_orthogonal(z := almost_orthogonal(n, eta, signs), eta)
    for aimed in (1, 2, T):
        x = combine([1] * aimed, z[:aimed])
        inside = [value for value in correlations(x, z) if ec.at_least(value, constant / sqrt(T), strict=True)]
        yield ec.at_most(len(inside), T, strict=True)
