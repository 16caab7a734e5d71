"""The measures of functions or boxes that hold parameters, symbolic depths or algebraic numbers.

No rational `Program` can hold these, so the measures come here before `dispatch`, if `takes` says so. The scales stay
outside, and multiply each branch of a result.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import Budget, checked
from exactcomp.core.composition import Composition, stack
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.formulas.templates import algebraic_numbers_in
from exactcomp.core.numbers import scaled, square_root
from exactcomp.core.parameters import coefficient, has_symbols, is_beyond_rationals, parameters_in
from exactcomp.core.scale_arithmetic import scale_product, scale_ratio, scale_sign, scale_size
from exactcomp.measures.radicals import suits_field
from exactcomp.measures.task import require_comparable

if TYPE_CHECKING:
    from exactcomp.engines.parametric.cases import Branches
    from exactcomp.engines.parametric.task import FieldTask

# A witness is sought cell by cell, where the value itself may have come from merging very many.
MAX_WITNESS_CELLS = 300


def takes(functions: Sequence[object], box: BoxLike, *, is_integral: bool = False) -> bool:
    """Whether a measure of these functions is to be answered here."""
    compositions = [F for F in functions if isinstance(F, Composition)]
    if len(compositions) < len(functions):
        return False
    if _has_symbolic_end(box) or any(F.dag.is_symbolic or F.scale.free_symbols for F in compositions):
        return True
    return suits_field([F.dag for F in compositions], is_integral)


def _has_symbolic_end(box: BoxLike) -> bool:
    if isinstance(box, np.ndarray):
        return box.dtype == object and any(map(_has_symbolic_end, box.flat))
    if isinstance(box, Mapping | tuple | list | sympy.Tuple):
        return any(map(_has_symbolic_end, box.values() if isinstance(box, Mapping) else box))
    return is_beyond_rationals(box) and bool(parameters_in(box) or (box.is_number and box.is_algebraic))


def _ends(F: Composition, box: BoxLike) -> list[tuple[sympy.Expr, sympy.Expr]]:
    box = F.box if box is None else box
    sides = list(box) if isinstance(box[0], tuple | list) else [box] * F.input_size
    return [(coefficient(low, "low"), coefficient(high, "high")) for low, high in sides]


def _by_cases(
    F: Composition, box: BoxLike, budget: Budget, work: "Callable[[FieldTask], Sequence[Any]]"
) -> "Callable[[int], Branches]":
    """The results of some work on F without its scale, for all values of the parameters."""
    from exactcomp.engines.parametric.covering import by_cases
    from exactcomp.engines.parametric.task import FieldTask

    ends = _ends(F, box)
    numbers = [end for side in ends for end in side]
    # Two parameters of one name are refused, even if one is only in the scale.
    parameters_in(*F.free_symbols, *numbers)
    parameters = parameters_in(*F.dag.free_symbols, *numbers)
    constants = F.dag.algebraic_numbers.union(algebraic_numbers_in(numbers))
    return by_cases(lambda field: work(FieldTask(F.dag, ends, field, budget)), parameters, constants, budget)


def _expression(branches: "Branches", scale: sympy.Expr, *, is_squared: bool = False) -> sympy.Expr:
    """A result times a scale. Of one that `is_squared` the root is taken first."""
    from exactcomp.engines.parametric.covering import piecewise

    def finish(value: sympy.Expr) -> sympy.Expr:
        if value in (sympy.oo, -sympy.oo):
            return value * scale_sign(scale)
        if is_squared:
            value = sympy.sqrt(value) if has_symbols(value) else square_root(value)
        if has_symbols(value) or has_symbols(scale):
            return value if scale == 1 else scale_product(scale, value)
        return scaled(scale, value)

    return piecewise(branches, finish)


def _unscaled(F: Composition) -> Composition:
    return replace(F, scale=sympy.S.One)


def integrate(F: Composition, box: BoxLike, budget: Budget) -> Any:
    pairs = [(output, None) for output in range(F.output_size)]
    branches = _by_cases(F, box, budget, lambda task: task.ask("integrals", pairs))
    values = tuple(_expression(branches(output), F.scale) for output in range(F.output_size))
    return values if len(values) > 1 else values[0]


def _total_of(F: Composition, box: BoxLike, pairs: Sequence[tuple[int, int | None]], budget: Budget) -> "Branches":
    return _by_cases(F, box, budget, lambda task: [sum(task.ask("integrals", pairs))])(0)


def inner(F: Composition, G: Composition, box: BoxLike, budget: Budget) -> sympy.Expr:
    require_comparable({"F": F, "G": G})
    both = F if F is G else stack(_unscaled(F), _unscaled(G))
    pairs = [(output, both.output_size - F.output_size + output) for output in range(F.output_size)]
    return _expression(_total_of(both, F.box if box is None else box, pairs, budget), scale_product(F.scale, G.scale))


def gram(functions: Sequence[Composition], box: BoxLike, budget: Budget) -> sympy.ImmutableMatrix:
    box = functions[0].box if box is None else box
    pairs = checked(combinations_with_replacement(range(len(functions)), 2))
    entries = {(i, j): inner(functions[i], functions[j], box, budget) for i, j in pairs}
    return sympy.ImmutableMatrix(len(functions), len(functions), lambda i, j: entries[min(i, j), max(i, j)])


def norm(F: Composition, box: BoxLike, name: str, budget: Budget) -> sympy.Expr:
    outputs = range(F.output_size)
    if name == "2":
        branches = _total_of(F, box, [(output, output) for output in outputs], budget)
    elif name == "1":
        branches = _total_of(abs(F), box, [(output, None) for output in outputs], budget)
    else:
        sides = [side.dag for output in outputs for side in (F[output], -F[output])]
        branches = _by_cases(F, box, budget, partial(_greatest_maximum, sides))(0)
    return _expression(branches, scale_size(F.scale), is_squared=name == "2")


def _greatest_maximum(sides: Sequence[Any], task: "FieldTask") -> list[Any]:
    maxima = [replace(task, dag=dag).ask("maximum") for dag in sides]
    if any(isinstance(value, sympy.Basic) for value in maxima):
        return [sympy.Max(*map(task.field.expression, maxima))]
    return [max(maxima)]


def extremum(F: Composition, box: BoxLike, direction: int, budget: Budget) -> Bounds:
    """The maximum for the direction 1, and the minimum for −1."""
    if scale_sign(F.scale) == direction:
        return _bounds(F, box, None, F.scale, budget)
    return _bounds(-_unscaled(F), box, None, scale_product(sympy.S.NegativeOne, F.scale), budget)


def lipschitz(F: Composition, box: BoxLike, name: str, budget: Budget) -> Bounds:
    return _bounds(F, box, name, scale_size(F.scale), budget)


def _bounds(F: Composition, box: BoxLike, norm: str | None, scale: sympy.Expr, budget: Budget) -> Bounds:
    """The maximum or, given a norm, the Lipschitz constant. Without symbols it has a witness, if that is cheap."""
    witnesses = []

    def work(task: "FieldTask") -> list[Any]:
        value = task.ask("maximum") if norm is None else task.ask("lipschitz", norm)
        if not task.field.space.parameters and not isinstance(value, sympy.Basic):
            with suppress(LimitError, NotExactError):
                witnesses.append(replace(task, budget=budget.at_most(MAX_WITNESS_CELLS)).witness(norm))
        return [value]

    value = _expression(_by_cases(F, box, budget, work)(0), scale, is_squared=norm == "2")
    return Bounds(value, value, *witnesses)


def count_pieces(F: Composition, box: BoxLike, budget: Budget, *, of_cells: bool = False) -> Any:
    def work(task: "FieldTask") -> list[Any]:
        if of_cells and len(task.box) > 1:
            raise NotExactError("cells depend on the spelling, so they need rational numbers; see ec.count_pieces")
        return [task.ask("count_pieces")]

    count = _expression(_by_cases(F, box, budget, work)(0), sympy.S.One)
    return int(count) if count.is_Integer else count


def identical(F: Composition, G: Composition, box: BoxLike, budget: Budget) -> Any:
    """True or False if that is so for all values of the symbols, and else the condition under which F and G agree."""
    from exactcomp.engines.parametric.covering import condition_for

    require_comparable({"F": F, "G": G})
    difference = _unscaled(F) - _unscaled(G) * scale_ratio(G.scale, F.scale)
    pairs = [(output, output) for output in range(F.output_size)]

    def work(task: "FieldTask") -> list[sympy.Basic]:
        squares = sum(task.ask("integrals", pairs))
        return [sympy.Eq(sympy.expand(squares), 0) if isinstance(squares, sympy.Basic) else sympy.S(not squares)]

    condition = condition_for(_by_cases(difference, F.box if box is None else box, budget, work)(0))
    return bool(condition) if condition in (sympy.true, sympy.false) else condition
