"""What each operator means on affine tensors.

A node is read in the first of these ways that applies. Arithmetic on constants is done by onnx's reference
implementation. An operator of `OPERATORS` has a reader here. Any other is replaced by its definition in the standard.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from exactcomp.core.errors import InputError
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.operators import (
    activations,
    arithmetic,
    control,
    indexing,
    layout,
    matrices,
    ml,
    quantization,
    recurrent,
    reductions,
    sampling,
    smooth,
    windows,
)
from exactcomp.formats.onnx.operators.call import ROUNDED, Call, Held, Items, along, in_type, is_float
from exactcomp.formats.onnx.tensor import Tensor

_FOLDED = activations.OPERATORS | arithmetic.OPERATORS | reductions.OPERATORS | matrices.PRODUCTS
_MOVING = layout.OPERATORS | indexing.MOVING | control.OPERATORS
OPERATORS = {
    **_FOLDED,
    **_MOVING,
    **{
        name: operator
        for family in (indexing, matrices, ml, quantization, recurrent, sampling, smooth, windows)
        for name, operator in family.OPERATORS.items()
    },
}
# On integers these neither wrap around nor truncate, so their meaning in real numbers holds.
_SAFE_ON_INTEGERS = {*_MOVING, "QuantizeLinear", "Clip", "Relu", "Max", "Min", "MaxPool", "Where"}
_RANDOM = ("Random", "Bernoulli", "Multinomial")


def run(call: Call) -> list[Held | None]:
    """The outputs of a node, each in its type."""
    name = call.name
    if name.startswith(_RANDOM):
        raise InputError("it is random")
    if name != "Gemm" and call.attributes.get("broadcast") and "axis" in call.attributes:  # before opset 7
        rank = call.value(0).ndim
        call.inputs[1] = along(call.value(1), call.attributes["axis"] % rank, rank)
    if call.is_constant and _is_folded(call):
        return _folded(call)
    results = OPERATORS.get(name, Call.by_definition)(call)
    listed = results if isinstance(results, list) else [results]
    return [_typed(call, place, result) for place, result in enumerate(listed)]


def _is_folded(call: Call) -> bool:
    """Whether the reference implementation computes this node on constants. Our readers do not wrap integers."""
    sums = call.name in ("Einsum", "CumSum", "CumProd") or call.attributes.get("reduction", "none") != "none"
    return call.name in _FOLDED or call.name not in OPERATORS or (sums and not is_float(call.value(0).dtype))


def _folded(call: Call) -> list[Held | None]:
    arrays = call.arrays()
    results = standard.evaluated(call.node, call.opset, arrays)
    if call.name in _FOLDED and is_float(dtype := results[0].dtype):
        # A result that is the same in another precision was not rounded.
        other = np.float32 if dtype == np.float64 else np.float64
        with np.errstate(all="ignore"):
            arrays = [a.astype(other) if a is not None and is_float(a.dtype) else a for a in arrays]
        if not np.array_equal(results[0], standard.evaluated(call.node, call.opset, arrays)[0]):
            call.builder.notes.append(ROUNDED.format(dtype.name))
    return list(results)


def _typed(call: Call, place: int, result: Held | None) -> Held | None:
    if result is None or isinstance(result, Items):
        return result
    rule = standard.result_type(call.name, call.opset, place)
    dtype: np.dtype[Any]
    if isinstance(rule, int):
        dtype = call.value(rule).dtype if call.has(rule) else result.dtype
    else:
        dtype = result.dtype if rule is None else rule
    if not isinstance(result, Tensor) or (call.is_constant and result.is_constant):
        return in_type(result, dtype, call.builder.notes)
    if dtype.kind in "iu" and call.name not in _SAFE_ON_INTEGERS:
        raise InputError(f"it computes with a variable of type {dtype.name}; expected a floating-point type")
    return result if result.dtype == dtype else replace(result, dtype=dtype)
