"""Bounds on the Jacobian over a node, and a score for each unit that could be split."""

from math import inf, sqrt

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import (
    COLUMN_SUM,
    EUCLIDEAN,
    LARGEST,
    MAX_SLOPE,
    MIDDLE,
    MIN_SLOPE,
    NONAFFINE,
    RADIUS,
    ROW_SUM,
    SCORE,
    SENSITIVITY,
    STOP,
    TANGENT,
    TINY,
    Ints,
    Net,
    Units,
)
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import MAX_SIGNS, MAX_TIGHTENED, SQUARINGS


@inner
def slope_bound(
    net: Net, units: Units, gram: Floats, work: Floats, depth: int, kind: int, rows: Ints, best: float
) -> float:
    """An upper bound on the norm of the Jacobian of some rows; for `EUCLIDEAN`, on its square.

    It starts from an interval matrix, and tries the costlier bounds only if that one is above `best`.
    """
    gradients = units.gradients
    size = len(net.box)
    for place in range(len(rows)):
        if work[STOP]:
            return inf
        enclose_gradient(net, units, depth, rows[place], place)
        for j in range(size):
            if not abs(gradients[place, 0, j]) + gradients[place, 1, j] < LARGEST:
                return inf
        if kind == COLUMN_SUM and len(rows) == 1:
            _tighten_partials(net, units, work, depth, rows[place], place, best)
        elif kind != ROW_SUM and size <= MAX_TIGHTENED:
            _tighten_partials(net, units, work, depth, rows[place], place, -inf)
    total = 0.0
    for j in range(size):
        column = 0.0
        for place in range(len(rows)):
            entry = abs(gradients[place, 0, j]) + gradients[place, 1, j]
            column += entry * entry if kind == EUCLIDEAN else entry
        total = max(total, column) if kind == COLUMN_SUM else total + column
    if total > best and kind == EUCLIDEAN and len(rows) > 1:
        total = min(total, _spectral_bound(gradients, gram, net.eps))
    elif total > best and kind != COLUMN_SUM:
        total = min(total, _sign_search(net, units, work, depth, rows[0], best, kind == EUCLIDEAN))
    return total * (1 + net.eps) + TINY


@inner
def enclose_gradient(net: Net, units: Units, depth: int, row: int, place: int) -> None:
    """Enclose the gradient of a row in `gradients[place]`, by reverse-mode differentiation in interval arithmetic.

    The pass ends at units with an affine argument: the gradient of that is known, and using it loses nothing. Each of
    them adds to its score the width that its range of slopes causes.
    """
    derivatives = units.derivatives
    forms = units.forms
    gradients = units.gradients
    size = len(net.box)
    for variable in range(derivatives.shape[1]):
        derivatives[MIDDLE, variable] = derivatives[RADIUS, variable] = 0.0
    for entry in range(net.starts[row], net.starts[row + 1]):
        derivatives[MIDDLE, net.columns[entry]] = net.weights[entry]
        derivatives[RADIUS, net.columns[entry]] = net.eps * net.magnitudes[entry]
    for j in range(size):
        gradients[place, 0, j] = gradients[place, 1, j] = 0.0
    error = TINY
    for unit in range(len(forms) - len(gradients) - 1, -1, -1):
        middle = derivatives[MIDDLE, size + unit]
        radius = derivatives[RADIUS, size + unit]
        low = high = 0.0
        if not abs(middle) + radius < LARGEST:
            error = inf
        elif radius != 0:
            low = inf
            high = -inf
            start = net.table_starts[unit]
            for piece in range(start + units.spans[depth, unit, 0], start + units.spans[depth, unit, 1] + 1):
                low = min(low, net.tables[piece, 0])
                high = max(high, net.tables[piece, 0])
        derivatives[MIN_SLOPE, size + unit] = low
        derivatives[MAX_SLOPE, size + unit] = high
        if low == 0 and high == 0:
            continue
        left = middle - radius
        right = middle + radius
        top = max(max(low * left, low * right), max(high * left, high * right))
        bottom = min(min(low * left, low * right), min(high * left, high * right))
        width = (high - low) * (abs(middle) + radius)
        middle = 0.5 * (top + bottom)
        radius = 0.5 * (top - bottom) + net.eps * max(abs(top), abs(bottom)) + TINY
        if units.states[depth, unit] == NONAFFINE:
            for entry in range(net.starts[unit], net.starts[unit + 1]):
                derivatives[MIDDLE, net.columns[entry]] += net.weights[entry] * middle
                derivatives[RADIUS, net.columns[entry]] += net.magnitudes[entry] * radius
            continue
        length = 0.0
        for j in range(size):
            gradients[place, 0, j] += middle * forms[unit, j]
            gradients[place, 1, j] += radius * abs(forms[unit, j])
            length += abs(forms[unit, j])
        error += (abs(middle) + radius) * forms[unit, size + 1]
        derivatives[SCORE, size + unit] += width * length
    for j in range(size):
        gradients[place, 0, j] = gradients[place, 0, j] / net.box[j, 1] + derivatives[MIDDLE, j]
        gradients[place, 1, j] = (gradients[place, 1, j] + error) / net.box[j, 1] + derivatives[RADIUS, j]


