"""Arithmetic on the values of a formula that keeps each function of one linear form in a single table.

So Min(2*x, 2 - 2*x), 1 - Abs(2*x - 1) and the same tent as a Piecewise all lower to one lookup.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gmpy2 import mpq

from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Builder, Lookup, Product, Smooth
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import IDENTITY, Floor, Line, Table, Term, add_tables

Direction = tuple[tuple[int, mpq], ...]
"""A linear form in program values, sorted, whose first weight is 1."""

# Nested tables can have exponentially many knots together; past this many they stay separate steps.
MAX_FUSED_KNOTS = 256


@dataclass
class Quantity:
    """A constant, plus a linear form in program values, plus tables of linear forms that are not yet emitted."""

    constant: mpq = ZERO
    linear: dict[int, mpq] = field(default_factory=dict)
    tables: dict[Direction, list[Term]] = field(default_factory=dict)
    value: int | None = None

    @property
    def is_constant(self) -> bool:
        return not self.linear and not self.tables


def weighted_sum(terms: Iterable[tuple[mpq, Quantity]], constant: mpq = ZERO) -> Quantity:
    total = Quantity(constant)
    for weight, quantity in terms:
        if not weight:
            continue
        total.constant += weight * quantity.constant
        for value, coefficient in quantity.linear.items():
            total.linear[value] = total.linear.get(value, ZERO) + weight * coefficient
        for direction, summands in quantity.tables.items():
            total.tables.setdefault(direction, []).extend(t._replace(weight=weight * t.weight) for t in summands)
    total.linear = {value: coefficient for value, coefficient in total.linear.items() if coefficient}
    return total


def _as_table(quantity: Quantity) -> tuple[Direction, Table] | None:
    """The quantity as one table of one linear form, if it is that."""
    directions, slope = set(quantity.tables), ZERO
    if quantity.linear:
        slope = quantity.linear[min(quantity.linear)]
        directions.add(tuple((value, weight / slope) for value, weight in sorted(quantity.linear.items())))
    if len(directions) != 1:
        return None
    direction = directions.pop()
    line = Term(Table.from_lists([], [slope], [quantity.constant], []))
    return direction, add_tables([[line, *quantity.tables.get(direction, [])]])[0]


def _from_table(direction: Direction, table: Table) -> Quantity:
    knots, slopes, offsets, _ = table.lists
    if knots:
        return Quantity(tables={direction: [Term(table)]})
    return Quantity(offsets[0], {value: slopes[0] * weight for value, weight in direction if slopes[0]})


class TableAlgebra:
    """Operations on quantities, which emit steps to a builder only when tables cannot hold the result."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def emit(self, quantity: Quantity) -> int:
        """The program value that holds the quantity."""
        if quantity.value is None:
            if quantity.tables and (single := _as_table(quantity)):
                tables, rest = [single], Quantity()
            else:
                tables = [(direction, add_tables([terms])[0]) for direction, terms in quantity.tables.items()]
                rest = Quantity(quantity.constant, quantity.linear)
            total = weighted_sum([(ONE, rest), *((ONE, self._look_up(*table)) for table in tables)])
            quantity.value = self.builder.combine(total.linear, total.constant)
        return quantity.value

    def _look_up(self, direction: Direction, table: Table) -> Quantity:
        if len(table.knots) == 0:
            return _from_table(direction, table)
        return self._result(Lookup(table, [self.builder.combine(dict(direction))]))

    def _result(self, step: Lookup | Product | Smooth) -> Quantity:
        return Quantity(linear={self.builder.add(step)[0]: ONE})

    def apply(self, table: Table | Floor, argument: Quantity) -> Quantity:
        if argument.is_constant:
            return Quantity(table(argument.constant))
        if isinstance(table, Floor):
            return self._result(Lookup(table, [self.emit(argument)]))
        single = _as_table(argument)
        if single is None or len(single[1].knots) > MAX_FUSED_KNOTS:
            single = ((self.emit(argument), ONE),), IDENTITY
        return _from_table(single[0], table.after(single[1]))

    def smooth(self, function: SmoothFunction, argument: Quantity) -> Quantity:
        return self._result(Smooth(function, [self.emit(argument)]))

    def multiply(self, left: Quantity, right: Quantity, *, gate: bool = False) -> Quantity:
        for constant, other in ((left, right), (right, left)):
            if constant.is_constant:
                return weighted_sum([(constant.constant, other)])
        first, second = _as_table(left), _as_table(right)
        if first and second and first[0] == second[0] and (table := _linear_product(first[1], second[1])):
            return _from_table(first[0], table)
        return self._result(Product([self.emit(left)], [self.emit(right)], gate))


def _linear_product(first: Table, second: Table) -> Table | None:
    """The product of two tables, unless both have a slope somewhere."""
    quadratic = False

    def line_at(x: mpq) -> Line:
        nonlocal quadratic
        (a, b), (c, d) = first.line_at(x), second.line_at(x)
        quadratic = quadratic or bool(a and c)
        return a * d + b * c, b * d

    product = Table.tabulate(first.lists.knots + second.lists.knots, line_at)
    return None if quadratic else product
