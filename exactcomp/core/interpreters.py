"""Running a program: on exact numbers, on floats, and on symbols."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.algebra import Algebra
from exactcomp.core.balls import compare, floor
from exactcomp.core.constants import plus, times
from exactcomp.core.errors import InputError
from exactcomp.core.formulas.sympy_nodes import piecewise
from exactcomp.core.numbers import bounded_product, rational, to_sympy
from exactcomp.core.program import Affine, Lookup, Program, Smooth, Values, result_count
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats, Floor, Table

Real: TypeAlias = "mpq | sympy.Expr"
UNCOVERED = "a Piecewise has no branch for"
UNCOVERED_HINT = "add a last branch with the condition True"


def run_exact(program: Program, point: Sequence[Real]) -> list[Real]:
    """The outputs as written: `mpq` where they are rational, else SymPy numbers, with `nan` where undefined."""
    values = _Exact().values_of(program, point)
    if any(values[hole] != 0 for hole in program.holes):
        raise InputError(f"{UNCOVERED} this point; {UNCOVERED_HINT}")
    return [values[output] for output in program.outputs]


class _Exact(Algebra[Real]):
    def add(self, weights: Sequence[mpq], terms: Sequence[Real], constant: mpq) -> Real:
        return _simplest(_Symbolic().add(weights, list(map(to_sympy, terms)), constant))

    def affine(self, affine: AffineMap, sources: Sequence[Real], rows: Iterable[int]) -> Iterable[Real]:
        if all(type(source) is mpq for source in sources):
            return map(affine.exact(sources).__getitem__, rows)
        results = super().affine(affine, sources, rows)
        # A row without weights is undefined where any source is; see `Affine`.
        if any(source is sympy.nan for source in sources):
            return [value if affine.rows[row][0] else sympy.nan for row, value in zip(rows, results, strict=True)]
        return results

    def look_up(self, table: Table | Floor, x: Real) -> Real:
        return table(x) if type(x) is mpq else table_at(table, x)

    def multiply(self, left: Real, right: Real, gate: bool) -> Real:
        if type(left) is type(right) is mpq:
            return bounded_product(left, right)
        return left if gate and left == 0 else _simplest(times(to_sympy(left), to_sympy(right)))

    def apply(self, function: SmoothFunction, x: Real) -> Real:
        return _simplest(function.exact(to_sympy(x)))


def _simplest(number: sympy.Expr) -> Real:
    return rational(number) if number.is_Rational else number


def table_at(table: Table | Floor, x: sympy.Expr) -> Real:
    """The value at a SymPy number, which may be irrational."""
    if x is sympy.nan:
        return x
    if isinstance(table, Floor):
        return mpq(floor(x))
    knots, slopes, offsets, values = table.lists
    cell = bisect_left(knots, 0, key=lambda knot: compare(knot, x))
    if cell < len(knots) and compare(knots[cell], x) == 0:
        return values[cell]
    return _simplest(plus(times(to_sympy(slopes[cell]), x), to_sympy(offsets[cell])))


def run_floats(program: Program, inputs: Floats) -> Floats:
    """The outputs in floats. Both arrays have one row for each value and one column for each point."""
    values = np.empty((program.size, inputs.shape[1]))
    values[: len(inputs)] = inputs
    first = len(inputs)
    for step in program.steps:
        sources = _rows(values, step.sources)
        results = values[first : (first := first + result_count(step))]
        if isinstance(step, Affine):
            results[:] = step.map.evaluate(sources)
        elif isinstance(step, Lookup):
            results[:] = step.table.evaluate(sources)
        elif isinstance(step, Smooth):
            results[:] = step.function.evaluate(sources)
        else:
            np.multiply(sources, _rows(values, step.others), out=results)
            if step.gate:
                results[sources == 0] = 0
    if program.holes and (_rows(values, program.holes) > 0).any():
        raise InputError(f"{UNCOVERED} one of the points; {UNCOVERED_HINT}")
    return _rows(values, program.outputs)


def _rows(values: Floats, chosen: Values) -> Floats:
    if isinstance(chosen, range):
        return values[chosen.start : chosen.stop]
    return values[chosen[0] : chosen[0] + 1] if len(chosen) == 1 else values[list(chosen)]


def run_symbolic(program: Program, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The outputs as SymPy expressions."""
    return _Symbolic().outputs_of(program, arguments)


class _Symbolic(Algebra[sympy.Expr]):
    def add(self, weights: Sequence[mpq], terms: Sequence[sympy.Expr], constant: mpq) -> sympy.Expr:
        return plus(to_sympy(constant), *(times(to_sympy(w), term) for w, term in zip(weights, terms, strict=True)))

    def look_up(self, table: Table | Floor, x: sympy.Expr) -> sympy.Expr:
        if x.is_number:
            return to_sympy(table(rational(x)) if x.is_Rational else table_at(table, x))
        return sympy.floor(x, evaluate=False) if isinstance(table, Floor) else _table_symbolic(table, x)

    def multiply(self, left: sympy.Expr, right: sympy.Expr, gate: bool) -> sympy.Expr:
        return times(left, right)

    def apply(self, function: SmoothFunction, x: sympy.Expr) -> sympy.Expr:
        return function.exact(x) if x.is_number else function.symbolic(x)


def count_occurrences(program: Program) -> int:
    """About how often the inputs occur in the longest expression that `run_symbolic` gives."""
    return max(1, *_Occurrences().outputs_of(program, [1] * program.input_size))


class _Occurrences(Algebra[int]):
    def add(self, weights: Sequence[mpq], terms: Sequence[int], constant: mpq) -> int:
        return sum(terms)

    def look_up(self, table: Table | Floor, x: int) -> int:
        return x if isinstance(table, Floor) else x * (len(table.knots) + int(np.count_nonzero(table.slopes.entries)))

    def multiply(self, left: int, right: int, gate: bool) -> int:
        return left + right

    def apply(self, function: SmoothFunction, x: int) -> int:
        return x


def _table_symbolic(table: Table, x: sympy.Expr) -> sympy.Expr:
    knots, slopes, offsets, values = table.lists
    lines = [plus(times(to_sympy(a), x), to_sympy(b)) for a, b in zip(slopes, offsets, strict=True)]
    if len(knots) == 1 and table.is_continuous:
        return (sympy.Max if slopes[0] < slopes[1] else sympy.Min)(*lines, evaluate=False)
    branches = []
    for cell, (knot, value) in enumerate(zip(knots, values, strict=True)):
        on_left, on_right = (slopes[side] * knot + offsets[side] == value for side in (cell, cell + 1))
        branches.append((lines[cell], (sympy.Le if on_left else sympy.Lt)(x, to_sympy(knot), evaluate=False)))
        if not (on_left or on_right):
            branches.append((to_sympy(value), sympy.Eq(x, to_sympy(knot), evaluate=False)))
    branches.append((lines[-1], sympy.true))
    # SymPy's constructor folds the cases of x into each condition, and fails if one of their conditions has cases.
    if any(pair.cond.has(sympy.Piecewise) for part in x.atoms(sympy.Piecewise) for pair in part.args):
        return piecewise(branches)
    return sympy.Piecewise(*branches, evaluate=False) if knots else lines[0]
