"""Factors given by SymPy expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.balls import approximation
from exactcomp.core.errors import NotExactError
from exactcomp.core.factors import Factor
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.formulas.serialization import Rows, from_rows, to_rows
from exactcomp.core.formulas.sympy_nodes import variables
from exactcomp.core.formulas.templates import Template, algebraic_numbers_in, template_of, with_values
from exactcomp.core.interpreters import count_occurrences, run_exact, run_floats
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Builder, Program, Values
from exactcomp.core.subexpressions import postorder
from exactcomp.core.table import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Factor):
    """One expression for each output, in one symbol for each input. Any other symbol is a parameter or a depth."""

    expressions: tuple[sympy.Expr, ...]
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        self._set_sizes(len(self.symbols), len(self.expressions))

    @cached_property
    def program(self) -> Program:
        self.require_no_symbols()
        if self.is_symbolic:
            raise NotExactError("the function holds the root of a polynomial, which only the exact measures take")
        return lower(self.expressions, self.symbols)

    @cached_property
    def template(self) -> Template:
        return template_of(self.expressions, self.symbols)

    def validated(self) -> "Formula":
        """The formula itself. What cannot be lowered is refused here, and not at first use."""
        _ = self.template if self.is_symbolic else self.program
        return self

    @cached_property
    def is_symbolic(self) -> bool:
        inputs = set(self.symbols)
        return any(
            part not in inputs if part.is_Symbol else type(part) is sympy.CRootOf or part is sympy.GoldenRatio
            for part in postorder(self.expressions)
        )

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        return frozenset(variables(*self.expressions) - set(self.symbols)) if self.is_symbolic else frozenset()

    @cached_property
    def algebraic_numbers(self) -> frozenset[sympy.Expr]:
        may_have_roots = self.is_symbolic or self.program.has_smooth_steps
        return frozenset(algebraic_numbers_in(self.expressions) if may_have_roots else ())

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> Factor:
        chosen = {symbol: values[symbol] for symbol in self.free_symbols & values.keys()}
        return Formula(tuple(with_values(self.expressions, chosen)), self.symbols).validated()

    @property
    def width(self) -> int:
        return (self.template.program if self.is_symbolic else self.program).size

    @cached_property
    def expression_size(self) -> int:
        return count_occurrences(self.template.program if self.is_symbolic else self.program)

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
        if self.is_symbolic:
            self.require_no_symbols()
            return run_exact(self.template.program, [*point, *self.template.constants])
        if self._unread and any(point[index] is sympy.nan for index in self._unread):
            return [sympy.nan] * self.output_size
        values = super().exact(point)
        if any(value is sympy.nan for value in values) and all(type(x) is mpq for x in point):
            # x**y is lowered to exp(y·log x). With y held it is a plain power, which may have a value for x ≤ 0.
            return run_exact(self.program.restricted(tuple((x, x) for x in point))[0], [ONE])
        return values

    def evaluate(self, inputs: Floats) -> Floats:
        if self.is_symbolic:
            self.require_no_symbols()
            held = [np.full(inputs.shape[1], float(approximation(number))) for number in self.template.constants]
            return run_floats(self.template.program, np.vstack([inputs, *held]))
        outputs = super().evaluate(inputs)
        return np.where(np.isnan(inputs[self._unread]).any(axis=0), np.nan, outputs) if self._unread else outputs

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        if tuple(arguments) == self.symbols:
            return list(self.expressions)
        return with_values(self.expressions, dict(zip(self.symbols, arguments, strict=True)))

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
