"""Proposition 4.6: on V(k, α, β, μ) networks have a rate of at least μ/α, and Riesz dictionaries a far lower one."""

from collections.abc import Iterator

from sympy import Expr, Max, Piecewise, Rational, S, ceiling, floor, oo, sqrt

import exactcomp as ec
from proofs_checks.spoon.lemma_4_2 import HAT, LAYER, UNIT, M
from proofs_checks.spoon.lemma_4_3 import FIFTHS, SIXTHS
from proofs_checks.spoon.lemma_4_4 import CLOSEST_PAIR
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.vectors import cosine

STANDS = "Proposition 4.6 stands."
EVERY_DICTIONARY = f"The error for every dictionary is the bound of theorem-3.4.sharp. {CLOSEST_PAIR}"
SETTING = [
    r"the activation is ReLU, $0 < \beta < \alpha < 1/2$ and $\mu > 0$",
    r"each layer of a member has $\lfloor m^\alpha \rfloor$ hats, as in the proof of Lemma 4.4",
]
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
    "spoon.proposition-4.6.hat-network.every-m",
    r"For every $m$ and $1 \le j \le m$, one hidden layer of three units realizes $f(m \cdot - j + 1)$ on "
    r"$\mathbb{R}$, with at most 9 weights, none above $\max\{4, m\}$. $\Theta_a$ sets $\|a\|_0$ of those side by side",
    m=ec.parameter("m", 0),
    j=ec.parameter("j", 0),
    scope="all real m and j with 1 ≤ j ≤ m",
    argument="Units side by side add their realizations and their counts of weights, and keep the largest weight.",
    depends_on=["spoon.proposition-4.6.hat"],
    mutant=[{"last": 1}, {"peak": Rational(49, 100)}, {"largest": 3}],
)
def one_hat(m: Expr, j: Expr, last: int = 2, peak: Expr = S.Half, largest: int = 4) -> Iterator[ec.claims.Comparison]:
    ec.assume(ec.at_most([1, j], [j, m]))
    slopes = [m, m, m]
    biases = [1 - j, 1 - j - peak, -j]
    outputs = [2, -4, last]
    network = ec.network([([[slope] for slope in slopes], biases), ([outputs], [0])])
    by_definition = ec.factor(HAT) @ ec.affine([[m]], [1 - j])
    yield ec.claims.holds(ec.identical(network, by_definition, (-oo, oo)), label="realization")
    yield ec.at_most([abs(weight) for weight in slopes + biases + outputs], Max(largest, m), label="weight size")


@ec.claim(
    "spoon.proposition-4.6.hat-network",
    r"\mathcal{R}(\Theta_a) = f_a, \quad \mathcal{L} = 2, \quad \mathcal{M} \le 9\|a\|_0, \quad "
    r"\mathcal{B} \le \max\{4, m\}",
    m=M,
    a=LAYER,
    instances=[{"m": 1, "a": [1]}, {"m": 3, "a": []}, {"m": 5, "a": [2, 3, 5]}, {"m": 10**9, "a": [1, 10**9]}],
    examples=10,
    scope="the networks of ec.spoon.hat_network for m ≤ 7, searched; a = 0; m = 10⁹",
    depends_on=[one_hat],
    mutant={"each": 8},
)
def hat_network(m: int, a: list[int], each: int = 9) -> Iterator[ec.claims.Comparison]:
    network = ec.spoon.hat_network(m, a)
    hat = ec.factor(HAT)
    by_definition = sum((hat @ ec.affine([[m]], [1 - j]) for j in a), 0 * hat)
    yield ec.claims.holds(ec.identical(network, by_definition, (-1, 2)), label="realization")
    yield ec.equals(ec.calculus.depth(network), 2, label="depth")
    yield ec.at_most(ec.calculus.weight_size(network), max(4, m), label="weight size")
    yield ec.at_most(ec.calculus.connectivity(network), each * len(a), label="connectivity")


