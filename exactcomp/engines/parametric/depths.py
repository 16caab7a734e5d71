"""One question about a function with a symbolic or very great depth, in the field of one case.

`engines.transfer` answers with a linear recurrence in the depth, provided that the segments *close*: only finitely many
occur. That depends on how the iterates are laid out as loops, so several *plans* are tried in turn. The first
recurrence found is written as a SymPy expression, or evaluated at the depth.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

import sympy

from exactcomp.circuit import AffineForm, constant_form, variable
from exactcomp.core.arithmetic import absolute_value
from exactcomp.core.dag import DagNode
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.iteration import MAX_WRITTEN_OUT, depth_symbols, factor_uses, iterates_in
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Pair
from exactcomp.engines.line.outcome import required
from exactcomp.engines.line.simplifier import LineSimplifier, is_continuous_as_written, without_sums
from exactcomp.engines.parametric.lowering import FieldCircuitBuilder
from exactcomp.engines.parametric.task import FieldTask
from exactcomp.engines.transfer import sums
from exactcomp.engines.transfer.closed_forms import closed_form, condition, value_at
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.recurrences import Recurrence, Unsolved, largest, positive, unsolved_in
from exactcomp.engines.transfer.schedule import System, integrand
from exactcomp.engines.transfer.stable_kinks import without_stable_kinks
from exactcomp.engines.transfer.stages import Layout, Staging, split_count
from exactcomp.engines.transfer.tuning import EARLY_STEPS, MAX_WALKED_FACTORS

# Some sequences of a system. If one is `Unsolved`, the others may be missing.
Method = Callable[[System], Sequence[Recurrence]]
_UNCOVERED = Unsolved("inexact", "cannot show that the branches of a Piecewise cover all points; end it with True")


class _Plan(NamedTuple):
    """A system for the function: see `Staging` for the `layout` and the `early` steps."""

    layout: Layout
    removes_stable_kinks: bool = False
    early: int = 0


class DepthTask(FieldTask):
    """A task for a function with iterates. The method `_q` answers the question "q".

    It also answers "norm" (squared for "2") and "is_zero", whose closed forms need sequences to be compared.
    """

    def attempt(self, question: str, *arguments: Any) -> Any:
        if len(self.box) > 1:
            raise NotExactError("a depth as a symbol needs one free input; hold the others, or choose it with F.subs")
        return getattr(self, f"_{question}")(*arguments)

    @cached_property
    def depth(self) -> sympy.Expr:
        """The symbol, or else the least whole count."""
        symbols = sorted(depth_symbols(self.dag), key=str)
        if len(symbols) > 1:
            raise LimitError(f"the function holds the depths {symbols[0]} and {symbols[1]}; choose one with F.subs")
        if symbols and not symbols[0].is_positive:
            raise LimitError(f"{symbols[0]} is inside the function, so it must be a positive integer symbol")
        return symbols[0] if symbols else min(each.count for each in iterates_in(self.dag))

    def _plans(self, methods: Sequence[Method]) -> Iterator[tuple[_Plan, Method]]:
        """The plans that fit the iterates, best first. Only a walk can tell whether the segments of one close."""
        counts = [split_count(each.count, self.depth) for each in iterates_in(self.dag)]
        plans = [_Plan("side by side"), _Plan("side by side", True), _Plan("loop last", True)]
        if not self.field.space.parameters:
            plans.append(_Plan("loop last", True, EARLY_STEPS))
        if any(stride > 1 for stride, _ in counts):
            plans.append(_Plan("in turn"))
        is_short = self.depth.is_Integer and factor_uses(self.dag) <= MAX_WALKED_FACTORS
        if not is_short or max(map(max, counts)) <= MAX_WRITTEN_OUT:
            yield from ((plan, method) for method in methods for plan in plans)
        if is_short:
            yield from ((_Plan("written out"), method) for method in methods)

    def _solve(self, *methods: Method) -> Sequence[Recurrence]:
        """The sequences of the first plan that has them all. If none has, the reason is that of the first plan."""
        failures = []
        for plan, method in self._plans(methods):
            recorded = dict(self.field.conditions)
            if (failure := unsolved_in(found := self._by_plan(plan, method))) is None:
                return found
            failures.append(failure)
            # No answer rests on the comparisons of this plan, so they make no cases.
            self.field.conditions = recorded
        return failures[:1]

    def _by_plan(self, plan: _Plan, method: Method) -> Sequence[Recurrence]:
        def solved(layout: Layout, early: int, removes_stable_kinks: bool) -> Sequence[Recurrence]:
            system = self._system(Staging(self.dag, self.depth, layout, early))
            if removes_stable_kinks and isinstance(system, System):
                system = without_stable_kinks(system, self.budget)
            return [system] if isinstance(system, Unsolved) else method(system)

        tails = solved(plan.layout, plan.early, plan.removes_stable_kinks)
        if not plan.early or unsolved_in(tails):
            return tails
        # The recurrence starts after the early steps, so the depths before those are solved one by one.
        heads = [solved("no loop", n, False) for n in range(plan.early)]
        if failure := unsolved_in(chain(*heads)):
            return [failure]
        return [tail.after([head[index](0) for head in heads]) for index, tail in enumerate(tails)]

    def _system(self, staging: Staging) -> System | Unsolved:
        first, *others = staging.dags
        circuits = [replace(self, dag=first).circuit]
        for dag in others:
            if dag.is_symbolic or dag.algebraic_numbers or dag.program.holes:
                builder = FieldCircuitBuilder(dag.input_size, self.field)
                circuits.append(builder.finish(builder.forms_of(dag, builder.inputs)))
                if builder.holes:
                    return _UNCOVERED
            else:
                # This builder sees that relu(s) − relu(−s) is s, which is how a network passes on a running sum.
                circuits.append(LineSimplifier(dag.input_size).circuit_of(dag.program))
        return staging.system(circuits, self.box[0], self.field.number)

    def _written(self, sequence: Recurrence) -> sympy.Expr:
        known: Recurrence = required(sequence)
        return value_at(known, int(self.depth)) if self.depth.is_Integer else closed_form(known, self.depth)

    def _integrals(self, pairs: Sequence[Pair]) -> list[sympy.Expr]:
        return list(map(self._written, self._totals(pairs)))

    def _totals(self, pairs: Sequence[Pair]) -> Sequence[Recurrence]:
        def together(system: System) -> Sequence[Recurrence]:
            return sums.integrals(system, list(map(integrand, pairs)), self.budget)

        def term_by_term(system: System) -> list[Recurrence]:
            return [self._by_terms(system, pair) for pair in pairs]

        # Unrelated iterates do not close together, though each may do so alone.
        has_parts = len(iterates_in(self.dag)) > 1 or len(pairs) > 1
        return self._solve(together, term_by_term) if has_parts else self._solve(together)

    def _by_terms(self, system: System, pair: Pair) -> Recurrence:
        def terms(index: int | None) -> list[AffineForm]:
            form = constant_form(ONE) if index is None else system.outputs[index]
            form = without_sums(system.stages[-1].circuit, form)
            return [constant_form(form.constant), *(variable(node).scaled(weight) for node, weight in form.terms())]

        parts = (system.with_outputs(sides) for sides in product(*map(terms, pair)))
        return sum(
            (sums.integrals(part, [integrand((0, 1))], self.budget)[0] for part in parts), Recurrence.constant(ZERO)
        )

    def _peak(self, index: int, sign: int) -> Recurrence:
        def solve(system: System) -> list[Recurrence]:
            return [greatest(system.with_outputs([system.outputs[index].scaled(sign)]), None, self.budget)]

        return self._solve(solve)[0]

    def _maximum(self) -> sympy.Expr:
        return self._written(self._peak(0, 1))

    def _count_pieces(self) -> sympy.Expr:
        return self._written(1 + self._solve(lambda system: [sums.breakpoints(system, self.budget)])[0])

    def _lipschitz(self, norm: str) -> sympy.Expr:
        def solve(system: System) -> list[Recurrence]:
            is_continuous = all(is_continuous_as_written(stage.circuit) for stage in system.stages)
            jumps = (
                Recurrence.constant(ZERO) if is_continuous else sums.breakpoints(system, self.budget, only_jumps=True)
            )
            # A sequence is false if all its terms are 0, so `not 1 - jumps` says that there is a jump at every depth.
            if isinstance(jumps, Unsolved) or not 1 - jumps:
                return [jumps, jumps]
            # In the maximum norm the outputs go one by one, as unrelated iterates do not close together.
            parts = [system.with_outputs([form]) for form in system.outputs] if norm == "inf" else [system]
            return [jumps, largest([greatest(part, norm, self.budget) for part in parts])]

        jumps, *steepest = self._solve(solve)
        where_infinite = condition(required(jumps.signs), self.depth)
        return sympy.Piecewise((sympy.oo, where_infinite), (self._written(*steepest), True))

    def _norm(self, name: str) -> sympy.Expr:
        if name == "1":
            return self._written(self._integral_of_sizes())
        return self._written(self._squares() if name == "2" else self._sup_norm())

    def _squares(self) -> Recurrence:
        return sum(self._totals([(index, index) for index in range(self.dag.output_size)]), Recurrence.constant(ZERO))

    def _sup_norm(self) -> Recurrence:
        return largest([self._peak(index, sign) for index in range(self.dag.output_size) for sign in (1, -1)])

    def _integral_of_sizes(self) -> Recurrence:
        size = self.dag.output_size
        sizes = replace(self, dag=self.dag.followed_by([DagNode(absolute_value(size))]))
        return sum(sizes._totals([(index, None) for index in range(size)]), Recurrence.constant(ZERO))

    def _is_zero(self) -> sympy.Basic:
        size = self._squares()
        if self.depth.is_Integer and not isinstance(size, Unsolved):
            return sympy.Eq(self._written(size), 0)
        # Both norms vanish at the same depths, so the second serves where the signs of the first cannot be proved.
        signs = (1 - positive(size if size.has_known_signs else self._sup_norm())).signs
        if isinstance(signs, Unsolved):
            # Iterates that do not close together are still different if their integrals are.
            totals = self._totals([(index, None) for index in range(self.dag.output_size)])
            if any(not 1 - total.signs.where(bool) for total in totals):
                return sympy.false
        return condition(required(signs), self.depth)
