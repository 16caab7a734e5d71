"""What each output of a factor is, and on which inputs it depends, read from how it is written."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import singledispatch
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.algebra import Algebra
from exactcomp.core.budget import checked
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table


class Kind(IntEnum):
    """How a component depends on its variables, from the simplest way to the most general."""

    CONSTANT = 0
    COPY = 1
    AFFINE = 2
    MULTI_AFFINE = 3
    GENERIC = 4


class Component(NamedTuple):
    kind: Kind
    variables: frozenset[int]


_CONSTANT = Component(Kind.CONSTANT, frozenset())


@singledispatch
def components_of(factor: Factor) -> list[Component]:
    """The components of a factor. A kind of factor that is too large to lower registers its own rule."""
    inputs = (Component(Kind.COPY, frozenset([index])) for index in range(factor.input_size))
    return _Components().outputs_of(factor.program, inputs)


class _Components(Algebra[Component]):
    def add(self, weights: Sequence[mpq], terms: Sequence[Component], constant: mpq) -> Component:
        return terms[0] if len(terms) == 1 and weights[0] == 1 and constant == 0 else _joined(Kind.AFFINE, terms)

    def affine(self, affine: AffineMap, sources: Sequence[Component], rows: Iterable[int]) -> Iterator[Component]:
        """As row by row, but weights stay floats, and rows that read the same columns share one component."""
        starts = affine.starts.tolist()
        known = dict[bytes, Component]()
        for row in checked(rows, 16):
            columns, weights = (part[starts[row] : starts[row + 1]] for part in (affine.columns, affine.weights))
            if len(columns) == 1 or (pattern := columns.tobytes()) not in known:
                terms = [sources[column] for column in columns.tolist()]
                known[pattern := columns.tobytes()] = self.add(weights.tolist(), terms, affine.bias[row])
            yield known[pattern]

    def look_up(self, table: Table | Floor, x: Component) -> Component:
        return _CONSTANT if isinstance(table, Table) and table.is_constant else _generic(x)

    def multiply(self, left: Component, right: Component, gate: bool) -> Component:
        kind = Kind.MULTI_AFFINE if left.variables and right.variables else Kind.AFFINE
        return _joined(Kind.GENERIC if left.variables & right.variables else kind, [left, right])

    def apply(self, function: SmoothFunction, x: Component) -> Component:
        return _generic(x)


def _generic(x: Component) -> Component:
    return Component(Kind.GENERIC, x.variables) if x.variables else _CONSTANT


def _joined(least: Kind, parts: Sequence[Component]) -> Component:
    variables = frozenset[int]().union(*(part.variables for part in parts))
    return Component(max(least, *(part.kind for part in parts)), variables) if variables else _CONSTANT


@components_of.register
def _(factor: Parallel) -> list[Component]:
    components = []
    for part, uses in factor.parts:
        inside = components_of(part)
        for use in uses.tolist():
            for kind, variables in inside:
                read = frozenset(use[variable] for variable in variables)
                # One input in two slots turns x·y into a square.
                is_square = kind == Kind.MULTI_AFFINE and len(read) < len(variables)
                components.append(Component(Kind.GENERIC if is_square else kind, read))
    return components
