"""Products with constant matrices, and batch normalisation."""

from dataclasses import replace

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import as_floats
from exactcomp.core.errors import InputError
from exactcomp.formats.onnx.circuit import Circuit
from exactcomp.formats.onnx.exact_arrays import as_objects, rational_powers, times
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, along, exact, number, rearranged
from exactcomp.formats.onnx.tensor import Tensor

ROUNDED_NORMALISATION = "BatchNormalization divides by an irrational square root; it was folded in 64-bit floats"


def _product(circuit: Circuit, left: Value, right: Value) -> Tensor:
    """As `np.matmul`."""
    if not left.ndim or not right.ndim or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise InputError(f"it multiplies shapes {left.shape} and {right.shape}, which do not fit")
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        raise InputError("both its matrices depend on the model's input; expected one to be constant")
    if not isinstance(left, Tensor) and not isinstance(right, Tensor):
        left = Tensor.of_constant(exact(left))
    rows, columns = (side.index if isinstance(side, Tensor) else side for side in (left, right))
    columns = columns.swapaxes(-1, -2) if right.ndim > 1 else columns
    if left.ndim > 1 and right.ndim > 1:
        rows, columns = rows[..., :, None, :], columns[..., None, :, :]
    # Only now, in the order of its rows, does the matrix become 64-bit floats: so it is copied once.
    if isinstance(left, Tensor):
        return circuit.settled(left).combined(rows, exact(columns))
    assert isinstance(right, Tensor)
    return circuit.settled(right).combined(columns, exact(rows))


def _matrix(call: Call, place: int) -> Value:
    value = call.value(place)
    return value.constant_part if isinstance(value, Tensor) and value.is_constant else value


def _gemm(call: Call) -> Value:
    sides = [_matrix(call, 0), _matrix(call, 1)]
    if call.opset < 7:  # exports of that time rely on Gemm to flatten its input
        sides[0] = rearranged(sides[0], lambda x: x.reshape(len(x), -1))
    if sides[1].ndim != 2 or (sides[0].ndim != 2 and call.opset < 29):  # since then the first may have any rank
        raise InputError(f"it multiplies shapes {sides[0].shape} and {sides[1].shape}; expected two matrices")
    left, right = (
        rearranged(side, np.matrix_transpose) if call.attributes[flag] and side.ndim > 1 else side
        for side, flag in zip(sides, ("transA", "transB"), strict=True)
    )
    result = call.circuit.scaled(_product(call.circuit, left, right), exact(call.attributes["alpha"]))
    if not call.has(2) or not call.attributes["beta"]:
        return result
    addend = call.circuit.scaled(call.tensor(2).broadcast(result.shape), exact(call.attributes["beta"]))
    return call.circuit.added(result, addend)


def _batch_normalization(call: Call) -> Value:
    if call.attributes.get("training_mode") or call.output_count > 1:
        raise InputError("it is in training mode; export the model in evaluation mode")
    x = call.tensor(0)
    gain, shift, mean, variance = (along(call.constant(place), 1, x.ndim) for place in range(1, 5))
    squares = as_objects(variance) + number(call.attributes["epsilon"])
    if (squares <= 0).any():
        raise InputError("its variance plus epsilon is not positive")
    centred = x - Tensor.of_constant(mean)
    if (inverses := rational_powers(squares, mpq(-1, 2))) is not None:
        factors = times(gain.ravel(), inverses.ravel()).reshape(gain.shape)
        return call.circuit.scaled(centred, factors) + Tensor.of_constant(shift)
    call.circuit.notes.append(ROUNDED_NORMALISATION)
    factors = as_floats(gain) / np.sqrt(as_floats(squares))
    weights = as_floats(centred.weights) * centred.for_each_weight(factors)
    bias = (as_floats(centred.constant_part) * factors + as_floats(shift)).ravel()
    return replace(centred, weights=exact(weights), bias=exact(bias)).without_zeros()


OPERATORS: dict[str, Operator] = {
    "MatMul": lambda call: _product(call.circuit, _matrix(call, 0), _matrix(call, 1)),
    "Gemm": _gemm,
    "BatchNormalization": _batch_normalization,
}
