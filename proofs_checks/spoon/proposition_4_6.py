"""Proposition 4.6: on V(k, α, β, μ) networks have a rate of at least μ/α, and Riesz dictionaries a far lower one."""

from collections.abc import Iterator

from sympy import Expr, Max, Piecewise, Rational, S, Symbol, ceiling, floor, limit, oo, sqrt

import exactcomp as ec
from proofs_checks.spoon.lemma_4_2 import LAYER, UNIT, M
from proofs_checks.spoon.lemma_4_3 import FIFTHS, SIXTHS
from proofs_checks.spoon.shared.vectors import cosine

HAT = "Piecewise((0, x < 0), (2*x, x < 1/2), (2*(1 - x), x <= 1), (0, True))"
STANDS = "Proposition 4.6 stands."
# At m = 7 and 26 the power m^α is just below a whole number, and at m = 8 it is one.
SCALES = [{"m": m, "k": k, "alpha": Rational(1, 3), "mu": 1} for m in (2, 7, 8, 26, 10**6 - 1) for k in (1, 2, 9)]


def scale_bound(m: int, k: int, alpha: Expr, mu: Expr) -> Expr:
    """The printed bound on m^−μ/‖F_a‖."""
    return sqrt(3) * m ** (k * (1 - alpha) / 2 - mu)


def needed_growth(k: Expr, alpha: Expr, mu: Expr) -> Expr:
    """The weights grow like this power of m, and the budget M like m^α."""
    return Max(1, k * (1 - alpha) / 2 - mu)


@ec.claim(
    "spoon.proposition-4.6.hat",
    r"f(x) = 2\rho(x) - 4\rho(x - 1/2) + 2\rho(x - 1)",
    x=ec.claims.REAL,
    mutant={"last": 1},
)
def hat_identity(x: Expr, last: int = 2) -> ec.claims.Comparison:
    by_definition = Piecewise((0, x < 0), (2 * x, x < S.Half), (2 * (1 - x), x <= 1), (0, True))
    return ec.equals(by_definition, 2 * Max(0, x) - 4 * Max(0, x - S.Half) + last * Max(0, x - 1))


@ec.claim(
    "spoon.proposition-4.6.hat-network",
    r"\mathcal{R}(\Theta_a) = f_a, \quad \mathcal{L} = 2, \quad \mathcal{M} \le 9\|a\|_0, \quad "
    r"\mathcal{B} \le \max\{4, m\}",
    m=M,
    a=LAYER,
    instances=[{"m": 1, "a": [1]}, {"m": 3, "a": []}, {"m": 5, "a": [2, 3, 5]}, {"m": 10**9, "a": [1, 10**9]}],
    examples=30,
    scope="m ≤ 7, searched; a = 0; m = 10⁹",
    depends_on=["spoon.proposition-4.6.hat"],
    mutant={"each": 8},
)
def hat_network(m: int, a: list[int], each: int = 9) -> Iterator[ec.claims.Comparison]:
    network, hat = ec.spoon.hat_network(m, a), ec.factor(HAT)
    by_definition = sum((hat @ ec.affine([[m]], [1 - j]) for j in a), 0 * hat)
    yield ec.claims.holds(ec.identical(network, by_definition, (-1, 2)), label="realization")
    yield ec.equals(ec.calculus.depth(network), 2, label="depth")
    yield ec.at_most(ec.calculus.weight_size(network), max(4, m), label="weight size")
    yield ec.at_most(ec.calculus.connectivity(network), each * len(a), label="connectivity")


@ec.claim(
    "spoon.proposition-4.6.scale-bound",
    r"m^{-\mu}/\|F_a\| \le \sqrt{3}\, m^{k(1-\alpha)/2 - \mu}",
    instances=SCALES,
    scope="elements with ⌊m^α⌋ hats a layer",
    erratum="proof step",
    stands=f"{STANDS} The bound fails whenever m^α is not whole, but only by a constant factor.",
)
def scale(m: int, k: int, alpha: Expr, mu: Expr, factor: Expr = 1) -> ec.claims.Comparison:
    F = ec.spoon.element(m, [range(1, ec.spoon.floor_power(m, alpha) + 1)] * k)
    return ec.at_most(Rational(m) ** -mu / ec.norm(F, UNIT), factor * scale_bound(m, k, alpha, mu))


