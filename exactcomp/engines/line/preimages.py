"""The pieces of the domain that map onto each segment, without those that others dominate.

All preimages of a segment get the same terms from the rest of the walk. Which of them ends with the greatest value or
slope is thus decided by a linear function of two numbers, so only the vertices of a convex hull in the plane are kept.
For the value (1 − t)·a + t·b of a running sum the point is (a, b), and the hull's upper right side is enough. For the
slope (b − a + r) / length, where r is the change of the later terms, it is (1 / length, (b − a) / length).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.rational_array import Indices, RationalArray, concatenate
from exactcomp.engines.line.frontier import Operand
from exactcomp.engines.line.grouping import ragged_range, run_starts
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.transition import Transition, interpolate


@dataclass(frozen=True, eq=False)
class Preimages:
    """Pieces of the domain, each with its segment, and with x and the running sums at that segment's two ends.

    `xs` has the shape (2, preimages); `values`, None before the first term, has a leading axis of outputs.
    """

    segments: Indices
    xs: RationalArray
    values: RationalArray | None = None

    def __getitem__(self, chosen: Indices) -> "Preimages":
        return Preimages(
            self.segments[chosen], self.xs[:, chosen], None if self.values is None else self.values[..., chosen]
        )

    @staticmethod
    def of_domain(domain: RationalArray) -> "Preimages":
        return Preimages(np.zeros(1, dtype=np.intp), domain[0])

    def advanced(self, transition: Transition, undominated: "Callable[[Preimages], Indices]") -> "Preimages":
        """The preimages after a step. Only those that `undominated` picks are kept."""
        firsts = transition.parents.searchsorted(self.segments, "left")
        owners, offsets = ragged_range(transition.parents.searchsorted(self.segments, "right") - firsts)
        pieces = firsts[owners] + offsets
        if self.values is None:
            # Before the first term one preimage for each segment is enough: any for values, the shortest for slopes.
            order = transition.children[pieces].argsort(kind="stable")
            if undominated is undominated_slopes:
                lengths = abs(self.xs.difference())[owners] * transition.shares[pieces]
                order = np.lexsort((lengths.entries, transition.children[pieces]))
            kept = order[run_starts(transition.children[pieces[order]])]
            owners = owners[kept]
            pieces = pieces[kept]
        times = transition.times[:, pieces]
        parents = self[owners]
        values = None if parents.values is None else interpolate(parents.values, times)
        preimages = Preimages(transition.children[pieces], interpolate(parents.xs, times), values)
        return preimages if values is None else preimages[undominated(preimages)]

    def plus(self, segments: RationalArray, operands: Sequence[Operand]) -> "Preimages":
        """The preimages with one more term for each output."""
        terms = read(segments, operands)[..., self.segments]
        return Preimages(self.segments, self.xs, terms if self.values is None else self.values + terms)

    def within(self, chosen: Indices, count: int) -> "Preimages":
        """The preimages of the chosen among `count` segments, which are numbered anew in the order given."""
        numbers = np.full(count, -1)
        numbers[chosen] = np.arange(len(chosen))
        kept = self[(numbers[self.segments] >= 0).nonzero()[0]]
        return Preimages(numbers[kept.segments], kept.xs, kept.values)


def undominated_values(preimages: Preimages) -> Indices:
    """The preimages whose value is the greatest of their segment's at some t."""
    assert preimages.values is not None
    return _on_hulls(preimages.segments, preimages.values[0], _upper_right_hull)


def undominated_slopes(preimages: Preimages) -> Indices:
    """The preimages whose slope could be the largest in size, whatever the rest of the walk adds per unit of t."""
    assert preimages.values is not None
    lengths = preimages.xs.difference()
    speeds = RationalArray.full(len(lengths), mpq(1)) / abs(lengths)
    return _on_hulls(
        preimages.segments, concatenate([speeds[None], preimages.values.difference() * speeds]), planar_hull
    )


_Point = tuple[mpq, mpq, int]


def _on_hulls(segments: Indices, points: RationalArray, hull: Callable[[list[_Point]], list[_Point]]) -> Indices:
    """For each segment, the preimages whose points in the plane are vertices of the given hull."""
    rows = sorted(zip(segments.tolist(), *points.entries.tolist(), range(len(segments)), strict=True))
    kept = []
    for _, group in checked(groupby(rows, key=lambda row: row[0]), 64):
        candidates = [row[1:] for row in group]
        kept += [point[2] for point in (hull(candidates) if len(candidates) > 1 else candidates)]
    return np.array(kept, dtype=np.intp)


def _upper_hull(points: Sequence[_Point]) -> list[_Point]:
    """The upper side of the convex hull of sorted points, by Andrew's monotone chain."""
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


def planar_hull(points: list[_Point]) -> list[_Point]:
    """The vertices of the convex hull of sorted points (x, y, label)."""
    lower = _upper_hull([(-x, -y, index) for x, y, index in reversed(points)])
    return list({point[2]: point for point in _upper_hull(points) + lower}.values())
