"""From factors that hold parameters and algebraic numbers to a circuit over their field."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy

from exactcomp.circuit import AffineForm, CircuitBuilder, constant_form, linear_combination
from exactcomp.core.budget import checked
from exactcomp.core.errors import InputError, NotExactError
from exactcomp.core.factors import Compound, Factor
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.templates import Template, template_of
from exactcomp.core.interpolation import interpolating_lists, point_at_index
from exactcomp.core.parametric_factors import ParametricLayer, ParametricTable
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import RELU, TableLists
from exactcomp.engines.parametric.field import FieldNumber, ParameterField


@dataclass(frozen=True, eq=False)
class FieldTable:
    """A `Table` whose numbers lie in any ordered field."""

    lists: TableLists
    is_continuous: bool

    def __call__(self, x: FieldNumber) -> FieldNumber:
        knots, slopes, offsets, values = self.lists
        cell = bisect_left(knots, x)
        return values[cell] if cell < len(knots) and knots[cell] == x else slopes[cell] * x + offsets[cell]


def number_of(expression: sympy.Expr, field: ParameterField) -> FieldNumber:
    """The value of a knot, a weight or an end of a box, in which Min, Max and the like may occur."""
    if expression.is_Atom:
        return field.number(expression)
    builder = FieldCircuitBuilder(0, field)
    (form,) = builder.instantiated(_constant_template(expression), [])
    if builder.holes:
        raise InputError(f"{expression} has no value")
    return form.constant


@lru_cache(maxsize=1024)
def _constant_template(expression: sympy.Expr) -> Template:
    return template_of([expression], [])


class FieldCircuitBuilder(CircuitBuilder):
    """Folds the parameters into the weights. `holes` are forms that are positive where a Piecewise has no branch."""

    def __init__(self, input_size: int, field: ParameterField) -> None:
        super().__init__(input_size)
        self.field = field
        self.holes: list[AffineForm] = []
        self._tables: dict[Factor, FieldTable] = {}

    def forms_of(self, factor: Factor, inputs: Sequence[AffineForm]) -> list[AffineForm]:
        """The outputs of a factor at the given forms."""
        if not factor.is_symbolic and not factor.algebraic_numbers:
            return self._results(factor.program, inputs)
        match factor:
            case Compound():
                return factor.through(inputs, self.forms_of)
            case Formula():
                return self.instantiated(factor.template, inputs)
            case ParametricTable():
                return [self.look_up(self._table(factor), inputs[0])]  # type: ignore[arg-type]
            case ParametricLayer():
                rows = (self._numbers_of(row) for row in checked(factor.rows, 4))
                forms = [linear_combination(zip(row[:-1], inputs, strict=True), row[-1]) for row in rows]
                return [self.look_up(RELU, form) for form in forms] if factor.is_hidden else forms
        return self._results(factor.program, inputs)

    def instantiated(self, template: Template, inputs: Sequence[AffineForm]) -> list[AffineForm]:
        held = [constant_form(self.field.number(constant)) for constant in template.constants]
        return self._results(template.program, [*inputs, *held])

    def _results(self, program: Program, inputs: Sequence[AffineForm]) -> list[AffineForm]:
        values = self.values_of(program, inputs)
        self.holes += [values[hole] for hole in program.holes if values[hole].nodes or values[hole].constant]
        return [values[output] for output in program.outputs]

    def _numbers_of(self, entries: Iterable[sympy.Expr]) -> list[FieldNumber]:
        return [number_of(entry, self.field) for entry in entries]

    def _table(self, factor: ParametricTable) -> FieldTable:
        if factor not in self._tables:
            xs, ys = map(self._numbers_of, factor.rows)
            self._tables[factor] = FieldTable(*interpolating_lists(xs, ys, point_at_index, str))
        return self._tables[factor]

    def apply(self, function: SmoothFunction, argument: AffineForm, /) -> AffineForm:
        if argument.nodes or function.name != "power" or function.exponent.denominator != 1:
            raise NotExactError(
                "the function has a smooth factor or a transcendental number; parameters, symbolic depths and roots "
                "are taken only with sums, products, quotients by parameters, kinks and jumps"
            )
        if not argument.constant:
            raise InputError("the function divides by zero")
        return constant_form(argument.constant ** int(function.exponent))
