"""The walk over polytopes, and the two ways in which a question goes through it: forward and backward.

The walk is built first, as a layered graph: each *stage* has the distinct images before a step, and each piece is an
edge to an image of the next stage. A cell of the domain is a path through it. A question is dynamic programming on this
graph, so it visits each edge and not each path. Going forward, an image's summary is called its *load*.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Generic, TypeVar

from flint import fmpq, fmpq_mpoly
from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.core.budget import MAX_PIECES, Budget, checked
from exactcomp.core.numbers import to_flint
from exactcomp.engines.cells.polytope import Form, combined, coordinates, value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.frontier import Frontier, WalkStep
from exactcomp.engines.line.outcome import Failure, nonlinear
from exactcomp.engines.line.tuning import FEW_SEGMENTS
from exactcomp.engines.line.walk import least_cutting
from exactcomp.engines.polytopes.geometry import composed, irredundant
from exactcomp.engines.polytopes.images import RING, Atlas, Facet, Image, ImagePiece
from exactcomp.engines.polytopes.transition import TOO_MANY, LiveStep, pieces_of
from exactcomp.engines.polytopes.tuning import (
    CORNERS_PER_SECOND,
    FEW_IMAGES,
    PIECES_FOR_AN_IMAGE,
    SAMPLED_IMAGES,
    STEP_PIECES,
    STEP_WIDTH,
)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class OutputTerm:
    """What a step adds to an output: a weighted sum of its symbols, plus a constant."""

    output: int
    weights: tuple[tuple[int, mpq], ...]
    constant: mpq

    @cached_property
    def _in_flint(self) -> tuple[list[tuple[int, fmpq]], fmpq_mpoly]:
        return [(symbol, to_flint(weight)) for symbol, weight in self.weights], RING.constant(to_flint(self.constant))

    def polynomial(self, piece: ImagePiece) -> fmpq_mpoly:
        """The term on a piece, in the coordinates before the step."""
        weights, constant = self._in_flint
        return sum([piece.polynomials[symbol] * weight for symbol, weight in weights], constant)

    def form(self, piece: ImagePiece) -> Form:
        """As `polynomial`, in a walk that is not curved."""
        terms = [(weight, piece.symbols[symbol][0]) for symbol, weight in self.weights]
        return combined(terms, len(piece.backward), self.constant)


@dataclass(frozen=True, eq=False)
class Stage:
    """A step, its terms, and the images that reach it. `known` has the pieces of images, and equal steps share it."""

    step: LiveStep
    terms: list[OutputTerm]
    images: list[Image]
    known: dict[Image, list[ImagePiece]]


class Carrier(ABC, Generic[T]):
    """What a question carries forward on each image: its summary of the cells that the image stands for."""

    # Whether the summary depends only on which running sums occur, and so is the same everywhere before the first term.
    reads_only_sums = False

    @abstractmethod
    def across(self, load: T, piece: ImagePiece, terms: Sequence[OutputTerm]) -> T:
        """The summary for a piece, with the step's terms added."""

    @abstractmethod
    def projected(self, load: T, image: Image, atlas: Atlas) -> Iterable[tuple[Facet, T]]:
        """The summary without the image's last coordinate, spread over facets."""

    @abstractmethod
    def merged(self, loads: list[T], image: Image) -> T:
        """One summary for several on the same image."""

    def cost(self, load: T) -> int:
        """What the summary counts toward the budget on each piece."""
        return 1


