"""The factors by which compositions are added, multiplied and scaled."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeGuard

import sympy
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.constants import plus, times
from exactcomp.core.factors import Factor, Layer, Lowered
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Builder, Product
from exactcomp.core.table import ABS


def rescaling(size: int, multiplier: sympy.Expr = sympy.S.One, summand: sympy.Expr = sympy.S.Zero) -> Factor:
    """x ↦ multiplier·x + summand in each coordinate."""
    if multiplier.is_Rational and summand.is_Rational:
        return Layer(_diagonal(size, rational(multiplier), rational(summand)))
    symbols = sympy.symbols(f"x1:{size + 1}")
    return Formula(tuple(plus(times(multiplier, symbol), summand) for symbol in symbols), symbols)


def selection(size: int, chosen: Sequence[int]) -> Factor:
    return Layer(AffineMap.from_rows(size, [{index: ONE} for index in chosen], [ZERO] * len(chosen)))


def absolute_value(size: int) -> Factor:
    return Layer(_diagonal(size, ONE, ZERO), ABS)


def _diagonal(size: int, multiplier: mpq, summand: mpq) -> AffineMap:
    return AffineMap.from_rows(size, [{i: multiplier} for i in range(size)], [summand] * size)


@lru_cache(maxsize=64)
def addition(size: int, sign: mpq) -> Factor:
    """(u, v) ↦ u + sign·v."""
    return Layer(AffineMap.from_rows(2 * size, [{i: ONE, size + i: sign} for i in range(size)], [ZERO] * size))


@lru_cache(maxsize=64)
def multiplication(left: int, right: int) -> Factor:
    """(u, v) ↦ u·v in each coordinate, where a side of size 1 serves them all."""
    builder = Builder(left + right)
    size = max(left, right)
    step = Product([i % left for i in range(size)], [left + i % right for i in range(size)])
    return Lowered(builder.finish(builder.add(step)))


def is_linear(factor: Factor) -> TypeGuard[Layer]:
    return isinstance(factor, Layer) and factor.activation is None and not factor.map.bias.any()


def is_zero(factor: Factor) -> bool:
    return is_linear(factor) and not len(factor.map.weights)
