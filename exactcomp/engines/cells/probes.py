"""Exact looks at a circuit in one point or along one ray. They need no polytope, so they are quick at any size."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from gmpy2 import mpq, next_prime

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.circuit import Circuit, Row
from exactcomp.engines.cells.node import Span, curved_error

MAX_CROSSINGS = 1000


def scattered_points(box: Box) -> Iterator[Point]:
    """Points inside the box, on ever finer grids, and the same ones in each run."""
    # a prime, as kinks favour halves and thirds
    random = Random(0)
    grid = 1009
    while True:
        yield tuple(low + (high - low) * mpq(random.randrange(1, grid), grid) for low, high in box)
        grid = int(next_prime(16 * grid))


def run(circuit: Circuit, point: Point) -> tuple[list[mpq], list[Span]]:
    """The values of all variables, and for each unit the one or two pieces that it touches."""
    values = list(point)
    spans = []
    for argument, table, other, _ in checked(circuit.units, 16):
        x = argument.at(values)
        values.append(table.at(x) if other is None else x * other.at(values))
        spans.append((bisect_left(table.knots, x), bisect_right(table.knots, x)))
    return values, spans


def is_on_kink(circuit: Circuit, values: Sequence[mpq], spans: Sequence[Span]) -> bool:
    """Whether an argument is on a knot and is not shown to be constant nearby, as it is behind units that are off."""
    flat: set[int] = set()
    has_products = False
    for variable, (unit, (first, last)) in checked(
        enumerate(zip(circuit.units, spans, strict=True), len(circuit.box)), 16
    ):
        if unit.other is not None:
            has_products = True
            if any(flat.issuperset(side.columns) and not side.at(values) for side in (unit.argument, unit.other)):
                flat.add(variable)
        if flat.issuperset(unit.sources) or (first == last and not unit.table.slopes[first]):
            flat.add(variable)
        elif first < last:
            # After a product, a gradient of 0 in one point shows nothing.
            if has_products or any(gradient(circuit, unit.argument, spans)):
                return True
            flat.add(variable)
    return False


def gradient(circuit: Circuit, output: Row, spans: Sequence[Span], values: Sequence[mpq] = ()) -> list[mpq]:
    """The gradient where each unit is on the first piece of its span. Products need the `values` there too."""
    size = len(circuit.box)
    adjoints = [ZERO] * (size + len(circuit.units))
    spread(adjoints, output, ONE)
    for index in checked(reversed(range(len(circuit.units))), 16):
        if adjoint := adjoints[size + index]:
            argument, table, other, _ = circuit.units[index]
            spread(adjoints, argument, adjoint * (table.slopes[spans[index][0]] if other is None else other.at(values)))
            if other is not None:
                spread(adjoints, other, adjoint * argument.at(values))
    return adjoints[:size]


def spread(adjoints: list[mpq], row: Row, factor: mpq) -> None:
    if factor:
        for column, weight in zip(row.columns, row.weights, strict=True):
            adjoints[column] += factor * weight


class _Stretch(NamedTuple):
    """The share of a segment that comes before its first kink, and the limits of the outputs at both ends of that."""

    share: mpq
    first: list[mpq]
    last: list[mpq]


def _stretch(circuit: Circuit, start: Point, end: Point) -> _Stretch:
    values = list(start)
    rates = [b - a for a, b in zip(start, end, strict=True)]
    share = ONE
    curved: set[int] = set()
    for argument, table, other, _ in checked(circuit.units, 8):
        x = argument.at(values)
        rate = argument.at(rates) - argument.bias
        if other is not None:
            y = other.at(values)
            other_rate = other.at(rates) - other.bias
            left, right = (not curved.isdisjoint(side.columns) for side in (argument, other))
            if (left or x or rate) and (right or y or other_rate) and (left or right or (rate and other_rate)):
                curved.add(len(values))
            value = x * y
            rate = x * other_rate + y * rate
        elif not curved.isdisjoint(argument.columns):
            raise curved_error()
        elif rate:
            piece = (bisect_right if rate > 0 else bisect_left)(table.knots, x)
            if 0 <= (ahead := piece - (rate < 0)) < len(table.knots):
                share = min(share, (table.knots[ahead] - x) / rate)
            value = table.slopes[piece] * x + table.offsets[piece]
            rate = table.slopes[piece] * rate
        else:
            value = table.at(x)
        values.append(value)
        rates.append(rate)
    if any(not curved.isdisjoint(row.columns) for row in circuit.outputs):
        raise curved_error()
    first = [row.at(values) for row in circuit.outputs]
    last = [x + share * (row.at(rates) - row.bias) for x, row in zip(first, circuit.outputs, strict=True)]
    return _Stretch(share, first, last)


def between(start: Point, end: Point, share: mpq) -> Point:
    return tuple(a + share * (b - a) for a, b in zip(start, end, strict=True))


def off_kinks(circuit: Circuit, point: Point) -> Point:
    """For a circuit without products: the point if it is on no kink, else one inside a cell that touches it."""
    targets = scattered_points(circuit.box)
    while is_on_kink(circuit, *run(circuit, point)):
        stretch = _stretch(circuit, point, target := next(targets))
        point = between(point, target, mpq(1, 2 ** int(1 / stretch.share).bit_length()))
    return point


def jump_on_segment(circuit: Circuit, start: Point, end: Point) -> Point | None:
    """A point of the segment at which the limits from two cells differ. None shows nothing."""
    before: tuple[list[mpq], Point] | None = None
    for _ in range(MAX_CROSSINGS):
        stretch = _stretch(circuit, start, end)
        checkpoint()
        middle = between(start, end, stretch.share / 2)
        if before and before[0] != stretch.first:
            return None if any(is_on_kink(circuit, *run(circuit, x)) for x in (before[1], middle)) else start
        if stretch.share == 1:
            break
        before = (stretch.last, middle)
        start = between(start, end, stretch.share)
    return None
