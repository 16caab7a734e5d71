"""The cases of one parameter: open intervals between real algebraic numbers, and those numbers.

A run at a rational sample of an interval is valid up to the nearest roots of the polynomials that it compared, as no
sign changes before those. Each of these two roots gets a run of its own, with the parameter as a constant, and what is
left on either side is treated in the same way. This is a cylindrical algebraic decomposition in one dimension.
"""

import math
from functools import cache
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.budget import Budget
from exactcomp.core.numbers import rational
from exactcomp.core.polynomials import in_variable, univariate
from exactcomp.engines.parametric.algebraic import RealRoot, gap_between, roots_of
from exactcomp.engines.parametric.cases import Branches, Case, Run, case_at, too_many_cases
from exactcomp.engines.parametric.space import Irreducible, Sample, Space
from exactcomp.engines.parametric.tuning import FIRST_BITS, MAX_CASES, SAMPLE_PRIME


class Span(NamedTuple):
    """An open interval, in which None is an infinite end, or a single point."""

    low: RealRoot | None
    high: RealRoot | None

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low == self.high

    def holds(self, root: RealRoot) -> bool:
        return (self.low is None or self.low < root) and (self.high is None or root < self.high)

    def sample(self) -> RealRoot:
        """A rational inside the open interval, with few digits."""
        if self.low is not None and self.high is not None:
            low, high = gap_between(self.low, self.high)
        elif self.low is not None:
            low = self.low.enclosure(FIRST_BITS)[1]
            high = low + 2 * abs(low) + 1
        else:
            high = mpq(1) if self.high is None else self.high.enclosure(FIRST_BITS)[0]
            low = high - 2 * abs(high) - 1
        grid = SAMPLE_PRIME << int(1 / (high - low) / 64).bit_length()
        return RealRoot.of_rational(mpq(math.floor((4 * low + 3 * high) / 7 * grid), grid))


class IntervalCover:
    """Cases that cover the range of one parameter, from left to right: intervals, with a point between each two."""

    def __init__(self, space: Space, run: Run, budget: Budget) -> None:
        self.space = space
        self.cases: list[tuple[Span, Case]] = []
        (self.parameter,) = space.parameters
        ends = (self.parameter.low, self.parameter.high)
        roots = cache(self._roots)
        limit = min(MAX_CASES, budget.max_pieces)
        # What is left, from right to left. An interval whose case is known waits here for its turn.
        pending: list[tuple[Span, Case | None]] = [
            (Span(*(RealRoot.of_rational(rational(end)) if end.is_finite else None for end in ends)), None)
        ]
        while pending:
            budget.report(f"{len(self.cases):,} cases")
            if len(self.cases) + len(pending) > limit:
                raise too_many_cases(limit)
            span, case = pending.pop()
            if case is not None:
                self.cases.append((span, case))
            elif span.low is not None and span.is_point:
                self.cases.append((span, case_at(Sample(space, [span.low]), run, is_pinned=True)))
            else:
                sample = span.sample()
                case = case_at(Sample(space, [sample]), run)
                cuts = {root for factor in case.field.conditions for root in roots(factor)}
                pending += reversed(_parts(span, sample, cuts, case))

    def _roots(self, factor: Irreducible) -> list[RealRoot]:
        """Its real roots. With algebraic coefficients those of its conjugates come too, which does no harm."""
        polynomial = factor.polynomial
        if polynomial.degrees()[0] > 0:
            polynomial = polynomial.resultant(in_variable(self.space.base.modulus, self.space.theta), 0)
        return roots_of(univariate(polynomial, 1))

    def branches(self, position: int) -> Branches:
        """One result by cases. A point joins a neighbour whose formula is right there."""
        exceptions: Branches = []
        branches: Branches = []
        for place in range(1, len(self.cases), 2):
            (_, left), (span, point), (_, right) = self.cases[place - 1 : place + 2]
            assert span.low is not None
            joins_left = self._extends(left, point, position)
            if not joins_left and not self._extends(right, point, position):
                at_point = sympy.Eq(self.parameter, span.low.expression, evaluate=False)
                exceptions.append((point.expressions[position], at_point))
            if left.expressions[position] != right.expressions[position]:
                relation = sympy.Le if joins_left else sympy.Lt
                up_to_point = relation(self.parameter, span.low.expression, evaluate=False)
                branches.append((left.expressions[position], up_to_point))
        return [*exceptions, *branches, (self.cases[-1][1].expressions[position], sympy.true)]

    def _extends(self, neighbour: Case, point: Case, position: int) -> bool:
        formula = neighbour.results[position]
        (root,) = point.field.sample.roots
        if not isinstance(formula, sympy.Expr) or root.degree > 1:
            return point.agrees_at_sample(neighbour, position)
        # A closed form in a depth. If it is singular at the point, the difference is not 0.
        difference = formula.subs(self.parameter, root.expression) - point.expressions[position]
        return bool(formula == point.expressions[position] or sympy.expand(difference) == 0)


def _parts(span: Span, sample: RealRoot, cuts: set[RealRoot], case: Case) -> list[tuple[Span, Case | None]]:
    """The interval, from left to right, divided into the part where the case is valid and the rest."""
    if sample in cuts:
        return [(Span(span.low, sample), None), (Span(sample, sample), None), (Span(sample, span.high), None)]
    low = max(filter(Span(span.low, sample).holds, cuts), default=None)
    high = min(filter(Span(sample, span.high).holds, cuts), default=None)
    before = [] if low is None else [Span(span.low, low), Span(low, low)]
    after = [] if high is None else [Span(high, high), Span(high, span.high)]
    valid = Span(low or span.low, high or span.high)
    return [*((part, None) for part in before), (valid, case), *((part, None) for part in after)]
