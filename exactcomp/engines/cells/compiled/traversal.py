"""The depth-first search over cells, as a state machine that returns whenever it needs exact arithmetic."""

from math import inf

from numba import int64  # a bare constant as an argument would have the function compiled once more

from exactcomp.engines.cells.compiled.arrays import (
    AFFINE,
    BACKTRACK,
    CELL,
    CELLS,
    COUNT,
    DEPTH,
    DESCEND,
    DISCARD,
    DONE,
    IS_SECOND,
    KIND,
    KNOT,
    LIST,
    MAYBE_EMPTY,
    NODES,
    PAUSED,
    PHASE,
    ROOT_DEPTH,
    SCORE,
    SENSITIVITY,
    SIDE,
    START,
    STOP,
    TIE,
    UNIT,
    VISIT,
    Ints,
    Net,
    SearchPath,
    Simplex,
    Units,
)
from exactcomp.engines.cells.compiled.backward import slope_bound
from exactcomp.engines.cells.compiled.forward import FORMS, HIDDEN, SIGNS, propagate
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.simplex import add_cut, find_inner_point
from exactcomp.engines.cells.compiled.tuning import ROUNDING_MARGIN, TIE_TOLERANCE


@entry
def advance(net: Net, simplex: Simplex, units: Units, path: SearchPath, rows: Ints, best: float, until: float) -> int:
    """Search until an event, and return it. The next call resumes there.

    `rows` are the outputs of the goal, `best` is a lower bound on its maximum, and `until` the count of work at which
    to pause. The phases are:

    - START: compute the forms at the root.
    - VISIT: bound the node, and either prune it or choose a branch.
    - DESCEND: add the cut of the chosen branch.
    - BACKTRACK: go to the node's sibling, or further up.
    - DISCARD: the same for a node that has no interior.

    The events are:

    - DONE: the subtree is exhausted.
    - PAUSED: the work is spent, or there is no room to go deeper.
    - CELL: the node is a cell that may beat `best`.
    - MAYBE_EMPTY: no interior point was found. The caller sets the phase to DISCARD if there is none.
    - TIE: the bound is close to `best`, or overflowed. The caller sets the phase to BACKTRACK if it can prune the node.
    """
    control = path.control
    branches = path.branches
    size = len(net.box)
    while True:
        if simplex.work[STOP]:
            return PAUSED
        phase = control[PHASE]
        depth = control[DEPTH]
        if phase == VISIT:
            if (simplex.work[0] >= until and control[NODES] > 0) or depth + 1 == len(branches):
                return PAUSED
            event = _visit(net, simplex, units, path, rows, best)
            if event != DONE:
                return event
        elif phase == START:
            propagate(net, simplex, units, path.points, depth, int64(FORMS))
            control[PHASE] = DESCEND if control[ROOT_DEPTH] else VISIT
        elif phase == DESCEND:
            unit = branches[depth, UNIT]
            control[DEPTH] = depth + 1
            knot = net.tables[net.table_starts[unit] + branches[depth, KNOT], 2]
            if not add_cut(simplex, depth, units.forms, unit, knot, float(branches[depth, SIDE])):
                control[PHASE] = DISCARD
                continue
            _inherit(units, path, depth, depth + 1)
            find_inner_point(simplex, depth + 1, path.points)
            if depth + 1 >= control[ROOT_DEPTH]:
                control[PHASE] = VISIT
                if not path.points[depth + 1, size] > 0:
                    return MAYBE_EMPTY
        elif depth <= control[ROOT_DEPTH]:  # from here on, the phase is BACKTRACK or DISCARD
            return DONE
        else:
            depth = control[DEPTH] = depth - 1
            control[PHASE] = BACKTRACK
            if not branches[depth, IS_SECOND]:
                branches[depth, SIDE] = -branches[depth, SIDE]
                branches[depth, IS_SECOND] = 1
                if phase == DISCARD:
                    # The other side is the whole polytope, and needs no cut.
                    _inherit(units, path, depth, depth)
                    control[PHASE] = VISIT
                elif path.bounds[depth] > best:
                    control[PHASE] = DESCEND


