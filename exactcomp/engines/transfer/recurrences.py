"""Sequences that obey a linear recurrence with constant coefficients (C-finite sequences), over an ordered field.

Nothing here is fitted. Each sequence comes with a proved bound d on its order, and then its first 2d terms determine
it. Sums, products and subsequences have such bounds, and so has the larger of two once its sign pattern is proved.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, reduce
from itertools import accumulate, count, groupby
from operator import mul
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO, bit_length
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.transfer.factoring import factors, gcd
from exactcomp.engines.transfer.polynomials import (
    Scalar,
    Univariate,
    composed,
    divided,
    field_of,
    generic,
    multiple,
    plus,
    power_of_x,
    times,
)
from exactcomp.engines.transfer.scores import Order
from exactcomp.engines.transfer.tuning import (
    MAX_ORDER,
    MAX_PERIOD,
    MAX_SEARCH_STEPS,
    MAX_TRANSIENT,
    MAX_TRANSIENT_BITS,
    MAX_TRANSIENT_IN_FIELD,
    NEAR_TERMS,
)


class Lasso(NamedTuple):
    """An eventually periodic sequence: the `head`, and then the `cycle` for ever."""

    head: tuple[int, ...]
    cycle: tuple[int, ...]

    def __call__(self, n: int) -> int:
        return self.head[n] if n < len(self.head) else self.cycle[(n - len(self.head)) % len(self.cycle)]

    def shifted(self) -> "Lasso":
        """The sequence without its first term."""
        return Lasso(self.head[1:], self.cycle) if self.head else Lasso((), self.cycle[1:] + self.cycle[:1])

    def shortest(self) -> "Lasso":
        """The same sequence with the shortest cycle and head."""
        size = len(self.cycle)
        period = next(p for p in range(1, size + 1) if self.cycle == self.cycle[:p] * (size // p))
        start = len(self.head)
        while start and self(start - 1) == self(start - 1 + period):
            start -= 1
        return Lasso(self.head[:start], tuple([self(n) for n in range(start, start + period)]))

    def where(self, test: Callable[[int], bool]) -> "Recurrence":
        """The sequence that is 1 where the test holds, and else 0."""
        return Recurrence.of(lambda n: mpq(int(test(self(n)))), len(self.head), len(self.cycle))


class _Roots(NamedTuple):
    """The characteristic roots, in the two kinds for which signs can be proved.

    A root of the first kind, raised to the `period`, is a positive number of the field. `powers` lists those, rising.
    `others` counts the remaining roots. With the `shift` ≥ 0 subtracted, they are the roots of a monic polynomial with
    no other positive coefficient, as those of the Fibonacci numbers are. If there are any, the period must be 1.
    """

    period: int
    powers: list[Scalar]
    others: int
    shift: Scalar


class Recurrence:
    """A sequence in n ≥ 0, with Σ polynomial[i]·term(n + i) = 0 for n ≥ `start`. Make it with `of` or `continuing`.

    The polynomial is monic, of the least degree, and has no root 0.
    """

    def __init__(self, terms: list[Scalar], start: int, polynomial: Univariate) -> None:
        self._terms = terms
        self.start = start
        self.polynomial = polynomial
        self.order = len(polynomial) - 1

    @staticmethod
    def of(term: Callable[[int], Scalar], start: int, order: int) -> "Recurrence":
        """The sequence that is known to obey some recurrence of at most this order from `start` on."""
        if order > 4 * MAX_ORDER:
            return _TOO_LONG
        terms = [term(n) for n in checked(range(start + 2 * order), 16)]
        if failure := unsolved_in(terms):
            return failure
        return _shortest(terms, start, field_of(terms), lambda: _minimal_polynomial(terms[start:]))

    @staticmethod
    def continuing(terms: Sequence[Scalar], relation: Sequence[Scalar]) -> "Recurrence":
        """The sequence with these first terms, in which each later one is the `relation` times as many before it."""
        start = next((index for index, weight in enumerate(relation) if weight), len(relation))
        order = len(relation) - start
        if order > 4 * MAX_ORDER:
            return _TOO_LONG
        # The least polynomial is the denominator of the generating function in lowest terms.
        denominator = [*multiple(-ONE, list(relation[start:])), ONE]
        numerator = times(denominator, list(reversed(terms[start:])))[order:]
        field = field_of([*terms, *relation])
        return _shortest(list(terms), start, field, lambda: divided(denominator, gcd(denominator, numerator))[0])

    @staticmethod
    def constant(value: "Recurrence | Scalar") -> "Recurrence":
        """A number as a sequence. A sequence stays as it is."""
        return value if isinstance(value, Recurrence) else Recurrence.of(lambda _: ONE * value, 0, 1)

    @staticmethod
    def interleaved(parts: Sequence["Recurrence"]) -> "Recurrence":
        """The sequence that takes a term of each part in turn."""
        size = len(parts)
        order = sum(len(polynomial) - 1 for polynomial in {tuple(part.polynomial) for part in parts})
        start = max(part.start for part in parts)
        return Recurrence.of(lambda n: parts[n % size](n // size), size * start, size * order)

    def __call__(self, n: int) -> Scalar:
        terms = self._terms
        while len(terms) <= n:
            checkpoint()
            terms.append(-sum(map(mul, self.polynomial[:-1], terms[len(terms) - self.order :]), ZERO))
        return terms[n]

    def far(self, n: int) -> Scalar:
        """One term, by repeated squaring if that is quicker than finding all before it."""
        if n < len(self._terms) + NEAR_TERMS:
            return self(n)
        return sum(map(mul, power_of_x(n - self.start, self.polynomial), self._terms[self.start :]), ZERO)

    def sampled(self, first: int, stride: int) -> "Recurrence":
        """The terms at first, first + stride, …"""
        start = max(0, -((first - self.start) // stride))
        return Recurrence.of(lambda n: self(first + stride * n), start, self.order)

    def after(self, head: Sequence[Scalar]) -> "Recurrence":
        """Some more terms, and then this sequence."""
        size = len(head)
        return Recurrence.of(lambda n: head[n] if n < size else self(n - size), size + self.start, self.order)

    def __add__(self, other: "Recurrence | Scalar") -> "Recurrence":
        that = Recurrence.constant(other)
        if not self or not that:
            return self or that
        return Recurrence.of(lambda n: self(n) + that(n), max(self.start, that.start), self.order + that.order)

    def __mul__(self, other: "Recurrence | Scalar") -> "Recurrence":
        that = Recurrence.constant(other)
        return Recurrence.of(lambda n: self(n) * that(n), max(self.start, that.start), self.order * that.order)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Recurrence":
        return Recurrence.of(lambda n: -self(n), self.start, self.order)

    def __sub__(self, other: "Recurrence | Scalar") -> "Recurrence":
        return self + -other

    def __rsub__(self, other: Scalar) -> "Recurrence":
        return Recurrence.constant(other) - self

    def __bool__(self) -> bool:
        """Whether any term is not 0."""
        return bool(self.start or self.order)

    @cached_property
    def factors(self) -> list[tuple[Univariate, int]]:
        """The monic irreducible factors of the polynomial, with their multiplicities."""
        return factors(self.polynomial)

    @cached_property
    def _roots(self) -> "_Roots | None":
        """The roots in the form that `signs` needs, if they have it."""
        powers = [(constant_power(factor), multiplicity) for factor, multiplicity in self.factors]
        known = [power for power, multiplicity in powers if power is not None for _ in range(multiplicity)]
        period = math.lcm(*(exponent if value > 0 else 2 * exponent for exponent, value in known))
        rest = [ONE]
        for (power, multiplicity), (factor, _) in zip(powers, self.factors, strict=True):
            rest = reduce(times, [factor] * multiplicity * (power is None), rest)
        shifts = [ZERO, -rest[-2] / (len(rest) - 1)] if len(rest) > 1 else [ZERO]
        shift = next((r for r in shifts if r >= 0 and all(c <= 0 for c in composed(rest, [r, ONE])[:-1])), None)
        if shift is None or period > (2 * MAX_PERIOD if len(rest) == 1 else 1):
            return None
        return _Roots(period, sorted(value ** (period // exponent) for exponent, value in known), len(rest) - 1, shift)

    @property
    def has_known_signs(self) -> bool:
        """Whether the roots are of the kind that `signs` needs."""
        return self._roots is not None and not self._roots.others

    @cached_property
    def signs(self) -> "Lasso | Unsolved":
        """The sign of every term, with a proof by induction that the pattern lasts."""
        if self._roots is None:
            return _IRRATIONAL_ROOTS
        roots = self._roots
        period = roots.period
        limit = (
            MAX_TRANSIENT if field_of([*roots.powers, *self._terms]) is None else MAX_TRANSIENT_IN_FIELD
        ) // period + 1

        def residue(first: int) -> Callable[[int], Scalar]:
            return cache(lambda m: self.far(first + period * m))

        parts = []
        for shift in range(period):
            if isinstance(part := _signs(residue(self.start + shift), roots, limit), Unsolved):
                return part
            parts.append(part)
        length = max(len(part.head) for part in parts)
        head = [_sign(self(n)) for n in checked(range(self.start), 64)] + [p(m) for m in range(length) for p in parts]
        return Lasso(tuple(head), tuple([part.cycle[0] for part in parts]))


class Unsolved(Failure, Recurrence):
    """Why the method does not apply. It stands in for a sequence or a number and, like NaN, absorbs all arithmetic."""

    start = 0
    order = 1
    polynomial = multiple(ONE, [-1, 1])

    def _itself(self, *_: object) -> "Unsolved":
        return self

    def __call__(self, n: int) -> "Unsolved":
        return self

    __neg__ = __add__ = __radd__ = __mul__ = __rmul__ = where = _itself

    @cached_property
    def signs(self) -> "Unsolved":
        return self


_TOO_LONG = Unsolved("limit", f"the closed form would have more than the limit of {MAX_ORDER} terms")
_IRRATIONAL_ROOTS = Unsolved(
    "inexact", "cannot prove at which depths a term is positive: its recurrence has irrational roots"
)


def unsolved_in(results: Iterable[object]) -> Unsolved | None:
    """The first of some results that is `Unsolved`."""
    return next((result for result in results if isinstance(result, Unsolved)), None)


def _shortest(terms: list[Scalar], start: int, field: Any, least: Callable[[], Univariate]) -> Recurrence:
    """The sequence with the earliest start, given how to find its least polynomial from `start` on."""

    def without_zero_roots() -> Univariate:
        nonlocal start
        found = least()
        while not found[0]:
            found.pop(0)
            start += 1
        while start and not sum(map(mul, found, terms[start - 1 : start + len(found)]), ZERO):
            start -= 1
        return found

    polynomial = generic(field, without_zero_roots)
    return Recurrence(terms, start, polynomial)


def _sign(number: Scalar) -> int:
    return 1 if number > 0 else -1 if number else 0


def _signs(term: Callable[[int], Scalar], roots: _Roots, limit: int) -> Lasso | Unsolved:
    """The signs of a sequence whose recurrence has these roots, at their period. They end in a constant.

    With r the least root, d(m) = term(m + 1) − r·term(m) has the other roots. While d keeps a sign, term(m)/rᵐ is
    monotone, so bisection finds its signs. Once it has the last sign of d, it keeps that.
    """
    if not roots.powers:
        return _signs_of_sums(term, roots, min(limit, MAX_SEARCH_STEPS))
    of_difference = _signs(_difference(term, roots.powers[0]), roots._replace(powers=roots.powers[1:]), limit)
    if isinstance(of_difference, Unsolved):
        return of_difference
    changes, (last,) = of_difference
    end = len(changes)
    while last and _sign(term(end)) != last:
        if end >= limit or (isinstance(term(end), mpq) and end * bit_length(term(end)) > MAX_TRANSIENT_BITS):
            return Unsolved(
                "limit",
                "which of two terms is the greater changes only after a transient that is too long to follow, "
                f"or whose length depends on the parameters; the limit is a depth of about {end:,}",
            )
        end = min(2 * end + 1, limit)
    signs: list[int] = []
    for direction, run in groupby([*changes, *[last] * (end - len(changes))]):
        places = range(len(signs), len(signs) + len(list(run)))
        if not direction:
            signs += [_sign(term(places[0]))] * len(places)
            continue
        before, until = (_first_at_least(level, direction, term, places) for level in (0, 1))
        signs += [-direction] * before + [0] * (until - before) + [direction] * (len(places) - until)
    return Lasso(tuple(signs), (_sign(term(end)),)).shortest()


def _difference(term: Callable[[int], Scalar], ratio: Scalar) -> Callable[[int], Scalar]:
    return cache(lambda m: term(m + 1) - ratio * term(m))


def _signs_of_sums(term: Callable[[int], Scalar], roots: _Roots, limit: int) -> Lasso | Unsolved:
    """The signs of a sequence that has only the `others` among the roots.

    Let D·u(m) = u(m + 1) − shift·u(m). The vector (u, Du, D²u, …) goes from m to m + 1 by a matrix with no negative
    entry and no zero row, so once all its entries have one sign, they keep it.
    """
    if not roots.others:
        return Lasso((), (0,))
    differences = list(accumulate([roots.shift] * (roots.others - 1), _difference, initial=term))
    signs: list[int] = []
    for m in checked(range(limit), 16):
        signs.append(_sign(term(m)))
        if all(_sign(difference(m)) == signs[-1] for difference in differences):
            return Lasso(tuple(signs), (signs[-1],)).shortest()
    return _IRRATIONAL_ROOTS


def _first_at_least(level: int, direction: int, term: Callable[[int], Scalar], places: range) -> int:
    return bisect_left(places, level, key=lambda m: direction * _sign(term(m)))


def _minimal_polynomial(terms: Sequence[Scalar]) -> Univariate:
    """The monic polynomial of the shortest recurrence that the terms obey, by the method of Berlekamp and Massey."""
    current: Univariate = [ONE]
    previous: Univariate = [ONE]
    length = 0
    last_error = ONE
    for n in checked(range(len(terms)), 4):
        previous = [ZERO, *previous]
        if error := sum((weight * terms[n - back] for back, weight in enumerate(current[: length + 1])), ZERO):
            corrected = plus(current, multiple(-error / last_error, previous))
            if 2 * length <= n:
                length = n + 1 - length
                previous = current
                last_error = error
            current = corrected
    return [*current, *[ZERO] * length][length::-1]


def constant_power(monic: Univariate) -> tuple[int, Scalar] | None:
    """The least exponent at which all the roots have one power, and that power; None if there is none."""
    remainder = divided([ONE], monic)[1]
    is_rational = field_of(monic) is None
    for exponent in count(1):
        remainder = divided([ZERO, *remainder], monic)[1]
        if not any(remainder[1:]):
            return exponent, remainder[0]
        # With parameters each test makes a case, so only xᵈ − c and xᵈ⁺¹ − c are looked for.
        if exponent >= (MAX_PERIOD if is_rational else len(monic)):
            break
    return None


def positive(sequence: Recurrence | Scalar) -> Recurrence:
    """1 where a term is positive, and else 0."""
    return Recurrence.constant(sequence).signs.where(lambda sign: sign > 0)


def larger(first: Recurrence | Scalar, second: Recurrence | Scalar) -> Recurrence:
    """The larger of two sequences, term by term."""
    sides = (Recurrence.constant(first), Recurrence.constant(second))
    if isinstance(signs := (sides[1] - sides[0]).signs, Unsolved):
        return signs
    used = [side for side, sign in zip(sides, (False, True), strict=True) if sign in {s > 0 for s in signs.cycle}]
    order = used[0].order if len(used) == 1 else len(signs.cycle) * sum(side.order for side in used)
    return Recurrence.of(lambda n: sides[signs(n) > 0](n), max(len(signs.head), *(side.start for side in used)), order)


def largest(sequences: Sequence[Recurrence | Scalar]) -> Recurrence:
    return reduce(larger, sequences[1:], Recurrence.constant(sequences[0]))


def _reciprocal(sequence: Recurrence | Scalar) -> Recurrence:
    known = Recurrence.constant(sequence)
    if known.order > 1:
        return Unsolved("inexact", "the extremum lies inside a quadratic piece, and is no sum of powers of the depth")
    return Recurrence.of(lambda n: ONE / known(n) if known(n) else ZERO, known.start, known.order)


OF_SEQUENCES = Order(larger, positive, _reciprocal)
