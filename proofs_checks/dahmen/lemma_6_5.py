"""Lemma 6.5: the map A, in which compositions Ã stand for the field."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import MANY_CELLS, ONE_CELL, SHAPES, deviation, fastest_path
from proofs_checks.dahmen.shared.errata import SLOW_PATH
from proofs_checks.dahmen.shared.fields import CLAMP, FIELDS, STEEP, field
from proofs_checks.dahmen.shared.hypotheses import FIELD, NORM_ARGUMENT, OWN_APPROXIMATION, SLOW_IN_TIME
from proofs_checks.dahmen.shared.picard import polyline
from proofs_checks.dahmen.shared.quadrature import RULES, quadrature

BOUND = r"|\Phi_{x,I}(t;\bar z;y) - A_{x,I,q,N}(t,\bar z;y)| \le |I|\{A/q + \|a\|/\gamma(N)\}"


@ec.claim(
    "dahmen.lemma-6.5.eq-6.47",
    BOUND,
    instances=[{"a": CLAMP, "q": 1, "values": ["2", "-1", "2"], "gamma": 8}],
    scope="γ(N) has the given value",
    hypotheses=[*FIELD, OWN_APPROXIMATION],
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.lemma-6.4"],
    erratum="missing hypothesis",
    cause=SLOW_PATH,
    stands="It is applied to the paths of Remark 6.3, which meet (6.37), so the theorems stand. (6.49) needs the same.",
)
def any_path(a: str, q: int, values: Sequence[str], gamma: int) -> ec.claims.Comparison:
    v = field(a)
    error = deviation(v, quadrature(v, q), polyline(values, v.step, v.dimension), v.parameter(1))
    return ec.at_most(error, v.step * (v.speed / q + v.norm / gamma))


@ec.claim(
    "dahmen.lemma-6.5.eq-6.47.corrected",
    BOUND + r" \quad \text{if } \bar z \text{ meets (6.37)}",
    instances=[{"a": STEEP, "q": MANY_CELLS, "rule": "average", "shape": "line", "gamma": 10**6}],
    a=FIELDS,
    q=[1, 4],
    rule=RULES,
    shape=SHAPES[1:],
    gamma=[2, 1000],
    scope="11 fields, paths with equality in (6.37), and Ã as far from the field as (6.45) allows",
    hypotheses=FIELD,
    depends_on=["dahmen.lemma-6.4", "dahmen.lemma-6.3.eq-6.30"],
    mutant=[{"factor": Rational(1, 2)}, ONE_CELL],
)
def slow_path(
    a: str, q: int, rule: str, shape: str, gamma: int, factor: Expr = 1, most_cells: int = MANY_CELLS
) -> ec.claims.Comparison:
    v = field(a)
    ec.assume(rule == "average" or v.time_lipschitz <= v.lipschitz, label=SLOW_IN_TIME)
    exact = quadrature(v, min(q, most_cells), rule)
    scheme = replace(exact, cells=tuple(cell - v.norm / gamma for cell in exact.cells))
    error = deviation(v, scheme, fastest_path(shape, scheme, v.speed), v.parameter(1))
    return ec.at_most(error, v.step * (v.speed / q + factor * v.norm / gamma))
