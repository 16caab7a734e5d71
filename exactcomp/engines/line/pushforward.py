"""The pushforward of Lebesgue measure on the domain to the segments.

It is uniform on each segment. A segment's *mass* is the length of the part of the domain that it stands for.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactcomp.core.numbers import ONE
from exactcomp.core.rational_array import RationalArray, where
from exactcomp.engines.line.frontier import WalkStep
from exactcomp.engines.line.grouping import label_columns
from exactcomp.engines.line.transition import Transition, lengths_or_one


@dataclass(eq=False)
class Pushforward:
    """The masses of segments, held as they are or, along a chain of tables, as densities.

    A density is mass per unit of a segment's length; a segment of no length keeps its mass. Through a table it is only
    divided by a slope, where a mass would need the lengths of the pieces, which are long numbers.
    """

    segments: RationalArray
    weights: RationalArray
    is_density: bool = False

    @staticmethod
    def of_domain(domain: RationalArray) -> "Pushforward":
        return Pushforward(domain, domain.difference()[0])

    @cached_property
    def masses(self) -> RationalArray:
        return self.weights * abs(lengths_or_one(self.segments[0])) if self.is_density else self.weights

    def advanced(self, step: WalkStep, transition: Transition) -> "Pushforward":
        """The measure after a step."""
        is_chain_step = len(self.segments) == len(step.lookups) == 1 and step.columns == (((1, 1),),)
        if is_chain_step and transition.segments.bound is None and step.lookups[0][1].scale:
            return Pushforward(transition.segments, self._densities_after(step, transition), True)
        return Pushforward(transition.segments, carry_mass(self.masses, transition))

    def _densities_after(self, step: WalkStep, transition: Transition) -> RationalArray:
        """The transfer operator of one table: densities are divided by |slope|, and flat pieces become point masses."""
        assert transition.lookups is not None
        densities = self.weights if self.is_density else self.weights / abs(lengths_or_one(self.segments[0]))
        slopes = abs(transition.lookups.slopes)
        cells = transition.breakpoints.cells[0, transition.ends[0]]
        factors = (_ONE / where(slopes.entries == 0, _ONE, slopes)).big()[cells]
        flat = (slopes.entries == 0)[cells]
        if flat.any():
            factors[flat] = abs(transition.breakpoints.arguments[0, transition.ends[:, flat]].difference()).big()
        moving = self.segments[0, 0].differs(self.segments[0, 1])[transition.parents]
        shrunk = RationalArray(factors).times(1 / abs(step.lookups[0][1].scale))
        return transition.gather(densities[transition.parents] * where(moving, shrunk, _ONE))


_ONE = RationalArray.full(1, ONE)


def carry_mass(mass: RationalArray, transition: Transition) -> RationalArray:
    """The masses of the segments after a step."""
    shares = transition.shares
    parents = transition.parents
    if mass.bound is not None or shares.bound is None or len(parents) < 4 * len(mass):
        return transition.gather(mass[parents] * shares)
    # Long masses are multiplied once for each parent and child, not once for each piece.
    routes, chosen = label_columns(np.array([parents, transition.children]))
    carried = mass[parents[chosen]] * shares.group_sums(routes, len(chosen))
    return carried.group_sums(transition.children[chosen], transition.child_count)
