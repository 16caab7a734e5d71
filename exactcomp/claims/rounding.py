"""Sides that were given as floats, whose last digits are no evidence."""

import sys
from collections.abc import Mapping, Set
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy

from exactcomp.claims.sides import Side, ends, leaves
from exactcomp.core.balls import enclose

FLOAT_HINT = "the sides agree up to rounding, and a float is its binary value: for 1 / 3 write Fraction(1, 3)"
# A computation in floats is taken to spoil at most the last quarter of their digits.
_TRUSTED_SHARE = 0.75


def rounding_of(value: Any) -> float:
    """The relative error that the floats in a user's value may have; 0 if it holds none."""
    if isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f":
        return float(np.finfo(value.dtype).eps) ** _TRUSTED_SHARE if np.isfinite(value).any() else 0.0
    if isinstance(value, float):
        return rounding_of(np.float64(value))
    if isinstance(value, sympy.Basic | sympy.MatrixBase):
        return sys.float_info.epsilon**_TRUSTED_SHARE if value.has(sympy.Float) else 0.0
    if isinstance(value, np.ndarray):
        return rounding_of(value.tolist()) if value.dtype == object else 0.0
    if isinstance(value, list | tuple | Set | Mapping):
        return max(map(rounding_of, value.items() if isinstance(value, Mapping) else value), default=0.0)
    return 0.0


def are_close(left: Side, right: Side, rounding: float) -> bool:
    """Whether two entries agree up to a relative error or, if one is 0, an absolute one."""
    if isinstance(left, Set | Mapping) or isinstance(right, Set | Mapping):
        numbers = {leaf for leaf in leaves((left, right)) if isinstance(leaf, sympy.Expr) and leaf.is_number}
        return any(are_close(*pair, rounding) for pair in combinations(numbers, 2))
    if isinstance(left, bool) or isinstance(right, bool):
        return False
    for first, second in product(ends(left), ends(right)):
        size = 1 if 0 in (first, second) else abs(enclose(first))
        if enclose(first).is_finite() and abs(enclose(first) - enclose(second)) <= size * rounding:
            return True
    return False
