"""Lipschitz constants of continuous functions, as the greatest norm of the Jacobian on any cell.

For a piecewise-linear function the chain rule goes backward through the walk, and gives each image the Jacobians of the
terms still to come. The Jacobian at the input is an affine function of those, and a norm is convex, so only the
vertices of their convex hull are kept. With quadratic terms the Jacobian is affine on each cell, and is carried
forward. Its norm is then greatest at a vertex, so a projection needs to follow only the facets.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import mul
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells.goals import Found, norm_of
from exactcomp.engines.cells.optima import norm_bounds
from exactcomp.engines.cells.polytope import combined, coordinates
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.polytopes.geometry import Forms, composed, extreme_points, inner_point
from exactcomp.engines.polytopes.images import Atlas, Facet, Image, ImagePiece, Link
from exactcomp.engines.polytopes.maxima import Origin, point_of, split_by_degree
from exactcomp.engines.polytopes.transition import TOO_MANY, LiveStep
from exactcomp.engines.polytopes.tuning import MAX_JACOBIANS
from exactcomp.engines.polytopes.walk import Carrier, OutputTerm, PolytopeWalk, Stage


def lipschitz_constant(walks: Iterable[PolytopeWalk], norm: str) -> Bounds | None:
    """The greatest of the Lipschitz constants of some continuous functions, or None if a walk fails."""
    results = []
    for walk in walks:
        if isinstance(found := (_steepest_curved if walk.is_curved else _steepest_linear)(walk, norm), Failure):
            return None
        results.append(found)
    upper, lower, point = max(results)
    return norm_bounds(lower, upper, point, norm)


def _greatest(jacobians: Sequence[Point], size: int, norm: str) -> tuple[mpq, mpq, Point]:
    """Bounds on the greatest norm, squared for "2", and a Jacobian that has the lower one."""
    norms = {each: norm_of([each[i : i + size] for i in range(0, len(each), size)], norm) for each in jacobians}
    best = max(norms, key=norms.__getitem__)
    return max(upper for _, upper in norms.values()), norms[best][0], best


class _Backpropagation:
    """Gives each image the Jacobians, row after row and in its coordinates, of the terms that are still to come.

    Many images have the same set, and many pieces the same linear maps, their *kind*. So both are numbered, and the
    chain rule and the convex hull are worked out once for each combination.
    """

    def __init__(self, walk: PolytopeWalk) -> None:
        self.walk = walk
        self.outputs = len(walk.circuit.outputs)
        self.sets: list[list[Point]] = [[()]]
        self._set_numbers: dict[frozenset[Point], int] = {}
        self._kinds: dict[object, tuple[int, ImagePiece]] = {}
        self._edges: dict[LiveStep, dict[Image, list[tuple[int, Image]]]] = {}
        # The number of each image's set, before each stage and after the last.
        self.numbers: list[Mapping[Image, int]] = [defaultdict(int)]
        for stage in reversed(walk.stages):
            if not walk.failure:
                self.numbers.append(self._before(stage, self.numbers[-1]))
        self.numbers.reverse()

    def _before(self, stage: Stage, later: Mapping[Image, int]) -> dict[Image, int]:
        projection = self.walk.atlas.projection
        edges = self._edges.setdefault(stage.step, {})
        for image in checked([image for image in stage.images if image not in edges], 4):
            edges[image] = [(self._kind(piece), projection(piece.image)) for piece in stage.known[image]]
        examples = [piece for _, piece in self._kinds.values()]
        pulled = cache(lambda kind, number: self._through(examples[kind], stage, self.sets[number]))
        hull = cache(lambda sources: self._number(each for source in checked(sources, 4) for each in pulled(*source)))
        return {
            image: hull(frozenset([(kind, later[child]) for kind, child in edges[image]]))
            for image in checked(stage.images, 16)
        }

    def _number(self, jacobians: Iterable[Point]) -> int:
        if len(hull := extreme_points(jacobians)) > MAX_JACOBIANS:
            self.walk.failure = TOO_MANY
        if (number := self._set_numbers.setdefault(frozenset(hull), len(self.sets))) == len(self.sets):
            self.sets.append(hull)
        return number

    def pieces_with(self, jacobian: Point) -> Iterator[ImagePiece]:
        """The pieces of a cell that has one of the domain's Jacobians."""
        image = self.walk.start
        for stage, later in checked(zip(self.walk.stages, self.numbers[1:], strict=True)):
            for piece in checked(stage.known[image], 4):
                child = self.walk.atlas.projection(piece.image)
                jacobians = self.sets[later[child]]
                if jacobian in (pulled := self._through(piece, stage, jacobians)):
                    break
            yield piece
            image = child
            jacobian = jacobians[pulled.index(jacobian)]

    def _kind(self, piece: ImagePiece) -> int:
        live = tuple([form[:-1] for form in piece.chart.forward[: piece.image.rank]])
        key = (len(piece.backward), live, tuple([form[:-1] for (form,) in piece.symbols]))
        return self._kinds.setdefault(key, (len(self._kinds), piece))[0]

    def _through(self, piece: ImagePiece, stage: Stage, jacobians: Sequence[Point]) -> list[Point]:
        """The chain rule, plus the gradients of the stage's terms."""
        size = len(piece.backward)
        rank = piece.image.rank
        added = [(ZERO,) * size] * self.outputs
        for term in stage.terms:
            added[term.output] = term.form(piece)[:-1]
        partials = [[form[index] for form in piece.chart.forward[:rank]] for index in range(size)]
        return [
            tuple(
                sum(map(mul, jacobian[output * rank : (output + 1) * rank], partial), own)
                for output, gradient in enumerate(added)
                for partial, own in zip(partials, gradient, strict=True)
            )
            for jacobian in jacobians
        ]


