"""(6.60): the iterates of the pointwise map A stay close to those of the fixed-point map Φ."""

from collections.abc import Iterator
from dataclasses import replace
from math import factorial

import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import FIELDS, distance, field, vector, wave
from proofs_checks.dahmen.shared.hypotheses import FIELD
from proofs_checks.dahmen.shared.picard import iterate_from_rest
from proofs_checks.dahmen.shared.quadrature import quadrature
from proofs_checks.dahmen.shared.schedules import HALF


@ec.claim(
    "dahmen.eq-6.60",
    r"|\Phi^\mu_{w,I}(t,\bar z_w;y) - A^\mu_{w,I,\tau}(t,\bar z_w;y)| \le "
    r"\tau + \tau\sum_{j=1}^{\mu-1} \frac{2^{-(\mu-j)}}{(\mu-j)!} \le \tau e^{1/2}",
    instances=[{"a": f"y1*(2*{wave('4*t')} - 1)", "tau": "1/50", "mu": 2}],
    a=FIELDS,
    tau=["1/4", "1/100"],
    mu=[1, 6],
    scope="12 fields, time averages, q of (6.48), and Ã as far from the field as (6.48) allows; two times, y = 1",
    hypotheses=[*FIELD, "the exponent of 2 is −(μ − j), as in the line before the display"],
    argument="Of (6.21) the proof uses only the term in the paths, which is true as printed.",
    depends_on=[
        "dahmen.remark-2.1",
        "dahmen.lemma-6.2.eq-6.21.corrected",
        "dahmen.lemma-6.5.eq-6.47",
        "dahmen.remark-6.3",
    ],
    mutant=[{"most_cells": 1}, {"coarser": 3}],
)
def iterates_stay_close(
    a: str, tau: str, mu: int, most_cells: int = 100, coarser: int = 1
) -> Iterator[ec.claims.Comparison]:
    v = field(a)
    tolerance = Rational(tau)
    exact = quadrature(v, min(most_cells, int(sympy.ceiling(2 * v.speed * v.step / tolerance))))
    offset = coarser * tolerance / (2 * v.step)
    scheme = replace(exact, cells=tuple(cell - offset for cell in exact.cells))
    w = v.point("1/200")
    y = v.parameter(1)
    curve = iterate_from_rest(v, w, y, mu)
    error = max(distance(curve(t), vector(scheme.iterate_from_rest(mu, t)(*w, *y))) for t in (v.step / 2, v.step))
    bound = tolerance * sum(HALF**j / factorial(j) for j in range(mu))
    yield ec.at_most(error, bound)
    yield ec.at_most(bound, tolerance * sympy.exp(HALF), label="second inequality")
