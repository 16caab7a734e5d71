"""Factors given by SymPy expressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from exactcomp.core.factors import Factor
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.formulas.serialization import Rows, from_rows, to_rows
from exactcomp.core.formulas.sympy_nodes import rebuilt
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Builder, Program, Values
from exactcomp.core.subexpressions import postorder
from exactcomp.core.table import Floats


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
        outputs = builder.inline(self.program, inputs)
        if not (builder.may_be_undefined and self._unread):
            return outputs
        zero = builder.zero_after([inputs[index] for index in self._unread])
        return [builder.combine({output: ONE, zero: ONE}) for output in outputs]

    @cached_property
    def _unread(self) -> list[int]:
        """The inputs that no output reads, as x in x − x. The outputs are still undefined where one of them is."""
        needed = self.program.needed_values(zero_weights=True)
        return [index for index in range(self.input_size) if index not in needed]

    def exact(self, point: Sequence[Any]) -> list[Any]:
        if self._unread and any(point[index] is sympy.nan for index in self._unread):
            return [sympy.nan] * self.output_size
        return super().exact(point)

    def evaluate(self, inputs: Floats) -> Floats:
        outputs = super().evaluate(inputs)
        return np.where(np.isnan(inputs[self._unread]).any(axis=0), np.nan, outputs) if self._unread else outputs

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        if tuple(arguments) == self.symbols:
            return list(self.expressions)
        replaced = dict(zip(self.symbols, arguments, strict=True))
        for part in postorder(self.expressions):
            if part.args:
                replaced[part] = rebuilt(part.func, [replaced[argument] for argument in part.args])
            elif not part.is_Symbol:
                replaced[part] = sympy.Rational(part) if part.is_Float else part
        return [replaced[expression] for expression in self.expressions]

    def as_rows(self) -> tuple[Rows, list[int], list[int]]:
        """Plain data: the nodes, and the positions among them of the expressions and of the symbols."""
        rows, roots = to_rows([*self.symbols, *self.expressions])
        return rows, roots[self.input_size :], roots[: self.input_size]

    @staticmethod
    def from_rows(rows: Rows, expressions: Sequence[int], symbols: Sequence[int]) -> "Formula":
        built = from_rows(rows)
        return Formula(tuple(built[place] for place in expressions), tuple(built[place] for place in symbols))

    def __reduce__(self) -> tuple[Any, ...]:
        # SymPy's own pickles recurse, and evaluate every node when loaded.
        return Formula.from_rows, self.as_rows()
