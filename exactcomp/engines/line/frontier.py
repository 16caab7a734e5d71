"""Scheduling a circuit as steps: which values are live at each cut, and how the next ones follow from them.

The live values are the distinct linear forms, up to a factor, that later nodes need. They are the columns of the walk.
A term of an output is handed to the question as a `Contribution` once it is known, and is not live after that.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, sparse_sum
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Floor, Table, Term, add_tables
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.line.tuning import FEW_TABLES, LONG_TABLES

# A sparse vector of weights on symbols. The symbols of a step are the old columns, then its lookups, then its products.
Vector = dict[int, mpq]
# The arguments of `sparse_sum`.
Summands = list[tuple[mpq, Iterable[tuple[int, mpq]]]]


class Operand(NamedTuple):
    """The value scale * column + shift."""

    column: int
    scale: mpq = ONE
    shift: mpq = ZERO


class Contribution(NamedTuple):
    """A term of an output, read from the columns after a step. The last one brings the output's constant."""

    output: int
    operand: Operand
    is_last: bool


class WalkStep(NamedTuple):
    """One step. A *lookup* is a table with its argument, and a product has two factors; all read the old columns.

    Each of the new `columns` is a weighted sum of symbols, given as pairs of a symbol's number and its weight.
    """

    lookups: tuple[tuple[Table | Floor, Operand], ...]
    products: tuple[tuple[Operand, Operand], ...]
    columns: tuple[tuple[tuple[int, mpq], ...], ...]
    contributions: tuple[Contribution, ...]
    depth: int

    def terms(self, outputs: int) -> list[Operand]:
        """What the step adds to each output, 0 included."""
        added = {output: operand for output, operand, _ in self.contributions}
        return [added.get(output, Operand(0, ZERO)) for output in range(outputs)]


