"""Finding out whether the outputs jump between two cells."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from exactcomp.core.box import Box, Point
from exactcomp.engines.cells.node import Node
from exactcomp.engines.cells.polytope import Form, Polytope, negated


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

    def jump_beside(self, node: Node) -> Point | None:
        """A point inside a facet of this cell across which an output jumps, if an earlier cell shows one."""
        cuts = list(map(_normalised, node.polytope.cuts))
        opposites = set(map(negated, cuts))
        earlier = Polytope(self.box)
        for place, wall in enumerate(cuts):
            around = _crossed(earlier, cuts[place + 1 :], wall)
            earlier = earlier.cut(wall) or earlier
            if around is None:
                continue
            first = next(index for index, entry in enumerate(wall) if entry)
            trace = [tuple(a - f[first] * wall[first] * b for a, b in zip(f, wall, strict=True)) for f in node.outputs]
            others = cuts[:place] + cuts[place + 1 :]
            self.sides[wall].append(_Side(others, opposites, trace))
            for side in self.sides[negated(wall)]:
                if side.trace != trace and side.opposites.isdisjoint(others):
                    shared = _crossed(around, side.others, wall)
                    if half := shared and shared.cut(wall):
                        return half.lowest_face_centre(wall)
        return None


def _normalised(form: Form) -> Form:
    size = abs(next(entry for entry in form if entry))
    return tuple([entry / size for entry in form])


def _crossed(polytope: Polytope, cuts: Iterable[Form], wall: Form) -> Polytope | None:
    """The polytope with more cuts, if the wall passes through its interior."""
    for cut in cuts:
        if not (smaller := polytope.cut(cut)):
            return None
        polytope = smaller
    return polytope if polytope.least(wall) < 0 < polytope.greatest(wall) else None
