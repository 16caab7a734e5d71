"""Corollary 4.5: Theorems 4.1 and 4.2 for a field that is affine in y."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.remark_3_2 import balanced_representation
from proofs_checks.dahmen.remark_3_3 import norm_bound
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.chains import DETOUR, with_detour
from proofs_checks.dahmen.shared.errata import UNNAMED_CONSTANT
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, GENTLE, UNIT_DRIFT, AffineField, Terms
from proofs_checks.dahmen.shared.fields import WINDOW
from proofs_checks.dahmen.shared.flows import flow
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD, BOUNDED, FULL_REGULARIZER, ON_BOXES
from proofs_checks.dahmen.shared.rates import log2
from proofs_checks.dahmen.shared.schedules import HALF
from proofs_checks.dahmen.shared.series import Setting
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_1 import amplification

Comparison = ec.claims.Comparison
GROWTH_CONSTANT = ec.claims.Erratum(
    "(4.11) needs a smaller multiple of the proof's γ",
    "local",
    r"Take $\gamma(r) = e^{r/N_a - 1}/2$, and read $A + \max\{2, A + \Lambda|\omega|_1\}$ on the right.",
)
# The terms of a composition are piecewise linear, so nothing is implanted and its weights bound its cost.
COMPOSED = Setting(profile="clamp")
COMPOSITIONS = {"ε": sweeps.in_accuracy(COMPOSED), **sweeps.in_problem(COMPOSED, horizons=(1, 2, 3))}
NETWORKS = COMPOSITIONS | {"ε, smooth terms": sweeps.in_accuracy(Setting())}


def _half_spread(function: ec.Composition, box: object) -> Expr:
    return (ec.maximum(function, box).value - ec.minimum(function, box).value) / 2


@ec.claim(
    "dahmen.corollary-4.5.eq-4.11",
    r"\|a\|_{L_\infty(\hat I;\mathcal{A}^{\gamma,m})} \le 2A + \Lambda|\omega|_1 "
    r"\quad \text{with the proof's } \gamma(r) = e^{r/N_a}",
    instances=[{"terms": GENTLE}],
    scope="the term N = 1 of the norm, for every regularizer and either count",
    hypotheses=[*AFFINE_FIELD, "x ranges over ℝ, as in (3.5)"],
    argument="A bounded function of cost 1 ignores x or y, so it misses a by half of what a varies in that variable.",
    depends_on=["dahmen.remark-3.2.eq-3.12"],
    erratum="proof step",
    cause=GROWTH_CONSTANT,
    stands="The corollary leaves γ open. With a smaller multiple of it (4.11) holds for L ≥ 2, and the rates stand.",
)
def field_norm(terms: Terms) -> Comparison:
    expansion = AffineField(terms)
    a = expansion.field
    ec.assume(a.dimension == a.parameter_count == 1, label="m = d_y = 1")
    ec.assume(a.repeats_beyond_window, label="a is constant or periodic for large |x|")
    in_x = _half_spread(a.function, [(0, 0), WINDOW, (1, 1)])
    in_y = _half_spread(a.function, [(0, 0), (WINDOW[1],) * 2, (-1, 1)])
    least = a.supremum + sympy.exp(Rational(1, 3)) * min(in_x, in_y)
    return ec.at_most(ec.Bounds(least, sympy.oo), expansion.speed + expansion.lipschitz)


@ec.claim(
    "dahmen.corollary-4.5.eq-4.11.corrected",
    r"\|a\|_{L_\infty(\hat I;\mathcal{A}^{\gamma,m})} \le A + \max\{2, A + \Lambda|\omega|_1\} "
    r"\quad \text{with } \gamma(r) = e^{r/N_a - 1}/2",
    terms=EXPANSIONS,
    scope="10 expansions at t = 0",
    hypotheses=[*AFFINE_FIELD, FULL_REGULARIZER, ON_BOXES],
    argument="The field approximates itself from the cost N_a on, and 0 does below it, where γ ≤ 1/2. That "
    "bounds its norm.",
    depends_on=["dahmen.remark-3.2.eq-3.12.corrected"],
    mutant=[{"gamma": 2}, DETOUR],
)
def corrected_field_norm(terms: Terms, gamma: Expr = HALF, detour: bool = False) -> Comparison:
    expansion = AffineField(terms)
    g = with_detour(balanced_representation(expansion), detour)
    bound = norm_bound(g, expansion.box, expansion.field.supremum, "full", gamma)
    return ec.at_most(bound, expansion.speed + max(expansion.lipschitz, 2))


@ec.claim(
    "dahmen.corollary-4.5.eq-4.12",
    r"\|z\|_{L_\infty([0,\hat T];\mathcal{A}^{\tilde\gamma,m})} \le e^{(2A + \Lambda|\omega|_1)\hat T}",
    instances=[{"terms": UNIT_DRIFT, "horizon": "1/4"}],
    scope="(4.12) with ≤, for x in [−1, 1]",
    hypotheses=[*AFFINE_FIELD, BOUNDED],
    argument="Every regularizer is at least the supremum, so for every growth function the norm (2.23) is at "
    "least twice the supremum of z.",
    depends_on=["dahmen.theorem-4.1", field_norm],
    erratum="typo",
    cause=UNNAMED_CONSTANT,
    stands="The corollary stands with ≲, as (4.1) has it.",
    corrected="dahmen.corollary-4.5",
)
def characteristics_norm(terms: Terms, horizon: str) -> Comparison:
    expansion = AffineField(terms)
    end = Rational(horizon)
    a = expansion.field
    (reached,) = flow(a, a.point(1), a.parameter(1), end)
    return ec.at_most(ec.Bounds(2 * reached, sympy.oo), sympy.exp((expansion.speed + expansion.lipschitz) * end))


def _composition_rate(setting: Setting, cost: Expr) -> Expr:
    """The bound on the norm in (4.12), divided by γ̃. The `norm` of a setting is 2A + Λ|ω|₁."""
    scaled = cost / (setting.d_y * (1 + setting.m**2) * setting.speed * setting.horizon)
    return amplification(setting) * log2(scaled) ** 2 / scaled


def _network_rate(setting: Setting, size: Expr) -> Expr:
    """The right side of (4.13)."""
    m = setting.m
    front = setting.speed * setting.horizon * 2**m * setting.norm ** (2 * m)
    return setting.d_y * amplification(setting) * (front * log2(size) ** (3 + m) / size) ** Rational(1, m + 1)


@ec.claim(
    "dahmen.corollary-4.5",
    r"If $a$ is affine in $y$, put $E = e^{(2A + \Lambda|\omega|_1)\hat T}$. Compositions of cost $N$ are within "
    r"$\lesssim E/\tilde\gamma(N)$ of $z$, with $\tilde\gamma$ of (4.12), and networks of size $N$ are within "
    r"$\lesssim d_y F E N^{-1/(m+1)}|\log_2 N|^{(3+m)/(1+m)}$.",
    main_result="Affine fields: the class of z and a first rate",
    hypotheses=[
        *AFFINE_FIELD,
        sweeps.STANDING,
        sweeps.BOUNDED,
        FULL_REGULARIZER,
        "the factor in γ̃ that depends on m is 1 + m², from the proof's α = 1/N_a",
        "N is large enough for the logarithms to exceed 1",
    ],
    argument="The bound on the norm in (4.12) also needs the compositions to have norms ≲ E. That is the stability in "
    "Theorem 4.1, which has its own claim.",
    sweep=list(NETWORKS),
    scope="piecewise-linear coefficients that depend on t, and in ε also smooth ones; ε from 1/2 to 1/2000, d_y ≤ 64, "
    f"m ≤ 3, T̂ ≤ 3, A ≤ 64. {sweeps.BUILT_SCOPE}",
    depends_on=["dahmen.theorem-4.1", "dahmen.corollary-4.3", "dahmen.eq-3.6", field_norm],
    mutant=sweeps.MUTANTS,
)
def rates(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    if sweep in COMPOSITIONS:
        yield from sweeps.built(COMPOSITIONS[sweep], sweeps.error_bound(_composition_rate), flaw)
    yield from sweeps.built(NETWORKS[sweep], sweeps.error_bound(_network_rate), flaw)
