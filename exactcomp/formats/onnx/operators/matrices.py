"""Products of matrices and of tensors, and batch normalisation."""

from dataclasses import replace
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.affine_map import as_floats
from exactcomp.core.errors import InputError
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.exact_arrays import as_objects, rational_powers, times
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, along, exact, number, rearranged
from exactcomp.formats.onnx.tensor import Tensor, finite

ROUNDED_NORMALISATION = "BatchNormalization divides by an irrational square root; it was folded in 64-bit floats"


def _product(builder: DagBuilder, left: Value, right: Value) -> Tensor:
    """As `np.matmul`."""
    if not left.ndim or not right.ndim or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise InputError(f"it multiplies shapes {left.shape} and {right.shape}, which do not fit")
    rows, columns = (side.index if isinstance(side, Tensor) else side for side in (left, right))
    columns = columns.swapaxes(-1, -2) if right.ndim > 1 else columns
    if left.ndim > 1 and right.ndim > 1:
        rows = rows[..., :, None, :]
        columns = columns[..., None, :, :]
    return _dot(builder, left, rows, right, columns)


def _dot(builder: DagBuilder, left: Value, rows: NDArray[Any], right: Value, columns: NDArray[Any]) -> Tensor:
    """The sums of products along the last axis of `rows` and `columns`, broadcast. Each of the two holds the entries of
    its side if that is a constant, and else their positions."""
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        return builder.product(builder.settled(left).take(rows), builder.settled(right).take(columns)).summed()
    # Only now, in the order of its rows, does the matrix become 64-bit floats: so it is copied once.
    if isinstance(left, Tensor):
        return builder.settled(left).combined(rows, exact(columns))
    if isinstance(right, Tensor):
        return builder.settled(right).combined(columns, exact(rows))
    constant = Tensor.of_constant(exact(rows))
    return constant.combined(constant.index, exact(columns))


def _matrix(call: Call, place: int) -> Value:
    value = call.value(place)
    return value.constant_part if isinstance(value, Tensor) and finite(value).is_constant else value


def _subscripts(term: str, rank: int) -> list[str]:
    """A name for each axis. Those of an ellipsis are numbered from its end, so that they broadcast."""
    before, dots, after = term.partition("...")
    hidden = rank - len(before + after) if dots else 0
    return [*before, *map(str, range(-hidden, 0)), *after]


def _aligned(value: Value, own: list[str], kept: list[str], summed: list[str], sizes: dict[str, int]) -> NDArray[Any]:
    """For `_dot`: the entries or their positions, with an axis for each kept subscript and one for all summed ones."""
    order = kept + summed
    require_size(shape := [sizes[name] if name in own or name in summed else 1 for name in order])
    grid = dict(zip(order, np.indices(shape, sparse=True), strict=True))
    entries = value.index if isinstance(value, Tensor) else value
    places = tuple(grid[name] if size > 1 else 0 for name, size in zip(own, value.shape, strict=True))
    return np.broadcast_to(entries[places], shape).reshape(*shape[: len(kept)], -1)


def _einsum(call: Call) -> Value:
    """The operands are multiplied in turn, and a subscript is summed once no later one has it."""
    terms, arrow, wanted = call.attributes["equation"].replace(" ", "").partition("->")
    operands = [_matrix(call, place) for place in range(len(call.inputs))]
    subscripts = [_subscripts(term, x.ndim) for term, x in zip(terms.split(","), operands, strict=True)]
    sizes: dict[str, int] = {}
    for names, operand in zip(subscripts, operands, strict=True):
        for name, size in zip(names, operand.shape, strict=True):
            (sizes[name],) = np.broadcast_shapes((size,), (sizes.get(name, 1),))
    if not arrow:
        wanted = "..." + "".join(sorted(name for name in sizes if terms.count(name) == 1 and name.isalpha()))
    output = _subscripts(wanted, len(wanted.replace("...", "")) + sum(not name.isalpha() for name in sizes))
    if len(set(output)) < len(output) or not set(output) <= set(sizes):
        raise InputError("the subscripts of its result repeat, or are not those of its operands")
    if len(operands) == 1:
        operands.append(np.ones(()))
        subscripts.append([])
    result = operands[0]
    held = subscripts[0]
    for place, (operand, names) in enumerate(zip(operands[1:], subscripts[1:], strict=True), 2):
        present = list(dict.fromkeys(held + names))
        later = set(output).union(*subscripts[place:])
        kept = output if place == len(operands) else [name for name in present if name in later]
        summed = [name for name in present if name not in later]
        rows = _aligned(result, held, kept, summed, sizes)
        result = _dot(call.builder, result, rows, operand, _aligned(operand, names, kept, summed, sizes))
        result = result.constant_part if result.is_constant and place < len(operands) else result
        held = kept
    return result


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
    result = call.builder.scaled(_product(call.builder, left, right), exact(call.attributes["alpha"]))
    if not call.has(2) or not call.attributes["beta"]:
        return result
    addend = call.builder.scaled(call.tensor(2).broadcast(result.shape), exact(call.attributes["beta"]))
    return call.builder.added(result, addend)


def _batch_normalization(call: Call) -> Value:
    if call.attributes.get("training_mode") or not call.attributes.get("is_test", 1) or any(call.node.output[1:]):
        raise InputError("it is in training mode; export the model in evaluation mode")
    x = call.tensor(0)
    gain, shift, mean, variance = (along(call.constant(place), 1, x.ndim) for place in range(1, 5))
    squares = as_objects(variance) + number(call.attributes["epsilon"])
    if (squares <= 0).any():
        raise InputError("its variance plus epsilon is not positive")
    centred = x - Tensor.of_constant(mean)
    if (inverses := rational_powers(squares, mpq(-1, 2))) is not None:
        factors = times(gain.ravel(), inverses.ravel()).reshape(gain.shape)
        return call.builder.scaled(centred, factors) + Tensor.of_constant(shift)
    call.builder.notes.append(ROUNDED_NORMALISATION)
    factors = as_floats(gain) / np.sqrt(as_floats(squares))
    weights = as_floats(centred.weights) * centred.for_each_weight(factors)
    bias = (as_floats(centred.constant_part) * factors + as_floats(shift)).ravel()
    return replace(centred, weights=exact(weights), bias=exact(bias)).without_zeros()


PRODUCTS: dict[str, Operator] = {
    "MatMul": lambda call: _product(call.builder, _matrix(call, 0), _matrix(call, 1)),
    "Gemm": _gemm,
}
OPERATORS: dict[str, Operator] = {"Einsum": _einsum, "BatchNormalization": _batch_normalization}
