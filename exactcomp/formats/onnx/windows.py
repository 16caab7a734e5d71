"""The operators that slide a window, or reduce along axes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.formats.exact_arrays import reciprocals
from exactcomp.formats.onnx.call import Call, Operator, Value
from exactcomp.formats.tensor import Tensor, pooled, require_size

_PADDING, _OVERHANG = -1, -2


def _axis_windows(call: Call, axis: int, sizes: Sequence[int], kernel: Sequence[int]) -> Indices:
    """For each window along one axis, its positions, or `_PADDING`, or `_OVERHANG`."""
    size, rank, mode = sizes[axis], len(sizes), call.attributes["auto_pad"]
    stride, dilation = (call.attributes.get(name, [1] * rank)[axis] for name in ("strides", "dilations"))
    if min(stride, dilation, kernel[axis]) < 1 or mode not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise InputError("it has an unknown auto_pad, or a stride, dilation or kernel size below 1")
    span = (kernel[axis] - 1) * dilation + 1
    before, after = call.attributes.get("pads", [0] * 2 * rank)[axis::rank] if mode == "NOTSET" else (0, 0)
    if mode.startswith("SAME"):
        missing = max((-(-size // stride) - 1) * stride + span - size, 0)
        before = missing // 2 if mode == "SAME_UPPER" else missing - missing // 2
        after = missing - before
    room = size + before + after - span
    count = room // stride + 1
    # Rounding up adds a window, unless it would begin in the padding.
    if call.attributes.get("ceil_mode") and room % stride and count * stride < size + before:
        count += 1
    if count < 1:
        raise InputError(f"its window of {span} is larger than its padded input of {size + before + after}")
    require_size([count, kernel[axis]])
    positions = np.arange(count)[:, None] * stride + np.arange(kernel[axis]) * dilation - before
    return np.select(
        [positions >= size + after, (positions < 0) | (positions >= size)], [_OVERHANG, _PADDING], positions
    )


def _windows(call: Call, x: Tensor, kernel: Sequence[int]) -> Indices:
    """Shape (*windows, window size): places in one flattened channel, or `_PADDING`, or `_OVERHANG` beyond it."""
    sizes = x.shape[2:]
    if not sizes or len(kernel) != len(sizes):
        raise InputError(f"its kernel has shape {tuple(kernel)} and its input {x.shape}, which do not fit")
    places = np.zeros((1, 1), np.intp)
    counts = []
    for axis, size in enumerate(sizes):
        along = _axis_windows(call, axis, sizes, kernel)
        require_size([places.size, along.size, *x.shape[:2]])
        outer, inner = places[:, None, :, None], along[None, :, None, :]
        outside = np.minimum(outer, inner)
        places = np.where(outside < 0, outside, outer * size + inner).reshape(len(places) * len(along), -1)
        counts.append(len(along))
    return places.reshape(*counts, -1)


def _by_channel(x: Tensor, windows: Indices) -> Indices:
    """Shape (batch, channels, *windows, window size): rows of x, with some row in place of padding."""
    return x.index.reshape(*x.shape[:2], -1)[:, :, np.maximum(windows, 0)]


def _conv(call: Call) -> Value:
    x, filters, groups = call.circuit.settled(call.tensor(0)), call.constant(1), call.attributes["group"]
    windows = _windows(call, x, filters.shape[2:])
    (batch, channels), (maps, depth), size = x.shape[:2], filters.shape[:2], windows.shape[-1]
    if channels != depth * groups or maps % groups:
        raise InputError(f"its filters have shape {filters.shape} and its input {x.shape}, in {groups} group(s)")
    # Padding reads one more row, which is 0.
    padded, (_, zero) = pooled([x, Tensor.of_constant(np.zeros(()))])
    index = np.where(windows < 0, zero, _by_channel(x, windows)).reshape(batch, groups, 1, depth, -1, size)
    index = index.swapaxes(3, 4).reshape(batch, groups, 1, -1, depth * size)
    result = padded.combined(index, filters.reshape(groups, maps // groups, 1, depth * size))
    result = result.take(result.index.reshape(batch, maps, *windows.shape[:-1]))
    if not call.has(2):
        return result
    return result + Tensor.of_constant(call.constant(2).reshape(maps, *[1] * (x.ndim - 2)))


def _pool_windows(call: Call, x: Tensor) -> Indices:
    windows = _windows(call, x, call.attributes["kernel_shape"])
    if (windows.max(axis=-1) < 0).any():
        raise InputError("one of its windows holds only padding")
    return windows


def _max_pool(call: Call) -> Value:
    windows = _pool_windows(call, x := call.tensor(0))
    # An entry of the window stands in for the padding, and leaves the maximum as it is.
    return call.circuit.largest(x, _by_channel(x, np.where(windows < 0, windows.max(axis=-1, keepdims=True), windows)))


def _average_pool(call: Call) -> Value:
    windows = _pool_windows(call, x := call.circuit.settled(call.tensor(0)))
    counted = windows >= (_PADDING if call.attributes.get("count_include_pad") else 0)
    sums = x.combined(_by_channel(x, windows), (windows >= 0).astype(np.float64))
    return sums.scaled(reciprocals(counted.sum(axis=-1, dtype=np.float64)))


def _reduction(kind: str, *, is_global: bool = False) -> Operator:
    def run(call: Call) -> Value:
        x = call.tensor(0)
        axes = range(2, x.ndim) if is_global else normalize_axis_tuple(call.integers("axes", 1), x.ndim)
        if not axes and not is_global and not call.attributes.get("noop_with_empty_axes"):
            axes = range(x.ndim)
        keeps = call.attributes.get("keepdims", 1)
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes]
        count = math.prod(x.shape[axis] for axis in axes)
        windows = np.moveaxis(x.index, axes, range(x.ndim - len(axes), x.ndim)).reshape(*shape, count)
        if kind in ("Max", "Min"):
            return call.circuit.largest(x, windows) if kind == "Max" else -call.circuit.largest(-x, windows)
        sums = call.circuit.light(x).take(windows).summed()
        return sums if kind == "Sum" else sums.scaled(reciprocals(np.array(float(count))))

    return run


OPERATORS: dict[str, Operator] = {
    "Conv": _conv,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "GlobalAveragePool": _reduction("Mean", is_global=True),
    "GlobalMaxPool": _reduction("Max", is_global=True),
    **{f"Reduce{kind}": _reduction(kind) for kind in ("Sum", "Mean", "Max", "Min")},
}
