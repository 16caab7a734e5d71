"""The tree of a compiled search, as far as a proof needs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import Goal

# The columns of `Record.nodes`. ORIGIN is twice the parent's number, plus 1 for the upper side; a root has −1 − the
# first output of its goal. Of two nodes with one origin, the later counts. A node that is missing was not visited.
ORIGIN, OUTCOME, BOUND, INDEX, LEVEL, STOP_OF_DETAILS = range(6)
# The outcomes. Any node may be SPLIT on the unit INDEX at its knot number LEVEL, or left OPEN: then its BOUND or
# rationals closed it, or nothing did. A polytope is EMPTY if it has no interior, and its sibling then got no cut.
# A box is BOUNDED by ranges, back-substitution or clipping, or closed by DUAL multipliers, or clipped and HALVED, the
# input INDEX at LEVEL on the root's cube. It is FLAT if no term of a row is positive, so that its bound may be a tie.
SPLIT, OPEN, EMPTY, BOUNDED, DUAL, HALVED, FLAT = range(7)
# The details of a DUAL box are pairs of a unit and its multiplier. Those of a polytope are claims, each of CLAIM_SIZE
# numbers: the lower (0) or upper END of a UNIT's range is now at a KNOT, or if that is −1 at a LEVEL. Pairs of a cut's
# depth and its Farkas multiplier follow, and SLACK is the relative error that those may have.
CLAIM_UNIT, CLAIM_END, CLAIM_KNOT, CLAIM_LEVEL, CLAIM_SLACK, CLAIM_SIZE = range(6)
# A record that outgrows this many numbers is given up.
MAX_NUMBERS = 25_000_000


class Record:
    """The nodes of one search on one core, numbered in the order of their visits.

    A small circuit is searched in rationals and leaves no record, unless one `is_required`.
    """

    def __init__(self, *, is_required: bool = False) -> None:
        self.is_required = is_required
        self.count = 0
        self.size = 0
        self.ties: dict[int, list[mpq]] = {}  # the exact multipliers that closed some OPEN nodes
        self._nodes: list[Floats] = []
        self._details: list[Floats] = []
        self._stop = 0

    @property
    def is_whole(self) -> bool:
        return 0 < self.size <= MAX_NUMBERS

    @property
    def nodes(self) -> Floats:
        return np.concatenate(self._nodes)

    @property
    def details(self) -> Floats:
        """The details of all nodes in turn."""
        return np.concatenate(self._details)

    def extend(self, nodes: Floats, details: Floats) -> None:
        """Add nodes, whose column STOP_OF_DETAILS refers to these details."""
        self.count += len(nodes)
        self.size += nodes.size + details.size
        if self.size > MAX_NUMBERS:
            self.give_up()
        elif len(nodes):
            self._nodes.append(nodes.copy())
            self._nodes[-1][:, STOP_OF_DETAILS] += self._stop
            self._details.append(details.copy())
            self._stop += len(details)

    def give_up(self) -> None:
        self.size = MAX_NUMBERS + 1
        self._nodes = []
        self._details = []

    def split_last(self, unit: int, knot: int) -> int:
        """Note that the last node is split on a unit, and return the origin of its lower side."""
        if self.is_whole:
            self._nodes[-1][-1, [OUTCOME, INDEX, LEVEL]] = SPLIT, unit, knot
        return 2 * (self.count - 1)


class RecordedSearch(NamedTuple):
    """A search with its record. The outputs of a decision's goal are a conjunction's margin and its constraints."""

    circuit: CircuitOnBox
    goals: Sequence[Goal]
    record: Record
