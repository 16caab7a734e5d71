"""Turning a circuit into steps: which values are alive at each cut, and how the next ones follow from them.

The values alive are the distinct linear forms that waiting nodes need; they are the columns of the walk.
What reaches an output only through affine maps is no column for long: it is handed over as a contribution.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Floor, Table, Term, add_tables
from exactcomp.engines.line.circuit import Circuit, Form

Vector = dict[int, mpq]
# So few tables with so many knots in all are quicker read side by side than added up.
FEW_TABLES = 4
LONG_TABLES = 2000


class Reading(NamedTuple):
    """The value scale * column + shift."""

    column: int
    scale: mpq = ONE
    shift: mpq = ZERO


class Contribution(NamedTuple):
    """A term of an output, read from the columns after a step. The last one brings the output's constant."""

    output: int
    reading: Reading
    is_last: bool


class Step(NamedTuple):
    """New columns from old. Each is a weighted sum over the old columns, then the lookups, then the products."""

    lookups: tuple[tuple[Table | Floor, Reading], ...]
    products: tuple[tuple[Reading, Reading], ...]
    columns: tuple[tuple[tuple[int, mpq], ...], ...]
    contributions: tuple[Contribution, ...]
    depth: int

    def terms(self, outputs: int) -> list[Reading]:
        """What the step adds to each output, 0 included."""
        added = {output: reading for output, reading, _ in self.contributions}
        return [added.get(output, Reading(0, ZERO)) for output in range(outputs)]


class Frontier:
    """The cut between the nodes that have fired and the rest.

    Argument `side` of a node is its slot 2 * node + side. With `late` the outputs are slots too (−1, −2, …),
    so they keep segments apart and all arrive with the last step.
    """

    def __init__(self, circuit: Circuit, *, late: bool = False) -> None:
        self.nodes = circuit.nodes
        self.width = 0
        self.consumers: dict[int, list[tuple[int, mpq]]] = {}
        self.missing: dict[int, int] = {}
        self.constants: dict[int, mpq] = {}
        self.waiting: dict[int, tuple[int, mpq]] = {}
        self.ready: list[int] = []
        self.late_outputs = range(len(circuit.outputs) if late else 0)
        self.shares: dict[int, list[tuple[int, mpq]]] = {}
        self.outstanding: dict[int, int] = {}
        self.output_constants: dict[int, mpq] = {}
        for output, form in checked(enumerate(circuit.outputs), 4):
            if late:
                self._open(-1 - output, form)
            else:
                self._share_out(output, circuit.without_sums(form))
        self.live = circuit.live()
        for index in checked(reversed(self.live), 16):
            if self.nodes[index].kind != "sum" or index in self.consumers:
                for side, form in enumerate(self.nodes[index].arguments):
                    self._open(2 * index + side, form)

    def _open(self, slot: int, form: Form) -> None:
        self.missing[slot] = len(form.terms)
        self.constants[slot] = form.constant
        for node, weight in form.terms.items():
            self.consumers.setdefault(node, []).append((slot, weight))

    def _share_out(self, output: int, form: Form) -> None:
        terms = form.terms or {0: ZERO}
        self.outstanding[output] = len(terms)
        self.output_constants[output] = form.constant
        for node, weight in terms.items():
            self.shares.setdefault(node, []).append((output, weight))

    def reading(self, slot: int) -> Reading:
        return Reading(*self.waiting.get(slot, (0, ZERO)), self.constants[slot])

    def start(self) -> Step:
        """The step from the input, as the only column, to the first columns."""
        self.width = 1
        columns, contributions = self._spread([(0, {0: ONE}, ZERO)])
        self.width = len(columns)
        return Step((), (), tuple([tuple(column.items()) for column in columns]), contributions, 0)

    def fire(self, chosen: Sequence[int]) -> Step:
        """The step that computes the chosen ready nodes."""
        nodes = self.nodes
        first = self.width
        tables = [(index, table) for index in chosen if (table := nodes[index].table) is not None]
        products = [index for index in chosen if nodes[index].table is None]
        lookups = [(table, self.reading(2 * index)) for index, table in tables]
        factors = tuple([(self.reading(2 * index), self.reading(2 * index + 1)) for index in products])
        for index in chosen:
            self.waiting.pop(2 * index, None)
            self.waiting.pop(2 * index + 1, None)
        fired = set(chosen)
        self.ready = [index for index in self.ready if index not in fired]
        order = [index for index, _ in tables] + products
        columns, contributions = self._spread([(index, {first + i: ONE}, ZERO) for i, index in enumerate(order)])
        if len({reading.column for _, reading in lookups}) < len(lookups):
            lookups, columns = _fused(lookups, columns, first)
        self.width = len(columns)
        depth = max([nodes[index].depth for index in chosen])
        return Step(tuple(lookups), factors, tuple([tuple(column.items()) for column in columns]), contributions, depth)

    def _spread(self, values: list[tuple[int, Vector, mpq]]) -> tuple[list[Vector], tuple[Contribution, ...]]:
        """Hand the values of fired nodes to their consumers, and choose the new columns."""
        nodes = self.nodes
        missing = self.missing
        vectors = {slot: {column: scale} for slot, (column, scale) in self.waiting.items()}
        terms: dict[int, Vector] = {}
        # The list grows as sums become complete.
        for node, vector, constant in values if len(values) < 8 else checked(values, 8):
            for output, weight in self.shares.get(node, ()):
                _accumulate(terms.setdefault(output, {}), weight, vector)
                self.outstanding[output] -= 1
            for slot, weight in self.consumers.get(node, ()):
                _accumulate(vectors.setdefault(slot, {}), weight, vector)
                if constant:
                    self.constants[slot] += weight * constant
                missing[slot] -= 1
                if slot >= 0 and not missing[slot] and not missing.get(slot ^ 1):
                    if nodes[slot // 2].kind == "sum":
                        values.append((slot // 2, vectors.pop(slot), self.constants[slot]))
                    else:
                        self.ready.append(slot // 2)
        columns = _Columns()
        located = vectors.items() if len(vectors) < 8 else checked(vectors.items(), 8)
        self.waiting = {slot: columns.locate(vector) for slot, vector in located if vector}
        contributions = []
        for output, vector in terms.items() if len(terms) < 8 else checked(terms.items(), 8):
            is_last = not self.outstanding[output]
            reading = Reading(*columns.locate(vector), self.output_constants[output] if is_last else ZERO)
            contributions.append(Contribution(output, reading, is_last))
        if not self.ready:
            contributions += [Contribution(output, self.reading(-1 - output), True) for output in self.late_outputs]
        return columns.vectors or [{0: ZERO}], tuple(contributions)


def _accumulate(total: Vector, weight: mpq, vector: Vector) -> None:
    for symbol, coefficient in vector.items():
        if value := total.get(symbol, ZERO) + weight * coefficient:
            total[symbol] = value
        else:
            total.pop(symbol, None)


class _Columns:
    """One column for each direction among the vectors that it is shown."""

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
    lookups: list[tuple[Table | Floor, Reading]], columns: list[Vector], first: int
) -> tuple[list[tuple[Table | Floor, Reading]], list[Vector]]:
    """Where many lookups read one old column and feed few new ones, one table for each of those takes their place."""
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
                by_symbol[symbol] = (table, Reading(source))
                vector[symbol] = ONE
    renamed = {old: new for new, old in enumerate(by_symbol, first)}
    dropped = len(lookups) - len(by_symbol)
    return list(by_symbol.values()), [
        {s if s < first else renamed.get(s, s - dropped): weight for s, weight in column.items()} for column in columns
    ]
