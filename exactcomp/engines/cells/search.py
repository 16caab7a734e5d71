"""The search as a whole: slices of work on the region with the highest bound."""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import Budget
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.explorer import Explorer, Region
from exactcomp.engines.cells.goals import Found, Goal
from exactcomp.engines.cells.node import Node


def search(circuit: Circuit, goals: Sequence[Goal], budget: Budget) -> Found:
    """The greatest of the goals over the box: bounds on it, and a point at which the lower one is reached."""
    explorer = Explorer(circuit)
    regions = [Region.of(Node(circuit), goal) for goal in goals]
    regions = [left for region in regions for left in explorer.explore(region, 0)]
    while regions and not budget.expired and explorer.nodes < budget.max_pieces:
        regions += explorer.explore(regions.pop(), explorer.seconds + 0.05)
    best = explorer.best
    return best._replace(upper=max([best.upper, *(region.bound for region in regions)]))
