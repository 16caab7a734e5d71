"""The vertices and edges of all cells of a small circuit, in NumPy's floats with bounded errors.

Start with the edges of the box, in d inputs. Each knot of each unit in turn cuts the edges whose ends lie on either
side of it, and the new vertices on one two-dimensional face are joined, as in edge subdivision (Berzins, 2023). The
knots and the faces of the box are the *walls*. If no old vertex lies on the new knot, every vertex stays on exactly d
walls, and leaving any of them to either side, within the box, leads into a face of a cell. So the structure follows
from the signs of the vertices alone, and is exact once they are. The method gives up at the first sign that the error
bounds leave open.

The error bounds are themselves rounded. That changes them by far less than the factor `SAFETY`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.budget import checkpoint
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import TINY, Ints, Net

Masks = NDArray[np.int64]
"""Sets of walls, with one bit for each."""

MAX_WALLS = 62
SAFETY = 2
# The rounding of one interpolation, relative to the larger end: at most 7 roundings, of terms up to twice as large.
INTERPOLATION_EPS = 16 * 2.0**-53


class Wall(NamedTuple):
    """A knot of a unit that cuts the box, and the bit that stands for it."""

    unit: int
    knot: int
    bit: int


class Skeleton:
    """The `count` vertices so far, and the edges between them.

    A vertex has a row of `values`, for the inputs and the units, which are within `errors` of the true ones. It lies
    `on` d walls, and is strictly `above` some others. The first 2d bits are the faces of the box, which it is never
    above. A cell is named by the walls that it is above. `matrix` has a row for each unit and then for each output.

    An edge joins its entries in `tails` and `heads`. `lowest_pieces` has each unit's piece below all its walls, and
    `largest` bounds the absolute values in each column. During a cut, `heights` has the argument minus the knot at each
    vertex, and `doubts` bounds their errors.
    """

    def __init__(self, net: Net, max_vertices: int) -> None:
        self.net = net
        self.size = len(net.box)
        width = self.size + len(net.table_starts)
        # A sum has at most `width` products, whose factors were rounded too.
        self.eps = (width + 8) * 2.0**-53
        self.matrix = _dense(net, net.weights, width)
        self.magnitudes = _dense(net, net.magnitudes, width)
        self.walls: list[Wall] = []
        self.lowest_pieces: list[int] = []
        self.values = np.empty((max_vertices, width))
        self.errors = np.empty((max_vertices, width))
        self.on = np.empty(max_vertices, np.int64)
        self.above = np.zeros(max_vertices, np.int64)
        self.largest = np.zeros(width)
        self.count = 2**self.size
        axes = np.arange(self.size)
        is_high = np.arange(self.count)[:, None] >> axes & 1
        self.largest[: self.size] = abs(net.box).sum(axis=1)
        self.values[: self.count, : self.size] = net.box[:, 0] + net.box[:, 1] * (2 * is_high - 1)
        self.errors[: self.count, : self.size] = self.eps * self.largest[: self.size]
        self.on[: self.count] = (1 << 2 * axes + is_high).sum(axis=1)
        self.tails, directions = np.nonzero(is_high == 0)
        self.heads = self.tails + (1 << directions)
        self.faces = (1 << 2 * self.size) - 1

    @classmethod
    def of(cls, net: Net, max_vertices: int) -> "Skeleton | None":
        """The whole skeleton. None if a sign is in doubt, or there are too many vertices or walls."""
        if 2 ** len(net.box) > max_vertices:
            return None
        skeleton = cls(net, max_vertices)
        return skeleton if all(skeleton._add_unit() for _ in net.table_starts) else None

    def table(self, unit: int) -> Floats:
        """A row for each piece: slope, offset, and the knot that ends it."""
        rest = self.net.tables[self.net.table_starts[unit] :]
        return rest[: np.argmax(rest[:, 2]) + 1]

    def row(self, index: int) -> tuple[Floats, Floats]:
        """The values of a row of the matrix at the vertices, and their errors."""
        known = self.size + len(self.lowest_pieces)
        magnitudes = self.magnitudes[index, :known]
        rounding = self.eps * (self.largest[:known] @ magnitudes + self.net.bias_magnitudes[index]) + TINY
        values = self.values[: self.count, :known] @ self.matrix[index, :known] + self.net.biases[index]
        return values, self.errors[: self.count, :known] @ magnitudes + rounding

    def _add_unit(self) -> bool:
        """Cut along the knots of the next unit, and then give every vertex its value."""
        unit = len(self.lowest_pieces)
        table = self.table(unit)
        arguments, errors = self.row(unit)
        lowest_piece = 0
        for index, knot in enumerate(table[:-1, 2].tolist()):
            checkpoint()
            heights = arguments - knot
            doubts = errors + self.eps * abs(knot)
            if not (abs(heights) > SAFETY * doubts).all():
                return False
            if heights.min() > 0:
                lowest_piece += 1
            elif heights.max() > 0:
                if not self._cut(Wall(unit, index, 1 << 2 * self.size + len(self.walls)), heights, doubts):
                    return False
                added = self.count - len(heights)
                arguments = np.append(arguments, np.full(added, knot))
                errors = np.append(errors, np.full(added, self.eps * abs(knot)))
        pieces = np.searchsorted(table[:, 2], arguments)
        slopes = table[:, 0][pieces]
        offsets = table[:, 1][pieces]
        products = slopes * arguments
        magnitudes = abs(products) + abs(offsets)
        column = self.size + unit
        self.values[: self.count, column] = products + offsets
        self.errors[: self.count, column] = abs(slopes) * errors + self.eps * magnitudes + TINY
        self.largest[column] = magnitudes.max() + self.errors[: self.count, column].max()
        self.lowest_pieces.append(lowest_piece)
        return True

    def _cut(self, wall: Wall, heights: Floats, doubts: Floats) -> bool:
        """Put a vertex on each edge that crosses the wall, and join those on the same two-dimensional face."""
        is_above = heights > 0
        crossing = np.flatnonzero(is_above[self.tails] != is_above[self.heads])
        new = slice(self.count, self.count + len(crossing))
        if new.stop > len(self.on) or 2 * self.size + len(self.walls) == MAX_WALLS:
            return False
        tails = self.tails[crossing]
        heads = self.heads[crossing]
        self._interpolate(new, tails, heads, heights, doubts)
        along = self.on[tails] & self.on[heads]
        self.on[new] = along | wall.bit
        self.above[new] = self.above[tails] | self.above[heads]
        self.above[: self.count] |= is_above * wall.bit
        vertices = np.arange(new.start, new.stop)
        pairs = new.start + self._pairs_on_faces(along, self.above[new])
        self.heads[crossing] = vertices
        self.tails = np.concatenate([self.tails, vertices, pairs[0::2]])
        self.heads = np.concatenate([self.heads, heads, pairs[1::2]])
        self.count = new.stop
        self.walls.append(wall)
        return True

    def _interpolate(self, new: slice, tails: Ints, heads: Ints, heights: Floats, doubts: Floats) -> None:
        """Interpolate the nodes so far, which are affine on an edge. `slip` bounds the error of `share`."""
        known = self.size + len(self.lowest_pieces)
        rise = heights[tails] - heights[heads]
        share = heights[tails] / rise
        rest = -heights[heads] / rise
        slip = (rest * doubts[tails] + share * doubts[heads]) / (abs(rise) - doubts[tails] - doubts[heads])
        start = self.values[tails, :known]
        step = self.values[heads, :known] - start
        self.values[new, :known] = start + share[:, None] * step
        self.errors[new, :known] = (
            (rest + slip)[:, None] * self.errors[tails, :known]
            + (share + slip)[:, None] * self.errors[heads, :known]
            + slip[:, None] * abs(step)
            + (INTERPOLATION_EPS * self.largest[:known] + TINY)
        )

    def _pairs_on_faces(self, along: Masks, above: Masks) -> Ints:
        """The indices of the crossing edges, in consecutive pairs that lie on one two-dimensional face.

        An edge runs `along` d − 1 walls, and leaving one of them names such a face. A face is convex, so a wall that
        crosses it crosses exactly two of its edges, and sorting by name brings those together.
        """
        places = []
        on = []
        signs = []
        for bit in _bits(along, self.size - 1):
            two_sided = np.flatnonzero(bit > self.faces)
            places += [np.arange(len(along)), two_sided]
            on += [along ^ bit, (along ^ bit)[two_sided]]
            signs += [above, (above | bit)[two_sided]]
        if not places:
            return np.zeros(0, np.int64)
        return np.concatenate(places)[np.lexsort((np.concatenate(on), np.concatenate(signs)))]

    def cells(self) -> Masks:
        """Every cell, in order."""
        return self._around(self.above[: self.count], self.on[: self.count])

    def cells_below(self, wall: Wall) -> Masks:
        """The cells below a wall that have a facet on it."""
        vertices = np.flatnonzero(self.on[: self.count] & wall.bit)
        return self._around(self.above[vertices], self.on[vertices] ^ wall.bit)

    def _around(self, names: Masks, on: Masks) -> Masks:
        """The distinct cells around vertices that are above the walls in `names`, on either side of those in `on`."""
        left = on & ~self.faces
        found = [names]
        while len(places := np.flatnonzero(left)):
            checkpoint()
            left = left[places]
            names = names[places]
            bit = left & -left
            found.append(names | bit)
            names = np.concatenate([names, found[-1]])
            left = np.tile(left ^ bit, 2)
        ordered = np.sort(np.concatenate(found))
        return ordered[np.diff(ordered, prepend=-1) > 0]

    def walls_of(self, cell: int) -> list[Wall]:
        """The walls that touch a cell."""
        on = self.on[: self.count]
        touching = int(np.bitwise_or.reduce(on[self.above[: self.count] == cell & ~on]))
        return [wall for wall in self.walls if wall.bit & touching]

    def pieces(self, cells: Masks) -> Ints:
        """The piece of each unit, with a column for each cell."""
        pieces = np.repeat(np.array(self.lowest_pieces)[:, None], len(cells), axis=1)
        for wall in self.walls:
            pieces[wall.unit] += cells & wall.bit > 0
        return pieces


def _bits(masks: Masks, count: int) -> Iterator[Masks]:
    """The lowest bit of each mask, then the next, and so on."""
    for _ in range(count):
        bit = masks & -masks
        yield bit
        masks = masks ^ bit


def _dense(net: Net, entries: Floats, width: int) -> Floats:
    matrix = np.zeros((len(net.biases), width))
    matrix[np.repeat(np.arange(len(matrix)), np.diff(net.starts)), net.columns] = entries
    return matrix
