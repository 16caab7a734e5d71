"""The greatest value or slope, by branch and bound.

While the segments are few this is the plain walk. When they are many, each gets an upper bound by interval arithmetic,
and those that cannot beat the *incumbent*, the best score found so far, are pruned. A beam search, which follows only
the segments with the highest bounds and leaves the rest for later, finds a good one early. A step that would exceed
the budget is taken for half of the segments at a time. If the budget ends, the segments that wait give the upper bound.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.budget import Exhausted
from exactcomp.core.numbers import ONE, to_float
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.core.table import ABS, Floats
from exactcomp.engines.line.frontier import Operand, WalkStep
from exactcomp.engines.line.outcome import Failure, failed_for, required
from exactcomp.engines.line.preimages import Preimages, undominated_slopes, undominated_values
from exactcomp.engines.line.transition import Transition, propagate
from exactcomp.engines.line.tuning import BEAM_GROWTH, BEAM_WIDTH, BISECTIONS, ONE_PIECE_COST, PRUNE_ABOVE, STEP_SHARE
from exactcomp.engines.line.walk import SegmentWalk


class Incumbent(NamedTuple):
    """A score that is reached, on the piece from `start` to `end`; a greatest value is reached at `start`."""

    score: mpq
    start: mpq
    end: mpq


class SearchResult(NamedTuple):
    """The incumbent, and a bound on the scores of the subproblems left open, which is −∞ if none can beat it."""

    best: Incumbent
    open_bound: float


class Score(ABC):
    """What is maximised. `undominated` picks the preimages of each segment that may still be best."""

    undominated: Callable[[Preimages], Indices]

    def estimate(self, best: Incumbent) -> float:
        """The result that a score stands for, to show as progress."""
        return to_float(best.score)

    @abstractmethod
    def best(self, preimages: Preimages) -> Incumbent:
        """The best of preimages that have finished the walk."""

    @abstractmethod
    def bounds(self, preimages: Preimages, segments: RationalArray, steps: Sequence[WalkStep]) -> Floats:
        """For each preimage, a bound on the scores that it can reach through the remaining steps."""


class ValueScore(Score):
    """The greatest value of one output."""

    undominated = staticmethod(undominated_values)

    def best(self, preimages: Preimages) -> Incumbent:
        assert preimages.values is not None
        end, preimage = divmod(int(preimages.values.entries[0].argmax()), len(preimages.segments))
        return Incumbent(
            preimages.values.item((0, end, preimage)),
            preimages.xs.item((end, preimage)),
            preimages.xs.item((1 - end, preimage)),
        )

    def bounds(self, preimages: Preimages, segments: RationalArray, steps: Sequence[WalkStep]) -> Floats:
        from exactcomp.engines.line.upper_bounds import value_bounds  # loads interval code that few walks need

        return value_bounds(preimages, segments, steps)


class SlopeScore(Score):
    """The greatest norm of the outputs' slopes; for the norm "2", its square."""

    undominated = staticmethod(undominated_slopes)

    def __init__(self, norm: str) -> None:
        self.norm = norm

    def estimate(self, best: Incumbent) -> float:
        return math.sqrt(to_float(best.score)) if self.norm == "2" else to_float(best.score)

    def best(self, preimages: Preimages) -> Incumbent:
        assert preimages.values is not None
        slopes = np.abs(preimages.values.difference().big() / preimages.xs.difference().big())
        scores = slopes.max(axis=0) if self.norm == "inf" else (slopes ** int(self.norm)).sum(axis=0)
        preimage = int(scores.argmax())
        return Incumbent(scores[preimage], preimages.xs.item((0, preimage)), preimages.xs.item((1, preimage)))

    def bounds(self, preimages: Preimages, segments: RationalArray, steps: Sequence[WalkStep]) -> Floats:
        from exactcomp.engines.line.upper_bounds import slope_bounds

        return slope_bounds(preimages, segments, steps, self.norm)


