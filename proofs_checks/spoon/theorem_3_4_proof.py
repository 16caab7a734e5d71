"""The steps in the proof of Theorem 3.4. A is the best M-term approximation, and R = id − A its residual."""

from collections.abc import Iterator
from itertools import pairwise

from hypothesis import strategies as st
from sympy import Expr, Min, Rational, S, ceiling, floor, sqrt

import exactcomp as ec
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.vectors import BOX, almost_orthogonal, cosine, vector

STANDS = "Theorem 3.4 and Proposition 4.6 stand."
POINT = st.lists(st.integers(-3, 3), min_size=2, max_size=2)
# Levels m at both ends of (M^σ, 2M^σ), with the constants C = c_S = 1.
LEVELS = [
    {"M": M, "m": m, "mu": mu, "nu": nu, "sigma": sigma, "r": r}
    for M, mu, nu, sigma, r in ((10**6, 1, 3, 1, 2), (16, 1, 1, 2, 3), (100, 2, 2, 1, 3), (64, 1, 1, 2, 9))
    for m in (M**sigma + 1, 2 * M**sigma - 1)
]
LEVELS_SCOPE = "M from 16 to 10⁶, m at both ends of (M^σ, 2M^σ), C = c_S = 1"
LARGE = LEVELS[0]
LARGE_SCOPE = "M = 10⁶ and C = c_S = 1; it fails for every large M"


def assume_setting(M: int, m: int, mu: int, nu: int, sigma: int, r: int) -> None:
    ec.assume(
        Rational(1, nu) < sigma < (r - S.Half) / mu and M**sigma < m < 2 * M**sigma and 4 ** (mu + 1) <= M,
        label=r"$1/\nu < \sigma < (r - 1/2)/\mu$, $M^\sigma < m < 2M^\sigma$ and $M \ge 4^{\mu+1}$",
    )


def decay(mu: Expr, nu: Expr, sigma: Expr, r: Expr) -> Expr:
    """The exponent η of (6)."""
    return Min(sigma * nu, 2 * (r - sigma * mu), r + S.Half - sigma * mu)


@ec.claim(
    "spoon.theorem-3.4.exponents",
    r"If $r > \frac12 + \frac{\mu}{\nu}$, the interval $(\frac{1}{\nu}, \frac{r - 1/2}{\mu})$ is not empty, and each "
    r"$\sigma$ in it has $\min\{\sigma\nu, 2(r - \sigma\mu), r + \frac12 - \sigma\mu\} > 1$",
    mu=ec.claims.POSITIVE,
    nu=ec.claims.POSITIVE,
    r=ec.claims.POSITIVE,
    share=ec.claims.POSITIVE,
    mutant={"excess": Rational(2, 5)},
)
def exponents(mu: Expr, nu: Expr, r: Expr, share: Expr, excess: Expr = S.Half) -> Iterator[ec.claims.Comparison]:
    ec.assume(r > excess + mu / nu)
    ec.assume(share < 1)
    low = 1 / nu
    high = (r - excess) / mu
    yield ec.at_most(low, high, strict=True)
    yield ec.at_least(decay(mu, nu, low + share * (high - low), r), 1, strict=True)


@ec.claim(
    "spoon.theorem-3.4.coherence",
    r"c_S m^{-\nu} \ge M^{-\theta} \text{ for } \theta = (\sigma\nu + 1)/2,\ m > M^\sigma,"
    r"\ M \ge c_S^{2/(\sigma\nu - 1)}",
    instances=[LARGE],
    scope=LARGE_SCOPE,
    erratum="typo",
    cause=errata.COHERENCE_SIGN,
    stands=f"{STANDS} Corollary 3.2 needs the opposite inequality, which holds.",
)
def coherence(M: int, m: int, mu: int, nu: int, sigma: int, r: int) -> ec.claims.Comparison:
    assume_setting(M, m, mu, nu, sigma, r)
    theta = Rational(sigma * nu + 1, 2)
    ec.assume(4 ** (1 / (theta - 1)) <= M, label=r"$M \ge 4^{1/(\theta - 1)}$, as Corollary 3.2 asks")
    return ec.at_least(Rational(1, m**nu), M**-theta)


