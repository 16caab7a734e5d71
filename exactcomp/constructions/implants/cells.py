"""What linear interpolation can lose on one cell, and the rounding of the values at its corners."""

import math
from collections.abc import Sequence

import sympy
from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.numbers import ZERO, bit_length, short_text, to_float, to_sympy
from exactcomp.engines.enclosure import Encloser, Enclosure
from exactcomp.engines.enclosure.boxes import halves, widest
from exactcomp.engines.enclosure.intervals import INF, End, Interval, is_bounded, magnitude

MAX_NODES = 250_000
MAX_HALVINGS = 200
RANGE_HALVINGS = 5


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


def value_range(encloser: Encloser, box: Box) -> Interval:
    """A bounded interval that holds the one output everywhere on the box."""
    low, high, waiting = INF, -INF, [(box, 0)]
    for _ in range(MAX_NODES // 16):
        part, depth = waiting.pop()
        axis = widest(part, box, range(len(box)))
        if (axis is None or depth >= RANGE_HALVINGS) and is_bounded(values := encloser(part, 0).ranges[0]):
            low, high = min(low, values[0]), max(high, values[1])
        elif axis is None or depth > MAX_HALVINGS:
            break
        else:
            waiting += [(half, depth + 1) for half in halves(part, axis)]
        if not waiting:
            return low, high
    raise unbounded(part)


def unbounded(box: Box) -> InputError:
    place = ", ".join(f"{to_float(low):.6g}" for low, _ in box)
    return InputError(
        f"cannot show that a smooth part is defined and bounded where its argument is near {place}; expected a "
        "bounded function (if a root's argument only touches 0, write it as sqrt(Max(0, …)))"
    )


def too_many_nodes(nodes: int, tolerance: mpq) -> LimitError:
    return LimitError(
        f"one implant needs about {rough(nodes)} nodes just to come within {sympy.N(to_sympy(tolerance), 2)!s}; "
        f"the limit is {MAX_NODES:,}"
    )


def rough(number: int) -> str:
    return f"{number:,}" if number < 10**5 else str(sympy.N(number, 2))


def power_of_two_below(number: mpq) -> mpq:
    """A power of two between a quarter of the positive number and the number."""
    return mpq(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 1)


def ceiling(number: mpq) -> int:
    return int(-(-number // 1))


def rounded_up(number: mpq, quantum: mpq) -> mpq:
    return ceiling(number / quantum) * quantum


def short_above(number: mpq, bits: int = 20) -> mpq:
    """The number if it is short, else a binary one that is greater by about one part in 2^bits."""
    if bit_length(number) <= 2 * bits:
        return number
    return rounded_up(number, power_of_two_below(abs(number)) / 2**bits)


def short_around(interval: Interval) -> Interval:
    """An interval with short ends that is slightly wider. No end changes its sign."""
    low, high = interval

    def above(end: mpq) -> mpq:
        is_short = end.denominator.bit_length() <= 24 or low == high
        return end if is_short else rounded_up(end, power_of_two_below(min(high - low, abs(end))) / 1024)

    return -above(-low), above(high)


class NodeValues:
    """Rounds a function's values at nodes to short binary numbers. `error` is the most that this has cost.

    The rounding is small beside the range of the `values` too, or it would add slopes that the function does not have.
    """

    def __init__(self, tolerance: mpq, values: Interval) -> None:
        spread = max(values[1] - values[0], magnitude(values) / 2**20) or tolerance
        self.quantum, self.error = power_of_two_below(min(tolerance, spread)) / 2**20, ZERO
        self.allowance = tolerance / 1024

    def at(self, encloser: Encloser, point: Sequence[mpq], *, as_float: bool = False) -> mpq:
        box = tuple((x, x) for x in point)
        low, high = values = encloser(box, 0).ranges[0]
        if not is_bounded(values):
            raise unbounded(box)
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
