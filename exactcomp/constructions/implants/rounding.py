"""Short rationals near long ones, which keep a network's weights and its bound readable."""

from gmpy2 import mpq

from exactcomp.core.numbers import bit_length
from exactcomp.intervals.rational import Interval


def power_of_two_below(number: mpq) -> mpq:
    """A power of two between a quarter of the positive number and the number."""
    return mpq(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 1)


def ceiling(number: mpq) -> int:
    """As an `int`, where `math.ceil` gives a GMP integer."""
    return int(-(-number // 1))


def rounded_up(number: mpq, quantum: mpq) -> mpq:
    return ceiling(number / quantum) * quantum


def short_above(number: mpq, bits: int = 20) -> mpq:
    """The number if it is short, else a binary one that is greater by about one part in 2^bits."""
    if bit_length(number) <= 2 * bits:
        return number
    return rounded_up(number, power_of_two_below(abs(number)) / 2**bits)


def short_around(interval: Interval) -> Interval:
    """An interval with short ends that is slightly wider. No end changes its sign."""
    low, high = interval

    def above(end: mpq) -> mpq:
        is_short = end.denominator.bit_length() <= 24 or low == high
        return end if is_short else rounded_up(end, power_of_two_below(min(high - low, abs(end))) / 1024)

    return -above(-low), above(high)
