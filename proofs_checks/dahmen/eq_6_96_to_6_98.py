"""Equations (6.96) and (6.98): the error of the network (6.92) for a field that is affine in y."""

from collections.abc import Sequence

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import MANY_CELLS, ONE_CELL, SHAPES, deviation, fastest_path
from proofs_checks.dahmen.shared.errata import SLOW_PATH
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, AffineField, Terms
from proofs_checks.dahmen.shared.fields import CLAMP, STEEP
from proofs_checks.dahmen.shared.hypotheses import AFFINE_STEP
from proofs_checks.dahmen.shared.picard import polyline
from proofs_checks.dahmen.shared.quadrature import quadrature


@ec.claim(
    "dahmen.eq-6.96",
    r"|\Phi_{x,I}(t,\bar z;y) - \mathcal{N}_{x,I,q,\delta}(t,\bar z;y)| \le \frac{A|I|}{q} + |\omega|_1|I|\delta "
    r"\quad \text{if } \bar z \text{ meets (6.37)}",
    instances=[{"terms": [("1", STEEP)], "q": MANY_CELLS, "delta": "1/1000", "shape": "line"}],
    terms=EXPANSIONS,
    q=[1, 4],
    delta=["1/1000", "2"],
    shape=SHAPES,
    scope="10 expansions, paths with equality in (6.37), implants that are off by δ, y = 1",
    hypotheses=AFFINE_STEP,
    depends_on=["dahmen.lemma-6.4", "dahmen.proposition-2.2.accuracy"],
    mutant=[{"weighted": False}, ONE_CELL],
)
def network_error(
    terms: Terms, q: int, delta: str, shape: str, weighted: bool = True, most_cells: int = MANY_CELLS
) -> ec.claims.Comparison:
    expansion = AffineField(terms)
    error = Rational(delta)
    a = expansion.field
    step = expansion.step
    scheme = quadrature(expansion.implanted(error, Rational(0)), min(q, most_cells), "average", step)
    computed = deviation(a, scheme, fastest_path(shape, scheme, expansion.speed), a.parameter(1))
    weight: Expr = expansion.total_weight if weighted else Rational(1)
    return ec.at_most(computed, expansion.speed * step / q + weight * step * error)


@ec.claim(
    "dahmen.eq-6.98",
    r"|\Phi_{x,I}(t,\bar z;y) - \mathcal{N}_{x,I,\tau}(t,\bar z;y)| \le \tau "
    r"\quad \text{for all } \bar z \in L_\infty(I)",
    instances=[{"terms": [("1", CLAMP)], "tau": "1/4", "values": ["2", "-1", "2", "-1", "2"]}],
    scope="q of (6.97); the profile is its own implant",
    hypotheses=AFFINE_STEP,
    depends_on=[network_error],
    erratum="missing hypothesis",
    cause=SLOW_PATH,
    stands="It is applied to iterates, which move at a bounded speed, so Theorem 4.6 is not affected.",
    corrected="dahmen.eq-6.96",
)
def any_path(terms: Terms, tau: str, values: Sequence[str]) -> ec.claims.Comparison:
    expansion = AffineField(terms)
    a = expansion.field
    step = expansion.step
    scheme = quadrature(a, int(sympy.ceiling(2 * expansion.speed * step / Rational(tau))), "average", step)
    return ec.at_most(deviation(a, scheme, polyline(values, step, a.dimension), a.parameter(1)), tau)
