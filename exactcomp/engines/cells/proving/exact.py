"""Farkas multipliers from linear programs in rationals.

A region is the box with some *cuts*, affine rows that are at least 0 on it. Farkas multipliers are weights λ ≥ 0 for
the cuts such that a row less Σ λ × cut is at least some bound on the whole box. Then so is the row on the region, which
the checker confirms without a linear program. They are the dual solution of the simplex method in `polytope`.
"""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.certificates.continuity import is_multiple
from exactcomp.certificates.function import Function
from exactcomp.certificates.region import AffineEnclosure, Multipliers
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.engines.cells.polytope import Form, Polytope, negated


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
        pairs = enumerate(zip(self.cuts, cuts, strict=False))
        shared = next((index for index, (old, new) in pairs if old is not new), min(len(self.cuts), len(cuts)))
        del self.cuts[shared:], self.polytopes[shared + 1 :]
        for cut in cuts[shared:]:
            if not (smaller := self.polytopes[-1].cut(self._form(cut.row))):
                weights = {len(self.cuts): 1} | self.polytopes[-1].multipliers()
                return {str(index): str(mpq(w * cuts[index].scale, cut.scale)) for index, w in weights.items()}
            self.cuts.append(cut)
            self.polytopes.append(smaller)
        return None

    def least(self, row: Row, side: int) -> tuple[mpq, dict[int, mpq]]:
        """The least value of side × row on the current region, and the multipliers that prove it."""
        polytope = self.polytopes[-1]
        form = self._form(row)
        return polytope.least(form if side > 0 else negated(form)), polytope.multipliers()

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
