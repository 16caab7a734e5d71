"""Bound tightening in compiled floats, with the relaxations of the checker's `Network`, so that it accepts each claim.

There are d inputs, called `size`. A row has d weights, a constant, and a weight for each unstable unit in turn.
"""

from math import ceil, floor, inf, log10
from typing import NamedTuple

from numba import float64, int64  # a bare constant as an argument would have the function compiled once more

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import LARGEST, TINY, Ints, Simplex
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.simplex import add_cut, least
from exactcomp.engines.cells.proving.tuning import MIN_SHRINKAGE, THIN

SHRINKAGE = float(MIN_SHRINKAGE)
# The columns of `Layout.traits`. The checker rounds a unit's chord to a multiple of 1/RESOLUTION, and its value to one
# of GRAIN. HAS_READERS says whether a later layer can use its range.
RESOLUTION, GRAIN, HAS_READERS = range(3)
# The columns of `Layout.lines`. A value is within DEVIATION of SLOPE × argument + INTERCEPT, and its slope is between
# the next two. MAGNITUDE bounds the terms of the value and STEEPNESS those of its gradient. COLUMN is its place in the
# rows, or 0 if it is stable. IS_CURVED: it is not known to be affine. SPLIT is one of the three below.
SLOPE, INTERCEPT, DEVIATION, MIN_SLOPE, MAX_SLOPE, MAGNITUDE, STEEPNESS, COLUMN, IS_CURVED, SPLIT = range(10)
# An argument is not affine; it is, but may only touch its middle breakpoint; it clearly crosses that.
NONAFFINE, TOUCHES, CROSSES = range(3)
# The columns of `Layout.claims`. END is 0 for a lower bound, KNOT is −1 if the level is no breakpoint, and the claim's
# multipliers end at STOP.
UNIT, END, KNOT, STOP = range(4)


class Layout(NamedTuple):
    """A region's units in floats without their scales, sorted by depth, and room for the results on a part of it."""

    weights: Floats  # a row for each argument and then each output, with a column for every unit
    tables: Floats  # a row for each piece: slope, offset, and the breakpoint that ends it
    traits: Floats
    box: Floats  # a row for each input: centre, radius
    rows: Floats  # as `weights`, with the stable units substituted
    forms: Floats  # enclosures of the arguments on the cube [−1, 1]ᵈ
    lines: Floats
    unstable: Ints
    spare: Floats
    claims: Ints
    levels: Floats  # of each claim, and the bound that it replaces
    multipliers: Floats
    labels: Ints  # of each multiplier: its cut, and how many digits it needs


borrow_arrays_of(Layout)


@entry
def tighten(
    layout: Layout, simplex: Simplex, loaded: Floats, cuts: Floats, spans: Ints, ranges: Floats
) -> tuple[int, int]:
    """Narrow the spans and ranges where the cuts hold. Returns the numbers of claims and of unstable units.

    The latter is −1 if floats cannot follow the checker. `loaded` has the cuts that the simplex holds.
    """
    if not _load(simplex, loaded, cuts):
        return 0, -1
    lines = layout.lines
    size = len(layout.box)
    count = int64(0)
    kept = 0
    width = size + 1
    for unit in range(len(layout.rows)):
        is_output = unit >= len(spans)
        is_open = not is_output and spans[unit, 0] < spans[unit, 1]
        if is_output or is_open or layout.tables[spans[unit, 0], 0] != 0:
            _substitute(layout, unit, width)
        else:
            lines[unit, MAGNITUDE] = lines[unit, STEEPNESS] = 0.0
        if not lines[unit, MAGNITUDE] + lines[unit, STEEPNESS] < LARGEST:
            return 0, -1
        if is_output:
            continue
        before = count
        if is_open:
            _enclose(layout, unit, width, simplex.eps)
            count = _claim(layout, simplex, loaded, len(cuts), spans, ranges, unit, count)
        for claim in range(before, count):
            if layout.claims[claim, KNOT] >= 0:
                kept = claim + 1
        while not _relax(layout, spans, ranges, unit, simplex.eps):
            if count == max(before, kept):
                return 0, -1
            count -= 1
            ranges[unit, layout.claims[count, END]] = layout.levels[count, 1]
        lines[unit, COLUMN] = 0
        if spans[unit, 0] < spans[unit, 1]:
            lines[unit, COLUMN] = width
            layout.unstable[width - size - 1] = unit
            width += 1
    # The claims after the last one that passes a breakpoint are of no use.
    for claim in range(kept, count):
        ranges[layout.claims[claim, UNIT], layout.claims[claim, END]] = layout.levels[claim, 1]
    return kept, width - size - 1


