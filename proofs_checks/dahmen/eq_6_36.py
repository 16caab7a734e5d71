"""(6.36): the pointwise map P is a contraction."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import images
from proofs_checks.dahmen.shared.fields import FIELDS, OVERSHOOT, amplified, distance, field
from proofs_checks.dahmen.shared.hypotheses import FIELD
from proofs_checks.dahmen.shared.picard import PATHS, Paths, path_distance, polyline
from proofs_checks.dahmen.shared.quadrature import RULES, quadrature

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.eq-6.36",
    r"|P_{x,I,q}(t;w;y) - P_{x,I,q}(t;\tilde w;y)| \le L\|w - \tilde w\|_\infty \frac{i(t)|I|}{q} "
    r"\le \tfrac12\|w - \tilde w\|_\infty",
    a=FIELDS,
    q=[1, 3],
    rule=RULES,
    paths=PATHS[1::2],
    scope="11 fields, both rules, the midpoint and the end of each cell, y = 1",
    hypotheses=FIELD,
    depends_on=["dahmen.lemma-6.3.eq-6.30", "dahmen.remark-3.3.eq-3.17"],
    mutant=[{"factor": Rational(99, 100)}, OVERSHOOT],
)
def contraction(a: str, q: int, rule: str, paths: Paths, factor: Expr = 1, gain: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    scheme = quadrature(amplified(v, gain), q, rule)
    apart = path_distance(paths)
    times = scheme.times(2)
    values = [images(scheme, v.point(0), polyline(path, v.step, v.dimension), v.parameter(1), times) for path in paths]
    bounds = [factor * v.lipschitz * apart * sympy.ceiling(t * q / v.step) * v.step / q for t in times]
    yield ec.at_most(list(map(distance, *values)), bounds)
    yield ec.at_most(bounds, apart / 2, label="second inequality")
