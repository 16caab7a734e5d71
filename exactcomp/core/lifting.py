"""The terms in the parameters of a factor as further inputs, which gives it a rational program."""

from collections.abc import Iterator
from itertools import chain

import sympy

from exactcomp.core.factors import Compound, Factor
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.formulas.templates import with_stand_ins
from exactcomp.core.parametric_factors import ParametricFactor
from exactcomp.core.program import Builder, Program, Values
from exactcomp.core.subexpressions import outermost_constants


def lifted(whole: Factor) -> tuple[Formula, Program]:
    """A factor that appends those terms to the inputs, and a program that makes the whole function from that."""
    formulas = dict.fromkeys(_formulas_in(whole))
    terms = (outermost_constants(formula.expressions, formula.symbols, _is_irrational) for formula in formulas)
    stand_ins = {term: sympy.Dummy() for term in chain.from_iterable(terms)}
    programs = {
        formula: lower(with_stand_ins(formula.expressions, stand_ins), [*formula.symbols, *stand_ins.values()])
        for formula in formulas
    }
    builder = Builder(whole.input_size + len(stand_ins))
    held = builder.inputs[whole.input_size :]

    def emit(factor: Factor, inputs: Values) -> Values:
        match factor if factor.free_symbols else None:
            case Compound() as compound:
                return compound.through(inputs, emit)
            case ParametricFactor() as parametric:
                return emit(parametric.formula_for_engines, inputs)
            case Formula() as formula:
                return builder.inline(programs[formula], [*inputs, *held])
        return factor.emit(builder, inputs)

    symbols = sympy.symbols(f"x1:{whole.input_size + 1}")
    return Formula((*symbols, *stand_ins), symbols), builder.finish(emit(whole, builder.inputs[: whole.input_size]))


def _formulas_in(factor: Factor) -> Iterator[Formula]:
    if isinstance(factor, ParametricFactor):
        factor = factor.formula_for_engines
    if factor.free_symbols and isinstance(factor, Formula):
        yield factor
    elif factor.free_symbols:
        for part in factor.subfactors:
            yield from _formulas_in(part)


def _is_irrational(part: sympy.Basic) -> bool:
    return isinstance(part, sympy.Expr) and not part.is_Rational
