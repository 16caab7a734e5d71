"""Lemma B.3: a unit sum of M atoms of a c-Riesz dictionary is close to one of them."""

from hypothesis import strategies as st
from sympy import Expr, Rational, sqrt

import exactcomp as ec
from proofs_checks.spoon.shared.vectors import almost_orthogonal, assume_riesz, combine, correlations


@ec.claim(
    "spoon.lemma-B.3",
    r"\max_j |\langle x, \varphi_j\rangle| \ge \sqrt{c/M}",
    coefficients=st.lists(st.sampled_from([1, -1, 2, 0, 1000]), min_size=1, max_size=4),
    eta=[0, Rational(1, 4)],
    signs=["+", "-", "mixed"],
    instances=[{"coefficients": [1, 1, 1], "eta": eta, "signs": "-"} for eta in (0, Rational(1, 4))],
    examples=36,
    scope="M ≤ 4 atoms with all inner products ±η, searched; equal coefficients give equality",
    mutant={"factor": Rational(101, 100)},
    hypotheses=[r"$x$ is a unit vector in the span of $M$ atoms of a $c$-Riesz dictionary"],
)
def lemma(coefficients: list[int], eta: Expr, signs: str, factor: Expr = 1) -> ec.claims.Comparison:
    ec.assume(any(coefficients), label=r"$x \ne 0$")
    M = len(coefficients)
    atoms = almost_orthogonal(M, eta, signs)
    c = 1 - (min(1, M - 1) if signs == "+" else M - 1) * Rational(eta)
    assume_riesz(atoms, c)
    x = combine(coefficients, atoms)
    return ec.at_least(max(correlations(x, atoms)), factor * sqrt(c / M))
