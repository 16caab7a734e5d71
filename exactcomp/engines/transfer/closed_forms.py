"""A sequence as a SymPy expression in the depth k = n + 1, and its value at one great depth.

After its *transient*, the terms before the recurrence holds, a sequence is a sum of terms kᵖ·u(k), where u obeys an
irreducible factor of the characteristic polynomial whose multiplicity exceeds p. `components` finds the u by solving
linear equations, and `_solution` writes each with powers, Fibonacci numbers, cases modulo a period or a sum over roots.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import mul
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.engines.transfer.polynomials import (
    LinearSpan,
    Scalar,
    Univariate,
    divided,
    expression,
    field_of,
    power_of_x,
)
from exactcomp.engines.transfer.recurrences import Lasso, Recurrence, constant_power
from exactcomp.engines.transfer.tuning import MAX_ROOT_SUM_DEGREE, RUN_ORDER


class PartialFraction(NamedTuple):
    """k**power times the solution of an irreducible recurrence that has the `initial` values at k = 0, 1, …"""

    power: int
    polynomial: Univariate
    initial: Sequence[Scalar]


class linear_recurrence(sympy.Function):  # type: ignore[misc]
    """linear_recurrence(c, u, k) is u(k), where u has the given first terms and u(n + d) = Σ c[i]·u(n + i)."""

    is_real = True

    @classmethod
    def eval(cls, weights: sympy.Tuple, initial: sympy.Tuple, k: sympy.Expr) -> sympy.Expr | None:
        if not (k.is_Integer and k >= 0):
            return None
        if all(number.is_Rational for number in (*weights, *initial)):
            remainder = power_of_x(int(k), [*(-rational(weight) for weight in weights), ONE])
            return to_sympy(sum(map(mul, remainder, map(rational, initial)), ZERO))
        terms = list(initial)
        while len(terms) <= k:
            terms.append(sympy.cancel(sympy.Add(*map(mul, weights, terms[-len(weights) :]))))
        return terms[k]


def components(sequence: Recurrence) -> list[PartialFraction]:
    """The partial fractions of the sequence after its transient. Every division is made in the field."""
    depths = range(sequence.start + 1, sequence.start + 1 + sequence.order)
    span = LinearSpan()
    shapes = [(power, factor) for factor, multiplicity in sequence.factors for power in range(multiplicity)]
    for power, factor in shapes:
        remainders = [power_of_x(depths[0], factor)]
        while len(remainders) < len(depths):
            remainders.append(divided([ZERO, *remainders[-1]], factor)[1])
        for place in range(len(factor) - 1):
            span.add({k: k**power * remainder[place] for k, remainder in zip(depths, remainders, strict=True)})
    coordinates = span.add({k: sequence(k - 1) for k in depths}) if len(span) == len(depths) else None
    if coordinates is None:
        raise LimitError("two roots of the recurrence meet at this value of the parameters, in a way that is not known")
    found = iter(coordinates)
    return [PartialFraction(power, factor, [next(found) for _ in factor[1:]]) for power, factor in shapes]


def value_at(sequence: Recurrence, depth: int) -> sympy.Expr:
    """The term for k = depth, by repeated squaring."""
    if depth <= sequence.start + sequence.order:
        return expression(sequence(depth - 1))
    total = ZERO
    formulas = []
    for power, polynomial, initial in components(sequence):
        if field_of([*polynomial, *initial]) is None:
            total += depth**power * sum(map(mul, power_of_x(depth, polynomial), initial), ZERO)
        else:
            formulas.append(depth**power * _solution(polynomial, initial, sympy.Integer(depth)))
    return sympy.Add(to_sympy(total), *formulas) if formulas else to_sympy(total)


def closed_form(sequence: Recurrence, k: sympy.Symbol) -> sympy.Expr:
    """The term for every k ≥ 1. A transient gives cases."""
    branches = []
    done = 0
    while done < sequence.start:
        formula, done = _run(sequence, done, k)
        branches.append((formula, k <= done))
    return sympy.Piecewise(*branches, (_formula(sequence, k), True))


def _formula(sequence: Recurrence, k: sympy.Symbol) -> sympy.Expr:
    return sympy.Add(*(k**power * _solution(factor, initial, k) for power, factor, initial in components(sequence)))


def _run(sequence: Recurrence, first: int, k: sympy.Symbol) -> tuple[sympy.Expr, int]:
    """A formula for some terms of the transient from `first` on, and their end. It is checked against every one."""
    for order in range(1, min(RUN_ORDER, (sequence.start - first - 1) // 2) + 1):
        if field_of(map(sequence, range(first, first + 2 * order))):
            break
        guess = Recurrence.of(lambda n: sequence(first + n), 0, order)
        if guess.start or guess.order > order or any(len(factor) > 2 for factor, _ in guess.factors):
            continue
        guess = guess.after([ZERO] * first)
        places = checked(range(first, sequence.start), 16)
        end = next((n for n in places if guess(n) != sequence(n)), sequence.start)
        if end > first + 2 * order:
            return _formula(guess, k), end
    return expression(sequence(first)), first + 1


def _solution(polynomial: Univariate, initial: Sequence[Scalar], k: sympy.Expr) -> sympy.Expr:
    """The solution of an irreducible recurrence, in the simplest form that its roots allow."""
    values = list(map(expression, initial))
    if len(values) == 1:
        return values[0] * _power(expression(-polynomial[0]), k)
    if len(values) == 2 and polynomial[1] * polynomial[1] + polynomial[0] == 0:
        return _fibonacci(-polynomial[1], initial[0], initial[1], k)
    if len(values) == 2 and (discriminant := polynomial[1] * polynomial[1] - 4 * polynomial[0]) > 0:
        middle = expression(-polynomial[1] / 2)
        radius = sympy.sqrt(expression(discriminant)) / 2
        tilt = expression((2 * initial[1] + polynomial[1] * initial[0]) / discriminant) * radius
        return sympy.Add(*((values[0] / 2 + sign * tilt) * (middle + sign * radius) ** k for sign in (1, -1)))
    if (periodic := constant_power(polynomial)) is not None:
        period, ratio = periodic
        cycle = [expression(sum(map(mul, power_of_x(n, polynomial), initial), ZERO)) for n in range(period)]
        cases = [(value, sympy.Eq(sympy.Mod(k, period), n)) for n, value in enumerate(cycle[:-1])]
        return expression(ratio) ** sympy.floor(k / period) * sympy.Piecewise(*cases, (cycle[-1], True))
    coefficients = list(map(expression, polynomial))
    if len(values) > MAX_ROOT_SUM_DEGREE or not all(number.is_Rational for number in (*coefficients, *values)):
        return linear_recurrence(sympy.Tuple(*(-c for c in coefficients[:-1])), sympy.Tuple(*values), k)
    x = sympy.Symbol("r" if str(k) != "r" else "x")
    return sum_over_roots(sympy.Poly(coefficients[::-1], x, domain=sympy.QQ), values, k)


def sum_over_roots(monic: sympy.Poly, initial: Sequence[sympy.Expr], k: sympy.Expr) -> sympy.Expr:
    """Term k of a rational recurrence with simple roots. A root's weight is a residue of the generating function."""
    x = monic.gen
    coefficients = monic.all_coeffs()
    numerator = sum(value * sympy.Poly(coefficients[: -1 - n], x, domain=sympy.QQ) for n, value in enumerate(initial))
    weight = (numerator * monic.diff().invert(monic)) % monic
    return sympy.RootSum(monic, sympy.Lambda(x, weight.as_expr() * x**k))


