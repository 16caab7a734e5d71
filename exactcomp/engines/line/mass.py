"""The mass of a segment: the length of the part of the domain that it stands for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import RationalArray, where
from exactcomp.engines.line.crossing import Crossing, lengths_or_one
from exactcomp.engines.line.frontier import Step
from exactcomp.engines.line.grouping import label_columns


@dataclass(eq=False)
class Mass:
    """The masses of segments, held as they are or, along a chain of tables, as densities.

    A density is mass per unit of a segment's length; a segment of no length keeps its mass. Through a table it is only
    divided by a slope, where a mass would need the lengths of the pieces, which are long numbers.
    """

    segments: RationalArray
    weights: RationalArray
    is_density: bool = False

    @staticmethod
    def of_domain(domain: RationalArray) -> "Mass":
        return Mass(domain, domain.difference()[0])

    @cached_property
    def masses(self) -> RationalArray:
        return self.weights * abs(lengths_or_one(self.segments[0])) if self.is_density else self.weights

    def crossed(self, step: Step, crossing: Crossing) -> "Mass":
        is_link = len(self.segments) == len(step.lookups) == 1 and step.columns == (((1, 1),),)
        if is_link and crossing.segments.bound is None and step.lookups[0][1].scale:
            return Mass(crossing.segments, self._densities_after(step, crossing), True)
        return Mass(crossing.segments, carry_mass(self.masses, crossing))

    def _densities_after(self, step: Step, crossing: Crossing) -> RationalArray:
        assert crossing.lookups is not None
        densities = self.weights if self.is_density else self.weights / abs(lengths_or_one(self.segments[0]))
        slopes = abs(crossing.lookups.slopes)
        cells = crossing.stops.cells[0, crossing.ends[0]]
        factors = (_ONE / where(slopes.entries == 0, _ONE, slopes)).big()[cells]
        flat = (slopes.entries == 0)[cells]
        if flat.any():
            factors[flat] = abs(crossing.stops.arguments[0, crossing.ends[:, flat]].difference()).big()
        moving = self.segments[0, 0].differs(self.segments[0, 1])[crossing.parents]
        shrunk = RationalArray(factors).times(1 / abs(step.lookups[0][1].scale))
        return crossing.gather(densities[crossing.parents] * where(moving, shrunk, _ONE))


_ONE = RationalArray.full(1, ONE)


def carry_mass(mass: RationalArray, crossing: Crossing) -> RationalArray:
    """The masses of the segments after a step."""
    shares = crossing.shares
    parents = crossing.parents
    if mass.bound is not None or shares.bound is None or len(parents) < 4 * len(mass):
        return crossing.gather(mass[parents] * shares)
    # Long masses are multiplied once for each parent and child, not once for each piece.
    routes, chosen = label_columns(np.array([parents, crossing.children]))
    carried = mass[parents[chosen]] * shares.group_sums(routes, len(chosen))
    return carried.group_sums(crossing.children[chosen], crossing.segments.entries.shape[2])
