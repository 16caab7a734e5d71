"""Lemma A.1: sparse sums of an orthonormal system that networks approximate, and dictionaries at no rate.

Logarithms are to base 2. The steps of the estimate of the tail are in the next file.
"""

from flint import arb
from sympy import Expr, Rational, S, ceiling, log

import exactcomp as ec
from proofs_checks.spoon.lemma_a_1_tail import STANDS, tail_constant
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.vectors import BOX, combine, vector

SEQUENCES = (
    r"the $e_k$ are orthonormal, $s_k$ increases, $\delta_k$ decreases, $b > a > 0$, and for $k \ge 2$: "
    r"$c_1 < \delta_k \log(k)^b < c_2$ and $1 \le s_k < c_3 \log(k)^a$"
)
NETWORKS = (
    r"$0 < p, q < 1$, and each $e_k$ is within $\varepsilon$ of a ReLU network with $c\varepsilon^{-q} \log(k)^p$ "
    "weights, whose depth is polylogarithmic and whose weights are polynomial in that number"
)
FROM_LEMMA_B_4 = "The error that every dictionary leaves is the bound of Lemma B.4."
FROM_LEMMA_B_2 = (
    "No network is built: its connectivity is the bound of the repaired Lemma B.2, which also keeps its depth "
    "polylogarithmic and its weights polynomial."
)


@ec.claim(
    "spoon.lemma-A.1.hypotheses",
    r"The interval $[1, c_3 \log(k)^a)$ for $s_k$ is not empty, for every $k \in \mathbb{N}$",
    instances=[{"k": 1, "a": 1, "c3": 2}],
    erratum="typo",
    cause=errata.FIRST_INDEX,
    stands="At k = 1 the interval is empty whatever a and c₃ are, so as printed the lemma covers no class. "
    "It stands when its hypotheses are read for k ≥ 2.",
)
def hypotheses(k: int, a: Expr, c3: Expr) -> ec.claims.Comparison:
    return ec.at_least(c3 * log(k, 2) ** a, 1, strict=True)


@ec.claim(
    "spoon.lemma-A.1.hypotheses.corrected",
    r"The interval $[1, c_3 \log(k)^a)$ for $s_k$ is not empty for $k \ge 2$ and $c_3 > 1$",
    k=[2, 3, 10**6],
    a=[Rational(1, 10), 1, 5],
    c3=[Rational(101, 100), 2],
    mutant={"earlier": 1},
)
def hypotheses_corrected(k: int, a: Expr, c3: Expr, earlier: int = 0) -> object:
    return hypotheses(k - earlier, a, c3)


@ec.claim(
    "spoon.lemma-A.1.eq-11",
    r"$\gamma^{\mathrm{super}} = -\infty$, in finite form: for $\log k = \lfloor (c_1 M^r/2C)^{1/b} \rfloor$ and large "
    r"$M$, the error $\delta_k (1 - \sqrt{M^\tau/k})$ that any $M^\tau$ atoms leave is above $CM^{-r}$",
    instances=[
        {"M": M, "r": r, "tau": tau, "b": b, "c1": c1, "C": C}
        for M, r, tau, b, c1, C in (
            (16, 1, 1, 1, 1, 1),
            (10**3, 1, 10, 1, 1, 3),
            (2**42, S.Half, 3, 2, S.Half, 1),
            (10**150, Rational(1, 10), 20, 3, 2, 100),
        )
    ],
    scope="rates r from 1/10 to 1 and search depths up to M²⁰, each at one M",
    depends_on=["spoon.lemma-B.4"],
    hypotheses=[SEQUENCES],
    argument=FROM_LEMMA_B_4,
    mutant={"divisor": 1},
)
def no_rate(M: int, r: Expr, tau: int, b: int, c1: Expr, C: int, divisor: int = 2) -> ec.claims.Comparison:
    log_k = int((c1 * Rational(M) ** r / (divisor * C)) ** Rational(1, b))
    left = ec.claims.ball(c1 / Rational(log_k) ** b) * (1 - (ec.claims.ball(M**tau) / 2**log_k).sqrt())
    return ec.at_least(left, C * Rational(M) ** -r, strict=True)


def truncated_error(alphas: list[Expr], s_n: Expr, eps: Expr, eta: Expr) -> ec.claims.Comparison:
    """The error of Σ αₖψₖ when every ψₖ is off by η in one direction, against the ε/2 that is left for it."""
    ec.assume(
        0 < eps < S.Half and len(alphas) <= s_n, label=r"$0 < \varepsilon < 1/2$, and there are at most $s_n$ terms"
    )
    system = [vector([0] * k + [1]) for k in range(len(alphas) + 1)]
    networks = [e_k + eta * system[0] for e_k in system[1:]]
    return ec.at_most(ec.norm(combine(alphas, system[1:]) - combine(alphas, networks), BOX), eps / 2)


@ec.claim(
    "spoon.lemma-A.1.error-step",
    r"\|\sum_{k \le n} \alpha_k (e_k - \mathcal{R}(\psi_{\eta,k}))\| \le s_n \eta = \varepsilon/2",
    instances=[{"alpha": 5, "eps": Rational(1, 4), "a": 1, "b": 9, "c2": 6, "c3": 2}],
    scope="f = alpha·e₂ in a class with δ₂ = alpha, and with the n and the η that the proof takes for ε",
    erratum="proof step",
    cause=errata.LARGE_COEFFICIENTS,
    stands=f"{STANDS} The proof takes every ε < 1/2, but the rate needs only small ones. For those the step holds as "
    "printed, since Σ|αₖ| is bounded on the class and sₙ grows.",
)
def error_step(alpha: Expr, eps: Expr, a: Expr, b: Expr, c2: Expr, c3: Expr) -> ec.claims.Comparison:
    ec.assume(b > a and 0 < alpha < c2 and c3 > 1)
    n = ceiling(2 ** ((eps / (2 * tail_constant(Rational(a), b, c2, c3))) ** (1 / Rational(a - b))))
    s_n = c3 * log(n, 2) ** a
    ec.assume(n >= 3)
    return truncated_error([alpha], s_n, eps, eps / (2 * s_n))


