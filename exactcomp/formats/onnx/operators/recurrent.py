"""The plain recurrent layer, written out step by step. With Relu it is piecewise linear."""

import numpy as np

from exactcomp.core.errors import InputError
from exactcomp.formats.onnx.operators.call import Call, Held, Operator, Value, picked, rearranged, stacked

_STEPS = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}


def _states(call: Call, x: Value, first: Value | None, direction: int, step: int) -> list[Value]:
    """The state after each step in one direction, in the order in which they are computed."""
    activation = call.attributes["activations"][direction].decode()
    if activation not in ("Relu", "Tanh", "Sigmoid"):
        raise InputError(f"its activation is {activation!r}; expected Relu, Tanh or Sigmoid")
    weights, recurrence = (call.array(place)[direction] for place in (1, 2))
    bias, recurrent_bias = np.split(call.array(3)[direction], 2) if call.has(3) else (0.0, 0.0)
    states = [np.zeros((x.shape[1], len(weights))) if first is None else picked(first, np.array(direction), 0)]
    for time in range(x.shape[0])[::step]:
        total = call.apply("Gemm", picked(x, np.array(time), 0), weights, bias, transB=1)
        total = call.apply("Add", total, call.apply("Gemm", states[-1], recurrence, recurrent_bias, transB=1))
        if "clip" in call.attributes:
            total = call.apply("Clip", total, -call.attributes["clip"], call.attributes["clip"])
        states.append(call.apply(activation, total))
    return states[1:]


def _rnn(call: Call) -> list[Held]:
    is_batch_first = call.attributes.get("layout")

    def time_first(value: Value) -> Value:
        return rearranged(value, lambda x: x.swapaxes(0, 1)) if is_batch_first else value

    x = time_first(call.settled(0))
    if call.has(4) and (call.array(4) != x.shape[0]).any():
        raise InputError("its sequences have different lengths")
    first = time_first(call.value(5)) if call.has(5) else None
    steps = _STEPS[call.attributes["direction"]]
    runs = [_states(call, x, first, direction, step) for direction, step in enumerate(steps)]
    every = stacked(
        call.builder, [stacked(call.builder, states[::step]) for states, step in zip(runs, steps, strict=True)], 1
    )
    if is_batch_first:
        every = rearranged(every, lambda y: y.transpose(2, 0, 1, 3))
    return [every, time_first(stacked(call.builder, [states[-1] for states in runs]))]


OPERATORS: dict[str, Operator] = {"RNN": _rnn}
