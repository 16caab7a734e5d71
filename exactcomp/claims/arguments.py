"""The arguments of an instance, as a checker gets them."""

import copy
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy

Arguments: TypeAlias = Mapping[str, Any]


class Draws(list[Any]):
    """The value of `st.data()`. It lists what the checker drew, so that a witness can show it."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def draw(self, strategy: Any, label: Any = None) -> Any:
        self.append(self.data.draw(strategy, label=label))
        return fresh(self[-1])

    __call__ = draw

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def fresh(value: Any) -> Any:
    """A copy that the checker may change, with Python's integers for NumPy's, on which 2**k overflows in silence."""
    return _mapped(value, _fresh_entry)


def _fresh_entry(value: Any) -> Any:
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, np.ndarray | sympy.Matrix | deque | bytearray):
        return copy.copy(value)
    if is_dataclass(value) and not isinstance(value, type) and not type(value).__module__.startswith("exactcomp."):
        value = copy.copy(value)
        for name, entry in getattr(value, "__dict__", {}).items():
            vars(value)[name] = fresh(entry)
    return value


def with_exact_integers(value: Any) -> Any:
    """A copy with SymPy's integers, which neither overflow nor turn into floats as k / 3 and 2**-k do."""
    return _mapped(value, _exact_entry)


def _exact_entry(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return np.array([sympy.Integer(int(entry)) for entry in value.flat], dtype=object).reshape(value.shape)
    return sympy.Integer(int(value)) if type(value) is int or isinstance(value, np.integer) else _fresh_entry(value)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple, set):
        return type(value)(_mapped(entry, change) for entry in value)
    if type(value) is dict:
        return {key: _mapped(entry, change) for key, entry in value.items()}
    return change(value)
