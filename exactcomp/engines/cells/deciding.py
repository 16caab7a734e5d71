"""Whether some point meets a conjunction of constraints: the search for a maximum, stopped once the sign is known.

A constraint says that an output is at least 0 (*weak*) or above 0 (*strict*). The *margin* of a conjunction is the
least of its outputs, and is added to the circuit with ReLUs. If the circuit is continuous and the box bounded, the
margin has a maximum. Weak constraints can be met exactly if that is at least 0, and strict ones if it is above 0. A
mixture is searched as if all were weak, and goes to `_decide_mixed` if the point found fails a strict one.

A circuit that may jump is left to `strata`. So is an unbounded box, for a large circuit only after bounded parts of it
have shown no such point. The inequalities of a polyhedral domain arrive in the conjunctions.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, linear_combination, program_of, variable
from exactcomp.circuit.margins import least_of
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Program
from exactcomp.core.properties import Conjunction, Constraint, Decision, is_met
from exactcomp.engines.cells import choice, optima, polyhedra, strata
from exactcomp.engines.cells.circuit import CircuitOnBox, try_circuit_of
from exactcomp.engines.cells.goals import VALUE, Goal, Threshold, WeakThreshold
from exactcomp.engines.cells.parts import parts_of
from exactcomp.engines.cells.points import evaluate
from exactcomp.engines.cells.records import Record, RecordedSearch
from exactcomp.engines.cells.search import search

# An unbounded domain is first searched for a counterexample this far out, where compiled code can help.
TRIAL_RADII = (1, 1024)
# The factor by which the penalty on weak constraints grows from one search to the next.
PENALTY_GROWTH = 64
UNFINISHED = Decision(None, reason="the search reached max_pieces")


def decide(program: Program, box: Box | Domain, conjunctions: Sequence[Conjunction], budget: Budget) -> Decision | None:
    """Whether no point of a box meets any of the conjunctions. None if a product is not affine, or a floor too long."""
    if (circuit := try_circuit_of(program, box)) is None:
        return None
    if circuit.is_cpwl and circuit.is_bounded:
        return _decide_continuous(circuit, conjunctions, budget)
    for radius in TRIAL_RADII if circuit.is_cpwl and circuit.is_large else ():
        centre = (min(max(ZERO, low), high) for low, high in circuit.box)
        near = tuple(
            (max(low, x - radius), min(high, x + radius)) for x, (low, high) in zip(centre, circuit.box, strict=True)
        )
        if (decision := _decide_continuous(replace(circuit, box=near), conjunctions, budget)).holds is False:
            return decision
    return strata.decide(circuit, conjunctions, budget)


def _decide_continuous(circuit: CircuitOnBox, conjunctions: Sequence[Conjunction], budget: Budget) -> Decision:
    """Search the strict conjunctions together, and the others together, so that they share their bounds."""
    simplified = [each for conjunction in conjunctions if (each := _simplified(circuit, conjunction)) is not None]
    strict = [conjunction for conjunction in simplified if all(is_strict for _, is_strict in conjunction)]
    others = [conjunction for conjunction in simplified if conjunction not in strict]
    searches: list[RecordedSearch] = []
    decision = _reach(circuit, strict, Threshold(ZERO, ZERO, ()), budget, searches)
    if decision.holds is not False:
        weak = _reach(circuit, others, WeakThreshold(ZERO, ZERO, ()), budget, searches)
        is_mixed = any(is_strict for conjunction in others for _, is_strict in conjunction)
        if is_mixed and weak.witness is not None and not is_met(others, _outputs_at(circuit, weak.witness)):
            verdicts = (_decide_mixed(circuit, conjunction, budget) for conjunction in others)
            weak = next((each for each in verdicts if not each.holds), Decision(True))
        decision = decision if weak.holds else weak
    return replace(decision, searches=tuple(searches)) if decision.holds else decision


def _simplified(circuit: CircuitOnBox, conjunction: Conjunction) -> Conjunction | None:
    """The conjunction without its constant constraints, or None if it is plainly never met.

    Strict constraints hold on an open set. If it meets a polytope with volume, it meets the interior. So beside strict
    constraints, those on the inputs alone may be taken as strict too.
    """
    constants = [row.constant for row in circuit.outputs]
    if not is_met([tuple(each for each in conjunction if not circuit.outputs[each[0]].nodes)], constants):
        return None
    varying = tuple(each for each in conjunction if circuit.outputs[each[0]].nodes)
    weak = [circuit.outputs[row] for row, is_strict in varying if not is_strict]
    if 0 < len(weak) < len(varying) and all(form.nodes[-1] < circuit.input_size for form in weak):
        constraints = tuple(Constraint(tuple(form.terms()), form.constant) for form in weak)
        if polyhedra.polytope_of(Domain(circuit.box, constraints)):
            return tuple((row, True) for row, _ in varying)
    return varying


def _reach(
    circuit: CircuitOnBox,
    conjunctions: Sequence[Conjunction],
    threshold: Threshold,
    budget: Budget,
    searches: list[RecordedSearch],
) -> Decision:
    """Look for a point at which some margin passes the threshold. A search that finds none is added to `searches`."""
    nodes = list(circuit.nodes)
    outputs = list(circuit.outputs)
    goals = []
    for conjunction in conjunctions:
        rows = [row for row, _ in conjunction]
        # The goal is the margin. The constraints' own outputs follow it, as each is an upper bound on it.
        if len(rows) != 1:
            outputs.append(least_of(nodes, [outputs[row] for row in rows]))
            rows.insert(0, len(outputs) - 1)
        goals.append(Goal(VALUE, tuple(rows)))
    extended = replace(circuit, nodes=nodes, outputs=outputs)
    if not goals:
        return Decision(True)
    if not choice.is_long_line(extended) and not _has_parts(extended):
        record = Record()
        found = search(extended, goals, budget, threshold, record)
        if not isinstance(found, Threshold):
            return Decision(False, found.point)
        searches += [RecordedSearch(extended, goals, record)] * record.is_whole
        return Decision(True) if found.upper == 0 else UNFINISHED
    decision = Decision(True)
    for goal in goals:
        lower, upper, point = _maximum(extended, outputs[goal.outputs[0]], budget)
        if lower > 0 or (lower == 0 and isinstance(threshold, WeakThreshold)):
            return Decision(False, point)
        if upper > 0 or (upper == 0 and isinstance(threshold, WeakThreshold)):
            decision = UNFINISHED
    return decision


def _has_parts(circuit: CircuitOnBox) -> bool:
    """Whether several independent parts have units, so that their maxima are best found one by one."""
    if circuit.with_outputs([variable(len(circuit.nodes) - 1)]).needed_inputs == list(range(circuit.input_size)):
        return False
    return sum(bool(part.circuit.units) for part in parts_of(circuit)) > 1


def _decide_mixed(circuit: CircuitOnBox, conjunction: Conjunction, budget: Budget) -> Decision:
    """Decide by an exact penalty: maximize s + M·min(w, 0), for the margins s of the strict and w of the weak part.

    If that is at most 0, the conjunction is never met. The functions are piecewise linear, so for a large enough M the
    maximum is that of s where w ≥ 0, and is reached only there (Hoffman's bound).
    """
    nodes = list(circuit.nodes)
    strict = least_of(nodes, [circuit.outputs[row] for row, is_strict in conjunction if is_strict])
    weak = least_of(nodes, [circuit.outputs[row] for row, is_strict in conjunction if not is_strict])
    penalty = ONE
    while True:
        own = list(nodes)
        goal = least_of(own, [strict, linear_combination([(ONE, strict), (penalty, weak)])])
        lower, upper, point = _maximum(replace(circuit, nodes=own), goal, budget)
        if upper <= 0:
            return Decision(True)
        if is_met([conjunction], _outputs_at(circuit, point)):
            return Decision(False, point)
        if lower < upper:
            return UNFINISHED
        penalty *= max(penalty, PENALTY_GROWTH)


def _maximum(circuit: CircuitOnBox, output: AffineForm, budget: Budget) -> tuple[mpq, mpq, Point]:
    """Bounds on the greatest value of a form, and a point with the lower one."""
    bounds = optima.maximum(program_of(circuit.for_outputs([output])), circuit.box, budget)
    assert bounds is not None and bounds.witness is not None
    upper = rational(bounds.upper) if bounds.upper.is_finite else inf
    return rational(bounds.lower), upper, tuple(map(rational, bounds.witness))


def _outputs_at(circuit: CircuitOnBox, point: Point) -> list[mpq]:
    values, _ = evaluate(circuit, point)
    return [row.at(values) for row in circuit.outputs]
