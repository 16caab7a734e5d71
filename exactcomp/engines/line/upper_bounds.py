"""Upper bounds for branch and bound: interval bound propagation through the remaining steps, rounded outward.

Each column starts as its range on a segment. For slopes its *rate*, the derivative in the segment's t, is enclosed too,
by the chain and product rules. `Ends` are two arrays of floats, the lower and the upper ends of intervals.
"""

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floats, Floor
from exactcomp.engines.line.frontier import Operand, WalkStep
from exactcomp.engines.line.preimages import Preimages
from exactcomp.intervals.floats import Ends, add, around, look_up, product, square
from exactcomp.intervals.tables import slopes_of


def value_bounds(preimages: Preimages, segments: RationalArray, steps: Sequence[WalkStep]) -> Floats:
    """For each preimage, a bound on the one output; NaN if floats give none."""
    total = _of_preimages(_remaining(segments, steps, slopes=False).get(0), preimages)
    if preimages.values is not None:
        lows, highs = _enclose(preimages.values[0])
        total = add(total, (lows.min(axis=0), highs.max(axis=0)))
    return total[1]


def slope_bounds(preimages: Preimages, segments: RationalArray, steps: Sequence[WalkStep], norm: str) -> Floats:
    """For each preimage, a bound on the norm of the outputs' slopes, squared for the norm "2", or NaN."""
    lengths = abs(preimages.xs.difference())
    # A slope is the change along the segment, from the terms so far and those to come, over the preimage's length.
    speeds = _enclose(RationalArray.full(len(lengths), ONE) / lengths)
    total = _of_preimages(None, preimages)
    rates: list[Ends | None] = list(_remaining(segments, steps, slopes=True).values())
    for rate in rates or [None]:
        rise = _of_preimages(rate, preimages)
        if preimages.values is not None:
            rise = add(rise, _enclose(preimages.values[0].difference()))
        size = np.abs(product(rise, speeds)).max(axis=0)
        term = square(size, size) if norm == "2" else (size, size)
        total = (total[0], np.maximum(total[1], size)) if norm == "inf" else add(total, term)
    return total[1]


def _of_preimages(of_segments: Ends | None, preimages: Preimages) -> Ends:
    """For each preimage the interval of its segment, where None stands for 0."""
    if of_segments is None:
        return np.zeros(len(preimages.segments)), np.zeros(len(preimages.segments))
    return of_segments[0][preimages.segments], of_segments[1][preimages.segments]


def _enclose(values: RationalArray | mpq) -> Ends:
    nearest = values.floats() if isinstance(values, RationalArray) else np.array(to_float(values))
    return around(nearest)


def _scaled(weight: mpq, value: Ends) -> Ends:
    return value if weight == 1 else product(_enclose(weight), value)


def _read(columns: Sequence[Ends], operand: Operand, *, linear: bool = False) -> Ends:
    value = _scaled(operand.scale, columns[operand.column])
    return add(value, _enclose(operand.shift)) if operand.shift and not linear else value


def _remaining(segments: RationalArray, steps: Sequence[WalkStep], *, slopes: bool) -> dict[int, Ends]:
    """For each output and segment, the range of the terms still to come or, with `slopes`, of their rate in t."""
    lows, highs = _enclose(segments)
    values = list(zip(lows.min(axis=1), highs.max(axis=1), strict=True))
    rates = list(zip(*_enclose(segments.difference()), strict=True)) if slopes else []
    totals: dict[int, Ends] = {}
    for step in checked(steps):
        for table, operand in checked(step.lookups, 16):
            argument = _read(values, operand)
            values.append(look_up(table, *argument)[:2])
            if slopes:
                slope = _enclose(ZERO) if isinstance(table, Floor) else look_up(slopes_of(table), *argument)[:2]
                rates.append(product(slope, _read(rates, operand, linear=True)))
        for left, right in step.products:
            a = _read(values, left)
            b = _read(values, right)
            values.append(product(a, b))
            if slopes:
                left_rate, right_rate = (_read(rates, side, linear=True) for side in (left, right))
                rates.append(add(product(left_rate, b), product(a, right_rate)))
        values = [_weighted_sum(values, column) for column in step.columns]
        rates = [_weighted_sum(rates, column) for column in step.columns] if slopes else []
        for output, operand, _ in step.contributions:
            term = _read(rates, operand, linear=True) if slopes else _read(values, operand)
            totals[output] = add(totals[output], term) if output in totals else term
    return totals


def _weighted_sum(symbols: Sequence[Ends], column: Sequence[tuple[int, mpq]]) -> Ends:
    total = _scaled(column[0][1], symbols[column[0][0]])
    for symbol, weight in checked(column[1:], 64):
        total = add(total, _scaled(weight, symbols[symbol]))
    return total
