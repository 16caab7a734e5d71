"""The primal simplex method with bounded variables. It suggests multipliers and points, which are then checked.

A polytope is the cube with some cuts, each an affine function c ≥ 0. For any multipliers λ ≥ 0, a form f is nowhere on
the polytope below f − Σλc, whose least value over the cube has a closed form. So pivots need not be accurate: only this
last bound is charged with rounding errors. `Simplex` has the layout of the tableaux.
"""

from math import inf

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import TINY, Simplex
from exactcomp.engines.cells.compiled.crown import CENTRE, ERROR, LinearBounds
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import MIN_PIVOT, PRICING_WINDOW


@inner
def least(simplex: Simplex, depth: int, form: Floats, sign: float, stop_below: float) -> float:
    """A proved lower bound on sign × a linear form on a depth's polytope, or −inf once a vertex is below `stop_below`.

    It starts at the vertex where the last call ended, and leaves the reduced costs in `scratch[0]`. Those of the
    nonbasic slacks are the Farkas `multipliers` of the cuts that it has `used`.
    """
    rows = simplex.rows
    values = simplex.values
    variables = simplex.variables
    scratch = simplex.scratch
    size = rows.shape[1]
    base = depth * (depth - 1) // 2
    value = 0.0
    scale = 0.0
    for j in range(size):
        value += form[j] * values[depth, j]
        scale += abs(form[j])
    value *= sign
    if value < stop_below:
        return -inf
    # Express the objective in the nonbasic variables.
    for j in range(size):
        variable = variables[depth, j]
        scratch[0, j] = sign * form[variable] if variable < size else 0.0
    for i in range(depth):
        variable = variables[depth, size + i]
        if variable < size:
            weight = sign * form[variable]
            for j in range(size):
                scratch[0, j] += weight * rows[base + i, j]
    cursor = -1
    for _ in range(30 + 10 * (size + depth)):
        place = -1
        steepest = 1e-14 * scale
        for seen in range(size):
            if seen >= PRICING_WINDOW and place >= 0:
                break
            j = cursor = cursor + 1 if cursor + 1 < size else 0
            variable = variables[depth, j]
            descent = scratch[0, j] * (values[depth, variable] if variable < size else -1.0)
            if descent > steepest:
                place = j
                steepest = descent
        if place < 0:
            break
        value += _step(simplex, depth, place)
        if value < stop_below:
            return -inf
    simplex.work[0] += 2 * (depth + 8) * (size + 8)
    # Weak duality: subtract the multiples of the cuts from the form, and minimize what is left over the whole cube.
    cuts = simplex.cuts
    bound = 0.0
    error = simplex.eps * scale
    count = 0
    for j in range(size):
        scratch[1, j] = sign * form[j]
    for place in range(size):
        cut = int(variables[depth, place]) - size
        multiplier = scratch[0, place]
        if cut >= 0 and 0 < multiplier < 1e100:
            for j in range(size):
                scratch[1, j] -= multiplier * cuts[cut, j]
            bound -= multiplier * cuts[cut, size]
            error += multiplier * cuts[cut, size + 1] + TINY
            simplex.multipliers[count] = multiplier
            count += 1
            simplex.used[count] = cut
    simplex.used[0] = count
    for j in range(size):
        bound -= abs(scratch[1, j])
    return float(bound - error) if abs(bound) + error < inf else -inf


@inner
def _step(simplex: Simplex, depth: int, place: int) -> float:
    """Move one nonbasic variable until a bound blocks it, pivot if need be, and return the change of the objective."""
    rows = simplex.rows
    values = simplex.values
    variables = simplex.variables
    scratch = simplex.scratch
    size = rows.shape[1]
    base = depth * (depth - 1) // 2
    moving = variables[depth, place]
    cost = scratch[0, place]
    direction = -1.0 if cost > 0 else 1.0
    room = 2.0 if moving < size else 4.0  # the cube's width, or more than any slack can change
    speed = 1.0
    blocking = -1
    # The ratio test: the step is room / speed.
    for i in range(depth):
        variable = variables[depth, size + i]
        rate = direction * rows[base + i, place]
        if variable < size:
            gap = 1 - values[depth, variable] if rate > 0 else 1 + values[depth, variable]
            rate = abs(rate)
        else:
            gap = values[depth, variable]
            rate = -rate
        # The small allowance breaks ties in favour of a large pivot.
        gap = max(gap, 0.0) + 1e-15
        if gap * speed < room * rate and rate > MIN_PIVOT:
            room = gap
            speed = rate
            blocking = i
    step = direction * room / speed
    values[depth, moving] += step
    for i in range(depth):
        values[depth, variables[depth, size + i]] += step * rows[base + i, place]
    simplex.work[0] += 8 * (depth + min(size, PRICING_WINDOW))
    if blocking < 0:
        return float(step * cost)
    leaving = variables[depth, size + blocking]
    pivot = base + blocking
    values[depth, leaving] = 0.0 if leaving >= size else 1.0 if values[depth, leaving] > 0 else -1.0
    variables[depth, place] = leaving
    variables[depth, size + blocking] = moving
    inverse = 1 / rows[pivot, place]
    for j in range(size):
        scratch[1, j] = -inverse * rows[pivot, j]
    scratch[1, place] = inverse
    for i in range(base, base + depth):
        weight = rows[i, place]
        rows[i, place] = 0.0
        for j in range(size):
            rows[i, j] += weight * scratch[1, j]
    scratch[0, place] = 0.0
    for j in range(size):
        rows[pivot, j] = scratch[1, j]
        scratch[0, j] += cost * scratch[1, j]
    simplex.work[0] += 2 * (depth + 8) * (size + 8)
    return float(step * cost)


