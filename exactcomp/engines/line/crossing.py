"""One step of the walk: cut segments at knots, map the pieces, and merge equal images.

An array of segments has the shape (columns, 2 ends, segments). A segment is travelled by t from 0 to 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, Mask, RationalArray, concatenate, where
from exactcomp.engines.line.circuit import IMPLANT_HINT
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.grouping import identities, label_columns
from exactcomp.engines.line.step_map import Lookups, new_columns, read
from exactcomp.engines.line.stops import Cuts, Stops

# What a number counts toward the budget once it may be a GMP rational.
LONG = 3


class NonlinearProductError(NotExactError):
    """Both sides of a product vary on one piece."""


@dataclass
class Crossing:
    """How segments pass a step. Pieces are in order of their parent segment, and of t along it."""

    segments: RationalArray
    """The merged images."""
    parents: Indices
    children: Indices
    flipped: Mask
    """Whether a piece runs against its child."""
    stops: Stops
    ends: Indices
    """For each piece, its two stops."""
    lookups: Lookups | None
    cost: int

    @cached_property
    def spans(self) -> RationalArray:
        """For each piece, t at its two ends: shape (2, pieces)."""
        return self.stops.times[self.ends]

    @cached_property
    def times(self) -> RationalArray:
        """`spans` in the direction of each piece's child."""
        return self.stops.times[np.where(self.flipped, self.ends[::-1], self.ends)]

    @cached_property
    def shares(self) -> RationalArray:
        """The part of its parent that each piece is."""
        return self.spans.difference()

    def restricted(self, ends: RationalArray) -> RationalArray:
        """An affine function on each parent, by its values at the two ends, on each piece as its child runs."""
        return self.stops.along(ends[None])[0, np.where(self.flipped, self.ends[::-1], self.ends)]

    def gather(self, values: RationalArray) -> RationalArray:
        """For each child, the sum of the values of its pieces."""
        return values.group_sums(self.children, self.segments.entries.shape[2])


def cross(
    segments: RationalArray,
    step: Step,
    max_cost: int | None,
    lookups: Lookups | None = None,
    lanes: Indices | None = None,
) -> Crossing:
    """Take the step. Raises `LimitError`, before allocating, if that would cost more than `max_cost`.

    `lookups` may stand in for the step's tables, and segments in different `lanes` never merge.
    """
    count = segments.entries.shape[2]
    weight = _weight(segments, step)
    resting = None
    if step.lookups:
        arguments = read(segments, [reading for _, reading in step.lookups])
        lookups = lookups or Lookups.of(step, arguments)
        below, above = lookups.locate(arguments)
        starts = arguments.entries[:, 0]
        ends = arguments.entries[:, 1]
        rising = ends > starts
        moving = ends != starts
        first = np.where(rising, above[:, 0], below[:, 0])
        turns = (np.where(rising, below[:, 1], above[:, 1]) - first) * moving
        require_affordable(count + int(np.abs(turns).sum()), weight, max_cost, step)
        stops = Stops(count, Cuts.of(lookups.knots, arguments, first, turns))
        if not stops.has_one_lookup and stops.times_are_long:
            weight = max(weight, LONG * _carried(step))
            require_affordable(len(stops.parents) - count, weight, max_cost, step)
        if not lookups.is_continuous:
            resting = ~moving & (below[:, 0] != above[:, 0])
    else:
        stops = Stops(count, None)
    lefts = (stops.parents[:-1] == stops.parents[1:]).nonzero()[0]
    parents = stops.parents[lefts]
    ends = np.array([lefts, lefts + 1])
    kept = sorted({symbol for column in step.columns for symbol, _ in column if symbol < len(segments)})
    old = [stops.along(segments[kept])] if kept else []

    # Images are worked out at `sites`, and `corners` give each piece's two.
    sites: Indices | slice
    if resting is not None:
        # With jumps, the two pieces at a stop each need their own image of it.
        sites = ends.ravel()
        corners = np.arange(ends.size).reshape(2, -1)
    elif lanes is None and not step.products and step.lookups and _are_big(stops.arguments, *old):
        # Stops at one knot, or at an end that segments share, hold the very same objects.
        site_of_stop, sites = label_columns(identities(concatenate([stops.arguments, *old]).entries))
        corners = site_of_stop[ends]
    else:
        sites = slice(None)
        corners = ends
    # The rows of the old columns that are not kept are never read.
    symbols = [part[:, sites][np.searchsorted(kept[:-1], np.arange(len(segments)))] for part in old]
    if lookups is not None:
        cells = stops.cells[:, sites] if resting is None else np.tile(stops.cells[:, lefts], 2)
        at_rest = None if resting is None else np.tile(resting[:, parents], 2)
        symbols.append(lookups.apply(stops.arguments[:, sites], cells, at_rest))
    if step.products:
        symbols.append(stops.along(_products(segments, step))[:, sites])
    points = new_columns(step, 0 if kept else len(segments), concatenate(symbols))

    labels = label_columns(points.entries)[0]
    flipped = labels[corners[0]] > labels[corners[1]]
    corners = np.where(flipped, corners[::-1], corners)
    keys = labels[corners]
    children, chosen = label_columns(keys if lanes is None else np.concatenate([keys, lanes[None, parents]]))
    images = points.take(corners.take(chosen, 1))
    return Crossing(images, parents, children, flipped, stops, ends, lookups, weight * len(parents))


def _are_big(*arrays: RationalArray) -> bool:
    return all(array.bound is None for array in arrays)


def _products(segments: RationalArray, step: Step) -> RationalArray:
    left, right = (read(segments, side) for side in zip(*step.products, strict=True))
    if (left[:, 0].differs(left[:, 1]) & right[:, 0].differs(right[:, 1])).any():
        raise NonlinearProductError(f"the function has a product that is not piecewise linear; {IMPLANT_HINT}")
    return left * right


def _weight(segments: RationalArray, step: Step) -> int:
    """What a piece costs: 1 for each number that it carries, and more for long ones. A unit is up to 300 bytes."""
    is_short = segments.bound is not None and step.depth < 2
    return _carried(step) * (1 if is_short else LONG + segments.typical_bits() // 400)


def _carried(step: Step) -> int:
    return len(step.lookups) + len(step.products) + len(step.columns)


def require_affordable(pieces: int, weight: int, max_cost: int | None, step: Step) -> None:
    if max_cost is not None and pieces * weight > max_cost:
        raise LimitError(
            f"layer {step.depth} cuts the function into {pieces:,} pieces that do not merge, each counting {weight} "
            f"toward max_pieces={max_cost:,}; raise max_pieces if memory allows"
        )


def interpolate(ends: RationalArray, times: RationalArray) -> RationalArray:
    """Values given at the two ends (the last axis but one), at other times."""
    return ends[..., :1, :] + ends.difference()[..., None, :] * times


def lengths_or_one(ends: RationalArray) -> RationalArray:
    """How far values move from one end to the other, with 1 in place of 0 so that it can divide."""
    lengths = ends.difference()
    return where(lengths.entries == 0, RationalArray.full(1, ONE), lengths)
