"""From a run in one field to its results for all values of the parameters."""

from collections.abc import Callable, Iterable

import sympy

from exactcomp.core.budget import Budget
from exactcomp.core.parameters import Parameter
from exactcomp.engines.parametric.cases import Branches, Run, case_at
from exactcomp.engines.parametric.field import ParameterField
from exactcomp.engines.parametric.floors import FloorGuard
from exactcomp.engines.parametric.intervals import IntervalCover
from exactcomp.engines.parametric.space import Sample, Space


def number_field(constants: Iterable[sympy.Expr], budget: Budget) -> ParameterField:
    """The field of some algebraic numbers. Without parameters there is only one case."""
    return ParameterField(Sample(Space((), constants, budget), []))


def by_cases(
    run: Run, parameters: tuple[Parameter, ...], constants: Iterable[sympy.Expr], budget: Budget
) -> Callable[[int], Branches]:
    """A function that gives the branches of each result of the run, by its position."""
    space = Space(parameters, constants, budget)
    if not parameters:
        case = case_at(Sample(space, []), run)
        return lambda position: [(case.expressions[position], sympy.true)]
    run = FloorGuard(run, space, budget)
    if len(parameters) == 1:
        return IntervalCover(space, run, budget).branches
    from exactcomp.engines.parametric.regions import RegionCover

    return RegionCover(space, run, budget).branches


def piecewise(branches: Branches, finish: Callable[[sympy.Expr], sympy.Expr]) -> sympy.Expr:
    """The expression whose values are those of the branches, each finished."""
    finished = [(finish(value), condition) for value, condition in branches]
    return finished[0][0] if len(finished) == 1 else sympy.Piecewise(*finished, evaluate=False)


def condition_for(branches: Branches) -> sympy.Basic:
    """When a result is true, whose values are conditions."""
    condition = sympy.false
    for value, applies in reversed(branches):
        otherwise = condition if value is sympy.true else ~applies & condition
        condition = (applies & value) | otherwise
    return condition
