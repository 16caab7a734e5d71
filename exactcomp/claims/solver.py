"""SymPy conditions as z3 problems. What z3 cannot express becomes an unknown, which can only weaken a proof."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
import z3
from gmpy2 import mpq

from exactcomp.claims.comparison import Comparison
from exactcomp.claims.sides import Side
from exactcomp.core.balls import enclose
from exactcomp.core.bounds import Bounds, ball_bounds
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import to_sympy

SOLVER_SECONDS = 30
_RELATIONS = {"=": operator.eq, "≤": operator.le, "≥": operator.le, "<": operator.lt, ">": operator.lt}
_SIGNS = {
    "positive": operator.gt,
    "nonnegative": operator.ge,
    "negative": operator.lt,
    "nonpositive": operator.le,
    "nonzero": operator.ne,
}
_OPERATIONS: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Abs: lambda x: z3.If(x < 0, -x, x),
    sympy.sign: lambda x: z3.ToReal(z3.If(x < 0, -1, z3.If(x > 0, 1, 0))),
    sympy.Max: lambda *entries: reduce(lambda x, y: z3.If(x < y, y, x), entries),
    sympy.Min: lambda *entries: reduce(lambda x, y: z3.If(x < y, x, y), entries),
    sympy.floor: lambda x: z3.ToReal(z3.ToInt(x)),
    sympy.ceiling: lambda x: -z3.ToReal(z3.ToInt(-x)),
    sympy.frac: lambda x: x - z3.ToReal(z3.ToInt(x)),
    sympy.Mod: lambda x, period: x - period * z3.ToReal(z3.ToInt(x / period)),
    sympy.Heaviside: lambda x, at_zero: z3.If(x < 0, 0, z3.If(x > 0, 1, at_zero)),
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
    sympy.Le: operator.le,
    sympy.Lt: operator.lt,
    sympy.Ge: operator.ge,
    sympy.Gt: operator.gt,
    sympy.And: z3.And,
    sympy.Or: z3.Or,
    sympy.Not: z3.Not,
    sympy.Implies: z3.Implies,
    sympy.ITE: z3.If,
    sympy.Equivalent: lambda first, *others: z3.And([first == other for other in others]),
}


class SolverQuery:
    """Hypotheses on symbols, in a z3 context of their own, as claims may run in threads."""

    def __init__(self, symbols: Sequence[sympy.Symbol], hypotheses: Sequence[Comparison]) -> None:
        self.context = z3.Context()
        self.facts: list[Any] = []
        self.denominators: list[Any] = []
        self.variables = {symbol: self._variable(symbol) for symbol in symbols}
        self.terms: dict[Side, Any] = dict(self.variables)
        self.facts.extend([self._condition(hypothesis) for hypothesis in hypotheses])

    def solve(self, against: Comparison | None = None) -> tuple[bool, Iterator[dict[sympy.Symbol, sympy.Expr]]]:
        """Whether no point meets the hypotheses and breaks `against`; and, if not, candidates to be confirmed."""
        goal = [] if against is None else [z3.Not(self._condition(against))]
        status, model = self._check([*self.facts, *goal])
        return status == z3.unsat, self._candidates(model, goal)

    def _check(self, conditions: list[Any]) -> tuple[Any, Any]:
        solver = z3.Solver(ctx=self.context)
        solver.set(timeout=1000 * SOLVER_SECONDS)
        solver.add(*conditions)
        status = solver.check()
        return status, solver.model() if status == z3.sat else None

    def _candidates(self, model: Any, goal: list[Any]) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
        yield from self._points(model)
        if model is not None and self.denominators:  # z3 lets x/0 be anything, which makes no witness
            yield from self._points(self._check([*self.facts, *goal, *(d != 0 for d in self.denominators)])[1])

    def _points(self, model: Any) -> Iterator[dict[sympy.Symbol, sympy.Expr]]:
        if model is not None:
            values = {symbol: model.eval(term, model_completion=True) for symbol, term in self.variables.items()}
            for digits in (2, 30):
                yield {symbol: _rational(value, digits) for symbol, value in values.items()}

    def _variable(self, symbol: sympy.Symbol) -> Any:
        term = z3.ToReal(z3.FreshInt(ctx=self.context)) if symbol.is_integer else self._unknown()
        self._state_sign(symbol, term)
        return term

    def _state_sign(self, node: sympy.Expr, term: Any) -> None:
        self.facts.extend(relation(term, 0) for name, relation in _SIGNS.items() if getattr(node, f"is_{name}"))

    def _unknown(self) -> Any:
        return z3.FreshReal(ctx=self.context)

    def _condition(self, comparison: Comparison) -> Any:
        relation = _RELATIONS[comparison.relation]
        return z3.And([relation(self._term(small), self._term(large)) for small, large in comparison.entries])

    def _term(self, side: Side) -> Any:
        if isinstance(side, Bounds):
            raise InputError(f"a side is {quote(side)}; expected exact values beside symbols, such as its .upper")
        if isinstance(side, bool) or side is sympy.true or side is sympy.false:
            return z3.BoolVal(bool(side), self.context)
        if side not in self.terms:
            self.terms[side] = self._translate(side)
        return self.terms[side]

    def _translate(self, node: sympy.Basic) -> Any:
        if node.is_Rational:
            return z3.RealVal(full_text(node), self.context)
        if node.func in _OPERATIONS:
            return _OPERATIONS[node.func](*map(self._term, node.args))
        if node.is_Pow and node.exp.is_Rational:
            return self._power(node.base, node.exp)
        if isinstance(node, sympy.Piecewise):
            branches = [(self._term(condition), self._term(value)) for value, condition in reversed(node.args)]
            return reduce(lambda otherwise, branch: z3.If(*branch, otherwise), branches, self._unknown())
        if not isinstance(node, sympy.Expr) or node in (sympy.oo, -sympy.oo):
            raise InputError(f"z3 cannot be given {quote(node)}; expected finite values and their comparisons")
        return self._opaque(node)

    def _power(self, base: sympy.Expr, exponent: sympy.Rational) -> Any:
        if exponent < 0:
            self.denominators.append(denominator := self._power(base, -exponent))
            return 1 / denominator
        if exponent.p > 1:
            return math.prod([self._term(sympy.Pow(base, sympy.Rational(1, exponent.q)))] * exponent.p)
        if exponent.q == 1:
            return self._term(base)
        root = self._unknown()
        radicand = self._term(base)
        self.facts.append(z3.Implies(radicand >= 0, z3.And(root >= 0, math.prod([root] * exponent.q) == radicand)))
        return root

    def _opaque(self, node: sympy.Expr) -> Any:
        term = self._unknown()
        self._state_sign(node, term)
        if isinstance(node, sympy.exp) or node is sympy.E:
            self.facts += [term > 0, term >= 1 + self._term(node.as_base_exp()[1])]
        if isinstance(node, sympy.sin | sympy.cos) and node.args[0].is_real:
            self.facts += [term >= -1, term <= 1]
        if node.is_number:
            with suppress(Error):  # no ball holds it
                bounds = ball_bounds(enclose(node))
                self.facts += [term >= self._term(bounds.lower), term <= self._term(bounds.upper)]
        return term


def _rational(value: Any, digits: int) -> sympy.Rational:
    """A model's value; an algebraic one is rounded, and the point is confirmed before it counts."""
    return to_sympy(mpq((value.approx(digits) if z3.is_algebraic_value(value) else value).as_string()))
