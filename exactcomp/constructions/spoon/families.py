"""Families of subsets of {1, …, m} with small intersections, as in Lemma 4.3."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
from flint import fmpz
from gmpy2 import mpz

from exactcomp.constructions.spoon.elements import Support, checked_supports
from exactcomp.constructions.spoon.exponents import checked_m, lemma_sizes
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.lazy_sequence import LazySequence
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, count

MAX_SIZE_BITS = 10**7
MAX_SET_SIZE = 10**6
MAX_SET_STEPS = 10**9
MAX_GREEDY_STEPS = 3 * 10**6


@dataclass(frozen=True)
class PolynomialFamily(LazySequence[Support]):
    """Subsets of {1, …, m} with `set_size` members, any two of which share at most `overlap`.

    Each is the graph over 0 ≤ x < set_size of a polynomial of degree at most `overlap` modulo `prime`, with the point
    (x, y) numbered x·prime + y + 1. The digits of its index in base `prime` are the coefficients, lowest first.

    Parameters
    ----------
    m, set_size : int
    overlap : int
        Less than `set_size`.

    Raises
    ------
    InputError
        If no prime lies between the size a of a set and m/a.

    Examples
    --------
    >>> PolynomialFamily(16, 3, 1)[7]
    (3, 9, 15)
    """

    m: int
    set_size: int
    overlap: int

    def __post_init__(self) -> None:
        for name, least in (("m", 1), ("set_size", 1), ("overlap", 0)):
            object.__setattr__(self, name, count(getattr(self, name), name, least))
        checked_m(self.m)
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

    Parameters
    ----------
    m : int
    alpha, beta : rationals
        With 0 < β < α < 1/2.

    Returns
    -------
    PolynomialFamily

    Raises
    ------
    InputError
        If no prime lies between the size a of a set and m/a.

    Examples
    --------
    >>> Q = family(100, "2/5", "1/5")
    >>> Q.size, Q.overlap, Q[2000]
    (2197, 2, (12, 20, 37, 50, 59, 77))
    """
    set_size, overlap = lemma_sizes(m, alpha, beta)
    return PolynomialFamily(m, set_size, min(overlap, set_size - 1))


def greedy_family(m: int, alpha: Number, beta: Number) -> list[Support]:
    """The family in the proof of Lemma 4.3.

    In lexicographic order, it takes each set of size ⌊m^α⌋ that shares fewer than m^β/2 members with every set taken
    before.

    Parameters
    ----------
    m : int
    alpha, beta : rationals
        With 0 < β < α < 1/2.

    Returns
    -------
    list of tuples of int

    Raises
    ------
    LimitError
        If the search takes more than 3·10⁶ steps.

    Examples
    --------
    >>> greedy_family(7, "2/5", "1/5")
    [(1, 2), (3, 4), (5, 6)]
    """
    set_size, overlap = lemma_sizes(m, alpha, beta, halved=True)
    return list(_greedy(int(m), set_size, overlap))


def _greedy(m: int, set_size: int, overlap: int) -> Iterator[Support]:
    """A depth-first search. `allowed[i]` has a bit for each number that may follow the first i chosen ones."""
    # For each subset of size `overlap`, the members of the sets that hold it.
    blocked: defaultdict[Support, int] = defaultdict(int)
    refusal = LimitError(f"at m = {quote(m)} the greedy search passes {MAX_GREEDY_STEPS:,} steps; use ec.spoon.family")
    if m > MAX_GREEDY_STEPS or math.comb(set_size, overlap) > MAX_GREEDY_STEPS:
        raise refusal
    chosen: list[int] = []
    allowed = [2 ** (m + 1) - 2]
    steps = 0
    while allowed:
        if allowed[-1].bit_count() < set_size - len(chosen):
            del allowed[-1], chosen[-1:]
            continue
        following = allowed[-1] & (allowed[-1] - 1)
        number = (allowed[-1] - following).bit_length() - 1
        allowed[-1] = following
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
