"""Theorem 4.2: networks for the characteristics of a dimension-sparse field."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen import theorem_4_1
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.rates import log2
from proofs_checks.dahmen.shared.schedules import ceiling, cell_count, schedule
from proofs_checks.dahmen.shared.series import Setting, algebraic, exponential
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_1 import COUNTED, SERIES_SCOPE, amplification, field_growth

Comparison = ec.claims.Comparison
SMOOTH = Setting(eps=Rational(1, 10), field_growth=exponential(1))
BUILT = {
    "ε, exponential γ": sweeps.in_accuracy(SMOOTH),
    **sweeps.in_problem(SMOOTH, horizons=(1, 2, 3)),
    **sweeps.in_growth(SMOOTH),
    "ε, α = 2": sweeps.in_accuracy(replace(SMOOTH, field_growth=algebraic(2, 4))),
    "ε, rough terms": sweeps.in_accuracy(replace(SMOOTH, profile="rough")),
}
HYPOTHESES = [*theorem_4_1.HYPOTHESES, sweeps.SMALL, r"$\gamma^{-1}(e^{\|a\|\hat T}/\varepsilon) \ge 1$"]
ALGEBRAIC_CONSTANT = ec.claims.Erratum(
    "(6.79): the constant of an algebraic γ lacks the power 1 + s",
    "local",
    r"For $C_a < 1$ read $C_a^{1+s}$ for $C_a$ in (6.79), (4.5) and (4.8). The rate in $\varepsilon$ is unchanged.",
)


def size_constant(setting: Setting, printed: bool = False) -> Expr:
    """The factors of (4.5) that are free of ε, for s = m."""
    growth = field_growth(setting)
    s = setting.m
    front = setting.speed * setting.horizon * 2**s * setting.norm ** (2 * s)
    if not growth.is_algebraic:
        return front / growth.alpha ** (1 + s)
    return front / min(growth.constant, growth.constant ** (1 if printed else 1 + s)) ** (1 / growth.alpha)


def size_orders(setting: Setting) -> tuple[Expr, int]:
    """The powers of e^(‖a‖T̂)/ε and of its logarithm in (4.5)."""
    growth = field_growth(setting)
    s = setting.m
    return ((1 + s) * (1 + 1 / growth.alpha), 2) if growth.is_algebraic else (Rational(1 + s), 3 + s)


def _size_rate(setting: Setting, printed: bool = False) -> Expr:
    order, logarithms = size_orders(setting)
    scaled = amplification(setting) / setting.eps
    return size_constant(setting, printed) * scaled**order * log2(scaled) ** logarithms


@ec.claim(
    "dahmen.theorem-4.2",
    r"Under the hypotheses of Theorem 4.1 a network is within $\varepsilon$ of $z$. With "
    r"$X = e^{\|a\|\hat T}/\varepsilon$ its size is $\lesssim A\hat T2^s\|a\|^{2s}$ times "
    r"$\min\{C_a, C_a^{1+s}\}^{-1/\alpha}X^{(1+s)(1+\alpha)/\alpha}\log_2^2 X$ for algebraic $\gamma$, and times "
    r"$\alpha^{-1-s}X^{1+s}\log_2^{3+s}X$ for exponential $\gamma$. The paper has $C_a$ for the minimum.",
    main_result="Networks for the characteristics of a sparse field",
    hypotheses=HYPOTHESES,
    argument=r"The implants must cover the region that the characteristics reach, which adds a power of "
    r"$1 + A\hat T$ to the proof's count. As in Theorem 4.6 it is absorbed, because errors grow only like "
    r"$e^{L\hat T}$ and $\|a\| \ge \sup|a| + L$.",
    sweep=list(BUILT),
    scope=f"{SERIES_SCOPE}. {sweeps.BUILT_SCOPE}",
    depends_on=[
        "dahmen.eq-6.63",
        "dahmen.eq-6.72",
        "dahmen.eq-6.73",
        "dahmen.eq-6.77",
        "dahmen.theorem-4.2.count",
        "dahmen.theorem-4.2.eq-6.79",
    ],
    mutant=sweeps.MUTANTS,
)
def networks(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    return sweeps.built(BUILT[sweep], sweeps.size_bound(_size_rate), flaw)


def paper_size(setting: Setting) -> Expr:
    """Kμq(τ/2) implanted compositions of the size (6.73), each as deep as its cost N(τ/2)."""
    plan = schedule(setting.speed, setting.norm, setting.horizon, setting.eps)
    cells = cell_count(setting.speed, setting.horizon / plan.steps, setting.eps / 2, plan.steps)
    cost = ceiling(field_growth(setting).inverse(2 / plan.tolerance))
    fineness = cost * 2 * setting.norm / plan.tolerance
    return plan.steps * plan.sweeps * cells * cost * (setting.norm * fineness) ** setting.m * log2(fineness)


@ec.claim(
    "dahmen.theorem-4.2.count",
    r"With the paper's $K$, $\mu$, $q$, $N$ and $\delta$, the implants of the size (6.73) add up to $\lesssim$ (4.5), "
    r"with $\min\{C_a, C_a^{1+s}\}$ for $C_a$.",
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.eq-6.73"],
    mutant=[*sweeps.COUNT_MUTANTS, {"printed": True}],
)
def count(sweep: str, flaw: Flaw = SOUND, printed: bool = False) -> list[Comparison]:
    return sweeps.counted(COUNTED[sweep], paper_size, sweeps.size_bound(partial(_size_rate, printed=printed)), flaw)


def _exponents(monomial: Expr, bases: list[Expr]) -> list[Expr]:
    logarithm = sympy.expand_log(sympy.log(monomial), force=True)
    return [sympy.cancel(base * logarithm.diff(base)) for base in bases]


@ec.claim(
    "dahmen.theorem-4.2.eq-6.79.corrected",
    r"For $\gamma(r) = C_a r^\alpha$, $\tau^{-(1+s)}\gamma^{-1}(2/\tau)^{1+s}$ has the same powers of $C_a$ and $\tau$ "
    r"as $C_a^{-(1+s)/\alpha}\tau^{-(1+\alpha)(1+s)/\alpha}$.",
    alpha=ec.claims.POSITIVE,
    s=ec.claims.NATURAL,
    mutant={"printed": True},
)
def algebraic_cost(alpha: Expr, s: Expr, printed: bool = False) -> Comparison:
    constant, accuracy = bases = list(sympy.symbols("C_a accuracy", positive=True))
    inverse = (2 * accuracy / constant) ** (sympy.S.One / alpha)
    claimed = constant ** (-sympy.S(1 if printed else 1 + s) / alpha) * accuracy ** (
        sympy.S(1 + alpha) * (1 + s) / alpha
    )
    return ec.equals(_exponents((accuracy * inverse) ** (1 + s), bases), _exponents(claimed, bases))


@ec.claim(
    "dahmen.theorem-4.2.eq-6.79",
    r"For $\gamma(r) = C_a r^\alpha$, $\tau^{-(1+s)}\gamma^{-1}(2/\tau)^{1+s} \simeq "
    r"C_a^{-1/\alpha}\tau^{-(1+\alpha)(1+s)/\alpha}$.",
    instances=[{"alpha": 1, "s": 1}],
    scope="the exponents of C_a and of 1/τ in the step from (6.78) to (6.79)",
    erratum="proof step",
    cause=ALGEBRAIC_CONSTANT,
    stands="The rate in ε stands. For C_a < 1 the proof gives (4.5) and (4.8) only with C_a^(1+s) for C_a.",
)
def printed_algebraic_cost(alpha: int, s: int) -> object:
    return algebraic_cost(Rational(alpha), Rational(s), printed=True)
