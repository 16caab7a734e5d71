"""Crossings unfolded: every piece into which a run of steps cuts each segment."""

from dataclasses import dataclass

import numpy as np

from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, RationalArray, concatenate
from exactcomp.engines.line.crossing import Crossing, interpolate, lengths_or_one
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.step_map import read


@dataclass(frozen=True, eq=False)
class Passage:
    """`sizes` pieces for each segment, in order, with their `starts` and `widths` in its t.

    The state of a piece is its image s if it runs along that, else s plus the number of images. `values` is what the
    steps add to the outputs at the two ends of each piece, if anything.
    """

    sizes: Indices
    starts: RationalArray
    widths: RationalArray
    states: Indices
    images: RationalArray
    values: RationalArray | None

    @staticmethod
    def of(step: Step, crossing: Crossing, outputs: int) -> "Passage":
        images = crossing.segments
        states = crossing.children + images.entries.shape[2] * crossing.flipped
        values = None
        if step.contributions:
            terms = read(images, step.terms(outputs))
            values = concatenate([terms, terms[:, ::-1]], axis=2).take(states)
        return Passage(np.bincount(crossing.parents), crossing.spans[0], crossing.shares, states, images, values)

    @property
    def image_count(self) -> int:
        return int(self.images.entries.shape[2])

    def per_segment(self, of_pieces: Indices) -> Indices:
        """The sums over the pieces of each segment."""
        return np.add.reduceat(of_pieces, self.sizes.cumsum() - self.sizes)

    def then(self, later: "Passage") -> "Passage":
        """This passage, and the later one on its images."""
        sequel = Sequel(self, later)
        flipped = (later.states + later.image_count) % (2 * later.image_count)
        states = np.concatenate([later.states, flipped[::-1]])[sequel.pieces]
        return Passage(
            self.per_segment(sequel.sizes), sequel.starts(), sequel.widths(), states, later.images, sequel.values()
        )


class Sequel:
    """The pieces of one passage, each cut into the `pieces` of a later one.

    Those are numbered forwards and then backwards, for the states that run against their image.
    """

    def __init__(self, first: Passage, later: Passage) -> None:
        self.first = first
        self.later = later
        ends = later.sizes.cumsum()
        leading = np.concatenate([ends - later.sizes, 2 * ends[-1] - ends])
        self.sizes = np.tile(later.sizes, 2)[first.states]
        self.pieces = (leading[first.states] + self.sizes - self.sizes.cumsum()).repeat(self.sizes)
        self.pieces += np.arange(len(self.pieces))
        self.cuts_nothing = len(self.pieces) == len(self.sizes)
        self.times = concatenate([later.starts, (-later.starts - later.widths).plus(ONE)[::-1]])
        self.shares = concatenate([later.widths, later.widths[::-1]])

    def starts(self) -> RationalArray:
        starts = self.first.starts
        stretches = self.first.widths
        positions = self.times
        if self.cuts_nothing:
            return starts
        if self.first.images.bound is None and len(self.pieces) > 2 * (len(starts) + len(positions)):
            # t brings in the long numbers at a segment's ends, only for them to cancel; its first coordinate does not.
            ends = concatenate([self.first.images[0], self.first.images[0, ::-1]], axis=1)
            origins = ends[0]
            lengths = lengths_or_one(ends)
            images = np.arange(self.first.image_count)
            sizes = self.later.sizes
            owners = np.concatenate([images.repeat(sizes), (images + len(images)).repeat(sizes)[::-1]])
            positions = origins[owners] + lengths[owners] * positions
            stretches = stretches / lengths[self.first.states]
            starts = starts - stretches * origins[self.first.states]
        return stretches.repeat(self.sizes) * positions[self.pieces] + starts.repeat(self.sizes)

    def widths(self) -> RationalArray:
        widths = self.first.widths
        return widths if self.cuts_nothing else widths.repeat(self.sizes) * self.shares[self.pieces]

    def values(self) -> RationalArray | None:
        values = self.first.values
        added = self.later.values
        if values is not None and not self.cuts_nothing:
            spans = concatenate([self.times[None], (self.times + self.shares)[None]])
            values = interpolate(values.repeat(self.sizes), spans.take(self.pieces))
        if added is None:
            return values
        terms = concatenate([added, added[:, ::-1, ::-1]], axis=2).take(self.pieces)
        return terms if values is None else values + terms
