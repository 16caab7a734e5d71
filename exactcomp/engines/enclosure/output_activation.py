"""g∘N for a smooth g of one variable and a piecewise-linear N, such as a ReLU network under a sigmoid.

Bisection would have to trace every kink of N, so N goes to an exact engine and only g is enclosed. We call N the
network and g the activation. Both questions give None where this method does not apply.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO, rational, to_float
from exactcomp.core.program import Builder, Lookup, Product, Program, Smooth, Step
from exactcomp.core.table import MAX_STEPS, Table
from exactcomp.engines import Answer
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


def maximum(program: Program, box: Box | Domain, budget: Budget, ask: Answer) -> Bounds | None:
    """Bounds on the maximum, if the activation is monotone on the network's range."""
    parts = _split(program, Domain.of(box).box)
    return _OutputActivation(*parts, box, budget, ask).maximum() if parts else None


def lipschitz(program: Program, box: Box | Domain, norm: str, budget: Budget, ask: Answer) -> Bounds | None:
    """Bounds on the Lipschitz constant, if the network is continuous."""
    parts = _split(program, Domain.of(box).box)
    return _OutputActivation(*parts, box, budget, ask).lipschitz(norm) if parts else None


def _split(program: Program, box: Box) -> tuple[Program, Program] | None:
    """The network and the activation, if the program is of this form."""
    cut = next((place for place, step in enumerate(program.steps) if isinstance(step, Smooth | Product)), 0)
    head = Program(program.input_size, program.steps[:cut], ())
    tail = program.steps[cut:]
    # A few kinks are better left to bisection, which splits them into cases and may then meet the answer exactly.
    if len(program.outputs) > 1 or _table_count(head.steps) <= FEW_JUMPS or _table_count(tail):
        return None
    read = [*program.outputs, *(value for step in tail for value in (*step.sources, *getattr(step, "others", ())))]
    if len(passed := {value for value in read if value < head.size}) != 1 or _has_too_many_steps(head, box):
        return None
    builder = Builder(1)
    activation = builder.finish(builder.inline(Program(head.size, tail, program.outputs), [0] * head.size))
    return head.selecting(list(passed)), activation


def _table_count(steps: Sequence[Step]) -> int:
    return sum(len(step.sources) for step in steps if isinstance(step, Lookup))


def _has_too_many_steps(network: Program, box: Box) -> bool:
    """Whether a floor may have more breakpoints on the box than the exact engines accept."""
    arguments = network.floor_arguments
    ranges = Encloser(network.selecting(arguments))(box, 0).ranges if arguments else []
    return any(high - low >= MAX_STEPS for low, high in ranges)


class _Steepest(NamedTuple):
    """Bounds on the network's greatest slope, a point where it has the lower one, and its value there."""

    slope: Interval
    point: Point
    value: Interval


class _OutputActivation:
    """`value` and `slope` are the nodes of g and g′, and `range` encloses the values of N."""

    def __init__(self, network: Program, activation: Program, box: Box | Domain, budget: Budget, ask: Answer) -> None:
        self.network = network
        self.box = box
        self.budget = budget
        self.ask = ask
        self.circuit, (self.value,) = build_circuit(activation)
        ((self.slope,),) = jacobian(self.circuit, [self.value])
        self.rounding = rounding(FIRST_BITS + int(1 / budget.tolerance).bit_length())
        self.values = Encloser(network)
        self.range = self.values(Domain.of(box).box, 0).ranges[0]
        evaluator = Evaluator(self.circuit, [self.value, self.slope])
        self.is_smooth = evaluator.on((self.range,), self.rounding).is_continuous

    def _enclose(self, node: int, interval: Interval) -> Interval:
        found: Interval = Evaluator(self.circuit, [node]).on((interval,), self.rounding).values[node]
        return found

    def maximum(self) -> Bounds | None:
        if not self.is_smooth:
            return None
        least, most = self._enclose(self.slope, self.range)
        if least < 0 < most:
            return None
        sign = ONE if least >= 0 else -ONE
        top = self.ask("maximum", self.network.then(AffineMap.from_rows(1, [{0: sign}], [ZERO])), self.box, self.budget)
        if top.witness is None:
            return None
        least, most = product((sign, sign), as_interval(top))
        low, high = self._enclose(self.value, (max(least, self.range[0]), min(most, self.range[1])))
        return Bounds(as_sympy(low), as_sympy(high), top.witness)

    def lipschitz(self, norm: str) -> Bounds | None:
        """Branch and bound over the network's values, which are cut into intervals (slabs).

        On a slab the constant is at most that of the network clamped to it, times the greatest |g′| there. A slab that
        holds the value at its steepest known point is halved; any other gets an exact search of its own.
        """
        if not self.is_smooth or (first := self._steepest(self.network, norm)) is None:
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
            if (clamped := self._steepest(self._clamped(low, high), norm)) is None:
                return Bounds(lower, as_sympy(upper), witness)
            if (reached := self._reached(clamped)) > lower:
                lower = reached
                witness = clamped.point
            clamped = clamped._replace(slope=(clamped.slope[0], min(clamped.slope[1], found.slope[1])))
            heapq.heappush(waiting, self._entry((low, high), clamped, number))
            self.budget.report(f"Lipschitz constant: between {to_float(lower):.7g} and {to_float(upper):.7g}")
        return Bounds(lower, as_sympy(max(upper, lower)), witness)

    def _clamped(self, low: mpq, high: mpq) -> Program:
        clamp = Lookup(Table.through([low, high], [low, high]), self.network.outputs)
        return Program(self.network.input_size, [*self.network.steps, clamp], [self.network.size])

    def _steepest(self, program: Program, norm: str) -> _Steepest | None:
        bounds = self.ask("lipschitz", program, self.box, norm, self.budget)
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
        """The slope of g∘N at the point, which is a lower bound on the constant."""
        return found.slope[0] * least_magnitude(self._enclose(self.slope, found.value))

    def _entry(self, slab: Interval, found: _Steepest, order: int) -> tuple[End, int, Interval, _Steepest]:
        """The slab as an entry of the heap, led by its upper bound negated."""
        if not found.slope[1]:
            return ZERO, order, slab, found
        signed = [NodeObjective(self.circuit, self.circuit.sum([(self.slope, sign)])) for sign in (ONE, -ONE)]
        search = BranchAndBound(signed, (slab,), replace(self.budget, tolerance=self.budget.tolerance / 4), ZERO)
        search.run("slope of the activation", SHORT_WORK)
        return -search.upper * found.slope[1], order, slab, found
