"""Section 6.1.2: the fixed-point iteration, (6.10) to (6.19)."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import (
    AUTONOMOUS,
    FIELDS,
    OVERSHOOT,
    STARTS,
    Pair,
    amplified,
    distance,
    field,
    within,
)
from proofs_checks.dahmen.shared.flows import flow
from proofs_checks.dahmen.shared.hypotheses import FIELD
from proofs_checks.dahmen.shared.picard import (
    PATHS,
    Paths,
    apply_once,
    concatenate,
    iterate_from_rest,
    path_distance,
    polyline,
)
from proofs_checks.dahmen.shared.schedules import HALF, iterations, step_tolerance

Comparison = ec.claims.Comparison
NORM = "dahmen.remark-3.3.eq-3.17"


@ec.claim(
    "dahmen.eq-6.10",
    r"|\Phi_{x,I}(t,\bar z;y) - \Phi_{x,I}(t,\bar z';y)| \le (t - \underline{t})L\|\bar z - \bar z'\|_\infty "
    r"\le \tfrac12\|\bar z - \bar z'\|_\infty",
    a=FIELDS,
    paths=PATHS[1:],
    y=["1", "-1/2"],
    scope="11 fields in 1 or 2 dimensions, piecewise-linear paths, 2 times",
    hypotheses=FIELD,
    depends_on=[NORM],
    mutant=[{"factor": Rational(99, 100)}, OVERSHOOT],
)
def contraction(a: str, paths: Paths, y: str, factor: Expr = 1, gain: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    times = (v.step / 3, v.step)
    curves = [polyline(path, v.step, v.dimension) for path in paths]
    images = [apply_once(amplified(v, gain), v.point(0), curve, v.parameter(y), times) for curve in curves]
    apart = path_distance(paths)
    yield ec.at_most(list(map(distance, *images)), [factor * t * v.lipschitz * apart for t in times])
    yield ec.at_most(v.step * v.lipschitz, HALF, label="second inequality")


@ec.claim(
    "dahmen.eq-6.11",
    r"|z(t;x;y) - \Phi^k_{x,I}(t,\bar z_x;y)| \le 2^{-k}A|I| \le 2^{-k-1}",
    a=AUTONOMOUS,
    k=[0, 1, 2, 12],
    x=["1/100", "9/10"],
    y=["1", "-1/2"],
    scope="8 fields, against their exact characteristics at the end of the step",
    hypotheses=FIELD,
    depends_on=[contraction],
    mutant=[{"factor": Rational(99, 100)}, {"most_iterations": 2}],
)
def convergence(a: str, k: int, x: str, y: str, factor: Expr = 1, most_iterations: int = 12) -> Iterator[Comparison]:
    v = field(a)
    start = v.point(x)
    parameter = v.parameter(y)
    bound = v.speed * v.step / 2**k
    iterate = iterate_from_rest(v, start, parameter, min(k, most_iterations))
    yield within(flow(v, start, parameter, v.step), iterate(v.step), factor * bound)
    yield ec.at_most(bound, HALF ** (k + 1), label="second inequality")


@ec.claim(
    "dahmen.eq-6.16",
    r"\|z(\cdot,x;y) - z(\cdot,\bar x;y)\|_{L_\infty(I)} \le e^{L|I|}|x - \bar x| \le e^{1/2}|x - \bar x|",
    a=AUTONOMOUS,
    starts=STARTS[1:],
    y=["1", "-1"],
    scope="8 fields, by their exact characteristics at 2 times",
    hypotheses=FIELD,
    depends_on=[NORM],
    mutant=[{"factor": Rational(99, 100)}, OVERSHOOT],
)
def gronwall(a: str, starts: Pair, y: str, factor: Expr = 1, gain: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    points = [v.point(x) for x in starts]
    growth = sympy.exp(factor * v.lipschitz * v.step)
    for t in (v.step / 2, v.step):
        first, second = (flow(amplified(v, gain), x, v.parameter(y), t) for x in points)
        yield within(first, second, growth * distance(*points))
    yield ec.at_most(growth, sympy.exp(HALF), label="second inequality")


@ec.claim(
    "dahmen.eq-6.19.sum",
    r"With $\eta$ of (6.18), the bound $E_k = e^{1/2}E_{k-1} + \eta$ of (6.17), $E_0 = 0$, is "
    r"$\varepsilon(e^{k/2} - 1)e^{-K/2}$, which is below $\varepsilon e^{(k-K)/2}$.",
    eps=ec.claims.POSITIVE,
    k=ec.claims.NATURAL,
    steps=ec.claims.NATURAL,
    scope="all k and K",
    argument="The start and the step are proved, and the formula follows by induction on k.",
    mutant={"factor": 2},
)
def geometric_sum(eps: Expr, k: Expr, steps: Expr, factor: int = 1) -> Iterator[Comparison]:
    def total(count: Expr) -> Expr:
        return eps * (sympy.exp(count / 2) - 1) * sympy.exp(-steps / 2)

    yield ec.equals(total(Rational(0)), 0, label="start")
    yield ec.equals(sympy.exp(HALF) * total(k - 1) + factor * step_tolerance(eps, steps), total(k), label="step")
    yield ec.at_most(total(k), eps * sympy.exp((k - steps) / 2))


@ec.claim(
    "dahmen.eq-6.19",
    r"\|z(\cdot;x;y) - \Psi_{\eta^k}(\cdot;x;y)\|_{L_\infty(I_k)} \le \varepsilon e^{(k-K)/2}",
    a=AUTONOMOUS,
    steps=[1, 5],
    eps=["2", "1/2", "1/1000"],
    x=["1/1000", "1/4"],
    scope="8 fields, against their exact characteristics at the ends of the first and the last step, y = 1",
    hypotheses=FIELD,
    depends_on=[convergence, gronwall, geometric_sum, "dahmen.remark-2.1"],
    mutant={"most_iterations": 2},
)
def concatenated_error(a: str, steps: int, eps: str, x: str, most_iterations: int = 99) -> Iterator[Comparison]:
    v = field(a)
    count = min(most_iterations, iterations(Rational(eps), steps))
    start = v.point(x)
    y = v.parameter(1)
    for k in sorted({1, steps}):
        bound = Rational(eps) * sympy.exp((k - steps) * HALF)
        yield within(flow(v, start, y, k * v.step), concatenate(v, start, y, count, k * v.step), bound)
