"""How a file format reaches `ec.to_network`, which needs the engines and so lies above it. See `display`."""

from collections.abc import Callable
from typing import Any

_convert: Callable[[Any], Any]


def register_converter(convert: Callable[[Any], Any]) -> None:
    """Set the function that gives the plain ReLU network of a composition."""
    global _convert
    _convert = convert


def converted(F: Any) -> Any:
    """The plain ReLU network of a composition."""
    return _convert(F)
