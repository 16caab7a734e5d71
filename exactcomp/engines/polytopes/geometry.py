"""Changes of coordinates, facets and convex hulls, in rationals.

A form is dense here: its gradient, and then its constant. A polytope is where its forms are at least 0, and each vertex
has a bit *mask* of the forms that are 0 at it. A facet is then a proper face whose set of vertices is maximal.

Convex hulls come from polar duality. For c inside the hull of points p, the *polar* is {y: (p − c)·y ≤ 1 for all p},
which is made by cutting a box. Its facets belong to the hull's vertices, and its vertices give the hull's facets.
"""

from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.polytope import Form, combined, coordinates, value_at
from exactcomp.engines.cells.vertices import VertexPolytope, vertices_on_walls
from exactcomp.engines.line.preimages import planar_hull
from exactcomp.engines.polytopes.tuning import HULL_DIMENSION

Forms = tuple[Form, ...]
POINT = VertexPolytope([(ONE,)], [((), 0)])


def composed(form: Form, inner: Sequence[Form], size: int) -> Form:
    """The form with the `inner` forms, which are in `size` coordinates, put in for its own coordinates."""
    return combined(zip(form[:-1], inner, strict=True), size, form[-1])


def mapped(forms: Sequence[Form], point: Point) -> Point:
    return tuple([value_at(form, point) for form in forms])


class Chart(NamedTuple):
    """New coordinates, of which the first `rank` are the first independent ones among some forms.

    `forward` gives the new coordinates in the old ones, `backward` the old in the new, and `forms` those forms in the
    new. `volume` is the old volume of a new unit cube.
    """

    rank: int
    forward: Forms
    backward: Forms
    forms: Forms
    volume: mpq


def chart_of(forms: Sequence[Form], size: int) -> Chart:
    """By Gauss–Jordan elimination. Forms that are equal up to a change of coordinates get equal `forms`."""
    forward = list(coordinates(size))
    rows = [list(form) for form in (*forward, *forms)]
    rank = 0
    volume = ONE
    for form, row in zip(forms, rows[size:], strict=True):
        if (free := next((index for index in range(rank, size) if row[index]), None)) is None:
            continue
        forward[free] = forward[rank]
        forward[rank] = form
        for other in rows:
            other[rank], other[free] = other[free], other[rank]
        pivot = row.copy()
        for other in rows:
            if ratio := other[rank] / pivot[rank]:
                other[:] = [entry - ratio * term for entry, term in zip(other, pivot, strict=True)]
                other[rank] = ratio
        volume /= abs(pivot[rank])
        rank += 1
    written = tuple(map(tuple, rows))
    return Chart(rank, tuple(forward), written[:size], written[size:], volume)


def facet_places(vertices: Sequence[tuple[Point, int]], count: int) -> list[int]:
    """Which of `count` forms define a facet, one for each, given every vertex's mask of the forms that are 0 at it."""
    faces = {face: index for index, face in enumerate(vertices_on_walls(vertices, count))}
    faces.pop(0, None)
    faces.pop((1 << len(vertices)) - 1, None)
    return [index for face, index in faces.items() if not any(face & other == face != other for other in faces)]


def irredundant(forms: Sequence[Form], vertices: Sequence[tuple[Point, int]], backward: Forms) -> VertexPolytope:
    """The polytope with these vertices, and with those forms that define its facets, rewritten by `backward`."""
    if not (size := len(vertices[0][0])):
        return POINT
    kept = facet_places(vertices, len(forms))
    renumbered = [(point, sum((mask >> old & 1) << new for new, old in enumerate(kept))) for point, mask in vertices]
    return VertexPolytope([composed(forms[index], backward, size) for index in kept], renumbered)


def inner_point(polytope: VertexPolytope, seed: int = 0) -> Point:
    """A point strictly inside. The vertices have uneven weights, as kinks often pass through the centroid."""
    random = Random(seed)
    weights = [mpq(random.randrange(10_000, 40_000)) for _ in polytope.vertices]
    points = [(*point, ZERO) for point, _ in polytope.vertices]
    total = sum(weights)
    return combined(zip([weight / total for weight in weights], points, strict=True), polytope.size)[:-1]


def extreme_points(points: Iterable[Point]) -> list[Point]:
    """The vertices of the convex hull; but all the distinct points if they span over `HULL_DIMENSION` dimensions."""
    distinct = sorted(set(points))
    if len(distinct) <= 2:
        return distinct
    if len(distinct[0]) > 2:
        chart = _simplex_chart(distinct)
        if chart.rank > HULL_DIMENSION:
            return distinct
        if chart.rank > 2:
            polar = _polar(chart)  # its first 2·rank forms are those of the box
            return [distinct[index - 2 * chart.rank] for index in facet_places(polar.vertices, len(polar.forms))]
        planar = sorted((form[0], form[1], index) for index, form in enumerate(chart.forms))
    else:
        planar = [(point[0], point[-1], index) for index, point in enumerate(distinct)]
    return [distinct[index] for _, _, index in planar_hull(planar)]


def convex_hull(points: Iterable[Point]) -> VertexPolytope:
    """The convex hull of points that span their space."""
    distinct = sorted(set(points))
    if not (size := len(distinct[0])):
        return POINT
    if size == 1:
        return VertexPolytope.of(((distinct[0][0], distinct[-1][0]),))
    chart = _simplex_chart(distinct)
    polar = _polar(chart)
    # The barycentric coordinates, less those of the simplex's centre.
    linear = list(zip(*chart.backward, strict=True))[:size]
    centred = [(*row, -value_at((*row, ONE / (size + 1)), distinct[0])) for row in linear]
    forms = [
        combined(zip([-entry for entry in normal], centred, strict=True), size, ONE) for normal, _ in polar.vertices
    ]
    vertices = [
        (
            distinct[index - 2 * size],
            sum((mask >> index & 1) << place for place, (_, mask) in enumerate(polar.vertices)),
        )
        for index in facet_places(polar.vertices, len(polar.forms))
    ]
    return VertexPolytope(forms, vertices)


def _simplex_chart(points: Sequence[Point]) -> Chart:
    """Its `forms` are the points in coordinates in which some of them are the vertices of the standard simplex."""
    offsets = [(*(b - a for a, b in zip(points[0], point, strict=True)), ZERO) for point in points]
    return chart_of(offsets, len(points[0]))


def _polar(chart: Chart) -> VertexPolytope:
    """The polar of the points' hull about the centre of that simplex. Its last forms are the points, in order."""
    size = chart.rank
    # The polar of the simplex alone lies strictly inside this box.
    polar = VertexPolytope.of(((mpq(-size - 2), mpq(size + 2)),) * size)
    for point in checked(chart.forms):
        polar = polar.cut((*(ONE / (size + 1) - entry for entry in point[:size]), ONE))
    return polar
