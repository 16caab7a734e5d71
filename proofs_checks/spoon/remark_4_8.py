"""Remark 4.8: with μ = √k the two rates of Proposition 4.6 drift apart without bound."""

from collections.abc import Iterator

from sympy import Expr, S, Symbol, limit, oo

import exactcomp as ec


@ec.claim(
    "spoon.remark-4.8",
    r"\lim_{k \to \infty} \frac{\sqrt{k}}{\alpha} = \infty, \quad "
    r"\lim_{k \to \infty} \Big(\frac12 + \frac{\sqrt{k}}{k(\alpha - \beta)}\Big) = \frac12",
    beta=ec.claims.POSITIVE,
    difference=ec.claims.POSITIVE,
    scope="the limits of the two bounds of Proposition 4.6, for all β > 0 and α = β + difference",
    depends_on=["spoon.proposition-4.6.network-rate", "spoon.proposition-4.6.riesz-rate"],
    mutant={"power": 1},
)
def remark(beta: Expr, difference: Expr, power: Expr = S.Half) -> Iterator[ec.claims.Comparison]:
    k, alpha = Symbol("k", positive=True), beta + difference
    yield ec.claims.holds(limit(k**power / alpha, k, oo) is oo, label="networks")
    yield ec.equals(limit(S.Half + k**power / (k * (alpha - beta)), k, oo), S.Half, label="dictionaries")