@inner
def _sign_search(net: Net, units: Units, work: Floats, depth: int, row: int, best: float, squares: bool) -> float:
    """An upper bound on Σ|gⱼ|, or with `squares` on Σgⱼ², for the gradient g of a row.

    Each term lies below its chord over the range of gⱼ, and the sum of the chords is a directional derivative. If that
    bound is above `best`, a small depth-first search splits the ranges with the worst chords: at 0 for |gⱼ|, and in the
    middle for gⱼ². Sign 1 stands for the part that is farther from 0. If the search cannot get down to `best`, the
    result is the first bound.
    """
    signs = units.signs
    gradients = units.gradients
    size = len(net.box)
    for j in range(size):
        signs[0, j] = 0
    fixed = 0
    first = inf
    highest = -inf
    while True:
        widest = -1
        widest_gap = 0.0
        gaps = 0.0
        offsets = 0.0
        magnitudes = 0.0
        for j in range(size):
            middle = gradients[0, 0, j]
            radius = gradients[0, 1, j]
            tangent = (1.0 if middle >= 0 else -1.0) * (signs[0, j] or 1)
            gap = 0.0
            if squares:
                other = middle + tangent * radius
                one = middle if signs[0, j] else middle - tangent * radius
                tangent = one + other
                gap = 0.0 if signs[0, j] else radius * radius
                offsets = offsets - one * other
                magnitudes = magnitudes + 4 * (abs(middle) + radius) ** 2
            elif radius > abs(middle) and not signs[0, j]:
                tangent = middle / radius
                gap = (1 - abs(tangent)) * (radius + abs(middle))
                offsets = offsets + gap
                magnitudes = magnitudes + 4 * radius
            gaps += gap
            if gap > widest_gap:
                widest = j
                widest_gap = gap
            units.derivatives[TANGENT, j] = tangent
        bound = _directional_bound(net, units, depth, row) + offsets + net.eps * magnitudes
        work[0] += 2 * len(net.weights)
        if not fixed:
            first = bound
        if bound > best:
            if bound - min(gaps, (MAX_SIGNS - fixed) * widest_gap) > best:
                return first
            signs[0, widest] = 1
            signs[1, fixed] = widest
            fixed += 1
            continue
        highest = max(highest, bound)
        while fixed and signs[0, signs[1, fixed - 1]] < 0:
            fixed -= 1
            signs[0, signs[1, fixed]] = 0
        if not fixed:
            return highest
        signs[0, signs[1, fixed - 1]] = -1


@inner
def _tighten_partials(net: Net, units: Units, work: Floats, depth: int, row: int, place: int, enough: float) -> None:
    """Tighten each partial derivative by directional bounds, except at ends that are within ±`enough` already."""
    gradients = units.gradients
    size = len(net.box)
    for j in range(size):
        # `reach` is an upper bound on −gⱼ, and then on gⱼ.
        previous = reach = 0.0
        for end in range(2):
            sign = 2.0 * end - 1
            previous = reach
            reach = sign * gradients[place, 0, j] + gradients[place, 1, j]
            if reach > enough:
                for other in range(size):
                    units.derivatives[TANGENT, other] = sign if other == j else 0.0
                reach = min(reach, _directional_bound(net, units, depth, row))
                work[0] += 2 * len(net.weights)
        gradients[place, 0, j] = 0.5 * (reach - previous)
        gradients[place, 1, j] = 0.5 * (reach + previous) + net.eps * (abs(reach) + abs(previous))


