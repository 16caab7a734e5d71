"""The operators that resample a tensor at fixed places."""

from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from exactcomp.core.affine_map import Exact
from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.exact_arrays import as_objects, compact
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, exact, number, stacked, widened
from exactcomp.formats.onnx.tensor import Tensor, pooled

MAX_SAMPLED = 250_000
"""The most weights that are found one by one: in rationals, or with the slow reference implementation."""
# A coordinate this near to a half is one that 32-bit floats have missed.
_TIE = 1e-6
SAME_SIZE = (
    "Resize keeps a length though its scale is not 1; it is read as in the standard, which onnxruntime may not do"
)
_RADII = {"linear": 1, "cubic": 2}


def _targets(call: Call, lengths: list[int]) -> tuple[list[int], list[mpq]]:
    """For each resized axis, its new length and its scale."""
    if call.has(3) and call.array(3).size:
        sizes = call.integers("", 3)
        scales = [mpq(size, length) for size, length in zip(sizes, lengths, strict=True)]
        if (policy := call.attributes.get("keep_aspect_ratio_policy", "stretch")) == "stretch":
            return sizes, scales
        scale = min(scales) if policy == "not_larger" else max(scales)
        return [int(scale * length + mpq(1, 2)) for length in lengths], [scale] * len(lengths)
    given = np.asarray(call.setting("scales", 1 if call.opset < 11 else 2, []), np.float32)
    if len(given) != len(lengths):
        raise InputError(f"it has {len(given)} scales for {len(lengths)} axes")
    # A length is a constant, and so is computed in the type of the scales.
    return [int(size) for size in given * np.array(lengths, np.float32)], [*map(number, given)]


def _coordinates(mode: str, places: NDArray[Any], length: int, scale: Any, region: Any) -> Any:
    """Where in the input the new entries lie, in the arithmetic of the arguments: rationals or 32-bit floats."""
    last = len(places) - 1
    half = (places[0] + 1) / 2
    match mode:
        case "asymmetric":
            return places / scale
        case "half_pixel":
            return (places + half) / scale - half
        case "pytorch_half_pixel":
            return (places + half) / scale - half if last else places
        case "tf_half_pixel_for_nn":
            return (places + half) / scale
        case "half_pixel_symmetric":
            return half * length * (1 - len(places) / (scale * length)) + (places + half) / scale - half
        case "align_corners":
            return places * (length - 1) / max(last, 1)
        case "tf_crop_and_resize":
            start, end = region
            steps = (
                places * (end - start) * (length - 1) / last if last else places + half * (end - start) * (length - 1)
            )
            return start * (length - 1) + steps
    raise InputError(f"its coordinate_transformation_mode is {mode!r}, which the standard does not define")


def _nearest(call: Call, coordinates: NDArray[np.float32], scale: mpq) -> Any:
    match call.attributes.get("nearest_mode", "ceil" if scale < 1 else "floor"):
        case "floor":
            return np.floor(coordinates)
        case "ceil":
            return np.ceil(coordinates)
        case "round_prefer_floor":
            return np.ceil(coordinates.astype(np.float64) - 0.5 - _TIE)
        case "round_prefer_ceil":
            return np.floor(coordinates.astype(np.float64) + 0.5 + _TIE)
    raise InputError("its nearest_mode is not one that the standard defines")


