"""Integrals of outputs and of their products, cell by cell."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import prod

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.engines.cells.circuit import Circuit, circuit_of
from exactcomp.engines.cells.enumeration import cells_of
from exactcomp.engines.cells.expansion import expanded
from exactcomp.engines.cells.polynomials import Monomial, from_form, product, times
from exactcomp.engines.cells.solid import Carver


def integrals(program: Program, box: Box, pairs: Sequence[tuple[int, int | None]], budget: Budget) -> list[mpq]:
    """For each pair the integral of the product of two outputs; None stands for the constant 1."""
    used = sorted({index for pair in pairs for index in pair if index is not None})
    parts, polynomials = expanded(circuit_of(program.selecting([program.outputs[index] for index in used]), box))
    outputs = dict(zip(used, polynomials, strict=True))
    integrands = [outputs[i] if j is None else times(outputs[i], outputs[j]) for i, j in pairs]
    owners = [(number, index) for number, part in enumerate(parts) for index in range(len(part.outputs))]
    # The mean of a monomial is the product of the means of its factors from each part.
    factors: dict[Monomial, defaultdict[int, Monomial]] = {}
    wanted: defaultdict[int, set[Monomial]] = defaultdict(set)
    for monomial in set[Monomial]().union(*integrands):
        factors[monomial] = defaultdict(tuple)
        for number, index in map(owners.__getitem__, monomial):
            factors[monomial][number] += (index,)
        for number, factor in factors[monomial].items():
            wanted[number].add(factor)
    means = {number: _means(parts[number].circuit, monomials, budget) for number, monomials in wanted.items()}
    mean = {m: prod((means[number][factor] for number, factor in by.items()), start=ONE) for m, by in factors.items()}
    return [_volume(box) * sum((c * mean[m] for m, c in integrand.items()), ZERO) for integrand in integrands]


def _volume(box: Box) -> mpq:
    return prod((high - low for low, high in box), start=ONE)


def _means(circuit: Circuit, monomials: Collection[Monomial], budget: Budget) -> dict[Monomial, mpq]:
    """The mean over the box of each product of outputs."""
    carver = Carver(circuit.box)
    totals = {monomial: _Sum() for monomial in monomials}
    for node in cells_of(circuit, budget):
        outputs = list(map(from_form, node.outputs))
        integrands = {monomial: product(monomial, outputs) for monomial in monomials}
        if needed := set[Monomial]().union(*integrands.values()):
            moments = carver.solid(list(map(node.cut_form, node.cuts))).moments(needed)
            for monomial, integrand in integrands.items():
                totals[monomial].add(sum((c * moments[m] for m, c in integrand.items()), ZERO))
    return {monomial: sum(total.partial, ZERO) / _volume(circuit.box) for monomial, total in totals.items()}


class _Sum:
    """Adds in pairs, so that the huge denominators of a long sum appear only in the last few additions."""

    def __init__(self) -> None:
        self.partial: list[mpq] = []
        self.count = 0

    def add(self, term: mpq) -> None:
        self.count += 1
        for _ in range((self.count & -self.count).bit_length() - 1):
            term += self.partial.pop()
        self.partial.append(term)
