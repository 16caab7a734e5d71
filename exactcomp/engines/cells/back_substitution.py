"""CROWN's bound in rationals, for a small circuit whose search is cut short before compiled code takes over."""

from bisect import bisect_left, bisect_right
from math import inf

from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Line, Table
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.points import add_scaled

# It runs after the time is up, and so only if units × weights is at most this: about a tenth of a second.
MAX_WORK = 50_000
# Slopes are rounded to this grid, so that the numbers stay short.
SLOPE_GRID = 2**48


def crown_bound(circuit: CircuitOnBox, output: AffineForm) -> mpq | float:
    """An upper bound on a form over the circuit's box, or ∞ if this method does not apply."""
    if not (circuit.is_cpwl and circuit.is_bounded) or len(circuit.units) * circuit.weight_count > MAX_WORK:
        return inf
    lines: list[tuple[Line, Line]] = []

    def greatest(form: AffineForm, sign: mpq) -> mpq:
        adjoints = [ZERO] * (circuit.input_size + len(lines))
        add_scaled(adjoints, form, sign)
        total = sign * form.constant
        for index in reversed(range(len(lines))):
            if adjoint := adjoints.pop():
                slope, offset = lines[index][adjoint > 0]
                argument = circuit.units[index].arguments[0]
                total += adjoint * (slope * argument.constant + offset)
                add_scaled(adjoints, argument, adjoint * slope)
        return total + sum(max(a * low, a * high) for a, (low, high) in zip(adjoints, circuit.box, strict=True))

    for _, (argument,), table, _ in circuit.units:
        lines.append(_lines(table, -greatest(argument, -ONE), greatest(argument, ONE)))
    return greatest(output, ONE)


def _lines(table: Table, low: mpq, high: mpq) -> tuple[Line, Line]:
    """A line below and one above the table on a range: along its chord or its middle piece, whichever is closer."""
    knots = table.lists.knots
    middle = (low + high) / 2
    points = [(x, table(x)) for x in (low, high, *knots[bisect_right(knots, low) : bisect_left(knots, high)])]
    slopes = [table.lists.slopes[bisect_left(knots, middle)]]
    if len(points) > 2:
        slopes.append(mpq(round((table(high) - table(low)) / (high - low) * SLOPE_GRID), SLOPE_GRID))
    below = [(slope, min(y - slope * x for x, y in points)) for slope in slopes]
    above = [(slope, max(y - slope * x for x, y in points)) for slope in slopes]

    def height(line: Line) -> mpq:
        return line[0] * middle + line[1]

    return max(below, key=height), min(above, key=height)
