"""The operators that reduce along axes."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.exact_arrays import reciprocals
from exactcomp.formats.onnx.operators.arithmetic import multiply
from exactcomp.formats.onnx.operators.call import Call, Operator, Value
from exactcomp.formats.onnx.tensor import Tensor, finite, reduced_in_pairs

Reducer = Callable[[DagBuilder, Tensor, Indices], Tensor]
"""It gets, along the last axis of its indices, the entries that make one result."""


def _reduction(reduce: Reducer) -> Operator:
    def run(call: Call) -> Value:
        x = call.extended(0)
        axes: Sequence[int] = normalize_axis_tuple(call.integers("axes", 1), x.ndim)
        if not axes and not call.attributes.get("noop_with_empty_axes"):
            axes = range(x.ndim)
        keeps = call.attributes.get("keepdims", 1)
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes]
        count = math.prod(x.shape[axis] for axis in axes)
        if not count:
            raise InputError("it reduces an empty tensor")
        groups = np.moveaxis(x.index, axes, range(x.ndim - len(axes), x.ndim)).reshape(*shape, count)
        return reduce(call.builder, x, groups)

    return run


def _sum(builder: DagBuilder, x: Tensor, groups: Indices) -> Tensor:
    return builder.light(finite(x)).take(groups).summed()


def _mean(builder: DagBuilder, x: Tensor, groups: Indices) -> Tensor:
    return _sum(builder, x, groups).scaled(reciprocals(np.array(float(groups.shape[-1]))))


def _product(builder: DagBuilder, x: Tensor, groups: Indices) -> Tensor:
    products = reduced_in_pairs(builder.settled(finite(x)).take(groups), partial(multiply, builder))
    return products.take(products.index[..., 0])


REDUCERS: dict[str, Reducer] = {
    "ReduceSum": _sum,
    "ReduceMean": _mean,
    "ReduceProd": _product,
    "ReduceMax": DagBuilder.largest,
    "ReduceMin": lambda builder, x, groups: -builder.largest(-x, groups),
}
OPERATORS = {name: _reduction(reduce) for name, reduce in REDUCERS.items()}
