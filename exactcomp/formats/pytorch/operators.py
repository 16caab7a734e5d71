"""PyTorch's core operators as ONNX nodes.

A rule gets the graph, a tensor like its result, and all the arguments of the operator's schema in order. It returns
the name of a tensor with the result's entries, in any shape. A condition is the number 0 or 1.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import torch

from exactcomp.core.errors import InputError
from exactcomp.formats.pytorch.graph import Graph, Variable

_SAME = {
    **{name.lower(): name for name in ("Relu", "Abs", "Neg", "Sign", "Floor", "Ceil", "Sqrt", "Reciprocal", "Mul")},
    **{name.lower(): name for name in ("Sigmoid", "Tanh", "Exp", "Log", "Erf", "Sin", "Cos", "Tan", "Pow")},
    **{name.lower(): name for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")},
    "maximum": "Max",
    "minimum": "Min",
    "fmax": "Max",
    "fmin": "Min",
    "mm": "MatMul",
    "bmm": "MatMul",
}
_COMPARISONS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}
_LOGIC = {f"{kind}_{name.lower()}": name for kind in ("logical", "bitwise") for name in ("Not", "And", "Or", "Xor")}


def _like(value: Any) -> Any:
    return value.like if isinstance(value, Variable) else value


def _same(operator: str, graph: Graph, _: Any, *inputs: Any) -> str:
    return graph.add(operator, *inputs)


def _times(graph: Graph, value: Any, number: float) -> Any:
    return value if number == 1 else graph.add("Mul", value, number)


def _sum(operator: str, graph: Graph, _: Any, left: Any, right: Any, alpha: float) -> str:
    return graph.add(operator, left, _times(graph, right, alpha))


def _divide(graph: Graph, _: Any, left: Any, right: Any, rounding: str | None = None) -> str:
    quotient = graph.add("Div", left, right)
    if rounding == "trunc":
        return _truncate(graph, None, quotient)
    return graph.add("Floor", quotient) if rounding else quotient


def _truncate(graph: Graph, _: Any, x: Any) -> str:
    return graph.add("Add", graph.add("Floor", graph.add("Relu", x)), graph.add("Ceil", graph.add("Min", x, 0)))


def _remainder(rounding: str, graph: Graph, _: Any, left: Any, right: Any) -> str:
    return graph.add("Sub", left, graph.add("Mul", _divide(graph, None, left, right, rounding), right))


def _round(graph: Graph, _: Any, x: Any, decimals: int = 0) -> str:
    if decimals:
        raise InputError("it rounds to decimals")
    return graph.add("Round", x)


def _clamp(graph: Graph, _: Any, x: Any, low: Any, high: Any) -> Any:
    if not any(isinstance(end, Variable | torch.Tensor) for end in (low, high)):
        return graph.add("Clip", x, None if low == -inf else low, None if high == inf else high)
    for operator, end in (("Max", low), ("Min", high)):
        x = x if end is None else graph.add(operator, x, end)
    return x


def _elu(graph: Graph, _: Any, x: Any, alpha: float, scale: float, input_scale: float) -> str:
    negative = graph.add("Sub", graph.add("Exp", _times(graph, graph.add("Min", x, 0), input_scale)), 1)
    return str(_times(graph, graph.add("Add", graph.add("Relu", x), _times(graph, negative, alpha)), scale))


def _compare(operator: str, graph: Graph, _: Any, left: Any, right: Any) -> str:
    return graph.as_number(graph.add(operator, left, right))


def _differ(graph: Graph, _: Any, left: Any, right: Any) -> str:
    return graph.as_number(graph.add("Not", graph.add("Equal", left, right)))


def _logic(operator: str, graph: Graph, _: Any, *inputs: Any) -> str:
    if any(getattr(_like(value), "dtype", None) != torch.bool for value in inputs):
        raise InputError("its arguments are not conditions")
    return graph.as_number(graph.add(operator, *map(graph.as_condition, inputs)))


def _where(graph: Graph, _: Any, condition: Any, chosen: Any, other: Any) -> str:
    return graph.add("Where", graph.as_condition(condition), chosen, other)


def _masked_put(graph: Graph, like: Any, x: Any, masks: Sequence[Any], value: Any, accumulate: bool) -> str:
    """x[condition] = number."""
    mask = _like(masks[0])
    if accumulate or len(masks) > 1 or (mask.dtype, mask.shape) != (torch.bool, like.shape) or _like(value).ndim:
        raise InputError("its positions depend on the input")
    return _where(graph, like, masks[0], value, x)


def _cast(graph: Graph, like: Any, x: Variable, *_placement: Any) -> str:
    if x.like.dtype in (like.dtype, torch.bool) or like.dtype.is_floating_point:
        is_narrowed = like.dtype.itemsize <= 2 and like.dtype.is_floating_point and like.dtype != x.like.dtype
        return graph.narrowed(x) if is_narrowed else x.name
    if like.dtype != torch.bool:
        raise InputError(f"it casts a variable to {like.dtype}")
    return _differ(graph, like, x, 0)


def _addmm(graph: Graph, _: Any, bias: Any, left: Any, right: Any, beta: float, alpha: float) -> str:
    return graph.add("Add", _times(graph, graph.add("MatMul", left, right), alpha), _times(graph, bias, beta))


def _for_each_axis(sizes: Sequence[int], axes: int) -> list[int]:
    return list(sizes) * (axes // len(sizes))


def _convolve(graph: Graph, like: Any, x: Any, weight: Any, bias: Any, *settings: Any) -> str:
    *sizes, is_transposed, extra, groups = settings
    strides, pads, dilations, extra = (_for_each_axis(each, like.ndim - 2) for each in (*sizes, extra))
    shared = {"strides": strides, "pads": pads * 2, "dilations": dilations, "group": groups}
    if is_transposed:
        return graph.add("ConvTranspose", x, weight, bias, output_padding=extra, **shared)
    return graph.add("Conv", x, weight, bias, **shared)


def _batch_norm(graph: Graph, like: Any, x: Any, weight: Any, bias: Any, *statistics: Any) -> str:
    mean, variance, _momentum, eps = statistics
    weight = torch.ones(like.shape[1]) if weight is None else weight
    bias = torch.zeros(like.shape[1]) if bias is None else bias
    return graph.add("BatchNormalization", x, weight, bias, mean, variance, epsilon=eps)


def _layer_norm(graph: Graph, _: Any, x: Any, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> str:
    axes = list(range(-len(shape), 0))
    centred = graph.add("Sub", x, graph.add("ReduceMean", x, axes))
    variance = graph.add("ReduceMean", graph.add("Pow", centred, 2), axes)
    result = graph.add("Div", centred, graph.add("Sqrt", graph.add("Add", variance, eps)))
    result = result if weight is None else graph.add("Mul", result, weight)
    return result if bias is None else graph.add("Add", result, bias)


def _windows(axes: int, kernel: Sequence[int], strides: Sequence[int], pads: Sequence[int]) -> dict[str, Any]:
    return {
        "kernel_shape": _for_each_axis(kernel, axes),
        "strides": _for_each_axis(strides or kernel, axes),
        "pads": _for_each_axis(pads, axes) * 2,
    }


def _as_images(graph: Graph, x: Variable, axes: int) -> str:
    """ONNX always wants a batch and channels, and PyTorch does not."""
    return graph.add("Reshape", x, [1, -1, *x.like.shape[-axes:]])


def _max_pool(axes: int, graph: Graph, _: Any, x: Variable, *settings: Any) -> str:
    *sizes, dilations, ceil_mode = settings
    options = {"dilations": _for_each_axis(dilations, axes), "ceil_mode": int(ceil_mode), **_windows(axes, *sizes)}
    return graph.add("MaxPool", _as_images(graph, x, axes), **options)


def _average_pool(axes: int, graph: Graph, _: Any, x: Variable, *settings: Any) -> str:
    *sizes, ceil_mode, counts_padding, divisor = settings
    if divisor is not None:
        raise InputError("divisor_override is set")
    options = {"ceil_mode": int(ceil_mode), "count_include_pad": int(counts_padding), **_windows(axes, *sizes)}
    return graph.add("AveragePool", _as_images(graph, x, axes), **options)


def _adaptive_pool(operator: str, graph: Graph, _: Any, x: Variable, sizes: Sequence[int]) -> str:
    """One axis after the other, since the windows may differ in length."""
    result = x.name
    for axis, size in enumerate(sizes, -len(sizes)):
        length = x.like.shape[axis]
        ends = [([place * length // size], [-(-(place + 1) * length // size)]) for place in range(size)]
        parts = [graph.add(operator, graph.add("Slice", result, *pair, [axis]), [axis]) for pair in ends]
        result = graph.add("Concat", *parts, axis=axis)
    return result


def _interpolate(graph: Graph, like: Any, x: Variable, _size: Any, aligns_corners: bool, scales: Any) -> str:
    if not aligns_corners and any(
        scale * size % 1 for scale, size in zip(scales or (), x.like.shape[2:], strict=False)
    ):
        raise InputError("its scale_factor does not give a whole size")
    grid = "align_corners" if aligns_corners else "half_pixel"
    return graph.add("Resize", x, None, None, list(like.shape), mode="linear", coordinate_transformation_mode=grid)


def _reduce(operator: str, graph: Graph, _: Any, x: Variable, axes: Any = None, *_keepdim_and_dtype: Any) -> str:
    if isinstance(axes, Variable | torch.Tensor):
        raise InputError("it takes two tensors")
    chosen = [axes] if isinstance(axes, int) else list(axes) if isinstance(axes, list) else []
    return graph.add(operator, x, chosen or list(range(x.like.ndim))) if x.like.ndim else x.name


def _greatest(graph: Graph, _: Any, x: Any, number: int, axis: int, is_largest: bool, is_sorted: bool) -> str:
    if not is_sorted:
        raise InputError("its order is not fixed")
    return graph.add("TopK", x, [number], axis=axis, largest=int(is_largest), output_count=2)


def _sort(graph: Graph, like: Any, x: Any, *settings: Any) -> str:
    *_stable, axis, is_descending = settings
    return _greatest(graph, like, x, like.shape[axis], axis, is_descending, True)


OPERATORS: dict[str, Callable[..., str]] = {
    **{name: partial(_same, operator) for name, operator in _SAME.items()},
    **{name: partial(_compare, operator) for name, operator in _COMPARISONS.items()},
    **{name: partial(_logic, operator) for name, operator in _LOGIC.items()},
    "add": partial(_sum, "Add"),
    "sub": partial(_sum, "Sub"),
    "div": _divide,
    "remainder": partial(_remainder, "floor"),
    "fmod": partial(_remainder, "trunc"),
    "trunc": _truncate,
    "round": _round,
    "clamp": _clamp,
    "hardtanh": _clamp,
    "leaky_relu": partial(_same, "PRelu"),
    "_prelu_kernel": partial(_same, "PRelu"),
    "hardsigmoid": lambda graph, _, x: graph.add("Clip", graph.add("Div", graph.add("Add", x, 3), 6), 0, 1),
    "elu": _elu,
    "gelu": lambda graph, _, x, approximate: graph.add("Gelu", x, approximate=approximate),
    "rsqrt": lambda graph, _, x: graph.add("Reciprocal", graph.add("Sqrt", x)),
    "log1p": lambda graph, _, x: graph.add("Log", graph.add("Add", x, 1)),
    "expm1": lambda graph, _, x: graph.add("Sub", graph.add("Exp", x), 1),
    "_softmax": lambda graph, _, x, axis, _widens: graph.add("Softmax", x, axis=axis),
    "_log_softmax": lambda graph, _, x, axis, _widens: graph.add("LogSoftmax", x, axis=axis),
    "ne": _differ,
    "where": _where,
    "masked_put": _masked_put,
    "_to_copy": _cast,
    "addmm": _addmm,
    "convolution": _convolve,
    "_native_batch_norm_legit_no_training": _batch_norm,
    "native_layer_norm": _layer_norm,
    **{f"max_pool{axes}d_with_indices": partial(_max_pool, axes) for axes in (2, 3)},
    **{f"avg_pool{axes}d": partial(_average_pool, axes) for axes in (2, 3)},
    **{f"adaptive_max_pool{axes}d": partial(_adaptive_pool, "ReduceMax") for axes in (2, 3)},
    **{f"_adaptive_avg_pool{axes}d": partial(_adaptive_pool, "ReduceMean") for axes in (2, 3)},
    **{name: partial(_reduce, f"Reduce{name.title()}") for name in ("sum", "mean", "prod", "max", "min")},
    "amax": partial(_reduce, "ReduceMax"),
    "amin": partial(_reduce, "ReduceMin"),
    "cumsum": lambda graph, _, x, axis, _dtype: graph.add("CumSum", x, [axis]),
    "upsample_bilinear2d": _interpolate,
    "upsample_trilinear3d": _interpolate,
    "topk": _greatest,
    "sort": _sort,
}
# These are right for conditions and whole numbers too, where arithmetic would wrap around or saturate.
WHOLE_OPERATORS = {*_COMPARISONS, *_LOGIC, "ne", "where", "_to_copy"}
