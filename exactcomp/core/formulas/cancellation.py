"""Finding the sums of polynomials whose leading terms cancel, so that x*(x + 1) - x**2 counts as affine."""

from collections import Counter
from collections.abc import Sequence
from math import comb, prod
from typing import NamedTuple

import sympy

from exactcomp.core.formulas.sympy_nodes import product, total
from exactcomp.core.subexpressions import postorder

MAX_EXPANDED_TERMS = 200
MAX_EXPANDED_DEGREE = 16


class _PolynomialSize(NamedTuple):
    """Bounds on a polynomial's number of terms, and on its degree in each symbol and, under None, in all."""

    terms: int
    degrees: Counter[sympy.Symbol | None]


class Cancellation:
    """Bounds the size of each polynomial subexpression as written; `visit` takes them after their arguments."""

    def __init__(self) -> None:
        self.shapes: dict[sympy.Basic, _PolynomialSize | None] = {}

    def visit(self, expression: sympy.Basic) -> sympy.Basic:
        """The expression, with its small nonlinear polynomial terms expanded if that lowers a degree."""
        self.shapes[expression] = self._shape(expression)
        if not expression.is_Add:
            return expression
        nonlinear = [term for term in expression.args if (shape := self.shapes[term]) and shape.degrees[None] > 1]
        written = self._joined(nonlinear, is_sum=True)
        if len(nonlinear) < 2 or written is None or not any(part.is_Add for part in postorder(nonlinear)):
            return expression
        expanded = total(map(_expanded, nonlinear))
        for part in postorder([expanded]):
            self.shapes[part] = self._shape(part)
        if (shape := self.shapes[expanded]) is None or shape.degrees == written.degrees:
            return expression
        return total([expanded, *(term for term in expression.args if term not in nonlinear)])

    def _shape(self, expression: sympy.Basic) -> _PolynomialSize | None:
        if expression.is_Rational or expression.is_Symbol:
            return _PolynomialSize(1, Counter([expression, None] if expression.is_Symbol else []))
        if expression.is_Add or expression.is_Mul:
            return self._joined(expression.args, is_sum=expression.is_Add)
        if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp <= MAX_EXPANDED_DEGREE:
            base = self.shapes[expression.base]
            times = int(expression.exp)
            if base and base.degrees:
                return _small(comb(base.terms + times - 1, times), sum([base.degrees] * times, Counter()))
        return None

    def _joined(self, parts: Sequence[sympy.Basic], *, is_sum: bool) -> _PolynomialSize | None:
        shapes = [shape for part in parts if (shape := self.shapes[part])]
        if len(shapes) < len(parts) or len(parts) > MAX_EXPANDED_TERMS:
            return None
        degrees = Counter[sympy.Symbol | None]()
        for shape in shapes:
            degrees = degrees | shape.degrees if is_sum else degrees + shape.degrees
        sizes = [shape.terms for shape in shapes]
        return _small(sum(sizes) if is_sum else prod(sizes), degrees)


def _small(terms: int, degrees: Counter[sympy.Symbol | None]) -> _PolynomialSize | None:
    return (
        _PolynomialSize(terms, degrees)
        if terms <= MAX_EXPANDED_TERMS and degrees[None] <= MAX_EXPANDED_DEGREE
        else None
    )


def _expanded(polynomial: sympy.Expr) -> sympy.Expr:
    done: dict[sympy.Basic, sympy.Expr] = {}
    for part in postorder([polynomial]):
        if part.is_Mul or part.is_Pow:
            done[part] = sympy.S.One
            for factor in part.args if part.is_Mul else [part.base] * int(part.exp):
                left, right = map(sympy.Add.make_args, (done[part], done[factor]))
                done[part] = total(product([a, b]) for a in left for b in right)
        else:
            done[part] = total(done[term] for term in part.args) if part.is_Add else part
    return done[polynomial]