@ec.claim(
    "spoon.theorem-3.4.coherence.corrected",
    r"c_S m^{-\nu} \le M^{-\theta} \text{ for } \theta = (\sigma\nu + 1)/2,\ m > M^\sigma,"
    r"\ M \ge c_S^{2/(\sigma\nu - 1)}",
    log_M=ec.claims.NONNEGATIVE,
    log_m=ec.claims.POSITIVE,
    log_c=ec.claims.REAL,
    sigma=ec.claims.POSITIVE,
    nu=ec.claims.POSITIVE,
    mutant={"power": 1},
)
def coherence_corrected(
    log_M: Expr, log_m: Expr, log_c: Expr, sigma: Expr, nu: Expr, power: int = 2
) -> ec.claims.Comparison:
    ec.assume(sigma * nu > 1)
    ec.assume(log_m > sigma * log_M)
    ec.assume(log_M * (sigma * nu - 1) >= power * log_c)
    return ec.at_most(log_c - nu * log_m, -(sigma * nu + 1) / 2 * log_M)


@ec.claim(
    "spoon.theorem-3.4.eq-6",
    r"\frac{|\langle A v, A w\rangle|}{\|A v\| \|A w\|} \le 4^{\mu+1} (c_S + C^2 + 8C) "
    r"M^{-\min\{\sigma\nu,\, 2(r - \sigma\mu),\, r + 1/2 - \sigma\mu\}} \text{ for } v \ne w",
    instances=LEVELS,
    scope=f"each line of (6), with residuals of the greatest norm allowed; {LEVELS_SCOPE}",
    mutant={"factor": S.Half},
    hypotheses=[r"$v \ne w$ lie in $V_m$"],
)
def eq_6(M: int, m: int, mu: int, nu: int, sigma: int, r: int, factor: Expr = 4) -> Iterator[ec.claims.Comparison]:
    assume_setting(M, m, mu, nu, sigma, r)
    budget = Rational(M)
    first, second = almost_orthogonal(2, Rational(1, m**nu))
    apart = vector([0, 0, 0, 1])
    # Each residual leans against the other vector nearly as far as it may, so that all four terms add up.
    lean = 4 * sqrt(M) / (M + 4)
    rest = Rational(M - 4, M + 4)
    v = first / m**mu
    w = second / m**mu
    Rv, Rw = ((lean * other + rest * apart) * -(budget**-r) for other in (second, first))
    ec.assume(
        ec.at_most([ec.norm(Rv, BOX), ec.norm(Rw, BOX)], budget**-r),
        label="the residuals have norms of at most $CM^{-r}$",
    )
    ec.assume(
        ec.at_most([cosine(Rv, w), cosine(Rw, v)], 4 / sqrt(M)),
        label=r"$v \notin P_w \cup Q_w$ and $w \notin P_v \cup Q_v$",
    )
    front = factor * 4**mu * budget ** (2 * sigma * mu)
    lines = [
        cosine(v - Rv, w - Rw),
        front * sum(abs(ec.inner(f, g, BOX)) for f, g in ((v, w), (Rv, Rw), (Rv, w), (Rw, v))),
        front * (budget ** (-sigma * (nu + 2 * mu)) + budget ** (-2 * r) + 8 * budget ** (-r - S.Half - sigma * mu)),
        factor * 4**mu * (1 + 1 + 8) * budget ** -decay(mu, nu, sigma, r),
    ]
    for number, (left, right) in enumerate(pairwise(lines), 1):
        yield ec.at_most(left, right, label=f"line {number}")


def separation(v: list[Expr], w: list[Expr], Rv: list[Expr], Rw: list[Expr]) -> tuple[Expr, Expr, Expr, Expr]:
    """‖Av − Aw‖ + ‖Rv‖ + ‖Rw‖, then ‖v‖, ‖w‖ and |⟨v, w⟩|."""
    f, g, Rf, Rg = map(vector, (v, w, Rv, Rw))
    total = ec.norm((f - Rf) - (g - Rg), BOX) + ec.norm(Rf, BOX) + ec.norm(Rg, BOX)
    return total, ec.norm(f, BOX), ec.norm(g, BOX), abs(ec.inner(f, g, BOX))


ORTHONORMAL = {"v": [1, 0], "w": [0, 1], "Rv": [0, 0], "Rw": [0, 0]}


