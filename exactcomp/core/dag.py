"""The DAG of a composition, as a tuple of nodes in topological order."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar, cast

import numpy as np
import sympy

from exactcomp.core.budget import checked
from exactcomp.core.caching import cached_property
from exactcomp.core.factors import Compound, Factor
from exactcomp.core.program import Builder, Values
from exactcomp.core.table import Floats

T = TypeVar("T")
Positions = dict[tuple[Factor, tuple[int, ...]], int]
"""An index of nodes, for finding repeated ones: from a factor and the positions of its sources to its position."""

# `joined_by` appends to its first DAG, which keeps the written order, unless another is longer by this many nodes.
REORDER_ABOVE = 256
# Points go through all the factors in batches of about this many floats, which stay in the processor's cache.
BATCH_FLOATS = 2**16


class DagNode(NamedTuple):
    """One use of a factor. It reads the outputs of its sources, joined in order.

    A source is a distance: 1 is the node just before this one, and the input comes just before the first node.
    So putting one tuple of nodes after another composes them.
    """

    factor: Factor
    sources: tuple[int, ...] = (1,)


@dataclass(frozen=True, eq=False, repr=False)
class Dag(Compound):
    """The map from the input to the last node's output. Being a factor, it can be a node of another DAG."""

    arity: int
    nodes: tuple[DagNode, ...]

    def __post_init__(self) -> None:
        self._set_sizes(self.arity, self.nodes[-1].factor.output_size)

    @property
    def subfactors(self) -> Sequence[Factor]:
        return list(dict.fromkeys([node.factor for node in self.nodes]))

    @property
    def is_rational(self) -> bool:
        """Whether it has no symbol, iterate or root."""
        return not any(factor.is_symbolic or factor.algebraic_numbers for factor, _ in self.nodes)

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> "Dag":
        return self._replacing(self.substituted_subfactors(values))

    def written_out(self) -> "Dag":
        return self._replacing({part: part.written_out() for part in self.subfactors}) if self.is_symbolic else self

    def _replacing(self, changed: Mapping[Factor, Factor]) -> "Dag":
        nodes: list[DagNode] = []
        positions = [0]
        for factor, distances in self.nodes:
            # The nodes of an iterate that has become a DAG are spliced in, as `compose` would have done.
            new = changed[factor]
            is_spliced = isinstance(new, Dag) and not isinstance(factor, Dag)
            inner = [[positions[-distance] for distance in distances]]
            for part, steps in cast(Dag, new).nodes if is_spliced else [DagNode(new)]:
                nodes.append(DagNode(part, tuple([len(nodes) + 1 - source for s in steps for source in inner[-s]])))
                inner.append([len(nodes)])
            positions.append(len(nodes))
        return Dag(self.arity, tuple(nodes))

    @cached_property
    def last_readers(self) -> list[int]:
        """For the input (position 0) and each node (from 1), the position of the last node that reads it."""
        readers = list(range(len(self.nodes) + 1))
        for position, node in enumerate(self.nodes, 1):
            for distance in node.sources:
                readers[position - distance] = position
        return readers

    @cached_property
    def _positions(self) -> tuple[Positions, int]:
        """An index of the first nodes, and how many it covers.

        It is set and popped through `__dict__`. Declaring it as a cached property keeps it out of pickles.
        """
        return {}, 0

    def take_positions(self) -> Positions:
        """The index of all nodes. It moves to the caller, so that a sum built term by term takes linear time."""
        positions, known = cast(tuple[Positions, int], self.__dict__.pop("_positions", ({}, 0)))
        for position, (factor, distances) in enumerate(self.nodes[known:], known + 1):
            positions.setdefault((factor, tuple([position - distance for distance in distances])), position)
        return positions

    def followed_by(self, nodes: Iterable[DagNode]) -> "Dag":
        """The DAG with further nodes, whose input is this one's output."""
        longer = Dag(self.arity, self.nodes + tuple(nodes))
        longer.__dict__["_positions"] = self.__dict__.pop("_positions", ({}, 0))
        return longer

    def run(self, inputs: T, apply: Callable[[Factor, T], T], join: Callable[[list[T]], T]) -> T:
        """Run the nodes in order on values of any kind. A result is dropped after its last reader."""
        results = {0: inputs}
        last_readers = self.last_readers
        for position, (factor, sources) in checked(enumerate(self.nodes, 1), 16):
            read = [results[position - distance] for distance in sources]
            for distance in sources:
                if last_readers[position - distance] == position:
                    results.pop(position - distance, None)
            results[position] = apply(factor, read[0] if len(read) == 1 else join(read))
        return results[len(self.nodes)]

    def through(self, inputs: Sequence[T], apply: Callable[[Factor, Sequence[T]], Sequence[T]]) -> list[T]:
        return list(self.run(inputs, apply, _joined))

    def emit(self, builder: Builder, inputs: Values) -> Values:
        """It has a loop of its own, as the bookkeeping of `run` would be a noticeable part of a tiny measure."""
        results = [inputs]
        for factor, sources in checked(self.nodes, 16):
            read = results[-sources[0]] if len(sources) == 1 else _joined([results[-distance] for distance in sources])
            results.append(factor.emit(builder, read))
        return results[-1]

    def evaluate(self, inputs: Floats) -> Floats:
        return self.run(inputs, lambda factor, values: factor.evaluate(values), np.concatenate)

    def evaluate_in_batches(self, points: Floats) -> Floats:
        """As `evaluate`, but with one row for each point, and in bounded memory."""
        result = np.empty((len(points), self.output_size))
        batch = max(BATCH_FLOATS // self.width, min(512, 256 * BATCH_FLOATS // self.width), 1)
        with np.errstate(all="ignore"):
            for start in range(0, len(points), batch):
                result[start : start + batch] = self.evaluate(points[start : start + batch].T).T
        return result

    @cached_property
    def expression_size(self) -> int:
        return self.run(1, lambda factor, size: min(size * factor.expression_size, sys.maxsize), max)

    @cached_property
    def width(self) -> int:
        return max(node.factor.width for node in self.nodes)


def _joined(parts: Sequence[Sequence[T]]) -> list[T]:
    return list(chain.from_iterable(parts))


def joined_by(last: Factor, dags: Sequence[Dag]) -> Dag:
    """`last` applied to the outputs of DAGs on one input. What they share, as F in F + G∘F, is kept once."""
    base = max(dags, key=lambda dag: len(dag.nodes))
    if len(base.nodes) < len(dags[0].nodes) + REORDER_ABOVE:
        base = dags[0]
    positions = base.take_positions()
    size = len(base.nodes)
    added: list[DagNode] = []
    ends = []
    for dag in dags:
        shared = min(size, len(dag.nodes))
        if dag is not base and dag.nodes[:shared] != base.nodes[:shared]:
            shared = 0
        moved = {shared: shared}  # from positions in this DAG to those in the result
        for old, (factor, distances) in enumerate(dag.nodes[shared:], shared + 1):
            sources = tuple([moved.get(old - distance, old - distance) for distance in distances])
            moved[old] = position = positions.setdefault((factor, sources), size + len(added) + 1)
            if position > size + len(added):
                added.append(DagNode(factor, tuple([position - source for source in sources])))
        ends.append(moved[len(dag.nodes)])
    added.append(DagNode(last, tuple(size + len(added) + 1 - end for end in ends)))
    joined = Dag(base.input_size, base.nodes + tuple(added))
    joined.__dict__["_positions"] = positions, len(joined.nodes) - 1
    return joined