class PolytopeWalk:
    """The stages through a circuit, found at once. A question must look at `failure` before and after its work.

    The walk fails when it has more than `allowance` images, times the factor by which merging has reduced them so
    far. Unless it `may_curve`, it also fails at the first product of two values that both vary on a piece.
    """

    def __init__(
        self, circuit: Circuit, domain: VertexPolytope, budget: Budget, allowance: int, *, may_curve: bool = False
    ) -> None:
        self.circuit = circuit
        self.budget = budget
        self.may_curve = may_curve
        self.atlas = Atlas()
        self.start = self.atlas.of_domain(domain)
        self.stages: list[Stage] = []
        self.failure: Failure | None = None
        self.is_curved = False
        self.most_pieces = min(budget.max_pieces, STEP_PIECES * max(1, budget.max_pieces // MAX_PIECES))
        # Other engines come after this one, so a walk that still grows does not use up a time limit.
        self._work_left = budget.before_another(CORNERS_PER_SECOND).max_work
        self._explore(allowance)

    def _explore(self, allowance: float) -> None:
        frontier = Frontier(self.circuit, fuses=False)
        known: dict[LiveStep, dict[Image, list[ImagePiece]]] = {}
        outcomes: dict[object, tuple[list[Image], int]] = {}
        is_short = allowance <= FEW_IMAGES
        images = [self.start]
        width = self.circuit.input_size
        step = frontier.start()
        while True:
            # The columns that later nodes read come first. The others hold only terms of outputs.
            live = 1 + max((column for column, _ in frontier.partial_sums.values()), default=-1)
            live_step = LiveStep(width, step.lookups, step.products, step.columns[:live])
            stage = Stage(live_step, _terms_of(step), images, known.setdefault(live_step, {}))
            weight = max(1, (len(step.lookups) + live) / STEP_WIDTH)
            most = int(min(self.most_pieces, PIECES_FOR_AN_IMAGE * allowance / weight))
            # Deep layers repeat with the same images.
            if (key := (live_step, frozenset(images))) not in outcomes:
                outcomes[key] = self._reached(stage, most, allowance)
            if self.failure:
                return
            reached, count = outcomes[key]
            self.stages.append(stage)
            self.budget.report(f"layer {step.depth}: {len(reached):,} polytopes")
            if not frontier.ready:
                return
            if not is_short:
                allowance = min(allowance * count / len(reached), self.most_pieces)
            images = reached
            width = frontier.width
            step = frontier.compute(_next_nodes(frontier, images))

    def _reached(self, stage: Stage, most: int, allowance: float) -> tuple[list[Image], int]:
        """The images after a stage, and the number of its pieces."""
        reached: dict[Image, None] = {}
        count = 0
        for image in stage.images:
            pieces = self._pieces(stage, image, most - count)
            count += len(pieces)
            reached.update((self.atlas.projection(piece.image), None) for piece in pieces)
            is_growing = len(reached) > max(FEW_IMAGES, 2 * len(stage.images))
            if count > most or len(reached) > allowance or (is_growing and self._work_left < 0):
                self.failure = self.failure or TOO_MANY
            if self.failure:
                break
        return list(reached), count

    def _pieces(self, stage: Stage, image: Image, most: int) -> list[ImagePiece]:
        """The pieces of an image, or none after a failure."""
        if (pieces := stage.known.get(image)) is None:
            found = pieces_of(image, stage.step, self.atlas, most)
            if isinstance(found, Failure):
                self.failure = found
                return []
            pieces = stage.known[image] = found
            self._work_left -= len(pieces) * 2**image.polytope.size
            if stage.step.products and any(len(symbol) > 1 for piece in pieces for symbol in piece.symbols):
                self.is_curved = True
                self.failure = None if self.may_curve else nonlinear("a curved product")
        return pieces

    def advanced(
        self,
        loads: dict[Image, T],
        stage: Stage,
        terms: Sequence[OutputTerm],
        carrier: Carrier[T],
        *,
        are_equal: bool = False,
    ) -> dict[Image, T]:
        """The summaries after a stage. Where a piece collapses they go to its facets, one dimension at a time.

        If the summaries `are_equal` and remain so, each image needs only the first that arrives.
        """
        # By dimension, so that an image is merged only after all facets that land on it have arrived.
        arriving: list[dict[Image, list[T]]] = [{} for _ in range(self.circuit.input_size + 1)]
        cost = 0
        for image, load in checked(loads.items()):
            pieces = self._pieces(stage, image, self.most_pieces)
            cost += len(pieces) * carrier.cost(load)
            if cost > self.most_pieces:
                self.failure = self.failure or TOO_MANY
            if self.failure:
                return {}
            targets = arriving[image.polytope.size]
            for piece in checked(pieces, 16):
                if not (are_equal and piece.image in targets):
                    targets.setdefault(piece.image, []).append(carrier.across(load, piece, terms))
        after = {}
        for size in reversed(range(len(arriving))):
            for image, each in checked(arriving[size].items()):
                load = carrier.merged(each, image)
                if image.rank == size:
                    after[image] = load
                    continue
                for facet, part in carrier.projected(load, image, self.atlas):
                    arriving[size - 1].setdefault(facet.image, []).append(part)
        return after

    def forward(self, first: T, carrier: Carrier[T]) -> T | Failure:
        """The summary on the one image at the end, a point, from that on the domain."""
        loads = {self.start: first}
        are_equal = carrier.reads_only_sums
        for stage in self.stages:
            are_equal = are_equal and not stage.terms
            loads = self.advanced(loads, stage, stage.terms, carrier, are_equal=are_equal)
        return self.failure or next(iter(loads.values()))

    def backward(self, last: T, gather: Callable[[Iterator[tuple[ImagePiece, T]], Stage], T]) -> T | Failure:
        """The value for the domain, where `gather` makes that of an image from those that its pieces lead to."""
        projection = self.atlas.projection
        values: dict[Image, T] = {}
        for stage in reversed(self.stages):
            if self.failure:
                break
            later = values
            values = {
                image: gather(
                    ((piece, later.get(projection(piece.image), last)) for piece in stage.known[image]), stage
                )
                for image in checked(stage.images)
            }
        return self.failure or values[self.start]

    def cell(self, pieces: Iterable[ImagePiece]) -> VertexPolytope:
        """The part of the domain that goes through these pieces, one of each stage."""
        cell = self.start.polytope
        size = cell.size
        chart = coordinates(size)
        for piece in checked(pieces):
            chart = tuple([composed(form, chart, size) for form in piece.chart.forward])
            for wall in piece.image.polytope.forms:
                form = composed(wall, chart, size)
                if any(value_at(form, point) < 0 for point, _ in cell.vertices):
                    cell = cell.cut(form)
            cell = irredundant(cell.forms, cell.vertices, coordinates(size))
            chart = chart[: piece.image.rank]
        return cell

    def some_cells(self, count: int) -> list[VertexPolytope]:
        """Cells of the stages so far, whose images have as many dimensions as any."""
        routes: dict[Image, list[ImagePiece]] = {self.start: []}
        for stage in self.stages:
            routes = {
                self.atlas.projection(piece.image): [*routes[image], piece]
                for image in checked(stage.images)
                for piece in stage.known[image]
            }
        rank = max(image.rank for image in routes)
        widest = [route for image, route in routes.items() if image.rank == rank]
        return [self.cell(route) for route in _spread(widest, count)]


def _terms_of(step: WalkStep) -> list[OutputTerm]:
    return [
        OutputTerm(output, tuple([(symbol, scale * weight) for symbol, weight in step.columns[column] if scale]), shift)
        for output, (column, scale, shift), _ in step.contributions
    ]


def _next_nodes(frontier: Frontier, images: Sequence[Image]) -> list[int]:
    if len(frontier.ready) == 1 or len(images) <= FEW_SEGMENTS:
        return frontier.ready
    # A column is judged where it varies, as it may belong to a hat with a small support.
    ranges: list[list[tuple[mpq, mpq]]] = [[] for _ in images[0].columns]
    for image in checked(images, 64):
        for column, ends in image.ranges.items():
            ranges[column].append(ends)
    samples = [list(islice(cycle(_spread(each, SAMPLED_IMAGES)), SAMPLED_IMAGES)) if each else [] for each in ranges]
    return least_cutting(frontier, samples)


def _spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of the items, evenly spaced."""
    return items[:: -(-len(items) // count)]