class Frontier:
    """The cut between the nodes that are computed and the rest.

    A *slot* is a form that is being added up: argument `side` of a node is the slot 2 * node + side. For each slot,
    `missing` counts the sources still to be computed, and `partial_sums` holds the rest as a multiple of a column.
    A node is `ready` once its slots miss nothing. With `carry_outputs` the outputs are slots too (−1, −2, …), so they
    stay among the columns, keep segments apart, and all arrive with the last step. The first `summed` outputs are
    running sums even so. Without `fuses`, no tables are added up, and the numbers may be of any ordered field.
    """

    def __init__(self, circuit: Circuit, *, carry_outputs: bool = False, summed: int = 0, fuses: bool = True) -> None:
        self.input_size = circuit.input_size
        self.fuses = fuses
        self.nodes = circuit.nodes
        self.depths = circuit.depths
        self.width = 0
        self.consumers: dict[int, list[tuple[int, mpq]]] = {}
        self.missing: dict[int, int] = {}
        self.constants: dict[int, mpq] = {}
        self.partial_sums: dict[int, tuple[int, mpq]] = {}
        self.ready: list[int] = []
        self.carried_outputs = range(summed, len(circuit.outputs) if carry_outputs else 0)
        self.output_weights: dict[int, list[tuple[int, mpq]]] = {}
        self.missing_terms: dict[int, int] = {}
        self.output_constants: dict[int, mpq] = {}
        for output, form in checked(enumerate(circuit.outputs), 4):
            if output in self.carried_outputs:
                self._open_slot(-1 - output, form)
            else:
                self._open_output(output, without_sums(circuit, form))
        for index in checked(reversed(circuit.needed), 16):
            if self.nodes[index].kind != "sum" or index in self.consumers:
                for side, form in enumerate(self.nodes[index].arguments):
                    self._open_slot(2 * index + side, form)

    def _open_slot(self, slot: int, form: AffineForm) -> None:
        self.missing[slot] = len(form.nodes)
        self.constants[slot] = form.constant
        for node, weight in form.terms():
            self.consumers.setdefault(node, []).append((slot, weight))

    def _open_output(self, output: int, form: AffineForm) -> None:
        terms = dict(form.terms()) or {0: ZERO}
        self.missing_terms[output] = len(terms)
        self.output_constants[output] = form.constant
        for node, weight in terms.items():
            self.output_weights.setdefault(node, []).append((output, weight))

    def operand(self, slot: int) -> Operand:
        """What the slot holds so far."""
        return Operand(*self.partial_sums.get(slot, (0, ZERO)), self.constants[slot])

    def start(self) -> WalkStep:
        """The step from the inputs, as the only columns, to the first columns."""
        columns, contributions = self._distribute([(node, {node: ONE}, ZERO) for node in range(self.input_size)])
        self.width = len(columns)
        return WalkStep((), (), tuple([tuple(column.items()) for column in columns]), contributions, 0)

    def compute(self, chosen: Sequence[int]) -> WalkStep:
        """The step that computes the chosen ready nodes."""
        nodes = self.nodes
        first = self.width
        tables = [(index, table) for index in chosen if (table := nodes[index].function) is not None]
        products = [index for index in chosen if nodes[index].function is None]
        lookups = [(table, self.operand(2 * index)) for index, table in tables]
        factors = tuple([(self.operand(2 * index), self.operand(2 * index + 1)) for index in products])
        for index in chosen:
            self.partial_sums.pop(2 * index, None)
            self.partial_sums.pop(2 * index + 1, None)
        computed = set(chosen)
        self.ready = [index for index in self.ready if index not in computed]
        order = [index for index, _ in tables] + products
        columns, contributions = self._distribute([(index, {first + i: ONE}, ZERO) for i, index in enumerate(order)])
        if self.fuses and len({operand.column for _, operand in lookups}) < len(lookups):
            lookups, columns = _fused(lookups, columns, first)
        self.width = len(columns)
        depth = max([self.depths[index] for index in chosen])
        return WalkStep(
            tuple(lookups), factors, tuple([tuple(column.items()) for column in columns]), contributions, depth
        )

    def _distribute(self, values: list[tuple[int, Vector, mpq]]) -> tuple[list[Vector], tuple[Contribution, ...]]:
        """Add the values of computed nodes to the slots and outputs that read them, and choose the new columns."""
        nodes = self.nodes
        missing = self.missing
        slots: dict[int, Summands] = {slot: [(ONE, (held,))] for slot, held in self.partial_sums.items()}
        terms: dict[int, Summands] = {}
        # The list grows as sums become complete.
        for node, vector, constant in values if len(values) < 8 else checked(values, 8):
            for output, weight in self.output_weights.get(node, ()):
                terms.setdefault(output, []).append((weight, vector.items()))
                self.missing_terms[output] -= 1
            for slot, weight in self.consumers.get(node, ()):
                slots.setdefault(slot, []).append((weight, vector.items()))
                if constant:
                    self.constants[slot] += weight * constant
                missing[slot] -= 1
                # The slot of the other argument, if there is one, is slot ^ 1.
                if slot >= 0 and not missing[slot] and not missing.get(slot ^ 1):
                    if nodes[slot // 2].kind == "sum":
                        values.append((slot // 2, sparse_sum(slots.pop(slot)), self.constants[slot]))
                    else:
                        self.ready.append(slot // 2)
        columns = _ColumnSet()
        located = slots.items() if len(slots) < 8 else checked(slots.items(), 8)
        self.partial_sums = {slot: columns.locate(vector) for slot, parts in located if (vector := sparse_sum(parts))}
        contributions = []
        for output, parts in terms.items() if len(terms) < 8 else checked(terms.items(), 8):
            is_last = not self.missing_terms[output]
            operand = Operand(*columns.locate(sparse_sum(parts)), self.output_constants[output] if is_last else ZERO)
            contributions.append(Contribution(output, operand, is_last))
        if not self.ready:
            contributions += [Contribution(output, self.operand(-1 - output), True) for output in self.carried_outputs]
        return columns.vectors or [{0: ZERO}], tuple(contributions)


class _ColumnSet:
    """The new columns. Vectors that are multiples of each other share one."""

    def __init__(self) -> None:
        self.vectors: list[Vector] = []
        self._by_direction: dict[object, int] = {}

    def locate(self, vector: Vector) -> tuple[int, mpq]:
        """The column and the scale that give the vector."""
        if not vector:
            return 0, ZERO
        symbol = min(vector)
        lead = vector[symbol]
        key = symbol if len(vector) == 1 else frozenset([(s, weight / lead) for s, weight in vector.items()])
        column = self._by_direction.setdefault(key, len(self.vectors))
        if column == len(self.vectors):
            self.vectors.append({symbol: ONE} if len(vector) == 1 else vector)
        return column, lead / self.vectors[column][symbol]


def _fused(
    lookups: list[tuple[Table | Floor, Operand]], columns: list[Vector], first: int
) -> tuple[list[tuple[Table | Floor, Operand]], list[Vector]]:
    """Where many lookups read one column and feed few new ones, add up their tables: one for each new column."""
    groups: dict[int, dict[int, Term]] = {}
    for symbol, (table, (column, scale, shift)) in enumerate(lookups, first):
        if isinstance(table, Table) and scale:
            groups.setdefault(column, {})[symbol] = Term(table, ONE, scale, shift)
    by_symbol = dict(enumerate(lookups, first))
    for source, group in checked(groups.items(), 8):
        fed = [column for column in columns if not group.keys().isdisjoint(column)] if len(group) > 1 else columns
        is_costly = len(group) <= FEW_TABLES and sum(len(term.table.knots) for term in group.values()) > LONG_TABLES
        if len(fed) < len(group) and not is_costly:
            sums = [[group[s]._replace(weight=column.pop(s)) for s in group if s in column] for column in fed]
            for symbol in group:
                del by_symbol[symbol]
            for symbol, vector, table in zip(group, fed, add_tables(sums), strict=False):
                by_symbol[symbol] = (table, Operand(source))
                vector[symbol] = ONE
    renamed = {old: new for new, old in enumerate(by_symbol, first)}
    dropped = len(lookups) - len(by_symbol)
    return list(by_symbol.values()), [
        {s if s < first else renamed.get(s, s - dropped): weight for s, weight in column.items()} for column in columns
    ]
