"""Bounds from one pass over a program in float intervals, for a function too large to prepare in the time allowed.

It reads the program's steps as arrays, and builds no circuit. Each value has four intervals. Two hold its range: on the
whole box, for the upper bound, and on a tiny box around a sample point, for the lower one. Two hold its directional
derivative, by forward-mode differentiation: on the whole box along every direction of max-norm 1, and on the tiny box
along the first axis.
"""

from itertools import pairwise

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap, as_floats
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Affine, Lookup, Product, Program, Smooth, Step, result_count
from exactcomp.core.table import Floats, Table
from exactcomp.engines.enclosure.batches import derivatives_of
from exactcomp.engines.enclosure.tuning import SLICE_WEIGHTS
from exactcomp.intervals import floats
from exactcomp.intervals.floats import ROUNDING, SMALLEST, Ends
from exactcomp.intervals.tables import slopes_of

# The four intervals of a value are the columns of two arrays, `low` and `high`.
VALUES = slice(0, 2)
SLOPES = slice(2, 4)
WHOLE, TINY, WHOLE_SLOPE, TINY_SLOPE = range(4)


def maximum(program: Program, box: Box) -> Bounds:
    """Bounds on the greatest value of the one output."""
    point = _sample(box)
    low, high = _outputs(program, box, point)
    return Bounds(_end(low[0, TINY], -sympy.oo), _end(high[0, WHOLE], sympy.oo), point)


def lipschitz(program: Program, box: Box, norm: str) -> Bounds:
    """Bounds on the Lipschitz constant. The upper one is infinite if a jump or a pole cannot be ruled out."""
    point = _sample(box)
    least, most = floats.magnitudes(*_outputs(program, box, point))
    lower = mpq(float(np.nan_to_num(least[:, TINY_SLOPE], posinf=0).max()))
    if not np.isfinite(most[:, WHOLE_SLOPE]).all():
        return Bounds(lower, sympy.oo, point)
    # A step of 1 in any norm is at most 1 in each input, and no norm of the outputs exceeds their sum.
    derivatives = list(map(mpq, most[:, WHOLE_SLOPE].tolist()))
    return Bounds(lower, max(derivatives) if norm == "inf" else sum(derivatives, ZERO), point)


def _end(number: float, otherwise: sympy.Expr) -> mpq | sympy.Expr:
    return mpq(float(number)) if np.isfinite(number) else otherwise


def _sample(box: Box) -> Point:
    return tuple(low + (high - low) * mpq(1 + 617 * i % 1008, 1009) for i, (low, high) in enumerate(box, 1))


def _outputs(program: Program, box: Box, point: Point) -> Ends:
    """One row for each output. NaN stands for "no bound", also where a value may be undefined."""
    low, high = np.zeros((2, program.size, 4))
    first = len(box)
    low[:first, WHOLE] = floats.below(side[0] for side in box)
    high[:first, WHOLE] = floats.above(side[1] for side in box)
    # The tiny box has volume, so that what holds on it does not hold on a null set only.
    low[:first, TINY] = np.nextafter(floats.below(point), -np.inf)
    high[:first, TINY] = np.nextafter(floats.above(point), np.inf)
    low[:first, WHOLE_SLOPE] = -1
    high[:first, WHOLE_SLOPE] = 1
    low[0, TINY_SLOPE] = high[0, TINY_SLOPE] = 1
    low[:first], high[:first] = floats.without_tiny(low[:first], high[:first])
    with np.errstate(all="ignore"):
        for step in checked(program.steps):
            rows = slice(first, first := first + result_count(step))
            least, most = floats.without_tiny(*_results(step, low, high))
            # This is NaN where an end is not finite, and else 0. A value without a bound has no slope either.
            unknown = 0 * (most - least)
            unknown[:, SLOPES] += unknown[:, VALUES]
            low[rows] = least + unknown
            high[rows] = most + unknown
    return low[list(program.outputs)], high[list(program.outputs)]


def _results(step: Step, low: Floats, high: Floats) -> Ends:
    sources = np.asarray(step.sources, dtype=np.intp)
    if isinstance(step, Affine):
        return _affine(step.map, low[sources], high[sources])
    values = low[sources, VALUES], high[sources, VALUES]
    derivatives = low[sources, SLOPES], high[sources, SLOPES]
    if isinstance(step, Product):
        others = np.asarray(step.others, dtype=np.intp)
        other_values = low[others, VALUES], high[others, VALUES]
        other_derivatives = low[others, SLOPES], high[others, SLOPES]
        terms = floats.product(derivatives, other_values), floats.product(values, other_derivatives)
        return _side_by_side(floats.product(values, other_values), floats.add(*terms))
    images, slopes = _smooth(step, values) if isinstance(step, Smooth) else _look_up(step, values)
    return _side_by_side(images, floats.product(floats.without_tiny(*slopes), derivatives))


def _side_by_side(values: Ends, derivatives: Ends) -> Ends:
    return np.hstack([values[0], derivatives[0]]), np.hstack([values[1], derivatives[1]])


def _look_up(step: Lookup, arguments: Ends) -> tuple[Ends, Ends]:
    least, most, may_jump = floats.look_up(step.table, *arguments)
    flat = np.where(may_jump, np.nan, 0)
    if not isinstance(step.table, Table):
        return (least, most), (flat, flat)
    low, high, _ = floats.look_up(slopes_of(step.table), *arguments)
    return (least, most), (low + flat, high + flat)


def _smooth(step: Smooth, arguments: Ends) -> tuple[Ends, Ends]:
    low, high, _ = derivatives_of(step.function, 1)(arguments[0].reshape(1, -1), arguments[1].reshape(1, -1))
    return floats.image(step.function, *arguments), (low.reshape(-1, 2), high.reshape(-1, 2))


def _affine(affine: AffineMap, low: Floats, high: Floats) -> Ends:
    """In midpoint–radius arithmetic. A number too small for floats counts as `SMALLEST` in the error."""
    middles = low / 2 + high / 2
    sizes = np.maximum(-low, high)
    # For each source: its middle, its radius, and its size.
    terms = np.hstack([middles, np.maximum(high - middles, middles - low), sizes])
    sums = np.zeros((affine.output_size, 12))
    lengths = np.diff(affine.starts)
    filled = lengths.nonzero()[0]
    cuts = affine.starts[filled].searchsorted(np.arange(0, len(affine.weights), SLICE_WEIGHTS)).tolist()
    for first, last in pairwise(sorted({*cuts, len(filled)})):
        checkpoint()
        rows = filled[first:last]
        span = slice(affine.starts[rows[0]], affine.starts[rows[-1] + 1])
        weights = as_floats(affine.weights[span])[:, None]
        products = terms[affine.columns[span]]
        products[:, :4] *= weights
        products[:, 4:] *= np.maximum(np.abs(weights), SMALLEST)
        sums[rows] = np.add.reduceat(products, affine.starts[rows] - span.start)
    bias = as_floats(affine.bias)[:, None]
    sums[:, :2] += bias
    sums[:, 8:10] += np.maximum(np.abs(bias), SMALLEST * (affine.bias != 0)[:, None])
    radii = sums[:, 4:8] + floats.slack(sums[:, 8:], (2 * lengths[:, None] + 8) * ROUNDING)
    return sums[:, :4] - radii, sums[:, :4] + radii
