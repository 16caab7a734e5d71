"""The bulk of a long branch and bound: thousands of boxes halved at a time, in float intervals.

A step does for arrays of boxes what `BranchAndBound._examine` does for one. It halves the best boxes, bounds the halves
by Taylor models, the natural extension and the mean-value form, and drops those whose bound does not exceed the
*incumbent*, the best value met at a point. Boxes are rounded outward and points are kept inside the domain, so both
bounds are rigorous. NaN means "no bound", and `np.fmin` then keeps the earlier one. Boxes on which floats make no
progress, for rounding or for a jump, go back to the search in rationals.
"""

import math
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.rational_array import Indices, Mask
from exactcomp.core.table import Floats
from exactcomp.engines.enclosure.batches import Batch, BatchEvaluator
from exactcomp.engines.enclosure.objective import NodeObjective, OpenBox
from exactcomp.engines.enclosure.taylor import TaylorEvaluator
from exactcomp.engines.enclosure.tuning import FEW_JUMPS, INPUTS_FOR_MODELS, MAX_CANDIDATES, MAX_STEP_WORK
from exactcomp.intervals.floats import ROUNDING, SMALLEST, above, below
from exactcomp.intervals.rational import End


class _Boxes(NamedTuple):
    """Boxes as columns, each with an upper bound, the axis to halve and the exact part from which it came.

    The axis is −1 if floats cannot go on. `earlier` is the upper bound of `age` halvings ago.
    """

    low: Floats
    high: Floats
    upper: Floats
    axis: Indices
    origin: Indices
    earlier: Floats
    age: Indices

    def chosen(self, which: Mask | Indices) -> "_Boxes":
        return _Boxes._make(array[..., which] for array in self)

    def joined(self, other: "_Boxes") -> "_Boxes":
        return _Boxes(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))

    def halved(self) -> "_Boxes":
        columns = np.arange(len(self.axis))
        both = self.joined(self)
        middle = self.low[self.axis, columns] / 2 + self.high[self.axis, columns] / 2
        both.high[self.axis, columns] = both.low[self.axis, columns + len(columns)] = middle
        return both

    def aged(self, incumbent: float, period: int) -> tuple["_Boxes", Mask]:
        """The boxes one halving older, and those whose gap to the incumbent did not fall to a fifth in a period."""
        is_due = self.age >= period
        older = self._replace(earlier=np.where(is_due, self.upper, self.earlier), age=~is_due * (self.age + 1))
        return older, is_due & (self.upper - incumbent > (self.earlier - incumbent) / 5)


class FloatStep(NamedTuple):
    """A value reached at a point, and the boxes that floats cannot settle, each with its upper bound."""

    lower: End
    point: Point
    returned: list[tuple[OpenBox, End]]
    work: int


