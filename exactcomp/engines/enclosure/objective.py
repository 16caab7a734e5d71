"""What branch and bound maximises, and the boxes that it has yet to settle."""

from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.table import Line
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.evaluation import Constraints, Evaluation, Evaluator
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import MAX_BRANCH_COST, MAX_BRANCHES
from exactcomp.intervals.tables import line_inside


class NodeObjective:
    """A node to be maximised, with evaluators for its `value` and for the `slopes` that make up its gradient."""

    def __init__(self, circuit: SmoothCircuit, node: int) -> None:
        self.circuit = circuit
        self.node = node
        self.value = Evaluator(circuit, [node])
        self.has_gradient = circuit.nodes[node].kind != "spectral"
        self._branches: dict[tuple[tuple[int, Line], ...], NodeObjective] = {}
        self._others: dict[int, NodeObjective] = {}

    @cached_property
    def gradient(self) -> list[int]:
        return jacobian(self.circuit, [self.node])[0]

    @cached_property
    def slopes(self) -> Evaluator:
        return Evaluator(self.circuit, self.gradient, self.value.needed)

    def signed(self, node: int, sign: mpq) -> "NodeObjective":
        """The objective for another node of the circuit, times ±1."""
        if (number := self.circuit.sum([(node, sign)])) not in self._others:
            self._others[number] = NodeObjective(self.circuit, number)
        return self._others[number]

    def branch(self, case: Evaluation) -> "NodeObjective | None":
        """The objective's formula in a case of `Evaluator.cases`; None if it may still jump, or would cost too much.

        Each table whose argument stays between two knots is written as its line there, so that equal terms cancel.
        """
        if not (self.has_gradient and case.is_continuous) or self.value.cost > MAX_BRANCH_COST:
            return None
        lines = {}
        for number, (kind, _, table, sources) in self.value.steps:
            is_table = kind in ("table", "slope") and (argument := case.values[sources[0]]) is not None
            if is_table and argument[0] < argument[1] and (line := line_inside(table, argument)):
                lines[number] = line
        key = tuple(lines.items())
        if key not in self._branches and len(self._branches) < MAX_BRANCHES:
            circuit = SmoothCircuit(self.circuit.input_size)
            # The inputs come first among the steps, and keep their numbers.
            copies = {index: index for index in self.value.inputs}
            for number, node in self.value.steps[len(copies) :]:
                read = [copies[source] for source in node.sources]
                line = lines.get(number)
                copies[number] = circuit.sum([(read[0], line[0])], line[1]) if line else circuit.copy(node, read)
            self._branches[key] = NodeObjective(circuit, copies[self.node])
        return self._branches.get(key)


class OpenBox(NamedTuple):
    """A box that waits to be halved along `axis`.

    It has `constraints`, as `search` describes them, once it is shown to meet no jump. It may then have shrunk to a
    face.
    """

    objective: NodeObjective
    box: Box
    constraints: Constraints | None
    axis: int
