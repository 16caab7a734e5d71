"""The arithmetic of a step on arrays of points, whose first axis runs over the columns. `transition` drives it."""

from collections.abc import Sequence
from itertools import accumulate, groupby

import numpy as np
from flint import fmpq_mat

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ZERO, from_flint, to_flint
from exactcomp.core.rational_array import Indices, Mask, RationalArray, aligned, concatenate, where
from exactcomp.core.table import MAX_STEPS, Floor, Table
from exactcomp.engines.line.frontier import Operand, WalkStep
from exactcomp.engines.line.grouping import identities, label_columns, ranks
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.tuning import DENSE_SLICE, DENSE_WORK, LEAST_WIDTH, MANY_ARGUMENTS, MANY_KNOTS


def read(points: RationalArray, operands: Sequence[Operand], *, linear: bool = False) -> RationalArray:
    """One row for each operand; `linear` leaves out the shifts, as for directions."""
    if len(operands) == len(points) and all(operand == (row, 1, 0) for row, operand in enumerate(operands)):
        return points
    columns, scales, shifts = zip(*operands, strict=True)
    values = points[list(columns)]
    along_rows = (slice(None), *[None] * (points.entries.ndim - 1))
    if scales.count(scales[0]) == len(scales):
        values = values.times(scales[0])
    else:
        values = values * RationalArray.of(scales)[along_rows]
    return values + RationalArray.of(shifts)[along_rows] if any(shifts) and not linear else values


class Lookups:
    """The tables of a step end to end, so that one cell number serves them all.

    A *cell* is an interval on which a table is affine. `rows` gives the rows of the arguments that read each table.
    Cell c lies between knots c − 1 and c of `knots`, where a table's last cell is followed by an unused knot.
    """

    def __init__(self, tables: Sequence[Table], rows: Sequence[slice]) -> None:
        self.tables = tables
        self.rows = rows
        self.firsts = list(accumulate([len(table.slopes) for table in tables], initial=0))
        self.is_continuous = all(table.is_continuous for table in tables)
        self.knots = self._padded([table.knots for table in tables])
        self.slopes = concatenate([table.slopes for table in tables])
        self.offsets = concatenate([table.offsets for table in tables])

    @staticmethod
    def of(step: WalkStep, arguments: RationalArray) -> "Lookups | Failure":
        """The step's tables, each once for a run of rows that share it."""
        tables = []
        rows = []
        row = 0
        for function, run in groupby([function for function, _ in step.lookups]):
            rows.append(slice(row, row := row + len(list(run))))
            if isinstance(function, Floor):
                low, high = arguments[rows[-1]].extremes()
                if (count := function(high) - function(low)) > MAX_STEPS:
                    cause = f"floor, ceiling, frac or Mod has {short_text(count)} breakpoints on this box"
                    return Failure("limit", f"{cause}; the limit is {MAX_STEPS:,}")
                table = function.on(low, high)
            else:
                table = function
            tables.append(table if arguments.bound is not None else table.in_big_form)
        return Lookups(tables, rows)

    @staticmethod
    def _padded(arrays: Sequence[RationalArray]) -> RationalArray:
        return concatenate([part for array in arrays for part in (array, _PADDING)][:-1])

    def locate(self, arguments: RationalArray) -> tuple[Indices, Indices]:
        """The cells just below and just above each argument. They differ where it is on a knot."""
        (knots, values), _, _ = aligned(self.knots, arguments)
        if values.dtype == object and MANY_KNOTS < len(knots) < 4 * values.size:
            knots, values = np.split(ranks(np.concatenate([knots, values.ravel()])), [len(knots)])
            values = values.reshape(arguments.entries.shape)
        below = np.empty(values.shape, dtype=np.intp)
        is_on_knot = np.zeros(values.shape, dtype=bool)
        for rows, first, following in zip(self.rows, self.firsts, self.firsts[1:], strict=False):
            own = knots[first : following - 1]
            points = values[rows]
            if points.size > MANY_ARGUMENTS:
                checkpoint()
            cells = own.searchsorted(points)
            below[rows] = cells + first
            if len(own):
                is_on_knot[rows] = own.take(cells, mode="clip") == points
        return below, below + is_on_knot

    def apply(self, arguments: RationalArray, cells: Indices, on_knot: Mask | None) -> RationalArray:
        """The values in the given cells or, where `on_knot` is set, at the knot above the cell."""
        if arguments.bound is None and len(arguments) > 1 and cells.size > MANY_ARGUMENTS:
            labels, chosen = label_columns(np.array([identities(arguments.entries).ravel(), cells.ravel()]))
            values = self._on_lines(arguments.picked(chosen), cells.take(chosen))[labels].reshape(*cells.shape)
        else:
            values = self._on_lines(arguments, cells)
        if on_knot is None or not on_knot.any():
            return values
        at_knots = self._padded([table.values for table in self.tables])
        return where(on_knot, at_knots[np.where(on_knot, cells, 0)], values)

    def _on_lines(self, arguments: RationalArray, cells: Indices) -> RationalArray:
        return self.slopes[cells] * arguments + self.offsets[cells]


_PADDING = RationalArray.full(1, ZERO)


def new_columns(step: WalkStep, first: int, symbols: RationalArray) -> RationalArray:
    """The columns after the step, from the rows of its symbols from number `first` on."""
    used = [symbol - first for column in step.columns for symbol, _ in column]
    weights = [weight for column in step.columns for _, weight in column]
    if len(used) == len(step.columns) and weights.count(1) == len(weights):
        return symbols if used == list(range(len(symbols))) else symbols[used]
    checkpoint()
    shape = symbols.entries.shape[1:]
    flat = symbols.reshape(len(symbols), -1)
    if len(used) > 8 * max(len(step.columns), len(symbols)) and len(used) * flat.entries.shape[1] > DENSE_WORK:
        return _dense_product(step, first, flat).reshape(-1, *shape)
    owners = np.arange(len(step.columns)).repeat(list(map(len, step.columns)))
    terms = flat[used] * RationalArray.of(weights)[:, None]
    return terms.group_sums(owners, len(step.columns)).reshape(-1, *shape)


def _dense_product(step: WalkStep, first: int, symbols: RationalArray) -> RationalArray:
    """As `new_columns`, by FLINT's matrix product, on blocks of points so that the budget is checked between them."""
    matrix = fmpq_mat(len(step.columns), len(symbols))
    for row, column in checked(enumerate(step.columns), 4):
        for symbol, weight in column:
            matrix[row, symbol - first] = to_flint(weight)
    width = max(LEAST_WIDTH, int(DENSE_SLICE / (len(symbols) * len(step.columns) * (1 + symbols.typical_bits() / 256))))
    blocks = []
    for start in range(0, symbols.entries.shape[1], width):
        block = symbols[:, start : start + width].big()
        product = matrix * fmpq_mat(len(block), block.shape[1], list(map(to_flint, checked(block.flat, 1000))))
        entries = np.fromiter(map(from_flint, checked(product.entries(), 1000)), object)
        blocks.append(entries.reshape(len(step.columns), -1))
    return RationalArray(np.hstack(blocks))
