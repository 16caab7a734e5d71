"""One input on an unbounded interval. Every question is reduced to a bounded one, so depth stays cheap.

Far enough out, the argument of every table has passed its last knot, and each value is one polynomial: its *tail*. One
pass through the program finds the tails, and a bounded *window* that reaches into them. What happens beyond the window
is read from the tails, which are monotone there: a supremum, slope or integral is infinite or is that on the window.
A smooth function or a floor is accepted if it does not matter far out, as in a product with 0.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from itertools import zip_longest
from math import inf
from typing import Any, NamedTuple, TypeAlias

import sympy
from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import NEEDS_BOUNDED_DOMAIN, Domain
from exactcomp.core.errors import DivergenceError, NotExactError
from exactcomp.core.numbers import ONE, ZERO, bounded_product, rational, to_sympy
from exactcomp.core.program import Pair, Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table
from exactcomp.engines import Answer
from exactcomp.engines.line.pieces import Pieces

# Nested products double the degree of a tail each time.
MAX_DEGREE = 256


class Unknown(Enum):
    """A tail that is no polynomial with rational coefficients."""

    CONSTANT = 0
    VARYING = 1


Tail: TypeAlias = tuple[mpq, ...] | Unknown
"""The coefficients of a polynomial in the distance r = ±x, the lowest first, without zeros at the end."""


class Tails(NamedTuple):
    """A bounded `window`, and the outputs' tails at each infinite end. These hold from a point inside the window on."""

    window: Box
    ends: list[list[Tail]]


def tails_of(program: Program, box: Box) -> Tails:
    """The tails. Beyond the window each of them is monotone."""
    (window,) = map(list, box)
    ends = []
    needed = program.needed_values()
    for place, sign in enumerate((-ONE, ONE)):
        if abs(window[place]) == inf:
            start = box[0][1 - place]
            algebra = TailAlgebra(ZERO if abs(start) == inf else sign * start)
            ends.append(algebra.outputs_of(program, [(ZERO, sign)], needed))
            for tail in ends[-1]:
                if isinstance(tail, tuple) and len(tail) > 2:
                    algebra.pass_roots(tuple(power * entry for power, entry in enumerate(tail))[1:])
            window[place] = sign * (algebra.reach.__floor__() + 1)
    return Tails(((window[0], window[1]),), ends)


def known_tails(program: Program, box: Box) -> Tails:
    """As `tails_of`, but it raises unless every tail is a polynomial or a constant."""
    tails = tails_of(program, box)
    if any(Unknown.VARYING in end for end in tails.ends):
        raise _unknown_tail()
    return tails


def _unknown_tail() -> NotExactError:
    cause = "the function must be a polynomial with rational coefficients far out, with no floor or smooth factor there"
    return NotExactError(NEEDS_BOUNDED_DOMAIN.format(cause))


class TailAlgebra(Algebra[Tail]):
    """The tails so far hold for r > `reach`. The numbers may lie in any ordered field."""

    def __init__(self, reach: mpq) -> None:
        self.reach = reach

    def pass_roots(self, tail: tuple[mpq, ...]) -> None:
        """Go beyond the roots of a polynomial that is not constant, by Cauchy's bound unless it is linear."""
        bound = -tail[0] / tail[1] if len(tail) == 2 else 1 + max(map(abs, tail[:-1])) / abs(tail[-1])
        self.reach = max(self.reach, bound)

    def add(self, weights: Sequence[mpq], terms: Sequence[Tail], constant: mpq, /) -> Tail:
        total = [constant]
        for weight, term in zip(weights, terms, strict=True):
            if isinstance(term, Unknown):
                return _unknown_after(*terms)
            total = [a + weight * b for a, b in zip_longest(total, term, fillvalue=ZERO)]
        while total and not total[-1]:
            total.pop()
        return tuple(total)

    def look_up(self, table: Table | Floor, x: Tail, /) -> Tail:
        if isinstance(x, Unknown):
            return x
        if len(x) < 2:
            level = x[0] if x else ZERO
            return self.add([], [], mpq(level.__floor__()) if isinstance(table, Floor) else table(level))
        if isinstance(table, Floor):
            return Unknown.VARYING
        knots, slopes, offsets, _ = table.lists
        last = -1 if x[-1] > 0 else 0
        if knots:
            self.pass_roots((x[0] - knots[last], *x[1:]))
        return self.add([slopes[last]], [x], offsets[last])

    def multiply(self, left: Tail, right: Tail, gate: bool, /) -> Tail:
        if () in (left, right):
            return ()
        if isinstance(left, Unknown) or isinstance(right, Unknown) or len(left) + len(right) > MAX_DEGREE + 2:
            return _unknown_after(left, right)
        total = [ZERO] * (len(left) + len(right) - 1)
        for i, a in enumerate(left):
            for j, b in enumerate(right):
                total[i + j] += bounded_product(a, b) if type(a) is type(b) is mpq else a * b
        return tuple(total)

    def apply(self, function: SmoothFunction, x: Tail, /) -> Tail:
        if isinstance(x, tuple) and len(x) < 2 and (value := function.exact(to_sympy(sum(x, ZERO)))).is_Rational:
            return self.add([], [], rational(value))
        return _unknown_after(x)


