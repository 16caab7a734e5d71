"""A program as the cell engine reads it: units that apply a table to an affine form, or multiply two forms.

Variables are numbered from 0: first the inputs, then the units. Affine steps are folded into the forms.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.algebra import Algebra
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

Interval = tuple[mpq, mpq]
# Equal tables are recognised up to this length. Hashing a longer one takes long and cannot be interrupted.
COMPARED_KNOTS = 20_000
NOT_PIECEWISE_LINEAR = "the function is not piecewise linear: it has {}; ec.implant gives a network close to it that is"


class Row(NamedTuple):
    """An affine form in the variables, with nonzero weights in distinct columns."""

    columns: tuple[int, ...]
    weights: tuple[mpq, ...]
    bias: mpq

    def at(self, values: Sequence[mpq]) -> mpq:
        return sum(map(mul, self.weights, map(values.__getitem__, self.columns)), self.bias)

    def over(self, ranges: Sequence[Interval]) -> Interval:
        low = high = self.bias
        for column, weight in zip(self.columns, self.weights, strict=True):
            least, greatest = ranges[column] if weight > 0 else ranges[column][::-1]
            low = low + weight * least
            high = high + weight * greatest
        return low, high


class Kinks(NamedTuple):
    """The numbers of a `Table`, without the knots at which nothing happens."""

    knots: tuple[mpq, ...]
    slopes: tuple[mpq, ...]
    offsets: tuple[mpq, ...]
    values: tuple[mpq, ...]
    jumps: bool

    @staticmethod
    def of(table: Table) -> "Kinks":
        knots, slopes, offsets, values = table.lists
        kept = []
        jumps = False
        for i, (knot, value) in checked(enumerate(zip(knots, values, strict=True)), 1000):
            joined = slopes[i] * knot + offsets[i] == value == slopes[i + 1] * knot + offsets[i + 1]
            jumps = jumps or not joined
            if not joined or slopes[i] != slopes[i + 1]:
                kept.append(i)
        pieces = [*kept, len(knots)]
        picks = ((knots, kept), (slopes, pieces), (offsets, pieces), (values, kept))
        knot_part, slope_part, offset_part, value_part = (
            tuple(map(part.__getitem__, chosen)) for part, chosen in picks
        )
        return Kinks(knot_part, slope_part, offset_part, value_part, jumps)

    def at(self, x: mpq) -> mpq:
        piece = bisect_left(self.knots, x)
        if piece < len(self.knots) and self.knots[piece] == x:
            return self.values[piece]
        return self.slopes[piece] * x + self.offsets[piece]

    def over(self, low: mpq, high: mpq) -> Interval:
        """The least and the greatest value or limit on [low, high]."""
        seen = [self.at(low), self.at(high)]
        for piece in checked(range(bisect_right(self.knots, low), bisect_left(self.knots, high) + 1), 1000):
            left = max(low, self.knots[piece - 1]) if piece else low
            right = min(high, self.knots[piece]) if piece < len(self.knots) else high
            seen += (self.slopes[piece] * end + self.offsets[piece] for end in (left, right))
            if right < high:
                seen.append(self.values[piece])
        return min(seen), max(seen)


class Unit(NamedTuple):
    """`table(argument)`, or else `argument * other`; a product's table has no knots."""

    argument: Row
    table: Kinks
    other: Row | None = None
    gate: bool = False

    @property
    def sources(self) -> tuple[int, ...]:
        return self.argument.columns if self.other is None else self.argument.columns + self.other.columns

    def over(self, ranges: Sequence[Interval]) -> Interval:
        if self.other is None:
            return self.table.over(*self.argument.over(ranges))
        corners = [a * b for a in self.argument.over(ranges) for b in self.other.over(ranges)]
        return min(corners), max(corners)


NO_KINKS = Kinks((), (ONE,), (ZERO,), (), False)


