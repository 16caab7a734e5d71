"""Smooth activations, heads and normalisations that the standard does not define by other operators, or defines in a
form with cases or cancellation, on which rigorous bounds would be loose."""

from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from exactcomp.core.errors import InputError
from exactcomp.core.smooth import SmoothFunction
from exactcomp.formats.onnx.operators.call import Call, Held, Operator, Value, along, number
from exactcomp.formats.onnx.operators.indexing import on_one_axis
from exactcomp.formats.onnx.tensor import Tensor


def _expm1(call: Call, x: Value) -> Value:
    return call.apply("Sub", call.apply("Exp", x), 1.0)


def _log1p(call: Call, x: Value) -> Value:
    return call.apply("Log", call.apply("Add", x, 1.0))


def _elu(call: Call, divisor: float = 1.0) -> Value:
    """max(x, 0) + α·(exp(min(x, 0) / divisor) − 1), which is continuous by its form."""
    x = call.settled(0)
    decay = _expm1(call, call.apply("Div", call.apply("Min", x, 0.0), divisor))
    return call.apply("Add", call.apply("Relu", x), call.apply("Mul", decay, call.attributes["alpha"]))


def _celu(call: Call) -> Value:
    if call.attributes["alpha"] <= 0:
        raise InputError("its alpha is not positive; the standard's formula and its definition differ on that")
    return _elu(call, call.attributes["alpha"])


def _softplus(call: Call) -> Value:
    """max(x, 0) + log(1 + exp(−|x|)), which does not overflow in floats."""
    x = call.settled(0)
    tail = call.apply("Exp", call.apply("Neg", call.apply("Abs", x)))
    return call.apply("Add", call.apply("Relu", x), _log1p(call, tail))


def _area_function(call: Call, x: Value, offset: float) -> Value:
    return call.apply(
        "Log", call.apply("Add", x, call.apply("Sqrt", call.apply("Add", call.apply("Mul", x, x), offset)))
    )


def _atanh(call: Call) -> Value:
    x = call.settled(0)
    return call.apply("Mul", call.apply("Sub", _log1p(call, x), _log1p(call, call.apply("Neg", x))), 0.5)


def _head(name: str) -> Operator:
    """The standard defines Softmax and LogSoftmax from opset 13 on."""
    older = on_one_axis(lambda call, x, axis: call.apply(name, x, axis=axis))
    return lambda call: older(call) if call.opset < 13 else call.by_definition()


def _layer_normalization(call: Call) -> list[Held]:
    x = call.settled(0)
    axes = list(range(normalize_axis_index(call.attributes["axis"], x.ndim), x.ndim))
    mean = call.apply("ReduceMean", x, axes, settle=True)
    deviation = call.apply("Sub", x, mean, settle=True)
    variance = call.apply("ReduceMean", call.apply("Mul", deviation, deviation), axes)
    inverse = call.apply("Pow", call.apply("Add", variance, call.attributes["epsilon"]), -0.5)
    result = call.apply("Mul", call.apply("Mul", deviation, inverse), call.value(1))
    return [call.apply("Add", result, call.value(2)) if call.has(2) else result, mean, inverse]


def _group_normalization(groups_of: Callable[[Call], int]) -> Operator:
    def run(call: Call) -> Value:
        x = call.value(0)
        grouped = call.apply("Reshape", x, [0, groups_of(call), -1])
        result = call.apply("LayerNormalization", grouped, 1.0, epsilon=call.attributes["epsilon"])
        # The scale and the bias have an entry for each channel or, before opset 21, for each group.
        result = call.apply("Reshape", result, [0, call.value(1).size, -1])
        result = call.apply("Add", call.apply("Mul", result, along(call.value(1), 1, 3)), along(call.value(2), 1, 3))
        return call.apply("Reshape", result, x.shape)

    return run


def normalised(call: Call, reduction: str, axis: int) -> Value:
    """The first input over its reduction along the axis. Where that is 0, the input stays as it is."""
    x = call.settled(0)
    norm = call.apply(reduction, x, [axis], settle=True)
    return call.apply("Div", x, call.apply("Add", norm, call.apply("CastLike", call.apply("Equal", norm, 0.0), 0.0)))


def _lp_normalization(call: Call) -> Value:
    if call.attributes["p"] not in (1, 2):
        raise InputError(f"its p is {call.attributes['p']}; expected 1 or 2")
    return normalised(call, f"ReduceL{call.attributes['p']}", call.attributes["axis"])


def _lp_pool(pool: Callable[[Call, Value], Value]) -> Operator:
    def run(call: Call) -> Value:
        p = call.attributes["p"]
        total = pool(call, call.apply("Pow", call.apply("Abs", call.value(0)), float(p)))
        if p == 1 or not isinstance(total, Tensor):
            return call.apply("Pow", total, 1 / p)
        return call.builder.activated(total, SmoothFunction("power", 1 / number(p)))

    return run


def _window_sums(call: Call, x: Value) -> Value:
    if call.attributes.get("ceil_mode"):
        raise InputError("exactcomp does not read its ceil_mode")
    settings = {key: value for key, value in call.attributes.items() if key not in ("p", "ceil_mode")}
    return call.apply("Conv", x, np.ones((x.shape[1], 1, *settings["kernel_shape"])), group=x.shape[1], **settings)


def _local_response_normalization(call: Call) -> Value:
    x = call.settled(0)
    size = call.attributes["size"]
    squares = call.apply("Reshape", call.apply("Mul", x, x), [x.shape[0], 1, x.shape[1], -1])
    pads = [(size - 1) // 2, 0, size // 2, 0]
    means = call.apply("AveragePool", squares, kernel_shape=[size, 1], pads=pads, count_include_pad=1)
    means = call.apply("Reshape", means, x.shape)
    base = call.apply("Add", call.apply("Mul", means, call.attributes["alpha"]), call.attributes["bias"])
    return call.apply("Mul", x, call.apply("Pow", base, -call.attributes["beta"]))


OPERATORS: dict[str, Operator] = {
    "Elu": _elu,
    "Selu": lambda call: call.apply("Mul", _elu(call), call.attributes["gamma"]),
    "Celu": _celu,
    "Softplus": _softplus,
    "Expm1": lambda call: _expm1(call, call.value(0)),
    "Log1p": lambda call: _log1p(call, call.value(0)),
    "Asinh": lambda call: _area_function(call, call.settled(0), 1.0),
    "Acosh": lambda call: _area_function(call, call.settled(0), -1.0),
    "Atanh": _atanh,
    "Softmax": _head("Softmax"),
    "LogSoftmax": _head("LogSoftmax"),
    "LayerNormalization": _layer_normalization,
    "GroupNormalization": _group_normalization(lambda call: call.attributes["num_groups"]),
    "InstanceNormalization": _group_normalization(lambda call: call.value(0).shape[1]),
    "LpNormalization": _lp_normalization,
    "LpPool": _lp_pool(_window_sums),
    "GlobalLpPool": _lp_pool(lambda call, x: call.apply("ReduceSum", x, list(range(2, x.ndim)))),
    "LRN": _local_response_normalization,
}
