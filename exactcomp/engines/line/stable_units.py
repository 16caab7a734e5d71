"""Removing stable units: tables whose argument stays between two neighbouring knots, so that they are affine.

A plain ReLU network passes a running sum through such units, and there the sum keeps segments from merging. Samples
suggest the candidates, each with its *cell*, the number of the interval between knots. One walk then proves them all:
if each argument stays in its cell when the earlier candidates are taken as affine, then by induction they all are.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit
from exactcomp.circuit.linearization import linearized
from exactcomp.core.box import Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE
from exactcomp.engines.line.frontier import Operand
from exactcomp.engines.line.preimages import Preimages, undominated_values
from exactcomp.engines.line.sampling import sample_points, sampled_cells, trace_at
from exactcomp.engines.line.simplifier import LineSimplifier
from exactcomp.engines.line.tuning import (
    LEAST_RUN,
    MOST_PER_LAYER,
    NARROW_LAYER,
    NARROW_PROOF_COST,
    PROOF_ROUNDS,
    SAMPLES,
)
from exactcomp.engines.line.walk import SegmentWalk

T = TypeVar("T")
# For each candidate's node, its cell.
Candidates = dict[int, int]
# Forms that must be at most 0, each with the candidate that it stands for.
Conditions = list[tuple[int, AffineForm]]
# Gives the candidates with a condition that is positive somewhere, or None if it cannot tell within the budget.
Refuter = Callable[[Circuit, Conditions, Budget], set[int] | None]


def answer(
    question: Callable[[SegmentWalk], T],
    circuit: Circuit,
    interval: tuple[mpq, mpq],
    budget: Budget,
    *,
    carry_outputs: bool = False,
) -> T:
    """The outcome of a question. If its segments become many and stable units are found, it restarts without those."""

    def simplify() -> Circuit | None:
        points = [(x,) for x in [*interval, *sample_points(*interval, SAMPLES)]]
        return without_stable_units(circuit, points, partial(_violated, interval), budget)

    walk = SegmentWalk(
        circuit, interval, budget, carry_outputs=carry_outputs, simplify=None if carry_outputs else simplify
    )
    outcome = question(walk)
    return outcome if walk.simpler is None else question(SegmentWalk(walk.simpler, interval, budget))


def without_stable_units(
    circuit: Circuit, points: Iterable[Point], violated: Refuter, budget: Budget
) -> Circuit | None:
    """The circuit without the units that the points suggest and a walk proves to be stable; None if there are none."""
    depth = max(circuit.depths[index] for index in circuit.needed)
    is_chain = all(len(form.nodes) == 1 for index in circuit.needed for form in circuit.nodes[index].arguments)
    if depth < LEAST_RUN or is_chain:
        return None
    traces = []
    for point in points:
        if (trace := trace_at(circuit, point)) is None:
            return None
        traces.append(trace)
    sampled = sampled_cells(circuit, traces)

    def proved(select: Callable[[Candidates], Candidates], share: Budget) -> Circuit | None:
        candidates = sampled
        for _ in range(PROOF_ROUNDS):
            candidates = select(candidates)
            if not 0 < len(candidates) <= MOST_PER_LAYER * depth:
                break
            simpler, conditions = linearized(circuit, candidates, LineSimplifier(circuit.input_size))
            if (refuted := violated(simpler, conditions, share)) is None:
                break
            if not refuted:
                return simpler
            candidates = {index: cell for index, cell in candidates.items() if index not in refuted}
        return None

    # A unit may hold a running sum plus a value that later tables need. If so, the proof for all candidates is short.
    is_narrow = depth >= 2 * LEAST_RUN and len(circuit.needed) < NARROW_LAYER * depth
    simpler = proved(dict, budget.at_most(NARROW_PROOF_COST)) if is_narrow else None
    return simpler or proved(lambda candidates: _on_running_sums(circuit, candidates), budget)


def _on_running_sums(circuit: Circuit, candidates: Candidates) -> Candidates:
    """The candidates that feed only sums and other candidates, or none if no path has `LEAST_RUN` of them."""
    feeds_nonlinear: set[int] = set()
    runs: dict[int, int] = {}
    for index in checked(reversed(circuit.needed), 64):
        node = circuit.nodes[index]
        if index in feeds_nonlinear or (node.kind != "sum" and index not in candidates):
            feeds_nonlinear.update(node.sources)
        else:
            length = runs.get(index, 0) + (index in candidates)
            runs.update({source: max(runs.get(source, 0), length) for source in node.sources})
    if max(runs.values(), default=0) < LEAST_RUN:
        return {}
    return {index: cell for index, cell in candidates.items() if index not in feeds_nonlinear}


def _violated(interval: tuple[mpq, mpq], circuit: Circuit, conditions: Conditions, budget: Budget) -> set[int] | None:
    """The `Refuter` for one input. Each condition is an output, whose maximum is read from its `Preimages`."""
    walk = SegmentWalk(circuit.with_outputs([form for _, form in conditions]), interval, budget)
    before_terms = Preimages.of_domain(walk.domain)
    # Conditions whose running sums are equal so far, once divided by a positive unit, share their preimages.
    running: dict[int, Preimages] = {}
    units: dict[int, mpq] = {}
    refuted = set()
    for step, transition in walk:
        if budget.expired:
            return None
        advanced = {each: each.advanced(transition, undominated_values) for each in {before_terms, *running.values()}}
        before_terms = advanced[before_terms]
        running = {output: advanced[preimages] for output, preimages in running.items()}
        added: dict[object, Preimages] = {}
        for output, (column, scale, shift), is_last in checked(step.contributions, 8):
            unit = units.setdefault(output, abs(scale) or ONE)
            before = running.pop(output, before_terms)
            operand = Operand(column, scale / unit, shift / unit)
            if (before, operand) not in added:
                added[before, operand] = before.plus(transition.segments, [operand])
            after = added[before, operand]
            if not is_last:
                running[output] = after
            elif after.values is not None and after.values.extremes()[1] > 0:
                refuted.add(conditions[output][0])
    return None if walk.failure else refuted
