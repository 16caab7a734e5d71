"""Lemma 4.4: H_{m,k} holds a large almost orthogonal set."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, Rational, S, ceiling, floor

import exactcomp as ec
from proofs_checks.spoon.lemma_4_2 import UNIT
from proofs_checks.spoon.lemma_4_3 import EXPONENTS, FIFTHS, SIXTHS, size_bound
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.vectors import cosine

LEVELS = [
    {"m": 32, "k": 1, **FIFTHS},
    {"m": 10**3, "k": 2, **SIXTHS},
    {"m": 10**6, "k": 5, "alpha": Rational(2, 5), "beta": Rational(1, 6)},
    {"m": 10**6, "k": 6, **FIFTHS},
]
SCOPE = "the polynomial family, m ≤ 10⁶ and k ≤ 6: a closest pair and the last member"
CLOSEST_PAIR = "By Lemma 4.2 no two members are closer than two whose sets share the most points."


def some_members(V: ec.spoon.Level) -> list[ec.Composition]:
    """Three members, two of which are at the smallest angle."""
    return [V[i] for i in {*V.family.closest_pair, V.size - 1}]


@ec.claim(
    "spoon.lemma-4.4.eq-9",
    r"\max_{h \ne h'} \frac{|\langle h, h'\rangle|}{\|h\| \|h'\|} \le 2m^{k(\beta - \alpha)} \text{ for large } m",
    instances=LEVELS,
    scope=SCOPE,
    depends_on=["spoon.lemma-4.2.inner-product", "spoon.lemma-4.3", "spoon.lemma-4.4.floor"],
    argument=CLOSEST_PAIR,
    hypotheses=[EXPONENTS],
    mutant=[{"constant": 1}, {"layers": 1}],
)
def eq_9(m: int, k: int, alpha: Expr, beta: Expr, constant: int = 2, layers: int | None = None) -> ec.claims.Comparison:
    ec.assume(m >= 2 ** ((k + 1) / alpha), label=r"$m \ge 2^{(k+1)/\alpha}$")
    members = some_members(ec.spoon.level(m, layers or k, alpha, beta, 1))
    computed = max(cosine(f, g, UNIT) for f, g in combinations(members, 2))
    return ec.at_most(computed, constant * m ** (k * (beta - alpha)))


@ec.claim(
    "spoon.lemma-4.4.eq-10",
    r"|H_{m,k,\alpha,\beta}| \ge \frac{1}{2k} m^{(1/2 - \alpha) m^\beta} \text{ for large } m",
    instances=LEVELS,
    scope="the polynomial family, m ≤ 10⁶ and k ≤ 6: its size, and that three of its members differ",
    depends_on=["spoon.lemma-4.3", "spoon.lemma-4.4.rounding"],
    argument="By Lemma 4.2 different sets give different functions.",
    mutant={"power": 7},
)
def eq_10(m: int, k: int, alpha: Expr, beta: Expr, power: int = 1) -> Iterator[ec.claims.Comparison]:
    V = ec.spoon.level(m, k, alpha, beta, 1)
    yield ec.at_least(V.size, size_bound(m, alpha, beta) ** power / (2 * k))
    yield ec.at_least([ec.norm(f - g, UNIT) for f, g in combinations(some_members(V), 2)], 0, strict=True)


@ec.claim(
    "spoon.lemma-4.4.sharp",
    r"The tuples $(S, \dots, S)$, $S \in Q$, give $|Q| \ge m^{(1/2 - \alpha) m^\beta}$ functions, with no factor "
    r"$\frac{1}{2k}$, and coherence at most $(\lfloor m^\beta \rfloor/\lfloor m^\alpha \rfloor)^k$",
    instances=[{"m": m, "k": k, **FIFTHS} for m, k in ((2, 1), (7, 3), (16, 2))],
    scope="the whole Gram matrix, for m ≤ 16 and k ≤ 3",
    depends_on=["spoon.lemma-4.2.inner-product", "spoon.lemma-4.3"],
    mutant={"extra": 1},
)
def sharp(m: int, k: int, alpha: Expr, beta: Expr, extra: int = 0) -> Iterator[ec.claims.Comparison]:
    Q = ec.spoon.family(m, alpha, beta)
    gram = ec.gram([ec.spoon.element(m, [support] * k) for support in Q], UNIT)
    squared = max(gram[i, j] ** 2 / (gram[i, i] * gram[j, j]) for i, j in combinations(range(len(Q)), 2))
    yield ec.at_most(squared, (floor(m**beta) / floor(m**alpha)) ** (2 * (k + extra)), label="squared coherence")
    yield ec.at_least(len(Q), size_bound(m, alpha, beta), label="size")


@ec.claim(
    "spoon.lemma-4.4.floor",
    r"\lfloor x \rfloor^k \ge x^k/2 \text{ for } x = m^\alpha \ge 2^{k+1}",
    k=ec.claims.NATURAL,
    x=ec.claims.POSITIVE,
    mutant={"share": Rational(9, 10)},
)
def floor_power(k: Expr, x: Expr, share: Expr = S.Half) -> ec.claims.Comparison:
    ec.assume(x >= 2 ** (k + 1))
    return ec.at_least((1 - 1 / x) ** k, share, label="with x − 1 for ⌊x⌋, divided by xᵏ")


@ec.claim(
    "spoon.lemma-4.4.rounding",
    r"The largest whole $n$ with $n(1 + k|Q|^{k-1}) \le |Q|^k$ is at least $\frac{1}{2k} m^{(1/2 - \alpha) m^\beta}$",
    instances=[{"m": 25**5, "k": 1, **FIFTHS}],
    scope="a part of the polynomial family with just the 5²⁵ sets that Lemma 4.3 promises at m = 25⁵",
    erratum="proof step",
    cause=errata.ROUNDED_COUNT,
    corrected="spoon.lemma-4.4.sharp",
    stands="Lemma 4.4 stands, even without the factor 1/(2k). The step falls short by at most 1/2, at k = 1 and for "
    "an odd |Q| with no set to spare.",
)
def rounding(m: int, k: int, alpha: Expr, beta: Expr) -> ec.claims.Comparison:
    promised = size_bound(m, alpha, beta)
    sets = ceiling(promised)
    ec.assume(sets <= ec.spoon.family(m, alpha, beta).size, label="some $Q$ of Lemma 4.3 has so many sets")
    largest = sets**k // (1 + k * sets ** (k - 1))
    return ec.at_least(largest - promised / (2 * k), 0, label="n less the bound of (10)")
