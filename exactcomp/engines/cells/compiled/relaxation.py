"""An upper bound on an output over a subproblem, from the triangle relaxation and its analogue for other tables.

The linear program lives on a cube, with a coordinate for each input and one for each unstable unit's distance from its
chord. It is solved in floats, for its multipliers only. The bound is then the Lagrangian one of `duality`, evaluated
with its rounding error.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import LARGEST, SMALLEST, STOP, TINY, Ints, Net
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.dual_simplex import COST, Tableau, maximize
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.tuning import MAX_LP_WORK, MAX_TABLEAU_FLOATS

# The rows of `Relaxation.quantities`, which has a column for each input, unit and output.
# A unit's argument is its form plus CENTRE. Its value is SLOPE × argument + INTERCEPT + DEVIATION × its coordinate.
CENTRE, SLOPE, INTERCEPT, DEVIATION = range(4)
# What the multipliers of a unit's constraints in the last linear program put on its value, and on its argument.
ON_VALUE, ON_ARGUMENT = range(4, 6)
# The last bound's Lagrange multipliers and adjoints (see `duality`), the sum of the absolute values of the terms of
# each adjoint, and for each row the rounding error of its bound.
MULTIPLIER, ADJOINT, ADJOINT_MAGNITUDE, ROUNDING = range(6, 10)
# The network's true arguments and values at the inputs that solve the linear program.
ARGUMENT, NODE_VALUE = range(10, 12)
# For branching: an estimate of how much the output depends on a unit's value, and the unit's score.
INFLUENCE, SCORE = range(12, 14)


class Relaxation(NamedTuple):
    """The linear program of a subproblem, which the first three arrays describe for each unit."""

    spans: Ints
    ranges: Floats  # of the arguments
    is_cut: Ints  # whether the unit has been split
    order: Ints  # the units, level by level
    levels: Ints  # where each level begins in that order
    forms: Floats  # each unit's argument on the cube, less its CENTRE
    coordinates: Ints  # each unit's coordinate of the cube, or −1 if it has none
    constrained_units: Ints  # the unit of each constraint
    coefficients: Floats  # of each constraint, on its unit's value and argument
    quantities: Floats

    @staticmethod
    def of(net: Net) -> "tuple[Relaxation, Tableau]":
        """Room for the relaxation of a net, and for solving it."""
        size = len(net.box)
        count = len(net.table_starts)
        depths = np.zeros(size + count, np.int64)
        for unit in checked(range(count), 64):
            depths[size + unit] = 1 + depths[net.columns[net.starts[unit] : net.starts[unit + 1]]].max()
        # What finds no room is left out of the linear program, which only weakens its multipliers.
        width = size + min(count, MAX_TABLEAU_FLOATS // (4 * count))
        height = min(4 * count, MAX_TABLEAU_FLOATS // (2 * width))
        relaxation = Relaxation(
            np.empty((count, 2), np.int32),
            np.empty((count, 2)),
            np.zeros(count, np.bool_),
            np.argsort(depths[size:], kind="stable"),
            np.cumsum(np.bincount(depths[size:])),
            np.empty((len(net.biases), width)),
            np.empty(count, np.int64),
            np.empty(height, np.int64),
            np.empty((height, 2)),
            np.zeros((SCORE + 1, size + len(net.biases))),
        )
        return relaxation, Tableau.empty(width, height)


borrow_arrays_of(Relaxation)


@entry
def relax(net: Net, lp: Relaxation, tableau: Tableau, row: int, best: float, steps: int) -> tuple[float, float]:
    """Build the relaxation layer by layer, tightening spans and ranges, and maximize a row over it.

    Returns a proved upper bound, and the row's true value at the inputs that solve the program. Each end of an unstable
    unit's range gets up to `steps` simplex steps; with −1, finite ranges are kept.
    """
    tableau.shape[0] = len(net.box)
    tableau.shape[1] = 0
    for level in range(len(lp.levels) - 1):
        units = lp.order[lp.levels[level] : lp.levels[level + 1]]
        for unit in units:
            if tableau.work[STOP]:
                return inf, -inf
            _combine(net, lp, tableau, unit)
            _clip(net, lp, unit)
            if lp.is_cut[unit]:
                _constrain(net, lp, tableau, unit, 0.0, 1.0)
        for unit in units:
            if tableau.work[STOP]:
                return inf, -inf
            _tighten_bounds(net, lp, tableau, unit, steps)
            if lp.ranges[unit, 0] > lp.ranges[unit, 1]:
                return -inf, -inf
        for unit in units:
            _relax_unit(net, lp, tableau, unit)
    _combine(net, lp, tableau, row)
    limit = min(50 + 5 * tableau.shape[1], MAX_LP_WORK // (tableau.shape[0] * tableau.shape[1] + 1))
    bound = _bound(net, lp, tableau, row, 1.0, best, limit)
    if bound <= best:
        return bound, -inf
    _score(net, lp, tableau, row)
    return bound, _evaluate(net, lp.quantities, tableau.values, row)


@inner
def _tighten_bounds(net: Net, lp: Relaxation, tableau: Tableau, unit: int, steps: int) -> None:
    """Tighten both ends of the range of a unit's argument, by the linear program of the layers so far."""
    limit = max(0, min(steps, MAX_LP_WORK // (2 * len(lp.spans) * tableau.shape[0] * tableau.shape[1] + 1)))
    for end in range(2):
        sign = 2.0 * end - 1
        first = lp.spans[unit, 0]
        last = lp.spans[unit, 1]
        if (first < last and steps >= 0) or not abs(lp.ranges[unit, end]) < inf:
            deciding = net.table_starts[unit] + (first if end else last - 1)
            enough = sign * net.tables[deciding, 2] if first < last else inf
            bound = _bound(net, lp, tableau, unit, sign, enough, limit)
            lp.ranges[unit, end] = sign * min(bound, sign * lp.ranges[unit, end])
            _clip(net, lp, unit)


@inner
def _combine(net: Net, lp: Relaxation, tableau: Tableau, row: int) -> None:
    """The form of a row on the cube."""
    forms = lp.forms
    quantities = lp.quantities
    size = len(net.box)
    for j in range(forms.shape[1]):
        forms[row, j] = 0.0
    centre = net.biases[row]
    for term in range(net.starts[row], net.starts[row + 1]):
        variable = net.columns[term]
        weight = net.weights[term]
        if variable < size:
            forms[row, variable] += weight * net.box[variable, 1]
            centre += weight * net.box[variable, 0]
            continue
        source = variable - size
        factor = weight * quantities[SLOPE, variable]
        centre += factor * quantities[CENTRE, variable] + weight * quantities[INTERCEPT, variable]
        if factor != 0:
            for j in range(tableau.shape[0]):
                forms[row, j] += factor * forms[source, j]
            tableau.work[0] += tableau.shape[0]
        if lp.coordinates[source] >= 0:
            forms[row, lp.coordinates[source]] += weight * quantities[DEVIATION, variable]
    quantities[CENTRE, size + row] = centre
    tableau.work[0] += 10 * (net.starts[row + 1] - net.starts[row])


@inner
def _clip(net: Net, lp: Relaxation, unit: int) -> None:
    """Make the span and the range of a unit agree, whichever way its knots were rounded."""
    for end in range(2):
        sign = 2.0 * end - 1
        knots = net.table_starts[unit] + end - 1
        if end or lp.spans[unit, 0]:
            outer = sign * net.tables[knots + lp.spans[unit, end], 2]
            lp.ranges[unit, end] = sign * min(sign * lp.ranges[unit, end], outer + net.eps * abs(outer))
        while lp.spans[unit, 0] < lp.spans[unit, 1]:
            knot = sign * net.tables[knots + lp.spans[unit, end] + 1 - 2 * end, 2]
            if not sign * lp.ranges[unit, end] <= knot - net.eps * abs(knot):
                break
            lp.spans[unit, end] += 1 - 2 * end


@inner
def _extremes(net: Net, lp: Relaxation, unit: int, on_value: float, on_argument: float) -> tuple[float, float, float]:
    """The extremes of on_value × table(z) + on_argument × z on a unit's range, and the table's magnitude."""
    tables = net.tables
    start = net.table_starts[unit]
    first = start + lp.spans[unit, 0]
    last = start + lp.spans[unit, 1]
    least = inf
    greatest = -inf
    size = TINY
    left = lp.ranges[unit, 0]
    for piece in range(first, last + 1):
        right = lp.ranges[unit, 1] if piece == last else tables[piece, 2]
        rate = on_value * tables[piece, 0] + on_argument
        offset = on_value * tables[piece, 1]
        least = min(least, offset + min(rate * left, rate * right))
        greatest = max(greatest, offset + max(rate * left, rate * right))
        size = max(size, abs(tables[piece, 0]) * max(abs(left), abs(right)) + abs(tables[piece, 1]))
        left = right
    return least, greatest, size


@inner
def _relax_unit(net: Net, lp: Relaxation, tableau: Tableau, unit: int) -> None:
    """Enclose a unit's graph in bands parallel to its chord and to its outer pieces: for a ReLU, the triangle."""
    tables = net.tables
    start = net.table_starts[unit]
    first = start + lp.spans[unit, 0]
    last = start + lp.spans[unit, 1]
    quantities = lp.quantities
    variable = len(net.box) + unit
    low = lp.ranges[unit, 0]
    high = lp.ranges[unit, 1]
    quantities[SLOPE, variable] = tables[first, 0]
    quantities[INTERCEPT, variable] = tables[first, 1]
    lp.coordinates[unit] = -1
    if first == last or not 0 < high - low < LARGEST:
        return
    line_slope = (tables[last, 0] * high + tables[last, 1] - tables[first, 0] * low - tables[first, 1]) / (high - low)
    least, greatest, _ = _extremes(net, lp, unit, 1.0, -line_slope)
    quantities[SLOPE, variable] = line_slope
    quantities[INTERCEPT, variable] = 0.5 * (greatest + least)
    if tableau.shape[0] == len(tableau.free):
        return
    quantities[DEVIATION, variable] = 0.5 * (greatest - least)
    lp.coordinates[unit] = tableau.shape[0]
    for side in range(2 if last == first + 1 else 3):
        slope = 0.0 if side == 2 else tables[last if side else first, 0]
        _constrain(net, lp, tableau, unit, 1.0, -slope)
    tableau.shape[0] += 1


@inner
def _constrain(net: Net, lp: Relaxation, tableau: Tableau, unit: int, on_value: float, on_argument: float) -> None:
    """Add the constraint that on_value × value + on_argument × argument of a unit stays within its extremes."""
    quantities = lp.quantities
    variable = len(net.box) + unit
    constraints = tableau.constraints
    rate = on_argument
    own = 0.0
    centre = 0.0
    least = lp.ranges[unit, 0]
    greatest = lp.ranges[unit, 1]
    if on_value:
        rate = rate + quantities[SLOPE, variable]
        own = quantities[DEVIATION, variable]
        centre = quantities[INTERCEPT, variable]
        least, greatest, _ = _extremes(net, lp, unit, on_value, on_argument)
    centre += rate * quantities[CENTRE, variable]
    length = own * own
    for j in range(constraints.shape[1]):
        length += (rate * lp.forms[unit, j]) ** 2
    # A constant row counts too: behind units that are off, it may be what shows the region to be empty.
    length = sqrt(length) if length > TINY else 1.0
    height = tableau.shape[1]
    if height == len(constraints) or not length < LARGEST:
        return
    for j in range(constraints.shape[1]):
        constraints[height, j] = rate / length * lp.forms[unit, j]
    if on_value:
        constraints[height, lp.coordinates[unit]] = own / length
    tableau.limits[len(tableau.free) + height, 0] = (least - centre) / length
    tableau.limits[len(tableau.free) + height, 1] = (greatest - centre) / length
    lp.constrained_units[height] = unit
    lp.coefficients[height, 0] = on_value / length
    lp.coefficients[height, 1] = on_argument / length
    tableau.shape[1] += 1


@inner
def _bound(net: Net, lp: Relaxation, tableau: Tableau, row: int, sign: float, enough: float, steps: int) -> float:
    """A proved upper bound on sign × row. The simplex method ends early once it is below `enough`.

    The multipliers of the constraints are turned into one Lagrange multiplier for each unit, in a backward pass that
    also adds up the greatest value of each term of the Lagrangian.
    """
    quantities = lp.quantities
    size = len(net.box)
    for j in range(tableau.shape[0]):
        tableau.slots[COST, j] = sign * lp.forms[row, j]
    maximize(tableau, enough - sign * quantities[CENTRE, size + row], steps)
    for variable in range(quantities.shape[1]):
        quantities[ON_VALUE, variable] = quantities[ON_ARGUMENT, variable] = 0.0
        quantities[ADJOINT, variable] = quantities[ADJOINT_MAGNITUDE, variable] = 0.0
    for i in range(tableau.shape[1]):
        multiplier = tableau.multipliers[len(tableau.free) + i]
        variable = size + lp.constrained_units[i]
        quantities[ON_VALUE, variable] += multiplier * lp.coefficients[i, 0]
        quantities[ON_ARGUMENT, variable] += multiplier * lp.coefficients[i, 1]
    total = sign * net.biases[row]
    magnitudes = net.bias_magnitudes[row]
    _backpropagate(net, quantities, tableau.work, row, sign)
    for unit in range(len(lp.spans) - 1, -1, -1):
        variable = size + unit
        adjoint = quantities[ADJOINT, variable]
        multiplier = -quantities[ON_ARGUMENT, variable]
        if quantities[ADJOINT_MAGNITUDE, variable] != 0 or quantities[ON_VALUE, variable] != 0:
            multiplier += (adjoint - quantities[ON_VALUE, variable]) * quantities[SLOPE, variable]
        quantities[MULTIPLIER, variable] = multiplier = multiplier if SMALLEST < abs(multiplier) < LARGEST else 0.0
        if quantities[ADJOINT_MAGNITUDE, variable] != 0 or multiplier != 0:
            _, greatest, extent = _extremes(net, lp, unit, adjoint, -multiplier)
            total += greatest + multiplier * net.biases[unit]
            magnitudes += quantities[ADJOINT_MAGNITUDE, variable] * extent
            magnitudes += abs(multiplier) * (
                abs(lp.ranges[unit, 0]) + abs(lp.ranges[unit, 1]) + net.bias_magnitudes[unit]
            )
            if multiplier != 0:
                _backpropagate(net, quantities, tableau.work, unit, multiplier)
    for j in range(size):
        total += quantities[ADJOINT, j] * net.box[j, 0] + abs(quantities[ADJOINT, j]) * net.box[j, 1]
        magnitudes += quantities[ADJOINT_MAGNITUDE, j] * (abs(net.box[j, 0]) + net.box[j, 1])
    quantities[ROUNDING, size + row] = error = net.eps * magnitudes + TINY
    tableau.work[0] += 30 * quantities.shape[1]
    return float(total + error) if abs(total) + magnitudes < LARGEST else inf


@inner
def _backpropagate(net: Net, quantities: Floats, work: Floats, row: int, multiplier: float) -> None:
    """Add a multiple of a row to the adjoints."""
    for term in range(net.starts[row], net.starts[row + 1]):
        quantities[ADJOINT, net.columns[term]] += multiplier * net.weights[term]
        quantities[ADJOINT_MAGNITUDE, net.columns[term]] += abs(multiplier) * net.magnitudes[term]
    work[0] += 4 * (net.starts[row + 1] - net.starts[row])


@inner
def _score(net: Net, lp: Relaxation, tableau: Tableau, row: int) -> None:
    """Score each unstable unit by what it adds to the bound: through its own relaxation, and through later ranges."""
    quantities = lp.quantities
    size = len(net.box)
    inherited = tableau.slots[COST]
    for j in range(tableau.shape[0]):
        inherited[j] = 0.0
    _find_influence(net, lp, row)
    for place in range(len(lp.order) - 1, -1, -1):
        unit = lp.order[place]
        variable = size + unit
        first = lp.spans[unit, 0]
        last = lp.spans[unit, 1]
        quantities[SCORE, variable] = -1.0
        if first == last:
            continue
        argument = quantities[CENTRE, variable]
        adjoint = quantities[ADJOINT, variable]
        multiplier = quantities[MULTIPLIER, variable]
        for j in range(tableau.shape[0]):
            argument += lp.forms[unit, j] * tableau.values[j]
        argument = min(max(argument, lp.ranges[unit, 0]), lp.ranges[unit, 1])
        knot = net.tables[net.table_starts[unit] + (first + last - 1) // 2, 2]
        score = _extremes(net, lp, unit, adjoint, -multiplier)[1] - min(
            adjoint * _table_at(net, unit, argument) - multiplier * argument,
            adjoint * _table_at(net, unit, knot) - multiplier * knot,
        )
        # Where the multipliers are 0, so is that score. Ties go by how far the solution is from the unit's graph.
        relaxed = quantities[SLOPE, variable] * argument + quantities[INTERCEPT, variable]
        if lp.coordinates[unit] >= 0:
            relaxed += quantities[DEVIATION, variable] * tableau.values[lp.coordinates[unit]]
        score += 1e-5 * quantities[INFLUENCE, variable] * abs(relaxed - _table_at(net, unit, argument))
        score += inherited[lp.coordinates[unit]] if lp.coordinates[unit] >= 0 else 0.0
        quantities[SCORE, variable] = score = score if score > 0 else 0.0
        # Earlier units inherit part of the score, since splitting them tightens this range: more so with few inputs.
        share = (2 + 12 / size) * score / (lp.ranges[unit, 1] - lp.ranges[unit, 0] + TINY)
        for j in range(tableau.shape[0]):
            inherited[j] += share * abs(lp.forms[unit, j])


@inner
def _find_influence(net: Net, lp: Relaxation, row: int) -> None:
    """Estimate the effect of each value on a row, by a backward pass with absolute weights and the chords' slopes."""
    quantities = lp.quantities
    size = len(net.box)
    count = len(lp.spans)
    for variable in range(size + count):
        quantities[INFLUENCE, variable] = 0.0
    for unit in range(count, -1, -1):
        source = row
        influence = 1.0
        if unit < count:
            source = unit
            influence = quantities[INFLUENCE, size + unit] * abs(quantities[SLOPE, size + unit])
        for term in range(net.starts[source], net.starts[source + 1]):
            quantities[INFLUENCE, net.columns[term]] += influence * net.magnitudes[term]


@inner
def _table_at(net: Net, unit: int, argument: float) -> float:
    piece = net.table_starts[unit]
    while argument > net.tables[piece, 2]:
        piece += 1
    return float(net.tables[piece, 0] * argument + net.tables[piece, 1])


@inner
def _evaluate(net: Net, quantities: Floats, point: Floats, row: int) -> float:
    """The value of a row at a point of the cube."""
    size = len(net.box)
    count = len(net.table_starts)
    x = 0.0
    for j in range(size):
        quantities[NODE_VALUE, j] = net.box[j, 0] + net.box[j, 1] * (min(point[j], 1.0) if point[j] > -1 else -1.0)
    for unit in range(count + 1):
        source = unit if unit < count else row
        x = net.biases[source]
        for term in range(net.starts[source], net.starts[source + 1]):
            x += net.weights[term] * quantities[NODE_VALUE, net.columns[term]]
        if unit < count:
            quantities[ARGUMENT, size + unit] = x
            quantities[NODE_VALUE, size + unit] = _table_at(net, unit, x)
    return x
