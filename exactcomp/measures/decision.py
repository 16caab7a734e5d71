"""Deciding whether a condition on inputs and outputs holds at every point of a domain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import sympy

from exactcomp.circuit.constants import with_constants_folded
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget, Exhausted, checked
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.domain import Domain, as_domain
from exactcomp.core.errors import InputError
from exactcomp.core.formulas.conditions import ConditionReader
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.interpreters import UNCOVERED, UNCOVERED_HINT, run_exact
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, Number
from exactcomp.core.program import Builder, Program
from exactcomp.core.properties import Case, Constraint, Decision, Property, is_met
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.definedness import require_defined
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.proofs import may_be_certified, property_certificate
from exactcomp.measures.task import Task

NO_CERTIFICATE = "there is no certificate, as the function or the condition is not piecewise linear"


@known_options_only
def decide(
    F: Composition,
    condition: Any,
    box: BoxLike = None,
    time_limit: Number = None,
    *,
    max_pieces: int = MAX_PIECES,
    jobs: int = 1,
) -> Decision:
    """Whether a condition on the inputs and outputs of F holds at every point of the box, its boundary included.

    Every point counts, so strict and weak comparisons differ, and so does a function's value at a jump. A
    piecewise-linear F is always decided, given time. With smooth factors, it is decided where bounds suffice.

    Parameters
    ----------
    F : Composition
        The function.
    condition : str, SymPy condition, a list of these, or a property from `ec.load`
        Comparisons joined by and, or and not. The inputs are x0, x1, … or go by their own names, and the outputs are
        y0, y1, … The forms x[i] and y[i] always mean positions.
    box : domain, optional
        As for `ec.lipschitz`; it may also be flat or empty. A loaded property has its own.
    time_limit, max_pieces, jobs
        As for `ec.lipschitz`.

    Returns
    -------
    Decision
        `holds` is True, False, or None if the question stays open. If it is False, `witness` is a counterexample.
        If it is True, there is a `certificate`, or else a `reason` why not.

    Raises
    ------
    InputError
        If the condition cannot be read, has a name that is unknown or ambiguous, or F has no value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
    >>> ec.decide(tent, "y0 <= 1", (0, 1)).holds
    True
    >>> ec.decide(tent, "y0 < 1 or x < 0.25", (0, 1)).witness
    (1/2,)
    """
    with make_budget(max_pieces, time_limit, jobs=jobs) as budget:
        require_composition(F, "F")
        try:
            reader = ConditionReader(F.input_size, F.output_size, F.names or (), F.scale)
            program, stated = _read(F, condition, reader)
            has_own_domain = isinstance(condition, Property) and box is None
            domain = Domain(((-inf, inf),) * F.input_size) if has_own_domain else as_domain(box, F)
            decision = _decide_cases(F, program, domain, stated.cases, budget)
        except Exhausted as error:
            return Decision(None, reason=str(error))
        if decision.holds and may_be_certified(program):
            proof = property_certificate(
                F, stated, list(reader.terms), reader.symbols, domain, decision.searches, budget
            )
            return Decision(True, certificate=proof)
        if decision.holds:
            return Decision(True, reason=NO_CERTIFICATE)
        return replace(decision, reason=budget.out_of_time()) if decision.holds is None and budget.expired else decision


def _read(F: Composition, condition: Any, reader: ConditionReader) -> tuple[Program, Property]:
    """A program whose outputs are the variables of the constraints, and the condition as a property."""
    builder = Builder(F.input_size)
    values = [*builder.inputs, *builder.inline(F.program, builder.inputs)]
    if not isinstance(condition, Property):
        condition = reader.property_of(condition)
        if reader.terms:
            terms = lower(list(reader.terms), list(reader.symbols))
            values += builder.inline(terms, [values[variable] for variable in reader.symbols.values()])
    elif (condition.input_size, condition.output_size) != (F.input_size, F.output_size):
        raise InputError(
            f"the property is for {condition.input_size} input(s) and {condition.output_size} output(s), "
            f"and F has {F.input_size} and {F.output_size}; expected the same sizes"
        )
    elif F.scale != 1:
        symbol = sympy.Symbol("y")
        scaling = lower([F.scale * symbol], [symbol])
        values[F.input_size :] = [builder.inline(scaling, [value])[0] for value in values[F.input_size :]]
    return builder.finish(values), condition


def _decide_cases(F: Composition, program: Program, domain: Domain, cases: Sequence[Case], budget: Budget) -> Decision:
    """Decide the cases that share a box together. Constraints on the inputs make that box as small as they can."""
    groups: defaultdict[Box, list[Case]] = defaultdict(list)
    # Cases share their constraints on the inputs, and hashing those would take longer than many a search.
    narrowed: dict[tuple[int, ...], Domain | None] = {}
    for case in checked(cases):
        on_inputs = [each for each in case if not each.terms or each.terms[-1][0] < F.input_size]
        if (key := tuple(map(id, on_inputs))) not in narrowed:
            narrowed[key] = _narrowed(domain.cut_by(on_inputs))
        if own := narrowed[key]:
            others = (each for each in case if each.terms and each.terms[-1][0] >= F.input_size)
            groups[own.box].append((*own.constraints, *others))
    decisions = []
    for box, own_cases in groups.items():
        require_within_limits(F, box)
        task = Task(*program.restricted(box), box)
        require_defined(task.program, task.free, budget)
        if program.holes:
            _require_covered(task, F.input_size, own_cases, budget)
        decisions.append(_ask(task, own_cases, budget))
        if decisions[-1].holds is False:
            return decisions[-1]
    searches = tuple(search for decision in decisions for search in decision.searches)
    return next((decision for decision in decisions if not decision.holds), Decision(True, searches=searches))


def _narrowed(domain: Domain) -> Domain | None:
    """The domain with a finite end wherever its constraints imply one, or None if it is empty."""
    free = domain.on_free_inputs()
    if any(low == high for low, high in free.box):  # holding some inputs has pinned others
        return _narrowed(replace(domain, box=domain.with_free_sides(free.box)))
    if not free.constraints:
        return replace(domain, box=domain.with_free_sides(free.box))
    from exactcomp.engines.cells import polyhedra

    if not all(constraint.terms for constraint in free.constraints) or polyhedra.is_empty(free):
        return None
    if free.kind != "unbounded":
        return replace(domain, box=domain.with_free_sides(free.box))
    polytope = polyhedra.polytope_of(free, may_be_flat=True)
    assert polytope is not None
    return replace(domain, box=domain.with_free_sides(polytope.bounding_box()))


def _ask(task: Task, cases: Sequence[Case], budget: Budget) -> Decision:
    """Ask an engine, with an output for each constraint, and confirm its counterexample without the engine."""
    sides = dict.fromkeys((terms, constant) for case in cases for terms, constant, _ in case) or [((), ZERO)]
    rows = {side: row for row, side in enumerate(sides)}
    conjunctions = [tuple((rows[each.terms, each.constant], each.is_strict) for each in case) for case in cases]
    weights = [dict(terms) for terms, _ in sides]
    program = task.program.then(AffineMap.from_rows(len(task.program.outputs), weights, [side[1] for side in sides]))
    program = with_constants_folded(program)
    decision: Decision = replace(task, program=program).ask("decide", conjunctions, budget)
    if decision.witness is None:
        return decision
    if not is_met(conjunctions, run_exact(replace(program, holes=()), decision.witness)):
        raise AssertionError("a counterexample was not confirmed")
    return replace(decision, witness=task.whole_point(decision.witness))


def _require_covered(task: Task, input_size: int, cases: Sequence[Case], budget: Budget) -> None:
    """Refuse a Piecewise that has no branch for a point that meets some case's constraints on the inputs."""
    holes = task.program.holes
    is_hole = Constraint(tuple((input_size + place, ONE) for place in range(len(holes))), ZERO, True)
    on_inputs = dict.fromkeys(tuple(each for each in case if each.terms[-1][0] < input_size) for case in cases)
    program = task.program.selecting([*task.program.outputs[:input_size], *holes])
    covered = _ask(replace(task, program=program), [(*case, is_hole) for case in on_inputs], budget)
    if covered.witness is not None:
        raise InputError(f"{UNCOVERED} the point ({', '.join(map(short_text, covered.witness))}); {UNCOVERED_HINT}")
    if not covered.holds and budget.expired:
        raise Exhausted(budget.out_of_time())
    if not covered.holds:
        raise InputError(f"cannot show that the branches of a Piecewise cover the domain; {UNCOVERED_HINT}")
