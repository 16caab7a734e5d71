"""Listing the pieces: the merged walk's crossings, unfolded with x kept."""

from typing import NamedTuple

import numpy as np

from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, short_text
from exactcomp.core.rational_array import Indices, RationalArray, concatenate
from exactcomp.engines.line.crossing import Crossing, interpolate
from exactcomp.engines.line.frontier import Reading, Step
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.walk import Walk

JOIN_BATCH = 2**16


class _Listed(NamedTuple):
    """Pieces of the domain from left to right, and the outputs' sums so far at their two ends.

    The state of a piece is its segment s if x runs along that, and s plus the number of segments if against it.
    """

    starts: RationalArray
    widths: RationalArray
    states: Indices
    values: RationalArray | None


def list_pieces(walk: Walk) -> Pieces:
    """The maximal intervals on which the outputs are affine."""
    crossings = _affordable_crossings(walk)
    listed, count = _Listed(walk.domain[0, 0], walk.domain.difference()[0], np.zeros(1, dtype=np.intp), None), 1
    for step, crossing in crossings:
        listed = _unfolded(listed, count, crossing)
        count = crossing.segments.entries.shape[2]
        if step.contributions:
            readings = dict.fromkeys(range(len(walk.circuit.outputs)), Reading(0, ZERO))
            readings |= {output: reading for output, reading, _ in step.contributions}
            terms = read(crossing.segments, list(readings.values()))
            terms = concatenate([terms, terms[:, ::-1]], axis=2)[..., listed.states]
            listed = listed._replace(values=terms if listed.values is None else listed.values + terms)
    assert listed.values is not None
    return _joined(concatenate([listed.starts, walk.domain[0, 1]]), listed.widths, listed.values)


def _affordable_crossings(walk: Walk) -> list[tuple[Step, Crossing]]:
    repeats, crossings = RationalArray.full(1, ONE), []
    outputs, limit = len(walk.circuit.outputs), walk.budget.max_pieces
    for step, crossing in walk:
        repeats = crossing.gather(repeats[crossing.parents])
        if repeats.total() * outputs > limit:
            raise LimitError(
                f"layer {step.depth} cuts the function into {short_text(repeats.total())} pieces of {outputs} "
                f"output(s), more than max_pieces={limit:,}; ec.count_pieces counts without listing"
            )
        crossings.append((step, crossing))
    return crossings


def _unfolded(listed: _Listed, count: int, crossing: Crossing) -> _Listed:
    """The pieces after a step that `count` segments take."""
    starts, widths, states, values = listed
    images = crossing.segments.entries.shape[2]
    forward = crossing.children + images * crossing.flipped
    children = np.concatenate([forward, ((forward + images) % (2 * images))[::-1]])
    sizes = np.bincount(crossing.parents, minlength=count)
    firsts = np.concatenate([sizes.cumsum() - sizes, len(children) - sizes.cumsum()])
    if len(crossing.parents) == count:
        return listed._replace(states=children[firsts[states]])
    spans = concatenate([crossing.spans, (-crossing.spans[::-1, ::-1]).plus(ONE)], axis=1)
    sizes = np.tile(sizes, 2)[states]
    pieces = (firsts[states] + sizes - sizes.cumsum()).repeat(sizes)
    pieces += np.arange(len(pieces))
    if values is not None:
        values = interpolate(values.repeat(sizes), spans[:, pieces])
    widths = widths.repeat(sizes)
    starts = widths * spans[0][pieces] + starts.repeat(sizes)
    return _Listed(starts, widths * spans.difference()[pieces], children[pieces], values)


def _joined(xs: RationalArray, all_widths: RationalArray, values: RationalArray) -> Pieces:
    """The pieces with neighbours on one line made one."""
    is_break = np.ones(len(xs), dtype=bool)
    for start in range(0, len(xs) - 2, JOIN_BATCH):
        widths, ends = all_widths[start : start + JOIN_BATCH + 1], values[..., start : start + JOIN_BATCH + 1]
        rises = ends.difference()
        signs = np.sign(rises.entries)
        breaks = ((signs[:, 1:] != signs[:, :-1]) | ends[:, 1, :-1].differs(ends[:, 0, 1:])).any(axis=0)
        doubt = (~breaks).nonzero()[0]
        breaks[doubt] = (rises[:, doubt] * widths[doubt + 1]).differs(rises[:, doubt + 1] * widths[doubt]).any(axis=0)
        is_break[start + 1 : start + 1 + len(breaks)] = breaks
    if is_break.all():
        return Pieces(xs, values)
    return Pieces(xs[is_break], concatenate([values[:, :1, is_break[:-1]], values[:, 1:, is_break[1:]]], axis=1))