@inner
def _load(simplex: Simplex, loaded: Floats, cuts: Floats) -> bool:
    """Move to the polytope of the cuts, unless it is thin. The last column of `loaded` has what each was divided by."""
    size = cuts.shape[1] - 2
    for depth in range(len(cuts)):
        is_loaded = loaded[depth, size + 2] > 0
        length = 0.0
        for j in range(size + 2):
            is_loaded &= loaded[depth, j] == cuts[depth, j]
            loaded[depth, j] = cuts[depth, j]
            length += abs(cuts[depth, j]) if j < size else 0.0
        if not is_loaded:
            loaded[depth, size + 2] = loaded[depth + 1, size + 2] = 0.0
            if not add_cut(simplex, depth, cuts, depth, float64(0), float64(1)):
                return False
            if not simplex.values[depth + 1, size + depth] > THIN > simplex.cuts[depth, size + 1] / 1000:
                return False
            loaded[depth, size + 2] = length
    return True


@inner
def _substitute(layout: Layout, unit: int, width: int) -> None:
    """Compute a row in the inputs and the unstable units, and what `lines` says of it."""
    weights = layout.weights
    rows = layout.rows
    lines = layout.lines
    size = len(layout.box)
    row = rows[unit]
    magnitude = abs(weights[unit, size])
    steepness = 0.0
    is_curved = False
    for j in range(len(row)):
        row[j] = weights[unit, j] if j <= size else 0.0
    for j in range(size):
        magnitude += abs(row[j]) * (abs(layout.box[j, 0]) + layout.box[j, 1])
        steepness += abs(row[j])
    for source in range(min(unit, len(layout.traits))):
        weight = weights[unit, size + 1 + source]
        if weight == 0:
            continue
        magnitude += abs(weight) * lines[source, MAGNITUDE]
        steepness += abs(weight) * lines[source, STEEPNESS]
        is_curved |= lines[source, IS_CURVED] > 0
        if lines[source, COLUMN]:
            row[int(lines[source, COLUMN])] += weight
            continue
        row[size] += weight * lines[source, INTERCEPT]
        factor = weight * lines[source, SLOPE]
        if factor != 0:
            other = rows[source]
            for j in range(width):
                row[j] += factor * other[j]
    lines[unit, MAGNITUDE] = magnitude
    lines[unit, STEEPNESS] = steepness
    lines[unit, IS_CURVED] = is_curved


@inner
def _enclose(layout: Layout, unit: int, width: int, eps: float) -> None:
    """The form of an argument, by back-substitution as in `Network.argument`."""
    lines = layout.lines
    row = layout.spare
    size = len(layout.box)
    error = eps * lines[unit, MAGNITUDE] + TINY
    for j in range(width):
        row[j] = layout.rows[unit, j]
    for column in range(width - 1, size, -1):
        weight = row[column]
        if weight != 0:
            source = layout.unstable[column - size - 1]
            other = layout.rows[source]
            factor = weight * lines[source, SLOPE]
            for j in range(column):
                row[j] += factor * other[j]
            row[size] += weight * lines[source, INTERCEPT]
            error += abs(weight) * lines[source, DEVIATION]
    for j in range(size):
        layout.forms[unit, j] = row[j] * layout.box[j, 1]
        row[size] += row[j] * layout.box[j, 0]
    layout.forms[unit, size] = row[size]
    layout.forms[unit, size + 1] = error


