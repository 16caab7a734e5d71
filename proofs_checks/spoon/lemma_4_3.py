"""Lemma 4.3: many sets of size a = ⌊m^α⌋ in [m] meet pairwise in at most m^β points."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from math import comb, factorial, perm

from sympy import Expr, Rational, S, ceiling

import exactcomp as ec

FIFTHS = {"alpha": Rational(2, 5), "beta": Rational(1, 5)}
SIXTHS = {"alpha": Rational(1, 3), "beta": Rational(1, 6)}
EXPONENTS = r"$0 < \beta < \alpha < 1/2$"
CLOSE = {"alpha": Rational(9, 20), "beta": Rational(2, 5)}


def size_bound(m: int, alpha: Expr, beta: Expr) -> Expr:
    """The lemma's lower bound on the number of sets."""
    ec.assume(0 < beta < alpha < S.Half, label=EXPONENTS)
    return m ** ((S.Half - alpha) * m**beta)


def proof_sizes(m: int, alpha: Expr, beta: Expr) -> tuple[int, int, int]:
    """The numbers a, b and t = a − b of the proof."""
    a = ec.spoon.floor_power(m, alpha)
    b = int(ceiling(m**beta / 2))
    return a, b, a - b


def ball_size(m: int, a: int, radius: int) -> int:
    """The right side of (8), for k = 2·radius."""
    term = total = 1
    for j in range(radius):
        term = term * (a - j) * (m - a - j) // (j + 1) ** 2
        total += term
    return total


@ec.claim(
    "spoon.lemma-4.3",
    r"For large $m$, some $Q$ of subsets of $[m]$ of size $\lfloor m^\alpha \rfloor$ has $|q \cap q'| \le m^\beta$ "
    r"and $|Q| \ge m^{(1/2 - \alpha) m^\beta}$",
    instances=[{"m": m, **exponents} for m in (36, 100, 10**6, 10**9) for exponents in (FIFTHS, SIXTHS)]
    + [{"m": 10**4, **CLOSE}],
    scope="the polynomial family, m ≤ 10⁹: its size, and all pairs of its first 40 sets, its last and a closest pair",
    depends_on=["spoon.lemma-4.3.greedy", "spoon.lemma-4.3.binomial-chain"],
    argument="Two polynomials of degree at most $D$ agree in at most $D$ points, which covers the pairs not tried.",
    mutant=[{"stretch": Rational(3, 2)}, {"stretch": Rational(1, 10)}],
)
def lemma(m: int, alpha: Expr, beta: Expr, stretch: Expr = 1) -> Iterator[ec.claims.Comparison]:
    Q = ec.spoon.family(m, alpha, stretch * beta)
    sets = [set(Q[i]) for i in {*range(min(40, Q.size)), Q.size - 1, *Q.closest_pair}]
    yield ec.at_least(Q.size, size_bound(m, alpha, beta), label="size")
    yield ec.equals({sum(1 <= j <= m for j in q) for q in sets}, {int(m**alpha)}, label="members")
    yield ec.at_most(max(len(p & q) for p, q in combinations(sets, 2)), m**beta, label="intersection")


