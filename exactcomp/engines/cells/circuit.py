"""This engine's input: a `Circuit` with its domain, made from a program and simplified so that all tables are finite.

A unit is a node other than an input: unit i is node `input_size + i`. It is a table or a product, since sums are folded
into the arguments. The `function` of a product is a table with one piece, so that it is never split.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from exactcomp.circuit import AffineForm, Circuit, CircuitBuilder, Node, form_of, needed_nodes, node_of, variable
from exactcomp.circuit.constants import with_constants_folded
from exactcomp.circuit.float_weights import float_layers
from exactcomp.circuit.tables import CanonicalTables
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box, is_finite
from exactcomp.core.budget import checked
from exactcomp.core.domain import Domain
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.program import Program
from exactcomp.core.properties import Constraint
from exactcomp.core.table import IDENTITY, MAX_STEPS, RELU, Floor, Table
from exactcomp.engines.cells import polyhedra
from exactcomp.intervals.rational import Interval, form_range, is_bounded, product
from exactcomp.intervals.tables import table_range

NOT_PIECEWISE_LINEAR = "the function is not piecewise linear: it has {}; ec.implant gives a network close to it that is"
# With more units or inputs than this, reaching a first cell in rationals may take long.
LARGE_SIZE = 16


@dataclass(frozen=True, eq=False)
class CircuitOnBox(Circuit):
    """A circuit with its domain, which has volume: the part of a box where the constraints are not negative.

    The box may have infinite ends. The constraints are the arguments of the first `constraint_count` units. These are
    ReLUs of the inputs, and every search starts with them cut to their upper piece.
    """

    box: Box
    constraint_count: int = 0

    @cached_property
    def domain(self) -> Domain:
        forms = (unit.arguments[0] for unit in self.units[: self.constraint_count])
        return Domain(self.box, tuple(Constraint(tuple(form.terms()), form.constant) for form in forms))

    @cached_property
    def inner_box(self) -> Box:
        """A bounded box inside the domain, from which to take points."""
        return self.box if self.domain.kind == "box" else polyhedra.inner_box(self.domain)

    @property
    def search_count(self) -> int:
        """About how many searches one question takes. They share the work that is allowed in rationals."""
        return 1

    @property
    def slope_size(self) -> int:
        """The number of inputs, from the first on, along which a Lipschitz constant takes slopes."""
        return self.input_size

    @cached_property
    def is_bounded(self) -> bool:
        return is_finite(self.box)

    @cached_property
    def units(self) -> Sequence[Node]:
        return self.nodes[self.input_size :]

    @cached_property
    def has_products(self) -> bool:
        return any(unit.kind != "table" for unit in self.units)

    @cached_property
    def is_cpwl(self) -> bool:
        """Whether it is continuous and piecewise linear by construction: it has no product and no table that jumps."""
        return not self.has_products and all(unit.function.is_continuous for unit in self.units)

    @property
    def is_large(self) -> bool:
        return max(len(self.units), self.input_size) > LARGE_SIZE

    @cached_property
    def weight_count(self) -> int:
        return sum(len(unit.sources) for unit in self.units) + sum(len(row.nodes) for row in self.outputs)

    @cached_property
    def float_layers(self) -> dict[int, tuple[int, AffineMap]]:
        return float_layers(self.nodes)

    def for_outputs(self, outputs: Sequence[AffineForm]) -> "CircuitOnBox":
        """The circuit for other outputs, with only the units that they need."""
        return self.restricted(range(self.input_size), self.with_outputs(outputs).needed, outputs)

    def restricted(self, inputs: Sequence[int], inner: Sequence[int], outputs: Sequence[AffineForm]) -> "CircuitOnBox":
        """The circuit with only some of the inputs and of the other nodes, numbered afresh. Their constraints stay."""
        chosen = set(inputs)
        first_units = range(self.input_size, self.input_size + self.constraint_count)
        constraints = [node for node in first_units if chosen.issuperset(self.nodes[node].sources)]
        kept = self.keeping(inputs, sorted({*constraints, *inner}) if constraints else inner, outputs)
        box = tuple(self.box[index] for index in inputs)
        return CircuitOnBox(kept.input_size, kept.nodes, kept.outputs, box, len(constraints))


def circuit_of(program: Program, box: Box | Domain, *, every_kink: bool = False) -> CircuitOnBox:
    """The circuit of a program. With `every_kink`, a unit stays even if its weight in the outputs is 0."""
    if (circuit := _Simplifier(Domain.of(box), max_steps=inf).simplified(program, every_kink)) is None:
        raise NotExactError(NOT_PIECEWISE_LINEAR.format("a smooth factor or an irrational coefficient"))
    return circuit


def try_circuit_of(program: Program, box: Box | Domain, *, every_kink: bool = False) -> CircuitOnBox | None:
    """None where `circuit_of` raises: for a smooth factor, or a floor with too many steps on the box."""
    return _Simplifier(Domain.of(box), MAX_STEPS).simplified(program, every_kink)


def unit_range(unit: Node, ranges: Sequence[Interval] | Mapping[int, Interval]) -> Interval:
    """The range of a unit in interval arithmetic, given those of its sources."""
    arguments = [form_range(argument, ranges) for argument in unit.arguments]
    return table_range(unit.function, arguments[0]) if unit.kind == "table" else product(*arguments)


class _Simplifier(CircuitBuilder):
    """Builds the circuit of a program, with the constraints of the domain as its first units.

    It drops knots at which nothing changes, makes equal tables the same object, and folds affine ones into the sums. A
    floor becomes a finite table, on the range that interval arithmetic gives for its argument.
    """

    keeps_floats = True

    def __init__(self, domain: Domain, max_steps: float) -> None:
        super().__init__(len(domain.box))
        self.box = domain.box
        self.max_steps = max_steps
        self.ranges = dict(enumerate(domain.box))
        self.canonical = CanonicalTables()
        for terms, constant, _ in domain.constraints:
            self.look_up(RELU, form_of(dict(terms), constant))
        self.constraint_count = len(self.nodes) - self.input_size

    def simplified(self, program: Program, every_kink: bool) -> CircuitOnBox | None:
        """None if a node that has to be kept has no finite table."""
        program = program if every_kink else with_constants_folded(program)
        whole = self.circuit_of(program, program.needed_values(zero_weights=every_kink))
        inner = range(self.input_size, len(self.nodes)) if every_kink else whole.needed
        if not self._have_tables(inner):
            return None
        circuit = CircuitOnBox(self.input_size, self.nodes, whole.outputs, self.box, self.constraint_count)
        return circuit.restricted(range(self.input_size), inner, whole.outputs)

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        if argument.nodes and isinstance(table, Floor):
            table = self._floor_on_range(table, argument)
        if not argument.nodes or isinstance(table, Floor):
            return super().look_up(table, argument)
        table = self.canonical[table]
        knots, slopes, offsets, _ = table.lists
        return super().look_up(table, argument) if knots else argument.scaled(slopes[0], offsets[0])

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        if not (left.nodes and right.nodes):
            return super().multiply(left, right)
        return variable(self.intern(node_of("gate" if gate else "product", left, right, function=IDENTITY)))

    def _have_tables(self, nodes: Iterable[int]) -> bool:
        return all(isinstance(self.nodes[node].function, Table) for node in nodes)

    def _floor_on_range(self, floor: Floor, argument: AffineForm) -> Table | Floor:
        """The finite table of the floor on its argument's range, unless that is unknown or too long."""
        missing = needed_nodes(self.nodes, argument.nodes, self.ranges)
        if not self._have_tables(missing):
            return floor
        for node in checked(missing, 4):
            self.ranges[node] = unit_range(self.nodes[node], self.ranges)
        low, high = form_range(argument, self.ranges)
        if not is_bounded((low, high)):
            if self.max_steps == inf:
                raise LimitError("floor, ceiling, frac or Mod has infinitely many breakpoints on this unbounded domain")
            return floor
        return floor if floor(high) - floor(low) > self.max_steps else floor.on(low, high)
