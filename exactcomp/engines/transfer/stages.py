"""From a DAG with iterates to a `System`: the iterates that do not depend on each other become one loop.

The loops are run n = k − 1 times. So a count a·k + b is a loop of a steps at a time, and then a + b more steps.

Each application of a factor, a *use*, gets a number, which also names its value, and the earliest stage that its
sources allow. Even stages are run once, and odd ones are loops. A *weight* is k or a power rᵏ in a formula. It becomes
a further input of the last stage, so whatever reads one has the stage `_LATE` until the last is known.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import sympy

from exactcomp.circuit import Circuit
from exactcomp.core.arithmetic import selection
from exactcomp.core.budget import checked
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import LimitError
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.templates import with_values
from exactcomp.core.iteration import MAX_WRITTEN_OUT, Iterate, depth_symbols, iterates_in, repeated
from exactcomp.core.layering import identity
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.schedule import CircuitStage, System, Weight

Layout = Literal["side by side", "loop last", "no loop", "in turn", "written out"]


class _Application(NamedTuple):
    """A factor applied to earlier values, once or as a loop, in the stage of the given number."""

    factor: Factor
    sources: tuple[int, ...]
    stage: int


# The value that stands for all the weights, which only the last stage reads.
_WEIGHTS = -1
_LATE = 2**30


class Staging:
    """The stages of a DAG whose depth is a symbol or a whole number.

    A count 2·k makes one loop if the `layout` is "side by side". "In turn" it makes two, the first of which an iterate
    with the count k can share. With the "loop last", the other steps come first, and its kinks may then be stable. The
    first rounds of the loop can be made `early` too, and then n counts the others; with "no loop" there are no others.
    Whole counts can also be "written out", which needs no segments to close.
    """

    def __init__(self, dag: Dag, depth: sympy.Expr, layout: Layout = "side by side", early: int = 0) -> None:
        self.depth = depth
        self.layout = layout
        self.early = early
        self.weights: dict[sympy.Expr, sympy.Symbol] = {}
        self._uses = [_Application(identity(dag.input_size), (), 0)]
        self._numbers: dict[object, int] = {}
        result = self._apply(dag, (0,))
        last = max(2, *(use.stage + use.stage % 2 for use in self._uses if use.stage != _LATE))
        self._uses = [
            _Application(self._with_weights(factor) if _WEIGHTS in sources else factor, sources, min(stage, last))
            for factor, sources, stage in self._uses
        ]
        self.dags = self._cut(result, last)

    def system(
        self, circuits: Sequence[Circuit], interval: tuple[Scalar, Scalar], number: Callable[[sympy.Expr], Scalar]
    ) -> System:
        """The system, given the circuit of each of the `dags` and the way into the field."""
        stages = [CircuitStage(circuit, bool(index % 2)) for index, circuit in enumerate(circuits)]
        weights = [
            Weight(ONE + self.early, ONE, ONE)
            if key == 1
            else Weight(number(key) ** (1 + self.early), number(key), ZERO)
            for key in self.weights
        ]
        return System(stages, interval, weights)

    def _apply(self, factor: Factor, sources: tuple[int, ...]) -> tuple[int, ...]:
        if not iterates_in(factor) and self.depth not in factor.free_symbols:
            return self._use(factor, sources)
        if isinstance(factor, Dag):
            return factor.run(sources, self._apply, lambda parts: sum(parts, ()))
        if isinstance(factor, Iterate):
            return self._iterate(factor, sources)
        if isinstance(factor, Parallel):
            picks = [(part, selection(factor.arity, use)) for part, uses in factor.parts for use in uses.tolist()]
            return tuple(value for part, pick in picks for value in self._apply(part, self._use(pick, sources)))
        if not isinstance(factor, Formula):
            raise LimitError(f"{self.depth} stands among the knots or weights of a factor; choose a depth with F.subs")
        self._weighted_expressions(factor)
        return self._use(factor, (*sources, _WEIGHTS))

    def _iterate(self, factor: Iterate, sources: tuple[int, ...]) -> tuple[int, ...]:
        if self.layout == "written out":
            return self._apply(repeated(factor.body, int(factor.count)), sources)
        if depth_symbols(factor.body) or iterates_in(factor.body):
            raise LimitError("the function that is iterated holds a depth itself; choose a depth with F.subs")
        stride, rest = split_count(factor.count, self.depth)
        if max(stride, rest) > MAX_WRITTEN_OUT:
            raise LimitError(
                f"the depth {factor.count} is too far from {self.depth}: iterates in one function must have depths "
                f"a·k + b for one k, with a and b at most {MAX_WRITTEN_OUT:,}"
            )
        steps = [(factor.body, False)] * (rest + stride * self.early)
        if self.layout == "in turn":
            loops = [(factor.body, True)] * stride
        else:
            loops = [(repeated(factor.body, stride), True)] if stride and self.layout != "no loop" else []
        for body, is_loop in checked(steps + loops if self.layout == "loop last" else loops + steps, 64):
            sources = self._use(body, sources, is_loop=is_loop)
        return sources

    def _use(self, factor: Factor, sources: tuple[int, ...], *, is_loop: bool = False) -> tuple[int, ...]:
        """The value of a new use, unless there is an equal one. It goes into the earliest stage that it can."""
        stages = [_LATE if source == _WEIGHTS else self._uses[source].stage for source in sources]
        stage = max(each + each % 2 for each in stages) + is_loop
        if stage > _LATE:
            raise LimitError("a multiplier that holds the depth comes before an iterate; choose a depth with F.subs")
        key = (factor.nodes if isinstance(factor, Dag) else factor, sources, is_loop)
        if key not in self._numbers:
            self._numbers[key] = len(self._uses)
            self._uses.append(_Application(factor, sources, stage))
        return (self._numbers[key],)

    def _weighted_expressions(self, formula: Formula) -> list[sympy.Expr]:
        """The formulas with a symbol for each power rᵏ, and one for k itself. Their key in `weights` is r, or 1."""
        k = self.depth
        values = {}
        for power in {power for each in formula.expressions for power in each.atoms(sympy.Pow) if power.exp.has(k)}:
            exponent = sympy.expand(power.exp.doit())
            ratio = power.base.doit() ** exponent.coeff(k)
            rest = exponent.subs(k, 0)
            if ratio.has(k, *formula.symbols) or exponent != exponent.coeff(k) * k + rest or ratio == 1:
                raise LimitError(_OTHER_WEIGHT.format(power))
            values[power] = power.base.doit() ** rest * self.weights.setdefault(ratio, sympy.Dummy())
        with sympy.evaluate(False):
            expressions = [each.xreplace(values) for each in formula.expressions]
        if any(each.has(k) for each in expressions):
            for part in {part for each in expressions for part in each.atoms(sympy.Pow, sympy.Function)}:
                if part.free_symbols == {k} and not part.is_polynomial(k):
                    raise LimitError(_OTHER_WEIGHT.format(part))
            expressions = with_values(expressions, {k: self.weights.setdefault(sympy.S.One, sympy.Dummy())})
        return expressions

    def _with_weights(self, formula: Factor) -> Formula:
        assert isinstance(formula, Formula)
        return Formula(tuple(self._weighted_expressions(formula)), (*formula.symbols, *self.weights.values()))

    def _cut(self, result: tuple[int, ...], last: int) -> list[Dag]:
        """A DAG for each stage. It passes on all the values that a later one reads."""
        uses = self._uses
        dags = []
        after = list(result)
        for stage in reversed(range(last + 1)):
            own = [number for number, use in enumerate(uses) if number and use.stage == stage]
            if stage % 2:
                # A loop's inputs are laid out as its outputs: each iterate starts from the values of its sources.
                parts = [uses[number].factor if number in own else identity(self._size(number)) for number in after]
                dags.append(_side_by_side(parts))
                after = [source for number in after for source in (uses[number].sources if number in own else [number])]
                continue
            read = {source for number in own for source in uses[number].sources}
            before = sorted((read | set(after)) - {*own, _WEIGHTS}) if stage else [0]
            weights = [_WEIGHTS] if stage == last and self.weights else []
            dags.append(self._dag([*before, *weights], own, after))
            after = before
        return dags[::-1]

    def _size(self, value: int) -> int:
        return len(self.weights) if value == _WEIGHTS else self._uses[value].factor.output_size

    def _dag(self, inputs: Sequence[int], own: Sequence[int], outputs: Sequence[int]) -> Dag:
        width = sum(map(self._size, inputs))
        nodes: list[DagNode] = []
        positions = {}
        first = 0
        for value in inputs:
            nodes.append(DagNode(selection(width, range(first, first := first + self._size(value))), (len(nodes) + 1,)))
            positions[value] = len(nodes)
        gather = _Application(identity(sum(map(self._size, outputs))), tuple(outputs), 0)
        for value, use in [*((number, self._uses[number]) for number in own), (len(self._uses), gather)]:
            nodes.append(DagNode(use.factor, tuple([len(nodes) + 1 - positions[source] for source in use.sources])))
            positions[value] = len(nodes)
        return Dag(width, tuple(nodes))


_OTHER_WEIGHT = (
    "{} may multiply the whole function, but inside it a depth k may stand only in polynomials and powers rᵏ; "
    "for F/k - 1, write (F - k)/k"
)


def split_count(count: sympy.Expr, depth: sympy.Expr) -> tuple[int, int]:
    """The count as stride·(depth − 1) + rest."""
    if depth.is_Integer:
        return divmod(int(count), int(depth) - 1)
    return int(count.coeff(depth)), int(count.subs(depth, 1))


def _side_by_side(factors: Sequence[Factor]) -> Dag:
    parts = []
    width = 0
    for factor in factors:
        parts.append((factor, np.arange(width, width := width + factor.input_size)[None]))
    return Dag(width, (DagNode(Parallel(width, tuple(parts))),))
