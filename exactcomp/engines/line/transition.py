"""One step of the walk: cut segments at knots, map the pieces, and merge equal images.

An array of segments has the shape (columns, 2 ends, segments). A segment is travelled by t from 0 to 1. A *cell* of a
table is an interval between its knots. The new columns are weighted sums of the step's *symbols*: the old columns, then
the results of its tables, then its products.
"""

from dataclasses import dataclass

import numpy as np

from exactcomp.core.caching import cached_property
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, Mask, RationalArray, concatenate, where
from exactcomp.engines.line.breakpoints import Breakpoints, KnotHits
from exactcomp.engines.line.frontier import WalkStep
from exactcomp.engines.line.grouping import identities, label_columns
from exactcomp.engines.line.outcome import Failure, nonlinear
from exactcomp.engines.line.step_map import Lookups, new_columns, read

# What a number counts toward the budget once it may be a GMP rational.
LONG = 3


@dataclass
class Transition:
    """What a step does to segments: each *parent* is cut into pieces, and the image of each piece is a *child*.

    `parents` and `children` have an entry for each piece. Pieces are in order of their parent, and of t along it.
    """

    segments: RationalArray
    """The children, which are distinct."""
    parents: Indices
    children: Indices
    flipped: Mask
    """Whether a piece runs against its child."""
    breakpoints: Breakpoints
    ends: Indices
    """For each piece, its two breakpoints."""
    lookups: Lookups | None
    cost: int
    """What the pieces count toward `max_pieces`."""

    @property
    def child_count(self) -> int:
        return int(self.segments.entries.shape[2])

    @cached_property
    def spans(self) -> RationalArray:
        """For each piece, t at its two ends: shape (2, pieces)."""
        return self.breakpoints.times[self.ends]

    @cached_property
    def times(self) -> RationalArray:
        """`spans` in the direction of each piece's child."""
        return self.breakpoints.times[np.where(self.flipped, self.ends[::-1], self.ends)]

    @cached_property
    def shares(self) -> RationalArray:
        """Each piece's length as a fraction of its parent's."""
        return self.spans.difference()

    def restricted(self, ends: RationalArray) -> RationalArray:
        """Restrict affine functions, given at the parents' ends, to the pieces, in the direction of their children."""
        return self.breakpoints.along(ends[None])[0, np.where(self.flipped, self.ends[::-1], self.ends)]

    def gather(self, values: RationalArray) -> RationalArray:
        """For each child, the sum of the values of its pieces."""
        return values.group_sums(self.children, self.child_count)


