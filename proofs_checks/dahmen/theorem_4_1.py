"""Theorem 4.1: the characteristics inherit compositional sparsity from the field."""

from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER
from proofs_checks.dahmen.shared.networks import end_slope
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2
from proofs_checks.dahmen.shared.schedules import ceiling, schedule
from proofs_checks.dahmen.shared.series import Setting, TailDecay, algebraic, exponential
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw

Comparison = ec.claims.Comparison
# The terms are piecewise linear, so nothing is implanted and the weights bound the cost of the composition.
EXPONENTIAL = Setting(profile="clamp", field_growth=exponential(1))
ALGEBRAIC = replace(EXPONENTIAL, field_growth=algebraic(2, 4))
BUILT = {
    "ε, exponential γ": sweeps.in_accuracy(EXPONENTIAL),
    **sweeps.in_problem(EXPONENTIAL, horizons=(1, 2, 3)),
    **sweeps.in_growth(EXPONENTIAL),
    "ε, α = 2": sweeps.in_accuracy(ALGEBRAIC),
}
COUNTED = {
    **sweeps.far_out(EXPONENTIAL),
    **sweeps.in_growth(replace(EXPONENTIAL, eps=Rational(1, 10**8))),
    **{
        f"ε, α = {alpha}": sweeps.in_accuracy(replace(EXPONENTIAL, field_growth=algebraic(alpha)), sweeps.SIXTY_DECADES)
        for alpha in (Rational(1, 2), 1, 4)
    },
}
STABLE = {
    "ε": sweeps.in_accuracy(replace(ALGEBRAIC, d_y=1), [Rational(1, 2), Rational(1, 8), Rational(1, 32)]),
    "T̂": sweeps.Sweep("T̂", {t: replace(ALGEBRAIC, d_y=1, eps=Rational(2), horizon=Rational(t)) for t in (1, 2, 3)}),
}
SERIES_SCOPE = (
    "fields that are infinite series, not affine in y, with either kind of γ; ε from 1/2 to 1/2000, d_y ≤ 64, "
    "s = m ≤ 3, A ≤ 64, and A + L for ‖a‖"
)
HYPOTHESES = [sweeps.BOUNDED, FULL_REGULARIZER, sweeps.STANDING, "the field meets (3.4) or (3.6)"]


def field_growth(setting: Setting) -> TailDecay:
    assert setting.field_growth is not None
    return setting.field_growth


def amplification(setting: Setting) -> Expr:
    return sympy.exp(setting.norm * setting.horizon)


def convergence_rate(setting: Setting, cost: Expr) -> Expr:
    """The right side of (4.3). γ counts the terms of a series, and each has m components."""
    growth = field_growth(setting)
    alpha = growth.alpha
    scaled = cost / (setting.m * setting.speed * setting.horizon)
    if growth.is_algebraic:
        scaled *= growth.constant ** (1 / alpha)
        return amplification(setting) * (log2(scaled) / scaled) ** (alpha / (1 + alpha))
    return amplification(setting) * log2(alpha * scaled) ** 2 / (alpha * scaled)


@ec.claim(
    "dahmen.theorem-4.1",
    r"If $a \in L_\infty(\hat I;\mathcal{A}^{\gamma,s})$, then $s$-sparse compositions of cost $N$ and norm "
    r"$\lesssim e^{\|a\|\hat T}$ are within $\lesssim e^{\|a\|\hat T}/\tilde\gamma(N)$ of $z$, with $\tilde\gamma$ of "
    r"(4.2). So $\|z\|_{L_\infty(\hat I;\mathcal{A}^{\tilde\gamma,s})} \lesssim e^{\|a\|\hat T}$.",
    main_result="Characteristics inherit compositional sparsity",
    hypotheses=[*HYPOTHESES, r"$N$ is large enough for the logarithm in (4.2) to exceed 1"],
    sweep=list(BUILT),
    scope=f"the error and the cost, for {SERIES_SCOPE}. {sweeps.BUILT_SCOPE}",
    depends_on=[
        "dahmen.remark-3.3.eq-3.17",
        "dahmen.remark-6.5",
        "dahmen.remark-6.5.lipschitz",
        "dahmen.remark-6.6",
        "dahmen.theorem-4.1.count",
        "dahmen.theorem-4.1.stability",
    ],
    mutant=sweeps.MUTANTS,
)
def inheritance(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    return sweeps.built(BUILT[sweep], sweeps.error_bound(convergence_rate), flaw)


def paper_cost(setting: Setting) -> Expr:
    """(6.64) with (6.51), counted in terms of the series."""
    plan = schedule(setting.speed, setting.norm, setting.horizon, setting.eps)
    return Rational(plan.evaluations * ceiling(field_growth(setting).inverse(1 / plan.tolerance)))


def _cost_rate(setting: Setting) -> Expr:
    growth = field_growth(setting)
    scaled = amplification(setting) / setting.eps
    front = setting.speed * setting.horizon * scaled * log2(scaled)
    if growth.is_algebraic:
        return front * (scaled / growth.constant) ** (1 / growth.alpha)
    return front * log2(scaled) / growth.alpha


@ec.claim(
    "dahmen.theorem-4.1.count",
    r"With the paper's $K$, $\mu$, $q$ and $N$, the cost $K\mu qN$ of (6.64) is $\lesssim$ (6.68) or (6.69), and it "
    r"gives the rate (4.3).",
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.remark-6.4.corrected", "dahmen.lemma-6.1"],
    mutant=sweeps.COUNT_MUTANTS,
)
def count(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    for bound in (sweeps.size_bound(_cost_rate), sweeps.error_bound(convergence_rate)):
        yield from sweeps.counted(COUNTED[sweep], paper_cost, bound, flaw)


@ec.claim(
    "dahmen.theorem-4.1.stability",
    r"For a field that is only approximable, the compositions are $s$-sparse, and their Lipschitz constants in $x$ "
    r"are $\lesssim e^{\|a\|\hat T}$.",
    hypotheses=HYPOTHESES,
    sweep=list(STABLE),
    scope=f"algebraic γ with α = 2, s = m = 1, exactly for all x in [−1, 1] at t = T̂ and y = −1; {GROWTH_SCOPE}",
    mutant={"share": Rational(1, 8)},
)
def stability(sweep: str, share: Expr = 1) -> Iterator[Comparison]:
    slopes = {}
    for value, setting in STABLE[sweep].settings.items():
        composition = ec.transport.characteristics(setting.problem(), setting.eps / 2).composition
        yield ec.at_most(ec.sparsity(composition), setting.m, label="sparsity")
        slopes[value] = end_slope(composition, setting.horizon, -1), amplification(setting) ** share
    yield from bounded_growth(sweep, slopes)
