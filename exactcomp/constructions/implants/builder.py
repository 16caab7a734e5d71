"""Circuits in which every node is one operation of a network.

Only a "sum" has a general affine form as its argument. Every other argument, and every output, is a single node, so
an operation is described by its `kind`, `function` and `sources`. Equal nodes are not merged, because the size of a
network counts each use.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gmpy2 import mpq

from exactcomp.circuit import (
    AffineForm,
    Circuit,
    CircuitBuilder,
    Node,
    form_of,
    node_of,
    program_of,
    sparse_sum,
    variable,
)
from exactcomp.circuit.graph import Kind
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.algebra import Algebra
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table


class NetworkBuilder(CircuitBuilder):
    """Builds such a circuit, from a program or node by node. The methods that it adds work with node numbers."""

    def intern(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def node_for(self, form: AffineForm) -> int:
        """A node whose value is the form."""
        return form.nodes[0] if form.is_variable else self.intern(node_of("sum", form))

    def append(self, kind: Kind, function: Any, *sources: int) -> int:
        return self.intern(node_of(kind, *map(variable, sources), function=function))

    def append_sum(self, terms: Iterable[tuple[int, mpq]], constant: mpq = ZERO) -> int:
        """The sum of (node, weight) terms, in which a node may occur twice."""
        return self.node_for(form_of(sparse_sum([(ONE, terms)]), constant))

    def copy(self, node: Node, numbers: Sequence[int]) -> int:
        """Append a node of another circuit, whose earlier nodes have these `numbers` here."""
        sources = [numbers[source] for source in node.sources]
        if node.kind == "sum":
            (form,) = node.arguments
            return self.append_sum(zip(sources, form.weights, strict=True), form.constant)
        return self.append(node.kind, node.function, *sources)

    def inline(self, circuit: Circuit, inputs: Iterable[int]) -> list[int]:
        """Append a whole circuit that reads the given nodes, and return its outputs."""
        numbers = list(inputs)
        for _, node in checked(inner_nodes(circuit), 16):
            numbers.append(self.copy(node, numbers))
        return [numbers[output] for output in output_nodes(circuit)]

    def pruned(self, outputs: Iterable[int]) -> Circuit:
        """The circuit with these outputs, without the nodes that they do not need."""
        return between(self.finish([]), range(self.input_size), outputs)

    # In reading a program, each value is a multiple of one node. The factor moves past products, into the next sum.

    def add(self, weights: Sequence[mpq], terms: Sequence[AffineForm], constant: mpq = ZERO, /) -> AffineForm:
        form = super().add(weights, terms, constant)
        return form if len(terms) == 1 and form.nodes and not constant else variable(self.node_for(form))

    def affine(self, affine: AffineMap, sources: Sequence[AffineForm], rows: Iterable[int], /) -> Iterable[AffineForm]:
        return Algebra.affine(self, affine, sources, rows)

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        if gate:
            left = variable(self.node_for(left))
        product = self.append("gate" if gate else "product", None, *left.nodes, *right.nodes)
        return variable(product).scaled(left.weights[0] * right.weights[0])

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        return variable(self.append("table", table, self.node_for(argument)))

    def apply(self, function: SmoothFunction, argument: AffineForm, /) -> AffineForm:
        return variable(self.append("smooth", function, self.node_for(argument)))


def network_circuit(program: Program) -> Circuit:
    """The circuit of a program, in the form described above."""
    builder = NetworkBuilder(program.input_size)
    return builder.pruned([builder.node_for(form) for form in builder.outputs_of(program, builder.inputs)])


def single_operation(kind: Kind, function: Any, arity: int) -> Program:
    """The program that applies one operation to its inputs."""
    builder = NetworkBuilder(arity)
    return program_of(builder.pruned([builder.append(kind, function, *range(arity))]))


def between(circuit: Circuit, inputs: Sequence[int], outputs: Iterable[int]) -> Circuit:
    """The subcircuit from some nodes to others, which must depend on nothing else."""
    return circuit.subcircuit(inputs, [variable(output) for output in outputs])


def inner_nodes(circuit: Circuit) -> Iterator[tuple[int, Node]]:
    """The nodes after the inputs, with their numbers."""
    return enumerate(circuit.nodes[circuit.input_size :], circuit.input_size)


def output_nodes(circuit: Circuit) -> list[int]:
    return [form.nodes[0] for form in circuit.outputs]


def is_product(node: Node) -> bool:
    return node.kind in ("product", "gate")


def can_jump(node: Node) -> bool:
    return node.kind == "table" and not node.function.is_continuous


def is_zero(circuit: Circuit) -> bool:
    """Whether the circuit is written as the one number 0."""
    return [node for _, node in inner_nodes(circuit)] == [node_of("sum", form_of({}))]
