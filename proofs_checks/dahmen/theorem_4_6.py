"""Theorem 4.6: networks for the characteristics of a field that is affine in y."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.errata import BOUNDED_DOMAIN
from proofs_checks.dahmen.shared.fields import clamp, wave
from proofs_checks.dahmen.shared.networks import FAR_OUT_ARGUMENT, PERIODIC_SCOPE, displacement_floor, end_slope
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2, reaches
from proofs_checks.dahmen.shared.series import Setting
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw

Comparison = ec.claims.Comparison
ROUGH = Setting(profile="rough")
BUILT = {
    "ε": sweeps.in_accuracy(Setting()),
    **sweeps.in_problem(Setting()),
    **{f"ε, rough terms, m = {m}": sweeps.in_accuracy(replace(ROUGH, m=m)) for m in (1, 2, 3)},
}
COUNTED = sweeps.far_out(Setting()) | {"T̂, m = 3": sweeps.far_out(Setting(m=3))["T̂"]}
UNIT = Setting(d_y=1, eps=Rational(1, 4))
STABLE = {
    "ε": sweeps.in_accuracy(UNIT, [Rational(1, 4), Rational(1, 16), Rational(1, 64)]),
    "T̂": sweeps.Sweep("T̂", {end: replace(UNIT, horizon=Rational(end)) for end in (1, 2, 3)}),
    "λ": sweeps.Sweep("λ", {slope: replace(UNIT, slope=Rational(slope)) for slope in (1, 2, 3)}),
}
HYPOTHESES = [sweeps.BOUNDED, sweeps.STANDING, sweeps.SMALL]


def amplification(setting: Setting) -> Expr:
    return sympy.exp(setting.lipschitz * setting.horizon)


def size_rate(setting: Setting, logarithms: int = 2) -> Expr:
    """The right side of (4.15)."""
    scaled = amplification(setting) / setting.eps
    front = setting.d_y * setting.m**2 * setting.speed * setting.horizon
    return front * scaled ** (setting.m + 1) * log2(scaled) ** logarithms


def _convergence_rate(setting: Setting, size: Expr) -> Expr:
    """The right side of (4.16)."""
    share = size / setting.d_y
    front = setting.speed * setting.horizon * setting.m**2
    return amplification(setting) * (front * log2(share) ** 2 / share) ** Rational(1, setting.m + 1)


@ec.claim(
    "dahmen.theorem-4.6",
    r"If $a$ is affine in $y$, a network is within $\varepsilon$ of $z$ and has the size "
    r"$\lesssim d_y m^2 A\hat T(e^{L\hat T}/\varepsilon)^{m+1}|\log_2(e^{L\hat T}/\varepsilon)|^2$. "
    r"In terms of the size, that is the rate (4.16).",
    main_result="Affine fields: the size is linear in d_y",
    hypotheses=HYPOTHESES,
    argument=r"The proof has a gap that refutes no line. The implants of (6.91) must cover the region that the "
    r"characteristics reach, which multiplies its count by $(1 + A\hat T)^m$. Larger tolerances absorb that factor, "
    r"as errors grow only like $e^{(L - A)t}$; the part .horizon checks them.",
    sweep=list(BUILT),
    scope="smooth and rough coefficients that depend on t; ε from 1/2 to 1/2000, d_y ≤ 64, m ≤ 3, T̂ ≤ 4, A ≤ 64. "
    + sweeps.BUILT_SCOPE,
    depends_on=[
        "dahmen.eq-3.10",
        "dahmen.eq-6.19",
        "dahmen.eq-6.60",
        "dahmen.eq-6.96",
        "dahmen.eq-6.98",
        "dahmen.proposition-2.2.size",
        "dahmen.theorem-4.6.horizon",
        "dahmen.theorem-4.6.stability",
    ],
    mutant=sweeps.MUTANTS,
)
def networks(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    for bound in (sweeps.size_bound(size_rate), sweeps.error_bound(_convergence_rate)):
        yield from sweeps.built(BUILT[sweep], bound, flaw)


@ec.claim(
    "dahmen.theorem-4.6.whole-space",
    r"With $\Omega = [0,\hat T) \times \mathbb{R}^m \times \mathcal{Y}$ as (3.2) prints it, for each $\varepsilon > 0$ "
    r"a network has $\|z - \mathcal{N}_\varepsilon\|_{L_\infty(\Omega)} \le \varepsilon$.",
    instances=[{"a": f"y1*{wave('x1')}", "eps": "1/4"}],
    argument=FAR_OUT_ARGUMENT,
    scope=PERIODIC_SCOPE,
    erratum="typo",
    cause=BOUNDED_DOMAIN,
    stands="Section 4 stands for x in the bounded set D, which is how (1.1) states this theorem.",
    corrected="dahmen.theorem-4.6",
)
def whole_space(a: str, eps: str) -> Comparison:
    return ec.at_most(displacement_floor(a), eps)


@cache
def _saturating(m: int, count: int, speed: Expr, slope: Expr, horizon: Expr) -> ec.transport.Problem:
    coefficients = [f"{speed}*{clamp(f'{slope / speed}*x{i + 1}')}/{count}" for i in range(m)]
    field = [" + ".join(f"y{j + 1}*{coefficient}" for j in range(count)) for coefficient in coefficients]
    return ec.transport.Problem(field, horizon=horizon)


def saturating(setting: Setting) -> ec.transport.Problem:
    """A field that attains A and λ, and whose characteristics part like e^(λt) and fill D + [−AT̂, AT̂]ᵐ."""
    return _saturating(setting.m, setting.d_y, setting.speed, setting.slope, setting.horizon)


def paper_size(setting: Setting) -> Expr:
    return Rational(ec.transport.paper_parameters(saturating(setting), setting.eps).weights)


@ec.claim(
    "dahmen.theorem-4.6.count",
    r"With the paper's $K$, $\mu$, $q$ and $\delta$, and a grid for each implant, the weights number "
    r"$\lesssim (1 + A\hat T)^m d_y m^2 A\hat T(e^{L\hat T}/\varepsilon)^{m+1}\log_2(e^{L\hat T}/\varepsilon)$. "
    r"The first factor is the volume that the characteristics reach, which (6.91) leaves out. "
    r"The second logarithm of (4.15) is that of Proposition 2.2.",
    hypotheses=HYPOTHESES,
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.96"],
    mutant=[*sweeps.COUNT_MUTANTS, {"with_volume": False}],
)
def count(sweep: str, flaw: Flaw = SOUND, with_volume: bool = True) -> list[Comparison]:
    def rate(setting: Setting) -> Expr:
        volume = (1 + setting.speed * setting.horizon) ** setting.m if with_volume else 1
        return volume * size_rate(setting, logarithms=1)

    return sweeps.counted(COUNTED[sweep], paper_size, sweeps.size_bound(rate), flaw)


def _relaxed(setting: Setting, share: Expr) -> Setting:
    """The setting with the tolerance ε·e^(share·AT̂)/(2 + 2AT̂), rounded down to a rational."""
    reach = setting.speed * setting.horizon
    return replace(setting, eps=setting.eps * sympy.floor(sympy.exp(share * reach) * 64) / (128 * (1 + reach)))


def _relaxed_size(setting: Setting, share: Expr) -> Expr:
    return paper_size(_relaxed(setting, share))


@ec.claim(
    "dahmen.theorem-4.6.horizon",
    r"The paper's parameters for the tolerance $\varepsilon e^{A\hat T}/(2 + 2A\hat T)$ already give the error "
    r"$\varepsilon$. With them the weights meet (4.15) and (4.16) as printed, with a constant free of $\hat T$.",
    hypotheses=HYPOTHESES,
    argument=r"At a fixed $y$ errors grow like $e^{\lambda t}$ with $\lambda = \Lambda|\omega|_1 = L - A$, so the "
    r"errors of the $K$ steps add up to at most $2(1 + A\hat T)e^{\lambda\hat T}$ times one of them. The count is then "
    r"(4.15) times $(1 + A\hat T)^{2m+1}e^{-(m+1)A\hat T}$, which is bounded.",
    sweep=list(COUNTED),
    scope=f"the error by a rigorous bound for ε = 1/4 and T̂ ≤ 3; the weights {sweeps.COUNTED_SCOPE}",
    depends_on=[count, "dahmen.eq-6.16"],
    mutant=[*sweeps.SIZE_MUTANTS, {"share": 0}, {"share": 3}],
)
def horizon(sweep: str, flaw: Flaw = SOUND, share: Expr = 1) -> Iterator[Comparison]:
    for bound in (sweeps.size_bound(partial(size_rate, logarithms=1)), sweeps.error_bound(_convergence_rate)):
        yield from sweeps.counted(COUNTED[sweep], partial(_relaxed_size, share=share), bound, flaw)
    for setting in STABLE["T̂"].settings.values() if sweep == "T̂" else ():
        problem = saturating(setting)
        eps = _relaxed(setting, share).eps
        plan = ec.transport.paper_parameters(problem, eps)
        network = ec.transport.characteristics(problem, eps, parameters="paper")
        # This field goes in exactly, so the error of implants with δ of (6.97) is added.
        implants = plan.tolerance * plan.steps / (2 * setting.horizon) * setting.gain / setting.speed
        yield reaches([network.sweeps, network.cells], [plan.sweeps, plan.cells], "the paper's parameters")
        yield reaches(network.error_bound + implants, setting.eps, f"error bound at T̂ = {setting.horizon}")


@ec.claim(
    "dahmen.theorem-4.6.stability",
    r"The networks have Lipschitz constants in $x$ that are $\lesssim e^{\hat L\hat T}$.",
    hypotheses=HYPOTHESES,
    sweep=list(STABLE),
    scope=f"a = y·clamp(λx), exactly for all x in [−1, 1] at t = T̂ and y = 1, and L for the larger L̂; {GROWTH_SCOPE}",
    depends_on=["dahmen.eq-6.108"],
    mutant={"share": Rational(1, 3)},
)
def stability(sweep: str, share: Expr = 1) -> list[Comparison]:
    slopes = {}
    for value, setting in STABLE[sweep].settings.items():
        network = ec.transport.characteristics(saturating(setting), setting.eps).composition
        slopes[value] = end_slope(network, setting.horizon, 1), amplification(setting) ** share
    return bounded_growth(sweep, slopes)
