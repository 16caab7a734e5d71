"""Families of subsets of {1, …, m} with small intersections, as in Lemma 4.3."""

import math
import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from operator import index
from typing import Generic, TypeVar, overload

import numpy as np
from flint import arb, ctx, fmpz
from gmpy2 import iroot, mpq, mpz

from exactcomp.constructions.spoon.elements import Support, checked_supports
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.numbers import Number, count, rational, short_text, to_flint

MAX_M = 10**100
MAX_SIZE_BITS = 10**7
MAX_SET_SIZE = 10**6
MAX_SET_STEPS = 10**9
MAX_GREEDY_STEPS = 3 * 10**6
T = TypeVar("T")


class OutOfRangeError(InputError, IndexError):
    """An index past the end of a family or a level."""


class LazySequence(ABC, Generic[T]):
    """A sequence whose members are made on request. Its `size` may be too large for `len`."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of members."""

    @abstractmethod
    def _member(self, position: int) -> T: ...

    @overload
    def __getitem__(self, key: int) -> T: ...
    @overload
    def __getitem__(self, key: slice) -> list[T]: ...
    def __getitem__(self, key: int | slice) -> T | list[T]:
        try:
            chosen = range(self.size)[key if isinstance(key, slice) else index(key)]
        except (IndexError, TypeError, ValueError):
            raise OutOfRangeError(
                f"the index is {quote(key)}; expected a whole number from −n to n − 1, for n = {short_text(self.size)}"
            ) from None
        if isinstance(chosen, int):
            return self._member(chosen)
        if chosen[MAX_SET_SIZE:]:
            raise LimitError(f"the slice {quote(key)} is too long; the limit is {MAX_SET_SIZE:,} members")
        return list(map(self._member, chosen))

    def __iter__(self) -> Iterator[T]:
        return map(self._member, range(self.size))

    def __reversed__(self) -> Iterator[T]:
        return map(self._member, reversed(range(self.size)))

    def __len__(self) -> int:
        if self.size > sys.maxsize:
            raise LimitError(f"there are {short_text(self.size)} members, too many for len(); use .size")
        return self.size

    def __bool__(self) -> bool:
        return True


