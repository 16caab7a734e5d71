"""Adaptive piecewise-linear interpolation of a function of one variable, with more knots where it curves more."""

import math
from functools import cached_property
from itertools import pairwise

from gmpy2 import mpq

from exactcomp.circuit import node_of, program_of, variable
from exactcomp.constructions.implants.builder import can_jump
from exactcomp.constructions.implants.decomposition import SmoothPart
from exactcomp.constructions.implants.interpolation import (
    MAX_HALVINGS,
    MAX_NODES,
    NodeValues,
    interpolation_error,
    too_many_nodes,
    value_range,
)
from exactcomp.constructions.implants.obstacles import Obstacle, result_of
from exactcomp.constructions.implants.rounding import ceiling
from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ZERO, to_float
from exactcomp.core.table import Table
from exactcomp.engines.enclosure import Encloser, Enclosure
from exactcomp.intervals.rational import INF, End, Interval, is_bounded, least_magnitude, magnitude

# From this many cells on, their errors predict the size of the table.
FORECAST_CELLS = 256
# Each branch needs an encloser of its own, which costs as much as many nodes.
MAX_BRANCHES = MAX_NODES // 32


class TableInterpolator:
    """A part with one input on an interval. Where one of its tables jumps, the interval is cut into branches.

    So the branches of a Piecewise are interpolated one by one, and joined without a jump where they meet.
    """

    def __init__(self, part: SmoothPart, interval: Interval) -> None:
        self.part = part
        self.jumping = {
            number: node.function.on(*interval)
            for number, node in enumerate(part.nodes)
            if can_jump(node) and node.sources == (0,)
        }
        low, high = interval
        inner = {knot for table in self.jumping.values() for knot in table.lists.knots if low < knot < high}
        if len(inner) > MAX_BRANCHES:
            raise LimitError(f"a smooth part has {len(inner):,} jumps or branches; the limit is {MAX_BRANCHES:,}")
        self.cuts = sorted({low, high, *inner})
        self._enclosers: dict[SmoothPart, Encloser] = {}

    def _branch(self, low: mpq, high: mpq) -> Encloser:
        """The part as it is between two cuts, or at one."""
        nodes = list(self.part.nodes)
        for number, table in self.jumping.items():
            nodes[number] = node_of("sum", variable(0).scaled(*table.line_at((low + high) / 2)))
        branch = self.part._replace(nodes=tuple(nodes))
        if branch not in self._enclosers:
            self._enclosers[branch] = Encloser(program_of(branch.circuit))
        return self._enclosers[branch]

    def _at_cut(self, cut: mpq, nodes: NodeValues) -> mpq:
        return nodes.at(self._branch(cut, cut), [cut], ((cut, cut),))

    @cached_property
    def range(self) -> Interval | Obstacle:
        ends: list[mpq] = []
        for span in [*pairwise(self.cuts), *((cut, cut) for cut in self.cuts)]:
            if isinstance(found := value_range(self._branch(*span), (span,)), Obstacle):
                return found
            ends += found
        return min(ends), max(ends)

    def interpolate(self, tolerance: mpq) -> tuple[Table, mpq]:
        """A table that is constant beyond the interval, and a bound on its error within it."""
        nodes = NodeValues(tolerance, result_of(self.range))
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
            # A branch that meets the value at a cut, up to rounding, takes that value, so that no jump appears.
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


def _subdivision(cell: Enclosure, side: mpq, tolerance: mpq) -> tuple[int, End]:
    """Into how many equal parts to cut a cell at once, and a bound on their error.

    Where the second derivative is nearly constant, it tells how many halvings will be needed.
    """
    error = interpolation_error(cell, [side])
    curvature = cell.hessians[0][0][0]
    if error > tolerance and is_bounded(curvature):
        least, most = (size * side**2 / 8 for size in (least_magnitude(curvature), magnitude(curvature)))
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
        cells = [(x, *_subdivision(branch(((x, x + side),), 2), side, tolerance)) for x in starts]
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
