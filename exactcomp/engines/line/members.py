"""Actual pieces of the domain that stand behind merged segments: only those that could still be extreme."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.rational_array import Indices, RationalArray, concatenate
from exactcomp.engines.line.crossing import Crossing, interpolate
from exactcomp.engines.line.frontier import Reading
from exactcomp.engines.line.grouping import ragged_range, run_starts
from exactcomp.engines.line.step_map import read


@dataclass(frozen=True, eq=False)
class Members:
    """Pieces, each with its segment, and with x and the outputs' sums so far at that segment's two ends.

    `xs` has the shape (2, members); `values`, None before the first term, has a leading axis of outputs.
    """

    segments: Indices
    xs: RationalArray
    values: RationalArray | None = None

    def __getitem__(self, chosen: Indices) -> "Members":
        return Members(
            self.segments[chosen], self.xs[:, chosen], None if self.values is None else self.values[..., chosen]
        )

    @staticmethod
    def of_domain(domain: RationalArray) -> "Members":
        return Members(np.zeros(1, dtype=np.intp), domain[0])

    def crossed(self, crossing: Crossing, survivors: "Callable[[Members], Indices]") -> "Members":
        """The members after a step, thinned by `highest` or `steepest`."""
        firsts = crossing.parents.searchsorted(self.segments, "left")
        owners, offsets = ragged_range(crossing.parents.searchsorted(self.segments, "right") - firsts)
        pieces = firsts[owners] + offsets
        if self.values is None:
            # Without values the choice needs only the lengths, so x is worked out for the survivors alone.
            order = crossing.children[pieces].argsort(kind="stable")
            if survivors is steepest:
                lengths = abs(self.xs.difference())[owners] * crossing.shares[pieces]
                order = np.lexsort((lengths.entries, crossing.children[pieces]))
            kept = order[run_starts(crossing.children[pieces[order]])]
            owners = owners[kept]
            pieces = pieces[kept]
        times = crossing.times[:, pieces]
        parents = self[owners]
        values = None if parents.values is None else interpolate(parents.values, times)
        members = Members(crossing.children[pieces], interpolate(parents.xs, times), values)
        return members if values is None else members[survivors(members)]

    def plus(self, segments: RationalArray, readings: Sequence[Reading]) -> "Members":
        """The members with one more term for each output."""
        terms = read(segments, readings)[..., self.segments]
        return Members(self.segments, self.xs, terms if self.values is None else self.values + terms)

    def within(self, chosen: Indices, count: int) -> "Members":
        """The members of the chosen among `count` segments, which are numbered anew in the order given."""
        numbers = np.full(count, -1)
        numbers[chosen] = np.arange(len(chosen))
        kept = self[(numbers[self.segments] >= 0).nonzero()[0]]
        return Members(numbers[kept.segments], kept.xs, kept.values)


def highest(members: Members) -> Indices:
    """The members whose value is the greatest of their segment's at some t."""
    assert members.values is not None
    return _thinned(members.segments, members.values[0], _upper_right_hull)


def steepest(members: Members) -> Indices:
    """The members whose slope could be the largest in size, whatever the rest of the walk adds per unit of t."""
    assert members.values is not None
    lengths = members.xs.difference()
    speeds = RationalArray.full(len(lengths), mpq(1)) / abs(lengths)
    return _thinned(members.segments, concatenate([speeds[None], members.values.difference() * speeds]), _hull)


_Point = tuple[mpq, mpq, int]


def _thinned(segments: Indices, points: RationalArray, hull: Callable[[list[_Point]], list[_Point]]) -> Indices:
    rows = sorted(zip(segments.tolist(), *points.entries.tolist(), range(len(segments)), strict=True))
    kept = []
    for _, group in checked(groupby(rows, key=lambda row: row[0]), 64):
        candidates = [row[1:] for row in group]
        kept += [point[2] for point in (hull(candidates) if len(candidates) > 1 else candidates)]
    return np.array(kept, dtype=np.intp)


def _upper_hull(points: Sequence[_Point]) -> list[_Point]:
    """The upper side of the convex hull of sorted points, by the monotone chain."""
    chain: list[_Point] = []
    for x, y, index in points:
        while chain and (chain[-1][0] == x or (len(chain) > 1 and _is_not_above(chain[-2], chain[-1], x, y))):
            chain.pop()
        chain.append((x, y, index))
    return chain


def _is_not_above(first: _Point, middle: _Point, x: mpq, y: mpq) -> bool:
    return bool((middle[1] - first[1]) * (x - first[0]) <= (y - first[1]) * (middle[0] - first[0]))


def _upper_right_hull(points: list[_Point]) -> list[_Point]:
    chain = _upper_hull(points)
    return chain[max(range(len(chain)), key=lambda index: (chain[index][1], index)) :]


def _hull(points: list[_Point]) -> list[_Point]:
    lower = _upper_hull([(-x, -y, index) for x, y, index in reversed(points)])
    return list({point[2]: point for point in _upper_hull(points) + lower}.values())
