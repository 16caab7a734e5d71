"""Formulas as text."""

import ast
import operator
from typing import Any

import sympy

from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import rational, to_sympy

_NAMES = (
    "Abs Min Max Piecewise Heaviside sign floor ceiling frac Mod And Or Not Eq Ne sqrt exp log sin cos tan tanh atan"
)
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: operator.pow, ast.USub: operator.neg, ast.BitAnd: sympy.And, ast.BitOr: sympy.Or,
    ast.Lt: sympy.Lt, ast.LtE: sympy.Le, ast.Gt: sympy.Gt, ast.GtE: sympy.Ge,
}  # fmt: skip


def parse(text: str) -> sympy.Expr:
    """The expression that the text spells, which is never evaluated as code."""

    def build(node: ast.expr) -> Any:
        match node:
            case ast.Constant(bool(truth)):
                return truth
            case ast.Constant(int() | float()):
                return to_sympy(rational(ast.get_source_segment(text, node)))
            case ast.Name(name):
                return sympy.pi if name == "pi" else sympy.Symbol(name)
            case ast.Tuple(parts):
                return tuple(map(build, parts))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](build(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](build(left), build(right))
            case ast.Call(ast.Name(name), arguments, []) if name in _NAMES.split():
                return getattr(sympy, name)(*map(build, arguments))
        raise InputError(f"cannot read the formula {quote(text)}")

    try:
        return build(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError) as error:
        raise InputError(f"cannot read the formula {quote(text)}: {error}") from None