def _filter(call: Call, coordinates: Exact, length: int, scale: mpq) -> tuple[Indices, Exact]:
    """For each coordinate, the places that it reads and their weights."""
    mode = call.attributes["mode"]
    if mode not in _RADII:
        raise InputError(f"its mode is {mode!r}; expected nearest, linear or cubic")
    shrink = min(scale, 1) if call.attributes.get("antialias") else 1
    reach = int(-(-_RADII[mode] // shrink))
    require_size([len(coordinates), 2 * reach], MAX_SAMPLED)
    places = np.array([int(x // 1) for x in coordinates])[:, None] + np.arange(1 - reach, reach + 1)
    distances = abs(places.astype(object) - coordinates[:, None]) * shrink
    if mode == "linear":
        weights = 1 - distances
    else:
        a = number(call.attributes["cubic_coeff_a"])
        inner = ((a + 2) * distances - (a + 3)) * distances**2 + 1
        weights = np.where(distances <= 1, inner, a * (distances - 1) * (distances - 2) ** 2)
    counts = distances < _RADII[mode]
    if call.attributes.get("exclude_outside"):
        counts &= (places >= 0) & (places < length)
    weights = np.where(counts, weights, mpq(0))
    totals = weights.sum(axis=1, keepdims=True)
    return places, compact(weights / np.where(totals == 0, mpq(1), totals))


def _resize(call: Call) -> Value:
    x = call.tensor(0)
    axes = normalize_axis_tuple(call.attributes.get("axes", range(x.ndim)), x.ndim)
    sizes, scales = _targets(call, [x.shape[axis] for axis in axes])
    if min(sizes) < 1:
        raise InputError(f"it resizes to {sizes}; expected positive sizes")
    mode = call.attributes.get("coordinate_transformation_mode", "asymmetric")
    crops = mode == "tf_crop_and_resize"
    regions = call.constant(1).reshape(2, len(axes)).T if crops else np.zeros((len(axes), 2))
    outside = np.zeros((1,) * x.ndim, bool)
    for axis, size, scale, region in zip(axes, sizes, scales, regions, strict=True):
        length = x.shape[axis]
        if scale == 1 and not crops:
            continue
        if size == length and not crops:
            call.builder.notes.append(SAME_SIZE)
        require_size([x.size // length, size])
        require_size([size], MAX_SAMPLED)
        rows = x.index.swapaxes(axis, -1)
        # Which entry is nearest, or outside, is decided as in a runtime. Weights are exact.
        rough = _coordinates(mode, np.arange(size, dtype=np.float32), length, np.float32(scale), np.float32(region))
        if call.attributes["mode"] == "nearest":
            x = x.take(rows[..., _nearest(call, rough, scale).astype(np.intp).clip(0, length - 1)])
        else:
            coordinates = _coordinates(mode, as_objects(np.arange(size)), length, scale, as_objects(region))
            places, weights = _filter(call, coordinates, length, scale)
            require_size([x.size // length, places.size])
            x = call.builder.settled(x).combined(rows[..., places.clip(0, length - 1)], weights)
        x = x.take(x.index.swapaxes(axis, -1))
        if crops:
            outside = outside | ((rough < 0) | (rough > length - 1)).reshape(-1, *[1] * (x.ndim - 1 - axis))
    if not outside.any():
        return x
    whole, (index, filler) = pooled([x, Tensor.of_constant(exact(call.attributes["extrapolation_value"]))])
    return whole.take(np.where(outside, filler, index))


def _bins(start: int, end: int, count: int, length: int) -> Indices:
    """For each bin of a region along one axis its places, and then −1 up to the width of the widest bin."""
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(max(end - start + 1, 1)) / np.float32(count))
    lows, highs = (
        np.clip(side + start, 0, length).astype(np.intp) for side in (np.floor(edges[:-1]), np.ceil(edges[1:]))
    )
    require_size([count, width := max((highs - lows).max(), 1)])
    places = lows[:, None] + np.arange(width)
    return np.where(places < highs[:, None], places, -1)


def _max_roi_pool(call: Call) -> Value:
    """The maximum in each bin of each region, or 0 if the bin is empty."""
    x = call.builder.settled(call.tensor(0))
    whole, (index, zero) = pooled([x, Tensor.of_constant(np.zeros(()))])
    height, width = call.attributes["pooled_shape"]
    require_size([len(call.array(1)), x.shape[1], height, width])
    pooled_regions = []
    for region in call.array(1):
        corners = region[1:] * np.float32(call.attributes["spatial_scale"])
        left, top, right, bottom = map(int, corners + np.copysign(0.5, corners, dtype=np.float64))
        rows = _bins(top, bottom, height, x.shape[2])[:, None, :, None]
        columns = _bins(left, right, width, x.shape[3])[None, :, None, :]
        require_size([x.shape[1], rows.size, columns.size])
        is_inside = (rows >= 0) & (columns >= 0)
        windows = np.where(is_inside, index[int(region[0])][:, rows, columns], zero).reshape(
            x.shape[1], height, width, -1
        )
        # The first entry of a bin stands in for those that it lacks.
        windows = np.where(windows == zero, windows[..., :1], windows)
        pooled_regions.append(call.builder.largest(whole, windows))
    return stacked(call.builder, pooled_regions)


def _by_probing(call: Call) -> Value:
    """An operator that is affine in its first input. Its weights follow from what it makes of the unit vectors."""
    if call.is_constant:
        return standard.evaluated(call.node, call.opset, call.arrays())[0]
    if call.attributes.get("mode") == "max":
        raise InputError("exactcomp reads it only with the mode avg")
    x = call.builder.settled(call.tensor(0))

    def image(point: NDArray[Any]) -> NDArray[Any]:
        return standard.evaluated(call.node, call.opset, [*map(widened, call.arrays({0: point.astype(np.float64)}))])[0]

    require_size([x.size, x.size], MAX_SAMPLED)
    bias = exact(image(np.zeros(x.shape)))
    require_size([x.size, bias.size], MAX_SAMPLED)
    weights = np.stack([image(x.index == place) - bias for place in range(x.size)], axis=-1)
    call.builder.notes.append(f"the weights of {call.name} were computed in floats")
    return x.combined(x.index.ravel(), exact(weights)) + Tensor.of_constant(bias)


OPERATORS: dict[str, Operator] = {
    "Resize": _resize,
    "Upsample": _resize,
    "MaxRoiPool": _max_roi_pool,
    **dict.fromkeys(["GridSample", "RoiAlign", "DeformConv", "DFT", "STFT"], _by_probing),
}
