"""Exact values of a circuit at single points."""

from collections.abc import Iterable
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
        elif node.kind == "product":
            other = node.arguments[1].at(values)
            if min(bit_length(value), bit_length(other)) > max_bits:
                return None
            value = bounded_product(value, other)
        values[index] = value
    return PointTrace([output.at(values) for output in circuit.outputs], arguments)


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
