"""Removing the jumps and products that cancel within a function of one linear form, as in Abs(Mod(x + y, 2) − 1).

Interval arithmetic gives each node a range, on which `floor` is a finite table. A table that jumps is then fused with
the tables that are added to it, multiply it or read it. Continuous ones stay apart, as their knots would multiply.
"""

from collections import defaultdict
from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.circuit import (
    AffineForm,
    CircuitBuilder,
    Node,
    constant_form,
    form_of,
    linear_combination,
    needed_nodes,
    program_of,
)
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.formulas.table_algebra import linear_product
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import MAX_STEPS, Floor, Line, Table, Term, add_tables
from exactcomp.intervals.rational import WHOLE_LINE, Interval, domain_of, form_range, is_bounded, product, rounding
from exactcomp.intervals.tables import table_range

# Two tables are fused while the product of their numbers of knots is at most `MAX_STEPS`. If the outer one jumps too,
# the result seldom stops jumping, and this smaller limit holds.
MAX_JUMPING_KNOTS = 1024
# The precision of the range of a smooth function.
BITS = 64


def fused(program: Program, box: Box) -> Program:
    """A program that is the same at every point of the box. A floor stays only if it has too many steps there."""
    builder = Fusion(box)
    circuit = builder.circuit_of(program, program.needed_values())
    return program_of(circuit.subcircuit(range(len(box)), circuit.outputs))


