"""The operators that gather, scatter, accumulate and sort."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.operators.call import Call, Held, Operator, Value, as_tensor, picked, rearranged
from exactcomp.formats.onnx.operators.reductions import REDUCERS
from exactcomp.formats.onnx.tensor import Tensor, pooled

_ZERO = Tensor.of_constant(np.zeros(()))
_REDUCTIONS = {"add": "ReduceSum", "mul": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin", "mean": "ReduceMean"}


def _by_positions(*moved: int) -> Operator:
    """An operator that only moves the entries of these inputs, or fills in zeros.

    The reference implementation runs on the entries' positions, counted from 1, and so says where each one goes.
    """

    def run(call: Call) -> list[Held]:
        if call.is_constant:
            return list(standard.evaluated(call.node, call.opset, call.arrays()))
        whole, (_, *indices) = pooled([_ZERO, *call.builder.joinable([call.extended(place) for place in moved])])
        positions = {place: index.astype(np.float64) for place, index in zip(moved, indices, strict=True)}
        results = standard.evaluated(call.node, call.opset, call.arrays(positions))
        return [whole.take(result.astype(np.intp)) for result in results]

    return run


def _elements(x: NDArray[Any], indices: NDArray[Any], axis: int) -> Any:
    """What GatherElements gives. The indices may span less than x along the other axes."""
    if indices.ndim != x.ndim:
        raise InputError(f"its indices have shape {indices.shape} and its data {x.shape}, which do not fit")
    places: list[NDArray[Any]] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    return x[tuple(places)]


def _slices(x: NDArray[Any], indices: NDArray[Any], batch_axes: int = 0) -> Any:
    """What GatherND gives."""
    shape = indices.shape[:-1] + x.shape[batch_axes + indices.shape[-1] :]
    require_size(shape)
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_axes]
    return np.broadcast_to(x[(*batch, *np.moveaxis(indices, -1, 0))], shape)


def scattered(call: Call, data: Tensor, targets: Indices, updates: Tensor, reduction: str) -> Tensor:
    """The data after each update has replaced the row that `targets` names for it, or has been reduced with it."""
    if targets.size != updates.size:
        raise InputError(f"it has {updates.size} updates for {targets.size} places")
    whole, (old, new) = pooled(call.builder.joinable([data, updates]))
    places = old.flatten()
    if reduction == "none":
        places[targets.ravel()] = new.ravel()
        return whole.take(places.reshape(data.shape))
    if reduction not in _REDUCTIONS:
        raise InputError(f"its reduction is {reduction!r}; expected none, {', '.join(_REDUCTIONS)}")
    owners = np.concatenate([places, targets.ravel()])
    members = np.argsort(owners, kind="stable")
    counts = np.bincount(owners)
    starts = np.cumsum(counts) - counts
    # The entries with equally many updates are reduced together.
    parts = []
    for count in np.unique(counts):
        groups = members[starts[counts == count, None] + np.arange(count)]
        parts.append(REDUCERS[_REDUCTIONS[reduction]](call.builder, whole, groups))
    result, _ = pooled(call.builder.joinable(parts))
    return result.take(np.argsort(np.argsort(counts, kind="stable")).reshape(data.shape))


def _scatter(targets_of: Callable[[Call, Indices], Indices]) -> Operator:
    def run(call: Call) -> Value:
        data = call.extended(0)
        reduction = call.attributes.get("reduction", "none")
        return scattered(call, data, targets_of(call, data.index), call.extended(2), reduction)

    return run


_SCATTER_ELEMENTS = _scatter(lambda call, index: _elements(index, call.array(1), call.attributes["axis"]))


def _max_unpool(call: Call) -> Value:
    x = call.tensor(0)
    kernel = np.array(call.attributes["kernel_shape"])
    pads = np.reshape(call.attributes.get("pads", [0] * 2 * len(kernel)), (2, -1)).sum(axis=0)
    sizes = (np.array(x.shape[2:]) - 1) * call.attributes.get("strides", 1) + kernel - pads
    shape = [*x.shape[:2], *sizes.tolist()]
    if call.has(2) and call.integers("", 2) != shape:
        raise InputError("its output_shape is not the natural one; runtimes differ on what the indices then mean")
    require_size(shape)
    return scattered(call, Tensor.of_constant(np.zeros(shape)), call.array(1), x, "none")


def _cumulative(reduction: str, neutral: float) -> Operator:
    def run(call: Call) -> Value:
        x = call.builder.settled(call.tensor(0))
        axis = call.array(1).item()
        require_size([x.size, x.shape[axis]])
        whole, (index, filler) = pooled([x, Tensor.of_constant(np.array(neutral))])
        counted = np.tri(x.shape[axis], k=-call.attributes["exclusive"], dtype=bool)
        groups = np.where(
            counted.T if call.attributes["reverse"] else counted, index.swapaxes(axis, -1)[..., None, :], filler
        )
        result = REDUCERS[reduction](call.builder, whole, groups)
        return result.take(result.index.swapaxes(axis, -1))

    return run


def _top_k(call: Call) -> list[Held]:
    if call.is_constant:
        return list(standard.evaluated(call.node, call.opset, call.arrays()))
    x = call.tensor(0)
    axis = call.attributes["axis"]
    (count,) = call.integers("k", 1)
    if not 0 < count <= x.shape[axis]:
        raise InputError(f"it asks for {count} of {x.shape[axis]} entries")
    if count > 1 and not call.attributes.get("sorted", 1):
        call.builder.notes.append("TopK leaves the order of its values open; they are read as sorted")
    groups = x.index.swapaxes(axis, -1)
    is_largest = call.attributes.get("largest", 1)
    top = call.builder.greatest(x, groups, count) if is_largest else -call.builder.greatest(-x, groups, count)
    return [top.take(top.index.swapaxes(axis, -1))]


def _hardmax(call: Call, x: Value, axis: int) -> Value:
    is_largest = call.apply("Equal", x, call.apply("ReduceMax", x, [axis]))
    marks = call.apply("CastLike", is_largest, 0.0)
    # The mark less the number of marks before it is positive at the first largest entry alone.
    lead = call.apply("Sub", marks, call.apply("CumSum", marks, axis, exclusive=1))
    return call.builder.activated(as_tensor(lead), Table.step(0, 0, 1))


def on_one_axis(function: Callable[[Call, Value, int], Value]) -> Operator:
    """Softmax and its kin. Before opset 13 they take all axes from the given one on as one."""

    def run(call: Call) -> Value:
        x = call.value(0)
        if call.opset >= 13:
            return function(call, x, call.attributes["axis"])
        result = function(call, call.apply("Flatten", x, axis=call.attributes["axis"]), 1)
        return rearranged(result, lambda flat: flat.reshape(x.shape))

    return run


MOVING: dict[str, Operator] = {
    **dict.fromkeys(
        ["Expand", "Tile", "Trilu", "Compress", "DepthToSpace", "SpaceToDepth", "ReverseSequence", "CenterCropPad"],
        _by_positions(0),
    ),
    "OneHot": _by_positions(2),
    "TensorScatter": _by_positions(0, 1),
    "Gather": lambda call: picked(call.value(0), call.array(1), call.attributes["axis"]),
    "GatherElements": lambda call: rearranged(
        call.value(0), lambda x: _elements(x, call.array(1), call.attributes["axis"])
    ),
    "GatherND": lambda call: rearranged(
        call.value(0), lambda x: _slices(x, call.array(1), call.attributes.get("batch_dims", 0))
    ),
}
OPERATORS: dict[str, Operator] = {
    "Scatter": _SCATTER_ELEMENTS,
    "ScatterElements": _SCATTER_ELEMENTS,
    "ScatterND": _scatter(lambda call, index: _slices(index, call.array(1))),
    "MaxUnpool": _max_unpool,
    "CumSum": _cumulative("ReduceSum", 0.0),
    "CumProd": _cumulative("ReduceProd", 1.0),
    "TopK": _top_k,
    "Hardmax": on_one_axis(_hardmax),
}
