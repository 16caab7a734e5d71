"""Arrays of exact rationals that use machine integers for as long as those cannot overflow."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import gcd, lcm, mpq
from numpy.typing import NDArray

from exactcomp.core.numbers import ONE, ZERO, to_float

LIMIT = 2**62
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class RationalArray:
    """The numbers `entries * unit`, in one of two forms.

    Machine form: int64 entries of size at most `bound` < 2⁶², and a positive rational `unit`.
    Big form: `mpq` entries, `unit` 1 and `bound` None. An operation that might overflow moves to it.
    """

    __slots__ = ("bound", "entries", "unit")

    def __init__(self, entries: NDArray[Any], unit: mpq = ONE, bound: int | None = None) -> None:
        self.entries, self.unit, self.bound = entries, unit, bound

    @staticmethod
    def of(values: Sequence[mpq]) -> "RationalArray":
        """The array of the given rationals, in machine form if they share a unit that allows it."""
        first = next((abs(value) for value in values if value), ONE)
        ratios, denominator = [], 1
        for value in values:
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

    def reshape(self, *shape: int) -> "RationalArray":
        return RationalArray(self.entries.reshape(shape), self.unit, self.bound)

    def repeat(self, counts: Indices) -> "RationalArray":
        """Each entry of the last axis, so many times."""
        return RationalArray(self.entries.repeat(counts, axis=-1), self.unit, self.bound)

    def item(self, index: Any) -> mpq:
        return self.entries.item(index) * self.unit

    def extremes(self) -> tuple[mpq, mpq]:
        return self.item(self.entries.argmin()), self.item(self.entries.argmax())

    def typical_bits(self) -> int:
        """About how long an entry is in big form, judged from a few."""
        sample = self.entries.ravel()[:: max(1, self.entries.size // 8)].tolist() if self.bound is None else [self.unit]
        return max(int(value.numerator.bit_length() + value.denominator.bit_length()) for value in sample)

    def tolist(self) -> list[mpq]:
        values: list[mpq] = self.big().tolist()
        return values

    def big(self) -> NDArray[np.object_]:
        """The numbers as an array of `mpq`."""
        return self.entries if self.bound is None else self.entries.astype(object) * self.unit

    def floats(self) -> NDArray[np.float64]:
        """The nearest floats."""
        if self.bound is not None and max(self.bound * self.unit.numerator, self.unit.denominator) < 2**53:
            return self.entries * float(self.unit.numerator) / float(self.unit.denominator)
        return np.fromiter(map(to_float, self.big().flat), np.float64, self.entries.size).reshape(self.entries.shape)

    def reduce(self) -> None:
        """Make the machine entries and their bound as small as they can be. The numbers stay the same."""
        if self.bound:
            common = int(np.gcd.reduce(self.entries, axis=None))
            if common > 1:
                self.entries, self.unit = self.entries // common, self.unit * common
            self.bound = int(np.abs(self.entries).max(initial=0))

    def __neg__(self) -> "RationalArray":
        return RationalArray(-self.entries, self.unit, self.bound)

    def __abs__(self) -> "RationalArray":
        return RationalArray(np.abs(self.entries), self.unit, self.bound)

    def __add__(self, other: "RationalArray") -> "RationalArray":
        (left, right), unit, bound = aligned(self, other)
        return _sum_result(left + right, unit, bound)

    def __sub__(self, other: "RationalArray") -> "RationalArray":
        (left, right), unit, bound = aligned(self, other)
        return _sum_result(left - right, unit, bound)

    def difference(self) -> "RationalArray":
        """The second less the first, along the last axis but one."""
        return _sum_result(self.entries[..., 1, :] - self.entries[..., 0, :], self.unit, self.bound)

    def plus(self, constant: mpq) -> "RationalArray":
        return self + RationalArray.full(1, constant) if constant else self

    def times(self, constant: mpq) -> "RationalArray":
        if constant == 1:
            return self
        if not constant:
            return RationalArray(np.zeros(self.entries.shape, dtype=np.int64), ONE, 0)
        if self.bound is None:
            return RationalArray(self.entries * constant)
        return RationalArray(self.entries if constant > 0 else -self.entries, self.unit * abs(constant), self.bound)

    def __mul__(self, other: "RationalArray") -> "RationalArray":
        if self.bound is not None and other.bound is not None:
            if self.bound * other.bound >= LIMIT:
                self.reduce()
                other.reduce()
            if (bound := self.bound * other.bound) < LIMIT:
                return RationalArray(self.entries * other.entries, self.unit * other.unit, bound)
        return RationalArray(self.big() * other.big())

    def __truediv__(self, other: "RationalArray") -> "RationalArray":
        """The quotients, with 0 where the divisor is 0."""
        divisors = np.where(other.entries == 0, 1, other.entries)
        dividends = np.where(other.entries == 0, 0 if self.bound is not None else ZERO, self.entries)
        if self.bound is not None and other.bound is not None:
            common = np.gcd(dividends, divisors)
            denominators = divisors // common
            denominator = 1
            for distinct in set(denominators.ravel().tolist()):
                if (denominator := math.lcm(denominator, distinct)) * self.bound >= LIMIT:
                    break
            else:
                entries = dividends // common * (denominator // denominators)
                return RationalArray(entries, self.unit / other.unit / denominator, self.bound * denominator)
        return RationalArray(
            RationalArray(dividends, self.unit, self.bound).big()
            / RationalArray(divisors, other.unit, other.bound).big()
        )

    def differs(self, other: "RationalArray") -> Mask:
        (left, right), _, _ = aligned(self, other)
        return np.asarray(left != right)

    def run_sums(self, starts: Indices, axis: int = -1) -> "RationalArray":
        """The sums over the runs along an axis that begin at `starts`."""
        if self.bound is None or self.bound * self.entries.shape[axis] >= LIMIT:
            self.reduce()
            if self.bound is None or self.bound * self.entries.shape[axis] >= LIMIT:
                return RationalArray(np.add.reduceat(self.entries.astype(object), starts, axis=axis))._in_unit(self)
        sums = np.add.reduceat(self.entries, starts, axis=axis)
        return RationalArray(sums, self.unit, self.bound * self.entries.shape[axis])

    def _in_unit(self, source: "RationalArray") -> "RationalArray":
        return self if source.bound is None else RationalArray(self.entries * source.unit)

    def total(self) -> mpq:
        if self.bound is not None:
            return sum(self.entries.ravel().tolist()) * self.unit
        # In pairs, so that the huge denominators of a long sum appear only in the last few additions.
        terms = self.entries.ravel()
        while len(terms) > 8:
            terms = np.add.reduceat(terms, np.arange(0, len(terms), 2))
        return sum(terms, ZERO)


def _objects(values: Sequence[mpq]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def _sum_result(entries: NDArray[Any], unit: mpq, bound: int | None) -> RationalArray:
    # Two entries below 2⁶² add without overflow, and only then need the check.
    if bound is None:
        return RationalArray(entries)
    result = RationalArray(entries, unit, 2 * bound)
    if 2 * bound >= LIMIT:
        result.reduce()
        if result.bound is not None and result.bound >= LIMIT:
            return RationalArray(result.big())
    return result


def aligned(*arrays: RationalArray) -> tuple[list[NDArray[Any]], mpq, int | None]:
    """The entries of the arrays in one form and one unit, with that unit and a bound on them all."""
    for _ in range(2):
        unit = None
        for array in arrays:
            if array.bound is None:
                return [array.big() for array in arrays], ONE, None
            if array.bound and unit != array.unit:
                unit = array.unit if unit is None else _common_unit(unit, array.unit)
        entries, bound = [], 0
        for array in arrays:
            size = array.bound or 0
            if size and array.unit != unit:
                factor = int(array.unit / unit)
                if (size := size * factor) >= LIMIT:
                    break
                entries.append(array.entries * factor)
            else:
                entries.append(array.entries)
            if size > bound:
                bound = size
        else:
            return entries, unit or ONE, bound
        for array in arrays:
            array.reduce()
    return [array.big() for array in arrays], ONE, None


def _common_unit(first: mpq, second: mpq) -> mpq:
    return mpq(gcd(first.numerator, second.numerator), lcm(first.denominator, second.denominator))


def concatenate(arrays: Sequence[RationalArray], axis: int = 0) -> RationalArray:
    if len(arrays) == 1:
        return arrays[0]
    entries, unit, bound = aligned(*arrays)
    return RationalArray(np.concatenate(entries, axis), unit, bound)


def stack(arrays: Sequence[RationalArray]) -> RationalArray:
    entries, unit, bound = aligned(*arrays)
    return RationalArray(np.array(entries), unit, bound)


def where(mask: Mask, chosen: RationalArray, otherwise: RationalArray) -> RationalArray:
    (left, right), unit, bound = aligned(chosen, otherwise)
    return RationalArray(np.where(mask, left, right), unit, bound)
