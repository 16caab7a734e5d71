"""Linear bounds on the rows of a net over a box, by back-substitution (CROWN; Zhang et al., 2018).

An unstable unit's graph lies in a *band* between two lines parallel to its *chord*, the line through the ends of the
graph over the unit's range. So its value is a line in its argument plus a bounded deviation. Each input and each such
deviation, scaled to [−1, 1], is a *coordinate*.

A forward pass *combines* each row: it writes the row as a constant plus a linear *form* in the coordinates, within a
known error. So stable units are multiplied out once for all bounds. Letting the coordinates vary independently gives
the zonotope bound. Back-substitution sharpens it: from the last unit's coordinate to the first, each is replaced by a
line in its own unit's argument, above or below it as the sign of its coefficient requires, until only inputs are left.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import LARGEST, SMALLEST, TINY, Ints, Net
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import MAX_TABLEAU_FLOATS

# The columns of `LinearBounds.values`. A variable is within VALUE_ERROR of
# SLOPE × its argument's form + CONSTANT + DEVIATION × its coordinate, and also within VALUE_RADIUS of VALUE_MIDDLE.
# INTERCEPT is CONSTANT less SLOPE × the argument's CENTRE.
SLOPE, CONSTANT, DEVIATION, VALUE_ERROR, VALUE_MIDDLE, VALUE_RADIUS, INTERCEPT = range(7)
# The columns of `LinearBounds.rows`. A row is within ERROR of its form + CENTRE, and its form within EXTENT of 0.
# In interval arithmetic it is within RADIUS of MIDDLE.
CENTRE, ERROR, EXTENT, MIDDLE, RADIUS = range(5)


class LinearBounds(NamedTuple):
    """What is known of the rows on the box of a net. The caller gives valid spans and ranges to tighten."""

    spans: Ints
    ranges: Floats  # of the arguments
    forms: Floats
    widths: Ints  # each form is 0 from this coordinate on; the last entry counts the coordinates in use
    rows: Floats
    values: Floats
    coordinates: Ints  # of each variable, or −1 if it has none
    owners: Ints  # the unit of each coordinate
    lines: Floats  # for each coordinate t, a gain and an offset for −t and for t: ±t ≤ gain × its unit's form + offset
    sources: Ints  # room for the units that a row reads,
    factors: Floats  # and for their weights
    linear: Floats  # the result of `back_substitute`
    work: Floats  # a count of operations, and the flag STOP

    @staticmethod
    def of(net: Net) -> "LinearBounds":
        """Room for the bounds of a net. A unit that finds no coordinate has its deviation counted as an error."""
        size = len(net.box)
        count = len(net.table_starts)
        width = size + min(count, MAX_TABLEAU_FLOATS // count)
        return LinearBounds(
            np.empty((count, 2), np.int32),
            np.empty((count, 2)),
            np.zeros((len(net.biases), width)),
            np.zeros(len(net.biases) + 1, np.int64),
            np.zeros((len(net.biases), RADIUS + 1)),
            np.zeros((size + count, 8)),
            np.arange(size + count),
            np.zeros(width, np.uint32),
            np.zeros((width, 2, 2)),
            np.zeros(count + 4, np.uint32),
            np.zeros(count + 4),
            np.zeros(width),
            np.zeros(2),
        )


borrow_arrays_of(LinearBounds)


@inner
def start(net: Net, bounds: LinearBounds) -> None:
    """Begin a forward pass, with a coordinate for each input."""
    values = bounds.values
    for j in range(len(net.box)):
        values[j, CONSTANT] = values[j, VALUE_MIDDLE] = net.box[j, 0]
        values[j, DEVIATION] = net.box[j, 1]
        values[j, VALUE_ERROR] = net.eps * (abs(net.box[j, 0]) + net.box[j, 1])
        values[j, VALUE_RADIUS] = net.box[j, 1] + values[j, VALUE_ERROR]
    bounds.widths[-1] = len(net.box)


@inner
def combine(net: Net, bounds: LinearBounds, row: int) -> bool:
    """Compute the form of a row, and its interval. False if they overflow."""
    forms = bounds.forms
    values = bounds.values
    sources = bounds.sources
    factors = bounds.factors
    size = len(net.box)
    width = bounds.widths[-1]
    for j in range(max(width, bounds.widths[row])):
        forms[row, j] = 0.0
    bounds.widths[row] = width
    centre = middle = net.biases[row]
    error = radius = net.eps * net.bias_magnitudes[row] + TINY
    count = 0
    for term in range(net.starts[row], net.starts[row + 1]):
        variable = net.columns[term]
        if values[variable, VALUE_ERROR] == 0:  # the variable is exactly 0
            continue
        weight = net.weights[term]
        centre += weight * values[variable, CONSTANT]
        middle += weight * values[variable, VALUE_MIDDLE]
        error += net.magnitudes[term] * values[variable, VALUE_ERROR]
        radius += net.magnitudes[term] * values[variable, VALUE_RADIUS]
        if values[variable, DEVIATION] != 0:
            forms[row, bounds.coordinates[variable]] = weight * values[variable, DEVIATION]
        if values[variable, SLOPE] != 0:
            sources[count] = variable - size
            factors[count] = weight * values[variable, SLOPE]
            count += 1
    for place in range(count, count + 3):
        sources[place] = sources[0]
        factors[place] = 0.0
    # Four sources at a time, since the forms are often short and the loop's overhead then counts.
    for place in range(0, count, 4):
        a = sources[place]
        b = sources[place + 1]
        c = sources[place + 2]
        d = sources[place + 3]
        p = factors[place]
        q = factors[place + 1]
        r = factors[place + 2]
        s = factors[place + 3]
        reach = max(max(bounds.widths[a], bounds.widths[b]), max(bounds.widths[c], bounds.widths[d]))
        for j in range(reach):
            forms[row, j] += p * forms[a, j] + q * forms[b, j] + r * forms[c, j] + s * forms[d, j]
        bounds.work[0] += 3 * reach + 60
    extent = 0.0
    for j in range(width):
        extent += abs(forms[row, j])
    bounds.rows[row, CENTRE] = centre
    bounds.rows[row, ERROR] = error
    bounds.rows[row, EXTENT] = extent
    bounds.rows[row, MIDDLE] = middle
    bounds.rows[row, RADIUS] = radius
    bounds.work[0] += 12 * (net.starts[row + 1] - net.starts[row]) + 2 * width + 200
    return bool(abs(centre) + error + extent + abs(middle) + radius < LARGEST)


@inner
def quick_bound(bounds: LinearBounds, row: int, sign: float) -> float:
    """The better of the zonotope's and the interval's upper bound on sign × row."""
    rows = bounds.rows
    by_zonotope = sign * rows[row, CENTRE] + rows[row, EXTENT] + rows[row, ERROR]
    return float(min(by_zonotope, sign * rows[row, MIDDLE] + rows[row, RADIUS]))


@inner
def back_substitute(net: Net, bounds: LinearBounds, row: int, sign: float) -> tuple[float, float]:
    """Bound sign × row by a constant plus `linear` × the inputs' coordinates. Returns the constant and the maximum."""
    forms = bounds.forms
    linear = bounds.linear
    size = len(net.box)
    width = bounds.widths[row]
    for j in range(width):
        linear[j] = sign * forms[row, j]
    constant = sign * bounds.rows[row, CENTRE] + bounds.rows[row, ERROR]
    for coordinate in range(width - 1, size - 1, -1):
        side = int(linear[coordinate] > 0)
        weight = abs(linear[coordinate])
        constant = constant + weight * bounds.lines[coordinate, side, 1]
        factor = weight * bounds.lines[coordinate, side, 0]
        if factor != 0:
            unit = bounds.owners[coordinate]
            for j in range(bounds.widths[unit]):
                linear[j] += factor * forms[unit, j]
            bounds.work[0] += bounds.widths[unit] + 30
    extent = 0.0
    for j in range(size):
        extent += abs(linear[j])
    bounds.work[0] += 10 * width
    return (float(constant), float(constant + extent)) if abs(constant) + extent < LARGEST else (inf, inf)


