"""Linear comparisons between named inputs and outputs, as polyhedra and conditions have them."""

import re
from collections import defaultdict
from itertools import pairwise
from math import prod
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import order
from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas.parser import parse_condition
from exactcomp.core.formulas.sympy_nodes import RELATION_SIGNS, is_partial, unevaluated
from exactcomp.core.formulas.tokens import misread, tokens_of
from exactcomp.core.numbers import ONE, ZERO, rational


class NamedConstraint(NamedTuple):
    """Σ weight·variable + constant ≥ 0, or > 0 if it `is_strict`, with the variables by name."""

    terms: tuple[tuple[str, mpq], ...]
    constant: mpq
    is_strict: bool = False


def parse_comparisons(text: str) -> sympy.Basic:
    """The condition in the text. The function is not yet known, so every name that is not called is a variable."""
    tokens = tokens_of(text)
    names = {name.text for name, after in pairwise(tokens) if name.kind == "name" and after.kind != "("}
    names -= {"oo", "inf", "∞"}
    if comma := next((token for token in tokens if token.kind == ","), None):
        raise misread(text, comma, "expected linear inequalities, each as an argument of its own")
    return parse_condition(text, {*names, "x[0]", "y[0]", *re.findall(r"[xy]\[[0-9]+\]", "".join(text.split()))})


def linear_terms(expression: sympy.Expr) -> dict[sympy.Expr, mpq]:
    """The weight of each term that is no sum and no rational multiple. The constant is the weight of 1."""
    weights: defaultdict[sympy.Expr, mpq] = defaultdict(mpq)
    waiting = [(ONE, expression)]
    while waiting:
        weight, part = waiting.pop()
        numbers, others = sympy.sift(sympy.Mul.make_args(part), lambda x: x.is_Rational or x.is_Float, binary=True)
        if part.is_Add:
            waiting += ((weight, term) for term in part.args)
        elif not others:
            weights[sympy.S.One] += weight * prod(map(rational, numbers))
        elif numbers and not (0 in numbers and is_partial(part)):  # 0·log(x) stays, as it may be undefined
            waiting.append((weight * prod(map(rational, numbers)), unevaluated(sympy.Mul, others)))
        else:
            weights[part] += weight
    return dict(weights)


def linear_constraints(comparison: sympy.Basic) -> list[NamedConstraint]:
    """The constraints that together say what one comparison does: two for an equation, and else one or none."""
    if comparison is sympy.true or comparison is sympy.false:
        return [] if comparison else [NamedConstraint((), -ONE)]
    if not isinstance(comparison, sympy.Rel) or comparison.rel_op == "!=":
        raise InputError(f"the condition is {quote(comparison)}; expected a comparison by <, <=, ==, >= or >")
    signs = RELATION_SIGNS[comparison.rel_op]
    if {sympy.oo, -sympy.oo} & set(comparison.args):
        return linear_constraints(sympy.S(order(*comparison.args) in signs))
    difference = unevaluated(sympy.Add, [comparison.lhs, unevaluated(sympy.Mul, [-sympy.S.One, comparison.rhs])])
    weights = linear_terms(difference)
    constant = weights.pop(sympy.S.One, ZERO)
    if others := [term for term in weights if not term.is_Symbol]:
        raise InputError(
            f"the comparison {quote(comparison)} has the term {quote(others[0])}; "
            "expected linear terms, with rational numbers"
        )
    terms = sorted((symbol.name, weight) for symbol, weight in weights.items())
    return [
        NamedConstraint(tuple((name, side * weight) for name, weight in terms), side * constant, 0 not in signs)
        for side in (1, -1)
        if -side not in signs
    ]
