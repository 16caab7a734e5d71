"""Branches, loops and sequences whose course does not depend on the model's input. They are written out."""

from typing import Any

import numpy as np

from exactcomp.core.errors import InputError
from exactcomp.formats.onnx.operators.call import Call, Held, Items, Operator, Value, concatenated, picked, stacked


def _is_true(condition: Held | None) -> bool:
    if not isinstance(condition, np.ndarray):
        raise InputError("its condition depends on the model's input; expected a constant")
    return bool(condition.item())


def _if(call: Call) -> list[Held]:
    return call.scope.inside(call.attributes["then_branch" if _is_true(call.value(0)) else "else_branch"], [])


def _loop(call: Call) -> list[Held]:
    body = call.attributes["body"]
    most = call.array(0).item() if call.has(0) else np.inf
    condition: Held = call.array(1) if call.has(1) else np.array(True)
    state: list[Any] = call.inputs[2:]
    rounds: list[list[Held]] = []
    while len(rounds) < most and (not call.has(1) or _is_true(condition)):
        condition, *results = call.scope.inside(body, [np.array(len(rounds), np.int64), condition, *state])
        if not call.has(1) and not _is_true(condition):
            raise InputError("it has no condition, yet its body asks to stop; runtimes differ on that")
        rounds.append(results[len(state) :])
        state = results[: len(state)]
    return state + [stacked(call.builder, values) for values in zip(*rounds, strict=True)]


def _scan(call: Call) -> list[Held]:
    if call.opset < 9:
        raise InputError("it has a batch axis, as in opset 8; expected opset 9 or later")
    count = call.attributes["num_scan_inputs"]
    state: list[Any] = call.inputs[:-count]

    def way(side: str, place: int) -> tuple[int, int]:
        """The axis of a scanned input or output, and its direction as a step."""
        axes, directions = (call.attributes.get(f"scan_{side}_{key}") for key in ("axes", "directions"))
        return axes[place] if axes else 0, -1 if directions and directions[place] else 1

    scanned = []
    for place in range(count):
        value = call.value(len(state) + place)
        axis, step = way("input", place)
        scanned.append([picked(value, np.array(time), axis) for time in range(value.shape[axis])[::step]])
    rounds = []
    for entries in zip(*scanned, strict=True):
        results = call.scope.inside(call.attributes["body"], [*state, *entries])
        rounds.append(results[len(state) :])
        state = results[: len(state)]
    for place, values in enumerate(zip(*rounds, strict=True)):
        axis, step = way("output", place)
        state.append(stacked(call.builder, values[::step], axis))
    return state


def _items(call: Call) -> list[Value]:
    if not isinstance(items := call.inputs[0], Items):
        raise InputError("its first input is not a sequence")
    return list(items.values)


def _split_to_sequence(call: Call) -> Items:
    value = call.value(0)
    axis = call.attributes["axis"]
    places = np.arange(value.shape[axis])
    split = call.array(1) if call.has(1) else np.array(1)
    if (split < (split.ndim == 0)).any() or (split.ndim and split.sum() != len(places)):
        raise InputError(f"it splits {len(places)} entries into parts of {split.tolist()}")
    parts = np.split(places, np.cumsum(split)[:-1] if split.ndim else places[split::split])
    keeps = call.has(1) or call.attributes["keepdims"]
    return Items([picked(value, part if keeps else part.squeeze(), axis) for part in parts])


def _insert(call: Call) -> Items:
    values = _items(call)
    values.insert(call.array(2).item() if call.has(2) else len(values), call.value(1))
    return Items(values)


def _erase(call: Call) -> Items:
    values = _items(call)
    del values[call.array(1).item() if call.has(1) else -1]
    return Items(values)


def _concat_from_sequence(call: Call) -> Value:
    return (stacked if call.attributes["new_axis"] else concatenated)(
        call.builder, _items(call), call.attributes["axis"]
    )


OPERATORS: dict[str, Operator] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceEmpty": lambda call: Items([]),
    "SequenceConstruct": lambda call: Items([call.value(place) for place in range(len(call.inputs))]),
    "SequenceAt": lambda call: _items(call)[call.array(1).item()],
    "SequenceLength": lambda call: np.array(len(_items(call)), np.int64),
    "SequenceInsert": _insert,
    "SequenceErase": _erase,
    "SplitToSequence": _split_to_sequence,
    "ConcatFromSequence": _concat_from_sequence,
}
