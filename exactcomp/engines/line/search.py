"""The greatest value or slope: the merging walk, which turns into branch and bound when too little merges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import Exhausted
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, to_float
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.core.table import ABS, Floats
from exactcomp.engines.line.crossing import Crossing, cross
from exactcomp.engines.line.frontier import Reading, Step
from exactcomp.engines.line.members import Members, highest, steepest
from exactcomp.engines.line.walk import Walk

# Above this many segments it pays to bound what they can still reach; the best few then go ahead for a first result.
PRUNE_ABOVE = 2000
SCOUTS = 32
# How often a search may halve a segment that alone meets too many knots, and what a step of a single piece may cost.
HALVINGS = 64
ONE_PIECE_COST = 20_000


class Best(NamedTuple):
    """A score that is reached, on the piece from `start` to `end`; a greatest value is reached at `start`."""

    score: mpq
    start: mpq
    end: mpq


class Objective(ABC):
    survivors: Callable[[Members], Indices]

    def estimate(self, best: Best) -> float:
        """The result that a score stands for, to show as progress."""
        return to_float(best.score)

    @abstractmethod
    def best(self, members: Members) -> Best:
        """The best of members that have finished the walk."""

    @abstractmethod
    def ceilings(self, members: Members, segments: RationalArray, steps: Sequence[Step]) -> Floats:
        """For each member, a bound on the scores that it can reach through the remaining steps."""


class Highest(Objective):
    """The greatest value of one output."""

    survivors = staticmethod(highest)

    def best(self, members: Members) -> Best:
        assert members.values is not None
        end, member = divmod(int(members.values.entries[0].argmax()), len(members.segments))
        return Best(
            members.values.item((0, end, member)), members.xs.item((end, member)), members.xs.item((1 - end, member))
        )

    def ceilings(self, members: Members, segments: RationalArray, steps: Sequence[Step]) -> Floats:
        from exactcomp.engines.line.remainder import value_ceilings  # loads interval code that few walks need

        return value_ceilings(members, segments, steps)


class Steepest(Objective):
    """The greatest norm of the outputs' slopes; for the norm "2", its square."""

    survivors = staticmethod(steepest)

    def __init__(self, norm: str) -> None:
        self.norm = norm

    def estimate(self, best: Best) -> float:
        return math.sqrt(to_float(best.score)) if self.norm == "2" else to_float(best.score)

    def best(self, members: Members) -> Best:
        assert members.values is not None
        slopes = np.abs(members.values.difference().big() / members.xs.difference().big())
        scores = slopes.max(axis=0) if self.norm == "inf" else (slopes ** int(self.norm)).sum(axis=0)
        member = int(scores.argmax())
        return Best(scores[member], members.xs.item((0, member)), members.xs.item((1, member)))

    def ceilings(self, members: Members, segments: RationalArray, steps: Sequence[Step]) -> Floats:
        from exactcomp.engines.line.remainder import slope_ceilings

        return slope_ceilings(members, segments, steps, self.norm)


