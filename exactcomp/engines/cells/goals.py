"""What a search maximises, in exact arithmetic: its value on a cell or at a point, and bounds on a subdomain.

A *goal* is the value of an output, or an operator norm of the Jacobian. On a cell the first is a linear program, and
the second a constant. The 2-norm is kept as its square, the greatest eigenvalue of the Gram matrix, which is enclosed
between rationals as a root of the characteristic polynomial.

Where units are still unstable, interval arithmetic gives an upper bound: forward for a value, and backward, by the
chain rule, for the entries of the Jacobian. The matrix of bounds on the absolute entries has at least the Jacobian's
norm.
"""

from collections.abc import Sequence
from itertools import islice
from math import inf
from typing import NamedTuple

import flint
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, form_of
from exactcomp.core.box import Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.core.waiting import in_process
from exactcomp.engines.cells.circuit import CircuitOnBox, unit_range
from exactcomp.engines.cells.points import add_scaled, evaluate, gradient, is_on_kink, scattered_points
from exactcomp.engines.cells.polytope import negated
from exactcomp.engines.cells.subdomain import NONLINEAR, Span, Subdomain
from exactcomp.intervals.rational import Interval, form_range
from exactcomp.intervals.tables import table_range

Matrix = Sequence[Sequence[mpq]]
VALUE = "value"
# The relative precision of a squared 2-norm that is irrational.
EIGENVALUE_BITS = 100
# From this size on, FLINT may overrun a time limit on a characteristic polynomial, so it runs in a process of its own.
LARGE_SIDE = 80


class Goal(NamedTuple):
    """The `VALUE` of one output, or a norm of the Jacobian of some outputs: "1", "inf", or the square of "2".

    A `VALUE` may list further outputs that are nowhere below the first, and so bound it.
    """

    kind: str
    outputs: tuple[int, ...]


class Found(NamedTuple):
    """Bounds on a goal, and a point at which it is at least `lower`.

    They differ only for an irrational 2-norm, or if a search ended early. Then `upper` covers what it left unsearched.
    """

    upper: mpq
    lower: mpq
    point: Point


class Threshold(Found):
    """Nothing is found yet, and the first value above `upper` will end the search."""


class WeakThreshold(Threshold):
    """A threshold that a value need only reach."""


# What is found where a product is not affine. It exceeds every bound, and so ends the search.
NOT_AFFINE = Found(inf, inf, ())


def norm_of(matrix: Matrix, kind: str) -> Interval:
    """Bounds on an operator norm, or for "2" on its square."""
    if kind != "2":
        lines = matrix if kind == "inf" else list(zip(*matrix, strict=True))
        return (max((sum(map(abs, line), ZERO) for line in lines), default=ZERO),) * 2
    if len(matrix) > 1 and len(matrix[0]) > 1:
        is_large = min(len(matrix), len(matrix[0])) >= LARGE_SIDE
        return in_process(_top_eigenvalue, matrix) if is_large else _top_eigenvalue(matrix)
    return (sum((entry * entry for line in matrix for entry in line), ZERO),) * 2


def _top_eigenvalue(matrix: Matrix) -> Interval:
    jacobian = flint.fmpq_mat([list(map(to_flint, line)) for line in matrix])
    gram = jacobian * jacobian.transpose() if len(matrix) < len(matrix[0]) else jacobian.transpose() * jacobian
    found = [_top_root(factor) for factor, _ in gram.charpoly().factor()[1]]
    return max(low for low, _ in found), max(high for _, high in found)


def _top_root(polynomial: flint.fmpq_poly) -> Interval:
    """Bounds on the greatest root of an irreducible polynomial whose roots are real and not negative.

    From above, a Newton step covers at least 1/degree of the way to that root, and never passes it. FLINT's root
    isolation is not used, as it stalls on close roots.
    """
    degree = polynomial.degree()
    derivative = polynomial.derivative()
    x = -polynomial[degree - 1] / polynomial[degree]  # the sum of the roots
    width = x / (degree << EIGENVALUE_BITS)
    unit = width / (4 * degree)
    while degree * (step := polynomial(x) / derivative(x)) > width:
        checkpoint()
        # Rounding the step down keeps x above the root, and its denominator short.
        x -= (step / unit).floor() * unit
    return from_flint(x - degree * step), from_flint(x)


def on_cell(subdomain: Subdomain, goal: Goal, to_beat: mpq | None) -> Found | None:
    """The maximum of the goal on a cell, or None if it does not exceed `to_beat`."""
    if not subdomain.is_affine:
        return NOT_AFFINE
    if goal.kind == VALUE:
        form = subdomain.outputs[goal.outputs[0]]
        value = subdomain.polytope.greatest(form)
        if to_beat is not None and value <= to_beat:
            return None
        if value == inf:
            return Found(inf, inf, subdomain.polytope.vertex)
        # On a cut the function may jump, and the value there be another.
        point = (
            subdomain.polytope.vertex
            if subdomain.circuit.is_cpwl
            else subdomain.polytope.lowest_face_centre(negated(form))
        )
        return Found(value, value, point)
    size = subdomain.circuit.slope_size
    lower, upper = norm_of([subdomain.outputs[index][:size] for index in goal.outputs], goal.kind)
    return Found(upper, lower, subdomain.polytope.inner_point()) if to_beat is None or upper > to_beat else None


