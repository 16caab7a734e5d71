"""The compositions of hat sums F_a of Definition 4.1."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, islice
from operator import index
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Tabulated
from exactcomp.core.numbers import ONE, count
from exactcomp.core.rational_array import LIMIT, RationalArray
from exactcomp.core.table import Table

MAX_SUPPORT = 10**7
Support = tuple[int, ...]
Supports = Iterable[Iterable[int]]


def element(m: int, supports: Supports) -> Composition:
    """The function F_a of Definition 4.1: a composition of sums of hats, one sum for each support.

    A support lists the j in 1, …, m whose interval [(j − 1)/m, j/m] carries a hat of height 1.

    Parameters
    ----------
    m : int
        The number of places for a hat.
    supports : list of lists of int
        One support for each layer, the innermost first.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If a support is not a set of indices from 1 to m.
    LimitError
        If a support has more than 10⁷ indices.

    Examples
    --------
    >>> F = element(4, [[1, 3], [2]])
    >>> F("3/64"), F("1/8")
    (1, 0)
    """
    m = count(m, "m", 1)
    layers = checked_supports(m, supports)
    distinct = list(dict.fromkeys(layers))
    factors = dict(zip(distinct, map(Tabulated, _hat_tables(m, distinct)), strict=True))
    return Composition.from_factors([factors[layer] for layer in layers])


def checked_supports(m: int, supports: Supports) -> list[Support]:
    """A user's supports as increasing tuples of ints."""
    iterable = isinstance(supports, Iterable) and not isinstance(supports, str)
    layers = [_checked_support(m, support, position) for position, support in enumerate(supports if iterable else ())]
    if not layers:
        raise InputError(f"supports is {quote(supports)}; expected a list with one list of indices for each layer")
    return layers


def _checked_support(m: int, support: Any, position: int) -> Support:
    try:
        listed = support.tolist() if isinstance(support, np.ndarray) else support
        indices = tuple(sorted(map(index, islice(listed, MAX_SUPPORT + 1))))
    except TypeError:
        raise InputError(f"supports[{position}] is {quote(support)}; expected a list of whole numbers") from None
    if len(indices) > MAX_SUPPORT:
        raise LimitError(f"supports[{position}] is {quote(support)}; the limit is {MAX_SUPPORT:,} hats a layer")
    if indices and (indices[0] < 1 or indices[-1] > m or len(set(indices)) < len(indices)):
        raise InputError(
            f"supports[{position}] is {quote(support)}; expected distinct indices from 1 to m = {quote(m)}, "
            "the positions of the ones in the binary vector"
        )
    return indices


def _hat_tables(m: int, layers: Sequence[Support]) -> list[Table]:
    """The table of each layer's hat sum. They are cut from common arrays, as NumPy's cost lies in the calls."""
    ends = list(accumulate(map(len, layers)))
    small = 2 * m < LIMIT
    right = 2 * np.fromiter(chain.from_iterable(layers), np.int64 if small else object, ends[-1])
    # A row for each hat: its left foot, peak and right foot in units of 1/(2m), and the cell that follows each.
    kept = np.ones((len(right), 3), dtype=bool)
    kept[:-1, 2] = right[1:] - right[:-1] != 2
    kept[[end - 1 for end in ends if end], 2] = True
    hat, corner = kept.nonzero()
    knots = right[hat] + (corner - 2)
    values = corner & 1
    # Every table begins and ends with a zero cell, so neighbours share that entry.
    slopes = np.zeros(len(knots) + 1, np.int64)
    offsets = np.zeros(len(knots) + 1, knots.dtype)
    slopes[1:] = _SLOPE_AFTER[corner]
    offsets[1:] = values - slopes[1:] * knots
    step = mpq(1, 2 * m)
    steepness = mpq(2 * m)
    bound = 2 * m if small else None
    if not small:
        knots = knots * step
        offsets = offsets * ONE
    tables = []
    start = 0
    for stop in hat.searchsorted(ends).tolist():
        table = Table(
            RationalArray(knots[start:stop], step if small else ONE, bound),
            RationalArray(slopes[start : stop + 1], steepness, 1),
            RationalArray(offsets[start : stop + 1], ONE, bound),
            RationalArray(values[start:stop], ONE, 1),
        )
        table.is_continuous = True
        tables.append(table)
        start = stop
    return tables


_SLOPE_AFTER: NDArray[np.int64] = np.array([1, -1, 0], dtype=np.int64)
