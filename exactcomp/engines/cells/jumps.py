"""Lipschitz constants where tables jump or values multiply, so that the outputs may jump between two cells.

The constant is infinite if two cells share a facet on which their outputs differ, and else that of the steepest cell.
No bound can rule out a jump, so all cells are enumerated. Two cells can meet only on the wall at which their paths in
the search tree part. So each is filed under its walls with its *trace*, the outputs restricted to that wall, and is
compared with the earlier cells on the other side. Where traces differ, linear programs look for a common facet.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, pairwise
from math import inf
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, abandon_when, checkpoint
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.facets import cut_if_crossed
from exactcomp.engines.cells.goals import NOT_AFFINE, Found, Goal, at_some_point, on_cell
from exactcomp.engines.cells.points import between, evaluate, first_piece, is_on_kink, scattered_points
from exactcomp.engines.cells.polytope import Form, Polytope, negated, normalised, value_at
from exactcomp.engines.cells.subdomain import Subdomain, enumerate_cells

# A large circuit is first followed along so many segments, each across at most so many kinks. Most jumps show there.
SEGMENTS = 8
MAX_CROSSINGS = 1000
# All cells are kept for comparison, so memory limits their number.
MAX_CELLS = 100_000


def steepest_or_jump(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """Bounds on the Lipschitz constant. The upper one is infinite until every cell has been visited."""
    finder = JumpFinder(circuit.box)
    best = at_some_point(circuit, goals[0]) if circuit.is_large else None
    with abandon_when(lambda: best is not None and budget.expired):
        for ends in pairwise(islice(scattered_points(circuit.inner_box), SEGMENTS + 1)) if circuit.is_large else ():
            if found := _jump_on_segment(circuit, *ends):
                return found
        for number, cell in enumerate(enumerate_cells([Subdomain(circuit)])):
            if number >= min(budget.max_pieces, MAX_CELLS):
                break
            if not cell.is_affine:
                return NOT_AFFINE
            if point := finder.jump_beside(cell):
                return Found(inf, inf, point)
            for goal in goals:
                best = on_cell(cell, goal, best and best.upper) or best
            budget.report(f"no jump in {number + 1:,} cells")
        else:
            assert best is not None
            return best
    assert best is not None
    return best._replace(upper=inf)


def _jump_on_segment(circuit: CircuitOnBox, start: Point, end: Point) -> Found | None:
    """An infinite slope at a point of the segment where the limits from two cells differ. None shows nothing."""
    previous: tuple[list[mpq], Point] | None = None  # the outputs at the end of the last piece, and its middle
    for _ in range(MAX_CROSSINGS):
        if (piece := first_piece(circuit, start, end)) is None:
            return NOT_AFFINE
        checkpoint()
        middle = between(start, end, piece.share / 2)
        if previous and previous[0] != piece.first:
            runs_along_kink = any(is_on_kink(circuit, *evaluate(circuit, x)) for x in (previous[1], middle))
            return None if runs_along_kink else Found(inf, inf, start)
        if piece.share == 1:
            break
        previous = (piece.last, middle)
        start = between(start, end, piece.share)
    return None


class _Side(NamedTuple):
    """A cell seen from one of its walls: its other cuts, its negated cuts, and its trace (its outputs on the wall)."""

    others: list[Form]
    opposites: set[Form]
    trace: list[Form]


class JumpFinder:
    """Takes cells one by one, and compares each with the earlier ones with which it shares a facet."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.sides: defaultdict[Form, list[_Side]] = defaultdict(list)

    def jump_beside(self, cell: Subdomain) -> Point | None:
        """A point inside a facet of this cell across which an output jumps, if an earlier cell shows one."""
        cuts = list(map(normalised, cell.polytope.cuts))
        opposites = set(map(negated, cuts))
        earlier = Polytope(self.box)
        for place, wall in enumerate(cuts):
            # This is the cell without its cut on the wall, or None if the wall holds no facet of the cell.
            around = cut_if_crossed(earlier, cuts[place + 1 :], wall)
            earlier = earlier.cut(wall) or earlier
            if around is None:
                continue
            # Eliminating one input by the wall's equation makes traces that agree on it equal as tuples.
            first = next(index for index, entry in enumerate(wall) if entry)
            trace = [tuple(a - f[first] * wall[first] * b for a, b in zip(f, wall, strict=True)) for f in cell.outputs]
            others = cuts[:place] + cuts[place + 1 :]
            self.sides[wall].append(_Side(others, opposites, trace))
            for side in self.sides[negated(wall)]:
                # Cells on opposite sides of a second wall share no facet.
                may_jump = side.trace != trace and side.opposites.isdisjoint(others)
                if may_jump and (shared := cut_if_crossed(around, side.others, wall)):
                    return _apart_on(wall, shared, trace, side.trace)
        return None


def _apart_on(wall: Form, polytope: Polytope, first: Sequence[Form], second: Sequence[Form]) -> Point:
    """A point of the wall, inside a polytope that it crosses, at which two traces that are not the same differ."""
    above = polytope.cut(wall)
    below = polytope.cut(negated(wall))
    assert above is not None and below is not None
    start = above.inner_point()
    end = below.inner_point()
    for digits, target in enumerate(scattered_points(polytope.near_vertex().box), 1):
        point = between(start, end, value_at(wall, start) / (value_at(wall, start) - value_at(wall, end)))
        if any(value_at(a, point) != value_at(b, point) for a, b in zip(first, second, strict=True)):
            break
        if above.has_inside(moved := between(start, target, mpq(1, 2**digits))):
            start = moved
    return point
