"""The pushforward of Lebesgue measure on the domain to the segments.

It is uniform on each segment. A segment's *mass* is the length of the part of the domain that it stands for.
"""

import numpy as np

from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.grouping import label_columns
from exactcomp.engines.line.transition import Transition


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
