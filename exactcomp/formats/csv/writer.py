"""Writing a function of one input as the table of its breakpoints."""

from collections.abc import Sequence
from typing import NoReturn

from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.numbers import ZERO
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import IDENTITY, Floor, Table, Term, add_tables
from exactcomp.formats.text_numbers import all_digits

MAX_KNOTS = 1_000_000


def encode(F: Composition) -> tuple[bytes, list[str]]:
    if F.input_size != 1 or F.output_size != 1 or F.scale != 1 or F.program.holes:
        _refuse()
    (table,) = _Tables().outputs_of(F.program, [IDENTITY])
    knots, slopes, offsets, values = table.lists
    if slopes[0] or slopes[-1]:
        _refuse()
    points = [] if knots else [(ZERO, offsets[0])]
    for cell, (x, y) in enumerate(zip(knots, values, strict=True)):
        if y != slopes[cell + 1] * x + offsets[cell + 1]:
            _refuse()
        if (left_limit := slopes[cell] * x + offsets[cell]) != y:
            points.append((x, left_limit))
        points.append((x, y))
    return ("x,y\n" + "".join(f"{all_digits(x) or x},{all_digits(y) or y}\n" for x, y in points)).encode(), []


def _refuse() -> NoReturn:
    raise InputError(
        "a table holds a rational, piecewise-linear function of one input that is constant beyond its ends and "
        "takes its right limit at a jump; save this one as .json, or make an ec.interpolant of the xs and ys of "
        "ec.pieces(F, box)"
    )


class _Tables(Algebra[Table]):
    """Each value of a program as a table of the one input."""

    def __init__(self) -> None:
        self.knot_count = 0

    def _counted(self, table: Table) -> Table:
        self.knot_count += len(table.knots)
        if self.knot_count > MAX_KNOTS:
            raise LimitError(f"its table needs more than the limit of {MAX_KNOTS:,} points; save it as .json")
        return table

    def add(self, weights: Sequence[mpq], terms: Sequence[Table], constant: mpq, /) -> Table:
        level = Term(Table.from_lists([], [ZERO], [constant], []))
        return self._counted(add_tables([[level, *map(Term, terms, weights)]])[0])

    def look_up(self, table: Table | Floor, x: Table, /) -> Table:
        if isinstance(table, Floor):
            _refuse()
        return table if x is IDENTITY else self._counted(table.after(x))

    def multiply(self, left: Table, right: Table, gate: bool, /) -> Table:
        _refuse()

    def apply(self, function: SmoothFunction, x: Table, /) -> Table:
        _refuse()
