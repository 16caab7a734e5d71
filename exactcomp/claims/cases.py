"""Putting values into an expression by cases. SymPy would choose the case from a few floating-point digits."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeAlias

import sympy

from exactcomp.claims.exponentials import root_sum
from exactcomp.core.balls import order

Order: TypeAlias = Callable[[sympy.Expr, sympy.Expr], int | None]
"""The sign of the difference of two expressions, or None if it is not known."""

CASES = (sympy.Piecewise, sympy.Max, sympy.Min, sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Rel)


def plain_order(left: sympy.Expr, right: sympy.Expr) -> int | None:
    """The order of two numbers, or of two polynomials that the signs of their symbols settle."""
    if left.has(*CASES, sympy.nan, sympy.zoo) or right.has(*CASES, sympy.nan, sympy.zoo):
        return None
    if not left.free_symbols and not right.free_symbols:
        return order(left, right)
    difference = left - right
    if not all(
        part.is_Add or part.is_Mul or part.is_Symbol or part.is_Rational for part in difference.atoms(sympy.Basic)
    ):
        return None
    return 1 if difference.is_positive else -1 if difference.is_negative else None


def resolved(
    expression: sympy.Basic, point: Mapping[sympy.Symbol, sympy.Expr], compare: Order = plain_order
) -> sympy.Basic:
    """The expression with values for some symbols, and without the cases that `compare` rules out."""

    @cache
    def visit(node: sympy.Basic) -> sympy.Basic:
        if node in point or not node.args or isinstance(node, sympy.CRootOf):
            return point.get(node, node)
        if isinstance(node, sympy.RootSum):
            return root_sum(node, point)
        if isinstance(node, sympy.Piecewise):
            return _branches(node, visit)
        parts = [visit(part) for part in node.args]
        if isinstance(node, CASES) and all(isinstance(part, sympy.Expr) for part in parts):
            return _chosen(node, parts, compare)
        if isinstance(node, sympy.sin | sympy.cos) and point:
            return node.func(sympy.expand_mul(parts[0]))  # only then does SymPy drop whole periods
        return node if tuple(parts) == node.args else node.func(*parts)

    return visit(expression)


def _branches(node: sympy.Piecewise, visit: Callable[[sympy.Basic], sympy.Basic]) -> sympy.Expr:
    """A branch that is ruled out is not evaluated, as it may have no value."""
    kept: list[tuple[sympy.Expr, sympy.Basic]] = []
    for value, condition in node.args:
        applies = visit(condition)
        if applies is sympy.true and not kept:
            return visit(value)
        if applies is not sympy.false:
            kept.append((visit(value), applies))
        if applies is sympy.true:
            break
    return sympy.Piecewise(*kept, evaluate=False) if kept else sympy.nan


def _chosen(node: sympy.Basic, parts: list[sympy.Expr], compare: Order) -> sympy.Basic:
    if any(part.has(sympy.nan, sympy.zoo, sympy.I) for part in parts):
        raise ValueError("a case depends on a value that is not real")
    if isinstance(node, sympy.Max | sympy.Min):
        losing = -1 if isinstance(node, sympy.Max) else 1
        kept: list[sympy.Expr] = []
        for part in parts:
            orders = [compare(other, part) for other in kept]
            if all(found in (losing, None) for found in orders):
                kept = [other for other, found in zip(kept, orders, strict=True) if found is None] + [part]
        return node.func(*kept, evaluate=False)
    sign = compare(parts[0], parts[1] if isinstance(node, sympy.Rel) else sympy.S.Zero)
    if sign is None:
        return node.func(*parts, evaluate=False)
    if isinstance(node, sympy.Rel):
        return node.func(sign, 0)
    return sign * parts[0] if isinstance(node, sympy.Abs) else node.func(sign, *parts[1:])
