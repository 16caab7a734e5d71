"""The proof that a function written with jumps or products is continuous: adjacent cells agree on their facet."""

from collections.abc import Sequence
from itertools import combinations

from exactcomp.certificates.certificate import require
from exactcomp.certificates.region import Multipliers, Region
from exactcomp.certificates.rows import Row, combined


def is_multiple(row: Row, hyperplane: Row) -> bool:
    """Whether an affine row is 0 all over the hyperplane on which another is 0."""
    key = min(hyperplane)
    return not combined([(hyperplane[key], row), (-row.get(key, 0), hyperplane)], {})


def mismatch(first: Region, second: Region) -> Row | None:
    """The hyperplane of the split that separates two cells in the tree, if their outputs differ on it; else None."""
    hyperplane = next(a.row for a, b in zip(first.cuts, second.cuts, strict=False) if a is not b)
    differences = (combined([(-1, a)], b.copy()) for a, b in zip(first.outputs, second.outputs, strict=True))
    return None if all(is_multiple(difference, hyperplane) for difference in differences) else hyperplane


def check_continuity(cells: Sequence[Region], separations: Sequence[Multipliers]) -> None:
    """Check that no two cells whose outputs differ on their separating hyperplane share a facet.

    If a positive combination of their cuts is nowhere positive, each cut in it is 0 where the cells meet. If one of
    those cuts is not the separating hyperplane, they meet in a set of codimension 2 or more.
    """
    mismatches = ((a.cuts + b.cuts, found) for a, b in combinations(cells, 2) if (found := mismatch(a, b)))
    for (cuts, hyperplane), multipliers in zip(mismatches, separations, strict=True):
        is_hyperplane = all(is_multiple(cuts[int(cut)].row, hyperplane) for cut in multipliers)
        require(cells[0].implies(cuts, multipliers) and not is_hyperplane, "two cells are not shown to fit")
