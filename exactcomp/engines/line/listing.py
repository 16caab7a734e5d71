"""Listing the pieces: the merged walk, unfolded with x kept."""

from functools import reduce

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import Indices, Mask, RationalArray, concatenate
from exactcomp.engines.line.passage import Passage, Sequel
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.walk import Walk

# A listed GMP rational takes about 400 bytes at the peak, and as much again for so many bits.
BITS_PER_UNIT = 2000


def list_pieces(walk: Walk) -> Pieces:
    """The maximal intervals on which the outputs are affine.

    The two halves of the walk are unfolded apart, which leaves one operation on long numbers for each piece.
    """
    passages, counts_before = _affordable_passages(walk)
    middle = _cheapest_middle(passages, counts_before)
    one = np.ones(1, dtype=np.intp)
    domain = Passage(one, walk.domain[0, 0], walk.domain.difference()[0], one - 1, walk.domain, None)
    first = reduce(Passage.then, passages[:middle], domain)
    later = reduce(Passage.then, passages[middle:])
    _require_room(walk, first, later)
    sequel = Sequel(first, later)
    xs = concatenate([sequel.starts(), walk.domain[0, 1]])
    values = sequel.values()
    assert values is not None

    # The first half adds one affine function to all the later pieces of an image, so breaks among those are breaks.
    begins_at_break = np.zeros(len(later.states), dtype=bool)
    if later.values is not None:
        inner = np.setdiff1d(np.arange(1, len(later.states)), later.sizes.cumsum(), assume_unique=True)
        begins_at_break[inner] = _breaks(later.values, inner, later.widths[inner - 1], later.widths[inner])
    is_break = np.append(np.concatenate([begins_at_break, np.roll(begins_at_break, -1)[::-1]])[sequel.pieces], True)
    is_break[0] = True
    doubt = (~is_break).nonzero()[0]
    is_break[doubt] = _breaks(values, doubt, xs[doubt] - xs[doubt - 1], xs[doubt + 1] - xs[doubt])
    if is_break.all():
        return Pieces(xs, values)
    return Pieces(xs[is_break], concatenate([values[:, :1, is_break[:-1]], values[:, 1:, is_break[1:]]], axis=1))


def _require_room(walk: Walk, first: Passage, later: Passage) -> None:
    """Refuse a list that is within the budget in pieces, but not once their long numbers are counted."""
    if first.starts.bound is not None and later.starts.bound is not None:
        return
    bits = first.starts.typical_bits() + later.starts.typical_bits()
    # The values of a running sum differ from piece to piece; others are shared.
    weight = (1.1 + bits / BITS_PER_UNIT) * (1 if first.values is None else 1 + 2 * len(first.values))
    count = int(later.sizes[first.states % first.image_count].sum())
    if count * weight > walk.budget.max_pieces:
        raise LimitError(
            f"the function has up to {count:,} pieces with numbers of about {bits:,} bits, each counting {weight:.1f} "
            f"toward max_pieces={walk.budget.max_pieces:,}; ec.count_pieces counts without listing"
        )


def _breaks(values: RationalArray, pieces: Indices, widths_before: RationalArray, widths: RationalArray) -> Mask:
    """Whether each of the pieces is on another line than the one before it."""
    before = values.take(pieces - 1)
    after = values.take(pieces)
    bends = (before.difference() * widths).differs(after.difference() * widths_before)
    return np.asarray((bends | before[:, 1].differs(after[:, 0])).any(axis=0))


def _affordable_passages(walk: Walk) -> tuple[list[Passage], list[int]]:
    """The passage through each step, and how many pieces the domain has before it."""
    repeats = RationalArray.full(1, ONE)
    passages = []
    counts = [1]
    outputs = len(walk.circuit.outputs)
    limit = walk.budget.max_pieces
    for step, crossing in walk:
        repeats = crossing.gather(repeats[crossing.parents])
        counts.append(int(repeats.total()))
        if counts[-1] * outputs > limit:
            raise LimitError(
                f"layer {step.depth} cuts the function into {counts[-1]:,} pieces of {outputs} output(s), "
                f"more than max_pieces={limit:,}; ec.count_pieces counts without listing"
            )
        passages.append(Passage.of(step, crossing, outputs))
    return passages, counts[:-1]


def _cheapest_middle(passages: list[Passage], counts_before: list[int]) -> int:
    """The number of steps in the first half that leaves the two halves the fewest pieces."""
    costs = []
    to_come = np.ones(passages[-1].image_count, dtype=np.intp)
    for passage, before in checked(zip(reversed(passages), reversed(counts_before), strict=True)):
        to_come = passage.per_segment(to_come[passage.states % passage.image_count])
        costs.append(before + int(to_come.sum()))
    return len(costs) - 1 - int(np.argmin(costs))
