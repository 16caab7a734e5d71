"""Running a graph, node by node, on affine tensors."""

import graphlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from exactcomp.core.errors import Error, InputError, LimitError, quote
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx import operators, standard
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.operators.call import Call, Held
from exactcomp.formats.onnx.tensor import Tensor

MAX_NESTED_NODES = 100_000
"""How many nodes may run inside loops, branches and the definitions of operators."""
# What NumPy and onnx raise when the shapes, types or attributes of a node do not fit together.
MISFITS = (ValueError, LookupError, TypeError, ArithmeticError, OSError, onnx.checker.ValidationError)
# These look only at the shape or the type of their last input.
_BLIND = ("Shape", "Size", "CastLike", "EyeLike")
_NOT_REAL = (onnx.TensorProto.STRING, onnx.TensorProto.COMPLEX64, onnx.TensorProto.COMPLEX128)


def initializers(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto | onnx.SparseTensorProto]:
    sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
    return {**{tensor.name: tensor for tensor in graph.initializer}, **sparse}


@dataclass
class Scope:
    """The values of one graph. A graph inside a node also sees those of the `outer` one."""

    graph: onnx.GraphProto
    builder: DagBuilder
    opsets: Mapping[str, int]
    folder: Path
    values: dict[str, Held | None]
    outer: "Scope | None" = None
    nested_nodes: Iterator[int] = field(default_factory=count)

    def __post_init__(self) -> None:
        self.stored = initializers(self.graph)

    def run(self, outputs: Sequence[str]) -> list[Held]:
        nodes = self._needed_nodes(outputs)
        used = dict.fromkeys(standard.name_of(node) for node, _ in nodes)
        if unknown := [name for name in used if not standard.is_standard(name)]:
            names = ", ".join(map(quote, unknown[:10]))
            raise InputError(f"the model uses the operator(s) {names}, which exactcomp does not read")
        waiting = Counter([*outputs, *(name for _, reads in nodes for name in reads)])
        readers = waiting - Counter(reads[-1] for node, reads in nodes if node.op_type in _BLIND and reads)
        for name, value in self.values.items():
            self._keep(name, value, readers[name])
        for node, reads in nodes:
            try:
                inputs = [self._value(name) if name else None for name in node.input]
                results = self.results(node, inputs, self.opsets.get(standard.domain_of(node), 0))
            except (Error, *MISFITS) as error:
                cause = f"its attribute {error} is missing" if isinstance(error, KeyError) else error
                kind = LimitError if isinstance(error, LimitError) else InputError
                raise kind(f"{_described(node)}: {cause}") from None
            for place, name in enumerate(node.output):
                if place < len(results) and results[place] is not None:
                    self._keep(name, results[place], readers[name])
                elif waiting[name] and name:
                    raise InputError(f"{_described(node)}: its output {place + 1} is one that exactcomp does not read")
            del inputs, results
            for name in reads:
                waiting[name] -= 1
                if not waiting[name]:
                    self.values.pop(name, None)
        return [value for value in map(self._value, outputs) if value is not None]

    def inside(
        self, graph: onnx.GraphProto, inputs: Sequence[Held | None], opsets: Mapping[str, int] | None = None
    ) -> list[Held]:
        """The outputs of a graph that one of this graph's nodes holds."""
        values = dict(zip([entry.name for entry in graph.input], inputs, strict=True))
        scope = Scope(graph, self.builder, opsets or self.opsets, self.folder, values, self, self.nested_nodes)
        self._count_nested()
        return scope.run([output.name for output in graph.output])

    def results(self, node: onnx.NodeProto, inputs: list[Held | None], opset: int) -> list[Held | None]:
        if self.outer is not None:
            self._count_nested()
        call = Call(self, self.builder, node, standard.name_of(node), opset, inputs, self._attributes(node, opset))
        with np.errstate(all="raise", under="ignore"):
            return operators.run(call)

    def _count_nested(self) -> None:
        if next(self.nested_nodes) > MAX_NESTED_NODES:
            raise LimitError(
                f"written out, its loops and inner graphs are past the limit of {MAX_NESTED_NODES:,} nodes"
            )

    def _keep(self, name: str, value: Held | None, readers: int) -> None:
        self.values[name] = self.builder.settled(value) if readers > 1 and isinstance(value, Tensor) else value

    def _needed_nodes(self, outputs: Sequence[str]) -> list[tuple[onnx.NodeProto, list[str]]]:
        """The nodes on which the outputs depend, in an order in which they can run, with the names that each reads."""
        nodes = [(node, _reads(node)) for node in self.graph.node]
        written = Counter([*self.values, *(name for node, _ in nodes for name in node.output if name)])
        if twice := [name for name, times in written.items() if times > 1]:
            raise InputError(f"the tensor {quote(twice[0])} is written twice; the graph may be cyclic")
        makers = {name: place for place, (node, _) in enumerate(nodes) for name in node.output if name}
        sources: dict[int, list[int]] = {}
        stack = [makers[name] for name in outputs if name in makers]
        while stack:
            if (place := stack.pop()) not in sources:
                sources[place] = [makers[name] for name in nodes[place][1] if name in makers]
                stack += sources[place]
        if all(source < place for place, earlier in sources.items() for source in earlier):
            return [nodes[place] for place in sorted(sources)]
        try:
            return [nodes[place] for place in graphlib.TopologicalSorter(sources).static_order()]
        except graphlib.CycleError as cycle:
            raise InputError(f"the graph is cyclic, at {_described(nodes[cycle.args[1][0]][0])}") from None

    def _value(self, name: str) -> Held | None:
        if name in self.values:
            return self.values[name]
        if name in self.stored:
            return self.values.setdefault(name, self._array(self.stored[name]))
        if self.outer is None:
            raise InputError(f"the tensor {quote(name)} is not defined")
        return self.outer._value(name)

    def _array(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Any:
        require_size(tensor.dims)
        if isinstance(tensor, onnx.SparseTensorProto):
            entries = self._array(tensor.values)
            places = self._array(tensor.indices)
            array = np.zeros(tuple(tensor.dims), entries.dtype)
            array.flat[places if places.ndim == 1 else np.ravel_multi_index(places.T, array.shape)] = entries
            return array
        if tensor.data_type in _NOT_REAL:
            raise InputError(f"the tensor {quote(tensor.name)} does not hold real numbers")
        try:
            return numpy_helper.to_array(tensor, str(self.folder))
        except MISFITS as error:
            raise InputError(f"the data of the tensor {quote(tensor.name)} cannot be read: {error}") from None

    def _attributes(self, node: onnx.NodeProto, opset: int) -> dict[str, Any]:
        name = standard.name_of(node)
        attributes = dict(standard.defaults(name, opset))
        for attribute in node.attribute:
            if attribute.name not in attributes:
                raise InputError(f"it has the attribute {quote(attribute.name)}, which opset {opset} does not define")
            if not standard.fits(name, opset, attribute.name, attribute.type):
                raise InputError(f"its attribute {quote(attribute.name)} has the wrong type")
            value = helper.get_attribute_value(attribute)
            is_tensor = isinstance(value, onnx.TensorProto | onnx.SparseTensorProto)
            attributes[attribute.name] = self._array(value) if is_tensor else value
        return {key: v.decode() if isinstance(v, bytes) else v for key, v in attributes.items() if v is not None}


def _reads(node: onnx.NodeProto) -> list[str]:
    """The node's inputs, and what the graphs that it holds read from outside."""
    names = list(node.input)
    for attribute in node.attribute:
        if attribute.type == onnx.AttributeProto.GRAPH:
            graph = attribute.g
            own = {entry.name for entry in graph.input}.union(initializers(graph), *(n.output for n in graph.node))
            read = {output.name for output in graph.output}.union(*map(_reads, graph.node))
            names += sorted(read - own)
    return names


def _described(node: onnx.NodeProto) -> str:
    return f"the {node.op_type} node {quote(node.name or next(iter(node.output), ''))}"
