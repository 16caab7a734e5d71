"""Reading a model: its graph is run once, on affine tensors."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import helper

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.formats.limits import MAX_INPUTS, require_size
from exactcomp.formats.onnx import NOTES_KEY, standard
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.operators.call import Held, Items, as_tensor
from exactcomp.formats.onnx.outputs import chosen_outputs
from exactcomp.formats.onnx.scope import MISFITS, Scope, initializers
from exactcomp.formats.onnx.tensor import Shape, Tensor, pooled

_FLOATS = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def read(path: Path, folder: Path, *, logits: bool, outputs: list[str] | None) -> Composition:
    return from_bytes(path.read_bytes(), folder, logits=logits, outputs=outputs)


def from_bytes(content: bytes, folder: Path, *, logits: bool = False, outputs: list[str] | None = None) -> Composition:
    """The function of a serialised model whose external data, if any, lie in the folder."""
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise InputError("it is truncated, or not an ONNX model") from None
    del content
    if not model.graph.output or (not model.opset_import and model.ir_version >= 3):
        raise InputError("it has no outputs or no opset; it may be truncated")
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model)
        except (RuntimeError, *MISFITS) as error:
            raise InputError(f"its local functions cannot be inlined: {error}") from None
    opsets = dict(sorted((standard.domain_of(entry), entry.version) for entry in model.opset_import))
    size, inputs = _inputs(model.graph)
    builder = DagBuilder(size)
    builder.notes += [
        line for entry in model.metadata_props if entry.key == NOTES_KEY for line in entry.value.splitlines()
    ]
    try:
        chosen = chosen_outputs(model.graph, outputs, logits=logits, notes=builder.notes)
        results = Scope(model.graph, builder, opsets or {"": 1}, folder, inputs).run(chosen)
    except RecursionError:
        raise LimitError("its graphs or its last operators are nested too deeply") from None
    return Composition(builder.finish(_joined(builder, results)), notes=tuple(dict.fromkeys(builder.notes)))


def float_type(path: Path) -> Any:
    """The narrowest NumPy type among the model's inputs."""
    _, inputs = _inputs(onnx.ModelProto.FromString(path.read_bytes()).graph)
    types = (np.dtype(tensor.dtype) for tensor in inputs.values() if isinstance(tensor, Tensor))
    return min(types, key=lambda dtype: dtype.itemsize)


def _inputs(graph: onnx.GraphProto) -> tuple[int, dict[str, Held | None]]:
    """How many numbers the model takes, and the tensors that hold them."""
    stored = initializers(graph)
    size = 0
    inputs: dict[str, Held | None] = {}
    for entry in graph.input:
        if entry.name not in stored:
            shape = _input_shape(entry)
            first = size
            size += math.prod(shape)
            require_size([size], MAX_INPUTS)
            dtype = helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
            inputs[entry.name] = replace(Tensor.of_values(np.arange(first, size).reshape(shape)), dtype=dtype)
    if not inputs:
        raise InputError("the model has no inputs")
    return size, inputs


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


def _joined(builder: DagBuilder, results: list[Held]) -> Tensor:
    values = [value for result in results for value in (result.values if isinstance(result, Items) else [result])]
    if not any(value.size for value in values):
        raise InputError("the model's output is empty")
    whole, _ = pooled(builder.joinable([*map(as_tensor, values)]))
    if whole.infinite is not None:
        raise InputError("an output of the model is infinite")
    return whole
