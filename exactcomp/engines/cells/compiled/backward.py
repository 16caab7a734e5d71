"""Bounds on the Jacobian over a node, from the forms of `forward`, and a score for each unit that could be split.

Backpropagation in intervals encloses each partial derivative gⱼ, which bounds the norm. For a single output the norm is
Σ|gⱼ|, max |gⱼ| or, squared, Σgⱼ². In a sum, adding the terms' extremes ignores that they are not reached together. So
each term is put below its chord aⱼgⱼ + bⱼ over the interval of gⱼ, and Σaⱼgⱼ is bounded as one derivative, in the
direction a. Where that is not enough, the intervals of a few gⱼ are split, which tightens their chords, and the worst
case counts.

The certificate checker computes the same bounds in integers, so a node that is pruned here is a leaf of a proof.
"""

from math import inf, sqrt

from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import (
    COLUMN_SUM,
    EUCLIDEAN,
    LARGEST,
    MAX_SLOPE,
    MIDDLE,
    MIN_SLOPE,
    RADIUS,
    ROW_SUM,
    SCORE,
    SENSITIVITY,
    STOP,
    TANGENT,
    TINY,
    Derivatives,
    Ints,
    Net,
)
from exactcomp.engines.cells.compiled.crown import DEVIATION, ERROR, EXTENT, LinearBounds
from exactcomp.engines.cells.compiled.forward import combine_row
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.compiled.tuning import MAX_SIGNS, SQUARINGS

# Both constants equal the checker's. With more inputs than this, a directional bound for each end of each partial
# derivative costs too much.
MAX_TIGHTENED = 32
# An input's *gap* is the most by which its chord exceeds its term, and wide gaps are split first. Each counts this
# share less than that of the input before, so that rounding does not decide their order.
ORDER_BIAS = 2.0**-20
# The rows of an input's `Derivatives.lines`. Three hold a slope and an offset: for the whole interval of gⱼ, for its
# part farther from 0, and for its other part. The last has the gap, plain and with ORDER_BIAS.
WHOLE, FAR_PART, NEAR_PART, GAP = range(4)


@inner
def slope_bound(net: Net, bounds: LinearBounds, derivatives: Derivatives, kind: int, rows: Ints, best: float) -> float:
    """An upper bound on the norm of the Jacobian of some rows; for `EUCLIDEAN`, on its square.

    It starts from an interval matrix, and tries the costlier bounds only if that one is above `best`.
    """
    gradients = derivatives.gradients
    size = len(net.box)
    error = 0.0
    for place in range(len(rows)):
        if bounds.work[STOP]:
            return inf
        combine_row(net, bounds, rows[place])
        error = enclose_gradient(net, bounds, derivatives, rows[place], place)
        for j in range(size):
            if not abs(gradients[place, 0, j]) + gradients[place, 1, j] < LARGEST:
                return inf
        if kind == COLUMN_SUM and len(rows) == 1:
            _tighten_partials(net, bounds, derivatives, rows[place], error, place, best)
        elif kind != ROW_SUM and size <= MAX_TIGHTENED:
            _tighten_partials(net, bounds, derivatives, rows[place], error, place, -inf)
    total = 0.0
    for j in range(size):
        column = 0.0
        for place in range(len(rows)):
            entry = abs(gradients[place, 0, j]) + gradients[place, 1, j]
            column += entry * entry if kind == EUCLIDEAN else entry
        total = max(total, column) if kind == COLUMN_SUM else total + column
    if total > best and kind == EUCLIDEAN and len(rows) > 1:
        total = min(total, _spectral_bound(gradients, derivatives.gram, net.eps))
    elif total > best and kind != COLUMN_SUM:
        _set_lines(net, derivatives, kind == EUCLIDEAN)
        total = min(total, _sign_search(net, bounds, derivatives, rows[0], error, best))
    return total * (1 + net.eps) + TINY