@inner
def _inherit(units: Units, path: SearchPath, depth: int, target: int) -> None:
    """Copy what is known of the units to the target depth, and restrict the branching unit to the chosen side."""
    spans = units.spans
    ranges = units.ranges
    for unit in range(spans.shape[1]):
        units.states[target, unit] = units.states[depth, unit]
        for end in range(2):
            spans[target, unit, end] = spans[depth, unit, end]
            ranges[target, unit, end] = ranges[depth, unit, end]
    unit = path.branches[depth, UNIT]
    knot = path.branches[depth, KNOT]
    if path.branches[depth, SIDE] > 0:
        spans[target, unit, 0] = max(spans[target, unit, 0], knot + 1)
    else:
        spans[target, unit, 1] = min(spans[target, unit, 1], knot)
    path.bounds[target] = path.bounds[depth]


@inner
def _visit(net: Net, simplex: Simplex, units: Units, path: SearchPath, rows: Ints, best: float) -> int:
    """Bound a node and choose its branch. DONE means that there is nothing to tell the caller."""
    control = path.control
    derivatives = units.derivatives
    depth = control[DEPTH]
    kind = control[KIND]
    control[NODES] += 1
    control[PHASE] = BACKTRACK
    simplex.work[0] += 30 * derivatives.shape[1]
    # Bounds on nonaffine units are costly and change little with one cut, so norms get them at every other depth.
    effort = HIDDEN if kind > LIST and (depth - control[ROOT_DEPTH]) % 2 == 0 else SIGNS
    pending = propagate(net, simplex, units, path.points, depth, effort)
    if simplex.work[STOP]:
        return PAUSED
    for variable in range(derivatives.shape[1]):
        derivatives[SCORE, variable] = derivatives[SENSITIVITY, variable] = 0.0
    bound = inf
    margin = TIE_TOLERANCE * abs(best)
    if kind > LIST:
        bound = slope_bound(net, units, path.gram, simplex.work, depth, kind, rows, best)
        simplex.work[0] += 4 * len(rows) * len(net.weights)
    if bound < path.bounds[depth]:
        path.bounds[depth] = bound
    if path.bounds[depth] <= best:
        return DONE
    if not pending:
        control[CELLS] += 1
        return DONE if kind == COUNT else CELL
    _choose_branch(net, units, path, depth)
    control[PHASE] = DESCEND
    return TIE if kind > LIST and best > -inf and not best + margin < path.bounds[depth] < inf else DONE


@inner
def _choose_branch(net: Net, units: Units, path: SearchPath, depth: int) -> None:
    """Choose the unstable unit with an affine argument and the highest score, its middle breakpoint, and a side."""
    size = len(net.box)
    chosen = -1
    for unit in range(units.states.shape[1]):
        if units.states[depth, unit] == AFFINE and (
            chosen < 0 or units.derivatives[SCORE, size + unit] > units.derivatives[SCORE, size + chosen]
        ):
            chosen = unit
    knot = (units.spans[depth, chosen, 0] + units.spans[depth, chosen, 1] - 1) // 2
    piece = net.table_starts[chosen] + knot
    # The side whose slope raises the bound goes first, to find a good value early.
    above = (net.tables[piece + 1, 0] - net.tables[piece, 0]) * units.derivatives[SENSITIVITY, size + chosen] > 0
    # A side that is probably empty overrides that: the other one then needs no cut.
    level = net.tables[piece, 2]
    low = units.ranges[depth, chosen, 0]
    high = units.ranges[depth, chosen, 1]
    if min(level - low, high - level) < ROUNDING_MARGIN * units.forms[chosen, size + 1]:
        above = high - level < level - low
    path.branches[depth, UNIT] = chosen
    path.branches[depth, KNOT] = knot
    path.branches[depth, SIDE] = 1 if above else -1
    path.branches[depth, IS_SECOND] = 0
