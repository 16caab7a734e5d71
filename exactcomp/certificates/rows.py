"""Sparse weighted sums in exact numbers. Integers and rationals mix; `/` always has a rational on its left."""

from collections.abc import Iterable, Mapping

from gmpy2 import lcm, mpq

from exactcomp.core.numbers import ZERO

Row = dict[int, mpq]
"""A weighted sum, with no weight 0. The keys 0, 1, … are units, −1 is the number 1, and −2, −3, … are the inputs."""
Ranges = Mapping[int, tuple[mpq, mpq]]
CONSTANT = -1


def add_to(total: Row, weight: mpq, row: Row) -> None:
    for key, entry in row.items():
        total[key] = total[key] + weight * entry if key in total else weight * entry


def combined(terms: Iterable[tuple[mpq, Row]], start: Row) -> Row:
    """Multiples of rows plus `start`, which is overwritten on the way."""
    for weight, row in terms:
        add_to(start, weight, row)
    return {key: entry for key, entry in start.items() if entry}


def substituted(row: Row, values: dict[int, Row]) -> Row:
    """The row with some of its keys replaced by rows."""
    if not (keys := row.keys() & values.keys()):
        return row
    rest = row.copy()
    return combined([(rest.pop(key), values[key]) for key in keys], rest)


def is_affine(row: Row) -> bool:
    """Whether it reads no unit."""
    return max(row, default=CONSTANT) < 0


def varies(row: Row) -> bool:
    """Whether it is more than a constant."""
    return len(row) > (CONSTANT in row)


def least(row: Row, ranges: Ranges) -> mpq:
    """The minimum, given the least and the greatest value of each key."""
    return sum([weight * ranges[key][weight < 0] for key, weight in row.items()]) + ZERO


def extent(row: Row, ranges: Ranges) -> tuple[mpq, mpq]:
    """The minimum and the maximum, given the range of each key."""
    return least(row, ranges), -least({key: -weight for key, weight in row.items()}, ranges)


def whole(number: mpq) -> mpq:
    """The same number, as an integer if it is one: GMP is several times faster with those."""
    return number.numerator if number.denominator == 1 else number


def common_scale(numbers: Iterable[mpq]) -> mpq:
    """A positive factor that makes the numbers whole, unless they have very many denominators. Any one is sound."""
    return lcm(*sorted({number.denominator for number in numbers})[-32:])
