"""Properties of a function, each given by the inputs and outputs that would refute it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import order
from exactcomp.core.errors import NotExactError
from exactcomp.core.number_text import short_text

SHOWN_COORDINATES = 12
SHOWN_CASES = 4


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

    def text(self, names: Sequence[str], number_text: Callable[[mpq], str] = short_text) -> str:
        """The comparison, written so that its first weight is positive."""
        sign = -1 if self.terms and self.terms[0][1] < 0 else 1
        words = []
        for variable, weight in self.terms:
            words.append("+" if sign * weight > 0 else "-")
            words.append(names[variable] if abs(weight) == 1 else f"{number_text(abs(weight))}*{names[variable]}")
        relation = (">" if sign > 0 else "<") + ("" if self.is_strict else "=")
        return " ".join([*(words[1:] or ["0"]), relation, number_text(-sign * self.constant)])


Case = tuple[Constraint, ...]
"""Constraints that hold together."""
Conjunction = tuple[tuple[int, bool], ...]
"""A case as the engines see it: the outputs that are to be at least 0, each with whether it is to be above 0."""


def is_met(conjunctions: Iterable[Conjunction], outputs: Sequence[Any]) -> bool:
    """Whether exact outputs are shown to meet one of the conjunctions."""
    signs = [None if output is sympy.nan else order(output, 0) for output in outputs]
    return any(
        all(signs[row] == 1 or (signs[row] == 0 and not is_strict) for row, is_strict in conjunction)
        for conjunction in conjunctions
    )


@dataclass(frozen=True)
class Property:
    """The statement that no input, with its outputs, meets all the constraints of any one of the `cases`.

    The cases are thus the condition for a counterexample, in disjunctive normal form. Each includes its domain, as
    constraints on the inputs alone.
    """

    input_size: int
    output_size: int
    cases: tuple[Case, ...]

    def __repr__(self) -> str:
        names = [*(f"x{i}" for i in range(self.input_size)), *(f"y{i}" for i in range(self.output_size))]
        texts = []
        for case in self.cases[:SHOWN_CASES]:
            # The constraints on the outputs come last, and say the most.
            parts = [constraint.text(names) for constraint in case[-SHOWN_COORDINATES:]]
            texts.append(" and ".join(["…"] * (len(case) > SHOWN_COORDINATES) + parts) or "true")
        if len(self.cases) > SHOWN_CASES:
            texts.append(f"one of {len(self.cases) - SHOWN_CASES:,} more cases")
        return f"Property(no point has {'; or '.join(texts) or 'false'})"


@dataclass(frozen=True)
class Decision:
    """Whether a condition holds at every point of a domain. It is true or false in an `if`, and a claim may return it.

    Attributes
    ----------
    holds : bool or None
        None if the question is still open, as when time ran out. `bool` then raises `ec.NotExactError`.
    witness : tuple of rationals, or None
        A point at which the condition is false, confirmed in exact arithmetic.
    reason : str
        Why the question is open, or why a condition that holds has no certificate.
    certificate : Certificate or None
        A proof that `ec.verify` can check, if the condition holds and the function is piecewise linear.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.decide(ec.factor("Abs(x)"), "y0 > 0", (-1, 1))
    Decision(fails at (0))
    """

    holds: bool | None
    witness: tuple[Any, ...] | None = None
    reason: str = ""
    certificate: Any = field(default=None, compare=False)
    searches: tuple[Any, ...] = field(default=(), compare=False)  # what an engine recorded for the certificate

    def __bool__(self) -> bool:
        if self.holds is None:
            raise NotExactError(f"the condition is neither proved nor refuted: {self.reason}")
        return self.holds

    def __repr__(self) -> str:
        if self.holds:
            return f"Decision(holds; {self.reason})" if self.reason else "Decision(holds)"
        if self.witness is None:
            return f"Decision(open: {self.reason})"
        more = ", …" if len(self.witness) > SHOWN_COORDINATES else ""
        return f"Decision(fails at ({', '.join(map(short_text, self.witness[:SHOWN_COORDINATES]))}{more}))"
