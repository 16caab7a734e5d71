"""Sparse affine forms in the nodes of a circuit."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from operator import mul
from typing import NamedTuple, TypeVar

from gmpy2 import mpq

from exactcomp.core.numbers import ONE, ZERO

Key = TypeVar("Key")
_UNIT_WEIGHT = (ONE,)


class AffineForm(NamedTuple):
    """Σ weights[i]·nodes[i] + constant. The nodes increase and no weight is 0, so equal forms compare equal."""

    nodes: tuple[int, ...]
    weights: Sequence[mpq]
    constant: mpq = ZERO

    @property
    def is_variable(self) -> bool:
        """Whether the form is one node as it stands."""
        return self.weights == _UNIT_WEIGHT and not self.constant

    def terms(self) -> Iterator[tuple[int, mpq]]:
        """Each node with its weight."""
        return zip(self.nodes, self.weights, strict=True)

    def at(self, values: Sequence[mpq] | Mapping[int, mpq]) -> mpq:
        """The value, given those of the nodes."""
        return sum(map(mul, self.weights, map(values.__getitem__, self.nodes)), self.constant)

    def scaled(self, factor: mpq, shift: mpq = ZERO) -> "AffineForm":
        """factor·form + shift."""
        if not factor:
            return constant_form(shift)
        weights = tuple([factor * weight for weight in self.weights])
        return AffineForm(self.nodes, weights, factor * self.constant + shift)

    def normalised(self) -> "tuple[AffineForm, mpq]":
        """The multiple whose first weight is 1, and the number that it was divided by."""
        lead = self.weights[0] if self.nodes else ONE
        return self.scaled(1 / lead), lead

    def part_on(self, nodes: Container[int]) -> "AffineForm":
        """The terms in some nodes, without the constant."""
        return form_of({node: weight for node, weight in self.terms() if node in nodes})

    def renumbered(self, numbers: Sequence[int] | Mapping[int, int]) -> "AffineForm":
        """The form with new numbers for its nodes, which must be distinct."""
        nodes = [numbers[node] for node in self.nodes]
        if nodes == sorted(nodes):
            return AffineForm(tuple(nodes), self.weights, self.constant)
        return form_of(dict(zip(nodes, self.weights, strict=True)), self.constant)


def variable(node: int) -> AffineForm:
    """The value of one node."""
    return AffineForm((node,), _UNIT_WEIGHT)


def constant_form(value: mpq) -> AffineForm:
    """A form that reads no node."""
    return AffineForm((), (), value)


def form_of(weights: Mapping[int, mpq], constant: mpq = ZERO) -> AffineForm:
    """The form with these weights, by node."""
    nodes = sorted([node for node, weight in weights.items() if weight])
    return AffineForm(tuple(nodes), tuple([weights[node] for node in nodes]), constant)


def sparse_sum(vectors: Iterable[tuple[mpq, Iterable[tuple[Key, mpq]]]]) -> dict[Key, mpq]:
    """Σ factor·vector, for sparse vectors given by their entries. Entries that cancel are left out."""
    total: dict[Key, mpq] = {}
    for factor, entries in vectors:
        for key, entry in entries:
            total[key] = total[key] + factor * entry if key in total else factor * entry
    return {key: entry for key, entry in total.items() if entry}


def linear_combination(terms: Iterable[tuple[mpq, AffineForm]], constant: mpq = ZERO) -> AffineForm:
    """Σ factor·form + constant."""
    vectors = []
    for factor, form in terms:
        if form.nodes:
            vectors.append((factor, form.terms()))
        if form.constant:
            constant += factor * form.constant
    return form_of(sparse_sum(vectors), constant)