@inner
def enclose_gradient(net: Net, bounds: LinearBounds, derivatives: Derivatives, row: int, place: int) -> float:
    """Enclose the gradient of a combined row in `gradients[place]`, by the chain rule in interval arithmetic.

    Each unit adds to its score the width that its range of slopes causes. The result bounds the 1-norm of what the
    errors of the forms add to the gradient on the cube.
    """
    columns = derivatives.columns
    forms = bounds.forms
    size = len(net.box)
    for j in range(bounds.widths[-1]):
        columns[MIDDLE, j] = forms[row, j]
        columns[RADIUS, j] = net.eps * abs(forms[row, j])
    error = bounds.rows[row, ERROR]
    for coordinate in range(bounds.widths[-1] - 1, size - 1, -1):
        unit = bounds.owners[coordinate]
        middle = columns[MIDDLE, coordinate]
        radius = columns[RADIUS, coordinate]
        columns[MIN_SLOPE, coordinate] = columns[MAX_SLOPE, coordinate] = 0.0
        if not abs(middle) + radius < LARGEST:
            error = inf
        elif radius != 0:
            low = inf
            high = -inf
            for piece in range(bounds.spans[unit, 0], bounds.spans[unit, 1] + 1):
                low = min(low, net.tables[net.table_starts[unit] + piece, 0])
                high = max(high, net.tables[net.table_starts[unit] + piece, 0])
            low = columns[MIN_SLOPE, coordinate] = low / bounds.values[size + unit, DEVIATION]
            high = columns[MAX_SLOPE, coordinate] = high / bounds.values[size + unit, DEVIATION]
            columns[SCORE, coordinate] += (high - low) * (abs(middle) + radius) * bounds.rows[unit, EXTENT]
            left = middle - radius
            right = middle + radius
            top = max(max(low * left, low * right), max(high * left, high * right))
            bottom = min(min(low * left, low * right), min(high * left, high * right))
            middle = 0.5 * (top + bottom)
            radius = 0.5 * (top - bottom) + net.eps * max(abs(top), abs(bottom)) + TINY
            for j in range(bounds.widths[unit]):
                columns[MIDDLE, j] += middle * forms[unit, j]
                columns[RADIUS, j] += radius * abs(forms[unit, j])
            error += (abs(middle) + radius) * bounds.rows[unit, ERROR]
            bounds.work[0] += 3 * bounds.widths[unit] + 150
    for j in range(size):
        derivatives.gradients[place, 0, j] = columns[MIDDLE, j] / net.box[j, 1]
        derivatives.gradients[place, 1, j] = (columns[RADIUS, j] + error) / net.box[j, 1]
    return float(error)


@inner
def _set_lines(net: Net, derivatives: Derivatives, squares: bool) -> None:
    """Put chords above each |gⱼ|, or with `squares` each gⱼ². Its range is split at 0, or else in the middle."""
    for j in range(len(net.box)):
        lines = derivatives.lines[j]
        middle = derivatives.gradients[0, 0, j]
        radius = derivatives.gradients[0, 1, j]
        outward = 1.0 if middle >= 0 else -1.0
        rounding = 4 * net.eps * (abs(middle) + radius) ** (2 if squares else 1)
        gap = radius * radius if squares else 0.0
        for part in range(GAP):
            far = middle + outward * radius * (part != NEAR_PART)
            near = middle - outward * radius * (part != FAR_PART)
            lines[part, 0] = far + near if squares else -outward if part == NEAR_PART else outward
            lines[part, 1] = rounding - far * near if squares else 0.0
        if radius > abs(middle) and not squares:
            lines[WHOLE, 0] = middle / radius
            gap = (1 - abs(middle / radius)) * (radius + abs(middle))
            lines[WHOLE, 1] = gap + rounding
        lines[GAP, 0] = gap
        lines[GAP, 1] = gap * (1 - ORDER_BIAS * j)


