"""Upper bounds for a continuous function on many boxes at once, in floats whose rounding error is bounded.

Give each unit any multiplier λ, and add λ·(argument − z) to a row, where z is a new variable that the unit reads in
place of its argument. That changes nothing where z = argument. The sum separates into a term for each input and a term
adjoint·table(z) − λ·z for each unit. Each term is greatest at an end of its range or at a breakpoint, and these maxima
add up to a bound (weak duality). So the choice of the λ, which is that of CROWN, bears only on how tight the bound is.

A sum of n products in floats, in any order, is off by at most about n·2⁻⁵³ times the sum of the absolute values of its
terms. A bound nests two such sums, and is charged eight times that for one. Every absolute value is raised by `TINY`,
which covers underflow. An overflow gives ∞ or NaN, and neither proves anything.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from exactcomp.certificates.function import Function
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats, Table

Indices = NDArray[Any]
TINY = 2.0**-200
# The slope under a unit is read this far below the middle of its range, so that rounding does not break a tie.
OFF_MIDDLE = 2.0**-30


def magnitude(numbers: Floats) -> Floats:
    return abs(numbers) + TINY


class RowBlock(NamedTuple):
    """Some rows in floats: a dense matrix for each layer that they read, of which the inputs are layer 0."""

    weights: dict[int, Floats]
    biases: Floats


class UnitLayer(NamedTuple):
    """Units of one depth and one table, with their `columns` in an array of ranges."""

    columns: slice
    arguments: RowBlock
    knots: Floats
    slopes: Floats
    offsets: Floats

    def pieces(self, z: Floats) -> Indices:
        return self.knots.searchsorted(z)

    def at(self, z: Floats) -> Floats:
        pieces = self.pieces(z)
        return self.slopes[pieces] * z + self.offsets[pieces]


class LayeredFunction:
    """A continuous function in floats. Each input and each unit has a `column`."""

    def __init__(self, function: Function) -> None:
        depths = dict[int, int]()
        groups = defaultdict[tuple[int, Table], list[int]](list)
        for number, unit in checked(function.units.items(), 16):
            depths[number] = 1 + max((depths.get(key, 0) for key in unit.argument), default=0)
            groups[depths[number], cast(Table, unit.rule)].append(number)
        order = sorted(groups, key=lambda group: group[0])
        members = [function.inputs, *map(groups.__getitem__, order)]
        self.widths = list(map(len, members))
        self.places = {key: (layer, place) for layer, keys in enumerate(members) for place, key in enumerate(keys)}
        self.column = {key: column for column, key in enumerate(self.places)}
        self.eps = (len(self.column) + 16) * 2.0**-50
        self.layers: dict[int, UnitLayer] = {}
        for index, ((_, table), keys) in enumerate(zip(order, members[1:], strict=True), 1):
            columns = slice(self.column[keys[0]], self.column[keys[-1]] + 1)
            arguments = self.block([function.units[key].argument for key in keys])
            numbers = (np.array(list(map(to_float, part))) for part in table.lists[:3])
            self.layers[index] = UnitLayer(columns, arguments, *numbers)

    def block(self, rows: Sequence[Row]) -> RowBlock:
        weights = dict[int, Floats]()
        for index, row in checked(enumerate(rows), 16):
            for key in row.keys() - {CONSTANT}:
                layer, place = self.places[key]
                if layer not in weights:
                    weights[layer] = np.zeros((len(rows), self.widths[layer]))
                weights[layer][index, place] = to_float(row[key])
        return RowBlock(weights, np.array([to_float(row.get(CONSTANT, 0)) for row in rows]))


class DualBounds:
    """The bounds on several regions, given a range for each input and each unit's argument on each of them.

    `low` and `high` have a row for each region. They are tightened in place, layer by layer.
    """

    def __init__(self, function: LayeredFunction, low: Floats, high: Floats) -> None:
        self.function = function
        self.box = low[:, : function.widths[0]], high[:, : function.widths[0]]
        self.values = [self.box]
        self.sizes = [magnitude(np.maximum(-self.box[0], self.box[1]))]
        # For each layer, region and unit: the magnitude of the argument, two slopes, and the corners of the graph.
        self.units: dict[int, Floats] = {}
        for index, layer in checked(function.layers.items()):
            self._add_layer(index, layer, low[:, layer.columns], high[:, layer.columns])

    def _add_layer(self, index: int, layer: UnitLayer, low: Floats, high: Floats) -> None:
        least, greatest, magnitudes = self.intervals(layer.arguments)
        np.fmax(low, least, out=low)
        np.fmin(high, greatest, out=high)
        regions, units = np.nonzero(layer.pieces(low) < layer.pieces(high))
        if len(units) and any(layer.arguments.weights):
            above, _ = self.upper(layer.arguments, regions, units, 1, magnitudes)
            below, _ = self.upper(layer.arguments, regions, units, -1, magnitudes)
            high[regions, units] = np.fmin(high[regions, units], above)
            low[regions, units] = np.fmax(low[regions, units], -below)
        corners = np.array([low, high, *(np.clip(knot, low, high) for knot in layer.knots)])
        values = layer.at(corners)
        self.values.append((values.min(axis=0), values.max(axis=0)))
        steepest = magnitude(layer.slopes).max()
        self.sizes.append(steepest * magnitude(np.maximum(-low, high)) + magnitude(layer.offsets).max())
        self.units[index] = np.array([magnitudes, *_line_slopes(layer, low, high), *corners, *values])

    def intervals(self, rows: RowBlock) -> tuple[Floats, Floats, Floats]:
        """For each region and row: its range in interval arithmetic, and the sum of the magnitudes of its terms."""
        least = greatest = np.tile(rows.biases, (len(self.box[0]), 1))
        magnitudes = magnitude(least)
        for source, weights in rows.weights.items():
            low, high = self.values[source]
            rising = np.maximum(weights, 0).T
            falling = np.minimum(weights, 0).T
            least = least + low @ rising + high @ falling
            greatest = greatest + high @ rising + low @ falling
            magnitudes = magnitudes + self.sizes[source] @ magnitude(weights).T
        return least - self.function.eps * magnitudes, greatest + self.function.eps * magnitudes, magnitudes

    def upper(
        self, rows: RowBlock, regions: Indices, chosen: Indices, sign: int, magnitudes: Floats
    ) -> tuple[Floats, Floats]:
        """An upper bound on sign × row for some pairs of a region and a row, and the adjoints of the inputs.

        At a point the bound falls by each input's adjoint times its distance from the end at which its term is greatest.
        """
        adjoints = {source: sign * weights[chosen] for source, weights in rows.weights.items()}
        total = sign * rows.biases[chosen]
        terms = magnitudes[regions, chosen]
        while index := max(adjoints, default=0):
            adjoint = adjoints.pop(index)
            arguments = self.function.layers[index].arguments
            sizes, above, below, *graph = self.units[index].take(regions, axis=1)
            multipliers = adjoint * np.where(adjoint > 0, above, below)
            greatest = np.full_like(adjoint, -np.inf)
            for z, value in zip(graph[: len(graph) // 2], graph[len(graph) // 2 :], strict=True):
                np.maximum(greatest, adjoint * value - multipliers * z, out=greatest)
            total = total + greatest.sum(axis=1) + multipliers @ arguments.biases
            terms = terms + np.vecdot(magnitude(multipliers), sizes)
            for source, weights in arguments.weights.items():
                adjoints[source] = adjoints.get(source, 0) + multipliers @ weights
        low, high = (end[regions] for end in self.box)
        adjoint = adjoints.get(0, np.zeros_like(low))
        return total + np.maximum(adjoint * low, adjoint * high).sum(axis=1) + self.function.eps * terms, adjoint


def _line_slopes(layer: UnitLayer, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The slopes of a line above and of one below each unit: its chord, and its piece at the middle of the range."""
    middle = low + (high - low) * (0.5 - OFF_MIDDLE)
    tangent = layer.slopes[layer.pieces(middle)]
    start = layer.at(low)
    chord = np.where(layer.pieces(low) < layer.pieces(high), (layer.at(high) - start) / (high - low), tangent)
    is_convex = layer.at(middle) <= start + chord * (middle - low)
    return np.where(is_convex, chord, tangent), np.where(is_convex, tangent, chord)
