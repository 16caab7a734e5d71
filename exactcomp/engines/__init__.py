"""The algorithms. Each engine works on a `Program` and a domain on which no input is fixed, and knows no lemma.

A *table* is a piecewise-linear function of one variable, such as a ReLU, and its *knots* are its breakpoints. It may
jump there. A *gate* is a product that is 0 wherever its first factor is, as in a branch of a Piecewise.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Answer: TypeAlias = Callable[..., Any]
"""`measures.dispatch.answer`, which a route that delegates is given, to ask questions about simpler programs."""
