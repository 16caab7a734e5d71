"""From the record of a search to the steps of a certificate, whose checker redoes the bounds of that search."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

from exactcomp.certificates.boxes import Step
from exactcomp.certificates.case import CaseFunction
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.circuit import AffineForm, node_of
from exactcomp.circuit.graph import INPUT
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ZERO, rational, to_float
from exactcomp.core.table import Table
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.deciding import RecordedSearch
from exactcomp.engines.cells.goals import VALUE, Goal, Threshold
from exactcomp.engines.cells.proving.leaves import OPEN
from exactcomp.engines.cells.proving.tuning import TIE_SHARE, UNSEARCHED_SIZE
from exactcomp.engines.cells.records import BOUNDED, DUAL, FLAT, HALVED, ORIGIN, SPLIT, Record
from exactcomp.engines.cells.search import search


class RecordReader:
    """Reads one search's record for a checker's function."""

    def __init__(self, function: CaseFunction, circuit: CircuitOnBox, record: Record) -> None:
        self.function = function
        self.circuit = circuit
        self.record = record

    @cached_property
    def keys(self) -> list[int | None]:
        """The checker's key for each node of the circuit, or None if it has no such unit."""
        function = self.function
        candidates = defaultdict(list)
        for number, unit in checked(function.units.items(), 16):
            candidates[frozenset(unit.argument)].append(number)
        keys: list[int | None] = list(function.inputs)
        for node in checked(self.circuit.units, 16):
            argument = _row(node.arguments[0], keys)
            units = ((number, function.units[number]) for number in candidates[frozenset(argument)])
            equal = (
                n
                for n, unit in units
                if unit.argument == argument and cast(Table, unit.rule).lists == node.function.lists
            )
            keys.append(next(equal, None))
        return keys

    def is_about(self, goal: Goal) -> bool:
        """Whether the search for that goal was one for the function's margins, on its box."""
        if list(self.circuit.box) != [self.function.box[key] for key in self.function.inputs]:
            return False
        margins = self.function.margins  # before the keys, as it adds units
        least, *others = (_row(self.circuit.outputs[output], self.keys) for output in goal.outputs)
        return [*others, least] == margins

    def steps(self, goal: Goal) -> Iterator[Step]:
        nodes = self.record.nodes.tolist()
        numbers = {int(node[ORIGIN]): number for number, node in enumerate(nodes)}
        units = self.keys[self.circuit.input_size :]
        duals = defaultdict[int, dict[str, str]](dict)
        for number, unit, value in checked(
            zip(*(part.tolist() for part in self.record.multipliers), strict=True), 4096
        ):
            if units[unit] is not None:
                duals[number][str(units[unit])] = repr(value)
        sides = [(to_float((low + high) / 2), to_float((high - low) / 2)) for low, high in self.circuit.box]
        # Where a row is flat it is at most its constant, and floats show that to be enough unless it is nearly 0.
        rows = (self.circuit.outputs[output] for output in goal.outputs)
        may_tie = any(abs(row.constant) <= TIE_SHARE * sum(map(abs, row.weights)) for row in rows)
        stack = [-1 - goal.outputs[0]]
        while stack:
            if (number := numbers.get(stack.pop())) is None:
                yield OPEN
                continue
            _, outcome, index, level = nodes[number]
            if outcome == HALVED:
                centre, radius = sides[int(index)]
                yield ["halve", int(index), repr(centre + radius * level)]
            elif outcome == SPLIT and units[int(index)] is not None:
                yield ["split", units[int(index)], str(self.circuit.units[int(index)].function.lists.knots[int(level)])]
            else:
                is_bounded = outcome == BOUNDED or (outcome == FLAT and not may_tie)
                yield ["bound"] if is_bounded else ["bound", duals[number]] if outcome == DUAL else self._tie(number)
                continue
            stack += 2 * number + 1, 2 * number

    def _tie(self, number: int) -> Step:
        """An open leaf, with the exact multipliers that closed it if they are those of a single constraint."""
        if number not in self.record.ties or len(self.function.others) != 1:
            return OPEN
        pairs = zip(self.keys[self.circuit.input_size :], self.record.ties[number], strict=True)
        return ["exact", {str(self.function.others[0]): "1"}, {str(key): str(w) for key, w in pairs if key is not None}]


def _row(form: AffineForm, keys: Sequence[int | None]) -> Row:
    row = cast(Row, dict(zip(map(keys.__getitem__, form.nodes), form.weights, strict=True)))
    return row | {CONSTANT: form.constant} if form.constant else row


def recorded_steps(function: CaseFunction, searches: Sequence[RecordedSearch]) -> list[Step] | None:
    """The tree of the search that was about this case, if one was."""
    for circuit, goals, record in searches:
        reader = RecordReader(function, circuit, record)
        if goal := next(filter(reader.is_about, goals), None):
            return list(reader.steps(goal))
    return None


def searched_steps(function: CaseFunction, budget: Budget) -> list[Step]:
    """The tree of a new search, for a case that no search has recorded. A small function needs none."""
    size = len(function.inputs)
    *others, least = function.margins
    if len(function.units) * size <= UNSEARCHED_SIZE:
        return [OPEN]

    def form(row: Row) -> AffineForm:
        terms = sorted((size + key if key >= 0 else -2 - key, w) for key, w in row.items() if key != CONSTANT)
        return AffineForm(tuple(node for node, _ in terms), tuple(w for _, w in terms), row.get(CONSTANT, ZERO))

    units = [node_of("table", form(unit.argument), function=cast(Table, unit.rule)) for unit in function.units.values()]
    box = tuple((rational(low), rational(high)) for low, high in map(function.box.__getitem__, function.inputs))
    circuit = CircuitOnBox(size, [*[INPUT] * size, *units], [form(row) for row in (least, *others)], box)
    goal = Goal(VALUE, tuple(range(len(circuit.outputs))))
    record = Record(is_required=True)
    search(circuit, [goal], budget, Threshold(ZERO, ZERO, ()), record)
    return list(RecordReader(function, circuit, record).steps(goal)) if record.is_whole else [OPEN]
