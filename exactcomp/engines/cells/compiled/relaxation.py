"""An upper bound on an output over a subproblem, from the triangle relaxation and its analogue for other tables.

The variables of the linear program are the coordinates of `crown`, whose limits ±1 keep each unstable unit in the band
along its chord. Constraints add bands of other slopes, and keep the argument of each unit that has been split within
its range. The program is solved in floats, for its multipliers only. The bound is then the Lagrangian one of `duality`,
which holds for any multipliers, evaluated with its rounding error.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import LARGEST, SMALLEST, STOP, TINY, Ints, Net
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.crown import (
    CENTRE,
    DEVIATION,
    EXTENT,
    INTERCEPT,
    SLOPE,
    LinearBounds,
    combine,
    extremes,
    is_constant,
    reconcile,
    relax_unit,
    start,
    tighten,
)
from exactcomp.engines.cells.compiled.dual_simplex import COST, Tableau, maximize
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import (
    FEASIBILITY_TOLERANCE,
    MAX_LP_WORK,
    MAX_TABLEAU_FLOATS,
    ROUNDING_MARGIN,
)

# The rows of `Relaxation.quantities`, which has a column for each input, unit and output.
# What the multipliers of a unit's constraints in the last linear program put on its value, and on its argument.
ON_VALUE, ON_ARGUMENT = range(2)
# The last bound's Lagrange multipliers and adjoints (see `duality`), the sum of the absolute values of the terms of
# each adjoint, and for each row the rounding error of its bound.
MULTIPLIER, ADJOINT, ADJOINT_MAGNITUDE, ROUNDING = range(2, 6)
# The network's true arguments and values at the inputs that solve the linear program.
ARGUMENT, NODE_VALUE = range(6, 8)
# For branching: an estimate of how much the output depends on a unit's value, and the unit's score.
INFLUENCE, SCORE = range(8, 10)
# The results of `propagate`.
FEASIBLE, INFEASIBLE, OVERFLOW = range(3)


class Relaxation(NamedTuple):
    """The linear program of a subproblem."""

    order: Ints  # the units by level, which is their depth in the circuit
    levels: Ints  # where each level begins in that order
    is_cut: Ints  # whether a unit has been split
    constrained_units: Ints  # the unit of each constraint
    coefficients: Floats  # of each constraint, on its unit's value and argument
    quantities: Floats

    @staticmethod
    def of(net: Net, bounds: LinearBounds) -> "tuple[Relaxation, Tableau]":
        """Room for the relaxation of a net, and for solving it."""
        size = len(net.box)
        count = len(net.table_starts)
        depths = np.zeros(size + count, np.int64)
        for unit in checked(range(count), 64):
            depths[size + unit] = 1 + depths[net.columns[net.starts[unit] : net.starts[unit + 1]]].max()
        # What finds no room is left out of the linear program, which only weakens its multipliers.
        height = min(4 * count, MAX_TABLEAU_FLOATS // (2 * len(bounds.owners)))
        relaxation = Relaxation(
            np.argsort(depths[size:], kind="stable"),
            np.cumsum(np.bincount(depths[size:])),
            np.zeros(count, np.bool_),
            np.empty(height, np.int64),
            np.empty((height, 2)),
            np.zeros((SCORE + 1, len(net.box) + len(net.biases))),
        )
        return relaxation, Tableau.empty(len(bounds.owners), height)._replace(work=bounds.work)


borrow_arrays_of(Relaxation)


@inner
def propagate(net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, steps: int) -> int:
    """Relax the units level by level, tightening their spans and ranges.

    Each end of an unstable unit's range gets back-substitution, unless `steps` is −1, and then that many simplex steps.
    """
    start(net, bounds)
    tableau.shape[1] = 0
    for level in range(len(lp.levels) - 1):
        units = lp.order[lp.levels[level] : lp.levels[level + 1]]
        tableau.shape[0] = bounds.widths[-1]
        for unit in units:
            if lp.is_cut[unit] or not (is_constant(net, bounds, unit) and bounds.ranges[unit, 0] > -inf):
                if tableau.work[STOP] or not combine(net, bounds, unit):
                    return OVERFLOW
                tighten(net, bounds, unit, steps >= 0)
            if steps > 0 and lp.is_cut[unit]:
                _constrain(net, bounds, lp, tableau, unit, 0.0, 1.0, len(bounds.owners))
        for unit in units:
            if steps > 0 and tableau.shape[1] and not tableau.work[STOP]:
                _tighten_by_simplex(net, bounds, lp, tableau, unit, steps)
            if bounds.ranges[unit, 0] > bounds.ranges[unit, 1]:
                return INFEASIBLE
        for unit in units:
            relax_unit(net, bounds, unit)
            if steps > 0:
                _constrain_graph(net, bounds, lp, tableau, unit, len(bounds.owners))
    tableau.shape[0] = bounds.widths[-1]
    return FEASIBLE


@inner
def solve(net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, row: int, best: float) -> float:
    """A proved upper bound on a combined row, after `propagate`. It is worked out only until it is below `best`."""
    if not tableau.shape[1]:
        for unit in lp.order:
            if lp.is_cut[unit]:
                _constrain(net, bounds, lp, tableau, unit, 0.0, 1.0, tableau.shape[0])
            _constrain_graph(net, bounds, lp, tableau, unit, tableau.shape[0])
    limit = min(50 + 5 * tableau.shape[1], MAX_LP_WORK // (tableau.shape[0] * tableau.shape[1] + 1))
    return _bound(net, bounds, lp, tableau, row, 1.0, best, limit)


@inner
def _tighten_by_simplex(
    net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, unit: int, steps: int
) -> None:
    """Tighten both ends of the range of an unstable unit's argument, by the linear program of the levels so far."""
    limit = min(steps, MAX_LP_WORK // (2 * len(bounds.spans) * tableau.shape[0] * tableau.shape[1] + 1))
    for end in range(2):
        sign = 2.0 * end - 1
        first = bounds.spans[unit, 0]
        last = bounds.spans[unit, 1]
        if first < last and limit:
            enough = sign * net.tables[net.table_starts[unit] + (first if end else last - 1), 2]
            bound = _bound(net, bounds, lp, tableau, unit, sign, enough, limit)
            bounds.ranges[unit, end] = sign * min(bound, sign * bounds.ranges[unit, end])
            reconcile(net, bounds, unit)


@inner
def _constrain_graph(net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, unit: int, width: int) -> None:
    """Enclose an unstable unit's graph in bands parallel to its outer pieces: for a ReLU, the triangle."""
    first = net.table_starts[unit] + bounds.spans[unit, 0]
    last = net.table_starts[unit] + bounds.spans[unit, 1]
    if bounds.coordinates[len(net.box) + unit] >= 0:
        for side in range(2 if last == first + 1 else 3):
            slope = 0.0 if side == 2 else net.tables[last if side else first, 0]
            _constrain(net, bounds, lp, tableau, unit, 1.0, -slope, width)


@inner
def _constrain(
    net: Net,
    bounds: LinearBounds,
    lp: Relaxation,
    tableau: Tableau,
    unit: int,
    on_value: float,
    on_argument: float,
    width: int,
) -> None:
    """Add the constraint that on_value × value + on_argument × argument of a unit stays within its extremes."""
    variable = len(net.box) + unit
    constraints = tableau.constraints
    rate = on_argument
    own = 0.0
    centre = 0.0
    least = bounds.ranges[unit, 0]
    greatest = bounds.ranges[unit, 1]
    if on_value:
        rate = rate + bounds.values[variable, SLOPE]
        own = bounds.values[variable, DEVIATION]
        centre = bounds.values[variable, INTERCEPT]
        least, greatest, _ = extremes(net, bounds, unit, on_value, on_argument)
    centre += rate * bounds.rows[unit, CENTRE]
    length = own * own
    for j in range(bounds.widths[unit]):
        length += (rate * bounds.forms[unit, j]) ** 2
    # A constant row counts too: behind units that are off, it may be what shows the region to be empty.
    length = sqrt(length) if length > TINY else 1.0
    height = tableau.shape[1]
    if height == len(constraints) or not length < LARGEST:
        return
    for j in range(width):
        constraints[height, j] = rate / length * bounds.forms[unit, j]
    if on_value:
        constraints[height, bounds.coordinates[variable]] = own / length
    tableau.limits[len(tableau.free) + height, 0] = (least - centre) / length
    tableau.limits[len(tableau.free) + height, 1] = (greatest - centre) / length
    lp.constrained_units[height] = unit
    lp.coefficients[height, 0] = on_value / length
    lp.coefficients[height, 1] = on_argument / length
    tableau.shape[1] += 1
    tableau.work[0] += 2 * width + 100


@inner
def _bound(
    net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, row: int, sign: float, enough: float, steps: int
) -> float:
    """A proved upper bound on sign × row. The simplex method ends early once it is below `enough`.

    The multipliers of the constraints are turned into one Lagrange multiplier for each unit, in a backward pass that
    also adds up the greatest value of each term of the Lagrangian.
    """
    quantities = lp.quantities
    size = len(net.box)
    for j in range(tableau.shape[0]):
        tableau.slots[COST, j] = sign * bounds.forms[row, j]
    maximize(tableau, enough - sign * bounds.rows[row, CENTRE], steps)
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
    for unit in range(len(bounds.spans) - 1, -1, -1):
        variable = size + unit
        adjoint = quantities[ADJOINT, variable]
        multiplier = -quantities[ON_ARGUMENT, variable]
        if quantities[ADJOINT_MAGNITUDE, variable] != 0 or quantities[ON_VALUE, variable] != 0:
            multiplier += (adjoint - quantities[ON_VALUE, variable]) * bounds.values[variable, SLOPE]
        quantities[MULTIPLIER, variable] = multiplier = multiplier if SMALLEST < abs(multiplier) < LARGEST else 0.0
        if quantities[ADJOINT_MAGNITUDE, variable] != 0 or multiplier != 0:
            _, greatest, extent = extremes(net, bounds, unit, adjoint, -multiplier)
            total += greatest + multiplier * net.biases[unit]
            magnitudes += quantities[ADJOINT_MAGNITUDE, variable] * extent
            magnitudes += abs(multiplier) * (
                abs(bounds.ranges[unit, 0]) + abs(bounds.ranges[unit, 1]) + net.bias_magnitudes[unit]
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
def score_units(net: Net, bounds: LinearBounds, lp: Relaxation, tableau: Tableau, row: int) -> None:
    """Score each unstable unit by what it adds to the bound: through its own relaxation, and through later ranges.

    Its own part is how far the greatest value of its term of the Lagrangian exceeds the lesser of those at the solution
    and at its middle breakpoint. This is a heuristic, which only picks the unit to split. Stable units get −1.
    """
    quantities = lp.quantities
    size = len(net.box)
    inherited = tableau.slots[COST]  # free to use, as the program is solved
    for j in range(tableau.shape[0]):
        inherited[j] = 0.0
    _find_influence(net, bounds, lp, row)
    for place in range(len(lp.order) - 1, -1, -1):
        unit = lp.order[place]
        variable = size + unit
        first = bounds.spans[unit, 0]
        last = bounds.spans[unit, 1]
        quantities[SCORE, variable] = -1.0
        if first == last:
            continue
        argument = bounds.rows[unit, CENTRE]
        adjoint = quantities[ADJOINT, variable]
        multiplier = quantities[MULTIPLIER, variable]
        for j in range(tableau.shape[0]):
            argument += bounds.forms[unit, j] * tableau.values[j]
        argument = min(max(argument, bounds.ranges[unit, 0]), bounds.ranges[unit, 1])
        knot = net.tables[net.table_starts[unit] + (first + last - 1) // 2, 2]
        score = extremes(net, bounds, unit, adjoint, -multiplier)[1] - min(
            adjoint * _table_at(net, unit, argument) - multiplier * argument,
            adjoint * _table_at(net, unit, knot) - multiplier * knot,
        )
        # Where the multipliers are 0, so is that score. Ties go by how far the solution is from the unit's graph.
        relaxed = bounds.values[variable, SLOPE] * argument + bounds.values[variable, INTERCEPT]
        if bounds.coordinates[variable] >= 0:
            relaxed += bounds.values[variable, DEVIATION] * tableau.values[bounds.coordinates[variable]]
        score += 1e-5 * quantities[INFLUENCE, variable] * abs(relaxed - _table_at(net, unit, argument))
        score += inherited[bounds.coordinates[variable]] if bounds.coordinates[variable] >= 0 else 0.0
        quantities[SCORE, variable] = score = score if score > 0 else 0.0
        # Earlier units inherit part of the score, since splitting them tightens this range: more so with few inputs.
        share = (2 + 12 / size) * score / (bounds.ranges[unit, 1] - bounds.ranges[unit, 0] + TINY)
        for j in range(tableau.shape[0]):
            inherited[j] += share * abs(bounds.forms[unit, j])


@inner
def _find_influence(net: Net, bounds: LinearBounds, lp: Relaxation, row: int) -> None:
    """Estimate the effect of each value on a row, by a backward pass with absolute weights and the chords' slopes."""
    quantities = lp.quantities
    size = len(net.box)
    count = len(bounds.spans)
    for variable in range(size + count):
        quantities[INFLUENCE, variable] = 0.0
    for unit in range(count, -1, -1):
        source = row
        influence = 1.0
        if unit < count:
            source = unit
            influence = quantities[INFLUENCE, size + unit] * abs(bounds.values[size + unit, SLOPE])
        for term in range(net.starts[source], net.starts[source + 1]):
            quantities[INFLUENCE, net.columns[term]] += influence * net.magnitudes[term]


@inner
def _table_at(net: Net, unit: int, argument: float) -> float:
    piece = net.table_starts[unit]
    while argument > net.tables[piece, 2]:
        piece += 1
    return float(net.tables[piece, 0] * argument + net.tables[piece, 1])


@inner
def value_at(net: Net, bounds: LinearBounds, quantities: Floats, point: Floats, row: int) -> float:
    """The value of a row at a point of the cube, or −∞ if that is clearly outside the domain."""
    size = len(net.box)
    count = len(net.table_starts)
    x = 0.0
    outside = 0.0
    for j in range(size):
        quantities[NODE_VALUE, j] = net.box[j, 0] + net.box[j, 1] * (min(point[j], 1.0) if point[j] > -1 else -1.0)
    for unit in range(count + 1):
        source = unit if unit < count else row
        x = net.biases[source]
        for term in range(net.starts[source], net.starts[source + 1]):
            x += net.weights[term] * quantities[NODE_VALUE, net.columns[term]]
        if unit < net.constraint_count and x < -ROUNDING_MARGIN * FEASIBILITY_TOLERANCE * bounds.rows[unit, EXTENT]:
            outside = -inf
        if unit < count:
            quantities[ARGUMENT, size + unit] = x
            quantities[NODE_VALUE, size + unit] = _table_at(net, unit, x)
    return x + outside
