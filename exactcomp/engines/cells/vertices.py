"""The vertex representation of a polytope, and the exact integrals of monomials over it (its *moments*).

The corners of the box are cut by one half-space after another, by the double description method. Each vertex knows the
walls that it lies on, so faces are found by intersecting bit masks. `_Faces` reduces an integral to their vertices.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.polynomials import Monomial
from exactcomp.engines.cells.polytope import Form, value_at

# The box alone has 2 to this power vertices.
MAX_INPUTS = 12


def box_forms(box: Box) -> list[Form]:
    """The forms that are at least 0 on the box: for each input, that of its low end and that of its high end."""
    return [
        (*(sign if other == index else ZERO for other in range(len(box))), -sign * end)
        for index, ends in enumerate(box)
        for sign, end in zip((ONE, -ONE), ends, strict=True)
    ]


def vertices_on_walls(vertices: Sequence[tuple[Point, int]], count: int) -> list[int]:
    """For each of `count` forms, the bit mask of the vertices at which it is 0."""
    return [
        sum(1 << place for place, (_, mask) in enumerate(vertices) if mask >> index & 1)
        for index in checked(range(count), 64)
    ]


class VertexPolytope:
    """A full-dimensional polytope. Each vertex has a bit mask of the `forms` that are 0 at it."""

    def __init__(self, forms: list[Form], vertices: list[tuple[Point, int]]) -> None:
        self.forms = forms
        self.vertices = vertices
        self.size = len(forms[0]) - 1

    @staticmethod
    def of(box: Box) -> "VertexPolytope":
        if len(box) > MAX_INPUTS:
            raise LimitError(
                f"kinks tie {len(box)} inputs together; the limit for vertices and integrals is {MAX_INPUTS}, "
                "so hold some inputs fixed"
            )
        corners = [
            (tuple(box[i][end] for i, end in enumerate(ends)), sum(1 << (2 * i + end) for i, end in enumerate(ends)))
            for ends in product((0, 1), repeat=len(box))
        ]
        return VertexPolytope(box_forms(box), corners)

    def cut(self, form: Form) -> "VertexPolytope":
        """The part where the form is at least 0, by one step of the double description method."""
        bit = 1 << len(self.forms)
        valued = [(value_at(form, point), point, mask) for point, mask in self.vertices]
        kept = [(point, mask if value else mask | bit) for value, point, mask in valued if value >= 0]
        outside = [vertex for vertex in valued if vertex[0] < 0]
        for above, inner, inner_mask in checked((vertex for vertex in valued if vertex[0] > 0), 8):
            for below, outer, outer_mask in outside:
                # Two vertices span an edge exactly if no third lies on all the hyperplanes that they share.
                shared = inner_mask & outer_mask
                if shared.bit_count() >= self.size - 1 and sum(m & shared == shared for _, m in self.vertices) == 2:
                    share = above / (above - below)
                    kept.append((tuple([a + share * (b - a) for a, b in zip(inner, outer, strict=True)]), shared | bit))
        return VertexPolytope([*self.forms, form], kept)

    def moments(self, monomials: Iterable[Monomial]) -> dict[Monomial, mpq]:
        """The integrals of the monomials and of all their divisors."""
        # The partial derivatives of each monomial: the variable, its power, and the monomial that is left.
        derivatives: dict[Monomial, list[tuple[int, int, Monomial]]] = {}
        stack = [(), *monomials]
        while stack:
            checkpoint()
            if (monomial := stack.pop()) not in derivatives:
                places = {variable: place for place, variable in enumerate(monomial)}
                derivatives[monomial] = [
                    (v, monomial.count(v), monomial[:p] + monomial[p + 1 :]) for v, p in places.items()
                ]
                stack += (divisor for _, _, divisor in derivatives[monomial])
        order = {monomial: place for place, monomial in enumerate(sorted(derivatives, key=len))}
        by_degree = [(len(m), [(v, power, order[divisor]) for v, power, divisor in derivatives[m]]) for m in order]
        walls = list(zip(vertices_on_walls(self.vertices, len(self.forms)), self.forms, strict=True))
        faces = _Faces([point for point, _ in self.vertices], by_degree)
        return dict(zip(order, faces.moments((1 << len(self.vertices)) - 1, self.size, walls), strict=True))

    def simplices(self) -> Iterator[list[Point]]:
        """A pulling triangulation: each face is the union of the pyramids from its first vertex over its facets."""
        walls = vertices_on_walls(self.vertices, len(self.forms))
        waiting: list[tuple[int, list[Point]]] = [((1 << len(self.vertices)) - 1, [])]
        while waiting:
            checkpoint()
            face, apexes = waiting.pop()
            apex_bit = face & -face
            apexes = [*apexes, self.vertices[apex_bit.bit_length() - 1][0]]
            if face == apex_bit:
                yield apexes
            faces = {wall & face for wall in walls} - {0, face}
            facets = (facet for facet in faces if not any(facet & other == facet != other for other in faces))
            waiting += ((facet, apexes) for facet in facets if not facet & apex_bit)


class _Faces:
    """Integrals over faces by the divergence theorem (Lasserre's recursion), each face once.

    A face is a bit mask of vertices. On one of dimension k that holds the point v, a monomial m of degree q has
    (k + q) ∫m = Σ height(facet) ∫_facet m + Σ v_i ∫ ∂m/∂x_i. A face is measured by its projection on the coordinates
    that are left when each of its equations eliminates its first variable, which keeps every height rational.
    The height of a facet is the distance from v to its hyperplane, along the variable that the facet eliminates.

    `monomials` has each one's degree and partial derivatives, which refer to earlier monomials by their places.
    """

    def __init__(self, points: Sequence[Point], monomials: Sequence[tuple[int, list[tuple[int, int, int]]]]) -> None:
        self.points = points
        self.monomials = monomials
        self.known: dict[int, list[mpq]] = {}

    def moments(self, face: int, dimension: int, walls: Sequence[tuple[int, Form]]) -> list[mpq]:
        """`walls` are the forms that bound the face, in its remaining coordinates, with their vertices."""
        if dimension > 1:
            checkpoint()
        apex_bit = face & -face
        apex = self.points[apex_bit.bit_length() - 1]
        totals = [ZERO if dimension else ONE] + [ZERO] * (len(self.monomials) - 1)
        facets = {mask & face: form for mask, form in walls if mask & face not in (0, face)}
        for facet, form in facets.items():
            if facet & apex_bit or any(facet & other == facet != other for other in facets):
                continue
            first = next(index for index, entry in enumerate(form) if entry)
            if facet not in self.known:
                inner = [
                    (mask, _eliminated(wall, form, first))
                    for mask, wall in facets.items()
                    if 0 != mask & facet != facet
                ]
                self.known[facet] = self.moments(facet, dimension - 1, inner)
            height = value_at(form, apex) / abs(form[first])
            totals = [total + height * moment for total, moment in zip(totals, self.known[facet], strict=True)]
        for place, (degree, derivatives) in enumerate(self.monomials):
            total = totals[place]
            for variable, power, divisor in derivatives:
                total += power * apex[variable] * totals[divisor]
            totals[place] = total / (dimension + degree or 1)
        return totals


def _eliminated(wall: Form, equation: Form, variable: int) -> Form:
    """The wall on the hyperplane of an equation, without the given variable."""
    if not (ratio := wall[variable] / equation[variable]):
        return wall
    return tuple([a - ratio * b for a, b in zip(wall, equation, strict=True)])


class VertexCache:
    """Makes vertex representations from their cuts, sharing the first cuts with the one it made last."""

    def __init__(self, box: Box) -> None:
        self.polytopes = [VertexPolytope.of(box)]

    def polytope(self, cuts: Sequence[Form]) -> VertexPolytope:
        for depth, form in enumerate(cuts, 1):
            if depth >= len(self.polytopes) or self.polytopes[depth].forms[-1] != form:
                self.polytopes[depth:] = [self.polytopes[depth - 1].cut(form)]
        return self.polytopes[len(cuts)]
