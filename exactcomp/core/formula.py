"""Factors given by SymPy expressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy

from exactcomp.core.factors import Factor
from exactcomp.core.lowering import lower
from exactcomp.core.program import Builder, Program, Values


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Factor):
    """One expression for each output, in one symbol for each input."""

    expressions: tuple[sympy.Expr, ...]
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        self._set_sizes(len(self.symbols), len(self.expressions))

    @cached_property
    def program(self) -> Program:
        return lower(self.expressions, self.symbols)

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return builder.inline(self.program, inputs)

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        renaming = {old: new for old, new in zip(self.symbols, arguments, strict=True) if old != new}
        return [_substituted(expression, renaming) for expression in self.expressions]


def _substituted(expression: sympy.Basic, renaming: dict[sympy.Symbol, sympy.Expr]) -> sympy.Basic:
    """As `xreplace`, but SymPy does not try to simplify the kinks, which takes it exponential time."""
    if not expression.args or not renaming:
        return renaming.get(expression, expression)
    arguments = [_substituted(argument, renaming) for argument in expression.args]
    if isinstance(expression, sympy.Min | sympy.Max | sympy.Abs | sympy.Piecewise | sympy.Rel):
        return expression.func(*arguments, evaluate=False)
    return expression.func(*arguments)
