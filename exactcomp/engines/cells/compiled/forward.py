"""The forward pass on a polytope: the forms of `crown`, and bound tightening by linear programs on the cuts.

In topological order, each argument is enclosed by affine functions of the inputs, which `simplex` minimizes and
maximizes over the polytope. Pieces beyond those bounds are dropped from the unit's span, and a unit with one piece left
is substituted into its readers. Each tightened range is logged with its Farkas multipliers.

Unlike in `crown`, the coordinate of an unstable unit is its whole value, divided by a bound on both that value and the
1-norm of its gradient on the cube. So a form is an identity up to its error, which bounds the error of its gradient
too, and `backward` can differentiate it. Back-substitution uses only the two edges of each band. The certificate
checker's `Network` does the same, and so can follow this search.
"""

from math import inf

import numpy as np

from exactcomp.engines.cells.compiled.arrays import (
    AFFINE,
    DEPTH,
    LARGEST,
    NONAFFINE,
    SMALLEST,
    STABLE,
    STOP,
    TINY,
    USED,
    Log,
    Net,
    SearchPath,
    Simplex,
)
from exactcomp.engines.cells.compiled.crown import (
    CENTRE,
    CONSTANT,
    ERROR,
    EXTENT,
    SLOPE,
    VALUE_ERROR,
    VALUE_MIDDLE,
    VALUE_RADIUS,
    LinearBounds,
    add_coordinate,
    back_substitute,
    band,
    combine,
    is_constant,
    reconcile,
    set_constant,
    set_line,
    start,
)
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.simplex import least, value_at
from exactcomp.engines.cells.compiled.tuning import LEVEL_PRECISION, MIN_SHRINKAGE, ROUNDING_MARGIN
from exactcomp.engines.cells.records import CLAIM_END, CLAIM_KNOT, CLAIM_LEVEL, CLAIM_SIZE, CLAIM_SLACK, CLAIM_UNIT

# The effort of a pass, each level including those before: compute the affine arguments; find which pieces they reach;
# compute and tighten the other arguments; find the ranges even of the units that only outputs read.
FORMS, SIGNS, HIDDEN, RANGES = range(4)


@inner
def propagate(net: Net, bounds: LinearBounds, simplex: Simplex, path: SearchPath, log: Log, effort: int) -> int:
    """Update the units of the current node in topological order, and return how many are not stable."""
    states = path.states
    spans = bounds.spans
    size = len(net.box)
    if effort == FORMS:
        start(net, bounds)
    bounds.widths[-1] = size
    pending = 0
    for unit in range(len(states)):
        if states[unit] == STABLE:
            continue
        if bounds.work[STOP]:
            break
        if states[unit] == NONAFFINE:
            is_affine = True
            for term in range(net.starts[unit], net.starts[unit + 1]):
                if net.columns[term] >= size and states[net.columns[term] - size] != STABLE:
                    is_affine = False
                    break
            if is_affine:
                states[unit] = AFFINE
            elif effort < HIDDEN:
                pending += 1
                continue
            if is_affine or not is_constant(net, bounds, unit):
                combine_row(net, bounds, unit)
        wants_range = effort == RANGES or (effort == HIDDEN and net.has_readers[unit])
        if spans[unit, 0] < spans[unit, 1] and effort > FORMS:
            _tighten_bounds(net, bounds, simplex, path, log, unit, wants_range)
        if spans[unit, 0] == spans[unit, 1]:
            _substitute(net, bounds, unit)
            if states[unit] == AFFINE:
                states[unit] = STABLE
                continue
        elif effort >= HIDDEN:
            _keep_as_coordinate(net, bounds, unit, wants_range)
        pending += 1
    return pending


