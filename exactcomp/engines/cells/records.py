"""The tree of a compiled search, kept as arrays of floats from which `proving` writes a certificate.

Each visited node has a row that says how it was split or why it was closed. Its *details* are the multipliers that
prove its bounds. A node is a polytope or a box, as `compiled` explains.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import Goal

# The columns of `Record.nodes`. ORIGIN is twice the parent's number, plus 1 for the upper side. A root has −1 − i,
# where i is the first output of its goal. Of two nodes with one origin, the later counts. A node that is missing was
# not visited. A node's details run from the STOP_OF_DETAILS of the node before it up to its own.
ORIGIN, OUTCOME, BOUND, INDEX, LEVEL, STOP_OF_DETAILS = range(6)
# The outcomes:
# - SPLIT: the node is split on the unit INDEX, at its knot number LEVEL.
# - OPEN: none of the others. Its BOUND or a computation in rationals may have closed it.
# - EMPTY: a polytope has no interior. Its sibling is then the whole parent, and gets no cut.
# - BOUNDED: a box is closed by the units' ranges, by linear upper bounds, or because clipping leaves nothing of it. To
#   *clip* a box is to shrink it to where those linear bounds can all exceed the best value.
# - DUAL: a box is closed by Lagrange multipliers, as in `duality`.
# - HALVED: a box is clipped, and split where the input INDEX is at LEVEL. The root's box is scaled to [−1, 1]ᵈ.
# - FLAT: a box is closed because no term of an output can be positive. That bound may equal the best value exactly.
SPLIT, OPEN, EMPTY, BOUNDED, DUAL, HALVED, FLAT = range(7)
# The details of a DUAL box are pairs of a unit and its multiplier. Those of a polytope are *claims*, which begin with
# these six entries. The lower (0) or upper (1) END of the range of a UNIT's argument is now at a KNOT or, if that is
# −1, at a LEVEL. Pairs of a cut's depth and its Farkas multiplier follow, and SLACK is the relative error that those
# may have. SIZE is the length of the whole claim.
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
        """Whether a search was recorded, and the record was not given up."""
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
