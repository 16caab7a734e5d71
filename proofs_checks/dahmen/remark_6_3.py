"""Remark 6.3: the paths that occur are slow enough for Lemma 6.4."""

from collections.abc import Iterator, Sequence

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import images
from proofs_checks.dahmen.shared.fields import FIELDS, OVERSHOOT, amplified, distance, field
from proofs_checks.dahmen.shared.hypotheses import FIELD
from proofs_checks.dahmen.shared.picard import PATHS, apply_once, polyline
from proofs_checks.dahmen.shared.quadrature import RULES, quadrature

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.remark-6.3",
    r"A constant path, and the image of any path under $\Phi_{x,I}$ or $P_{x,I,q}$, meets (6.37): "
    r"$\|\bar z - \bar z(\xi_i)\|_{L_\infty(J_i)} \le A|I|/(2q)$.",
    a=FIELDS,
    q=[1, 3],
    values=PATHS[-1],
    scope="11 fields, images under Φ and under P with both rules, at the ends of the cells, y = 1",
    hypotheses=FIELD,
    depends_on=["dahmen.lemma-6.3.eq-6.31"],
    mutant=[{"factor": Rational(99, 100)}, OVERSHOOT],
)
def images_are_slow(a: str, q: int, values: Sequence[str], factor: Expr = 1, gain: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    x = v.point(0)
    path = polyline(values, v.step, v.dimension)
    y = v.parameter(1)
    times = quadrature(v, q).times(2)
    found = {rule: images(quadrature(amplified(v, gain), q, rule), x, path, y, times) for rule in RULES}
    for name, image in (found | {"Φ": apply_once(amplified(v, gain), x, path, y, times)}).items():
        yield ec.at_most(max(map(distance, [x, *image], image)), factor * v.speed * v.step / (2 * q), label=name)
