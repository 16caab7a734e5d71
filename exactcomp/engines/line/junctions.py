"""Walking the points between pieces, to count the kinks and jumps that no later factor cancels."""

from dataclasses import dataclass

import numpy as np
from gmpy2 import mpq

from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.rational_array import Indices, RationalArray, concatenate, where
from exactcomp.engines.line.crossing import Crossing, require_affordable
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.grouping import label_columns
from exactcomp.engines.line.members import Members, highest
from exactcomp.engines.line.step_map import new_columns, read
from exactcomp.engines.line.walk import Walk


@dataclass(frozen=True, eq=False)
class _Junctions:
    """Distinct junctions, one along the last axis of each array.

    `sides` has the shape (columns, 2, 2, junctions): the point and then the direction away from it, on either side.
    `defects` has the shape (outputs, 2, junctions): the jump of each output's sum so far, and the change of its slope.
    Directions and changes of slope matter only up to a common positive scale.
    """

    sides: RationalArray
    defects: RationalArray


def count_pieces(walk: Walk) -> int:
    """One more than the number of junctions at which an output is not affine."""
    repeats = RationalArray.full(1, ONE)  # how many pieces of the domain each segment stands for
    counts = RationalArray.full(0, ZERO)
    tracker = _Tracker(walk)
    for step, crossing in walk:
        cuts, labels, chosen = tracker.advance(step, crossing)
        counts = concatenate([counts, repeats[crossing.parents[cuts]]]).group_sums(labels, len(chosen))
        repeats = crossing.gather(repeats[crossing.parents])
    return 1 + int(counts[(tracker.junctions.defects.entries != 0).any(axis=(0, 1))].total())


def find_jump(walk: Walk) -> mpq | None:
    """A point at which an output jumps, if there is one."""
    members = Members.of_domain(walk.domain)
    places = RationalArray.full(0, ZERO)
    tracker = _Tracker(walk)
    for step, crossing in walk:
        if walk.budget.expired:
            raise LimitError("the time ran out in the search for a jump")
        cuts, _, chosen = tracker.advance(step, crossing)
        xs = members.xs[:, crossing.parents[cuts]]
        places = concatenate([places, xs[0] + xs.difference() * crossing.spans[0, cuts]])[chosen]
        members = members.crossed(crossing, highest)
    jumps = (tracker.junctions.defects.entries[:, 0] != 0).any(axis=0).nonzero()[0]
    return places[jumps].extremes()[0] if len(jumps) else None


class _Tracker:
    """The junctions of a walk, and the segments that they lie between."""

    def __init__(self, walk: Walk) -> None:
        self.segments = walk.domain
        self.outputs = len(walk.circuit.outputs)
        self.budget = walk.budget
        self.junctions = _Junctions(_zeros(1, 2, 2, 0), _zeros(self.outputs, 2, 0))

    def advance(self, step: Step, crossing: Crossing) -> tuple[Indices, Indices, Indices]:
        """Take a step. Gives the pieces that begin at a new junction, and `label_columns` of the old and new ones."""
        cuts = (crossing.parents[1:] == crossing.parents[:-1]).nonzero()[0] + 1
        sides = self.junctions.sides
        defects = self.junctions.defects
        weight = 3 * crossing.cost // len(crossing.parents) + self.outputs
        require_affordable(len(cuts) + sides.entries.shape[-1], weight, 2 * self.budget.max_pieces, step)
        if len(cuts):
            parents = self.segments[:, :, crossing.parents[cuts]]
            directions = parents.difference()
            points = parents[:, 0] + directions * crossing.spans[0, cuts]
            new = concatenate([points, points, -directions, directions], axis=1).reshape(len(points), 2, 2, -1)
            sides = concatenate([sides, new], axis=-1)
            defects = concatenate([defects, _zeros(self.outputs, 2, len(cuts))], axis=-1)
        self.segments = crossing.segments
        if not sides.entries.size:
            self.junctions = _Junctions(_zeros(len(self.segments), 2, 2, 0), defects)
            return cuts, cuts, cuts
        points, directions = _mapped(sides[:, 0], sides[:, 1], step, crossing)
        jumps = defects[:, 0]
        bends = defects[:, 1]
        if step.contributions:
            terms = step.terms(self.outputs)
            slopes = read(directions, terms, linear=True)
            jumps = jumps + read(points, terms, linear=True).difference()
            bends = bends + slopes[:, 0] + slopes[:, 1]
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
    points: RationalArray, directions: RationalArray, step: Step, crossing: Crossing
) -> tuple[RationalArray, RationalArray]:
    """The images of points, as limits from the given directions, and the images of those directions."""
    values = [points]
    slopes = [directions]
    if crossing.lookups is not None:
        readings = [reading for _, reading in step.lookups]
        arguments = read(points, readings)
        changes = read(directions, readings, linear=True)
        below, above = crossing.lookups.locate(arguments)
        cells = np.where(changes.entries > 0, above, below)
        resting = None if crossing.lookups.is_continuous else (changes.entries == 0) & (below != above)
        values.append(crossing.lookups.apply(arguments, cells, resting))
        slopes.append(crossing.lookups.slopes[cells] * changes)
    if step.products:
        left, right = zip(*step.products, strict=True)
        a = read(points, left)
        b = read(points, right)
        values.append(a * b)
        slopes.append(read(directions, left, linear=True) * b + a * read(directions, right, linear=True))
    return new_columns(step, 0, concatenate(values)), new_columns(step, 0, concatenate(slopes))
