"""Remark 3.1: time averages of a field that is affine in y are as well behaved as the field."""

from itertools import pairwise

from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import clamp, wave


@ec.claim(
    "dahmen.remark-3.1",
    r"For $a = \sum_j y_j \omega_j a_j^\circ$ the time averages of the $a_j^\circ$ over any $I$ keep the "
    r"bounds $A^\circ$ and $\Lambda$ of (3.9).",
    profile=[clamp("4*x"), wave("x - t"), wave("3*x - 8*t"), clamp("x + Abs(t - 1)")],
    interval=[("0", "1/16"), ("1/3", "1"), ("0", "2")],
    scope="4 profiles that couple t and x, 3 intervals, and the averages at 17 points",
    mutant=[{"factor": Rational(15, 16)}, {"divided": False}],
)
def averages_keep_the_constants(
    profile: str, interval: tuple[str, str], factor: Rational = 1, divided: bool = True
) -> list[object]:
    a = ec.factor(profile, inputs=["t", "x"])
    start, end = map(Rational, interval)
    points = [Rational(index, 8) for index in range(-8, 9)]
    averages = [ec.integrate(a, [(start, end), (x, x)]) / (end - start if divided else 1) for x in points]
    steepest = max(ec.lipschitz(a, [(t, t), (-2, 2)]).value for t in (start, end))
    return [
        ec.at_most(max(map(abs, averages)), ec.norm(a, [(start, end), (-2, 2)], p="inf"), label="bound"),
        ec.at_most(max(8 * abs(v - u) for u, v in pairwise(averages)), factor * steepest, label="slope"),
    ]
