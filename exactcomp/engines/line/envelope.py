"""The least and greatest values of a function on each pixel of a plot's x-axis, however many pieces it has.

The pixels' intervals start the walk together, as segments. A backward pass then gives each segment the range of the
terms still to come: the hull, over its children, of a child's range plus that of the step's terms on it. A sum of
ranges may exceed the range of the sum, so the result counts as *tight* only if no output has two varying terms.
"""

from typing import NamedTuple

import numpy as np

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.program import Program
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.core.table import Floats
from exactcomp.engines.line.frontier import WalkStep
from exactcomp.engines.line.grouping import label_columns, run_starts
from exactcomp.engines.line.outcome import Failure, none_if, required
from exactcomp.engines.line.simplifier import simplified
from exactcomp.engines.line.stable_units import answer
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.transition import Transition
from exactcomp.engines.line.tuning import TIGHT_ENVELOPE_SHARE
from exactcomp.engines.line.walk import SegmentWalk


class Envelope(NamedTuple):
    """`lows` and `highs` have a row for each output and an entry for each pixel.

    They are the essential extrema, rounded to floats. Unless `is_tight`, they are bounds on those.
    """

    lows: Floats
    highs: Floats
    is_tight: bool = True


class _ParentLinks(NamedTuple):
    """One step: the children of each parent, which begin at `starts`, and the ranges that they add to the outputs."""

    starts: Indices
    children: Indices
    added: Floats


def envelope(program: Program, box: Box, pixels: int, budget: Budget) -> Envelope:
    """The ranges on equal subintervals, one for each pixel, that fill the interval."""
    circuit = required(simplified(program))
    found = required(answer(lambda walk: _ranges(walk, pixels), circuit, box[0], budget))
    if found.is_tight:
        return found
    # The ranges of several terms were added, which overestimates. With the outputs carried there is only one term.
    share = budget.at_most(budget.max_pieces // TIGHT_ENVELOPE_SHARE)
    return none_if("limit", _ranges(SegmentWalk(circuit, box[0], share, carry_outputs=True), pixels)) or found


def _ranges(walk: SegmentWalk, pixels: int) -> Envelope | Failure:
    low, high = walk.interval
    ends = np.array([[np.arange(pixels), np.arange(1, pixels + 1)]])
    segments = RationalArray(ends, (high - low) / pixels, pixels).plus(low)
    steps: list[_ParentLinks] = []
    varying_terms = np.zeros(len(walk.circuit.outputs), dtype=np.intp)
    spent = 0
    while (step := walk.step_at(len(steps), segments)) is not None:
        checkpoint()
        transition = walk.propagate(segments, step, walk.budget.max_pieces)
        if isinstance(transition, Failure):
            return transition
        segments, parents, children = _united(transition)
        if (spent := spent + len(children)) > walk.budget.max_pieces:
            return Failure(
                "limit", f"by layer {step.depth} the envelope takes more than {walk.budget.max_pieces:,} segments"
            )
        steps.append(_ParentLinks(run_starts(parents), children, _added(segments, step, len(varying_terms))))
        varying_terms[[output for output, operand, _ in step.contributions if operand.scale]] += 1
    if walk.failure:
        return walk.failure
    # Lows are held negated, so that both sides are maxima.
    ranges = np.zeros_like(steps[-1].added)
    for starts, children, added in checked(reversed(steps)):
        ranges = np.maximum.reduceat((ranges + added)[..., children], starts, axis=-1)
    return Envelope(-ranges[0], ranges[1], bool(varying_terms.max() <= 1))


def _added(segments: RationalArray, step: WalkStep, outputs: int) -> Floats:
    """The negated least and the greatest value of the step's terms: shape (2, outputs, segments or 1)."""
    if not step.contributions:
        return np.zeros((2, outputs, 1))
    added = np.zeros((2, outputs, segments.entries.shape[2]))
    chosen, operands, _ = zip(*step.contributions, strict=True)
    values = read(segments, operands).floats()
    added[:, list(chosen)] = -values.min(axis=1), values.max(axis=1)
    return added


def _united(transition: Transition) -> tuple[RationalArray, Indices, Indices]:
    """The next segments, and pairs of parent and child. With one live value, a parent's images that touch are united.

    That keeps one interval for each pixel along a chain, and they soon become equal.
    """
    if len(transition.segments) > 1 or transition.parents[-1] + 1 == len(transition.parents):
        return transition.segments, transition.parents, transition.children
    points = transition.segments.reshape(-1)
    _, places, ranks = np.unique(points.entries, return_index=True, return_inverse=True)
    lows, highs = np.sort(ranks.reshape(2, -1), axis=0)[:, transition.children]
    # Where a later table may jump, a piece that is constant at a point differs from one that ends there.
    groups = 2 * transition.parents + (lows == highs)
    order = np.lexsort((lows, groups))
    # Each group is shifted above the one before, so that one running maximum finds the gaps in all of them.
    shifts = groups[order] * len(places)
    lows = lows[order] + shifts
    reach = np.maximum.accumulate(highs[order] + shifts)
    firsts = np.flatnonzero(np.append(True, lows[1:] > reach[:-1]))
    unions = np.array([lows[firsts], reach[np.append(firsts[1:], 0) - 1]]) - shifts[firsts]
    children, distinct = label_columns(unions)
    return points[places[unions[None, :, distinct]]], transition.parents[order[firsts]], children
