"""The operators of arithmetic and logic, entry by entry. A Boolean is 0 or 1."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.formulas.sympy_nodes import MAX_POWER
from exactcomp.core.numbers import ONE
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.exact_arrays import reciprocals
from exactcomp.formats.onnx.operators.call import Call, Operator, Value, shared
from exactcomp.formats.onnx.tensor import Tensor, finite, pooled

_TRUE = Tensor.of_constant(np.ones(()))


def _binary(apply: Callable[[DagBuilder, Tensor, Tensor], Tensor]) -> Operator:
    return lambda call: apply(call.builder, call.extended(0), call.extended(1))


def multiply(builder: DagBuilder, left: Tensor, right: Tensor) -> Tensor:
    if finite(right).is_constant:
        return builder.scaled(finite(left), right.constant_part)
    return builder.scaled(right, left.constant_part) if finite(left).is_constant else builder.product(left, right)


def _divide(builder: DagBuilder, left: Tensor, right: Tensor) -> Tensor:
    if not finite(right).is_constant:
        return multiply(builder, left, builder.activated(right, SmoothFunction("power", -ONE)))
    if (right.bias == 0).any():
        raise InputError("its divisor is 0")
    return builder.scaled(finite(left), reciprocals(right.constant_part))


def _remainder(call: Call) -> Value:
    x = call.settled(0)
    quotient = call.apply("Div", x, call.value(1), settle=True)
    if call.attributes["fmod"]:  # the quotient is rounded toward 0
        whole = call.apply("Floor", call.apply("Relu", quotient))
        whole = call.apply("Add", whole, call.apply("Ceil", call.apply("Min", quotient, 0.0)))
    else:
        whole = call.apply("Floor", quotient)
    return call.apply("Sub", x, call.apply("Mul", whole, call.value(1)))


def _sum(call: Call) -> Tensor:
    return reduce(call.builder.added, call.tensors())


def _power(builder: DagBuilder, base: Tensor, exponents: Tensor) -> Tensor:
    finite(base)
    if not finite(exponents).is_constant or (exponent := shared(exponents.bias)) is None:
        raise InputError("its exponent varies; expected one constant")
    if abs(exponent) > MAX_POWER:
        raise LimitError(f"its exponent is past the limit of {MAX_POWER:,}")
    base = base.broadcast(np.broadcast_shapes(base.shape, exponents.shape))
    if exponent < 0 or exponent.denominator != 1:
        return builder.activated(base, SmoothFunction("power", exponent))
    result = Tensor.of_constant(np.ones(base.shape))
    base = builder.settled(base)
    for digit in bin(int(exponent))[2:]:
        result = multiply(builder, result, result)
        result = multiply(builder, result, base) if digit == "1" else result
    return result


def _gated(builder: DagBuilder, truth: Tensor, x: Tensor) -> Tensor:
    """x where the Boolean is true, and else 0, even where x is undefined."""
    return multiply(builder, truth, x) if truth.is_constant or x.is_constant else builder.product(truth, x, gate=True)


def _where(call: Call) -> Value:
    builder = call.builder
    truth, chosen, otherwise = (call.extended(place) for place in range(3))
    if truth.is_constant:
        require_size(np.broadcast_shapes(truth.shape, chosen.shape, otherwise.shape))
        whole, indices = pooled(builder.joinable([chosen, otherwise]))
        return whole.take(np.where(truth.constant_part != 0, *indices))
    return builder.added(_gated(builder, truth, call.tensor(1)), _gated(builder, _TRUE - truth, call.tensor(2)))


def _is_infinite(call: Call) -> Value:
    x = call.extended(0)
    sought = [sign for sign, name in ((-1, "detect_negative"), (1, "detect_positive")) if call.attributes[name]]
    return Tensor.of_constant(np.isin(x.infinite_signs, sought).astype(np.float64).reshape(x.shape))


def _comparison(*truths: int) -> Operator:
    """From its truth where the first input is below, at and above the second."""
    table = Table.step(*truths)
    return _binary(lambda builder, left, right: builder.activated(builder.added(left, -right), table))


OPERATORS: dict[str, Operator] = {
    "Add": _binary(DagBuilder.added),
    "Sub": _binary(lambda builder, left, right: builder.added(left, -right)),
    "Mul": _binary(multiply),
    "Div": _binary(_divide),
    "Pow": _binary(_power),
    "Mod": _remainder,
    "Neg": lambda call: -call.extended(0),
    "Sum": _sum,
    "Mean": lambda call: call.apply("Div", _sum(call), float(len(call.inputs))),
    "IsInf": _is_infinite,
    "IsNaN": lambda call: call.builder.activated(call.extended(0), Table.step(0, 0, 0)),  # undefined where its input is
    "Where": _where,
    "Equal": _comparison(0, 1, 0),
    "Less": _comparison(1, 0, 0),
    "LessOrEqual": _comparison(1, 1, 0),
    "Greater": _comparison(0, 0, 1),
    "GreaterOrEqual": _comparison(0, 1, 1),
    "Not": lambda call: _TRUE - call.tensor(0),
    "And": _binary(_gated),
    "Or": _binary(lambda builder, left, right: _TRUE - _gated(builder, _TRUE - left, _TRUE - right)),
    "Xor": _comparison(1, 0, 1),
}