@ec.claim(
    "spoon.lemma-4.3.eq-8",
    r"|\{J : |J| = a,\ |I \triangle J| \le k\}| \le \sum_{j=0}^{k/2} \binom{a}{j}\binom{m-a}{j}",
    instances=[{"m": m, "a": a, "k": k} for m in range(2, 17) for a in range(1, 4) for k in range(2, 2 * a + 1, 2)],
    scope="every J, for m ≤ 16, a < √m and every even k ≤ 2a",
    mutant={"first": 1},
)
def eq_8(m: int, a: int, k: int, first: int = 0) -> ec.claims.Comparison:
    ec.assume(a * a < m)
    centre = set(range(a))
    computed = sum(len(centre ^ set(J)) <= k for J in combinations(range(m), a))
    return ec.at_most(computed, sum(comb(a, j) * comb(m - a, j) for j in range(first, k // 2 + 1)))


@ec.claim(
    "spoon.lemma-4.3.greedy",
    r"The greedy family has $|q \cap q'| < b = \lceil m^\beta/2 \rceil$ and $|Q| \ge \binom{m}{a}/n_{2(a-b)}$",
    instances=[{"m": m, **exponents} for m in (2, 7, 32, 33, 50) for exponents in (FIFTHS, SIXTHS)]
    + [{"m": 20, **CLOSE}],
    scope="the whole greedy family, m ≤ 50",
    depends_on=["spoon.lemma-4.3.eq-8"],
    hypotheses=[EXPONENTS],
    mutant={"fewer": 1},
)
def greedy(m: int, alpha: Expr, beta: Expr, fewer: int = 0) -> Iterator[ec.claims.Comparison]:
    a, b, t = proof_sizes(m, alpha, beta)
    Q = list(map(set, ec.spoon.greedy_family(m, alpha, beta)))
    yield ec.at_most(max(len(p & q) for p, q in combinations(Q, 2)), b - fewer, strict=True, label="intersection")
    yield ec.at_least(len(Q), Rational(comb(m, a), ball_size(m, a, t)), label="size")


@ec.claim(
    "spoon.lemma-4.3.increasing",
    r"$\binom{a}{j}\binom{m-a}{j}$ increases for $j \le t < a$, if $m \ge a + t + (t + 1)^2$",
    m=ec.claims.POSITIVE,
    a=ec.claims.POSITIVE,
    t=ec.claims.POSITIVE,
    j=ec.claims.NONNEGATIVE,
    mutant={"power": 1},
)
def increasing(m: Expr, a: Expr, t: Expr, j: Expr, power: int = 2) -> ec.claims.Comparison:
    ec.assume((j + 1 <= t) & (t + 1 <= a) & (m >= a + t + (t + 1) ** power))
    return ec.at_least((a - j) * (m - a - j) / (j + 1) ** 2, 1, label="the ratio of terms j + 1 and j")


@ec.claim(
    "spoon.lemma-4.3.binomial-chain",
    r"\binom{m}{a}/n_{2t} \ge \frac{\binom{m}{a}}{(t+1)\binom{a}{t}\binom{m-a}{t}} \ge \dots "
    r"\ge m^{(1-2\alpha)b}\frac{b!}{2^b(t+1)} \ge m^{(1/2 - \alpha)m^\beta} \text{ for large } m",
    instances=[{"m": m, **FIFTHS} for m in (16**5 + 1, 18**5, 10**8)] + [{"m": 18**6, **SIXTHS}, {"m": 10**3, **CLOSE}],
    scope="each link, from the least m at which the proof applies for (α, β) = (2/5, 1/5)",
    depends_on=["spoon.lemma-4.3.eq-8", "spoon.lemma-4.3.increasing", "spoon.lemma-4.3.last-link"],
    mutant={"extra": 1},
)
def binomial_chain(m: int, alpha: Expr, beta: Expr, extra: int = 0) -> Iterator[ec.claims.Comparison]:
    a, b, t = proof_sizes(m, alpha, beta)
    ec.assume(
        m >= a + t + (t + 1) ** 2 and m >= 2 * a and factorial(b) >= 2**b * (t + 1),
        label=r"$m \ge a + t + (t + 1)^2$, $m \ge 2a$ and $b! \ge 2^b (t + 1)$",
    )
    front = Rational(factorial(b), t + 1)
    links = [
        Rational(comb(m, a), ball_size(m, a, t)),
        Rational(comb(m, a), (t + 1) * comb(a, t) * comb(m - a, t)),
        front * Rational(perm(m, a), perm(m - a, t) * perm(a, b) ** 2),
        front * Rational((m - a) ** (b + extra), a ** (2 * b)),
        front * Rational(m, 2) ** b * m ** (-2 * alpha * b),
        front * m ** ((1 - 2 * alpha) * b) / 2**b,
        size_bound(m, alpha, beta),
    ]
    for number, (left, right) in enumerate(pairwise(links), 1):
        yield ec.at_least(left, right, label=f"link {number}")


@ec.claim(
    "spoon.lemma-4.3.last-link",
    r"\frac{b!}{2^b(t+1)} \ge 1 \text{ for large } m, \text{ which gives the last link of the chain}",
    m=[10**7, 10**9, 10**15],
    exponents=[FIFTHS, {"alpha": Rational(49, 100), "beta": Rational(1, 4)}],
    scope="m from 10⁷ to 10¹⁵. The proof names this condition with t for t + 1, and both hold for large m",
    hypotheses=[EXPONENTS],
    mutant={"root": 2},
)
def last_link(m: int, exponents: dict[str, Expr], root: int = 1) -> ec.claims.Comparison:
    _, b, t = proof_sizes(m, exponents["alpha"], exponents["beta"] / root)
    return ec.at_least(Rational(factorial(b), 2**b * (t + 1)), 1)
