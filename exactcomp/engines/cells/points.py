"""A circuit at one point or along one segment, in rationals. That needs no polytope, so it is quick at any size."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from gmpy2 import mpq, next_prime

from exactcomp.circuit import AffineForm
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.subdomain import Span


def scattered_points(box: Box) -> Iterator[Point]:
    """Points inside the box, on ever finer grids, and the same ones in each run."""
    random = Random(0)
    grid = 1009  # a prime, as kinks often lie at halves and thirds
    while True:
        yield tuple(low + (high - low) * mpq(random.randrange(1, grid), grid) for low, high in box)
        grid = int(next_prime(16 * grid))


def evaluate(circuit: CircuitOnBox, point: Point) -> tuple[list[mpq], list[Span]]:
    """The values of all nodes, and for each unit the one or two pieces that it touches."""
    values = list(point)
    spans = []
    ahead: list[mpq] = []  # the arguments of the rest of a layer, last first
    for kind, arguments, table, _ in checked(circuit.units, 16):
        if len(values) in circuit.float_layers:
            first_source, layer = circuit.float_layers[len(values)]
            ahead = layer.exact(values[first_source:])[::-1]
        x = ahead.pop() if ahead else arguments[0].at(values)
        values.append(table(x) if kind == "table" else x * arguments[1].at(values))
        spans.append((bisect_left(table.lists.knots, x), bisect_right(table.lists.knots, x)))
    return values, spans


def is_on_kink(circuit: CircuitOnBox, values: Sequence[mpq], spans: Sequence[Span]) -> bool:
    """Whether some argument is on a knot. One shown to be locally constant, as after inactive units, does not count."""
    locally_constant: set[int] = set()
    has_products = False
    for variable, (unit, (first, last)) in checked(
        enumerate(zip(circuit.units, spans, strict=True), circuit.input_size), 16
    ):
        if unit.kind != "table":
            has_products = True
            if any(locally_constant.issuperset(factor.nodes) and not factor.at(values) for factor in unit.arguments):
                locally_constant.add(variable)
        if locally_constant.issuperset(unit.sources) or (first == last and not unit.function.lists.slopes[first]):
            locally_constant.add(variable)
        elif first < last:
            # After a product, a gradient of 0 in one point shows nothing.
            if has_products or any(gradient(circuit, unit.arguments[0], spans)):
                return True
            locally_constant.add(variable)
    return False


def gradient(circuit: CircuitOnBox, output: AffineForm, spans: Sequence[Span], values: Sequence[mpq] = ()) -> list[mpq]:
    """The gradient where each unit is on the first piece of its span. Products need the `values` there too."""
    size = circuit.input_size
    adjoints = [ZERO] * (size + len(circuit.units))
    add_scaled(adjoints, output, ONE)
    for index in checked(reversed(range(len(circuit.units))), 16):
        if adjoint := adjoints[size + index]:
            unit = circuit.units[index]
            if unit.kind == "table":
                add_scaled(adjoints, unit.arguments[0], adjoint * unit.function.lists.slopes[spans[index][0]])
            else:
                left, right = unit.arguments
                add_scaled(adjoints, left, adjoint * right.at(values))
                add_scaled(adjoints, right, adjoint * left.at(values))
    return adjoints[:size]


def add_scaled(adjoints: list[mpq], row: AffineForm, factor: mpq) -> None:
    """Add a multiple of a row's weights to the adjoints of its nodes: one step of backpropagation."""
    if factor:
        for column, weight in row.terms():
            adjoints[column] += factor * weight


class FirstPiece(NamedTuple):
    """The share of a segment that comes before its first kink, and the limits of the outputs at both ends of that."""

    share: mpq
    first: list[mpq]
    last: list[mpq]


def first_piece(circuit: CircuitOnBox, start: Point, end: Point) -> FirstPiece | None:
    """By forward differentiation along the segment. None if a table or an output reads a product that is not affine."""
    values = list(start)
    rates = [b - a for a, b in zip(start, end, strict=True)]
    share = ONE
    curved: set[int] = set()  # the products that may not be affine along the segment
    for kind, arguments, table, _ in checked(circuit.units, 8):
        argument = arguments[0]
        x = argument.at(values)
        rate = argument.at(rates) - argument.constant
        if kind != "table":
            other = arguments[1]
            y = other.at(values)
            other_rate = other.at(rates) - other.constant
            is_left_curved, is_right_curved = (not curved.isdisjoint(factor.nodes) for factor in arguments)
            is_nonzero = (is_left_curved or x or rate) and (is_right_curved or y or other_rate)
            if is_nonzero and (is_left_curved or is_right_curved or (rate and other_rate)):
                curved.add(len(values))
            value = x * y
            rate = x * other_rate + y * rate
        elif not curved.isdisjoint(argument.nodes):
            return None
        elif rate:
            piece = (bisect_right if rate > 0 else bisect_left)(table.lists.knots, x)
            if 0 <= (ahead := piece - (rate < 0)) < len(table.lists.knots):
                share = min(share, (table.lists.knots[ahead] - x) / rate)
            value = table.lists.slopes[piece] * x + table.lists.offsets[piece]
            rate = table.lists.slopes[piece] * rate
        else:
            value = table(x)
        values.append(value)
        rates.append(rate)
    if any(not curved.isdisjoint(row.nodes) for row in circuit.outputs):
        return None
    first = [row.at(values) for row in circuit.outputs]
    last = [x + share * (row.at(rates) - row.constant) for x, row in zip(first, circuit.outputs, strict=True)]
    return FirstPiece(share, first, last)


def between(start: Point, end: Point, share: mpq) -> Point:
    """The point that lies this share of the way from start to end."""
    return tuple(a + share * (b - a) for a, b in zip(start, end, strict=True))


def off_kinks(circuit: CircuitOnBox, point: Point) -> Point:
    """For a circuit without products: the point if it is on no kink, else one inside a cell that touches it."""
    targets = scattered_points(circuit.inner_box)
    while is_on_kink(circuit, *evaluate(circuit, point)):
        target = next(targets)
        piece = first_piece(circuit, point, target)
        assert piece is not None
        point = between(point, target, mpq(1, 2 ** int(1 / piece.share).bit_length()))
    return point
