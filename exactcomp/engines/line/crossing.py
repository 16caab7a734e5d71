"""One step of the walk: cut segments at knots, map the pieces, and merge equal images.

An array of segments has the shape (columns, 2 ends, segments). A segment is travelled by t from 0 to 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, Mask, RationalArray, concatenate
from exactcomp.engines.line.circuit import IMPLANT_HINT
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.grouping import label_columns, ragged_range, run_starts
from exactcomp.engines.line.step_map import Lookups, new_columns, read


class NonlinearProductError(NotExactError):
    """Both sides of a product vary on one piece."""


@dataclass
class Crossing:
    """How segments pass a step. Pieces are in order of their parent segment, and of t along it."""

    segments: RationalArray
    """The merged images."""
    parents: Indices
    children: Indices
    spans: RationalArray
    """For each piece, t at its two ends: shape (2, pieces)."""
    flipped: Mask
    """Whether a piece runs against its child."""
    lookups: Lookups | None
    cost: int

    @cached_property
    def times(self) -> RationalArray:
        """`spans` in the direction of each piece's child."""
        entries = self.spans.entries
        return RationalArray(np.where(self.flipped, entries[::-1], entries), self.spans.unit, self.spans.bound)

    @cached_property
    def shares(self) -> RationalArray:
        """The part of its parent that each piece is."""
        return self.spans.difference()

    @cached_property
    def by_child(self) -> tuple[Indices, Indices]:
        """The pieces sorted by child, and where each child's run starts."""
        order = self.children.argsort(kind="stable")
        return order, run_starts(self.children[order])

    def gather(self, values: RationalArray) -> RationalArray:
        """For each child, the sum of the values of its pieces."""
        order, starts = self.by_child
        return values[..., order].run_sums(starts)


class _Stops(NamedTuple):
    """The points at which segments begin, are cut and end, in order; `cells` are those that follow each stop."""

    parents: Indices
    times: RationalArray
    cells: Indices


def cross(segments: RationalArray, step: Step, max_cost: int | None) -> Crossing:
    """Take the step. Raises `LimitError`, before allocating, if that would cost more than `max_cost`."""
    count = segments.entries.shape[2]
    weight = _weight(segments, step)
    lookups = resting = None
    if step.lookups:
        arguments = read(segments, [reading for _, reading in step.lookups])
        lookups = Lookups(step, arguments)
        below, above = lookups.locate(arguments)
        changes = arguments.difference()
        rising, moving = changes.entries > 0, changes.entries != 0
        first = np.where(rising, above[:, 0], below[:, 0])
        turns = (np.where(rising, below[:, 1], above[:, 1]) - first) * moving
        require_affordable(count + int(np.abs(turns).sum()), weight, max_cost, step)
        stops = _stops(lookups.knots, arguments[:, 0], changes, first, turns)
        if not lookups.is_continuous:
            resting = ~moving & (below[:, 0] != above[:, 0])
    else:
        stops = _Stops(np.arange(count).repeat(2), RationalArray(np.tile([0, 1], count), ONE, 1), np.empty(0, np.intp))

    lefts = (stops.parents[:-1] == stops.parents[1:]).nonzero()[0]
    ends = np.array([lefts, lefts + 1])
    parents, spans = stops.parents[lefts], stops.times[ends]
    if resting is not None:
        # With jumps, the two pieces at a stop each need their own image of it.
        stops = _Stops(np.tile(parents, 2), spans.reshape(-1), np.tile(stops.cells[:, lefts], 2))
        ends = np.arange(2 * len(lefts)).reshape(2, -1)

    def at_stops(starts: RationalArray, slopes: RationalArray) -> RationalArray:
        return starts[:, stops.parents] + slopes[:, stops.parents] * stops.times

    symbols = []
    keeps_old = any([symbol < len(segments) for column in step.columns for symbol, _ in column])
    if keeps_old:
        symbols.append(at_stops(segments[:, 0], segments.difference()))
    if lookups is not None:
        at_rest = None if resting is None else resting[:, stops.parents]
        symbols.append(lookups.apply(at_stops(arguments[:, 0], changes), stops.cells, at_rest))
    if step.products:
        left, right = (read(segments, side) for side in zip(*step.products, strict=True))
        if ((left.difference().entries != 0) & (right.difference().entries != 0)).any():
            raise NonlinearProductError(f"the function has a product that is not piecewise linear; {IMPLANT_HINT}")
        products = left * right
        symbols.append(at_stops(products[:, 0], products.difference()))
    points = new_columns(step, 0 if keeps_old else len(segments), concatenate(symbols))

    labels = label_columns(points.entries)[0][ends]
    flipped = labels[0] > labels[1]
    children, chosen = label_columns((labels.min(axis=0) * points.entries.shape[1] + labels.max(axis=0))[None])
    images = points[:, np.where(flipped, ends[::-1], ends)[:, chosen]]
    images.reduce()
    return Crossing(images, parents, children, spans, flipped, lookups, weight * len(parents))


def _stops(
    knots: RationalArray, starts: RationalArray, changes: RationalArray, first: Indices, turns: Indices
) -> _Stops:
    """The stops, given for each lookup and segment its first cell and the signed number of knots that it passes."""
    rows, count = turns.shape
    owners, passed = ragged_range(np.abs(turns).ravel())
    signs = np.sign(turns).ravel()[owners]
    met = first.ravel()[owners] + np.where(signs > 0, passed, -1 - passed)
    cut_times = (knots[met] - starts.reshape(-1)[owners]) / changes.reshape(-1)[owners]

    segments = np.arange(2 * count)
    parents = np.concatenate([owners % count, segments >> 1])
    times = concatenate([cut_times, RationalArray(segments & 1, ONE, 1)])
    if rows == 1:
        order = np.concatenate([3 * owners + 1, 3 * (segments >> 1) + 2 * (segments & 1)]).argsort(kind="stable")
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
    else:
        keys = (times + RationalArray(2 * parents, ONE, 2 * count)).entries
        order = keys.argsort(kind="stable")
        keys = keys[order]
        is_new = np.concatenate([[True], keys[1:] != keys[:-1]])
        position = np.empty_like(order)
        position[order] = is_new.cumsum() - 1
        order = order[is_new]
    parents = parents[order]
    moves = np.zeros((rows, len(order)), dtype=np.intp)
    moves[owners // count, position[: len(owners)]] = signs
    cells = moves.cumsum(axis=1) + (first + turns - turns.cumsum(axis=1))[:, parents]
    return _Stops(parents, times[order], cells)


def _weight(segments: RationalArray, step: Step) -> int:
    """What a piece costs: 1 for each number that it carries, and more for long ones. A unit is about 150 bytes."""
    numbers = len(step.lookups) + len(step.products) + len(step.columns)
    return numbers * (1 if segments.bound is not None and step.depth < 2 else 3 + segments.typical_bits() // 400)


def require_affordable(pieces: int, weight: int, max_cost: int | None, step: Step) -> None:
    if max_cost is not None and pieces * weight > max_cost:
        raise LimitError(
            f"layer {step.depth} cuts the function into {pieces:,} pieces that do not merge, each counting {weight} "
            f"toward max_pieces={max_cost:,}; raise max_pieces if memory allows"
        )


def interpolate(ends: RationalArray, times: RationalArray) -> RationalArray:
    """Values given at the two ends (the last axis but one), at other times."""
    return ends[..., :1, :] + ends.difference()[..., None, :] * times
