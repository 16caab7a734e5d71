"""Whether two cells share a facet, in exact arithmetic. A wall is the hyperplane on which a cut is 0.

Take two cells that have cuts on opposite sides of a wall, and leave those cuts out. The cells share a facet on the wall
exactly if it passes through the interior of the polytope of all their other cuts. Linear programs decide that.
"""

from collections.abc import Iterable, Sequence

from exactcomp.core.box import Box
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells.polytope import Form, Polytope, negated


def cut_if_crossed(polytope: Polytope, cuts: Iterable[Form], wall: Form) -> Polytope | None:
    """The polytope with more cuts, or None unless the wall passes through the interior of that."""
    for cut in cuts:
        if not (smaller := polytope.cut(cut)):
            return None
        polytope = smaller
    return polytope if polytope.least(wall, ZERO) < 0 < polytope.greatest(wall, ZERO) else None


def share_facet(box: Box, first: Sequence[Form], second: Sequence[Form], wall: Form) -> bool:
    """Whether two cells, given by their cuts, meet in a facet on the wall, which is one of the first one's cuts."""
    opposite = negated(wall)
    own = [cut for cut in first if not _is_multiple(cut, wall)]
    others = [cut for cut in second if not _is_multiple(cut, opposite)]
    return cut_if_crossed(Polytope(box), dict.fromkeys(own + others), wall) is not None and len(others) < len(second)


def _is_multiple(form: Form, other: Form) -> bool:
    """Whether the form is a positive multiple of another, which is not 0."""
    ratio = next(entry / base for entry, base in zip(form, other, strict=True) if base)
    return ratio > 0 and all(entry == ratio * base for entry, base in zip(form, other, strict=True))
