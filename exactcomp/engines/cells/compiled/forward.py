"""The forward pass over a node: the form of each unit, the pieces that it can be on, and a line close to it."""

from math import inf

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import (
    BOUNDED,
    GAIN,
    KNOWN,
    LARGEST,
    SETTLED,
    SHIFT,
    SIZE,
    SPREAD,
    STOP,
    TINY,
    Net,
    Simplex,
    Units,
)
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.simplex import least, value_at

# How much a pass does: forms only; also the signs of known arguments; also bounds on later units; also on outputs.
FORMS, SIGNS, LATER, OUTPUTS = range(4)


@inner
def settle(net: Net, simplex: Simplex, units: Units, points: Floats, depth: int, effort: int) -> int:
    """Update the units of a node, and return how many are pending."""
    states = units.states
    spans = units.spans
    size = len(net.box)
    pending = 0
    for unit in range(states.shape[1]):
        if states[depth, unit] == SETTLED:
            continue
        if simplex.work[STOP]:
            break
        if states[depth, unit] == BOUNDED:
            known = True
            for entry in range(net.starts[unit], net.starts[unit + 1]):
                if net.columns[entry] >= size and states[depth, net.columns[entry] - size] != SETTLED:
                    known = False
                    break
            first = spans[depth, unit, 0]
            decided = first == spans[depth, unit, 1]
            if not known and (effort < LATER or (decided and effort == LATER and not net.feeds[unit])):
                pending += 1
                continue
            if known or not decided or net.tables[net.table_starts[unit] + first, 0] != 0:
                combine(net, units, unit)
                simplex.work[0] += (net.starts[unit + 1] - net.starts[unit]) * (size + 8)
            if known:
                states[depth, unit] = KNOWN
        if effort > FORMS and spans[depth, unit, 0] < spans[depth, unit, 1]:
            ranged = effort == OUTPUTS or (effort == LATER and net.feeds[unit])
            _narrow(net, simplex, units, points, depth, unit, ranged)
        if states[depth, unit] == KNOWN and spans[depth, unit, 0] == spans[depth, unit, 1]:
            states[depth, unit] = SETTLED
        else:
            pending += 1
        if states[depth, unit] == SETTLED or effort == OUTPUTS or (effort == LATER and net.feeds[unit]):
            _fit_line(net, units, depth, unit)
    return pending


@inner
def combine(net: Net, units: Units, row: int) -> None:
    """Compute the form of a row from the lines of its sources."""
    forms = units.forms
    lines = units.lines
    size = len(net.box)
    for j in range(size + 1):
        forms[row, j] = 0.0
    constant = net.biases[row]
    total = net.bias_sizes[row]
    error = 0.0
    for entry in range(net.starts[row], net.starts[row + 1]):
        column = net.columns[entry]
        weight = net.weights[entry]
        if column < size:
            forms[row, column] += weight * net.box[column, 1]
            constant += weight * net.box[column, 0]
            total += net.sizes[entry] * (abs(net.box[column, 0]) + net.box[column, 1])
            continue
        source = column - size
        if lines[source, SIZE] != 0:
            factor = weight * lines[source, GAIN]
            if factor != 0:
                for j in range(size + 1):
                    forms[row, j] += factor * forms[source, j]
            constant += weight * lines[source, SHIFT]
            total += net.sizes[entry] * lines[source, SIZE]
            error += net.sizes[entry] * lines[source, SPREAD] + TINY
    forms[row, size] += constant
    forms[row, size + 1] = error + net.eps * total


@inner
def _narrow(net: Net, simplex: Simplex, units: Units, points: Floats, depth: int, unit: int, ranged: bool) -> None:
    """Drop the pieces that the argument cannot reach. If `ranged`, find its range even if that drops none."""
    forms = units.forms
    spans = units.spans
    ranges = units.ranges
    start = net.table_starts[unit]
    error = forms[unit, len(net.box) + 1]
    doubt = -error if units.states[depth, unit] == KNOWN else error
    inside = value_at(forms, unit, points, depth)
    # The end that is likelier to decide the unit goes first.
    end = 0 if inside > net.tables[start + spans[depth, unit, 0], 2] else 1
    for _ in range(2):
        sign = 1.0 - 2 * end
        level = sign * net.tables[start + spans[depth, unit, end] - end, 2]
        if ranged or sign * inside >= level + doubt:
            bound = least(simplex, depth, forms, unit, sign, -inf if ranged else level + doubt)
            bound = max(bound, sign * ranges[depth, unit, end])
            ranges[depth, unit, end] = sign * bound
            while bound >= level + net.eps * abs(level):
                spans[depth, unit, end] += 1 - 2 * end
                if spans[depth, unit, 0] == spans[depth, unit, 1]:
                    return
                level = sign * net.tables[start + spans[depth, unit, end] - end, 2]
        end = 1 - end


@inner
def _fit_line(net: Net, units: Units, depth: int, unit: int) -> None:
    """Replace the table by its piece or, over several pieces, by a chord and the distance from it."""
    forms = units.forms
    lines = units.lines
    tables = net.tables
    size = len(net.box)
    first = net.table_starts[unit] + units.spans[depth, unit, 0]
    last = net.table_starts[unit] + units.spans[depth, unit, 1]
    gain = tables[first, 0]
    shift = tables[first, 1]
    spread = 0.0
    if first < last:
        low = units.ranges[depth, unit, 0]
        high = units.ranges[depth, unit, 1]
        rise = tables[last, 0] * high + tables[last, 1] - gain * low - shift
        gain = rise / (high - low) if high - low > net.eps * 1e3 * (abs(low) + abs(high)) + TINY else 0.0
        below = inf
        above = -inf
        for piece in range(first, last + 1):
            left = low if piece == first else tables[piece - 1, 2]
            right = high if piece == last else tables[piece, 2]
            slope = tables[piece, 0]
            offset = tables[piece, 1]
            error = net.eps * ((abs(slope) + abs(gain)) * max(abs(left), abs(right)) + abs(offset)) + TINY
            below = min(below, offset + min((slope - gain) * left, (slope - gain) * right) - error)
            above = max(above, offset + max((slope - gain) * left, (slope - gain) * right) + error)
        shift = 0.5 * (above + below)
        spread = 0.5 * (above - below)
        if not abs(low) + abs(high) < LARGEST:
            gain = 0.0
            shift = 0.0
            spread = inf
    total = 0.0
    if gain != 0:
        for j in range(size + 1):
            total += abs(forms[unit, j])
        if total + forms[unit, size + 1] != 0:
            spread += abs(gain) * forms[unit, size + 1] + TINY if total < LARGEST else inf
    lines[unit, GAIN] = gain
    lines[unit, SHIFT] = shift
    lines[unit, SPREAD] = spread
    lines[unit, SIZE] = abs(gain) * total + abs(shift) + spread