def _steepest_linear(walk: PolytopeWalk, norm: str) -> Found | Failure:
    backpropagation = _Backpropagation(walk)
    if walk.failure:
        return walk.failure
    jacobians = backpropagation.sets[backpropagation.numbers[0][walk.start]]
    upper, lower, best = _greatest(jacobians, walk.circuit.input_size, norm)
    return Found(upper, lower, inner_point(walk.cell(backpropagation.pieces_with(best))))


class _Derivatives(NamedTuple):
    """On one cell, the derivatives by each input: of the live values, and as forms of each running sum in turn."""

    columns: tuple[Point, ...]
    sums: Forms
    origin: Origin


def _steepest_curved(walk: PolytopeWalk, norm: str) -> Found | Failure:
    """In forward mode, as the derivative of a quadratic term depends on the point, which later images do not know."""
    size = walk.circuit.input_size
    identity = tuple(form[:-1] for form in coordinates(size))
    first = _Derivatives(identity, (combined([], size),) * (size * len(walk.circuit.outputs)), None)
    if isinstance(found := walk.forward([first], _DerivativeCarrier(size)), Failure):
        return found
    origins = {tuple(value for (value,) in each.sums): each.origin for each in found}
    upper, lower, best = _greatest(list(origins), size, norm)
    return Found(upper, lower, point_of(origins[best]))


class _DerivativeCarrier(Carrier[list[_Derivatives]]):
    """`columns` has a row for each of the image's first `rank` coordinates, which are live values."""

    def __init__(self, input_size: int) -> None:
        self.input_size = input_size

    def across(self, load: list[_Derivatives], piece: ImagePiece, terms: Sequence[OutputTerm]) -> list[_Derivatives]:
        size = len(piece.backward)
        inputs = range(self.input_size)
        polynomials = {term.output: term.polynomial(piece) for term in terms}
        gradients = {
            output: [split_by_degree(polynomial.derivative(index), size)[0] for index in range(size)]
            for output, polynomial in polynomials.items()
        }
        after = []
        for columns, before, origin in load:
            partials = [[row[index] for row in columns] for index in inputs]
            sums = list(before)
            for output, gradient in gradients.items():
                for place, partial in enumerate(partials, output * self.input_size):
                    sums[place] = combined([(1, sums[place]), *zip(partial, gradient, strict=True)], size)
            live = piece.chart.forward[: piece.image.rank]
            rows = tuple([tuple([sum(map(mul, form, partial), ZERO) for partial in partials]) for form in live])
            after.append(_moved(_Derivatives(rows, tuple(sums), origin), piece))
        return after

    def projected(
        self, load: list[_Derivatives], image: Image, atlas: Atlas
    ) -> Iterator[tuple[Facet, list[_Derivatives]]]:
        for facet in atlas.facets(image):
            # What does not vary along the coordinate needs the facets of one side only.
            if moved := [_moved(each, facet) for each in load if facet.side < 0 or any(form[-2] for form in each.sums)]:
                yield facet, moved

    def merged(self, loads: list[list[_Derivatives]], image: Image) -> list[_Derivatives]:
        # Cells that differ only in the constants of `sums` gain the same from here on, so the hull of those is enough.
        groups: dict[object, dict[Point, _Derivatives]] = {}
        for each in (each for load in loads for each in load):
            key = (each.columns, tuple([form[:-1] for form in each.sums]))
            groups.setdefault(key, {})[tuple([form[-1] for form in each.sums])] = each
        return [group[constants] for group in groups.values() for constants in extreme_points(group)]

    def cost(self, load: list[_Derivatives]) -> int:
        return len(load)


def _moved(derivatives: _Derivatives, link: Link) -> _Derivatives:
    size = link.image.polytope.size
    sums = tuple([composed(form, link.backward, size) for form in derivatives.sums])
    return _Derivatives(derivatives.columns, sums, (link, derivatives.origin))
