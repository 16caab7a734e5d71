"""Products that no kink follows: polynomials in t on the segments at the end of a walk."""

from collections.abc import Iterator, Sequence

from flint import fmpq, fmpq_poly
from gmpy2 import mpq

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import from_flint, to_flint
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.circuit import Circuit, Form
from exactcomp.engines.line.mass import carry_mass
from exactcomp.engines.line.members import Members, highest
from exactcomp.engines.line.moments import Pair
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.walk import Walk

MAX_DEGREE = 4096


class Tail:
    """The products that no table follows and the sums over them. The rest of the circuit is walked as usual."""

    def __init__(self, circuit: Circuit, interval: tuple[mpq, mpq], budget: Budget) -> None:
        live, before_table = circuit.live(), set[int]()
        for index in reversed(live):
            if index in before_table or circuit.nodes[index].kind == "table":
                before_table.update(node for form in circuit.nodes[index].arguments for node in form.terms)
        self.heads: list[Form] = []
        self.nodes: dict[int, list[tuple[int, dict[int, fmpq]]]] = {}
        degrees: dict[int, int] = {}
        for index in live:
            kind, arguments, _, depth = circuit.nodes[index]
            orders = [max(degrees.get(node, 1) for node in form.terms) for form in arguments]
            if index not in before_table and (kind == "product" or (kind == "sum" and orders[0] > 1)):
                self.nodes[index], degrees[index] = [self._split(form) for form in arguments], sum(orders)
                if degrees[index] > MAX_DEGREE:
                    raise LimitError(f"layer {depth} makes a polynomial of degree above the limit of {MAX_DEGREE:,}")
        self.outputs = [self._split(form) for form in circuit.outputs]
        self.walk = Walk(circuit.asking(self.heads), interval, budget, late=True)

    def _split(self, form: Form) -> tuple[int, dict[int, fmpq]]:
        """The number of the head that is the form's affine part, and its weights on nodes of the tail."""
        self.heads.append(Form({n: w for n, w in form.terms.items() if n not in self.nodes}, form.constant))
        return len(self.heads) - 1, {n: to_flint(w) for n, w in form.terms.items() if n in self.nodes}

    def _polynomials(self, segments: RationalArray) -> Iterator[list[fmpq_poly]]:
        """For each final segment, the outputs."""
        heads = read(segments, [contribution.reading for contribution in self.walk.steps[-1].contributions])
        for starts, changes in zip(heads[:, 0].big().T, heads.difference().big().T, strict=True):
            lines = [fmpq_poly([to_flint(a), to_flint(b)]) for a, b in zip(starts, changes, strict=True)]
            values: dict[int, fmpq_poly] = {}
            for index, arguments in self.nodes.items():
                sides = [_value(lines[head], weights, values) for head, weights in arguments]
                values[index] = sides[0] * sides[1] if len(sides) == 2 else sides[0]
            yield [_value(lines[head], weights, values) for head, weights in self.outputs]

    def integrate_pairs(self, pairs: Sequence[Pair]) -> list[mpq]:
        mass = self.walk.domain.difference()[0]
        for _, crossing in self.walk:
            mass = carry_mass(mass, crossing)
        means = [
            [from_flint((outputs[i] if j is None else outputs[i] * outputs[j]).integral()(1)) for i, j in pairs]
            for outputs in self._polynomials(crossing.segments)
        ]
        return [(RationalArray.of(column) * mass).total() for column in zip(*means, strict=True)]

    def nonzero_point(self) -> mpq | None:
        members = Members.of_domain(self.walk.domain)
        for _, crossing in self.walk:
            members = members.crossed(crossing, highest)
        for (start, end), outputs in zip(members.xs.big().T, self._polynomials(crossing.segments), strict=True):
            for polynomial in outputs:
                # A polynomial of degree n is nonzero at one of any n + 1 points.
                for denominator in range(2, polynomial.degree() + 3):
                    if polynomial(fmpq(1, denominator)):
                        return start + (end - start) / denominator
        return None


def _value(line: fmpq_poly, weights: dict[int, fmpq], values: dict[int, fmpq_poly]) -> fmpq_poly:
    return sum((weight * values[node] for node, weight in weights.items()), line)
