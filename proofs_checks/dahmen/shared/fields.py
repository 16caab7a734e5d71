"""Convection fields a(t, x; y) for the checkers, with the constants of (3.3), (3.16) and (6.6).

A field is written as text, with ";" between its components. Each is a sum of terms: a piecewise-linear function of
t or of one of x1, x2, …, which may be multiplied by one of y1, y2, …. The constants and the Picard iterates rest
on that form; values and exact characteristics do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from sympy import Dummy, Expr, Rational

import exactcomp as ec

Vector = tuple[Expr, ...]
Pair = tuple[str, str]

# The constants of a field are measured here. They hold on the whole space if it `repeats_beyond_window`.
TIMES = (0, 4)
WINDOW = (-8, 8)


def clamp(argument: str) -> str:
    return f"Max(-1, Min(1, {argument}))"


def wave(argument: str) -> str:
    """The distance from the argument to the nearest even integer."""
    return f"Abs(Mod({argument} + 1, 2) - 1)"


def vector(value: Expr | Vector) -> Vector:
    """A value of a composition as a tuple, whatever the number of outputs."""
    return value if isinstance(value, tuple) else (value,)


def distance(first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    """The distance in the max-norm, which the paper uses throughout."""
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def spread(pair: Pair) -> Expr:
    """The distance between the two points, or the two parameters, that a pair of numbers stands for."""
    return abs(Rational(pair[0]) - Rational(pair[1]))


def within(first: Sequence[Expr], second: Sequence[Expr], bound: Expr, label: str = "") -> ec.claims.Comparison:
    """The comparison distance(first, second) ≤ bound, for irrational points too."""
    signed = [sign * (a - b) for a, b in zip(first, second, strict=True) for sign in (1, -1)]
    return ec.at_most(signed, bound, label=label)


def selection(size: int, entries: Sequence[int | Expr]) -> ec.Composition:
    """The map on `size` inputs that copies the input at each int among the entries, and gives each SymPy number."""
    rows = [[int(isinstance(entry, int) and entry == column) for column in range(size)] for entry in entries]
    return ec.affine(rows, [0 if isinstance(entry, int) else entry for entry in entries])


@cache
def _with_parameter(function: ec.Composition, y: Vector) -> ec.Composition:
    size = function.input_size - len(y)
    return function @ selection(size, [*range(size), *y])


@dataclass(frozen=True, eq=False)
class Field:
    """The field `function` of (t, x…, y…), with y in [−1, 1]ᵈ."""

    function: ec.Composition
    given_step: Expr | None = None

    @property
    def dimension(self) -> int:
        return self.function.output_size

    @property
    def parameter_count(self) -> int:
        return self.function.input_size - 1 - self.dimension

    @cached_property
    def is_autonomous(self) -> bool:
        return not any(part.has(self.function.symbols[0]) for part in vector(self.function.to_sympy()))

    @cached_property
    def repeats_beyond_window(self) -> bool:
        """Whether the formula shows that, beyond the window, the field has the period 2 in t and in each coordinate."""
        t, *x = self.function.symbols[: 1 + self.dimension]
        further = Dummy(nonnegative=True)
        rays = [(t, TIMES[1] + further, -2)]
        rays += [(axis, WINDOW[1] + further, -2) for axis in x]
        rays += [(axis, WINDOW[0] - further, 2) for axis in x]
        return all(
            (part.subs(variable, ray) - part.subs(variable, ray + back)).expand() == 0
            for part in vector(self.function.to_sympy())
            for variable, ray, back in rays
        )

    def point(self, value: Expr | str | int) -> Vector:
        """The point x = (value, value/2, …)."""
        return tuple(Rational(value) / (index + 1) for index in range(self.dimension))

    def parameter(self, value: Expr | str | int) -> Vector:
        """The parameter y = (value, …, value)."""
        return (Rational(value),) * self.parameter_count

    def at(self, y: Vector) -> ec.Composition:
        """The piecewise-linear function (t, x…) ↦ a(t, x; y)."""
        return _with_parameter(self.function, y)

    @cached_property
    def _extremes(self) -> list[ec.Composition]:
        # The field is affine in y, so each of its norms is greatest at a vertex of the cube.
        return [self.at(y) for y in product((Rational(-1), Rational(1)), repeat=self.parameter_count)]

    def _largest(self, functions: Sequence[ec.Composition]) -> Expr:
        box = [(0, 0) if self.is_autonomous else TIMES, *[WINDOW] * self.dimension]
        return max(ec.norm(function, box, p="inf") for function in functions)

    def _steepest(self, times: tuple[int, int], window: tuple[int, int]) -> Expr:
        return max(ec.lipschitz(part, [times, *[window] * self.dimension]).value for part in self._extremes)

    @cached_property
    def supremum(self) -> Expr:
        return self._largest(self._extremes)

    @cached_property
    def space_lipschitz(self) -> Expr:
        return self._steepest((0, 0), WINDOW)

    @cached_property
    def time_lipschitz(self) -> Expr:
        return self._steepest(TIMES, (0, 0))

    @cached_property
    def parameter_lipschitz(self) -> Expr:
        centre = self.at(self.parameter(0))
        return self._largest([part - centre for part in self._extremes])

    @property
    def speed(self) -> Expr:
        """A of (3.3), at least 1 by (3.16)."""
        return max(Rational(1), self.supremum)

    @property
    def lipschitz(self) -> Expr:
        """L of (3.3), at least A by (3.16)."""
        return max(self.speed, self.space_lipschitz + self.parameter_lipschitz)

    @property
    def norm(self) -> Expr:
        """‖a‖ = sup|a| + L, which is the norm (2.23) for a suitable growth function; (3.17) holds with it."""
        return self.supremum + self.lipschitz

    @property
    def step(self) -> Expr:
        """The length |I| of a macro step, by (6.6) unless it is given."""
        return self.given_step or 1 / (2 * self.norm)


# A mutant of a flow, an integral or a quadrature: each of its increments is too large by a tenth.
OVERSHOOT = {"gain": Rational(11, 10)}


@cache
def amplified(a: Field, gain: Expr) -> Field:
    """The field times `gain`, on the macro steps of the field itself."""
    return a if gain == 1 else Field(gain * a.function, a.step)


@cache
def field(text: str) -> Field:
    components = text.split(";")
    names = ec.factor(components).names or ()
    parameter_count = max((int(name[1:]) for name in names if name.startswith("y")), default=1)
    inputs = ["t", *(f"x{i + 1}" for i in range(len(components))), *(f"y{j + 1}" for j in range(parameter_count))]
    return Field(ec.factor(components, inputs=inputs))


DRIFT = "y1"
FAST_DRIFT = "2*y1"
CLAMP = clamp("x1")
STEEP = clamp("63*x1")
SCALED_CLAMP = f"y1*{CLAMP}"
SWINGING = f"{clamp('8*x1')}/2 + y1*(2*{wave('4*t')} - 1)/2"
SHEAR = f"y1*{clamp('x2')}; y2*{clamp('t')}"

# Small and large L and A, contraction, several parameters, kinks on the way, time dependence and two dimensions.
AUTONOMOUS = [
    DRIFT,
    FAST_DRIFT,
    CLAMP,
    SCALED_CLAMP,
    STEEP,
    f"-5*{clamp('x1/2')} + y1",
    f"({clamp('x1')} + y1)/2",
    f"y1*{clamp('x1')}/4 + y2*{wave('x1')}/2 + y3/4",
]
FIELDS = [*AUTONOMOUS, SWINGING, SHEAR, f"{clamp('x1')} + {clamp('x2')}; y1 - {clamp('4*x1')}"]

# Pairs of starting points and of parameters: equal, close to a fixed point, and on either side of a kink.
STARTS = [("0", "0"), ("0", "1/1000"), ("9/10", "-1/4")]
PARAMETERS = [("1", "1"), ("1", "0"), ("-1", "1")]