@inner
def combine_row(net: Net, bounds: LinearBounds, row: int) -> None:
    """Compute a form, without the zeros at its end. Its error is infinite after an overflow."""
    if not combine(net, bounds, row):
        bounds.rows[row, ERROR] = inf
    while bounds.widths[row] > len(net.box) and bounds.forms[row, bounds.widths[row] - 1] == 0:
        bounds.widths[row] -= 1
    # An error of 0 marks an argument that is exactly 0, as behind inactive units in a network without biases. With any
    # error, it could not be placed on one side of a breakpoint at 0.
    if bounds.rows[row, ERROR] <= TINY and row < len(bounds.spans):
        for term in range(net.starts[row], net.starts[row + 1]):
            if bounds.values[net.columns[term], VALUE_ERROR] != 0:
                return
        bounds.rows[row, ERROR] = 0.0


@inner
def _substitute(net: Net, bounds: LinearBounds, unit: int) -> None:
    """Let the readers of a unit that stays on one piece read its argument. No intervals are propagated here."""
    piece = net.table_starts[unit] + bounds.spans[unit, 0]
    variable = len(net.box) + unit
    if net.tables[piece, 0] == 0 or bounds.rows[unit, ERROR] == 0:
        set_constant(net, bounds, unit, net.tables[piece, 1])
    else:
        set_line(net, bounds, unit, net.tables[piece, 0], net.tables[piece, 1], 0.0)
        bounds.values[variable, VALUE_MIDDLE] = bounds.values[variable, VALUE_RADIUS] = 0.0


@inner
def _keep_as_coordinate(net: Net, bounds: LinearBounds, unit: int, has_range: bool) -> None:
    """Make an unstable unit's value a coordinate. If it `has_range`, its lines are the edges of its chord's band."""
    values = bounds.values
    rows = bounds.rows
    variable = len(net.box) + unit
    reach = abs(rows[unit, CENTRE]) + rows[unit, EXTENT] + rows[unit, ERROR]
    scale = SMALLEST
    for piece in range(bounds.spans[unit, 0], bounds.spans[unit, 1] + 1):
        line = net.tables[net.table_starts[unit] + piece]
        scale = max(scale, (1 + net.eps) * (abs(line[0]) * reach + abs(line[1])))
    values[variable, SLOPE] = values[variable, CONSTANT] = 0.0
    values[variable, VALUE_MIDDLE] = values[variable, VALUE_RADIUS] = 0.0
    values[variable, VALUE_ERROR] = net.eps * scale if reach + scale < LARGEST else inf
    coordinate = add_coordinate(net, bounds, unit, scale)
    if coordinate < 0:
        return
    gain = middle = 0.0
    radius = 1 + net.eps
    if has_range:
        reconcile(net, bounds, unit)
        slope, intercept, deviation, magnitude = band(net, bounds, unit)
        width = bounds.ranges[unit, 1] - bounds.ranges[unit, 0]
        # The last term is the chord's rounding error, by which the checker's band is tilted against this one.
        magnitude = abs(slope) * reach + abs(intercept) + deviation + magnitude / width * rows[unit, EXTENT]
        radius = inf
        if magnitude + width < LARGEST:
            gain = slope / scale
            middle = (slope * rows[unit, CENTRE] + intercept) / scale
            radius = (deviation + abs(slope) * rows[unit, ERROR] + net.eps * magnitude + TINY) / scale
    for side in range(2):
        bounds.lines[coordinate, side, 0] = (2 * side - 1) * gain
        bounds.lines[coordinate, side, 1] = (2 * side - 1) * middle + radius


