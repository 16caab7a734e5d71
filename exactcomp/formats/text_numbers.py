"""Long lists of numbers as text."""

import re
from collections.abc import Sequence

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
    rest, twos = remove(number.denominator, 2)
    rest, fives = remove(rest, 5)
    if rest != 1:
        return None
    places = max(twos, fives)
    digits = str(abs(number.numerator) * mpz(10) ** places // number.denominator).rjust(places + 1, "0")
    return ("-" if number < 0 else "") + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)