def multiplied(value: sympy.Expr, scale: sympy.Expr, *, is_squared: bool = False) -> sympy.Expr:
    """A closed form, or its root if it `is_squared`, times a scale. The powers of each term are gathered into one."""
    if isinstance(value, sympy.Piecewise):
        return sympy.Piecewise(*((multiplied(part, scale, is_squared=is_squared), holds) for part, holds in value.args))
    if is_squared and value.is_Add:
        return sympy.sqrt(multiplied(value, scale**2))
    terms = [sympy.sqrt(value)] if is_squared else sympy.Add.make_args(value)
    return sympy.Add(*(_gathered(term * scale) for term in terms))


def _gathered(term: sympy.Expr) -> sympy.Expr:
    ratios: dict[sympy.Expr, sympy.Expr] = {}
    others = []
    for part in sympy.Mul.make_args(term):
        base, exponent = part.as_base_exp()
        constant, varying = sympy.expand(exponent).as_coeff_Add()
        stride, symbol = varying.as_coeff_Mul()
        if base.is_Rational and base and symbol.is_Symbol and symbol.is_integer and (base**stride).is_Rational:
            ratios[symbol] = ratios.get(symbol, sympy.S.One) * base**stride
            others.append(base**constant)
        else:
            others.append(part)
    return sympy.Mul(*others, *(_power(ratio, symbol) for symbol, ratio in ratios.items()))


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """As people write it: 4**(-k) for a quarter to the power k."""
    return sympy.Pow(base.q, -exponent) if base.is_Rational and base.p == 1 else base**exponent


def _fibonacci(ratio: Scalar, first: Scalar, second: Scalar, k: sympy.Expr) -> sympy.Expr:
    """The solution of u(k + 2) = ratio·u(k + 1) + ratio²·u(k), as one Fibonacci number where it is one."""
    second = second / ratio
    growth = _power(expression(ratio), k)
    if type(first) is type(second) is mpq:
        for shift in range(-1, 12):
            here, following = (rational(sympy.fibonacci(shift + step)) for step in (0, 1))
            if first * following == second * here:
                return to_sympy(first / here if here else second) * growth * sympy.fibonacci(k + shift)
    return growth * (expression(second - first) * sympy.fibonacci(k) + expression(first) * sympy.fibonacci(k + 1))


def condition(truths: Lasso, k: sympy.Expr) -> sympy.Basic:
    """The depths at which a sequence of 0 and 1 is 1."""
    if k.is_Integer:
        return sympy.sympify(bool(truths(int(k) - 1)))
    period = len(truths.cycle)
    is_constant = len(set(truths.cycle)) == 1
    parts: list[sympy.Basic] = []
    done = 0
    for holds, run in groupby(truths.head):
        first = done + 1
        done += len(list(run))
        if holds and is_constant and truths.cycle[0] and done == len(truths.head):
            return sympy.Or(*parts, k >= first)
        if holds:
            parts.append(sympy.Eq(k, done) if first == done else sympy.And(k >= first, k <= done))
    residues = [sympy.Eq(sympy.Mod(k, period), n % period) for n, holds in enumerate(truths.cycle, done + 1) if holds]
    return sympy.Or(*parts, sympy.And(k > done, bool(truths.cycle[0]) if is_constant else sympy.Or(*residues)))