@dataclass(frozen=True)
class PolynomialFamily(LazySequence[Support]):
    """Subsets of {1, …, m} with `set_size` members, any two of which share at most `overlap`.

    Each is the graph over 0 ≤ x < set_size of a polynomial of degree at most `overlap` modulo `prime`, with the point
    (x, y) numbered x·prime + y + 1. The digits of its index in base `prime` are the coefficients, lowest first.

    >>> PolynomialFamily(16, 3, 1)[7]
    (3, 9, 15)
    """

    m: int
    set_size: int
    overlap: int

    def __post_init__(self) -> None:
        for name, least in (("m", 1), ("set_size", 1), ("overlap", 0)):
            object.__setattr__(self, name, count(getattr(self, name), name, least))
        _require_moderate(self.m)
        if self.overlap >= self.set_size:
            raise InputError(f"overlap is {quote(self.overlap)}; expected less than set_size = {quote(self.set_size)}")
        if (self.overlap + 1) * self.prime.bit_length() > MAX_SIZE_BITS:
            raise LimitError(f"with overlap {quote(self.overlap)} an index passes the limit of {MAX_SIZE_BITS:,} bits")

    @cached_property
    def prime(self) -> int:
        """The largest prime that is at most m / set_size."""
        for candidate in range(self.m // self.set_size, self.set_size - 1, -1):
            if fmpz(candidate).is_prime():
                return candidate
        raise InputError(
            f"m is {quote(self.m)}, too small for sets of size a = {quote(self.set_size)}; "
            "expected a prime between a and m/a"
        )

    @cached_property
    def size(self) -> int:
        """The number of sets."""
        return int(mpz(self.prime) ** (self.overlap + 1))

    @property
    def closest_pair(self) -> tuple[int, int]:
        """The indices of two sets that share `overlap` members: of the polynomials 0 and x(x − 1)…(x − overlap + 1)."""
        self._require_short_sets()
        coefficients = np.ones(1, dtype=object)
        for root in range(self.overlap):
            coefficients = np.convolve(coefficients, [1, -root]) % self.prime
        return 0, int(reduce(lambda number, digit: number * self.prime + digit, coefficients.tolist()))

    def __contains__(self, support: Iterable[int]) -> bool:
        try:
            [members] = checked_supports(self.m, [support])
        except InputError:
            return False
        ys = np.array([j - 1 - x * self.prime for x, j in enumerate(members)], dtype=object)
        if len(ys) != self.set_size or not ((ys >= 0) & (ys < self.prime)).all():
            return False
        # The values are those of a polynomial of low degree just if the next differences vanish.
        return not (np.diff(ys, self.overlap + 1) % self.prime).any()

    def _require_short_sets(self) -> None:
        if self.set_size > MAX_SET_SIZE or self.set_size * self.overlap > MAX_SET_STEPS:
            raise LimitError(
                f"a set has {short_text(self.set_size)} members and overlap {self.overlap}; to list one, the limits "
                f"are {MAX_SET_SIZE:,} members and {MAX_SET_STEPS:,} for the product of the two"
            )

    def _member(self, position: int) -> Support:
        self._require_short_sets()
        coefficients = []
        while position:
            position, digit = divmod(position, self.prime)
            coefficients.append(digit)
        xs = np.arange(self.set_size).astype(np.int64 if self.m < 2**62 else object)
        ys = np.zeros_like(xs)
        for coefficient in reversed(coefficients):
            ys = (ys * xs + coefficient) % self.prime
        return tuple((xs * self.prime + ys + 1).tolist())


def family(m: int, alpha: Number, beta: Number) -> PolynomialFamily:
    """A family for Lemma 4.3, indexed without being listed: sets of size ⌊m^α⌋ that share at most m^β members.

    >>> Q = family(100, "2/5", "1/5")
    >>> Q.size, Q.overlap, Q[2000]
    (2197, 2, (12, 20, 37, 50, 59, 77))
    """
    set_size, overlap = _powers(m, alpha, beta)
    return PolynomialFamily(m, set_size, min(overlap, set_size - 1))


def greedy_family(m: int, alpha: Number, beta: Number) -> list[Support]:
    """The family in the proof of Lemma 4.3: in lexicographic order, take each set of size ⌊m^α⌋ that shares fewer than
    m^β/2 members with every set taken before.

    >>> greedy_family(7, "2/5", "1/5")
    [(1, 2), (3, 4), (5, 6)]
    """
    set_size, overlap = _powers(m, alpha, beta)
    m, root = int(m), rational(beta).denominator
    power_is_whole = root <= m.bit_length() and iroot(m, root)[1]
    return list(_greedy(m, set_size, (overlap - power_is_whole) // 2))


def _greedy(m: int, set_size: int, overlap: int) -> Iterator[Support]:
    """A depth-first search. `allowed[i]` has a bit for each number that may follow the first i chosen ones."""
    # For each subset of size `overlap`, the members of the sets that hold it.
    blocked: defaultdict[Support, int] = defaultdict(int)
    refusal = LimitError(f"at m = {quote(m)} the greedy search passes {MAX_GREEDY_STEPS:,} steps; use ec.spoon.family")
    if m > MAX_GREEDY_STEPS or math.comb(set_size, overlap) > MAX_GREEDY_STEPS:
        raise refusal
    chosen: list[int] = []
    allowed, steps = [2 ** (m + 1) - 2], 0
    while allowed:
        if allowed[-1].bit_count() < set_size - len(chosen):
            del allowed[-1], chosen[-1:]
            continue
        following = allowed[-1] & (allowed[-1] - 1)
        number, allowed[-1] = (allowed[-1] - following).bit_length() - 1, following
        subsets = [(*others, number) for others in combinations(chosen, overlap - 1)] if overlap else []
        for subset in subsets:
            following &= ~blocked.get(subset, 0)
        if (steps := steps + (1 + len(subsets)) * (1 + m // 4096)) > MAX_GREEDY_STEPS:
            raise refusal
        chosen.append(number)
        allowed.append(following)
        if len(chosen) == set_size:
            yield tuple(chosen)
            members = sum(1 << member for member in chosen)
            for subset in combinations(chosen, overlap):
                blocked[subset] |= members
            del chosen[overlap:], allowed[overlap + 1 :]
            allowed[-1] &= ~members


def _powers(m: int, alpha: Number, beta: Number) -> tuple[int, int]:
    if not 0 < rational(alpha, "alpha") < mpq(1, 2):
        raise InputError(f"alpha is {quote(alpha)}; expected a number between 0 and 1/2")
    if not 0 < rational(beta, "beta") < rational(alpha):
        raise InputError(f"beta is {quote(beta)}; expected a number between 0 and alpha = {quote(alpha)}")
    return floor_power(m, alpha), floor_power(m, beta)


def floor_power(m: int, exponent: Number) -> int:
    """⌊m^exponent⌋, exactly, for a rational exponent from 0 to 1.

    >>> floor_power(10**6, "1/3"), floor_power(10**6, 1 / 3)
    (100, 99)
    """
    m, power = count(m, "m", 1), rational(exponent, "exponent")
    _require_moderate(m)
    if not 0 <= power <= 1:
        raise InputError(f"exponent is {quote(exponent)}; expected a number from 0 to 1")
    if power.denominator <= m.bit_length():
        return int(iroot(m**power.numerator, power.denominator)[0])
    # No number above 1 has so high a whole root, so some precision separates the power from every integer.
    precision = m.bit_length() + 32
    while True:
        with ctx.workprec(precision := 2 * precision):
            floor = (arb(m).log() * to_flint(power)).exp().floor().unique_fmpz()
        if floor is not None:
            return int(floor)


def _require_moderate(m: int) -> None:
    if m > MAX_M:
        raise LimitError(f"m is {short_text(m)}; the limit is 10^100")
