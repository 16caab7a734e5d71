"""Long lists of numbers as text."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from gmpy2 import mpq, mpz, remove

from exactcomp.core.affine_map import Exact
from exactcomp.core.numbers import rational

# GMP reads these itself, several times faster.
_PLAIN = re.compile(r"(?:-?[0-9]++(?:/[1-9][0-9]*+|(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,3})?),)*+")


def read_numbers(texts: Sequence[str], name: str) -> Exact:
    line = ",".join(texts) + ","
    is_plain = line.count(",") == len(texts) and _PLAIN.fullmatch(line)
    return np.fromiter(map(mpq, texts) if is_plain else (rational(text, name) for text in texts), object, len(texts))


def all_digits(number: mpq) -> str | None:
    """All the decimal digits of the number, if they end."""
    if (scaling := _to_power_of_ten(number.denominator)) is None:
        return None
    factor, places = scaling
    digits = str(number.numerator * factor).zfill(places + 1 + (number < 0))
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits


@lru_cache(1024)  # the numbers of one file have few denominators
def _to_power_of_ten(denominator: mpz) -> tuple[mpz, int] | None:
    """The least factor that makes it a power of ten, and that power's exponent."""
    rest, twos = remove(denominator, 2)
    rest, fives = remove(rest, 5)
    return (mpz(10) ** max(twos, fives) // denominator, max(twos, fives)) if rest == 1 else None
