"""Runs the compiled search over cells, and decides in exact arithmetic what it leaves open."""

from collections.abc import Iterator, Sequence
from math import floor, inf, log2

import numpy as np

from exactcomp.core.box import Point
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled import arrays
from exactcomp.engines.cells.compiled.arrays import DEPTH, IS_SECOND, KIND, NODES, PHASE, ROOT_DEPTH, Ints, Net
from exactcomp.engines.cells.compiled.local_search import FloatSearch
from exactcomp.engines.cells.compiled.traversal import advance
from exactcomp.engines.cells.compiled.tuning import CALL_SECONDS, SLICE_SECONDS, SPLIT_TIES, WORK_A_SECOND
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subdomain import enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds


class CompiledSearch(FloatSearch):
    """A search over cells that uses rationals only for thin polytopes, for ties, and to evaluate a better cell."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.simplex, self.units, self.path = arrays.workspace(circuit, net.eps)
        self.ties = 0

    def search(self, subproblem: Subproblem, until: float) -> list[Subproblem]:
        if len(subproblem.cuts) + 1 >= len(self.path.branches):
            return super().search(subproblem, until)
        goal = subproblem.goal
        self._start(subproblem, arrays.KINDS[goal.kind])
        rows = self._rows(goal)
        nodes = self.nodes
        while True:
            best = -inf if self.best is None else arrays.float_below(self.best.upper)
            self.path.control[NODES] = self.nodes > nodes  # it does not pause before its first node
            event = self._advance(rows, best, SLICE_SECONDS / 5 if self.best is None else until - self.seconds)
            if event == arrays.DONE:
                return []
            if event == arrays.PAUSED and (self.best is not None or self._is_full):
                return list(self._open_subproblems(goal))
            if event == arrays.TIE and self.ties < SPLIT_TIES:
                self.ties += 1
            elif event != arrays.PAUSED:
                self._answer(event, goal)

    def cells(self, subproblem: Subproblem, *, listed: bool) -> Iterator[int | Subproblem]:
        """Each cell or, unless `listed`, numbers of cells that add up to the count."""
        self._start(subproblem, arrays.LIST if listed else arrays.COUNT)
        while True:
            self.path.control[arrays.CELLS] = 0
            event = self._advance(self._rows(subproblem.goal), -inf, SLICE_SECONDS)
            if not listed:
                yield int(self.path.control[arrays.CELLS])
            if event == arrays.DONE:
                return
            if event == arrays.CELL:
                yield self._current(subproblem.goal)
            elif event == arrays.MAYBE_EMPTY and self.rebuilder.subdomain(*self._current(subproblem.goal).path) is None:
                self.path.control[PHASE] = arrays.DISCARD
            elif event == arrays.PAUSED and self._is_full:
                self.path.control[PHASE] = arrays.BACKTRACK
                if node := self.rebuilder.subdomain(*self._current(subproblem.goal).path):
                    for cell in enumerate_cells([node]):
                        yield Subproblem.of(cell, subproblem.goal) if listed else 1

    @property
    def _is_full(self) -> bool:
        """Whether the path is as deep as the arrays allow. What lies below is left to the exact search."""
        return bool(self.path.control[DEPTH] + 1 == len(self.path.branches))

    def _start(self, subproblem: Subproblem, kind: int) -> None:
        """Load a subproblem. The kernel first descends along its cuts."""
        size = len(self.circuit.box)
        simplex = self.simplex
        units = self.units
        path = self.path
        simplex.values[0, :size] = -1.0
        simplex.variables[0, :size] = np.arange(size)
        units.spans[0] = subproblem.spans
        units.states[0] = arrays.NONAFFINE
        units.ranges[0] = (-inf, inf)
        path.points[0, :size] = 0.0
        path.points[0, size] = 0.5
        path.bounds[0] = -arrays.float_below(-subproblem.bound)
        path.branches[: len(subproblem.cuts), :IS_SECOND] = subproblem.cuts
        path.control[[PHASE, DEPTH, ROOT_DEPTH, KIND]] = arrays.START, 0, len(subproblem.cuts), kind

    def _advance(self, rows: Ints, best: float, seconds: float) -> int:
        """Run the kernel until its next event, or for about that many estimated seconds."""
        self.simplex.work[0] = 0
        nodes = self.path.control[NODES]
        state = self.net, self.simplex, self.units, self.path
        event = arrays.run_watched(self.net, self.simplex.work, advance, *state, rows, best, seconds * WORK_A_SECOND)
        self.nodes += int(self.path.control[NODES] - nodes)
        self.seconds += CALL_SECONDS + float(self.simplex.work[0]) / WORK_A_SECOND
        return event

    def _answer(self, event: int, goal: Goal) -> None:
        """Handle the event CELL, MAYBE_EMPTY or TIE exactly, and set the phase in which the kernel resumes."""
        control = self.path.control
        spans, cuts = self._current(goal).path
        *point, radius = self.path.points[control[DEPTH]].tolist()
        self.seconds += exact_node_seconds(self.circuit) / 8
        if event == arrays.CELL and radius > 0:
            found = at_point(self.circuit, goal, self._exact_point(point, radius), spans)
            if found and self.best and found[:2] == self.best[:2]:
                self.best = found  # its point is well inside the cell, which a guess need not be
            self.offer(found)
            return
        node = self.rebuilder.subdomain(spans, cuts)
        if node is None:
            control[PHASE] = arrays.DISCARD
        elif event != arrays.MAYBE_EMPTY or self.best is not None:
            node.propagate()
            if self.bound(node, goal) is None:
                control[PHASE] = arrays.BACKTRACK

    def _exact_point(self, point: Sequence[float], radius: float) -> Point:
        """A short rational point of the box within the radius of a point of the cube."""
        return arrays.point_of_box(self.circuit.box, point, 2 ** -floor(log2(radius)))

    def _open_subproblems(self, goal: Goal) -> Iterator[Subproblem]:
        """What is left of the search: the siblings on the path that are not yet searched, and the current node."""
        control = self.path.control
        branches = self.path.branches
        bounds = self.path.bounds
        for depth in range(control[ROOT_DEPTH], control[DEPTH]):
            unit, knot, side, is_second = branches[depth].tolist()
            if not is_second:
                parent = Subproblem(float(bounds[depth]), goal, self.units.spans[depth], branches[:depth, :IS_SECOND])
                yield parent.half(unit, knot, -side)
        yield self._current(goal)

    def _current(self, goal: Goal) -> Subproblem:
        """The current node as a subproblem."""
        depth = self.path.control[DEPTH]
        cuts = self.path.branches[:depth, :IS_SECOND].copy()
        return Subproblem(float(self.path.bounds[depth]), goal, self.units.spans[depth].copy(), cuts)
