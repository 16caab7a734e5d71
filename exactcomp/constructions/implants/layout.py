"""Laying circuits out as the vector-valued nodes of a DAG, layer by layer, with many copies side by side if need be."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import Circuit, Node, node_of, variable
from exactcomp.circuit.graph import Kind
from exactcomp.constructions.implants.builder import NetworkBuilder, inner_nodes, output_nodes, single_operation
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.factors import Factor, Layer, Lowered, Parallel, Tabulated
from exactcomp.core.numbers import ZERO
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import Table


class Location(NamedTuple):
    """Where a node of a circuit is stored: a vector of the DAG, and the index in it for each copy of the circuit."""

    vector: int
    indices: Indices


class DagLayout:
    """Collects factors. Vectors are numbered from 0: first the inputs, then the result of each factor."""

    def __init__(self, *input_sizes: int) -> None:
        self.sizes = list(input_sizes)
        self.inputs = range(len(input_sizes))
        self.factors: list[tuple[Factor, tuple[int, ...]]] = []

    def add(self, factor: Factor, *sources: int) -> int:
        """Apply a factor to the concatenation of some vectors."""
        self.factors.append((factor, sources))
        self.sizes.append(factor.output_size)
        return len(self.sizes) - 1

    def affine(self, rows: Sequence[Mapping[int, mpq]], *sources: int, bias: Sequence[mpq] = ()) -> int:
        """Apply an affine map with sparse rows to the concatenation of some vectors."""
        size = sum(self.sizes[source] for source in sources)
        return self.add(Layer(AffineMap.from_rows(size, rows, bias or [ZERO] * len(rows))), *sources)

    def include(self, block: "DagLayout", *sources: int) -> int:
        """Apply the factors of another layout, which are shared and not copied, and return the last vector."""
        vectors = list(sources)
        for factor, read in block.factors:
            vectors.append(self.add(factor, *(vectors[source] for source in read)))
        return vectors[-1]

    def dag(self) -> Dag:
        """The DAG, if there is one input vector."""
        nodes = [
            DagNode(factor, tuple(vector - source for source in sources))
            for vector, (factor, sources) in enumerate(self.factors, 1)
        ]
        return Dag(self.sizes[0], tuple(nodes))

    def add_circuit(self, circuit: Circuit, inputs: Sequence[Location]) -> int:
        """Add one copy of the circuit for each index of the inputs. The last vector holds the outputs, copy by copy."""
        circuit = _ending_in_sums(circuit)
        locations = dict(enumerate(inputs))
        copies = len(inputs[0].indices)
        for numbers in checked(_layers(circuit)):
            nodes = [circuit.nodes[number] for number in numbers]
            read = sorted({source for node in nodes for source in node.sources}) or [0]
            vectors = sorted({locations[source].vector for source in read})
            *starts, arity = np.cumsum([0, *(self.sizes[vector] for vector in vectors)]).tolist()
            offsets = dict(zip(vectors, starts, strict=True))
            columns = {source: offsets[locations[source].vector] + locations[source].indices for source in read}
            make_layer = _affine_layer if nodes[0].kind == "sum" else _nonlinear_layer
            factor, results = make_layer(nodes, columns, arity, copies)
            vector = self.add(factor, *vectors)
            for number, indices in zip(numbers, results, strict=True):
                locations[number] = Location(vector, indices)
        return len(self.sizes) - 1


def as_dag(circuit: Circuit) -> Dag:
    layout = DagLayout(circuit.input_size)
    layout.add_circuit(circuit, [Location(0, np.array([index])) for index in range(circuit.input_size)])
    return layout.dag()


def _ending_in_sums(circuit: Circuit) -> Circuit:
    """The same function with a sum of its own for each output, in order and after all else."""
    builder = NetworkBuilder(circuit.input_size)
    builder.nodes = list(circuit.nodes)
    outputs = []
    for output in output_nodes(circuit):
        node = circuit.nodes[output]
        outputs.append(builder.intern(node if node.kind == "sum" else node_of("sum", variable(output))))
    return builder.pruned(outputs)


def _layers(circuit: Circuit) -> list[list[int]]:
    """Groups of nodes that can be computed at once: all sums, or none. The outputs are the last group."""
    levels = [0] * circuit.input_size
    layers = defaultdict[tuple[int, bool], list[int]](list)
    for number, node in list(inner_nodes(circuit))[: -len(circuit.outputs)]:
        levels.append(1 + max((levels[source] for source in node.sources), default=0))
        layers[levels[-1], node.kind == "sum"].append(number)
    return [*(layers[key] for key in sorted(layers)), output_nodes(circuit)]


def _affine_layer(
    nodes: Sequence[Node], columns: dict[int, Indices], arity: int, copies: int
) -> tuple[Factor, list[Indices]]:
    """The factor that computes some sums, and the indices of each sum in its result.

    The factor has `arity` inputs, among which `columns` finds each source in each copy.
    """
    slots = {source: int(places[0]) if copies == 1 else slot for slot, (source, places) in enumerate(columns.items())}
    forms = [node.arguments[0] for node in nodes]
    rows = [{slots[source]: weight for source, weight in form.terms()} for form in checked(forms, 16)]
    layer = Layer(AffineMap.from_rows(arity if copies == 1 else len(slots), rows, [form.constant for form in forms]))
    factor = layer if copies == 1 else Parallel(arity, ((layer, np.column_stack(list(columns.values()))),))
    return factor, [row + len(rows) * np.arange(copies) for row in range(len(rows))]


def _nonlinear_layer(
    nodes: Sequence[Node], columns: dict[int, Indices], arity: int, copies: int
) -> tuple[Factor, list[Indices]]:
    """As `_affine_layer`, for tables, grids and products. Nodes with the same operation share one factor."""
    groups = defaultdict[tuple[Kind, Any], list[int]](list)
    for index, node in enumerate(nodes):
        groups[node.kind, node.function].append(index)
    parts = []
    for (kind, function), indices in groups.items():
        uses = np.vstack([np.column_stack([columns[source] for source in nodes[index].sources]) for index in indices])
        parts.append((_as_factor(kind, function, uses.shape[1]), uses))
    ranks = np.argsort([index for indices in groups.values() for index in indices])
    return Parallel(arity, tuple(parts)), [rank * copies + np.arange(copies) for rank in ranks]


def _as_factor(kind: Kind, function: Any, arity: int) -> Factor:
    if isinstance(function, Factor):
        return function
    if isinstance(function, Table):
        return Tabulated(function)
    return Lowered(single_operation(kind, function, arity))
