"""The checker's bounds on the Jacobian in compiled floats, raised by what its rounding and theirs may change."""

from math import copysign, floor, inf

import numpy as np

from exactcomp.certificates.jacobian import CHORD_RESOLUTION, MAX_SIGNS
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import COLUMN_SUM, EUCLIDEAN, Ints
from exactcomp.engines.cells.compiled.jit import entry, inner

# The rows of the array `work`, which has the columns of the rows of `float_claims`. The derivative with respect to each
# is between LOW and HIGH. Each input has a CHORD over its absolute value, and the GAP of that at 0.
LOW, HIGH, TANGENT, CHORD, GAP, SCORE = range(6)


@entry
def bound_gradient(
    rows: Floats, units: Ints, slopes: Floats, output: Floats, work: Floats, kind: int, limit: float, error: float
) -> tuple[float, float]:
    """Enclose a gradient as `Gradient` does, add to the scores of the unstable `units`, and bound its norm.

    `slopes` has the least and the greatest slope of each of those and its grain, and `error` bounds the rounding error
    of the gradient. Returns a bound that the checker accepts without branching on signs, and one that it accepts and
    that is at most the limit if this can be shown. A negative error puts every doubt in favour of a low bound instead.
    """
    size = len(output) - len(units) - 1
    grain = copysign(_enclose(rows, units, slopes, output, work), error)
    total = 0.0
    for j in range(size):
        reach = max(-work[LOW, j], work[HIGH, j])
        total = max(total, reach) if kind == COLUMN_SUM else total + (reach * reach if kind == EUCLIDEAN else reach)
    margin = (2 * size + 4) * error * (2 * (total**0.5 + abs(error)) + 1e-99 if kind == EUCLIDEAN else 1.0)
    plain = best = total + margin
    if plain <= limit or limit < 0:
        return plain, plain
    if kind == EUCLIDEAN:
        best = margin + grain
        for j in range(size):
            work[TANGENT, j] = work[LOW, j] + work[HIGH, j]
            best -= work[LOW, j] * work[HIGH, j]
        best += _directional_bound(rows, units, slopes, output, work)
    elif kind == COLUMN_SUM:
        best = 0.0
        for place in range(2 * size):
            sign = 2.0 * (place % 2) - 1
            reach = sign * work[place % 2, place // 2] + margin
            if reach > limit:
                for j in range(size):
                    work[TANGENT, j] = sign if j == place // 2 else 0.0
                reach = _directional_bound(rows, units, slopes, output, work) + margin + grain
            best = max(best, reach)
    else:
        first, best = _sum_bound(rows, units, slopes, output, work, limit, margin + grain / CHORD_RESOLUTION, error)
        plain = min(plain, first)
    return plain, best


@inner
def _enclose(rows: Floats, units: Ints, slopes: Floats, output: Floats, work: Floats) -> float:
    """The chain rule with intervals. Returns how far the checker's whole tangents can move a directional bound."""
    size = len(output) - len(units) - 1
    lows = work[LOW]
    highs = work[HIGH]
    grain = 0.0
    for j in range(len(output)):
        lows[j] = highs[j] = output[j]
    for place in range(len(units) - 1, -1, -1):
        column = size + 1 + place
        row = rows[units[place]]
        gentlest = slopes[place, 0]
        steepest = slopes[place, 1]
        low = min(min(gentlest * lows[column], gentlest * highs[column]), steepest * lows[column])
        low = min(low, steepest * highs[column])
        high = max(max(gentlest * lows[column], gentlest * highs[column]), steepest * lows[column])
        high = max(high, steepest * highs[column])
        for j in range(column):
            lows[j] += min(row[j] * low, row[j] * high)
            highs[j] += max(row[j] * low, row[j] * high)
        length = 0.0
        for j in range(size):
            length += abs(row[j])
        adjoint = max(-lows[column], highs[column])
        work[SCORE, column] += (steepest - gentlest) * adjoint * length
        grain += 2 * adjoint * slopes[place, 2]
    return grain


@inner
def _directional_bound(rows: Floats, units: Ints, slopes: Floats, output: Floats, work: Floats) -> float:
    """As `Gradient.directional_bound`, along the tangents of the inputs."""
    size = len(output) - len(units) - 1
    tangents = work[TANGENT]
    tangents[size] = 0.0
    total = 0.0
    for place in range(len(units)):
        column = size + 1 + place
        row = rows[units[place]]
        rate = 0.0
        for j in range(column):
            rate += row[j] * tangents[j]
        below = min(slopes[place, 0] * rate, slopes[place, 1] * rate)
        above = max(slopes[place, 0] * rate, slopes[place, 1] * rate)
        low = work[LOW, column]
        high = work[HIGH, column]
        tangents[column] = above if low >= 0 else below
        if low < 0 < high:
            tangents[column] = (above * high - below * low) / (high - low)
            total += (above - tangents[column]) * high
    for j in range(len(output)):
        total += output[j] * tangents[j]
    return total


@inner
def _sum_bound(
    rows: Floats, units: Ints, slopes: Floats, output: Floats, work: Floats, limit: float, margin: float, error: float
) -> tuple[float, float]:
    """As `Gradient.sum_bound`: its first bound and its last. They are ±∞ if floats cannot tell its chords."""
    size = len(output) - len(units) - 1
    gaps = margin
    unknown = copysign(inf, error)
    error = abs(error)
    for j in range(size):
        low = work[LOW, j]
        high = work[HIGH, j]
        chord = 1.0 if low >= 0 else -1.0
        work[GAP, j] = 0.0
        if min(abs(low), abs(high)) <= error < high - low:
            return unknown, unknown
        if low < -error and high > error:
            chord = floor((high + low + 4 * error) / (high - low) * CHORD_RESOLUTION) / CHORD_RESOLUTION
            if chord > (high + low - 4 * error) / (high - low):
                return unknown, unknown
            work[GAP, j] = (1 - chord) * high
        work[TANGENT, j] = work[CHORD, j] = chord
        gaps += work[GAP, j]
    first = _directional_bound(rows, units, slopes, output, work) + gaps
    if first <= limit:
        return first, first
    # The inputs to branch on, by falling gap, and their gaps.
    keys = np.empty(MAX_SIGNS + 1, np.int64)
    gains = np.empty(MAX_SIGNS + 1)
    room = 0.0
    for place in range(MAX_SIGNS + 1):
        widest = 0
        for j in range(size):
            widest = j if work[GAP, j] > work[GAP, widest] else widest
        keys[place] = widest
        gains[place] = work[GAP, widest]
        work[GAP, widest] = 0.0
        room += gains[place] if place < MAX_SIGNS else 0.0
        if place and gains[place] > 0 and gains[place - 1] - gains[place] <= 4 * error:
            return first, unknown
    fixed = 0
    bound = first
    while True:
        if bound > limit:
            if bound - limit > room or fixed == MAX_SIGNS or gains[fixed] == 0:
                return first, first
            work[TANGENT, keys[fixed]] = 1.0 if work[CHORD, keys[fixed]] > 0 else -1.0
            gaps -= gains[fixed]
            room -= gains[fixed]
            fixed += 1
        else:
            while fixed and (work[TANGENT, keys[fixed - 1]] > 0) != (work[CHORD, keys[fixed - 1]] > 0):
                fixed -= 1
                work[TANGENT, keys[fixed]] = work[CHORD, keys[fixed]]
                gaps += gains[fixed]
                room += gains[fixed]
            if not fixed:
                return first, limit
            work[TANGENT, keys[fixed - 1]] *= -1
        bound = _directional_bound(rows, units, slopes, output, work) + gaps