@ec.claim(
    "spoon.theorem-3.4.injectivity",
    r"\|Av - Aw\| \ge \|v\| + \|w\| - 2|\langle v, w\rangle| - \|Rv\| - \|Rw\|",
    instances=[LARGE],
    scope=f"two orthogonal members of V_m that are atoms, and so have no residual; {LARGE_SCOPE}",
    erratum="proof step",
    cause=errata.DISTANCE,
    stands=f"{STANDS} The repair loses a factor √2, and A is still injective for large M.",
)
def injectivity(M: int, m: int, mu: int, nu: int, sigma: int, r: int) -> ec.claims.Comparison:
    assume_setting(M, m, mu, nu, sigma, r)
    norm = Rational(1, m**mu)
    total, first, second, product = separation([norm, 0], [0, norm], [0], [0])
    return ec.at_least(total, first + second - 2 * product)


@ec.claim(
    "spoon.theorem-3.4.injectivity.corrected",
    r"\|Av - Aw\| \ge \sqrt{\|v\|^2 + \|w\|^2 - 2|\langle v, w\rangle|} - \|Rv\| - \|Rw\|",
    v=POINT,
    w=POINT,
    Rv=POINT,
    Rw=POINT,
    instances=[ORTHONORMAL, {"v": [2, 1], "w": [1, 2], "Rv": [0, 0], "Rw": [0, 0]}],
    examples=30,
    scope="vectors and residuals in the plane, searched",
    mutant={"twice": 1},
)
def injectivity_corrected(
    v: list[int], w: list[int], Rv: list[int], Rw: list[int], twice: int = 2
) -> ec.claims.Comparison:
    total, first, second, product = separation(v, w, Rv, Rw)
    return ec.at_least(total, sqrt(first**2 + second**2 - twice * product))


@ec.claim(
    "spoon.theorem-3.4.injectivity-margin",
    r"2m^{-\mu}(1 - c_S m^{-\nu}) < 2CM^{-r}",
    instances=[LARGE],
    scope=LARGE_SCOPE,
    erratum="typo",
    cause=errata.MARGIN_SIGN,
    stands=f"{STANDS} Injectivity needs the opposite inequality, which holds for large M.",
)
def margin(M: int, m: int, mu: int, nu: int, sigma: int, r: int) -> ec.claims.Comparison:
    assume_setting(M, m, mu, nu, sigma, r)
    return ec.at_most(Rational(2, m**mu) * (1 - Rational(1, m**nu)), Rational(2, M**r), strict=True)


@ec.claim(
    "spoon.theorem-3.4.injectivity-margin.corrected",
    r"m^{-\mu}\sqrt{2(1 - c_S m^{-\nu})} > 2CM^{-r} \text{ if } M \ge 4^{\mu+1}C^2,\ c_S m^{-\nu} \le 1/2",
    instances=LEVELS,
    scope=LEVELS_SCOPE,
    mutant={"slower": 1},
)
def margin_corrected(M: int, m: int, mu: int, nu: int, sigma: int, r: int, slower: int = 0) -> ec.claims.Comparison:
    assume_setting(M, m, mu, nu, sigma, r)
    v, w = almost_orthogonal(2, Rational(1, m**nu))
    return ec.at_least(ec.norm(v - w, BOX) / m**mu, Rational(2, M ** (r - slower)), strict=True)


@ec.claim(
    "spoon.theorem-3.4.threshold",
    r"For $T = \lceil 16/c \rceil M$, the bound $\sqrt{c/M}$ of (7) is above the $4T^{-1/2}$ of Corollary 3.2",
    instances=[{"c": 1, "M": 10**6}],
    scope="an orthonormal dictionary; the two sides are equal for every M whenever 16/c is whole",
    erratum="proof step",
    cause=errata.THRESHOLD,
    stands=f"{STANDS} Only the case of equality is left out, and the bound on |Y| holds as printed.",
)
def threshold(c: Expr, M: int) -> ec.claims.Comparison:
    ec.assume(0 < c <= 1)
    return ec.at_least(sqrt(Rational(c) / M), 4 / sqrt(ceiling(16 / Rational(c)) * M), strict=True)


@ec.claim(
    "spoon.theorem-3.4.threshold.corrected",
    r"T = (\lfloor 16/c \rfloor + 1) M \text{ has } c/M > 16/T \text{ and } T \le 32M/c \text{ for } c \le 1",
    inverse_c=ec.claims.POSITIVE,
    M=ec.claims.NATURAL,
    mutant={"extra": 0},
)
def threshold_corrected(inverse_c: Expr, M: Expr, extra: int = 1) -> Iterator[ec.claims.Comparison]:
    ec.assume(inverse_c >= 1)
    T = (floor(16 * inverse_c) + extra) * M
    yield ec.at_least(T / M, 16 * inverse_c, strict=True)
    yield ec.at_most(T / M, 32 * inverse_c)
