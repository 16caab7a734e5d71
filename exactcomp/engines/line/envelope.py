"""The least and greatest values of a function of one input on each of many columns, however many pieces it has.

All columns start the merging walk together, as segments. The ranges are then handed back from children to parents.
"""

from typing import NamedTuple

import numpy as np

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.program import Program
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.core.table import Floats
from exactcomp.engines.line.circuit import Circuit
from exactcomp.engines.line.crossing import Crossing
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.grouping import label_columns, run_starts
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.straightening import ask
from exactcomp.engines.line.walk import Walk

# A running sum that keeps segments apart is followed on this share of the budget.
SUM_SHARE = 10


class Envelope(NamedTuple):
    """`lows` and `highs` have a row for each output and an entry for each column.

    They are the essential extrema, rounded to floats. Unless `is_tight`, they are bounds on those.
    """

    lows: Floats
    highs: Floats
    is_tight: bool = True


class _Links(NamedTuple):
    """One step: the children of each parent, which begin at `starts`, and the ranges that they add to the outputs."""

    starts: Indices
    children: Indices
    added: Floats


def envelope(program: Program, box: Box, columns: int, budget: Budget) -> Envelope:
    """The ranges on equal columns that fill the interval."""
    circuit = Circuit.of(program)
    (interval,) = box
    found = ask(lambda walk: _ranges(walk, columns), circuit, interval, budget)
    if found.is_tight:
        return found
    try:
        return _ranges(Walk(circuit, interval, budget.at_most(budget.max_pieces // SUM_SHARE), late=True), columns)
    except LimitError:
        return found


def _ranges(walk: Walk, columns: int) -> Envelope:
    low, high = walk.interval
    ends = np.array([[np.arange(columns), np.arange(1, columns + 1)]])
    segments = RationalArray(ends, (high - low) / columns, columns).plus(low)
    steps: list[_Links] = []
    varying_terms = np.zeros(len(walk.circuit.outputs), dtype=np.intp)
    spent = 0
    while (step := walk.step_at(len(steps), segments)) is not None:
        checkpoint()
        crossing = walk.cross(segments, step, walk.budget.max_pieces)
        segments, parents, children = _united(crossing)
        if (spent := spent + len(children)) > walk.budget.max_pieces:
            raise LimitError(f"by layer {step.depth} the envelope takes more than {walk.budget.max_pieces:,} segments")
        steps.append(_Links(run_starts(parents), children, _added(segments, step, len(varying_terms))))
        varying_terms[[output for output, reading, _ in step.contributions if reading.scale]] += 1
    # Lows are held negated, so that both sides are maxima.
    ranges = np.zeros_like(steps[-1].added)
    for starts, children, added in checked(reversed(steps)):
        ranges = np.maximum.reduceat((ranges + added)[..., children], starts, axis=-1)
    return Envelope(-ranges[0], ranges[1], bool(varying_terms.max() <= 1))


def _added(segments: RationalArray, step: Step, outputs: int) -> Floats:
    """The negated least and the greatest value of the step's terms: shape (2, outputs, segments or 1)."""
    if not step.contributions:
        return np.zeros((2, outputs, 1))
    added = np.zeros((2, outputs, segments.entries.shape[2]))
    chosen, readings, _ = zip(*step.contributions, strict=True)
    values = read(segments, readings).floats()
    added[:, list(chosen)] = -values.min(axis=1), values.max(axis=1)
    return added


def _united(crossing: Crossing) -> tuple[RationalArray, Indices, Indices]:
    """The next segments, and pairs of parent and child. Where one value is alive, a parent's images that touch join.

    That keeps one interval for each column along a chain, and they soon become equal.
    """
    if len(crossing.segments) > 1 or crossing.parents[-1] + 1 == len(crossing.parents):
        return crossing.segments, crossing.parents, crossing.children
    points = crossing.segments.reshape(-1)
    _, places, ranks = np.unique(points.entries, return_index=True, return_inverse=True)
    lows, highs = np.sort(ranks.reshape(2, -1), axis=0)[:, crossing.children]
    # Where a later table may jump, a piece that rests at a point differs from one that ends there.
    groups = 2 * crossing.parents + (lows == highs)
    order = np.lexsort((lows, groups))
    shifts = groups[order] * len(places)
    lows = lows[order] + shifts
    reach = np.maximum.accumulate(highs[order] + shifts)
    firsts = np.flatnonzero(np.append(True, lows[1:] > reach[:-1]))
    unions = np.array([lows[firsts], reach[np.append(firsts[1:], 0) - 1]]) - shifts[firsts]
    children, distinct = label_columns(unions)
    return points[places[unions[None, :, distinct]]], crossing.parents[order[firsts]], children