@ec.claim(
    "spoon.proposition-4.6.scale-bound",
    r"m^{-\mu}/\|F_a\| \le \sqrt{3}\, m^{k(1-\alpha)/2 - \mu}",
    instances=[{"m": 10**7, "k": 3, "alpha": Rational(2, 5), "mu": 1}],
    scope="an element with ⌊m^α⌋ hats a layer, at an m for which the proofs of Lemmas 4.3 and 4.4 apply",
    erratum="proof step",
    cause=errata.SCALE,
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
    depends_on=["spoon.proposition-4.6.hat-network", "spoon.proposition-4.6.scale-bound", "spoon.lemma-B.1"],
    hypotheses=SETTING,
    mutant=[{"least_copies": 1}, {"member": 0}],
)
def network(
    m: int, k: int, alpha: Expr, beta: Expr, mu: Expr, least_copies: int = 4, member: int = -1
) -> Iterator[ec.claims.Comparison]:
    V = ec.spoon.level(m, k, alpha, beta, mu)
    copies = least_copies * 2 ** ((k + 1) // 2)
    built = V.network(member, copies=copies)
    yield ec.claims.holds(ec.identical(built, V[-1], UNIT), label="realization")
    yield ec.equals(ec.calculus.depth(built), 2 * k, label="depth")
    yield ec.at_most(ec.calculus.connectivity(built), (15 * k + 12 * copies) * m**alpha, label="connectivity")
    yield ec.at_most(ec.calculus.weight_size(built), Max(4, m, scale_bound(m, k, alpha, mu)), label="weight size")


@ec.claim(
    "spoon.proposition-4.6.index-set",
    r"For every $a \in A_{m,k}$ some $\Psi_a$ of depth $2k$ has $\mathcal{M}(\Psi_a) \le C_k m^\alpha$",
    instances=[{"m": 30**3, "alpha": Rational(1, 3), "C": 1000}],
    scope="k = 1 and a = (1, …, 1), against a constant far above the 9 that the proof gives",
    argument="At depth 2 each kink takes a weight of its own. The $m$ hats have $2m - 1$ kinks, so a larger $m$ "
    "exceeds any other constant.",
    erratum="typo",
    cause=errata.INDEX_SET,
    corrected="spoon.proposition-4.6.network",
    stands=f"{STANDS} It uses only the a with ⌊m^α⌋ hats a layer.",
)
def index_set(m: int, alpha: Expr, C: int) -> ec.claims.Comparison:
    ec.assume(0 < alpha < S.Half, label=r"$0 < \alpha < 1/2$")
    kinks = ec.count_pieces(ec.spoon.element(m, [range(1, m + 1)]), UNIT) - 1
    return ec.at_most(ec.Bounds(kinks, oo), C * m**alpha)


@ec.claim(
    "spoon.proposition-4.6.degree",
    r"A polynomial $\pi$ of degree $\lceil 1/\alpha \rceil (k(1-\alpha)/2 - \mu)$ bounds the weights of $\Psi_a$",
    instances=[{"k": 1, "alpha": Rational(1, 3), "mu": 1}],
    scope="the printed degree against 0, the least that a polynomial can have",
    erratum="proof step",
    cause=errata.DEGREE,
    stands=f"{STANDS} The rate is a supremum over all polynomials, so any degree will do.",
)
def degree(k: int, alpha: Expr, mu: Expr) -> ec.claims.Comparison:
    ec.assume(0 < alpha < S.Half and mu > 0, label=r"$0 < \alpha < 1/2$ and $\mu > 0$")
    return ec.at_least(ceiling(1 / alpha) * (k * (1 - alpha) / 2 - mu), 0)


@ec.claim(
    "spoon.proposition-4.6.degree.corrected",
    r"$\mathcal{B}(\Psi_a) \le 2^{k+2} (m^\alpha)^d$ for $d = \lceil \max\{1, k(1-\alpha)/2 - \mu\}/\alpha \rceil$, "
    r"so a polynomial of degree $d$ in the budget $C_k m^\alpha$ bounds the weights",
    m=[8, 999, 10**6],
    k=[1, 3, 9],
    mu=[Rational(1, 10), 1],
    scope="one member of each level, with α = 1/3, m ≤ 10⁶ and k ≤ 9",
    mutant={"lower": 1},
)
def degree_corrected(m: int, k: int, mu: Expr, lower: int = 0) -> ec.claims.Comparison:
    alpha = SIXTHS["alpha"]
    built = ec.spoon.level(m, k, mu=mu, **SIXTHS).network(-1)
    chosen = ceiling(needed_growth(k, alpha, mu) / alpha) - lower
    return ec.at_most(ec.calculus.weight_size(built), 2 ** (k + 2) * m ** (alpha * chosen))


@ec.claim(
    "spoon.proposition-4.6.network-rate",
    r"$\gamma^{\mathcal{N}} \ge \mu/\alpha$, in finite form: with $M$ weights the levels $m \le (M/C_k)^{1/\alpha}$ "
    r"are met exactly, and the others have norm at most $(M/C_k)^{-\mu/\alpha}$",
    instances=[
        {"budget": budget, "k": k, "mu": mu, **exponents}
        for budget, k, mu, exponents in ((100, 1, 1, FIFTHS), (400, 3, S.Half, SIXTHS), (2000, 8, S.Half, FIFTHS))
    ],
    scope="the last level that is met and the next, with C_k = 15k − 6, M ≤ 2,000 and k ≤ 8",
    depends_on=["spoon.proposition-4.6.network", "spoon.proposition-4.6.degree", "spoon.definition-4.5"],
    hypotheses=SETTING,
    mutant=[{"gain": Rational(1, 100)}, {"copies": 2}],
)
def network_rate(
    budget: int, k: int, alpha: Expr, beta: Expr, mu: Expr, gain: Expr = 0, copies: int = 1
) -> Iterator[ec.claims.Comparison]:
    hats = Rational(budget, 15 * k - 6)
    met, missed = (ec.spoon.level(floor(hats ** (1 / alpha)) + step, k, alpha, beta, mu) for step in (0, 1))
    built = met.network(-1, copies=copies)
    polynomial = 2 * k + budget ** ceiling(needed_growth(k, alpha, mu) / alpha)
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
    depends_on=["spoon.theorem-3.4", "spoon.definition-4.5"],
    argument=EVERY_DICTIONARY,
    hypotheses=SETTING,
    mutant=[{"excess": -Rational(1, 10)}, {"layers": 1}],
)
def riesz_rate(
    m: int, k: int, alpha: Expr, beta: Expr, mu: Expr, excess: Expr = S.Half, layers: int | None = None
) -> Iterator[ec.claims.Comparison]:
    V = ec.spoon.level(m, layers or k, alpha, beta, mu)
    nu = k * (alpha - beta)
    v, w = (V[i] for i in V.family.closest_pair)
    terms = ceiling(m**nu / 8)
    norm = ec.norm(v, UNIT)
    coherence = cosine(v, w, UNIT)
    yield ec.at_most(coherence, 2 * m**-nu, label="coherence")
    relative = ec.spoon.riesz_error(V.size, coherence, terms, terms**5)
    yield ec.at_least(ec.Bounds(norm * relative, norm), terms ** -(excess + mu / nu), label="error")


@ec.claim(
    "spoon.proposition-4.6",
    r"$\gamma^{\mathcal{N}} \ge \mu/\alpha$ and $\gamma^{\mathrm{Riesz}} \le \frac12 + \frac{\mu}{k(\alpha - \beta)}$ "
    r"on $V(k, \alpha, \beta, \mu)$, in the finite forms of its parts network-rate and riesz-rate",
    instances=[{"k": 5, "mu": 1, **SIXTHS}, {"k": 6, "mu": 1, **FIFTHS}],
    scope="both rates on one class, with 60k weights for the networks and m = 10⁹ for the dictionaries",
    main_result="Networks beat every Riesz dictionary on an explicit class",
    hypotheses=SETTING,
    argument=EVERY_DICTIONARY,
    depends_on=["spoon.proposition-4.6.network-rate", "spoon.proposition-4.6.riesz-rate"],
    mutant=[{"copies": 3}, {"layers": 1}],
)
def proposition(
    k: int, alpha: Expr, beta: Expr, mu: Expr, copies: int = 1, layers: int | None = None
) -> Iterator[object]:
    yield from network_rate(60 * k, k, alpha, beta, mu, copies=copies)
    yield from riesz_rate(10**9, k, alpha, beta, mu, layers=layers)
