"""The breakpoints of a step: the two ends of each segment, and the points at which a table's argument passes a knot."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.caching import cached_property
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import LIMIT, Indices, RationalArray, concatenate
from exactcomp.engines.line.grouping import ragged_range, ranks, sorted_labels


class KnotHits(NamedTuple):
    """The knots that the lookups' arguments pass, with the direction of each in `signs`.

    The entry of `owners` for a knot that a lookup passes on a segment is lookup * number of segments + segment.
    """

    arguments: RationalArray
    knots: RationalArray
    owners: Indices
    signs: Indices
    first_cells: Indices
    """For each lookup and segment: its first cell, less the sum of the signs on earlier segments."""

    @staticmethod
    def of(knots: RationalArray, arguments: RationalArray, first: Indices, passed_counts: Indices) -> "KnotHits":
        """From each argument's first cell, and the signed number of knots that it passes."""
        owners, passed = ragged_range(np.abs(passed_counts).ravel())
        signs = np.sign(passed_counts).ravel()[owners]
        met = first.ravel()[owners] + np.where(signs > 0, passed, ~passed)
        return KnotHits(arguments, knots[met], owners, signs, first + passed_counts - passed_counts.cumsum(axis=1))


def _sorting_keys(parents: Indices, times: RationalArray) -> NDArray[Any]:
    """Rows that order breakpoints by their segment, and then by t."""
    entries = ranks(times.entries)
    bound = len(parents) if times.bound is None else times.bound
    if len(parents) * (bound + 1) < LIMIT:
        return np.asarray(parents * (bound + 1) + entries)[None]
    return np.array([entries, parents])


class Breakpoints:
    """The breakpoints of `count` segments, sorted by segment and then by t, with coinciding ones merged.

    `parents` gives the segment of each, and `cells` for each lookup the cell that follows it. `order` picks them from
    the unsorted list, which has the knot hits and then the two ends of each segment.
    """

    def __init__(self, count: int, hits: KnotHits | None) -> None:
        self.count = count
        self.hits = hits
        ends = np.arange(2 * count)
        if hits is None:
            self.parents = ends >> 1
            self.order = ends
            return
        parents = np.concatenate([hits.owners % count, ends >> 1])
        if self.has_one_lookup:
            # Its hits are in order already, so t need not be worked out.
            places = np.concatenate([np.arange(len(hits.owners)), (ends & 1) * len(parents) - 1])
            keys = (parents * (len(parents) + 1) + places)[None]
        else:
            keys = _sorting_keys(parents, self._unordered_times)
        position, self.order = sorted_labels(keys)
        self.parents = parents[self.order]
        moves = np.zeros((len(hits.arguments), len(self.order)), dtype=np.intp)
        moves[hits.owners // count, position[: len(hits.owners)]] = hits.signs
        self.cells = moves.cumsum(axis=1) + hits.first_cells.take(self.parents, 1)

    @property
    def has_one_lookup(self) -> bool:
        return self.hits is not None and len(self.hits.arguments) == 1

    @property
    def times_are_long(self) -> bool:
        """Whether values at the breakpoints are likely to overflow machine integers."""
        return (self._unordered_times.bound or LIMIT) > 2**31

    @cached_property
    def _changes(self) -> RationalArray:
        assert self.hits is not None
        return self.hits.arguments.difference()

    @cached_property
    def _unordered_times(self) -> RationalArray:
        at_ends = RationalArray(np.arange(2 * self.count) & 1, ONE, 1)
        if self.hits is None:
            return at_ends
        arguments, knots, owners, _, _ = self.hits
        times = concatenate([(knots - arguments[:, 0].picked(owners)) / self._changes.picked(owners), at_ends])
        # No time exceeds the last, which is 1. The tight bound spares later steps a reduction.
        return times if times.bound is None else RationalArray(times.entries, times.unit, times.entries.item(-1))

    @cached_property
    def times(self) -> RationalArray:
        """The t of each breakpoint."""
        return self._unordered_times[self.order]

    def along(self, ends: RationalArray, changes: RationalArray | None = None) -> RationalArray:
        """Rows of affine functions, given at the ends of the segments, at the breakpoints."""
        changes = ends.difference() if changes is None else changes
        if ends.bound is not None or self.hits is None:
            return ends[:, 0].take(self.parents) + changes.take(self.parents) * self.times
        hit_segments = self.hits.owners % self.count
        return self._in_order(
            ends[:, 0].take(hit_segments) + changes.take(hit_segments) * self._unordered_times[: len(hit_segments)],
            ends,
        )

    def _in_order(self, at_hits: RationalArray, ends: RationalArray) -> RationalArray:
        """Rows of values at the breakpoints. The ends keep their objects, so long numbers are not worked out again."""
        at_ends = RationalArray(ends.entries.transpose(0, 2, 1).reshape(len(ends), -1), ends.unit, ends.bound)
        return concatenate([at_hits, at_ends], axis=1).take(self.order)

    @cached_property
    def arguments(self) -> RationalArray:
        """The lookups' arguments at the breakpoints."""
        assert self.hits is not None
        arguments, knots, owners, _, _ = self.hits
        if self.has_one_lookup:
            return self._in_order(knots[None], arguments)
        if arguments.bound is not None:
            return self.along(arguments, self._changes)
        # At its own hits a lookup's argument is the knot.
        rows, hits = (np.arange(len(arguments))[:, None] != owners // self.count).nonzero()
        places = rows * self.count + owners[hits] % self.count
        at_hits = knots.big()[None].repeat(len(arguments), 0)
        moved = self._changes.picked(places) * RationalArray(self._unordered_times.big()[hits])
        at_hits[rows, hits] = (arguments[:, 0].picked(places) + moved).entries
        return self._in_order(RationalArray(at_hits), arguments)
