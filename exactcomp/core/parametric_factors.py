"""Tables and layers with parameters or irrational numbers among their entries."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from exactcomp.core.affine_map import AffineMap, exact_array
from exactcomp.core.errors import NotExactError
from exactcomp.core.factors import Factor, Layer, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.sympy_nodes import call, negative, piecewise, power, product, total, variables
from exactcomp.core.formulas.templates import algebraic_numbers_in, with_values
from exactcomp.core.interpolation import interpolating_table, point_at_index
from exactcomp.core.numbers import rationals
from exactcomp.core.parameters import known_sign
from exactcomp.core.program import Builder, Values
from exactcomp.core.table import RELU, Floats

Entries = tuple[sympy.Expr, ...]


class ParametricFactor(Factor):
    """A factor given by rows of SymPy numbers. Once they are all rational it becomes an ordinary one."""

    rows: tuple[Entries, ...]
    is_symbolic = True

    @property
    @abstractmethod
    def formula(self) -> Formula:
        """The same function, for its values and its display."""

    @cached_property
    def formula_for_engines(self) -> Formula:
        return self.formula

    @abstractmethod
    def with_rows(self, rows: Sequence[Sequence[sympy.Expr]]) -> Factor: ...

    @property
    def entries(self) -> list[sympy.Expr]:
        return [entry for row in self.rows for entry in row]

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        return frozenset(variables(*self.entries))

    @cached_property
    def algebraic_numbers(self) -> frozenset[sympy.Expr]:
        return frozenset(algebraic_numbers_in(self.entries))

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> Factor:
        return self.with_rows([with_values(row, values) for row in self.rows])

    def emit(self, builder: Builder, inputs: Values) -> Values:
        self.require_no_symbols()
        return self.formula_for_engines.emit(builder, inputs)

    def exact(self, point: Sequence[Any]) -> list[Any]:
        return self.formula.exact(point)

    def evaluate(self, inputs: Floats) -> Floats:
        return self.formula.evaluate(inputs)

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return self.formula.symbolic(arguments)

    @property
    def width(self) -> int:
        self.require_no_symbols()
        return self.formula.width

    @cached_property
    def expression_size(self) -> int:
        return 2 * len(self.rows[0])


@dataclass(frozen=True, eq=False, repr=False)
class ParametricTable(ParametricFactor):
    """The interpolant of points whose xs and ys are the two rows. Their order may depend on the parameters."""

    rows: tuple[Entries, ...]
    input_size = output_size = 1

    def with_rows(self, rows: Sequence[Sequence[sympy.Expr]]) -> Factor:
        return table_factor(*rows)

    @cached_property
    def _points(self) -> list[Entries]:
        points = list(zip(*self.rows, strict=True))
        if _order(points[0], points[-1]) > 0:
            points.reverse()
        return sorted(points, key=cmp_to_key(_order))

    @cached_property
    def formula_for_engines(self) -> Formula:
        """If it has no jump, a sum of ramps, whose spelling shows that."""
        pieces = list(pairwise(self._points))
        if not all(_order(start, end) for start, end in pieces):
            return self.formula
        (x,) = self.formula.symbols
        ramps = [_rise(start, end, call(sympy.Min, [call(sympy.Max, [x, start[0]]), end[0]])) for start, end in pieces]
        return Formula((total([self._points[0][1], *ramps]),), (x,))

    @cached_property
    def formula(self) -> Formula:
        points = self._points
        x = _inputs(1, self.free_symbols)[0]
        branches = [(points[0][1], call(sympy.Lt, [x, points[0][0]]))]
        for start, end in pairwise(points):
            if _order(start, end):
                branches.append((total([start[1], _rise(start, end, x)]), call(sympy.Lt, [x, end[0]])))
        return Formula((piecewise([*branches, (points[-1][1], sympy.true)]),), (x,))


def _rise(start: Entries, end: Entries, x: sympy.Expr) -> sympy.Expr:
    """How much the line through two points rises from the first of them to x."""
    run, rise = (total([after, negative(before)]) for before, after in zip(start, end, strict=True))
    return product([rise, power(run, sympy.S.NegativeOne), total([x, negative(start[0])])])


def _order(first: Entries, second: Entries) -> int:
    found = known_sign(total([first[0], negative(second[0])]))
    if found is None:
        raise NotExactError(
            f"the order of the knots {first[0]} and {second[0]} may depend on the parameters, so there is no one "
            "formula; choose values with F.subs"
        )
    return found


@dataclass(frozen=True, eq=False, repr=False)
class ParametricLayer(ParametricFactor):
    """An affine map, each row of which ends with its bias, and then ReLU if the layer `is_hidden`."""

    rows: tuple[Entries, ...]
    is_hidden: bool

    def __post_init__(self) -> None:
        self._set_sizes(len(self.rows[0]) - 1, len(self.rows))

    def with_rows(self, rows: Sequence[Sequence[sympy.Expr]]) -> Factor:
        return layer_factor(rows, self.is_hidden)

    @cached_property
    def formula(self) -> Formula:
        symbols = _inputs(self.input_size, self.free_symbols)
        outputs = [total(map(product, zip(row, (*symbols, sympy.S.One), strict=True))) for row in self.rows]
        if self.is_hidden:
            outputs = [call(sympy.Max, [sympy.S.Zero, output]) for output in outputs]
        return Formula(tuple(outputs), symbols)


def _inputs(size: int, taken: frozenset[sympy.Symbol]) -> tuple[sympy.Symbol, ...]:
    letter = "t" if any(symbol.name.startswith("x") for symbol in taken) else "x"
    return tuple(sympy.symbols(f"{letter}1:{size + 1}")) if size > 1 else (sympy.Symbol(letter),)


def table_factor(xs: Sequence[sympy.Expr], ys: Sequence[sympy.Expr]) -> Factor:
    """The interpolant, as an ordinary table if all its numbers are rational."""
    if all(entry.is_Rational for entry in (*xs, *ys)):
        return Tabulated(interpolating_table(rationals(xs, "xs"), rationals(ys, "ys"), point_at_index))
    return ParametricTable((tuple(xs), tuple(ys)))


def layer_factor(rows: Sequence[Sequence[sympy.Expr]], is_hidden: bool) -> Factor:
    """The layer whose rows end with their biases, as an ordinary one if all its numbers are rational."""
    if not all(entry.is_Rational for row in rows for entry in row):
        return ParametricLayer(tuple(map(tuple, rows)), is_hidden)
    entries = exact_array(np.array(rows, object), "the layer")
    return Layer(AffineMap.from_dense(entries[:, :-1], entries[:, -1]), RELU if is_hidden else None)
