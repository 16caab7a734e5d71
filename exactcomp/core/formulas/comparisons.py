"""Linear comparisons between named inputs and outputs, as polyhedra and conditions have them."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas.parser import parse_condition
from exactcomp.core.formulas.sympy_nodes import is_constant
from exactcomp.core.formulas.tokens import misread, tokens_of
from exactcomp.core.numbers import ONE, ZERO, rational

_SIGNS = {">": [ONE], ">=": [ONE], "<": [-ONE], "<=": [-ONE], "==": [ONE, -ONE]}
_INFINITIES = {sympy.oo: 1, -sympy.oo: -1}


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


def linear_constraints(comparison: sympy.Basic) -> list[NamedConstraint]:
    """The constraints that together say what one comparison does: two for an equation, and else one or none."""
    if comparison is sympy.true or comparison is sympy.false:
        return [] if comparison else [NamedConstraint((), -ONE)]
    if not isinstance(comparison, sympy.Rel) or comparison.rel_op not in _SIGNS:
        raise InputError(f"the condition is {quote(comparison)}; expected a comparison by <, <=, ==, >= or >")
    if infinite := [(side, sign) for side, sign in ((comparison.lhs, 1), (comparison.rhs, -1)) if side in _INFINITIES]:
        difference = sum(sign * _INFINITIES[side] for side, sign in infinite)
        return [] if all(sign * difference > 0 for sign in _SIGNS[comparison.rel_op]) else [NamedConstraint((), -ONE)]
    weights: defaultdict[str, mpq] = defaultdict(mpq)
    constant = ZERO
    waiting = [(comparison.lhs, ONE), (comparison.rhs, -ONE)]
    while waiting:
        part, weight = waiting.pop()
        if part.is_Symbol:
            weights[part.name] += weight
        elif part.is_Add:
            waiting += [(term, weight) for term in part.args]
        elif is_constant(part):
            constant += weight * rational(part, "a number in a comparison")
        elif part.is_Mul and len(varying := [factor for factor in part.args if not is_constant(factor)]) == 1:
            for factor in filter(is_constant, part.args):
                weight *= rational(factor, "a number in a comparison")
            waiting.append((varying[0], weight))
        else:
            raise InputError(f"the comparison {quote(comparison)} has the term {quote(part)}; expected linear terms")
    return [
        NamedConstraint(
            tuple((name, sign * weight) for name, weight in sorted(weights.items())),
            sign * constant,
            comparison.rel_op in ("<", ">"),
        )
        for sign in _SIGNS[comparison.rel_op]
    ]
