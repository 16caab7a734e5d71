"""Which engine answers a question about a program.

`engines_for` reads the program's `Structure` and picks the rows of `ROUTES` that fit. To add a method, write a module
with a function `question(program, box, ..., budget)` for each question that it answers, and give it a row.

Structure does not settle everything: max(x, 0)·max(−x, 0) has a product and yet is piecewise linear. So every product
goes to an exact engine first. A function returns None where it finds that its method does not apply, and the next row
is asked. An error ends the call. For `nonzero_point`, None from every row means that there is no such point, and a
row that is not the last says so with the empty tuple.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from itertools import dropwhile
from types import ModuleType
from typing import Any, NamedTuple

from exactcomp.circuit import CircuitBuilder
from exactcomp.circuit.ridges import ridge_direction
from exactcomp.core.box import Box
from exactcomp.core.domain import Domain, DomainKind
from exactcomp.core.errors import NotExactError
from exactcomp.core.program import Affine, Lookup, Product, Program

# With fewer steps of tables there is little to merge, and with more weights for each unit a network is a trained one.
DEEP_LOOKUPS = 3
SPARSE_WEIGHTS = 20
# In so few inputs the cells of a shallow ridge function cost less than setting up the engine for one input.
FEW_INPUTS = 3


@dataclass(frozen=True)
class Structure:
    """What can be seen of a program without a search. Each property is worked out when a route first reads it."""

    program: Program

    @property
    def inputs(self) -> int:
        return self.program.input_size

    @property
    def has_products(self) -> bool:
        return Product in map(type, self.program.steps)

    @cached_property
    def has_table_after_product(self) -> bool:
        """Whether some table comes later in the program than some product."""
        steps = dropwhile(lambda step: not isinstance(step, Product), self.program.steps)
        return any(isinstance(step, Lookup) for step in steps)

    @cached_property
    def has_smooth_nodes(self) -> bool:
        """Whether an output needs a smooth function or an irrational number. One that cancels does not count."""
        if not self.program.has_smooth_steps:
            return False
        circuit = CircuitBuilder(self.inputs).circuit_of(self.program, self.program.needed_values())
        return any(circuit.nodes[node].kind == "smooth" for node in circuit.needed)

    @property
    def is_piecewise_linear(self) -> bool:
        """Whether it is so as written: it has only affine maps and tables."""
        return not self.has_products and not self.program.has_smooth_steps

    @property
    def is_piecewise_polynomial(self) -> bool:
        return not self.has_smooth_nodes

    @cached_property
    def may_curve(self) -> bool:
        """Whether it has a product other than the gates of a Piecewise."""
        return any(isinstance(step, Product) and not step.gate for step in self.program.steps)

    @cached_property
    def may_fold(self) -> bool:
        """Whether it has several inputs, and is deep and sparse, as the networks are that people construct."""
        steps = self.program.steps
        layers = [len(step.sources) for step in steps if isinstance(step, Lookup)]
        weights = sum(len(step.map.weights) for step in steps if isinstance(step, Affine))
        is_sparse = weights <= SPARSE_WEIGHTS * (sum(layers) + self.inputs)
        return self.inputs > 1 and len(layers) >= DEEP_LOOKUPS and is_sparse and self.is_piecewise_polynomial

    @property
    def is_deep_with_jumps(self) -> bool:
        """Whether it has several steps of tables, one of which jumps, and no smooth step."""
        is_deep = sum(isinstance(step, Lookup) for step in self.program.steps) >= DEEP_LOOKUPS
        return is_deep and self.program.has_jumps and not self.program.has_smooth_steps

    @cached_property
    def is_ridge(self) -> bool:
        """Whether it has a kink and reads its inputs through one linear form, and is too large to go cell by cell."""
        if self.inputs == 1 or not (self.inputs > FEW_INPUTS or self.may_fold):
            return False
        if not any(isinstance(step, Lookup) for step in self.program.steps):
            return False
        direction = ridge_direction(self.program)
        return direction is not None and len(direction.nodes) > 1 and self.is_piecewise_polynomial


_imported = cache(import_module)


class Route(NamedTuple):
    """A module under `exactcomp.engines`, the questions that it answers, and the programs that it is for.

    A route that `is_linear` answers only for piecewise-linear functions, so a certificate can prove its constants.
    One that `delegates` gets `answer` as a last argument, to ask questions of its own about simpler programs.
    It is asked only on its `kinds` of domain. It gets a bounded box as a `Box`, and any other as a `Domain`.
    """

    module: str
    questions: tuple[str, ...]
    applies: Callable[[Structure], bool]
    is_linear: bool = False
    delegates: bool = False
    kinds: tuple[DomainKind, ...] = ("box",)

    @property
    def engine(self) -> ModuleType:
        """Engines are imported on first use, as most calls need only one."""
        return _imported(f"exactcomp.engines.{self.module}")


EXTREMA = ("maximum", "lipschitz")
LISTED = (*EXTREMA, "integrals", "count_pieces", "pieces")
EXACT = (*LISTED, "nonzero_point")
BOUNDED: tuple[DomainKind, ...] = ("box", "polytope")
EVERY_KIND: tuple[DomainKind, ...] = ("box", "polytope", "unbounded")
MERGED = (*EXTREMA, "integrals", "nonzero_point", "count_cells", "count_pieces")

# In order of preference.
ROUTES = (
    Route("line.chains", (*EXTREMA, "integrals"), lambda f: f.inputs == 1 and f.is_piecewise_linear, is_linear=True),
    Route("line.polylines", LISTED, lambda f: f.inputs == 1 and f.is_piecewise_linear, is_linear=True),
    Route("line", (*EXACT, "sup_norm"), lambda f: f.inputs == 1 and f.is_piecewise_polynomial, is_linear=True),
    Route("line.unbounded", EXACT, lambda f: f.inputs == 1, delegates=True, kinds=("unbounded",)),
    Route("polytopes.summands", ("integrals",), lambda f: f.may_fold, delegates=True, kinds=BOUNDED),
    Route(
        "ridge",
        (*EXTREMA, "nonzero_point", "count_pieces"),
        lambda f: f.is_ridge and f.is_piecewise_linear,
        is_linear=True,
        delegates=True,
        kinds=EVERY_KIND,
    ),
    Route("ridge", MERGED, lambda f: f.is_ridge, delegates=True),
    Route("polytopes.quadratics", EXTREMA, lambda f: f.inputs > 1 and f.may_curve, kinds=BOUNDED),
    Route("polytopes.parts", EXTREMA, lambda f: f.may_fold and f.is_piecewise_linear, is_linear=True, delegates=True),
    Route("polytopes", MERGED, lambda f: f.may_fold, is_linear=True, kinds=BOUNDED),
    Route(
        "cells",
        (*EXACT, "count_cells"),
        lambda f: f.inputs > 1 and f.is_piecewise_polynomial,
        is_linear=True,
        kinds=EVERY_KIND,
    ),
    Route("line.gram", ("inner_products_of_chains",), lambda f: f.inputs == 1 and not f.program.has_smooth_steps),
    Route("line.polynomial_extrema", EXTREMA, lambda f: f.inputs == 1 and f.is_piecewise_polynomial and f.has_products),
    Route("enclosure.output_activation", EXTREMA, lambda f: not f.is_piecewise_linear, delegates=True, kinds=BOUNDED),
    Route("enclosure", EXTREMA, lambda f: True, kinds=BOUNDED),
    Route(
        "analytic",
        ("is_beyond_rationals", "smooth_integrals"),
        lambda f: f.inputs == 1 and (f.program.has_smooth_steps or f.has_table_after_product),
        kinds=("box", "unbounded"),
    ),
    Route("line.deciding", ("decide",), lambda f: f.inputs == 1 and f.is_deep_with_jumps, is_linear=True),
    Route("cells.deciding", ("decide",), lambda f: f.is_piecewise_polynomial, is_linear=True, kinds=EVERY_KIND),
    Route("enclosure.deciding", ("decide",), lambda f: True, delegates=True, kinds=EVERY_KIND),
)


def engines_for(question: str, program: Program, kind: DomainKind = "box") -> Iterator[Route]:
    """The routes that may answer the question, best first."""
    structure = Structure(program)
    return (route for route in _routes(question, kind) if route.applies(structure))


@cache
def _routes(question: str, kind: DomainKind) -> list[Route]:
    return [route for route in ROUTES if question in route.questions and kind in route.kinds]


def ask(question: str, program: Program, box: Box | Domain, *arguments: Any) -> tuple[Any, Route | None]:
    """The first answer that is not None, or else None, and the last route that was asked."""
    route = None
    domain = Domain.of(box)
    box = domain.box if domain.kind == "box" else domain
    for route in engines_for(question, program, domain.kind):
        method = getattr(route.engine, question)
        found = method(program, box, *arguments, answer) if route.delegates else method(program, box, *arguments)
        if found is not None:
            return (found or None) if question == "nonzero_point" else found, route
    return None, route


def answer(question: str, program: Program, box: Box | Domain, *arguments: Any) -> Any:
    """The answer of `ask`. Raises `NotExactError` if there is no route for such a program."""
    found, route = ask(question, program, box, *arguments)
    if route is None:
        raise NotExactError(
            "the function is not piecewise linear: it has a smooth factor or an irrational coefficient; "
            "ec.implant gives a piecewise-linear approximation with an error bound"
        )
    return found
