"""The depth-first search over polytopes, as a state machine that returns whenever it needs exact arithmetic.

A node is the box with the cuts on its path. `forward` finds its stable units, and if all are stable it is a cell.
Otherwise it is split at a breakpoint of a unit whose argument is affine in the inputs, so both halves are polytopes
again. The first unit that is not stable is always such a unit. A half without interior is dropped, which loses nothing,
as the function is continuous and the closed cells cover the domain.

A search for a maximum also bounds each node: a value by back-substitution and one linear program, and a norm of the
Jacobian by `backward`. All state is in `SearchPath`, so that `driver` can act between two calls.
"""

from math import inf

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
    NEXT_ORIGIN,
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
    VALUE,
    VISIT,
    Derivatives,
    Ints,
    Log,
    Net,
    SearchPath,
    Simplex,
)
from exactcomp.engines.cells.compiled.backward import enclose_gradient, slope_bound
from exactcomp.engines.cells.compiled.crown import ERROR, EXTENT, LinearBounds, back_substitute
from exactcomp.engines.cells.compiled.forward import FORMS, HIDDEN, RANGES, SIGNS, combine_row, propagate
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.logs import is_full, log_node, log_outcome
from exactcomp.engines.cells.compiled.simplex import add_cut, find_inner_point, least
from exactcomp.engines.cells.compiled.tuning import ROUNDING_MARGIN, TIE_TOLERANCE
from exactcomp.engines.cells.records import EMPTY, OPEN, SPLIT


