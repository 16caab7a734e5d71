"""The breakpoints of a step: the two ends of each segment, and the points at which a table's argument passes a knot.

A *lookup* is a table with its argument. Along a segment that argument runs from a at t = 0 to b at t = 1, so it passes
a knot k strictly between them at the *time* t = (k − a) / (b − a). That event is a *hit*. Sorting the hits and the ends
by segment and time gives the breakpoints, and between two neighbours on a segment every lookup is affine.

A *cell* is an interval between a table's knots, numbered as in `step_map.Lookups`. A hit moves its lookup one cell up
or down, so one cumulative sum of these moves gives the cells after all breakpoints, without a search.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.caching import cached_property
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import LIMIT, Indices, RationalArray, concatenate
from exactcomp.engines.line.grouping import ragged_range, ranks, sorted_labels


class KnotHits(NamedTuple):
    """The hits, in order of their lookup, then of their segment, and then of time.

    `arguments` has the shape (lookups, 2 ends, segments). For each hit, `knots` has its knot, `owners` has
    lookup * number of segments + segment, and `signs` has 1 if the argument rises and −1 if it falls.
    """

    arguments: RationalArray
    knots: RationalArray
    owners: Indices
    signs: Indices
    first_cells: Indices
    """By lookup and segment: the first cell, less the signs that a cumulative sum brings from earlier segments."""

    @staticmethod
    def of(knots: RationalArray, arguments: RationalArray, first: Indices, passed_counts: Indices) -> "KnotHits":
        """By lookup and segment, `first` is the starting cell and `passed_counts` the last cell less the first."""
        owners, earlier_hits = ragged_range(np.abs(passed_counts).ravel())
        signs = np.sign(passed_counts).ravel()[owners]
        # Knot c is above cell c. From there a rising argument meets knots c, c + 1, …, a falling one c − 1, c − 2, ….
        met = first.ravel()[owners] + np.where(signs > 0, earlier_hits, ~earlier_hits)
        return KnotHits(arguments, knots[met], owners, signs, first + passed_counts - passed_counts.cumsum(axis=1))


def _sorting_keys(parents: Indices, times: RationalArray) -> NDArray[Any]:
    """Keys for `sorted_labels` that order by segment and then by t, packed into one row if they fit in 62 bits."""
    entries = ranks(times.entries)
    bound = len(parents) if times.bound is None else times.bound
    if len(parents) * (bound + 1) < LIMIT:
        return np.asarray(parents * (bound + 1) + entries)[None]
    return np.array([entries, parents])


class Breakpoints:
    """The breakpoints of `count` segments, sorted by segment and then by t, with coinciding ones merged.

    The *unordered* list has all hits, and then the start and the end of each segment in turn. For each breakpoint,
    `order` has its place in that list and `parents` its segment. `cells` has a row for each lookup, with the cell that
    follows each breakpoint. In a step without lookups `hits` is None, and there are no `cells`.
    """

    def __init__(self, count: int, hits: KnotHits | None) -> None:
        self.count = count
        self.hits = hits
        ends = np.arange(2 * count)  # end e is on segment e >> 1, at the time e & 1
        if hits is None:
            self.parents = ends >> 1
            self.order = ends
            return
        parents = np.concatenate([hits.owners % count, ends >> 1])
        if self.has_one_lookup:
            # Its hits are in order already, so their indices stand in for t. Starts go below those, and ends above.
            places = np.concatenate([np.arange(len(hits.owners)), (ends & 1) * len(parents) - 1])
            keys = (parents * (len(parents) + 1) + places)[None]
        else:
            keys = _sorting_keys(parents, self._unordered_times)
        breakpoint_of, self.order = sorted_labels(keys)
        self.parents = parents[self.order]
        moves = np.zeros((len(hits.arguments), len(self.order)), dtype=np.intp)
        moves[hits.owners // count, breakpoint_of[: len(hits.owners)]] = hits.signs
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
        """The values at the breakpoints of affine functions, given with the shape (functions, 2 ends, segments)."""
        changes = ends.difference() if changes is None else changes
        if ends.bound is not None or self.hits is None:
            return ends[:, 0].take(self.parents) + changes.take(self.parents) * self.times
        hit_segments = self.hits.owners % self.count
        return self._in_order(
            ends[:, 0].take(hit_segments) + changes.take(hit_segments) * self._unordered_times[: len(hit_segments)],
            ends,
        )

    def _in_order(self, at_hits: RationalArray, ends: RationalArray) -> RationalArray:
        """Values at the hits and the ends, as values at the breakpoints. Long numbers at the ends are reused."""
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
        # Long arithmetic is spared: at its own hits an argument is the knot, and only at others' is it interpolated.
        rows, hits = (np.arange(len(arguments))[:, None] != owners // self.count).nonzero()
        places = rows * self.count + owners[hits] % self.count
        at_hits = knots.big()[None].repeat(len(arguments), 0)
        moved = self._changes.picked(places) * RationalArray(self._unordered_times.big()[hits])
        at_hits[rows, hits] = (arguments[:, 0].picked(places) + moved).entries
        return self._in_order(RationalArray(at_hits), arguments)
