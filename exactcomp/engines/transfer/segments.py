"""Segments, one at a time: cutting them at knots, mapping the pieces, and merging equal images."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Floor, TableLists
from exactcomp.engines.line.frontier import Operand
from exactcomp.engines.line.outcome import nonlinear, required
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.schedule import Move
from exactcomp.engines.transfer.tuning import PIECE_COST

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
    """The segments that a walk has met, by number; 0 is the domain. Each is cut once for each move."""

    def __init__(self, interval: tuple[Scalar, Scalar], budget: Budget) -> None:
        self.budget = budget
        self.known = [Segment(interval[:1], interval[1:])]
        self._numbers = {self.known[0]: 0}
        self._pieces: dict[tuple[Move, int], list[Subsegment]] = {}

    def require_room(self, pieces: int) -> None:
        """Refuse a move that makes so many pieces, if they are past the budget."""
        if pieces > max(self.budget.max_pieces // PIECE_COST, min(self.budget.max_pieces, 1000)):
            raise LimitError(
                f"the segments merge too little: one step needs more than max_pieces={self.budget.max_pieces:,} allows"
            )

    def pieces(self, move: Move, number: int) -> list[Subsegment]:
        """The pieces of a segment in order."""
        checkpoint()
        if (found := self._pieces.get((move, number))) is None:
            found = self._pieces[move, number] = self._cut(move, self.known[number])
        return found

    def _cut(self, move: Move, segment: Segment) -> list[Subsegment]:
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
            knots, slopes, offsets, _ = _lists(table, low, high)
            lowest = bisect_right(knots, low)
            cells = range(lowest, bisect_left(knots, high, lowest) + 1)[:: 1 if rises else -1]
            self.require_room(len(cells))
            lines.append((slopes[cells[0]], offsets[cells[0]]))
            for cell in cells[1:]:
                time = (knots[cell - 1 if rises else cell] - first) / (last - first)
                crossings.append((time, index, (slopes[cell], offsets[cell])))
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
                required(nonlinear("a product of two functions that both vary on one piece"))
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
