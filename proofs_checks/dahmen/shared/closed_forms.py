"""Transport problems whose characteristics and solution are formulas.

A field here may grow; on the bounded region that an instance visits it agrees with one that meets (3.3).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Vector

s, t, x1, x2, y1, y2 = sympy.symbols("s t x1 x2 y1 y2", real=True)
HAT = "Max(0, 1 - Abs(x1))"


@dataclass(frozen=True)
class ClosedForm:
    """`path` is z(s, t; x), the position at time s of the characteristic through x at time t.

    The solution is u₀(z(0, t; x)) + `gain`.
    """

    field: Vector
    source: Expr
    path: Vector
    gain: Expr

    @property
    def x(self) -> tuple[sympy.Symbol, ...]:
        return (x1, x2)[: len(self.field)]

    def _at(self, formulas: Sequence[Expr], time: Expr, point: Sequence[Expr], **more: Expr) -> Vector:
        values = {t: time, s: more.get("s", s), **dict(zip(self.x, point, strict=True))}
        return tuple(sympy.S(formula).xreplace(values) for formula in formulas)

    def z(self, time: Expr, start: Expr, point: Sequence[Expr]) -> Vector:
        """z(time, start; point) of (3.19)."""
        return self._at(self.path, start, point, s=time)

    def a(self, time: Expr, point: Sequence[Expr]) -> Vector:
        return self._at(self.field, time, point)

    def f(self, time: Expr, point: Sequence[Expr]) -> Expr:
        return self._at([self.source], time, point)[0]

    def u(self, time: Expr, point: Sequence[Expr]) -> Expr:
        """The solution for the initial value `HAT`."""
        return initial(self.z(Rational(0), time, point)) + self._at([self.gain], time, point)[0]

    def with_parameter(self, value: Expr | str) -> "ClosedForm":
        """The problem at y = (value, value/2)."""
        values = {y1: Rational(value), y2: Rational(value) / 2}
        field, (source, gain), path = (
            tuple(sympy.S(part).xreplace(values) for part in parts)
            for parts in (self.field, (self.source, self.gain), self.path)
        )
        return ClosedForm(field, source, path, gain)

    def residuals(self) -> list[Expr]:
        """What is left when the formulas are put into (3.19) and (3.1): zeros, if they are right."""
        foot = self.z(Rational(0), t, self.x)

        def transported(value: Expr) -> Expr:
            return value.diff(t) + sum(speed * value.diff(x) for speed, x in zip(self.field, self.x, strict=True))

        found = [
            *(z.diff(s) - speed for z, speed in zip(self.path, self.a(s, self.path), strict=True)),
            *(z - x for z, x in zip(self.z(t, t, self.x), self.x, strict=True)),
            *map(transported, foot),
            transported(self.gain) - self.source,
            self.gain.subs(t, 0),
        ]
        return [sympy.expand(residual) for residual in found]


def initial(point: Sequence[Expr]) -> Expr:
    return sympy.Max(0, 1 - abs(point[0]))


def integral(integrand: Expr, start: Expr, end: Expr) -> Expr:
    """The integral over s of a polynomial, from either end, by the engine."""
    sign = 1 if start <= end else -1
    return sign * ec.integrate(ec.factor(integrand, inputs=[s]), sorted([start, end]))


_SHEAR_PATH = (
    x1 + y1 * ((x2 - y2 * t**2 / 2) * (s - t) + y2 * (s**3 - t**3) / 6),
    x2 + y2 * (s**2 - t**2) / 2,
)
POLYNOMIAL = {
    "a = y, f = 1": ClosedForm((y1,), Rational(1), (x1 + y1 * (s - t),), t),
    "a = y, f = tx": ClosedForm((y1,), t * x1, (x1 + y1 * (s - t),), x1 * t**2 / 2 - y1 * t**3 / 6),
    "a = yt, f = x": ClosedForm((y1 * t,), x1, (x1 + y1 * (s**2 - t**2) / 2,), x1 * t - y1 * t**3 / 3),
    "a = (y1 x2, y2 t), f = x1": ClosedForm(
        (y1 * x2, y2 * t), x1, _SHEAR_PATH, t * x1 - y1 * t**2 * x2 / 2 + y1 * y2 * t**4 / 8
    ),
}
CLOSED_FORMS = POLYNOMIAL | {
    "a = yx, f = yx": ClosedForm((y1 * x1,), y1 * x1, (x1 * sympy.exp(y1 * (s - t)),), x1 - x1 * sympy.exp(-y1 * t)),
    "a = tx, f = tx": ClosedForm(
        (t * x1,), t * x1, (x1 * sympy.exp((s**2 - t**2) / 2),), x1 - x1 * sympy.exp(-(t**2) / 2)
    ),
}


def instance(problem: str, x: str, y: str) -> tuple[ClosedForm, Vector]:
    """A named problem at a parameter, and the point (x, x/2, …)."""
    form = CLOSED_FORMS[problem].with_parameter(y)
    return form, tuple(Rational(x) / (axis + 1) for axis in range(len(form.field)))
