"""A smooth function of one variable after a piecewise-linear one, such as a ReLU network under a sigmoid.

Bisection would have to trace every kink, so the inner function goes to an exact engine instead.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, ZERO, rational, to_float
from exactcomp.core.program import Builder, Lookup, Product, Program, Smooth, Step
from exactcomp.core.table import Table
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.enclosures import Encloser
from exactcomp.engines.enclosure.evaluation import Evaluator
from exactcomp.engines.enclosure.objective import NodeObjective
from exactcomp.engines.enclosure.search import BranchAndBound
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.engines.enclosure.tuning import FEW_JUMPS, FIRST_BITS, MAX_SLABS, SHORT_WORK
from exactcomp.intervals.rational import (
    ROOT,
    End,
    Interval,
    as_interval,
    as_sympy,
    least_magnitude,
    product,
    rounding,
)


class _Steepest(NamedTuple):
    """Bounds on the inner function's greatest slope, a point where it has the lower one, and its value there."""

    slope: Interval
    point: Point
    value: Interval


def split(program: Program) -> tuple[Program, Program] | None:
    """The inner and the outer function, if the program is of this form."""
    cut = next((place for place, step in enumerate(program.steps) if isinstance(step, Smooth | Product)), 0)
    head = Program(program.input_size, program.steps[:cut], ())
    tail = program.steps[cut:]
    # Bisection splits a few kinks into cases, and may then meet the answer exactly.
    if len(program.outputs) > 1 or _table_count(head.steps) <= FEW_JUMPS or _table_count(tail):
        return None
    read = [*program.outputs, *(value for step in tail for value in (*step.sources, *getattr(step, "others", ())))]
    if len(passed := {value for value in read if value < head.size}) != 1:
        return None
    builder = Builder(1)
    outer = builder.finish(builder.inline(Program(head.size, tail, program.outputs), [0] * head.size))
    return head.selecting(list(passed)), outer


def _table_count(steps: Sequence[Step]) -> int:
    return sum(len(step.sources) for step in steps if isinstance(step, Lookup))


class OutputActivation:
    """Each measure gives None where this method does not apply."""

    def __init__(self, inner: Program, outer: Program, box: Box, budget: Budget) -> None:
        self.inner = inner
        self.box = box
        self.budget = budget
        self.engine: Any = import_module("exactcomp.engines.line" if len(box) == 1 else "exactcomp.engines.cells")
        self.circuit, (self.value,) = build_circuit(outer)
        ((self.slope,),) = jacobian(self.circuit, [self.value])
        self.rounding = rounding(FIRST_BITS + int(1 / budget.tolerance).bit_length())
        self.values = Encloser(inner)
        self.range = self.values(box, 0).ranges[0]
        self.is_smooth = (
            Evaluator(self.circuit, [self.value, self.slope]).on((self.range,), self.rounding).is_continuous
        )

    def _enclose(self, node: int, interval: Interval) -> Interval:
        found: Interval = Evaluator(self.circuit, [node]).on((interval,), self.rounding).values[node]
        return found

    def maximum(self) -> Bounds | None:
        """For a monotone outer function."""
        if not self.is_smooth:
            return None
        least, most = self._enclose(self.slope, self.range)
        if least < 0 < most:
            return None
        sign = ONE if least >= 0 else -ONE
        top = self.engine.maximum(self.inner.then(AffineMap.from_rows(1, [{0: sign}], [ZERO])), self.box, self.budget)
        if top.witness is None:
            return None
        least, most = product((sign, sign), as_interval(top))
        low, high = self._enclose(self.value, (max(least, self.range[0]), min(most, self.range[1])))
        return Bounds(as_sympy(low), as_sympy(high), top.witness)

    def lipschitz(self, norm: str) -> Bounds | None:
        """For a continuous inner function, whose values are cut into slabs.

        On a slab the constant is at most that of the inner function clamped to it times the outer one's there.
        """
        if not self.is_smooth or (first := self._steepest(self.inner, norm)) is None:
            return None
        lower = self._reached(first)
        witness = first.point
        order = count()
        waiting = [self._entry(self.range, first, next(order))]
        while (upper := -waiting[0][0]) > lower * (1 + self.budget.tolerance) and not self.budget.expired:
            if (number := next(order)) > MAX_SLABS:
                break
            *_, (low, high), found = heapq.heappop(waiting)
            if low <= found.value[0] <= high:
                for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
                    heapq.heappush(waiting, self._entry(half, found, next(order)))
                continue
            if (anew := self._steepest(self._clamped(low, high), norm)) is None:
                return Bounds(lower, as_sympy(upper), witness)
            if (reached := self._reached(anew)) > lower:
                lower = reached
                witness = anew.point
            anew = anew._replace(slope=(anew.slope[0], min(anew.slope[1], found.slope[1])))
            heapq.heappush(waiting, self._entry((low, high), anew, number))
            self.budget.report(f"Lipschitz constant: between {to_float(lower):.7g} and {to_float(upper):.7g}")
        return Bounds(lower, as_sympy(max(upper, lower)), witness)

    def _clamped(self, low: mpq, high: mpq) -> Program:
        clamp = Lookup(Table.through([low, high], [low, high]), self.inner.outputs)
        return Program(self.inner.input_size, [*self.inner.steps, clamp], [self.inner.size])

    def _steepest(self, program: Program, norm: str) -> _Steepest | None:
        bounds = self.engine.lipschitz(program, self.box, norm, self.budget)
        if bounds.upper == sympy.oo or bounds.witness is None:
            return None
        # A constant in the 2-norm may be a square root.
        low, high = (
            (rational(end),) * 2 if end.is_Rational else self.rounding.image(ROOT, (rational(end**2),) * 2)
            for end in (bounds.lower, bounds.upper)
        )
        point = tuple(map(rational, bounds.witness))
        return _Steepest((low[0], high[1]), point, self.values(tuple((x, x) for x in point), 0).ranges[0])

    def _reached(self, found: _Steepest) -> mpq:
        return found.slope[0] * least_magnitude(self._enclose(self.slope, found.value))

    def _entry(self, slab: Interval, found: _Steepest, order: int) -> tuple[End, int, Interval, _Steepest]:
        if not found.slope[1]:
            return ZERO, order, slab, found
        signed = [NodeObjective(self.circuit, self.circuit.sum([(self.slope, sign)])) for sign in (ONE, -ONE)]
        search = BranchAndBound(signed, (slab,), replace(self.budget, tolerance=self.budget.tolerance / 4), ZERO)
        search.run("outer slope", SHORT_WORK)
        return -search.upper * found.slope[1], order, slab, found
