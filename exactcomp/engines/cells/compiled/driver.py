"""Runs the compiled search over polytopes, and decides in exact arithmetic what it leaves open.

`traversal.advance` returns with an event at a cell that may beat the best value, at a tie, and at a polytope that may
have no interior. The node is then decided in rationals from its spans and cuts, and the phase that is set here tells
the kernel whether to go on below it. When a search pauses, what is left of its path is returned as subproblems.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import floor, inf, log2
from typing import Any

import numpy as np

from exactcomp.core.box import Point
from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled import arrays
from exactcomp.engines.cells.compiled.arrays import (
    DEPTH,
    IS_SECOND,
    KIND,
    NEXT_ORIGIN,
    NODES,
    PHASE,
    ROOT_DEPTH,
    Derivatives,
    Ints,
    Log,
    Net,
    SearchPath,
    Simplex,
)
from exactcomp.engines.cells.compiled.crown import LinearBounds
from exactcomp.engines.cells.compiled.local_search import FloatSearch
from exactcomp.engines.cells.compiled.traversal import advance
from exactcomp.engines.cells.compiled.tuning import CALL_SECONDS, QUICK_SHARE, SLICE_SECONDS, SPLIT_TIES, WORK_A_SECOND
from exactcomp.engines.cells.duality import affine_bound
from exactcomp.engines.cells.goals import VALUE, Goal, at_point
from exactcomp.engines.cells.subdomain import enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds


class CompiledSearch(FloatSearch):
    """A search over polytopes for any goal. It uses rationals only for thin ones, for ties, and for a better cell."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.bounds = LinearBounds.of(net)
        self.simplex, self.path, self.derivatives = arrays.workspace(circuit, net.eps, self.bounds.work)
        self.ties = 0

    @cached_property
    def log(self) -> Log:
        return Log.of(self.net, is_recorded=self.record is not None)

    @property
    def _state(self) -> tuple[Net, LinearBounds, Simplex, SearchPath, Derivatives, Log]:
        """The first arguments of the kernels that work on polytopes."""
        return self.net, self.bounds, self.simplex, self.path, self.derivatives, self.log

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
        path = self.path
        simplex.values[0, :size] = -1.0
        simplex.variables[0, :size] = np.arange(size)
        self.bounds.spans[:] = subproblem.spans
        self.bounds.ranges[:] = (-inf, inf) if subproblem.ranges is None else subproblem.ranges
        path.states[:] = arrays.NONAFFINE
        path.points[0, :size] = 0.0
        path.points[0, size] = 0.5
        path.bounds[0] = -arrays.float_below(-subproblem.bound)
        path.branches[: len(subproblem.cuts), :IS_SECOND] = subproblem.cuts
        path.control[[PHASE, DEPTH, ROOT_DEPTH, KIND]] = arrays.START, 0, len(subproblem.cuts), kind
        path.control[NEXT_ORIGIN] = subproblem.origin

    def _advance(self, rows: Ints, best: float, seconds: float) -> int:
        """Run the kernel until its next event, or for about that many estimated seconds."""
        return self._run(advance, *self._state, rows, best, seconds * WORK_A_SECOND)

    def _run(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Call a kernel, count its work, and record its nodes."""
        log = self.log
        work = self.bounds.work
        work[0] = 0
        log.counts[:] = 0, 0, 0 if self.record is None else self.record.count
        event = arrays.run_watched(self.net, work, kernel, *arguments)
        logged, used, _ = log.counts.tolist()
        self.nodes += logged
        self.seconds += CALL_SECONDS + float(work[0]) / WORK_A_SECOND
        if self.record is not None:
            self.record.extend(log.nodes[:logged], log.numbers[:used])
        return event

    def _answer(self, event: int, goal: Goal) -> None:
        """Handle the event CELL, MAYBE_EMPTY or TIE exactly, and set the phase in which the kernel resumes."""
        control = self.path.control
        spans, cuts = self._current(goal).path
        *point, radius = self.path.points[control[DEPTH]].tolist()
        self.seconds += QUICK_SHARE * exact_node_seconds(self.circuit)
        if goal.kind == VALUE and event != arrays.MAYBE_EMPTY:
            if self.can_prune(affine_bound(self.circuit, self.circuit.outputs[goal.outputs[0]], spans)):
                control[PHASE] = arrays.BACKTRACK
                return
            if event == arrays.TIE:
                return
        # The Jacobian is constant on a cell, so one exact point inside it is enough.
        if event == arrays.CELL and radius > 0 and goal.kind != VALUE:
            found = at_point(self.circuit, goal, self._exact_point(point, radius), spans)
            if found and self.best and found[:2] == self.best[:2]:
                self.best = found  # its point is well inside the cell, which a guess need not be
            self.offer(found)
            return
        node = self.rebuilder.subdomain(spans, cuts)
        if node is None:
            control[PHASE] = arrays.DISCARD
        elif event != arrays.MAYBE_EMPTY or (self.best is not None and goal.kind != VALUE):
            node.propagate()
            if self.bound(node, goal) is None:
                control[PHASE] = arrays.BACKTRACK

    def _exact_point(self, point: Sequence[float], radius: float) -> Point:
        """A short rational point of the box within the radius of a point of the cube."""
        return arrays.point_of_box(self.circuit.box, point, 2 ** -floor(log2(radius)))

    def _open_subproblems(self, goal: Goal) -> Iterator[Subproblem]:
        """What is left of the search: the siblings on the path that are not yet searched, and the current node."""
        path = self.path
        for depth in range(path.control[ROOT_DEPTH], path.control[DEPTH]):
            unit, knot, side, is_second = path.branches[depth].tolist()
            if not is_second:
                origin = 2 * int(path.nodes[depth]) + (side < 0)
                parent = self._subproblem(goal, depth, path.saved_spans[depth], path.saved_ranges[depth], origin)
                yield parent.half(unit, knot, -side)
        yield self._current(goal)

    def _current(self, goal: Goal) -> Subproblem:
        """The current node as a subproblem."""
        control = self.path.control
        return self._subproblem(goal, control[DEPTH], self.bounds.spans, self.bounds.ranges, int(control[NEXT_ORIGIN]))

    def _subproblem(self, goal: Goal, depth: int, spans: Ints, ranges: Floats, origin: int) -> Subproblem:
        cuts = self.path.branches[:depth, :IS_SECOND].copy()
        kept = ranges.copy() if self.path.control[KIND] > arrays.LIST else None  # an enumeration needs none
        return Subproblem(float(self.path.bounds[depth]), goal, spans.copy(), cuts, ranges=kept, origin=origin)
