"""The cases of several parameters: sets on which some polynomials have given signs."""

from collections import Counter, deque
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

import sympy
from flint import fmpq_mpoly
from gmpy2 import mpq

from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import rational, to_flint
from exactcomp.core.parameters import Parameter
from exactcomp.engines.parametric.algebraic import RealRoot
from exactcomp.engines.parametric.cases import Branches, Case, Run, case_at, too_many_cases
from exactcomp.engines.parametric.field import Element
from exactcomp.engines.parametric.solver import RELATIONS, RangeSolver
from exactcomp.engines.parametric.space import ANY_SIGN, NONZERO, Conditions, Irreducible, Sample, Space
from exactcomp.engines.parametric.tuning import MAX_REGIONS, RANDOM_SAMPLES, SAMPLE_PRIME

_ZERO = frozenset([0])


class RegionCover:
    """Disjoint cases that cover the ranges of the parameters.

    A run at a sample of a region settles the part where its conditions c₁, …, cₙ hold. The rest of the region is the
    union of the parts where c₁, …, cᵢ₋₁ hold and cᵢ fails. So z3 gets only conjunctions, which it settles far sooner
    than the complement of all cases so far. Any two cases ask for different signs of some polynomial.
    """

    def __init__(self, space: Space, run: Run, budget: Budget) -> None:
        self.space = space
        self.solver = RangeSolver(space, budget)
        self.conditions: dict[Case, Conditions] = {}
        self._can_vanish = cache(lambda factor: self.solver.may_hold({factor: _ZERO}))
        limit = min(MAX_REGIONS, budget.max_pieces)
        random = Random(0)
        scattered = [Sample(space, [_random_value(p, random) for p in space.parameters]) for _ in range(RANDOM_SAMPLES)]
        pending: deque[tuple[Conditions, list[Sample]]] = deque([({}, scattered)])
        while pending:
            budget.report(f"{len(self.conditions):,} cases")
            region, inside = pending.pop()
            if (sample := inside[0] if inside else self.solver.sample(region)) is None:
                continue
            if len(self.conditions) >= limit:
                raise too_many_cases(limit)
            case = case_at(sample, run)
            for factor, signs in case.field.conditions.items():
                # The ranges are connected, so a polynomial without a zero in them has one sign.
                if not self._can_vanish(factor):
                    continue
                for other in sorted(region.get(factor, ANY_SIGN) - signs):
                    others = [point for point in inside if point.sign(factor) == other]
                    # Large regions go first: they need no z3, and a refusal is most often met in one of them.
                    (pending.append if others else pending.appendleft)((region | {factor: frozenset([other])}, others))
                region = region | {factor: region.get(factor, ANY_SIGN) & signs}
                inside = [point for point in inside if point.sign(factor) in signs]
            self.conditions[case] = region

    def branches(self, position: int) -> Branches:
        """One result by cases, with conditions as short as a greedy search finds.

        Each case takes the formula of a *source*, a case whose formula is shown to be right there too. Each source is
        one branch. The first branch that holds counts, so its condition must cover its own cases, and keep out only
        those of later branches in which its formula may be wrong.
        """
        remaining = sorted(self.conditions, key=self._equations)
        is_right = cache(lambda source, case: self._is_right(source, case, position))
        # For each case, the most generic one whose formula is right there.
        sources: dict[Case, Case] = {}
        for case in checked(remaining):
            sources[case] = next((each for each in dict.fromkeys(sources.values()) if is_right(each, case)), case)
        sizes = Counter(sources.values())
        branches: Branches = []
        *firsts, last = sorted(sizes, key=lambda source: (-self._equations(source), sizes[source]))
        for source in firsts:
            wrong = [case for case in remaining if not is_right(source, case)]
            terms: list[Conditions] = []
            for case in checked(remaining):
                if sources[case] is source and not self._is_covered(case, terms):
                    wider = self._widened(case, wrong)
                    terms = [*(term for term in terms if not _implies(term, wider)), wider]
            remaining = [case for case in remaining if sources[case] is not source]
            condition = sympy.Or(*(sympy.And(*(self._relation(*item) for item in term.items())) for term in terms))
            branches.append((source.expressions[position], condition))
        return [*branches, (last.expressions[position], sympy.true)]

    def _equations(self, case: Case) -> int:
        return sum(signs == _ZERO for signs in self.conditions[case].values())

    def _is_right(self, source: Case, case: Case, position: int) -> bool:
        """Whether the formula of the source is shown to be defined and right throughout a case."""
        if source.expressions[position] == case.expressions[position]:
            return True
        results = (source.results[position], case.results[position])
        if any(isinstance(result, sympy.Basic) for result in results) or not case.agrees_at_sample(source, position):
            return False
        (top, bottom), (own_top, own_bottom) = map(self._quotient, results)
        difference = top * own_bottom - own_top * bottom
        conditions = self.conditions[case]
        poles = [factor for factor, _ in self.space.factorization(bottom).powers if self._can_vanish(factor)]
        faults = [self.solver.atom(factor, _ZERO) for factor in poles if 0 in conditions.get(factor, _ZERO)]
        if not any(signs == _ZERO and (difference % f.polynomial).is_zero() for f, signs in conditions.items()):
            faults.append(self.solver.term(difference) != 0)
        return not faults or not self.solver.may_hold(conditions, self.solver.any_of(faults))

    def _quotient(self, number: Any) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        if isinstance(number, Element):
            return number.top, number.bottom
        return self.space.context.constant(to_flint(mpq(number))), self.space.context.constant(1)

    def _is_covered(self, case: Case, terms: Sequence[Conditions]) -> bool:
        own = self.conditions[case]
        near = [term for term in terms if case.field.sample.meets(term)]
        if any(_implies(own, term) for term in near):
            return True
        return bool(near) and not self.solver.may_hold(own, self.solver.none_of(map(self.solver.all_of, near)))

    def _widened(self, case: Case, wrong: Sequence[Case]) -> Conditions:
        """A few consequences of the case's conditions that keep out all the wrong cases, chosen greedily."""
        own = self.conditions[case]
        weak = [(factor, signs | _ZERO) for factor, signs in own.items() if signs not in (_ZERO, NONZERO)]
        atoms = sorted([*weak, *own.items()], key=lambda atom: (atom[0].polynomial.total_degree(), -len(atom[1])))
        chosen: Conditions = {}
        points = [other.field.sample for other in wrong]
        while points:
            factor, signs = min(atoms, key=lambda atom: sum(point.sign(atom[0]) in atom[1] for point in points))
            chosen[factor] = signs & chosen.get(factor, ANY_SIGN)
            points = [point for point in points if point.sign(factor) in signs]
        for other in map(self.conditions.__getitem__, checked(wrong)):
            both = other | {factor: signs & other.get(factor, ANY_SIGN) for factor, signs in chosen.items()}
            if all(both.values()) and self.solver.may_hold(both):
                factor, signs = next(atom for atom in atoms if not atom[1] & other.get(atom[0], ANY_SIGN))
                chosen[factor] = signs & chosen.get(factor, ANY_SIGN)
        return chosen

    def _relation(self, factor: Irreducible, signs: frozenset[int]) -> sympy.Basic:
        """The condition, with the positive terms on the left and the others on the right."""
        terms = sympy.Add.make_args(self.space.expression(factor.polynomial, self.space.generator))
        left = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        right = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
        return sympy.Rel(left, right, RELATIONS[signs].__name__, evaluate=False)


def _implies(first: Conditions, second: Conditions) -> bool:
    """Whether the first conditions include the second, or stricter ones."""
    return all(factor in first and first[factor] <= signs for factor, signs in second.items())


def _random_value(symbol: Parameter, random: Random) -> RealRoot:
    share = mpq(random.randrange(1, SAMPLE_PRIME), SAMPLE_PRIME)
    low, high = (rational(end) if end.is_finite else None for end in (symbol.low, symbol.high))
    if low is not None and high is not None:
        return RealRoot.of_rational(low + share * (high - low))
    distance = share / (1 - share)
    if low is None and high is None:
        return RealRoot.of_rational(distance - 1 / distance)
    return RealRoot.of_rational(high - distance if low is None else low + distance)
