"""One question about a function on a domain, in the field of one case."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

from exactcomp.circuit import Circuit, constant_form, linear_combination
from exactcomp.core.budget import Budget
from exactcomp.core.dag import Dag
from exactcomp.core.errors import InputError
from exactcomp.core.interpreters import UNCOVERED, UNCOVERED_HINT
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines import transfer
from exactcomp.engines.cells.polytope import Form
from exactcomp.engines.line.outcome import Failure, required
from exactcomp.engines.parametric import cells
from exactcomp.engines.parametric.field import FieldNumber, ParameterField
from exactcomp.engines.parametric.lowering import FieldCircuitBuilder, number_of
from exactcomp.engines.parametric.tuning import MAX_LISTED_PIECES, MAX_WITNESS_CELLS

Side = tuple[FieldNumber, FieldNumber]


@dataclass(frozen=True)
class FieldTask:
    """A function with the ends of its box as SymPy numbers. An input whose ends are equal in this case is held.

    With several free inputs, the domain is the part of their box where the `cuts` are not negative.
    """

    dag: Dag
    ends: Sequence[tuple[sympy.Expr, sympy.Expr]]
    field: ParameterField
    budget: Budget
    cuts: Sequence[Form] = ()

    def ask(self, question: str, *arguments: Any) -> Any:
        """The answer to "integrals", "maximum", "lipschitz" or "count_pieces", as `transfer` gives them."""
        return required(self.attempt(question, *arguments))

    def attempt(self, question: str, *arguments: Any) -> Any:
        """As `ask`, but a maximum or a slope that is past the budget is a `Failure`."""
        return self.ask_about(self.circuit, question, *arguments)

    def ask_about(self, circuit: Circuit, question: str, *arguments: Any) -> Any:
        """The answer for any circuit of the free inputs."""
        if len(self.box) > 1:
            root = self._subdivisions[circuit] = self._cells(circuit, self.budget.max_pieces)
            return root if isinstance(root, Failure) else getattr(cells, question)(root, *arguments)
        listed = self._cells(circuit, MAX_LISTED_PIECES) if self._prefers_cells(circuit, question) else None
        if isinstance(listed, cells.Block):
            return cells.lipschitz(listed, *arguments)
        return getattr(transfer, question)(circuit, self.box[0], *arguments, self.budget)

    @cached_property
    def _subdivisions(self) -> dict[Circuit, cells.Block | Failure]:
        """Those made so far, which serve for a witness too."""
        return {}

    def _cells(self, circuit: Circuit, most: int) -> cells.Block | Failure:
        return cells.subdivision(circuit, cells.region_of(self.box, self.cuts), self.budget.at_most(most))

    def _prefers_cells(self, circuit: Circuit, question: str) -> bool:
        """The walk's search prunes by comparing slopes, and each comparison splits the cases of several parameters."""
        is_linear = all(circuit.nodes[node].kind != "product" for node in circuit.needed)
        return question == "lipschitz" and len(self.field.space.parameters) > 1 and is_linear

    @cached_property
    def whole_box(self) -> list[Side]:
        sides = [(number_of(low, self.field), number_of(high, self.field)) for low, high in self.ends]
        for (low, high), written in zip(sides, self.ends, strict=True):
            if low > high:
                raise InputError("box is reversed: it runs from {} to {}; expected low ≤ high".format(*written))
        return sides

    @cached_property
    def box(self) -> tuple[Side, ...]:
        """The sides of the free inputs. If there is none, the function has an unused one."""
        return tuple((low, high) for low, high in self.whole_box if low < high) or ((ZERO, ONE),)

    @cached_property
    def circuit(self) -> Circuit:
        builder = FieldCircuitBuilder(len(self.box), self.field)
        free = iter(builder.inputs)
        inputs = [next(free) if low < high else constant_form(low) for low, high in self.whole_box]
        outputs = builder.forms_of(self.dag, inputs)
        if builder.holes:
            uncovered = builder.finish([linear_combination((ONE, hole) for hole in builder.holes)])
            if required(self.ask_about(uncovered, "maximum")) > 0:
                raise InputError(f"{UNCOVERED} part of the box; {UNCOVERED_HINT}")
        return builder.finish(outputs)

    def sup_norm(self) -> Any:
        """The greatest absolute value of an output, or a `Failure`."""
        maxima = []
        for form in (output.scaled(sign) for output in self.circuit.outputs for sign in (ONE, -ONE)):
            maxima.append(self.ask_about(self.circuit.with_outputs([form]), "maximum"))
            if isinstance(maxima[-1], Failure) or maxima[-1] is sympy.oo:
                return maxima[-1]
        return max(maxima)

    def witness(self, value: Any, norm: str | None) -> tuple[sympy.Expr, ...] | None:
        """That of `cells.witness`, for a value that is one number and few cells. The held inputs are put back."""
        if self.field.space.parameters or isinstance(value, sympy.Basic | Failure):
            return None
        root = self._subdivisions.get(self.circuit) or self._cells(self.circuit, MAX_WITNESS_CELLS)
        if isinstance(root, Failure) or (point := cells.witness(root, norm)) is None:
            return None
        free = iter(point)
        return tuple(self.field.expression(next(free) if low < high else low) for low, high in self.whole_box)