@inner
def _tighten_bounds(
    net: Net, bounds: LinearBounds, simplex: Simplex, path: SearchPath, log: Log, unit: int, wants_range: bool
) -> None:
    """Shrink a unit's span to the pieces that its argument can reach, by a linear program for each end.

    Unless it `wants_range`, a program is skipped or cut short once some point shows that no piece can be dropped.
    """
    spans = bounds.spans
    ranges = bounds.ranges
    depth = path.control[DEPTH]
    first = net.table_starts[unit]
    error = bounds.rows[unit, ERROR]
    # The argument is between form + low and form + high. The bands are parallel, so both ends have the same form.
    form = bounds.forms[unit]
    low = bounds.rows[unit, CENTRE] - error
    high = bounds.rows[unit, CENTRE] + error
    if bounds.widths[unit] > len(net.box):
        high = back_substitute(net, bounds, unit, 1.0)[0]
        form = bounds.linear[:]
        for coordinate in range(len(net.box), bounds.widths[unit]):
            low -= abs(form[coordinate]) * bounds.lines[coordinate, int(form[coordinate] < 0), 1]
    inside = value_at(form, path.points[depth])
    path.thin_sides[unit] = 0
    # The end that is likelier to decide the unit goes first.
    end = int(inside + 0.5 * (low + high) <= net.tables[first + spans[unit, 0], 2])
    for _ in range(2):
        # Times `sign`, either end is a lower bound. `level` is the next breakpoint for it to pass, and a point at which
        # the form is below `hopeless` shows that it cannot.
        sign = 1.0 - 2 * end
        constant = -high if end else low
        level = sign * net.tables[first + spans[unit, end] - end, 2]
        hopeless = -inf if wants_range else level - constant - 2 * error
        if spans[unit, 0] < spans[unit, 1] and sign * inside >= hopeless:
            bound = constant + least(simplex, depth, form, sign, hopeless)
            known = claimed = sign * ranges[unit, end]
            knot = -1
            while spans[unit, 0] < spans[unit, 1] and bound >= level + net.eps * abs(level):
                knot = spans[unit, end] - end
                claimed = level
                spans[unit, end] += 1 - 2 * end
                level = sign * net.tables[first + max(spans[unit, end] - end, 0), 2]
            if level - bound < ROUNDING_MARGIN * error:
                path.thin_sides[unit] = 2 * end - 1
            width = ranges[unit, 1] - ranges[unit, 0]
            worthwhile = claimed + (MIN_SHRINKAGE * width if width < inf else 0.0)
            if wants_range and spans[unit, 0] < spans[unit, 1] and bound > worthwhile:
                decimal = _short_decimal_below(bound, sign * (inside + 0.5 * (low + high)) - bound)
                if decimal > claimed:
                    claimed = decimal
                    knot = -1
            if knot >= 0 or claimed > known:
                ranges[unit, end] = sign * claimed
                _log_claim(simplex, log, unit, end, knot, sign * claimed, bound - claimed)
        end = 1 - end


@inner
def _short_decimal_below(number: float, distance: float) -> float:
    """A decimal of at most 12 digits that is below the number, by a small share of the distance."""
    step = 10.0 ** np.floor(np.log10(max(LEVEL_PRECISION * distance, 1e-10 * abs(number), SMALLEST)))
    return float((np.floor(number / step) - 1) * step)


@inner
def _log_claim(simplex: Simplex, log: Log, unit: int, end: int, knot: int, level: float, slack: float) -> None:
    """Log a new end of a range with the multipliers of the last linear program, in the layout of `records`."""
    numbers = log.numbers
    if not len(numbers):
        return
    size = simplex.rows.shape[1]
    head = log.counts[USED]
    stop = head + CLAIM_SIZE + 1
    total = TINY
    for cut in range(simplex.used[0]):
        line = simplex.cuts[simplex.used[1 + cut]]
        total += simplex.multipliers[cut] * (1 + abs(line[size]))
        numbers[stop] = simplex.used[1 + cut]
        numbers[stop + 1] = max(simplex.multipliers[cut] / line[size + 2], 1e-300)
        stop += 2
    numbers[head + CLAIM_UNIT] = unit
    numbers[head + CLAIM_END] = end
    numbers[head + CLAIM_KNOT] = knot
    numbers[head + CLAIM_LEVEL] = level
    numbers[head + CLAIM_SLACK] = slack / total
    numbers[head + CLAIM_SIZE] = stop - head
    log.counts[USED] = stop