class _Branch(NamedTuple):
    """Segments that have taken `level` steps. `ceiling` bounds their scores, if that has been worked out."""

    level: int
    segments: RationalArray
    members: Members
    ceiling: float = math.inf
    is_scout: bool = False

    @property
    def size(self) -> int:
        return int(self.segments.entries.shape[2])

    def part(self, chosen: Indices) -> "_Branch":
        return self._replace(segments=self.segments[..., chosen], members=self.members.within(chosen, self.size))

    def middle(self) -> "_Branch":
        return self.part(np.array([self.size // 2]))


def _halved(branch: _Branch) -> _Branch:
    """A branch of one segment, cut in two unless it is a point."""
    starts, ends = branch.segments[..., 0].transposed().tolist()
    moving = next((column for column, start in enumerate(starts) if start != ends[column]), None)
    if moving is None:
        return branch
    kink = ABS, Reading(moving, ONE, -(starts[moving] + ends[moving]) / 2)
    same_columns = tuple(((column, ONE),) for column in range(len(starts)))
    crossing = cross(branch.segments, Step((kink,), (), same_columns, (), 0), None)
    return branch._replace(segments=crossing.segments, members=branch.members.crossed(crossing, _everyone))


def _everyone(members: Members) -> Indices:
    return np.arange(len(members.segments))


class Search:
    """Finds the best score. `run` also gives a bound on the scores that it had to leave unseen, or −∞."""

    def __init__(self, walk: Walk, objective: Objective) -> None:
        self.walk = walk
        self.objective = objective
        self.budget = walk.budget
        self.root = _Branch(0, walk.domain, Members.of_domain(walk.domain))
        self.found: Best | None = None
        self.stack: list[_Branch] = []
        # Work is counted only once a step was too large to take whole; before that the walk is as good as any.
        self.spent: int | None = None

    def run(self) -> tuple[Best, float]:
        try:
            return self._run()
        except Exhausted:
            if self.found is None:
                raise
            return self.found, math.inf

    def _run(self) -> tuple[Best, float]:
        self.stack = [self.root]
        while self.stack and not self.budget.expired and (self.spent or 0) <= self.budget.max_pieces:
            if not self._advance(self.stack.pop()):
                break
        if self.stack:
            self._finish_one_piece(self.stack[-1])
        assert self.found is not None
        ceilings = [b.ceiling if b.ceiling < math.inf else self._ceilings(b).max() for b in self.stack]
        return self.found, max((float(ceiling) for ceiling in ceilings if self._beats(ceiling)), default=-math.inf)

    def _beats(self, ceiling: float) -> bool:
        return self.found is None or bool(float(ceiling) > self.found.score)

    def _advance(self, branch: _Branch) -> bool:
        """Take one step with the branch, or split it. False if even one segment is too much."""
        step = self.walk.step_at(branch.level, branch.segments)
        if step is None:
            self._record(branch)
            return True
        if not self._beats(branch.ceiling):
            return True
        try:
            crossing = self.walk.cross(branch.segments, step, self.budget.max_pieces // (1 if branch.size == 1 else 8))
        except LimitError:
            self.spent = self.spent or 0
            if branch.size == 1:
                self.spent += 1 + self.budget.max_pieces // HALVINGS
                branch = _halved(branch)
            self.stack += self._ranked(branch, branch.size // 2) if branch.size > 1 else [branch]
            return branch.size > 1
        if self.spent is not None:
            self.spent += crossing.cost
        reached = "" if self.found is None else f"; best so far {self.objective.estimate(self.found):.7g}"
        self.budget.report(f"layer {step.depth}: {branch.size:,} segments{reached}")
        branch = self._crossed(branch, step, crossing)
        if self.walk.step_at(branch.level, branch.segments) is None:
            self._record(branch)
        elif branch.size > (8 * SCOUTS if branch.is_scout else PRUNE_ABOVE):
            scouting = branch.is_scout or self.found is None
            parts = self._ranked(branch._replace(is_scout=False), SCOUTS if scouting else branch.size)
            self.stack += [*parts[:-1], *(part._replace(is_scout=scouting) for part in parts[-1:])]
        else:
            self.stack.append(branch)
        return True

    def _crossed(self, branch: _Branch, step: Step, crossing: Crossing) -> _Branch:
        members = branch.members.crossed(crossing, self.objective.survivors)
        if step.contributions:
            members = members.plus(crossing.segments, [contribution.reading for contribution in step.contributions])
        return branch._replace(level=branch.level + 1, segments=crossing.segments, members=members)

    def _record(self, branch: _Branch) -> None:
        best = self.objective.best(branch.members)
        if self.found is None or best.score > self.found.score:
            self.found = best

    def _finish_one_piece(self, branch: _Branch) -> None:
        """Follow a single piece to the end, which is quick whatever the circuit and fixes the order of the steps."""
        branch = branch.middle()
        while (step := self.walk.step_at(branch.level, branch.segments)) is not None:
            # A short part of the segment meets few knots, however many there are.
            for halvings in count():
                try:
                    cost = None if halvings == HALVINGS else ONE_PIECE_COST << halvings // 4
                    crossing = self.walk.cross(branch.segments, step, cost)
                    break
                except LimitError:
                    if halvings == HALVINGS:
                        raise
                    branch = _halved(branch).middle()
            branch = self._crossed(branch, step, crossing).middle()
        self._record(branch)

    def _ceilings(self, branch: _Branch) -> Floats:
        """For each segment, a bound on the scores that it can reach."""
        if self.walk.frontier.ready or self.found is None:
            self._finish_one_piece(branch)
        ceilings = np.full(branch.size, -np.inf)
        with np.errstate(all="ignore"):
            reach = self.objective.ceilings(branch.members, branch.segments, self.walk.steps[branch.level :])
        np.maximum.at(ceilings, branch.members.segments, np.fmin(reach, np.inf))  # NaN is no bound
        return ceilings.clip(max=branch.ceiling)

    def _ranked(self, branch: _Branch, leaders: int) -> list[_Branch]:
        """The segments that can still win, as the rest and then the most promising `leaders`."""
        ceilings = self._ceilings(branch)
        assert self.found is not None
        order = (-ceilings).argsort(kind="stable")
        order = order[ceilings[order] > np.nextafter(to_float(self.found.score), -np.inf)]
        parts = [chosen for chosen in (order[leaders:], order[:leaders]) if len(chosen)]
        return [branch.part(chosen)._replace(ceiling=float(ceilings[chosen[0]])) for chosen in parts]
