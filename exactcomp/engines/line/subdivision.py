"""Subdivisions of segments into pieces, without merging, and their composition, from which `listing` makes its list.

Each piece maps affinely onto its *image*, a segment after the steps. So if later steps cut that image at some values of
t, they cut the piece in the same proportions, or in the mirrored ones if it runs against its image.
"""

from dataclasses import dataclass

import numpy as np

from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, RationalArray, concatenate
from exactcomp.engines.line.frontier import WalkStep
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.transition import Transition, interpolate, lengths_or_one


@dataclass(frozen=True, eq=False)
class Subdivision:
    """How some consecutive steps cut each segment: into `sizes` pieces, with their `starts` and `widths` in its t.

    `states` gives each piece's image and direction: s if it runs along image s, and s + `image_count` if against it.
    `values` is what the steps add to the outputs at the two ends of each piece, if anything.
    """

    sizes: Indices
    starts: RationalArray
    widths: RationalArray
    states: Indices
    images: RationalArray
    values: RationalArray | None

    @staticmethod
    def of(step: WalkStep, transition: Transition, outputs: int) -> "Subdivision":
        images = transition.segments
        states = transition.children + images.entries.shape[2] * transition.flipped
        values = None
        if step.contributions:
            terms = read(images, step.terms(outputs))
            values = concatenate([terms, terms[:, ::-1]], axis=2).take(states)
        return Subdivision(
            np.bincount(transition.parents), transition.spans[0], transition.shares, states, images, values
        )

    @property
    def image_count(self) -> int:
        return int(self.images.entries.shape[2])

    def per_segment(self, of_pieces: Indices) -> Indices:
        """The sums over the pieces of each segment."""
        return np.add.reduceat(of_pieces, self.sizes.cumsum() - self.sizes)

    def then(self, later: "Subdivision") -> "Subdivision":
        """The composition of this subdivision with a later one, which cuts its images."""
        refinement = Refinement(self, later)
        flipped = (later.states + later.image_count) % (2 * later.image_count)
        states = np.concatenate([later.states, flipped[::-1]])[refinement.pieces]
        return Subdivision(
            self.per_segment(refinement.sizes),
            refinement.starts(),
            refinement.widths(),
            states,
            later.images,
            refinement.values(),
        )


class Refinement:
    """The pieces of one subdivision, each cut as a later subdivision cuts its image.

    The later pieces are listed twice, forwards and then backwards, the latter for pieces that run against their image.
    For each piece of the refinement, `pieces` gives its place in that list.
    """

    def __init__(self, first: Subdivision, later: Subdivision) -> None:
        self.first = first
        self.later = later
        ends = later.sizes.cumsum()
        # For each state, the place in that list of its first later piece.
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
            # A knot's position in t involves the long numbers at the image's ends, which cancel in the result. So
            # positions are measured by the image's first column instead, where they are shorter.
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
