"""The error of linear interpolation on one cell, and the rounding of values at the nodes."""

import math
from collections.abc import Sequence

import sympy
from gmpy2 import mpq

from exactcomp.constructions.implants.obstacles import Obstacle, unbounded
from exactcomp.constructions.implants.rounding import power_of_two_below
from exactcomp.core.box import Box
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ZERO, to_float, to_sympy
from exactcomp.engines.enclosure import Encloser, Enclosure
from exactcomp.engines.enclosure.boxes import halves, widest
from exactcomp.intervals.rational import INF, End, Interval, is_bounded, magnitude

# The most interpolation nodes in one implant, each of which costs an enclosure.
MAX_NODES = 250_000
# A function that is still unbounded or too steep on a cell 2⁻²⁰⁰ times as wide is taken to have a pole there.
MAX_HALVINGS = 200
# The range of a part is the union of the enclosures on 2⁵ cells, which is tighter than one enclosure.
RANGE_HALVINGS = 5
# A limit at a point is enclosed on this fraction of the box around it.
NEAR = mpq(1, 2**64)


def interpolation_error(enclosure: Enclosure, sides: Sequence[mpq]) -> End:
    """A bound on the error on a Kuhn simplex of any cell with these sides within the enclosure's box.

    The interpolant at x is the mean of g over the corners v, with weights under which v has mean x, and |vₖ − xₖ| has
    mean at most hₖ/2 and mean square at most hₖ²/4. Expanding g about x to order 0, 1 or 2 gives three bounds.
    """
    (values,), (gradient,), (hessian,) = enclosure
    bounds = [values[1] - values[0]] if is_bounded(values) else []
    if all(map(is_bounded, gradient)):
        bounds.append(sum((high - low) * h for (low, high), h in zip(gradient, sides, strict=True)) / 4)
    if all(is_bounded(entry) for row in hessian for entry in row):
        rows = (sum(magnitude(entry) * h for entry, h in zip(row, sides, strict=True)) for row in hessian)
        bounds.append(sum(row * h for row, h in zip(rows, sides, strict=True)) / 8)
    return min(bounds, default=INF)


def value_range(encloser: Encloser, box: Box) -> Interval | Obstacle:
    """A bounded interval that holds the one output everywhere on the box, by bisection."""
    low = INF
    high = -INF
    waiting = [(box, 0)]
    for _ in range(MAX_NODES // 16):
        part, depth = waiting.pop()
        axis = widest(part, box, range(len(box)))
        if (axis is None or depth >= RANGE_HALVINGS) and is_bounded(values := encloser(part, 0).ranges[0]):
            low = min(low, values[0])
            high = max(high, values[1])
        elif axis is None or depth > MAX_HALVINGS:
            break
        else:
            waiting += [(half, depth + 1) for half in halves(part, axis)]
        if not waiting:
            return low, high
    return unbounded(part)


def too_many_nodes(nodes: int, tolerance: mpq) -> LimitError:
    return LimitError(
        f"one implant needs about {rough(nodes)} nodes just to come within {sympy.N(to_sympy(tolerance), 2)!s}; "
        f"the limit is {MAX_NODES:,}"
    )


def rough(number: int) -> str:
    return f"{number:,}" if number < 10**5 else str(sympy.N(number, 2))


class NodeValues:
    """Rounds a function's values at nodes to short binary numbers. `error` is the greatest rounding error.

    `allowance` is the part of the tolerance that is set aside for it. The rounding is small beside the range of
    the `values` too, or it would add slopes that the function does not have.
    """

    def __init__(self, tolerance: mpq, values: Interval) -> None:
        spread = max(values[1] - values[0], magnitude(values) / 2**20) or tolerance
        self.quantum = power_of_two_below(min(tolerance, spread)) / 2**20
        self.error = ZERO
        self.allowance = tolerance / 1024

    def at(self, encloser: Encloser, point: Sequence[mpq], whole: Box, *, as_float: bool = False) -> mpq:
        """The value at a point of a box or, as for exp(−1/x) at 0, the limit there from within the box."""
        box = tuple((x, x) for x in point)
        low, high = encloser(box, 0).ranges[0]
        if high - low > self.allowance:
            near = tuple((x + (a - x) * NEAR, x + (b - x) * NEAR) for x, (a, b) in zip(point, whole, strict=True))
            low, high = encloser(near, 0).ranges[0]
        if not is_bounded((low, high)):
            raise InputError(unbounded(box).message)
        value = round((low + high) / 2 / self.quantum) * self.quantum
        if as_float and math.isfinite(to_float(value)):
            value = mpq(float(value))
        self.error = max(self.error, high - value, value - low)
        if self.error > self.allowance / 4:
            raise LimitError(
                f"one implant needs its values to within {short_text(self.allowance, 12)}, "
                "which is finer than they are computed; expected a larger eps"
            )
        return value
