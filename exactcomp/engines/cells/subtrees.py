"""Depth-first branch and bound on one subtree, in exact arithmetic. The compiled searches are subclasses.

The *incumbent* is the best value found so far, or a `Threshold` to pass. A subdomain is dropped if its bound (`goals`)
cannot beat the incumbent, is solved exactly if it is a cell, and else is split on an unstable unit. When its share of
work is spent, a search hands back its stack as subproblems, which any other search of the circuit can take up.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import LARGE_SIZE, CircuitOnBox
from exactcomp.engines.cells.goals import (
    VALUE,
    Found,
    Goal,
    Threshold,
    WeakThreshold,
    at_some_point,
    on_cell,
    slope_bound,
    value_bound,
)
from exactcomp.engines.cells.records import Record
from exactcomp.engines.cells.subdomain import Cut, Rebuilder, Span, Subdomain

# The stages of a subproblem in the compiled maximizer: its box is halved, then its ranges are tightened once by linear
# programs, and then its units are split.
HALVING, TIGHTENING, SPLITTING = range(3)


class Subproblem(NamedTuple):
    """A subtree that is still to be searched, in a form that is small and can be sent to another process.

    `spans` and `cuts` are those of its `Subdomain`. `doubts` counts the splits on its path that the compiled maximizer
    made because floats could not decide; if there are any, the cuts may be on units whose arguments are not affine.

    The other fields are for compiled code too. `ends` is a smaller box, on the cube [−1, 1]ᵈ that stands for the whole.
    `ranges` are those of the arguments, and `origin` is the place in a `Record`.
    """

    bound: mpq | float
    goal: Goal
    spans: NDArray[np.int32]
    cuts: NDArray[np.int32]
    doubts: int = 0
    ends: Floats | None = None
    ranges: Floats | None = None
    stage: int = HALVING
    origin: int = -1

    @staticmethod
    def of(subdomain: Subdomain, goal: Goal, bound: mpq | float = inf) -> "Subproblem":
        spans = np.array(subdomain.spans, np.int32)
        cuts = np.array(subdomain.cuts, np.int32)
        return Subproblem(bound, goal, spans.reshape(-1, 2), cuts.reshape(-1, 3))

    @property
    def path(self) -> tuple[Sequence[Span], Sequence[Cut]]:
        return list(map(tuple, self.spans.tolist())), list(map(Cut._make, self.cuts.tolist()))

    def circuit_within(self, circuit: CircuitOnBox) -> CircuitOnBox:
        """The circuit on this subproblem's box."""
        if self.ends is None:
            return circuit
        sides = zip(circuit.box, self.ends.tolist(), strict=True)
        box = [[(low + high + (high - low) * mpq(end)) / 2 for end in ends] for (low, high), ends in sides]
        return replace(circuit, box=tuple((low, high) for low, high in box))

    def half(self, unit: int, knot: int, side: int) -> "Subproblem":
        """The subproblem with one more cut."""
        spans = self.spans.copy()
        spans[unit, int(side < 0)] = knot + (side > 0)
        return self._replace(spans=spans, cuts=np.concatenate([self.cuts, [(unit, knot, side)]], dtype=np.int32))


class SubtreeSearch:
    """Searches subproblems depth first. It keeps the incumbent `best`, and counts the `nodes` of its search tree.

    It also counts its work in `seconds`, which are estimated from the operations so that a search can be repeated.
    """

    def __init__(self, circuit: CircuitOnBox) -> None:
        self.circuit = circuit
        self.rebuilder = Rebuilder(circuit)
        self.best: Found | None = None
        self.record: Record | None = None
        self.nodes = 0
        self.seconds = 0.0

    def offer(self, found: Found | None) -> None:
        """Keep what was found if it improves on the incumbent. What passes a threshold ends the search."""
        if found is None or isinstance(found, Threshold):
            return
        if isinstance(self.best, Threshold):
            self.best = self.best if self.can_prune(found.lower) else found._replace(upper=inf)
        elif self.best is None or found[:2] > self.best[:2]:
            self.best = found

    def can_prune(self, bound: mpq | float) -> bool:
        if self.best is None:
            return False
        return bool(bound < self.best.upper if isinstance(self.best, WeakThreshold) else bound <= self.best.upper)

    def guess(self, goals: Sequence[Goal], seconds: float) -> None:
        """Try points for a better lower bound. The exact search tries one, and only to save a long first descent."""
        if self.best is None and self.circuit.is_large:
            self.offer(at_some_point(self.circuit, goals[0]))

    def search(self, subproblem: Subproblem, until: float) -> list[Subproblem]:
        """Search until `seconds` reaches the given number, and return what is left of the subproblem."""
        spans, cuts = subproblem.path
        goal = subproblem.goal
        circuit = subproblem.circuit_within(self.circuit)
        root = Subdomain(circuit, cuts) if subproblem.doubts else self.rebuilder.subdomain(spans, cuts)
        stack = [(subproblem.bound, root)] if root else []
        while stack:
            bound, subdomain = stack.pop()
            if not self.can_prune(bound) and subdomain.propagate(with_ranges=goal.kind == VALUE):
                self.nodes += 1
                self.seconds += exact_node_seconds(self.circuit)
                # Without an incumbent nothing can be pruned, so below the root no bound is worked out.
                is_root = len(subdomain.cuts) == self.circuit.constraint_count
                is_diving = self.best is None and not is_root and subdomain.pending
                if branching := (bound, subdomain.pending[0]) if is_diving else self.bound(subdomain, goal):
                    own_bound, unit = branching
                    stack += ((min(bound, own_bound), half) for half in subdomain.split(unit))
            if self.seconds >= until and self.best is not None:
                break
        left = (Subproblem.of(subdomain, goal, bound) for bound, subdomain in stack)
        return [each._replace(doubts=subproblem.doubts, ends=subproblem.ends) for each in left]

    def bound(self, subdomain: Subdomain, goal: Goal) -> tuple[mpq, int] | None:
        """A bound and the unit to split. None if the subdomain is pruned, or is a cell, whose optimum is offered."""
        if not subdomain.pending:
            to_beat = None if self.best is None or isinstance(self.best, WeakThreshold) else self.best.upper
            self.offer(on_cell(subdomain, goal, to_beat))
            return None
        bound, unit = (value_bound if goal.kind == VALUE else slope_bound)(subdomain, goal)
        return None if self.can_prune(bound) else (bound, unit)


def exact_node_seconds(circuit: CircuitOnBox) -> float:
    """The estimated cost of one subdomain in rationals: a fixed part, linear programs, and forming the arguments."""
    pivots = 3e-6 * circuit.input_size * min(len(circuit.units), circuit.input_size, LARGE_SIZE) ** 2
    return 1e-4 + 2e-5 * len(circuit.units) + pivots + 2e-7 * circuit.weight_count * (circuit.input_size + 4)
