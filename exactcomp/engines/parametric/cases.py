"""Running an engine for all values of the parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, LimitError, NotExactError
from exactcomp.core.numbers import to_flint
from exactcomp.engines.parametric.field import Element, ParameterField, Sample

Run = Callable[[ParameterField], Sequence[Any]]
"""A computation in a field. Each result is one of its numbers, or any SymPy object that is valid in its whole case."""

Branches = list[tuple[sympy.Basic, sympy.Basic]]
"""Values with their conditions, of which the first that holds counts. The last is True."""


@dataclass(frozen=True, eq=False)
class Case:
    """The results of one run. They are valid wherever the conditions of its field hold."""

    field: ParameterField
    results: Sequence[Any]

    @cached_property
    def expressions(self) -> list[sympy.Basic]:
        return [self.field.expression(result) for result in self.results]

    def agrees_at_sample(self, other: "Case", position: int) -> bool:
        """Whether the formula of another case has this one's value at this one's sample."""
        formula = other.results[position]
        value = self.results[position]
        if isinstance(formula, Element) and not isinstance(value, sympy.Basic):
            return self.field.sample.has_value(formula, value)
        expression = other.expressions[position]
        if expression == self.expressions[position]:
            return True
        if isinstance(value, Element) and not isinstance(formula, sympy.Basic):
            return bool(value.at_sample == to_flint(mpq(formula)))
        return False


def case_at(sample: Sample, run: Run, *, is_pinned: bool = False) -> Case:
    """One run. An error says at which values it was met."""
    field = ParameterField(sample, is_pinned=is_pinned)
    try:
        return Case(field, run(field))
    except (InputError, NotExactError, LimitError) as error:
        if not sample.roots:
            raise
        raise type(error)(f"{error} (met at {sample})") from None


def too_many_cases(limit: int) -> LimitError:
    return LimitError(
        f"the parameters need more than the limit of {limit:,} cases; narrow their ranges, or fix some with F.subs"
    )
