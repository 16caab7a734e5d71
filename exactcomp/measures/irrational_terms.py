"""A function with irrational coefficients as a sum of constants times functions with rational ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import sympy
from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.balls import sign
from exactcomp.core.budget import checked
from exactcomp.core.constants import absolute, plus, times
from exactcomp.core.errors import LimitError
from exactcomp.core.interpreters import table_at
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.core.program import Builder, Lookup, Product, Program, Smooth
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

MAX_CONSTANTS = 200

Terms: TypeAlias = list[tuple[sympy.Expr, int]]
"""Pairs of a constant and the position of the output that it multiplies."""

_Sum: TypeAlias = dict[tuple[sympy.Expr, int | None], mpq]
"""The weight of each product of an irrational constant, or 1, and a program value, or None for 1."""

_ONE = sympy.S.One


def split(program: Program) -> tuple[Program, list[Terms]]:
    """A program without irrational constants, and each of the given outputs as terms in its outputs."""
    if not program.has_smooth_steps:
        return program, [[(_ONE, position)] for position in range(len(program.outputs))]
    algebra = _Splitting(program.input_size)
    inputs: list[_Sum] = [{(_ONE, value): ONE} for value in range(program.input_size)]
    outputs: list[int] = []
    terms = []
    for output in algebra.outputs_of(program, inputs, program.needed_values()):
        values = algebra.emitted(output)
        terms.append([(constant, position) for position, constant in enumerate(values, len(outputs))])
        outputs += values.values()
    return algebra.builder.finish(outputs), terms


def _collected(parts: Iterable[tuple[sympy.Expr, int | None, mpq]]) -> _Sum:
    weights: _Sum = defaultdict(mpq)
    for constant, value, weight in checked(parts, 100):
        for term in sympy.Add.make_args(constant):
            coefficient, rest = term.as_coeff_Mul(rational=True)
            weights[rest, value] += weight * rational(coefficient)
    if len({constant for constant, _ in weights}) > MAX_CONSTANTS:
        raise LimitError(f"multiplied out, the function has more than the limit of {MAX_CONSTANTS} irrational numbers")
    return {key: weight for key, weight in weights.items() if weight}


def _as_number(x: _Sum) -> sympy.Expr | None:
    if any(value is not None for _, value in x):
        return None
    return plus(*(times(to_sympy(weight), constant) for (constant, _), weight in x.items()))


def _is_homogeneous(table: Table | Floor) -> bool:
    """Whether table(c·x) = c·table(x) for c > 0."""
    return isinstance(table, Table) and table.lists.knots == [0] and not any(table.lists.offsets + table.lists.values)


class _Splitting(Algebra[_Sum]):
    def __init__(self, input_size: int) -> None:
        self.builder = Builder(input_size)

    def emitted(self, x: _Sum) -> dict[sympy.Expr, int]:
        """One program value for each constant."""
        rows: dict[sympy.Expr, dict[int | None, mpq]] = defaultdict(dict)
        for (constant, value), weight in (x or {(_ONE, None): ZERO}).items():
            rows[constant][value] = weight
        return {
            constant: self.builder.combine({v: w for v, w in row.items() if v is not None}, row.get(None, ZERO))
            for constant, row in rows.items()
        }

    def add(self, weights: Sequence[mpq], terms: Sequence[_Sum], constant: mpq) -> _Sum:
        parts = [(*key, weight * w) for weight, term in zip(weights, terms, strict=True) for key, w in term.items()]
        return _collected([*parts, (_ONE, None, constant)])

    def multiply(self, left: _Sum, right: _Sum, gate: bool) -> _Sum:
        for number, other in ((left, right), (right, left)):
            if all(value is None for _, value in number):
                return _collected(
                    (times(a, b), value, v * w) for (a, _), v in number.items() for (b, value), w in other.items()
                )
        seconds = self.emitted(right)
        return _collected(
            (times(a, b), self.builder.add(Product([first], [second], gate))[0], ONE)
            for a, first in self.emitted(left).items()
            for b, second in seconds.items()
        )

    def look_up(self, table: Table | Floor, x: _Sum) -> _Sum:
        if (number := _as_number(x)) is not None:
            return _collected([(to_sympy(table_at(table, number)), None, ONE)])
        (constant, value), *others = self.emitted(x).items()
        if others or not (constant == 1 or _is_homogeneous(table)):
            return self._inexact()
        signed = self.builder.combine({value: mpq(sign(constant))})
        return _collected([(absolute(constant), self.builder.add(Lookup(table, [signed]))[0], ONE)])

    def apply(self, function: SmoothFunction, x: _Sum) -> _Sum:
        if (number := _as_number(x)) is not None and (result := function.exact(number)) is not sympy.nan:
            return _collected([(result, None, ONE)])
        return self._inexact()

    def _inexact(self) -> _Sum:
        """A stand-in for a value that has no such terms. If an output needs it, no exact engine takes the program."""
        # Each has an argument of its own, so that two of them cannot cancel.
        argument = self.builder.combine({0: mpq(self.builder.size)})
        return {(_ONE, self.builder.add(Smooth(SmoothFunction("exp"), [argument]))[0]): ONE}
