"""The operators of arithmetic and logic, entry by entry. A Boolean is 0 or 1."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.formulas.sympy_nodes import MAX_POWER
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.formats.onnx.circuit import Circuit
from exactcomp.formats.onnx.exact_arrays import reciprocals
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, along, shared
from exactcomp.formats.onnx.tensor import Tensor

_TRUE = Tensor.of_constant(np.ones(()))


def _binary(apply: Callable[[Circuit, Tensor, Tensor], Tensor]) -> Operator:
    def run(call: Call) -> Value:
        left, right = call.tensor(0), call.tensor(1)
        if call.attributes.get("broadcast") and "axis" in call.attributes:  # before opset 7
            right = along(right, call.attributes["axis"] % left.ndim, left.ndim)
        return apply(call.circuit, left, right)

    return run


def multiply(circuit: Circuit, left: Tensor, right: Tensor) -> Tensor:
    if right.is_constant:
        return circuit.scaled(left, right.constant_part)
    return circuit.scaled(right, left.constant_part) if left.is_constant else circuit.product(left, right)


def _divide(circuit: Circuit, left: Tensor, right: Tensor) -> Tensor:
    if not right.is_constant or (right.bias == 0).any():
        raise InputError("its divisor is 0, or depends on the model's input; expected a nonzero constant")
    return circuit.scaled(left, reciprocals(right.constant_part))


def _power(circuit: Circuit, base: Tensor, exponents: Tensor) -> Tensor:
    if not exponents.is_constant or (exponent := shared(exponents.bias)) is None:
        raise InputError("its exponent varies; expected one constant")
    if abs(exponent) > MAX_POWER:
        raise LimitError(f"its exponent is past the limit of {MAX_POWER:,}")
    base = base.broadcast(np.broadcast_shapes(base.shape, exponents.shape))
    if exponent < 0 or exponent.denominator != 1:
        return circuit.activated(base, SmoothFunction("power", exponent))
    base, result = circuit.settled(base), Tensor.of_constant(np.ones(base.shape))
    for digit in bin(int(exponent))[2:]:
        result = multiply(circuit, result, result)
        result = multiply(circuit, result, base) if digit == "1" else result
    return result


def _gated(circuit: Circuit, truth: Tensor, x: Tensor) -> Tensor:
    """x where the Boolean is true, and else 0, even where x is undefined."""
    return multiply(circuit, truth, x) if truth.is_constant or x.is_constant else circuit.product(truth, x, gate=True)


def _where(call: Call) -> Value:
    circuit, truth = call.circuit, call.tensor(0)
    return circuit.added(_gated(circuit, truth, call.tensor(1)), _gated(circuit, _TRUE - truth, call.tensor(2)))


def _comparison(*truths: int) -> Operator:
    """From its truth where the first input is below, at and above the second."""
    table = Table.step(*truths)
    return _binary(lambda circuit, left, right: circuit.activated(circuit.added(left, -right), table))


OPERATORS: dict[str, Operator] = {
    "Add": _binary(Circuit.added),
    "Sub": _binary(lambda circuit, left, right: circuit.added(left, -right)),
    "Mul": _binary(multiply),
    "Div": _binary(_divide),
    "Pow": _binary(_power),
    "Neg": lambda call: -call.tensor(0),
    "Sum": lambda call: reduce(call.circuit.added, call.tensors()),
    "Where": _where,
    "Equal": _comparison(0, 1, 0),
    "Less": _comparison(1, 0, 0),
    "LessOrEqual": _comparison(1, 1, 0),
    "Greater": _comparison(0, 0, 1),
    "GreaterOrEqual": _comparison(0, 1, 1),
    "Not": lambda call: _TRUE - call.tensor(0),
    "And": _binary(_gated),
    "Or": _binary(lambda circuit, left, right: _TRUE - _gated(circuit, _TRUE - left, _TRUE - right)),
    "Xor": _comparison(1, 0, 1),
}
