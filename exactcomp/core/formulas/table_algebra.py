"""Arithmetic on the values of a formula that keeps each function of one linear form in a single table.

So Min(2*x, 2 - 2*x), 1 - Abs(2*x - 1) and the same tent as a Piecewise all lower to one lookup.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gmpy2 import mpq

from exactcomp.core.errors import InputError
from exactcomp.core.formulas.sympy_nodes import limited
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Builder, Lookup, Product, Program, Smooth, is_partial_step, renumbered
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import IDENTITY, Floor, Line, Table, Term, add_tables

Direction = tuple[tuple[int, mpq], ...]
"""A linear form up to scale: pairs (program value, weight), sorted by value, with the first weight 1."""

# Nested tables can have exponentially many knots together; past this many they stay separate steps.
MAX_FUSED_KNOTS = 256


@dataclass(frozen=True, eq=False)
class Quantity:
    """A constant, plus a linear form in program values, plus weighted tables of linear forms, not yet emitted."""

    constant: mpq = ZERO
    linear: dict[int, mpq] = field(default_factory=dict)
    tables: dict[tuple[Direction, Table], mpq] = field(default_factory=dict)

    @cached_property
    def parts(self) -> "tuple[Quantity, dict[Direction, Table]]":
        """An affine part and one table for each direction. A lone table absorbs an affine part in its direction."""
        if not self.tables:
            return self, {}
        rest = Quantity(self.constant, self.linear)
        sums = defaultdict[Direction, list[Term]](list)
        for (direction, table), weight in self.tables.items():
            sums[direction].append(Term(table, weight))
        if len(sums) == 1 and (line := _as_line(rest, next(iter(sums)))):
            sums[next(iter(sums))].append(Term(line))
            rest = Quantity()
        tables = {direction: _added(terms) for direction, terms in sums.items()}
        straight = [(ONE, _from_table(*item)) for item in tables.items() if not len(item[1].knots)]
        return weighted_sum([(ONE, rest), *straight]), {key: table for key, table in tables.items() if len(table.knots)}

    @property
    def number(self) -> mpq | None:
        """The value, if the quantity is constant."""
        rest, tables = self.parts
        return None if tables or rest.linear else rest.constant

    @cached_property
    def as_table(self) -> tuple[Direction, Table] | None:
        """The quantity as one table of one linear form, if it is that and not constant."""
        rest, tables = self.parts
        if len(tables) > 1 or not (tables or rest.linear):
            return None
        direction = next(iter(tables)) if tables else _direction_of(rest.linear)
        line = _as_line(rest, direction)
        if line is None:
            return None
        return direction, _added([Term(table) for table in (line, *tables.values())])


def weighted_sum(terms: Iterable[tuple[mpq, Quantity]], constant: mpq = ZERO) -> Quantity:
    linear = defaultdict[int, mpq](mpq)
    tables = defaultdict[tuple[Direction, Table], mpq](mpq)
    for weight, quantity in terms:
        constant = limited(constant + weight * quantity.constant)
        for value, coefficient in quantity.linear.items():
            linear[value] += weight * coefficient
        for key, coefficient in quantity.tables.items():
            tables[key] += weight * coefficient
    return Quantity(constant, {k: w for k, w in linear.items() if w}, {k: w for k, w in tables.items() if w})


def common_terms(quantities: Sequence[Quantity]) -> Quantity:
    """The values and tables that have the same weight in all the quantities."""
    first, *others = quantities
    return Quantity(
        ZERO,
        {key: w for key, w in first.linear.items() if all(other.linear.get(key) == w for other in others)},
        {key: w for key, w in first.tables.items() if all(other.tables.get(key) == w for other in others)},
    )


def has_one_direction(quantities: Iterable[Quantity]) -> bool:
    """Whether all are functions of one linear form."""
    directions = set[Direction | None]()
    for quantity in quantities:
        if quantity.number is None:
            directions.add(quantity.as_table[0] if quantity.as_table else None)
        if None in directions or len(directions) > 1:
            return False
    return True


def _direction_of(linear: dict[int, mpq]) -> Direction:
    first = linear[min(linear)]
    return tuple((value, weight / first) for value, weight in sorted(linear.items()))


_ZERO_TABLE = Table.from_lists([], [ZERO], [ZERO], [])


def _as_line(affine: Quantity, direction: Direction) -> Table | None:
    """An affine quantity as a table of the direction, or None if it varies in another direction."""
    if not affine.linear:
        return Table.from_lists([], [ZERO], [affine.constant], []) if affine.constant else _ZERO_TABLE
    if _direction_of(affine.linear) != direction:
        return None
    return Table.from_lists([], [affine.linear[direction[0][0]]], [affine.constant], [])


def _added(terms: list[Term]) -> Table:
    terms = [term for term in terms if term.table is not _ZERO_TABLE]
    return terms[0].table if len(terms) == 1 and terms[0].weight == 1 else add_tables([terms])[0]


def _from_table(direction: Direction, table: Table) -> Quantity:
    knots, slopes, offsets, _ = table.lists
    if knots:
        return Quantity(tables={(direction, table): ONE})
    return Quantity(offsets[0], {value: slopes[0] * weight for value, weight in direction if slopes[0]})


class TableAlgebra:
    """Operations on quantities, which emit steps only when tables cannot hold the result, and no step twice."""

    def __init__(self, input_size: int) -> None:
        self.builder = Builder(input_size)
        self.emitted: dict[Hashable, int] = {}
        # For each value, the values that it depends on and that can make it undefined.
        self._partial_values: list[frozenset[int]] = [frozenset()] * input_size

    def emit(self, quantity: Quantity) -> int:
        """The program value that holds the quantity."""
        rest, tables = quantity.parts
        looked_up = (self._result(Lookup(table, [self._combined(key, ZERO)])) for key, table in tables.items())
        total = weighted_sum((ONE, part) for part in (rest, *looked_up))
        return self._combined(tuple(sorted(total.linear.items())), total.constant)

    def _combined(self, weights: Direction, constant: mpq) -> int:
        if (weights, constant) not in self.emitted:
            self.emitted[weights, constant] = self.builder.combine(dict(weights), constant)
        return self.emitted[weights, constant]

    def _result(self, step: Lookup | Product | Smooth) -> Quantity:
        """The result of a step, which is emitted unless an equal one has been."""
        key = tuple(tuple(part) if isinstance(part, list) else part for part in step)
        if isinstance(step, Lookup) and isinstance(step.table, Table):
            key = (*map(tuple, step.table.lists), key[1])
        if key not in self.emitted:
            self.emitted[key] = self.builder.add(step)[0]
        return Quantity(linear={self.emitted[key]: ONE})

    def apply(self, table: Table | Floor, argument: Quantity) -> Quantity:
        if argument.number is not None:
            return Quantity(table(argument.number))
        if isinstance(table, Floor):
            return self._result(Lookup(table, [self.emit(argument)]))
        single = argument.as_table
        if single is None or len(single[1].knots) > MAX_FUSED_KNOTS:
            single = ((self.emit(argument), ONE),), IDENTITY
        return _from_table(single[0], table.after(single[1]))

    def smooth(self, function: SmoothFunction, argument: Quantity) -> Quantity:
        return self._result(Smooth(function, [self.emit(argument)]))

    def with_domain_of(self, result: Quantity, operands: Sequence[Quantity]) -> Quantity:
        """The result, but undefined wherever an operand is, even if that has cancelled."""
        if not self.builder.may_be_undefined:
            return result
        kept = self._partial_values_of(result)
        lost = [self.emit(operand) for operand in operands if not self._partial_values_of(operand) <= kept]
        if not lost:
            return result
        return weighted_sum([(ONE, result), (ONE, Quantity(linear={self.builder.zero_after(lost): ONE}))])

    def _partial_values_of(self, quantity: Quantity) -> frozenset[int]:
        for step in self.builder.steps[len(self._partial_values) - self.builder.input_size :]:
            is_zero_after = isinstance(step, Affine) and not len(step.map.weights) and len(step.sources) > 0
            read = [*step.sources, *(step.others if isinstance(step, Product) else ())]
            own = frozenset([len(self._partial_values)] if is_partial_step(step) or is_zero_after else [])
            self._partial_values.append(own.union(*(self._partial_values[value] for value in read)))
        rest, tables = quantity.parts
        values = [*rest.linear, *(value for direction in tables for value, _ in direction)]
        return frozenset[int]().union(*(self._partial_values[value] for value in values))

    def inverse_power(self, argument: Quantity, exponent: int) -> Quantity:
        """1 / argument**exponent, which is a table if the argument is a step function that is nowhere 0."""
        if argument.number == 0:
            raise InputError("the formula divides by zero")
        if single := argument.as_table:
            knots, slopes, *levels = single[1].lists
            if not any(slopes) and all(map(all, levels)):
                offsets, values = ([limited(y, mpq(exponent)) ** -exponent for y in ys] for ys in levels)
                return _from_table(
                    single[0], Table.tabulate(knots, Table.from_lists(knots, slopes, offsets, values).line_at)
                )
        return self.smooth(SmoothFunction("power", mpq(-exponent)), argument)

    def multiply(self, left: Quantity, right: Quantity, *, gate: bool = False) -> Quantity:
        for constant, other in ((left, right), (right, left)):
            if constant.number is not None:
                return other if constant.number == 1 else weighted_sum([(constant.number, other)])
        first = left.as_table
        second = right.as_table
        if first and second and first[0] == second[0] and (table := linear_product(first[1], second[1])):
            return _from_table(first[0], table)
        return self._result(Product([self.emit(left)], [self.emit(right)], gate))

    def finish(self, outputs: Sequence[Quantity], holes: Sequence[Quantity]) -> Program:
        """The program, without the steps whose results cancelled or went unused."""
        results = [self.emit(output) for output in outputs]
        flags = [self.emit(hole) for hole in holes if hole.number != 0]
        size = self.builder.input_size
        steps = dict(enumerate(self.builder.steps, size))
        needed = self.builder.finish(results + flags).needed_values(zero_weights=True)
        kept = [value for value in steps if value in needed]
        place = {value: index for index, value in enumerate([*range(size), *kept])}
        renamed = [renumbered(steps[value], place) for value in kept]
        return Program(size, renamed, [place[value] for value in results], [place[value] for value in flags])


def linear_product(first: Table, second: Table) -> Table | None:
    """The product of two tables, unless both have a slope somewhere."""
    quadratic = False

    def line_at(x: mpq) -> Line:
        nonlocal quadratic
        a, b = first.line_at(x)
        c, d = second.line_at(x)
        quadratic = quadratic or bool(a and c)
        return a * d + b * c, b * d

    product = Table.tabulate(first.lists.knots + second.lists.knots, line_at)
    return None if quadratic else product
