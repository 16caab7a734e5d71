"""Remark 4.4: the stability of the networks of Theorem 4.2."""

from collections.abc import Iterator

import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import FAST_DRIFT, SCALED_CLAMP, STEEP, field
from proofs_checks.dahmen.shared.networks import slope
from proofs_checks.dahmen.shared.schedules import HALF, approximation

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.remark-4.4",
    r"For $x$ in a bounded set, the networks have Lipschitz constants "
    r"$\lesssim \max\{1, \|a\|\}$ in $t$ and $\lesssim e^{L_\varepsilon\hat T}$ in $x$.",
    a=[FAST_DRIFT, SCALED_CLAMP, STEEP],
    horizon=[(1, "1/10"), (2, "1")],
    scope="3 fields that are their own implants, pairs (K, ε), x in [−1, 1], and ‖a‖ for the larger L_ε of (4.10)",
    depends_on=["dahmen.lemma-6.7.eq-6.86"],
    mutant={"exponent": 0},
)
def stability(a: str, horizon: tuple[int, str], exponent: int = 1) -> Iterator[Comparison]:
    v, steps, eps = field(a), horizon[0], Rational(horizon[1])
    end = steps * v.step
    late, early = (approximation(v, eps, steps, t) for t in (end, end / 2))
    change = max(abs(late(x, 1) - early(x, 1)) for x in (-1, HALF))
    yield ec.claims.up_to_constant(2 * change / end, max(1, v.norm), cap=1, label="in t")
    yield ec.claims.up_to_constant(slope(v, late), sympy.exp(exponent * v.norm * end), cap=2, label="in x")
