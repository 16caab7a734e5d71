"""The proof that a case has no solution, for a continuous function on a bounded box: a tree of smaller regions.

A region is a closed range for each input and for each unit's argument. It is closed only if it has no solution.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import Any, cast

import numpy as np
from gmpy2 import mpq

from exactcomp.certificates.case import CaseFunction, rules_out, weighted_sum
from exactcomp.certificates.certificate import require
from exactcomp.certificates.layers import HUGE, TINY, DualBounds, Indices, LayeredFunction, rounded
from exactcomp.certificates.region import Multipliers, number_in
from exactcomp.certificates.rows import add_to, extent
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats, Table

Step = Sequence[Any]
Cut = tuple[int, int, mpq]
"""An input, or the argument of a unit, is at least (side 1) or at most (side −1) a level."""
Ranges = dict[int, tuple[mpq, mpq]]

# These two belong to the format: with lower values, a stored certificate might be rejected.
CLIPPING_ROUNDS = 4
SPARE_HALVINGS = 8  # below a step "bound" that fails, since the search may have rounded a choice of slopes otherwise
# So many floats for each batch of regions stay in a processor's cache.
BATCH_FLOATS = 3_000_000


class BoxTree:
    """Steps in preorder. Each node has the `cuts` that lead to it, as a linked list."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.children: list[list[int]] = [[] for _ in steps]
        self.cuts: list[tuple[Cut | None, int]] = []
        waiting: list[tuple[Cut | None, int]] = [(None, -1)]
        for node, (name, *details) in checked(enumerate(steps), 1024):
            require(bool(waiting), "the proof goes on after its last region")
            require(name in ("halve", "split", "bound", "exact"), "a step is unknown")
            self.cuts.append(waiting.pop())
            if node:
                self.children[self.cuts[node][1]].append(node)
            if name in ("halve", "split"):
                index, level = details
                require(type(index) is int and index >= 0, "a step names no input or unit")
                waiting += [
                    ((index if name == "split" else -2 - index, side, number_in(level)), node) for side in (1, -1)
                ]
        require(not waiting, "the proof leaves a region open")

    def path(self, node: int) -> Iterator[Cut]:
        while node > 0:
            cut, node = self.cuts[node]
            if cut:
                yield cut


