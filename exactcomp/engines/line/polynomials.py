"""Products that no kink follows: polynomials in t on the segments at the end of a walk."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple, TypeVar

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.circuit import Circuit, Form
from exactcomp.engines.line.mass import carry_mass
from exactcomp.engines.line.members import Members, highest
from exactcomp.engines.line.moments import Pair
from exactcomp.engines.line.powers import integrate_polynomials, lines
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.straightening import ask
from exactcomp.engines.line.walk import Walk

P = TypeVar("P", fmpq_poly, fmpq_mpoly)
MAX_DEGREE = 4096
MAX_MONOMIALS = 3000


class _Split(NamedTuple):
    """A form as a multiple of a head (an affine function of walked nodes), a constant, and weights on the tail."""

    head: int
    scale: fmpq
    constant: fmpq
    weights: dict[int, fmpq]


class Tail:
    """The products that no table follows and the sums over them. The rest of the circuit is walked as usual."""

    def __init__(self, circuit: Circuit, interval: tuple[mpq, mpq]) -> None:
        live = circuit.live()
        before_table = set[int]()
        for index in checked(reversed(live), 64):
            if index in before_table or circuit.nodes[index].kind == "table":
                before_table.update(node for form in circuit.nodes[index].arguments for node in form.terms)
        self.heads: dict[frozenset[tuple[int, mpq]], int] = {}
        self.nodes: dict[int, list[_Split]] = {}
        degrees: dict[int, int] = {}
        for index in live:
            kind, arguments, _, depth = circuit.nodes[index]
            orders = [max(degrees.get(node, 1) for node in form.terms) for form in arguments]
            if index not in before_table and (kind == "product" or (kind == "sum" and orders[0] > 1)):
                self.nodes[index] = [self._split(form) for form in arguments]
                degrees[index] = sum(orders)
                if degrees[index] > MAX_DEGREE:
                    raise LimitError(f"layer {depth} makes a polynomial of degree above the limit of {MAX_DEGREE:,}")
        self.outputs = [self._split(form) for form in circuit.outputs]
        self.degree = max([degrees.get(node, 1) for form in circuit.outputs for node in form.terms], default=0)
        self.circuit = circuit.asking([Form(dict(sorted(terms))) for terms in self.heads])
        self.interval = interval

    def _split(self, form: Form) -> _Split:
        affine = sorted((node, weight) for node, weight in form.terms.items() if node not in self.nodes)
        lead = affine[0][1] if affine else ZERO
        direction = frozenset([(node, weight / lead) for node, weight in affine] or [(0, ONE)])
        return _Split(
            self.heads.setdefault(direction, len(self.heads)),
            to_flint(lead),
            to_flint(form.constant),
            {node: to_flint(weight) for node, weight in form.terms.items() if node in self.nodes},
        )

    def outputs_from(self, heads: Sequence[P]) -> list[P]:
        """The outputs as polynomials, from the heads as such."""
        values: dict[int, P] = {}

        def value(form: _Split) -> P:
            terms = (values[node] * weight for node, weight in form.weights.items())
            return sum(terms, heads[form.head] * form.scale + form.constant)

        for index, arguments in checked(self.nodes.items(), 4):
            values[index] = value(arguments[0]) * value(arguments[1]) if len(arguments) == 2 else value(arguments[0])
        return list(map(value, self.outputs))

    def _polynomials(self, walk: Walk, segments: RationalArray) -> Iterator[list[fmpq_poly]]:
        """For each final segment, the outputs."""
        heads = read(segments, [contribution.reading for contribution in walk.steps[-1].contributions])
        for starts, changes in checked(zip(heads[:, 0].big().T, heads.difference().big().T, strict=True), 16):
            yield self.outputs_from(lines(starts, changes))

    def by_moments(self, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
        """As `integrate_pairs`, at more cost for each segment, but running sums keep none of them apart."""
        order = self.degree * (1 if all(j is None for _, j in pairs) else 2)
        if not self.nodes or comb(len(self.heads) + order, order) > MAX_MONOMIALS:
            raise LimitError("moments do not help here")
        outputs = self.outputs_from(fmpq_mpoly_ctx.get(("h", len(self.heads))).gens())
        integrands = [outputs[i] if j is None else outputs[i] * outputs[j] for i, j in pairs]
        return ask(lambda walk: integrate_polynomials(walk, integrands), self.circuit, self.interval, budget)

    def integrate_pairs(self, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
        walk = Walk(self.circuit, self.interval, budget, late=True)
        mass = walk.domain.difference()[0]
        for _, crossing in walk:
            mass = carry_mass(mass, crossing)
        means = [
            [from_flint((outputs[i] if j is None else outputs[i] * outputs[j]).integral()(1)) for i, j in pairs]
            for outputs in self._polynomials(walk, crossing.segments)
        ]
        return [(RationalArray.of(column) * mass).total() for column in zip(*means, strict=True)]

    def nonzero_point(self, budget: Budget) -> mpq | None:
        walk = Walk(self.circuit, self.interval, budget, late=True)
        members = Members.of_domain(walk.domain)
        for _, crossing in walk:
            members = members.crossed(crossing, highest)
        for (start, end), outputs in zip(members.xs.big().T, self._polynomials(walk, crossing.segments), strict=True):
            for polynomial in outputs:
                # A polynomial of degree n is nonzero at one of any n + 1 points.
                for denominator in range(2, polynomial.degree() + 3):
                    if polynomial(fmpq(1, denominator)):
                        return start + (end - start) / denominator
        return None
