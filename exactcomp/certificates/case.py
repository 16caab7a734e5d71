"""One case of a property, as the checker reads it: constraints on a function that are to have no solution."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from math import inf

from gmpy2 import mpq

from exactcomp.certificates.certificate import require
from exactcomp.certificates.function import Function
from exactcomp.certificates.region import Multipliers, number_in
from exactcomp.certificates.rows import CONSTANT, Row, combined, varies
from exactcomp.core.box import Box
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Program
from exactcomp.core.properties import Case, Constraint
from exactcomp.core.table import RELU, Floor, Table
from exactcomp.core.tracing import traced

Inequality = tuple[Row, bool]
"""A row that is at least 0, and whether it is even positive."""


def bounds_an_input(constraint: Constraint, input_size: int) -> bool:
    return len(constraint.terms) == 1 and constraint.terms[0][0] < input_size


def box_of(case: Case, input_size: int) -> Box:
    """The closed box that the constraints on single inputs give. Its ends may be infinite, or in the wrong order."""
    lows = [-inf] * input_size
    highs = [inf] * input_size
    for terms, constant, _ in (constraint for constraint in case if bounds_an_input(constraint, input_size)):
        ((index, weight),) = terms
        if weight > 0:
            lows[index] = max(lows[index], -constant / weight)
        else:
            highs[index] = min(highs[index], -constant / weight)
    return tuple(zip(lows, highs, strict=True))


def weighted_sum(inequalities: Sequence[Inequality], multipliers: Multipliers) -> Inequality:
    """The inequality that follows from positive multiples of some."""
    terms = [(number_in(weight), *inequalities[int(index)]) for index, weight in multipliers.items()]
    require(all(weight > 0 for weight, _, _ in terms), "some multipliers are not positive")
    return combined(((weight, row) for weight, row, _ in terms), {}), any(is_strict for _, _, is_strict in terms)


def rules_out(inequality: Inequality, bound: mpq) -> bool:
    """Whether an inequality fails where its row is at most the bound."""
    return bool(bound <= 0 if inequality[1] else bound < 0)


def as_inequalities(case: Case, variables: Sequence[Row] | None = None) -> list[Inequality]:
    """The constraints as rows, given a row for each variable. By default a variable's key is its number."""
    return [
        (combined(((w, variables[i] if variables else {i: ONE}) for i, w in terms), {CONSTANT: constant}), is_strict)
        for terms, constant, is_strict in case
    ]


def is_plainly_empty(case: Case, input_size: int) -> bool:
    """Whether its box is empty, or a constraint without variables is false."""
    is_false = any(not constraint.terms and not constraint.holds_at(()) for constraint in case)
    return is_false or any(low > high for low, high in box_of(case, input_size))


def input_rows(box: Box) -> list[Row]:
    """A row for each input: the next key if it is free, and its value if the box holds it."""
    keys = count(-2, -1)
    return [{next(keys): ONE} if low < high else {CONSTANT: low} for low, high in box]


def with_consequences(case: Case, sums: Sequence[Multipliers]) -> Case:
    """The case with some weighted sums of its constraints added. They give a polyhedron its box."""
    known = as_inequalities(case) if sums else []
    found = (weighted_sum(known, multipliers) for multipliers in sums)
    return case + tuple(
        Constraint(tuple(sorted(term for term in row.items() if term[0] != CONSTANT)), row.get(CONSTANT, 0), is_strict)
        for row, is_strict in found
    )


class CaseFunction(Function):
    """A function on the box of a case, which must not be empty, with the case's constraints as `inequalities`.

    An input that the box holds at one value is replaced by it.
    """

    def __init__(self, program: Program, case: Case) -> None:
        box = box_of(case, program.input_size)
        restricted, free_box = program.restricted(box)
        require(traced(restricted) is None, "the function has a smooth part, which may be undefined even if it cancels")
        super().__init__(restricted, free_box)
        self.inequalities = as_inequalities(case, input_rows(box) + self.outputs)
        self.others = [index for index, part in enumerate(case) if not bounds_an_input(part, program.input_size)]

    def look_up(self, table: Table | Floor, argument: Row) -> Row:
        if varies(argument):
            return super().look_up(table, argument)
        return combined([], {CONSTANT: table(mpq(argument.get(CONSTANT, 0)))})

    @cached_property
    def margins(self) -> list[Row]:
        """Rows that are at least 0 at a solution: the constraints beyond the box and, last, the least of them.

        Asking for it adds units: m − max(m − c, 0) is the lesser of m and c.
        """
        rows = [self.inequalities[index][0] for index in self.others] or [{CONSTANT: ONE}]
        least = rows[0]
        for row in rows[1:]:
            excess = self.look_up(RELU, combined([(ONE, least), (-ONE, row)], {}))
            least = combined([(ONE, least), (-ONE, excess)], {})
        return [*rows, least] if len(rows) > 1 else rows
