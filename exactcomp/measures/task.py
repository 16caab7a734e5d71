"""What every measure does first: check the arguments, lower the functions and fix the held inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.budget import Budget, Exhausted, overtime
from exactcomp.core.composition import Composition, common_names, require_composition
from exactcomp.core.domain import NEEDS_BOUNDED_DOMAIN, Domain, as_domain
from exactcomp.core.errors import InputError, LimitError, NotExactError
from exactcomp.core.interpreters import UNCOVERED, UNCOVERED_HINT
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, scaled, to_sympy
from exactcomp.core.program import Builder, Program
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.definedness import doubt_about_values
from exactcomp.measures.dispatch import Structure, answer, ask

# What can be said of a function of which nothing is known.
ANY_NUMBER = Bounds(-sympy.oo, sympy.oo)
ANY_SIZE = Bounds(sympy.S.Zero, sympy.oo)


@dataclass(frozen=True)
class Task:
    """Functions lowered side by side, without their scales, on the inputs that the user's box leaves free."""

    program: Program
    free: Box | Domain
    whole: Box | Domain

    @property
    def domain(self) -> Domain:
        """The domain of the free inputs. It is closed, has volume, and has an infinite end only if it is unbounded."""
        return Domain.of(self.free)

    @property
    def whole_domain(self) -> Domain:
        """The domain of all inputs as the user gave it, with its strict inequalities."""
        return Domain.of(self.whole)

    @property
    def box(self) -> Box:
        """The domain, for a method that takes only a bounded box. Any other is refused."""
        if self.domain.kind != "box":
            found = "is unbounded" if self.domain.kind == "unbounded" else "is a polyhedron that is no box"
            raise InputError(f"the domain {found}; this takes only a box with finite ends")
        return self.domain.box

    @property
    def whole_box(self) -> Box:
        """The `box` with the held inputs put back."""
        return self.whole_domain.with_free_sides(self.box)

    def ask(self, question: str, *arguments: Any) -> Any:
        """The answer of the engine that `dispatch` names."""
        return answer(question, self.program, self.free, *arguments)

    def combined(self, rows: Sequence[dict[int, mpq]]) -> "Task":
        """The task for linear combinations of the outputs."""
        last = AffineMap.from_rows(len(self.program.outputs), rows, [ZERO] * len(rows))
        return replace(self, program=self.program.then(last))

    def uncovered(self) -> "Task":
        """The task for a function that is positive where a Piecewise has no branch, and else 0."""
        holes = self.program.holes
        return replace(self, program=self.program.selecting(holes)).combined([dict.fromkeys(range(len(holes)), ONE)])

    def maximum(self, budget: Budget) -> Bounds:
        """Bounds on the greatest value of the one output."""
        found = self._bounds("maximum", ANY_NUMBER, budget)[0]
        if not found.is_exact and self.program.is_plain and self.domain.kind != "unbounded":
            with overtime():
                from exactcomp.intervals.back_substitution import crown_bound

                if (bound := crown_bound(self.program, self.domain.box)) < inf:
                    return replace(found, upper=min(found.upper, to_sympy(bound)))
        return found

    def sup_norm(self, budget: Budget) -> Bounds:
        """Bounds on the greatest absolute value of an output."""
        # Where one pass serves all the outputs, it saves two searches for each.
        if (largest := ask("sup_norm", self.program, self.free, budget)[0]) is not None:
            return Bounds(largest, largest)
        outputs = range(len(self.program.outputs))
        sides = [self.combined([{output: unit}]).maximum(budget) for output in outputs for unit in (ONE, -ONE)]
        return Bounds(max(sympy.S.Zero, *(side.lower for side in sides)), max(side.upper for side in sides))

    def lipschitz(self, norm: str, budget: Budget) -> tuple[Bounds, bool]:
        """The bounds, and whether the function is piecewise linear, so that a certificate can prove them."""
        return self._bounds("lipschitz", ANY_SIZE, budget, norm)

    def _bounds(self, question: str, unknown: Bounds, budget: Budget, *options: str) -> tuple[Bounds, bool]:
        """The bounds of a search. One pass in float intervals supplies those that it had no time or memory to find."""

        def interval_bounds() -> Bounds:
            with overtime():
                from exactcomp.engines.enclosure import single_pass

                on_box: Callable[..., Bounds] = partial(getattr(single_pass, question), self.program)
                if self.domain.kind == "box":
                    return on_box(self.box, *options)
                upper = on_box(self.domain.box, *options).upper if self.domain.kind == "polytope" else sympy.oo
                return replace(on_box(self.inner_box(), *options), upper=upper)
            return unknown

        try:
            found, route = ask(question, self.program, self.free, *options, budget)
        except Exhausted:
            # The pass runs inside the handler, as freeing what the search has built may take the rest of the time.
            return interval_bounds(), Structure(self.program).is_piecewise_linear
        if found is None:
            raise NotExactError(NEEDS_BOUNDED_DOMAIN.format("a function of several inputs must be piecewise linear"))
        if found.upper is sympy.oo and not found.is_exact and budget.expired:
            found = replace(found, upper=interval_bounds().upper)
        return found, route is not None and route.is_linear

    def inner_box(self) -> Box:
        """A bounded box inside the domain."""
        from exactcomp.engines.cells.polyhedra import inner_box

        return inner_box(self.domain)

    def whole_point(self, point: Sequence[Any]) -> tuple[sympy.Expr, ...]:
        """An engine's point with the held inputs put back."""
        free = iter(point)
        return tuple(to_sympy(low if low == high else next(free)) for low, high in self.whole_domain.box)

    def result(self, bounds: Bounds, multiplier: sympy.Expr) -> Bounds:
        """An engine's bounds times a nonzero number, as the user gets them."""
        ends = (scaled(multiplier, bounds.lower), scaled(multiplier, bounds.upper))
        lower, upper = ends if sign(multiplier) > 0 else ends[::-1]
        witness = None if bounds.witness is None else self.whole_point(bounds.witness)
        return replace(bounds, lower=lower, upper=upper, witness=witness)


