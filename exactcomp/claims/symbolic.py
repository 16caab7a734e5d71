"""Comparisons about all values of some symbols: settled by exact points, by algebra, by induction, or by z3."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import sympy

from exactcomp.claims.comparison import Comparison
from exactcomp.claims.exponentials import indices
from exactcomp.claims.implication import Answer, Implication, Point, trial_points
from exactcomp.claims.induction import prove
from exactcomp.claims.rounding import FLOAT_HINT
from exactcomp.claims.sides import ends
from exactcomp.claims.solver import SolverQuery
from exactcomp.claims.values import assignments
from exactcomp.core.bounds import Bounds
from exactcomp.core.errors import InputError

QUICK_POINTS = 6
_BY_ALGEBRA = frozenset(["symbolic algebra"])
_CONTRADICTION = Answer(reason="the hypotheses contradict each other", contradictory=True)


def settle(hypotheses: Sequence[Comparison], conclusion: Comparison, *, solve: bool = True) -> Answer:
    """Whether the conclusion holds wherever the hypotheses do, and they do somewhere. `solve` allows a proof."""
    conclusion = replace(conclusion, rounding=max(each.rounding for each in (conclusion, *hypotheses)))
    implication = Implication(tuple(hypotheses), conclusion)
    symbols = implication.symbols
    if not all(isinstance(symbol, sympy.Symbol) and symbol.is_commutative for symbol in symbols):
        raise InputError(f"the symbols are {symbols}; expected plain symbols for real numbers")
    if len({symbol.name for symbol in symbols}) < len(symbols):
        raise InputError(f"the symbols are {symbols}; expected each name to have one range or set of assumptions")
    if conclusion.symbols and any(isinstance(entry, Bounds) for pair in conclusion.entries for entry in pair):
        return _within_bounds(implication, solve)
    has_powers = bool(indices(implication.expressions))
    by_algebra = solve and not has_powers and implication.follows_by_algebra
    example = None
    for point in islice(trial_points(symbols), None if solve and not has_powers else QUICK_POINTS):
        if (truth := implication.truth_at(point)) is False:
            return Answer(counterexample=point)
        example = point if truth else example
        if example is not None and by_algebra:
            break
    if not solve:
        return Answer(reason="only points were tried")
    if has_powers:
        return _for_every_integer(implication, example)
    if example is not None and (by_algebra or _simplifies(implication)):
        return Answer(_BY_ALGEBRA, example=example)
    return _ask_solver(implication, example, by_algebra)


def _within_bounds(implication: Implication, solve: bool) -> Answer:
    """Proved if it holds for all values within the bounds, and refuted where it holds for none."""
    conclusion = implication.conclusion
    pairs = [(ends(small), ends(large)) for small, large in conclusion.entries]
    pairs += [pair[::-1] for pair in pairs if conclusion.relation == "="]
    relation = "<" if conclusion.relation in "<>" else "≤"

    def with_ends(end: int) -> Answer:
        smaller = tuple(small[end] for small, _ in pairs)
        larger = tuple(large[1 - end] for _, large in pairs)
        at_ends = replace(conclusion, relation=relation, computed=smaller, claimed=larger)
        return settle(implication.hypotheses, at_ends, solve=solve)

    surely = with_ends(1)
    if surely.methods or surely.contradictory:
        return surely
    if (possibly := with_ends(0)).counterexample is not None:
        point = _completed(implication, possibly.counterexample)
        if implication.truth_at(point) is False:
            return Answer(counterexample=point)
    return Answer(reason=surely.reason or f"the two sides overlap at {_text(surely.counterexample or {})}")


def _for_every_integer(implication: Implication, example: Point | None) -> Answer:
    if example is None:
        somewhere = prove(replace(implication, conclusion=Comparison("=", False, True)))
        if somewhere.methods:
            return _CONTRADICTION
        example = _completed(implication, somewhere.counterexample or {})
        if (truth := implication.truth_at(example)) is False:
            return Answer(counterexample=example)
        example = example if truth else None
    answer = prove(implication)
    if answer.counterexample is not None:
        point = _completed(implication, answer.counterexample)
        if implication.truth_at(point) is False:
            return Answer(counterexample=point)
        cause = f"perhaps {FLOAT_HINT}" if implication.conclusion.rounding else "its values cannot be compared exactly"
        return Answer(reason=f"it seems to fail at {_text(point)}, but {cause}")
    if answer.reason:
        points = (point for point in trial_points(implication.symbols) if implication.truth_at(point) is False)
        if (witness := next(points, None)) is not None:
            return Answer(counterexample=witness)
        if not implication.follows_by_algebra and not _simplifies(implication):
            return answer
    if example is None:
        return Answer(reason="no exact point was found that meets the hypotheses")
    return Answer(answer.methods - _BY_ALGEBRA or _BY_ALGEBRA, example=example)


def _completed(implication: Implication, point: Point) -> Point:
    """The point with a value for each symbol, also one that dropped out on the way."""
    return next(trial_points(implication.symbols), {}) | point


def _text(point: Point) -> str:
    return assignments({symbol.name: value for symbol, value in point.items()}) or "every point"


def _ask_solver(implication: Implication, example: Point | None, by_algebra: bool) -> Answer:
    conclusion = implication.conclusion
    problem = SolverQuery(implication)
    if example is None:
        impossible, points = problem.solve()
        if impossible:
            return _CONTRADICTION
        example = next((point for point in points if implication.truth_at(point) is not None), None)
        if example is None:
            reason = FLOAT_HINT if conclusion.rounding else "no exact point was found that meets the hypotheses"
            return Answer(reason=reason)
        if implication.truth_at(example) is False:
            return Answer(counterexample=example)
    if by_algebra:
        return Answer(_BY_ALGEBRA, example=example)
    impossible, points = problem.solve(against=conclusion)
    if impossible:
        return Answer(frozenset(["z3"]), example=example)
    for point in points:
        if implication.truth_at(point) is False:
            return Answer(counterexample=point)
    hints = ["z3 found neither a proof nor an exact counterexample"]
    hints += [f"perhaps {FLOAT_HINT}"] * bool(conclusion.rounding)
    hints += ["is every denominator assumed not to be 0?"] * bool(problem.denominators)
    return Answer(reason="; ".join(hints))


def _simplifies(implication: Implication) -> bool:
    differences = implication.differences if implication.conclusion.relation == "=" else None
    if differences is None or any(d.has(sympy.Piecewise, sympy.Max, sympy.Min, sympy.RootSum) for d in differences):
        return False
    return all(sympy.simplify(difference) == 0 for difference in differences)
