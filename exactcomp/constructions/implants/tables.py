"""A function of one variable as a table, with knots where it bends most."""

import math
from functools import cached_property
from itertools import pairwise

from gmpy2 import mpq

from exactcomp.constructions.implants.cells import (
    MAX_HALVINGS,
    MAX_NODES,
    NodeValues,
    interpolation_error,
    too_many_nodes,
    value_range,
)
from exactcomp.constructions.implants.circuit import Circuit, Operation, Sum
from exactcomp.constructions.implants.rounding import ceiling
from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ZERO, to_float
from exactcomp.core.table import Floor, Table
from exactcomp.engines.enclosure import Encloser, Enclosure
from exactcomp.intervals.rational import INF, End, Interval, is_bounded, least_magnitude, magnitude

# From this many cells on, their errors predict the size of the table.
FORECAST_CELLS = 256


class Curve:
    """A part with one input on an interval. Where one of its tables jumps, the interval is cut into branches.

    So the branches of a Piecewise are interpolated one by one, and joined without a jump where they meet.
    """

    def __init__(self, part: Circuit, interval: Interval) -> None:
        self.part = part
        self.jumping = {
            index: rule.on(*interval)
            for index, (rule, sources) in enumerate(part.operations)
            if isinstance(rule, Table | Floor) and not rule.is_continuous and sources == (0,)
        }
        low, high = interval
        inner = {knot for table in self.jumping.values() for knot in table.lists.knots if low < knot < high}
        if len(inner) > MAX_NODES // 32:
            raise LimitError(f"a smooth part has {len(inner):,} jumps or branches; the limit is {MAX_NODES // 32:,}")
        self.cuts = sorted({low, high, *inner})
        self._enclosers: dict[Circuit, Encloser] = {}

    def _branch(self, low: mpq, high: mpq) -> Encloser:
        """The part as it is between two cuts, or at one."""
        operations = list(self.part.operations)
        for index, table in self.jumping.items():
            slope, offset = table.line_at((low + high) / 2)
            operations[index] = Operation(Sum((slope,), offset), (0,))
        branch = Circuit(1, tuple(operations), self.part.outputs)
        if branch not in self._enclosers:
            self._enclosers[branch] = Encloser(branch.program())
        return self._enclosers[branch]

    def _at_cut(self, cut: mpq, nodes: NodeValues) -> mpq:
        return nodes.at(self._branch(cut, cut), [cut], ((cut, cut),))

    @cached_property
    def range(self) -> Interval:
        spans = [*pairwise(self.cuts), *((cut, cut) for cut in self.cuts)]
        lows, highs = zip(*(value_range(self._branch(*span), (span,)) for span in spans), strict=True)
        return min(lows), max(highs)

    def interpolate(self, tolerance: mpq) -> tuple[Table, mpq]:
        """A table that is constant beyond the interval, and a bound on its error within it."""
        nodes = NodeValues(tolerance, self.range)
        error = ZERO
        knots = self.cuts[:1]
        values = [self._at_cut(self.cuts[0], nodes)]
        slopes = [ZERO]
        offsets = values[:1]
        for low, high in checked(pairwise(self.cuts)):
            branch = self._branch(low, high)
            xs, worst = _knots(branch, low, high, tolerance - nodes.allowance)
            ys = [nodes.at(branch, [x], ((low, high),)) for x in xs]
            last = self._at_cut(high, nodes)
            for end, written in ((0, values[-1]), (-1, last)):
                if abs(ys[end] - written) <= 2 * nodes.error:
                    ys[end] = written
            joined = Table.through(xs, ys).lists
            slopes = slopes + joined.slopes[1:-1]
            offsets = offsets + joined.offsets[1:-1]
            knots = knots + xs[1:]
            values = [*values, *ys[1:-1], last]
            error = max(error, worst)
        return Table.from_lists(knots, [*slopes, ZERO], [*offsets, values[-1]], values), error + 3 * nodes.error


def _cut(cell: Enclosure, side: mpq, tolerance: mpq) -> tuple[int, End]:
    """Into how many equal parts to cut a cell at once, and a bound on their error.

    Where the second derivative is nearly constant, it tells how many halvings will be needed.
    """
    error = interpolation_error(cell, [side])
    bend = cell.hessians[0][0][0]
    if error > tolerance and is_bounded(bend):
        least, most = (size * side**2 / 8 for size in (least_magnitude(bend), magnitude(bend)))
        parts = 1 << ((ceiling(most / tolerance) - 1).bit_length() + 1) // 2
        if 16 * most <= 17 * least and 4 * least > tolerance * parts**2:
            return parts, most / parts**2
    return 1, error


def _knots(branch: Encloser, low: mpq, high: mpq, tolerance: mpq) -> tuple[list[mpq], mpq]:
    """Knots from halving each cell until its error is within the tolerance, and the greatest such error."""
    knots = [high]
    worst = ZERO
    starts = [low]
    side = high - low
    for _ in checked(range(MAX_HALVINGS)):
        cells = [(x, *_cut(branch(((x, x + side),), 2), side, tolerance)) for x in starts]
        done = [cell for cell in cells if cell[2] <= tolerance]
        waiting = [cell for cell in cells if cell[2] > tolerance]
        known = len(knots) + sum(parts for _, parts, _ in done)
        expected = sum(2 if error == INF else 1 + math.isqrt(ceiling(error / tolerance)) for *_, error in waiting)
        if known + expected * (2 * len(waiting) >= FORECAST_CELLS) > MAX_NODES:
            raise too_many_nodes(known + expected, tolerance)
        knots += [x + side * index / parts for x, parts, _ in done for index in range(parts)]
        worst = max([worst, *(error for *_, error in done)])
        side = side / 2
        if not (starts := [x for start, *_ in waiting for x in (start, start + side)]):
            return sorted(knots), worst
    raise LimitError(
        f"a smooth part is too steep where its argument is near {to_float(starts[0]):.6g}: "
        f"{MAX_HALVINGS} halvings of its cells do not reach eps"
    )