@entry
def advance(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    derivatives: Derivatives,
    log: Log,
    rows: Ints,
    best: float,
    until: float,
) -> int:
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
    - PAUSED: the work is spent, the log is full, or there is no room to go deeper.
    - CELL: the node is a cell that may beat `best`.
    - MAYBE_EMPTY: no interior point was found. The caller sets the phase to DISCARD if there is none.
    - TIE: the bound is close to `best`, or overflowed. The caller sets the phase to BACKTRACK if it can prune the node.
    """
    control = path.control
    branches = path.branches
    size = len(net.box)
    while True:
        if bounds.work[STOP]:
            return PAUSED
        phase = control[PHASE]
        depth = control[DEPTH]
        if phase == VISIT:
            if (bounds.work[0] >= until and control[NODES] > 0) or depth + 1 == len(branches) or is_full(log):
                return PAUSED
            event = _visit(net, bounds, simplex, path, derivatives, log, rows, best)
            if event != DONE:
                return event
        elif phase == START:
            propagate(net, bounds, simplex, path, log, FORMS)
            control[PHASE] = DESCEND if control[ROOT_DEPTH] else VISIT
        elif phase == DESCEND:
            unit = branches[depth, UNIT]
            control[DEPTH] = depth + 1
            knot = net.tables[net.table_starts[unit] + branches[depth, KNOT], 2]
            if not add_cut(simplex, depth, bounds, unit, knot, float(branches[depth, SIDE])):
                control[PHASE] = DISCARD
                continue
            path.bounds[depth + 1] = path.bounds[depth]
            if depth >= control[ROOT_DEPTH]:
                _enter_side(bounds, path, depth)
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
                    _enter_side(bounds, path, depth)
                    control[PHASE] = VISIT
                    if control[KIND] > LIST:
                        log_node(log, control[NEXT_ORIGIN] ^ 1)
                        log_outcome(log, EMPTY, -inf, 0, 0.0)
                elif path.bounds[depth] > best:
                    control[PHASE] = DESCEND


@inner
def _enter_side(bounds: LinearBounds, path: SearchPath, depth: int) -> None:
    """Restore what is known of the units at a depth, and restrict its branching unit to the chosen side."""
    for unit in range(len(path.states)):
        path.states[unit] = path.saved_states[depth, unit]
        for end in range(2):
            bounds.spans[unit, end] = path.saved_spans[depth, unit, end]
            bounds.ranges[unit, end] = path.saved_ranges[depth, unit, end]
    is_above = int(path.branches[depth, SIDE] > 0)
    bounds.spans[path.branches[depth, UNIT], 1 - is_above] = path.branches[depth, KNOT] + is_above
    path.control[NEXT_ORIGIN] = 2 * path.nodes[depth] + is_above


@inner
def _visit(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    derivatives: Derivatives,
    log: Log,
    rows: Ints,
    best: float,
) -> int:
    """Bound a node and choose its branch. DONE means that there is nothing to tell the caller."""
    control = path.control
    depth = control[DEPTH]
    kind = control[KIND]
    control[NODES] += 1
    control[PHASE] = BACKTRACK
    bounds.work[0] += 60 * len(path.states)
    pending = propagate(net, bounds, simplex, path, log, SIGNS if kind <= LIST else RANGES if kind == VALUE else HIDDEN)
    if bounds.work[STOP]:
        return PAUSED
    bound = inf
    margin = TIE_TOLERANCE * abs(best)
    if kind > LIST:
        for coordinate in range(bounds.widths[-1]):
            derivatives.columns[SCORE, coordinate] = derivatives.columns[SENSITIVITY, coordinate] = 0.0
        if kind == VALUE:
            combine_row(net, bounds, rows[0])
            bound = back_substitute(net, bounds, rows[0], 1.0)[0] - least(simplex, depth, bounds.linear, -1.0, -inf)
            margin += ROUNDING_MARGIN * bounds.rows[rows[0], ERROR]
            enclose_gradient(net, bounds, derivatives, rows[0], 0)
        else:
            bound = slope_bound(net, bounds, derivatives, kind, rows, best)
        path.nodes[depth] = log_node(log, control[NEXT_ORIGIN])
        log_outcome(log, OPEN, bound, 0, 0.0)
    if bound < path.bounds[depth]:
        path.bounds[depth] = bound
    if path.bounds[depth] <= best:
        return DONE
    if not pending:
        control[CELLS] += 1
        return DONE if kind == COUNT else CELL
    unit = _choose_branch(net, bounds, path, derivatives)
    control[PHASE] = DESCEND
    if kind <= LIST:
        return DONE
    # A proof cannot split on an argument that may be constant.
    outcome = SPLIT if bounds.rows[unit, EXTENT] > bounds.rows[unit, ERROR] else OPEN
    log_outcome(log, outcome, bound, unit, float(path.branches[depth, KNOT]))
    return TIE if best > -inf and not best + margin < path.bounds[depth] < inf else DONE


@inner
def _choose_branch(net: Net, bounds: LinearBounds, path: SearchPath, derivatives: Derivatives) -> int:
    """Choose the unstable unit with an affine argument and the highest score, its middle breakpoint, and a side."""
    depth = path.control[DEPTH]
    chosen = -1
    for unit in range(len(path.states) - 1, -1, -1):
        chosen = unit if path.states[unit] == AFFINE else chosen
        path.saved_states[depth, unit] = path.states[unit]
        for end in range(2):
            path.saved_spans[depth, unit, end] = bounds.spans[unit, end]
            path.saved_ranges[depth, unit, end] = bounds.ranges[unit, end]
    highest = -inf
    sensitivity = 0.0
    for coordinate in range(len(net.box), bounds.widths[-1]):
        if path.states[bounds.owners[coordinate]] == AFFINE and derivatives.columns[SCORE, coordinate] > highest:
            chosen = int(bounds.owners[coordinate])
            highest = derivatives.columns[SCORE, coordinate]
            sensitivity = derivatives.columns[SENSITIVITY, coordinate]
    knot = (bounds.spans[chosen, 0] + bounds.spans[chosen, 1] - 1) // 2
    piece = net.table_starts[chosen] + knot
    # The side whose slope raises the bound goes first, to find a good value early. A side that is probably empty
    # overrides that: the other one then needs no cut.
    side = 1 if (net.tables[piece + 1, 0] - net.tables[piece, 0]) * sensitivity > 0 else -1
    path.branches[depth, UNIT] = chosen
    path.branches[depth, KNOT] = knot
    path.branches[depth, SIDE] = path.thin_sides[chosen] or side
    path.branches[depth, IS_SECOND] = 0
    return chosen
