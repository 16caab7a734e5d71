"""Runs the compiled walk, and answers its questions exactly."""

from collections.abc import Iterator, Sequence
from math import floor, inf, log2

import numpy as np

from exactcomp.core.box import Point
from exactcomp.engines.cells import goals
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled import arrays
from exactcomp.engines.cells.compiled.arrays import DEPTH, FLOOR, KIND, LAST, NODES, PHASE, Ints, Net
from exactcomp.engines.cells.compiled.climbing import Climber
from exactcomp.engines.cells.compiled.machine import advance
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subdomain import enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds

WORK_A_SECOND = 3e9


class CompiledExplorer(Climber):
    """An explorer that uses exact arithmetic only for doubts, ties and improvements."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.simplex, self.units, self.walk = arrays.workspace(circuit, net.eps)

    def search(self, region: Subproblem, until: float) -> list[Subproblem]:
        if len(region.cuts) + 1 >= len(self.walk.branches):
            return super().search(region, until)
        goal = region.goal
        self._start(region, arrays.KINDS[goal.kind])
        rows = self._rows(goal)
        nodes = self.nodes
        while True:
            best = -inf if self.best is None else arrays.float_below(self.best.upper)
            self.walk.control[NODES] = self.nodes > nodes  # it does not pause before its first node
            event = self._advance(rows, best, 0.01 if self.best is None else until - self.seconds)
            if event == arrays.DONE:
                return []
            if event == arrays.PAUSED and (self.best is not None or self._is_full):
                return list(self._remains(goal))
            if event != arrays.PAUSED:
                self._answer(event, goal)

    def cells(self, region: Subproblem, *, listed: bool) -> Iterator[int | Subproblem]:
        """Each cell or, unless `listed`, numbers of cells that add up to the count."""
        self._start(region, arrays.LIST if listed else arrays.COUNT)
        while True:
            self.walk.control[arrays.CELLS] = 0
            event = self._advance(self._rows(region.goal), -inf, 0.05)
            if not listed:
                yield int(self.walk.control[arrays.CELLS])
            if event == arrays.DONE:
                return
            if event == arrays.CELL:
                yield self._current(region.goal)
            elif event == arrays.DOUBT and self.rebuilder.subdomain(*self._current(region.goal).path) is None:
                self.walk.control[PHASE] = arrays.DISCARD
            elif event == arrays.PAUSED and self._is_full:
                self.walk.control[PHASE] = arrays.RETREAT
                if node := self.rebuilder.subdomain(*self._current(region.goal).path):
                    yield from (Subproblem.of(cell, region.goal) if listed else 1 for cell in enumerate_cells([node]))

    @property
    def _is_full(self) -> bool:
        return bool(self.walk.control[DEPTH] + 1 == len(self.walk.branches))

    def _start(self, region: Subproblem, kind: int) -> None:
        size = len(self.circuit.box)
        simplex = self.simplex
        units = self.units
        walk = self.walk
        simplex.values[0, :size] = -1.0
        simplex.variables[0, :size] = np.arange(size)
        units.spans[0] = region.spans
        units.states[0] = arrays.BOUNDED
        units.ranges[0] = (-inf, inf)
        walk.points[0, :size] = 0.0
        walk.points[0, size] = 0.5
        walk.bounds[0] = -arrays.float_below(-region.bound)
        walk.branches[: len(region.cuts), :LAST] = region.cuts
        walk.control[[PHASE, DEPTH, FLOOR, KIND]] = arrays.START, 0, len(region.cuts), kind

    def _advance(self, rows: Ints, best: float, seconds: float) -> int:
        self.simplex.work[0], nodes = 0, self.walk.control[NODES]
        state = self.net, self.simplex, self.units, self.walk
        event = arrays.run_watched(self.net, self.simplex.work, advance, *state, rows, best, seconds * WORK_A_SECOND)
        self.nodes += int(self.walk.control[NODES] - nodes)
        self.seconds += 2e-5 + float(self.simplex.work[0]) / WORK_A_SECOND
        return event

    def _answer(self, event: int, goal: Goal) -> None:
        control = self.walk.control
        spans, cuts = self._current(goal).path
        *point, radius = self.walk.points[control[DEPTH]].tolist()
        self.seconds += exact_node_seconds(self.circuit) / 8
        if event == arrays.CELL and goal.kind != goals.VALUE and radius > 0:
            found = at_point(self.circuit, goal, self._exact_point(point, radius), spans)
            if found and self.best and found[:2] == self.best[:2]:
                self.best = found  # its point is well inside the cell, which a guess need not be
            self.offer(found)
            return
        node = self.rebuilder.subdomain(spans, cuts)
        if node is None:
            control[PHASE] = arrays.DISCARD
        elif event != arrays.DOUBT or self.best is not None:
            node.propagate(with_ranges=goal.kind == goals.VALUE)
            if self.bound(node, goal) is None:
                control[PHASE] = arrays.RETREAT

    def _exact_point(self, point: Sequence[float], radius: float) -> Point:
        """A short rational point of the box within the radius of a point of the cube."""
        return arrays.point_of_box(self.circuit.box, point, 2 ** -floor(log2(radius)))

    def _remains(self, goal: Goal) -> Iterator[Subproblem]:
        """The sides not yet taken, and the current node."""
        control = self.walk.control
        branches = self.walk.branches
        bounds = self.walk.bounds
        for depth in range(control[FLOOR], control[DEPTH]):
            unit, knot, side, last = branches[depth].tolist()
            if not last:
                parent = Subproblem(float(bounds[depth]), goal, self.units.spans[depth], branches[:depth, :LAST])
                yield parent.half(unit, knot, -side)
        yield self._current(goal)

    def _current(self, goal: Goal) -> Subproblem:
        depth = self.walk.control[DEPTH]
        branches = self.walk.branches
        return Subproblem(
            float(self.walk.bounds[depth]), goal, self.units.spans[depth].copy(), branches[:depth, :LAST].copy()
        )
