"""The algorithms. Each engine works on a `Program` and a box with no held input, and knows no lemma."""

from collections.abc import Callable
from typing import Any, TypeAlias

Answer: TypeAlias = Callable[..., Any]
"""`measures.dispatch.answer`, which a route that delegates is given, to ask questions about simpler programs."""
