"""Lemma 6.2: how the Picard iterates depend on the starting point, the first path and the parameter."""

from math import factorial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.errata import PARAMETER_TERM
from proofs_checks.dahmen.shared.fields import (
    DRIFT,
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
from proofs_checks.dahmen.shared.hypotheses import FIELD, NORM_ARGUMENT
from proofs_checks.dahmen.shared.picard import PATHS, Paths, iterate_from_path, iterate_from_rest, path_distance
from proofs_checks.dahmen.shared.schedules import HALF

Comparison = ec.claims.Comparison
WITNESS = {"a": DRIFT, "k": 2, "starts": STARTS[0], "paths": PATHS[0], "ys": ("1", "0")}


def _change(a: Field, k: int, starts: Pair, paths: Paths, ys: Pair) -> Expr:
    first, second = (
        iterate_from_path(a, a.point(x), path, a.parameter(y), k) for x, path, y in zip(starts, paths, ys, strict=True)
    )
    return max(distance(first(t), second(t)) for t in (a.step / 2, a.step))


@ec.claim(
    "dahmen.lemma-6.2.eq-6.21",
    r"|\Phi^k_{x,I}(t,\bar z;y) - \Phi^k_{x',I}(t,\bar z';y')| \le e^{1/2}|x - x'| "
    r"+ \frac{2^{-k}}{k!}\max\{\|\bar z - \bar z'\|_\infty, |y - y'|\}",
    instances=[WITNESS],
    hypotheses=FIELD,
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.eq-6.10"],
    erratum="false",
    cause=PARAMETER_TERM,
    stands="A change of y enters at every iteration, so it does not decay. (6.22) is true, and (6.60) needs only the "
    "term in the paths, so the theorems stand.",
)
def printed(a: str, k: int, starts: Pair, paths: Paths, ys: Pair) -> Comparison:
    bound = sympy.exp(HALF) * spread(starts) + HALF**k / factorial(k) * max(path_distance(paths), spread(ys))
    return ec.at_most(_change(field(a), k, starts, paths, ys), bound)


@ec.claim(
    "dahmen.lemma-6.2.eq-6.21.corrected",
    r"|\Phi^k_{x,I}(t,\bar z;y) - \Phi^k_{x',I}(t,\bar z';y')| \le e^\theta|x - x'| "
    r"+ \frac{\theta^k}{k!}\|\bar z - \bar z'\|_\infty + (e^\theta - 1)|y - y'|, \quad \theta = L|I|",
    instances=[WITNESS],
    a=FIELDS,
    k=[1, 2, 8],
    starts=STARTS[:2],
    paths=PATHS,
    ys=PARAMETERS[:2],
    scope="11 fields, k ≤ 8, changes of x, the path and y alone and together",
    hypotheses=FIELD,
    depends_on=["dahmen.eq-6.10"],
    mutant=[printed, {"factor": Rational(99, 100)}, {"most_iterations": 7}],
)
def corrected(
    a: str, k: int, starts: Pair, paths: Paths, ys: Pair, factor: Expr = 1, most_iterations: int = 8
) -> Comparison:
    v = field(a)
    theta = factor * v.lipschitz * v.step
    growth = sympy.exp(theta)
    bound = growth * spread(starts) + theta**k / factorial(k) * path_distance(paths) + (growth - 1) * spread(ys)
    return ec.at_most(_change(v, min(k, most_iterations), starts, paths, ys), bound)


@ec.claim(
    "dahmen.lemma-6.2.eq-6.22",
    r"|\Phi^k_{x,I}(t,\bar z_x;y) - \Phi^k_{x',I}(t',\bar z_{x'};y')| \le A|t - t'| "
    r"+ e^{1/2}\max\{|x - x'|, |y - y'|\}",
    a=FIELDS,
    k=[1, 2, 10],
    starts=STARTS,
    ys=PARAMETERS,
    scope="11 fields, k ≤ 10, changes of t, x and y alone and together",
    hypotheses=FIELD,
    depends_on=[printed],
    mutant=[{"theta": Rational(12, 25)}, OVERSHOOT],
)
def from_rest(a: str, k: int, starts: Pair, ys: Pair, theta: Expr = HALF, gain: Expr = 1) -> Comparison:
    v = field(a)
    first, second = (
        iterate_from_rest(amplified(v, gain), v.point(x), v.parameter(y), k) for x, y in zip(starts, ys, strict=True)
    )
    delays = [Rational(0), v.step / 3]
    change = sympy.exp(theta) * max(spread(starts), spread(ys))
    computed = [distance(first(v.step), second(v.step - delay)) for delay in delays]
    return ec.at_most(computed, [v.speed * delay + change for delay in delays])
