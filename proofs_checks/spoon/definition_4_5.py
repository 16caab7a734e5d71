"""Definition 4.5: the levels V_m(k, α, β, μ) meet the three conditions on a (μ, k(α − β))-SPOON."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, Rational, sqrt

import exactcomp as ec
from proofs_checks.spoon.lemma_4_2 import UNIT
from proofs_checks.spoon.lemma_4_3 import EXPONENTS
from proofs_checks.spoon.lemma_4_4 import CLOSEST_PAIR, LEVELS, SCOPE, some_members
from proofs_checks.spoon.shared.vectors import cosine


@ec.claim(
    "spoon.definition-4.5",
    r"|V_m| \ge 2^{m^\beta}, \quad \|v\| = m^{-\mu}, \quad "
    r"\frac{|\langle v, v'\rangle|}{\|v\| \|v'\|} \le 2m^{-k(\alpha - \beta)} \text{ for large } m",
    instances=[{**level, "mu": mu} for level, mu in zip(LEVELS, (1, Rational(1, 3), sqrt(5), 2), strict=True)],
    scope=SCOPE,
    depends_on=["spoon.lemma-4.2.norm", "spoon.lemma-4.4.eq-9", "spoon.lemma-4.4.eq-10"],
    hypotheses=[EXPONENTS, r"$\mu > 0$"],
    argument=CLOSEST_PAIR,
    mutant=[{"extra": 1}, {"layers": 1}],
)
def definition(
    m: int, k: int, alpha: Expr, beta: Expr, mu: Expr, extra: int = 0, layers: int | None = None
) -> Iterator[ec.claims.Comparison]:
    V = ec.spoon.level(m, layers or k, alpha, beta, mu)
    members = some_members(V)
    coherence = max(cosine(v, w, UNIT) for v, w in combinations(members, 2))
    yield ec.at_least(V.size, 2 ** (m**beta), label="size")
    yield ec.equals([ec.norm(v, UNIT) for v in members], Rational(m) ** -mu, label="norm")
    yield ec.at_most(coherence, 2 * m ** (-(k + extra) * (alpha - beta)), label="coherence")
    yield ec.equals(coherence, V.coherence, label="V.coherence")