class FloatQueue:
    """The waiting boxes of one objective. Once it `is_limited_by_rounding`, it should be given no new ones."""

    def __init__(self, objective: NodeObjective, whole: Box) -> None:
        self.objective = objective
        self.upper = -math.inf
        self.is_limited_by_rounding = False
        first, last = zip(*whole, strict=True)
        # The greatest box of floats inside the domain. Every point that is tried lies in it.
        self._inner = above(first)[:, None], below(last)[:, None]
        self._sizes = (above(last) - below(first))[:, None]
        # An input that the objective does not read has the relative width 0, and so is never halved.
        self._sizes[sorted(set(range(len(whole))) - set(objective.value.inputs))] = np.inf
        self._origins: list[OpenBox] = []
        self._new: list[End] = []
        self._boxes: _Boxes | None = None
        circuit = objective.circuit
        node = objective.node
        self._at_points = BatchEvaluator(circuit, [node])
        self._on_boxes = BatchEvaluator(circuit, [node], objective.gradient)
        suits_models = circuit.input_size in INPUTS_FOR_MODELS and not objective.value.jump_arguments
        self._models = TaylorEvaluator(circuit, node) if suits_models else None
        evaluators: list[BatchEvaluator | TaylorEvaluator] = [self._at_points, self._on_boxes]
        evaluators += [self._models] if self._models else []
        # The work for one box and for one step, in the units of `tuning`.
        self._cost = 6 + (sum(evaluator.cost for evaluator in evaluators) + 6 * len(whole)) // 8
        self._overhead = 150 * (sum(evaluator.overhead for evaluator in evaluators) + 10)

    @staticmethod
    def suits(whole: Box) -> bool:
        """Whether floats can tell the points of the box apart."""
        return all(
            max(-low, high) < min(2**30 * (high - low), 2**300) and high - low > 2.0**-300 for low, high in whole
        )

    @property
    def floats_held(self) -> int:
        return 0 if self._boxes is None else self._boxes.low.size

    def add(self, part: OpenBox, upper: End) -> None:
        self._origins.append(part)
        self._new.append(upper)
        self.upper = max(self.upper, float(above([upper])[0]))

    def step(self, lower: End, enough: End) -> FloatStep:
        """Halve the best boxes of those whose bound is above `enough`; those below `lower` are dropped."""
        boxes, waiting = self._take(below([enough])[0], max(MAX_STEP_WORK // self._cost // 2, 8))
        work = 2 * len(boxes.upper) * self._cost + self._overhead + waiting.low.size // 20
        with np.errstate(all="ignore"):
            boxes = boxes.halved()
            incumbent = below([lower])[0]
            boxes, candidates = self._by_models(boxes, incumbent)
            batch = self._on_boxes(boxes.low, boxes.high)
            boxes, centres, gains = self._on_faces(boxes, batch)
            points = np.hstack([centres, candidates])
            (least,), (most,), _ = self._at_points(points, points)
            reached = np.nan_to_num(least, nan=-np.inf)
            incumbent = max(incumbent, reached.max())
            count = len(boxes.upper)
            by_mean_value = most[:count] + gains + (np.abs(most[:count]) + gains) * (len(centres) + 4) * ROUNDING
            boxes = boxes._replace(upper=np.fmin(boxes.upper, by_mean_value))
            # Halving cannot help where the rounding error at a point is a quarter of the gap.
            is_noisy = 4 * (most - least)[:count] > boxes.upper - incumbent
            boxes, is_stalled = boxes.aged(incumbent, 2 * len(self.objective.value.inputs))
        # A box on a few jumps whose bound has stalled goes back too, since only rationals can split it into cases.
        is_stuck = (boxes.axis < 0) | is_noisy | (is_stalled & (batch.jumps > 0) & (batch.jumps <= FEW_JUMPS))
        is_open = boxes.upper > incumbent
        self.is_limited_by_rounding |= bool(
            (is_noisy & (boxes.upper == boxes.upper.max(initial=-np.inf)) & is_open).any()
        )
        self._boxes = waiting.joined(boxes.chosen(is_open & ~is_stuck))
        self.upper = float(self._boxes.upper.max(initial=-np.inf))
        best = reached.argmax()
        value = mpq(least[best]) if np.isfinite(least[best]) else -math.inf
        return FloatStep(value, tuple(map(mpq, points[:, best])), self._exact(boxes.chosen(is_open & is_stuck)), work)

    def _take(self, enough: float, most: int) -> tuple[_Boxes, _Boxes]:
        """The boxes to halve, which are about the best quarter and at most `most`, and those that go on waiting."""
        boxes = self._boxes
        if self._new:
            parts = self._origins[-len(self._new) :]
            low = np.array([below(side[0] for side in part.box) for part in parts]).T
            high = np.array([above(side[1] for side in part.box) for part in parts]).T
            origins = np.arange(len(self._origins) - len(parts), len(self._origins))
            upper = above(self._new)
            axes = np.array([part.axis for part in parts])
            new = _Boxes(low, high, upper, axes, origins, upper, 0 * axes)
            boxes = new if boxes is None else boxes.joined(new)
            self._new = []
        assert boxes is not None
        count = max(min(most, max(len(boxes.upper) // 4, 128), int((boxes.upper > enough).sum())), 1)
        order = np.argpartition(-boxes.upper, count - 1)
        return boxes.chosen(order[:count]), boxes.chosen(order[count:])

    def _by_models(self, boxes: _Boxes, incumbent: float) -> tuple[_Boxes, Floats]:
        """The boxes that Taylor models leave above the lower bound, and at least one point worth trying."""
        candidates = boxes.high[:, :1] / 2 + boxes.low[:, :1] / 2
        if self._models is not None:
            upper, maximizers = self._models(boxes.low, boxes.high).maximum(incumbent)
            boxes = boxes._replace(upper=np.fmin(boxes.upper, upper)).chosen(~(upper <= incumbent))
            candidates = np.hstack([candidates, maximizers[:, np.argsort(-upper)[:MAX_CANDIDATES]]])
        return boxes, np.clip(np.nan_to_num(candidates), *self._inner)

    def _on_faces(self, boxes: _Boxes, batch: Batch) -> tuple[_Boxes, Floats, Floats]:
        """The monotonicity test and the mean-value form: each box's face, a centre, and the most to gain from it.

        Row 0 of the batch encloses the objective, and the other rows its gradient. A face stays one float thick, so
        that it holds the exact face.
        """
        is_smooth = (batch.jumps == 0) & np.isfinite(batch.high).all(axis=0)
        least = np.where(is_smooth, batch.low[1:], np.nan)
        most = np.where(is_smooth, batch.high[1:], np.nan)
        low = np.where(least >= 0, np.maximum(np.nextafter(boxes.high, -np.inf), boxes.low), boxes.low)
        high = np.where((most <= 0) & (least < 0), np.minimum(np.nextafter(low, np.inf), boxes.high), boxes.high)
        # Baumann's centre where the slope changes sign; else one off the diagonals, where kinks tend to lie.
        off_diagonal = 0.45 + np.arange(len(low))[:, None] % 5 / 41
        share = np.where((least < 0) & (most > 0), most / (most - least), off_diagonal)
        centres = np.clip(np.clip(low + (high - low) * share, low, high), *self._inner)
        gains = np.maximum(np.maximum(most * (high - centres), least * (low - centres)), 0)
        total = np.where(((low <= centres) & (centres <= high)).all(axis=0), gains.sum(axis=0) + SMALLEST, np.nan)
        can_halve = high - low > 8 * ROUNDING * np.maximum(-low, high) + SMALLEST
        priority = np.where(is_smooth, gains, (high - low) / self._sizes) * can_halve
        axis = np.where((priority > 0).any(axis=0) & np.isfinite(batch.high[0]), priority.argmax(axis=0), -1)
        upper = np.fmin(boxes.upper, batch.high[0])
        return boxes._replace(low=low, high=high, upper=upper, axis=axis), centres, total

    def _exact(self, boxes: _Boxes) -> list[tuple[OpenBox, End]]:
        """The boxes cut back to the parts from which they came; rounding had made them a little larger."""
        parts = []
        for low, high, upper, origin in zip(boxes.low.T, boxes.high.T, boxes.upper, boxes.origin, strict=True):
            part = self._origins[origin]
            box = tuple(
                (max(mpq(a), first), min(mpq(b), last)) for a, b, (first, last) in zip(low, high, part.box, strict=True)
            )
            if all(a < b or (a == b and part.constraints is not None) for a, b in box):
                parts.append((part._replace(box=box), mpq(upper) if np.isfinite(upper) else math.inf))
        return parts
