"""The merging walk: the order of its steps, and the loop that every question shares."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import Budget, checkpoint
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floor
from exactcomp.engines.line.circuit import Circuit
from exactcomp.engines.line.crossing import Crossing, cross
from exactcomp.engines.line.frontier import Frontier, Step

# Up to this many segments, and beyond this many columns, all ready nodes fire together.
FEW_SEGMENTS = 8
MANY_COLUMNS = 16
SAMPLED_SEGMENTS = 24
CROWDED_SEGMENTS = 40
REMEMBERED_STEPS = 256


class Walk:
    """The steps through a circuit, chosen as the segments first reach them.

    `on_crowding` is called once, when segments first fail to merge; it may raise to start over.
    """

    def __init__(
        self,
        circuit: Circuit,
        interval: tuple[mpq, mpq],
        budget: Budget,
        *,
        late: bool = False,
        on_crowding: Callable[[], None] | None = None,
    ) -> None:
        self.circuit = circuit
        self.interval = interval
        self.budget = budget
        self.on_crowding = on_crowding
        self.frontier = Frontier(circuit, late=late)
        start = self.frontier.start()
        self.steps = [start] if start.contributions or start.columns != (((0, 1),),) else []
        self.domain = RationalArray.of(interval).reshape(1, 2, 1)
        self._remembered: dict[object, Crossing] = {}

    def __iter__(self) -> Iterator[tuple[Step, Crossing]]:
        """All the steps, starting from the domain as one segment."""
        segments = self.domain
        level = 0
        while (step := self.step_at(level, segments)) is not None:
            crossing = self.cross(segments, step, self.budget.max_pieces)
            self.budget.report(f"layer {step.depth}: {crossing.segments.entries.shape[2]:,} segments")
            yield step, crossing
            segments = crossing.segments
            level = level + 1

    def step_at(self, level: int, segments: RationalArray) -> Step | None:
        """The step after `level` others, or None at the end."""
        if level == len(self.steps):
            if not self.frontier.ready:
                return None
            if self.on_crowding is not None and segments.entries.shape[2] > CROWDED_SEGMENTS:
                on_crowding = self.on_crowding
                self.on_crowding = None
                on_crowding()
            self.steps.append(self.frontier.fire(self._cheapest(segments)))
        return self.steps[level]

    def cross(self, segments: RationalArray, step: Step, max_cost: int | None) -> Crossing:
        """As `cross`, but a few segments that meet the same step again get the same crossing."""
        checkpoint()
        if len(self.steps) < 8 or segments.entries.size > 64:
            return cross(segments, step, max_cost)
        segments = segments.reduced()
        key = (
            step.lookups,
            step.products,
            step.columns,
            len(segments),
            segments.unit,
            *segments.entries.ravel().tolist(),
        )
        crossing = self._remembered.get(key)
        if crossing is None:
            if len(self._remembered) >= REMEMBERED_STEPS:
                self._remembered.clear()
            crossing = cross(segments, step, max_cost)
            if len(crossing.parents) <= 1000:
                self._remembered[key] = crossing
        return crossing

    def _cheapest(self, segments: RationalArray) -> list[int]:
        """The ready nodes on the columns that are cut least, so that a branch that has run ahead waits."""
        ready = self.frontier.ready
        count = segments.entries.shape[2]
        if len(ready) == 1 or count <= FEW_SEGMENTS or not 1 < len(segments) <= MANY_COLUMNS:
            return ready
        sample = segments[:, :, np.linspace(0, count - 1, min(count, SAMPLED_SEGMENTS)).astype(np.intp)].big().tolist()
        readings = [self.frontier.reading(2 * index) for index in ready]
        counts = {reading.column: 0 for reading in readings}
        for index, (column, scale, shift) in zip(ready, readings, strict=True):
            table = self.circuit.nodes[index].table
            for a, b in zip(*sample[column], strict=True):
                low, high = sorted((scale * a + shift, scale * b + shift))
                if isinstance(table, Floor):
                    counts[column] += max(0, int(-table(-high) - table(low)) - 1)
                elif table is not None:
                    counts[column] += max(
                        0, bisect_left(table.lists.knots, high) - bisect_right(table.lists.knots, low)
                    )
        least = min(counts.values())
        return [index for index, reading in zip(ready, readings, strict=True) if counts[reading.column] <= 2 * least]
