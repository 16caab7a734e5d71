"""The activations, and the maximum and minimum of several tensors."""

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import Exact
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.core.table import ABS, RELU, Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, along, exact, number, shared
from exactcomp.formats.onnx.tensor import Tensor, pooled


def _activation(function: Table | SmoothFunction) -> Operator:
    return lambda call: call.builder.activated(call.extended(0), function)


def _leaky(builder: DagBuilder, x: Tensor, slopes: Exact) -> Tensor:
    x = x.broadcast(np.broadcast_shapes(x.shape, slopes.shape))
    if (slope := shared(slopes)) is not None:
        return builder.activated(x, Table.kink(slope, ONE) if slope else RELU)
    x = builder.settled(x)
    positive = builder.activated(x, RELU)
    return positive + (x - positive).scaled(slopes)


def _prelu(call: Call) -> Value:
    x = call.tensor(0)
    slopes = call.constant(1)
    by_channel = call.opset < 7 and slopes.ndim == 1
    return _leaky(call.builder, x, along(slopes, 1, x.ndim) if by_channel else slopes)


def _clamped(builder: DagBuilder, x: Tensor, low: mpq | None, high: mpq | None) -> Tensor:
    if low is not None and high is not None:
        ends = [low, high] if low < high else [high]
        return builder.activated(x, Table.through(ends, ends))
    if low is not None:
        return builder.activated(x, Table.from_lists([low], [ZERO, ONE], [low, ZERO], [low]) if low else RELU)
    return x if high is None else builder.activated(x, Table.from_lists([high], [ONE, ZERO], [ZERO, high], [high]))


def _clip(call: Call) -> Value:
    x = call.extended(0)
    if any(isinstance(bound, Tensor) for bound in call.inputs[1:]):
        x = _largest(call.builder, [x, call.extended(1)]) if call.has(1) else x
        return -_largest(call.builder, [-x, -call.extended(2)]) if call.has(2) else x
    # The largest float32 is how the format, and exporters, spell "no bound".
    largest = float(np.finfo(np.float32).max)
    low, high = (np.asarray(call.setting(*end)).item() for end in (("min", 1, -largest), ("max", 2, largest)))
    bounds = [
        None if bound in (sign * largest, sign * np.inf) else number(bound) for bound, sign in ((low, -1), (high, 1))
    ]
    return _clamped(call.builder, x, *bounds)


def _hard_sigmoid(call: Call) -> Value:
    alpha, beta = (number(call.attributes[name]) for name in ("alpha", "beta"))
    xs = sorted([-beta / alpha, (1 - beta) / alpha]) if alpha else [ZERO]
    table = Table.through(xs, [min(max(alpha * x + beta, ZERO), ONE) for x in xs])
    return call.builder.activated(call.tensor(0), table)


def _largest(builder: DagBuilder, tensors: list[Tensor]) -> Tensor:
    require_size([len(tensors), *(shape := np.broadcast_shapes(*(tensor.shape for tensor in tensors)))])
    varying = [tensor for tensor in tensors if not tensor.is_constant]
    if len(varying) > 1 or any(tensor.infinite is not None for tensor in tensors):
        whole, indices = pooled(tensors)
        return builder.largest(whole, np.stack(np.broadcast_arrays(*indices), axis=-1))
    result, *floors = (tensor.broadcast(shape) for tensor in sorted(tensors, key=lambda tensor: tensor.is_constant))
    for floor in floors:
        if (level := shared(floor.bias)) is None:
            result = floor + builder.activated(result - floor, RELU)
        else:
            result = _clamped(builder, result, level, None)
    return result


def _thresholded(call: Call) -> Value:
    table = Table.from_lists([number(call.attributes["alpha"])], [ZERO, ONE], [ZERO, ZERO], [ZERO])
    return call.builder.activated(call.tensor(0), table)


def _shrink(call: Call) -> Value:
    level, bias = (number(call.attributes[name]) for name in ("lambd", "bias"))
    table = Table.tabulate(
        [-level, level], lambda x: (ONE, bias) if x < -level else (ONE, -bias) if x > level else (ZERO, ZERO)
    )
    return call.builder.activated(call.tensor(0), table)


def _round(call: Call) -> Value:
    """Halves go to the even neighbour: the result steps up at 3/2 + 2k, and just after 1/2 + 2k."""
    half = call.apply("Mul", call.settled(0), 0.5)
    to_even = call.apply("Floor", call.apply("Add", half, 0.25))
    return call.apply("Add", to_even, call.apply("Ceil", call.apply("Sub", half, 0.25)))


OPERATORS: dict[str, Operator] = {
    "Relu": _activation(RELU),
    "Abs": _activation(ABS),
    "Sign": _activation(Table.step(-ONE, ZERO, ONE)),
    "Floor": lambda call: call.builder.floor(call.tensor(0)),
    "Ceil": lambda call: -call.builder.floor(-call.tensor(0)),
    "Round": _round,
    "ThresholdedRelu": _thresholded,
    "Shrink": _shrink,
    "LeakyRelu": lambda call: _leaky(call.builder, call.tensor(0), exact(call.attributes["alpha"])),
    "PRelu": _prelu,
    "Clip": _clip,
    "HardSigmoid": _hard_sigmoid,
    "Max": lambda call: _largest(call.builder, call.tensors()),
    "Min": lambda call: -_largest(call.builder, [-tensor for tensor in call.tensors()]),
    "Sqrt": _activation(SmoothFunction("power", mpq(1, 2))),
    "Reciprocal": _activation(SmoothFunction("power", -ONE)),
    **{name.capitalize(): _activation(SmoothFunction(name)) for name in IN_FLOATS},
}