def at_point(circuit: CircuitOnBox, goal: Goal, point: Point, spans: Sequence[Span] | None = None) -> Found | None:
    """The goal at a point of the box; None on a kink, or outside the domain.

    If the circuit `is_cpwl`, the point's cell may be given by `spans`.
    """
    if circuit.constraint_count and point not in circuit.domain:
        return None
    values: list[mpq] = []
    if spans is None:
        values, spans = evaluate(circuit, point)
        if (goal.kind != VALUE or not circuit.is_cpwl) and is_on_kink(circuit, values, spans):
            return None
    rows = [circuit.outputs[index] for index in goal.outputs]
    if goal.kind == VALUE:
        return Found(value := rows[0].at(values), value, point)
    lower, upper = norm_of([gradient(circuit, row, spans, values)[: circuit.slope_size] for row in rows], goal.kind)
    return Found(upper, lower, point)


def at_some_point(circuit: CircuitOnBox, goal: Goal) -> Found | None:
    """The goal at a point off the kinks, if a few tries find one."""
    points = islice(scattered_points(circuit.inner_box), 4)
    return next(filter(None, (at_point(circuit, goal, point) for point in points)), None)


def slope_bound(subdomain: Subdomain, goal: Goal) -> tuple[mpq, int]:
    """A bound on a norm of the Jacobian, and the unstable unit that loosens it most. The circuit must be `is_cpwl`."""
    scores = {index: ZERO for index in subdomain.pending if index in subdomain.arguments}
    sizes = [_gradient_sizes(subdomain, subdomain.circuit.outputs[index], scores) for index in goal.outputs]
    if goal.kind == "2" and len(sizes) > 1:
        # The Frobenius norm bounds the 2-norm, and so does the geometric mean of the 1-norm and the max-norm.
        bound = min(sum(x * x for line in sizes for x in line), norm_of(sizes, "1")[1] * norm_of(sizes, "inf")[1])
    else:
        bound = norm_of(sizes, goal.kind)[1]
    return bound, max(scores, key=scores.__getitem__)


def _gradient_sizes(subdomain: Subdomain, output: AffineForm, scores: dict[int, mpq]) -> list[mpq]:
    """Bounds on the absolute partial derivatives, by backpropagation in midpoint-radius intervals.

    A unit whose argument is affine in the inputs passes its interval straight to them. Each unit in `scores` gains the
    width that it adds.
    """
    size = subdomain.size
    units = subdomain.circuit.units
    middles, radii = ([ZERO] * (size + len(units)) for _ in range(2))
    add_scaled(middles, output, ONE)
    for index in checked(reversed(range(len(units))), 2):
        middle = middles[size + index]
        radius = radii[size + index]
        if not (middle or radius):
            continue
        first, last = subdomain.spans[index]
        _, (row,), table, _ = units[index]
        slopes = table.lists.slopes[first : last + 1]
        corners = [slope * end for slope in (min(slopes), max(slopes)) for end in (middle - radius, middle + radius)]
        middle = (max(corners) + min(corners)) / 2
        radius = (max(corners) - min(corners)) / 2
        if index in subdomain.arguments:
            row = AffineForm(tuple(range(size)), subdomain.arguments[index][:-1], ZERO)
        if index in scores:
            scores[index] += radius * sum(map(abs, row.weights))
        add_scaled(middles, row, middle)
        if radius:
            add_scaled(radii, row._replace(weights=tuple(map(abs, row.weights))), radius)
    return [
        abs(middle) + radius for middle, radius in zip(middles[: subdomain.circuit.slope_size], radii, strict=False)
    ]


def value_bound(subdomain: Subdomain, goal: Goal) -> tuple[mpq, int]:
    """An interval bound on an output, and the unstable unit with the widest range. It needs `subdomain.ranges`."""
    size = subdomain.size
    units = subdomain.circuit.units
    polytope = subdomain.polytope
    ranges: list[Interval] = [*subdomain.circuit.box]

    def over(row: AffineForm) -> Interval:
        # The affine terms are bounded together by a linear program, and the pending units by their intervals.
        if (form := subdomain.form_of(row)) is NONLINEAR:
            return form_range(row, ranges)
        terms = [(c, w) for c, w in row.terms() if c >= size and c - size in pending]
        low, high = form_range(form_of(dict(terms)), ranges)
        return low + polytope.least(form), high + polytope.greatest(form)

    pending = set(subdomain.pending)
    for index, unit in checked(enumerate(units), 8):
        if index in subdomain.ranges:
            ranges.append(table_range(unit.function, subdomain.ranges[index]))
        elif index in pending and unit.kind == "table":
            ranges.append(table_range(unit.function, over(unit.arguments[0])))
        else:
            # Without products, `over` never reads the range of a stable unit, so any will do.
            ranges.append((ZERO, ZERO) if subdomain.circuit.is_cpwl else unit_range(unit, ranges))
    widest = max(
        sorted(pending & subdomain.ranges.keys()), key=lambda index: ranges[size + index][1] - ranges[size + index][0]
    )
    return over(subdomain.circuit.outputs[goal.outputs[0]])[1], widest
