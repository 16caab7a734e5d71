"""The dual simplex method on a cube with two-sided constraints, in floats. It only suggests multipliers.

The reduced costs always have the signs of an optimum, so the objective at the current point is an upper bound, although
the point may violate constraints. Each step moves the most violated variable to its limit and makes it nonbasic, which
does not raise that bound. So the method can stop at any step, and `relaxation` proves a bound from what it leaves.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import Ints
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import FEASIBILITY_TOLERANCE, MIN_DUAL_PIVOT

# The rows of `Tableau.slots`. Each nonbasic variable has a reduced cost, the bound at which it is (±1), its entry in
# the pivot row, and its ratio in the ratio test.
COST, END, RATE, RATIO = range(4)


class Tableau(NamedTuple):
    """The variables are the coordinates of the cube and then, from `len(free)` on, the values of the constraints.

    The nonbasic ones are at a bound, and a *slot* is a place in their list `free`. Each `basic` coordinate has a row of
    its derivatives with respect to them. The row of a basic constraint is computed only when it is needed.
    """

    shape: Ints  # how many coordinates and constraints are in use
    constraints: Floats
    limits: Floats  # the least and the greatest value of each variable
    values: Floats
    multipliers: Floats  # of each variable
    free: Ints
    basic: Ints
    rows: Floats
    slots: Floats
    work: Floats  # a count of operations

    @staticmethod
    def empty(width: int, height: int) -> "Tableau":
        """Room for that many coordinates and constraints."""
        most_basic = min(width, height) + 1
        return Tableau(
            np.zeros(2, np.int64),
            np.empty((height, width)),
            np.tile([-1.0, 1.0], (width + height, 1)),
            np.empty(width + height),
            np.empty(width + height),
            np.empty(width, np.int64),
            np.empty(most_basic, np.int64),
            np.empty((most_basic, width)),
            np.empty((4, width)),
            np.zeros(2),
        )


borrow_arrays_of(Tableau)


@inner
def maximize(tableau: Tableau, enough: float, steps: int) -> None:
    """Maximize the form in the `COST` row, until a bound on it falls below `enough` or the steps are spent.

    It starts at the best corner of the cube, which is dual feasible, and leaves `multipliers` and `values`.
    """
    slots = tableau.slots
    values = tableau.values
    free = tableau.free
    first = len(tableau.free)
    width = tableau.shape[0]
    height = tableau.shape[1]
    bound = 0.0
    basics = 0
    for j in range(width):
        free[j] = j
        values[j] = slots[END, j] = 1.0 if slots[COST, j] > 0 else -1.0
        bound += abs(slots[COST, j])
    for variable in range(first, first + height):
        tableau.multipliers[variable] = 0.0
    radius = bound
    for _ in range(steps):
        if bound < enough - 1e-7 * radius or basics == len(tableau.basic):
            break
        tableau.work[0] += (height + 3 * basics + 40) * (width + 8)
        leaving, place, excess = _most_violated(tableau, width, height, basics)
        if leaving < 0:
            break
        sign = 1.0 if excess > 0 else -1.0
        entering, left, ratio, decrease = _long_step(tableau, width, basics, sign, abs(excess))
        bound -= decrease
        if entering < 0:
            # The program is infeasible and its dual unbounded, so a large multiplier takes the bound below `enough`.
            ratio += 4 * (radius + (abs(enough) if enough > -inf else 0.0)) / max(left, FEASIBILITY_TOLERANCE)
            tableau.multipliers[leaving] = sign * ratio
            for j in range(width):
                slots[COST, j] -= sign * ratio * slots[RATE, j]
            break
        _move(tableau, basics, entering, -sign * left / slots[RATE, entering])
        basics = _pivot(tableau, width, basics, entering, leaving, place)
        slots[END, entering] = sign
    for j in range(width):
        tableau.multipliers[free[j]] = slots[COST, j]


@inner
def _most_violated(tableau: Tableau, width: int, height: int, basics: int) -> tuple[int, int, float]:
    """The leaving variable, its place among the basic coordinates or −1, and its excess. Its row goes to `RATE`."""
    constraints = tableau.constraints
    values = tableau.values
    slots = tableau.slots
    first = len(tableau.free)
    for i in range(height):
        total = 0.0
        for j in range(width):
            total += constraints[i, j] * values[j]
        values[first + i] = total
    leaving = -1
    place = -1
    worst = FEASIBILITY_TOLERANCE
    for i in range(basics + height):
        variable = tableau.basic[i] if i < basics else first + i - basics
        excess = values[variable] - min(max(values[variable], tableau.limits[variable, 0]), tableau.limits[variable, 1])
        if abs(excess) > abs(worst):
            leaving = variable
            place = i if i < basics else -1
            worst = excess
    if place >= 0:
        for j in range(width):
            slots[RATE, j] = tableau.rows[place, j]
    elif leaving >= 0:
        for j in range(width):
            slots[RATE, j] = constraints[leaving - first, tableau.free[j]] if tableau.free[j] < first else 0.0
        for i in range(basics):
            weight = constraints[leaving - first, tableau.basic[i]]
            for j in range(width):
                slots[RATE, j] += weight * tableau.rows[i, j]
    return leaving, place, worst


@inner
def _long_step(tableau: Tableau, width: int, basics: int, sign: float, left: float) -> tuple[int, float, float, float]:
    """The bound-flipping ratio test: flip nonbasic variables, cheapest first, until one can absorb the excess `left`.

    Returns that entering variable or −1, the excess that remains, its ratio, and the decrease of the objective.
    """
    slots = tableau.slots
    ratio = 0.0
    decrease = 0.0
    for j in range(width):
        effect = sign * slots[RATE, j] * slots[END, j]
        slots[RATIO, j] = (abs(slots[COST, j]) + 1e-99) / effect if effect > MIN_DUAL_PIVOT else inf
    while True:
        entering = -1
        lowest = inf
        for j in range(width):
            if slots[RATIO, j] < lowest:
                entering = j
                lowest = slots[RATIO, j]
        if entering < 0:
            return entering, left, ratio, decrease
        variable = tableau.free[entering]
        ratio = lowest
        length = tableau.limits[variable, 1] - tableau.limits[variable, 0]
        taken = length * abs(slots[RATE, entering])
        if taken >= left - FEASIBILITY_TOLERANCE / 2:
            return entering, left, ratio, decrease + ratio * left
        _move(tableau, basics, entering, -length * slots[END, entering])
        slots[END, entering] = -slots[END, entering]
        slots[RATIO, entering] = inf
        left = left - taken
        decrease = decrease + ratio * taken
        tableau.work[0] += 3 * width


@inner
def _move(tableau: Tableau, basics: int, slot: int, step: float) -> None:
    """Change one nonbasic variable, and the basic coordinates with it."""
    tableau.values[tableau.free[slot]] += step
    for i in range(basics):
        tableau.values[tableau.basic[i]] += step * tableau.rows[i, slot]


@inner
def _pivot(tableau: Tableau, width: int, basics: int, slot: int, leaving: int, place: int) -> int:
    """Put the leaving variable in a nonbasic slot, and return the new number of basic coordinates."""
    slots = tableau.slots
    rows = tableau.rows
    if place >= 0:
        basics -= 1
        tableau.basic[place] = tableau.basic[basics]
        for j in range(width):
            rows[place, j] = rows[basics, j]
    inverse = 1 / slots[RATE, slot]
    cost = slots[COST, slot]
    slots[COST, slot] = 0.0
    slots[RATE, slot] = -1.0
    for j in range(width):
        rows[basics, j] = slots[RATE, j] = -inverse * slots[RATE, j]
        slots[COST, j] += cost * slots[RATE, j]
    for i in range(basics):
        weight = rows[i, slot]
        rows[i, slot] = 0.0
        for j in range(width):
            rows[i, j] += weight * slots[RATE, j]
    tableau.basic[basics] = tableau.free[slot]
    tableau.free[slot] = leaving
    return int(basics + (tableau.basic[basics] < len(tableau.free)))
