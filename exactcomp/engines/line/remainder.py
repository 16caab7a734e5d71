"""Bounds, in floats rounded outward, on what members can still reach through the remaining steps."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floats, Floor
from exactcomp.engines.line.frontier import Reading, Step
from exactcomp.engines.line.members import Members
from exactcomp.intervals.floats import ROUNDING, Ends, look_up, product, square, widened, without_tiny
from exactcomp.intervals.tables import slopes_of

_slopes_of = lru_cache(maxsize=256)(slopes_of)


def value_ceilings(members: Members, segments: RationalArray, steps: Sequence[Step]) -> Floats:
    """For each member, a bound on the one output; NaN if floats give none."""
    total = _of_members(_remaining(segments, steps, slopes=False).get(0), members)
    if members.values is not None:
        lows, highs = _enclose(members.values[0])
        total = _add(total, (lows.min(axis=0), highs.max(axis=0)))
    return total[1]


def slope_ceilings(members: Members, segments: RationalArray, steps: Sequence[Step], norm: str) -> Floats:
    """For each member, a bound on the norm of the outputs' slopes, squared for the norm "2", or NaN."""
    lengths = abs(members.xs.difference())
    speeds = _enclose(RationalArray.full(len(lengths), ONE) / lengths)
    total = _of_members(None, members)
    rates: list[Ends | None] = list(_remaining(segments, steps, slopes=True).values())
    for rate in rates or [None]:
        rise = _of_members(rate, members)
        if members.values is not None:
            rise = _add(rise, _enclose(members.values[0].difference()))
        size = np.abs(product(rise, speeds)).max(axis=0)
        term = square(size, size) if norm == "2" else (size, size)
        total = (total[0], np.maximum(total[1], size)) if norm == "inf" else _add(total, term)
    return total[1]


def _of_members(of_segments: Ends | None, members: Members) -> Ends:
    if of_segments is None:
        return np.zeros(len(members.segments)), np.zeros(len(members.segments))
    return of_segments[0][members.segments], of_segments[1][members.segments]


def _enclose(values: RationalArray | mpq) -> Ends:
    nearest = values.floats() if isinstance(values, RationalArray) else np.array(to_float(values))
    return without_tiny(np.nextafter(nearest, -np.inf), np.nextafter(nearest, np.inf))


def _add(first: Ends, second: Ends) -> Ends:
    return without_tiny(*widened(first[0] + second[0], first[1] + second[1], 2 * ROUNDING))


def _scaled(weight: mpq, value: Ends) -> Ends:
    return value if weight == 1 else product(_enclose(weight), value)


def _read(columns: Sequence[Ends], reading: Reading, *, linear: bool = False) -> Ends:
    value = _scaled(reading.scale, columns[reading.column])
    return _add(value, _enclose(reading.shift)) if reading.shift and not linear else value


def _remaining(segments: RationalArray, steps: Sequence[Step], *, slopes: bool) -> dict[int, Ends]:
    """For each output and segment, the range of the terms still to come or, with `slopes`, of their rate in t."""
    lows, highs = _enclose(segments)
    values = list(zip(lows.min(axis=1), highs.max(axis=1), strict=True))
    rates = list(zip(*_enclose(segments.difference()), strict=True)) if slopes else []
    totals: dict[int, Ends] = {}
    for step in checked(steps):
        for table, reading in checked(step.lookups, 16):
            argument = _read(values, reading)
            values.append(look_up(table, *argument)[:2])
            if slopes:
                slope = _enclose(ZERO) if isinstance(table, Floor) else look_up(_slopes_of(table), *argument)[:2]
                rates.append(product(slope, _read(rates, reading, linear=True)))
        for left, right in step.products:
            a = _read(values, left)
            b = _read(values, right)
            values.append(product(a, b))
            if slopes:
                left_rate, right_rate = (_read(rates, side, linear=True) for side in (left, right))
                rates.append(_add(product(left_rate, b), product(a, right_rate)))
        values = [_weighted_sum(values, column) for column in step.columns]
        rates = [_weighted_sum(rates, column) for column in step.columns] if slopes else []
        for output, reading, _ in step.contributions:
            term = _read(rates, reading, linear=True) if slopes else _read(values, reading)
            totals[output] = _add(totals[output], term) if output in totals else term
    return totals


def _weighted_sum(symbols: Sequence[Ends], column: Sequence[tuple[int, mpq]]) -> Ends:
    total = _scaled(column[0][1], symbols[column[0][0]])
    for symbol, weight in checked(column[1:], 64):
        total = _add(total, _scaled(weight, symbols[symbol]))
    return total