class Fusion(CircuitBuilder):
    """Builds a circuit that is right on a closed box, whose ends may be infinite.

    The nodes in `irregular` are, or depend on, a jump, a product or a smooth function.
    """

    def __init__(self, box: Box) -> None:
        super().__init__(len(box))
        self.ranges: dict[int, Interval] = dict(enumerate(box))
        self.sharp_ranges: dict[AffineForm, Interval] = {}
        self.irregular = set[int]()
        self.jumping = set[int]()
        self.tables: dict[object, Table] = {}

    def intern(self, node: Node) -> int:
        number = super().intern(node)
        if node.kind == "table" and isinstance(node.function, Table) and not node.function.is_continuous:
            self.jumping.add(number)
        is_regular = node.kind == "sum" or (node.kind == "table" and node.function.is_continuous)
        if not (is_regular and self.irregular.isdisjoint(node.sources)):
            self.irregular.add(number)
        return number

    def range_of(self, form: AffineForm) -> Interval:
        """An interval that holds all the values of a form."""
        for number in checked(needed_nodes(self.nodes, form.nodes, self.ranges), 4):
            self.ranges[number] = self._node_range(self.nodes[number])
        return self._known_range(form)

    def _known_range(self, form: AffineForm) -> Interval:
        if self.jumping.isdisjoint(form.nodes):
            return form_range(form, self.ranges)
        if form not in self.sharp_ranges:
            single = self._as_jumping_table(form)
            interval = table_range(single[1], self._known_range(single[0])) if single else form_range(form, self.ranges)
            self.sharp_ranges[form] = interval
        return self.sharp_ranges[form]

    def _node_range(self, node: Node) -> Interval:
        first, *others = map(self._known_range, node.arguments)
        if node.kind == "table":
            return table_range(node.function, first)
        if node.kind == "smooth":
            least, most = domain_of(node.function)
            low = max(first[0], least)
            high = min(first[1], most)
            return rounding(BITS).image(node.function, (low, high)) if low <= high else WHOLE_LINE
        return product(first, *others) if others else first

    def add(self, weights: Sequence[mpq], terms: Sequence[AffineForm], constant: mpq = ZERO, /) -> AffineForm:
        form = super().add(weights, terms, constant)
        if len(self.jumping.intersection(form.nodes)) < 2:
            return form
        rest = dict(form.terms())
        sums = []
        for group in self.by_direction(self.jumping.intersection(form.nodes)):
            part = form_of({number: rest[number] for number in group})
            if len(group) > 1 and (single := self._as_jumping_table(part)):
                sums.append((ONE, self.tabulated(single[1], single[0])))
                rest.update(dict.fromkeys(group, ZERO))
        return linear_combination([*sums, (ONE, form_of(rest, form.constant))])

    def by_direction(self, tables: set[int]) -> list[list[int]]:
        """Table nodes in groups, in each of which the arguments differ only in scale and shift."""
        groups = defaultdict[object, list[int]](list)
        for number in sorted(tables):
            (argument,) = self.nodes[number].arguments
            groups[argument.scaled(1 / argument.weights[0])[:2]].append(number)
        return list(groups.values())

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        if isinstance(table, Floor):
            low, high = self.range_of(argument)
            if not is_bounded((low, high)) or table(high) - table(low) > MAX_STEPS:
                return super().look_up(table, argument)
            table = table.on(low, high)
        if single := self._as_jumping_table(argument):
            direction, inner = single
            if len(inner.knots) * len(table.knots) <= (MAX_STEPS if table.is_continuous else MAX_JUMPING_KNOTS):
                return self.tabulated(table.after(inner), direction)
        return super().look_up(table, argument) if table.is_continuous else self.tabulated(table, argument)

    def tabulated(self, table: Table, argument: AffineForm) -> AffineForm:
        """The table of an argument, with only the knots that matter on its range."""
        table = _restricted(table, self.range_of(argument))
        knots, slopes, offsets, _ = table.lists
        if not knots:
            return argument.scaled(slopes[0], offsets[0])
        return super().look_up(self.tables.setdefault(tuple(map(tuple, table.lists)), table), argument)

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        tables = [number for number in (*left.nodes, *right.nodes) if self.nodes[number].kind == "table"]
        if left.nodes and right.nodes and tables:
            (direction,) = self.nodes[max(tables)].arguments
            if (first := self._as_table(left, direction)) and (second := self._as_table(right, direction)):
                interval = self.range_of(direction)
                if table := linear_product(_restricted(first, interval), _restricted(second, interval)):
                    return self.tabulated(table, direction)
        return super().multiply(left, right, gate)

    def apply(self, function: SmoothFunction, argument: AffineForm, /) -> AffineForm:
        if not argument.nodes and (value := function.exact(to_sympy(argument.constant))).is_Rational:
            return constant_form(rational(value))
        if (single := self._as_jumping_table(argument)) and single[1].is_step_function:
            # Of a step function, as in 1/floor(x), it is a step function too.
            knots, slopes, offsets, values = single[1].lists
            images = {level: function.exact(to_sympy(level)) for level in checked({*offsets, *values}, 16)}
            if all(image.is_Rational for image in images.values()):
                levels = ([rational(images[level]) for level in part] for part in (offsets, values))
                return self.tabulated(Table.from_lists(knots, slopes, *levels), single[0])
        return super().apply(function, argument)

    def _as_jumping_table(self, form: AffineForm) -> tuple[AffineForm, Table] | None:
        """A direction and the table of it that is the form, if the form has a jumping table and is such."""
        if not (jumping := self.jumping.intersection(form.nodes)):
            return None
        (direction,) = self.nodes[max(jumping)].arguments
        table = self._as_table(form, direction)
        return None if table is None else (direction, table)

    def _as_table(self, form: AffineForm, direction: AffineForm) -> Table | None:
        """The form as a table of another, if it is a multiple of that plus tables of such multiples."""
        slope = dict(form.terms()).get(direction.nodes[0], ZERO) / direction.weights[0]
        rest = linear_combination([(ONE, form), (-slope, direction)])
        terms = [Term(Table.from_lists([], [slope], [rest.constant], []))]
        for number, weight in rest.terms():
            node = self.nodes[number]
            if not isinstance(node.function, Table) or node.sources != direction.nodes:
                return None
            (argument,) = node.arguments
            scale = argument.weights[0] / direction.weights[0]
            if (multiple := direction.scaled(scale)).weights != argument.weights:
                return None
            terms.append(Term(node.function, weight, scale, argument.constant - multiple.constant))
        return add_tables([terms])[0]


def _restricted(table: Table, interval: Interval) -> Table:
    """The table on a closed interval, continued by its first and last line there."""
    low, high = interval
    if low == high:
        return Table.from_lists([], [ZERO], [table(low)], [])
    knots = [knot for knot in table.lists.knots if low <= knot <= high]
    inside = [knot for knot in knots if low < knot < high]
    start = low if is_bounded((low, ZERO)) else min([*inside, high, ZERO]) - 1
    end = high if is_bounded((ZERO, high)) else max([*inside, start]) + 1
    first = table.line_at((start + min([*inside[:1], end])) / 2)
    last = table.line_at((end + max([*inside[-1:], start])) / 2)

    def line_at(x: mpq) -> Line:
        return first if x < low else last if x > high else table.line_at(x)

    return Table.tabulate(knots, line_at)
