"""Images of cells, and the maps between them: those of a step's pieces, and those of a projection's facets.

A piece is written in coordinates that begin with the independent live values after the step. If those are too few, some
old coordinates complete them, so that the map stays a bijection and polynomials can be carried along it. The extra
coordinates are then removed one at a time, by passing to facets. In a form, entry −2 is that of the last coordinate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from flint import fmpq_mpoly, fmpq_mpoly_ctx
from gmpy2 import mpq

from exactcomp.core.numbers import to_flint
from exactcomp.engines.cells.polytope import Form, coordinates, is_constant, value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.polytopes.geometry import Chart, Forms, chart_of, convex_hull, irredundant, mapped
from exactcomp.engines.polytopes.tuning import MAX_INPUTS

# Polynomials on an image are in the first of these variables.
RING = fmpq_mpoly_ctx.get(("u", MAX_INPUTS))
VARIABLES = RING.gens()
NOTHING = RING.constant(0)


def polynomial_of(form: Form) -> fmpq_mpoly:
    terms = (variable * to_flint(entry) for variable, entry in zip(VARIABLES, form[:-1], strict=False) if entry)
    return sum(terms, RING.constant(to_flint(form[-1])))


@dataclass(frozen=True, eq=False)
class Image:
    """A full-dimensional polytope, and the live values as forms on it. Equal images are one object.

    The `columns` depend on the first `rank` coordinates only. If there are more, they are still to be projected away.
    """

    polytope: VertexPolytope
    columns: Forms
    rank: int

    @cached_property
    def ranges(self) -> dict[int, tuple[mpq, mpq]]:
        """The least and the greatest value of each column that varies."""
        values = {
            column: [value_at(form, point) for point, _ in self.polytope.vertices]
            for column, form in enumerate(self.columns)
            if not is_constant(form)
        }
        return {column: (min(each), max(each)) for column, each in values.items()}


@dataclass(frozen=True, eq=False)
class Link:
    """A bijection between an image and a subset of an earlier one. `backward` gives the earlier coordinates."""

    image: Image
    backward: Forms

    @cached_property
    def _substitution(self) -> list[fmpq_mpoly]:
        return _substitution(self.backward)

    def carry(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """A polynomial on the earlier image, as one on this image."""
        return polynomial if polynomial.is_constant() else polynomial.compose(*self._substitution)


@dataclass(frozen=True, eq=False)
class ImagePiece(Link):
    """A part of an image on which a step's tables are affine. The `chart` has the coordinates of its own image.

    The step's `symbols` are forms in the earlier coordinates or, for a product that is curved, its two factors.
    """

    chart: Chart
    symbols: Sequence[Forms]

    @cached_property
    def polynomials(self) -> list[fmpq_mpoly]:
        """The symbols."""
        factors = [list(map(polynomial_of, symbol)) for symbol in self.symbols]
        return [each[0] * each[1] if len(each) == 2 else each[0] for each in factors]

    def pull_back(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """The inverse of `carry`."""
        return polynomial if polynomial.is_constant() else polynomial.compose(*_substitution(self.chart.forward))


@dataclass(frozen=True, eq=False)
class Facet(Link):
    """A facet of an image, projected along the last coordinate. `side` is 1 for an upper facet and −1 for a lower."""

    side: int


def _substitution(forms: Forms) -> list[fmpq_mpoly]:
    return [*map(polynomial_of, forms), *[NOTHING] * (MAX_INPUTS - len(forms))]


class Atlas:
    """Makes images, and gives the same object for equal ones, which is what merges them."""

    def __init__(self) -> None:
        self._images: dict[object, Image] = {}
        self._chart_of = cache(chart_of)
        self._facets: dict[Image, list[Facet]] = {}
        self._projections: dict[Image, Image] = {}

    def of_domain(self, domain: VertexPolytope) -> Image:
        return Image(domain, coordinates(domain.size), domain.size)

    def piece(self, part: VertexPolytope, columns: Forms, symbols: Sequence[Forms]) -> ImagePiece:
        """The piece for a part of an image, on which the next live values are the `columns`."""
        chart = self._chart_of(columns, part.size)
        vertices = [(mapped(chart.forward, point), mask) for point, mask in part.vertices]
        image = self._image(chart.forms, chart.rank, part.forms, vertices, chart.backward)
        return ImagePiece(image, chart.backward, chart, symbols)

    def projection(self, image: Image) -> Image:
        """The image without the coordinates on which no column depends."""
        rank = image.rank
        if rank == image.polytope.size:
            return image
        if image not in self._projections:
            hull = convex_hull(point[:rank] for point, _ in image.polytope.vertices)
            columns = tuple([(*column[:rank], column[-1]) for column in image.columns])
            self._projections[image] = self._image(columns, rank, hull.forms, hull.vertices, coordinates(rank))
        return self._projections[image]

    def facets(self, image: Image) -> list[Facet]:
        """The facets that are not parallel to the last coordinate. Those of each side tile the projection."""
        if image not in self._facets:
            polytope = image.polytope
            places = [place for place, form in enumerate(polytope.forms) if form[-2]]
            self._facets[image] = [self._facet(image, polytope, place) for place in places]
        return self._facets[image]

    def section(self, image: Image, form: Form) -> Facet | None:
        """Where a form that reads the last coordinate is 0, or None if that misses the inside of the image."""
        values = [value_at(form, point) for point, _ in image.polytope.vertices]
        if not min(values) < 0 < max(values):
            return None
        return self._facet(image, image.polytope.cut(form), len(image.polytope.forms))

    def _facet(self, image: Image, polytope: VertexPolytope, place: int) -> Facet:
        *others, lead, constant = polytope.forms[place]
        backward = (*coordinates(polytope.size - 1), tuple([-entry / lead for entry in (*others, constant)]))
        vertices = [(point[:-1], mask) for point, mask in polytope.vertices if mask >> place & 1]
        columns = tuple([(*column[:-2], column[-1]) for column in image.columns])
        return Facet(
            self._image(columns, image.rank, polytope.forms, vertices, backward), backward, -1 if lead > 0 else 1
        )

    def _image(
        self,
        columns: Forms,
        rank: int,
        forms: Sequence[Form],
        vertices: Sequence[tuple[tuple[mpq, ...], int]],
        backward: Forms,
    ) -> Image:
        key = (columns, frozenset([point for point, _ in vertices]))
        if (image := self._images.get(key)) is None:
            image = self._images[key] = Image(irredundant(forms, vertices, backward), columns, rank)
        return image
