"""Comparisons about all values of some symbols: settled by exact points, by algebra, or by z3."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, product
from typing import TypeAlias

import sympy
from sympy.logic.boolalg import Boolean

from exactcomp.claims.comparison import Comparison, is_within_rounding
from exactcomp.claims.rounding import FLOAT_HINT, are_close
from exactcomp.claims.sides import substituted
from exactcomp.core.errors import InputError, NotExactError

Point: TypeAlias = dict[sympy.Symbol, sympy.Expr]

TRIAL_POINTS = 60
QUICK_POINTS = 6
_TRIAL_VALUES = [sympy.Rational(text) for text in ("0", "1", "2", "-1", "1/2", "3", "-2", "1/4", "8", "20", "1/100")]


@dataclass(frozen=True)
class Answer:
    """A proof's method and an example that meets the hypotheses, or a counterexample, or why there is neither."""

    method: str = ""
    counterexample: Point | None = None
    example: Point = field(default_factory=dict)
    reason: str = ""
    contradictory: bool = False
    missing: str | None = None


def settle(hypotheses: Sequence[Comparison], conclusion: Comparison, *, solve: bool = True) -> Answer:
    """Whether the conclusion holds wherever the hypotheses do, and they do somewhere. `solve` allows a proof."""
    symbols = sorted(conclusion.symbols.union(*(h.symbols for h in hypotheses)), key=sympy.default_sort_key)
    if not all(isinstance(symbol, sympy.Symbol) and symbol.is_commutative for symbol in symbols):
        raise InputError(f"the symbols are {symbols}; expected plain symbols for real numbers")
    if len({symbol.name for symbol in symbols}) < len(symbols):
        raise InputError(f"the symbols are {symbols}; expected each name to have one set of assumptions")
    conclusion = replace(conclusion, rounding=max(each.rounding for each in (conclusion, *hypotheses)))
    by_algebra = solve and _follows_by_algebra(conclusion)
    example = None
    for point in islice(trial_points(symbols), None if solve else QUICK_POINTS):
        if (truth := _truth_at(hypotheses, conclusion, point)) is False:
            return Answer(counterexample=point)
        example = point if truth else example
        if example is not None and by_algebra:
            break
    if not solve:
        return Answer(reason="only points were tried")
    if example is not None and (by_algebra or _simplifies(conclusion)):
        return Answer("symbolic algebra", example=example)
    try:
        import z3  # noqa: F401
    except ImportError:
        return Answer(reason="the proof needs z3: pip install 'exactcomp[z3]'", missing="z3")
    return _ask_solver(hypotheses, conclusion, symbols, example, by_algebra)


def _ask_solver(
    hypotheses: Sequence[Comparison],
    conclusion: Comparison,
    symbols: list[sympy.Symbol],
    example: Point | None,
    by_algebra: bool,
) -> Answer:
    from exactcomp.claims.solver import SolverQuery

    problem = SolverQuery(symbols, hypotheses)
    if example is None:
        impossible, points = problem.solve()
        if impossible:
            return Answer(reason="the hypotheses contradict each other", contradictory=True)
        example = next((point for point in points if _truth_at(hypotheses, conclusion, point) is not None), None)
        if example is None:
            reason = FLOAT_HINT if conclusion.rounding else "no exact point was found that meets the hypotheses"
            return Answer(reason=reason)
        if _truth_at(hypotheses, conclusion, example) is False:
            return Answer(counterexample=example)
    if by_algebra:
        return Answer("symbolic algebra", example=example)
    impossible, points = problem.solve(against=conclusion)
    if impossible:
        return Answer("z3", example=example)
    for point in points:
        if _truth_at(hypotheses, conclusion, point) is False:
            return Answer(counterexample=point)
    hints = ["z3 found neither a proof nor an exact counterexample"]
    hints += [f"perhaps {FLOAT_HINT}"] * bool(conclusion.rounding)
    hints += ["is every denominator assumed not to be 0?"] * bool(problem.denominators)
    return Answer(reason="; ".join(hints))


@lru_cache(4096)
def _admits(symbol: sympy.Symbol, value: sympy.Expr) -> bool:
    return all(getattr(value, f"is_{name}") == wanted for name, wanted in symbol.assumptions0.items())


def trial_points(symbols: list[sympy.Symbol], integers: Sequence[int] = ()) -> Iterator[Point]:
    """The simplest points first, so that a witness is small; then a fixed scatter; then each of some more integers."""
    choices = [[value for value in _TRIAL_VALUES if _admits(symbol, value)] for symbol in symbols]
    simplest = list(islice(product(*(values[:2] for values in choices)), TRIAL_POINTS // 3))
    rng = random.Random(0)
    scatter = [tuple(map(rng.choice, choices)) for _ in range(TRIAL_POINTS * 2 // 3 if all(choices) else 0)]
    scatter.sort(key=lambda values: sum(map(_TRIAL_VALUES.index, values)))
    further = [
        (*base[:index], value, *base[index + 1 :])
        for value in map(sympy.Integer, integers)
        for base in simplest[:1] + scatter[-1:]
        for index, symbol in enumerate(symbols)
        if _admits(symbol, value)
    ]
    for values in dict.fromkeys([*simplest, *scatter, *further[: 3 * TRIAL_POINTS]]):
        yield dict(zip(symbols, values, strict=True))


def _truth_at(hypotheses: Sequence[Comparison], conclusion: Comparison, point: Point) -> bool | None:
    """The conclusion's truth at a point that certainly meets the hypotheses; None at any other."""
    try:
        if all(_admits(*entry) for entry in point.items()) and all(h.at(point).truth for h in hypotheses):
            truth = conclusion.at(point).truth
            return None if truth is False and _is_rounding(conclusion, point) else truth
    except (InputError, NotExactError):  # a side has no real value there
        return None
    return None


def _is_rounding(conclusion: Comparison, point: Point) -> bool:
    """Whether the rounding of floats may be why the conclusion is false at a point."""
    if not conclusion.rounding:
        return False
    if not isinstance(conclusion.computed, Boolean):
        return is_within_rounding(conclusion.at(point))
    pairs = (substituted(relation.args, point) for relation in conclusion.computed.atoms(sympy.Rel))
    return any(are_close(left, right, conclusion.rounding) for left, right in pairs)


def _differences(conclusion: Comparison) -> list[sympy.Expr] | None:
    if all(isinstance(entry, sympy.Expr) for pair in conclusion.entries for entry in pair):
        return [large - small for small, large in conclusion.entries]
    return None


def _follows_by_algebra(conclusion: Comparison) -> bool:
    """Whether each difference cancels, or has the right sign by the signs of its symbols."""
    if not conclusion.symbols:
        return conclusion.truth is True
    if (differences := _differences(conclusion)) is None:
        return False
    sign = {"=": "is_zero", "≤": "is_nonnegative", "≥": "is_nonnegative"}.get(conclusion.relation, "is_positive")
    return all(getattr(d, sign) or getattr(sympy.expand(sympy.together(d)), sign) for d in differences)


def _simplifies(conclusion: Comparison) -> bool:
    differences = _differences(conclusion) if conclusion.relation == "=" else None
    if differences is None or any(d.has(sympy.Piecewise, sympy.Max, sympy.Min) for d in differences):
        return False
    return all(sympy.simplify(difference) == 0 for difference in differences)
