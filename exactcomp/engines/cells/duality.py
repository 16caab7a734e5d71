"""Lagrangian bounds in rationals, and the exact vertices and multipliers that a solution in floats comes close to.

Give each unit a multiplier λ, and add λ(argument − z) to the output, where z is a new variable that the unit reads in
place of its argument. That changes nothing where z = argument. The sum now separates into a term for each input and
a term adjoint × table(z) − λz for each unit, a node's adjoint being its coefficient in the sum. So the greatest values
of the terms add up to a bound, whatever the λ (weak duality). A term is greatest at a knot or at an end of its range.

The compiled maximizer comes here when its bound is too close to the best value for floats to tell. The equations that
nearly hold in its solution are solved exactly. A wrong guess at them gives only a weaker bound or a worse point.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from math import inf

import flint
from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.points import add_scaled, evaluate
from exactcomp.engines.cells.subdomain import Span
from exactcomp.intervals.rational import form_range
from exactcomp.intervals.tables import table_range


def dual_bound(
    circuit: CircuitOnBox,
    output: AffineForm,
    multipliers: Sequence[mpq],
    spans: Sequence[Span],
    ranges: Sequence[Sequence[float]],
) -> tuple[mpq | float, dict[int, mpq]]:
    """A bound on the output where the arguments keep to their spans and ranges, and a branching score for some units.

    An unstable unit's score is how far its term at a knot can lie below the term's maximum.
    """
    size = circuit.input_size
    values = list(circuit.box)
    adjoints = [ZERO] * (size + len(circuit.units))
    total = output.constant
    scores = {}
    add_scaled(adjoints, output, ONE)
    for unit, multiplier in checked(zip(circuit.units, multipliers, strict=True), 16):
        add_scaled(adjoints, unit.arguments[0], multiplier)
        total += multiplier * unit.arguments[0].constant
    for index, (_, (argument,), table, _) in checked(enumerate(circuit.units), 16):
        # Intervals find the ends that are exactly 0, which floats with their error bounds just miss.
        low, high = form_range(argument, values)
        first, last = spans[index]
        low = mpq(max(low, ranges[index][0], *table.lists.knots[:first][-1:]))
        high = mpq(min(high, ranges[index][1], *table.lists.knots[last : last + 1]))
        if low > high:
            return -inf, {}
        values.append(table_range(table, (low, high)))
        knots = table.lists.knots[bisect_right(table.lists.knots, low) : bisect_left(table.lists.knots, high)]
        terms = [adjoints[size + index] * table(z) - multipliers[index] * z for z in (low, high, *knots)]
        total += max(terms)
        if knots:
            scores[index] = max(terms) - min(terms[2:])
    return total + _greatest_on_box(adjoints, circuit), scores


def affine_bound(circuit: CircuitOnBox, output: AffineForm, spans: Sequence[Span]) -> mpq | float:
    """A bound on the output if it depends on no unstable unit, and else ∞. On a plateau it is the value there."""
    size = circuit.input_size
    adjoints = [ZERO] * (size + len(spans))
    total = output.constant
    add_scaled(adjoints, output, ONE)
    for index in checked(reversed(range(len(spans))), 64):
        if adjoint := adjoints[size + index]:
            first, last = spans[index]
            if first < last:
                return inf
            _, (argument,), table, _ = circuit.units[index]
            multiplier = adjoint * table.lists.slopes[first]
            total += adjoint * table.lists.offsets[first] + multiplier * argument.constant
            add_scaled(adjoints, argument, multiplier)
    return total + _greatest_on_box(adjoints, circuit)


def _greatest_on_box(adjoints: Sequence[mpq], circuit: CircuitOnBox) -> mpq:
    return sum(max(a * low, a * high) for a, (low, high) in zip(adjoints, circuit.box, strict=False))


def exact_multipliers(
    circuit: CircuitOnBox, output: AffineForm, slopes: Sequence[mpq], free: Mapping[int, mpq], balanced: Sequence[int]
) -> list[mpq]:
    """Multipliers that satisfy complementary slackness exactly, given which conditions hold in floats.

    Each is its unit's adjoint × slope, but for the `free` ones, whose entry in `slopes` must be 0. Those are moved from
    the given values until the adjoints of the `balanced` nodes are 0.
    """
    size = circuit.input_size
    arguments = [unit.arguments[0] for unit in circuit.units]
    *columns, start = _derivatives(circuit, [*map(arguments.__getitem__, free), output], slopes, balanced)
    equations = [
        [*row, -first - sum(x * entry for x, entry in zip(free.values(), row, strict=True))]
        for first, *row in zip(start, *columns, strict=True)
    ]
    moved = {unit: x + step for (unit, x), step in zip(free.items(), _solution(equations, len(free)), strict=True)}
    adjoints = [ZERO] * (size + len(arguments))
    multipliers = [ZERO] * len(arguments)
    add_scaled(adjoints, output, ONE)
    for index in checked(reversed(range(len(arguments))), 16):
        multipliers[index] = moved.get(index, adjoints[size + index] * slopes[index])
        add_scaled(adjoints, arguments[index], multipliers[index])
    return multipliers


def exact_vertex(circuit: CircuitOnBox, point: Point, knots: Mapping[int, mpq]) -> Point:
    """The point, moved along its face of the box until the arguments of some units are on the given knots."""
    values, spans = evaluate(circuit, point)
    slopes = [unit.function.lists.slopes[first] for unit, (first, _) in zip(circuit.units, spans, strict=True)]
    movable = [index for index, x in enumerate(point) if x not in circuit.box[index]]
    rows = [circuit.units[unit].arguments[0] for unit in knots]
    misses = (knot - row.at(values) for row, knot in zip(rows, knots.values(), strict=True))
    equations = [
        [*rates, miss] for rates, miss in zip(_derivatives(circuit, rows, slopes, movable), misses, strict=True)
    ]
    steps = dict(zip(movable, _solution(equations, len(movable)), strict=True))
    return tuple(min(max(point[j] + steps.get(j, ZERO), low), high) for j, (low, high) in enumerate(circuit.box))


def _derivatives(
    circuit: CircuitOnBox, rows: Sequence[AffineForm], slopes: Sequence[mpq], variables: Sequence[int]
) -> list[list[mpq]]:
    """The derivatives of each row with respect to some nodes. Other inputs are dropped first, as they may be many."""
    size = circuit.input_size
    wanted = set(variables)
    found = []
    sloped = [(index, unit.arguments[0]) for index, unit in enumerate(circuit.units) if slopes[index]]
    terms = {index: [(c, w) for c, w in row.terms() if c >= size or c in wanted] for index, row in reversed(sloped)}
    for row in checked(rows):
        adjoints = [ZERO] * (size + len(slopes))
        add_scaled(adjoints, row, ONE)
        for index, own in terms.items():
            if factor := adjoints[size + index] * slopes[index]:
                for column, weight in own:
                    adjoints[column] += factor * weight
        found.append([adjoints[variable] for variable in variables])
    return found


def _solution(equations: Sequence[Sequence[mpq]], unknowns: int) -> list[mpq]:
    """A solution of linear equations that end in their right-hand sides, or zeros if there is none."""
    solution = [ZERO] * unknowns
    if equations and unknowns:
        reduced, rank = flint.fmpq_mat([list(map(to_flint, equation)) for equation in equations]).rref()
        for row in reduced.tolist()[:rank]:
            if any(row[:-1]):
                solution[row.index(flint.fmpq(1))] = from_flint(row[-1])
    return solution
