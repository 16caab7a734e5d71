"""Exact characteristics of a field in one dimension that does not depend on time."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, reduce

import sympy
from flint import arb
from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import WINDOW, Field, Vector

Flow = Callable[[Field, Vector, Vector, Expr], Vector]


@cache
def _graph(a: Field, y: Vector) -> tuple[list[Expr], list[Expr]]:
    if a.dimension > 1 or not a.is_autonomous:
        ec.claims.vacuous("exact characteristics need one dimension and a field that does not depend on time")
    found = ec.pieces(a.at(y), [(0, 0), WINDOW])
    return list(found.xs), list(found.ys)


def flow(a: Field, x: Vector, y: Vector, t: Expr) -> Vector:
    """z(t; x; y) for t ≥ 0. On each piece of the field z is exponential or linear in t, and it passes them in order."""
    knots, speeds = _graph(a, y)
    (position,) = x
    while (speed := a.function(0, position, *y)) != 0:
        index = bisect_right(knots, position) - 1 - bool(speed < 0 and position in knots)
        if not 0 <= index < len(knots) - 1:
            ec.claims.vacuous("the characteristic leaves the window on which the field is measured")
        slope = (speeds[index + 1] - speeds[index]) / (knots[index + 1] - knots[index])
        end = index + 1 if speed > 0 else index
        if speeds[end] * speed <= 0:
            crossing = sympy.oo
        else:
            crossing = sympy.log(speeds[end] / speed) / slope if slope else (knots[end] - position) / speed
        if ec.at_most(t, crossing):
            return (position + speed * ((sympy.exp(slope * t) - 1) / slope if slope else t),)
        position = knots[end]
        t = t - crossing
    return (position,)


def largest_error(a: Field, g: ec.Composition, t: Expr, exact: Flow = flow) -> arb:
    """The greatest distance between g(x, y) and z(t; x; y), at three points of [−1, 1] × 𝒴."""
    points = [(a.point(x), a.parameter(y)) for x, y in [("1/100", "1"), ("9/10", "1"), ("-1/2", "-1/2")]]
    return reduce(arb.max, (abs(ec.claims.ball(g(*x, *y) - exact(a, x, y, t)[0])) for x, y in points))
