"""The walk: the order of its steps, and the loop that every question shares.

Any order of the ready nodes gives the same answer, but segments merge only if related parts of the circuit advance
together. So a step computes all ready nodes while the segments are few, and later those that `least_cutting` picks.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.core.budget import Budget, checkpoint
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floor, Table
from exactcomp.engines.line.frontier import Frontier, WalkStep
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.transition import Transition, propagate
from exactcomp.engines.line.tuning import (
    CACHE_FROM_STEP,
    CACHED_NUMBERS,
    CACHED_PIECES,
    CACHED_TRANSITIONS,
    FEW_SEGMENTS,
    MANY_COLUMNS,
    MANY_SEGMENTS,
    SAMPLED_SEGMENTS,
)


class SegmentWalk:
    """The steps through a circuit, each chosen when segments first reach it.

    The walk ends early once `failure` is set, so a question must look at that after its loop. `simplify` is called
    once, when the segments first become many. If it gives a circuit, the walk fails and leaves it in `simpler`.
    See `Frontier` for `carry_outputs`.
    """

    def __init__(
        self,
        circuit: Circuit,
        interval: tuple[mpq, mpq],
        budget: Budget,
        *,
        carry_outputs: bool = False,
        simplify: Callable[[], Circuit | None] | None = None,
    ) -> None:
        self.circuit = circuit
        self.interval = interval
        self.budget = budget
        self.failure: Failure | None = None
        self.simpler: Circuit | None = None
        self.frontier = Frontier(circuit, carry_outputs=carry_outputs)
        start = self.frontier.start()
        is_identity = not start.contributions and start.columns == (((0, 1),),)
        self.steps = [] if is_identity else [start]
        self.domain = RationalArray.of(interval).reshape(1, 2, 1)
        self._simplify = simplify
        self._cache: dict[object, Transition] = {}

    def __iter__(self) -> Iterator[tuple[WalkStep, Transition]]:
        """All the steps, starting from the domain as one segment."""
        return self.starting_from(self.domain)

    def starting_from(self, segments: RationalArray) -> Iterator[tuple[WalkStep, Transition]]:
        """All the steps, starting from some segments of the domain."""
        level = 0
        while (step := self.step_at(level, segments)) is not None:
            transition = self.propagate(segments, step, self.budget.max_pieces)
            if isinstance(transition, Failure):
                self.failure = transition
                return
            self.budget.report(f"layer {step.depth}: {transition.child_count:,} segments")
            yield step, transition
            segments = transition.segments
            level += 1

    def step_at(self, level: int, segments: RationalArray) -> WalkStep | None:
        """The step after `level` others, or None at the end or after a failure."""
        if self.failure:
            return None
        if level == len(self.steps):
            if not self.frontier.ready:
                return None
            if self._simplify is not None and segments.entries.shape[2] > MANY_SEGMENTS:
                self.simpler = self._simplify()
                self._simplify = None
                if self.simpler is not None:
                    self.failure = Failure("restart")
                    return None
            self.steps.append(self.frontier.compute(self._next_nodes(segments)))
        return self.steps[level]

    def propagate(self, segments: RationalArray, step: WalkStep, max_cost: int | None) -> Transition | Failure:
        """As `transition.propagate`, with a cache for a few segments that meet the same step again."""
        checkpoint()
        if len(self.steps) < CACHE_FROM_STEP or segments.entries.size > CACHED_NUMBERS:
            return propagate(segments, step, max_cost)
        segments = segments.reduced()
        key = (
            step.lookups,
            step.products,
            step.columns,
            segments.unit,
            len(segments),
            *segments.entries.ravel().tolist(),
        )
        if (cached := self._cache.get(key)) is not None:
            return cached
        if len(self._cache) >= CACHED_TRANSITIONS:
            self._cache.clear()
        transition = propagate(segments, step, max_cost)
        if isinstance(transition, Transition) and len(transition.parents) <= CACHED_PIECES:
            self._cache[key] = transition
        return transition

    def _next_nodes(self, segments: RationalArray) -> list[int]:
        """The nodes of the next step."""
        ready = self.frontier.ready
        count = segments.entries.shape[2]
        if len(ready) == 1 or count <= FEW_SEGMENTS or not 1 < len(segments) <= MANY_COLUMNS:
            return ready
        sample = segments[:, :, np.linspace(0, count - 1, min(count, SAMPLED_SEGMENTS)).astype(np.intp)].big().tolist()
        return least_cutting(self.frontier, [list(zip(*ends, strict=True)) for ends in sample])


def least_cutting(frontier: Frontier, ranges: Sequence[Sequence[tuple[mpq, mpq]]]) -> list[int]:
    """The ready nodes on the columns that would be cut least, given each column's two ends on some segments.

    If a circuit computes one function in two ways, the way that is ahead would cut more, so it waits for the other.
    """
    ready = frontier.ready
    operands = [frontier.operand(2 * index) for index in ready]
    cuts = {operand.column: 0 for operand in operands}
    for index, (column, scale, shift) in zip(ready, operands, strict=True):
        table = frontier.nodes[index].function
        if scale and table is not None:
            for a, b in ranges[column]:
                cuts[column] += knots_between(table, *sorted((scale * a + shift, scale * b + shift)))
    least = min(cuts.values())
    return [index for index, operand in zip(ready, operands, strict=True) if cuts[operand.column] <= 2 * least]


def knots_between(table: Table | Floor, low: mpq, high: mpq) -> int:
    """The number of knots strictly between two numbers."""
    if isinstance(table, Floor):
        return max(0, int(-table(-high) - table(low)) - 1)
    return max(0, bisect_left(table.lists.knots, high) - bisect_right(table.lists.knots, low))
