"""Sparse affine maps with exact coefficients."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, starmap
from math import lcm
from operator import mul
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import ArrayLike, NDArray

from exactcomp.core.budget import checked
from exactcomp.core.caching import Caching
from exactcomp.core.errors import InputError, quote
from exactcomp.core.limbs import BASE, MAX_COLUMNS, Integers, exact_product
from exactcomp.core.numbers import rational
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floats

FLOAT_BITS = 53
# From this many float weights on, `exact` works in integers and does not convert each weight to a rational.
MANY_WEIGHTS = 2000

Exact = NDArray[Any]
"""An array of float64, each taken at its exact binary value, or of `mpq` objects."""
Fractions = tuple[Integers, int]
"""Numerators, and a denominator that they share."""


def exact_array(values: ArrayLike, name: str) -> Exact:
    """A user's list or array as an `Exact` array. Floats stay floats, which keeps large networks light."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.itemsize <= 8:
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or an infinity; expected finite numbers")
        return np.array(values, dtype=np.float64)
    try:
        entries = np.array(values, dtype=object)
    except ValueError:
        raise InputError(f"{name} is {quote(values)}; expected rows of one length") from None
    flat = entries.ravel().tolist()
    if any(isinstance(entry, list | tuple | np.ndarray) for entry in flat[:1]):
        raise InputError(f"{name} is {quote(values)}; expected rows of one length")
    if all(type(entry) is float or (type(entry) is int and abs(entry) < 2**53) for entry in flat):
        return exact_array(entries.astype(np.float64), name)
    label = f"an entry of {name}"
    return np.fromiter((rational(entry, label) for entry in flat), object, len(flat)).reshape(entries.shape)


def as_floats(values: Exact) -> Floats:
    """The nearest floats."""
    if values.dtype != object:
        return values
    return RationalArray(values).floats()


def as_rationals(values: Exact) -> list[mpq]:
    """A flat array as a list of `mpq`."""
    if values.dtype.kind == "f":  # this takes a third of the time of mpq(float)
        return list(starmap(mpq, map(float.as_integer_ratio, values.tolist())))
    return list(map(mpq, values.tolist()))


def as_fractions(values: Exact) -> Fractions:
    """A flat array over one denominator."""
    if values.dtype == object:
        denominator = lcm(*{int(value.denominator) for value in checked(values, 4096)})
        return np.array([int(value * denominator) for value in checked(values, 4096)], object), denominator
    mantissas, exponents = np.frexp(values)
    least = int(exponents.min(initial=0))
    digits = np.ldexp(mantissas, FLOAT_BITS).astype(np.int64)
    return digits.astype(object) << (exponents - least).astype(object), 1 << (FLOAT_BITS - least)


