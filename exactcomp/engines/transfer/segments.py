"""Segments, one at a time: cutting them at knots, mapping the pieces, and merging equal images until none is new."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO, bit_length
from exactcomp.core.table import Floor, TableLists
from exactcomp.engines.line.frontier import Operand
from exactcomp.engines.line.outcome import nonlinear
from exactcomp.engines.line.walk import knots_between
from exactcomp.engines.transfer.polynomials import Scalar, field_of
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.schedule import Leg, Move
from exactcomp.engines.transfer.tuning import (
    MAX_GROWTH_BITS,
    MAX_SEGMENTS,
    MAX_SEGMENTS_IN_FIELD,
    MAX_STEPS,
    MAX_STEPS_IN_FIELD,
    MAX_TERMS_IN_FIELD,
    PIECE_COST,
)

_CURVED = Unsolved("nonlinear", nonlinear("a product of two functions that both vary on one piece").message)

Point: TypeAlias = tuple[Scalar, ...]


class Segment(NamedTuple):
    """The columns at t = 0 and at t = 1."""

    start: Point
    end: Point

    @property
    def direction(self) -> Point:
        return tuple([b - a for a, b in zip(self.start, self.end, strict=True)])

    def at(self, time: Scalar) -> Point:
        if time is ZERO or time is ONE:
            return self.start if time is ZERO else self.end
        return tuple([a + time * (b - a) for a, b in zip(self.start, self.end, strict=True)])


class Subsegment(NamedTuple):
    """The part of a segment from t = `start` on, of the length `share`, and the number of its image."""

    start: Scalar
    share: Scalar
    child: int
    is_reversed: bool


class Segments:
    """All the segments that can meet each move at any depth, found at once, unless there is a `failure`.

    They are `known` by number, and 0 is the domain. For each move, `pieces` has the pieces of each segment in order.
    """

    def __init__(self, interval: tuple[Scalar, Scalar], legs: Sequence[Leg], budget: Budget) -> None:
        self.budget = budget
        self.known = [Segment(interval[:1], interval[1:])]
        self.pieces: defaultdict[Move, dict[int, list[Subsegment]]] = defaultdict(dict)
        self.failure: Unsolved | None = None
        self._numbers = {self.known[0]: 0}
        self._work = 0
        self.last = {0}
        for is_loop, adjacent in groupby(legs, lambda leg: leg.is_loop):
            self.last = (self._closure if is_loop else self._images)(self.last, list(adjacent))

    def over_budget(self, pieces: int, work: int = 0) -> Unsolved | None:
        """The failure of a move that makes so many pieces, or that brings the walk to so many operations."""
        most = self.budget.max_pieces
        if pieces <= max(most // PIECE_COST, min(most, 1000)) and work <= self.budget.max_work:
            return None
        return Unsolved("limit", f"the segments merge too little: one step needs more than max_pieces={most:,} allows")

    def _images(self, numbers: set[int], legs: Sequence[Leg]) -> set[int]:
        """The images of some segments under each of the legs."""
        return {image for leg in legs for image in reduce(self._children, leg.moves, numbers)}

    def _children(self, numbers: set[int], move: Move) -> set[int]:
        cut = self.pieces[move]
        operations = PIECE_COST + len(move.lookups) + sum(len(form.nodes) for form in move.columns)
        count = 0
        for number in checked(sorted(numbers)):
            if number not in cut and not self.failure:
                cut[number] = self._cut(move, self.known[number], operations)
                count += len(cut[number])
                self.failure = self.failure or self.over_budget(count)
        return set() if self.failure else {piece.child for number in numbers for piece in cut[number]}

    def _closure(self, first: set[int], loops: Sequence[Leg]) -> set[int]:
        """These segments and all their images under the loops, applied in any order. It fails unless they are few."""
        seen = set(first)
        new = first
        most_bits = None
        step = 0
        while new := self._images(new, loops) - seen:
            step += 1
            seen |= new
            numbers = [x for number in new for end in self.known[number] for x in end]
            bits = max((bit_length(x) for x in numbers if type(x) is mpq), default=0)
            most_bits = most_bits or 4 * bits + MAX_GROWTH_BITS
            terms = [len(x.top) + len(x.bottom) for x in numbers if field_of([x])]
            steps = MAX_STEPS_IN_FIELD if terms else MAX_STEPS
            size = len(first) + step + (MAX_SEGMENTS_IN_FIELD if terms else MAX_SEGMENTS)
            if step >= steps or len(seen) > size or bits > most_bits or max(terms, default=0) > MAX_TERMS_IN_FIELD:
                self.failure = Unsolved(
                    "limit",
                    f"the segments do not close: step {step:,} of the iteration still makes new ones, {len(seen):,} so "
                    "far. A closed form needs the kinks and the ends of the box to have finite orbits in all values "
                    "that a later kink reads; choose a small depth with F.subs",
                )
        return seen

    def _cut(self, move: Move, segment: Segment, operations: int) -> list[Subsegment]:
        """The pieces between the times at which an argument of a table crosses a knot.

        `lines` has the slope and offset of each table on the current piece, and each crossing replaces one of them.
        """
        lines: list[tuple[Scalar, Scalar]] = []
        crossings: list[tuple[Scalar, int, tuple[Scalar, Scalar]]] = []
        for index, (table, operand) in enumerate(move.lookups):
            first = _read(operand, segment.start)
            last = _read(operand, segment.end)
            if first == last:
                lines.append((ZERO, table(first)))
                continue
            rises = first < last
            low, high = (first, last) if rises else (last, first)
            if isinstance(table, Floor) and (failure := self.over_budget(knots_between(table, low, high))):
                self.failure = failure
                return []
            knots, slopes, offsets, _ = _lists(table, low, high)
            lowest = bisect_right(knots, low)
            cells = range(lowest, bisect_left(knots, high, lowest) + 1)[:: 1 if rises else -1]
            lines.append((slopes[cells[0]], offsets[cells[0]]))
            for cell in checked(cells[1:], 256):
                time = (knots[cell - 1 if rises else cell] - first) / (last - first)
                crossings.append((time, index, (slopes[cell], offsets[cell])))
        self._work += operations * (len(crossings) + 1)
        if failure := self.over_budget(len(crossings) // max(1, len(move.lookups)), self._work):
            self.failure = failure
            return []
        if len(move.lookups) > 1:
            crossings.sort(key=itemgetter(0))
        pieces = []
        start = ZERO
        for time, index, line in checked(crossings, 16):
            if start is ZERO or len(move.lookups) == 1 or time != start:
                pieces.append(self._piece(move, segment, start, time, lines))
            start = time
            lines[index] = line
        return [*pieces, self._piece(move, segment, start, ONE, lines)]

    def _piece(
        self, move: Move, segment: Segment, start: Scalar, end: Scalar, lines: Sequence[tuple[Scalar, Scalar]]
    ) -> Subsegment:
        ends = (segment.at(start), segment.at(end))
        for sides in move.products:
            if all(_read(side, ends[0]) != _read(side, ends[1]) for side in sides):
                self.failure = _CURVED
        image = Segment(*(_columns(move, _symbols(move, point, lines)) for point in ends))
        # The first of two reversed segments is the one that is kept. Putting the ends in order would compare them.
        if (number := self._numbers.get(image)) is not None:
            return Subsegment(start, end - start, number, False)
        if (number := self._numbers.get(Segment(image.end, image.start))) is not None:
            return Subsegment(start, end - start, number, True)
        self._numbers[image] = len(self.known)
        self.known.append(image)
        return Subsegment(start, end - start, len(self.known) - 1, False)


def one_sided_image(move: Move, point: Point, direction: Point) -> tuple[Point, Point]:
    """The limit of the new columns at a point from a direction, and their derivative in that direction."""
    lines = []
    changes = list(direction)
    for table, operand in move.lookups:
        argument = _read(operand, point)
        change = operand.scale * direction[operand.column]
        if change:
            knots, slopes, offsets, _ = _lists(table, argument, argument)
            cell = (bisect_right if change > 0 else bisect_left)(knots, argument)
            lines.append((slopes[cell], offsets[cell]))
        else:
            lines.append((ZERO, table(argument)))
        changes.append(lines[-1][0] * change)
    for left, right in move.products:
        changes.append(
            left.scale * direction[left.column] * _read(right, point)
            + right.scale * direction[right.column] * _read(left, point)
        )
    derivatives = [sum((weight * changes[symbol] for symbol, weight in form.terms()), ZERO) for form in move.columns]
    return _columns(move, _symbols(move, point, lines)), tuple(derivatives)


def _lists(table: Any, low: Scalar, high: Scalar) -> TableLists:
    lists: TableLists = (table.on(low, high) if isinstance(table, Floor) else table).lists
    return lists


def _read(operand: Operand, point: Point) -> Scalar:
    return operand.scale * point[operand.column] + operand.shift


def _symbols(move: Move, point: Point, lines: Sequence[tuple[Scalar, Scalar]]) -> list[Scalar]:
    lookups = [a * _read(operand, point) + b for (_, operand), (a, b) in zip(move.lookups, lines, strict=True)]
    return [*point, *lookups, *(_read(left, point) * _read(right, point) for left, right in move.products)]


def _columns(move: Move, symbols: Sequence[Scalar]) -> Point:
    return tuple([form.at(symbols) for form in move.columns])