class BoxChecker:
    """Checks trees for one case."""

    def __init__(self, function: CaseFunction) -> None:
        self.function = function
        margins = function.margins
        self.layered = LayeredFunction(function)
        self.margins = self.layered.block(margins)
        self.column = self.layered.column
        self.size = len(function.inputs)

    def check(self, steps: Sequence[Step]) -> None:
        tree = BoxTree(steps)
        for node, low, high in self.open_leaves(tree, SPARE_HALVINGS):
            name, *details = steps[node]
            require(name == "exact", "a region may hold a counterexample")
            ranges = self.exact_ranges(low, high, tree.path(node))
            require(ranges is None or self.refutes(ranges, *details), "some multipliers do not prove their claim")

    def open_leaves(self, tree: BoxTree, spare: int) -> Iterator[tuple[int, Floats, Floats]]:
        """Each leaf, with its ranges, that bounds in floats do not close. It may be halved `spare` more times first."""
        root = np.full((2, len(self.column)), [[-inf], [inf]])
        for column, key in enumerate(self.function.inputs):
            root[:, column] = list(map(rounded, self.function.box[key], (-inf, inf)))
        knots = max((len(layer.knots) for layer in self.layered.layers.values()), default=0)
        batch = 1 + BATCH_FLOATS // (len(self.column) * max(self.layered.widths) * (knots + 2))
        stack = [(0, spare, root)]
        while stack:
            checkpoint()
            regions = stack[-batch:]
            del stack[-batch:]
            ranges = np.array([ends for _, _, ends in regions])
            is_open, inputs = self.tighten(ranges[:, 0], ranges[:, 1], [tree.steps[node] for node, _, _ in regions])
            for place in np.flatnonzero(is_open).tolist():
                node, left, _ = regions[place]
                ends = ranges[place]
                if tree.children[node]:
                    stack += [(child, spare, self.cut(ends, tree.cuts[child][0])) for child in tree.children[node]]
                elif left and tree.steps[node][0] == "bound" and np.isfinite(middle := ends[:, inputs[place]].mean()):
                    cuts = [(self.function.inputs[inputs[place]], side, mpq(float(middle))) for side in (-1, 1)]
                    stack += [(node, left - 1, self.cut(ends, cut)) for cut in cuts]
                else:
                    yield node, ends[0], ends[1]

    def cut(self, ends: Floats, cut: Cut | None) -> Floats:
        """The ranges on one side of a cut."""
        ends = ends.copy()
        if cut:
            key, side, level = cut
            place = int(side < 0), self.column[key]
            ends[place] = side * max(side * ends[place], side * rounded(level, -side * inf))
        return ends

    @np.errstate(all="ignore")
    def tighten(self, low: Floats, high: Floats, steps: Sequence[Step]) -> tuple[Indices, Indices]:
        """Shrink regions in place to where solutions may be. Return which may have one, and an input to halve."""
        bounds = DualBounds(self.layered, low, high)
        _, greatest, magnitudes = bounds.intervals(self.margins)
        pairs = np.nonzero(np.ones(greatest.shape))
        parallel, _ = bounds.upper(self.margins, pairs, 1, magnitudes, is_parallel=True)
        tops, gradients = bounds.upper(self.margins, pairs, 1, magnitudes)
        tops = tops.reshape(greatest.shape)
        is_closed = np.fmin.reduce(np.hstack([greatest, parallel.reshape(tops.shape), tops]), axis=1) < 0
        if hinted := [place for place, step in enumerate(steps) if step[0] == "bound" and step[1:]]:
            given = np.full((len(hinted), len(self.column)), nan)
            for multipliers, place in zip(given, hinted, strict=True):
                for unit, text in steps[place][1].items():
                    multipliers[self.column[int(unit)]] = to_float(number_in(text))
            pairs = np.array(hinted), np.full(len(hinted), len(self.margins.biases) - 1)
            is_closed[hinted] |= bounds.upper(self.margins, pairs, 1, magnitudes, given=given)[0] < 0
        gradients = gradients.reshape(*tops.shape, self.size)
        self._clip(*bounds.box, tops, gradients)
        widest = ((high - low)[:, : self.size] * (abs(gradients).sum(axis=1) + TINY)).argmax(axis=1)
        return ~(is_closed | (low > high).any(axis=1)), widest

    def _clip(self, low: Floats, high: Floats, tops: Floats, gradients: Floats) -> None:
        """Shrink boxes to where the linear bound on each margin is at least 0."""
        eps = self.layered.eps
        corners = np.where(gradients > 0, high[:, None], low[:, None])
        for row in [*range(-1, tops.shape[1] - 1)] * CLIPPING_ROUNDS:
            gradient = gradients[:, row]
            corner = np.where(gradient > 0, high, low)
            fall = np.vecdot(abs(gradient), abs(corner - corners[:, row]))
            room = tops[:, row] + eps * abs(tops[:, row]) - (1 - eps) * np.where(fall < HUGE, fall, 0) + TINY
            # A negative room gives an empty box, or at least leaves no solution to lose.
            end = corner - room[:, None] / gradient
            np.fmax(low, np.nextafter(end, -inf), out=low, where=gradient > 0)
            np.fmin(high, np.nextafter(end, inf), out=high, where=gradient < 0)

    def exact_ranges(self, low: Floats, high: Floats, cuts: Iterator[Cut]) -> Ranges | None:
        """The ranges in rationals, or None if one is empty. The cuts and interval arithmetic undo some rounding."""
        known = {key: [float(low[column]), float(high[column])] for key, column in self.column.items()}
        for key, side, level in cuts:
            known[key][side < 0] = (max if side > 0 else min)(known[key][side < 0], level)
        values = self.function.box.copy()
        ranges = Ranges()
        for key in checked([*self.function.inputs, *self.function.units], 16):
            least, greatest = values[key] if key < 0 else extent(self.function.units[key].argument, values)
            ranges[key] = values[key] = mpq(max(least, known[key][0])), mpq(min(greatest, known[key][1]))
            if ranges[key][0] > ranges[key][1]:
                return None
            if key >= 0:
                heights = [value for _, value in self.corners(key, ranges)]
                values[key] = min(heights), max(heights)
        return ranges

    def corners(self, unit: int, ranges: Ranges) -> list[tuple[mpq, mpq]]:
        """The corners of a unit's graph over its range, from left to right."""
        table = cast(Table, self.function.units[unit].rule)
        knots = table.lists.knots
        low, high = ranges[unit]
        return [(z, table(z)) for z in (low, *knots[bisect_right(knots, low) : bisect_left(knots, high)], high)]

    def refutes(self, ranges: Ranges, weights: Multipliers, multipliers: Multipliers) -> bool:
        """Whether the bound of `layers`, in rationals, rules out a weighted sum of the constraints.

        A unit without a multiplier gets its adjoint times its slope at the middle of its range.
        """
        inequality = weighted_sum(self.function.inequalities, weights)
        adjoints = inequality[0].copy()
        bound = mpq(0)
        for number, unit in checked(reversed(self.function.units.items()), 16):
            adjoint = adjoints.pop(number, 0)
            slope, _ = cast(Table, unit.rule).line_at(sum(ranges[number]) / 2)
            multiplier = number_in(multipliers[str(number)]) if str(number) in multipliers else adjoint * slope
            bound += max(adjoint * value - multiplier * z for z, value in self.corners(number, ranges))
            add_to(adjoints, multiplier, unit.argument if multiplier else {})
        return rules_out(inequality, bound + extent(adjoints, self.function.box | ranges)[1])
