"""The depth-first search for a maximum over boxes: bound a box, clip it, and halve an input while that pays.

Back-substitution gives linear upper bounds on the goal. A box is dropped if one of them is at most the best value, and
is otherwise *clipped* to the part where all of them can exceed it. With few unstable units the linear program of
`relaxation` is tried too. A box that stays open is halved, or goes back to `maximizer` to be split on a unit.

A box is kept in the coordinates of the root's cube, on a grid, so that its ends are exact. The linear bounds are in
those of its own cube, and each change between the two is rounded outward.
"""

from math import ceil, floor, inf, log2, sqrt
from typing import NamedTuple

import numpy as np

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import (
    DONE,
    IMPROVED,
    LOGGED,
    PAUSED,
    STOP,
    STUCK,
    TINY,
    USED,
    Ints,
    Log,
    Net,
)
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.crown import (
    ERROR,
    EXTENT,
    LinearBounds,
    back_substitute,
    combine,
    has_no_positive_term,
    quick_bound,
)
from exactcomp.engines.cells.compiled.dual_simplex import Tableau
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.logs import is_full, log_node, log_outcome
from exactcomp.engines.cells.compiled.relaxation import (
    FEASIBLE,
    INFEASIBLE,
    MULTIPLIER,
    ROUNDING,
    Relaxation,
    propagate,
    score_units,
    solve,
    value_at,
)
from exactcomp.engines.cells.compiled.tuning import (
    BOX_GRID,
    CLIP_ROUNDS,
    FEW_UNSTABLE,
    HALVING_FACTOR,
    MAX_BOXES,
    MAX_STACKED_FLOATS,
    MIN_BOX_WIDTH,
    ROUNDING_MARGIN,
    SOLVED_UNITS,
    UNSTABLE_FOR_A_HALVING,
)
from exactcomp.engines.cells.records import BOUNDED, DUAL, FLAT, HALVED, OPEN

# The entries of `Boxes.results`, for the last node: its bound, the value at its most promising point, and the
# distance within which the two are taken to tie.
BOUND, VALUE, MARGIN = range(3)


