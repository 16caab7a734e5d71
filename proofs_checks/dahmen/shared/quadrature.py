"""The pointwise maps x + Σρᵢ(t)·aᵢ(z(ξᵢ); y) of section 6.1.4 and their iterates, as compositions.

P of (6.34), A of (6.46) and the networks (6.74) and (6.92) all have this form, and differ in the functions aᵢ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Field, Vector, selection, vector

RULES = ["midpoint", "average"]


def ramp(start: Expr, end: Expr) -> ec.Composition:
    """ρ of (6.29) for the cell [start, end]: the time spent in it up to t."""
    return ec.interpolant([start, end], [0, end - start])


@dataclass(frozen=True, eq=False)
class Quadrature:
    """One function of (z…, y…) for each cell of the macro step [start, start + length]."""

    cells: tuple[ec.Composition, ...]
    length: Expr
    start: Expr = Rational(0)  # noqa: RUF009

    @property
    def _dimension(self) -> int:
        return self.cells[0].output_size

    @property
    def _parameter_count(self) -> int:
        return self.cells[0].input_size - self._dimension

    def times(self, per_cell: int) -> tuple[Expr, ...]:
        """Equally spaced times, so many in each cell, without the start of the step."""
        count = per_cell * len(self.cells)
        return tuple(self.start + self.length * index / count for index in range(1, count + 1))

    @property
    def midpoints(self) -> tuple[Expr, ...]:
        return self.times(2)[::2]

    def nodes(self, path: ec.Composition) -> Vector:
        """The values z(ξ₁), …, z(ξ_q), which are all that the map reads of a path."""
        return tuple(value for midpoint in self.midpoints for value in vector(path(midpoint)))

    @cached_property
    def _velocities(self) -> ec.Composition:
        """(x, z(ξ₁), …, z(ξ_q), y) ↦ (x, a₁, …, a_q, y)."""
        m = self._dimension
        size = m * (1 + len(self.cells)) + self._parameter_count
        y = range(size - self._parameter_count, size)
        values = [cell @ selection(size, [*range(m * i, m * i + m), *y]) for i, cell in enumerate(self.cells, 1)]
        return ec.stack(selection(size, range(m)), *values, selection(size, y))

    def _sums(self, times: Sequence[Expr]) -> list[list[Expr | int]]:
        """The rows that take (x, a₁, …, a_q, y) to x + Σρᵢ(t)aᵢ for each time, and then to y."""
        m = self._dimension
        d = self._parameter_count
        width = self.length / len(self.cells)
        rows: list[list[Expr | int]] = []
        for t in times:
            whole, rest = divmod(t - self.start, width)
            weights = [1, *[width] * int(whole), rest, *[0] * len(self.cells)][: 1 + len(self.cells)]
            rows += [[w if i == axis else 0 for w in weights for i in range(m)] + [0] * d for axis in range(m)]
        return rows + [[0] * (len(rows[0]) - d) + [int(i == j) for i in range(d)] for j in range(d)]

    @cached_property
    def _sweep(self) -> ec.Composition:
        return ec.affine(self._sums([self.start, *self.midpoints])) @ self._velocities

    def iterate(self, count: int, t: Expr) -> ec.Composition:
        """(x, z(ξ₁), …, z(ξ_q), y) ↦ the iterate number `count` at time t."""
        return ec.compose(ec.affine(self._sums([t])[: self._dimension]), self._velocities, *[self._sweep] * (count - 1))

    def iterate_from_rest(self, count: int, t: Expr) -> ec.Composition:
        """(x, y) ↦ the same from the constant path (6.8)."""
        m = self._dimension
        size = self.cells[0].input_size
        return self.iterate(count, t) @ selection(size, [*list(range(m)) * (1 + len(self.cells)), *range(m, size)])


def cell_function(a: Field, start: Expr, end: Expr, rule: str) -> ec.Composition:
    """āᵢ of (6.35): the field at the cell's midpoint, or its average over the cell."""
    size = a.dimension + a.parameter_count
    middle = (start + end) / 2
    frozen = a.function @ selection(size, [middle, *range(size)])
    if rule == "midpoint" or a.is_autonomous:
        return frozen

    # The terms in t do not depend on x, so averaging shifts the midpoint value by an affine function of y.
    def shift(y: Vector) -> list[Expr]:
        origin = a.point(0)
        totals = vector(ec.integrate(a.at(y), [(start, end), *((0, 0) for _ in origin)]))
        return [total / (end - start) - v for total, v in zip(totals, vector(frozen(*origin, *y)), strict=True)]

    bias = shift(a.parameter(0))
    columns = [shift(tuple(Rational(int(i == j)) for i in range(a.parameter_count))) for j in range(a.parameter_count)]
    rows = [[0] * a.dimension + [column[i] - bias[i] for column in columns] for i in range(a.dimension)]
    return frozen + ec.affine(rows, bias)


@cache
def quadrature(a: Field, q: int, rule: str = "average", length: Expr | None = None, slab: int = 0) -> Quadrature:
    """P of (6.34) with q cells on a macro step, of the length (6.6) unless another is given."""
    length = a.step if length is None else length
    start = slab * length
    width = length / q
    if a.is_autonomous:
        return Quadrature((cell_function(a, start, start + width, rule),) * q, length, start)
    cells = tuple(cell_function(a, start + i * width, start + (i + 1) * width, rule) for i in range(q))
    return Quadrature(cells, length, start)


def concatenation(steps: Sequence[Quadrature], count: int, t: Expr) -> ec.Composition:
    """(x, y) ↦ (6.57) at a time t after the first step's start, with `count` iterations in each step."""
    *earlier, last = (step for step in steps if step.start < t)
    size = last.cells[0].input_size
    m = last.cells[0].output_size
    y = selection(size, range(m, size))
    whole_steps = [ec.stack(step.iterate_from_rest(count, step.start + step.length), y) for step in earlier]
    return ec.compose(last.iterate_from_rest(count, t), *reversed(whole_steps))


def midpoint_growth(theta: Expr, q: int) -> Expr:
    """The factor by which q implicit midpoint steps multiply a solution of z′ = θz on [0, 1]. It exceeds e^θ."""
    ec.assume(theta < 2 * q, label="θ < 2q")
    return ((2 * q + theta) / (2 * q - theta)) ** q
