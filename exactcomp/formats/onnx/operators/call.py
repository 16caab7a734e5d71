"""One node of a graph, as an operator sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol, TypeAlias

import numpy as np
import onnx
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.affine_map import Exact, as_floats, as_rationals
from exactcomp.core.errors import InputError
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx import standard
from exactcomp.formats.onnx.dag_builder import DagBuilder
from exactcomp.formats.onnx.tensor import Tensor, finite, pooled

ROUNDED = "arithmetic on constants was done in their type, {}, as in a runtime, and may have rounded them"
_APPLIED_OPSET = 19

Value: TypeAlias = Tensor | NDArray[Any]
"""A constant is an array, and anything that depends on the inputs a `Tensor`."""


@dataclass
class Items:
    """What ONNX calls a sequence."""

    values: list[Value]


Held: TypeAlias = Value | Items
Results: TypeAlias = Held | list[Held] | list[Held | None]
"""One output or several. One that is None, or left off at the end, is one that we do not read."""


class Runner(Protocol):
    """Runs other nodes and graphs for an operator."""

    def results(self, node: onnx.NodeProto, inputs: list[Held | None], opset: int) -> list[Held | None]: ...

    def inside(
        self, graph: onnx.GraphProto, inputs: Sequence[Held | None], opsets: Mapping[str, int] | None = None
    ) -> list[Held]: ...


@dataclass
class Call:
    """`attributes` has the defaults of the model's opset filled in. An omitted input is None."""

    scope: Runner
    builder: DagBuilder
    node: onnx.NodeProto
    name: str
    opset: int
    inputs: list[Held | None]
    attributes: dict[str, Any]

    @property
    def is_constant(self) -> bool:
        return all(value is None or isinstance(value, np.ndarray) for value in self.inputs)

    def has(self, place: int) -> bool:
        return place < len(self.inputs) and self.inputs[place] is not None

    def value(self, place: int) -> Value:
        if place >= len(self.inputs) or (value := self.inputs[place]) is None:
            raise InputError(f"its input {place + 1} is missing")
        if isinstance(value, Items):
            raise InputError(f"its input {place + 1} is a sequence; expected a tensor")
        return value

    def extended(self, place: int) -> Tensor:
        """An input that may have infinite entries."""
        return as_tensor(self.value(place))

    def tensor(self, place: int) -> Tensor:
        return finite(self.extended(place))

    def tensors(self) -> list[Tensor]:
        """All inputs, which may have infinite entries."""
        return self.builder.joinable([self.extended(place) for place in range(len(self.inputs))])

    def settled(self, place: int) -> Value:
        """An input in a form that is cheap to read several times."""
        value = self.value(place)
        return self.builder.settled(value) if isinstance(value, Tensor) else value

    def arrays(self, given: Mapping[int, NDArray[Any]] | None = None) -> list[NDArray[Any] | None]:
        """All inputs, which must be constants unless an array is given in their place."""
        return [
            given[place] if given and place in given else self.array(place) if self.has(place) else None
            for place in range(len(self.inputs))
        ]

    def array(self, place: int) -> NDArray[Any]:
        value = self.value(place)
        if isinstance(value, Tensor):
            raise InputError(f"its input {place + 1} depends on the model's input; expected a constant")
        return value

    def constant(self, place: int) -> Exact:
        return exact(self.array(place))

    def setting(self, name: str, place: int, default: Any = None) -> Any:
        """What older opsets give as an attribute and newer ones as an input."""
        return self.array(place) if self.has(place) else self.attributes.get(name, default)

    def integers(self, name: str, place: int) -> list[int]:
        """A `setting` that is a list of whole numbers; empty if it is not given."""
        return [int(entry) for entry in np.ravel(self.setting(name, place, []))]

    def apply(self, name: str, *inputs: Any, settle: bool = False, **attributes: Any) -> Value:
        """The first output of another operator. Numbers and lists are constants, and all floats count as 64-bit."""
        values: list[Held | None] = [widened(x if isinstance(x, Tensor) else np.asarray(x)) for x in inputs]
        node = onnx.helper.make_node(name, [f"input {i}" for i in range(len(values))], ["output"], **attributes)
        result = self.scope.results(node, values, _APPLIED_OPSET)[0]
        assert isinstance(result, Tensor | np.ndarray)
        return self.builder.settled(result) if settle and isinstance(result, Tensor) else result

    def by_definition(self) -> list[Held]:
        """The outputs of the graph by which the standard defines the operator."""
        inputs = [widened(self.value(place)) if self.has(place) else None for place in range(len(self.inputs))]
        opset = self.opset
        if self.name.startswith("Reduce"):  # these have definitions from opset 18 on, where the axes are an input
            opset = 18
            inputs = [inputs[0], np.array(self.integers("axes", 1), np.int64)]
        if (found := standard.definition(self.node, opset, inputs)) is None:
            raise InputError("exactcomp reads this operator only on constants")
        graph, opsets = found
        return self.scope.inside(graph, inputs + [None] * (len(graph.input) - len(inputs)), opsets)