class AffineMap(Caching):
    """x ↦ Wx + bias, with W in compressed rows.

    Row i has the nonzero `weights[starts[i]:starts[i + 1]]`, in the distinct `columns` at the same positions.
    """

    def __init__(
        self, input_size: int, starts: NDArray[np.integer], columns: NDArray[np.integer], weights: Exact, bias: Exact
    ) -> None:
        self.input_size = input_size
        self.output_size = len(bias)
        self.starts = starts
        self.columns = columns
        self.weights = weights
        self.bias = bias

    @staticmethod
    def from_dense(matrix: Exact, bias: Exact) -> "AffineMap":
        nonzero = matrix != 0
        starts = np.concatenate([[0], np.cumsum(nonzero.sum(axis=1))])
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[nonzero]
        return AffineMap(matrix.shape[1], starts, columns, matrix[nonzero], bias)

    @staticmethod
    def from_rows(input_size: int, rows: Sequence[Mapping[int, mpq]], bias: Sequence[mpq]) -> "AffineMap":
        """The map whose rows give the weight of each column."""
        starts = [0]
        columns = []
        weights = []
        for row in rows:
            for column, weight in row.items():
                if weight:
                    columns.append(column)
                    weights.append(mpq(weight))
            starts.append(len(columns))
        return AffineMap(
            input_size,
            np.array(starts),
            np.array(columns, dtype=np.int32),
            np.fromiter(weights, object, len(weights)),
            np.fromiter(map(mpq, bias), object, len(bias)),
        )

    @cached_property
    def rows(self) -> list[tuple[list[int], list[mpq], mpq]]:
        """For each row its columns, its weights and its bias."""
        spans = checked(zip(pairwise(self.starts.tolist()), as_rationals(self.bias), strict=True), 8)
        return [(self.columns[a:b].tolist(), as_rationals(self.weights[a:b]), bias) for (a, b), bias in spans]

    def dense(self, *, copy: bool = True) -> Exact:
        """W as a full array, of the same type as `weights`. Without `copy` it may be a view of them."""
        shape = (self.output_size, self.input_size)
        if len(self.weights) == shape[0] * shape[1] and (self.columns.reshape(shape) == np.arange(shape[1])).all():
            return self.weights.reshape(shape).copy() if copy else self.weights.reshape(shape)
        matrix = np.full(shape, mpq(0) if self.weights.dtype == object else 0.0)
        matrix[np.repeat(np.arange(self.output_size), np.diff(self.starts)), self.columns] = self.weights
        return matrix

    def columns_of(self, rows: Sequence[int]) -> Iterable[int]:
        """The columns that some of the rows read."""
        if not self.has_many_floats:
            return set[int]().union(*(self.rows[row][0] for row in rows))
        is_chosen = np.zeros(self.output_size, bool)
        is_chosen[rows] = True
        columns: list[int] = np.bincount(self.columns[is_chosen.repeat(np.diff(self.starts))]).nonzero()[0].tolist()
        return columns

    @cached_property
    def has_many_floats(self) -> bool:
        """Whether the weights are best left as floats, which `exact_product` can take."""
        is_large = self.weights.dtype != object and len(self.weights) >= MANY_WEIGHTS
        return is_large and self.input_size <= MAX_COLUMNS and -BASE < self.weights.min() <= self.weights.max() < BASE

    def exact(self, point: Sequence[mpq]) -> list[mpq]:
        """The map at one rational point."""
        if not self.has_many_floats:
            pick = point.__getitem__
            return [sum(map(mul, weights, map(pick, columns)), bias) for columns, weights, bias in self.rows]
        numerators, denominator = self.exact_fractions(as_fractions(np.array(point, object)))
        return [mpq(numerator, denominator) for numerator in checked(numerators, 256)]

    def exact_fractions(self, point: Fractions) -> Fractions:
        """As `exact`. Sums over one denominator need no gcd."""
        numerators, denominator = point
        if not self.has_many_floats:
            return as_fractions(np.array(self.exact([mpq(numerator, denominator) for numerator in numerators]), object))
        products, scale = exact_product(self.floats[0], numerators)
        bias, bias_denominator = as_fractions(self.bias)
        common = lcm(scale * denominator, bias_denominator)
        return products * (common // (scale * denominator)) + bias * (common // bias_denominator), common

    def evaluate(self, x: Floats) -> Floats:
        """The map in floats, on an array with one row for each input and one column for each point."""
        matrix, bias = self.floats
        result: Floats = matrix * x if self.input_size == 1 and isinstance(matrix, np.ndarray) else matrix @ x
        if bias is not None:
            result += bias
        return result

    @cached_property
    def floats(self) -> tuple[Any, Floats | None]:
        """W in floats, as a dense or a sparse array, and the bias as a column unless it is 0."""
        shape = (self.output_size, self.input_size)
        weights = as_floats(self.weights)
        bias = as_floats(self.bias)[:, None]
        # A dense product is the quicker one down to about one nonzero entry in 16.
        if shape[0] * shape[1] <= 16 * len(weights) + 64:
            matrix = AffineMap(self.input_size, self.starts, self.columns, weights, bias).dense(copy=False)
        else:
            from scipy.sparse import csr_array

            # SciPy sorts the columns in place, even for `abs`, so it must not share this map's arrays.
            matrix = csr_array((weights, self.columns, self.starts), shape=shape, copy=True)
            matrix.sort_indices()
        return matrix, bias if bias.any() else None
