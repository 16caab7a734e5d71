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
from exactcomp.claims.exponentials import binet, indices, linear_parts
from exactcomp.claims.implication import Implication, Point
from exactcomp.claims.sides import Side
from exactcomp.core.balls import enclose
from exactcomp.core.bounds import Bounds, ball_bounds
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import to_sympy
from exactcomp.core.parameters import Parameter

SOLVER_SECONDS = 30
_RELATIONS = {"=": operator.eq, "≤": operator.le, "≥": operator.le, "<": operator.lt, ">": operator.lt}
_INFINITIES = {sympy.oo: 1, -sympy.oo: -1}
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
    """The hypotheses of an implication, in a z3 context of their own, as claims may run in threads.

    `earlier` are the cases that a step of an induction may use.
    """

    def __init__(
        self, implication: Implication, *, earlier: Sequence[Implication] = (), seconds: int = SOLVER_SECONDS
    ) -> None:
        self.seconds = seconds
        self.gave_up = False
        self.context = z3.Context()
        self.facts: list[Any] = []
        self.denominators: list[Any] = []
        self.indices = indices(implication.expressions)
        self.powers: dict[tuple[sympy.Expr, sympy.Symbol], Any] = {}
        symbols = dict.fromkeys(symbol for case in (implication, *earlier) for symbol in case.symbols)
        self.variables = {symbol: self._variable(symbol) for symbol in symbols}
        self.terms: dict[Side, Any] = dict(self.variables)
        self.facts.extend([self._condition(hypothesis) for hypothesis in implication.hypotheses])
        for case in earlier:
            unmet = [z3.Not(self._condition(hypothesis)) for hypothesis in case.hypotheses]
            self.facts.append(z3.Or(*unmet, self._condition(case.conclusion)))

    def solve(self, against: Comparison | None = None) -> tuple[bool, Iterator[Point]]:
        """Whether no point meets the hypotheses and breaks `against`; and, if not, candidates to be confirmed."""
        goal = [] if against is None else [z3.Not(self._condition(against))]
        status, model = self._check([*self.facts, *goal])
        return status == z3.unsat, self._candidates(model, goal)

    def _check(self, conditions: list[Any]) -> tuple[Any, Any]:
        solver = z3.Solver(ctx=self.context)
        solver.set(timeout=1000 * self.seconds)
        solver.add(*conditions)
        status = solver.check()
        self.gave_up |= status == z3.unknown
        return status, solver.model() if status == z3.sat else None

    def _candidates(self, model: Any, goal: list[Any]) -> Iterator[Point]:
        yield from self._points(model)
        if model is not None and self.denominators:  # z3 lets x/0 be anything, which makes no witness
            yield from self._points(self._check([*self.facts, *goal, *(d != 0 for d in self.denominators)])[1])

    def _points(self, model: Any) -> Iterator[Point]:
        if model is not None:
            values = {symbol: model.eval(term, model_completion=True) for symbol, term in self.variables.items()}
            yield {symbol: _rational(value, 2) for symbol, value in values.items()}
            if any(map(z3.is_algebraic_value, values.values())):
                yield {symbol: _rational(value, 30) for symbol, value in values.items()}
                yield {symbol: _exact(value) for symbol, value in values.items()}

    def _variable(self, symbol: sympy.Symbol) -> Any:
        # z3 decides polynomial problems only over the reals, so beside powers an integer is a real with gaps at 0.
        term = z3.ToReal(z3.FreshInt(ctx=self.context)) if symbol.is_integer and not self.indices else self._unknown()
        self._state_sign(symbol, term)
        if symbol.is_integer and self.indices:
            self.facts.append(z3.Or(term <= -1, term == 0, term >= 1))
        if isinstance(symbol, Parameter):
            ends = [(symbol.low, operator.gt), (symbol.high, operator.lt)]
            self.facts += [relation(term, self._translate(end)) for end, relation in ends if end.is_finite]
        return term

    def _state_sign(self, node: sympy.Expr, term: Any) -> None:
        self.facts.extend(relation(term, 0) for name, relation in _SIGNS.items() if getattr(node, f"is_{name}"))

    def _unknown(self) -> Any:
        return z3.FreshReal(ctx=self.context)

    def _condition(self, comparison: Comparison) -> Any:
        relation = _RELATIONS[comparison.relation]
        return z3.And(*(self._related(relation, *pair) for pair in comparison.entries), self.context)

    def _related(self, relation: Callable[[Any, Any], Any], left: Side, right: Side) -> Any:
        """A relation between two sides, which may be infinite in some of their cases."""
        for side, other, turned in ((left, right, relation), (right, left, lambda x, y: relation(y, x))):
            if isinstance(side, sympy.Piecewise) and side.has(*_INFINITIES):
                cases = [(self._term(when), self._related(turned, value, other)) for value, when in reversed(side.args)]
                return reduce(lambda otherwise, case: z3.If(*case, otherwise), cases, z3.FreshBool(ctx=self.context))
        if any(side is end for side in (left, right) for end in _INFINITIES):
            for side in {left, right}.difference(_INFINITIES):
                self._term(side)  # raises unless it is finite
            return self._term(relation(_INFINITIES.get(left, 0), _INFINITIES.get(right, 0)))
        return relation(self._term(left), self._term(right))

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
        if (powers := binet(node)) is not None:
            return self._term(powers)
        if node is sympy.GoldenRatio:
            return self._term(node.rewrite(sympy.sqrt))
        if isinstance(node, sympy.Pow | sympy.exp) and (exponential := self._exponential(node)) is not None:
            return exponential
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
            return self._term(base if exponent else sympy.S.One)
        root = self._unknown()
        radicand = self._term(base)
        self.facts.append(z3.Implies(radicand >= 0, z3.And(root >= 0, math.prod([root] * exponent.q) == radicand)))
        return root

    def _exponential(self, node: sympy.Expr) -> Any:
        """b^(m·n + c) as (bᵐ)ⁿ·bᶜ, for a natural number n; None for any other power."""
        base, exponent = node.as_base_exp()
        n = next((index for index in self.indices if index.is_nonnegative and exponent.has(index)), None)
        line = None if n is None or base.has(n) else linear_parts(exponent, n)
        if line is None or not line[0].is_Rational:
            return None
        slope, offset = line
        term = self._nth_power(base**slope, n) * self._term(base**offset)
        is_whole = slope.is_integer and offset.is_integer
        if base.is_positive or (is_whole and slope > 0 and offset.is_nonnegative):
            return term
        return z3.If(self._term(base) != 0 if is_whole else self._term(base) > 0, term, self._unknown())

    def _nth_power(self, base: sympy.Expr, n: sympy.Symbol) -> Any:
        """An unknown for baseⁿ, with facts that hold for every real base and every natural number n."""
        if (base, n) in self.powers:
            return self.powers[base, n]
        b = self._term(base)
        count = self._term(n)
        power = self._from_factors(base, n)
        self.facts += [
            z3.Implies(z3.Or(count == 0, b == 1), power == 1),
            z3.Implies(b > 0, power > 0),
            z3.Implies(b != 0, power != 0),
            z3.Implies(b >= -1, power >= 1 + count * (b - 1)),  # Bernoulli's inequality
            z3.Implies(z3.And(count >= 1, b >= 0, b <= 1), z3.And(power >= 0, power <= b)),
            z3.Implies(z3.And(count >= 1, b >= -1, b <= 0), z3.And(power >= b, power <= -b)),
        ]
        for (other_base, other_n), other in self.powers.items():
            c = self._term(other_base)
            if other_n == n:
                self.facts.append(z3.Implies(b == c, power == other))
                self.facts.append(z3.Implies(z3.And(count >= 1, b >= 0, b < c), power < other))
                self.facts.append(z3.Implies(z3.And(count >= 1, c >= 0, c < b), other < power))
            elif other_base == base:
                gap = count - self._term(other_n)
                self.facts.append(z3.Implies(gap == 0, power == other))
                for is_later, later, sooner in ((gap > 0, power, other), (gap < 0, other, power)):
                    self.facts.append(z3.Implies(z3.And(is_later, b >= 1), later >= b * sooner))
                    self.facts.append(z3.Implies(z3.And(is_later, b >= 0, b <= 1), later <= b * sooner))
        self.powers[base, n] = power
        return power

    def _from_factors(self, base: sympy.Expr, n: sympy.Symbol) -> Any:
        """baseⁿ from the powers of its factors, so that 6ⁿ is 2ⁿ·3ⁿ; a new unknown if it has none."""
        if base.is_Rational and base > 0:
            factors = sympy.factorrat(base, limit=2**12)
        else:
            product = sympy.factor(base) if base.is_Add and base.free_symbols and base.is_polynomial() else base
            factors = {} if product.could_extract_minus_sign() and product.is_Mul else product.as_powers_dict()
        if list(factors.values()) == [1] or not factors or not all(sympy.S(e).is_Integer for e in factors.values()):
            return self._unknown()
        above = below = self._term(sympy.S.One)
        for factor, times in factors.items():
            part = math.prod([self._nth_power(sympy.S(factor), n)] * abs(int(times)))
            above = above * part if times > 0 else above
            below = below * part if times < 0 else below
        if all(times > 0 for times in factors.values()):
            return above
        power = self._unknown()
        self.facts.append(z3.Implies(below != 0, power * below == above))
        return power

    def _opaque(self, node: sympy.Expr) -> Any:
        term = self._unknown()
        self._state_sign(node, term)
        if isinstance(node, sympy.exp) or node is sympy.E:
            self.facts += [term > 0, term >= 1 + self._term(node.as_base_exp()[1])]
        if isinstance(node, sympy.sin | sympy.cos) and node.args[0].is_real:
            self.facts += [term >= -1, term <= 1]
        if isinstance(node, sympy.CRootOf) and node.is_real:
            coefficients = map(self._term, node.poly.all_coeffs())
            self.facts.append(reduce(lambda value, coefficient: value * term + coefficient, coefficients) == 0)
        if node.is_number:
            with suppress(Error):  # no ball holds it
                bounds = ball_bounds(enclose(node))
                self.facts += [term >= self._term(bounds.lower), term <= self._term(bounds.upper)]
        return term


def _exact(value: Any) -> sympy.Expr:
    """A model's value; an irrational one is a square root or a `CRootOf`."""
    if not z3.is_algebraic_value(value):
        return _rational(value, 0)
    polynomial = sympy.Poly([_rational(coefficient, 0) for coefficient in reversed(value.poly())], sympy.Symbol("x"))
    return polynomial.sqf_part().real_roots()[value.index() - 1]


def _rational(value: Any, digits: int) -> sympy.Rational:
    """A model's value; an algebraic one is rounded, and the point is confirmed before it counts."""
    return to_sympy(mpq((value.approx(digits) if z3.is_algebraic_value(value) else value).as_string()))