@ec.claim(
    "spoon.proposition-4.6.scale-bound.corrected",
    r"$m^{-\mu}/\|F_a\| \le 2^{k/2} \sqrt{3}\, m^{k(1-\alpha)/2 - \mu}$, and $\sqrt{2}$ replaces $2^{k/2}$ "
    r"once $m \ge 2^{(k+1)/\alpha}$",
    instances=SCALES,
    scope="elements with ⌊m^α⌋ hats a layer, m < 10⁶ and k ≤ 9",
    depends_on=["spoon.lemma-4.2.norm", "spoon.lemma-4.4.floor"],
    mutant={"base": Rational(19, 10)},
)
def scale_corrected(m: int, k: int, alpha: Expr, mu: Expr, base: Expr = 2) -> object:
    return scale(m, k, alpha, mu, sqrt(base) ** (1 if m >= 2 ** ((k + 1) / alpha) else k))


@ec.claim(
    "spoon.proposition-4.6.network",
    r"For $a \in A_{m,k,\alpha,\beta}$ some $\Psi_a$ realizes $m^{-\mu} F_a/\|F_a\|$ with $\mathcal{L} = 2k$, "
    r"$\mathcal{M} \le C_k m^\alpha$ and $\mathcal{B} \le \max\{4, m, \sqrt{3} m^{k(1-\alpha)/2 - \mu}\}$",
    instances=[
        {"m": m, "k": k, "mu": mu, **FIFTHS}
        for m, k, mu in ((5, 1, S.Half), (15, 4, Rational(1, 10)), (32, 6, S.Half), (10**3, 3, 2))
    ],
    scope="m ≤ 10³ and k ≤ 6, with 4·2^⌈k/2⌉ copies of the last hidden layer",
    depends_on=["spoon.proposition-4.6.hat-network", "spoon.proposition-4.6.scale-bound.corrected", "spoon.lemma-B.1"],
    mutant={"least_copies": 1},
)
def network(m: int, k: int, alpha: Expr, beta: Expr, mu: Expr, least_copies: int = 4) -> Iterator[ec.claims.Comparison]:
    V, copies = ec.spoon.level(m, k, alpha, beta, mu), least_copies * 2 ** ((k + 1) // 2)
    built = V.network(-1, copies=copies)
    yield ec.claims.holds(ec.identical(built, V[-1], UNIT), label="realization")
    yield ec.equals(ec.calculus.depth(built), 2 * k, label="depth")
    yield ec.at_most(ec.calculus.connectivity(built), (15 * k + 12 * copies) * m**alpha, label="connectivity")
    yield ec.at_most(ec.calculus.weight_size(built), Max(4, m, scale_bound(m, k, alpha, mu)), label="weight size")


@ec.claim(
    "spoon.proposition-4.6.index-set",
    r"For every $a \in A_{m,k}$ some $\Psi_a$ of depth $2k$ has $\mathcal{M}(\Psi_a) \le C_k m^\alpha$",
    instances=[{"alpha": Rational(1, 3)}],
    scope="k = 1 and a = (1, …, 1), as m grows; the sides are the constant that is needed, and ∞",
    erratum="typo",
    corrected="spoon.proposition-4.6.network",
    stands=f"{STANDS} It uses only the a with ⌊m^α⌋ hats a layer.",
)
def index_set(alpha: Expr) -> ec.claims.Comparison:
    """At depth 2 each kink takes a unit of its own, and m hats side by side have m times the pieces of one."""
    m = Symbol("m", positive=True)
    kinks = m * ec.count_pieces(ec.spoon.element(1, [[1]]), UNIT) - 1
    ec.assume(0 < alpha < S.Half and ec.count_pieces(ec.spoon.element(9, [range(1, 10)]), UNIT) - 1 == kinks.subs(m, 9))
    return ec.at_most(limit(kinks / m**alpha, m, oo), oo, strict=True)


@ec.claim(
    "spoon.proposition-4.6.degree",
    r"A polynomial $\pi$ of degree $\lceil 1/\alpha \rceil (k(1-\alpha)/2 - \mu)$ bounds the weights of $\Psi_a$",
    instances=[{"k": 1, "alpha": Rational(1, 3), "mu": 1}],
    scope="the printed degree against 0, the least that a polynomial can have",
    erratum="proof step",
    stands=f"{STANDS} The rate is a supremum over all polynomials, so any degree will do.",
)
def degree(k: int, alpha: Expr, mu: Expr) -> ec.claims.Comparison:
    """The weights of one network show nothing here, as another might have smaller ones."""
    ec.assume(0 < alpha < S.Half and mu > 0)
    return ec.at_least(ceiling(1 / alpha) * (k * (1 - alpha) / 2 - mu), 0)


@ec.claim(
    "spoon.proposition-4.6.degree.corrected",
    r"For the degree $d = \lceil \max\{1, k(1-\alpha)/2 - \mu\}/\alpha \rceil$, the power $(m^\alpha)^d$ grows at "
    r"least as fast as both $m$ and $m^{k(1-\alpha)/2 - \mu}$, the terms of the bound on the weights",
    k=ec.claims.NATURAL,
    alpha=ec.claims.POSITIVE,
    mu=ec.claims.POSITIVE,
    mutant={"rounded": floor},
)
def degree_corrected(k: Expr, alpha: Expr, mu: Expr, rounded: Expr = ceiling) -> Iterator[ec.claims.Comparison]:
    ec.assume(alpha < S.Half)
    chosen = rounded(needed_growth(k, alpha, mu) / alpha)
    yield ec.at_least(chosen, 1 / alpha, label="first layers")
    yield ec.at_least(chosen, (k * (1 - alpha) / 2 - mu) / alpha, label="last layer")


@ec.claim(
    "spoon.proposition-4.6.network-rate",
    r"$\gamma^{\mathcal{N}} \ge \mu/\alpha$, in finite form: with $M$ weights the levels $m \le (M/C_k)^{1/\alpha}$ "
    r"are met exactly, and the others have norm at most $(M/C_k)^{-\mu/\alpha}$",
    instances=[
        {"budget": budget, "k": k, "mu": mu, **exponents}
        for budget, k, mu, exponents in ((100, 1, 1, FIFTHS), (400, 3, S.Half, SIXTHS), (2000, 8, S.Half, FIFTHS))
    ],
    scope="the last level that is met and the next, with C_k = 15k − 6, M ≤ 2,000 and k ≤ 8",
    depends_on=["spoon.proposition-4.6.network", "spoon.proposition-4.6.degree.corrected", "spoon.definition-4.5"],
    mutant={"gain": Rational(1, 100)},
)
def network_rate(
    budget: int, k: int, alpha: Expr, beta: Expr, mu: Expr, gain: Expr = 0
) -> Iterator[ec.claims.Comparison]:
    hats = Rational(budget, 15 * k - 6)
    met, missed = (ec.spoon.level(floor(hats ** (1 / alpha)) + step, k, alpha, beta, mu) for step in (0, 1))
    built, polynomial = met.network(-1), 2 * k + budget ** ceiling(needed_growth(k, alpha, mu) / alpha)
    yield ec.claims.holds(ec.identical(built, met[-1], UNIT), label="realization")
    yield ec.at_most(ec.calculus.connectivity(built), budget, label="connectivity")
    yield ec.at_most(ec.calculus.depth(built), 2 * k, label="depth")
    yield ec.at_most(ec.calculus.weight_size(built), polynomial, label="weight size")
    yield ec.at_most(ec.norm(missed[-1], UNIT), hats ** -(mu / alpha + gain), label="error")


@ec.claim(
    "spoon.proposition-4.6.riesz-rate",
    r"$\gamma^{\mathrm{Riesz}} \le \frac12 + \frac{\mu}{\nu}$ for $\nu = k(\alpha - \beta)$, in finite form: "
    r"for large $m$, "
    r"$M = \lceil m^\nu/8 \rceil$ of $M^5$ orthonormal atoms leave an error of $M^{-1/2 - \mu/\nu}$ on $V_m$",
    instances=[{"m": 10**6, "k": k, "mu": mu, **FIFTHS} for k, mu in ((3, S.Half), (5, 1), (8, 3))],
    scope="m = 10⁶ and k ≤ 8, by the bound of theorem-3.4.sharp, with the norm and coherence of a closest pair",
    depends_on=["spoon.theorem-3.4", "spoon.theorem-3.4.sharp", "spoon.definition-4.5"],
    mutant={"excess": -Rational(1, 10)},
)
def riesz_rate(m: int, k: int, alpha: Expr, beta: Expr, mu: Expr, excess: Expr = S.Half) -> ec.claims.Comparison:
    V, nu = ec.spoon.level(m, k, alpha, beta, mu), k * (alpha - beta)
    v, w = (V[i] for i in V.family.closest_pair)
    terms, norm = ceiling(m**nu / 8), ec.norm(v, UNIT)
    relative = ec.spoon.riesz_error(V.size, cosine(v, w, UNIT), terms, terms**5)
    return ec.at_least(ec.Bounds(norm * relative, norm), terms ** -(excess + mu / nu))
