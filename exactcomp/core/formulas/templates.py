"""Parameters and algebraic numbers as further inputs of a formula, whose program is then rational."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy

from exactcomp.core.formulas.lowering import lower
from exactcomp.core.formulas.sympy_nodes import rebuilt, unevaluated, variables
from exactcomp.core.program import Program
from exactcomp.core.subexpressions import arguments_of, outermost_constants, postorder


class Template(NamedTuple):
    """A program whose last inputs are to be held at the `constants`: symbols, and irrational algebraic numbers."""

    program: Program
    constants: tuple[sympy.Expr, ...]


def template_of(expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol]) -> Template:
    """The template for expressions in the given inputs."""
    # A power such as (−1)ᵏ is real only because its depth is whole, which no input of a program is.
    powers = [part for part in postorder(expressions) if _is_power_by_depth(part, symbols)]
    stand_ins = {number: sympy.Dummy() for number in [*algebraic_numbers_in(expressions), *powers]}
    free = sorted(variables(*expressions) - set(symbols), key=str)
    rational = with_stand_ins(expressions, stand_ins)
    return Template(lower(rational, [*symbols, *free, *stand_ins.values()]), (*free, *stand_ins))


def with_stand_ins(expressions: Sequence[sympy.Expr], stand_ins: Mapping[sympy.Expr, sympy.Dummy]) -> list[sympy.Expr]:
    """The expressions with symbols in place of some terms, and nothing worked out."""
    changed: dict[sympy.Basic, sympy.Basic] = dict(stand_ins)
    for part in postorder(expressions) if changed else ():
        if part not in changed and any(argument in changed for argument in part.args):
            changed[part] = unevaluated(part.func, [changed.get(argument, argument) for argument in part.args])
    return [changed.get(expression, expression) for expression in expressions]


def _is_power_by_depth(part: sympy.Basic, inputs: Sequence[sympy.Symbol]) -> bool:
    is_power = part.is_Pow and part.base.is_Rational and part.base.is_negative and not part.exp.is_number
    return bool(is_power and part.exp.is_integer and variables(part).isdisjoint(inputs))


def algebraic_numbers_in(expressions: Sequence[sympy.Basic]) -> list[sympy.Expr]:
    """The outermost roots, and values such as cos(π/7), from which field operations make the algebraic constants."""
    return outermost_constants(expressions, variables(*expressions), _is_root)


def _is_root(number: sympy.Basic) -> bool:
    if number.is_Pow:
        return bool(number.exp.is_Rational and not number.exp.is_Integer and number.base.is_algebraic)
    kinds = (sympy.CRootOf, type(sympy.GoldenRatio), sympy.cos, sympy.sin, sympy.tan)
    return isinstance(number, kinds) and bool(number.is_algebraic)


def with_values(expressions: Sequence[sympy.Expr], values: Mapping[sympy.Basic, sympy.Expr]) -> list[sympy.Expr]:
    """The expressions with values in place of some symbols, and their constants worked out."""
    replaced = dict(values)
    for part in postorder(expressions):
        if arguments := arguments_of(part):
            replaced[part] = rebuilt(part.func, [replaced[argument] for argument in arguments])
        elif part not in replaced:
            replaced[part] = sympy.Rational(part) if part.is_Float else part
    return [replaced[expression] for expression in expressions]
