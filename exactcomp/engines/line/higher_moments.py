"""Integrals of polynomials in the outputs, from the higher moments that segments carry.

A segment's moment of a monomial is a polynomial in t: the sum, over the pieces that the segment stands for, of each
one's length times the monomial of the running sums. So neither a running sum nor x itself keeps segments apart. A new
term changes the moments by the binomial theorem, which needs those of all divisors of a monomial. The monomial's
integral is that of its moments over t in [0, 1], summed over the last segments.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import comb
from typing import NamedTuple, TypeVar

from flint import fmpq, fmpq_mpoly, fmpq_poly
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import from_flint, to_flint
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.transition import Transition, over_budget
from exactcomp.engines.line.walk import SegmentWalk

P = TypeVar("P", fmpq_poly, fmpq_mpoly)
Monomial = tuple[int, ...]
Moments = dict[Monomial, fmpq_poly]
# What one moment of one piece counts toward the budget.
MOMENT_COST = 10


class Density(NamedTuple):
    """A piecewise-polynomial density: increasing knots, and a polynomial in x between each two."""

    knots: Sequence[mpq]
    parts: Sequence[fmpq_poly]


def lines(starts: Iterable[mpq], changes: Iterable[mpq]) -> list[fmpq_poly]:
    """The polynomials start + change·t."""
    return [fmpq_poly([to_flint(a), to_flint(b)]) for a, b in zip(starts, changes, strict=True)]


class Integrands:
    """Polynomials whose variables are the outputs, and the `monomials` whose moments their integrals need."""

    def __init__(self, polynomials: Sequence[fmpq_mpoly]) -> None:
        self.terms = [{tuple(map(int, powers)): c for powers, c in each.to_dict().items()} for each in polynomials]
        self.monomials = _with_divisors(monomial for terms in self.terms for monomial in terms)

    def first_moments(self, density: P) -> dict[Monomial, P]:
        """The moments before the first term, when every running sum is 0."""
        return {monomial: density * 0 if any(monomial) else density for monomial in self.monomials}

    def integrals(self, totals: Mapping[Monomial, fmpq]) -> list[mpq]:
        """The integrals of the polynomials, from those of the monomials."""
        return [from_flint(sum((c * totals[monomial] for monomial, c in each.items()), fmpq())) for each in self.terms]


def integrate_polynomials(
    walk: SegmentWalk, polynomials: Sequence[fmpq_mpoly], density: Density | None = None
) -> list[mpq] | Failure:
    """The integral of each polynomial, whose variables are the outputs, against a density that is 1 by default."""
    integrands = Integrands(polynomials)
    knots, parts = density or (walk.interval, [fmpq_poly([1])])
    segments = RationalArray.of([*knots[:-1], *knots[1:]]).reshape(1, 2, len(parts))
    xs = lines_through(segments[0])
    moments = [integrands.first_moments(part(x) * x[1]) for part, x in checked(zip(parts, xs, strict=True), 16)]
    cost = MOMENT_COST * len(integrands.monomials)
    for step, transition in walk.starting_from(segments):
        if failure := over_budget(len(transition.parents), cost, walk.budget.max_pieces, step):
            return failure
        moments = _advanced(moments, transition)
        for output, operand, _ in step.contributions:
            terms = lines_through(read(transition.segments, [operand])[0])
            moments = [with_term(before, output, term) for before, term in zip(moments, terms, strict=True)]
    return walk.failure or integrands.integrals(
        {key: sum((each[key] for each in moments), fmpq_poly()).integral()(1) for key in integrands.monomials}
    )


def _with_divisors(monomials: Iterable[Monomial]) -> set[Monomial]:
    found = set[Monomial]()
    new = set(monomials)
    while new:
        found |= new
        new = {_lowered(monomial, i, 1) for monomial in new for i, power in enumerate(monomial) if power} - found
    return found


def _lowered(monomial: Monomial, output: int, by: int) -> Monomial:
    return (*monomial[:output], monomial[output] - by, *monomial[output + 1 :])


def lines_through(ends: RationalArray) -> list[fmpq_poly]:
    """The polynomials of degree 1 with the given values at t = 0 and t = 1."""
    return lines(ends[0].tolist(), ends.difference().tolist())


def subsegments(transition: Transition) -> Iterator[tuple[int, int, fmpq_poly]]:
    """For each piece of a transition its parent, its child, and the parent's t as a polynomial in the child's."""
    return zip(transition.parents.tolist(), transition.children.tolist(), lines_through(transition.times), strict=True)


def _advanced(moments: list[Moments], transition: Transition) -> list[Moments]:
    """The moments of the children: those of the parents, restricted to each piece and added up."""
    after = [dict.fromkeys(moments[0], fmpq_poly()) for _ in range(transition.child_count)]
    for parent, child, time in checked(subsegments(transition), 4):
        share = abs(time[1])
        gathered = after[child]
        for monomial, moment in moments[parent].items():
            gathered[monomial] = gathered[monomial] + moment(time) * share
    return after


def with_term(moments: dict[Monomial, P], output: int, term: P) -> dict[Monomial, P]:
    """The moments once the term is added to the output, by the binomial theorem."""
    powers = [term**k for k in range(1 + max((monomial[output] for monomial in moments), default=0))]
    return {
        monomial: sum(
            (
                moments[_lowered(monomial, output, k)] * powers[k] * comb(monomial[output], k)
                for k in range(1, monomial[output] + 1)
            ),
            moment,
        )
        for monomial, moment in checked(moments.items(), 16)
    }
