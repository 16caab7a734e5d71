"""Hypotheses and a conclusion about some symbols, and the exact points at which they are tried."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, product
from typing import TypeAlias

import sympy
from sympy.logic.boolalg import Boolean

from exactcomp.claims.comparison import Comparison, is_within_rounding
from exactcomp.claims.dominance import MAX_EXACT_BITS, exact_bits
from exactcomp.claims.rounding import are_close
from exactcomp.claims.sides import leaves, substituted
from exactcomp.core.balls import order
from exactcomp.core.errors import InputError, NotExactError
from exactcomp.core.parameters import Parameter

Point: TypeAlias = dict[sympy.Symbol, sympy.Expr]

TRIAL_POINTS = 60
_TRIAL_VALUES = [sympy.Rational(text) for text in ("0", "1", "2", "-1", "1/2", "3", "-2", "1/4", "8", "20", "1/100")]
_TRIAL_SHARES = [sympy.Rational(text) for text in ("1/2", "1/3", "3/4", "1/10", "9/10", "1/1000", "999/1000")]


@dataclass(frozen=True)
class Answer:
    """A proof's methods and an example that meets the hypotheses, or a counterexample, or why there is neither."""

    methods: frozenset[str] = frozenset()
    counterexample: Point | None = None
    example: Point = field(default_factory=dict)
    reason: str = ""
    contradictory: bool = False


@dataclass(frozen=True)
class Implication:
    """That the conclusion holds for all values of the symbols that meet the hypotheses."""

    hypotheses: tuple[Comparison, ...]
    conclusion: Comparison

    @cached_property
    def symbols(self) -> list[sympy.Symbol]:
        found = self.conclusion.symbols.union(*(hypothesis.symbols for hypothesis in self.hypotheses))
        return sorted(found, key=sympy.default_sort_key)

    @cached_property
    def expressions(self) -> list[sympy.Basic]:
        """All the sides."""
        sides = tuple((each.computed, each.claimed) for each in (*self.hypotheses, self.conclusion))
        return [leaf for leaf in leaves(sides) if isinstance(leaf, sympy.Basic)]

    def at(self, point: Mapping[sympy.Symbol, sympy.Expr]) -> "Implication | None":
        """What is left with values for some symbols; None if a side has no real value there."""
        kept = []
        try:
            for hypothesis in self.hypotheses:
                if (left := hypothesis.at(point)).truth is False:
                    return Implication((), Comparison("=", True, True))
                kept += [left] * (left.truth is None)
            return Implication(tuple(kept), self.conclusion.at(point))
        except (InputError, NotExactError):
            return None

    def truth_at(self, point: Point) -> bool | None:
        """The conclusion's truth at a point that certainly meets the hypotheses; None at any other."""
        if exact_bits(self.expressions, point) > MAX_EXACT_BITS:
            return None
        try:
            if all(admits(*entry) for entry in point.items()) and all(h.at(point).truth for h in self.hypotheses):
                truth = self.conclusion.at(point).truth
                return None if truth is False and self._is_rounding(point) else truth
        except (InputError, NotExactError):  # a side has no real value there
            return None
        return None

    def _is_rounding(self, point: Point) -> bool:
        """Whether the rounding of floats may be why the conclusion is false at a point."""
        conclusion = self.conclusion
        if not conclusion.rounding:
            return False
        if not isinstance(conclusion.computed, Boolean):
            return is_within_rounding(conclusion.at(point))
        pairs = (substituted(relation.args, point) for relation in conclusion.computed.atoms(sympy.Rel))
        return any(are_close(left, right, conclusion.rounding) for left, right in pairs)

    @cached_property
    def differences(self) -> list[sympy.Expr] | None:
        """What the conclusion says is 0, or not negative, or positive; None if it is about truth values or ∞."""
        entries = self.conclusion.entries
        if all(
            isinstance(entry, sympy.Expr) and not entry.has(sympy.oo, -sympy.oo) for pair in entries for entry in pair
        ):
            return [large - small for small, large in entries]
        return None

    @cached_property
    def follows_by_algebra(self) -> bool:
        """Whether each difference cancels, or has the right sign by the signs of its symbols."""
        if not self.conclusion.symbols:
            return self.conclusion.truth is True
        if self.differences is None or any(d.has(sympy.RootSum) for d in self.differences):
            return False
        relation = self.conclusion.relation
        sign = {"=": "is_zero", "≤": "is_nonnegative", "≥": "is_nonnegative"}.get(relation, "is_positive")
        return all(getattr(d, sign) or getattr(sympy.expand(sympy.together(d)), sign) for d in self.differences)


@lru_cache(4096)
def admits(symbol: sympy.Symbol, value: sympy.Expr) -> bool:
    """Whether the symbol stands for this number too."""
    if isinstance(symbol, Parameter):
        return order(symbol.low, value) == order(value, symbol.high) == -1
    return all(getattr(value, f"is_{name}") == wanted for name, wanted in symbol.assumptions0.items())


def _trial_values(symbol: sympy.Symbol) -> list[sympy.Expr]:
    values = list(_TRIAL_VALUES)
    if isinstance(symbol, Parameter):
        if symbol.low.is_finite and symbol.high.is_finite:
            values += [symbol.low + (symbol.high - symbol.low) * share for share in _TRIAL_SHARES]
        elif symbol.low.is_finite or symbol.high.is_finite:
            end, side = (symbol.low, 1) if symbol.low.is_finite else (symbol.high, -1)
            values += [end + side * share / (1 - share) for share in _TRIAL_SHARES]
    return [value for value in dict.fromkeys(values) if admits(symbol, value)]


def trial_points(symbols: list[sympy.Symbol], integers: Sequence[int] = ()) -> Iterator[Point]:
    """The simplest points first, so that a witness is small; then a fixed scatter; then each of some more integers."""
    choices = [_trial_values(symbol) for symbol in symbols]
    ranks = {value: rank for rank, value in enumerate(_TRIAL_VALUES)}
    simplest = list(islice(product(*(values[:2] for values in choices)), TRIAL_POINTS // 3))
    rng = random.Random(0)
    scatter = [tuple(map(rng.choice, choices)) for _ in range(TRIAL_POINTS * 2 // 3 if all(choices) else 0)]
    scatter.sort(key=lambda values: sum(ranks.get(value, len(ranks)) for value in values))
    further = [
        (*base[:index], value, *base[index + 1 :])
        for value in map(sympy.Integer, integers)
        for base in simplest[:1] + scatter[-1:]
        for index, symbol in enumerate(symbols)
        if admits(symbol, value)
    ]
    for values in dict.fromkeys([*simplest, *scatter, *further[: 3 * TRIAL_POINTS]]):
        yield dict(zip(symbols, values, strict=True))