@inner
def _directional_bound(net: Net, units: Units, depth: int, row: int) -> float:
    """An upper bound on the derivative of a row along the inputs' tangents. It needs `enclose_gradient` first.

    Whatever tangents t the units get, the derivative is row·t + Σ adjoint × (slope × rate − t), where the rate is the
    tangent of a unit's argument. Each t is chosen to make the bound on its own summand small.
    """
    derivatives = units.derivatives
    forms = units.forms
    gradients = units.gradients
    size = len(net.box)
    total = 0.0
    magnitudes = 0.0
    longest = 0.0
    # The inputs have no sensitivity, so their entries in that row hold the direction, scaled to the cube.
    for j in range(size):
        derivatives[SENSITIVITY, j] = derivatives[TANGENT, j] / net.box[j, 1]
        longest = max(longest, abs(derivatives[SENSITIVITY, j]))
    for unit in range(len(forms) - len(gradients)):
        low = derivatives[MIN_SLOPE, size + unit]
        high = derivatives[MAX_SLOPE, size + unit]
        derivatives[TANGENT, size + unit] = 0.0
        if low == 0 and high == 0:
            continue
        rate = 0.0
        error = TINY
        if units.states[depth, unit] == NONAFFINE:
            for entry in range(net.starts[unit], net.starts[unit + 1]):
                rate += net.weights[entry] * derivatives[TANGENT, net.columns[entry]]
                error += net.eps * net.magnitudes[entry] * abs(derivatives[TANGENT, net.columns[entry]])
        else:
            for j in range(size):
                rate += forms[unit, j] * derivatives[SENSITIVITY, j]
            error += 2 * forms[unit, size + 1] * longest
        middle = derivatives[MIDDLE, size + unit]
        radius = derivatives[RADIUS, size + unit]
        left = (middle - radius) * rate
        right = (middle + radius) * rate
        at_left = max(low * left, high * left)
        at_right = max(low * right, high * right)
        steepest = max(abs(low), abs(high))
        adjoint = abs(middle) + radius
        tangent = max(low * rate, high * rate) if middle > 0 else min(low * rate, high * rate)
        if radius > abs(middle):
            tangent = (at_right - at_left) / (2 * radius)
        derivatives[TANGENT, size + unit] = tangent
        derivatives[SENSITIVITY, size + unit] = middle * rate
        total += max(at_left - (middle - radius) * tangent, at_right - (middle + radius) * tangent)
        total += adjoint * steepest * error
        magnitudes += adjoint * (steepest * abs(rate) + abs(tangent))
    for entry in range(net.starts[row], net.starts[row + 1]):
        total += net.weights[entry] * derivatives[TANGENT, net.columns[entry]]
        magnitudes += net.magnitudes[entry] * abs(derivatives[TANGENT, net.columns[entry]])
    return total + net.eps * magnitudes if abs(total) + magnitudes < inf else inf


@inner
def _spectral_bound(gradients: Floats, gram: Floats, eps: float) -> float:
    """An upper bound on the squared spectral norm of an interval matrix: (‖middle‖₂ + ‖radius‖_F)².

    For the Gram matrix G of the middle, ‖middle‖₂² = ‖Gᵏ‖₂^(1/k) ≤ ‖Gᵏ‖_F^(1/k). The power comes from repeated
    squaring, with G normalized each time.
    """
    outputs = gradients.shape[0]
    size = gradients.shape[2]
    side = gram.shape[1]
    radii = 0.0
    for i in range(outputs):
        for j in range(size):
            radii += gradients[i, 1, j] * gradients[i, 1, j]
    for i in range(side):
        for j in range(side):
            total = 0.0
            for k in range(max(outputs, size)):
                if outputs < size:
                    total += gradients[i, 0, k] * gradients[j, 0, k]
                else:
                    total += gradients[k, 0, i] * gradients[k, 0, j]
            gram[0, i, j] = total
    bound = 1.0
    exponent = 1.0
    for _ in range(SQUARINGS):
        scale = TINY
        for i in range(side):
            for j in range(side):
                scale += gram[0, i, j] * gram[0, i, j]
        scale = sqrt(scale)
        bound = bound * scale**exponent
        exponent = 0.5 * exponent
        for i in range(side):
            for j in range(side):
                gram[1, i, j] = gram[0, i, j] / scale
        for i in range(side):
            for j in range(side):
                total = 0.0
                for k in range(side):
                    total += gram[1, i, k] * gram[1, j, k]
                gram[0, i, j] = total
    # Each product is off by at most eps times the squared Frobenius norm, and that is at most `side` times its norm.
    root = sqrt(bound * (1 + 4 * side * eps) + 1e-99) + sqrt(radii + TINY)
    return root * root
