"""Polynomials and linear dependence over any field. FLINT's types would hold only rationals."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import zip_longest
from math import comb
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import sympy
from gmpy2 import mpq

from exactcomp.circuit import sparse_sum
from exactcomp.core.budget import checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, bit_length, to_sympy
from exactcomp.engines.transfer.tuning import MAX_TERM_BITS

Scalar: TypeAlias = Any
"""A number of the ordered field. It mixes with `mpq` and `int`."""
Univariate: TypeAlias = list[Scalar]
"""Coefficients, the constant first. Leading zeros are kept, as a test for 0 may cost a case of the parameters."""


Solution = TypeVar("Solution", bound=Sequence[Scalar] | None)


class Indeterminate(NamedTuple):
    """A "column" of the segments, a passive coordinate of the "state", a running "sum", or a "weight" that holds k."""

    kind: Literal["column", "state", "sum", "weight"]
    number: int


Monomial: TypeAlias = tuple[Indeterminate, ...]
"""Its variables in order, each as often as its exponent says."""
Polynomial: TypeAlias = dict[Monomial, Scalar]


def plus(left: Univariate, right: Univariate) -> Univariate:
    return [a + b for a, b in zip_longest(left, right, fillvalue=ZERO)] if left else right


def multiple(factor: Scalar, polynomial: Univariate) -> Univariate:
    return [factor * coefficient for coefficient in polynomial]


def times(left: Univariate, right: Univariate) -> Univariate:
    result = [ZERO] * (len(left) + len(right) - 1) if left and right else []
    for i, a in enumerate(left):
        for j, b in enumerate(right):
            result[i + j] += a * b
    return result


def composed(outer: Univariate, inner: Univariate) -> Univariate:
    result = outer[-1:]
    for coefficient in reversed(outer[:-1]):
        result = times(result, inner)
        result[0] += coefficient
    return result


def derivative(polynomial: Univariate) -> Univariate:
    return [power * coefficient for power, coefficient in enumerate(polynomial) if power]


def mean(polynomial: Univariate) -> Scalar:
    """The integral over [0, 1]."""
    return sum((coefficient / power for power, coefficient in enumerate(polynomial, 1)), ZERO)


def bernstein(polynomial: Univariate, size: int) -> Univariate:
    """So many Bernstein coefficients. If none is negative, neither is the polynomial on [0, 1]."""
    if size <= 2:
        return [sum(polynomial[: i + 1], ZERO) for i in range(size)]
    return [
        sum((mpq(comb(i, j), comb(size - 1, j)) * c for j, c in enumerate(polynomial[: i + 1])), ZERO)
        for i in range(size)
    ]


def divided(dividend: Univariate, monic: Univariate) -> tuple[Univariate, Univariate]:
    """The quotient, and the remainder with as many coefficients as the divisor's degree."""
    degree = len(monic) - 1
    rest = [*dividend, *[ZERO] * (degree - len(dividend))]
    quotient = []
    while len(rest) > degree:
        quotient.append(lead := rest.pop())
        for place, coefficient in enumerate(monic[:-1], len(rest) - degree):
            rest[place] -= lead * coefficient
    return quotient[::-1], rest


def power_of_x(exponent: int, monic: Univariate) -> Univariate:
    """The remainder of xⁿ, by repeated squaring."""
    result = divided([ONE], monic)[1]
    for bit in bin(exponent)[2:]:
        checkpoint()
        if any(type(c) is mpq and 2 * bit_length(c) > MAX_TERM_BITS for c in result):
            raise LimitError(f"at this depth the answer has more than the limit of {MAX_TERM_BITS:,} bits")
        result = divided([*[ZERO] * int(bit), *times(result, result)], monic)[1]
    return result


def expression(number: Scalar) -> sympy.Expr:
    """The number in SymPy."""
    return to_sympy(number) if isinstance(number, mpq | int) else number.field.expression(number)


def field_of(numbers: Iterable[Scalar]) -> Any:
    """The `ParameterField` of some numbers, or None if they are all rational."""
    return next((number.field for number in numbers if not isinstance(number, mpq | int)), None)


def generic(field: Any, solve: Callable[[], Solution]) -> Solution:
    """The solution of linear equations. It holds wherever it has no pole, so its pivots need make no cases."""
    if field is None:
        return solve()
    with field.generically():
        solution = solve()
    numbers: Sequence[Scalar] = [] if solution is None else solution
    for number in numbers:
        if field_of([number]) is not None:
            field.require_defined(number)
    return solution


class LinearSpan:
    """The span of some sparse vectors, by Gaussian elimination. Those that were independent are its basis."""

    def __init__(self) -> None:
        # Each row has 1 at its pivot and 0 at the earlier ones. It comes with its coordinates in the basis.
        self._rows: list[tuple[Any, dict[Any, Scalar], dict[int, Scalar]]] = []
        self._pivots: dict[Hashable, int] = {}
        self._keys: set[Hashable] = set()
        self._field: Any = None

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, vector: Mapping[Any, Scalar]) -> Sequence[Scalar] | None:
        """The vector's coordinates in the basis; or None, and then the vector has joined the basis."""
        self._field = self._field or field_of(vector.values())
        return generic(self._field, lambda: self._eliminate(vector))

    def _eliminate(self, vector: Mapping[Any, Scalar]) -> Sequence[Scalar] | None:
        rest = {key: entry for key, entry in vector.items() if entry}
        coordinates: dict[int, Scalar] = {}
        while present := [self._pivots[key] for key in rest if key in self._pivots]:
            checkpoint()
            pivot, row, recipe = self._rows[min(present)]
            factor = rest[pivot]
            rest = sparse_sum([(ONE, rest.items()), (-factor, row.items())])
            for index, weight in recipe.items():
                coordinates[index] = coordinates.get(index, ZERO) + factor * weight
        if not rest:
            return [coordinates.get(index, ZERO) for index in range(len(self))]
        # A key that no row has keeps the rows sparse.
        pivot = next((key for key in rest if key not in self._keys), next(iter(rest)))
        scale = ONE / rest[pivot]
        recipe = {index: -scale * weight for index, weight in coordinates.items()} | {len(self): scale}
        self._pivots[pivot] = len(self)
        self._rows.append((pivot, {key: scale * entry for key, entry in rest.items()}, recipe))
        self._keys.update(rest)
        return None
