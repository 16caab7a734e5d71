"""The forward pass at a node: the form of each argument, bound tightening, and linear relaxations."""

from math import inf

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import (
    AFFINE,
    DEVIATION,
    INTERCEPT,
    LARGEST,
    MAGNITUDE,
    NONAFFINE,
    SLOPE,
    STABLE,
    STOP,
    TINY,
    Net,
    Simplex,
    Units,
)
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.simplex import least, value_at
from exactcomp.engines.cells.compiled.tuning import ROUNDING_MARGIN

# The effort of a pass, each level including those before: compute the affine arguments; find which pieces they reach;
# bound the nonaffine arguments too.
FORMS, SIGNS, HIDDEN = range(3)


@inner
def propagate(net: Net, simplex: Simplex, units: Units, points: Floats, depth: int, effort: int) -> int:
    """Update the units of a node in topological order, and return how many are not stable."""
    states = units.states
    spans = units.spans
    size = len(net.box)
    pending = 0
    for unit in range(states.shape[1]):
        if states[depth, unit] == STABLE:
            continue
        if simplex.work[STOP]:
            break
        if states[depth, unit] == NONAFFINE:
            is_affine = True
            for entry in range(net.starts[unit], net.starts[unit + 1]):
                if net.columns[entry] >= size and states[depth, net.columns[entry] - size] != STABLE:
                    is_affine = False
                    break
            first = spans[depth, unit, 0]
            is_on_one_piece = first == spans[depth, unit, 1]
            if not is_affine and (effort < HIDDEN or (is_on_one_piece and not net.has_readers[unit])):
                pending += 1
                continue
            if is_affine or not is_on_one_piece or net.tables[net.table_starts[unit] + first, 0] != 0:
                combine(net, units, unit)
                simplex.work[0] += (net.starts[unit + 1] - net.starts[unit]) * (size + 8)
            if is_affine:
                states[depth, unit] = AFFINE
        if effort > FORMS and spans[depth, unit, 0] < spans[depth, unit, 1]:
            wants_range = effort == HIDDEN and net.has_readers[unit]
            _tighten_bounds(net, simplex, units, points, depth, unit, wants_range)
        if states[depth, unit] == AFFINE and spans[depth, unit, 0] == spans[depth, unit, 1]:
            states[depth, unit] = STABLE
        else:
            pending += 1
        if states[depth, unit] == STABLE or (effort == HIDDEN and net.has_readers[unit]):
            _relax_unit(net, units, depth, unit)
    return pending


@inner
def combine(net: Net, units: Units, row: int) -> None:
    """Compute the form of a row, with its error, from the linear relaxations of the units that it reads."""
    forms = units.forms
    lines = units.lines
    size = len(net.box)
    for j in range(size + 1):
        forms[row, j] = 0.0
    constant = net.biases[row]
    total = net.bias_magnitudes[row]
    error = 0.0
    for entry in range(net.starts[row], net.starts[row + 1]):
        column = net.columns[entry]
        weight = net.weights[entry]
        if column < size:
            forms[row, column] += weight * net.box[column, 1]
            constant += weight * net.box[column, 0]
            total += net.magnitudes[entry] * (abs(net.box[column, 0]) + net.box[column, 1])
            continue
        source = column - size
        if lines[source, MAGNITUDE] != 0:
            factor = weight * lines[source, SLOPE]
            if factor != 0:
                for j in range(size + 1):
                    forms[row, j] += factor * forms[source, j]
            constant += weight * lines[source, INTERCEPT]
            total += net.magnitudes[entry] * lines[source, MAGNITUDE]
            error += net.magnitudes[entry] * lines[source, DEVIATION] + TINY
    forms[row, size] += constant
    forms[row, size + 1] = error + net.eps * total


@inner
def _tighten_bounds(
    net: Net, simplex: Simplex, units: Units, points: Floats, depth: int, unit: int, wants_range: bool
) -> None:
    """Shrink a unit's span to the pieces that its argument can reach, by a linear program for each end.

    Unless it `wants_range`, a program is skipped or cut short once some point shows that no piece can be dropped.
    """
    forms = units.forms
    spans = units.spans
    ranges = units.ranges
    start = net.table_starts[unit]
    error = forms[unit, len(net.box) + 1]
    margin = -error if units.states[depth, unit] == AFFINE else error
    inside = value_at(forms, unit, points, depth)
    # The end that is likelier to decide the unit goes first.
    end = 0 if inside > net.tables[start + spans[depth, unit, 0], 2] else 1
    for _ in range(2):
        sign = 1.0 - 2 * end
        level = sign * net.tables[start + spans[depth, unit, end] - end, 2]
        if wants_range or sign * inside >= level + margin:
            bound = least(simplex, depth, forms, unit, sign, -inf if wants_range else level + margin)
            bound = max(bound, sign * ranges[depth, unit, end])
            ranges[depth, unit, end] = sign * bound
            while bound >= level + net.eps * abs(level):
                spans[depth, unit, end] += 1 - 2 * end
                if spans[depth, unit, 0] == spans[depth, unit, 1]:
                    return
                level = sign * net.tables[start + spans[depth, unit, end] - end, 2]
        end = 1 - end


@inner
def _relax_unit(net: Net, units: Units, depth: int, unit: int) -> None:
    """Set a unit's linear relaxation: its piece if it has only one, else the narrowest band parallel to its chord."""
    forms = units.forms
    lines = units.lines
    tables = net.tables
    size = len(net.box)
    first = net.table_starts[unit] + units.spans[depth, unit, 0]
    last = net.table_starts[unit] + units.spans[depth, unit, 1]
    line_slope = tables[first, 0]
    intercept = tables[first, 1]
    deviation = 0.0
    if first < last:
        low = units.ranges[depth, unit, 0]
        high = units.ranges[depth, unit, 1]
        rise = tables[last, 0] * high + tables[last, 1] - line_slope * low - intercept
        line_slope = (
            rise / (high - low) if high - low > net.eps * ROUNDING_MARGIN * (abs(low) + abs(high)) + TINY else 0.0
        )
        below = inf
        above = -inf
        for piece in range(first, last + 1):
            left = low if piece == first else tables[piece - 1, 2]
            right = high if piece == last else tables[piece, 2]
            slope = tables[piece, 0]
            offset = tables[piece, 1]
            error = net.eps * ((abs(slope) + abs(line_slope)) * max(abs(left), abs(right)) + abs(offset)) + TINY
            below = min(below, offset + min((slope - line_slope) * left, (slope - line_slope) * right) - error)
            above = max(above, offset + max((slope - line_slope) * left, (slope - line_slope) * right) + error)
        intercept = 0.5 * (above + below)
        deviation = 0.5 * (above - below)
        if not abs(low) + abs(high) < LARGEST:
            line_slope = 0.0
            intercept = 0.0
            deviation = inf
    total = 0.0
    if line_slope != 0:
        for j in range(size + 1):
            total += abs(forms[unit, j])
        if total + forms[unit, size + 1] != 0:
            deviation += abs(line_slope) * forms[unit, size + 1] + TINY if total < LARGEST else inf
    lines[unit, SLOPE] = line_slope
    lines[unit, INTERCEPT] = intercept
    lines[unit, DEVIATION] = deviation
    lines[unit, MAGNITUDE] = abs(line_slope) * total + abs(intercept) + deviation