def _unknown_after(*tails: Tail) -> Unknown:
    is_constant = all(len(tail) < 2 if isinstance(tail, tuple) else tail is Unknown.CONSTANT for tail in tails)
    return Unknown.CONSTANT if is_constant else Unknown.VARYING


def _polynomials(tails: Tails) -> list[tuple[mpq, ...]]:
    return [tail for end in tails.ends for tail in end if isinstance(tail, tuple)]


def maximum(program: Program, domain: Domain, budget: Budget, answer: Answer) -> Bounds | None:
    """The supremum. If it is infinite it has no witness."""
    tails = known_tails(program, domain.box)
    if any(len(tail) > 1 and tail[-1] > 0 for tail in _polynomials(tails)):
        return Bounds(sympy.oo, sympy.oo)
    found: Bounds | None = answer("maximum", program, tails.window, budget)
    return found


def lipschitz(program: Program, domain: Domain, norm: str, budget: Budget, answer: Answer) -> Bounds | None:
    tails = known_tails(program, domain.box)
    if any(len(tail) > 2 for tail in _polynomials(tails)):
        return Bounds(sympy.oo, sympy.oo)
    found: Bounds | None = answer("lipschitz", program, tails.window, norm, budget)
    return found


def integrals(program: Program, domain: Domain, pairs: Sequence[Pair], budget: Budget, answer: Answer) -> list[Any]:
    """For each pair, the integral of the product of two outputs; None stands for 1. It may be an infinite float."""
    tails = tails_of(program, domain.box)
    infinities = [infinity_of(tails, pair) for pair in pairs]
    finite = [pair for pair, infinity in zip(pairs, infinities, strict=True) if not infinity]
    totals = iter(answer("integrals", program, tails.window, finite, budget) if finite else ())
    return [infinity or next(totals) for infinity in infinities]


def infinity_of(tails: Tails, pair: Pair) -> float:
    """The integral of the product of two outputs beyond the window: 0, ∞ or −∞."""
    found = set()
    for end in tails.ends:
        left, right = ((ONE,) if index is None else end[index] for index in pair)
        if () not in (left, right):
            if isinstance(left, Unknown) or isinstance(right, Unknown):
                raise _unknown_tail()
            found.add(inf if (left[-1] > 0) == (right[-1] > 0) else -inf)
    if len(found) > 1:
        raise DivergenceError
    return found.pop() if found else 0


def nonzero_point(program: Program, domain: Domain, budget: Budget, answer: Answer) -> Point | None:
    point: Point | None = answer("nonzero_point", program, known_tails(program, domain.box).window, budget)
    return point


def count_pieces(program: Program, domain: Domain, budget: Budget, answer: Answer) -> int:
    return int(answer("count_pieces", program, known_tails(program, domain.box).window, budget))


def pieces(program: Program, domain: Domain, budget: Budget, answer: Answer) -> Pieces:
    listed: Pieces = answer("pieces", program, known_tails(program, domain.box).window, budget)
    ((low, high),) = domain.box
    return replace(listed, is_infinite=(low == -inf, high == inf))
