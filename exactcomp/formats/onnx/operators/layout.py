"""The operators that only move entries, or make constants."""

import math
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from onnx import TensorProto, helper

from exactcomp.core.errors import InputError
from exactcomp.core.table import Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.operators.call import (
    Call,
    Held,
    Operator,
    Value,
    as_tensor,
    concatenated,
    picked,
    rearranged,
)
from exactcomp.formats.onnx.tensor import Tensor, pooled

_IS_NONZERO = Table.step(1, 0, 1)


def _constant(call: Call) -> Value:
    ((name, value),) = call.attributes.items()
    if name.startswith("value_string"):
        raise InputError("it does not hold real numbers")
    return np.asarray(value, np.float32 if name.startswith("value_float") else None)


def _constant_of_shape(call: Call) -> Value:
    require_size(shape := call.integers("", 0))
    return np.broadcast_to(np.reshape(call.attributes.get("value", np.float32(0)), ()), shape)


def _cast_to(call: Call, target: np.dtype[Any]) -> Value:
    value = call.value(0)
    if target.kind in "OUSc":
        raise InputError("it casts to a type that does not hold real numbers")
    if not isinstance(value, Tensor):
        if target.isbuiltin != 1:  # the small types have rules of their own for rounding and overflow
            settings = {key: call.attributes[key] for key in ("saturate", "round_mode") if key in call.attributes}
            node = helper.make_node("Cast", [], [""], to=helper.np_dtype_to_tensor_dtype(target), **settings)
            return standard.evaluated(node, call.opset, [value])[0]
        with np.errstate(all="ignore"):
            return value.astype(target)
    if target.name == "bool":
        value = call.builder.activated(value, _IS_NONZERO)
    elif target.name in ("float16", "bfloat16"):
        call.builder.notes.append(f"a Cast of a variable to {target.name} is read as the identity, without rounding")
    elif target.name not in ("float32", "float64") and not (target.kind in "iu" and np.can_cast(value.dtype, target)):
        raise InputError(f"it casts a variable to {target.name}; expected a floating-point type")
    return replace(value, dtype=target)


def _cast(call: Call) -> Value:
    to = call.attributes["to"]
    return _cast_to(call, helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(to) if call.opset < 6 else to))


def _dropout(call: Call) -> Value:
    is_training = call.setting("", 2, not call.attributes.get("is_test", 1))
    if np.any(is_training) and np.any(call.setting("ratio", 1, 0.5)):
        raise InputError("it is in training mode, and so random; export the model in evaluation mode")
    return call.value(0)


def _eye_like(call: Call) -> Value:
    like = call.value(0)
    stated = call.attributes.get("dtype")
    rows, columns = like.shape
    return np.eye(
        rows, columns, call.attributes["k"], helper.tensor_dtype_to_np_dtype(stated) if stated else like.dtype
    )


def _shape(call: Call) -> Value:
    return np.array(call.value(0).shape[call.attributes.get("start") : call.attributes.get("end")], np.int64)


def _reshape(call: Call) -> Value:
    value = call.value(0)
    copies_zero = not call.attributes.get("allowzero")
    sizes = call.integers("shape", 1)
    shape = [value.shape[axis] if size == 0 and copies_zero else size for axis, size in enumerate(sizes)]
    return rearranged(value, lambda x: x.reshape(shape))


def _flatten(call: Call) -> Value:
    return rearranged(call.value(0), lambda x: x.reshape(math.prod(x.shape[: call.attributes["axis"]]), -1))


def _concat(call: Call) -> Value:
    values = [call.value(place) for place in range(len(call.inputs))]
    return concatenated(call.builder, values, call.attributes.get("axis", 1))


def _split(call: Call) -> list[Held]:
    value = call.value(0)
    axis = call.attributes.get("axis", 0)
    length = value.shape[axis]
    sizes = call.integers("split", 1)
    if not sizes:
        chunk = -(-length // len(call.node.output))
        sizes = [chunk] * (len(call.node.output) - 1) + [length - chunk * (len(call.node.output) - 1)]
    if sum(sizes) != length or min(sizes) < 0:
        raise InputError(f"it splits {length} entries into parts of {sizes}")
    return [picked(value, np.arange(*span), axis) for span in pairwise([0, *accumulate(sizes)])]


def _slice(call: Call) -> Value:
    value = call.value(0)
    starts = call.integers("starts", 1)
    ends = call.integers("ends", 2)
    axes = call.integers("axes", 3) or range(len(starts))
    steps = call.integers("", 4) or [1] * len(starts)
    slices = [slice(None)] * value.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Python would give nothing for a backward slice that starts before the first entry; ONNX clamps it.
        slices[axis] = slice(max(start, -value.shape[axis]), end, step)
    return rearranged(value, lambda x: x[tuple(slices)])


def _pad(call: Call) -> Value:
    tensor = call.extended(0)
    pads = call.attributes.get("paddings") or call.integers("pads", 1)
    axes = call.integers("", 3) or range(tensor.ndim)
    widths = np.zeros((tensor.ndim, 2), int)
    widths[[normalize_axis_index(axis, tensor.ndim) for axis in axes]] = np.reshape(pads, (2, len(axes))).T
    require_size(np.maximum(widths, 0).sum(axis=1) + tensor.shape)
    if (np.minimum(widths, 0).sum(axis=1) + tensor.shape < 0).any():
        raise InputError(f"its pads {pads} remove more than the input of shape {tensor.shape} has")
    mode = call.attributes["mode"]
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise InputError(f"its mode is {mode!r}; expected constant, reflect, edge or wrap")
    whole, (index, filler) = pooled(
        [tensor, call.extended(2) if call.has(2) else as_tensor(np.array(call.attributes.get("value", 0.0)))]
    )
    kept = index[tuple(slice(max(-a, 0), size - max(-b, 0)) for (a, b), size in zip(widths, index.shape, strict=True))]
    options = {"constant_values": filler.item()} if mode == "constant" else {}
    return whole.take(np.pad(kept, np.maximum(widths, 0), mode, **options))


OPERATORS: dict[str, Operator] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Identity": lambda call: call.inputs[:1],
    "Dropout": _dropout,
    "Cast": _cast,
    "CastLike": lambda call: _cast_to(call, call.value(1).dtype),
    "Shape": _shape,
    "Size": lambda call: np.array(call.value(0).size, np.int64),
    "EyeLike": _eye_like,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": lambda call: rearranged(call.value(0), lambda x: x.transpose(call.attributes.get("perm"))),
    "Squeeze": lambda call: rearranged(call.value(0), lambda x: x.squeeze(tuple(call.integers("axes", 1)) or None)),
    "Unsqueeze": lambda call: rearranged(call.value(0), lambda x: np.expand_dims(x, call.integers("axes", 1))),
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Pad": _pad,
}
