"""Running a program: on exact numbers, on floats, and on symbols."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import mul
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, NotExactError
from exactcomp.core.numbers import bounded_product, rational, to_sympy
from exactcomp.core.program import Affine, Lookup, Product, Program, Smooth, Values, result_count
from exactcomp.core.table import Floats, Floor, Table

UNCOVERED = "a Piecewise has no branch for"
UNCOVERED_HINT = "add a last branch with the condition True"


def run_exact(program: Program, point: Sequence[Any]) -> list[Any]:
    """The outputs as written: `mpq` where they are rational, else SymPy numbers, with `nan` where undefined."""
    values = list(point)
    for step in program.steps:
        sources = [values[source] for source in step.sources]
        if isinstance(step, Affine):
            if not all(type(source) is mpq for source in sources):
                values += map(_simplest, _affine_symbolic(step, [to_sympy(source) for source in sources]))
                continue
            pick = sources.__getitem__
            values += [sum(map(mul, weights, map(pick, columns)), bias) for columns, weights, bias in step.map.rows]
        elif isinstance(step, Lookup):
            values += [step.table(x) if type(x) is mpq else _at_irrational(step.table, x) for x in sources]
        elif isinstance(step, Product):
            for x, other in zip(sources, step.others, strict=True):
                y = values[other]
                if type(x) is type(y) is mpq:
                    values.append(bounded_product(x, y))
                else:
                    values.append(x if step.gate and x == 0 else _simplest(to_sympy(x) * to_sympy(y)))
        else:
            values += [_simplest(step.function.symbolic(to_sympy(x))) for x in sources]
    if any(values[hole] != 0 for hole in program.holes):
        raise InputError(f"{UNCOVERED} this point; {UNCOVERED_HINT}")
    return [values[output] for output in program.outputs]


def _simplest(number: sympy.Expr) -> Any:
    if number.is_Rational:
        return rational(number)
    return sympy.nan if number.is_real is False else number


def _at_irrational(table: Table | Floor, x: sympy.Expr) -> Any:
    if x is sympy.nan:
        return x
    if isinstance(table, Floor):
        return _simplest(sympy.floor(x))
    knots, slopes, offsets, values = table.lists
    cell = bisect_left(knots, 0, key=lambda knot: _sign(to_sympy(knot) - x))
    if cell < len(knots) and _sign(to_sympy(knots[cell]) - x) == 0:
        return values[cell]
    return _simplest(to_sympy(slopes[cell]) * x + to_sympy(offsets[cell]))


def _sign(number: sympy.Expr) -> int:
    try:
        return int(sympy.sign(number.evalf(15, strict=True, maxn=2000)))
    except (sympy.core.evalf.PrecisionExhausted, TypeError):
        if sympy.simplify(number) == 0:
            return 0
    raise NotExactError("an irrational value is too close to a breakpoint to tell on which side it lies")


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
    values = list(arguments)
    for step in program.steps:
        sources = [values[source] for source in step.sources]
        if isinstance(step, Affine):
            values += _affine_symbolic(step, sources)
        elif isinstance(step, Lookup):
            values += [_table_symbolic(step.table, x) for x in sources]
        elif isinstance(step, Product):
            values += [x * values[other] for x, other in zip(sources, step.others, strict=True)]
        else:
            values += map(step.function.symbolic, sources)
    return [values[output] for output in program.outputs]


def count_occurrences(program: Program) -> int:
    """About how often the inputs occur in the longest expression that `run_symbolic` gives."""
    counts = [1] * program.input_size
    for step in program.steps:
        sources = [counts[source] for source in step.sources]
        if isinstance(step, Affine):
            counts += [sum(sources[column] for column in columns) for columns, _, _ in step.map.rows]
        elif isinstance(step, Product):
            counts += [count + counts[other] for count, other in zip(sources, step.others, strict=True)]
        elif isinstance(step, Lookup) and isinstance(step.table, Table):
            copies = len(step.table.knots) + int(np.count_nonzero(step.table.slopes.entries))
            counts += [count * copies for count in sources]
        else:
            counts += sources
    return max(1, *(counts[output] for output in program.outputs))


def _affine_symbolic(step: Affine, sources: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    return [
        sympy.Add(to_sympy(bias), *(to_sympy(w) * sources[column] for column, w in zip(columns, weights, strict=True)))
        for columns, weights, bias in step.map.rows
    ]


def _table_symbolic(table: Table | Floor, x: sympy.Expr) -> sympy.Expr:
    if isinstance(table, Floor):
        return sympy.floor(x)
    knots, slopes, offsets, values = table.lists
    lines = [to_sympy(slope) * x + to_sympy(offset) for slope, offset in zip(slopes, offsets, strict=True)]
    if len(knots) == 1 and table.is_continuous:
        return (sympy.Max if slopes[0] < slopes[1] else sympy.Min)(*lines, evaluate=False)
    branches = []
    for cell, (knot, value) in enumerate(zip(knots, values, strict=True)):
        on_left, on_right = (slopes[side] * knot + offsets[side] == value for side in (cell, cell + 1))
        branches.append((lines[cell], (sympy.Le if on_left else sympy.Lt)(x, to_sympy(knot), evaluate=False)))
        if not (on_left or on_right):
            branches.append((to_sympy(value), sympy.Eq(x, to_sympy(knot), evaluate=False)))
    return sympy.Piecewise(*branches, (lines[-1], True), evaluate=False) if branches else lines[0]