class _Subproblem(NamedTuple):
    """Segments after `level` steps, with an upper `bound` on their scores. `is_beam` marks those of the beam search."""

    level: int
    segments: RationalArray
    preimages: Preimages
    bound: float = math.inf
    is_beam: bool = False

    @property
    def size(self) -> int:
        return int(self.segments.entries.shape[2])

    def part(self, chosen: Indices) -> "_Subproblem":
        return self._replace(segments=self.segments[..., chosen], preimages=self.preimages.within(chosen, self.size))

    def middle(self) -> "_Subproblem":
        return self.part(np.array([self.size // 2]))


def _bisected(subproblem: _Subproblem) -> _Subproblem:
    """A subproblem of one segment, cut in two by a step with one kink, unless it is a point."""
    starts, ends = subproblem.segments[..., 0].transposed().tolist()
    moving = next((column for column, start in enumerate(starts) if start != ends[column]), None)
    if moving is None:
        return subproblem
    kink = ABS, Operand(moving, ONE, -(starts[moving] + ends[moving]) / 2)
    same_columns = tuple(((column, ONE),) for column in range(len(starts)))
    transition = required(propagate(subproblem.segments, WalkStep((kink,), (), same_columns, (), 0), None))
    return subproblem._replace(
        segments=transition.segments, preimages=subproblem.preimages.advanced(transition, _keep_all)
    )


def _keep_all(preimages: Preimages) -> Indices:
    return np.arange(len(preimages.segments))


class SegmentSearch:
    """Depth-first branch and bound over sets of segments, the most promising first."""

    def __init__(self, walk: SegmentWalk, score: Score) -> None:
        self.walk = walk
        self.score = score
        self.budget = walk.budget
        self.found: Incumbent | None = None
        self.stack = [_Subproblem(0, walk.domain, Preimages.of_domain(walk.domain))]
        # Work counts toward the budget only once a step was too large to take whole. Until then this is a plain walk.
        self.spent: int | None = None

    def run(self) -> SearchResult | Failure:
        """Search until all is settled or the budget ends. When time or memory is used up, the incumbent is kept."""
        try:
            return self._run()
        except Exhausted:
            if self.found is None:
                raise
            return SearchResult(self.found, math.inf)

    def _run(self) -> SearchResult | Failure:
        while self.stack and not self.budget.expired and (self.spent or 0) <= self.budget.max_pieces:
            if not self._expand(self.stack.pop()) or self.walk.failure:
                break
        if self.stack:
            self._dive(self.stack[-1])
        if self.walk.failure:
            return self.walk.failure
        assert self.found is not None
        bounds = [each.bound if each.bound < math.inf else self._bounds(each).max() for each in self.stack]
        return SearchResult(self.found, max(map(float, filter(self._beats, bounds)), default=-math.inf))

    def _beats(self, bound: float) -> bool:
        return self.found is None or bool(float(bound) > self.found.score)

    def _expand(self, subproblem: _Subproblem) -> bool:
        """Take one step with the subproblem, or split it if that costs too much. False if neither is possible."""
        step = self.walk.step_at(subproblem.level, subproblem.segments)
        if step is None:
            self._record(subproblem)
            return True
        if not self._beats(subproblem.bound):
            return True
        max_cost = self.budget.max_pieces // (1 if subproblem.size == 1 else STEP_SHARE)
        transition = self.walk.propagate(subproblem.segments, step, max_cost)
        if isinstance(transition, Failure):
            if transition.reason == "limit":
                return self._split(subproblem)
            self.walk.failure = transition
            return False
        if self.spent is not None:
            self.spent += transition.cost
        reached = "" if self.found is None else f"; best so far {self.score.estimate(self.found):.7g}"
        self.budget.report(f"layer {step.depth}: {subproblem.size:,} segments{reached}")
        subproblem = self._advanced(subproblem, step, transition)
        if self.walk.step_at(subproblem.level, subproblem.segments) is None:
            self._record(subproblem)
        elif subproblem.size > (BEAM_GROWTH * BEAM_WIDTH if subproblem.is_beam else PRUNE_ABOVE):
            is_beam = subproblem.is_beam or self.found is None
            parts = self._ranked(subproblem._replace(is_beam=False), BEAM_WIDTH if is_beam else subproblem.size)
            self.stack += [*parts[:-1], *(part._replace(is_beam=is_beam) for part in parts[-1:])]
        else:
            self.stack.append(subproblem)
        return True

    def _split(self, subproblem: _Subproblem) -> bool:
        """Put the two halves of the subproblem on the stack. False if it is one segment that cannot be bisected."""
        self.spent = self.spent or 0
        if subproblem.size == 1:
            self.spent += 1 + self.budget.max_pieces // BISECTIONS
            subproblem = _bisected(subproblem)
        self.stack += self._ranked(subproblem, subproblem.size // 2) if subproblem.size > 1 else [subproblem]
        return subproblem.size > 1

    def _advanced(self, subproblem: _Subproblem, step: WalkStep, transition: Transition) -> _Subproblem:
        preimages = subproblem.preimages.advanced(transition, self.score.undominated)
        if step.contributions:
            preimages = preimages.plus(
                transition.segments, [contribution.operand for contribution in step.contributions]
            )
        return subproblem._replace(level=subproblem.level + 1, segments=transition.segments, preimages=preimages)

    def _record(self, subproblem: _Subproblem) -> None:
        """Update the incumbent from a subproblem at the end of the walk."""
        if self.walk.failure:
            return
        best = self.score.best(subproblem.preimages)
        if self.found is None or best.score > self.found.score:
            self.found = best

    def _dive(self, subproblem: _Subproblem) -> None:
        """Follow a single piece to the end. That is quick, gives an incumbent, and fixes the order of all steps."""
        subproblem = subproblem.middle()
        while (step := self.walk.step_at(subproblem.level, subproblem.segments)) is not None:
            # A short part of the segment meets few knots, however many there are.
            for bisections in range(BISECTIONS + 1):
                max_cost = None if bisections == BISECTIONS else ONE_PIECE_COST << bisections // 4
                transition = self.walk.propagate(subproblem.segments, step, max_cost)
                if not failed_for("limit", transition):
                    break
                subproblem = _bisected(subproblem).middle()
            if isinstance(transition, Failure):
                self.walk.failure = transition
                return
            subproblem = self._advanced(subproblem, step, transition).middle()
        self._record(subproblem)

    def _bounds(self, subproblem: _Subproblem) -> Floats:
        """For each segment, a bound on the scores that it can reach."""
        if self.walk.frontier.ready or self.found is None:
            self._dive(subproblem)
        bounds = np.full(subproblem.size, -np.inf)
        with np.errstate(all="ignore"):
            reach = self.score.bounds(subproblem.preimages, subproblem.segments, self.walk.steps[subproblem.level :])
        np.maximum.at(bounds, subproblem.preimages.segments, np.fmin(reach, np.inf))  # NaN is no bound
        return bounds.clip(max=subproblem.bound)

    def _ranked(self, subproblem: _Subproblem, leaders: int) -> list[_Subproblem]:
        """The segments that may beat the incumbent, as two subproblems: the rest, then the best `leaders`."""
        bounds = self._bounds(subproblem)
        if self.found is None:  # the walk has failed
            return []
        order = (-bounds).argsort(kind="stable")
        order = order[bounds[order] > np.nextafter(to_float(self.found.score), -np.inf)]
        parts = [chosen for chosen in (order[leaders:], order[:leaders]) if len(chosen)]
        return [subproblem.part(chosen)._replace(bound=float(bounds[chosen[0]])) for chosen in parts]
