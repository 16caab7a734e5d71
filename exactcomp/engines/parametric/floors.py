"""Refusing at once a floor whose values, each of which is a case, have no end or are too many."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactcomp.core.budget import Budget, checked
from exactcomp.engines.parametric.cases import Run, too_many_cases
from exactcomp.engines.parametric.field import ParameterField, TakenFloor
from exactcomp.engines.parametric.space import Space
from exactcomp.engines.parametric.tuning import MAX_CASES

if TYPE_CHECKING:
    from exactcomp.engines.parametric.solver import RangeSolver


class FloorGuard:
    """A run, after which z3 is asked how far the parameters can move each floor that it took."""

    def __init__(self, run: Run, space: Space, budget: Budget) -> None:
        self.run = run
        self.space = space
        self.budget = budget
        self._seen: set[tuple[str, str]] = set()

    @cached_property
    def _solver(self) -> "RangeSolver":
        from exactcomp.engines.parametric.solver import RangeSolver

        return RangeSolver(self.space, self.budget)

    def __call__(self, field: ParameterField) -> Sequence[Any]:
        results = self.run(field)
        for floor in checked(field.floors):
            # One question for each number keeps this cheap. The budget still ends what it misses.
            if (key := (str(floor.number.top), str(floor.number.bottom))) not in self._seen:
                self._seen.add(key)
                if self._moves_too_far(floor):
                    raise too_many_cases(MAX_CASES)
        return results

    def _moves_too_far(self, floor: TakenFloor) -> bool:
        bottom = self._solver.term(floor.number.bottom)
        shift = self._solver.term(floor.number.top - floor.whole * floor.number.bottom)
        return self._solver.can_hold(floor.conditions, bottom != 0, shift * shift > MAX_CASES**2 * bottom * bottom)
