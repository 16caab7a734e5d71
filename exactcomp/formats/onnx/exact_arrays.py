"""Arithmetic without rounding on `Exact` arrays. They stay floats wherever floats can hold the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import is_square, isqrt, mpq
from numpy.typing import NDArray

from exactcomp.core.affine_map import Exact, as_floats, as_rationals
from exactcomp.core.table import Floats


def as_objects(values: Exact) -> Exact:
    if values.dtype == object:
        return values
    return np.fromiter(as_rationals(values.ravel()), object, values.size).reshape(values.shape)


def compact(values: Exact) -> Exact:
    """The same numbers, as floats if each of them is one."""
    if values.dtype != object or any(value.denominator & (value.denominator - 1) for value in values.flat):
        return values
    floats = as_floats(values)
    return floats if (values == floats).all() else values


def joined(parts: Sequence[Exact]) -> Exact:
    return np.concatenate([as_objects(part) for part in parts] if any(p.dtype == object for p in parts) else parts)


def times(left: Exact, right: Exact) -> Exact:
    """The products of two flat arrays of one length."""
    if fit_floats(left, right):
        return np.asarray(left * right)
    products = as_objects(left) * as_objects(right)
    return compact(products) if object in (left.dtype, right.dtype) else products


def fit_floats(left: Exact, right: Exact) -> bool:
    """Whether both hold floats, and their products are floats too."""
    if object in (left.dtype, right.dtype):
        return False
    with np.errstate(all="ignore"):
        sizes = np.abs(left * right)
    in_range = np.isfinite(sizes) & (sizes >= np.finfo(np.float64).tiny)
    fits = _odd_part(left) * _odd_part(right) < 2.0**53
    return bool(((in_range & fits) | (left == 0) | (right == 0)).all())


def _odd_part(values: Floats) -> Floats:
    digits = (np.abs(np.frexp(values)[0]) * 2.0**53).astype(np.int64)
    return np.asarray(digits / np.maximum(digits & -digits, 1))


def reciprocals(values: Exact) -> Exact:
    return compact(np.asarray(mpq(1) / as_objects(values.ravel()))).reshape(values.shape)


def rational_powers(values: Exact, exponent: mpq) -> Exact | None:
    """The powers, if the exponent is whole, or half of a whole number and each value a square."""
    bases = as_rationals(values.ravel())
    if exponent.denominator == 2 and all(is_square(base.numerator * base.denominator) for base in bases):
        bases = [mpq(isqrt(base.numerator), isqrt(base.denominator)) for base in bases]
    elif exponent.denominator != 1:
        return None
    return compact(np.fromiter((base**exponent.numerator for base in bases), object, len(bases))).reshape(values.shape)


def run_sums(values: Exact, starts: NDArray[np.integer[Any]]) -> Exact:
    """The sums over the nonempty runs that begin at `starts`."""
    if values.dtype != object and np.add.reduceat(values != 0, starts, dtype=np.intp).max(initial=0) <= 1:
        return np.add.reduceat(values, starts)
    return compact(np.add.reduceat(as_objects(values), starts))
