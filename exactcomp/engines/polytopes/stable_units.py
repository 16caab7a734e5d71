"""Proving units stable on polytopes. `line.stable_units` suggests the candidates and removes them."""

from collections.abc import Iterator

from gmpy2 import mpq

from exactcomp.circuit import Circuit, needed_nodes
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE
from exactcomp.engines.cells.polytope import value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.line.stable_units import Conditions
from exactcomp.engines.polytopes.images import Image
from exactcomp.engines.polytopes.maxima import NO_TERMS, MaximumCarrier, RunningSum, split_by_degree
from exactcomp.engines.polytopes.tuning import UNMERGED_IMAGES
from exactcomp.engines.polytopes.walk import PolytopeWalk, Term

_Sums = dict[Image, list[RunningSum]]


def violated(domain: VertexPolytope, circuit: Circuit, conditions: Conditions, budget: Budget) -> set[int] | None:
    """The `Refuter` for several inputs."""
    refuted = set()
    for group in _nested_groups(circuit, conditions):
        walk = PolytopeWalk(circuit.with_outputs([form for _, form in group]), domain, budget, UNMERGED_IMAGES)
        if not walk.failure:
            refuted |= {group[output][0] for output in _positive_outputs(walk)}
        if walk.failure:
            return None
    return refuted


def _nested_groups(circuit: Circuit, conditions: Conditions) -> Iterator[Conditions]:
    """The last condition with all that need no further node, and so on. So unrelated ridges are walked apart."""
    remaining = [(index, without_sums(circuit, form)) for index, form in conditions]
    remaining.sort(key=lambda condition: max(condition[1].nodes, default=0))
    while remaining:
        known = {*range(circuit.input_size), *needed_nodes(circuit.nodes, remaining[-1][1].nodes)}
        yield [condition for condition in remaining if known.issuperset(condition[1].nodes)]
        remaining = [condition for condition in remaining if not known.issuperset(condition[1].nodes)]


def _positive_outputs(walk: PolytopeWalk) -> Iterator[int]:
    """The outputs that are positive somewhere.

    Those whose running sums are equal so far, once divided by a positive unit, share them: `shared` has the number of
    each output's sums, and 0 stands for no terms.
    """
    carrier = MaximumCarrier()
    sums: list[_Sums] = [{walk.start: NO_TERMS}]
    shared: dict[int, int] = {}
    units: dict[int, mpq] = {}
    for stage in walk.stages:
        terms = {term.output: term for term in stage.terms}
        numbers: dict[object, int] = {(0, None): 0}
        after = [walk.advanced(sums[0], stage, [], carrier)]
        for output in checked(sorted({*shared, *terms}), 16):
            before = shared.pop(output, 0)
            added = None
            if (term := terms.get(output)) is not None:
                unit = units.setdefault(output, abs(term.weights[0][1]) if term.weights else ONE)
                added = (tuple([(symbol, weight / unit) for symbol, weight in term.weights]), term.constant / unit)
            if (number := numbers.setdefault((before, added), len(after))) == len(after):
                after.append(walk.advanced(sums[before], stage, [Term(0, *added, False)] if added else [], carrier))
            if term is None or not term.is_last:
                shared[output] = number
            elif _is_positive_somewhere(after[number]):
                yield output
        sums = after


def _is_positive_somewhere(sums: _Sums) -> bool:
    for image, each in sums.items():
        forms = [split_by_degree(polynomial, image.polytope.size)[0] for polynomial, _ in each]
        if any(value_at(form, point) > 0 for form in forms for point, _ in image.polytope.vertices):
            return True
    return False
