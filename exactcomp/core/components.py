"""What each output of a factor is, and on which inputs it depends, read from how it is written."""

from enum import IntEnum
from functools import singledispatch
from itertools import pairwise
from typing import NamedTuple

from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.program import Affine, Lookup, Product
from exactcomp.core.table import Table


class Kind(IntEnum):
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
    program = factor.program
    values = [Component(Kind.COPY, frozenset([index])) for index in range(program.input_size)]
    for step in program.steps:
        sources = [values[source] for source in step.sources]
        if isinstance(step, Affine):
            columns, weights, bias = step.map.columns.tolist(), step.map.weights, step.map.bias
            for row, (start, stop) in enumerate(pairwise(step.map.starts.tolist())):
                terms = [sources[column] for column in columns[start:stop]]
                is_copy = len(terms) == 1 and weights[start] == 1 and bias[row] == 0
                values.append(terms[0] if is_copy else _joined(Kind.AFFINE, terms))
        elif isinstance(step, Product):
            for left, right in zip(sources, (values[other] for other in step.others), strict=True):
                kind = Kind.MULTI_AFFINE if left.variables and right.variables else Kind.AFFINE
                values.append(_joined(Kind.GENERIC if left.variables & right.variables else kind, [left, right]))
        else:
            is_flat = isinstance(step, Lookup) and isinstance(step.table, Table) and step.table.is_constant
            values += [_CONSTANT if is_flat else _joined(Kind.GENERIC, [source]) for source in sources]
    return [values[output] for output in program.outputs]


def _joined(least: Kind, parts: list[Component]) -> Component:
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
