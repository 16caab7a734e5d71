"""The operators that compute: entry by entry, or with matrices."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from gmpy2 import is_square, isqrt, mpq

from exactcomp.core.affine_map import Exact, as_floats, as_rationals
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.formulas.sympy_nodes import MAX_POWER
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.core.table import ABS, RELU, Table
from exactcomp.formats.circuit import Circuit
from exactcomp.formats.exact_arrays import as_objects, compact, reciprocals, times
from exactcomp.formats.onnx.call import Call, Operator, Value, exact, rearranged
from exactcomp.formats.tensor import Tensor, pooled, require_size

ROUNDED_NORMALISATION = "BatchNormalization divides by an irrational square root; it was folded in 64-bit floats"

ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": lambda a, b: np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b)),
    "Neg": np.negative,
    "Abs": np.abs,
    "Equal": np.equal,
    "Where": np.where,
    "Clip": np.clip,
    "Min": lambda *arrays: reduce(np.minimum, arrays),
    "Max": lambda *arrays: reduce(np.maximum, arrays),
}
"""What operators mean on integer and Boolean constants, with which graphs compute shapes."""


def _values(constant: Tensor) -> Exact:
    return constant.bias.reshape(constant.shape)


def _along(value: Any, axis: int, rank: int) -> Any:
    """The value with axes added, so that its first lines up with `axis` of a tensor of that rank."""
    return rearranged(value, lambda x: x.reshape(x.shape + (1,) * (rank - axis - x.ndim)))


def _binary(apply: Callable[[Circuit, Tensor, Tensor], Tensor]) -> Operator:
    def run(call: Call) -> Value:
        left, right = call.tensor(0), call.tensor(1)
        if call.attributes.get("broadcast") and "axis" in call.attributes:  # before opset 7
            right = _along(right, call.attributes["axis"] % left.ndim, left.ndim)
        return apply(call.circuit, left, right)

    return run


def _multiply(circuit: Circuit, left: Tensor, right: Tensor) -> Tensor:
    if left.is_constant or right.is_constant:
        return circuit.scaled(left, _values(right)) if right.is_constant else circuit.scaled(right, _values(left))
    return circuit.product(left, right)


def _divide(circuit: Circuit, left: Tensor, right: Tensor) -> Tensor:
    if not right.is_constant or (right.bias == 0).any():
        raise InputError("its divisor is 0, irrational or variable; expected a nonzero rational constant")
    return circuit.scaled(left, reciprocals(_values(right)))


def _power(circuit: Circuit, base: Tensor, exponents: Tensor) -> Tensor:
    if not exponents.is_constant or (exponent := _shared(exponents.bias)) is None:
        raise InputError("its exponent varies; expected one constant")
    if abs(exponent) > MAX_POWER:
        raise LimitError(f"its exponent is past the limit of {MAX_POWER:,}")
    base = base.broadcast(np.broadcast_shapes(base.shape, exponents.shape))
    if exponent < 0 or exponent.denominator != 1:
        return circuit.activated(base, SmoothFunction("power", exponent))
    base, result = circuit.settled(base), Tensor.of_constant(np.ones(base.shape))
    for digit in bin(int(exponent))[2:]:
        result = _multiply(circuit, result, result)
        result = _multiply(circuit, result, base) if digit == "1" else result
    return result


def _shared(values: Exact) -> mpq | None:
    """The one number that all entries are, if there is one."""
    flat = values.ravel()
    return as_rationals(flat[:1])[0] if (flat == flat[0]).all() else None


def matrix_product(circuit: Circuit, left: Tensor | Exact, right: Tensor | Exact) -> Tensor:
    """As `np.matmul`."""
    if not left.ndim or not right.ndim or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise InputError(f"it multiplies shapes {left.shape} and {right.shape}, which do not fit")
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        raise InputError("both its matrices depend on the model's input; expected one to be constant")
    if not isinstance(left, Tensor) and not isinstance(right, Tensor):
        left = Tensor.of_constant(left)
    rows, columns = (side.index if isinstance(side, Tensor) else side for side in (left, right))
    columns = columns.swapaxes(-1, -2) if right.ndim > 1 else columns
    if left.ndim > 1 and right.ndim > 1:
        rows, columns = rows[..., :, None, :], columns[..., None, :, :]
    if isinstance(left, Tensor):
        return circuit.settled(left).combined(rows, columns)
    assert isinstance(right, Tensor)
    return circuit.settled(right).combined(columns, rows)


def _matrix(call: Call, place: int) -> Tensor | Exact:
    value = call.value(place)
    if isinstance(value, Tensor):
        return _values(value) if value.is_constant else value
    return exact(value)


def _gemm(call: Call) -> Value:
    sides = [_matrix(call, 0), _matrix(call, 1)]
    if call.opset < 7:  # exports of that time rely on Gemm to flatten its input
        sides[0] = rearranged(sides[0], lambda x: x.reshape(len(x), -1))
    if sides[1].ndim != 2 or (sides[0].ndim != 2 and call.opset < 29):
        raise InputError(f"it multiplies shapes {sides[0].shape} and {sides[1].shape}; expected two matrices")
    left, right = (
        rearranged(side, np.matrix_transpose) if call.attributes[flag] and side.ndim > 1 else side
        for side, flag in zip(sides, ("transA", "transB"), strict=True)
    )
    result = call.circuit.scaled(matrix_product(call.circuit, left, right), exact(call.attributes["alpha"]))
    if not call.has(2) or not call.attributes["beta"]:
        return result
    addend = call.circuit.scaled(call.tensor(2).broadcast(result.shape), exact(call.attributes["beta"]))
    return call.circuit.added(result, addend)


def _batch_normalization(call: Call) -> Value:
    if call.attributes.get("training_mode") or call.output_count > 1:
        raise InputError("it is in training mode; export the model in evaluation mode")
    x = call.tensor(0)
    gain, shift, mean, variance = (_along(call.constant(place), 1, x.ndim) for place in range(1, 5))
    squares = as_objects(variance) + _number(call.attributes["epsilon"])
    if (squares <= 0).any():
        raise InputError("its variance plus epsilon is not positive")
    centred = x - Tensor.of_constant(mean)
    if all(is_square(square.numerator * square.denominator) for square in squares.flat):
        inverses = np.array(
            [mpq(isqrt(square.denominator), isqrt(square.numerator)) for square in squares.flat], object
        )
        factors = times(gain.ravel(), compact(inverses)).reshape(gain.shape)
        return call.circuit.scaled(centred, factors) + Tensor.of_constant(shift)
    call.circuit.notes.append(ROUNDED_NORMALISATION)
    factors = as_floats(gain) / np.sqrt(as_floats(squares))
    weights = as_floats(centred.weights) * centred.for_each_weight(factors)
    bias = (as_floats(_values(centred)) * factors + as_floats(shift)).ravel()
    return replace(centred, weights=exact(weights), bias=exact(bias)).without_zeros()


def _number(constant: Any) -> mpq:
    return as_rationals(exact(constant).reshape(1))[0]


def _activation(function: Table | SmoothFunction) -> Operator:
    return lambda call: call.circuit.activated(call.tensor(0), function)


def _leaky(circuit: Circuit, x: Tensor, slopes: Exact) -> Tensor:
    x = x.broadcast(np.broadcast_shapes(x.shape, slopes.shape))
    if (slope := _shared(slopes)) is not None:
        return circuit.activated(x, Table.kink(slope, ONE) if slope else RELU)
    x = circuit.settled(x)
    positive = circuit.activated(x, RELU)
    return positive + (x - positive).scaled(slopes)


def _prelu(call: Call) -> Value:
    x, slopes = call.tensor(0), call.constant(1)
    by_channel = call.opset < 7 and slopes.ndim == 1
    return _leaky(call.circuit, x, _along(slopes, 1, x.ndim) if by_channel else slopes)


def _clamped(circuit: Circuit, x: Tensor, low: mpq | None, high: mpq | None) -> Tensor:
    if low is not None and high is not None:
        ends = [low, high] if low < high else [high]
        return circuit.activated(x, Table.through(ends, ends))
    if low is not None:
        return circuit.activated(x, Table.from_lists([low], [ZERO, ONE], [low, ZERO], [low]) if low else RELU)
    return x if high is None else circuit.activated(x, Table.from_lists([high], [ONE, ZERO], [ZERO, high], [high]))


def _clip(call: Call) -> Value:
    if any(isinstance(bound, Tensor) for bound in call.inputs[1:]):
        x = _largest(call.circuit, [call.tensor(0), call.tensor(1)]) if call.has(1) else call.tensor(0)
        return -_largest(call.circuit, [-x, -call.tensor(2)]) if call.has(2) else x
    # The largest float32 is how the format, and exporters, spell "no bound".
    largest = float(np.finfo(np.float32).max)
    low, high = (np.asarray(call.setting(*end)).item() for end in (("min", 1, -largest), ("max", 2, largest)))
    bounds = [
        None if bound in (sign * largest, sign * np.inf) else _number(bound) for bound, sign in ((low, -1), (high, 1))
    ]
    return _clamped(call.circuit, call.tensor(0), *bounds)


def _hard_sigmoid(call: Call) -> Value:
    alpha, beta = (_number(call.attributes[name]) for name in ("alpha", "beta"))
    xs = sorted([-beta / alpha, (1 - beta) / alpha]) if alpha else [ZERO]
    table = Table.through(xs, [min(max(alpha * x + beta, ZERO), ONE) for x in xs])
    return call.circuit.activated(call.tensor(0), table)


def _where(call: Call) -> Value:
    chosen = call.tensor(0)
    sides = [(chosen, call.tensor(1)), (Tensor.of_constant(np.ones(())) - chosen, call.tensor(2))]
    # A gate gives 0 even where the side that is not chosen is undefined.
    first, second = (
        _multiply(call.circuit, truth, x)
        if truth.is_constant or x.is_constant
        else call.circuit.product(truth, x, gate=True)
        for truth, x in sides
    )
    return call.circuit.added(first, second)


def _comparison(*truths: int) -> Operator:
    """From its truth where the first input is below, at and above the second. A Boolean is 0 or 1."""
    table = Table.step(*truths)
    return _binary(lambda circuit, left, right: circuit.activated(circuit.added(left, -right), table))


def _largest(circuit: Circuit, tensors: list[Tensor]) -> Tensor:
    require_size([len(tensors), *(shape := np.broadcast_shapes(*(tensor.shape for tensor in tensors)))])
    varying = [tensor for tensor in tensors if not tensor.is_constant]
    if len(varying) > 1:
        whole, indices = pooled(tensors)
        return circuit.largest(whole, np.stack(np.broadcast_arrays(*indices), axis=-1))
    result, *floors = (tensor.broadcast(shape) for tensor in sorted(tensors, key=lambda tensor: tensor.is_constant))
    for floor in floors:
        if (level := _shared(floor.bias)) is None:
            result = floor + circuit.activated(result - floor, RELU)
        else:
            result = _clamped(circuit, result, level, None)
    return result


OPERATORS: dict[str, Operator] = {
    "Add": _binary(Circuit.added),
    "Sub": _binary(lambda circuit, left, right: circuit.added(left, -right)),
    "Mul": _binary(_multiply),
    "Div": _binary(_divide),
    "Pow": _binary(_power),
    "Neg": lambda call: -call.tensor(0),
    "Sum": lambda call: reduce(call.circuit.added, call.tensors()),
    "MatMul": lambda call: matrix_product(call.circuit, _matrix(call, 0), _matrix(call, 1)),
    "Gemm": _gemm,
    "BatchNormalization": _batch_normalization,
    "Relu": _activation(RELU),
    "Abs": _activation(ABS),
    "Sign": _activation(Table.step(-ONE, ZERO, ONE)),
    "Floor": lambda call: call.circuit.floor(call.tensor(0)),
    "LeakyRelu": lambda call: _leaky(call.circuit, call.tensor(0), exact(call.attributes["alpha"])),
    "PRelu": _prelu,
    "Clip": _clip,
    "HardSigmoid": _hard_sigmoid,
    "Max": lambda call: _largest(call.circuit, call.tensors()),
    "Min": lambda call: -_largest(call.circuit, [-tensor for tensor in call.tensors()]),
    "Where": _where,
    "Equal": _comparison(0, 1, 0),
    "Less": _comparison(1, 0, 0),
    "LessOrEqual": _comparison(1, 1, 0),
    "Greater": _comparison(0, 0, 1),
    "GreaterOrEqual": _comparison(0, 1, 1),
    "Sqrt": _activation(SmoothFunction("power", mpq(1, 2))),
    **{name.capitalize(): _activation(SmoothFunction(name)) for name in IN_FLOATS},
}
