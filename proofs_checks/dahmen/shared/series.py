"""Transport problems in which each quantity that section 4 names can be set, with solutions that need no network.

Component i of the field is A·Σₖcₖ·p(λxᵢ₊₁/A + t + θₖ)·yₖ if it is affine in y, and else A·Σₖcₖ·p(λxᵢ₊₁/A + t + θₖyₖ),
with cyclic indices. The profile p is bounded by 1 and has slopes of at most 1, and Σcₖ = 1. So A is that of (3.3), and
L = A + λ. The second sum is infinite, and its tail after n terms is 1/γ(n). So are the sums for u₀ and f.
"""

import math
import random
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.schedules import Floats, ceiling

ONE = Rational(1)
# A series is summed for the reference until its tail is this many times below that of the network's partial sum.
REFERENCE_GAIN = 8


@dataclass(frozen=True)
class TailDecay:
    """A growth function of (2.32): 1 + C·r^α, or e^(αr)."""

    is_algebraic: bool
    alpha: Expr
    constant: Expr = ONE

    def inverse(self, value: Expr) -> Expr:
        """γ⁻¹ as in (2.33), which is no less than the exact one."""
        return (value / self.constant) ** (1 / self.alpha) if self.is_algebraic else sympy.log(value) / self.alpha

    def coefficients(self, tail: Expr) -> list[Fraction]:
        """The first cₖ, so many that the others sum to at most `tail`."""
        alpha = float(self.alpha)
        counts = range(ceiling(self.inverse(1 / tail)) + 1)
        values = [1 + float(self.constant) * n**alpha if self.is_algebraic else math.exp(alpha * n) for n in counts]
        return [Fraction(int(2**40 / before) - int(2**40 / after), 2**40) for before, after in pairwise(values)]


def algebraic(alpha: Expr | int, constant: Expr | int = 1) -> TailDecay:
    return TailDecay(True, Rational(alpha), Rational(constant))


def exponential(alpha: Expr | int) -> TailDecay:
    return TailDecay(False, Rational(alpha))


@dataclass(frozen=True)
class Setting:
    """A problem on [0, T̂] × [−1, 1]ᵐ × 𝒴, and a tolerance.

    The field is affine in y unless it has a `field_growth`. With a `data_growth` the function sought is u, else z.
    The `profile` is "sine", "clamp", or "rough": a path of random slopes that turns every 8ε. Its interpolant within ε
    needs about 1/ε knots, as that of the worst Lipschitz function does.
    """

    eps: Expr = Rational(1, 50)  # noqa: RUF009
    d_y: int = 2
    m: int = 1
    horizon: Expr = ONE
    speed: Expr = ONE
    slope: Expr = ONE
    profile: str = "sine"
    field_growth: TailDecay | None = None
    data_growth: TailDecay | None = None

    @property
    def lipschitz(self) -> Expr:
        return self.speed + self.slope

    @property
    def norm(self) -> Expr:
        """A + L, which stands for ‖a‖. By (2.23) and (2.18) the norm is no smaller, if A and L are the least ones."""
        return self.speed + self.lipschitz

    @property
    def gain(self) -> Expr:
        """By Gronwall's inequality, how far a characteristic moves if the field changes by A."""
        return self.speed * (sympy.exp(self.slope * self.horizon) - 1) / self.slope

    @property
    def is_truncated(self) -> bool:
        return bool(self.field_growth or self.data_growth)

    @property
    def tail(self) -> Expr:
        """The tail at which the series are cut. It costs at most ε/2."""
        return self.eps / 2 / (self.gain if self.field_growth else 1 + self.horizon)

    def field(self, tail: Expr) -> "Series":
        if self.field_growth is None:
            return Series(self, (Fraction(1, self.d_y),) * self.d_y, self.speed, self.slope / self.speed, True)
        return Series(self, tuple(self.field_growth.coefficients(tail)), self.speed, self.slope / self.speed)

    def data(self, tail: Expr) -> "Series":
        """f, which at t = 0 is also u₀; both are 0 without a `data_growth`."""
        return Series(self, tuple(self.data_growth.coefficients(tail)) if self.data_growth else ())

    @property
    def term_count(self) -> int:
        return len(self.field(self.tail).coefficients) + len(self.data(self.tail).coefficients)

    def problem(self) -> ec.transport.Problem:
        """The problem with its series cut at the `tail`."""
        field = [self.field(self.tail).component(axis) for axis in range(self.m)]
        if self.data_growth is None:
            return ec.transport.Problem(field, horizon=self.horizon)
        data = self.data(self.tail)
        initial = data.component(0) @ ec.affine(np.eye(1 + self.m + self.d_y, dtype=int)[:, 1:])
        return ec.transport.Problem(field, initial, data.component(0), horizon=self.horizon)


