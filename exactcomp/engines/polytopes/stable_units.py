"""Proving units stable on polytopes. `line.stable_units` suggests the candidates and removes them.

A unit is stable if some *conditions*, forms in earlier nodes, have maxima of at most 0. A running sum that passes n
units gives n conditions, each one term longer than the last. They are kept as a trie of their terms, stage by stage,
and the sums of each *prefix* go through the walk once, as in `maxima`. So the proof takes time linear in n.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, form_of, needed_nodes, node_of, sparse_sum
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import IDENTITY
from exactcomp.engines.cells.polytope import value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.line.stable_units import Conditions
from exactcomp.engines.polytopes.maxima import NO_TERMS, MaximumCarrier, split_by_degree
from exactcomp.engines.polytopes.tuning import UNMERGED_IMAGES
from exactcomp.engines.polytopes.walk import OutputTerm, PolytopeWalk

_Weights = tuple[tuple[int, mpq], ...]


@dataclass(eq=False)
class _Prefix:
    """A node of the trie: the running sum of its `parent`, plus some weights on the symbols of a later stage."""

    parent: "_Prefix | None"
    stage: int
    weights: _Weights
    children: "dict[tuple[int, _Weights], _Prefix]" = field(default_factory=dict)


class _Multiple(NamedTuple):
    """A form as a positive `unit` times a prefix, plus a constant."""

    prefix: _Prefix
    unit: mpq
    constant: mpq


def violated(domain: VertexPolytope, circuit: Circuit, conditions: Conditions, budget: Budget) -> set[int] | None:
    """The `Refuter` for several inputs."""
    circuit = _with_live_sums_as_units(circuit, conditions)
    refuted = set()
    for group in _nested_groups(circuit, conditions):
        if (maxima := _maxima(circuit.with_outputs([form for _, form in group]), domain, budget)) is None:
            return None
        refuted |= {index for (index, _), value in zip(group, maxima, strict=True) if value > 0}
    return refuted


def _with_live_sums_as_units(circuit: Circuit, conditions: Conditions) -> Circuit:
    """A sum node that a unit reads is live anyway. As an identity table it is one term, and is not expanded."""
    needed = circuit.with_outputs([form for _, form in conditions]).needed
    nodes = list(circuit.nodes)
    for index in checked(needed_nodes(nodes, (index for index in needed if nodes[index].kind != "sum")), 64):
        if nodes[index].kind == "sum":
            nodes[index] = node_of("table", *nodes[index].arguments, function=IDENTITY)
    return Circuit(circuit.input_size, nodes, circuit.outputs)


def _nested_groups(circuit: Circuit, conditions: Conditions) -> Iterator[Conditions]:
    """The deepest condition with all that need no other units, and so on. So unrelated parts are walked apart."""
    sums = [index for index, node in enumerate(circuit.nodes) if node.kind == "sum"]
    remaining = sorted(conditions, key=lambda each: max(map(circuit.depths.__getitem__, each[1].nodes), default=0))
    while remaining:
        known = {*range(circuit.input_size), *needed_nodes(circuit.nodes, remaining[-1][1].nodes)}
        for index in checked(sums, 64):
            if known.issuperset(circuit.nodes[index].sources):
                known.add(index)
        yield [condition for condition in remaining if known.issuperset(condition[1].nodes)]
        remaining = [condition for condition in remaining if not known.issuperset(condition[1].nodes)]


def _maxima(circuit: Circuit, domain: VertexPolytope, budget: Budget) -> list[mpq] | None:
    """The maximum of each output, or None if the walk fails.

    Each sum node and output is a multiple of an earlier sum node plus a *rest*. Only the rests are outputs of the walk,
    and each extends its sum node's prefix. A negative multiple needs the maximum of the negated sum, so `known` holds
    each sum node with both signs: (node, True) and (node, False). The node None stands for 0.
    """
    sums = [index for index in circuit.needed if circuit.nodes[index].kind == "sum"]
    forms = [*(circuit.nodes[index].arguments[0] for index in sums), *circuit.outputs]
    splits = [_split(circuit, form) for form in checked(forms, 16)]
    walk = PolytopeWalk(circuit.with_outputs([rest for _, _, rest in splits]), domain, budget, UNMERGED_IMAGES)
    if walk.failure:
        return None
    terms: defaultdict[int, dict[int, _Weights]] = defaultdict(dict)
    for number, stage in enumerate(walk.stages):
        for term in stage.terms:
            if term.weights:
                terms[term.output][number] = term.weights
    root = _Prefix(None, -1, ())
    known: dict[tuple[int | None, bool], _Multiple] = {(None, True): _Multiple(root, ONE, ZERO)}

    def multiple(output: int, sign: mpq) -> _Multiple:
        node, weight, rest = splits[output]
        prefix, unit, constant = known[node, node is None or sign * weight > 0]
        unit *= abs(weight)
        constant = abs(weight) * constant + sign * rest.constant
        return _Multiple(_extended(prefix, terms[output], sign / unit), unit, constant)

    for output, node in checked(enumerate(sums), 16):
        known[node, True] = multiple(output, ONE)
        known[node, False] = multiple(output, -ONE)
    outputs = [multiple(output, ONE) for output in checked(range(len(sums), len(forms)), 16)]
    greatest = _greatest_values(walk, root, {each.prefix for each in outputs})
    return None if walk.failure else [unit * greatest[prefix] + constant for prefix, unit, constant in outputs]


def _split(circuit: Circuit, form: AffineForm) -> tuple[int | None, mpq, AffineForm]:
    """The form's newest sum node, if it has one, the weight of that, and the rest without sum nodes."""
    weights = dict(form.terms())
    newest = max((node for node in form.nodes if circuit.nodes[node].kind == "sum"), default=None)
    weight = ONE if newest is None else weights.pop(newest)
    return newest, weight, without_sums(circuit, form_of(weights, form.constant))


