"""The bulk of a long search: thousands of boxes halved at a time, in floats."""

import math
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.rational_array import Indices, Mask
from exactcomp.core.table import Floats
from exactcomp.engines.enclosure.batches import Batch, BatchEvaluator
from exactcomp.engines.enclosure.curvature import Quadratic
from exactcomp.engines.enclosure.float_intervals import ROUNDING, SMALLEST, Ends, above, below
from exactcomp.engines.enclosure.intervals import End
from exactcomp.engines.enclosure.linear_forms import FormEvaluator
from exactcomp.engines.enclosure.objective import Objective, Part

MAX_STEP_WORK = 400_000
FEW_JUMPS = 3
# With fewer inputs plain intervals are quick enough; with more, forms cost more than they save.
INPUTS_FOR_FORMS = range(3, 13)


class _Boxes(NamedTuple):
    """Boxes as columns, each with an upper bound, the axis to halve and the exact part from which it came.

    `earlier` is the upper bound of `age` halvings ago.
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


class Step(NamedTuple):
    """A value reached at a point, and the boxes that floats cannot settle, each with its upper bound."""

    lower: End
    point: Point
    returned: list[tuple[Part, End]]
    work: int


class Swarm:
    """The waiting boxes of one objective."""

    def __init__(self, objective: Objective, whole: Box) -> None:
        self.objective, self.upper, self.is_blurred = objective, -math.inf, False
        first, last = zip(*whole, strict=True)
        self._inner = above(first)[:, None], below(last)[:, None]
        self._sizes = (above(last) - below(first))[:, None]
        self._sizes[sorted(set(range(len(whole))) - set(objective.value.inputs))] = np.inf
        self._origins: list[Part] = []
        self._new: list[End] = []
        self._boxes: _Boxes | None = None
        self._evaluators: tuple[BatchEvaluator, BatchEvaluator] | None = None

    @staticmethod
    def suits(whole: Box) -> bool:
        """Whether floats can tell the points of the box apart."""
        return all(
            max(-low, high) < min(2**30 * (high - low), 2**300) and high - low > 2.0**-300 for low, high in whole
        )

    @property
    def floats_held(self) -> int:
        return 0 if self._boxes is None else self._boxes.low.size

    def add(self, part: Part, upper: End) -> None:
        self._origins.append(part)
        self._new.append(upper)
        self.upper = max(self.upper, float(above([upper])[0]))

    def step(self, lower: End, enough: End) -> Step:
        """Halve the best boxes of those whose bound is above `enough`; those below `lower` are dropped."""
        if self._evaluators is None:
            tape, node = self.objective.tape, self.objective.node
            suits_forms = tape.input_size in INPUTS_FOR_FORMS and not self.objective.value.switches
            kind = FormEvaluator if suits_forms else BatchEvaluator
            self._evaluators = BatchEvaluator(tape, [node]), kind(tape, [node], self.objective.gradient)
        at_points, on_boxes = self._evaluators
        cost = 6 + (at_points.cost + on_boxes.cost + 6 * len(self._sizes)) // 8
        boxes, waiting = self._take(below([enough])[0], max(MAX_STEP_WORK // cost // 2, 8))
        with np.errstate(all="ignore"):
            boxes = boxes.halved()
            batch = on_boxes(boxes.low, boxes.high)
            boxes, centres, values, is_stuck = self._bounded(boxes, batch, at_points)
            if batch.forms is not None:
                self._sharpen(boxes, centres, values, batch, below([lower])[0])
            best = int(np.nan_to_num(values[0], nan=-np.inf).argmax())
            floor = np.fmax(below([lower])[0], values[0][best])
            is_blurred = 4 * (values[1] - values[0]) > boxes.upper - floor
            is_due = boxes.age >= 2 * len(self.objective.value.inputs)
            # On a jump or two, a bound that falls no faster than the width may need the split into cases.
            is_stalled = is_due & (boxes.upper - floor > (boxes.earlier - floor) / 5)
            is_stuck |= is_blurred | (is_stalled & (batch.jumps > 0) & (batch.jumps <= FEW_JUMPS))
        boxes = boxes._replace(earlier=np.where(is_due, boxes.upper, boxes.earlier), age=~is_due * (boxes.age + 1))
        is_open = boxes.upper > floor
        self.is_blurred |= bool((is_blurred & (boxes.upper == boxes.upper.max()) & is_open).any())
        self._boxes = waiting.joined(boxes.chosen(is_open & ~is_stuck))
        self.upper = float(self._boxes.upper.max(initial=-np.inf))
        work = len(is_open) * cost + 150 * (at_points.overhead + on_boxes.overhead + 10) + waiting.low.size // 20
        reached = mpq(values[0][best]) if np.isfinite(values[0][best]) else -math.inf
        return Step(reached, tuple(map(mpq, centres[:, best])), self._exact(boxes.chosen(is_open & is_stuck)), work)

    def _take(self, enough: float, most: int) -> tuple[_Boxes, _Boxes]:
        boxes = self._boxes
        if self._new:
            parts = self._origins[-len(self._new) :]
            low = np.array([below(side[0] for side in part.box) for part in parts]).T
            high = np.array([above(side[1] for side in part.box) for part in parts]).T
            origins = np.arange(len(self._origins) - len(parts), len(self._origins))
            upper, axes = above(self._new), np.array([part.axis for part in parts])
            new = _Boxes(low, high, upper, axes, origins, upper, 0 * axes)
            boxes, self._new = new if boxes is None else boxes.joined(new), []
        assert boxes is not None
        count = max(min(most, max(len(boxes.upper) // 4, 128), int((boxes.upper > enough).sum())), 1)
        order = np.argpartition(-boxes.upper, count - 1)
        return boxes.chosen(order[:count]), boxes.chosen(order[count:])

    def _bounded(
        self, boxes: _Boxes, batch: Batch, at_points: BatchEvaluator
    ) -> tuple[_Boxes, Floats, tuple[Floats, Floats], Mask]:
        """The steps of `Search._by_mean_value`. A face stays one float thick, so it holds the exact face."""
        natural, is_smooth = batch.high[0], _is_smooth(batch)
        least, most = np.where(is_smooth, batch.low[1:], np.nan), np.where(is_smooth, batch.high[1:], np.nan)
        low = np.where(least >= 0, np.maximum(np.nextafter(boxes.high, -np.inf), boxes.low), boxes.low)
        high = np.where((most <= 0) & (least < 0), np.minimum(np.nextafter(low, np.inf), boxes.high), boxes.high)
        off_diagonal = 0.45 + np.arange(len(low))[:, None] % 5 / 41
        share = np.where((least < 0) & (most > 0), most / (most - least), off_diagonal)
        centres = np.clip(np.clip(low + (high - low) * share, low, high), *self._inner)
        values = at_points(centres, centres)
        gains = np.maximum(np.maximum(most * (high - centres), least * (low - centres)), 0)
        total = gains.sum(axis=0) + SMALLEST
        by_mean_value = values.high[0] + total + (np.abs(values.high[0]) + total) * (len(low) + 4) * ROUNDING
        by_mean_value[~((low <= centres) & (centres <= high)).all(axis=0)] = np.nan
        upper = np.fmin(boxes.upper, np.fmin(natural, by_mean_value))
        can_halve = high - low > 8 * ROUNDING * np.maximum(-low, high) + SMALLEST
        merit = np.where(is_smooth, gains, (high - low) / self._sizes) * can_halve
        is_stuck = ~(merit > 0).any(axis=0) | np.isnan(natural)
        result = boxes._replace(low=low, high=high, upper=upper, axis=merit.argmax(axis=0))
        return result, centres, (values.low[0], values.high[0]), is_stuck

    def _sharpen(self, boxes: _Boxes, centres: Floats, values: Ends, batch: Batch, lower: float) -> None:
        """Improve the upper bounds, and the points with their values, by the gradient's forms."""
        assert batch.forms is not None and self._evaluators is not None
        is_inside = ((boxes.low <= centres) & (centres <= boxes.high)).all(axis=0)
        which = np.flatnonzero((boxes.upper > lower) & is_inside & _is_smooth(batch))
        low, high, quadratic = boxes.low[:, which], boxes.high[:, which], Quadratic(batch.forms[..., which])
        points = quadratic.summit(centres[:, which], np.maximum(low, self._inner[0]), np.minimum(high, self._inner[1]))
        (least,), (most,) = self._evaluators[0](points, points)[:2]
        boxes.upper[which] = np.fmin(boxes.upper[which], np.nextafter(most + quadratic.gain(points, low, high), np.inf))
        is_higher = least > values[0][which]
        centres[:, which[is_higher]] = points[:, is_higher]
        values[0][which[is_higher]], values[1][which[is_higher]] = least[is_higher], most[is_higher]

    def _exact(self, boxes: _Boxes) -> list[tuple[Part, End]]:
        """The boxes cut back to the parts from which they came; rounding had made them a little larger."""
        parts = []
        for low, high, upper, origin in zip(boxes.low.T, boxes.high.T, boxes.upper, boxes.origin, strict=True):
            part = self._origins[origin]
            box = tuple(
                (max(mpq(a), first), min(mpq(b), last)) for a, b, (first, last) in zip(low, high, part.box, strict=True)
            )
            if all(a < b or (a == b and part.limits is not None) for a, b in box):
                parts.append((part._replace(box=box), mpq(upper) if np.isfinite(upper) else math.inf))
        return parts


def _is_smooth(batch: Batch) -> Mask:
    return np.asarray((batch.jumps == 0) & np.isfinite(batch.high).all(axis=0))
