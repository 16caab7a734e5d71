"""What every measure does first: check the arguments, lower the functions and pick the engine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, BoxLike, Point, as_box
from exactcomp.core.budget import Budget, Exhausted, overtime
from exactcomp.core.composition import Composition, common_names, require_composition
from exactcomp.core.errors import InputError, LimitError, NotExactError
from exactcomp.core.interpreters import UNCOVERED, UNCOVERED_HINT
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, scaled, to_sympy
from exactcomp.core.program import Affine, Builder, Lookup, Program
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.definedness import require_defined

# What can be said of a function of which nothing is known.
ANY_NUMBER = Bounds(-sympy.oo, sympy.oo)
ANY_SIZE = Bounds(sympy.S.Zero, sympy.oo)


class BoundsEngine(Protocol):
    """The questions that are answered by bounds. `maximum` takes a program with one output."""

    def maximum(self, program: Program, box: Box, budget: Budget) -> Bounds: ...
    def lipschitz(self, program: Program, box: Box, norm: str, budget: Budget) -> Bounds: ...


class ExactEngine(BoundsEngine, Protocol):
    """An engine for piecewise-linear programs. It raises `NotExactError` if an output needs anything else."""

    def integrals(
        self, program: Program, box: Box, pairs: Sequence[tuple[int, int | None]], budget: Budget
    ) -> list[mpq]:
        """For each pair the integral of the product of two outputs; None stands for the constant 1."""

    def count_pieces(self, program: Program, box: Box, budget: Budget) -> int: ...
    def pieces(self, program: Program, box: Box, budget: Budget) -> Any: ...
    def nonzero_point(self, program: Program, box: Box, budget: Budget) -> Point | None:
        """A point with a nonzero output, off every kink; None if all outputs are 0 almost everywhere."""


@dataclass(frozen=True)
class Task:
    """Functions lowered side by side, without their scales, on the inputs that the user's box leaves free."""

    program: Program
    box: Box
    whole_box: Box

    @property
    def engine(self) -> ExactEngine:
        return import_module("exactcomp.engines.line" if len(self.box) == 1 else "exactcomp.engines.cells")

    def bounded(self, question: Callable[[BoundsEngine], Bounds]) -> Bounds:
        """The answer for a function that is not piecewise linear."""
        if len(self.box) == 1:
            with suppress(NotExactError, LimitError):
                return question(import_module("exactcomp.engines.line.curved"))
        return question(import_module("exactcomp.engines.enclosure"))

    def combined(self, rows: Sequence[dict[int, mpq]]) -> "Task":
        """The task for linear combinations of the outputs."""
        last = AffineMap.from_rows(len(self.program.outputs), rows, [ZERO] * len(rows))
        return replace(self, program=self.program.then(last))

    def maximum(self, budget: Budget) -> Bounds:
        def search() -> Bounds:
            try:
                return self.engine.maximum(self.program, self.box, budget)
            except NotExactError:
                return self.bounded(lambda engine: engine.maximum(self.program, self.box, budget))

        return _in_time(search, lambda rough: rough.maximum(self.program, self.box), ANY_NUMBER, budget)

    def lipschitz(self, norm: str, budget: Budget) -> tuple[Bounds, bool]:
        """The bounds, and whether the function is piecewise linear, so that a certificate can prove them."""
        is_linear = all(isinstance(step, Affine | Lookup) for step in self.program.steps)

        def search() -> Bounds:
            nonlocal is_linear
            try:
                bounds = self.engine.lipschitz(self.program, self.box, norm, budget)
            except NotExactError:
                is_linear = False
                return self.bounded(lambda engine: engine.lipschitz(self.program, self.box, norm, budget))
            is_linear = True
            return bounds

        bounds = _in_time(search, lambda rough: rough.lipschitz(self.program, self.box, norm), ANY_SIZE, budget)
        return bounds, is_linear

    def whole_point(self, point: Sequence[Any]) -> tuple[sympy.Expr, ...]:
        """An engine's point with the held inputs put back."""
        free = iter(point)
        return tuple(to_sympy(low if low == high else next(free)) for low, high in self.whole_box)

    def result(self, bounds: Bounds, multiplier: sympy.Expr) -> Bounds:
        """An engine's bounds times a nonzero number, as the user gets them."""
        ends = (scaled(multiplier, bounds.lower), scaled(multiplier, bounds.upper))
        lower, upper = ends if sign(multiplier) > 0 else ends[::-1]
        witness = None if bounds.witness is None else self.whole_point(bounds.witness)
        return replace(bounds, lower=lower, upper=upper, witness=witness)


def _in_time(
    search: Callable[[], Bounds], one_pass: Callable[[ModuleType], Bounds], unknown: Bounds, budget: Budget
) -> Bounds:
    """The bounds of a search. One pass in float intervals supplies those that it had no time or memory to find."""

    def rough() -> Bounds:
        with overtime():
            return one_pass(import_module("exactcomp.engines.enclosure.rough"))
        return unknown

    try:
        found = search()
    except Exhausted:
        return rough()  # here, as freeing what the search has built may take the rest of the time
    if found.upper is sympy.oo and not found.is_exact and budget.expired:
        return replace(found, upper=rough().upper)
    return found


def prepare(functions: dict[str, Composition], box: BoxLike, budget: Budget) -> Task:
    """The task for the functions, given by argument name. Without a box, that of the first one's file is taken."""
    require_comparable(functions)
    first, *others = functions.values()
    whole_box = as_box(first.box if box is None else box, first.input_size)
    for F in functions.values():
        require_within_limits(F, whole_box)
    if others:
        builder = Builder(first.input_size)
        program = builder.finish([value for F in functions.values() for value in F.dag.emit(builder, builder.inputs)])
    else:
        program = first.program
    task = Task(*program.restricted(whole_box), whole_box)
    require_defined(task.program, task.box, budget)
    if program.holes:
        _require_covered(task, budget)
    return task


def require_comparable(functions: dict[str, Composition]) -> None:
    """Raise unless the functions have the same variables and the same sizes."""
    (first_name, first), *others = ((name, require_composition(F, name)) for name, F in functions.items())
    for name, other in others:
        if (other.input_size, other.output_size) != (first.input_size, first.output_size):
            raise InputError(
                f"{first_name} maps {first.input_size} input(s) to {first.output_size} output(s) and {name} maps "
                f"{other.input_size} to {other.output_size}; expected the same sizes"
            )
    common_names(functions.values())


def _require_covered(task: Task, budget: Budget) -> None:
    holes = task.program.holes
    uncovered = replace(task, program=task.program.selecting(holes)).combined([dict.fromkeys(range(len(holes)), ONE)])
    bounds = uncovered.maximum(budget)
    if bounds.lower > 0:
        point = ", ".join(map(short_text, task.whole_point(bounds.witness or ())))
        raise InputError(f"{UNCOVERED} part of the box, near ({point}); {UNCOVERED_HINT}")
    if bounds.upper > 0 and budget.expired:
        raise LimitError(f"{budget.out_of_time()} before a Piecewise was shown to cover the box; {UNCOVERED_HINT}")
    if bounds.upper > 0:
        raise InputError(f"cannot show that the branches of a Piecewise cover the box; {UNCOVERED_HINT}")
