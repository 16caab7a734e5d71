"""Maxima of outputs that are at most quadratic on each cell, from the running sums that no other dominates.

All cells with one image get the same terms from the rest of the walk. So a running sum that is nowhere on the image
above another one is dropped. Along a coordinate that is projected away, a quadratic is greatest on a facet or where its
derivative, an affine form, is 0. At the end all coordinates are gone, so the maximum and its place are rational.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import ge
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq_mpoly
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO, from_flint
from exactcomp.engines.cells.polytope import Form, value_at
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.polytopes.geometry import extreme_points, mapped
from exactcomp.engines.polytopes.images import NOTHING, Atlas, Facet, Image, ImagePiece, Link
from exactcomp.engines.polytopes.tuning import FEW_SUMS
from exactcomp.engines.polytopes.walk import Carrier, OutputTerm, PolytopeWalk

# A linked list of the links that led to an image: the last one and those before it, or None.
Origin: TypeAlias = tuple[Link, Any] | None


class RunningSum(NamedTuple):
    """The terms of an output so far, on one of the cells that an image stands for."""

    polynomial: fmpq_mpoly
    origin: Origin


NO_TERMS = [RunningSum(NOTHING, None)]


def greatest_value(walk: PolytopeWalk) -> Bounds | None:
    """The essential supremum of the one output, or None if the walk fails."""
    if isinstance(sums := walk.forward(NO_TERMS, MaximumCarrier()), Failure):
        return None
    ((polynomial, origin),) = sums
    value = from_flint(polynomial.leading_coefficient())
    return Bounds(value, value, point_of(origin))


def point_of(origin: Origin) -> Point:
    """The point of the domain that went through these links to the last image."""
    point: Point = ()
    while origin is not None:
        link, origin = origin
        point = mapped(link.backward, point)
    return point


def split_by_degree(polynomial: fmpq_mpoly, size: int) -> tuple[Form, tuple[object, ...]]:
    """The affine part as a form in `size` coordinates, and the other terms."""
    form = [ZERO] * (size + 1)
    curved = []
    for powers, coefficient in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        if (degree := sum(powers)) > 1:
            curved.append((powers, from_flint(coefficient)))
        else:
            form[powers.index(1) if degree else size] = from_flint(coefficient)
    return tuple(form), tuple(curved)


class MaximumCarrier(Carrier[list[RunningSum]]):
    """Carries the running sums of one output that may still give its maximum."""

    reads_only_sums = True

    def across(self, load: list[RunningSum], piece: ImagePiece, terms: Sequence[OutputTerm]) -> list[RunningSum]:
        added = sum([term.polynomial(piece) for term in terms], NOTHING)
        return [RunningSum(piece.carry(polynomial + added), (piece, origin)) for polynomial, origin in load]

    def projected(self, load: list[RunningSum], image: Image, atlas: Atlas) -> Iterator[tuple[Facet, list[RunningSum]]]:
        size = image.polytope.size
        for polynomial, origin in load:
            slope, _ = split_by_degree(polynomial.derivative(size - 1), size)
            slopes = [value_at(slope, point) for point, _ in image.polytope.vertices]
            sides = (-1,) if max(slopes) <= 0 else (1,) if min(slopes) >= 0 else (-1, 1)
            facets = [facet for facet in atlas.facets(image) if facet.side in sides]
            # Only a sum that is concave along the coordinate can be greatest between the facets.
            if slope[-2] < 0 and (stationary := atlas.section(image, slope)) is not None:
                facets.append(stationary)
            for facet in facets:
                yield facet, [RunningSum(facet.carry(polynomial), (facet, origin))]

    def merged(self, loads: list[list[RunningSum]], image: Image) -> list[RunningSum]:
        if len(loads) == 1:
            return loads[0]
        # Sums with the same curved terms differ by an affine form, so the vertices decide between them.
        groups: dict[object, dict[Form, RunningSum]] = {}
        previous = None
        for each in (each for load in loads for each in load):
            if previous is None or each.polynomial != previous:
                previous = each.polynomial
                form, curved = split_by_degree(each.polynomial, image.polytope.size)
                groups.setdefault(curved, {}).setdefault(form, each)
        return [group[form] for group in groups.values() for form in _undominated(list(group), image)]

    def cost(self, load: list[RunningSum]) -> int:
        return len(load)


def _undominated(forms: list[Form], image: Image) -> Iterable[Form]:
    """Enough of the forms to give the same maximum at every point of the image."""
    if len(forms) == 1:
        return forms
    valued = [([value_at(form, point) for point, _ in image.polytope.vertices], form) for form in forms]
    kept: list[tuple[list[mpq], Form]] = []
    # In this order a form comes after all that dominate it.
    for values, form in checked(sorted(valued, reverse=True), 16):
        if not any(all(map(ge, others, values)) for others, _ in kept):
            kept.append((values, form))
    forms = [form for _, form in kept]
    return forms if len(forms) <= FEW_SUMS else extreme_points(forms)
