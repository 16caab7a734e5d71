"""Counting pieces and jumps. As in `line.counting`, each breakpoint is followed to the end, and equal ones merge.

A *junction* is all that the later moves can see of a breakpoint: the one-sided limits and derivatives there. Each move
maps the old junctions, and creates one at each cut of a segment. At the end, those count at which an output jumps or
changes its slope.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.moments import MomentCarrier, State
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.schedule import Move
from exactcomp.engines.transfer.segments import Point, one_sided_image


class Side(NamedTuple):
    """The limit of the columns at a breakpoint, and the direction away from it, whose first nonzero entry is ±1."""

    point: Point
    direction: Point


class Junction(NamedTuple):
    """A breakpoint. The sides take finitely many values once the segments close, and a move is linear in the rest.

    The derivative of the columns on a side is its direction times its speed. For each passive value there is its jump,
    and its bend: the jump of its slope.
    """

    sides: tuple[Side, Side]
    speeds: Point
    jumps: Point
    bends: Point

    def entries(self) -> dict[Hashable, Scalar]:
        """The linear part as a vector, with a constant for the jumps that the columns add."""
        return dict(enumerate([ONE, *self.speeds, *self.jumps, *self.bends]))

    def normalized(self) -> "Junction":
        """Junctions that differ only in the unit of x are one."""
        unit = next((entry for entry in (*self.speeds, *self.bends) if entry), ONE)
        speeds = tuple([speed / unit for speed in self.speeds])
        return self._replace(speeds=speeds, bends=tuple([bend / unit for bend in self.bends]))


class JunctionCounter:
    """Counts the breakpoints at which an output is not affine or, with `only_jumps`, not continuous.

    Its state has, for each segment and each junction, how many of them the domain holds.
    """

    def __init__(self, carrier: MomentCarrier, only_jumps: bool) -> None:
        self.legs = carrier.legs
        self.only_jumps = only_jumps
        self.segments = carrier.segments
        self._expansions = carrier.expansions
        # The passive values before each move, in the order of a junction's entries.
        self._places = {
            move: {monomial: place for place, monomial in enumerate(before[1:])}
            for move, before in carrier.monomials_before.items()
        }
        self._images: dict[tuple[Move, Junction], Junction] = {}
        self._created: dict[tuple[Move, int], list[Junction]] = {}

    def defects(self, junction: Junction) -> Point:
        """After the last move, a junction counts unless these are all 0."""
        return junction.jumps if self.only_jumps else junction.jumps + junction.bends

    def total(self, state: State) -> Scalar:
        """The count, after the last move."""
        counted = (load for key, load in state.items() if isinstance(key, Junction) and any(self.defects(key)))
        return sum((load[()][0] for load in counted), ZERO)

    def image(self, junction: Junction, move: Move) -> Junction:
        """The junction after a move, whose updates must be affine.

        Both directions point away from the breakpoint, so the jump of a slope is the sum of the two derivatives.
        """
        images = [one_sided_image(move, *side) for side in junction.sides]
        (left, to_left), (right, to_right) = images
        places = self._places[move]
        jumps = []
        bends = []
        for expansion in list(self._expansions[move].values())[1:]:
            jump = bend = ZERO
            for old, factors in expansion.items():
                if old:
                    jump += factors[()] * junction.jumps[places[old]]
                    bend += factors[()] * junction.bends[places[old]]
                    continue
                for column, factor in ((term[0].number, factor) for term, factor in factors.items() if term):
                    jump += factor * (right[column] - left[column])
                    bend += factor * (junction.speeds[0] * to_left[column] + junction.speeds[1] * to_right[column])
            jumps.append(jump)
            bends.append(bend)
        sides = []
        speeds = []
        for (point, direction), speed in zip(images, junction.speeds, strict=True):
            size = next((abs(entry) for entry in direction if entry), ZERO)
            sides.append(Side(point, tuple([entry / size for entry in direction]) if size else direction))
            speeds.append(speed * size)
        return Junction((sides[0], sides[1]), tuple(speeds), tuple(jumps), tuple(bends))

    def through(self, junction: Junction, moves: Sequence[Move]) -> Junction:
        for move in checked(moves, 16):
            junction = self.image(junction, move)
        return junction

    def _children(self, key: Junction | int, move: Move) -> list[Junction | int]:
        """What a key becomes: a junction its image, and a segment's number its pieces and a junction at each cut."""
        if isinstance(key, Junction):
            if (image := self._images.get((move, key))) is None:
                image = self._images[move, key] = self.image(key, move).normalized()
            return [image]
        pieces = self.segments.pieces[move][key]
        if (created := self._created.get((move, key))) is None:
            segment = self.segments.known[key]
            forward = segment.direction
            backward = tuple([-entry for entry in forward])
            zeros = (ZERO,) * len(self._places[move])
            points = [segment.at(piece.start) for piece in pieces[1:]]
            new = [Junction((Side(x, backward), Side(x, forward)), (ONE, ONE), zeros, zeros) for x in points]
            created = self._created[move, key] = [self.image(each, move).normalized() for each in checked(new, 16)]
        return [*(piece.child for piece in pieces), *created]

    def advance(self, state: State, moves: Sequence[Move]) -> State | Unsolved:
        for move in checked(moves, 16):
            totals: dict[Junction | int, Scalar] = {}
            for key, load in checked(state.items(), 16):
                for child in self._children(key, move):
                    totals[child] = totals.get(child, ZERO) + load[()][0]
                if failure := self.segments.over_budget(len(totals) // 2):
                    return failure
            state = {key: {(): [total]} for key, total in totals.items()}
        return state
