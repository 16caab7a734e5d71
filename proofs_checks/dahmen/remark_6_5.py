"""Remark 6.5: the stability of the pointwise approximation Z̃ of (6.63)."""

from collections.abc import Iterator
from math import isqrt

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.lemma_6_6 import GROWTH_STANDS, HYPOTHESES
from proofs_checks.dahmen.shared.errata import MIDPOINT_GROWTH, UNNAMED_CONSTANT
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, DRIFT, STEEP, clamp, field
from proofs_checks.dahmen.shared.hypotheses import NORM_ARGUMENT
from proofs_checks.dahmen.shared.networks import slope
from proofs_checks.dahmen.shared.quadrature import midpoint_growth
from proofs_checks.dahmen.shared.schedules import HALF, approximation

Comparison = ec.claims.Comparison
FEW_CELLS = {"a": STEEP, "steps": 1, "eps": "1/10"}
EXCESS = Rational(1, 90)


@ec.claim(
    "dahmen.remark-6.5",
    r"|\!|\!|\tilde Z_\varepsilon|\!|\!|_{N_\varepsilon,s} \le e^{\|a\|\hat T}",
    instances=[{"a": DRIFT, "steps": 1, "eps": "1", "radius": 2}],
    scope="x in [−radius, radius]",
    hypotheses=HYPOTHESES,
    argument="Every regularizer of every representation is at least the supremum of the function.",
    depends_on=["dahmen.remark-6.4", "dahmen.remark-6.5.lipschitz"],
    erratum="missing hypothesis",
    cause=UNNAMED_CONSTANT,
    stands="The norm includes the supremum, which grows with the box. Theorem 4.1 stands with a constant that does.",
)
def norm(a: str, steps: int, eps: str, radius: int) -> Comparison:
    v = field(a)
    g = approximation(v, Rational(eps), steps, steps * v.step)
    supremum = ec.norm(g, [(-radius, radius), *[(1, 1)] * v.parameter_count], p="inf")
    return ec.at_most(ec.Bounds(supremum, sympy.oo), sympy.exp(steps * HALF))


@ec.claim(
    "dahmen.remark-6.5.lipschitz",
    r"|\tilde Z_\varepsilon(t,x,y) - \tilde Z_\varepsilon(t,x',y')| \le e^{\|a\|\hat T}\max\{|x - x'|, |y - y'|\}",
    instances=[FEW_CELLS],
    scope="the display before (6.71), with the paper's parameters, which give q = 1",
    hypotheses=HYPOTHESES,
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.lemma-6.6.eq-6.56"],
    erratum="false",
    cause=MIDPOINT_GROWTH,
    stands=GROWTH_STANDS,
    corrected="dahmen.remark-6.5.corrected",
)
def lipschitz(a: str, steps: int, eps: str) -> Comparison:
    v = field(a)
    return ec.at_most(slope(v, approximation(v, Rational(eps), steps, steps * v.step)), sympy.exp(steps * HALF))


@ec.claim(
    "dahmen.remark-6.5.excess",
    r"G(1/2)^K \le e^{K/2 + 1/90} \quad \text{if } q^2 \ge K",
    q=range(1, 13),
    scope="K = q², the largest that is allowed",
    mutant={"excess": Rational(1, 100)},
)
def excess_growth(q: int, excess: Expr = EXCESS) -> Comparison:
    return ec.at_most(midpoint_growth(HALF, q) ** (q**2), sympy.exp(q**2 * HALF + excess))


@ec.claim(
    "dahmen.remark-6.5.corrected",
    r"With $q \ge \sqrt K$, $\tilde Z_\varepsilon(t,\cdot,\cdot)$ has a Lipschitz constant of at most "
    r"$e^{\|a\|\hat T + 1/90}$, and $|\tilde Z_\varepsilon - x| \le \|a\|\hat T$.",
    instances=[FEW_CELLS, {"a": clamp("999*x1"), "steps": 4, "eps": "1"}],
    a=AUTONOMOUS,
    steps=[1, 2],
    eps=["1"],
    scope="8 fields, up to 4 macro steps, all x in [−1, 1] at y = 1",
    hypotheses=HYPOTHESES,
    depends_on=["dahmen.lemma-6.6.eq-6.56.corrected", excess_growth],
    mutant=[{"excess": 0}, {"more_cells": False}],
)
def corrected(a: str, steps: int, eps: str, excess: Expr = EXCESS, more_cells: bool = True) -> Iterator[Comparison]:
    v = field(a)
    g = approximation(v, Rational(eps), steps, steps * v.step, isqrt(steps - 1) + 1 if more_cells else 1)
    yield ec.at_most(slope(v, g), sympy.exp(steps * HALF + excess), label="slope")
    moved = g - ec.affine([[1, *[0] * v.parameter_count]])
    yield ec.at_most(ec.norm(moved, [(-1, 1), *[(1, 1)] * v.parameter_count], p="inf"), steps * HALF, label="reach")
