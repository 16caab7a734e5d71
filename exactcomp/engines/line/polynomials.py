"""Products that no table follows. They make the outputs polynomials in some piecewise-linear functions.

Only those functions are walked. To integrate, they are either kept as columns, so that each output is a polynomial in t
on each last segment (`integrate_on_segments`), or treated as running sums with higher moments (`integrate_by_moments`).
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import comb
from operator import mul

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, needed_nodes
from exactcomp.circuit.separation import separated
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import from_flint, to_flint
from exactcomp.core.program import Pair
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floor
from exactcomp.engines.line.higher_moments import P, integrate_polynomials, lines
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.preimages import Preimages, undominated_values
from exactcomp.engines.line.pushforward import carry_mass
from exactcomp.engines.line.stable_units import answer
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.tuning import MAX_MONOMIALS
from exactcomp.engines.line.walk import SegmentWalk

MAX_DEGREE = 4096
# The terms and the constant of a form.
_FlintForm = tuple[list[tuple[int, fmpq]], fmpq]


class PolynomialPart:
    """The products that no table follows, and the sums over them.

    They compute polynomials of some `degree` in a few *variables*: forms in the other nodes, which are the outputs of
    the circuit `inner`. That circuit is walked as usual.
    """

    def __init__(self, circuit: Circuit, degrees: dict[int, int]) -> None:
        variables, self.outer = separated(circuit, degrees)
        self.inner = circuit.with_outputs(variables)
        self.degree = max([degrees.get(node, 1) for form in circuit.outputs for node in form.nodes], default=0)
        nodes = self.outer.nodes[self.outer.input_size :]
        self._operations = [list(map(_in_flint, node.arguments)) for node in checked(nodes, 64)]
        self._outputs = list(map(_in_flint, self.outer.outputs))

    @staticmethod
    def of(circuit: Circuit) -> "PolynomialPart | Failure":
        """The polynomial part, unless its degree is past the limit."""
        nodes = circuit.nodes
        tables = [index for index in circuit.needed if nodes[index].kind == "table"]
        walked = set(needed_nodes(nodes, [*tables, *_chained_slopes(circuit)]))
        degrees: dict[int, int] = {}
        for index in checked(circuit.needed, 64):
            degree = sum(max(degrees.get(node, 1) for node in form.nodes) for form in nodes[index].arguments)
            if index not in walked and degree > 1:
                degrees[index] = degree
                if degree > MAX_DEGREE:
                    cause = f"layer {circuit.depths[index]} makes a polynomial"
                    return Failure("limit", f"{cause} of degree above the limit of {MAX_DEGREE:,}")
        return PolynomialPart(circuit, degrees)

    def outputs_from(self, variables: Sequence[P]) -> list[P]:
        """The outputs, with a polynomial put in for each variable."""
        values = list(variables)
        zero = variables[0] * 0

        def value(form: _FlintForm) -> P:
            terms, constant = form
            return sum((values[node] * weight for node, weight in terms), zero + constant)

        for arguments in checked(self._operations, 4):
            values.append(reduce(mul, map(value, arguments)))
        return list(map(value, self._outputs))

    def integrands(self, pairs: Sequence[Pair]) -> list[fmpq_mpoly] | None:
        """The products of outputs as polynomials in the variables, or None if they may have too many monomials."""
        count = len(self.inner.outputs)
        order = self.degree * (1 if all(j is None for _, j in pairs) else 2)
        if comb(count + order, order) > MAX_MONOMIALS:
            return None
        outputs = self.outputs_from(fmpq_mpoly_ctx.get(("h", count)).gens())
        return [outputs[i] if j is None else outputs[i] * outputs[j] for i, j in pairs]

    def on_segments(self, variables: RationalArray) -> Iterator[list[fmpq_poly]]:
        """For each segment that the variables trace, the outputs as polynomials in t."""
        for starts, changes in checked(zip(variables[:, 0].big().T, variables.difference().big().T, strict=True), 16):
            yield self.outputs_from(lines(starts, changes))

    def nonzero_point(self, interval: tuple[mpq, mpq], budget: Budget) -> mpq | Failure | None:
        """A point inside a piece at which an output is not 0."""
        walk = SegmentWalk(self.inner, interval, budget, carry_outputs=True)
        preimages = Preimages.of_domain(walk.domain)
        for _, transition in walk:
            preimages = preimages.advanced(transition, undominated_values)
        if walk.failure:
            return walk.failure
        for (start, end), outputs in zip(
            preimages.xs.big().T, self.on_segments(_carried_outputs(walk, transition.segments)), strict=True
        ):
            for polynomial in outputs:
                # A polynomial of degree n is nonzero at one of any n + 1 points.
                for denominator in range(2, polynomial.degree() + 3):
                    if polynomial(fmpq(1, denominator)):
                        return start + (end - start) / denominator
        return None


def _chained_slopes(circuit: Circuit) -> list[int]:
    """The products of a step function with other products of step functions, which the chain rule makes.

    They are piecewise constant, so they can be walked. Multiplied out, their degree would be the depth.
    """
    steps: set[int] = set()
    # The degree in the step functions of each node that is made of them alone.
    degrees: dict[int, int] = {}
    chained = []
    for index in checked(circuit.needed, 64):
        kind, arguments, table, _ = circuit.nodes[index]
        if kind == "table" and (isinstance(table, Floor) or not any(table.lists.slopes)):
            steps.add(index)
            degrees[index] = 1
        elif arguments and degrees and all(node in degrees for form in arguments for node in form.nodes):
            degrees[index] = sum(max(map(degrees.__getitem__, form.nodes), default=0) for form in arguments)
            has_lone_step = any(len(form.nodes) == 1 and form.nodes[0] in steps for form in arguments)
            if degrees[index] > 2 and has_lone_step:
                chained.append(index)
    return chained


def _in_flint(form: AffineForm) -> _FlintForm:
    return [(node, to_flint(weight)) for node, weight in form.terms()], to_flint(form.constant)


def _carried_outputs(walk: SegmentWalk, segments: RationalArray) -> RationalArray:
    return read(segments, [contribution.operand for contribution in walk.steps[-1].contributions])


def pushforward_of(
    circuit: Circuit, interval: tuple[mpq, mpq], budget: Budget
) -> tuple[RationalArray, RationalArray] | Failure:
    """The masses of the distinct segments that the outputs trace, and those, with the axes output, end and segment."""
    walk = SegmentWalk(circuit, interval, budget, carry_outputs=True)
    mass = walk.domain.difference()[0]
    for _, transition in walk:
        mass = carry_mass(mass, transition)
    return walk.failure or (mass, _carried_outputs(walk, transition.segments))


def integrate_on_segments(
    circuit: Circuit, interval: tuple[mpq, mpq], pairs: Sequence[Pair], budget: Budget
) -> list[mpq] | Failure:
    """The integrals of products of outputs, from their polynomials on the final segments and the masses of those."""
    if isinstance(part := PolynomialPart.of(circuit), Failure):
        return part
    if isinstance(image := pushforward_of(part.inner, interval, budget), Failure):
        return image
    mass, variables = image
    means = [
        [from_flint((outputs[i] if j is None else outputs[i] * outputs[j]).integral()(1)) for i, j in pairs]
        for outputs in part.on_segments(variables)
    ]
    return [(RationalArray.of(column) * mass).total() for column in zip(*means, strict=True)]


def integrate_by_moments(
    circuit: Circuit, interval: tuple[mpq, mpq], pairs: Sequence[Pair], budget: Budget
) -> list[mpq] | Failure:
    """As `integrate_on_segments`. A segment costs more, but the running sums of the variables keep none apart."""
    if isinstance(part := PolynomialPart.of(circuit), Failure):
        return part
    if part.degree < 2 or (integrands := part.integrands(pairs)) is None:
        return Failure("limit", "there are no moments to carry, or too many")
    return answer(lambda walk: integrate_polynomials(walk, integrands), part.inner, interval, budget)
