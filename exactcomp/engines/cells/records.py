"""The tree of a search for a maximum, as far as a proof needs it."""

from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.table import Floats

# The columns of `Record.nodes`. ORIGIN is twice the parent's number, plus 1 for the upper side; a root has −1 − the
# first output of its goal.
ORIGIN, OUTCOME, INDEX, LEVEL = range(4)
# The outcomes. A node is BOUNDED by ranges, back-substitution or clipping, or closed by DUAL multipliers. It is clipped
# and HALVED, the input INDEX at LEVEL on the root's cube, or SPLIT on the unit INDEX at its knot number LEVEL. Or it is
# OPEN: rationals closed it, or nothing did. It is FLAT if no term of a row is positive, so that its bound may be a tie.
# A node that is missing was closed by its parent's bound. Of two nodes
# with one origin, the later counts.
BOUNDED, DUAL, HALVED, SPLIT, OPEN, FLAT = range(6)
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
        self._multipliers: list[tuple[NDArray[Any], NDArray[Any], Floats]] = []

    @property
    def is_whole(self) -> bool:
        return 0 < self.size <= MAX_NUMBERS

    @property
    def nodes(self) -> Floats:
        return np.concatenate(self._nodes)

    @property
    def multipliers(self) -> tuple[NDArray[Any], ...]:
        """The nodes, the units and the values of the multipliers, for the units that are unstable or split."""
        return tuple(map(np.concatenate, zip(*self._multipliers, strict=True)))

    def extend(self, nodes: Floats, multipliers: Floats) -> None:
        """Add nodes, each with a row of multipliers that counts if it is DUAL, and is NaN for the units left out."""
        if self.size <= MAX_NUMBERS:
            duals = np.flatnonzero(nodes[:, OUTCOME] == DUAL)
            places, units = np.nonzero(~np.isnan(multipliers[duals]))
            self._nodes.append(nodes.copy())
            self._multipliers.append((self.count + duals[places], units, multipliers[duals[places], units]))
            self.size += nodes.size + 3 * len(units)
        self.count += len(nodes)

    def split_last(self, unit: int, knot: int) -> int:
        """Note that the last node is split on a unit, and return the origin of its lower side."""
        if self.is_whole:
            self._nodes[-1][-1, OUTCOME:] = SPLIT, unit, knot
        return 2 * (self.count - 1)
