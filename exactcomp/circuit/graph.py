"""Nodes, circuits, and the parts of a circuit that some values need."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, NamedTuple

from exactcomp.circuit.forms import AffineForm
from exactcomp.core.budget import checked
from exactcomp.core.caching import cached_property

Kind = Literal["input", "sum", "table", "product", "gate", "smooth", "call", "max", "slope", "spectral"]


class Node(NamedTuple):
    """One number, computed from affine forms in earlier nodes. Make it with `node_of`.

    A "sum" is its one argument, and so gives a long form a name. A "table" applies the piecewise-linear `function`, and
    "smooth" a smooth one. A "product" multiplies its two arguments. So does a "gate", but it is 0 wherever its first
    argument is, even if the second is undefined there. `sources` lists the nodes that the arguments read, in turn.

    A "call" applies a `function` that has one output and the `emit` of a `Factor`. Only the implants make such nodes.
    A "max" is the greater of its two arguments, and occurs only in the conversion to a network.
    Only the `enclosure` engine makes the last two kinds. A "slope" is a table's derivative, whose value at a knot does
    not matter. A "spectral" is the 2-norm of the matrix that has the arguments as its entries, and `function` rows.
    """

    kind: Kind
    arguments: tuple[AffineForm, ...] = ()
    function: Any = None
    sources: tuple[int, ...] = ()


INPUT = Node("input")


def node_of(kind: Kind, *arguments: AffineForm, function: Any = None) -> Node:
    """The node that applies an operation to some forms."""
    if len(arguments) == 1:
        return Node(kind, arguments, function, arguments[0].nodes)
    return Node(kind, arguments, function, tuple([node for form in arguments for node in form.nodes]))


def needed_nodes(nodes: Sequence[Node], results: Iterable[int], given: Container[int] = ()) -> list[int]:
    """In order, the nodes from which the results are computed, themselves included. The search stops at `given`."""
    seen = set(results)
    queue = [node for node in seen if node not in given]
    # The queue grows while it is read, so its length must not decide how often the budget is checked.
    for reader in checked(chain(queue), 256):
        if not seen.issuperset(sources := nodes[reader].sources):
            queue += (node for node in dict.fromkeys(sources) if node not in seen and node not in given)
            seen.update(sources)
    return sorted(queue)


@dataclass(frozen=True, eq=False)
class Circuit:
    """Nodes in topological order, the inputs first, and the outputs as forms in them."""

    input_size: int
    nodes: Sequence[Node]
    outputs: Sequence[AffineForm]

    @cached_property
    def needed(self) -> list[int]:
        """In order, the nodes other than inputs that the outputs need."""
        results = (node for form in self.outputs for node in form.nodes)
        return needed_nodes(self.nodes, results, range(self.input_size))

    @property
    def needed_inputs(self) -> list[int]:
        """In order, the inputs that the outputs need."""
        results = (node for form in self.outputs for node in form.nodes)
        return [node for node in needed_nodes(self.nodes, results) if node < self.input_size]

    @cached_property
    def depths(self) -> list[int]:
        """For each node the number of nonlinear operations on its longest path from the inputs."""
        depths: list[int] = []
        for node in self.nodes:
            deepest = max(map(depths.__getitem__, node.sources), default=0)
            depths.append(deepest + (node.kind not in ("input", "sum")))
        return depths

    def with_outputs(self, outputs: Sequence[AffineForm]) -> "Circuit":
        """The same nodes, under the same numbers, with other outputs."""
        return Circuit(self.input_size, self.nodes, outputs)

    def subcircuit(self, inputs: Sequence[int], outputs: Sequence[AffineForm]) -> "Circuit":
        """The circuit from some nodes to some forms, which must depend on nothing else. It is numbered afresh."""
        results = (node for form in outputs for node in form.nodes)
        return self.keeping(inputs, needed_nodes(self.nodes, results, set(inputs)), outputs)

    def keeping(self, inputs: Sequence[int], inner: Sequence[int], outputs: Sequence[AffineForm]) -> "Circuit":
        """As `subcircuit`, with the given inner nodes, whether or not the outputs need them."""
        if list(inputs) == list(range(self.input_size)) and len(inputs) + len(inner) == len(self.nodes):
            return self.with_outputs(outputs)
        numbers = {old: new for new, old in enumerate([*inputs, *inner])}
        nodes = [INPUT] * len(inputs)
        for node in map(self.nodes.__getitem__, inner):
            arguments = (form.renumbered(numbers) for form in node.arguments)
            nodes.append(node_of(node.kind, *arguments, function=node.function))
        return Circuit(len(inputs), nodes, [form.renumbered(numbers) for form in outputs])
