"""Expressions in an integer n that satisfy a linear recurrence: sums of terms c·nʲ·rⁿ, however they are written."""

import math
from collections.abc import Iterable, Mapping

import sympy

from exactcomp.core.polynomials import from_sympy, residue
from exactcomp.engines.transfer.closed_forms import linear_recurrence, sum_over_roots

_FIBONACCI = (sympy.fibonacci, sympy.lucas)
SEQUENCES = (*_FIBONACCI, linear_recurrence)
_WAVES = (sympy.sin, sympy.cos)
_GOLDEN = (1 + sympy.sqrt(5)) / 2


def indices(expressions: Iterable[sympy.Basic]) -> list[sympy.Symbol]:
    """The integer symbols that stand in an exponent, number the terms of a named sequence, or end a sum."""
    found = set()
    for expression in expressions:
        for node in expression.atoms(sympy.Pow, sympy.exp, sympy.Sum, *SEQUENCES):
            found |= node.args[-1].free_symbols & expression.free_symbols
    return sorted((symbol for symbol in found if symbol.is_integer), key=sympy.default_sort_key)


def period(expressions: Iterable[sympy.Basic], n: sympy.Symbol) -> int:
    """A step for n along which remainders are constant, and no base of a power is negative."""
    steps = [1]
    for expression in expressions:
        for node in expression.atoms(sympy.Pow, sympy.Function, sympy.RootSum):
            if isinstance(node, sympy.Pow):
                steps.append(2 * period([node.exp], n) if node.exp.has(n) and not node.base.is_positive else 1)
            elif isinstance(node, (*SEQUENCES, sympy.RootSum)):
                steps.append(2 if node.has(n) else 1)
            elif isinstance(node, (sympy.Mod, sympy.floor, sympy.ceiling, sympy.frac, *_WAVES)):
                unit = 2 * sympy.pi if isinstance(node, _WAVES) else node.args[1] if node.args[1:] else 1
                line = linear_parts(node.args[0] / unit, n)
                steps.append(line[0].q if line and line[0].is_Rational else 1)
    return math.lcm(*steps)


def linear_parts(expression: sympy.Expr, n: sympy.Symbol) -> tuple[sympy.Expr, sympy.Expr] | None:
    """The slope and the offset, if the expression is affine in n."""
    offset, rest = sympy.expand_mul(expression).as_independent(n, as_Add=True)
    slope = sympy.expand_mul(rest / n)
    return None if slope.has(n) else (slope, offset)


def binet(node: sympy.Basic) -> sympy.Expr | None:
    """A term of a named sequence as a sum of powers; None for anything else."""
    if isinstance(node, linear_recurrence):
        return _over_roots(*node.args)
    if not isinstance(node, _FIBONACCI) or len(node.args) > 1 or not node.args[0].is_integer:
        return None
    large = _GOLDEN ** node.args[0]
    small = (1 - _GOLDEN) ** node.args[0]
    return large + small if isinstance(node, sympy.lucas) else (large - small) / sympy.sqrt(5)


def _over_roots(weights: sympy.Tuple, initial: sympy.Tuple, k: sympy.Expr) -> sympy.Expr | None:
    """The solution of a rational recurrence, if its roots are simple."""
    if not (all(number.is_Rational for number in (*weights, *initial)) and k.is_integer and k.is_nonnegative):
        return None
    monic = sympy.Poly([1, *(-weight for weight in reversed(weights))], sympy.Dummy("x"), domain=sympy.QQ)
    return sum_over_roots(monic, initial, k) if monic.is_sqf and weights[0] else None


def recurrence_order(node: sympy.Basic, n: sympy.Symbol) -> int | None:
    """The order of some linear recurrence that holds from n = 0, whatever the other symbols are; None if unknown."""
    if n not in node.free_symbols:
        return 1
    if node == n:
        return 2
    if isinstance(node, _WAVES):
        return 2 if linear_parts(node.args[0], n) else None
    if isinstance(node, linear_recurrence):
        weights, initial, index = node.args
        line = None if weights.has(n) or initial.has(n) else linear_parts(index, n)
        return len(weights) if line and all(part.is_integer and part.is_nonnegative for part in line) else None
    if (powers := binet(node)) is not None:
        return recurrence_order(powers, n)
    if isinstance(node, sympy.RootSum):
        order = None if node.poly.has(n) else recurrence_order(node.fun.expr, n)
        return order and order * node.poly.degree()
    if isinstance(node, sympy.Pow | sympy.exp):
        return _order_of_power(node, n)
    if isinstance(node, sympy.Piecewise) and not any(condition.has(n) for _, condition in node.args):
        orders = [recurrence_order(value, n) or 0 for value, _ in node.args]
        return max(orders) if all(orders) else None
    if node.is_Add or node.is_Mul:
        orders = [recurrence_order(part, n) or 0 for part in node.args]
        return (sum if node.is_Add else math.prod)(orders) if all(orders) else None
    return None


def _order_of_power(node: sympy.Expr, n: sympy.Symbol) -> int | None:
    base, exponent = node.as_base_exp()
    if not base.has(n):
        line = linear_parts(exponent, n)
        # The powers of 0 leave their recurrence where the exponent passes 0.
        return 1 if line and (base.is_nonzero or (line[0] * line[1]).is_nonnegative) else None
    order = None if exponent.has(n) else recurrence_order(base, n)
    if order and exponent.is_Integer and exponent > 0:
        return math.comb(order + int(exponent) - 1, order - 1)
    return 1 if order == 1 and base.is_positive else None


def root_sum(node: sympy.RootSum, point: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    """A sum over the roots of a polynomial at a point. It is a trace, which SymPy takes minutes to find for n = 100."""
    polynomial = node.poly.as_expr().xreplace(point)
    summand = node.fun.expr.xreplace(point)
    (root,) = node.fun.variables
    defining = sympy.Poly(polynomial, node.poly.gen)
    if all(entry.is_Rational for entry in defining.all_coeffs()) and summand.free_symbols <= {root}:
        modulus = from_sympy(defining)
        if (rest := residue(summand, root, modulus)) is not None:
            degree = modulus.degree()
            trace = (rest * modulus.derivative() % modulus)[degree - 1] / modulus[degree]
            return sympy.Rational(int(trace.p), int(trace.q))
    return sympy.RootSum(polynomial, sympy.Lambda(root, summand), node.poly.gen)
