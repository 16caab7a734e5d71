"""One question about a function that holds a depth, in the field of one case. The answers are SymPy expressions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import sympy

from exactcomp.circuit import AffineForm, Circuit, constant_form, variable
from exactcomp.core.arithmetic import absolute_value
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.iteration import depth_symbols, factor_uses, iterates_in
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Pair
from exactcomp.engines.line.simplifier import LineSimplifier, is_continuous_as_written, without_sums
from exactcomp.engines.parametric.lowering import circuit_of
from exactcomp.engines.parametric.task import FieldTask
from exactcomp.engines.transfer import sums
from exactcomp.engines.transfer.closed_forms import closed_form, condition, value_at
from exactcomp.engines.transfer.closure import NotClosedError, first_closed
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.recurrences import Recurrence, largest, positive
from exactcomp.engines.transfer.schedule import System, integrand
from exactcomp.engines.transfer.stable_kinks import without_stable_kinks
from exactcomp.engines.transfer.stages import Layout, Staging, split_count
from exactcomp.engines.transfer.tuning import EARLY_STEPS, MAX_WALKED_FACTORS


class DepthTask(FieldTask):
    """It also answers "norm" (squared for "2") and "is_zero", whose closed forms need sequences to be compared."""

    def ask(self, question: str, *arguments: Any) -> Any:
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

    def _solve(self, solve: Callable[[System], Sequence[Recurrence]]) -> Sequence[Recurrence]:
        """Some sequences, from the first way of laying out the stages that closes."""

        def system(layout: Layout, early: int = 0) -> System:
            staging = Staging(self.dag, self.depth, layout, early)
            first, *others = staging.dags
            circuits = [replace(self, dag=first).circuit, *map(self._circuit, others)]
            return staging.system(circuits, self.box[0], self.field.number)

        def as_written(layout: Layout) -> Sequence[Recurrence]:
            return solve(system(layout))

        def when_stable(layout: Layout, early: int = 0) -> Sequence[Recurrence]:
            tails = solve(without_stable_kinks(system(layout, early), self.budget))
            heads = [solve(system("no loop", n)) for n in range(early)]
            return [tail.after([head[index](0) for head in heads]) for index, tail in enumerate(tails)]

        attempts = [partial(as_written, "side by side"), partial(when_stable, "side by side")]
        attempts.append(partial(when_stable, "loop last"))
        if not self.field.space.parameters:
            attempts.append(partial(when_stable, "loop last", EARLY_STEPS))
        return first_closed([*attempts, *(partial(as_written, layout) for layout in self._layouts)])

    @cached_property
    def _layouts(self) -> list[Layout]:
        """Those of the last resorts that apply."""
        iterates = iterates_in(self.dag)
        layouts: list[Layout] = []
        if any(split_count(each.count, self.depth)[0] > 1 for each in iterates):
            layouts.append("in turn")
        if self.depth.is_Integer and factor_uses(self.dag) <= MAX_WALKED_FACTORS:
            layouts.append("written out")
        return layouts

    def _circuit(self, dag: Dag) -> Circuit:
        if dag.is_symbolic or dag.algebraic_numbers or dag.program.holes:
            return circuit_of(dag, self.field)
        # This builder sees that relu(s) − relu(−s) is s, which is how a network passes on a running sum.
        return LineSimplifier(dag.input_size).circuit_of(dag.program)

    def _written(self, sequence: Recurrence) -> sympy.Expr:
        return value_at(sequence, int(self.depth)) if self.depth.is_Integer else closed_form(sequence, self.depth)

    def _integrals(self, pairs: Sequence[Pair]) -> list[sympy.Expr]:
        return list(map(self._written, self._totals(pairs)))

    def _totals(self, pairs: Sequence[Pair]) -> Sequence[Recurrence]:
        def together(system: System) -> Sequence[Recurrence]:
            return sums.integrals(system, list(map(integrand, pairs)), self.budget)

        def term_by_term(system: System) -> list[Recurrence]:
            return [self._by_terms(system, pair) for pair in pairs]

        # Unrelated iterates do not close together, though each may do so alone.
        ways = [together, term_by_term] if len(iterates_in(self.dag)) > 1 or len(pairs) > 1 else [together]
        return first_closed([partial(self._solve, way) for way in ways])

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
            if not 1 - jumps:
                return [jumps, jumps]
            # In the maximum norm the outputs go one by one, as unrelated iterates do not close together.
            parts = [system.with_outputs([form]) for form in system.outputs] if norm == "inf" else [system]
            return [jumps, largest([greatest(part, norm, self.budget) for part in parts])]

        jumps, steepest = self._solve(solve)
        return sympy.Piecewise((sympy.oo, condition(jumps.signs, self.depth)), (self._written(steepest), True))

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
        return first_closed([self._where_zero, self._never_zero])

    def _never_zero(self) -> sympy.Basic:
        """Iterates that do not close together are still different if their integrals are."""
        for total in self._totals([(index, None) for index in range(self.dag.output_size)]):
            if not 1 - total.signs.where(bool):
                return sympy.false
        raise NotClosedError("the integrals do not tell the functions apart")

    def _where_zero(self) -> sympy.Basic:
        size = self._squares()
        if self.depth.is_Integer:
            return sympy.Eq(self._written(size), 0)
        if not size.has_known_signs:
            size = self._sup_norm()
        return condition((1 - positive(size)).signs, self.depth)
