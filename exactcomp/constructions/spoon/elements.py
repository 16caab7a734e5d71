"""The compositions of hat sums F_a of Definition 4.1."""

from collections.abc import Iterable, Sequence
from itertools import islice
from operator import index, sub
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.caching import cached_property
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Tabulated
from exactcomp.core.numbers import ONE, ZERO, count
from exactcomp.core.rational_array import LIMIT, RationalArray
from exactcomp.core.table import Part, Table, TableLists

MAX_SUPPORT = 10**7
_SLOPE_AFTER = np.array([1, -1, 0], dtype=np.int64)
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
    factors = {layer: Tabulated(_HatSum(m, layer)) for layer in set(layers)}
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


class _HatSum(Table):
    """The table of a sum of hats. Each has a left foot, a peak, and a right foot that the next hat may share.

    Converting between lists and arrays would cost more than making either, so each is made from the support.
    """

    is_continuous = True

    def __init__(self, m: int, support: Support) -> None:
        self.m = m
        self.support = support
        self.knot_count = 3 * len(support) - list(map(sub, support[1:], support)).count(1)

    @cached_property
    def lists(self) -> TableLists:
        rise = mpq(2 * self.m)
        fall = -rise
        knots, slopes, offsets, values = lists = TableLists([], [ZERO], [ZERO], [])
        for j in self.support if len(self.support) < 1000 else checked(self.support, 1000):
            right = mpq(2 * j)
            left = right - 2
            if knots and offsets[-2] == left:
                del knots[-1], slopes[-1], offsets[-1], values[-1]
            knots += left / rise, (left + ONE) / rise, right / rise
            slopes += rise, fall, ZERO
            offsets += -left, right, ZERO
            values += ZERO, ONE, ZERO
        return lists

    @cached_property
    def _parts(self) -> Sequence[Part]:  # type: ignore[override]
        size = 2 * self.m
        if size >= LIMIT:
            return self.lists
        right = 2 * np.fromiter(self.support, np.int64, len(self.support))
        kept = np.ones((len(right), 3), dtype=bool)
        kept[:-1, 2] = right[1:] - right[:-1] != 2
        hat, corner = kept.nonzero()
        knots = right[hat] + (corner - 2)
        values = corner & 1
        slopes, offsets = np.zeros((2, len(knots) + 1), dtype=np.int64)
        slopes[1:] = _SLOPE_AFTER[corner]
        offsets[1:] = values - slopes[1:] * knots
        return (
            RationalArray(knots, mpq(1, size), size),
            RationalArray(slopes, mpq(size), 1),
            RationalArray(offsets, ONE, size),
            RationalArray(values, ONE, 1),
        )
