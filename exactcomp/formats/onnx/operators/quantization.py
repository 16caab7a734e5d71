"""Quantised weights, and variables that are rounded to a grid of integers."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from exactcomp.core.errors import InputError
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.operators.call import Call, Held, Operator, Value, along, as_tensor, in_type
from exactcomp.formats.onnx.tensor import Tensor


def _parameter(call: Call, place: int) -> NDArray[Any]:
    """The scale or the zero point, which is one number, one for each place on an axis, or one for each block."""
    values = call.array(place).astype(np.float64) if call.has(place) else np.zeros(())
    if values.size == 1:
        return values.reshape(())
    shape = call.value(0).shape
    axis = call.attributes.get("axis", 1) % len(shape)
    if block := call.attributes.get("block_size"):
        return np.asarray(values.take(np.arange(shape[axis]) // block, axis))
    return np.asarray(along(values, axis, len(shape)))


def _output_type(call: Call, otherwise: Any) -> np.dtype[Any]:
    stated = call.attributes.get("output_dtype", TensorProto.UNDEFINED)
    return np.dtype(helper.tensor_dtype_to_np_dtype(stated) if stated else otherwise)


def _dequantize(call: Call) -> Value:
    dtype = _output_type(call, call.array(1).dtype)
    x = call.value(0)
    if not isinstance(x, Tensor):
        levels = (x.astype(np.float64) - _parameter(call, 2)).astype(np.float32)
        return in_type(levels * _parameter(call, 1), dtype, call.builder.notes)
    centred = call.builder.added(call.tensor(0), -as_tensor(_parameter(call, 2)))
    return replace(call.builder.scaled(centred, _parameter(call, 1)), dtype=dtype)


def _quantize(call: Call) -> Held:
    if call.is_constant:
        return standard.evaluated(call.node, call.opset, call.arrays())[0]
    dtype = _output_type(call, call.array(2).dtype if call.has(2) else np.uint8)
    if dtype.kind not in "iu":
        raise InputError(f"it rounds a variable to {dtype.name}; expected integers of 8 bits or more")
    levels = call.apply("Round", call.apply("Div", call.value(0), _parameter(call, 1)))
    ends = np.iinfo(dtype)
    clipped = call.apply("Clip", call.apply("Add", levels, _parameter(call, 2)), float(ends.min), float(ends.max))
    return replace(as_tensor(clipped), dtype=dtype)


OPERATORS: dict[str, Operator] = {"DequantizeLinear": _dequantize, "QuantizeLinear": _quantize}
