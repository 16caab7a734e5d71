"""Reading a model: its graph is run once, on affine tensors."""

import graphlib
import math
from collections import Counter
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import helper, numpy_helper

from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, InputError, LimitError, quote
from exactcomp.formats.limits import MAX_INPUTS, require_size
from exactcomp.formats.onnx import NOTES_KEY, operators
from exactcomp.formats.onnx.circuit import Circuit
from exactcomp.formats.onnx.operators.call import Call, Value
from exactcomp.formats.onnx.outputs import chosen_outputs
from exactcomp.formats.onnx.tensor import Shape, Tensor, pooled

_DOMAINS = ("", "ai.onnx")
_FLOATS = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_COMPLEX = (onnx.TensorProto.COMPLEX64, onnx.TensorProto.COMPLEX128)
# What NumPy and onnx raise when the shapes, types or attributes of a node do not fit together.
_MISFITS = (ValueError, LookupError, TypeError, ArithmeticError, OSError, onnx.checker.ValidationError)


def read(path: Path, folder: Path, *, logits: bool, outputs: list[str] | None) -> Composition:
    return from_bytes(path.read_bytes(), folder, logits=logits, outputs=outputs)


def from_bytes(content: bytes, folder: Path, *, logits: bool = False, outputs: list[str] | None = None) -> Composition:
    """The function of a serialised model whose external data, if any, lie in the folder."""
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise InputError("it is truncated, or not an ONNX model") from None
    del content
    opsets = [entry.version for entry in model.opset_import if entry.domain in _DOMAINS]
    if not model.graph.output or (not opsets and model.ir_version >= 3):
        raise InputError("it has no outputs or no opset; it may be truncated")
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model)
        except (RuntimeError, *_MISFITS) as error:
            raise InputError(f"its local functions cannot be inlined: {error}") from None
    reader = _Reader(model.graph, max(opsets, default=1), folder)
    earlier = [line for entry in model.metadata_props if entry.key == NOTES_KEY for line in entry.value.splitlines()]
    chosen = chosen_outputs(model.graph, outputs, logits=logits, notes=reader.circuit.notes)
    dag = reader.circuit.finish(reader.run(chosen))
    return Composition(dag, notes=tuple(dict.fromkeys(earlier + reader.circuit.notes)))


def _input_shape(described: onnx.ValueInfoProto) -> Shape:
    kind = described.type.tensor_type
    if kind.elem_type not in _FLOATS or not kind.HasField("shape"):
        raise InputError(f"the input {quote(described.name)} is not a tensor of floats with a shape")
    for axis, size in enumerate(kind.shape.dim):
        if size.dim_value < 1 and axis > 0 and "batch" not in str(size.dim_param).lower():
            raise InputError(
                f"axis {axis} of the input {quote(described.name)} has no fixed size; only the batch size may be open"
            )
    return tuple(max(size.dim_value, 1) for size in kind.shape.dim)


@cache
def _defaults(name: str, opset: int) -> dict[str, Any]:
    """The attributes of an operator with their defaults, or None, as the specification of that opset has them."""
    try:
        schema = onnx.defs.get_schema(name, min(opset, onnx.defs.onnx_opset_version()))
    except onnx.defs.SchemaError:
        raise InputError(f"opset {opset} has no such operator") from None
    defaults = {key: attribute.default_value for key, attribute in schema.attributes.items()}
    return {key: helper.get_attribute_value(default) if default.type else None for key, default in defaults.items()}