Operator: TypeAlias = Callable[[Call], Results]


@cache
def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def widened(value: Any) -> Any:
    """The value with its floats, if it holds such, as 64-bit floats."""
    if value is None or not is_float(value.dtype):
        return value
    return replace(value, dtype=np.dtype(np.float64)) if isinstance(value, Tensor) else value.astype(np.float64)


def as_tensor(value: Value) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if not is_float(value.dtype):
        return Tensor.of_constant(exact(value))
    with np.errstate(invalid="ignore"):
        floats = value.astype(np.float64, order="C", copy=False)
    if np.isfinite(floats).all():
        return Tensor.of_constant(floats)
    is_infinite = np.isinf(floats)
    return Tensor.of_constant(exact(np.where(is_infinite, 0, floats))).with_infinite(np.sign(floats) * is_infinite)


def in_type(constant: Value, dtype: np.dtype[Any], notes: list[str]) -> NDArray[Any]:
    """The constant as an array of that type, with a note if that rounds it."""
    if isinstance(constant, Tensor):
        signs = constant.infinite_signs.reshape(constant.shape)
        array = constant.constant_part
        constant = np.where(signs, np.copysign(np.inf, signs), as_floats(array)) if signs.any() else array
    if constant.dtype == dtype:
        return constant
    with np.errstate(all="ignore"):
        result: NDArray[Any] = (as_floats(constant) if is_float(dtype) else constant).astype(dtype)
    if is_float(dtype) and (result.astype(np.float64) != constant).any():
        notes.append(ROUNDED.format(dtype.name))
    return result


def exact(constant: Any) -> Exact:
    array = np.asarray(constant)
    if array.dtype == object:
        return array
    with np.errstate(invalid="ignore"):
        floats = array.astype(np.float64, order="C", copy=False)
    if not np.isfinite(floats).all():
        raise InputError("a weight is NaN or infinite; expected finite numbers")
    if array.dtype.kind in "iu" and (np.abs(floats) >= 2**53).any():  # such as the open end of a slice
        return np.fromiter(as_rationals(array.ravel()), object, array.size).reshape(array.shape)
    return floats


def number(constant: Any) -> mpq:
    return as_rationals(exact(constant).reshape(1))[0]


def shared(values: Exact) -> mpq | None:
    """The one number that all entries are, if there is one."""
    flat = values.ravel()
    return as_rationals(flat[:1])[0] if flat.size and (flat == flat[0]).all() else None


def rearranged(value: Value, move: Callable[[NDArray[Any]], Any]) -> Value:
    """Apply a NumPy function that only moves entries."""
    if isinstance(value, Tensor):
        return value.take(np.asarray(move(value.index)))
    return np.asarray(move(value))


def picked(value: Value, places: NDArray[Any], axis: int) -> Value:
    require_size([value.size // max(value.shape[axis], 1), places.size])
    return rearranged(value, lambda x: np.take(x, places, axis))


def concatenated(builder: DagBuilder, values: Sequence[Value], axis: int) -> Value:
    if not values:
        raise InputError("it has no tensors to join")
    require_size([sum(value.size for value in values)])
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    if len(arrays) == len(values):
        return np.concatenate(arrays, axis)
    whole, indices = pooled(builder.joinable([*map(as_tensor, values)]))
    return replace(whole.take(np.concatenate(indices, axis)), dtype=values[0].dtype)


def stacked(builder: DagBuilder, values: Sequence[Any], axis: int = 0) -> Value:
    return concatenated(builder, [rearranged(value, lambda x: np.expand_dims(x, axis)) for value in values], axis)


def along(value: Any, axis: int, rank: int) -> Any:
    """The value with axes added, so that its first lines up with `axis` of a tensor of that rank."""
    return rearranged(value, lambda x: x.reshape(x.shape + (1,) * (rank - axis - x.ndim)))
