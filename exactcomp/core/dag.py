"""The DAG of a composition, as a tuple of nodes in topological order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import sympy

from exactcomp.core.factors import Factor
from exactcomp.core.program import Builder, Values
from exactcomp.core.table import Floats

T = TypeVar("T")


class Node(NamedTuple):
    """One use of a factor. It reads the outputs of its sources, joined in order.

    A source is a distance: 1 is the node just before this one, and the input comes just before the first node.
    So putting one tuple of nodes after another composes them.
    """

    factor: Factor
    sources: tuple[int, ...] = (1,)


@dataclass(frozen=True, eq=False, repr=False)
class Dag(Factor):
    """The map from the input to the last node's output. Being a factor, it can be a node of another DAG."""

    arity: int
    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        self._set_sizes(self.arity, self.nodes[-1].factor.output_size)

    @cached_property
    def last_readers(self) -> list[int]:
        """For the input (position 0) and each node (from 1), the position of the last node that reads it."""
        readers = list(range(len(self.nodes) + 1))
        for position, node in enumerate(self.nodes, 1):
            for distance in node.sources:
                readers[position - distance] = position
        return readers

    def _run(self, inputs: T, apply: Callable[[Factor, T], T], join: Callable[[list[T]], T]) -> T:
        results, last_readers = {0: inputs}, self.last_readers
        for position, (factor, sources) in enumerate(self.nodes, 1):
            read = [results[position - distance] for distance in sources]
            for distance in sources:
                if last_readers[position - distance] == position:
                    results.pop(position - distance, None)
            results[position] = apply(factor, read[0] if len(read) == 1 else join(read))
        return results[len(self.nodes)]

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return self._run(inputs, lambda factor, values: factor.emit(builder, values), _joined)

    def exact(self, point: Sequence[Any]) -> list[Any]:
        return self._run(list(point), lambda factor, values: factor.exact(values), _joined)

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return self._run(list(arguments), lambda factor, values: factor.symbolic(values), _joined)

    def evaluate(self, inputs: Floats) -> Floats:
        return self._run(inputs, lambda factor, values: factor.evaluate(values), np.concatenate)

    @cached_property
    def width(self) -> int:
        return max(node.factor.width for node in self.nodes)


def _joined(parts: Sequence[Sequence[T]]) -> list[T]:
    return list(chain.from_iterable(parts))


def joined_by(last: Factor, dags: Sequence[Dag]) -> Dag:
    """`last` applied to the outputs of DAGs on one input. What they share, as F in F + G∘F, is kept once."""
    nodes: list[Node] = []
    positions: dict[tuple[Factor, tuple[int, ...]], int] = {}
    ends = []
    for dag in dags:
        moved = [0]
        for factor, distances in dag.nodes:
            sources = tuple([moved[-distance] for distance in distances])
            position = positions.setdefault((factor, sources), len(nodes) + 1)
            if position > len(nodes):
                nodes.append(Node(factor, tuple([position - source for source in sources])))
            moved.append(position)
        ends.append(moved[-1])
    return Dag(dags[0].input_size, (*nodes, Node(last, tuple(len(nodes) + 1 - end for end in ends))))
