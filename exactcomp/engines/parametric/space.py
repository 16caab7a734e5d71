"""The space of the parameters: its polynomials, conditions on their signs, and sample points."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactcomp.core.budget import Budget, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import from_flint, to_sympy
from exactcomp.core.parameters import Parameter
from exactcomp.core.polynomials import in_variable, univariate
from exactcomp.engines.parametric.algebraic import NumberField, RealRoot, root_for
from exactcomp.engines.parametric.tuning import PIECES_PER_COMPARISON

NONZERO = frozenset([-1, 1])
ANY_SIGN = frozenset([-1, 0, 1])


class Irreducible:
    """An irreducible polynomial in which a parameter occurs. A `Space` has one object for each."""

    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self.polynomial = polynomial


Conditions: TypeAlias = dict[Irreducible, frozenset[int]]
"""The signs that each polynomial may have."""


class Factorization(NamedTuple):
    """The sign of the part without parameters, and the other factors with their exponents."""

    unit: int
    powers: list[tuple[Irreducible, int]]


class Space:
    """The parameters and the algebraic constants of one question.

    Its polynomials have a first variable θ, which generates the field of the constants, and one for each parameter.
    """

    def __init__(self, parameters: Sequence[Parameter], constants: Iterable[sympy.Expr], budget: Budget) -> None:
        self.comparisons_left = budget.max_pieces // PIECES_PER_COMPARISON
        self.parameters = tuple(parameters)
        self.constants = sorted(constants, key=sympy.default_sort_key)
        self.base = NumberField(list(map(root_for, self.constants)))
        self.context = fmpq_mpoly_ctx.get(("v", len(parameters) + 1), "lex")
        self.theta, *self.variables = self.context.gens()
        self._factorizations: dict[str, Factorization] = {}
        self._irreducibles: dict[str, Irreducible] = {}

    @cached_property
    def generator(self) -> sympy.Expr:
        return sympy.Add(*(weight * number for weight, number in zip(self.base.weights, self.constants, strict=True)))

    def count_comparison(self) -> None:
        checkpoint()
        self.comparisons_left -= 1
        if self.comparisons_left < 0:
            raise LimitError(
                "the cases of the parameters multiply past the budget, and there may be no end to them; "
                "narrow the ranges, fix a parameter with F.subs, or raise max_pieces"
            )

    def factorization(self, polynomial: fmpq_mpoly) -> Factorization:
        if (key := str(polynomial)) not in self._factorizations:
            content, factors = polynomial.factor()
            unit = 1 if content > 0 else -1
            powers = []
            for factor, exponent in factors:
                if has_parameters(factor):
                    powers.append((self._irreducibles.setdefault(str(factor), Irreducible(factor)), int(exponent)))
                else:
                    unit *= self.base.sign(univariate(factor, 0) % self.base.modulus) ** int(exponent)
            self._factorizations[key] = Factorization(unit, powers)
        return self._factorizations[key]

    def expression(self, polynomial: fmpq_mpoly, generator: sympy.Expr) -> sympy.Expr:
        """The polynomial in SymPy, with the given value for θ."""
        symbols = (generator, *self.parameters)
        terms = [
            sympy.Mul(to_sympy(from_flint(weight)), *(s ** int(n) for s, n in zip(symbols, powers, strict=True) if n))
            for powers, weight in polynomial.terms()
        ]
        return sympy.expand(sympy.Add(*terms)) if polynomial.degrees()[0] > 0 else sympy.Add(*terms)


def has_parameters(polynomial: fmpq_mpoly) -> bool:
    return any(degree > 0 for degree in polynomial.degrees()[1:])


class Sample:
    """A real algebraic value for each parameter."""

    def __init__(self, space: Space, roots: Sequence[RealRoot]) -> None:
        self.space = space
        self.roots = tuple(roots)
        self.numbers = NumberField([space.base.generator, *roots])
        self.images = [in_variable(element, space.theta) for element in self.numbers.elements]
        self._rationals = [element[0] for element in self.numbers.elements]
        self._signs: dict[Irreducible, int] = {}

    def value(self, polynomial: fmpq_mpoly) -> fmpq_poly:
        """The value of a polynomial, in the field `numbers`."""
        if self.numbers.is_rational:
            return fmpq_poly([polynomial(*self._rationals)])
        return univariate(polynomial.compose(*self.images), 0) % self.numbers.modulus

    def sign(self, factor: Irreducible) -> int:
        if factor not in self._signs:
            self._signs[factor] = self.numbers.sign(self.value(factor.polynomial))
        return self._signs[factor]

    def meets(self, conditions: Conditions) -> bool:
        return all(self.sign(factor) in signs for factor, signs in conditions.items())

    def __str__(self) -> str:
        pairs = zip(self.space.parameters, self.roots, strict=True)
        return ", ".join(f"{symbol} = {root.expression}" for symbol, root in pairs)
