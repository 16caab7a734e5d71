"""Interval bounds, in floats rounded outward, on what the remaining steps can add to the outputs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from gmpy2 import mpq

from exactcomp.core.numbers import to_float
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.core.table import Floats, Floor, Table
from exactcomp.engines.line.frontier import Reading, Step

Interval = tuple[Floats, Floats]


def _outward(low: Floats, high: Floats) -> Interval:
    # fmax and fmin turn the NaN of ∞ − ∞ into the infinite bound.
    return np.nextafter(np.fmax(low, -np.inf), -np.inf), np.nextafter(np.fmin(high, np.inf), np.inf)


def enclose(values: RationalArray | mpq) -> Interval:
    nearest = values.floats() if isinstance(values, RationalArray) else np.array(to_float(values))
    return _outward(nearest, nearest)


def add(first: Interval, second: Interval) -> Interval:
    return _outward(first[0] + second[0], first[1] + second[1])


def multiply(first: Interval, second: Interval) -> Interval:
    corners = np.array([a * b for a in first for b in second])
    return _outward(corners.min(axis=0), corners.max(axis=0))


def _scaled(weight: mpq, value: Interval) -> Interval:
    return value if weight == 1 else multiply(enclose(weight), value)


def _read(columns: Sequence[Interval], reading: Reading, *, linear: bool = False) -> Interval:
    value = _scaled(reading.scale, columns[reading.column])
    return add(value, enclose(reading.shift)) if reading.shift and not linear else value


class _RangeQuery:
    """The hull of a run of intervals, in constant time from the hulls of the runs whose length is a power of 2."""

    def __init__(self, intervals: Interval) -> None:
        levels = [np.array([-intervals[0], intervals[1]])]
        while 2 ** len(levels) <= len(intervals[0]):
            levels.append(np.maximum(levels[-1], np.roll(levels[-1], -(2 ** (len(levels) - 1)), axis=1)))
        self.levels = np.array(levels)

    def __call__(self, first: Indices, last: Indices) -> Interval:
        level = np.frexp(last - first + 1)[1] - 1
        hull = np.maximum(self.levels[level, :, first], self.levels[level, :, last + 1 - 2**level])
        return -hull[:, 0], hull[:, 1]


class _TableBounds:
    def __init__(self, table: Table) -> None:
        self.knots, self.slopes, self.offsets = enclose(table.knots), enclose(table.slopes), enclose(table.offsets)
        limits = [table.slopes[side] * table.knots + table.offsets[side] for side in (slice(None, -1), slice(1, None))]
        lows, highs = zip(*map(enclose, [table.values, *limits]), strict=True)
        self.at_knots = _RangeQuery((np.append(np.min(lows, axis=0), 0), np.append(np.max(highs, axis=0), 0)))
        self.over_cells = _RangeQuery(self.slopes)

    def __call__(self, argument: Interval) -> tuple[Interval, Interval]:
        """The range of the table and of its slopes."""
        first, last = self.knots[1].searchsorted(argument[0], "left"), self.knots[0].searchsorted(argument[1], "right")
        parts = [
            add(
                multiply((self.slopes[0][cell], self.slopes[1][cell]), (x, x)),
                (self.offsets[0][cell], self.offsets[1][cell]),
            )
            for cell, x in zip((first, last), argument, strict=True)
        ]
        between = self.at_knots(first, np.maximum(last - 1, first))
        low = np.minimum(np.minimum(parts[0][0], parts[1][0]), np.where(first < last, between[0], np.inf))
        high = np.maximum(np.maximum(parts[0][1], parts[1][1]), np.where(first < last, between[1], -np.inf))
        return (low, high), self.over_cells(first, last)


_table_bounds = lru_cache(maxsize=256)(_TableBounds)


def remaining(segments: RationalArray, steps: Sequence[Step], *, slopes: bool) -> dict[int, Interval]:
    """For each output and segment, the range of the terms still to come or, with `slopes`, of their rate in t."""
    lows, highs = enclose(segments)
    values = list(zip(lows.min(axis=1), highs.max(axis=1), strict=True))
    rates = list(zip(*enclose(segments.difference()), strict=True)) if slopes else []
    totals: dict[int, Interval] = {}
    for step in steps:
        for table, reading in step.lookups:
            argument = _read(values, reading)
            if isinstance(table, Floor):
                value, slope = (np.floor(argument[0]), np.floor(argument[1])), enclose(mpq(0))
            else:
                value, slope = _table_bounds(table)(argument)
            values.append(value)
            if slopes:
                rates.append(multiply(slope, _read(rates, reading, linear=True)))
        for left, right in step.products:
            a, b = _read(values, left), _read(values, right)
            values.append(multiply(a, b))
            if slopes:
                rates.append(
                    add(multiply(_read(rates, left, linear=True), b), multiply(a, _read(rates, right, linear=True)))
                )
        values = [_weighted_sum(values, column) for column in step.columns]
        rates = [_weighted_sum(rates, column) for column in step.columns] if slopes else []
        for output, reading, _ in step.contributions:
            term = _read(rates, reading, linear=True) if slopes else _read(values, reading)
            totals[output] = add(totals[output], term) if output in totals else term
    return totals


def _weighted_sum(symbols: Sequence[Interval], column: Sequence[tuple[int, mpq]]) -> Interval:
    total = _scaled(column[0][1], symbols[column[0][0]])
    for symbol, weight in column[1:]:
        total = add(total, _scaled(weight, symbols[symbol]))
    return total
