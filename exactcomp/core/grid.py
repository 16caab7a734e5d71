"""Piecewise-linear interpolation on a regular grid whose cells are cut into Kuhn simplices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.components import Component, Kind, components_of
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Factor
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Affine, Builder, Lookup, Values
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import RELU, Floats, Table


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Factor):
    """The interpolant of `values`, each taken at its exact binary value, at equally spaced nodes that span the box.

    A cell has one simplex for each order of the coordinates within it. Inputs are clamped to the box.
    The values are looked up; the equal ReLU network is written out only by `emit`.
    """

    box: Box
    values: Floats

    def __post_init__(self) -> None:
        shape = self.values.shape
        if len(shape) != len(self.box) or min(shape, default=0) < 2 or not np.isfinite(self.values).all():
            raise InputError(
                f"a grid has the shape {shape}; expected finite values on {len(self.box)} axes of length 2 or more"
            )
        if any(low >= high for low, high in self.box):
            raise InputError("a grid has a flat box; expected low < high for each input")
        self._set_sizes(len(self.box), 1)

    @property
    def width(self) -> int:
        return 8 * self.input_size

    @property
    def expression_size(self) -> int:
        return int(self.values.size * 3**self.input_size)

    def _positions(self) -> list[Table]:
        """For each input the map to its position in units of a cell."""
        return [
            Table.through(ends, [ZERO, mpq(nodes - 1)]) for ends, nodes in zip(self.box, self.values.shape, strict=True)
        ]

    def exact(self, point: Sequence[Any]) -> list[Any]:
        if not all(type(x) is mpq for x in point):
            return super().exact(point)
        positions = [table(x) for table, x in zip(self._positions(), point, strict=True)]
        node = [min(int(u), nodes - 2) for u, nodes in zip(positions, self.values.shape, strict=True)]
        offsets = [u - index for u, index in zip(positions, node, strict=True)]
        total = before = mpq(self.values.item(*node))
        for axis in sorted(range(len(node)), key=offsets.__getitem__, reverse=True):
            node[axis] += 1
            after = mpq(self.values.item(*node))
            total = total + offsets[axis] * (after - before)
            before = after
        return [total]

    def evaluate(self, inputs: Floats) -> Floats:
        positions = np.array([table.evaluate(x) for table, x in zip(self._positions(), inputs, strict=True)])
        corners = np.minimum(np.nan_to_num(positions).astype(np.intp), np.array(self.values.shape)[:, None] - 2)
        offsets = positions - corners
        strides = np.cumprod([1, *self.values.shape[:0:-1]])[::-1]
        flat = self.values.ravel()
        node = strides @ corners
        points = np.arange(inputs.shape[1])
        total = before = flat[node]
        for axis in np.argsort(-offsets, axis=0):
            node = node + strides[axis]
            after = flat[node]
            total = total + offsets[axis, points] * (after - before)
            before = after
        return np.asarray(total[None, :])

    def emit(self, builder: Builder, inputs: Values) -> Values:
        """The hat at node i is relu(1 − max(0, u − i) − max(0, i − u)), each maximum taken over all axes."""
        positions = [builder.add(Lookup(table, [x]))[0] for table, x in zip(self._positions(), inputs, strict=True)]
        increments = np.hstack([self._increments(builder, positions, sign) for sign in (1, -1)])
        hats = _relu_layer(builder, increments, np.full(increments.shape[1], -1.0), np.ones(len(increments)))
        row = AffineMap.from_dense(self.values.reshape(1, -1), np.zeros(1))
        return builder.add(Affine(row, hats.tolist()))

    def _increments(self, builder: Builder, positions: Values, sign: int) -> Indices:
        """For each node i a row of values whose sum is max(0, sign·(u − i)): the increments of a running maximum."""
        increments = np.empty((1, 0), dtype=np.intp)
        for position, nodes in zip(positions, self.values.shape, strict=True):
            bias = np.tile(-sign * np.arange(nodes), len(increments)).astype(np.float64)
            increments = np.repeat(increments, nodes, axis=0)
            read = np.column_stack([np.full(len(increments), position), increments])
            weights = np.array([sign, *[-1.0] * increments.shape[1]], dtype=np.float64)
            increments = np.column_stack([increments, _relu_layer(builder, read, weights, bias)])
        return increments


def _relu_layer(builder: Builder, read: Indices, weights: Floats, bias: Floats) -> Indices:
    """One unit for each row of values in `read`, all with the same weights."""
    sources, columns = np.unique(read.ravel(), return_inverse=True)
    starts = np.arange(len(read) + 1) * len(weights)
    layer = AffineMap(len(sources), starts, columns, np.tile(weights, len(read)), bias)
    units = builder.add(Lookup(RELU, builder.add(Affine(layer, sources.tolist()))))
    return np.arange(units[0], units[-1] + 1)


@components_of.register
def _(factor: Grid) -> list[Component]:
    variables = frozenset(axis for axis in range(factor.input_size) if np.diff(factor.values, axis=axis).any())
    return [Component(Kind.GENERIC if variables else Kind.CONSTANT, variables)]