class Boxes(NamedTuple):
    """A stack of subproblems. `net.box` holds the current box."""

    root: Floats  # the centre and the radius of each input
    ends: Floats  # of each waiting box
    spans: Ints  # for each waiting box, the first and the last piece that each unit can be on,
    ranges: Floats  # and the range of each unit's argument
    bounds: Floats  # the upper bound that each waiting box has from its parent
    origins: Ints  # twice the number of the parent node, plus 1 for its upper half
    waiting: Ints  # the height of the stack
    results: Floats
    current: Floats  # the ends of the last node's box
    planes: Floats  # for each row of the goal, a linear upper bound on the box's own cube: the slopes and a constant
    clipped: Floats  # the part of that cube that they leave
    shares: Floats  # of each coordinate in the width of the bounds

    @staticmethod
    def of(net: Net, width: int) -> "Boxes":
        size = len(net.box)
        count = len(net.table_starts)
        height = max(2, min(MAX_BOXES, MAX_STACKED_FLOATS // (size + count)))
        return Boxes(
            net.box.copy(),
            np.empty((height, size, 2)),
            np.empty((height, count, 2), np.int32),
            np.empty((height, count, 2)),
            np.empty(height),
            np.empty(height, np.int64),
            np.zeros(1, np.int64),
            np.zeros(3),
            np.empty((size, 2)),
            np.empty((len(net.biases) - count, size + 1)),
            np.empty((size, 2)),
            np.empty(width),
        )


borrow_arrays_of(Boxes)


@entry
def explore(
    net: Net,
    bounds: LinearBounds,
    lp: Relaxation,
    tableau: Tableau,
    boxes: Boxes,
    log: Log,
    rows: Ints,
    best: float,
    seen: float,
    tied: float,
    steps: int,
    may_halve: bool,
    until: float,
) -> int:
    """Search the waiting boxes until an event, and return it.

    `rows[:, 0]` are rows of the net: the first is maximized, and the others are nowhere below it. `rows[:, 1]` says
    whether a row's bias is too low to beat `best`, so that a box on which no term is positive can be dropped. `steps`
    is as for `propagate`. A bound close to `tied`, the level at which an exact bound would prune, or to a value at the
    node, is left to rationals. The events are:

    - DONE: no box is left.
    - PAUSED: the count of work has reached `until`, or the log is full.
    - IMPROVED: the last node has a point whose value seems to be above `seen`.
    - STUCK: the last node is neither closed nor halved. Its units have scores, unless its bound is infinite.
    """
    size = len(net.box)
    while boxes.waiting[0]:
        if bounds.work[STOP] or is_full(log) or (log.counts[LOGGED] and bounds.work[0] >= until):
            return PAUSED
        _pop(net, bounds, boxes)
        node = log_node(log, boxes.origins[boxes.waiting[0]])
        log_outcome(log, BOUNDED, best, 0, 0.0)
        bound = boxes.results[BOUND] = _linear_bound(net, bounds, lp, tableau, boxes, log, rows, best, steps)
        if bound <= best:
            continue
        log_outcome(log, OPEN, bound, 0, 0.0)
        if bound == inf:
            return STUCK
        row = rows[0, 0]
        chosen = _input_to_halve(net, bounds, boxes, row) if may_halve else -1
        margin = ROUNDING_MARGIN * bounds.rows[row, ERROR]
        is_solved = chosen < 0 or bounds.widths[-1] - size <= SOLVED_UNITS or bound <= tied + margin
        if is_solved:
            bound = min(bound, solve(net, bounds, lp, tableau, row, best))
            margin = ROUNDING_MARGIN * lp.quantities[ROUNDING, size + row]
        else:
            for j in range(size):
                tableau.values[j] = boxes.clipped[j, int(boxes.planes[0, j] > 0)]
        if bound <= best:
            _log_multipliers(net, bounds, lp, log)
            log_outcome(log, DUAL, bound, 0, 0.0)
            continue
        value = boxes.results[VALUE] = value_at(net, bounds, lp.quantities, tableau.values, row)
        boxes.results[BOUND] = min(bound, boxes.bounds[boxes.waiting[0]])
        boxes.results[MARGIN] = margin
        if chosen < 0 or (is_solved and bound <= max(tied, value) + margin):
            score_units(net, bounds, lp, tableau, row)
            return STUCK
        log_outcome(log, HALVED, bound, chosen, _halve(net, bounds, tableau, boxes, chosen, node))
        if value > seen + margin:
            return IMPROVED
    return DONE


@inner
def _pop(net: Net, bounds: LinearBounds, boxes: Boxes) -> None:
    """Make the last waiting box the current one. Its radius is rounded up."""
    top = boxes.waiting[0] = boxes.waiting[0] - 1
    for j in range(len(net.box)):
        low = boxes.current[j, 0] = boxes.ends[top, j, 0]
        high = boxes.current[j, 1] = boxes.ends[top, j, 1]
        rounding = 2.0**-50 * (abs(boxes.root[j, 0]) + boxes.root[j, 1])
        net.box[j, 0] = boxes.root[j, 0] + boxes.root[j, 1] * (0.5 * (low + high))
        net.box[j, 1] = boxes.root[j, 1] * (0.5 * (high - low)) + rounding
    for unit in range(len(bounds.spans)):
        for end in range(2):
            bounds.spans[unit, end] = boxes.spans[top, unit, end]
            bounds.ranges[unit, end] = boxes.ranges[top, unit, end]
    bounds.work[0] += 100 * len(bounds.spans)


@inner
def _linear_bound(
    net: Net,
    bounds: LinearBounds,
    lp: Relaxation,
    tableau: Tableau,
    boxes: Boxes,
    log: Log,
    rows: Ints,
    best: float,
    steps: int,
) -> float:
    """A bound on the current box by back-substitution, or −∞ if clipping leaves nothing of it."""
    size = len(net.box)
    status = propagate(net, bounds, lp, tableau, steps)
    if status != FEASIBLE:
        return -inf if status == INFEASIBLE else inf
    bound = inf
    for place in range(len(rows)):
        row = rows[place, 0]
        if rows[place, 1] and has_no_positive_term(net, bounds, row):
            log_outcome(log, FLAT, best, 0, 0.0)
            return -inf
        if not combine(net, bounds, row):
            return inf
        boxes.planes[place, size], highest = back_substitute(net, bounds, row, 1.0)
        bound = min(bound, highest, quick_bound(bounds, row, 1.0))
        if bound <= best:
            return bound
        for j in range(size):
            boxes.planes[place, j] = bounds.linear[j]
    return bound if bound == inf or _clip(net, boxes, len(rows), best) else -inf


@inner
def _log_multipliers(net: Net, bounds: LinearBounds, lp: Relaxation, log: Log) -> None:
    """Log the last linear program's multipliers, for the units that are unstable or cut."""
    for unit in range(len(bounds.spans) if len(log.numbers) else 0):
        if lp.is_cut[unit] or bounds.spans[unit, 0] < bounds.spans[unit, 1]:
            log.numbers[log.counts[USED]] = unit
            log.numbers[log.counts[USED] + 1] = lp.quantities[MULTIPLIER, len(net.box) + unit]
            log.counts[USED] += 2


@inner
def _clip(net: Net, boxes: Boxes, count: int, best: float) -> bool:
    """Shrink the box's own cube to where each plane can exceed `best`. False if nothing is left."""
    clipped = boxes.clipped
    planes = boxes.planes
    size = len(net.box)
    for j in range(size):
        clipped[j, 0] = -1.0
        clipped[j, 1] = 1.0
    for turn in range(CLIP_ROUNDS * count):
        place = turn % count
        # By how much the plane can exceed `best` at most. No single coordinate may give up more than that.
        room = planes[place, size] - best
        magnitude = abs(planes[place, size]) + abs(best)
        for j in range(size):
            room += max(planes[place, j] * clipped[j, 0], planes[place, j] * clipped[j, 1])
            magnitude += abs(planes[place, j])
        room += net.eps * magnitude + TINY
        if room < 0:
            return False
        for j in range(size):
            slope = planes[place, j]
            if abs(slope) * (clipped[j, 1] - clipped[j, 0]) > room:
                clipped[j, int(slope < 0)] = clipped[j, int(slope > 0)] - room / slope
    return True


@inner
def _halve(net: Net, bounds: LinearBounds, tableau: Tableau, boxes: Boxes, chosen: int, node: int) -> float:
    """Put both halves of the clipped box on the stack, and return the level between them."""
    size = len(net.box)
    top = boxes.waiting[0]
    ends = boxes.ends
    for j in range(size):
        # The box in floats is a little wider than the true one, and so its cube's coordinates are a little off.
        middle = 0.5 * (boxes.current[j, 0] + boxes.current[j, 1])
        radius = 0.5 * (boxes.current[j, 1] - boxes.current[j, 0])
        error = 2.0**-48 * (abs(boxes.root[j, 0]) / boxes.root[j, 1] + 1) + BOX_GRID
        low = middle + radius * boxes.clipped[j, 0] - error
        high = middle + radius * boxes.clipped[j, 1] + error
        ends[top, j, 0] = ends[top + 1, j, 0] = floor(max(low, boxes.current[j, 0]) / BOX_GRID) * BOX_GRID
        ends[top, j, 1] = ends[top + 1, j, 1] = ceil(min(high, boxes.current[j, 1]) / BOX_GRID) * BOX_GRID
    level = floor(0.5 * (ends[top, chosen, 0] + ends[top, chosen, 1]) / BOX_GRID) * BOX_GRID
    # The half that holds the linear program's solution is searched first.
    first = int(2 * tableau.values[chosen] > boxes.clipped[chosen, 0] + boxes.clipped[chosen, 1])
    for side in range(2):
        place = top + (side == first)
        ends[place, chosen, 1 - side] = level
        boxes.bounds[place] = boxes.results[BOUND]
        boxes.origins[place] = 2 * node + side
        for unit in range(len(bounds.spans)):
            for end in range(2):
                boxes.spans[place, unit, end] = bounds.spans[unit, end]
                boxes.ranges[place, unit, end] = bounds.ranges[unit, end]
    boxes.waiting[0] += 2
    return float(level)


@inner
def _input_to_halve(net: Net, bounds: LinearBounds, boxes: Boxes, row: int) -> int:
    """The input with the greatest share in the width of a row's form, or −1 if splitting a unit promises more.

    A unit's relaxation is as wide as its range, so it passes its share on to the coordinates of its form.
    """
    shares = boxes.shares
    size = len(net.box)
    width = bounds.widths[-1]
    for j in range(width):
        shares[j] = abs(bounds.forms[row, j])
    for coordinate in range(width - 1, size - 1, -1):
        unit = bounds.owners[coordinate]
        share = shares[coordinate] / (bounds.rows[unit, EXTENT] + TINY)
        for j in range(bounds.widths[unit]):
            shares[j] += share * abs(bounds.forms[unit, j])
    chosen = 0
    roots = 0.0
    for j in range(size):
        shares[j] *= boxes.clipped[j, 1] - boxes.clipped[j, 0]
        roots += sqrt(shares[j])
        if shares[j] > shares[chosen]:
            chosen = j
    # This is the number of inputs if their shares are equal, and 1 if only one matters.
    dimension = roots / sqrt(shares[chosen])
    length = boxes.current[chosen, 1] - boxes.current[chosen, 0]
    is_long = length * (boxes.clipped[chosen, 1] - boxes.clipped[chosen, 0]) >= MIN_BOX_WIDTH
    has_room = boxes.waiting[0] + 2 <= len(boxes.bounds)
    # Units whose kinks coincide stay unstable in ever smaller boxes, so each further halving needs more of them.
    halvings = log2(2 / max(length, BOX_GRID))
    least = max(1 + HALVING_FACTOR * dimension**3, FEW_UNSTABLE + UNSTABLE_FOR_A_HALVING * halvings)
    return chosen if is_long and has_room and width - size > least else -1
