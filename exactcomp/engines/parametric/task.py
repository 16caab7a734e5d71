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
from exactcomp.engines.parametric import cells
from exactcomp.engines.parametric.field import FieldNumber, ParameterField
from exactcomp.engines.parametric.lowering import FieldCircuitBuilder, number_of
from exactcomp.engines.parametric.tuning import MAX_LISTED_PIECES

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
        return self.ask_about(self.circuit, question, *arguments)

    def ask_about(self, circuit: Circuit, question: str, *arguments: Any) -> Any:
        """The answer for any circuit of the free inputs."""
        if len(self.box) == 1 and self._prefers_cells(circuit, question):
            most = min(self.budget.max_pieces, MAX_LISTED_PIECES)
            if root := cells.try_subdivision(circuit, cells.region_of(self.box), most):
                return cells.lipschitz_on(root, circuit, *arguments)
        if len(self.box) == 1:
            return getattr(transfer, question)(circuit, self.box[0], *arguments, self.budget)
        return getattr(cells, question)(circuit, cells.region_of(self.box, self.cuts), *arguments, self.budget)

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
            if self.ask_about(uncovered, "maximum") > 0:
                raise InputError(f"{UNCOVERED} part of the box; {UNCOVERED_HINT}")
        return builder.finish(outputs)

    def witness(self, norm: str | None) -> tuple[sympy.Expr, ...]:
        """See `cells.witness`. The held inputs are put back."""
        free = iter(cells.witness(self.circuit, cells.region_of(self.box, self.cuts), norm, self.budget))
        return tuple(self.field.expression(next(free) if low < high else low) for low, high in self.whole_box)