@dataclass(frozen=True, eq=False)
class Circuit:
    """Units in the order of evaluation, and the outputs, on a full-dimensional box."""

    box: Box
    units: Sequence[Unit]
    outputs: Sequence[Row]

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has only continuous tables, and so is continuous and piecewise linear."""
        return not any(unit.other is not None or unit.table.jumps for unit in self.units)

    @property
    def is_large(self) -> bool:
        """Whether reaching a first cell in rationals may take long."""
        return len(self.units) > 16 or len(self.box) > 16

    @cached_property
    def weight_count(self) -> int:
        return sum(len(unit.sources) for unit in self.units) + sum(len(row.columns) for row in self.outputs)

    def giving(self, outputs: Sequence[Row]) -> "Circuit":
        """The circuit for other outputs, with only the units that they need."""
        size = len(self.box)
        needed = {column for row in outputs for column in row.columns}
        for index in checked(reversed(range(len(self.units))), 16):
            if size + index in needed:
                needed.update(self.units[index].sources)
        return self.keeping(range(size), sorted(variable for variable in needed if variable >= size), outputs)

    def keeping(self, inputs: Sequence[int], variables: Sequence[int], outputs: Sequence[Row]) -> "Circuit":
        """The circuit with only some of the inputs and of the units' variables, numbered afresh."""
        size = len(self.box)
        if len(inputs) == size and len(variables) == len(self.units):
            return Circuit(self.box, self.units, outputs)
        numbers = {old: new for new, old in checked(enumerate([*inputs, *variables]), 16)}

        def renamed(row: Row) -> Row:
            return Row(tuple(map(numbers.__getitem__, row.columns)), row.weights, row.bias)

        kept = (self.units[variable - size] for variable in variables)
        units = [Unit(renamed(row), table, other and renamed(other), gate) for row, table, other, gate in kept]
        return Circuit(tuple(self.box[index] for index in inputs), units, list(map(renamed, outputs)))


def circuit_of(program: Program, box: Box, *, every_kink: bool = False) -> Circuit:
    """The circuit of a program. With `every_kink`, a unit stays even if its weight in the outputs is 0."""
    folder = _Folder(box)
    inputs = (Row((index,), (ONE,), ZERO) for index in range(len(box)))
    outputs = folder.outputs_of(program, inputs, program.needed_values(zero_weights=every_kink))
    circuit = Circuit(box, folder.units, outputs)
    return circuit if every_kink else circuit.giving(circuit.outputs)


def weighted_sum(terms: Iterable[tuple[mpq, Row]], bias: mpq = ZERO) -> Row:
    total: dict[int, mpq] = {}
    for factor, row in terms:
        bias += factor * row.bias
        for column, weight in zip(row.columns, row.weights, strict=True):
            total[column] = total.get(column, ZERO) + factor * weight
    columns = tuple(sorted(column for column, weight in total.items() if weight))
    return Row(columns, tuple(map(total.__getitem__, columns)), bias)


class _Folder(Algebra[Row]):
    """Turns each value of a program into a row, making each distinct unit once."""

    def __init__(self, box: Box) -> None:
        self.size = len(box)
        self.units: list[Unit] = []
        self.ranges = list(box)
        self.tables: dict[Table, Kinks] = {}
        self.distinct_tables: dict[Kinks, Kinks] = {}
        self.variables: dict[tuple[Row, int, Row | None], int] = {}

    def add(self, weights: Sequence[mpq], terms: Sequence[Row], constant: mpq) -> Row:
        return weighted_sum(zip(weights, terms, strict=True), constant)

    def affine(self, affine: AffineMap, sources: Sequence[Row], rows: Iterable[int]) -> Iterable[Row]:
        # Most affine steps read bare variables in rising order, and their weights need no arithmetic.
        bare = [row.columns[0] for row in sources if row.weights == (1,) and not row.bias]
        if len(bare) < len(sources) or bare != sorted(set(bare)):
            return super().affine(affine, sources, rows)
        chosen = map(affine.rows.__getitem__, rows)
        return [Row(tuple(map(bare.__getitem__, columns)), tuple(weights), bias) for columns, weights, bias in chosen]

    def apply(self, function: SmoothFunction, argument: Row) -> Row:
        raise NotExactError(NOT_PIECEWISE_LINEAR.format("a smooth factor or an irrational coefficient"))

    def look_up(self, table: Table | Floor, argument: Row) -> Row:
        if not argument.columns:
            return Row((), (), table(argument.bias))
        if isinstance(table, Floor):
            for unit in checked(self.units[len(self.ranges) - self.size :], 4):
                self.ranges.append(unit.over(self.ranges))
            table = table.on(*argument.over(self.ranges))
        if table not in self.tables:
            kinks = Kinks.of(table)
            is_short = len(kinks.knots) <= COMPARED_KNOTS
            self.tables[table] = self.distinct_tables.setdefault(kinks, kinks) if is_short else kinks
        kinks = self.tables[table]
        if not kinks.knots:
            return weighted_sum([(kinks.slopes[0], argument)], kinks.offsets[0])
        return self._variable(Unit(argument, kinks))

    def multiply(self, left: Row, right: Row, gate: bool) -> Row:
        for constant, other in ((left, right), (right, left)):
            if not constant.columns:
                return weighted_sum([(constant.bias, other)])
        return self._variable(Unit(left, NO_KINKS, right, gate))

    def _variable(self, unit: Unit) -> Row:
        fresh = self.size + len(self.units)
        variable = self.variables.setdefault((unit.argument, id(unit.table), unit.other), fresh)
        if variable == fresh:
            self.units.append(unit)
        return Row((variable,), (ONE,), ZERO)
