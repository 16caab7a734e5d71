"""Proofs for every value of an integer that stands in an exponent: by a dominant root, a recurrence or induction.

The integer runs along a few rays start + step·n, for n = 0, 1, 2, …, on each of which its remainders are constant.
A counterexample from here is a candidate, which the caller confirms by exact substitution.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import sympy
from sympy.logic.boolalg import Boolean

from exactcomp.claims.cases import Order, resolved
from exactcomp.claims.comparison import Comparison
from exactcomp.claims.dominance import MAX_TERMS, Signs
from exactcomp.claims.exponentials import indices, linear_parts, period, recurrence_order
from exactcomp.claims.implication import Answer, Implication, Point, trial_points
from exactcomp.claims.solver import SolverQuery
from exactcomp.core.balls import floor
from exactcomp.core.budget import checkpoint
from exactcomp.core.errors import NotExactError

# Ranges of n that one ray is cut into. A dominant root needs a few dozen; without one, about half as many n are tried.
MAX_RANGES = 3000
# A case that cannot be settled rules out a proof, but a counterexample often lies just beyond it.
MAX_UNSETTLED = 3
MAX_PERIOD = 120
# Each attempt at induction: how many more first cases are proved one by one, and how many earlier cases a step may use.
ATTEMPTS = ((0, 0), (0, 1), (0, 2), (4, 1), (14, 2))
# A step that z3 can prove takes it milliseconds.
STEP_SECONDS = 2
SEARCHED_POINTS = 12
MAX_CONDITIONS = 8
_RELATIONS = {"=": sympy.Eq, "≤": sympy.Le, "≥": sympy.Le, "<": sympy.Lt, ">": sympy.Lt}


def prove(implication: Implication | None) -> Answer:
    """Settle an implication, taking one integer at a time. None stands for one that has a side without a value."""
    checkpoint()
    if implication is None:
        return Answer(reason="a side has no real value at one of the first cases; assume that it has one")
    if not implication.symbols:
        if implication.conclusion.truth:
            return _by("symbolic algebra")
        return _refuted(implication, [{}]) or Answer(reason="the two sides of one case overlap")
    if not (integers := indices(implication.expressions)):
        if implication.follows_by_algebra:
            return _by("symbolic algebra")
        impossible, points = SolverQuery(implication).solve(implication.conclusion)
        reason = "z3 found neither a proof nor an exact counterexample for one of the first cases"
        return _by("z3") if impossible else _refuted(implication, points) or Answer(reason=reason)
    return _along_rays(implication, integers[0])


def _by(method: str) -> Answer:
    return Answer(frozenset([method]))


def _refuted(implication: Implication, points: Iterable[Point]) -> Answer | None:
    return next((Answer(counterexample=point) for point in points if implication.truth_at(point) is False), None)


def _along_rays(implication: Implication, k: sympy.Symbol) -> Answer:
    step = period(implication.expressions, k)
    if step > MAX_PERIOD:
        return Answer(reason=f"the cases repeat with the period {step}, above the limit of {MAX_PERIOD}")
    n = sympy.Dummy("n", integer=True, nonnegative=True)
    rays = [] if k.is_nonpositive else [start + step * n for start in range(step)]
    rays += [] if k.is_nonnegative else [-1 - start - step * n for start in range(step)]
    rays = [ray + 1 if k.is_positive or (k.is_nonpositive and k.is_negative is None) else ray for ray in rays]
    answers = []
    for ray in rays:
        answer = _on_ray(implication.at({k: ray}), n)
        if answer.counterexample is not None:
            point = dict(answer.counterexample)
            answer = Answer(counterexample={k: ray.xreplace({n: point.pop(n, sympy.S.Zero)}), **point})
        answers.append(answer)
    if points := [answer.counterexample for answer in answers if answer.counterexample is not None]:
        return Answer(counterexample=min(points, key=lambda point: abs(point[k])))
    return _together(answers)


def _together(answers: list[Answer]) -> Answer:
    """The first answer that is no proof, or else the proof that all give."""
    methods = frozenset().union(*(answer.methods for answer in answers))
    return next((answer for answer in answers if not answer.methods), Answer(methods))


def _on_ray(implication: Implication | None, n: sympy.Symbol) -> Answer:
    if implication is None or n not in implication.symbols:
        return prove(implication)
    if implication.symbols != [n]:
        if _holds_in_each_case(implication, n):
            return _by("the dominant root")
        return _by_induction(implication, n)
    dominant = _by_ranges(implication, n)
    if not dominant.reason or (induced := _by_induction(implication, n)).reason:
        return dominant
    return induced


def _holds_in_each_case(implication: Implication, n: sympy.Symbol) -> bool:
    """Whether the other symbols only choose among cases, in each of which the conclusion holds for every n."""
    checkpoint()
    conclusion = implication.conclusion
    if conclusion.symbols <= {n}:
        hypotheses = tuple(hypothesis for hypothesis in implication.hypotheses if hypothesis.symbols == {n})
        if _by_ranges(Implication(hypotheses, conclusion), n).methods:
            return True
        return SolverQuery(implication, seconds=STEP_SECONDS).solve()[0]
    expressions = Implication((), conclusion).expressions
    conditions = {node for expression in expressions for node in expression.atoms(sympy.Rel) if not node.has(n)}
    bare = [expression.xreplace(dict.fromkeys(conditions, sympy.Dummy())) for expression in expressions]
    if not 0 < len(conditions) <= MAX_CONDITIONS or any(e.free_symbols & conclusion.symbols - {n} for e in bare):
        return False
    condition = min(conditions, key=sympy.default_sort_key)
    for truth in (sympy.true, sympy.false):
        hypotheses = (*implication.hypotheses, Comparison("=", condition, bool(truth)))
        case = Implication((), conclusion).at({condition: truth})
        if case is None or not _holds_in_each_case(Implication(hypotheses, case.conclusion), n):
            return False
    return True


def _by_ranges(implication: Implication, n: sympy.Symbol) -> Answer:
    """For n as the only symbol: cut its values into ranges on which every sign is constant, from the left."""
    signs = Signs(n)
    ranges: list[tuple[int, int | None]] = [(1, None), (0, 0)]
    unsettled = 0
    for _ in range(MAX_RANGES):
        checkpoint()
        if unsettled > MAX_UNSETTLED or (unsettled and not ranges):
            return Answer(reason="one case cannot be settled: a side has no value there, or the sides are too close")
        if not ranges:
            return _by(
                "a recurrence"
                if implication.conclusion.relation == "=" and implication.differences
                else "the dominant root"
            )
        low, high = ranges.pop()
        try:
            truth = _truth_on(implication, partial(signs.order, low, high))
        except (NotExactError, ValueError) as error:  # a constant or a case has no real value
            return Answer(reason=str(error))
        if truth is False:
            return Answer(counterexample={n: sympy.Integer(low)})
        if truth is None and low == high:
            unsettled += 1
        elif truth is None and signs.met_other_function and low > MAX_TERMS:
            break
        elif truth is None:
            middle = 2 * low if high is None else (low + high) // 2
            ranges += [(middle + 1, high), (low, middle)]
    cause = (
        "a side is no sum of powers" if signs.met_other_function else "no positive root is shown to dominate the others"
    )
    return Answer(reason=f"{cause}, induction fails, and no counterexample was found")


def _truth_on(implication: Implication, compare: Order) -> bool | None:
    met = [_comparison_on(hypothesis, compare) for hypothesis in implication.hypotheses]
    if False in met:
        return True
    truth = _comparison_on(implication.conclusion, compare)
    return truth if truth or all(met) else None


def _comparison_on(comparison: Comparison, compare: Order) -> bool | None:
    if not comparison.symbols:
        return comparison.truth
    truths = set()
    for small, large in comparison.entries:
        if large is True and isinstance(small, Boolean) and not small.is_Symbol:
            condition = small
        else:
            sides = (sympy.Integer(side) if isinstance(side, bool) else side for side in (small, large))
            condition = _RELATIONS[comparison.relation](*sides, evaluate=False)
        truths.add(resolved(condition, {}, compare))
    return False if sympy.false in truths else True if truths <= {sympy.true} else None


def _by_induction(implication: Implication, n: sympy.Symbol) -> Answer:
    """Prove some first cases for all values of the other symbols, and the rest by a recurrence or a step."""
    first_cases: list[Answer] = []
    timeouts = 0
    transient = _transient(implication, n)
    for later, depth in ATTEMPTS:
        start = transient + later
        steps = [implication.at({n: n + start + offset}) for offset in range(depth + 1)]
        shifted = [step for step in steps if step is not None]
        if len(shifted) < len(steps):
            return prove(None)
        order = _order(shifted[0], n)
        for case in range(len(first_cases), start + (order or depth)):
            first_cases.append(answer := prove(implication.at({n: sympy.Integer(case)})))
            if answer.counterexample is not None:
                return Answer(counterexample={**answer.counterexample, n: sympy.Integer(case)})
            if answer.reason:
                return _searched(implication, n, _trial_points(implication, n)) or answer
        if order:
            return _together([*first_cases, _by("a recurrence")])
        query = SolverQuery(shifted[-1], earlier=shifted[:-1], seconds=STEP_SECONDS)
        impossible, points = query.solve(shifted[-1].conclusion)
        if impossible:
            return _together([*first_cases, _by("induction" if depth else "z3")])
        timeouts += query.gave_up
        if depth == 1 and (refutation := _searched(implication, n, [*_trial_points(implication, n), *points])):
            return refutation
        if timeouts > 1:
            break
    return Answer(reason="the first cases hold, but the step of an induction fails, and no counterexample was found")


def _transient(implication: Implication, n: sympy.Symbol) -> int:
    """An n from which the conditions such as n ≤ 5 no longer change, unless that is too far."""
    pairs = [node.args for expression in implication.expressions for node in expression.atoms(sympy.Rel)]
    pairs += [pair for hypothesis in implication.hypotheses for pair in hypothesis.entries]
    ends = [0]
    for left, right in pairs:
        if isinstance(left, sympy.Expr) and isinstance(right, sympy.Expr):
            line = linear_parts(left - right, n)
            if line and line[0] and all(part.is_Rational for part in line):
                ends.append(floor(-line[1] / line[0]) + 1)
    return max(end for end in ends if end <= MAX_TERMS)


def _order(implication: Implication, n: sympy.Symbol) -> int | None:
    """For an equality under hypotheses that do not change with n: how many first cases imply all others."""
    if implication.conclusion.relation != "=" or implication.differences is None:
        return None
    if any(n in hypothesis.symbols for hypothesis in implication.hypotheses):
        return None
    orders = [recurrence_order(difference, n) or 0 for difference in implication.differences]
    return max(orders) if all(orders) and max(orders) <= MAX_TERMS else None


def _trial_points(implication: Implication, n: sympy.Symbol) -> Iterator[Point]:
    return islice(trial_points([symbol for symbol in implication.symbols if symbol != n]), SEARCHED_POINTS)


def _searched(implication: Implication, n: sympy.Symbol, points: Iterable[Point]) -> Answer | None:
    """A counterexample at any n, with the other symbols at one of the points."""
    for point in points if implication.symbols != [n] else ():
        others = {symbol: value for symbol, value in point.items() if symbol != n}
        single = implication.at(others)
        if single is not None and set(single.symbols) <= {n}:
            found = _by_ranges(single, n).counterexample
            if found is not None and (refutation := _refuted(implication, [others | found])):
                return refutation
    return None
