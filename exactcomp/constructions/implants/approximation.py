"""A network with a guaranteed error, and how its weights are counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.program import Affine, Builder, Lookup
from exactcomp.core.table import RELU, Table


@dataclass(frozen=True, repr=False)
class Approximation:
    """A network with a guaranteed distance from a function, as `ec.implant` returns it.

    Attributes
    ----------
    composition : Composition
        The network. It has no smooth factors, and carries the box.
    error_bound : sympy.Rational
        A rigorous bound, in the max-norm, on the error of its exact values on that box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.implant(ec.factor("x**2"), (0, 1), "1/200")
    <Approximation within 0.00391: 27 weights, 27 stored>
    """

    composition: Composition
    error_bound: sympy.Expr

    @property
    def weights(self) -> int:
        """The nonzero weights and biases, with every implant written out in ReLUs once for each use."""
        return self._counts[0]

    @property
    def stored_weights(self) -> int:
        """The same count with every implant and every layer taken once."""
        return self._counts[1]

    @cached_property
    def _counts(self) -> tuple[int, int]:
        counter = _WeightCounter()
        return counter.written_out(self.composition.dag), sum(counter.stored.values())

    def __repr__(self) -> str:
        return (
            f"<Approximation within {float(self.error_bound):.3g}: "
            f"{self.weights:,} weights, {self.stored_weights:,} stored>"
        )


class _WeightCounter:
    """Counts the weights of a factor written out, and collects in `stored` those of each distinct map and table."""

    def __init__(self) -> None:
        self.factors: dict[Factor, int] = {}
        self.stored: dict[AffineMap | Table, int] = {}

    def written_out(self, factor: Factor) -> int:
        if factor not in self.factors:
            if isinstance(factor, Dag):
                self.factors[factor] = sum(self.written_out(node.factor) for node in factor.nodes)
            elif isinstance(factor, Parallel):
                self.factors[factor] = sum(len(uses) * self.written_out(part) for part, uses in factor.parts)
            else:
                self.factors[factor] = self._primitives(factor)
        return self.factors[factor]

    def _primitives(self, factor: Factor) -> int:
        builder = Builder(factor.input_size)  # not `factor.program`, which would keep a grid's network in memory
        factor.emit(builder, builder.inputs)
        total = 0
        for step in builder.steps:
            if isinstance(step, Affine):
                total += self.stored.setdefault(step.map, len(step.map.weights) + int(np.count_nonzero(step.map.bias)))
            elif isinstance(step, Lookup) and isinstance(step.table, Table) and step.table is not RELU:
                total += len(step.sources) * self.stored.setdefault(step.table, table_weights(step.table))
        return total


def table_weights(table: Table) -> int:
    """The nonzero numbers in a·x + b + Σ cᵢ·relu(1·x − knotᵢ)."""
    bends = table.slopes[1:].differs(table.slopes[:-1])
    line = bool(table.slopes.entries[0]) + bool(table.offsets.entries[0])
    return line + 2 * int(bends.sum()) + int(np.count_nonzero(table.knots.entries[bends]))
