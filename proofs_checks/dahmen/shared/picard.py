"""The fixed-point map Φ of (6.7), its iterates and their concatenation Ψ of (6.14), in exact arithmetic.

One application to a piecewise-linear path is an integral of a composition, which the engine takes. Iterates are
piecewise polynomials, which leave the engine's class, so they are carried here.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import sympy
from flint import fmpq, fmpq_poly
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import TIMES, WINDOW, Field, Vector, vector

Paths = Sequence[Sequence[str]]
TIME = fmpq_poly([0, 1])

# Pairs of paths, by their values at equally spaced times: equal, close to a fixed point, far apart, and across kinks.
PATHS = [(["0"], ["0"]), (["1/100"], ["0"]), (["1"], ["0"]), (["-2", "2", "0"], ["1/2", "0", "1"])]


def _corners(values: Sequence[Expr | str | int], length: Expr, dimension: int) -> tuple[list[Expr], list[Vector]]:
    heights = [Rational(value) for value in (values if len(values) > 1 else [*values, *values])]
    coordinates = [heights[:: (-1) ** axis] for axis in range(dimension)]
    return [length * index / (len(heights) - 1) for index in range(len(heights))], list(zip(*coordinates, strict=True))


def polyline(values: Sequence[Expr | str | int], length: Expr, dimension: int) -> ec.Composition:
    """The path through the values at equally spaced times of [0, length]. A second coordinate takes them backwards."""
    return _polyline(tuple(values), length, dimension)


@cache
def _polyline(values: tuple[Expr | str | int, ...], length: Expr, dimension: int) -> ec.Composition:
    times, points = _corners(values, length, dimension)
    return ec.stack(*(ec.interpolant(times, coordinate) for coordinate in zip(*points, strict=True)))


def path_distance(paths: Paths) -> Expr:
    """The distance in L∞ between the polylines through two lists of values."""
    return _sup_distance(*(polyline(values, Rational(1), 1) for values in paths))


@cache
def _sup_distance(first: ec.Composition, second: ec.Composition) -> Expr:
    return ec.norm(first - second, (0, 1), p="inf")


@cache
def apply_once(a: Field, x: Vector, path: ec.Composition, y: Vector, times: tuple[Expr, ...]) -> list[Vector]:
    """Φ(t, path; y) from x at time 0, for each of the increasing positive times t."""
    integrand = a.at(y) @ ec.stack(ec.affine([[1]]), path)
    values = [x]
    for interval in pairwise([0, *times]):
        values.append(tuple(map(sympy.Add, values[-1], vector(ec.integrate(integrand, interval)))))
    return values[1:]


def _exact(number: Expr) -> fmpq:
    return fmpq(number.p, number.q)


@dataclass(frozen=True)
class Trajectory:
    """A path that has one polynomial in t for each coordinate between any two neighbouring `times`."""

    times: tuple[fmpq, ...]
    pieces: tuple[tuple[fmpq_poly, ...], ...]

    @staticmethod
    def through(times: Sequence[Expr], points: Sequence[Vector]) -> "Trajectory":
        """The piecewise-linear path through the points."""
        pieces = [
            tuple(
                _exact(u) + _exact((v - u) / (end - start)) * (TIME - _exact(start)) for u, v in zip(*ends, strict=True)
            )
            for (start, end), ends in zip(pairwise(times), pairwise(points), strict=True)
        ]
        return Trajectory(tuple(map(_exact, times)), tuple(pieces))

    def __call__(self, t: Expr) -> Vector:
        index = bisect_right(self.times, _exact(t), 1, len(self.pieces)) - 1
        values = [coordinate(_exact(t)) for coordinate in self.pieces[index]]
        return tuple(Rational(int(value.p), int(value.q)) for value in values)


class _Term(NamedTuple):
    """A piecewise-linear function of t (variable 0) or of one coordinate, in one component of the field."""

    component: int
    variable: int
    knots: list[fmpq]
    values: list[fmpq]

    def along(self, argument: fmpq_poly, inside: fmpq) -> fmpq_poly:
        """The term of an argument that stays in the piece where it is at the time `inside`."""
        index = bisect_right(self.knots, argument(inside)) - 1
        if not 0 <= index < len(self.knots) - 1:
            ec.claims.vacuous("the path leaves the window on which the field is measured")
        slope = (self.values[index + 1] - self.values[index]) / (self.knots[index + 1] - self.knots[index])
        return self.values[index] + slope * (argument - self.knots[index])


@cache
def _terms(a: Field, y: Vector) -> list[_Term]:
    """a(·; y) = a(0) + Σ (a along one axis − a(0)), since no term has two of the variables t, x1, x2, …"""
    size = 1 + a.dimension
    terms = []
    for component, origin in enumerate(vector(a.at(y)(*[0] * size))):
        output = ec.affine([[int(index == component) for index in range(a.dimension)]]) @ a.at(y)
        for variable in range(size):
            box = [(WINDOW if variable else (0, TIMES[1] + 1)) if axis == variable else (0, 0) for axis in range(size)]
            found = ec.pieces(output, box)
            values = [_exact(value - origin if variable else value) for value in found.ys]
            terms.append(_Term(component, variable, list(map(_exact, found.xs)), values))
    return terms


def _crossings(argument: fmpq_poly, knots: Sequence[fmpq], start: fmpq, end: fmpq) -> list[fmpq]:
    """The times at which the argument meets a knot. An irrational one makes the instance vacuous."""
    centre = (start + end) / 2
    radius = (end - start) / 2
    value, *rest = argument(centre + radius * TIME).coeffs() or [fmpq(0)]
    reach = sum(map(abs, rest), fmpq(0))
    times = []
    for knot in (knot for knot in knots if abs(knot - value) < reach):
        for factor, _ in (argument - knot).factor()[1]:
            if factor.degree() == 1:
                times.append(-factor[0] / factor[1])
            else:
                # Comparisons of balls are true only when certain. The stub omits the multiplicities.
                roots: list[Any] = factor.complex_roots()
                if not all(root.imag != 0 or root.real < start or root.real > end for root, _ in roots):
                    ec.claims.vacuous("the iterate meets a kink at an irrational time")
    return [time for time in times if start < time < end]


def _apply(terms: Sequence[_Term], x: Vector, curve: Trajectory) -> Trajectory:
    times = [curve.times[0]]
    pieces = []
    position = list(map(_exact, x))
    for (first, last), piece in zip(pairwise(curve.times), curve.pieces, strict=True):
        arguments = (TIME, *piece)
        cuts = {time for term in terms for time in _crossings(arguments[term.variable], term.knots, first, last)}
        for start, end in pairwise([first, *sorted(cuts), last]):
            velocity = [fmpq_poly(0)] * len(x)
            for term in terms:
                velocity[term.component] += term.along(arguments[term.variable], (start + end) / 2)
            primitives = [component.integral() for component in velocity]
            pieces.append(tuple(p + (value - p(start)) for p, value in zip(primitives, position, strict=True)))
            position = [coordinate(end) for coordinate in pieces[-1]]
            times.append(end)
    return Trajectory(tuple(times), tuple(pieces))


def iterate(a: Field, x: Vector, curve: Trajectory, y: Vector, count: int) -> Trajectory:
    """Φᵏ(·, curve; y) of (6.9) for k = count, from x at the curve's first time."""
    for _ in range(count):
        curve = _apply(_terms(a, y), x, curve)
    return curve


def iterate_from_path(a: Field, x: Vector, values: Sequence[str], y: Vector, count: int) -> Trajectory:
    """The same from the polyline through the values on the first macro step."""
    return iterate(a, x, Trajectory.through(*_corners(values, a.step, a.dimension)), y, count)


def iterate_from_rest(a: Field, x: Vector, y: Vector, count: int, slab: int = 0) -> Trajectory:
    """The same from the constant path (6.8), on the macro step with the given number, counted from 0."""
    return iterate(a, x, Trajectory.through([slab * a.step, (slab + 1) * a.step], [x, x]), y, count)


def concatenate(a: Field, x: Vector, y: Vector, count: int, t: Expr, first: int = 0) -> Vector:
    """Ψ of (6.14) at time t, from x at the start of the macro step `first`, with `count` iterations in each step."""
    for slab in range(first, int(sympy.ceiling(t / a.step))):
        x = iterate_from_rest(a, x, y, count, slab)(min(t, (slab + 1) * a.step))
    return x