def prepare(functions: dict[str, Composition], box: BoxLike, budget: Budget) -> Task:
    """The task for the functions, given by argument name. Without a box, that of the first one's file is taken."""
    task = unchecked_task(functions, box)
    if doubt := doubt_about(task, budget):
        raise LimitError(doubt)
    return task


def unchecked_task(functions: dict[str, Composition], box: BoxLike) -> Task:
    """As `prepare`, for a function that may have no value on part of the box."""
    names = require_comparable(functions)
    first, *others = functions.values()
    for F in functions.values():
        if not F.scale.is_Rational and F.scale.free_symbols:
            F.with_scale_as_factor().dag.require_no_symbols()
    whole = as_domain(box, first if names == first.names else replace(first, names=names))
    free = with_volume(whole)
    for F in functions.values():
        if F.box:
            require_within_limits(F, whole.with_free_sides(free.box))
    if others:
        builder = Builder(first.input_size)
        program = builder.finish([value for F in functions.values() for value in F.dag.emit(builder, builder.inputs)])
    else:
        program = first.program
    return Task(program.restricted(whole.box)[0], free, whole)


def doubt_about(task: Task, budget: Budget) -> str | None:
    """Raise unless the function has a value on all of the domain. Returns what there was no time to show."""
    if task.program.has_smooth_steps and (doubt := doubt_about_values(task.program, task.free, budget)):
        return doubt
    return _doubt_about_branches(task, budget) if task.program.holes else None


def with_volume(whole: Domain) -> Domain:
    """The closed domain of the free inputs, with every end that it has. Raises if it is empty or flat."""
    free = whole.on_free_inputs()
    # Beside held inputs, a constraint may pin a further one. That makes the domain flat.
    is_flat = False
    while free is not whole and (reduced := free.on_free_inputs()) is not free:
        is_flat = True
        free = reduced
    if not (free.constraints or is_flat):
        return free
    from exactcomp.engines.cells import polyhedra

    if (
        not is_flat
        and all(constraint.terms for constraint in free.constraints)
        and polyhedra.polytope_of(free.closure())
    ):
        return polyhedra.tightened(free.closure())
    if polyhedra.is_empty(free):
        raise InputError("the domain is empty: no point meets all of its inequalities")
    raise InputError(
        "the domain is flat: its inequalities imply an equation, and so it has no volume. Hold an input with an "
        "equation in it alone, or compose the function with ec.affine of coordinates on the flat"
    )


def require_comparable(functions: dict[str, Composition]) -> tuple[str, ...] | None:
    """Raise unless the functions have the same variables and the same sizes. Gives those variables, if any."""
    (first_name, first), *others = [(name, require_composition(F, name).dag) for name, F in functions.items()]
    for name, other in others:
        if (other.input_size, other.output_size) != (first.input_size, first.output_size):
            raise InputError(
                f"{first_name} maps {first.input_size} input(s) to {first.output_size} output(s) and {name} maps "
                f"{other.input_size} to {other.output_size}; expected the same sizes"
            )
    return common_names(functions.values())


def _doubt_about_branches(task: Task, budget: Budget) -> str | None:
    bounds = task.uncovered().maximum(budget)
    if bounds.lower > 0:
        point = ", ".join(map(short_text, task.whole_point(bounds.witness or ())))
        raise InputError(f"{UNCOVERED} part of the box, near ({point}); {UNCOVERED_HINT}")
    if bounds.upper > 0 and budget.expired:
        return f"{budget.out_of_time()} before a Piecewise was shown to cover the box; {UNCOVERED_HINT}"
    if bounds.upper > 0:
        raise InputError(f"cannot show that the branches of a Piecewise cover the box; {UNCOVERED_HINT}")
    return None
