"""A bound on an output over a region, from the linear program that relaxes each undecided unit to a polygon.

The program lives on a cube: a coordinate for each input, and one for each undecided unit's distance from its chord.
It is solved in plain floats, for its multipliers only. The bound is then that of `duality`, with its rounding error.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import LARGEST, MAX_TABLEAU_FLOATS, SMALLEST, STOP, TINY, Ints, Net
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.dual import COST, Tableau, maximize
from exactcomp.engines.cells.compiled.jit import entry, inner

# The rows of `Relaxation.facts`, with an entry for each input, unit and output. A unit's argument is its form plus
# CENTRE, and its value is GAIN * argument + SHIFT + SPREAD * its coordinate.
CENTRE, GAIN, SHIFT, SPREAD = range(4)
# Of the last bound: the multipliers of a unit's constraints, summed; those of `duality`; the size of the terms of each
# adjoint; and the rounding error, which is kept for each row.
ON_VALUE, ON_ARGUMENT, MULTIPLIER, ADJOINT, SIZE, NOISE = range(4, 10)
# At the solution of the linear program: the true arguments and values, about how much the output can change for a
# change of a value by 1, and how much a split promises.
ARGUMENT, RESULT, SWAY, SCORE = range(10, 14)
# About the most operations for the output's linear program, and again for those of all the ranges.
MOST_WORK = 10**9


class Relaxation(NamedTuple):
    """The first three describe the region: of each unit its span, the range of its argument, and whether it is cut."""

    spans: Ints
    ranges: Floats
    is_cut: Ints
    order: Ints  # the units, level by level
    levels: Ints  # where each level begins in that order
    forms: Floats  # each unit's argument on the cube, less its CENTRE
    coordinates: Ints  # of each unit, or −1
    owners: Ints  # the unit of each constraint
    mixtures: Floats  # each constraint is a mixture of its unit's value and argument
    facts: Floats

    @staticmethod
    def of(net: Net) -> "tuple[Relaxation, Tableau]":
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
    """Narrow spans and ranges, and return a bound on a row and its value at the solution of the linear program.

    Each end of an undecided unit's range gets that many simplex `steps`; with −1, finite ranges are kept.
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
            _narrow(net, lp, tableau, unit, steps)
            if lp.ranges[unit, 0] > lp.ranges[unit, 1]:
                return -inf, -inf
        for unit in units:
            _enclose(net, lp, tableau, unit)
    _combine(net, lp, tableau, row)
    most = min(50 + 5 * tableau.shape[1], MOST_WORK // (tableau.shape[0] * tableau.shape[1] + 1))
    bound = _bound(net, lp, tableau, row, 1.0, best, most)
    if bound <= best:
        return bound, -inf
    _score(net, lp, tableau, row)
    return bound, _evaluate(net, lp.facts, tableau.values, row)


@inner
def _narrow(net: Net, lp: Relaxation, tableau: Tableau, unit: int, steps: int) -> None:
    most = max(0, min(steps, MOST_WORK // (2 * len(lp.spans) * tableau.shape[0] * tableau.shape[1] + 1)))
    for end in range(2):
        sign = 2.0 * end - 1
        first = lp.spans[unit, 0]
        last = lp.spans[unit, 1]
        if (first < last and steps >= 0) or not abs(lp.ranges[unit, end]) < inf:
            deciding = net.table_starts[unit] + (first if end else last - 1)
            enough = sign * net.tables[deciding, 2] if first < last else inf
            bound = _bound(net, lp, tableau, unit, sign, enough, most)
            lp.ranges[unit, end] = sign * min(bound, sign * lp.ranges[unit, end])
            _clip(net, lp, unit)


@inner
def _combine(net: Net, lp: Relaxation, tableau: Tableau, row: int) -> None:
    """The form of a row on the cube."""
    forms = lp.forms
    facts = lp.facts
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
        factor = weight * facts[GAIN, variable]
        centre += factor * facts[CENTRE, variable] + weight * facts[SHIFT, variable]
        if factor != 0:
            for j in range(tableau.shape[0]):
                forms[row, j] += factor * forms[source, j]
            tableau.work[0] += tableau.shape[0]
        if lp.coordinates[source] >= 0:
            forms[row, lp.coordinates[source]] += weight * facts[SPREAD, variable]
    facts[CENTRE, size + row] = centre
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
    """The least and the greatest of a mixture of a unit's value and argument, and the size of the value's terms."""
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
def _enclose(net: Net, lp: Relaxation, tableau: Tableau, unit: int) -> None:
    """Put a unit into a band along its chord, and into bands along its outer pieces."""
    tables = net.tables
    start = net.table_starts[unit]
    first = start + lp.spans[unit, 0]
    last = start + lp.spans[unit, 1]
    facts = lp.facts
    variable = len(net.box) + unit
    low = lp.ranges[unit, 0]
    high = lp.ranges[unit, 1]
    facts[GAIN, variable] = tables[first, 0]
    facts[SHIFT, variable] = tables[first, 1]
    lp.coordinates[unit] = -1
    if first == last or not 0 < high - low < LARGEST:
        return
    gain = (tables[last, 0] * high + tables[last, 1] - tables[first, 0] * low - tables[first, 1]) / (high - low)
    least, greatest, _ = _extremes(net, lp, unit, 1.0, -gain)
    facts[GAIN, variable] = gain
    facts[SHIFT, variable] = 0.5 * (greatest + least)
    if tableau.shape[0] == len(tableau.free):
        return
    facts[SPREAD, variable] = 0.5 * (greatest - least)
    lp.coordinates[unit] = tableau.shape[0]
    for side in range(2 if last == first + 1 else 3):
        slope = 0.0 if side == 2 else tables[last if side else first, 0]
        _constrain(net, lp, tableau, unit, 1.0, -slope)
    tableau.shape[0] += 1


@inner
def _constrain(net: Net, lp: Relaxation, tableau: Tableau, unit: int, on_value: float, on_argument: float) -> None:
    """Keep a mixture of a unit's value and argument within its extremes."""
    facts = lp.facts
    variable = len(net.box) + unit
    constraints = tableau.constraints
    rate = on_argument
    own = 0.0
    centre = 0.0
    least = lp.ranges[unit, 0]
    greatest = lp.ranges[unit, 1]
    if on_value:
        rate = rate + facts[GAIN, variable]
        own = facts[SPREAD, variable]
        centre = facts[SHIFT, variable]
        least, greatest, _ = _extremes(net, lp, unit, on_value, on_argument)
    centre += rate * facts[CENTRE, variable]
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
    lp.owners[height] = unit
    lp.mixtures[height, 0] = on_value / length
    lp.mixtures[height, 1] = on_argument / length
    tableau.shape[1] += 1


@inner
def _bound(net: Net, lp: Relaxation, tableau: Tableau, row: int, sign: float, enough: float, steps: int) -> float:
    """A proved bound on sign * row. No effort is spent on getting below `enough`."""
    facts = lp.facts
    size = len(net.box)
    for j in range(tableau.shape[0]):
        tableau.slots[COST, j] = sign * lp.forms[row, j]
    maximize(tableau, enough - sign * facts[CENTRE, size + row], steps)
    for variable in range(facts.shape[1]):
        facts[ON_VALUE, variable] = facts[ON_ARGUMENT, variable] = 0.0
        facts[ADJOINT, variable] = facts[SIZE, variable] = 0.0
    for i in range(tableau.shape[1]):
        multiplier = tableau.multipliers[len(tableau.free) + i]
        variable = size + lp.owners[i]
        facts[ON_VALUE, variable] += multiplier * lp.mixtures[i, 0]
        facts[ON_ARGUMENT, variable] += multiplier * lp.mixtures[i, 1]
    total = sign * net.biases[row]
    sizes = net.bias_sizes[row]
    _spread(net, facts, tableau.work, row, sign)
    for unit in range(len(lp.spans) - 1, -1, -1):
        variable = size + unit
        adjoint = facts[ADJOINT, variable]
        multiplier = -facts[ON_ARGUMENT, variable]
        if facts[SIZE, variable] != 0 or facts[ON_VALUE, variable] != 0:
            multiplier += (adjoint - facts[ON_VALUE, variable]) * facts[GAIN, variable]
        facts[MULTIPLIER, variable] = multiplier = multiplier if SMALLEST < abs(multiplier) < LARGEST else 0.0
        if facts[SIZE, variable] != 0 or multiplier != 0:
            _, greatest, extent = _extremes(net, lp, unit, adjoint, -multiplier)
            total += greatest + multiplier * net.biases[unit]
            sizes += facts[SIZE, variable] * extent
            sizes += abs(multiplier) * (abs(lp.ranges[unit, 0]) + abs(lp.ranges[unit, 1]) + net.bias_sizes[unit])
            if multiplier != 0:
                _spread(net, facts, tableau.work, unit, multiplier)
    for j in range(size):
        total += facts[ADJOINT, j] * net.box[j, 0] + abs(facts[ADJOINT, j]) * net.box[j, 1]
        sizes += facts[SIZE, j] * (abs(net.box[j, 0]) + net.box[j, 1])
    facts[NOISE, size + row] = error = net.eps * sizes + TINY
    tableau.work[0] += 30 * facts.shape[1]
    return float(total + error) if abs(total) + sizes < LARGEST else inf


@inner
def _spread(net: Net, facts: Floats, work: Floats, row: int, multiplier: float) -> None:
    for term in range(net.starts[row], net.starts[row + 1]):
        facts[ADJOINT, net.columns[term]] += multiplier * net.weights[term]
        facts[SIZE, net.columns[term]] += abs(multiplier) * net.sizes[term]
    work[0] += 4 * (net.starts[row + 1] - net.starts[row])


@inner
def _score(net: Net, lp: Relaxation, tableau: Tableau, row: int) -> None:
    """What each undecided unit adds to the bound: by its own polygon, and by widening the ranges of later ones."""
    facts = lp.facts
    size = len(net.box)
    handed = tableau.slots[COST]
    for j in range(tableau.shape[0]):
        handed[j] = 0.0
    _find_sway(net, lp, row)
    for place in range(len(lp.order) - 1, -1, -1):
        unit = lp.order[place]
        variable = size + unit
        first = lp.spans[unit, 0]
        last = lp.spans[unit, 1]
        facts[SCORE, variable] = -1.0
        if first == last:
            continue
        argument = facts[CENTRE, variable]
        adjoint = facts[ADJOINT, variable]
        multiplier = facts[MULTIPLIER, variable]
        for j in range(tableau.shape[0]):
            argument += lp.forms[unit, j] * tableau.values[j]
        argument = min(max(argument, lp.ranges[unit, 0]), lp.ranges[unit, 1])
        knot = net.tables[net.table_starts[unit] + (first + last - 1) // 2, 2]
        score = _extremes(net, lp, unit, adjoint, -multiplier)[1] - min(
            adjoint * _table_at(net, unit, argument) - multiplier * argument,
            adjoint * _table_at(net, unit, knot) - multiplier * knot,
        )
        # On a plateau all that is 0, and what counts is how far the program's solution is from the table.
        relaxed = facts[GAIN, variable] * argument + facts[SHIFT, variable]
        if lp.coordinates[unit] >= 0:
            relaxed += facts[SPREAD, variable] * tableau.values[lp.coordinates[unit]]
        score += 1e-5 * facts[SWAY, variable] * abs(relaxed - _table_at(net, unit, argument))
        score += handed[lp.coordinates[unit]] if lp.coordinates[unit] >= 0 else 0.0
        facts[SCORE, variable] = score = score if score > 0 else 0.0
        # With few inputs, a split of an earlier unit does more to narrow this one.
        share = (2 + 12 / size) * score / (lp.ranges[unit, 1] - lp.ranges[unit, 0] + TINY)
        for j in range(tableau.shape[0]):
            handed[j] += share * abs(lp.forms[unit, j])


@inner
def _find_sway(net: Net, lp: Relaxation, row: int) -> None:
    facts = lp.facts
    size = len(net.box)
    count = len(lp.spans)
    for variable in range(size + count):
        facts[SWAY, variable] = 0.0
    for unit in range(count, -1, -1):
        source = row
        sway = 1.0
        if unit < count:
            source = unit
            sway = facts[SWAY, size + unit] * abs(facts[GAIN, size + unit])
        for term in range(net.starts[source], net.starts[source + 1]):
            facts[SWAY, net.columns[term]] += sway * net.sizes[term]


@inner
def _table_at(net: Net, unit: int, argument: float) -> float:
    piece = net.table_starts[unit]
    while argument > net.tables[piece, 2]:
        piece += 1
    return float(net.tables[piece, 0] * argument + net.tables[piece, 1])


@inner
def _evaluate(net: Net, facts: Floats, point: Floats, row: int) -> float:
    """The value of a row at a point of the cube."""
    size = len(net.box)
    count = len(net.table_starts)
    x = 0.0
    for j in range(size):
        facts[RESULT, j] = net.box[j, 0] + net.box[j, 1] * (min(point[j], 1.0) if point[j] > -1 else -1.0)
    for unit in range(count + 1):
        source = unit if unit < count else row
        x = net.biases[source]
        for term in range(net.starts[source], net.starts[source + 1]):
            x += net.weights[term] * facts[RESULT, net.columns[term]]
        if unit < count:
            facts[ARGUMENT, size + unit] = x
            facts[RESULT, size + unit] = _table_at(net, unit, x)
    return x