@inner
def tighten(net: Net, bounds: LinearBounds, unit: int, is_thorough: bool) -> None:
    """Tighten the range and the span of a combined unit. It back-substitutes only if `is_thorough`."""
    ranges = bounds.ranges
    ranges[unit, 0] = max(ranges[unit, 0], -quick_bound(bounds, unit, -1.0))
    ranges[unit, 1] = min(ranges[unit, 1], quick_bound(bounds, unit, 1.0))
    reconcile(net, bounds, unit)
    if not is_thorough or bounds.widths[unit] == len(net.box):
        return
    # The end that is likelier to decide the unit goes first.
    end = int(ranges[unit, 0] + ranges[unit, 1] < 2 * net.tables[net.table_starts[unit] + bounds.spans[unit, 0], 2])
    for _ in range(2):
        if bounds.spans[unit, 0] < bounds.spans[unit, 1]:
            sign = 2.0 * end - 1
            ranges[unit, end] = sign * min(sign * ranges[unit, end], back_substitute(net, bounds, unit, sign)[1])
            reconcile(net, bounds, unit)
        end = 1 - end


@inner
def reconcile(net: Net, bounds: LinearBounds, unit: int) -> None:
    """Make the span and the range of a unit agree, whichever way its knots were rounded."""
    spans = bounds.spans
    ranges = bounds.ranges
    for end in range(2):
        sign = 2.0 * end - 1
        # Clip the range to the breakpoint at this end of the span, and then drop the pieces that it cannot reach.
        knots = net.table_starts[unit] + end - 1
        if end or spans[unit, 0]:
            outer = sign * net.tables[knots + spans[unit, end], 2]
            ranges[unit, end] = sign * min(sign * ranges[unit, end], outer + net.eps * abs(outer))
        while spans[unit, 0] < spans[unit, 1]:
            knot = sign * net.tables[knots + spans[unit, end] + 1 - 2 * end, 2]
            if not sign * ranges[unit, end] <= knot - net.eps * abs(knot):
                break
            spans[unit, end] += 1 - 2 * end


