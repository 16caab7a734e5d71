"""Exponential polynomials: sums of c·p(t)·exp(at + α)·cos(bt + β). They are closed under products and integration."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_poly

from exactcomp.core.balls import sign
from exactcomp.core.budget import checked
from exactcomp.core.constants import applied, minus, multiplied_out, over, plus, times
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import from_flint, to_sympy

MAX_TERMS = 2000
_ZERO = sympy.S.Zero
_ONE = sympy.S.One
_QUARTER_TURN = sympy.pi / 2


class Oscillation(NamedTuple):
    """t ↦ amplitude·exp(growth·t + level)·cos(frequency·t + phase), with exact real numbers."""

    amplitude: sympy.Expr = _ONE
    growth: sympy.Expr = _ZERO
    level: sympy.Expr = _ZERO
    frequency: sympy.Expr = _ZERO
    phase: sympy.Expr = _ZERO

    @property
    def is_constant(self) -> bool:
        return bool(self.growth == 0 and self.frequency == 0)

    def at(self, t: int, lag: sympy.Expr = _ZERO) -> sympy.Expr:
        """The value at t = 0 or 1, with the phase moved back by `lag`."""
        exponent = plus(self.level, *[self.growth] * t)
        angle = minus(plus(self.phase, *[self.frequency] * t), lag)
        return times(self.amplitude, applied(sympy.exp, exponent), _cosine(angle))


ExponentialPolynomial = dict[Oscillation, fmpq_poly]
"""Each oscillation with the rational polynomial that multiplies it."""


def constant(number: sympy.Expr) -> ExponentialPolynomial:
    """A constant function."""
    return total([(Oscillation(number), fmpq_poly([1]))])


def total(terms: Iterable[tuple[Oscillation, fmpq_poly]]) -> ExponentialPolynomial:
    """The sum, with like terms collected and rational weights moved into the polynomials."""
    result: ExponentialPolynomial = {}
    for oscillation, polynomial in checked(terms, 64):
        if oscillation.is_constant and (oscillation.level != 0 or oscillation.phase != 0):
            oscillation = Oscillation(oscillation.at(0))
        for summand in sympy.Add.make_args(oscillation.amplitude):
            weight, rest = summand.as_coeff_Mul(rational=True)
            key = oscillation._replace(amplitude=rest)
            result[key] = result.get(key, fmpq_poly()) + polynomial * fmpq(weight.p, weight.q)
        if len(result) > MAX_TERMS:
            raise LimitError(f"the closed form has more than {MAX_TERMS:,} different sines and exponentials")
    return {oscillation: polynomial for oscillation, polynomial in result.items() if polynomial}


def product(left: ExponentialPolynomial, right: ExponentialPolynomial) -> ExponentialPolynomial:
    """The product, by cos u·cos v = (cos(u + v) + cos(u − v))/2."""
    return total(
        (oscillation, p * q * weight)
        for first, p in left.items()
        for second, q in right.items()
        for oscillation, weight in _products(first, second)
    )


def _products(first: Oscillation, second: Oscillation) -> Iterator[tuple[Oscillation, fmpq]]:
    amplitude = times(first.amplitude, second.amplitude)
    growth = plus(first.growth, second.growth)
    level = plus(first.level, second.level)
    both_turn = first.frequency != 0 and second.frequency != 0
    for combine in (plus, minus) if both_turn else (plus,):
        frequency = combine(first.frequency, second.frequency)
        phase = combine(first.phase, second.phase)
        yield oscillation_of(amplitude, growth, level, frequency, phase), fmpq(1, 1 + both_turn)


def oscillation_of(
    amplitude: sympy.Expr, growth: sympy.Expr, level: sympy.Expr, frequency: sympy.Expr, phase: sympy.Expr
) -> Oscillation:
    """The oscillation in normal form: a rate that vanishes is written 0, and a frequency is positive."""
    side = sign(frequency)
    if side == 0:
        return Oscillation(times(amplitude, _cosine(phase)), growth if sign(growth) else _ZERO, level)
    direction = sympy.Integer(side)
    return Oscillation(
        amplitude, growth if sign(growth) else _ZERO, level, times(direction, frequency), times(direction, phase)
    )


def as_line(function: ExponentialPolynomial) -> tuple[sympy.Expr, sympy.Expr] | None:
    """The slope and the value at 0, if the function is affine."""
    if not all(oscillation.is_constant and p.degree() <= 1 for oscillation, p in function.items()):
        return None
    offset, slope = (
        plus(*(times(oscillation.amplitude, _rational(p[power])) for oscillation, p in function.items()))
        for power in (0, 1)
    )
    return slope, offset


def of_line(name: str, slope: sympy.Expr, offset: sympy.Expr) -> ExponentialPolynomial:
    """exp, sinh, cosh, sin or cos of slope·t + offset."""
    if name in ("sin", "cos"):
        phase = offset if name == "cos" else minus(offset, _QUARTER_TURN)
        return total([(oscillation_of(_ONE, _ZERO, _ZERO, slope, phase), fmpq_poly([1]))])
    weights = {"exp": [(1, fmpq(1))], "sinh": [(1, fmpq(1, 2)), (-1, fmpq(-1, 2))]}
    terms = []
    for side, weight in weights.get(name, [(1, fmpq(1, 2)), (-1, fmpq(1, 2))]):
        growth, level = (times(sympy.Integer(side), number) for number in (slope, offset))
        terms.append((oscillation_of(_ONE, growth, level, _ZERO, _ZERO), fmpq_poly([weight])))
    return total(terms)


def mean_terms(function: ExponentialPolynomial) -> Iterator[sympy.Expr]:
    """Terms whose sum is the integral over 0 ≤ t ≤ 1.

    With λ = growth + i·frequency, integration by parts gives ∫ p·exp(λt) = exp(λt)·Σₖ (−1)ᵏ p⁽ᵏ⁾/λᵏ⁺¹.
    """
    for oscillation, polynomial in function.items():
        if oscillation.is_constant:
            yield times(oscillation.amplitude, _rational(polynomial.integral()(1)))
            continue
        growth = oscillation.growth
        frequency = oscillation.frequency
        modulus = plus(times(growth, growth), times(frequency, frequency))
        waves = [(oscillation.at(t), oscillation.at(t, _QUARTER_TURN)) for t in (0, 1)]
        # (real + i·imaginary)/divisor is (−1)ᵏ/λᵏ⁺¹.
        real = growth
        imaginary = times(-_ONE, frequency)
        divisor = modulus
        for _ in checked(range(polynomial.degree() + 1), 8):
            for t, (cosine, sine) in enumerate(waves):
                weight = over(_rational(polynomial(t) * (2 * t - 1)), divisor)
                yield from (times(weight, part, cosine) for part in sympy.Add.make_args(real))
                yield from (times(-_ONE, weight, part, sine) for part in sympy.Add.make_args(imaginary))
            real, imaginary = (
                minus(multiplied_out(-_ONE, real, growth), multiplied_out(imaginary, frequency)),
                minus(multiplied_out(real, frequency), multiplied_out(imaginary, growth)),
            )
            divisor = times(divisor, modulus)
            polynomial = polynomial.derivative()


def _cosine(angle: sympy.Expr) -> sympy.Expr:
    """The cosine, with whole quarter turns taken out of a sum so that equal values are written alike."""
    turns = angle.coeff(sympy.pi) if angle.is_Add else _ZERO
    if not turns.is_Rational or not (2 * turns).is_Integer:
        return applied(sympy.cos, angle)
    quarters = int(2 * turns) % 4
    rest = minus(angle, times(turns, sympy.pi))
    return times(-_ONE if quarters in (1, 2) else _ONE, applied(sympy.sin if quarters % 2 else sympy.cos, rest))


def _rational(number: fmpq) -> sympy.Rational:
    return to_sympy(from_flint(number))
