"""A circuit's exact values at points, in any ordered field. A *cell* is an interval between a table's knots."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import bit_length, bounded_product
from exactcomp.engines.line.tuning import SAMPLE_BITS


class PointTrace(NamedTuple):
    """The outputs at a point, and the argument of each table node there."""

    outputs: list[mpq]
    arguments: dict[int, mpq]


def trace_at(circuit: Circuit, point: Point, max_bits: float = SAMPLE_BITS) -> PointTrace | None:
    """The values at a point, or None if both sides of a product are longer than `max_bits`."""
    values = dict(enumerate(point))
    arguments = {}
    for index in checked(circuit.needed, 4):
        node = circuit.nodes[index]
        value = node.arguments[0].at(values)
        if node.kind == "table":
            arguments[index] = value
            value = node.function(value)
        elif node.kind != "sum":
            other = node.arguments[1].at(values)
            is_rational = type(value) is type(other) is mpq
            if is_rational and min(bit_length(value), bit_length(other)) > max_bits:
                return None
            value = bounded_product(value, other) if is_rational else value * other
        values[index] = value
    return PointTrace([output.at(values) for output in circuit.outputs], arguments)


def sampled_cells(circuit: Circuit, traces: Sequence[PointTrace]) -> dict[int, int]:
    """The continuous tables whose arguments all lie in one closed cell, each with the number of that cell."""
    cells = {}
    for index in checked(traces[0].arguments, 16):
        if (table := circuit.nodes[index].function).is_continuous:
            knots, slopes, _, _ = table.lists
            least = max(bisect_left(knots, trace.arguments[index]) for trace in traces)
            most = min(bisect_right(knots, trace.arguments[index]) for trace in traces)
            if least <= most:
                # If they differ, every sample is on a knot, and a flat side is the better guess.
                cells[index] = most if slopes[least] else least
    return cells


def sample_points(low: mpq, high: mpq, count: int) -> list[mpq]:
    """Points spread over the interval, with a prime denominator so that they rarely land on a knot."""
    return [low + (high - low) * mpq(1 + 6197 * (index + 1) % 10006, 10007) for index in range(count)]


def sampled_nonzero(circuit: Circuit, points: Iterable[Point]) -> Point | None:
    """A sample at which no table jumps and an output is not 0. It tells most pairs of different functions apart."""
    for point in points:
        if (trace := trace_at(circuit, point)) is None:
            break
        lookups = ((circuit.nodes[index].function, y) for index, y in trace.arguments.items())
        on_jumps = (y in table.on(y, y).lists.knots for table, y in lookups if not table.is_continuous)
        if any(trace.outputs) and not any(on_jumps):
            return point
    return None
