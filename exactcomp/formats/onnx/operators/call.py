"""One node of a graph, as an operator sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.affine_map import Exact, as_floats, as_rationals
from exactcomp.core.errors import InputError
from exactcomp.formats.onnx.circuit import Circuit
from exactcomp.formats.onnx.tensor import Tensor

Value: TypeAlias = Tensor | NDArray[Any]
"""A constant is an array, and anything that depends on the inputs a `Tensor`."""


@dataclass
class Call:
    """`attributes` has the defaults of the model's opset filled in. An omitted input is None."""

    circuit: Circuit
    opset: int
    inputs: list[Value | None]
    attributes: dict[str, Any]
    output_count: int

    def has(self, place: int) -> bool:
        return place < len(self.inputs) and self.inputs[place] is not None

    def value(self, place: int) -> Value:
        if place >= len(self.inputs) or (value := self.inputs[place]) is None:
            raise InputError(f"its input {place + 1} is missing")
        return value

    def tensor(self, place: int) -> Tensor:
        value = self.value(place)
        return value if isinstance(value, Tensor) else Tensor.of_constant(exact(value))

    def tensors(self) -> list[Tensor]:
        return self.circuit.joinable([self.tensor(place) for place in range(len(self.inputs))])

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


Operator: TypeAlias = Callable[[Call], Value | list[Value]]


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


def rounded(constant: NDArray[Any]) -> NDArray[Any]:
    return as_floats(constant) if constant.dtype == object else constant


def rearranged(value: Value, move: Callable[[NDArray[Any]], Any]) -> Value:
    """Apply a NumPy function that only moves entries."""
    if isinstance(value, Tensor):
        return value.take(np.asarray(move(value.index)))
    return np.asarray(move(value))


def along(value: Any, axis: int, rank: int) -> Any:
    """The value with axes added, so that its first lines up with `axis` of a tensor of that rank."""
    return rearranged(value, lambda x: x.reshape(x.shape + (1,) * (rank - axis - x.ndim)))
