"""Remark 6.6: the rate of the pointwise approximation Z̃ of (6.63)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.eq_6_63 import STALLED, accuracy
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, reaches
from proofs_checks.dahmen.shared.schedules import approximation_values, schedule
from proofs_checks.dahmen.shared.series import REFERENCE_GAIN, Setting, algebraic, exponential, reference
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_1 import HYPOTHESES, convergence_rate

Comparison = ec.claims.Comparison
POINTS = 12
GROWTHS = {"exponential": exponential(1), "algebraic": algebraic(3)}


@ec.claim(
    "dahmen.remark-6.6",
    r"$\|z - \tilde Z_N\|_{L_\infty(\Omega)} \lesssim e^{\|a\|\hat T}/\tilde\gamma(N)$, with $\tilde\gamma$ of (4.2).",
    hypotheses=HYPOTHESES,
    growth=list(GROWTHS),
    scope="the paper's scheme for fields that are infinite series, K = 3, ε from 1/2 to 1/2000, in floats against an "
    f"integrator at {POINTS} points; N counts the terms that it evaluates, and {GROWTH_SCOPE}",
    depends_on=[accuracy, "dahmen.remark-6.1.corrected", "dahmen.lemma-6.1", "dahmen.remark-6.4.corrected"],
    mutant=[*STALLED, {"flaw": sweeps.WORSE_ORDER}],
)
def rate(growth: str, changes: Any = None, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    base = Setting(horizon=Rational(1, 2), profile="clamp", field_growth=GROWTHS[growth])
    points = np.random.default_rng(0).uniform(-1, 1, (POINTS, 1 + base.m + base.d_y))
    points[:, 0] = float(base.horizon)
    _, x, y = np.split(points, [1, 1 + base.m], axis=1)
    samples = {}
    for eps in sweeps.THREE_DECADES:
        setting = replace(base, eps=eps)
        plan = schedule(setting.speed, setting.norm, setting.horizon, eps)._replace(**(changes or {}))
        partial_sum = setting.field(plan.tolerance)
        values = approximation_values(partial_sum, plan, setting.horizon, x, y)
        error = Rational(np.abs(values - reference(setting, points)).max()) + eps / (2 * REFERENCE_GAIN)
        yield reaches(error, 2 * eps, f"error at ε = {eps}")
        cost = Rational(plan.evaluations * len(partial_sum.coefficients)) * flaw.factor(setting)
        samples[eps] = 2 * eps, convergence_rate(setting, cost)
    yield from bounded_growth("ε", samples)
