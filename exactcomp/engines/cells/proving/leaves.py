"""Closes the leaves that a search left open, as where a bound is attained, by linear programs in rationals.

A leaf must show that a case has no solution in its region, which is a range for each input and each unit's argument;
`ends` has the lower ends in one row and the upper in another. Each unstable unit's graph is replaced by a polygon
around it, for a ReLU the triangle relaxation. If that linear program is infeasible, its multipliers make the step
"exact". Otherwise its solution lies off some unit's graph, since the case has none, and that unit is split at a
breakpoint. There are finitely many breakpoints, and with none left in any range the program is exact, so this ends.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from gmpy2 import mpq

from exactcomp.certificates.boxes import SPARE_HALVINGS, BoxChecker, BoxTree, Cut, Ranges, Step
from exactcomp.certificates.case import CaseFunction, Inequality
from exactcomp.certificates.rows import CONSTANT, Row, add_to, combined, substituted
from exactcomp.core.budget import checked
from exactcomp.core.errors import Error
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.table import Floats, Table
from exactcomp.engines.cells.proving.feasibility import as_text, solve
from exactcomp.engines.cells.proving.tuning import CAUTION, HALVED_INPUTS, SOLVED_UNITS

OPEN: Step = ["exact"]
"""A leaf that is yet to be closed."""
FAILS = "the statement fails although the search found that it holds; please report this as a bug"


class LeafProver:
    """Works on the checker's own regions. It charges more for rounding, so its proofs hold on any computer."""

    def __init__(self, function: CaseFunction) -> None:
        self.function = function
        self.checker = BoxChecker(function)
        self.checker.layered.eps *= CAUTION

    def completed(self, steps: Sequence[Step], *, checks_all: bool) -> Iterator[Step]:
        """The steps, with a proof in place of each leaf that fails. Only `checks_all` tests the "bound" leaves."""
        tree = BoxTree(steps)
        if not checks_all:
            is_needed = [step[0] == "exact" for step in steps]
            for node in reversed(range(len(steps))):
                tree.children[node] = [child for child in tree.children[node] if is_needed[child]]
                is_needed[node] |= bool(tree.children[node])
        left = {node: np.array([low, high]) for node, low, high in self.checker.open_leaves(tree, 0)}
        for node, step in enumerate(steps):
            if (ends := left.pop(node, None)) is None:
                yield ["bound"] if step[0] == "exact" else step
            elif step[0] == "exact" and step is not OPEN and self._is_closed(step, ends, tree.path(node)):
                yield step
            else:
                yield from self._proof(ends, list(tree.path(node)))

    def _is_closed(self, step: Step, ends: Floats, path: Iterator[Cut]) -> bool:
        ranges = self.checker.exact_ranges(ends[0], ends[1], path)
        return ranges is None or self.checker.refutes(ranges, *step[1:])

    def _proof(self, ends: Floats, path: list[Cut]) -> Iterator[Step]:
        """The steps for a region, which has been tightened once."""
        stack = [(ends, path)]
        is_first = True
        while stack:
            ends, path = stack.pop()
            # The first region is known to be open, so a copy is tightened only to find the input to halve.
            low, high = (ends.copy() if is_first else ends)[:, None]
            (is_open,), (widest,) = self.checker.tighten(low, high, [OPEN])
            if not (is_open or is_first):
                yield ["bound"]
                continue
            is_first = False
            step = self._exact_step(ends, path, self._halving(ends, widest, path))
            yield step
            if step[0] != "exact":
                key = step[1] if step[0] == "split" else -2 - step[1]
                cuts = [(key, side, rational(step[2])) for side in (1, -1)]
                stack += [(self.checker.cut(ends, cut), [*path, cut]) for cut in cuts]

    def _halving(self, ends: Floats, widest: int, path: Sequence[Cut]) -> Step | None:
        """The step that halves an input, if that is cheaper than a linear program."""
        layers = self.checker.layered.layers.values()
        unstable = sum(layer.is_unstable(*ends[:, layer.columns]).sum() for layer in layers)
        size = self.checker.size
        middle = float(ends[:, widest].mean())
        if size > HALVED_INPUTS or unstable <= SOLVED_UNITS or len(path) > size * SPARE_HALVINGS:
            return None
        return ["halve", int(widest), repr(middle)] if np.isfinite(middle) else None

    def _exact_step(self, ends: Floats, path: Sequence[Cut], instead: Step | None) -> Step:
        """Close the region with the triangle relaxation, or split on the first unit whose graph its solution misses.

        Interval arithmetic and back-substitution are tried first, and then the step to take `instead`, if there is one.
        """
        ranges = self.checker.exact_ranges(ends[0], ends[1], iter(path))
        if ranges is None:
            return ["exact", {}, {}]
        for index in self.function.others:
            for multipliers in ({key: ZERO for key in self.function.inequalities[index][0] if key >= 0}, {}):
                if self.checker.refutes(ranges, {str(index): "1"}, as_text(multipliers)):
                    return ["exact", {str(index): "1"}, as_text(multipliers)]
        if instead:
            return instead
        program = _Relaxation(self.checker, ranges, {key for key, _, _ in path})
        point, multipliers = solve(program.inequalities, program.box)
        if point is None:
            return ["exact", *map(as_text, program.dual_solution(multipliers))]
        for number, argument in program.arguments.items():
            z = sum((weight * point[key] for key, weight in argument.items()), mpq(0))
            if point[number] != cast(Table, self.function.units[number].rule)(z):
                corners = self.checker.corners(number, ranges)
                return ["split", number, str(corners[len(corners) // 2][0])]
        raise Error(FAILS)


class _Relaxation:
    """A linear program in the inputs and the unstable units' values, whose first inequalities are the case's."""

    def __init__(self, checker: BoxChecker, ranges: Ranges, cut_units: set[int]) -> None:
        self.function = function = checker.function
        self.box = {key: ranges[key] for key in function.inputs} | {CONSTANT: (ONE, ONE)}
        self.arguments: dict[int, Row] = {}  # of the unstable units
        self.slopes: dict[int, mpq] = {}  # of the stable ones
        self.on_arguments: list[tuple[int, mpq]] = []  # for each further inequality, its unit and that weight
        further: list[Inequality] = []
        values: dict[int, Row] = {}
        for number, unit in checked(function.units.items()):
            argument = substituted(unit.argument, values)
            corners = checker.corners(number, ranges)
            low, high = ranges[number]
            # Each band (p, q) keeps p × value + q × argument between its extremes at the corners of the graph.
            bands = [(0, 1)] if number in cut_units or len(corners) > 2 else []
            if len(corners) == 2:
                self.slopes[number], offset = cast(Table, unit.rule).line_at((low + high) / 2)
                values[number] = combined([(self.slopes[number], argument)], {CONSTANT: offset})
            else:
                self.arguments[number] = argument
                self.box[number] = min(value for _, value in corners), max(value for _, value in corners)
                chords = (corners[0], corners[-1]), corners[:2], corners[-2:]
                bands += [(1, (b - d) / (c - a)) for (a, b), (c, d) in chords]
            for on_value, on_argument in bands:
                heights = [on_value * value + on_argument * z for z, value in corners]
                for side, end in ((ONE, min(heights)), (-ONE, max(heights))):
                    row = {number: side * on_value, CONSTANT: -side * end}
                    further.append((combined([(side * on_argument, argument)], row), False))
                    self.on_arguments.append((number, side * on_argument))
        self.inequalities = [(substituted(row, values), strict) for row, strict in function.inequalities] + further

    def dual_solution(self, multipliers: dict[int, mpq]) -> tuple[dict[int, mpq], dict[int, mpq]]:
        """From the multipliers of its inequalities, those of the case's constraints and those of the units.

        The latter are the Lagrange multipliers of `duality`, found in a backward pass. A unit gets its adjoint × its
        slope if it is stable, plus the weight that its bands put on its argument.
        """
        count = len(self.function.inequalities)
        weights = {index: weight for index, weight in multipliers.items() if index < count}
        added = defaultdict[int, mpq](mpq)
        for index in multipliers.keys() - weights.keys():
            number, on_argument = self.on_arguments[index - count]
            added[number] += multipliers[index] * on_argument
        adjoints = combined(((weight, self.function.inequalities[index][0]) for index, weight in weights.items()), {})
        found = {}
        for number, unit in checked(reversed(self.function.units.items()), 16):
            multiplier = adjoints.get(number, 0) * self.slopes.get(number, 0) + added.get(number, 0)
            add_to(adjoints, multiplier, unit.argument)
            if number in added or number in self.arguments:
                found[number] = mpq(multiplier)
        return weights, found
