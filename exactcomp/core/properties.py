"""Properties of a function, each given by the inputs and outputs that would refute it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq


class Constraint(NamedTuple):
    """Σ weight·variable + constant ≥ 0, or > 0 if it `is_strict`.

    The variables are numbered from 0: first the inputs, then the outputs. `terms` has a pair (variable, weight) for
    each weight that is not 0, in increasing order of the variables.
    """

    terms: tuple[tuple[int, mpq], ...]
    constant: mpq
    is_strict: bool = False

    def negated(self) -> "Constraint":
        """The constraint that holds exactly where this one does not."""
        terms = tuple((variable, -weight) for variable, weight in self.terms)
        return Constraint(terms, -self.constant, not self.is_strict)

    def holds_at(self, values: Sequence[mpq]) -> bool:
        """Whether it holds for these values of the variables."""
        total = sum((weight * values[variable] for variable, weight in self.terms), self.constant)
        return bool(total > 0 if self.is_strict else total >= 0)


Case = tuple[Constraint, ...]
"""Constraints that hold together."""


@dataclass(frozen=True)
class Property:
    """The statement that no input, with its outputs, meets all the constraints of any one of the `cases`.

    The cases are thus the condition for a counterexample, in disjunctive normal form. Each includes its domain, as
    constraints on the inputs alone.
    """

    input_size: int
    output_size: int
    cases: tuple[Case, ...]
