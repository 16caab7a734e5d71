"""Networks from `ec.transport`, built and measured while one quantity of a bound varies.

The theorems say that a network exists. One that is too large or too far off refutes nothing: it leaves its claim
undecided. The mutants here spoil the construction in that way.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared import hypotheses
from proofs_checks.dahmen.shared.fields import clamp
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2, reaches
from proofs_checks.dahmen.shared.series import REFERENCE_GAIN, Setting, algebraic, exponential, reference

Comparison = ec.claims.Comparison
Rate = Callable[[Setting], Expr]
# The two sides of a bound, for a setting and the size N of its network.
Bound = Callable[[Setting, Expr], tuple[Expr, Expr]]
POINTS = 100
THREE_DECADES = [Rational(1, 2 * 10**digits) for digits in range(4)]
SIXTY_DECADES = [Rational(1, 10**digits) for digits in (4, 8, 16, 32, 64)]
PARAMETER_COUNTS = [1, 4, 16, 64]
BUILT_SCOPE = (
    f"Each network has a rigorous error bound, and is compared in floats with an integrator at {POINTS} points. Its "
    f"weights are also held to the lower rate that this construction has; {GROWTH_SCOPE}"
)
COUNTED_SCOPE = f"counted and not built, with ε from 10⁻⁴ to 10⁻⁶⁴; {GROWTH_SCOPE}"

BOUNDED = f"{hypotheses.BOUNDED}, and the constant may depend on that set and on m"
STANDING = r"$1 \le A \le L$, by (3.16)"
# A bound with a logarithm vanishes at ε = e^{LT̂}, and one with the factor AT̂ can be below one weight.
SMALL = r"$\varepsilon \le \min\{1, A\hat T\}$; from $A\hat T$ on, $x$ itself is within $\varepsilon$ of $z$"


class Sweep(NamedTuple):
    """A setting for each value of a `quantity`, in the order in which the bound is at stake."""

    quantity: str
    settings: Mapping[Any, Setting]


def in_accuracy(base: Setting, values: Iterable[Expr] = THREE_DECADES) -> Sweep:
    return Sweep("ε", {f"{float(eps):.3g}": replace(base, eps=eps) for eps in values})


def in_problem(base: Setting, horizons: Iterable[Expr | int] = (1, 2, 4)) -> dict[str, Sweep]:
    """Sweeps of d_y, m, T̂, A and λ. While A grows, AT̂ and λT̂ stay fixed, or e^(LT̂) would hide every fault."""
    speeds = {a: replace(base, speed=a, slope=a, horizon=1 / a) for a in map(Rational, (1, 8, 64))}
    sweeps = [
        Sweep("d_y", {count: replace(base, d_y=count) for count in PARAMETER_COUNTS}),
        Sweep("m", {m: replace(base, m=m) for m in (1, 2, 3)}),
        Sweep("T̂", {end: replace(base, horizon=Rational(end)) for end in horizons}),
        Sweep("A", speeds),
        Sweep("λ", {slope: replace(base, slope=Rational(slope)) for slope in (1, 2, 4)}),
    ]
    return {sweep.quantity: sweep for sweep in sweeps}


def in_growth(base: Setting) -> dict[str, Sweep]:
    """Sweeps of the constants of the field's growth function, toward a field that is harder to approximate."""
    falling = [Rational(1, 4**power) for power in range(3)]
    return {
        "α": Sweep("α", {alpha: replace(base, field_growth=exponential(alpha)) for alpha in falling}),
        "C_a": Sweep("C_a", {c: replace(base, field_growth=algebraic(2, c)) for c in falling}),
    }


def far_out(base: Setting, horizons: Iterable[int] = (1, 4, 16, 64)) -> dict[str, Sweep]:
    """Sweeps for a count, which builds nothing. Its constant depends on m, so each m has a sweep of ε."""
    sweeps = in_problem(replace(base, eps=Rational(1, 10**8)), horizons)
    del sweeps["m"]
    return {f"ε, m = {m}": in_accuracy(replace(base, m=m), SIXTY_DECADES) for m in (1, 2, 3)} | sweeps


@dataclass(frozen=True)
class Flaw:
    """The `factor` by which a spoiled network is too large, and the tolerance that it is `built_for` in place of ε."""

    factor: Callable[[Setting], Expr | int] = lambda _: 1
    built_for: Callable[[Expr], Expr] = lambda eps: eps


