"""Arrays of exact rationals that use machine integers for as long as those cannot overflow."""

import math
from collections.abc import Callable, Sequence
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np
from gmpy2 import gcd, lcm, mpq
from numpy.typing import NDArray

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO, bit_length, to_float

# Two machine entries below this add without overflow.
LIMIT = 2**62
# An operation on at most FEW rationals, each shorter than LONG_BITS, is too quick to need a checkpoint.
FEW = 64
LONG_BITS = 20_000
# The number of operations on short rationals between two checkpoints.
SLICE = 30_000
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class RationalArray:
    """The numbers `entries * unit`, in one of two forms.

    Machine form: int64 entries of size at most `bound` < 2⁶², and a positive rational `unit`.
    Big form: `mpq` entries, `unit` 1 and `bound` None. An operation that might overflow moves to it.
    """

    __slots__ = ("bound", "entries", "unit")

    def __init__(self, entries: NDArray[Any], unit: mpq = ONE, bound: int | None = None) -> None:
        self.entries = entries
        self.unit = unit
        self.bound = bound

    @staticmethod
    def of(values: Sequence[mpq]) -> "RationalArray":
        """The array of the given rationals, in machine form if they share a unit that allows it."""
        first = next((abs(value) for value in values if value), ONE)
        ratios = []
        denominator = 1
        for value in values if len(values) < SLICE else checked(values, SLICE):
            ratios.append(ratio := value / first)
            if denominator % ratio.denominator and (denominator := lcm(denominator, ratio.denominator)) >= LIMIT:
                return RationalArray(_objects(values))
        integers = [int(ratio * denominator) for ratio in ratios]
        bound = max(map(abs, integers), default=0)
        if bound >= LIMIT:
            return RationalArray(_objects(values))
        return RationalArray(np.array(integers, dtype=np.int64), first / denominator, bound)

    @staticmethod
    def full(size: int, value: mpq) -> "RationalArray":
        entries = np.zeros(size, dtype=np.int64)
        if value:
            entries += 1 if value > 0 else -1
        return RationalArray(entries, abs(value) or ONE, 1 if value else 0)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> "RationalArray":
        return RationalArray(self.entries[index], self.unit, self.bound)

    def take(self, indices: Indices) -> "RationalArray":
        """As `self[..., indices]`, at a third of NumPy's cost for that."""
        return RationalArray(self.entries.take(indices, -1), self.unit, self.bound)

    def picked(self, indices: Indices) -> "RationalArray":
        """The entries at positions in the flattened array."""
        return RationalArray(self.entries.take(indices), self.unit, self.bound)

    def reshape(self, *shape: int) -> "RationalArray":
        return RationalArray(self.entries.reshape(shape), self.unit, self.bound)

    def transposed(self) -> "RationalArray":
        return RationalArray(self.entries.T, self.unit, self.bound)

    def repeat(self, counts: Indices) -> "RationalArray":
        """As `np.repeat` along the last axis."""
        return RationalArray(self.entries.repeat(counts, axis=-1), self.unit, self.bound)

    def item(self, index: Any) -> mpq:
        return self.entries.item(index) * self.unit

    def extremes(self) -> tuple[mpq, mpq]:
        return self.item(self.entries.argmin()), self.item(self.entries.argmax())

    def typical_bits(self) -> int:
        """About how long an entry is in big form, judged from a few."""
        if self.bound is not None:
            return bit_length(self.unit)
        # Sample at thirteenths of the array: among dyadic fractions, those at its half and quarters are the shortest.
        return max([bit_length(self.entries.item(self.entries.size * k // 13)) for k in range(1, 13, 2)])

    def tolist(self) -> list[mpq]:
        values: list[mpq] = self.big().tolist()
        return values

    def big(self) -> NDArray[np.object_]:
        """The numbers as an array of `mpq`."""
        return self.entries if self.bound is None else _each(mul, self.entries.astype(object), self.unit)

    def floats(self) -> NDArray[np.float64]:
        """The nearest floats."""
        if self.bound is not None and max(self.bound * self.unit.numerator, self.unit.denominator) < 2**53:
            return np.asarray(self.entries * float(self.unit.numerator) / float(self.unit.denominator))
        numbers = self.big()
        try:
            return np.asarray(_each(np.ndarray.astype, numbers, np.float64))
        except OverflowError:
            return np.fromiter(map(to_float, numbers.flat), np.float64, numbers.size).reshape(numbers.shape)

    def reduced(self) -> "RationalArray":
        """The same numbers, with machine entries and a bound that are as small as they can be."""
        if not self.bound:
            return self
        common = int(np.gcd.reduce(self.entries, axis=None))
        entries, unit = (self.entries // common, self.unit * common) if common > 1 else (self.entries, self.unit)
        return RationalArray(entries, unit, int(np.abs(entries).max(initial=0)))

    def __neg__(self) -> "RationalArray":
        return RationalArray(-self.entries, self.unit, self.bound)

    def __abs__(self) -> "RationalArray":
        return RationalArray(np.abs(self.entries), self.unit, self.bound)

    def __add__(self, other: "RationalArray") -> "RationalArray":
        (left, right), unit, bound = aligned(self, other)
        return _sum_result(_each(add, left, right), unit, bound)

    def __sub__(self, other: "RationalArray") -> "RationalArray":
        (left, right), unit, bound = aligned(self, other)
        return _sum_result(_each(sub, left, right), unit, bound)

    def difference(self) -> "RationalArray":
        """`self[..., 1, :] - self[..., 0, :]`."""
        return _sum_result(_each(sub, self.entries[..., 1, :], self.entries[..., 0, :]), self.unit, self.bound)

    def plus(self, constant: mpq) -> "RationalArray":
        return self + RationalArray.full(1, constant) if constant else self

    def times(self, constant: mpq) -> "RationalArray":
        if constant == 1:
            return self
        if not constant:
            return RationalArray(np.zeros(self.entries.shape, dtype=np.int64), ONE, 0)
        if self.bound is None:
            return RationalArray(_each(mul, self.entries, constant))
        return RationalArray(self.entries if constant > 0 else -self.entries, self.unit * abs(constant), self.bound)

    def __mul__(self, other: "RationalArray") -> "RationalArray":
        left = self
        right = other
        if left.bound is not None and right.bound is not None and left.bound * right.bound >= LIMIT:
            left = left.reduced()
            right = right.reduced()
        if left.bound is not None and right.bound is not None and (bound := left.bound * right.bound) < LIMIT:
            return RationalArray(left.entries * right.entries, left.unit * right.unit, bound)
        return RationalArray(_each(mul, left.big(), right.big()))

    def __truediv__(self, other: "RationalArray") -> "RationalArray":
        """The quotients; no divisor may be 0."""
        if self.bound is not None and other.bound is not None:
            common = np.gcd(self.entries, other.entries)
            denominators = other.entries // common
            denominator = 1
            flat = denominators.ravel()
            for distinct in set(flat.tolist()) if len(flat) < 500 else np.unique(flat).tolist():
                if (denominator := math.lcm(denominator, distinct)) * max(self.bound, 1) >= LIMIT:
                    break
            else:
                entries = self.entries // common * (denominator // denominators)
                return RationalArray(entries, self.unit / other.unit / denominator, self.bound * denominator)
        return RationalArray(_each(truediv, self.big(), other.big()))

    def differs(self, other: "RationalArray") -> Mask:
        (left, right), _, _ = aligned(self, other)
        return np.asarray(left != right)

    def group_sums(self, groups: Indices, count: int) -> "RationalArray":
        """The sums along the first axis within each of `count` groups; `groups` gives that of each entry."""
        terms = self if self.bound is None or self.bound * len(groups) < LIMIT else self.reduced()
        shape = (count, *terms.entries.shape[1:])
        if terms.bound is not None and (bound := terms.bound * len(groups)) < LIMIT:
            np.add.at(sums := np.zeros(shape, dtype=np.int64), groups, terms.entries)
            return RationalArray(sums, terms.unit, bound)
        # One term of each group is taken as it is: adding a long number to 0 would copy it.
        numbers = terms.big()
        places = np.arange(len(groups))
        representatives = np.full(count, -1)
        representatives[groups] = places
        sums = np.concatenate([numbers, np.full((1, *shape[1:]), ZERO)])[representatives]
        others = representatives[groups] != places
        groups = groups[others]
        numbers = numbers[others]
        run = max(1, _slice_length(numbers) * len(numbers) // max(numbers.size, 1))
        for start in checked(range(0, len(groups), run)):
            np.add.at(sums, groups[start : start + run], numbers[start : start + run])
        return RationalArray(sums)

    def total(self) -> mpq:
        if self.bound is not None:
            return sum(self.entries.ravel().tolist()) * self.unit
        # In pairs, so that the huge denominators of a long sum appear only in the last few additions.
        terms = self.entries.ravel()
        while len(terms) > 8:
            half = len(terms) // 2
            terms = np.concatenate([_each(add, terms[: 2 * half : 2], terms[1::2]), terms[2 * half :]])
        return sum(terms, ZERO)


def _each(operation: Callable[[Any, Any], Any], left: NDArray[Any], right: Any) -> Any:
    """An operation entry by entry. NumPy cannot be interrupted in one on rationals, so a long one goes in slices."""
    if left.dtype != object:
        return operation(left, right)
    is_array = isinstance(right, np.ndarray)
    size = np.broadcast(left, right).size if is_array and left.shape != right.shape else left.size
    if not size or (size <= FEW and bit_length(left.item(-1)) < LONG_BITS):
        return operation(left, right)
    checkpoint()
    run = min(_slice_length(left), _slice_length(right)) if is_array else _slice_length(left)
    if size <= run:
        return operation(left, right)
    if is_array:
        left, right = np.broadcast_arrays(left, right)
    parts = [
        operation(left.flat[start : start + run], right.flat[start : start + run] if is_array else right)
        for start in checked(range(0, size, run))
    ]
    return np.concatenate(parts).reshape(left.shape)


def _slice_length(entries: NDArray[Any]) -> int:
    """How many operations on numbers like these take some hundredths of a second."""
    if not entries.size:
        return SLICE
    sample = entries.item(entries.size * 5 // 13), entries.item(entries.size * 9 // 13), entries.item(-1)
    return int(SLICE / (1 + max(map(bit_length, sample)) / 256) ** 1.3) + 1


def _objects(values: Sequence[mpq]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def _sum_result(entries: NDArray[Any], unit: mpq, bound: int | None) -> RationalArray:
    # Two entries below 2⁶² add without overflow, and only then need the check.
    if bound is None:
        return RationalArray(entries)
    result = RationalArray(entries, unit, 2 * bound)
    if 2 * bound >= LIMIT and ((result := result.reduced()).bound or 0) >= LIMIT:
        return RationalArray(result.big())
    return result


def aligned(*arrays: RationalArray, is_reduced: bool = False) -> tuple[list[NDArray[Any]], mpq, int | None]:
    """The entries of the arrays in one form and one unit, with that unit and a bound on them all."""
    unit = ONE
    bound = 0
    is_mixed = False
    for array in arrays:
        if array.bound is None:
            return [array.big() for array in arrays], ONE, None
        if array.bound:
            if not bound:
                unit = array.unit
            elif array.unit != unit:
                unit = _common_unit(unit, array.unit)
                is_mixed = True
            if array.bound > bound:
                bound = array.bound
    if not is_mixed:
        return [array.entries for array in arrays], unit, bound
    entries = []
    for array in arrays:
        if array.bound and array.unit != unit:
            factor = int(array.unit / unit)
            if (bound := max(bound, array.bound * factor)) >= LIMIT:
                if is_reduced:
                    return [array.big() for array in arrays], ONE, None
                return aligned(*[array.reduced() for array in arrays], is_reduced=True)
            entries.append(array.entries * factor)
        else:
            entries.append(array.entries)
    return entries, unit, bound


def _common_unit(first: mpq, second: mpq) -> mpq:
    return mpq(gcd(first.numerator, second.numerator), lcm(first.denominator, second.denominator))


def concatenate(arrays: Sequence[RationalArray], axis: int = 0) -> RationalArray:
    if len(arrays) == 1:
        return arrays[0]
    entries, unit, bound = aligned(*arrays)
    return RationalArray(np.concatenate(entries, axis), unit, bound)


def where(mask: Mask, chosen: RationalArray, otherwise: RationalArray) -> RationalArray:
    (left, right), unit, bound = aligned(chosen, otherwise)
    return RationalArray(np.where(mask, left, right), unit, bound)
