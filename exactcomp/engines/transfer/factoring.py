"""Irreducible factors and common divisors of polynomials over the rationals, parameters and algebraic numbers.

FLINT factors over the rationals. Otherwise this is Trager's method: the *norm* of a polynomial, the product of its
conjugates, has no algebraic number, so FLINT factors that, and the gcd with each of its factors is a factor of the
polynomial. The *sample* is the value of the parameters at which `parametric.field` decides comparisons.
"""

from functools import reduce
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ONE, from_flint, to_flint
from exactcomp.core.polynomials import in_variable
from exactcomp.engines.transfer.polynomials import Univariate, composed, divided, field_of, generic, multiple

# Trager's method needs a shift that keeps the conjugates of the roots apart. All but finitely many do.
_SHIFT = 37


def factors(monic: Univariate) -> list[tuple[Univariate, int]]:
    """The monic factors with their multiplicities. One that splits only at some values of the parameters is whole."""
    if len(monic) <= 2:
        return [(monic, 1)] * (len(monic) - 1)
    if (field := field_of(monic)) is None:
        split = _at_sample(monic).factor()[1]
        return [(_monic(list(map(from_flint, factor.coeffs()))), int(power)) for factor, power in split]
    found: list[tuple[Univariate, int]] = []

    def coefficients() -> Univariate:
        shift = 0 if field.constants.is_rational else _SHIFT * field.quotient(field.space.theta, field.one)
        rest = monic
        for norm in checked(_norm_factors(composed(monic, [-shift, ONE]), field)):
            while len(factor := gcd(rest, composed(norm, [shift, ONE]))) > 1:
                power = 0
                while not any((parts := divided(rest, factor))[1]):
                    rest = parts[0]
                    power += 1
                found.append((factor, power))
        return [coefficient for factor, _ in found for coefficient in factor]

    generic(field, coefficients)
    return found


def _monic(polynomial: Univariate) -> Univariate:
    """The polynomial over its leading coefficient; [] for 0."""
    size = max((place for place, coefficient in enumerate(polynomial, 1) if coefficient), default=0)
    return multiple(ONE / polynomial[size - 1], polynomial[:size]) if size else []


def _at_sample(polynomial: Univariate) -> fmpq_poly:
    return fmpq_poly([c.at_sample[0] if field_of([c]) else to_flint(c) for c in polynomial])


def gcd(left: Univariate, right: Univariate) -> Univariate:
    """The monic greatest common divisor. The first polynomial must be monic."""
    field = field_of([*left, *right])
    if len(left) > 2 and (field is None or field.sample.numbers.is_rational):
        # Polynomials that are coprime at the sample are so in the field, and FLINT sees that far sooner.
        common = _at_sample(left).gcd(_at_sample(right))
        if field is None or not common.degree():
            return list(map(from_flint, common.coeffs()))
    while right := _monic(right):
        checkpoint()
        remainder = divided(left, right)[1]
        left = right
        right = remainder
    return left


def _norm_factors(polynomial: Univariate, field: Any) -> list[Univariate]:
    """The factors of the product of a polynomial's conjugates, which FLINT finds, as it has no algebraic number."""
    own = field.space.context
    wider = fmpq_mpoly_ctx.get((*own.names(), "x"), "lex")
    theta, *_, x = wider.gens()
    quotients = [(c.top, c.bottom) if field_of([c]) else (own.constant(to_flint(c)), field.one) for c in polynomial]
    common = reduce(lambda a, b: a * (b / a.gcd(b)), (bottom for _, bottom in quotients))
    norm: fmpq_mpoly = wider.constant(0)
    for power, (top, bottom) in enumerate(quotients):
        norm += (top * (common / bottom)).project_to_context(wider) * x**power
    if not field.constants.is_rational:
        norm = norm.resultant(in_variable(field.constants.modulus, theta), 0)
    found = []
    for factor, _ in norm.factor()[1]:
        rows: list[dict[Any, Any]] = [{} for _ in range(int(factor.degrees()[-1]) + 1)]
        for powers, coefficient in factor.terms():
            rows[int(powers[-1])][powers[:-1]] = coefficient
        found.append([field.quotient(own.from_dict(row), field.one) for row in rows])
    return found
