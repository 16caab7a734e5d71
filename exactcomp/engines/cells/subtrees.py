"""Branch and bound on one subtree, in exact arithmetic."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Found, Goal, at_some_point, on_cell, slope_bound, value_bound
from exactcomp.engines.cells.subdomain import Cut, Rebuilder, Span, Subdomain


class Subproblem(NamedTuple):
    """A subtree that is still to be searched, in a form that is small and can be sent to another process.

    `doubts` counts the splits on its path that the `Maximizer` could not judge; its cuts may be on any unit.
    """

    bound: mpq | float
    goal: Goal
    spans: NDArray[np.int32]
    cuts: NDArray[np.int32]
    doubts: int = 0

    @staticmethod
    def of(node: Subdomain, goal: Goal, bound: mpq | float = inf) -> "Subproblem":
        spans = np.array(node.spans, np.int32)
        cuts = np.array(node.cuts, np.int32)
        return Subproblem(bound, goal, spans.reshape(-1, 2), cuts.reshape(-1, 3))

    @property
    def path(self) -> tuple[Sequence[Span], Sequence[Cut]]:
        return list(map(tuple, self.spans.tolist())), list(map(Cut._make, self.cuts.tolist()))

    def half(self, unit: int, knot: int, side: int) -> "Subproblem":
        """The region with one more cut."""
        spans = self.spans.copy()
        spans[unit, int(side < 0)] = knot + (side > 0)
        return self._replace(spans=spans, cuts=np.concatenate([self.cuts, [(unit, knot, side)]], dtype=np.int32))


class SubtreeSearch:
    """Searches regions depth first. It keeps the `best` so far, and counts its `nodes` and its work in `seconds`.

    Those seconds are estimated from the operations, not read from a clock, so that a search can be repeated.
    """

    def __init__(self, circuit: CircuitOnBox) -> None:
        self.circuit = circuit
        self.rebuilder = Rebuilder(circuit)
        self.best: Found | None = None
        self.nodes = 0
        self.seconds = 0.0

    def offer(self, found: Found | None) -> None:
        if found is not None and (self.best is None or found[:2] > self.best[:2]):
            self.best = found

    def can_prune(self, bound: mpq | float) -> bool:
        return self.best is not None and bool(bound <= self.best.upper)

    def guess(self, goals: Sequence[Goal], seconds: float) -> None:
        """Try points for a better lower bound. The exact search tries one, and only to save a long first descent."""
        if self.best is None and self.circuit.is_large:
            self.offer(at_some_point(self.circuit, goals[0]))

    def search(self, region: Subproblem, until: float) -> list[Subproblem]:
        """Search until `seconds` reaches the given number, and return what is left of the region."""
        spans, cuts = region.path
        goal = region.goal
        root = Subdomain(self.circuit, cuts) if region.doubts else self.rebuilder.subdomain(spans, cuts)
        stack = [(region.bound, root)] if root else []
        while stack:
            bound, node = stack.pop()
            if not self.can_prune(bound) and node.propagate(with_ranges=goal.kind == VALUE):
                self.nodes += 1
                self.seconds += exact_node_seconds(self.circuit)
                descending = self.best is None and node.cuts and node.pending
                if split := (bound, node.pending[0]) if descending else self.bound(node, goal):
                    stack += ((min(bound, split[0]), half) for half in node.halves(split[1]))
            if self.seconds >= until and self.best is not None:
                break
        return [Subproblem.of(node, goal, bound)._replace(doubts=region.doubts) for bound, node in stack]

    def bound(self, node: Subdomain, goal: Goal) -> tuple[mpq, int] | None:
        """The bound of a node and the unit to split, or None if nothing more is to be had from it."""
        if not node.pending:
            self.offer(on_cell(node, goal, self.best and self.best.upper))
            return None
        bound, unit = (value_bound if goal.kind == VALUE else slope_bound)(node, goal)
        return None if self.can_prune(bound) else (bound, unit)


def exact_node_seconds(circuit: CircuitOnBox) -> float:
    return 1e-4 + 2e-5 * len(circuit.units) + 2e-7 * circuit.weight_count * (circuit.input_size + 4)