@ec.claim(
    "spoon.lemma-A.1.error-step.corrected",
    r"\|\sum_{k \le n} \alpha_k (e_k - \mathcal{R}(\psi_{\eta,k}))\| \le \varepsilon/2 "
    r"\text{ for } \eta = \varepsilon/(2 s_n \max\{1, \delta_1\})",
    alphas=[[2], [S.Half], [10**6] * 3, [3, -2, 1], [1, 1]],
    s_n=[1, 3],
    eps=[Rational(1, 4), Rational(1, 10**9)],
    scope="up to 3 terms, all off in one direction, in a class with δ₁ = max |αₖ|",
    mutant={"divisor": Rational(19, 10)},
)
def error_step_corrected(alphas: list[Expr], s_n: int, eps: Expr, divisor: Expr = 2) -> ec.claims.Comparison:
    return truncated_error(alphas, s_n, eps, eps / (divisor * s_n * max(1, *map(abs, alphas))))


@ec.claim(
    "spoon.lemma-A.1.exponent",
    r"With $\log n = \varepsilon^{1/(a-b)}$, $s_n = \log(n)^a$ and $\eta = \varepsilon/s_n$, "
    r"$s_n \eta^{-q} \log(n)^p = \varepsilon^{-(a + p + qb)/(b - a)}$",
    a=ec.claims.POSITIVE,
    b=ec.claims.POSITIVE,
    p=ec.claims.POSITIVE,
    q=ec.claims.POSITIVE,
    mutant={"with_sparsity": 0},
)
def exponent(a: Expr, b: Expr, p: Expr, q: Expr, with_sparsity: int = 1) -> ec.claims.Comparison:
    ec.assume(b > a)
    # Each name stands for its exponent of ε.
    log_n = 1 / (a - b)
    s_n = a * log_n
    eta = 1 - with_sparsity * s_n
    return ec.equals(s_n - q * eta + p * log_n, -(a + p + q * b) / (b - a))


@ec.claim(
    "spoon.lemma-A.1.eq-12",
    r"$\gamma^{\mathcal{N}} \ge \frac{b - a}{a + p + qb}$, in finite form: the connectivity that the repaired proof "
    r"needs for the error $\varepsilon$ is $O(\varepsilon^{-(a + p + qb)/(b - a)})$",
    a=[S.Half, 1],
    b=[2, 5],
    p=[S.Half],
    q=[Rational(1, 10), Rational(9, 10)],
    digits=[1, 10, 1000],
    scope="ε = 10^−digits, with c = c₂ = 1, c₃ = δ₁ = 2, one output and π(t) = t; the constant that "
    "the bound needs may not exceed the one at ε = 1/2",
    depends_on=[
        "spoon.lemma-A.1.exponent",
        "spoon.lemma-A.1.tail",
        "spoon.lemma-A.1.error-step",
        "spoon.lemma-B.2.realization",
        "spoon.lemma-B.2.connectivity",
        "spoon.lemma-B.2.weights",
    ],
    hypotheses=[SEQUENCES, NETWORKS],
    argument=FROM_LEMMA_B_2,
    mutant=[{"gain": Rational(1, 50)}, {"power": Rational(11, 10)}],
)
def network_rate(
    a: Expr, b: Expr, p: Expr, q: Expr, digits: int, gain: Expr = 0, power: Expr = 1
) -> ec.claims.Comparison:
    ball = ec.claims.ball

    def needed_constant(eps: arb) -> arb:
        log_n = (eps / (2 * ball(tail_constant(Rational(a), b, 1, 2)))) ** ball(1 / Rational(a - b)) + 1
        s_n = 2 * log_n ** ball(a)
        eta = eps ** ball(power) / (4 * s_n)
        each = eta ** ball(-q) * log_n ** ball(p)
        connectivity = 2 * s_n * (each + each.log_base(2))
        return connectivity * eps ** ball((a + p + q * b) / (b - a) - gain)

    return ec.at_most(needed_constant(ball(Rational(1, 10**digits))), needed_constant(ball(S.Half)))


@ec.claim(
    "spoon.lemma-A.1",
    r"$\gamma^{\mathrm{super}} = -\infty$ and $\gamma^{\mathcal{N}} \ge \frac{b - a}{a + p + qb}$ on "
    r"$\mathcal{C}_{s,\delta}$, in the finite forms of its parts eq-11 and eq-12",
    a=[1],
    b=[2, 3],
    scope="both rates on one class, with p = q = 1/2: the rate 1/2 at M = 2⁶⁰, and ε = 10⁻¹⁰⁰",
    main_result="A class on which networks have a rate and no dictionary has",
    hypotheses=[SEQUENCES, NETWORKS],
    argument=f"{FROM_LEMMA_B_4} {FROM_LEMMA_B_2}",
    depends_on=["spoon.lemma-A.1.eq-11", "spoon.lemma-A.1.eq-12"],
    mutant=[{"tau": 10**3}, {"power": 2}],
)
def lemma(a: Expr, b: int, tau: int = 3, power: int = 1) -> list[object]:
    return [no_rate(2**60, S.Half, tau, b, S.Half, 1), network_rate(a, b, S.Half, S.Half, 100, power=power)]
