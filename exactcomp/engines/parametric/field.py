"""The ordered field of rational functions in the parameters, whose order is that of their values at a sample.

A number is a quotient of polynomials in the parameters and in θ, which generates the algebraic constants. A comparison
factors the difference, finds the sign of each factor at the sample, and records in `conditions` the signs that would
give the same outcome. Wherever all conditions hold, a run takes the same branches, so its results are right there too.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_poly
from gmpy2 import mpq, mpz

from exactcomp.core.errors import InputError, NotExactError, quote
from exactcomp.core.numbers import ONE, from_flint, rational, to_flint, to_sympy
from exactcomp.core.polynomials import in_variable, univariate
from exactcomp.engines.parametric.algebraic import precisions
from exactcomp.engines.parametric.space import ANY_SIGN, NONZERO, Conditions, Sample, has_parameters

FieldNumber: TypeAlias = Any
"""An `Element`, or an `mpq` where it is rational."""

_RATIONALS = (mpq, int, mpz)


class TakenFloor(NamedTuple):
    """A number whose floor a run took, that floor, and the conditions under which the run got so far."""

    number: "Element"
    whole: int
    conditions: Conditions


class ParameterField:
    """The numbers of one run, and the `conditions` on the parameters on which its comparisons have rested so far.

    In a field that `is_pinned` the parameters are constants, equal to the sample. Then θ generates the sample's field.
    """

    def __init__(self, sample: Sample, *, is_pinned: bool = False) -> None:
        self.space = sample.space
        self.sample = sample
        self.is_pinned = is_pinned
        self.conditions: Conditions = {}
        self.floors: list[TakenFloor] = []
        self.generic_blocks = 0
        self.constants = sample.numbers if is_pinned else self.space.base
        self.one = self.space.context.constant(1)
        self._modulus = in_variable(self.constants.modulus, self.space.theta)
        theta, *variables = sample.images if is_pinned else self.space.context.gens()
        known = dict(zip(self.space.parameters, variables, strict=True))
        constants = zip(self.space.constants, self.space.base.elements, strict=True)
        known |= {c: in_variable(element, theta) for c, element in constants}
        self._known = {key: self.quotient(polynomial, self.one) for key, polynomial in known.items()}

    def number(self, expression: sympy.Expr) -> FieldNumber:
        """The number for a rational function of the parameters and the constants."""
        if expression in self._known:
            return self._known[expression]
        if expression.is_Rational:
            return rational(expression)
        if expression.is_Add:
            return sum(map(self.number, expression.args))
        if expression.is_Mul:
            return math.prod(map(self.number, expression.args))
        if expression.is_Pow and expression.exp.is_Integer:
            return self.number(expression.base) ** int(expression.exp)
        if expression.is_Symbol:
            raise NotExactError(f"{expression} stands inside a factor, where only a parameter or a number may")
        raise NotExactError(f"{quote(expression)} is not a rational function of the parameters")

    def quotient(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> FieldNumber:
        """The number in lowest terms. The bottom must be known not to vanish."""
        if not self.constants.is_rational:
            bottom %= self._modulus
            if not bottom.is_constant() and not has_parameters(bottom):
                top = top * in_variable(self.constants.inverse(univariate(bottom, 0)), self.space.theta)
                bottom = self.one
            top %= self._modulus
        if not bottom.is_one():
            divisor = top.gcd(bottom) * bottom.leading_coefficient()
            top = top / divisor
            bottom = bottom / divisor
        if bottom.is_one() and top.is_constant():
            return from_flint(top.leading_coefficient())
        return Element(self, top, bottom)

    def value(self, polynomial: fmpq_mpoly) -> fmpq_poly:
        """The value at the sample."""
        return univariate(polynomial, 0) if self.is_pinned else self.sample.value(polynomial)

    def sign(self, polynomial: fmpq_mpoly, *, is_ordered: bool = True, like_zero: int = 0) -> int:
        """The sign at the sample. Conditions on the factors are recorded under which the caller's test comes out alike.

        Unless it `is_ordered`, the test is only whether it is 0. The test treats the sign `like_zero` as it treats 0:
        for p < 0 that is 1, and so a positive p records only p ≥ 0. One factor that is 0 makes the others irrelevant.
        """
        if not has_parameters(polynomial):
            return self.constants.sign(univariate(polynomial, 0))
        self.space.count_comparison()
        unit, powers = self.space.factorization(polynomial)
        found = unit * math.prod(self.sample.sign(factor) ** exponent for factor, exponent in powers)
        for factor, exponent in powers:
            own = self.sample.sign(factor)
            if not own:
                self.conditions[factor] = frozenset([0])
                break
            if found:
                signs = frozenset([own]) if is_ordered and exponent % 2 else NONZERO
                signs = self.conditions.get(factor, ANY_SIGN) & (signs | {0} if found == like_zero else signs)
                if signs != ANY_SIGN:
                    self.conditions[factor] = signs
        return int(found)

    @contextmanager
    def generically(self) -> Iterator[None]:
        """A block that derives an identity. It holds wherever it is defined, so "not 0" is not recorded meanwhile."""
        before = dict(self.conditions)
        self.generic_blocks += 1
        try:
            yield
        finally:
            self.generic_blocks -= 1
            equations = {factor: signs for factor, signs in self.conditions.items() if signs == {0}}
            self.conditions = before | equations

    def require_defined(self, number: "Element") -> None:
        """Record that a number which was found `generically` has no pole."""
        self.sign(number.bottom, is_ordered=False)

    @cached_property
    def _generator(self) -> sympy.Expr:
        if not self.is_pinned:
            return self.space.generator
        numbers = [self.space.generator, *(root.expression for root in self.sample.roots)]
        return sympy.Add(*(weight * number for weight, number in zip(self.constants.weights, numbers, strict=True)))

    def expression(self, number: FieldNumber) -> sympy.Expr:
        """The number in SymPy, factored."""
        if not isinstance(number, Element):
            return to_sympy(number)
        if not has_parameters(number.top) and number.bottom.is_one():
            return self.space.expression(number.top, self._generator)
        parts = []
        for polynomial, side in ((number.top, 1), (number.bottom, -1)):
            content, factors = polynomial.factor()
            parts.append(to_sympy(from_flint(content) ** side))
            parts += [self.space.expression(factor, self._generator) ** (side * int(n)) for factor, n in factors]
        return sympy.Mul(*parts)


class Element:
    """A quotient of polynomials that is not rational. It mixes with `mpq` and int, and has the hash of its value."""

    __slots__ = ("_at_sample", "bottom", "field", "top")

    def __init__(self, field: ParameterField, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        self.field = field
        self.top = top
        self.bottom = bottom
        self._at_sample: fmpq_poly | None = None

    @property
    def at_sample(self) -> fmpq_poly:
        if self._at_sample is None:
            self._at_sample = self.field.value(self.top)
            if not self.bottom.is_one():
                numbers = self.field.sample.numbers
                self._at_sample = self._at_sample * numbers.inverse(self.field.value(self.bottom)) % numbers.modulus
        return self._at_sample

    def __add__(self, other: FieldNumber) -> FieldNumber:
        if isinstance(other, _RATIONALS):
            return Element(self.field, self.top + self.bottom * _scalar(other), self.bottom) if other else self
        if not isinstance(other, Element):
            return NotImplemented
        if self.bottom == other.bottom:
            return self.field.quotient(self.top + other.top, self.bottom)
        return self.field.quotient(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __mul__(self, other: FieldNumber) -> FieldNumber:
        if isinstance(other, _RATIONALS):
            if other == 1:
                return self
            return Element(self.field, self.top * _scalar(other), self.bottom) if other else mpq(0)
        if not isinstance(other, Element):
            return NotImplemented
        return self.field.quotient(self.top * other.top, self.bottom * other.bottom)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Element":
        return Element(self.field, -self.top, self.bottom)

    def __sub__(self, other: FieldNumber) -> FieldNumber:
        return self + -other

    def __rsub__(self, other: FieldNumber) -> FieldNumber:
        return -self + other

    def __truediv__(self, other: FieldNumber) -> FieldNumber:
        return self * (ONE / other)

    def __rtruediv__(self, other: FieldNumber) -> FieldNumber:
        if not self:
            raise InputError("the function divides by zero")
        return self.field.quotient(self.bottom, self.top) * other

    def __pow__(self, exponent: int) -> FieldNumber:
        if exponent < 0:
            return (ONE / self) ** -exponent
        return self.field.quotient(self.top ** int(exponent), self.bottom ** int(exponent))

    def __abs__(self) -> "Element":
        return -self if self < 0 else self

    def __floor__(self) -> int:
        for bits in precisions():
            low, high = self.field.sample.numbers.enclosure(self.at_sample, bits)
            if high - low < 1:
                break
        whole = int(high.numerator // high.denominator)
        if has_parameters(self.top) or has_parameters(self.bottom):
            self.field.floors.append(TakenFloor(self, whole, dict(self.field.conditions)))
        while not whole <= self < whole + 1:
            whole -= 1
        return whole

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def _compared(self, other: FieldNumber, like_zero: int) -> int:
        difference = self - other
        if not isinstance(difference, Element):
            return int(difference > 0) - int(difference < 0)
        side = 1 if difference.bottom.is_one() else self.field.sign(difference.bottom)
        return side * self.field.sign(difference.top, like_zero=side * like_zero)

    def __lt__(self, other: FieldNumber) -> bool:
        return self._compared(other, 1) < 0

    def __le__(self, other: FieldNumber) -> bool:
        return self._compared(other, -1) <= 0

    def __gt__(self, other: FieldNumber) -> bool:
        return self._compared(other, -1) > 0

    def __ge__(self, other: FieldNumber) -> bool:
        return self._compared(other, 1) >= 0

    def __bool__(self) -> bool:
        # What will not be recorded need not be factored.
        if self.field.generic_blocks and not self.field.value(self.top).is_zero():
            return True
        return bool(self.field.sign(self.top, is_ordered=False))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (Element, *_RATIONALS)):
            return NotImplemented
        return not self - other

    def __hash__(self) -> int:
        value = self.at_sample
        return hash(from_flint(value[0]) if value.degree() < 1 else tuple(value.coeffs()))

    def _sympy_(self) -> sympy.Expr:
        return self.field.expression(self)

    def __repr__(self) -> str:
        return str(self._sympy_())


def _scalar(number: mpq | int) -> fmpq | int:
    return number if isinstance(number, int) else to_flint(number)


def greatest(numbers: Iterable[FieldNumber]) -> FieldNumber:
    """As `max`, but all that is recorded is that no other number is greater, and not their order."""
    distinct = list(dict.fromkeys(numbers))
    field = next((number.field for number in distinct if isinstance(number, Element)), None)
    if field is None:
        return max(distinct)
    recorded = dict(field.conditions)
    found = max(distinct)
    field.conditions = recorded
    return max([found, *distinct])
