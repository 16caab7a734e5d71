"""What a search maximises, and the parts of the box that it has yet to look at."""

from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.table import Line
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.evaluation import Evaluator, Limits, Run
from exactcomp.engines.enclosure.tape import Tape
from exactcomp.intervals.tables import line_inside

MAX_BRANCHES = 200
MAX_BRANCH_COST = 3000


class Objective:
    """A node, with what it takes to enclose it and its gradient."""

    def __init__(self, tape: Tape, node: int) -> None:
        self.tape = tape
        self.node = node
        self.value = Evaluator(tape, [node])
        self.has_gradient = tape.nodes[node].kind != "spectral"
        self._branches: dict[tuple[tuple[int, Line], ...], Objective] = {}
        self._others: dict[int, Objective] = {}

    @cached_property
    def gradient(self) -> list[int]:
        return jacobian(self.tape, [self.node])[0]

    @cached_property
    def slopes(self) -> Evaluator:
        return Evaluator(self.tape, self.gradient, self.value.needed)

    def signed(self, node: int, sign: mpq) -> "Objective":
        """The objective for another node of the tape, times ±1."""
        if (number := self.tape.sum([(node, sign)])) not in self._others:
            self._others[number] = Objective(self.tape, number)
        return self._others[number]

    def branch(self, case: Run) -> "Objective | None":
        """The formula that holds in a case without jumps. With its tables written as lines, equal terms cancel."""
        if not (self.has_gradient and case.is_continuous) or self.value.cost > MAX_BRANCH_COST:
            return None
        lines = {}
        for number, (kind, sources, table) in self.value.steps:
            is_table = kind in ("table", "slope") and (argument := case.values[sources[0]]) is not None
            if is_table and argument[0] < argument[1] and (line := line_inside(table, argument)):
                lines[number] = line
        key = tuple(lines.items())
        if key not in self._branches and len(self._branches) < MAX_BRANCHES:
            tape = Tape(self.tape.input_size)
            moved = dict[int, int]()
            for number, node in self.value.steps:
                read = [moved[source] for source in node.sources]
                line = lines.get(number)
                moved[number] = tape.sum([(read[0], line[0])], line[1]) if line else tape.copy(node, read)
            self._branches[key] = Objective(tape, moved[self.node])
        return self._branches.get(key)


class Part(NamedTuple):
    """A box that waits to be halved along `axis`. With `limits` it has no jump, and may have shrunk to a face."""

    objective: Objective
    box: Box
    limits: Limits | None
    axis: int
