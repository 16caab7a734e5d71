"""The part of the checker for functions written with jumps or products. It shows that all cells fit together."""

from collections.abc import Sequence
from itertools import combinations

from exactcomp.certificates.certificate import require
from exactcomp.certificates.region import Multipliers, Region
from exactcomp.certificates.rows import Row, combined


def is_multiple(row: Row, wall: Row) -> bool:
    """Whether an affine row is 0 on a hyperplane."""
    key = min(wall)
    return not combined([(wall[key], row), (-row.get(key, 0), wall)], {})


def misfit(first: Region, second: Region) -> Row | None:
    """The wall at which the paths to two cells part, if their outputs differ on it."""
    wall = next(a.row for a, b in zip(first.cuts, second.cuts, strict=False) if a is not b)
    differences = (combined([(-1, a)], b.copy()) for a, b in zip(first.outputs, second.outputs, strict=True))
    return None if all(is_multiple(difference, wall) for difference in differences) else wall


def check_fit(cells: Sequence[Region], separations: Sequence[Multipliers]) -> None:
    """The function is continuous if no misfits share a facet.

    Where two cells meet, a sum of their cuts that is nowhere positive makes each of its cuts 0. If one of those is not
    the wall itself, they meet in less than a facet.
    """
    misfits = ((a.cuts + b.cuts, wall) for a, b in combinations(cells, 2) if (wall := misfit(a, b)))
    for (cuts, wall), multipliers in zip(misfits, separations, strict=True):
        is_wall = all(is_multiple(cuts[int(cut)].row, wall) for cut in multipliers)
        require(cells[0].implies(cuts, multipliers) and not is_wall, "two cells are not shown to fit")
