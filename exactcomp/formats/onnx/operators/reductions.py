"""The operators that reduce along axes."""

import math
from collections.abc import Callable

import numpy as np
from gmpy2 import mpq
from numpy.lib.array_utils import normalize_axis_tuple

from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import ABS
from exactcomp.formats.onnx.circuit import Circuit
from exactcomp.formats.onnx.exact_arrays import reciprocals
from exactcomp.formats.onnx.operators.arithmetic import multiply
from exactcomp.formats.onnx.operators.call import Call, Operator, Value
from exactcomp.formats.onnx.tensor import Tensor


def _reduction(reduce: Callable[[Circuit, Tensor, Indices], Tensor], *, is_global: bool = False) -> Operator:
    """`reduce` gets, along the last axis of its indices, the entries that make one result."""

    def run(call: Call) -> Value:
        x = call.tensor(0)
        axes = range(2, x.ndim) if is_global else normalize_axis_tuple(call.integers("axes", 1), x.ndim)
        if not axes and not is_global and not call.attributes.get("noop_with_empty_axes"):
            axes = range(x.ndim)
        keeps = call.attributes.get("keepdims", 1)
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes]
        count = math.prod(x.shape[axis] for axis in axes)
        groups = np.moveaxis(x.index, axes, range(x.ndim - len(axes), x.ndim)).reshape(*shape, count)
        return reduce(call.circuit, x, groups)

    return run


def _sum(circuit: Circuit, x: Tensor, groups: Indices) -> Tensor:
    return circuit.light(x).take(groups).summed()


def _mean(circuit: Circuit, x: Tensor, groups: Indices) -> Tensor:
    return _sum(circuit, x, groups).scaled(reciprocals(np.array(float(groups.shape[-1]))))


def _length(circuit: Circuit, x: Tensor, groups: Indices) -> Tensor:
    x = circuit.settled(x)
    return circuit.activated(_sum(circuit, multiply(circuit, x, x), groups), SmoothFunction("power", mpq(1, 2)))


OPERATORS: dict[str, Operator] = {
    "ReduceSum": _reduction(_sum),
    "ReduceMean": _reduction(_mean),
    "ReduceMax": _reduction(Circuit.largest),
    "ReduceMin": _reduction(lambda circuit, x, groups: -circuit.largest(-x, groups)),
    "ReduceL1": _reduction(lambda circuit, x, groups: _sum(circuit, circuit.activated(x, ABS), groups)),
    "ReduceL2": _reduction(_length),
    "GlobalAveragePool": _reduction(_mean, is_global=True),
    "GlobalMaxPool": _reduction(Circuit.largest, is_global=True),
}
