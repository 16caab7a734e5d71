"""The range and the Lipschitz constant of one factor on a box, found component by component. Every point counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, Exhausted, checked
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.factors import Factor, Layer, Lowered, Parallel
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Builder, Lookup, Product, Program, Smooth, result_count
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.engines.enclosure import enclose
from exactcomp.intervals.rational import INF, Interval, as_interval, magnitude, product, weighted_sum
from exactcomp.intervals.tables import range_inside, slopes_of
from exactcomp.measures.every_point import extrema_everywhere, require_covered_everywhere, slope_everywhere
from exactcomp.measures.task import Task, doubt_about, prepare, unchecked_task


class ComponentBounds(NamedTuple):
    """Intervals that hold the least value, the greatest value and the Lipschitz constant of one output."""

    least: Interval
    most: Interval
    slope: Interval

    @staticmethod
    def exactly(values: Interval, slope: mpq) -> "ComponentBounds":
        return ComponentBounds((values[0],) * 2, (values[1],) * 2, (slope, slope))


class FactorMeasurer:
    """Remembers what it has measured. Once the budget's time is up it gives plain interval bounds."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.measure = cache(self._measure)
        self._scalar = cache(self._of_scalar)
        self._slices = cache(_slices)

    def _measure(self, factor: Factor, box: Box | Domain) -> list[ComponentBounds]:
        if isinstance(box, Domain):
            return self._on_domain(factor.program, box)
        if isinstance(factor, Layer):
            return list(self._of_layer(factor, box))
        if isinstance(factor, Parallel):
            return [part for found in self._of_parts(factor, box) for part in found]
        return self._of_program(factor.program, box)

    def _of_parts(self, factor: Parallel, box: Box) -> Iterator[list[ComponentBounds]]:
        for part, uses in factor.parts:
            for use in uses.tolist():
                if len(set(use)) == len(use):
                    yield self.measure(part, tuple(box[index] for index in use))
                else:
                    yield self._of_program(Parallel(factor.arity, ((part, np.array([use])),)).program, box)

    def _of_layer(self, layer: Layer, box: Box) -> Iterator[ComponentBounds]:
        activation = layer.activation
        for columns, weights, bias in checked(layer.map.rows, 16):
            values, slope = _of_sum([box[column] for column in columns], weights, bias)
            if activation is None:
                yield ComponentBounds.exactly(values, slope)
            elif slope and isinstance(activation, Table) and activation.is_continuous:
                steepest = magnitude(range_inside(slopes_of(activation), values, with_knots=False))
                yield ComponentBounds.exactly(range_inside(activation, values, with_knots=False), slope * steepest)
            else:
                found = self._scalar(_program_of(activation), (values,))
                yield found._replace(slope=product(found.slope, (slope, slope)))

    def _of_program(self, program: Program, box: Box) -> list[ComponentBounds]:
        if program.holes:
            prepare({"factor": Composition.from_factors([Lowered(program)])}, box, self.budget)
            require_covered_everywhere(program, box, self._share())
        return [self._scalar(part, tuple(box[i] for i in inputs)) for part, inputs in self._slices(program)]

    def _of_scalar(self, program: Program, box: Box) -> ComponentBounds:
        if not program.steps:
            return ComponentBounds.exactly(*_of_sum(box, [ONE], ZERO))
        if len(program.steps) == 1 and isinstance(step := program.steps[0], Affine):
            columns, weights, bias = step.map.rows[0]
            return ComponentBounds.exactly(*_of_sum([box[step.sources[column]] for column in columns], weights, bias))
        return self._by_search(Task(*program.restricted(box), box), program, box)

    def _on_domain(self, program: Program, domain: Domain) -> list[ComponentBounds]:
        """On a polyhedron or an unbounded box, where an output's inputs do not range over a box of their own."""
        task = prepare({"factor": Composition.from_factors([Lowered(program)])}, domain, self.budget)
        if program.holes:
            require_covered_everywhere(program, domain, self._share())
        return [
            self._by_search(task.combined([{place: ONE}]), program.selecting([output]), domain)
            for place, output in enumerate(program.outputs)
        ]

    def _by_search(self, task: Task, program: Program, box: Box | Domain) -> ComponentBounds:
        if self.budget.expired:
            enclosure = enclose(task.program, task.domain.box)
            return ComponentBounds(enclosure.ranges[0], enclosure.ranges[0], (ZERO, enclosure.lipschitz))
        most, negated = (as_interval(signed.maximum(self._share())) for signed in (task, task.combined([{0: -ONE}])))
        least = (-negated[1], -negated[0])
        slope = chain_lipschitz([Lowered(program)], box, self._share())
        if program.has_jumps:
            slope = slope_everywhere(program, box, slope, self._share())
            if slope[1] == INF:
                least, most = extrema_everywhere(program, box, least, most, self._share())
        return ComponentBounds(least, most, slope)

    def _share(self) -> Budget:
        return share_of(self.budget, 4)


