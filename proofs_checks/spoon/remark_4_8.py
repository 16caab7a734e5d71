"""Remark 4.8: with μ = √k the two rates of Proposition 4.6 drift apart without bound."""

from collections.abc import Iterator

from sympy import Expr, S, Symbol, limit, oo, sqrt

import exactcomp as ec
from proofs_checks.spoon.lemma_4_3 import FIFTHS
from proofs_checks.spoon.proposition_4_6 import EVERY_DICTIONARY, SETTING, network_rate, riesz_rate


@ec.claim(
    "spoon.remark-4.8",
    r"For $\mu = \sqrt{k}$ and $k \to \infty$, $\gamma^{\mathcal{N}} \to \infty$ and "
    r"$\lim \gamma^{\mathrm{Riesz}} \le \frac12$, in finite form: both bounds of Proposition 4.6 hold at that $\mu$",
    instances=[{"k": k, **FIFTHS} for k in (4, 7, 16)],
    scope="k ≤ 16, with 45k weights for the networks and m = 10⁹ for the dictionaries",
    depends_on=[
        "spoon.remark-4.8.limits",
        "spoon.remark-4.8.infimum",
        "spoon.proposition-4.6.network-rate",
        "spoon.proposition-4.6.riesz-rate",
    ],
    mutant=[{"gain": S.Half}, {"excess": -S.Half}],
    hypotheses=SETTING,
    argument=EVERY_DICTIONARY,
)
def remark(k: int, alpha: Expr, beta: Expr, gain: Expr = 0, excess: Expr = S.Half) -> Iterator[object]:
    yield from network_rate(45 * k, k, alpha, beta, sqrt(k), gain)
    yield from riesz_rate(10**9, k, alpha, beta, sqrt(k), excess)


@ec.claim(
    "spoon.remark-4.8.limits",
    r"\lim_{k \to \infty} \frac{\sqrt{k}}{\alpha} = \infty, \quad "
    r"\lim_{k \to \infty} \Big(\frac12 + \frac{\sqrt{k}}{k(\alpha - \beta)}\Big) = \frac12",
    beta=ec.claims.POSITIVE,
    difference=ec.claims.POSITIVE,
    scope="the limits of the two bounds of Proposition 4.6, for all β > 0 and α = β + difference",
    mutant={"power": 1},
)
def limits(beta: Expr, difference: Expr, power: Expr = S.Half) -> Iterator[ec.claims.Comparison]:
    k = Symbol("k", positive=True)
    alpha = beta + difference
    yield ec.equals(limit(k**power / alpha, k, oo), oo, label="networks")
    yield ec.equals(limit(S.Half + k**power / (k * (alpha - beta)), k, oo), S.Half, label="dictionaries")


@ec.claim(
    "spoon.remark-4.8.infimum",
    r"For every $\gamma > 0$, the infimum of $\frac12 + \frac{\mu}{k(\alpha - \beta)}$ over $\mu > \gamma\alpha$ "
    r"and $k$ is at most $\frac12$",
    gamma=ec.claims.POSITIVE,
    beta=ec.claims.POSITIVE,
    difference=ec.claims.POSITIVE,
    scope="the limit in k at μ = 2γα, for all β > 0 and α = β + difference",
    mutant={"power": 0},
)
def infimum(gamma: Expr, beta: Expr, difference: Expr, power: int = 1) -> ec.claims.Comparison:
    k = Symbol("k", positive=True)
    mu = 2 * gamma * (beta + difference)
    return ec.at_most(limit(S.Half + mu / (k**power * difference), k, oo), S.Half)
