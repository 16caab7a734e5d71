"""Farkas multipliers from linear programs in rationals."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.continuity import is_multiple
from exactcomp.certificates.function import Function
from exactcomp.certificates.region import AffineEnclosure, Multipliers
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.core.budget import checked
from exactcomp.engines.cells.polytope import Form, Polytope, negated


class SolvedRange(NamedTuple):
    """The range of an affine row on a region, up to `tolerance`, and the multipliers that prove each end.

    `multipliers(1)` are those for `low`, and `multipliers(-1)` those for `high`.
    """

    low: mpq
    high: mpq
    tolerance: mpq
    multipliers: Callable[[int], dict[int, mpq]]


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the common prefix of two lists, whose items are compared by identity."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a is not b), min(len(first), len(second)))


def _end(end: mpq) -> mpq:
    return end if isinstance(end, float) else mpq(end)


class ExactSolver:
    """Solves linear programs on one region at a time. It keeps the polytope after each cut, for the next region."""

    def __init__(self, function: Function) -> None:
        self.keys = [*function.inputs, CONSTANT]
        box = (function.box[key] for key in function.inputs)
        self.polytopes = [Polytope(tuple((_end(low), _end(high)) for low, high in box))]
        self.cuts: list[AffineEnclosure] = []

    def load(self, cuts: Sequence[AffineEnclosure]) -> Multipliers | None:
        """Move to a region. If it has no interior, return multipliers that show it."""
        shared = shared_length(self.cuts, cuts)
        del self.cuts[shared:], self.polytopes[shared + 1 :]
        for cut in cuts[shared:]:
            if not (smaller := self.polytopes[-1].cut(self._form(cut.row))):
                weights = {len(self.cuts): 1} | self.polytopes[-1].multipliers()
                return {str(index): str(mpq(w * cuts[index].scale, cut.scale)) for index, w in weights.items()}
            self.cuts.append(cut)
            self.polytopes.append(smaller)
        return None

    def extents(self, rows: Sequence[Row]) -> Iterator[SolvedRange]:
        """The range of each row on the current region."""
        polytope = self.polytopes[-1]
        for form in checked(map(self._form, rows)):
            low = polytope.least(form)
            lower = polytope.multipliers()
            high = -polytope.least(negated(form))
            upper = polytope.multipliers()
            yield SolvedRange(low, high, 0, {1: lower, -1: upper}.__getitem__)

    def separation(self, cuts: Sequence[AffineEnclosure], hyperplane: Row) -> Multipliers | None:
        """Multipliers that show two cells to meet in less than a facet of the hyperplane, or None if they share one.

        `cuts` are those of both. All but those along the hyperplane are loaded, and then one side of the hyperplane.
        """
        others = [index for index, cut in enumerate(cuts) if not is_multiple(cut.row, hyperplane)]
        for order in ([*others, index] for index in range(len(cuts)) if index not in others):
            if found := self.load([cuts[index] for index in order]):
                return {str(order[int(place)]): weight for place, weight in found.items()}
        return None

    def _form(self, row: Row) -> Form:
        return tuple([mpq(row.get(key, 0)) for key in self.keys])
