"""A network with a guaranteed error, and how its weights are counted."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from exactcomp.constructions.networks.fusion import Fusion
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import as_box
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag
from exactcomp.core.errors import LimitError
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Affine, Builder, Lookup
from exactcomp.core.table import FLOOR, RELU, Floor, Table
from exactcomp.core.units import hidden_layer
from exactcomp.intervals.rational import is_bounded

# A floor may have too many steps to write out. Each has the weights of this table's one jump, less its constant.
WEIGHTS_OF_A_STEP = hidden_layer(FLOOR.on(ONE, ONE)).weight_count - 1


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
        written_out = counter.written_out(self.composition.dag)
        floors = _floor_weights(self.composition) if counter.has_floor else 0
        return written_out + floors, sum(counter.stored.values()) + floors

    def __repr__(self) -> str:
        size = ""
        with suppress(LimitError):
            size = f": {self.weights:,} weights, {self.stored_weights:,} stored"
        return f"<Approximation within {float(self.error_bound):.3g}{size}>"


class _WeightCounter:
    """Counts the weights of a factor written out, and collects in `stored` those of each distinct map and table."""

    def __init__(self) -> None:
        self.factors: dict[Factor, int] = {}
        self.stored: dict[AffineMap | Table, int] = {}
        self.has_floor = False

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
            elif isinstance(step, Lookup) and isinstance(step.table, Floor):
                self.has_floor = True
            elif isinstance(step, Lookup) and isinstance(step.table, Table) and step.table is not RELU:
                if step.table not in self.stored:
                    self.stored[step.table] = hidden_layer(step.table).weight_count
                total += len(step.sources) * self.stored[step.table]
        return total


def _floor_weights(network: Composition) -> int:
    """The weights of all uses of `floor`, each as the jumps that its argument's range on the box may meet."""
    box = as_box(network.box, network.input_size)
    builder = Fusion(box)
    values = builder.values_of(network.program, builder.inputs)
    ranges = [builder.range_of(values[source]) for source in network.program.floor_arguments]
    if not all(map(is_bounded, ranges)):
        raise LimitError("the weights cannot be counted: the argument of floor or Mod is not shown to be bounded")
    return WEIGHTS_OF_A_STEP * sum(int(FLOOR(high) - FLOOR(low)) for low, high in ranges)