class _Reader:
    def __init__(self, graph: onnx.GraphProto, opset: int, folder: Path) -> None:
        self.graph, self.opset, self.folder = graph, opset, folder
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.stored |= {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        shapes = {entry.name: _input_shape(entry) for entry in graph.input if entry.name not in self.stored}
        if not shapes:
            raise InputError("the model has no inputs")
        offsets = [0, *accumulate(map(math.prod, shapes.values()))]
        require_size(offsets[-1:], MAX_INPUTS)
        self.circuit = Circuit(offsets[-1])
        self.values: dict[str, Value] = {
            name: Tensor.of_values(np.arange(math.prod(shape)).reshape(shape) + offset)
            for (name, shape), offset in zip(shapes.items(), offsets, strict=False)
        }

    def run(self, outputs: list[str]) -> Tensor:
        """The outputs, flattened and joined."""
        nodes = self._needed_nodes(outputs)
        unknown = [_operator_name(node) for node in nodes if _operator_name(node) not in operators.OPERATORS]
        if unknown:
            names = ", ".join(map(quote, list(dict.fromkeys(unknown))[:10]))
            raise InputError(f"the model uses the operator(s) {names}, which exactcomp does not read")
        waiting = Counter([*outputs, *(name for node in nodes for name in node.input)])
        readers = waiting - Counter(name for node in nodes if node.op_type == "Shape" for name in node.input)
        for node in nodes:
            for name, value in zip(node.output, self._results(node), strict=False):
                is_shared = readers[name] > 1
                self.values[name] = self.circuit.settled(value) if is_shared and isinstance(value, Tensor) else value
            for name in node.input:
                waiting[name] -= 1
                if not waiting[name]:
                    self.values.pop(name, None)
        whole, _ = pooled(Call(self.circuit, self.opset, [*map(self._value, outputs)], {}, 0).tensors())
        if not whole.size:
            raise InputError("the model's output is empty")
        return whole

    def _needed_nodes(self, outputs: list[str]) -> list[onnx.NodeProto]:
        """The nodes on which the outputs depend, in an order in which they can run."""
        nodes = list(self.graph.node)
        written = Counter([*self.values, *(name for node in nodes for name in node.output if name)])
        if twice := [name for name, count in written.items() if count > 1]:
            raise InputError(f"the tensor {quote(twice[0])} is written twice; the graph may be cyclic")
        makers = {name: place for place, node in enumerate(nodes) for name in node.output if name}
        sources: dict[int, list[int]] = {}
        stack = [makers[name] for name in outputs if name in makers]
        while stack:
            if (place := stack.pop()) not in sources:
                sources[place] = [makers[name] for name in nodes[place].input if name in makers]
                stack += sources[place]
        if all(source < place for place, earlier in sources.items() for source in earlier):
            return [nodes[place] for place in sorted(sources)]
        try:
            return [nodes[place] for place in graphlib.TopologicalSorter(sources).static_order()]
        except graphlib.CycleError as cycle:
            raise InputError(f"the graph is cyclic, at {_described(nodes[cycle.args[1][0]])}") from None

    def _value(self, name: str) -> Value:
        if name not in self.values:
            if name not in self.stored:
                raise InputError(f"the tensor {quote(name)} is not defined, or is an output that is not supported")
            self.values[name] = self._array(self.stored[name])
        return self.values[name]

    def _array(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Any:
        require_size(tensor.dims)
        if isinstance(tensor, onnx.SparseTensorProto):
            entries, places = self._array(tensor.values), self._array(tensor.indices)
            array = np.zeros(tuple(tensor.dims), entries.dtype)
            array.flat[places if places.ndim == 1 else np.ravel_multi_index(places.T, array.shape)] = entries
            return array
        if tensor.data_type == onnx.TensorProto.STRING or tensor.data_type in _COMPLEX:
            raise InputError(f"the tensor {quote(tensor.name)} does not hold real numbers")
        try:
            return numpy_helper.to_array(tensor, str(self.folder))
        except _MISFITS as error:
            raise InputError(f"the data of the tensor {quote(tensor.name)} cannot be read: {error}") from None

    def _attributes(self, node: onnx.NodeProto) -> dict[str, Any]:
        attributes = dict(_defaults(node.op_type, self.opset))
        for attribute in node.attribute:
            if attribute.name not in attributes:
                raise InputError(
                    f"it has the attribute {quote(attribute.name)}, which opset {self.opset} does not define"
                )
            value = helper.get_attribute_value(attribute)
            is_tensor = isinstance(value, onnx.TensorProto | onnx.SparseTensorProto)
            attributes[attribute.name] = self._array(value) if is_tensor else value
        return {key: v.decode() if isinstance(v, bytes) else v for key, v in attributes.items() if v is not None}

    def _results(self, node: onnx.NodeProto) -> list[Value]:
        try:
            inputs = [self._value(name) if name else None for name in node.input]
            call = Call(self.circuit, self.opset, inputs, self._attributes(node), sum(map(bool, node.output)))
            with np.errstate(all="raise", under="ignore"):
                return operators.run(node.op_type, call)
        except (Error, *_MISFITS) as error:
            cause = f"its attribute {error} is missing" if isinstance(error, KeyError) else error
            kind = LimitError if isinstance(error, LimitError) else InputError
            raise kind(f"{_described(node)}: {cause}") from None


def _operator_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"


def _described(node: onnx.NodeProto) -> str:
    return f"the {node.op_type} node {quote(node.name or next(iter(node.output), ''))}"
