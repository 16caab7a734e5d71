"""The whole sizes that come from powers of m."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, ctx
from gmpy2 import iroot, mpq

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, count, rational, to_flint

MAX_M = 10**100
# A float that is nearest to a fraction with at most this denominator was probably typed as that fraction.
MAX_TYPED_DENOMINATOR = 10**4


def floor_power(m: int, exponent: Number) -> int:
    """⌊m^exponent⌋, exactly.

    Parameters
    ----------
    m : int
        From 1 to 10¹⁰⁰.
    exponent : rational
        From 0 to 1.

    Returns
    -------
    int

    Raises
    ------
    InputError
        If the exponent is a float whose binary value gives another floor than the fraction that it stands for.

    Examples
    --------
    >>> floor_power(10**6, "1/3"), floor_power(10**6, "0.333")
    (100, 99)
    """
    if not 0 <= rational(exponent, "exponent") <= 1:
        raise InputError(f"exponent is {quote(exponent)}; expected a number from 0 to 1")
    return _size_from(exponent, "exponent", partial(_floor_power, checked_m(m)))


def lemma_sizes(m: int, alpha: Number, beta: Number, *, halved: bool = False) -> tuple[int, int]:
    """⌊m^α⌋ and ⌊m^β⌋ for Lemma 4.3. With `halved` the second is the greatest whole number below m^β/2."""
    if not 0 < rational(alpha, "alpha") < mpq(1, 2):
        raise InputError(f"alpha is {quote(alpha)}; expected a number between 0 and 1/2")
    if not 0 < rational(beta, "beta") < rational(alpha):
        raise InputError(f"beta is {quote(beta)}; expected a number between 0 and alpha = {quote(alpha)}")
    m = checked_m(m)
    overlap = _below_half_power if halved else _floor_power
    return _size_from(alpha, "alpha", partial(_floor_power, m)), _size_from(beta, "beta", partial(overlap, m))


def checked_m(m: int) -> int:
    if (m := count(m, "m", 1)) > MAX_M:
        raise LimitError(f"m is {short_text(m)}; the limit is 10^100")
    return m


def _size_from(exponent: Number, name: str, size: Callable[[mpq], int]) -> int:
    """`size(exponent)`, unless it hangs on how a fraction was rounded to a float."""
    found = size(rational(exponent))
    if isinstance(exponent, float | np.floating):
        typed = Fraction(float(exponent)).limit_denominator(MAX_TYPED_DENOMINATOR)
        if float(typed) == exponent and (meant := size(mpq(typed))) != found:
            raise InputError(
                f"{name} is the float {exponent}, which is not quite {typed} and gives the size {short_text(found)} "
                f"in place of {short_text(meant)}; expected the text '{typed}' or a Fraction"
            )
    return found


def _below_half_power(m: int, power: mpq) -> int:
    """The greatest whole number below m^power/2."""
    is_whole = power.denominator <= m.bit_length() and iroot(m, power.denominator)[1]
    return (_floor_power(m, power) - int(is_whole)) // 2


def _floor_power(m: int, power: mpq) -> int:
    if power.denominator <= m.bit_length():
        return int(iroot(m**power.numerator, power.denominator)[0])
    # No number above 1 has so high a whole root, so some precision separates the power from every integer.
    precision = m.bit_length() + 32
    while True:
        with ctx.workprec(precision := 2 * precision):
            floor = (arb(m).log() * to_flint(power)).exp().floor().unique_fmpz()
        if floor is not None:
            return int(floor)
