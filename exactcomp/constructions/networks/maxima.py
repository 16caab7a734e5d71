"""Finding the maxima in a continuous piecewise-linear program, however they are spelled.

A table with one knot is ± the maximum of two lines. A sum such as q + relu(p − q) or (p + q + |p − q|)/2 reads q twice,
which hides that it is a maximum of maxima. So terms that cancel in one of the two operands are moved into both.
"""

from collections import Counter

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, CircuitBuilder, Node, form_of, linear_combination, node_of
from exactcomp.circuit.tables import without_idle_knots
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Lookup, Program, result_count
from exactcomp.core.table import IDENTITY, Table

# Writing a sum into each of its readers saves a layer. That is done unless it multiplies the weights by more than this.
MAX_GROWTH = 8
# Nor is it done for a sum over more layers than this, such as the growing state of a residual network.
MAX_LAYERS = 8


def needs_own_layer(terms: int, readers: int, layers: int = 1) -> bool:
    """Whether a sum of terms from so many layers is to be computed once, as relu(y) − relu(−y)."""
    return terms * readers > MAX_GROWTH * (terms + readers) or (layers > MAX_LAYERS and readers > 1)


def is_maximum(node: Node) -> bool:
    """Whether it is the maximum of two forms. Every table with one knot has been made convex."""
    return node.kind == "max" or (node.kind == "table" and len(node.function.knots) == 1)


def operands_of(node: Node) -> tuple[AffineForm, ...]:
    """The two forms of which a node `is_maximum`."""
    if node.kind == "max":
        return node.arguments
    return tuple(node.arguments[0].scaled(slope) for slope in node.function.lists.slopes)


def with_maxima(program: Program) -> Circuit:
    """The circuit, in tables and maxima, of a program of affine maps and continuous tables."""
    readers = Counter[int]()
    depths = [0] * program.input_size
    for step in checked(program.steps, 16):
        places = step.map.columns.tolist() if isinstance(step, Affine) else range(len(step.sources))
        readers.update(map(step.sources.__getitem__, places))
        depths += [1 + max(map(depths.__getitem__, step.sources), default=0)] * result_count(step)
    # Sums of sums can grow a little at every step. Once this many terms are written, no long sum is written twice.
    spare = (readers.total() + program.size) * (4 + max(depths) // 4)
    needed = program.needed_values()
    builder = _MaximumBuilder(program.input_size)
    values = list(builder.inputs)
    for step in program.steps:
        sources = [values[source] for source in step.sources]
        for place in checked(range(result_count(step))):
            if len(values) not in needed:
                values.append(values[0])
            elif isinstance(step, Affine):
                columns, weights, bias = step.map.rows[place]
                form = builder.gathered(builder.add(weights, [sources[column] for column in columns], bias))
                terms = len(form.nodes)
                spare -= terms
                is_long = spare < 0 and terms > MAX_GROWTH and readers[len(values)] > 1
                layers = len(set(map(builder.depths.__getitem__, form.nodes)))
                has_own_layer = is_long or needs_own_layer(terms, readers[len(values)], layers)
                values.append(builder.look_up(IDENTITY, form) if has_own_layer else form)
            else:
                assert isinstance(step, Lookup) and isinstance(step.table, Table)
                values.append(builder.through(step.table, sources[place]))
    return builder.finish([values[output] for output in program.outputs])


class DepthBuilder(CircuitBuilder):
    """Keeps, for each node, the number of nodes on its longest path from the inputs."""

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self.depths = [0] * input_size

    def intern(self, node: Node) -> int:
        number = super().intern(node)
        if number == len(self.depths):
            self.depths.append(1 + max(map(self.depths.__getitem__, node.sources), default=0))
        return number


class _MaximumBuilder(DepthBuilder):
    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self.tables: dict[Table, Table] = {}
        self.kinks: dict[mpq, Table] = {}

    def through(self, table: Table, argument: AffineForm) -> AffineForm:
        """As `look_up`. A table that bends once becomes a multiple of one that bends by 1 at 0, plus a constant."""
        if table not in self.tables and len(table.knots) <= MAX_GROWTH:
            self.tables[table] = without_idle_knots(table)
        table = self.tables.get(table, table)
        knots, slopes, offsets, values = table.lists
        if len(knots) != 1:
            return self.look_up(table, argument) if knots else argument.scaled(slopes[0], offsets[0])
        bend = slopes[1] - slopes[0]
        if (left := slopes[0] / bend) not in self.kinks:
            self.kinks[left] = Table.kink(left, left + 1)
        return self.look_up(self.kinks[left], argument.scaled(ONE, -knots[0])).scaled(bend, values[0])

    def gathered(self, form: AffineForm) -> AffineForm:
        """The same value, with each maximum holding the other nonlinear terms that cancel in one of its operands."""
        inner = [number for number in form.nodes if number >= self.input_size]
        weights = dict(form.terms())
        oldest = inner[0] if inner else 0
        for number in checked(inner[1:], 64):
            node = self.nodes[number]
            if number not in weights or max((a.nodes[-1] for a in node.arguments if a.nodes), default=0) < oldest:
                continue
            if weights[number] and is_maximum(node):
                self._gather(weights, number, weights[number])
        return form_of(weights, form.constant)

    def _gather(self, weights: dict[int, mpq], number: int, factor: mpq) -> None:
        operands = operands_of(self.nodes[number])
        cancelling = {
            source: -weight
            for operand in operands
            for source, weight in operand.terms()
            if source >= self.input_size and weights.get(source) == -factor * weight
        }
        if not cancelling:
            return
        moved = form_of(cancelling)
        arguments = [linear_combination([(ONE, operand), (ONE, moved)]) for operand in operands]
        for source in (number, *cancelling):
            del weights[source]
        maximum = self.intern(node_of("max", *arguments))
        weights[maximum] = weights.get(maximum, ZERO) + factor
