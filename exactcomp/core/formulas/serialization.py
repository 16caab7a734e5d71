"""SymPy expressions as flat lists of plain data, for files and pickles. Nothing in them is evaluated."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.formulas.sympy_nodes import ARITIES, unevaluated
from exactcomp.core.long_numbers import LongRoot
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import rational, to_sympy
from exactcomp.core.parameters import MAX_ALGEBRAIC_DEGREE, Parameter, parameter
from exactcomp.core.subexpressions import postorder

Rows = list[list[Any]]
"""Each row is a head followed by its data, or by the positions of its arguments among the earlier rows."""

_HEADS = {head.__name__: head for head in ARITIES if head is not LongRoot}
_ATOMS = {str(atom): atom for atom in (sympy.pi, sympy.E, sympy.oo, -sympy.oo, sympy.nan, sympy.true, sympy.false)}
_ATOMS["GoldenRatio"] = sympy.GoldenRatio


def to_rows(roots: Sequence[sympy.Basic]) -> tuple[Rows, list[int]]:
    """A row for each distinct subexpression, and the positions of the roots."""
    order = postorder(roots)
    positions = {expression: position for position, expression in enumerate(order)}
    return [_row(expression, positions) for expression in order], [positions[root] for root in roots]


def _row(expression: sympy.Basic, positions: dict[sympy.Basic, int]) -> list[Any]:
    if isinstance(expression, Parameter):
        return ["Parameter", expression.name, full_text(expression.low), full_text(expression.high)]
    if isinstance(expression, sympy.CRootOf):
        return ["Root", list(map(full_text, expression.poly.all_coeffs())), expression.index]
    if expression.is_Symbol:
        known = {name: truth for name, truth in sorted(expression.assumptions0.items()) if name != "commutative"}
        return ["Symbol", str(expression), known]
    if expression.is_Rational or expression.is_Float:
        return ["Rational", full_text(rational(expression))]
    if type(expression) in ARITIES:
        name = "Pow" if isinstance(expression, LongRoot) else type(expression).__name__
        return [name, *(positions[argument] for argument in expression.args)]
    if expression not in _ATOMS.values():
        raise InputError(f"the formula uses {type(expression).__name__}, which exactcomp does not know")
    return [str(expression)]


def from_rows(rows: Rows) -> list[Any]:
    """The expression of each row."""
    built: list[sympy.Basic] = []
    for row in rows:
        match row:
            case ["Symbol", str(name), dict(known)]:
                built.append(sympy.Symbol(name, **known))
            case ["Parameter", str(name), str(low), str(high)]:
                built.append(parameter(name, low, high))
            case ["Root", list(coefficients), int(index)]:
                built.append(_real_root(coefficients, index))
            case ["Rational", str(text)]:
                built.append(to_sympy(rational(text, "a number of a formula")))
            case [str(name)] if name in _ATOMS:
                built.append(_ATOMS[name])
            case [str(name), *places] if name in _HEADS and _fit(_HEADS[name], places, built):
                built.append(unevaluated(_HEADS[name], [built[place] for place in places]))
            case _:
                raise InputError(f"a formula has the node {quote(row)}; expected a known head with its arguments")
        hash(built[-1])  # SymPy caches it, so that hashing a deep parent does not recurse
    return built


def _real_root(coefficients: list[Any], index: int) -> sympy.Expr:
    if len(coefficients) > MAX_ALGEBRAIC_DEGREE + 1:
        raise LimitError(f"a root has a degree past the limit of {MAX_ALGEBRAIC_DEGREE}")
    numbers = [to_sympy(rational(entry, "a coefficient of a root")) for entry in coefficients]
    roots = sympy.Poly(numbers or [0], sympy.Symbol("x")).real_roots(radicals=False)
    if not 0 <= index < len(roots):
        raise InputError(f"a root has the index {index}; expected one of its polynomial's {len(roots)} real root(s)")
    return roots[index]


def _fit(head: Any, places: list[Any], built: list[sympy.Basic]) -> bool:
    if not places or ARITIES[head] not in (None, len(places)):
        return False
    if not all(type(place) is int and 0 <= place < len(built) for place in places):
        return False
    if head is sympy.Xor and len({built[place] for place in places}) < len(places):  # SymPy keeps them in a set
        return False
    return all(isinstance(built[place], ExprCondPair) == (head is sympy.Piecewise) for place in places)
