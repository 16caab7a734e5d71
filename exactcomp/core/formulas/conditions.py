"""Conditions on a function's inputs and outputs, as text or SymPy, turned into the cases in which they fail."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product
from math import prod
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq
from sympy.logic.boolalg import Boolean, BooleanFalse, BooleanTrue

from exactcomp.core.balls import order, sign
from exactcomp.core.budget import checked
from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas import sympy_nodes
from exactcomp.core.formulas.comparisons import linear_terms
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.parser import parse_condition
from exactcomp.core.formulas.scales import split_scale
from exactcomp.core.formulas.sympy_nodes import RELATION_SIGNS, negative, piecewise, total, unevaluated, variables
from exactcomp.core.formulas.variable_names import VariableNames
from exactcomp.core.numbers import ONE, ZERO, to_sympy
from exactcomp.core.properties import Case, Constraint, Property

# A conjunction of disjunctions is multiplied out up to this many cases. Past that, it becomes one computed value.
MAX_CASES = 256


class ConditionReader:
    """Reads conditions on the inputs and outputs of a function, whose outputs are `scale` times its variables.

    Whatever is not linear with rational coefficients, such as abs(y0) or sqrt(2), becomes a further output. `terms`
    lists these, as expressions in the `symbols`.
    """

    def __init__(self, input_size: int, output_size: int, own_names: Sequence[str], scale: sympy.Expr) -> None:
        self.input_size = input_size
        self.output_size = output_size
        self.scale = scale
        self.names = VariableNames(own_names, input_size, output_size)
        # In a condition, a lone input is also x and a lone output y.
        for letter, positions in self.names.positions.items():
            if len(positions) == 1:
                self.names.readings.setdefault(letter, set(positions))
        self.symbols: dict[sympy.Symbol, int] = {}
        self.terms: dict[sympy.Expr, int] = {}
        self.known: dict[tuple[sympy.Basic, bool], list[Case]] = {}

    def property_of(self, condition: Any) -> Property:
        """The property that the condition, or each of a list of them, is true."""
        parts = list(map(self._boolean, condition if isinstance(condition, list | tuple) else [condition]))
        for symbol in sorted(variables(*parts), key=str):
            self.symbols[symbol] = self.names.position_of(str(symbol))
        cases = [case for part in parts for case in self._cases(part, False)]
        return Property(self.input_size, self.output_size + len(self.terms), tuple(dict.fromkeys(cases)))

    def _boolean(self, condition: Any) -> sympy.Basic:
        if isinstance(condition, str):
            return parse_condition(condition, self.names.readings)
        if isinstance(condition, bool | np.bool_):
            raise InputError(
                f"the condition is {condition}, which Python has already evaluated; write it as text, or use sympy.Eq"
            )
        if not isinstance(condition, Boolean) or isinstance(condition, sympy.Symbol):
            raise InputError(f"the condition is {quote(condition)}; expected comparisons, as text or in SymPy")
        indexed = condition.atoms(sympy.Indexed)
        return condition.xreplace({each: sympy.Symbol(str(each)) for each in indexed}) if indexed else condition

    def _cases(self, condition: sympy.Basic, truth: bool) -> list[Case]:
        """The cases in which the condition has the given truth value."""
        if (condition, truth) not in self.known:
            self.known[condition, truth] = list(self._new_cases(condition, truth))
        return self.known[condition, truth]

    def _new_cases(self, condition: sympy.Basic, truth: bool) -> Iterator[Case]:
        if isinstance(condition, BooleanTrue | BooleanFalse):
            yield from [()] * (bool(condition) == truth)
        elif isinstance(condition, sympy.Rel) and all(isinstance(side, sympy.Expr) for side in condition.args):
            signs = RELATION_SIGNS[condition.rel_op]
            yield from self._compared(condition.lhs, condition.rhs, signs if truth else {-1, 0, 1} - signs)
        elif isinstance(condition, sympy.Not):
            yield from self._cases(condition.args[0], not truth)
        else:
            for conjunction in checked(_alternatives(condition, truth)):
                factors = [self._cases(*literal) for literal in conjunction]
                if prod(map(len, factors)) > max(MAX_CASES, *map(len, factors)):
                    factors = [
                        cases if len(cases) == 1 else self._computed(*literal)
                        for literal, cases in zip(conjunction, factors, strict=True)
                    ]
                yield from (tuple(dict.fromkeys(chain(*parts))) for parts in product(*factors))

    def _compared(self, left: sympy.Expr, right: sympy.Expr, signs: set[int]) -> list[Case]:
        """The cases in which left − right has one of the signs."""
        if {sympy.oo, -sympy.oo} & {left, right}:
            return [()] * (order(left, right) in signs)
        above = self._constraint(total([left, negative(right)]))
        below = above.negated()._replace(is_strict=False)
        if signs == {0}:
            return [(above, below)]
        return [(side._replace(is_strict=0 not in signs),) for key, side in ((-1, below), (1, above)) if key in signs]

    def _constraint(self, expression: sympy.Expr) -> Constraint:
        """The constraint that the expression is at least 0."""
        scale, (rest,) = split_scale([self._in_variables(expression)])
        side = sign(scale)
        terms = {term: side * weight for term, weight in linear_terms(rest).items()}
        constant = terms.pop(sympy.S.One, ZERO)
        weights = defaultdict[int, mpq](mpq)
        for term, weight in terms.items():
            weights[self.symbols[term] if term.is_Symbol else self._output(term)] += weight
        return Constraint(tuple(sorted(term for term in weights.items() if term[1])), constant)

    def _in_variables(self, expression: sympy.Expr) -> sympy.Expr:
        """The expression with the scale written beside each output."""
        if self.scale == 1:
            return expression
        symbols = tuple(self.symbols)
        scaled = [sympy_nodes.product([self.scale, s]) if self.symbols[s] >= self.input_size else s for s in symbols]
        return Formula((expression,), symbols).symbolic(scaled)[0]

    def _output(self, term: sympy.Expr) -> int:
        return self.terms.setdefault(term, self.input_size + self.output_size + len(self.terms))

    def _computed(self, condition: sympy.Basic, truth: bool) -> list[Case]:
        """One case for several: a maximum of minima is positive, or at least 0, or else an indicator is 1."""
        cases = self._cases(condition, truth)
        kinds = {constraint.is_strict for case in cases for constraint in case}
        if len(kinds) == 1 and all(cases):
            expressions = {variable: part for part, variable in chain(self.symbols.items(), self.terms.items())}
            minima = [unevaluated(sympy.Min, [_expression(each, expressions) for each in case]) for case in cases]
            return [(Constraint(((self._output(unevaluated(sympy.Max, minima)), ONE),), ZERO, kinds.pop()),)]
        indicator = piecewise([(sympy.Integer(truth), condition), (sympy.Integer(not truth), sympy.true)])
        return [(Constraint(((self._output(self._in_variables(indicator)), ONE),), -ONE),)]


def _alternatives(condition: sympy.Basic, truth: bool) -> list[list[tuple[sympy.Basic, bool]]]:
    """When a connective has the truth value: a disjunction of conjunctions of its arguments' values."""
    parts = condition.args
    if isinstance(condition, sympy.And | sympy.Or):
        literals = [(part, truth) for part in parts]
        return [literals] if isinstance(condition, sympy.And) == truth else [[literal] for literal in literals]
    if isinstance(condition, sympy.Implies):
        return [[(parts[0], False)], [(parts[1], True)]] if truth else [[(parts[0], True), (parts[1], False)]]
    if isinstance(condition, sympy.ITE):
        return [[(parts[0], True), (parts[1], truth)], [(parts[0], False), (parts[2], truth)]]
    if isinstance(condition, sympy.Xor):
        rest = unevaluated(sympy.Xor, parts[1:]) if len(parts) > 2 else parts[1]
        return [[(parts[0], first), (rest, first != truth)] for first in (False, True)]
    if isinstance(condition, sympy.Equivalent) and truth:
        return [[(part, value) for part in parts] for value in (False, True)]
    if isinstance(condition, sympy.Equivalent):
        return [[(parts[0], value), (part, not value)] for part in parts[1:] for value in (False, True)]
    raise InputError(f"the condition holds {quote(condition)}; expected comparisons, joined by and, or and not")


def _expression(constraint: Constraint, expressions: dict[int, sympy.Expr]) -> sympy.Expr:
    terms = (sympy_nodes.product([to_sympy(weight), expressions[variable]]) for variable, weight in constraint.terms)
    return total([*terms, to_sympy(constraint.constant)])