@inner
def _sign_search(
    net: Net, bounds: LinearBounds, derivatives: Derivatives, row: int, error: float, best: float
) -> float:
    """An upper bound on the sum of the terms that `_set_lines` has put lines above.

    The sum of the lines is a directional derivative. If that bound is above `best`, a small depth-first search splits
    the ranges with the widest gaps. If the search cannot get down to `best`, the result is the first bound.
    """
    lines = derivatives.lines
    order = derivatives.cases[0]
    parts = derivatives.cases[1]
    size = len(net.box)
    for j in range(size):
        parts[j] = WHOLE
    count = 0
    while count < min(size, MAX_SIGNS):
        widest = 0
        for j in range(size):
            widest = j if lines[j, GAP, 1] > lines[widest, GAP, 1] else widest
        if not lines[widest, GAP, 1] > 0:
            break
        lines[widest, GAP, 1] = 0.0
        order[count] = widest
        count += 1
    # The first `fixed` inputs in `order` are each confined to one part of their intervals.
    fixed = 0
    first = inf
    highest = -inf
    while True:
        bound = 0.0
        for j in range(size):
            derivatives.columns[TANGENT, j] = lines[j, parts[j], 0] / net.box[j, 1]
            bound += lines[j, parts[j], 1]
        bound += _directional_bound(net, bounds, derivatives, row, error)
        if not fixed:
            first = bound
        if not bound <= best:
            gaps = 0.0
            for place in range(fixed, count):
                gaps += lines[order[place], GAP, 0]
            # It gives up a little sooner than the checker, which goes on while the gaps can make up the excess.
            if not bound - (1 - ORDER_BIAS) * gaps <= best:
                return first
            parts[order[fixed]] = FAR_PART
            fixed += 1
            continue
        highest = max(highest, bound)
        while fixed and parts[order[fixed - 1]] == NEAR_PART:
            fixed -= 1
            parts[order[fixed]] = WHOLE
        if not fixed:
            return highest
        parts[order[fixed - 1]] = NEAR_PART


@inner
def _tighten_partials(
    net: Net, bounds: LinearBounds, derivatives: Derivatives, row: int, error: float, place: int, enough: float
) -> None:
    """Tighten each partial derivative by directional bounds, except at ends that are within ±`enough` already."""
    gradients = derivatives.gradients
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
                    derivatives.columns[TANGENT, other] = sign / net.box[j, 1] if other == j else 0.0
                reach = min(reach, _directional_bound(net, bounds, derivatives, row, error))
        gradients[place, 0, j] = 0.5 * (reach - previous)
        gradients[place, 1, j] = 0.5 * (reach + previous) + net.eps * (abs(reach) + abs(previous))


@inner
def _directional_bound(net: Net, bounds: LinearBounds, derivatives: Derivatives, row: int, error: float) -> float:
    """An upper bound on the derivative of a row along the inputs' tangents, given the `error` of `enclose_gradient`.

    Whatever tangents t the units get, the derivative is row·t + Σ adjoint × (slope × rate − t), where the rate is the
    tangent of a unit's argument. Each t is chosen to make the bound on its own summand small. No t is longer than the
    longest of the inputs, so the error of a form also covers the rounding of its rate.
    """
    columns = derivatives.columns
    forms = bounds.forms
    total = 0.0
    magnitudes = 0.0
    longest = 0.0
    for j in range(len(net.box)):
        longest = max(longest, abs(columns[TANGENT, j]))
    for coordinate in range(len(net.box), bounds.widths[-1]):
        low = columns[MIN_SLOPE, coordinate]
        high = columns[MAX_SLOPE, coordinate]
        columns[TANGENT, coordinate] = 0.0
        if low == 0 and high == 0:
            continue
        unit = bounds.owners[coordinate]
        rate = 0.0
        for j in range(bounds.widths[unit]):
            rate += forms[unit, j] * columns[TANGENT, j]
        middle = columns[MIDDLE, coordinate]
        radius = columns[RADIUS, coordinate]
        below = min(low * rate, high * rate)
        above = max(low * rate, high * rate)
        tangent = above if middle > 0 else below
        if radius > abs(middle):
            tangent = 0.5 * (above + below + (above - below) * (middle / radius))
            total += max((above - tangent) * (middle + radius), (below - tangent) * (middle - radius))
        columns[TANGENT, coordinate] = tangent
        columns[SENSITIVITY, coordinate] = middle * rate
        magnitudes += (abs(middle) + radius) * (abs(above) + abs(below))
        bounds.work[0] += bounds.widths[unit] + 70
    for j in range(bounds.widths[row]):
        total += forms[row, j] * columns[TANGENT, j]
    total += net.eps * magnitudes + 2 * error * longest + TINY
    return total if abs(total) < inf else inf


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