SOUND = Flaw()
EXPONENTIAL_IN_PARAMETERS = Flaw(factor=lambda setting: 2**setting.d_y)
WORSE_ORDER = Flaw(factor=lambda setting: 1 / sympy.sqrt(setting.eps))
NOT_CONVERGENT = Flaw(built_for=lambda eps: max(eps, Rational(1, 5)))
COARSER = Flaw(built_for=lambda eps: 2 * eps)
SIZE_MUTANTS = [{"flaw": EXPONENTIAL_IN_PARAMETERS}, {"flaw": WORSE_ORDER}]
# A count over sixty decades also shows a single logarithm.
COUNT_MUTANTS = [*SIZE_MUTANTS, {"flaw": Flaw(factor=lambda setting: log2(1 / setting.eps))}]
MUTANTS = [*SIZE_MUTANTS, {"flaw": NOT_CONVERGENT}, {"flaw": COARSER}]


class Measured(NamedTuple):
    weights: int
    error_bound: Expr
    error: float


def _builder(setting: Setting) -> Callable[..., Any]:
    return ec.transport.solution if setting.data_growth else ec.transport.characteristics


@cache
def _measure(build: Callable[..., Any], setting: Setting, tolerance: Expr) -> Measured:
    problem = setting.problem()
    network = build(problem, tolerance)
    points = ec.transport.sample(problem, POINTS, rng=0)
    error = np.abs(network.composition.evaluate(points) - reference(setting, points)).max()
    return Measured(network.weights, network.error_bound, float(error))


@cache
def _end_value(build: Callable[..., Any], teeth: int, tolerance: Expr) -> Expr:
    problem = ec.transport.Problem([f"y1*Abs(Mod({teeth}*t, 1) - 1/2)/{teeth}"], initial=clamp("x1"))
    return build(problem, tolerance).composition(1, 0, 1)


def _errors_without_slack(setting: Setting, flaw: Flaw) -> Iterator[Comparison]:
    """On the series the quadrature errs by about ε/10, so a coarser network would pass there.

    A sawtooth in t with n teeth and slopes of ±y moves x by y/(4n). If the number of cells divides n, their middles
    all lie on corners, and the error is as large as that.
    """
    for teeth, eps in [(1, Rational(1, 5)), (12, Rational(1, 50))]:
        value = _end_value(_builder(setting), teeth, flaw.built_for(eps))
        exact = Rational(-1 if setting.data_growth else 1, 4 * teeth)
        yield reaches(abs(value - exact), eps, f"error for a sawtooth in t at ε = {eps}")


def _own_rate(setting: Setting) -> Expr:
    """The size of the networks of `ec.transport` for these series: terms, times cells and knots, times sweeps.

    It is below the bounds of section 4, which cover all Lipschitz data, so a spoiled network could hide under those.
    """
    horizon = setting.horizon
    scaled = (1 + setting.lipschitz * horizon) * sympy.exp(setting.slope * horizon) / setting.eps
    order = 2 if setting.profile == "rough" else 1
    return setting.m * setting.term_count * setting.speed * horizon * scaled**order * log2(scaled)


def size_bound(rate: Rate) -> Bound:
    """N ≲ rate."""
    return lambda setting, size: (size, rate(setting))


def error_bound(rate: Callable[[Setting, Expr], Expr]) -> Bound:
    """ε ≲ rate(N)."""
    return lambda setting, size: (setting.eps, rate(setting, size))


def built(sweep: Sweep, bound: Bound, flaw: Flaw) -> Iterator[Comparison]:
    """Each network of the sweep is within ε, and its weights meet the bound."""
    sizes = {}
    for value, setting in sweep.settings.items():
        where = f"at {sweep.quantity} = {value}"
        tolerance = flaw.built_for(setting.eps) / (2 if setting.is_truncated else 1)
        measured = _measure(_builder(setting), setting, tolerance)
        tails = setting.eps / (2 * REFERENCE_GAIN) if setting.is_truncated else 0
        yield reaches(measured.error_bound, tolerance, f"error bound {where}")
        yield reaches(Rational(measured.error) + tails, setting.eps, f"error {where}")
        sizes[value] = setting, Rational(measured.weights) * flaw.factor(setting)
    yield from _errors_without_slack(setting, flaw)
    yield from bounded_growth(sweep.quantity, {value: bound(*pair) for value, pair in sizes.items()})
    _, growth = bounded_growth(sweep.quantity, {value: size_bound(_own_rate)(*pair) for value, pair in sizes.items()})
    yield replace(growth, label=f"{growth.label}, at the rate of this construction")


def counted(sweep: Sweep, count: Rate, bound: Bound, flaw: Flaw) -> list[Comparison]:
    """The count meets the bound along the sweep."""
    settings = sweep.settings.items()
    return bounded_growth(sweep.quantity, {value: bound(s, count(s) * flaw.factor(s)) for value, s in settings})
