"""Laying circuits out as the vector-valued nodes of a DAG, many copies side by side if need be."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.circuit import Circuit, Draft, Operation, Rule, Sum
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.factors import Factor, Layer, Lowered, Parallel, Tabulated
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import Table


class Signal(NamedTuple):
    """One value of a circuit: the node that holds it, and there its place in each copy of the circuit."""

    node: int
    places: Indices


class Wiring:
    """Collects nodes. They are numbered from 0: first the input vectors, then the nodes as they are added."""

    def __init__(self, *input_sizes: int) -> None:
        self.sizes = list(input_sizes)
        self.inputs = range(len(input_sizes))
        self.nodes: list[tuple[Factor, tuple[int, ...]]] = []

    def add(self, factor: Factor, *sources: int) -> int:
        self.nodes.append((factor, sources))
        self.sizes.append(factor.output_size)
        return len(self.sizes) - 1

    def affine(self, rows: Sequence[Mapping[int, mpq]], *sources: int, bias: Sequence[mpq] = ()) -> int:
        """A node whose rows give the weight of each place in the joined sources."""
        size = sum(self.sizes[source] for source in sources)
        return self.add(Layer(AffineMap.from_rows(size, rows, bias or [ZERO] * len(rows))), *sources)

    def include(self, block: "Wiring", *sources: int) -> int:
        """The last node of a copy of another wiring, which shares its factors."""
        renamed = list(sources)
        for factor, read in block.nodes:
            renamed.append(self.add(factor, *(renamed[source] for source in read)))
        return renamed[-1]

    def dag(self) -> Dag:
        """The DAG of a wiring with one input vector."""
        nodes = enumerate(self.nodes, 1)
        return Dag(self.sizes[0], tuple(DagNode(factor, tuple(at - s for s in read)) for at, (factor, read) in nodes))

    def place(self, circuit: Circuit, inputs: Sequence[Signal]) -> int:
        """Add copies of the circuit, level by level. The last node holds their outputs, copy by copy."""
        circuit = _ending_in_sums(circuit)
        signals = dict(enumerate(inputs))
        copies = len(inputs[0].places)
        for values in checked(_stages(circuit)):
            operations = [circuit.operation(value) for value in values]
            read = sorted({source for operation in operations for source in operation.sources}) or [0]
            nodes = sorted({signals[source].node for source in read})
            *starts, arity = np.cumsum([0, *(self.sizes[node] for node in nodes)]).tolist()
            offsets = dict(zip(nodes, starts, strict=True))
            columns = {source: offsets[signals[source].node] + signals[source].places for source in read}
            stage = _sums if isinstance(operations[0].rule, Sum) else _functions
            factor, places = stage(operations, columns, arity, copies)
            node = self.add(factor, *nodes)
            signals.update({value: Signal(node, place) for value, place in zip(values, places, strict=True)})
        return len(self.sizes) - 1


def as_dag(circuit: Circuit) -> Dag:
    wiring = Wiring(circuit.input_size)
    wiring.place(circuit, [Signal(0, np.array([index])) for index in range(circuit.input_size)])
    return wiring.dag()


def _ending_in_sums(circuit: Circuit) -> Circuit:
    """The same function with a sum of its own for each output, in order and after all else."""
    draft = Draft(circuit.input_size)
    draft.operations += circuit.operations
    outputs = []
    for value in circuit.outputs:
        is_sum = value >= circuit.input_size and isinstance(circuit.operation(value).rule, Sum)
        rule, sources = circuit.operation(value) if is_sum else (Sum((ONE,)), (value,))
        outputs.append(draft.add(rule, *sources))
    return draft.finish(outputs)


def _stages(circuit: Circuit) -> list[Sequence[int]]:
    """Groups of values that can be computed at once: all sums, or none."""
    levels = [0] * circuit.input_size
    stages = defaultdict[tuple[int, bool], list[int]](list)
    for value, (rule, sources) in list(circuit.numbered())[: -len(circuit.outputs)]:
        levels.append(1 + max((levels[source] for source in sources), default=0))
        stages[levels[-1], isinstance(rule, Sum)].append(value)
    return [*(stages[key] for key in sorted(stages)), circuit.outputs]


def _sums(
    operations: Sequence[Operation], columns: dict[int, Indices], arity: int, copies: int
) -> tuple[Factor, list[Indices]]:
    slots = {source: int(places[0]) if copies == 1 else slot for slot, (source, places) in enumerate(columns.items())}
    rows = []
    biases = []
    for rule, sources in checked(operations, 16):
        assert isinstance(rule, Sum)
        rows.append({slots[source]: weight for source, weight in zip(sources, rule.weights, strict=True)})
        biases.append(rule.bias)
    layer = Layer(AffineMap.from_rows(arity if copies == 1 else len(slots), rows, biases))
    factor = layer if copies == 1 else Parallel(arity, ((layer, np.column_stack(list(columns.values()))),))
    return factor, [row + len(rows) * np.arange(copies) for row in range(len(rows))]


def _functions(
    operations: Sequence[Operation], columns: dict[int, Indices], arity: int, copies: int
) -> tuple[Factor, list[Indices]]:
    users = defaultdict[Rule, list[int]](list)
    for index, operation in enumerate(operations):
        users[operation.rule].append(index)
    parts = []
    for rule, indices in users.items():
        uses = np.vstack([np.column_stack([columns[s] for s in operations[index].sources]) for index in indices])
        parts.append((_as_factor(rule, uses.shape[1]), uses))
    ranks = np.argsort([index for indices in users.values() for index in indices])
    return Parallel(arity, tuple(parts)), [rank * copies + np.arange(copies) for rank in ranks]


def _as_factor(rule: Rule, arity: int) -> Factor:
    if isinstance(rule, Factor):
        return rule
    if isinstance(rule, Table):
        return Tabulated(rule)
    return Lowered(Circuit(arity, (Operation(rule, tuple(range(arity))),), (arity,)).program())
