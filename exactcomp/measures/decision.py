"""Deciding whether a condition on inputs and outputs holds at every point of a domain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import sympy

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box, BoxLike, as_box
from exactcomp.core.budget import MAX_PIECES, Budget, Exhausted, checked
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError
from exactcomp.core.formulas.conditions import ConditionReader
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ZERO, Number
from exactcomp.core.program import Builder, Program
from exactcomp.core.properties import Case, Conjunction, Decision, Property, is_met
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.definedness import require_defined
from exactcomp.measures.every_point import require_covered_everywhere
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import Task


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
            program, cases = _read(F, condition)
            has_own_domain = isinstance(condition, Property) and box is None
            domain = (
                ((-inf, inf),) * F.input_size if has_own_domain else as_box(F.box if box is None else box, F.input_size)
            )
            decision = Decision(True)
            for own_box, own_cases in _by_box(cases, domain).items():
                require_within_limits(F, own_box)
                found = _decide_on_box(program, own_box, own_cases, budget)
                if found.holds is False:
                    return found
                decision = decision if found.holds else found
        except Exhausted as error:
            return Decision(None, reason=str(error))
        return replace(decision, reason=budget.out_of_time()) if decision.holds is None and budget.expired else decision


def _read(F: Composition, condition: Any) -> tuple[Program, Sequence[Case]]:
    """A program whose outputs are the variables of the constraints, and the cases in which the condition fails."""
    builder = Builder(F.input_size)
    values = [*builder.inputs, *builder.inline(F.program, builder.inputs)]
    if not isinstance(condition, Property):
        reader = ConditionReader(F.input_size, F.output_size, F.names or (), F.scale)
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
    return builder.finish(values), condition.cases


def _by_box(cases: Sequence[Case], domain: Box) -> dict[Box, list[Case]]:
    """The cases that are not plainly empty, by the box that their bounds on single inputs leave, and without those."""
    groups = defaultdict(list)
    for case in checked(cases):
        ends = [list(pair) for pair in domain]
        others = []
        for constraint in case:
            is_bound = len(constraint.terms) == 1 and constraint.terms[0][0] < len(domain)
            if is_bound:
                index, weight = constraint.terms[0]
                ends[index][weight < 0] = (min if weight < 0 else max)(
                    ends[index][weight < 0], -constraint.constant / weight
                )
            if constraint.is_strict or not is_bound:
                others.append(constraint)
        if all(low <= high for low, high in ends):
            groups[tuple((low, high) for low, high in ends)].append(tuple(others))
    return groups


def _decide_on_box(program: Program, box: Box, cases: Sequence[Case], budget: Budget) -> Decision:
    """Ask an engine, with an output for each constraint, and confirm its counterexample."""
    if any(end in (-inf, inf) for pair in box for end in pair):
        raise InputError("an input has no bound; expected a bounded domain")
    rows = {row: place for place, row in enumerate(dict.fromkeys(each[:2] for case in cases for each in case))}
    conjunctions: list[Conjunction] = [tuple((rows[each[:2]], each.is_strict) for each in case) for case in cases]
    whole = Task(*program.restricted(box), box)
    require_defined(whole.program, whole.box, budget)
    if program.holes:
        require_covered_everywhere(program, box, budget)
    sides = AffineMap.from_rows(
        len(program.outputs), [dict(terms) for terms, _ in rows] or [{}], [c for _, c in rows] or [ZERO]
    )
    task = replace(whole, program=whole.program.then(sides))
    decision: Decision = task.ask("decide", conjunctions, budget)
    if decision.witness is None:
        return decision
    assert is_met(conjunctions, run_exact(task.program, decision.witness)), "a counterexample was not confirmed"
    return replace(decision, witness=task.whole_point(decision.witness))