@inner
def _claim(
    layout: Layout, simplex: Simplex, loaded: Floats, depth: int, spans: Ints, ranges: Floats, unit: int, count: int
) -> int:
    """Add the claims about an argument that `tightening` would make, and return the new number of claims."""
    tables = layout.tables
    forms = layout.forms
    rounding = simplex.eps * layout.lines[unit, MAGNITUDE] + TINY
    low = least(simplex, depth, forms, unit, float64(1), -inf)
    high = -least(simplex, depth, forms, unit, float64(-1), -inf)
    width = min(high, ranges[unit, 1]) - max(low, ranges[unit, 0])
    is_wanted = layout.traits[unit, HAS_READERS] > 0 and inf > width > 1e4 * rounding
    is_wanted &= low < tables[spans[unit, 1] - 1, 2] and high > tables[spans[unit, 0], 2]
    # The upper end goes first, as the simplex still has its multipliers.
    for end in range(1, -1, -1):
        sign = 1.0 - 2 * end
        bound = (-high if end else low) - rounding
        level = sign * ranges[unit, end]
        knot = -1
        piece = spans[unit, end]
        while spans[unit, 0] < spans[unit, 1] and bound > sign * tables[spans[unit, end] - end, 2]:
            knot = spans[unit, end] - end
            level = sign * tables[knot, 2]
            spans[unit, end] += 1 - 2 * end
        if knot < 0:
            if not (is_wanted and spans[unit, 0] < spans[unit, 1] and bound - level > SHRINKAGE * width):
                continue
            step = 10.0 ** floor(log10(width / 128))
            level = (floor(bound / step) - 1) * step
        if end == 0:
            bound = least(simplex, depth, forms, unit, sign, -inf) - rounding
            if not bound > level:  # another vertex, with other rounding errors
                spans[unit, 0] = piece
                continue
        _record(layout, simplex, loaded, depth, count, bound - level)
        layout.claims[count, UNIT] = unit
        layout.claims[count, END] = end
        layout.claims[count, KNOT] = knot
        layout.levels[count, 0] = sign * level
        layout.levels[count, 1] = ranges[unit, end]
        ranges[unit, end] = sign * level
        count += 1
    middle = tables[(spans[unit, 0] + spans[unit, 1]) // 2, 2]
    crosses = min(middle - low, high - middle) > 16 * rounding + THIN * (high - low)
    layout.lines[unit, SPLIT] = NONAFFINE if layout.lines[unit, IS_CURVED] else CROSSES if crosses else TOUCHES
    return count


@inner
def _record(layout: Layout, simplex: Simplex, loaded: Floats, depth: int, claim: int, slack: float) -> None:
    """Store the multipliers of the last linear program, with as many digits as lose less than the slack."""
    size = len(layout.box)
    start = stop = layout.claims[claim - 1, STOP] if claim else 0
    total = TINY
    for place in range(size):
        cut = int64(simplex.variables[depth, place]) - size
        multiplier = simplex.scratch[0, place]
        if cut >= 0 and 0 < multiplier < 1e100:
            total += multiplier * (1 + abs(simplex.cuts[cut, size]))
            layout.multipliers[stop] = max(multiplier / loaded[cut, size + 2], 1e-300)
            layout.labels[stop, 0] = cut
            stop += 1
    for place in range(start, stop):
        layout.labels[place, 1] = ceil(log10(min(max(6 * total / slack, 2.0), 5e16)))
    layout.claims[claim, STOP] = stop


@inner
def _relax(layout: Layout, spans: Ints, ranges: Floats, unit: int, eps: float) -> bool:
    """Set a band that has the slope of the checker's and contains it. False if floats cannot tell that slope."""
    tables = layout.tables
    line = layout.lines[unit]
    first = spans[unit, 0]
    last = spans[unit, 1]
    slope = gentlest = steepest = tables[first, 0]
    intercept = tables[first, 1]
    deviation = 0.0
    if first < last:
        low = ranges[unit, 0]
        high = ranges[unit, 1]
        reach = max(abs(low), abs(high))
        error = TINY
        for piece in range(first, last + 1):
            gentlest = min(gentlest, tables[piece, 0])
            steepest = max(steepest, tables[piece, 0])
            error += eps * (abs(tables[piece, 0]) * reach + abs(tables[piece, 1]))
        rise = tables[last, 0] * high + tables[last, 1] - slope * low - intercept
        resolution = layout.traits[unit, RESOLUTION]
        steps = (rise + error) / (high - low) * resolution // 1
        if not steps <= (rise - error) / (high - low) * resolution:
            return False
        slope = steps / resolution
        below = above = (tables[first, 0] - slope) * low + intercept
        for piece in range(first, last + 1):
            corner = (tables[piece, 0] - slope) * (high if piece == last else tables[piece, 2]) + tables[piece, 1]
            below = min(below, corner)
            above = max(above, corner)
        intercept = 0.5 * (above + below)
        # The checker rounds the intercept down, which also adds to the deviation, and then rounds that up.
        deviation = 0.5 * (above - below) + error + 3 * layout.traits[unit, GRAIN]
    factor = max(abs(gentlest), abs(steepest), abs(slope))
    line[SLOPE] = slope
    line[INTERCEPT] = intercept
    line[DEVIATION] = deviation
    line[MIN_SLOPE] = gentlest
    line[MAX_SLOPE] = steepest
    line[MAGNITUDE] = factor * line[MAGNITUDE] + abs(intercept) + deviation
    line[STEEPNESS] *= factor
    line[IS_CURVED] = first < last or (slope != 0 and line[IS_CURVED] > 0)
    return True
