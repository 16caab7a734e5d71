"""What the best M-term errors share: the graph of the function, the limits, and rounding."""

from gmpy2 import isqrt, mpq

from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.numbers import count
from exactcomp.measures.pieces import pieces

MAX_TERMS = 100_000
MAX_PIECES = 500_000

Graph = list[tuple[mpq, mpq, mpq, mpq]]
"""For each piece its two ends, then the function's limits at them."""


def graph_of(F: Composition, max_pieces: int) -> Graph:
    """The graph of F over [0, 1], scaled to height 1."""
    if (require_composition(F, "F").input_size, F.output_size) != (1, 1):
        raise InputError(f"F maps {F.input_size} input(s) to {F.output_size} output(s); expected one of each")
    found = pieces(F, (0, 1), max_pieces=max_pieces)
    if not (height := max(abs(found.limits).big().flat)):
        raise InputError("F is 0 on [0, 1], so it has no relative error; expected a nonzero function")
    xs = found.breakpoints.tolist()
    firsts, lasts = found.limits[0].times(1 / height).big().tolist()
    return list(zip(xs[:-1], xs[1:], firsts, lasts, strict=True))


def checked_terms(terms: int) -> int:
    if count(terms, "terms") > MAX_TERMS:
        raise LimitError(f"terms is {quote(terms)}; the limit is {MAX_TERMS:,}")
    return int(terms)


def root_below(square: mpq, digits: int) -> mpq:
    """The square root, rounded down to so many decimal places."""
    return mpq(isqrt(square.numerator * 100**digits // square.denominator), 10**digits)
