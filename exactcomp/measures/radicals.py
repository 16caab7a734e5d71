"""Whether a function with roots such as √2 among its numbers is better measured in their field than in intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.dag import Dag
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

# Beyond these a field is slow, and the search in intervals gives bounds sooner.
MAX_DEGREE = 32
MAX_KINKS_OF_SEVERAL_INPUTS = 24
MAX_INPUTS = 4
_CONSTANT = -1


def suits_field(dags: Sequence[Dag], is_integral: bool) -> bool:
    """Whether there are roots, and the functions are piecewise linear, or polynomial for an integral, over them."""
    roots = frozenset().union(*(dag.algebraic_numbers for dag in dags))
    if not roots or math.prod(root.exp.q if root.is_Pow else 2 for root in roots) > MAX_DEGREE:
        return False
    readers = [_Reader(dag.program) for dag in dags]
    degree = max(reader.degree for reader in readers)
    inputs = dags[0].input_size
    if inputs > 1 and (inputs > MAX_INPUTS or sum(reader.kinks for reader in readers) > MAX_KINKS_OF_SEVERAL_INPUTS):
        return False
    # From an integral, roots outside all kinks are split off, which leaves the work to the rational engines.
    return degree < math.inf and any(reader.has_irrational_kink for reader in readers) if is_integral else degree <= 1


class _Shape(NamedTuple):
    """The degree of a value as a piecewise polynomial: −1 for an algebraic constant, and ∞ if it is neither."""

    degree: float
    has_roots: bool = False


class _Reader(Algebra[_Shape]):
    def __init__(self, program: Program) -> None:
        self.kinks = 0
        self.has_irrational_kink = False
        self.degree = max(self.values_of(program, [_Shape(1)] * program.input_size)).degree

    def add(self, weights: Sequence[mpq], terms: Sequence[_Shape], constant: mpq) -> _Shape:
        return _Shape(max((term.degree for term in terms), default=_CONSTANT), any(term.has_roots for term in terms))

    def look_up(self, table: Table | Floor, x: _Shape) -> _Shape:
        self.kinks += 1
        self.has_irrational_kink |= x.has_roots and x.degree != _CONSTANT
        is_step = isinstance(table, Floor) or not any(table.lists.slopes)
        return x._replace(degree=math.inf if x.degree > 1 else min(x.degree, 0) if is_step else x.degree)

    def multiply(self, left: _Shape, right: _Shape, gate: bool) -> _Shape:
        degrees = (left.degree, right.degree)
        return _Shape(max(degrees) if _CONSTANT in degrees else sum(degrees), left.has_roots or right.has_roots)

    def apply(self, function: SmoothFunction, x: _Shape) -> _Shape:
        return _Shape(_CONSTANT if x.degree == _CONSTANT and function.name == "power" else math.inf, True)
