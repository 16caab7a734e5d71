"""Multiplying out an integrand, so that unrelated summands are not walked together.

Without its inputs a circuit falls into connected *components*, such as n sawtooth functions of different linear forms.
A joint walk is cut by the knots of all n. But by linearity the integral of their sum needs one at a time, and that of
its square two. So the integrand's terms are grouped by the components that they read, and integrated group by group.
"""

from collections.abc import Sequence
from functools import reduce
from math import prod

from flint import fmpq_mpoly, fmpq_mpoly_ctx
from gmpy2 import mpq

from exactcomp.circuit import (
    AffineForm,
    Circuit,
    CircuitBuilder,
    connected_components,
    constant_form,
    form_of,
    linear_combination,
    program_of,
)
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.core.program import Pair, Program, outputs_in
from exactcomp.engines import Answer
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.polytopes.choice import circuit_of, folds
from exactcomp.engines.polytopes.tuning import MAX_SUMMANDS

# The number of the component that the inputs make together.
_INPUTS = -1
# For each integrand, some of its terms: a coefficient and the forms that it multiplies.
_Terms = list[list[tuple[mpq, list[AffineForm]]]]


def integrals(
    program: Program, domain: Box | Domain, pairs: Sequence[Pair], budget: Budget, answer: Answer
) -> list[mpq] | None:
    """The integrals as sums of simpler ones, or None if the function does not fold or does not come apart."""
    if (circuit := circuit_of(program)) is None or not folds(circuit, domain, budget):
        return None
    if isinstance(part := PolynomialPart.of(circuit), Failure) or (integrands := part.integrands(pairs)) is None:
        return _in_halves(program, domain, pairs, budget, answer)
    summands, variables = _summands_of(part.inner)
    if len(summands) > MAX_SUMMANDS and max(integrand.total_degree() for integrand in integrands) > 1:
        return _in_halves(program, domain, pairs, budget, answer)
    groups = _grouped([integrand.compose(*variables, ctx=variables[0].context()) for integrand in integrands], summands)
    if len(groups) <= 1:
        return None
    totals = [ZERO] * len(pairs)
    for terms in groups:
        own = _circuit_for(circuit, terms)
        inputs, sides, volume = _without_unused_inputs(own, Domain.of(domain))
        singles = [(output, None) for output in range(len(pairs))]
        found = answer("integrals", program_of(own.subcircuit(inputs, own.outputs)), sides, singles, budget)
        totals = [total + volume * value for total, value in zip(totals, found, strict=True)]
    return totals


def _in_halves(
    program: Program, domain: Box | Domain, pairs: Sequence[Pair], budget: Budget, answer: Answer
) -> list[mpq] | None:
    """The integrals, asked for in two halves that each keep only their own outputs; None if there is one pair."""
    if len(pairs) == 1:
        return None
    totals = []
    for half in (pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]):
        used, renumbered = outputs_in(half)
        totals += answer("integrals", program.selecting([program.outputs[i] for i in used]), domain, renumbered, budget)
    return totals


def _summands_of(circuit: Circuit) -> tuple[list[tuple[int, AffineForm]], list[fmpq_mpoly]]:
    """Forms that each lie in one component, with its number, and the outputs as polynomials in them."""
    outputs = [without_sums(circuit, form) for form in circuit.outputs]
    components = connected_components(
        circuit.nodes, circuit.with_outputs(outputs).needed, (), range(circuit.input_size)
    )
    owners = {node: number for number, component in enumerate(components) for node in component}
    places: dict[tuple[int, AffineForm], int] = {}
    rows = []
    for form in outputs:
        weights: dict[int, dict[int, mpq]] = {}
        for node, weight in form.terms():
            weights.setdefault(owners.get(node, _INPUTS), {})[node] = weight
        rows.append([places.setdefault((owner, form_of(own)), len(places)) for owner, own in weights.items()])
    ring = fmpq_mpoly_ctx.get(("h", max(1, len(places))))
    return list(places), [
        sum(map(ring.gen, row), ring.constant(to_flint(form.constant))) for row, form in zip(rows, outputs, strict=True)
    ]


def _grouped(integrands: Sequence[fmpq_mpoly], summands: Sequence[tuple[int, AffineForm]]) -> list[_Terms]:
    """The terms by the components that they read. Those that read fewer join a group that has them all."""
    terms = []
    for place, integrand in enumerate(integrands):
        for powers, coefficient in checked(integrand.terms(), 16):
            factors = [summands[index] for index, power in enumerate(powers) for _ in range(power)]
            terms.append(
                ({owner for owner, _ in factors}, place, from_flint(coefficient), [form for _, form in factors])
            )
    groups: dict[frozenset[int], _Terms] = {}
    for owners, place, coefficient, forms in checked(sorted(terms, key=lambda term: -len(term[0])), 16):
        key = next((key for key in groups if key >= owners), frozenset(owners))
        groups.setdefault(key, [[] for _ in integrands])[place].append((coefficient, forms))
    return list(groups.values())


def _circuit_for(circuit: Circuit, terms: _Terms) -> Circuit:
    """The circuit with an output for each integrand's terms."""
    builder = CircuitBuilder(circuit.input_size)
    builder.nodes = list(circuit.nodes)
    outputs = [
        linear_combination((c, reduce(builder.multiply, forms, constant_form(ONE))) for c, forms in checked(each, 16))
        for each in terms
    ]
    return builder.finish(outputs)


def _without_unused_inputs(circuit: Circuit, domain: Domain) -> tuple[Sequence[int], Domain, mpq]:
    """The inputs to integrate over, their domain, and the volume of the others."""
    if domain.constraints:
        return range(circuit.input_size), domain, ONE
    inputs = circuit.needed_inputs or [0]
    volume = prod((high - low for index, (low, high) in enumerate(domain.box) if index not in inputs), start=ONE)
    return inputs, Domain(tuple(domain.box[index] for index in inputs)), volume
