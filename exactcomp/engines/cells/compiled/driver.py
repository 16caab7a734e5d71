"""Runs the compiled walk, and answers its questions exactly."""

from collections.abc import Iterator, Sequence
from math import floor, inf, log2, nextafter

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Point
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.cells import goals
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.compiled import arrays
from exactcomp.engines.cells.compiled.arrays import DEPTH, FLOOR, KIND, LAST, NODES, PHASE, SIDE, Ints, Net
from exactcomp.engines.cells.compiled.climbing import GRID, POPULATION, climb
from exactcomp.engines.cells.compiled.machine import advance
from exactcomp.engines.cells.explorer import Explorer, Region, exact_node_seconds, unpacked
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.node import Cut, Node, Span, walk

KINDS = {goals.VALUE: arrays.VALUE, "inf": arrays.ROW_SUM, "1": arrays.COLUMN_SUM, "2": arrays.EUCLIDEAN}
WORK_A_SECOND = 3e9


class CompiledExplorer(Explorer):
    """An explorer that uses exact arithmetic only for doubts, ties and improvements."""

    def __init__(self, circuit: Circuit, net: Net) -> None:
        super().__init__(circuit)
        self.net = net
        self.simplex, self.units, self.walk = arrays.workspace(circuit, net.eps)
        self.people: dict[Goal, Floats] = {}
        self.guessed = -inf

    def compile(self) -> None:
        """Load or compile the machine code now, with calls that do nothing."""
        rows = np.zeros(1, np.int64)
        self.walk.control[[PHASE, DEPTH, FLOOR]] = arrays.RETREAT, 0, 0
        advance(self.net, self.simplex, self.units, self.walk, rows, 0.0, 0.0)
        climb(self.net, 0, rows, self.walk.points, self.walk.points, 0, 0)

    def guess(self, goals: Sequence[Goal], seconds: float) -> None:
        size = len(self.circuit.box)
        scratch = np.empty((4, size + len(self.circuit.units)))
        rows = sum(len(goal.outputs) for goal in goals)
        tries = POPULATION + int(seconds / (1.2e-9 * rows * (len(self.net.weights) + 400)))
        for goal in goals:
            people = self.people.setdefault(goal, np.zeros((POPULATION, size + 1)))
            weakest = people[:, size] <= np.sort(people[:, size])[POPULATION // 2 - 1]
            people[weakest] = [*[0.0] * size, -inf]
            climb(self.net, KINDS[goal.kind], self._rows(goal), people, scratch, self.nodes + 12345, tries)
        goal = max(goals, key=lambda goal: self.people[goal][:, size].max())
        *point, score = max(self.people[goal].tolist(), key=lambda person: person[size])
        if self.best is None or score > max(self.guessed, to_float(self.best.upper)) + 1e-9 * abs(score):
            self.guessed = score
            self.offer(at_point(self.circuit, goal, self._exact_point(point, GRID)))
        super().guess(goals, seconds)

    def explore(self, region: Region, until: float) -> list[Region]:
        if len(region.cuts) + 1 >= len(self.walk.branches):
            return super().explore(region, until)
        goal = region.goal
        self._start(region, KINDS[goal.kind])
        rows, nodes = self._rows(goal), self.nodes
        while True:
            best = -inf if self.best is None else _below(self.best.upper)
            self.walk.control[NODES] = self.nodes > nodes  # it does not pause before its first node
            event = self._advance(rows, best, 0.01 if self.best is None else until - self.seconds)
            if event == arrays.DONE:
                return []
            if event == arrays.PAUSED and (self.best is not None or self._is_full):
                return list(self._remains(goal))
            if event != arrays.PAUSED:
                self._answer(event, goal)

    def cells(self, region: Region, *, listed: bool) -> Iterator[int | Node]:
        """Each cell without its polytope or, unless `listed`, numbers of cells that add up to the count."""
        self._start(region, arrays.LIST if listed else arrays.COUNT)
        while True:
            self.walk.control[arrays.CELLS] = 0
            event = self._advance(self._rows(region.goal), -inf, 0.05)
            if not listed:
                yield int(self.walk.control[arrays.CELLS])
            if event == arrays.DONE:
                return
            if event == arrays.CELL:
                yield self.rebuilder.forms_only(*self._path())
            elif event == arrays.DOUBT and self.rebuilder.node(*self._path()) is None:
                self.walk.control[PHASE] = arrays.DISCARD
            elif event == arrays.PAUSED and self._is_full:
                self.walk.control[PHASE] = arrays.RETREAT
                if node := self.rebuilder.node(*self._path()):
                    yield from (cell if listed else 1 for cell in walk([node]))

    @property
    def _is_full(self) -> bool:
        return bool(self.walk.control[DEPTH] + 1 == len(self.walk.branches))

    def _rows(self, goal: Goal) -> Ints:
        return np.array(goal.outputs, np.int64) + len(self.circuit.units)

    def _start(self, region: Region, kind: int) -> None:
        size, simplex, units, walk = len(self.circuit.box), self.simplex, self.units, self.walk
        simplex.values[0, :size], simplex.variables[0, :size] = -1.0, np.arange(size)
        units.spans[0], units.states[0], units.ranges[0] = region.spans, arrays.BOUNDED, (-inf, inf)
        walk.points[0, :size], walk.points[0, size] = 0.0, 0.5
        walk.bounds[0] = -_below(-region.bound)
        walk.branches[: len(region.cuts), :LAST] = region.cuts
        walk.control[[PHASE, DEPTH, FLOOR, KIND]] = arrays.START, 0, len(region.cuts), kind

    def _advance(self, rows: Ints, best: float, seconds: float) -> int:
        self.simplex.work[0], nodes = 0, self.walk.control[NODES]
        event: int = advance(self.net, self.simplex, self.units, self.walk, rows, best, seconds * WORK_A_SECOND)
        self.nodes += int(self.walk.control[NODES] - nodes)
        self.seconds += 2e-5 + float(self.simplex.work[0]) / WORK_A_SECOND
        return event

    def _path(self) -> tuple[Sequence[Span], Sequence[Cut]]:
        depth = self.walk.control[DEPTH]
        return unpacked(self.units.spans[depth], self.walk.branches[:depth, :LAST])

    def _answer(self, event: int, goal: Goal) -> None:
        control, (spans, cuts) = self.walk.control, self._path()
        *point, radius = self.walk.points[control[DEPTH]].tolist()
        self.seconds += exact_node_seconds(self.circuit) / 8
        if event == arrays.CELL and goal.kind != goals.VALUE and radius > 0:
            found = at_point(self.circuit, goal, self._exact_point(point, radius), spans)
            if found and self.best and found[:2] == self.best[:2]:
                self.best = found  # its point is well inside the cell, which a guess need not be
            self.offer(found)
            return
        node = self.rebuilder.node(spans, cuts)
        if node is None:
            control[PHASE] = arrays.DISCARD
        elif event != arrays.DOUBT or self.best is not None:
            node.settle(with_ranges=goal.kind == goals.VALUE)
            if self.judge(node, goal) is None:
                control[PHASE] = arrays.RETREAT

    def _exact_point(self, point: Sequence[float], radius: float) -> Point:
        """A short rational point of the box within the radius of a point of the cube."""
        grid = 2 ** -floor(log2(radius))
        return tuple(
            (low + high + (high - low) * mpq(round(mpq(x) * grid), grid)) / 2
            for x, (low, high) in zip(point, self.circuit.box, strict=True)
        )

    def _remains(self, goal: Goal) -> Iterator[Region]:
        """The sides not yet taken, and the current node."""
        control, branches, bounds = self.walk.control, self.walk.branches, self.walk.bounds
        for depth in range(control[FLOOR], control[DEPTH]):
            unit, knot, side, last = branches[depth].tolist()
            if not last:
                spans, cuts = self.units.spans[depth].copy(), branches[: depth + 1, :LAST].copy()
                cuts[depth, SIDE] = -side
                spans[unit, int(side > 0)] = knot + (side < 0)
                yield Region(float(bounds[depth]), goal, spans, cuts)
        depth = control[DEPTH]
        yield Region(float(bounds[depth]), goal, self.units.spans[depth].copy(), branches[:depth, :LAST].copy())


def _below(number: mpq | float) -> float:
    """The greatest float that is at most the number."""
    nearest = to_float(number)
    return nearest if nearest <= number else nextafter(nearest, -inf)
