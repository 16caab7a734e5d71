"""Corollary 6.2: Lipschitz bounds for Picard iterates that are joined over several macro steps."""

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import (
    FAST_DRIFT,
    FIELDS,
    OVERSHOOT,
    PARAMETERS,
    STARTS,
    Field,
    Pair,
    amplified,
    distance,
    field,
    spread,
)
from proofs_checks.dahmen.shared.hypotheses import FIELD
from proofs_checks.dahmen.shared.picard import concatenate
from proofs_checks.dahmen.shared.schedules import HALF, iterations

Comparison = ec.claims.Comparison
WITNESS = {"a": FAST_DRIFT, "span": (1, 0), "count": 1, "starts": STARTS[0], "ys": PARAMETERS[0]}
MISSING_SPEED = ec.claims.Erratum(
    "(6.27): the term in t lacks the factor A",
    "notation",
    "Read $A|t - t'|$, as the proof and (6.28) do.",
)


def _changes(a: Field, count: int, first: int, starts: Pair, ys: Pair, t: Expr, delays: list[Expr]) -> list[Expr]:
    late = concatenate(a, a.point(starts[0]), a.parameter(ys[0]), count, t, first)
    return [distance(late, concatenate(a, a.point(starts[1]), a.parameter(ys[1]), count, t - d, first)) for d in delays]


@ec.claim(
    "dahmen.corollary-6.2.eq-6.27.corrected",
    r"|\Psi_{[k,j]}(t,w;y) - \Psi_{[k,j]}(t',w';y')| \le A|t - t'| + e^{(k-j)/2}\max\{|w - w'|, |y - y'|\}",
    instances=[WITNESS],
    a=FIELDS,
    span=[(1, 0), (5, 2)],
    count=[1, 5],
    starts=STARTS,
    ys=PARAMETERS[:2],
    scope="11 fields, (k, j) = (1, 0) and (5, 2), changes of t, w and y alone and together",
    hypotheses=FIELD,
    depends_on=["dahmen.lemma-6.2.eq-6.22"],
    mutant=[{"with_speed": False}, OVERSHOOT],
)
def joined(
    a: str, span: tuple[int, int], count: int, starts: Pair, ys: Pair, with_speed: bool = True, gain: Expr = 1
) -> Comparison:
    v = field(a)
    k, j = span
    delays = [Rational(0), v.step / 2]
    change = sympy.exp((k - j) * HALF) * max(spread(starts), spread(ys))
    bounds = [(v.speed if with_speed else 1) * delay + change for delay in delays]
    return ec.at_most(_changes(amplified(v, gain), count, j, starts, ys, k * v.step, delays), bounds)


@ec.claim(
    "dahmen.corollary-6.2.eq-6.27",
    r"|\Psi_{[k,j]}(t,w;y) - \Psi_{[k,j]}(t',w';y')| \le |t - t'| + e^{(k-j)/2}\max\{|w - w'|, |y - y'|\}",
    instances=[WITNESS],
    hypotheses=FIELD,
    depends_on=["dahmen.lemma-6.2.eq-6.22"],
    erratum="typo",
    cause=MISSING_SPEED,
    stands="The proof and (6.28) have the factor A, so nothing else changes.",
)
def printed(a: str, span: tuple[int, int], count: int, starts: Pair, ys: Pair) -> object:
    return joined(a, span, count, starts, ys, with_speed=False)


@ec.claim(
    "dahmen.corollary-6.2.eq-6.28",
    r"|Z_\varepsilon(t,x,y) - Z_\varepsilon(t',x',y')| \le A|t - t'| + e^{\|a\|\hat T}\max\{|x - x'|, |y - y'|\}",
    a=FIELDS,
    steps=[1, 4],
    eps=["2", "1/10"],
    starts=STARTS,
    ys=PARAMETERS[:2],
    scope="11 fields, 1 or 4 macro steps, times in the same step and in different ones",
    hypotheses=[*FIELD, "Z is that of (6.20), as in the proof, and the intervals I_k are half open"],
    depends_on=[printed],
    mutant=[{"factor": Rational(19, 20)}, OVERSHOOT],
)
def whole_horizon(a: str, steps: int, eps: str, starts: Pair, ys: Pair, factor: Expr = 1, gain: Expr = 1) -> Comparison:
    v = field(a)
    horizon = steps * v.step
    delays = [Rational(0), 2 * horizon / 3]
    change = sympy.exp(factor * v.norm * horizon) * max(map(spread, (starts, ys)))
    computed = _changes(amplified(v, gain), iterations(Rational(eps), steps), 0, starts, ys, horizon, delays)
    return ec.at_most(computed, [v.speed * delay + change for delay in delays])
