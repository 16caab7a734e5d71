"""The function through a list of points, as `ec.interpolant` and the reader of tables take it."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from gmpy2 import mpq

from exactcomp.core.errors import InputError
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ZERO
from exactcomp.core.table import Table, TableLists

point_at_index = "the point at index {}".format


def interpolating_table(xs: Sequence[mpq], ys: Sequence[mpq], name_of: Callable[[int], str]) -> Table:
    """The table of `interpolating_lists`."""
    lists, is_continuous = interpolating_lists(xs, ys, name_of)
    table = Table(*lists)
    table.is_continuous = is_continuous
    return table


def interpolating_lists(
    xs: Sequence[mpq], ys: Sequence[mpq], name_of: Callable[[int], str], text: Callable[[mpq], str] = short_text
) -> tuple[TableLists, bool]:
    """The interpolant over any ordered field, constant beyond its ends, and whether it is continuous.

    `name_of` says where the user finds the point at an index, and `text` writes a number.
    Where the xs rise or fall throughout, two values at one x are the limits of a jump, and the right one is its value.
    """
    order: Sequence[int] = range(len(xs))
    if xs[0] > xs[-1]:
        order = order[::-1]
    is_monotone = all(xs[before] <= xs[after] for before, after in pairwise(order))
    # For each distinct x, the points that give its left and its right limit.
    lefts: list[int] = []
    rights: list[int] = []
    for point in order if is_monotone else sorted(range(len(xs)), key=xs.__getitem__):
        if not rights or xs[point] != xs[rights[-1]]:
            lefts.append(point)
            rights.append(point)
        elif ys[point] != ys[rights[-1]]:
            if not is_monotone or lefts[-1] != rights[-1]:
                expected = "at most two values" if is_monotone else "points in the order of x, to tell its sides apart"
                raise InputError(
                    f"{name_of(point)} gives x = {text(xs[point])} the value {text(ys[point])}, and "
                    f"{name_of(rights[-1])} gives it {text(ys[rights[-1]])}; a jump needs {expected}"
                )
            rights[-1] = point
    knots = [xs[point] for point in rights]
    values = [ys[point] for point in rights]
    inner = ((ys[end] - ys[start]) / (xs[end] - xs[start]) for start, end in zip(rights[:-1], lefts[1:], strict=True))
    slopes = [ZERO, *inner, ZERO]
    offsets = [ys[lefts[0]], *(y - slope * x for x, y, slope in zip(knots, values, slopes[1:], strict=True))]
    return TableLists(knots, slopes, offsets, values), lefts == rights
