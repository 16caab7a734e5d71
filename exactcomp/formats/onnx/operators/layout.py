"""The operators that only move entries, or make constants."""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray
from onnx import TensorProto, helper

from exactcomp.core.errors import InputError
from exactcomp.core.table import Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, exact, rearranged, rounded
from exactcomp.formats.onnx.tensor import Tensor, pooled

_IS_NONZERO = Table.step(1, 0, 1)


def _constant(call: Call) -> Value:
    ((name, value),) = call.attributes.items()
    return np.asarray(value, np.float32 if name.startswith("value_float") else None)


def _constant_of_shape(call: Call) -> Value:
    require_size(shape := call.integers("", 0))
    return np.broadcast_to(np.reshape(call.attributes.get("value", np.float32(0)), ()), shape)


def _cast(call: Call) -> Value:
    value, to = call.value(0), call.attributes["to"]
    target = helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(to) if call.opset < 6 else to)
    is_wide = target.name in ("float32", "float64")
    if not isinstance(value, Tensor):
        is_kept = value.dtype == object and is_wide  # a folded constant stands for its real value
        with np.errstate(all="ignore"):
            return value if is_kept else rounded(value).astype(target)
    if target.name == "bool":
        return call.circuit.activated(value, _IS_NONZERO)
    if target.name in ("float16", "bfloat16"):
        call.circuit.notes.append(f"a Cast of a variable to {target.name} is read as the identity, without rounding")
    elif not is_wide:
        raise InputError(f"it casts a variable to {target.name}; expected a floating-point type")
    return value


def _dropout(call: Call) -> Value:
    if call.has(2) and call.array(2).any() and (not call.has(1) or call.array(1).any()):
        raise InputError("it is in training mode, and so random; export the model in evaluation mode")
    return call.value(0)


def _shape(call: Call) -> Value:
    return np.array(call.value(0).shape[call.attributes.get("start") : call.attributes.get("end")], np.int64)


def _reshape(call: Call) -> Value:
    value, copies_zero = call.value(0), not call.attributes.get("allowzero")
    sizes = call.integers("shape", 1)
    shape = [value.shape[axis] if size == 0 and copies_zero else size for axis, size in enumerate(sizes)]
    return rearranged(value, lambda x: x.reshape(shape))


def _flatten(call: Call) -> Value:
    return rearranged(call.value(0), lambda x: x.reshape(math.prod(x.shape[: call.attributes["axis"]]), -1))


def _expand(call: Call) -> Value:
    require_size(shape := np.broadcast_shapes(call.value(0).shape, tuple(call.integers("", 1))))
    return rearranged(call.value(0), lambda x: np.broadcast_to(x, shape))


def _tile(call: Call) -> Value:
    if call.opset < 6 or len(repeats := call.integers("", 1)) != call.value(0).ndim:
        raise InputError("it does not give one number of repeats for each axis, as from opset 6 on")
    require_size([call.value(0).size, *repeats])
    return rearranged(call.value(0), lambda x: np.tile(x, repeats))


def _concat(call: Call) -> Value:
    axis, arrays = call.attributes.get("axis", 1), [x for x in call.inputs if isinstance(x, np.ndarray)]
    require_size([sum(array.size for array in arrays)])
    if len(arrays) == len(call.inputs) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays, axis)
    whole, indices = pooled(call.tensors())
    return whole.take(np.concatenate(indices, axis))


def _split(call: Call) -> list[Value]:
    value, axis = call.value(0), call.attributes.get("axis", 0)
    length, sizes = value.shape[axis], call.integers("split", 1)
    if not sizes:
        chunk = -(-length // call.output_count)
        sizes = [chunk] * (call.output_count - 1) + [length - chunk * (call.output_count - 1)]
    if sum(sizes) != length or min(sizes) < 0:
        raise InputError(f"it splits {length} entries into parts of {sizes}")
    return [_picked(value, np.arange(*span), axis) for span in pairwise([0, *accumulate(sizes)])]


def _picked(value: Value, places: NDArray[Any], axis: int) -> Value:
    require_size([value.size // max(value.shape[axis], 1), places.size])
    return rearranged(value, lambda x: np.take(x, places, axis))


def _slice(call: Call) -> Value:
    value, starts, ends = call.value(0), call.integers("starts", 1), call.integers("ends", 2)
    axes, steps = call.integers("axes", 3) or range(len(starts)), call.integers("", 4) or [1] * len(starts)
    slices = [slice(None)] * value.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Python would give nothing for a backward slice that starts before the first entry; ONNX clamps it.
        slices[axis] = slice(max(start, -value.shape[axis]), end, step)
    return rearranged(value, lambda x: x[tuple(slices)])


def _pad(call: Call) -> Value:
    tensor, pads = call.tensor(0), call.attributes.get("paddings") or call.integers("pads", 1)
    axes = call.integers("", 3) or range(tensor.ndim)
    widths = np.zeros((tensor.ndim, 2), int)
    widths[[normalize_axis_index(axis, tensor.ndim) for axis in axes]] = np.reshape(pads, (2, len(axes))).T
    require_size(np.maximum(widths, 0).sum(axis=1) + tensor.shape)
    if (np.minimum(widths, 0).sum(axis=1) + tensor.shape < 0).any():
        raise InputError(f"its pads {pads} remove more than the input of shape {tensor.shape} has")
    mode = call.attributes["mode"]
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise InputError(f"its mode is {mode!r}; expected constant, reflect, edge or wrap")
    whole, (index, filler) = pooled([tensor, Tensor.of_constant(exact(call.setting("value", 2, 0.0)))])
    kept = index[tuple(slice(max(-a, 0), size - max(-b, 0)) for (a, b), size in zip(widths, index.shape, strict=True))]
    options = {"constant_values": filler.item()} if mode == "constant" else {}
    return whole.take(np.pad(kept, np.maximum(widths, 0), mode, **options))


OPERATORS: dict[str, Operator] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Identity": lambda call: call.value(0),
    "Dropout": _dropout,
    "Cast": _cast,
    "Shape": _shape,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Expand": _expand,
    "Tile": _tile,
    "Transpose": lambda call: rearranged(call.value(0), lambda x: x.transpose(call.attributes.get("perm"))),
    "Squeeze": lambda call: rearranged(call.value(0), lambda x: x.squeeze(tuple(call.integers("axes", 1)) or None)),
    "Unsqueeze": lambda call: rearranged(call.value(0), lambda x: np.expand_dims(x, call.integers("axes", 1))),
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Gather": lambda call: _picked(call.value(0), call.array(1), call.attributes["axis"]),
    "Pad": _pad,
}
