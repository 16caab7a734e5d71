"""Lemma 6.4: the pointwise map P is close to the fixed-point map Φ on a slow path."""

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import MANY_CELLS, ONE_CELL, SHAPES, deviation, fastest_path
from proofs_checks.dahmen.shared.fields import FIELDS, STEEP, field
from proofs_checks.dahmen.shared.hypotheses import FIELD, SLOW_IN_TIME
from proofs_checks.dahmen.shared.quadrature import RULES, quadrature
from proofs_checks.dahmen.shared.schedules import HALF

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.lemma-6.4.chain",
    r"If $1 \le A \le L \le \|a\|$ and $|I|\,\|a\| = 1/2$, both bounds in (6.38) are at most "
    r"$A|I|/q \le 1/(2q)$.",
    speed=POSITIVE,
    lipschitz=POSITIVE,
    norm=POSITIVE,
    q=POSITIVE,
    mutant={"least_speed": 0},
)
def chain(speed: Expr, lipschitz: Expr, norm: Expr, q: Expr, least_speed: int = 1) -> Comparison:
    ec.assume(ec.at_most([least_speed, speed, lipschitz], [speed, lipschitz, norm]))
    step = 1 / (2 * norm)
    bounds = [_bound(rule, speed, lipschitz, step, q) for rule in RULES]
    return ec.at_most([*bounds, speed * step / q], [speed * step / q, speed * step / q, HALF / q])


def _bound(rule: str, speed: Expr, lipschitz: Expr, step: Expr, q: Expr | int) -> Expr:
    if rule == "midpoint":
        return (1 + speed) * lipschitz * step**2 / (2 * q)
    return (lipschitz * step + 1) * speed * step / (2 * q)


@ec.claim(
    "dahmen.lemma-6.4",
    r"Under (6.37), $|\Phi_{x,I} - P_{x,I,q}|$ is at most $(1 + A)L|I|^2/(2q)$ for midpoint values, "
    r"and $(L|I| + 1)A|I|/(2q)$ for time averages.",
    instances=[{"a": STEEP, "q": MANY_CELLS, "rule": "average", "shape": "line"}],
    a=FIELDS,
    q=[1, 4],
    rule=RULES,
    shape=SHAPES,
    scope="11 fields, q ≤ 32, paths with equality in (6.37), y = 1",
    hypotheses=FIELD,
    depends_on=["dahmen.eq-6.10", "dahmen.lemma-6.3.eq-6.32", "dahmen.lemma-6.3.eq-6.33", chain],
    mutant=[{"factor": Rational(1, 5)}, ONE_CELL],
)
def quadrature_error(
    a: str, q: int, rule: str, shape: str, factor: Expr = 1, most_cells: int = MANY_CELLS
) -> Comparison:
    v = field(a)
    ec.assume(rule == "average" or v.time_lipschitz <= v.lipschitz, label=SLOW_IN_TIME)
    scheme = quadrature(v, min(q, most_cells), rule)
    error = deviation(v, scheme, fastest_path(shape, scheme, v.speed), v.parameter(1))
    return ec.at_most(error, factor * _bound(rule, v.speed, v.lipschitz, v.step, q))