@inner
def add_cut(simplex: Simplex, depth: int, bounds: LinearBounds, unit: int, knot: float, side: float) -> bool:
    """Make the next depth's polytope, where side × (argument − knot) ≥ 0. False if it provably has no interior."""
    form = bounds.forms[unit]
    centre = bounds.rows[unit, CENTRE]
    cuts = simplex.cuts
    rows = simplex.rows
    values = simplex.values
    variables = simplex.variables
    size = rows.shape[1]
    base = depth * (depth - 1) // 2
    scale = 0.0
    for j in range(size):
        scale += abs(form[j])
    error = bounds.rows[unit, ERROR] + simplex.eps * (scale + abs(centre) + abs(knot)) + TINY
    scale = max(scale, error)
    # The cut is scaled to a 1-norm of at most 1, so that its value at a point bounds the max-norm distance from it.
    for j in range(size):
        cuts[depth, j] = side * form[j] / scale
    cuts[depth, size] = side * (centre - knot) / scale
    cuts[depth, size + 1] = error / scale
    cuts[depth, size + 2] = scale
    # Maximizing the cut tests for an interior, and also gives the new tableau its first vertex and its last row.
    if least(simplex, depth, cuts[depth], -1.0, -inf) - cuts[depth, size] >= cuts[depth, size + 1]:
        return False
    for i in range(base, base + depth):
        for j in range(size):
            rows[i + depth, j] = rows[i, j]
    for j in range(size + depth):
        values[depth + 1, j] = values[depth, j]
        variables[depth + 1, j] = variables[depth, j]
    value = cuts[depth, size]
    for j in range(size):
        rows[base + 2 * depth, j] = -simplex.scratch[0, j]
        value += cuts[depth, j] * values[depth, j]
    values[depth + 1, size + depth] = value
    variables[depth + 1, size + depth] = size + depth
    return True


@inner
def find_inner_point(simplex: Simplex, depth: int, points: Floats) -> None:
    """After `add_cut`: find a point of the new polytope, and the radius of a cube around it that is surely inside.

    The parent's point is moved toward the vertex that is farthest beyond the cut, and then centred along each axis in
    turn. The radius is 0 if the proof fails.
    """
    cuts = simplex.cuts
    values = simplex.values
    size = simplex.rows.shape[1]
    # The new cut's values at the parent's point and at that vertex.
    here = cuts[depth - 1, size] + value_at(cuts[depth - 1], points[depth - 1])
    there = values[depth, size + depth - 1]
    share = (0.5 * (there + max(here, 0.0)) - here) / (there - here) if 4 * here < there and there > 0 else 0.0
    for j in range(size):
        points[depth, j] = points[depth - 1, j] + share * (values[depth, j] - points[depth - 1, j])
    for i in range(depth):
        simplex.slacks[i] = cuts[i, size] + value_at(cuts[i], points[depth])
    for j in range(size):
        low = -1 - points[depth, j]
        high = 1 - points[depth, j]
        for i in range(depth):
            if simplex.slacks[i] + cuts[i, j] * low < 0 < cuts[i, j]:
                low = -simplex.slacks[i] / cuts[i, j]
            elif simplex.slacks[i] + cuts[i, j] * high < 0 < -cuts[i, j]:
                high = -simplex.slacks[i] / cuts[i, j]
        points[depth, j] += 0.5 * (low + high)
        for i in range(depth):
            simplex.slacks[i] += 0.5 * (low + high) * cuts[i, j]
    radius = 1.0
    for j in range(size):
        margin = 1 - abs(points[depth, j])
        radius = min(radius, margin) if margin > 0 else 0.0
    for i in range(depth):
        margin = cuts[i, size] + value_at(cuts[i], points[depth]) - cuts[i, size + 1]
        radius = min(radius, margin) if margin > 0 else 0.0
    points[depth, size] = 0.5 * radius


@inner
def value_at(form: Floats, point: Floats) -> float:
    """The value of a linear form at a row of `SearchPath.points`, without an error bound."""
    value = 0.0
    for j in range(len(point) - 1):
        value += form[j] * point[j]
    return value
