"""Arithmetic on scales. A scale is an irrational number, or an expression in symbols that has one known sign."""

import sympy

from exactcomp.core.constants import over, times
from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas.sympy_nodes import variables
from exactcomp.core.numbers import Number, real, to_sympy
from exactcomp.core.parameters import Parameter, has_symbols, known_sign
from exactcomp.core.subexpressions import postorder

_PIECEWISE_RATIONAL = (sympy.Min, sympy.Max, sympy.Abs, sympy.sign, sympy.floor, sympy.ceiling, sympy.Piecewise)


def operand(value: Number, name: str) -> sympy.Expr:
    """A number that is added to a composition or multiplies it. It may hold parameters, and whole symbols."""
    if not has_symbols(value):
        return to_sympy(real(value, name))
    if not all(isinstance(symbol, Parameter) or symbol.is_integer for symbol in variables(value)):
        raise InputError(f"{name} is {quote(value)}; expected a number, or symbols that ec.parameter made")
    return value.xreplace({number: sympy.Rational(number) for number in value.atoms(sympy.Float)})


def scale_product(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    return sympy.powsimp(left * right) if has_symbols(left) or has_symbols(right) else times(left, right)


def scale_ratio(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    return sympy.powsimp(left / right) if has_symbols(left) or has_symbols(right) else over(left, right)


def scale_sign(scale: sympy.Expr) -> int:
    found = known_sign(scale)
    if found is None:
        raise InputError(f"cannot show that the multiplier {quote(scale)} has one sign for all values of its symbols")
    return found


def scale_size(scale: sympy.Expr) -> sympy.Expr:
    """The absolute value."""
    return scale if scale_sign(scale) > 0 else scale_product(sympy.S.NegativeOne, scale)


def split_multiplier(number: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """A scale, which has one sign, and a rest that a factor is to hold, whose product is the number."""
    if not has_symbols(number):
        return number, sympy.S.One
    scale = rest = sympy.S.One
    for part in sympy.Mul.make_args(number):
        is_in_parameters = all(isinstance(symbol, Parameter) for symbol in variables(part))
        if is_in_parameters:
            is_held = has_symbols(part) and (_is_piecewise_rational(part) or not known_sign(part))
        else:
            # A factor can hold (−1)ᵏ or k − 2, but no quotient by k.
            is_held = not known_sign(part) and not (part.is_Pow and has_symbols(part.base) and part.exp.is_negative)
        if is_held:
            rest *= part
        else:
            scale = scale_product(scale, part)
    return scale, rest


def _is_piecewise_rational(expression: sympy.Expr) -> bool:
    return not any(
        not part.exp.is_Integer if part.is_Pow else not isinstance(part, _PIECEWISE_RATIONAL)
        for part in postorder([expression])
        if isinstance(part, sympy.Pow | sympy.Function) and has_symbols(part)
    )
