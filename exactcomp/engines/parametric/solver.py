"""Sign conditions on the parameters as problems for z3, which decides them over the real numbers."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import z3
from flint import fmpq_mpoly, fmpq_poly
from gmpy2 import mpq

from exactcomp.core.budget import CLOCK, Budget, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import to_flint
from exactcomp.core.polynomials import in_variable
from exactcomp.engines.parametric.algebraic import Enclosure, RealRoot, root_within
from exactcomp.engines.parametric.space import Conditions, Irreducible, Sample, Space
from exactcomp.engines.parametric.tuning import ATTEMPT_SECONDS, FIRST_BITS, MAX_DOUBTS, QUICK_SECONDS

RELATIONS: dict[frozenset[int], Callable[[Any, Any], Any]] = {
    frozenset([-1]): operator.lt,
    frozenset([-1, 0]): operator.le,
    frozenset([0]): operator.eq,
    frozenset([-1, 1]): operator.ne,
    frozenset([0, 1]): operator.ge,
    frozenset([1]): operator.gt,
}


class RangeSolver:
    """Finds values of the parameters, within their ranges, that satisfy a formula."""

    def __init__(self, space: Space, budget: Budget) -> None:
        self.space = space
        self.budget = budget
        # A context of its own, as measures may run in threads.
        self.context = z3.Context()
        self.variables = [z3.Real(name, self.context) for name in space.context.names()]
        self._atoms: dict[tuple[Irreducible, frozenset[int]], Any] = {}
        self._terms: dict[Irreducible, Any] = {}
        self._doubts = 0
        self._ranges = []
        for symbol, variable in zip(space.parameters, self.variables[1:], strict=True):
            ends = ((symbol.low, operator.gt), (symbol.high, operator.lt))
            self._ranges += [relation(variable, self._number(end)) for end, relation in ends if end.is_finite]
        if not space.base.is_rational:
            low, high = map(self._number, space.base.generator.enclosure(FIRST_BITS))
            theta = self.variables[0]
            self._ranges += [self.term(in_variable(space.base.modulus, space.theta)) == 0, low <= theta, theta <= high]

    def _number(self, value: object) -> Any:
        return z3.RealVal(str(value), self.context)

    def term(self, polynomial: fmpq_mpoly) -> Any:
        products = [
            z3.Product(
                [self._number(weight), *(v for v, n in zip(self.variables, powers, strict=True) for _ in range(n))]
            )
            for powers, weight in polynomial.terms()
        ]
        return z3.Sum([self._number(0), *products])

    def atom(self, factor: Irreducible, signs: frozenset[int]) -> Any:
        if (factor, signs) not in self._atoms:
            if factor not in self._terms:
                self._terms[factor] = self.term(factor.polynomial)
            self._atoms[factor, signs] = RELATIONS[signs](self._terms[factor], 0)
        return self._atoms[factor, signs]

    def all_of(self, conditions: Conditions) -> Any:
        return z3.And(*(self.atom(*item) for item in conditions.items()), self.context)

    def any_of(self, formulas: Iterable[Any]) -> Any:
        return z3.Or(*formulas, self.context)

    def none_of(self, formulas: Iterable[Any]) -> Any:
        return z3.Not(self.any_of(formulas))

    def may_hold(self, conditions: Conditions, *formulas: Any) -> bool:
        """False only if z3 shows at once that no values satisfy it all. It serves to shorten, so doubt does no harm."""
        return bool(self._quick_verdict(conditions, formulas) != z3.unsat)

    def can_hold(self, conditions: Conditions, *formulas: Any) -> bool:
        """True only if z3 finds at once values that satisfy it all."""
        return bool(self._quick_verdict(conditions, formulas) == z3.sat)

    def _quick_verdict(self, conditions: Conditions, formulas: Iterable[Any]) -> Any:
        if self._doubts >= MAX_DOUBTS:
            return z3.unknown
        verdict = self._solver(conditions, formulas, QUICK_SECONDS, 0).check()
        self._doubts += verdict == z3.unknown
        return verdict

    def sample(self, conditions: Conditions) -> Sample | None:
        """Values that satisfy the conditions, or None if there are none."""
        # The time depends wildly on the order of the variables, so short attempts with other orders come first.
        for seed, seconds in enumerate(ATTEMPT_SECONDS):
            solver = self._solver(conditions, (), seconds, seed)
            if (verdict := solver.check()) == z3.unsat:
                return None
            if verdict == z3.sat:
                values = (solver.model().eval(variable, model_completion=True) for variable in self.variables[1:])
                return Sample(self.space, list(map(_root, values)))
            # For p ≥ 0, z3 may try a root of p of a high degree and stall, though it settles p > 0 and p = 0 at once.
            if loose := [factor for factor, signs in conditions.items() if len(signs) > 1 and 0 in signs]:
                factor = max(loose, key=lambda each: each.polynomial.total_degree())
                parts = (conditions | {factor: signs} for signs in (conditions[factor] - {0}, frozenset([0])))
                return next(filter(None, map(self.sample, parts)), None)
        raise LimitError("z3 could not settle the cases of the parameters; fix one of them with F.subs")

    def _solver(self, conditions: Conditions, formulas: Iterable[Any], seconds: float, seed: int) -> Any:
        checkpoint()
        if self.budget.expired:
            raise LimitError(self.budget.out_of_time())
        solver = z3.With(z3.Tactic("qfnra-nlsat", self.context), seed=seed, shuffle_vars=seed > 0).solver()
        solver.set("timeout", max(1, round(1000 * min(seconds, self.budget.deadline - CLOCK.now()))))
        solver.add(*self._ranges, self.all_of(conditions), *formulas)
        return solver


def _root(value: Any) -> RealRoot:
    if z3.is_rational_value(value):
        return RealRoot.of_rational(mpq(value.as_string()))

    def enclosure_at(bits: int) -> Enclosure:
        middle = mpq(value.approx(bits).as_string())
        radius = mpq(1, 10**bits)
        return middle - radius, middle + radius

    return root_within(fmpq_poly([to_flint(mpq(entry.as_string())) for entry in value.poly()]), enclosure_at)
