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
_FOR_CORNERS = "for the vectors of lower and upper ends write ec.box(lower, upper)"


def box(lower: Any, upper: Any) -> BoxLike:
    """The box of the points x with lower ≤ x ≤ upper in each coordinate.

    Parameters
    ----------
    lower, upper : array_like
        The ends for each input. An array of several axes is flattened in C order, as the inputs of a network are.
        A single number stands for every input.

    Returns
    -------
    tuple
        A pair (low, high) for each input, which every measure takes as its box.

    Raises
    ------
    InputError
        If the sizes differ, an end is not a finite number, or a lower end is above its upper end.

    Examples
    --------
    >>> import exactcomp as ec
    >>> centre = np.array([1, 2])
    >>> ec.maximum(ec.factor("x - y"), ec.box(centre - 0.25, centre + 0.25)).value
    -1/2
    """
    lows = np.array(lower, dtype=object)
    highs = np.array(upper, dtype=object)
    if not lows.ndim and not highs.ndim:
        return _interval((lows.item(), highs.item()))
    if not lows.ndim or not highs.ndim:
        lows, highs = np.broadcast_arrays(lows, highs)
    if lows.size != highs.size or not lows.size:
        raise InputError(f"lower has {lows.size} entries and upper has {highs.size}; expected one of each for an input")
    if lows.squeeze().shape != highs.squeeze().shape:
        raise InputError(f"lower has the shape {lows.shape} and upper has {highs.shape}; expected the same")
    return tuple(map(_interval, zip(lows.flat, highs.flat, strict=True)))


def as_box(box: BoxLike, input_size: int) -> Box:
    """Check a user's box against the number of inputs."""
    if not isinstance(box, _SEQUENCES) or getattr(box, "ndim", 1) == 0 or len(box) == 0:
        raise InputError(f"box is {quote(box)}; expected (low, high), or one such pair for each input")
    if not isinstance(box[0], _SEQUENCES):
        return (_interval(box),) * input_size
    if len(box) != input_size:
        hint = f"; {_FOR_CORNERS}" if len(box) == 2 else ""
        raise InputError(f"box has {len(box)} interval(s); expected one for each of the {input_size} input(s){hint}")
    if input_size == 2 and isinstance(box, tuple) and any(isinstance(part, list | np.ndarray) for part in box):
        raise InputError(
            f"box is {quote(box)}, which is ambiguous with two inputs: {_FOR_CORNERS}, "
            "and for one interval of each input a list, [(low, high), (low, high)]"
        )
    return tuple(_interval(pair) for pair in box)


def _interval(pair: Any) -> tuple[mpq, mpq]:
    if not isinstance(pair, _SEQUENCES) or len(pair) != 2:
        raise InputError(f"box holds {quote(pair)}; expected a pair (low, high)")
    low = rational(pair[0], "the low end of the box")
    high = rational(pair[1], "the high end of the box")
    if low > high:
        raise InputError(f"box is reversed: it runs from {short_text(low)} to {short_text(high)}; expected low ≤ high")
    return low, high