def propagate(
    segments: RationalArray,
    step: WalkStep,
    max_cost: int | None,
    lookups: Lookups | None = None,
    tags: Indices | None = None,
) -> Transition | Failure:
    """Take the step. It fails, before allocating, if it would cost more than `max_cost`.

    `lookups` may stand in for the step's tables, and segments with different `tags` never merge.
    """
    # Cut: find the cells in which each argument starts and ends, and the knots between them.
    count = segments.entries.shape[2]
    weight = _weight(segments, step)
    on_knot = None
    if step.lookups:
        arguments = read(segments, [operand for _, operand in step.lookups])
        if isinstance(found := lookups or Lookups.of(step, arguments), Failure):
            return found
        lookups = found
        below, above = lookups.locate(arguments)
        starts = arguments.entries[:, 0]
        ends = arguments.entries[:, 1]
        rising = ends > starts
        moving = ends != starts
        first = np.where(rising, above[:, 0], below[:, 0])
        passed_counts = (np.where(rising, below[:, 1], above[:, 1]) - first) * moving
        if failure := over_budget(count + int(np.abs(passed_counts).sum()), weight, max_cost, step):
            return failure
        breakpoints = Breakpoints(count, KnotHits.of(lookups.knots, arguments, first, passed_counts))
        if not breakpoints.has_one_lookup and breakpoints.times_are_long:
            weight = max(weight, LONG * _numbers_per_piece(step))
            if failure := over_budget(len(breakpoints.parents) - count, weight, max_cost, step):
                return failure
        if not lookups.is_continuous:
            # An argument that is constant at a jump takes the value at the knot, which may be neither limit.
            on_knot = ~moving & (below[:, 0] != above[:, 0])
    else:
        breakpoints = Breakpoints(count, None)
    lefts = (breakpoints.parents[:-1] == breakpoints.parents[1:]).nonzero()[0]
    parents = breakpoints.parents[lefts]
    ends = np.array([lefts, lefts + 1])
    kept = sorted({symbol for column in step.columns for symbol, _ in column if symbol < len(segments)})
    old = [breakpoints.along(segments[kept])] if kept else []

    # Map: images are computed at the breakpoints listed in `sites`, and `corners` gives each piece's two sites.
    sites: Indices | slice
    if on_knot is not None:
        # With jumps, the two pieces at a breakpoint each need their own image of it.
        sites = ends.ravel()
        corners = np.arange(ends.size).reshape(2, -1)
    elif tags is None and not step.products and step.lookups and _are_gmp(breakpoints.arguments, *old):
        # Breakpoints at one knot, or at an end that segments share, hold the same objects, and are mapped once.
        site_of_breakpoint, sites = label_columns(identities(concatenate([breakpoints.arguments, *old]).entries))
        corners = site_of_breakpoint[ends]
    else:
        sites = slice(None)
        corners = ends
    # Old columns that are not `kept` are never read. Another row stands in for each, to keep the symbols' numbers.
    symbols = [part[:, sites][np.searchsorted(kept[:-1], np.arange(len(segments)))] for part in old]
    if lookups is not None:
        cells = breakpoints.cells[:, sites] if on_knot is None else np.tile(breakpoints.cells[:, lefts], 2)
        on_knot_at_sites = None if on_knot is None else np.tile(on_knot[:, parents], 2)
        symbols.append(lookups.apply(breakpoints.arguments[:, sites], cells, on_knot_at_sites))
    if step.products:
        left, right = (read(segments, side) for side in zip(*step.products, strict=True))
        if (left[:, 0].differs(left[:, 1]) & right[:, 0].differs(right[:, 1])).any():
            return nonlinear("a product that is not piecewise linear")
        symbols.append(breakpoints.along(left * right)[:, sites])
    points = new_columns(step, 0 if kept else len(segments), concatenate(symbols))

    # Merge: label equal points, direct each piece from its lower label to its higher, and label equal pairs.
    labels = label_columns(points.entries)[0]
    flipped = labels[corners[0]] > labels[corners[1]]
    corners = np.where(flipped, corners[::-1], corners)
    keys = labels[corners]
    children, chosen = label_columns(keys if tags is None else np.concatenate([keys, tags[None, parents]]))
    images = points.take(corners.take(chosen, 1))
    return Transition(images, parents, children, flipped, breakpoints, ends, lookups, weight * len(parents))


def _are_gmp(*arrays: RationalArray) -> bool:
    return all(array.bound is None for array in arrays)


def _weight(segments: RationalArray, step: WalkStep) -> int:
    """What a piece costs: 1 for each number that it carries, and more for long ones. A unit is up to 300 bytes."""
    is_short = segments.bound is not None and step.depth < 2
    return _numbers_per_piece(step) * (1 if is_short else LONG + segments.typical_bits() // 400)


def _numbers_per_piece(step: WalkStep) -> int:
    return len(step.lookups) + len(step.products) + len(step.columns)


def over_budget(pieces: int, weight: int, max_cost: int | None, step: WalkStep) -> Failure | None:
    """The failure of a step, if its pieces cost more than `max_cost`."""
    if max_cost is None or pieces * weight <= max_cost:
        return None
    return Failure(
        "limit",
        f"layer {step.depth} cuts the function into {pieces:,} pieces that do not merge, each counting {weight} "
        f"toward max_pieces={max_cost:,}; raise max_pieces if memory allows",
    )


def interpolate(ends: RationalArray, times: RationalArray) -> RationalArray:
    """Values given at the two ends (the last axis but one), at other times."""
    return ends[..., :1, :] + ends.difference()[..., None, :] * times


def lengths_or_one(ends: RationalArray) -> RationalArray:
    """How far values move from one end to the other, with 1 in place of 0 so that it can divide."""
    lengths = ends.difference()
    return where(lengths.entries == 0, RationalArray.full(1, ONE), lengths)
