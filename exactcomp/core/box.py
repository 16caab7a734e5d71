"""Boxes: one closed interval for each input."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import INFINITIES, rational, to_sympy
from exactcomp.core.parameters import coefficient, is_coefficient

Box: TypeAlias = tuple[tuple[mpq, mpq], ...]
Point: TypeAlias = tuple[mpq, ...]
BoxLike: TypeAlias = Any
"""(low, high) for every input, or a list of such pairs. Measures also take what `domain.as_domain` does."""

_SEQUENCES = (tuple, list, np.ndarray, sympy.Tuple)
_FOR_CORNERS = "for the vectors of lower and upper ends write ec.box(lower, upper)"


def box(lower: Any, upper: Any) -> BoxLike:
    """The box of the points x with lower ≤ x ≤ upper in each coordinate.

    Parameters
    ----------
    lower, upper : array_like
        The ends for each input. An array of several axes is flattened in C order, as the inputs of a network are.
        A single number stands for every input. An end may be infinite, hold an `ec.parameter`, or be a root.

    Returns
    -------
    tuple
        A pair (low, high) for each input, which every measure takes as its box.

    Raises
    ------
    InputError
        If the sizes differ, an end is not a number, or a lower end is above its upper end.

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
        return _kept_side((lows.item(), highs.item()))
    if not lows.ndim or not highs.ndim:
        lows, highs = np.broadcast_arrays(lows, highs)
    if lows.size != highs.size or not lows.size:
        raise InputError(f"lower has {lows.size} entries and upper has {highs.size}; expected one of each for an input")
    if lows.squeeze().shape != highs.squeeze().shape:
        raise InputError(f"lower has the shape {lows.shape} and upper has {highs.shape}; expected the same")
    return tuple(map(_kept_side, zip(lows.flat, highs.flat, strict=True)))


def _kept_side(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    return written_side(pair) if any(map(is_coefficient, pair)) else as_side(pair)


def as_box(box: BoxLike, input_size: int) -> Box:
    """Check a user's bounded box against the number of inputs."""
    sides = tuple(map(as_side, pairs_of(box, input_size)))
    if not is_finite(sides):
        raise InputError(f"box is {quote(box)}; expected finite ends here")
    return sides


def is_finite(box: Iterable[tuple[mpq, mpq]]) -> bool:
    """Whether no end is infinite. An infinite end is a float."""
    return not any(isinstance(end, float) for side in box for end in side)


def pairs_of(box: BoxLike, input_size: int) -> list[Any]:
    """What a user's box gives for each input, with the numbers still unread."""
    if not isinstance(box, _SEQUENCES) or getattr(box, "ndim", 1) == 0 or len(box) == 0:
        raise InputError(
            f"box is {quote(box)}; expected (low, high), or one such pair for each input; "
            "inequalities go in ec.polyhedron"
        )
    refuse_sympy_limits([box, *box])
    if not isinstance(box[0], _SEQUENCES):
        return [box] * input_size
    if len(box) != input_size:
        hint = f"; {_FOR_CORNERS}" if len(box) == 2 else ""
        raise InputError(f"box has {len(box)} interval(s); expected one for each of the {input_size} input(s){hint}")
    if input_size == 2 and isinstance(box, tuple) and any(isinstance(part, list | np.ndarray) for part in box):
        raise InputError(
            f"box is {quote(box)}, which is ambiguous with two inputs: {_FOR_CORNERS}, "
            "and for one interval of each input a list, [(low, high), (low, high)]"
        )
    return list(box)


def as_pair(value: Any) -> Any:
    """A number as the interval that holds an input at it."""
    return value if isinstance(value, _SEQUENCES) and getattr(value, "ndim", 1) != 0 else (value, value)


def refuse_sympy_limits(values: Iterable[Any]) -> None:
    """Raise if some values are SymPy's limits of integration, such as (x, 0, y), and say how those are written here."""
    limits = [value for value in values if isinstance(value, _SEQUENCES) and _are_limits(value)]
    if not limits:
        return
    if any(_is_variable(end) for _, *ends in limits for end in ends):
        chains = (f"{low} <= {name} <= {high}" for name, low, high in limits)
        spelling = f"ec.polyhedron({', '.join(map(quote, chains))})"
    else:
        spelling = f"{{{', '.join(f'{quote(str(name))}: {quote((low, high))}' for name, low, high in limits)}}}"
    raise InputError(
        f"box holds SymPy's limits {quote(limits[0])}; write {spelling}, and give the other inputs in the same way"
    )


def _are_limits(value: Any) -> bool:
    if getattr(value, "ndim", 1) != 1 or len(value) != 3:
        return False
    return isinstance(value[0], sympy.Symbol | str) and _is_variable(value[0])


def _is_variable(value: Any) -> bool:
    """Whether it is text that begins like a name, or an expression with symbols."""
    if isinstance(value, str):
        return value[:1].isalpha() and value not in (*INFINITIES, "nan")
    return isinstance(value, sympy.Expr) and bool(value.free_symbols)


def as_side(pair: Any) -> tuple[mpq, mpq]:
    """Check a user's interval for one input. An infinite end becomes a float."""
    if not isinstance(pair, _SEQUENCES) or len(pair) != 2:
        raise InputError(f"box holds {quote(pair)}; expected a pair (low, high)")
    low = _end(pair[0], "the low end of the box")
    high = _end(pair[1], "the high end of the box")
    if low > high:
        ends = (end if isinstance(end, float) else short_text(end) for end in (low, high))
        raise InputError("box is reversed: it runs from {} to {}; expected low ≤ high".format(*ends))
    if low == math.inf or high == -math.inf:
        raise InputError(f"box holds {quote(pair)}, which has no real number; an input can be held only at one")
    return low, high


def written_side(pair: Any) -> tuple[sympy.Expr, sympy.Expr]:
    """As `as_side`, in SymPy. The ends may hold parameters and roots, and are then not compared."""
    if not (isinstance(pair, _SEQUENCES) and len(pair) == 2 and any(map(is_coefficient, pair))):
        pair = as_side(pair)
    low, high = map(_written_end, pair)
    if low is sympy.oo or high is -sympy.oo:
        raise InputError(f"box is reversed: it runs from {low} to {high}; expected low ≤ high")
    return low, high


def _written_end(value: Any) -> sympy.Expr:
    if is_coefficient(value):
        return coefficient(value, "an end of the box")
    end = _end(value, "an end of the box")
    return sympy.S(end) if isinstance(end, float) else to_sympy(end)


def _end(value: Any, name: str) -> mpq:
    if isinstance(value, int):
        return mpq(value)
    if isinstance(value, str | float | np.floating | sympy.Number) and value in INFINITIES:
        return INFINITIES[value]
    if is_coefficient(value):
        raise InputError(f"{name} is {quote(value)}; only the exact measures take a parameter or a root there")
    if _is_variable(value):
        raise InputError(
            f"{name} is {quote(value)}; expected a rational number or an infinity. "
            "For an end that depends on another input, write a polyhedron, as in ec.polyhedron('0 <= x <= y <= 1')"
        )
    return rational(value, name)
