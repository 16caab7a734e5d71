"""From the record of a search to the steps of a certificate, whose checker redoes the bounds of that search.

This is for properties and extrema. The tree of boxes is written in preorder: a step "halve" or "split" for an inner
node, and "bound" for a leaf, with the multipliers of its linear program if it had one. A leaf that floats did not close
gets the step "exact" if the search kept rational multipliers, and is otherwise left `OPEN` for `leaves`.

A case's *margins* are its constraints beyond the box, as rows that are at least 0 at a solution, and the least of those
rows. The search that fits a case is the one that maximized this least margin.
"""

from collections.abc import Iterator, Sequence

from exactcomp.certificates.boxes import Step
from exactcomp.certificates.case import CaseFunction
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ZERO, to_float
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Goal, Threshold
from exactcomp.engines.cells.proving.circuits import Keys, circuit_for, keys_of, row_of
from exactcomp.engines.cells.proving.leaves import OPEN
from exactcomp.engines.cells.proving.tuning import TIE_SHARE, UNSEARCHED_SIZE
from exactcomp.engines.cells.records import (
    BOUNDED,
    DUAL,
    FLAT,
    HALVED,
    ORIGIN,
    SPLIT,
    STOP_OF_DETAILS,
    Record,
    RecordedSearch,
)
from exactcomp.engines.cells.search import search


class RecordReader:
    """Reads one search's record for a checker's function."""

    def __init__(self, function: CaseFunction, circuit: CircuitOnBox, keys: Keys, record: Record) -> None:
        self.function = function
        self.circuit = circuit
        self.units = keys[circuit.input_size :]
        self.record = record

    def steps(self, goal: Goal) -> Iterator[Step]:
        nodes = self.record.nodes.tolist()
        details = self.record.details
        numbers = {int(node[ORIGIN]): number for number, node in checked(enumerate(nodes), 4096)}
        units = self.units
        sides = [(to_float((low + high) / 2), to_float((high - low) / 2)) for low, high in self.circuit.box]
        # On a FLAT box a row is at most its constant. The checker's floats can confirm that this closes the box, unless
        # the constant is nearly 0.
        rows = (self.circuit.outputs[output] for output in goal.outputs)
        may_tie = any(abs(row.constant) <= TIE_SHARE * sum(map(abs, row.weights)) for row in rows)
        stack = [-1 - goal.outputs[0]]  # of origins, as `records` defines them
        while stack:
            if (number := numbers.get(stack.pop())) is None:
                yield OPEN
                continue
            _, outcome, _, index, level, stop = nodes[number]
            if outcome == HALVED:
                centre, radius = sides[int(index)]
                yield ["halve", int(index), repr(centre + radius * level)]
                stack += 2 * number + 1, 2 * number
            elif outcome == SPLIT and units[int(index)] is not None:
                yield ["split", units[int(index)], str(self.circuit.units[int(index)].function.lists.knots[int(level)])]
                stack += 2 * number + 1, 2 * number
            elif outcome == DUAL:
                pairs = details[int(nodes[number - 1][STOP_OF_DETAILS]) if number else 0 : int(stop)].reshape(-1, 2)
                yield [
                    "bound",
                    {str(key): repr(w) for unit, w in pairs.tolist() if (key := units[int(unit)]) is not None},
                ]
            else:
                yield ["bound"] if outcome == BOUNDED or (outcome == FLAT and not may_tie) else self._tie(number)

    def _tie(self, number: int) -> Step:
        """An open leaf, with the exact multipliers that closed it if they are those of a single constraint."""
        if number not in self.record.ties or len(self.function.others) != 1:
            return OPEN
        pairs = zip(self.units, self.record.ties[number], strict=True)
        return ["exact", {str(self.function.others[0]): "1"}, {str(key): str(w) for key, w in pairs if key is not None}]


def recorded_steps(function: CaseFunction, searches: Sequence[RecordedSearch]) -> list[Step] | None:
    """The tree of the search that was for this case's margins, on its box, if one was."""
    *others, least = function.margins  # before the keys, as it adds units
    for circuit, goals, record in searches:
        if (keys := keys_of(circuit, function)) is not None:
            for goal in goals:
                if [row_of(circuit.outputs[output], keys) for output in goal.outputs] == [least, *others]:
                    return list(RecordReader(function, circuit, keys, record).steps(goal))
    return None


def searched_steps(function: CaseFunction, budget: Budget) -> list[Step]:
    """The tree of a new search, for a case that no search has recorded. A small function needs none."""
    *others, least = function.margins
    if len(function.units) * len(function.inputs) <= UNSEARCHED_SIZE:
        return [OPEN]
    circuit, keys = circuit_for(function, function.inputs, list(function.units), [least, *others])
    goal = Goal(VALUE, tuple(range(len(circuit.outputs))))
    record = Record(is_required=True)
    search(circuit, [goal], budget, Threshold(ZERO, ZERO, ()), record)
    return list(RecordReader(function, circuit, keys, record).steps(goal)) if record.is_whole else [OPEN]