@cache
def _polyline(profile: str, eps: Expr) -> tuple[list[Fraction], list[Fraction]]:
    if profile == "clamp":
        return [Fraction(-1), Fraction(1)], [Fraction(-1), Fraction(1)]
    spacing = 8 * Fraction(eps)
    reach = math.ceil(8 / spacing)
    knots = [spacing * index for index in range(-reach, reach + 1)]
    generator = random.Random(0)
    bumps = [min(spacing, Fraction(1)) * Fraction(generator.randrange(65), 128) for _ in knots]
    trend = [max(Fraction(-1), min(Fraction(1), knot)) / 2 for knot in knots]
    return knots, [value + bump for value, bump in zip(trend, bumps, strict=True)]


@dataclass(frozen=True)
class Series:
    """A partial sum, as a composition for the constructions and in plain NumPy for the reference."""

    setting: Setting
    coefficients: tuple[Fraction, ...]
    height: Expr = ONE
    stretch: Expr = ONE
    is_affine: bool = False

    @cached_property
    def _phases(self) -> list[Fraction]:
        return [Fraction(37 * k % 128 + 64, 192) for k in range(len(self.coefficients))]

    def component(self, axis: int) -> ec.Composition:
        """A function of (t, x, y)."""
        setting = self.setting
        m = setting.m
        unit = np.eye(1 + m + setting.d_y, dtype=int).astype(object)
        is_smooth = setting.profile == "sine"
        profile = ec.factor("sin(x)") if is_smooth else ec.interpolant(*_polyline(setting.profile, setting.eps))
        product = ec.factor("x*y")
        moving = unit[0] + Fraction(self.stretch) * unit[1 + (axis + 1) % m]
        terms = []
        for k, phase in enumerate(self._phases):
            y = unit[1 + m + k % setting.d_y]
            if self.is_affine:
                terms.append(product @ ec.stack(profile @ ec.affine([moving], [Rational(phase)]), ec.affine([y])))
            else:
                terms.append(profile @ ec.affine([moving + phase * y]))
        return ec.affine([[self.height * c for c in self.coefficients]]) @ ec.stack(*terms)

    @cached_property
    def _floats(self) -> tuple[Floats, Floats, Floats]:
        table = [] if self.setting.profile == "sine" else _polyline(self.setting.profile, self.setting.eps)
        weights = float(self.height) * np.array(self.coefficients, dtype=float)
        return weights, np.array(self._phases, dtype=float), np.array(table, dtype=float)

    def __call__(self, t: Floats, x: Floats, y: Floats) -> Floats:
        """All m components, for each row of t, x and y."""
        weights, phases, table = self._floats
        parameters = y[:, None, np.arange(len(phases)) % self.setting.d_y]
        moving = (t + float(self.stretch) * np.roll(x, -1, axis=1))[:, :, None]
        arguments = moving + (phases if self.is_affine else phases * parameters)
        values = np.interp(arguments, *table) if table.size else np.sin(arguments)
        return np.asarray((values * parameters if self.is_affine else values) @ weights)


def reference(setting: Setting, points: Floats) -> Floats:
    """z, or u, at each row (t, x, y), by SciPy's RK45 on far longer sums. Their tails cost at most ε/16."""
    from scipy.integrate import solve_ivp

    field = setting.field(setting.tail / REFERENCE_GAIN)
    data = setting.data(setting.tail / REFERENCE_GAIN)
    t, x, y = np.split(points, [1, 1 + setting.m], axis=1)
    is_backward = setting.data_growth is not None

    def rate(fraction: float, state: Floats) -> Floats:
        time = t * (1 - fraction if is_backward else fraction)
        position = state.reshape(len(points), -1)[:, :-1]
        velocity = field(time, position, y) * (-1 if is_backward else 1)
        return np.asarray(t * np.hstack([velocity, data(time, position, y)[:, :1]])).ravel()

    start = np.hstack([x, np.zeros_like(t)])
    tolerance = float(setting.eps / setting.gain) / 1000
    end = solve_ivp(rate, (0, 1), start.ravel(), rtol=1e-12, atol=tolerance, max_step=1 / 16).y[:, -1]
    position, gathered = np.split(end.reshape(start.shape), [setting.m], axis=1)
    return np.asarray(data(0 * t, position, y)[:, :1] + gathered if is_backward else position)
