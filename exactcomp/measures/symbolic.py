"""The measures of functions or boxes that hold parameters, symbolic depths or algebraic numbers.

No rational `Program` can hold these, so the measures come here before `dispatch`, if `takes` says so. The scales stay
outside, and multiply each branch of a result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike, as_box, is_finite, written_side
from exactcomp.core.budget import Budget, abandon_when, checked
from exactcomp.core.composition import Composition, stack
from exactcomp.core.domain import Domain, as_domain, unread_sides
from exactcomp.core.errors import DivergenceError, NotExactError
from exactcomp.core.factors import Factor
from exactcomp.core.formulas.templates import algebraic_numbers_in
from exactcomp.core.iteration import depth_symbols, factor_uses, iterates_in
from exactcomp.core.numbers import scaled, square_root
from exactcomp.core.parameters import has_symbols, is_coefficient, parameters_in
from exactcomp.core.polyhedra import Polyhedron
from exactcomp.core.program import Pair
from exactcomp.core.scale_arithmetic import scale_product, scale_ratio, scale_sign, scale_size
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.radicals import has_radicals_only, is_beyond_fields, suits_field
from exactcomp.measures.task import require_comparable, with_volume

if TYPE_CHECKING:
    from exactcomp.engines.parametric.cases import Branches
    from exactcomp.engines.parametric.task import FieldTask

_INFINITE = (sympy.oo, -sympy.oo)


def takes(functions: Sequence[Any], box: BoxLike, *, is_integral: bool = False) -> bool:
    """Whether a measure of these functions is to be answered here."""
    if not all(isinstance(F, Composition) for F in functions):
        return False
    dags = [F.dag for F in functions]
    if all(F.dag.is_rational and F.scale.is_Rational for F in functions):
        return _has_coefficient(box)
    if _has_no_program(functions, box) or suits_field(dags, is_integral):
        return True
    # Split at its roots, an improper integral may have infinite terms of both signs, though it has a value.
    first = functions[0]
    return is_integral and first.input_size == 1 and suits_field(dags, False) and _is_unbounded(box, first)


def _is_unbounded(box: BoxLike, F: Composition) -> bool:
    return any(abs(end) == math.inf for side in as_domain(box, F).box for end in side)


def _has_no_program(functions: Sequence[Composition], box: BoxLike) -> bool:
    if _has_coefficient(box) or any(F.free_symbols for F in functions):
        return True
    return any(F.dag.is_symbolic for F in functions) and not _suits_only_a_program(functions, box)


def _suits_only_a_program(functions: Sequence[Composition], box: BoxLike) -> bool:
    """Whether functions with whole depths or roots, but no symbols, ask what no field and no recurrence answers."""
    from exactcomp.engines.transfer.tuning import MAX_WALKED_FACTORS

    leaves = [leaf for F in functions for leaf in _leaves(F.dag)]
    if not all(map(has_radicals_only, leaves)):
        return False
    if any(map(is_beyond_fields, leaves)):
        return True
    if any(leaf.algebraic_numbers for leaf in leaves):
        return False
    first = functions[0]
    is_short = all(factor_uses(F.dag) <= MAX_WALKED_FACTORS for F in functions)
    return first.input_size > 1 or (is_short and _is_unbounded(box, first))


def _leaves(factor: Factor) -> list[Factor]:
    """The greatest parts of a factor that are no iterates and hold none."""
    if not factor.is_symbolic or not factor.subfactors:
        return [factor]
    return [leaf for part in factor.subfactors for leaf in _leaves(part)]


def _has_depth(F: Composition) -> bool:
    return bool(iterates_in(F.dag) or depth_symbols(F.dag))


def _has_coefficient(box: BoxLike) -> bool:
    if isinstance(box, int):
        return False
    if isinstance(box, np.ndarray):
        return box.dtype == object and any(map(_has_coefficient, box.flat))
    if isinstance(box, tuple | list | sympy.Tuple):
        return any(map(_has_coefficient, box))
    return any(map(_has_coefficient, box.values())) if isinstance(box, Mapping) else is_coefficient(box)


def _task_maker(F: Composition, box: BoxLike, budget: Budget) -> "tuple[Callable[..., FieldTask], list[sympy.Expr]]":
    """What makes the task for a field, and the ends of the box."""
    from exactcomp.engines.cells.polyhedra import dense_form
    from exactcomp.engines.parametric.task import FieldTask
    from exactcomp.engines.parametric.unbounded import UnboundedTask

    cuts = []
    if isinstance(box, Polyhedron | Domain):
        whole = as_domain(box, F)
        free = with_volume(whole)
        cuts = [dense_form(constraint, len(free.box)) for constraint in free.constraints]
        box = list(whole.with_free_sides(free.box))
    sides = list(map(written_side, unread_sides(box, F)))
    ends = [end for side in sides for end in side]
    if all(end.is_Rational for end in ends):
        require_within_limits(F, as_box(sides, F.input_size))
    if directions := tuple(int(sympy.sign(end)) for end in ends if end in _INFINITE):
        kind = UnboundedTask
        if _has_depth(F):
            from exactcomp.engines.parametric.unbounded_depths import UnboundedDepthTask

            kind = UnboundedDepthTask
        return partial(kind, F.dag, list(map(_bounded_part, sides)), budget=budget, directions=directions), ends
    if _has_depth(F):
        from exactcomp.engines.parametric.depths import DepthTask

        return partial(DepthTask, F.dag, sides, budget=budget), ends
    return partial(FieldTask, F.dag, sides, budget=budget, cuts=cuts), ends


def _bounded_part(side: tuple[sympy.Expr, sympy.Expr]) -> tuple[sympy.Expr, sympy.Expr]:
    low, high = side
    if low in _INFINITE:
        low = sympy.S.Zero if high in _INFINITE else high - 1
    return low, low + 1 if high in _INFINITE else high


def _by_cases(
    F: Composition, box: BoxLike, budget: Budget, work: "Callable[[FieldTask], Sequence[Any]]"
) -> "Callable[[int], Branches]":
    """The results of some work on F without its scale, for all values of the parameters."""
    from exactcomp.engines.parametric.covering import by_cases

    task_for, ends = _task_maker(F, box, budget)
    # Two parameters of one name are refused, even if one is only in the scale.
    parameters_in(*F.free_symbols, *ends)
    parameters = parameters_in(*F.dag.free_symbols, *ends)
    constants = F.dag.algebraic_numbers.union(algebraic_numbers_in(ends))
    return by_cases(lambda field: work(task_for(field)), parameters, constants, budget)


def _searched(
    F: Composition, box: BoxLike, norm: str | None, budget: Budget, search: "Callable[[FieldTask], Any]"
) -> "Branches | None":
    """A maximum or, given a norm, a slope. None leaves a function with only roots to the engines that give bounds."""
    from exactcomp.engines.line.outcome import Failure, required
    from exactcomp.engines.parametric.covering import number_field
    from exactcomp.engines.parametric.tuning import WORK_PER_SECOND

    if _has_no_program([F], box):
        return _by_cases(F, box, budget, lambda task: [required(search(task))])(0)
    sides = with_volume(as_domain(box, F)).box
    if len(sides) > 1 and (not is_finite(sides) or (norm == "2" and F.output_size > 1)):
        return None
    with abandon_when(lambda: budget.expired):
        task_for, _ = _task_maker(F, box, budget.before_another(WORK_PER_SECOND))
        field = number_field(F.dag.algebraic_numbers, budget)
        if not isinstance(value := search(task_for(field)), Failure):
            return [(field.expression(value), sympy.true)]
    return None


def _sum(values: Sequence[Any]) -> Any:
    """The sum of integrals, which may be infinite."""
    infinite = {value for value in values if value is sympy.oo or value is -sympy.oo}
    if len(infinite) > 1:
        raise DivergenceError
    return infinite.pop() if infinite else sum(values)


def _expression(branches: "Branches", scale: sympy.Expr, *, is_squared: bool = False) -> sympy.Expr:
    """A result times a scale. Of one that `is_squared` the root is taken first."""
    from exactcomp.engines.parametric.covering import piecewise

    def finish(value: sympy.Expr) -> sympy.Expr:
        if value in _INFINITE:
            return value * scale_sign(scale)
        if any(symbol.is_integer for symbol in value.free_symbols | scale.free_symbols):
            from exactcomp.engines.transfer.closed_forms import multiplied

            return multiplied(value, scale, is_squared=is_squared)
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


def _total_of(F: Composition, box: BoxLike, pairs: Sequence[Pair], budget: Budget) -> "Branches":
    return _by_cases(F, box, budget, lambda task: [_sum(task.ask("integrals", pairs))])(0)


def inner(F: Composition, G: Composition, box: BoxLike, budget: Budget) -> sympy.Expr:
    require_comparable({"F": F, "G": G})
    both = F if F is G else replace(stack(_unscaled(F), _unscaled(G)), scale=scale_product(F.scale, G.scale))
    pairs = [(output, both.output_size - F.output_size + output) for output in range(F.output_size)]
    return _expression(_total_of(both, F.box if box is None else box, pairs, budget), scale_product(F.scale, G.scale))


def gram(functions: Sequence[Composition], box: BoxLike, budget: Budget) -> sympy.ImmutableMatrix:
    box = functions[0].box if box is None else box
    pairs = checked(combinations_with_replacement(range(len(functions)), 2))
    entries = {(i, j): inner(functions[i], functions[j], box, budget) for i, j in pairs}
    return sympy.ImmutableMatrix(len(functions), len(functions), lambda i, j: entries[min(i, j), max(i, j)])


def norm(F: Composition, box: BoxLike, name: str, budget: Budget) -> sympy.Expr | None:
    outputs = range(F.output_size)
    branches: Branches | None
    if _has_depth(F):
        branches = _by_cases(F, box, budget, lambda task: [task.ask("norm", name)])(0)
    elif name == "2":
        branches = _total_of(F, box, [(output, output) for output in outputs], budget)
    elif name == "1":
        branches = _total_of(abs(F), box, [(output, None) for output in outputs], budget)
    else:
        branches = _searched(F, box, None, budget, lambda task: task.sup_norm())
    return None if branches is None else _expression(branches, scale_size(F.scale), is_squared=name == "2")


def extremum(F: Composition, box: BoxLike, direction: int, budget: Budget) -> Bounds | None:
    """The maximum for the direction 1, and the minimum for −1."""
    if scale_sign(F.scale) == direction:
        return _bounds(F, box, None, F.scale, budget)
    opposite = replace(-_unscaled(F), scale=scale_product(sympy.S.NegativeOne, F.scale))
    return _bounds(opposite, box, None, opposite.scale, budget)


def lipschitz(F: Composition, box: BoxLike, name: str, budget: Budget) -> Bounds | None:
    return _bounds(F, box, name, scale_size(F.scale), budget)


def _bounds(F: Composition, box: BoxLike, norm: str | None, scale: sympy.Expr, budget: Budget) -> Bounds | None:
    """The maximum or, given a norm, the Lipschitz constant. Without symbols it has a witness, if that is cheap."""
    witness = None

    def search(task: "FieldTask") -> Any:
        nonlocal witness
        value = task.attempt("maximum") if norm is None else task.attempt("lipschitz", norm)
        witness = task.witness(value, norm)
        return value

    if (branches := _searched(F, box, norm, budget, search)) is None:
        return None
    value = _expression(branches, scale, is_squared=norm == "2")
    return Bounds(value, value, witness)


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
        if _has_depth(difference):
            return [task.ask("is_zero")]
        squares = _sum(task.ask("integrals", pairs))
        return [sympy.Eq(sympy.expand(squares), 0) if isinstance(squares, sympy.Basic) else sympy.S(not squares)]

    condition = condition_for(_by_cases(difference, F.box if box is None else box, budget, work)(0))
    return bool(condition) if condition in (sympy.true, sympy.false) else condition