def _of_sum(sides: Sequence[Interval], weights: Sequence[mpq], bias: mpq) -> tuple[Interval, mpq]:
    """The exact range and Lipschitz constant of a weighted sum of distinct inputs."""
    slope = sum((abs(weight) for weight, (low, high) in zip(weights, sides, strict=True) if low < high), ZERO)
    return weighted_sum(sides, weights, bias), slope


def chain_lipschitz(factors: list[Factor], box: Box | Domain, budget: Budget) -> Interval:
    """Bounds on the Lipschitz constant of a chain in the max-norm, sets of measure zero aside."""
    with budget, suppress(Exhausted):
        task = unchecked_task({"F": Composition.from_factors(factors)}, box)
        if not doubt_about(task, budget):
            return as_interval(task.lipschitz("inf", budget)[0])
    return ZERO, INF


def share_of(budget: Budget, parts: int) -> Budget:
    """A budget that starts now, with 1/`parts` of the time that is left."""
    part = Budget(None, budget.max_pieces, budget.tolerance)
    if budget.time_limit is None:
        return part
    return replace(part, time_limit=max(budget.started + budget.time_limit - part.started, 0) / parts)


@lru_cache(maxsize=64)
def _program_of(activation: Table | SmoothFunction) -> Program:
    return Program(1, [Lookup(activation, [0]) if isinstance(activation, Table) else Smooth(activation, [0])], [1])


def _slices(program: Program) -> list[tuple[Program, list[int]]]:
    """For each output a program of its own, and the inputs that this reads."""
    places = [(step, row) for step in program.steps for row in range(result_count(step))]

    def sources_of(value: int) -> list[int]:
        step, row = places[value - program.input_size]
        if isinstance(step, Affine):
            return [step.sources[column] for column in step.map.rows[row][0]]
        return [step.sources[row], step.others[row]] if isinstance(step, Product) else [step.sources[row]]

    slices = []
    for output in checked(program.outputs):
        needed = set()
        waiting = [output]
        while waiting:
            if (value := waiting.pop()) not in needed:
                needed.add(value)
                waiting += sources_of(value) if value >= program.input_size else []
        inputs = sorted(value for value in needed if value < program.input_size) or [0]
        builder = Builder(len(inputs))
        moved = {value: place for place, value in enumerate(inputs)}
        for value in sorted(needed.difference(inputs)):
            step, row = places[value - program.input_size]
            sources = [moved[source] for source in sources_of(value)]
            if isinstance(step, Affine):
                weights: defaultdict[int, mpq] = defaultdict(mpq)
                for source, weight in zip(sources, step.map.rows[row][1], strict=True):
                    weights[source] += weight
                moved[value] = builder.combine(weights, step.map.rows[row][2])
            else:
                step = step._replace(others=sources[1:]) if isinstance(step, Product) else step
                moved[value] = builder.add(step._replace(sources=sources[:1]))[0]
        slices.append((builder.finish([moved[output]]), inputs))
    return slices
