"""A case: one run of an engine at a sample, whose results hold wherever all its comparisons come out alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.errors import InputError, LimitError, NotExactError
from exactcomp.core.numbers import to_flint
from exactcomp.engines.parametric.field import Element, FieldNumber, ParameterField
from exactcomp.engines.parametric.space import Sample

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
            return _has_value(formula, self.field.sample, value)
        expression = other.expressions[position]
        if expression == self.expressions[position]:
            return True
        if isinstance(value, Element) and not isinstance(formula, sympy.Basic):
            return bool(value.at_sample == to_flint(mpq(formula)))
        return False


def _has_value(formula: Element, sample: Sample, value: FieldNumber) -> bool:
    """Whether a rational function is defined at a sample, and there equals a number of that sample's own field."""
    bottom = sample.value(formula.bottom)
    expected = value.at_sample if isinstance(value, Element) else to_flint(mpq(value))
    return not bottom.is_zero() and ((sample.value(formula.top) - bottom * expected) % sample.numbers.modulus).is_zero()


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
