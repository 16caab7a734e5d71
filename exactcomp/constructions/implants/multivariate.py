"""Piecewise-linear interpolation of a function of several variables on a regular `Grid`."""

import math
from functools import cached_property
from itertools import product

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import program_of
from exactcomp.constructions.implants.decomposition import SmoothPart
from exactcomp.constructions.implants.interpolation import (
    MAX_NODES,
    NodeValues,
    interpolation_error,
    too_many_nodes,
    value_range,
)
from exactcomp.constructions.implants.obstacles import Obstacle, result_of
from exactcomp.core.box import Box
from exactcomp.core.budget import checkpoint
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ZERO, to_float
from exactcomp.engines.enclosure import Encloser
from exactcomp.intervals.rational import End, Interval


class GridInterpolator:
    """A part with several inputs on a box. A flat side of the box gets one cell, on which the grid is constant."""

    def __init__(self, part: SmoothPart, box: Box) -> None:
        self.encloser = Encloser(program_of(part.circuit))
        self.box = box

    @cached_property
    def range(self) -> Interval | Obstacle:
        return value_range(self.encloser, self.box)

    def interpolate(self, tolerance: mpq) -> tuple[Grid, mpq]:
        """A grid with the same number of cells on each side, and a bound on its error."""
        nodes = NodeValues(tolerance, result_of(self.range))
        cells = 1
        goal = tolerance - nodes.allowance
        free = sum(low < high for low, high in self.box)
        while (error := self._error(cells, goal)) > goal:
            # The error falls at best with the square of the spacing; on a coarse grid it may be far overestimated.
            needed = cells * min(math.sqrt(to_float(error / goal)), 2 if error == math.inf else 1e100)
            cells = max(math.ceil(min(needed, 4 * cells)), cells + 1 + cells // 8)
            if (cells + 1) ** free > MAX_NODES:
                raise too_many_nodes(max(int(needed) + 1, cells + 1) ** free, tolerance)
        axes = [
            [low + (high - low) * i / cells for i in range(cells + 1)] if low < high else [low, low]
            for low, high in self.box
        ]
        values = [float(nodes.at(self.encloser, point, self.box, as_float=True)) for point in product(*axes)]
        box = tuple((low, high if low < high else low + 1) for low, high in self.box)
        return Grid(box, np.reshape(values, [len(axis) for axis in axes])), error + nodes.error

    def _error(self, cells: int, goal: mpq) -> End:
        """A bound for all cells that meets the goal, or that of one cell which does not.

        One enclosure serves a whole block of cells. A block is halved until it spans at most a quarter of each side,
        and further while its bound misses the goal.
        """
        sides = [(high - low) / cells for low, high in self.box]
        worst = ZERO
        waiting = [[(0, cells if side else 1) for side in sides]]
        while waiting:
            checkpoint()
            block = waiting.pop()
            box = tuple((low + a * h, low + b * h) for (low, _), (a, b), h in zip(self.box, block, sides, strict=True))
            error = interpolation_error(self.encloser(box, 2), sides)
            axis = max(range(len(block)), key=lambda axis: block[axis][1] - block[axis][0])
            first, last = block[axis]
            if error <= goal and (last - first) * 4 <= max(cells, 4):
                worst = max(worst, error)
            elif last - first == 1:
                return error
            else:
                middle = (first + last) // 2
                waiting += [[*block[:axis], half, *block[axis + 1 :]] for half in ((first, middle), (middle, last))]
        return worst


def grid_slopes(grid: Grid) -> list[mpq]:
    """For each input a bound on the grid's derivative, which on a simplex is a difference quotient along an edge."""
    rounding = 1 + mpq(1, 2**52)
    return [
        mpq(np.abs(np.diff(grid.values, axis=axis)).max().item()) * rounding * (nodes - 1) / (high - low)
        for axis, ((low, high), nodes) in enumerate(zip(grid.box, grid.values.shape, strict=True))
    ]
