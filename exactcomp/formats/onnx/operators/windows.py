"""The operators that slide a window: convolution and pooling."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from exactcomp.core.affine_map import Exact
from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.exact_arrays import reciprocals
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, along
from exactcomp.formats.onnx.operators.indexing import scattered
from exactcomp.formats.onnx.tensor import Tensor, pooled

_PADDING = -1
_OVERHANG = -2
SHORT_OUTPUT = (
    "a ConvTranspose with auto_pad has a stride longer than its kernel; its output has the size that onnxruntime "
    "gives it, which is less than the standard's"
)


def _settings(call: Call, axis: int, kernel: Sequence[int]) -> tuple[int, int, str, int, int]:
    """Along one axis: the stride, the dilation, `auto_pad`, and the stated padding before and after."""
    rank = len(kernel)
    mode = call.attributes.get("auto_pad", "NOTSET")
    stride, dilation = (call.attributes.get(name, [1] * rank)[axis] for name in ("strides", "dilations"))
    if min(stride, dilation, kernel[axis]) < 1 or mode not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise InputError("it has an unknown auto_pad, or a stride, dilation or kernel size below 1")
    before, after = call.attributes.get("pads", [0] * 2 * rank)[axis::rank] if mode == "NOTSET" else (0, 0)
    return stride, dilation, mode, before, after


def _halves(padding: int, mode: str) -> tuple[int, int]:
    less = padding // 2
    more = padding - padding // 2
    return (less, more) if mode == "SAME_UPPER" else (more, less)


def _sliding(call: Call, axis: int, size: int, kernel: Sequence[int]) -> Indices:
    """For each window along one axis, its positions, or `_PADDING`, or `_OVERHANG`."""
    stride, dilation, mode, before, after = _settings(call, axis, kernel)
    span = (kernel[axis] - 1) * dilation + 1
    if mode.startswith("SAME"):
        before, after = _halves(max((-(-size // stride) - 1) * stride + span - size, 0), mode)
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


def _spreading(call: Call, axis: int, size: int, kernel: Sequence[int]) -> Indices:
    """As `_sliding`, for a transposed convolution: the input that reaches each output through each weight."""
    stride, dilation, mode, before, after = _settings(call, axis, kernel)
    extra = call.attributes.get("output_padding", [0] * len(kernel))[axis]
    whole = stride * (size - 1) + extra + (kernel[axis] - 1) * dilation + 1
    if "output_shape" in call.attributes or mode.startswith("SAME"):
        wanted = call.attributes.get("output_shape", [size * stride] * len(kernel))[axis - len(kernel)]
        before, after = _halves(max(whole - wanted, 0), mode)
        if "output_shape" in call.attributes:
            whole = max(whole, wanted)
        elif whole < wanted:
            call.builder.notes.append(SHORT_OUTPUT)
    if before + after >= whole:
        raise InputError(f"it crops an output of {whole} by {before} and {after}, which leaves nothing")
    require_size([whole - before - after, kernel[axis]])
    positions, misses = np.divmod(
        np.arange(before, whole - after)[:, None] - np.arange(kernel[axis]) * dilation, stride
    )
    return np.where((misses == 0) & (positions >= 0) & (positions < size), positions, _PADDING)


def _windows(call: Call, x: Tensor, kernel: Sequence[int], on_axis: Callable[..., Indices] = _sliding) -> Indices:
    """Shape (*windows, window size): places in one flattened channel, or `_PADDING`, or `_OVERHANG` beyond it."""
    sizes = x.shape[2:]
    if not sizes or len(kernel) != len(sizes):
        raise InputError(f"its kernel has shape {tuple(kernel)} and its input {x.shape}, which do not fit")
    places = np.zeros((1, 1), np.intp)
    counts = []
    for axis, size in enumerate(sizes):
        along = on_axis(call, axis, size, kernel)
        require_size([places.size, along.size, *x.shape[:2]])
        outer = places[:, None, :, None]
        inner = along[None, :, None, :]
        outside = np.minimum(outer, inner)
        places = np.where(outside < 0, outside, outer * size + inner).reshape(len(places) * len(along), -1)
        counts.append(len(along))
    return places.reshape(*counts, -1)


def _by_channel(x: Tensor, windows: Indices) -> Indices:
    """Shape (batch, channels, *windows, window size): rows of x, with some row in place of padding."""
    return x.index.reshape(*x.shape[:2], -1)[:, :, np.maximum(windows, 0)]


def _transposed_conv(call: Call) -> Value:
    filters = call.constant(1)
    groups = call.attributes["group"]
    by_map = filters.reshape(groups, -1, *filters.shape[1:]).swapaxes(1, 2)
    return _conv(call, by_map.reshape(-1, *by_map.shape[2:]), _spreading)


def _conv(call: Call, filters: Exact, on_axis: Callable[..., Indices]) -> Value:
    x = call.builder.settled(call.tensor(0))
    groups = call.attributes["group"]
    windows = _windows(call, x, filters.shape[2:], on_axis)
    batch, channels = x.shape[:2]
    maps, depth = filters.shape[:2]
    size = windows.shape[-1]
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
    return call.builder.added(result, along(call.tensor(2), 1, x.ndim))


def _pool_windows(call: Call, x: Tensor) -> Indices:
    windows = _windows(call, x, call.attributes["kernel_shape"])
    if (windows.max(axis=-1) < 0).any():
        raise InputError("one of its windows holds only padding")
    return windows


def _max_pool(call: Call) -> Value:
    windows = _pool_windows(call, x := call.extended(0))
    # An entry of the window stands in for the padding, and leaves the maximum as it is.
    return call.builder.largest(x, _by_channel(x, np.where(windows < 0, windows.max(axis=-1, keepdims=True), windows)))


def _average_pool(call: Call) -> Value:
    windows = _pool_windows(call, x := call.builder.settled(call.tensor(0)))
    counted = windows >= (_PADDING if call.attributes.get("count_include_pad") else 0)
    sums = x.combined(_by_channel(x, windows), (windows >= 0).astype(np.float64))
    return sums.scaled(reciprocals(counted.sum(axis=-1, dtype=np.float64)))


def _global(reduction: str) -> Operator:
    return lambda call: call.apply(reduction, call.value(0), np.arange(2, call.value(0).ndim), noop_with_empty_axes=1)


def _col2im(call: Call) -> Value:
    """Adds each entry of each window back to its place in the image."""
    columns = call.tensor(0)
    kernel = call.integers("", 2)
    shape = (columns.shape[0], columns.shape[1] // math.prod(kernel), *call.integers("", 1))
    require_size(shape)
    image = Tensor.of_constant(np.zeros(shape))
    windows = _windows(call, image, kernel)
    windows = windows.reshape(-1, windows.shape[-1])
    rows = columns.index.reshape(*shape[:2], *windows.T.shape).swapaxes(2, 3)
    inside = windows >= 0
    return scattered(call, image, _by_channel(image, windows)[..., inside], columns.take(rows[..., inside]), "add")


OPERATORS: dict[str, Operator] = {
    "Conv": lambda call: _conv(call, call.constant(1), _sliding),
    "ConvTranspose": _transposed_conv,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "GlobalAveragePool": _global("ReduceMean"),
    "GlobalMaxPool": _global("ReduceMax"),
    "Col2Im": _col2im,
}
