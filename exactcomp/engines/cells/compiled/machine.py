"""The depth-first walk, as a machine that stops whenever it needs an exact answer and can then be resumed."""

from math import inf

from numba import int64  # a bare constant as an argument would have the function compiled once more

from exactcomp.engines.cells.compiled.arrays import (
    CELL,
    CELLS,
    COUNT,
    DEPTH,
    DESCEND,
    DISCARD,
    DONE,
    DOUBT,
    FLOOR,
    KIND,
    KNOT,
    KNOWN,
    LAST,
    LEANING,
    LIST,
    MIDDLE,
    NODES,
    PAUSED,
    PHASE,
    RADIUS,
    RETREAT,
    SCORE,
    SIDE,
    SPREAD,
    START,
    STOP,
    TIE,
    UNIT,
    VALUE,
    VISIT,
    Ints,
    Net,
    Simplex,
    Units,
    Walk,
)
from exactcomp.engines.cells.compiled.backward import enclose_gradient, slope_bound
from exactcomp.engines.cells.compiled.forward import FORMS, LATER, OUTPUTS, SIGNS, combine, settle
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.simplex import add_cut, find_inner_point, least

# A bound this close to the best value may be equal to it, which only exact arithmetic can show. So may an overflow.
CLOSE = 1e-8


@entry
def advance(net: Net, simplex: Simplex, units: Units, walk: Walk, rows: Ints, best: float, until: float) -> int:
    """Walk until an event. `best` is a lower bound on the answer, and `until` the count of work at which to pause.

    On DOUBT the node at the current depth may be empty: the caller sets the phase to DISCARD if it is. On TIE it may
    be unable to beat the best value: the caller sets the phase to RETREAT if so.
    """
    control = walk.control
    branches = walk.branches
    size = len(net.box)
    while True:
        if simplex.work[STOP]:
            return PAUSED
        phase = control[PHASE]
        depth = control[DEPTH]
        if phase == VISIT:
            if (simplex.work[0] >= until and control[NODES] > 0) or depth + 1 == len(branches):
                return PAUSED
            event = _visit(net, simplex, units, walk, rows, best)
            if event != DONE:
                return event
        elif phase == START:
            settle(net, simplex, units, walk.points, depth, int64(FORMS))
            control[PHASE] = DESCEND if control[FLOOR] else VISIT
        elif phase == DESCEND:
            unit = branches[depth, UNIT]
            control[DEPTH] = depth + 1
            knot = net.tables[net.table_starts[unit] + branches[depth, KNOT], 2]
            if not add_cut(simplex, depth, units.forms, unit, knot, float(branches[depth, SIDE])):
                control[PHASE] = DISCARD
                continue
            _inherit(units, walk, depth, depth + 1)
            find_inner_point(simplex, depth + 1, walk.points)
            if depth + 1 >= control[FLOOR]:
                control[PHASE] = VISIT
                if not walk.points[depth + 1, size] > 0:
                    return DOUBT
        elif depth <= control[FLOOR]:
            return DONE
        else:
            depth = control[DEPTH] = depth - 1
            control[PHASE] = RETREAT
            if not branches[depth, LAST]:
                branches[depth, SIDE] = -branches[depth, SIDE]
                branches[depth, LAST] = 1
                if phase == DISCARD:
                    # The other side is the whole polytope, and needs no cut.
                    _inherit(units, walk, depth, depth)
                    control[PHASE] = VISIT
                elif walk.bounds[depth] > best:
                    control[PHASE] = DESCEND


@inner
def _inherit(units: Units, walk: Walk, depth: int, target: int) -> None:
    """Give the target depth the units of a node, on the chosen side of its branch."""
    spans = units.spans
    ranges = units.ranges
    for unit in range(spans.shape[1]):
        units.states[target, unit] = units.states[depth, unit]
        for end in range(2):
            spans[target, unit, end] = spans[depth, unit, end]
            ranges[target, unit, end] = ranges[depth, unit, end]
    unit = walk.branches[depth, UNIT]
    knot = walk.branches[depth, KNOT]
    if walk.branches[depth, SIDE] > 0:
        spans[target, unit, 0] = max(spans[target, unit, 0], knot + 1)
    else:
        spans[target, unit, 1] = min(spans[target, unit, 1], knot)
    walk.bounds[target] = walk.bounds[depth]


@inner
def _visit(net: Net, simplex: Simplex, units: Units, walk: Walk, rows: Ints, best: float) -> int:
    """Bound a node and choose its branch. DONE means that there is nothing to tell the caller."""
    control = walk.control
    passes = units.passes
    size = len(net.box)
    depth = control[DEPTH]
    kind = control[KIND]
    control[NODES] += 1
    control[PHASE] = RETREAT
    simplex.work[0] += 30 * passes.shape[1]
    # Bounds on later units are costly and change little with one cut, so slopes get them at every other depth.
    effort = OUTPUTS if kind == VALUE else LATER if kind > VALUE and (depth - control[FLOOR]) % 2 == 0 else SIGNS
    pending = settle(net, simplex, units, walk.points, depth, effort)
    if simplex.work[STOP]:
        return PAUSED
    for variable in range(passes.shape[1]):
        passes[SCORE, variable] = passes[LEANING, variable] = 0.0
    bound = inf
    margin = CLOSE * abs(best)
    if kind == VALUE:
        combine(net, units, rows[0])
        bound = -least(simplex, depth, units.forms, rows[0], -1.0, -inf)
        margin += CLOSE * abs(bound - units.forms[rows[0], size])
        if pending and bound > best:
            enclose_gradient(net, units, depth, rows[0], int64(0))
            for unit in range(len(units.lines)):
                adjoint = abs(passes[MIDDLE, size + unit]) + passes[RADIUS, size + unit]
                passes[SCORE, size + unit] = adjoint * units.lines[unit, SPREAD]
    elif kind > VALUE:
        bound = slope_bound(net, units, walk.gram, simplex.work, depth, kind, rows, best)
        simplex.work[0] += 4 * len(rows) * len(net.weights)
    if bound < walk.bounds[depth]:
        walk.bounds[depth] = bound
    if walk.bounds[depth] <= best:
        return DONE
    if not pending:
        control[CELLS] += 1
        return DONE if kind == COUNT else CELL
    _choose(net, units, walk, depth)
    control[PHASE] = DESCEND
    return TIE if kind > LIST and best > -inf and not best + margin < walk.bounds[depth] < inf else DONE


@inner
def _choose(net: Net, units: Units, walk: Walk, depth: int) -> None:
    size = len(net.box)
    chosen = -1
    for unit in range(units.states.shape[1]):
        if units.states[depth, unit] == KNOWN and (
            chosen < 0 or units.passes[SCORE, size + unit] > units.passes[SCORE, size + chosen]
        ):
            chosen = unit
    knot = (units.spans[depth, chosen, 0] + units.spans[depth, chosen, 1] - 1) // 2
    piece = net.table_starts[chosen] + knot
    above = (net.tables[piece + 1, 0] - net.tables[piece, 0]) * units.passes[LEANING, size + chosen] > 0
    # A side that is probably empty goes first: the other one then needs no cut.
    level = net.tables[piece, 2]
    low = units.ranges[depth, chosen, 0]
    high = units.ranges[depth, chosen, 1]
    if min(level - low, high - level) < 1e3 * units.forms[chosen, size + 1]:
        above = high - level < level - low
    walk.branches[depth, UNIT] = chosen
    walk.branches[depth, KNOT] = knot
    walk.branches[depth, SIDE] = 1 if above else -1
    walk.branches[depth, LAST] = 0
