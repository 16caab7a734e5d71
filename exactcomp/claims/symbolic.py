"""Comparisons about all values of some symbols: settled by exact points, by algebra, or by z3."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import TypeAlias

import sympy

from exactcomp.claims.comparison import Comparison
from exactcomp.core.errors import InputError, NotExactError

Point: TypeAlias = dict[sympy.Symbol, sympy.Expr]

TRIAL_POINTS = 60
_TRIAL_VALUES = [sympy.Rational(text) for text in ("0", "1", "2", "-1", "1/2", "3", "-2", "1/4", "8", "20", "1/100")]


@dataclass(frozen=True)
class Answer:
    """A proof's method, or a counterexample, or the reason for having neither."""

    method: str = ""
    counterexample: Point | None = None
    reason: str = ""
    contradictory: bool = False
    missing: str | None = None


def settle(hypotheses: Sequence[Comparison], conclusion: Comparison) -> Answer:
    """Whether the conclusion holds wherever the hypotheses do, and they do somewhere."""
    symbols = sorted(conclusion.symbols.union(*(h.symbols for h in hypotheses)), key=sympy.default_sort_key)
    if not all(isinstance(symbol, sympy.Symbol) and symbol.is_commutative for symbol in symbols):
        raise InputError(f"the symbols are {symbols}; expected plain symbols for real numbers")
    if len({symbol.name for symbol in symbols}) < len(symbols):
        raise InputError(f"the symbols are {symbols}; expected each name to have one set of assumptions")
    by_algebra, satisfiable = _follows_by_algebra(conclusion), False
    for point in _trial_points(symbols):
        if (truth := _truth_at(hypotheses, conclusion, point)) is False:
            return Answer(counterexample=point)
        satisfiable = satisfiable or truth is True
        if satisfiable and by_algebra:
            break
    if satisfiable and (by_algebra or _simplifies(conclusion)):
        return Answer("symbolic algebra")
    try:
        import z3  # noqa: F401
    except ImportError:
        return Answer(reason="the proof needs z3: pip install 'exactcomp[z3]'", missing="z3")
    return _ask_solver(hypotheses, conclusion, symbols, satisfiable, by_algebra)


def _ask_solver(
    hypotheses: Sequence[Comparison],
    conclusion: Comparison,
    symbols: list[sympy.Symbol],
    satisfiable: bool,
    by_algebra: bool,
) -> Answer:
    from exactcomp.claims.solver import Problem

    problem = Problem(symbols, hypotheses)
    if not satisfiable:
        impossible, points = problem.solve()
        if impossible:
            return Answer(reason="the hypotheses contradict each other", contradictory=True)
        if all(_truth_at(hypotheses, conclusion, point) is None for point in points):
            return Answer(reason="no exact point was found that meets the hypotheses")
    if by_algebra:
        return Answer("symbolic algebra")
    impossible, points = problem.solve(against=conclusion)
    if impossible:
        return Answer("z3")
    for point in points:
        if _truth_at(hypotheses, conclusion, point) is False:
            return Answer(counterexample=point)
    hint = "; is every denominator assumed not to be 0?" if problem.denominators else ""
    return Answer(reason=f"z3 found neither a proof nor an exact counterexample{hint}")


def _admits(symbol: sympy.Symbol, value: sympy.Expr) -> bool:
    return all(getattr(value, f"is_{name}") == wanted for name, wanted in symbol.assumptions0.items())


def _trial_points(symbols: list[sympy.Symbol]) -> Iterator[Point]:
    """The simplest points first, so that a witness is small; then a fixed scatter."""
    choices = [[value for value in _TRIAL_VALUES if _admits(symbol, value)] for symbol in symbols]
    simplest = islice(product(*(values[:2] for values in choices)), TRIAL_POINTS // 3)
    rng = random.Random(0)
    scatter = [tuple(map(rng.choice, choices)) for _ in range(TRIAL_POINTS * 2 // 3 if all(choices) else 0)]
    scatter.sort(key=lambda values: sum(map(_TRIAL_VALUES.index, values)))
    for values in dict.fromkeys([*simplest, *scatter]):
        yield dict(zip(symbols, values, strict=True))


def _truth_at(hypotheses: Sequence[Comparison], conclusion: Comparison, point: Point) -> bool | None:
    """The conclusion's truth at a point that certainly meets the hypotheses; None at any other."""
    try:
        if all(_admits(*entry) for entry in point.items()) and all(h.at(point).truth for h in hypotheses):
            return conclusion.at(point).truth
    except (InputError, NotExactError):  # a side has no real value there
        return None
    return None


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