def _extended(prefix: _Prefix, terms: dict[int, _Weights], factor: mpq) -> _Prefix:
    """The prefix plus a multiple of some terms, given by stage."""
    by_stage = {stage: [(factor, weights)] for stage, weights in terms.items()}
    while terms and prefix.parent is not None and prefix.stage >= min(terms):
        by_stage.setdefault(prefix.stage, []).append((ONE, prefix.weights))
        prefix = prefix.parent
    for stage in checked(sorted(by_stage), 64):
        weights = tuple(sorted(sparse_sum(by_stage[stage]).items()))
        prefix = prefix.children.setdefault((stage, weights), _Prefix(prefix, stage, weights))
    return prefix


def _greatest_values(walk: PolytopeWalk, root: _Prefix, wanted: set[_Prefix]) -> dict[_Prefix, mpq]:
    """The maxima of some prefixes. Each is carried only until the last stage at which a longer one leaves it."""
    starting: defaultdict[int, list[tuple[_Prefix, _Prefix]]] = defaultdict(list)
    last_uses: dict[_Prefix, int] = {}
    seen = set()
    for prefix in checked(wanted, 16):
        while prefix.parent is not None and prefix not in seen:
            seen.add(prefix)
            starting[prefix.stage].append((prefix.parent, prefix))
            last_uses[prefix.parent] = max(last_uses.get(prefix.parent, 0), prefix.stage)
            prefix = prefix.parent
    carrier = MaximumCarrier()
    greatest = {root: ZERO}
    sums = {root: {walk.start: NO_TERMS}}
    for number, stage in enumerate(walk.stages):
        before = sums
        kept = (prefix for prefix in before if last_uses.get(prefix, 0) > number)
        sums = {prefix: walk.advanced(before[prefix], stage, [], carrier) for prefix in kept}
        for parent, prefix in starting[number]:
            sums[prefix] = walk.advanced(before[parent], stage, [OutputTerm(0, prefix.weights, ZERO)], carrier)
            if walk.failure:
                return {}
            if prefix in wanted:
                forms = (
                    (split_by_degree(polynomial, image.polytope.size)[0], image.polytope.vertices)
                    for image, each in sums[prefix].items()
                    for polynomial, _ in each
                )
                greatest[prefix] = max(value_at(form, point) for form, vertices in forms for point, _ in vertices)
    return greatest
