"""Integrals of outputs and of their products.

The integrand is a polynomial in the outputs of independent parts (`expansion`). The domain is the product of the parts'
domains, so by Fubini's theorem the mean of a monomial is the product of the means of its factors from each part. Those
are sums over cells. On a cell the factor is a polynomial in the inputs, whose terms `vertices` integrates exactly. An
unbounded domain is first cut down to a box around the support, unless the integral diverges (`improper`).
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from math import comb, prod

from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Pair, Program, outputs_in
from exactcomp.engines.cells import choice, improper
from exactcomp.engines.cells.circuit import CircuitOnBox, circuit_of
from exactcomp.engines.cells.enumeration import cells_of
from exactcomp.engines.cells.expansion import expanded
from exactcomp.engines.cells.polyhedra import dense_form
from exactcomp.engines.cells.polynomials import Monomial, Polynomial, from_form, product, times
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.engines.cells.vertices import VertexCache


def integrals(program: Program, box: Box | Domain, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
    """For each pair the integral of the product of two outputs; None stands for the constant 1. It may be infinite."""
    used, renumbered = outputs_in(pairs)
    parts, outputs = expanded(circuit_of(program.selecting([program.outputs[index] for index in used]), box))
    integrands = [outputs[i] if j is None else times(outputs[i], outputs[j]) for i, j in renumbered]
    if (domain := Domain.of(box)).kind == "unbounded":
        support, infinities = improper.support_and_infinities(parts, integrands, budget)
        finite = [pair for pair, infinity in zip(pairs, infinities, strict=True) if not infinity]
        totals = iter(integrals(program, replace(domain, box=support), finite, budget) if support and finite else ())
        return [infinity or next(totals, ZERO) for infinity in infinities]
    owners = [(number, index) for number, part in enumerate(parts) for index in range(len(part.outputs))]
    # Split each monomial into its factors by part, and collect the factors whose means are wanted of each part.
    factors: dict[Monomial, defaultdict[int, Monomial]] = {}
    wanted: defaultdict[int, set[Monomial]] = defaultdict(set)
    for monomial in set[Monomial]().union(*integrands):
        factors[monomial] = defaultdict(tuple)
        for number, index in map(owners.__getitem__, monomial):
            factors[monomial][number] += (index,)
        for number, factor in factors[monomial].items():
            wanted[number].add(factor)
    volumes = [_volume(part.circuit) for part in parts]
    means = {
        number: {m: total / volumes[number] for m, total in _totals(parts[number].circuit, monomials, budget).items()}
        for number, monomials in wanted.items()
    }
    mean = {m: prod((means[number][factor] for number, factor in by.items()), start=ONE) for m, by in factors.items()}
    return [prod(volumes) * sum((c * mean[m] for m, c in integrand.items()), ZERO) for integrand in integrands]


def _volume(circuit: CircuitOnBox) -> mpq:
    if not circuit.constraint_count:
        return prod((high - low for low, high in circuit.box), start=ONE)
    cuts = [dense_form(constraint, circuit.input_size) for constraint in circuit.domain.constraints]
    return VertexCache(circuit.box).polytope(cuts).moments([])[()]


def _totals(circuit: CircuitOnBox, monomials: Collection[Monomial], budget: Budget) -> dict[Monomial, mpq]:
    """The integral over the domain of each product of outputs."""
    if choice.is_long_line(circuit):
        from exactcomp.engines.cells import one_input

        return one_input.totals(circuit, monomials, budget)
    vertex_cache = VertexCache(circuit.box)
    size = circuit.input_size
    degree = max(map(len, monomials))
    if all(unit.kind == "table" and max(unit.sources) < size for unit in circuit.units):
        root = Subdomain(circuit)
        root.propagate()
        if _is_cheaper_by_units(len(root.pending), size, degree, budget):
            return _totals_by_units(root, monomials, vertex_cache, budget)
    return _totals_by_cells(circuit, monomials, vertex_cache, budget)


def _is_cheaper_by_units(count: int, size: int, degree: int, budget: Budget) -> bool:
    """Whether the products of `degree` units of a layer have fewer cells in all than the whole layer is likely to."""
    whole = sum(comb(count, k) for k in range(size + 1)) // 2
    return bool(comb(count + degree, degree) * 2**degree < min(whole, budget.max_pieces))


def _totals_by_units(
    root: Subdomain, monomials: Collection[Monomial], vertex_cache: VertexCache, budget: Budget
) -> dict[Monomial, mpq]:
    """For one layer: each output is an affine form plus multiples of the unstable units.

    A product of a few such terms has few cells, so the monomials are multiplied out and integrated term by term.
    """
    circuit = root.circuit
    size = root.size
    places = {size + unit: place for place, unit in enumerate(root.pending)}
    terms = [AffineForm((variable,), (ONE,), ZERO) for variable in places]
    outputs: list[Polynomial] = []
    for row in circuit.outputs:
        *gradient, constant = root.form_of(row)
        weights = row.terms()
        outputs.append({(len(terms),): ONE} | {(places[column],): w for column, w in weights if column in places})
        terms.append(AffineForm(tuple(compress(range(size), gradient)), tuple(filter(None, gradient)), constant))

    @cache
    def integral(indices: Monomial) -> mpq:
        factors = [terms[index] for index in indices]
        whole = tuple(range(len(indices)))
        variables = sorted({column for row in factors for column in row.nodes if column >= size})
        return _totals_by_cells(circuit.restricted(range(size), variables, factors), [whole], vertex_cache, budget)[
            whole
        ]

    totals = {monomial: _PairwiseSum() for monomial in monomials}
    for monomial, total in totals.items():
        for indices, weight in checked(product(monomial, outputs).items(), 16):
            total.add(weight * integral(indices))
    return {monomial: sum(total.partial, ZERO) for monomial, total in totals.items()}


def _totals_by_cells(
    circuit: CircuitOnBox, monomials: Collection[Monomial], vertex_cache: VertexCache, budget: Budget
) -> dict[Monomial, mpq]:
    totals = {monomial: _PairwiseSum() for monomial in monomials}
    for cell in cells_of(circuit, budget):
        outputs = list(map(from_form, cell.outputs))
        integrands = {monomial: product(monomial, outputs) for monomial in monomials}
        if needed := set[Monomial]().union(*integrands.values()):
            moments = vertex_cache.polytope(list(map(cell.cut_form, cell.cuts))).moments(needed)
            for monomial, integrand in integrands.items():
                totals[monomial].add(sum((c * moments[m] for m, c in integrand.items()), ZERO))
    return {monomial: sum(total.partial, ZERO) for monomial, total in totals.items()}


class _PairwiseSum:
    """Adds in pairs, so that the huge denominators of a long sum appear only in the last few additions."""

    def __init__(self) -> None:
        self.partial: list[mpq] = []
        self.count = 0

    def add(self, term: mpq) -> None:
        self.count += 1
        # As in a binary counter, each trailing zero of the count is a carry that joins two sums of equal length.
        for _ in range((self.count & -self.count).bit_length() - 1):
            term += self.partial.pop()
        self.partial.append(term)
