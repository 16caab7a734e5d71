"""Counting pieces and finding jumps. A later factor can cancel a kink, so each breakpoint is followed to the end.

A *junction* is a breakpoint between two pieces, known by the columns' one-sided limits and derivatives there. Equal
junctions have the same future, so they merge, as segments do, and only their number is kept. Each also adds up the
jumps in value and slope of each output's terms. In the end the outputs are affine across it exactly if all sums are 0.
"""

from dataclasses import dataclass

import numpy as np
from gmpy2 import mpq

from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.rational_array import Indices, RationalArray, concatenate, where
from exactcomp.engines.line.frontier import WalkStep
from exactcomp.engines.line.grouping import label_columns
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.preimages import Preimages, undominated_values
from exactcomp.engines.line.step_map import new_columns, read
from exactcomp.engines.line.transition import Transition, over_budget
from exactcomp.engines.line.walk import SegmentWalk


@dataclass(frozen=True, eq=False)
class _Junctions:
    """Distinct junctions, one along the last axis of each array.

    `sides` has the shape (columns, 2, 2, junctions): the point and then the direction away from it, on either side.
    `discontinuities` has the shape (outputs, 2, junctions): the jump of each running sum, and that of its slope.
    Directions and changes of slope matter only up to a common positive scale.
    """

    sides: RationalArray
    discontinuities: RationalArray


def count_maximal_pieces(walk: SegmentWalk) -> int | Failure:
    """One more than the number of junctions at which an output is not affine."""
    multiplicities = RationalArray.full(1, ONE)  # how many pieces of the domain each segment stands for
    counts = RationalArray.full(0, ZERO)
    tracker = _JunctionTracker(walk)
    for step, transition in walk:
        if isinstance(merged := tracker.advance(step, transition), Failure):
            return merged
        cuts, labels, chosen = merged
        counts = concatenate([counts, multiplicities[transition.parents[cuts]]]).group_sums(labels, len(chosen))
        multiplicities = transition.gather(multiplicities[transition.parents])
    return walk.failure or 1 + int(counts[(tracker.junctions.discontinuities.entries != 0).any(axis=(0, 1))].total())


def find_jump(walk: SegmentWalk) -> mpq | Failure | None:
    """A point at which an output jumps, if there is one."""
    preimages = Preimages.of_domain(walk.domain)
    places = RationalArray.full(0, ZERO)
    tracker = _JunctionTracker(walk)
    for step, transition in walk:
        if walk.budget.expired:
            return Failure("limit", "the time ran out in the search for a jump")
        if isinstance(merged := tracker.advance(step, transition), Failure):
            return merged
        cuts, _, chosen = merged
        xs = preimages.xs[:, transition.parents[cuts]]
        places = concatenate([places, xs[0] + xs.difference() * transition.spans[0, cuts]])[chosen]
        preimages = preimages.advanced(transition, undominated_values)
    if walk.failure:
        return walk.failure
    jumps = (tracker.junctions.discontinuities.entries[:, 0] != 0).any(axis=0).nonzero()[0]
    return places[jumps].extremes()[0] if len(jumps) else None


class _JunctionTracker:
    """The junctions of a walk, and the segments that they lie between."""

    def __init__(self, walk: SegmentWalk) -> None:
        self.segments = walk.domain
        self.outputs = len(walk.circuit.outputs)
        self.budget = walk.budget
        self.junctions = _Junctions(_zeros(1, 2, 2, 0), _zeros(self.outputs, 2, 0))

    def advance(self, step: WalkStep, transition: Transition) -> tuple[Indices, Indices, Indices] | Failure:
        """Add the junctions that the step makes, map them all, and merge equal ones.

        Gives the pieces that begin at a new junction, and `label_columns` of the old junctions followed by the new.
        """
        cuts = (transition.parents[1:] == transition.parents[:-1]).nonzero()[0] + 1
        sides = self.junctions.sides
        discontinuities = self.junctions.discontinuities
        weight = 3 * transition.cost // len(transition.parents) + self.outputs
        if failure := over_budget(len(cuts) + sides.entries.shape[-1], weight, 2 * self.budget.max_pieces, step):
            return failure
        if len(cuts):
            parents = self.segments[:, :, transition.parents[cuts]]
            directions = parents.difference()
            points = parents[:, 0] + directions * transition.spans[0, cuts]
            new = concatenate([points, points, -directions, directions], axis=1).reshape(len(points), 2, 2, -1)
            sides = concatenate([sides, new], axis=-1)
            discontinuities = concatenate([discontinuities, _zeros(self.outputs, 2, len(cuts))], axis=-1)
        self.segments = transition.segments
        if not sides.entries.size:
            self.junctions = _Junctions(_zeros(len(self.segments), 2, 2, 0), discontinuities)
            return cuts, cuts, cuts
        points, directions = _mapped(sides[:, 0], sides[:, 1], step, transition)
        jumps = discontinuities[:, 0]
        bends = discontinuities[:, 1]
        if step.contributions:
            terms = step.terms(self.outputs)
            slopes = read(directions, terms, linear=True)
            jumps = jumps + read(points, terms, linear=True).difference()
            # Both directions point away from the junction, so the sum of their slopes is the change of slope.
            bends = bends + slopes[:, 0] + slopes[:, 1]
        # Normalise the directions, so that junctions that differ only in scale merge.
        count = points.entries.shape[-1]
        scaled = concatenate([directions.reshape(-1, count), bends])
        sizes = RationalArray(np.abs(scaled.entries).max(axis=0), scaled.unit, scaled.bound)
        scaled = (scaled / where(sizes.entries == 0, RationalArray.full(1, ONE), sizes)).reduced()
        parts = (points.reshape(-1, count), scaled, jumps)
        labels, chosen = label_columns(np.array([label_columns(part.entries)[0] for part in parts]))
        directions = scaled[: -self.outputs, chosen].reshape(len(points), 1, 2, -1)
        bends = scaled[-self.outputs :]
        self.junctions = _Junctions(
            concatenate([points[:, None][..., chosen], directions], axis=1),
            concatenate([jumps[:, None, chosen], bends[:, None, chosen]], axis=1),
        )
        return cuts, labels, chosen


def _zeros(*shape: int) -> RationalArray:
    return RationalArray(np.zeros(shape, dtype=np.int64), ONE, 0)


def _mapped(
    points: RationalArray, directions: RationalArray, step: WalkStep, transition: Transition
) -> tuple[RationalArray, RationalArray]:
    """The images of points, as limits from the given directions, and the images of those directions."""
    values = [points]
    slopes = [directions]
    if transition.lookups is not None:
        operands = [operand for _, operand in step.lookups]
        arguments = read(points, operands)
        changes = read(directions, operands, linear=True)
        below, above = transition.lookups.locate(arguments)
        cells = np.where(changes.entries > 0, above, below)
        on_knot = None if transition.lookups.is_continuous else (changes.entries == 0) & (below != above)
        values.append(transition.lookups.apply(arguments, cells, on_knot))
        slopes.append(transition.lookups.slopes[cells] * changes)
    if step.products:
        left, right = zip(*step.products, strict=True)
        a = read(points, left)
        b = read(points, right)
        values.append(a * b)
        slopes.append(read(directions, left, linear=True) * b + a * read(directions, right, linear=True))
    return new_columns(step, 0, concatenate(values)), new_columns(step, 0, concatenate(slopes))
