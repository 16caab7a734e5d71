"""A table as one layer of ReLUs. Networks, ONNX exports and counts of weights all write tables in this way."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Table

# The units face away from one point. Were that far from 0, a network in floats would lose the digits of small inputs.
NEAR = 16
MINUS_ONE = -ONE


class ReluUnit(NamedTuple):
    """The function x ↦ weight·relu(side·x + bias), where side is ±1."""

    side: mpq
    bias: mpq
    weight: mpq


class Jump(NamedTuple):
    """The function x ↦ odd·s + even·|s| for s = sign(x − knot). ReLUs cannot compute it."""

    knot: mpq
    odd: mpq
    even: mpq


class HiddenLayer(NamedTuple):
    """A constant, plus units, plus jumps."""

    constant: mpq
    units: list[ReluUnit]
    jumps: list[Jump]

    @property
    def weight_count(self) -> int:
        """The nonzero weights and biases."""
        in_units = sum(2 + bool(unit.bias) for unit in self.units)
        return bool(self.constant) + in_units + sum(1 + sum(map(bool, jump)) for jump in self.jumps)


def hidden_layer(table: Table) -> HiddenLayer:
    """The table with a unit for each bend, and at most two more."""
    knots, slopes, _, _ = table.lists
    pivot = _pivot(table)
    below = bisect_left(knots, pivot)
    above = bisect_right(knots, pivot)
    units = [ReluUnit(MINUS_ONE, knots[i], slopes[i + 1] - slopes[i]) for i in checked(range(below), 1000)]
    units += [ReluUnit(MINUS_ONE, pivot, -slopes[below]), ReluUnit(ONE, -pivot, slopes[above])]
    units += [ReluUnit(ONE, -knots[i], slopes[i + 1] - slopes[i]) for i in checked(range(above, len(knots)), 1000)]
    jumps = [] if table.is_continuous else _jumps(table)
    at_pivot = sum(even + (odd if pivot > knot else -odd) for knot, odd, even in jumps if knot != pivot)
    return HiddenLayer(table(pivot) - at_pivot, [unit for unit in units if unit.weight], jumps)


def _pivot(table: Table) -> mpq:
    """The point from which the units face away. A knot saves one unit, and the end of a flat tail a second."""
    knots, slopes, _, _ = table.lists
    if not knots:
        return ZERO
    flat_ends = [knots[end] for end in (0, -1) if not slopes[end]]
    home = bisect_left(knots, 0)
    nearest = min(knots[max(home - 1, 0) : home + 1], key=abs)
    is_flat_at_zero = not slopes[home]
    return next((knot for knot in (*flat_ends, nearest) if abs(knot) <= NEAR), nearest if is_flat_at_zero else ZERO)


def _jumps(table: Table) -> list[Jump]:
    knots, slopes, offsets, values = table.lists
    jumps = []
    for cell, (knot, value) in checked(enumerate(zip(knots, values, strict=True)), 1000):
        left = slopes[cell] * knot + offsets[cell]
        right = slopes[cell + 1] * knot + offsets[cell + 1]
        if not left == value == right:
            jumps.append(Jump(knot, (right - left) / 2, (right + left) / 2 - value))
    return jumps
