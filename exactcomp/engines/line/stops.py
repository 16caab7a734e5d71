"""The points at which segments begin, meet knots and end, in order along each segment."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import LIMIT, Indices, RationalArray, concatenate
from exactcomp.engines.line.grouping import ragged_range, ranks, sorted_labels


class Cuts(NamedTuple):
    """The knots that the lookups' arguments meet. `owners` number the pairs of a lookup and a segment, row by row."""

    arguments: RationalArray
    knots: RationalArray
    owners: Indices
    signs: Indices
    first_cells: Indices
    """For each lookup and segment: its first cell, less the moves on earlier segments."""

    @staticmethod
    def of(knots: RationalArray, arguments: RationalArray, first: Indices, turns: Indices) -> "Cuts":
        """From each argument's first cell, and the signed number of knots that it passes."""
        owners, passed = ragged_range(np.abs(turns).ravel())
        signs = np.sign(turns).ravel()[owners]
        met = first.ravel()[owners] + np.where(signs > 0, passed, ~passed)
        return Cuts(arguments, knots[met], owners, signs, first + turns - turns.cumsum(axis=1))


def _sorting_keys(parents: Indices, times: RationalArray) -> NDArray[Any]:
    """Rows that order stops by their segment, and then by t."""
    entries = ranks(times.entries)
    bound = len(parents) if times.bound is None else times.bound
    if len(parents) * (bound + 1) < LIMIT:
        return np.asarray(parents * (bound + 1) + entries)[None]
    return np.array([entries, parents])


class Stops:
    """`parents` gives the segment of each stop, and `cells` for each lookup the cell that follows it."""

    def __init__(self, count: int, cuts: Cuts | None) -> None:
        self.count = count
        self.cuts = cuts
        ends = np.arange(2 * count)
        if cuts is None:
            self.parents = ends >> 1
            self.order = ends
            return
        parents = np.concatenate([cuts.owners % count, ends >> 1])
        if self.has_one_lookup:
            # Its cuts are in order already, so t need not be worked out.
            places = np.concatenate([np.arange(len(cuts.owners)), (ends & 1) * len(parents) - 1])
            keys = (parents * (len(parents) + 1) + places)[None]
        else:
            keys = _sorting_keys(parents, self._unordered_times)
        position, self.order = sorted_labels(keys)
        self.parents = parents[self.order]
        moves = np.zeros((len(cuts.arguments), len(self.order)), dtype=np.intp)
        moves[cuts.owners // count, position[: len(cuts.owners)]] = cuts.signs
        self.cells = moves.cumsum(axis=1) + cuts.first_cells.take(self.parents, 1)

    @property
    def has_one_lookup(self) -> bool:
        return self.cuts is not None and len(self.cuts.arguments) == 1

    @property
    def times_are_long(self) -> bool:
        """Whether values at the stops are likely to overflow machine integers."""
        return (self._unordered_times.bound or LIMIT) > 2**31

    @cached_property
    def _changes(self) -> RationalArray:
        assert self.cuts is not None
        return self.cuts.arguments.difference()

    @cached_property
    def _unordered_times(self) -> RationalArray:
        at_ends = RationalArray(np.arange(2 * self.count) & 1, ONE, 1)
        if self.cuts is None:
            return at_ends
        arguments, knots, owners, _, _ = self.cuts
        times = concatenate([(knots - arguments[:, 0].picked(owners)) / self._changes.picked(owners), at_ends])
        # No time exceeds the last, which is 1. The tight bound spares later steps a reduction.
        return times if times.bound is None else RationalArray(times.entries, times.unit, times.entries.item(-1))

    @cached_property
    def times(self) -> RationalArray:
        return self._unordered_times[self.order]

    def along(self, ends: RationalArray, changes: RationalArray | None = None) -> RationalArray:
        """Rows of affine functions, given at the ends of the segments, at the stops."""
        changes = ends.difference() if changes is None else changes
        if ends.bound is not None or self.cuts is None:
            return ends[:, 0].take(self.parents) + changes.take(self.parents) * self.times
        cut = self.cuts.owners % self.count
        return self._in_order(ends[:, 0].take(cut) + changes.take(cut) * self._unordered_times[: len(cut)], ends)

    def _in_order(self, at_cuts: RationalArray, ends: RationalArray) -> RationalArray:
        """Rows of values at the stops. The ends keep their objects, so long numbers are not worked out again."""
        at_ends = RationalArray(ends.entries.transpose(0, 2, 1).reshape(len(ends), -1), ends.unit, ends.bound)
        return concatenate([at_cuts, at_ends], axis=1).take(self.order)

    @cached_property
    def arguments(self) -> RationalArray:
        """The lookups' arguments at the stops."""
        assert self.cuts is not None
        arguments, knots, owners, _, _ = self.cuts
        if self.has_one_lookup:
            return self._in_order(knots[None], arguments)
        if arguments.bound is not None:
            return self.along(arguments, self._changes)
        # At its own cuts a lookup's argument is the knot.
        rows, cuts = (np.arange(len(arguments))[:, None] != owners // self.count).nonzero()
        places = rows * self.count + owners[cuts] % self.count
        at_cuts = knots.big()[None].repeat(len(arguments), 0)
        moved = self._changes.picked(places) * RationalArray(self._unordered_times.big()[cuts])
        at_cuts[rows, cuts] = (arguments[:, 0].picked(places) + moved).entries
        return self._in_order(RationalArray(at_cuts), arguments)
