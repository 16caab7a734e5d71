"""A function as the checker reads it: units that apply a table to a row, or multiply two rows."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.certificate import CertificateError
from exactcomp.certificates.rows import CONSTANT, Row, combined, whole
from exactcomp.core.algebra import Algebra
from exactcomp.core.box import Box
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Program
from exactcomp.core.table import Floor, Table


class Unit(NamedTuple):
    """A table applied to an `argument` or, if the `rule` is a row, the product of that row and the argument.

    The argument is known to lie between `low` and `high`.
    """

    argument: Row
    rule: Table | Floor | Row
    low: mpq = -inf
    high: mpq = inf


class Function(Algebra[Row]):
    """The distinct `units` that the `outputs` need, in the order of the program, on a full-dimensional box.

    Ends of the box may be infinite. The domain is that part of it where the `walls` are at least 0.
    """

    def __init__(self, program: Program, box: Box, walls: Sequence[Row] = ()) -> None:
        self.walls = walls
        self.is_bounded = all(-inf < low and high < inf for low, high in box)
        self.inputs = [-2 - index for index in range(len(box))]
        ends = ([end if abs(end) == inf else whole(end) for end in pair] for pair in box)
        self.box = {key: (low, high) for key, (low, high) in zip(self.inputs, ends, strict=True)}
        self.box[CONSTANT] = 1, 1
        self.units: dict[int, Unit] = {}
        self._numbers: dict[object, int] = {}
        self.outputs = self.outputs_of(program, ({key: ONE} for key in self.inputs), program.needed_values())
        self.is_continuous = all(isinstance(u.rule, Table) and u.rule.is_continuous for u in self.units.values())

    def add(self, weights: Sequence[mpq], terms: Sequence[Row], constant: mpq) -> Row:
        return combined(zip(weights, terms, strict=True), {CONSTANT: constant})

    def look_up(self, table: Table | Floor, argument: Row) -> Row:
        number = self._numbers.setdefault((table, frozenset(argument.items())), len(self.units))
        self.units[number] = Unit(argument, table)
        return {number: ONE}

    def multiply(self, left: Row, right: Row, gate: bool) -> Row:
        self.units[number := len(self.units)] = Unit(left, right)
        return {number: ONE}

    def apply(self, *_: object) -> Row:
        raise CertificateError("the function has a smooth factor")