@inner
def extremes(
    net: Net, bounds: LinearBounds, unit: int, on_value: float, on_argument: float
) -> tuple[float, float, float]:
    """The extremes of on_value × table(z) + on_argument × z on a unit's range, and the table's magnitude."""
    tables = net.tables
    first = net.table_starts[unit] + bounds.spans[unit, 0]
    last = net.table_starts[unit] + bounds.spans[unit, 1]
    least = inf
    greatest = -inf
    magnitude = TINY
    left = bounds.ranges[unit, 0]
    for piece in range(first, last + 1):
        right = bounds.ranges[unit, 1] if piece == last else tables[piece, 2]
        rate = on_value * tables[piece, 0] + on_argument
        offset = on_value * tables[piece, 1]
        least = min(least, offset + min(rate * left, rate * right))
        greatest = max(greatest, offset + max(rate * left, rate * right))
        magnitude = max(magnitude, abs(tables[piece, 0]) * max(abs(left), abs(right)) + abs(tables[piece, 1]))
        left = right
    return least, greatest, magnitude


@inner
def is_constant(net: Net, bounds: LinearBounds, unit: int) -> bool:
    """Whether a unit is known to stay on one piece, and that piece is flat."""
    first = bounds.spans[unit, 0]
    return bool(first == bounds.spans[unit, 1] and net.tables[net.table_starts[unit] + first, 0] == 0)


@inner
def relax_unit(net: Net, bounds: LinearBounds, unit: int) -> None:
    """Enclose a unit's graph in a band along its chord. If the unit is unstable, it gets the next coordinate."""
    variable = len(net.box) + unit
    first = net.table_starts[unit] + bounds.spans[unit, 0]
    if is_constant(net, bounds, unit):
        set_constant(net, bounds, unit, net.tables[first, 1])
        return
    least, greatest, magnitude = extremes(net, bounds, unit, 1.0, 0.0)
    bounds.values[variable, VALUE_MIDDLE] = 0.5 * (greatest + least)
    bounds.values[variable, VALUE_RADIUS] = 0.5 * (greatest - least) + net.eps * magnitude
    if bounds.spans[unit, 0] == bounds.spans[unit, 1]:
        set_line(net, bounds, unit, net.tables[first, 0], net.tables[first, 1], 0.0)
        return
    slope, intercept, deviation, _ = band(net, bounds, unit)
    set_line(net, bounds, unit, slope, intercept, deviation)
    coordinate = add_coordinate(net, bounds, unit, deviation)
    if coordinate >= 0:
        _choose_lines(net, bounds, unit, coordinate)


@inner
def band(net: Net, bounds: LinearBounds, unit: int) -> tuple[float, float, float, float]:
    """The narrowest band along an unstable unit's chord: its slope, intercept and deviation, and their magnitude."""
    first = net.tables[net.table_starts[unit] + bounds.spans[unit, 0]]
    last = net.tables[net.table_starts[unit] + bounds.spans[unit, 1]]
    low = bounds.ranges[unit, 0]
    high = bounds.ranges[unit, 1]
    slope = first[0]
    if high - low > net.eps * (abs(low) + abs(high)) + TINY:
        slope = (last[0] * high + last[1] - first[0] * low - first[1]) / (high - low)
    least, greatest, magnitude = extremes(net, bounds, unit, 1.0, -slope)
    magnitude += abs(slope) * max(abs(low), abs(high))
    return slope, 0.5 * (greatest + least), 0.5 * (greatest - least) + net.eps * magnitude, magnitude


@inner
def set_constant(net: Net, bounds: LinearBounds, unit: int, value: float) -> None:
    """Give a unit one value. Its error is 0 only if the value is."""
    values = bounds.values
    variable = len(net.box) + unit
    bounds.coordinates[variable] = -1
    values[variable, SLOPE] = values[variable, DEVIATION] = 0.0
    values[variable, CONSTANT] = values[variable, INTERCEPT] = values[variable, VALUE_MIDDLE] = value
    values[variable, VALUE_ERROR] = values[variable, VALUE_RADIUS] = net.eps * abs(value)


