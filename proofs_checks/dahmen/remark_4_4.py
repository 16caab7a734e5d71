"""Remark 4.4: the stability of the networks of Theorem 4.2."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.fields import FAST_DRIFT, SCALED_CLAMP, STEEP, field
from proofs_checks.dahmen.shared.networks import slope
from proofs_checks.dahmen.shared.schedules import HALF, approximation, ceiling, schedule
from proofs_checks.dahmen.shared.series import Setting
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_1 import COUNTED, HYPOTHESES, amplification, field_growth

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.remark-4.4",
    r"The networks have Lipschitz constants "
    r"$\lesssim \max\{1, \|a\|\}$ in $t$ and $\lesssim e^{L_\varepsilon\hat T}$ in $x$.",
    hypotheses=HYPOTHESES,
    a=[FAST_DRIFT, SCALED_CLAMP, STEEP],
    horizon=[(1, "1/10"), (2, "1")],
    scope="3 fields that are their own implants, pairs (K, ε), x in [−1, 1], and ‖a‖ for the larger L_ε of (4.10)",
    depends_on=["dahmen.lemma-6.7.eq-6.86", "dahmen.remark-4.4.eq-4.10"],
    mutant={"exponent": 0},
)
def stability(a: str, horizon: tuple[int, str], exponent: int = 1) -> Iterator[Comparison]:
    v = field(a)
    steps = horizon[0]
    eps = Rational(horizon[1])
    end = steps * v.step
    late, early = (approximation(v, eps, steps, t) for t in (end, end / 2))
    change = max(abs(late(x, 1) - early(x, 1)) for x in (-1, HALF))
    yield ec.claims.up_to_constant(2 * change / end, max(1, v.norm), cap=1, label="in t")
    yield ec.claims.up_to_constant(slope(v, late), sympy.exp(exponent * v.norm * end), cap=2, label="in x")


def _greatest_depth(setting: Setting) -> Expr:
    """N(τ/2), which bounds the depth of the field's approximation."""
    plan = schedule(setting.speed, setting.norm, setting.horizon, setting.eps)
    return Rational(ceiling(field_growth(setting).inverse(2 / plan.tolerance)))


def _printed_exponent(setting: Setting) -> Expr:
    growth = field_growth(setting)
    if growth.is_algebraic:
        return (2 * amplification(setting) / (growth.constant * setting.eps)) ** (1 / growth.alpha)
    return (sympy.log(1 / setting.eps) + setting.norm * setting.horizon) / growth.alpha


@ec.claim(
    "dahmen.remark-4.4.eq-4.10",
    r"$L_\varepsilon \le (c_3(1 + A)\|a\|)^N$, where $N \lesssim (2e^{\|a\|\hat T}/(C_a\varepsilon))^{1/\alpha}$ for "
    r"algebraic $\gamma$, and $N \lesssim (|\ln\varepsilon| + \|a\|\hat T)/\alpha$ for exponential $\gamma$.",
    hypotheses=[r"the constant is in the exponent, as (2.32) and (2.33) fix $\gamma^{-1}$ only up to a factor"],
    argument=r"By (2.3) each implanted factor has a Lipschitz constant of at most $c_3(1 + A)\|a\|$, and a "
    r"composition of cost $N$ has at most $N$ factors. That is (6.84).",
    sweep=list(COUNTED),
    scope=f"the exponent N of the paper's construction, {sweeps.COUNTED_SCOPE}",
    depends_on=["dahmen.proposition-2.2.lipschitz"],
    mutant=sweeps.COUNT_MUTANTS,
)
def depth(sweep: str, flaw: Flaw = SOUND) -> list[Comparison]:
    return sweeps.counted(COUNTED[sweep], _greatest_depth, sweeps.size_bound(_printed_exponent), flaw)
