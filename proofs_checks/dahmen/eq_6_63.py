"""(6.63): the error of the pointwise approximation Z̃."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, SHEAR, field
from proofs_checks.dahmen.shared.flows import largest_error
from proofs_checks.dahmen.shared.rates import reaches
from proofs_checks.dahmen.shared.schedules import approximation, approximation_values, schedule

Comparison = ec.claims.Comparison
POINTS = 24
# Schemes that do not converge, as changes to the paper's schedule.
STALLED = [{"changes": {"sweeps": 1, "cells": 1}}, {"changes": {"sweeps": 2}}, {"changes": {"cells": 1}}]


@ec.claim(
    "dahmen.eq-6.63",
    r"\|z - \tilde Z_\varepsilon\|_{L_\infty(\Omega)} \le 2\varepsilon",
    a=[*AUTONOMOUS, SHEAR],
    horizon=[(1, "1/10"), (1, "1/100"), (1, "1/1000"), (4, "1/1000"), (12, "1")],
    instances=[{"a": AUTONOMOUS[2], "horizon": (1, "1/10000")}],
    scope=f"9 fields, pairs (K, ε) with ε from 1 to 10⁻⁴; in floats against an integrator at {POINTS} points, and for "
    "ε = 1/10 and m = 1 against the exact characteristics at 3 points",
    depends_on=["dahmen.eq-6.19", "dahmen.eq-6.60"],
    mutant=STALLED,
)
def accuracy(a: str, horizon: tuple[int, str], changes: Any = None) -> Iterator[Comparison]:
    v = field(a)
    steps = horizon[0]
    eps = Rational(horizon[1])
    end = steps * v.step
    plan = schedule(v.speed, v.norm, end, eps)._replace(**(changes or {}))
    problem = ec.transport.Problem(v.function, horizon=end)
    points = ec.transport.sample(problem, POINTS, rng=0)
    points[:, 0] = float(end)
    _, x, y = np.split(points, [1, 1 + v.dimension], axis=1)
    values = approximation_values(lambda *columns: v.function.evaluate(np.hstack(columns)), plan, end, x, y)
    error = np.abs(values - ec.transport.reference_characteristics(problem, points, float(eps) / 1000)).max()
    yield reaches(Rational(error), 2 * eps)
    if eps == Rational(1, 10) and v.dimension == 1:
        yield ec.at_most(largest_error(v, approximation(v, eps, steps, end), end), 2 * eps, label="exact error")
