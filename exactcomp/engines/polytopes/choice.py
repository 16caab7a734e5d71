"""Whether a circuit is worth a walk over polytopes, and the form in which it is walked.

The test is a heuristic, and only chooses the engine. A *probe* evaluates the circuit at the two ends of a few short
segments of the domain, and counts the tables whose argument passes a knot between them.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import islice
from math import comb
from statistics import fmean
from sys import maxsize
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit
from exactcomp.circuit.tables import CanonicalTables
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.program import Program
from exactcomp.core.table import Floor, Table
from exactcomp.engines.cells.points import between, scattered_points
from exactcomp.engines.cells.polyhedra import dense_form, inner_box
from exactcomp.engines.cells.polytope import coordinates
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.outcome import failed_for
from exactcomp.engines.line.sampling import trace_at
from exactcomp.engines.line.simplifier import LineSimplifier
from exactcomp.engines.line.stable_units import without_stable_units
from exactcomp.engines.line.walk import knots_between
from exactcomp.engines.polytopes.geometry import inner_point, irredundant
from exactcomp.engines.polytopes.stable_units import violated
from exactcomp.engines.polytopes.tuning import (
    FEW_IMAGES,
    FOLDING_CROSSINGS,
    HIDDEN_DEPTH,
    HIDDEN_SHARE,
    KINKS_FOR_A_CROSSING,
    LEAST_DEPTH,
    MAX_INPUTS,
    PROBE_LENGTH,
    PROBES,
    QUADRATIC_WORK,
    SAMPLES,
    SHORT_PROBE,
    SPARSE_SOURCES,
    UNMERGED_IMAGES,
)
from exactcomp.engines.polytopes.walk import PolytopeWalk


def circuit_of(program: Program, *, every_kink: bool = False) -> Circuit | None:
    """The circuit, or None if it needs a smooth function. With `every_kink` it has the units of weight 0 too."""
    circuit = _PolytopeSimplifier(program.input_size).circuit_of(
        program, program.needed_values(zero_weights=every_kink)
    )
    nodes = circuit.nodes if every_kink else map(circuit.nodes.__getitem__, circuit.needed)
    return None if any(node.kind == "smooth" for node in nodes) else circuit


class _PolytopeSimplifier(LineSimplifier):
    """Drops knots without a kink or jump, which add cells, and makes equal tables one object, so that steps recur."""

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self._canonical = CanonicalTables()

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        if isinstance(table, Table):
            table = self._canonical[table]
            if not table.lists.knots:
                return argument.scaled(table.lists.slopes[0], table.lists.offsets[0])
        return super().look_up(table, argument)


def points_in(domain: Domain) -> Iterator[Point]:
    """Points inside the domain, the same ones in each run."""
    return scattered_points(inner_box(domain) if domain.constraints else domain.box)


def _vertices_of(domain: Domain) -> VertexPolytope:
    size = len(domain.box)
    cuts = (dense_form(constraint, size) for constraint in domain.constraints)
    whole = reduce(VertexPolytope.cut, cuts, VertexPolytope.of(domain.box))
    return irredundant(whole.forms, whole.vertices, coordinates(size))


def folds(circuit: Circuit, region: Box | Domain, budget: Budget) -> bool:
    """Whether the cells seem to multiply with depth, or are all found by a short walk through a deep circuit.

    A line meets about as many kinks of a generic network as that has units (Hanin and Rolnick, "Complexity of linear
    regions in deep networks", 2019). One that folds has exponentially many.
    """
    domain = Domain.of(region)
    depth = max(map(circuit.depths.__getitem__, circuit.needed), default=0)
    if depth < LEAST_DEPTH:
        return False
    probe = _probe(circuit, domain, islice(points_in(domain), PROBES))
    if probe.crossings >= FOLDING_CROSSINGS:
        # A dense network may cross so many kinks by chance, but only one that folds still does on far shorter segments.
        sources = fmean(len(circuit.nodes[index].sources) for index in circuit.needed)
        starts = islice(points_in(domain), PROBES)
        return sources <= SPARSE_SOURCES or _probe(circuit, domain, starts, SHORT_PROBE).crossings >= FOLDING_CROSSINGS
    if circuit.input_size > MAX_INPUTS or depth < HIDDEN_DEPTH or probe.varying > HIDDEN_SHARE:
        return False
    walk = PolytopeWalk(circuit, _vertices_of(domain), budget, FEW_IMAGES, may_curve=True)
    if not walk.failure:
        return True
    return _probe(circuit, domain, map(inner_point, walk.some_cells(PROBES))).crossings >= FOLDING_CROSSINGS


def has_few_cells(circuit: Circuit, region: Box | Domain) -> bool:
    """Whether a walk without merging seems affordable, if the kinks cut the domain as hyperplanes would."""
    domain = Domain.of(region)
    size = circuit.input_size
    kinks = KINKS_FOR_A_CROSSING * _probe(circuit, domain, islice(points_in(domain), PROBES), maxsize).crossings
    cells = sum(comb(round(kinks), count) for count in range(size + 1))
    return bool(cells * len(circuit.needed) * 2**size <= QUADRATIC_WORK)


class _Probe(NamedTuple):
    """On some short segments: the mean number of tables that meet a knot, and the share whose argument varies."""

    crossings: float
    varying: float


def _probe(circuit: Circuit, domain: Domain, starts: Iterable[Point], length: int | mpq = PROBE_LENGTH) -> _Probe:
    """Each segment goes from a start toward a random point: `length` / (number of knots) of the way, or all of it."""
    tables = (circuit.nodes[index].function for index in circuit.needed)
    knots = sum(len(table.knots) if isinstance(table, Table) else 1 for table in tables)
    share = mpq(length) / max(knots, length)
    crossings = []
    varying = []
    for start, target in zip(starts, islice(points_in(domain), PROBES, None), strict=False):
        first = trace_at(circuit, start)
        last = trace_at(circuit, between(start, target, share))
        if first is None or last is None:
            return _Probe(0, 1)
        ends = [(circuit.nodes[index].function, x, last.arguments[index]) for index, x in first.arguments.items()]
        crossings.append(sum(knots_between(table, min(a, b), max(a, b)) > 0 for table, a, b in ends))
        varying.append(sum(a != b for _, a, b in ends) / max(1, len(ends)))
    return _Probe(fmean(crossings), fmean(varying))


def walk_through(
    circuit: Circuit,
    region: Box | Domain,
    budget: Budget,
    *,
    may_curve: bool = False,
    allowance: int = UNMERGED_IMAGES,
    chosen: Callable[[Circuit], Circuit] = lambda circuit: circuit,
) -> PolytopeWalk:
    """The walk through the `chosen` outputs. If its images become many, it starts again without stable units."""
    domain = Domain.of(region)
    polytope = _vertices_of(domain)
    walk = PolytopeWalk(chosen(circuit), polytope, budget, FEW_IMAGES, may_curve=may_curve)
    if not failed_for("limit", walk.failure):
        return walk
    points = [point for point, _ in polytope.vertices]
    points += islice(points_in(domain), SAMPLES)
    points += [inner_point(cell, seed) for cell in walk.some_cells(SAMPLES) for seed in range(2)]
    simpler = without_stable_units(walk.circuit, points, partial(violated, polytope), budget)
    return PolytopeWalk(chosen(simpler or circuit), polytope, budget, allowance, may_curve=may_curve)