@inner
def set_line(net: Net, bounds: LinearBounds, unit: int, slope: float, intercept: float, deviation: float) -> None:
    """Make a unit's value a line in its argument. Of the deviation from that, only the rounding is accounted for."""
    values = bounds.values
    rows = bounds.rows
    variable = len(net.box) + unit
    magnitude = abs(slope) * (abs(rows[unit, CENTRE]) + rows[unit, EXTENT]) + abs(intercept) + deviation
    bounds.coordinates[variable] = -1
    values[variable, DEVIATION] = 0.0
    values[variable, SLOPE] = slope
    values[variable, INTERCEPT] = intercept
    values[variable, CONSTANT] = slope * rows[unit, CENTRE] + intercept
    values[variable, VALUE_ERROR] = abs(slope) * rows[unit, ERROR] + net.eps * magnitude + TINY


@inner
def add_coordinate(net: Net, bounds: LinearBounds, unit: int, deviation: float) -> int:
    """Give a unit's deviation the next coordinate and return that, or else count it as an error and return −1."""
    variable = len(net.box) + unit
    coordinate = bounds.widths[-1]
    if deviation < SMALLEST or coordinate == len(bounds.owners):
        bounds.values[variable, DEVIATION] = 0.0
        bounds.values[variable, VALUE_ERROR] += deviation
        return -1
    bounds.values[variable, DEVIATION] = deviation
    bounds.coordinates[variable] = coordinate
    bounds.owners[coordinate] = unit
    bounds.widths[-1] += 1
    return int(coordinate)


@inner
def _choose_lines(net: Net, bounds: LinearBounds, unit: int, coordinate: int) -> None:
    """For each side of a unit's graph take the band's edge, or a line parallel to one piece if that is closer.

    Both the piece and the distance are taken at the middle of the range. For a ReLU this gives the chord above, and 0
    or the argument below.
    """
    values = bounds.values
    rows = bounds.rows
    variable = len(net.box) + unit
    middle = 0.5 * (bounds.ranges[unit, 0] + bounds.ranges[unit, 1])
    piece = net.table_starts[unit] + bounds.spans[unit, 0]
    while middle > net.tables[piece, 2]:
        piece += 1
    slope = net.tables[piece, 0]
    least, greatest, magnitude = extremes(net, bounds, unit, 1.0, -slope)
    # These are the errors of the line's intercept, of the argument's form, and of the sums in `back_substitute`.
    reach = abs(bounds.ranges[unit, 0]) + abs(bounds.ranges[unit, 1]) + abs(rows[unit, CENTRE]) + rows[unit, EXTENT]
    rate = slope - values[variable, SLOPE]
    magnitude += (abs(slope) + abs(values[variable, SLOPE])) * reach + abs(values[variable, INTERCEPT])
    error = net.eps * magnitude + abs(rate) * rows[unit, ERROR] + TINY
    deviation = values[variable, DEVIATION]
    for side in range(2):
        sign = 2.0 * side - 1
        offset = sign * ((greatest if side else least) - values[variable, INTERCEPT]) + error
        bounds.lines[coordinate, side, 0] = 0.0
        bounds.lines[coordinate, side, 1] = 1 + net.eps
        if offset + sign * rate * middle < (1 - 2.0**-30) * deviation:
            bounds.lines[coordinate, side, 0] = sign * rate / deviation
            bounds.lines[coordinate, side, 1] = (offset + sign * rate * rows[unit, CENTRE]) / deviation


@inner
def has_no_positive_term(net: Net, bounds: LinearBounds, row: int) -> bool:
    """Whether signs alone show that a row is at most its bias. Nothing is rounded, so this closes ties on a plateau."""
    size = len(net.box)
    for term in range(net.starts[row], net.starts[row + 1]):
        if net.columns[term] < size:
            return False
        unit = net.columns[term] - size
        sign = 1.0 if net.weights[term] > 0 else -1.0
        left = bounds.ranges[unit, 0]
        last = net.table_starts[unit] + bounds.spans[unit, 1]
        for piece in range(net.table_starts[unit] + bounds.spans[unit, 0], last + 1):
            right = bounds.ranges[unit, 1] if piece == last else net.tables[piece, 2]
            slope = sign * net.tables[piece, 0]
            offset = sign * net.tables[piece, 1]
            # A weight of 0 stands for a tiny one of either sign: see `net_of`.
            is_sign_lost = net.weights[term] == 0 and (slope != 0 or offset != 0)
            if is_sign_lost or offset > 0 or (slope > 0 and right > 0) or (slope < 0 and left < 0):
                return False
            left = right
    return True
