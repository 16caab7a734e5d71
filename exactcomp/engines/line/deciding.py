"""Deciding a condition at every point of an interval, for a deep function that jumps.

The interval is cut into points and open intervals, on each of which the live values are affine. As in the walk, pieces
on which those values trace the same segment have the same future, so only one of them is followed. The walk itself
cannot serve, since it ignores single points. The outputs are replaced by their signs, which are constant on each last
piece, so the conjunctions can be read off there.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO, bounded_product
from exactcomp.core.program import Affine, Builder, Lookup, Product, Program, Step, result_count
from exactcomp.core.properties import Conjunction, Decision, is_met
from exactcomp.core.table import Floor, Table

# Pieces that do not merge are better left to a search that can prune. This counts the values of all pieces made.
MAX_VALUES = 20_000
MAX_VALUES_A_STEP = 200
SIGN = Table.step(-ONE, ZERO, ONE)
Ends = tuple[mpq, mpq]


class _Piece(NamedTuple):
    """An open interval or, if its ends are equal, a point. `values` has the limits of the live values at its ends."""

    ends: Ends
    values: dict[int, Ends]

    def part(self, start: mpq, end: mpq) -> "_Piece":
        """The part between two *shares* of this piece, which are positions from 0 at its start to 1 at its end."""

        def within(first: mpq, last: mpq) -> Ends:
            return first + start * (last - first), first + end * (last - first)

        return _Piece(within(*self.ends), {value: within(*ends) for value, ends in self.values.items()})


def decide(program: Program, box: Box, conjunctions: Sequence[Conjunction], budget: Budget) -> Decision | None:
    """Whether no point meets any of the conjunctions. None if a product is not affine, or pieces do not merge."""
    program = _with_signs(program)
    firsts = list(accumulate(map(result_count, program.steps), initial=program.input_size))
    last_reader = {value: place for place, step in checked(enumerate(program.steps), 64) for value in _read(step)}
    last_reader |= dict.fromkeys(program.outputs, len(program.steps))
    room = min(budget.max_pieces, MAX_VALUES + MAX_VALUES_A_STEP * len(program.steps))
    ((low, high),) = box
    pieces = [_Piece(ends, {0: ends}) for ends in ((low, low), (low, high), (high, high))]
    for place, step in checked(enumerate(program.steps)):
        distinct = {}
        for piece in checked(pieces):
            if (shares := _cuts(step, piece, room)) is None:
                return None
            spans = [*pairwise([ZERO, *shares, ONE]), *zip(shares, shares, strict=True)]
            for part in (piece.part(*span) for span in checked(spans, 16)) if shares else [piece]:
                if (results := _results(step, part.values)) is None:
                    return None
                values = part.values | dict(enumerate(results, firsts[place]))
                if (room := room - len(values)) < 0:
                    return None
                live = {value: ends for value, ends in values.items() if last_reader.get(value, -1) > place}
                distinct[frozenset(zip(*live.values(), strict=True))] = _Piece(part.ends, live)
        pieces = list(distinct.values())
    found = (piece for piece in pieces if is_met(conjunctions, [piece.values[value][0] for value in program.outputs]))
    return next((Decision(False, (sum(piece.ends) / 2,)) for piece in found), Decision(True))


def _with_signs(program: Program) -> Program:
    """The signs of the outputs of a program that ends in an affine map.

    Those that read only the input come first, as an input that stayed live would keep all pieces apart.
    """
    last = program.steps[-1]
    assert isinstance(last, Affine)
    builder = Builder(1)
    early = {
        row: builder.add(Lookup(SIGN, [builder.combine(dict(zip([0], weights, strict=False)), bias)]))[0]
        for row, (columns, weights, bias) in enumerate(last.map.rows)
        if [last.sources[column] for column in columns] == [0]
    }
    sources = builder.inline(Program(1, program.steps[:-1], last.sources), builder.inputs)
    rows = [{} if row in early else dict(zip(*each[:2], strict=True)) for row, each in enumerate(last.map.rows)]
    others = AffineMap.from_rows(len(sources), rows, [bias for _, _, bias in last.map.rows])
    late = builder.add(Lookup(SIGN, builder.add(Affine(others, sources))))
    return builder.finish([early.get(row, value) for row, value in enumerate(late)])


def _read(step: Step) -> Sequence[int]:
    if isinstance(step, Affine):
        return [step.sources[column] for column in step.map.columns_of(range(step.map.output_size))]
    return [*step.sources, *step.others] if isinstance(step, Product) else step.sources


def _cuts(step: Step, piece: _Piece, room: int) -> list[mpq] | None:
    """The shares of the piece at which an argument of a table passes a knot. None if a floor has too many."""
    shares = set[mpq]()
    for source in step.sources if isinstance(step, Lookup) else ():
        assert isinstance(step, Lookup)
        first, last = piece.values[source]
        low, high = sorted((first, last))
        if isinstance(step.table, Floor) and len(shares) + high - low > room:
            return None
        knots = step.table.on(low, high).lists.knots
        passed = knots[bisect_right(knots, low) : bisect_left(knots, high)]
        shares.update((knot - first) / (last - first) for knot in checked(passed, 1024))
    return sorted(shares)


def _results(step: Step, values: dict[int, Ends]) -> list[Ends] | None:
    """The results of a step on a piece on which it is affine, or None for a product of two values that vary."""
    sources = [values.get(source, (ZERO, ZERO)) for source in step.sources]
    if isinstance(step, Affine):
        return list(zip(*(step.map.exact([ends[side] for ends in sources]) for side in (0, 1)), strict=True))
    if isinstance(step, Lookup):
        return list(_limits(step.table, sources))
    assert isinstance(step, Product)
    pairs = list(zip(sources, map(values.__getitem__, step.others), strict=True))
    if any(a != b and c != d for (a, b), (c, d) in pairs):
        return None
    return [(bounded_product(a, c), bounded_product(b, d)) for (a, b), (c, d) in pairs]


def _limits(table: Table | Floor, arguments: Sequence[Ends]) -> Iterator[Ends]:
    for first, last in arguments:
        middle = (first + last) / 2
        slope, offset = (ZERO, table(middle)) if isinstance(table, Floor) else table.line_at(middle)
        yield slope * first + offset, slope * last + offset
