"""Listing the pieces, by undoing the walk's merging.

Each step is recorded as a `Subdivision`: how it cuts each segment, and onto which image each piece goes. Composing them
cuts every piece as its image is cut, and adds up the outputs' terms. That gives intervals on which the outputs are
affine, and neighbours on one line are then joined.
"""

from functools import reduce

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, Mask, RationalArray, concatenate
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.subdivision import Refinement, Subdivision
from exactcomp.engines.line.walk import SegmentWalk

# A listed GMP rational takes about 400 bytes at the peak, and 400 more for each this many bits of its length.
BITS_PER_UNIT = 2000


def list_pieces(walk: SegmentWalk) -> Pieces | Failure:
    """The maximal intervals on which the outputs are affine.

    The two halves of the walk are composed separately, which leaves one operation on long numbers for each piece.
    """
    if isinstance(recorded := _subdivisions(walk), Failure):
        return recorded
    subdivisions, counts_before = recorded
    middle = _cheapest_middle(subdivisions, counts_before)
    one = np.ones(1, dtype=np.intp)
    domain = Subdivision(one, walk.domain[0, 0], walk.domain.difference()[0], one - 1, walk.domain, None)
    first = reduce(Subdivision.then, subdivisions[:middle], domain)
    later = reduce(Subdivision.then, subdivisions[middle:])
    if failure := _too_long(walk, first, later):
        return failure
    refinement = Refinement(first, later)
    xs = concatenate([refinement.starts(), walk.domain[0, 1]])
    values = refinement.values()
    assert values is not None

    # Collinear neighbours are joined. The first half adds one affine function to all the later pieces of an image,
    # so a kink or jump between two of those remains one, and only the other breakpoints need a test.
    begins_at_break = np.zeros(len(later.states), dtype=bool)
    if later.values is not None:
        inner = np.setdiff1d(np.arange(1, len(later.states)), later.sizes.cumsum(), assume_unique=True)
        begins_at_break[inner] = _breaks(later.values, inner, later.widths[inner - 1], later.widths[inner])
    # A piece that runs against its image begins where it would otherwise end.
    ends_at_break = np.roll(begins_at_break, -1)
    is_break = np.append(np.concatenate([begins_at_break, ends_at_break[::-1]])[refinement.pieces], True)
    is_break[0] = True
    untested = (~is_break).nonzero()[0]
    is_break[untested] = _breaks(values, untested, xs[untested] - xs[untested - 1], xs[untested + 1] - xs[untested])
    if is_break.all():
        return Pieces(xs, values)
    return Pieces(xs[is_break], concatenate([values[:, :1, is_break[:-1]], values[:, 1:, is_break[1:]]], axis=1))


def _too_long(walk: SegmentWalk, first: Subdivision, later: Subdivision) -> Failure | None:
    """The failure of a list that is within the budget in pieces, but not once their long numbers are counted."""
    if first.starts.bound is not None and later.starts.bound is not None:  # all in machine integers
        return None
    bits = first.starts.typical_bits() + later.starts.typical_bits()
    # The values of a running sum differ from piece to piece; others are shared.
    weight = (1.1 + bits / BITS_PER_UNIT) * (1 if first.values is None else 1 + 2 * len(first.values))
    count = int(later.sizes[first.states % first.image_count].sum())
    if count * weight > walk.budget.max_pieces:
        return Failure(
            "limit",
            f"the function has up to {count:,} pieces with numbers of about {bits:,} bits, each counting {weight:.1f} "
            f"toward max_pieces={walk.budget.max_pieces:,}; ec.count_pieces counts without listing",
        )
    return None


def _breaks(values: RationalArray, pieces: Indices, widths_before: RationalArray, widths: RationalArray) -> Mask:
    """Whether each of the pieces is on another line than the one before it."""
    before = values.take(pieces - 1)
    after = values.take(pieces)
    bends = (before.difference() * widths).differs(after.difference() * widths_before)
    return np.asarray((bends | before[:, 1].differs(after[:, 0])).any(axis=0))


def _subdivisions(walk: SegmentWalk) -> tuple[list[Subdivision], list[int]] | Failure:
    """The subdivision by each step, and how many pieces the domain has before it."""
    multiplicities = RationalArray.full(1, ONE)
    subdivisions = []
    counts = [1]
    outputs = len(walk.circuit.outputs)
    limit = walk.budget.max_pieces
    for step, transition in walk:
        multiplicities = transition.gather(multiplicities[transition.parents])
        counts.append(int(multiplicities.total()))
        if counts[-1] * outputs > limit:
            return Failure(
                "limit",
                f"layer {step.depth} cuts the function into {counts[-1]:,} pieces of {outputs} output(s), "
                f"more than max_pieces={limit:,}; ec.count_pieces counts without listing",
            )
        subdivisions.append(Subdivision.of(step, transition, outputs))
    return walk.failure or (subdivisions, counts[:-1])


def _cheapest_middle(subdivisions: list[Subdivision], counts_before: list[int]) -> int:
    """How many steps to put in the first half, so that the two halves together have the fewest pieces."""
    costs = []
    to_come = np.ones(subdivisions[-1].image_count, dtype=np.intp)
    for subdivision, before in checked(zip(reversed(subdivisions), reversed(counts_before), strict=True)):
        to_come = subdivision.per_segment(to_come[subdivision.states % subdivision.image_count])
        costs.append(before + int(to_come.sum()))
    return len(costs) - 1 - int(np.argmin(costs))
