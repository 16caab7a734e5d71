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
from math import nextafter
from typing import Any, NamedTuple, cast

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.certificates.function import Function
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats, Table

Indices = NDArray[Any]
TINY = 2.0**-200
HUGE = 2.0**1000  # no sum has overflowed whose magnitude is below this
# A line replaces one parallel to the chord only if it is better by this share, so that rounding does not break a tie.
MIN_GAIN = 2.0**-30


def magnitude(numbers: Floats) -> Floats:
    return abs(numbers) + TINY


def rounded(number: mpq, direction: float) -> float:
    """The nearest float on the side of −∞ or of ∞."""
    nearest = to_float(number)
    return nearest if (nearest <= number if direction < 0 else nearest >= number) else nextafter(nearest, direction)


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

    def is_unstable(self, low: Floats, high: Floats) -> Indices:
        return self.knots.searchsorted(low, "right") < self.knots.searchsorted(high)


class LayeredFunction:
    """A continuous function in floats. Each input and each unit has a `column`."""

    def __init__(self, function: Function) -> None:
        depths = dict[int, int]()
        groups = defaultdict[tuple[int, Table], list[int]](list)
        for number, unit in checked(function.units.items(), 16):
            depths[number] = 1 + max((depths.get(key, 0) for key in unit.argument), default=0)
            groups[depths[number], cast(Table, unit.rule)].append(number)
        order = sorted(groups, key=lambda group: group[0])
        layer_keys = [function.inputs, *map(groups.__getitem__, order)]
        self.widths = list(map(len, layer_keys))
        self.places = {key: (layer, place) for layer, keys in enumerate(layer_keys) for place, key in enumerate(keys)}
        self.column = {key: column for column, key in enumerate(self.places)}
        self.eps = (len(self.column) + 16) * 2.0**-50
        self.layers: dict[int, UnitLayer] = {}
        for index, ((_, table), keys) in enumerate(zip(order, layer_keys[1:], strict=True), 1):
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
        # For each layer, region and unit: the magnitude of the argument, three slopes, and the corners of the graph.
        self.units: dict[int, Floats] = {}
        for index, layer in checked(function.layers.items()):
            self._add_layer(index, layer, low[:, layer.columns], high[:, layer.columns])

    def _add_layer(self, index: int, layer: UnitLayer, low: Floats, high: Floats) -> None:
        least, greatest, magnitudes = self.intervals(layer.arguments)
        np.fmax(low, least, out=low)
        np.fmin(high, greatest, out=high)
        for is_parallel in (False, True) if any(layer.arguments.weights) else ():
            pairs = np.nonzero(layer.is_unstable(low, high))
            for sign, end in ((1, high), (-1, low)) if len(pairs[0]) else ():
                bounds, _ = self.upper(layer.arguments, pairs, sign, magnitudes, is_parallel=is_parallel)
                end[pairs] = sign * np.fmin(sign * end[pairs], bounds)
        corners = np.array([low, high, *(np.clip(knot, low, high) for knot in layer.knots)])
        pieces = layer.knots.searchsorted(corners)
        values = layer.slopes[pieces] * corners + layer.offsets[pieces]
        self.values.append((values.min(axis=0), values.max(axis=0)))
        steepest = magnitude(layer.slopes).max()
        self.sizes.append(steepest * magnitude(np.maximum(-low, high)) + magnitude(layer.offsets).max())
        self.units[index] = np.array([magnitudes, *_line_slopes(layer, corners, values), *corners, *values])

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
        magnitudes[magnitudes > HUGE] = np.inf
        return least - self.function.eps * magnitudes, greatest + self.function.eps * magnitudes, magnitudes

    def upper(
        self,
        rows: RowBlock,
        pairs: tuple[Indices, ...],
        sign: int,
        magnitudes: Floats,
        *,
        is_parallel: bool = False,
        given: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """An upper bound on sign × row for some pairs of a region and a row, and the adjoints of the inputs.

        At a point, the bound falls by each input's adjoint times its distance from the end that is best for its term.
        With `is_parallel` every line has the slope of the chord. `given` has a multiplier or NaN for each column.
        """
        regions, chosen = pairs
        adjoints = {source: sign * weights[chosen] for source, weights in rows.weights.items()}
        total = sign * rows.biases[chosen]
        terms = magnitudes[pairs]
        for index, (columns, arguments, *_) in reversed(self.function.layers.items()):
            if index not in adjoints and given is None:
                continue
            sizes, chord, above, below, *graph = self.units[index].take(regions, axis=1)
            adjoint = adjoints.pop(index, 0.0)
            multipliers = adjoint * (chord if is_parallel else np.where(adjoint > 0, above, below))
            if given is not None:
                multipliers = np.where(np.isnan(given[:, columns]), multipliers, given[:, columns])
            greatest = np.full_like(multipliers, -np.inf)
            for z, value in zip(graph[: len(graph) // 2], graph[len(graph) // 2 :], strict=True):
                np.maximum(greatest, adjoint * value - multipliers * z, out=greatest)
            total = total + greatest.sum(axis=1) + multipliers @ arguments.biases
            terms = terms + np.vecdot(magnitude(multipliers), sizes)
            for source, weights in arguments.weights.items():
                adjoints[source] = adjoints.get(source, 0.0) + multipliers @ weights
        low, high = (end[regions] for end in self.box)
        gradient = adjoints.get(0, np.zeros_like(low))
        bounds = total + np.maximum(gradient * low, gradient * high).sum(axis=1) + self.function.eps * terms
        return np.where((terms < HUGE) & np.isfinite(bounds), bounds, np.inf), gradient


def _line_slopes(layer: UnitLayer, corners: Floats, values: Floats) -> list[Floats]:
    """The slope of each unit's chord, and those of the lines above and below it. Any numbers would be sound.

    A line takes the slope of the piece at the middle of the range, if it is then closer to the graph at the middle.
    """
    low, high = corners[:2]
    middle = (low + high) / 2
    piece = layer.slopes[layer.knots.searchsorted(middle)]
    chord = np.where(layer.is_unstable(low, high), (values[1] - values[0]) / (high - low), piece)
    with_chord, with_piece = (values - slope * (corners - middle) for slope in (chord, piece))
    gains = with_chord.max(axis=0) - with_piece.max(axis=0), with_piece.min(axis=0) - with_chord.min(axis=0)
    return [
        chord,
        *(np.where(gain > MIN_GAIN * (high - low) * abs(layer.slopes).max(), piece, chord) for gain in gains),
    ]
