"""Lipschitz constants where tables jump or values multiply, so that the outputs may jump between two cells."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, pairwise
from math import inf
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, abandon_when
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.facets import narrowed
from exactcomp.engines.cells.goals import Found, Goal, at_some_point, on_cell
from exactcomp.engines.cells.points import between, jump_on_segment, scattered_points
from exactcomp.engines.cells.polytope import Form, Polytope, negated, value_at
from exactcomp.engines.cells.subdomain import Subdomain, enumerate_cells

SEGMENTS = 8


def steepest_or_jump(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """Most jumps show on a few segments, but only a visit to every cell shows that there is none."""
    finder = JumpFinder(circuit.box)
    best = at_some_point(circuit, goals[0]) if circuit.is_large else None
    with abandon_when(lambda: best is not None and budget.expired):
        for ends in pairwise(islice(scattered_points(circuit.box), SEGMENTS + 1)) if circuit.is_large else ():
            if point := jump_on_segment(circuit, *ends):
                return Found(inf, inf, point)
        for number, node in enumerate(enumerate_cells([Subdomain(circuit)])):
            if number >= min(budget.max_pieces, finder.CAPACITY):
                break
            if point := finder.jump_beside(node):
                return Found(inf, inf, point)
            for goal in goals:
                best = on_cell(node, goal, best and best.upper) or best
            budget.report(f"no jump in {number + 1:,} cells")
        else:
            assert best is not None
            return best
    assert best is not None
    return best._replace(upper=inf)


class _Side(NamedTuple):
    """A cell seen from one of its walls: its other cuts, and its outputs on the wall."""

    others: list[Form]
    opposites: set[Form]
    trace: list[Form]


class JumpFinder:
    """Takes cells one by one, and compares each with the earlier ones with which it shares a facet."""

    # The most cells that it should be given, as it keeps them all.
    CAPACITY = 100_000

    def __init__(self, box: Box) -> None:
        self.box = box
        self.sides: defaultdict[Form, list[_Side]] = defaultdict(list)

    def jump_beside(self, node: Subdomain) -> Point | None:
        """A point inside a facet of this cell across which an output jumps, if an earlier cell shows one."""
        cuts = list(map(_normalised, node.polytope.cuts))
        opposites = set(map(negated, cuts))
        earlier = Polytope(self.box)
        for place, wall in enumerate(cuts):
            around = narrowed(earlier, cuts[place + 1 :], wall)
            earlier = earlier.cut(wall) or earlier
            if around is None:
                continue
            first = next(index for index, entry in enumerate(wall) if entry)
            trace = [tuple(a - f[first] * wall[first] * b for a, b in zip(f, wall, strict=True)) for f in node.outputs]
            others = cuts[:place] + cuts[place + 1 :]
            self.sides[wall].append(_Side(others, opposites, trace))
            for side in self.sides[negated(wall)]:
                may_jump = side.trace != trace and side.opposites.isdisjoint(others)
                if may_jump and (shared := narrowed(around, side.others, wall)):
                    return _apart_on(wall, shared, trace, side.trace)
        return None


def _apart_on(wall: Form, polytope: Polytope, first: Sequence[Form], second: Sequence[Form]) -> Point:
    """A point of the wall, inside a polytope that it crosses, at which two traces that are not the same differ."""
    above = polytope.cut(wall)
    below = polytope.cut(negated(wall))
    assert above is not None and below is not None
    start = above.inner_point()
    end = below.inner_point()
    for digits, target in enumerate(scattered_points(polytope.box), 1):
        point = between(start, end, value_at(wall, start) / (value_at(wall, start) - value_at(wall, end)))
        if any(value_at(a, point) != value_at(b, point) for a, b in zip(first, second, strict=True)):
            break
        if above.holds(moved := between(start, target, mpq(1, 2**digits))):
            start = moved
    return point


def _normalised(form: Form) -> Form:
    size = abs(next(entry for entry in form if entry))
    return tuple([entry / size for entry in form])
