"""Boxes: one closed interval for each input."""

from typing import Any, TypeAlias

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import rational

Box: TypeAlias = tuple[tuple[mpq, mpq], ...]
Point: TypeAlias = tuple[mpq, ...]
BoxLike: TypeAlias = Any
"""(low, high) for every input, or a list of such pairs."""

_SEQUENCES = (tuple, list, np.ndarray, sympy.Tuple)


def as_box(box: BoxLike, input_size: int) -> Box:
    """Check a user's box against the number of inputs."""
    if not isinstance(box, _SEQUENCES) or getattr(box, "ndim", 1) == 0 or len(box) == 0:
        raise InputError(f"box is {quote(box)}; expected (low, high), or one such pair for each input")
    if not isinstance(box[0], _SEQUENCES):
        return (_interval(box),) * input_size
    if len(box) != input_size:
        raise InputError(f"box has {len(box)} interval(s); expected one for each of the {input_size} input(s)")
    return tuple(_interval(pair) for pair in box)


def _interval(pair: Any) -> tuple[mpq, mpq]:
    if not isinstance(pair, _SEQUENCES) or len(pair) != 2:
        raise InputError(f"box holds {quote(pair)}; expected a pair (low, high)")
    low, high = rational(pair[0], "the low end of the box"), rational(pair[1], "the high end of the box")
    if low > high:
        raise InputError(f"box is reversed: it runs from {short_text(low)} to {short_text(high)}; expected low ≤ high")
    return low, high
