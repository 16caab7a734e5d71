"""Where the arguments of a checker come from: lists, Hypothesis strategies and symbols."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import sympy

from exactcomp.claims.values import brief, ordered
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.parameters import Parameter

MAX_STRATEGY_TEXT = 200
MAX_LISTED = 10**6  # from an iterator, which may have no end


@dataclass(frozen=True)
class Symbolic:
    """All the numbers of one kind. The checker gets a SymPy symbol with these assumptions."""

    description: str
    assumptions: tuple[str, ...]

    def symbol(self, name: str) -> sympy.Symbol:
        return sympy.Symbol(name, **dict.fromkeys(self.assumptions, True))


REAL = Symbolic("real", ("real",))
POSITIVE = Symbolic("positive", ("positive",))
NONNEGATIVE = Symbolic("nonnegative", ("nonnegative",))
INTEGER = Symbolic("integer", ("integer",))
NATURAL = Symbolic("positive integer", ("integer", "positive"))


def is_strategy(source: object) -> bool:
    """Whether this is a Hypothesis strategy; claims without one do not pay for importing Hypothesis."""
    if not hasattr(source, "flatmap"):
        return False
    from hypothesis.strategies import SearchStrategy

    return isinstance(source, SearchStrategy)


def as_domain(name: str, source: Any) -> Any:
    """A strategy, a `Symbolic`, a parameter or a sequence that can be read many times."""
    if is_strategy(source) or isinstance(source, Symbolic | Parameter | range):
        return source
    if isinstance(source, np.ndarray) and source.ndim == 1:
        return source.tolist()  # on NumPy's integers 2**k would overflow in silence
    if isinstance(source, list | tuple | Set):
        return ordered(source)
    if isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping):
        if len(values := list(islice(source, MAX_LISTED + 1))) > MAX_LISTED:
            raise LimitError(f"{name} gives over {MAX_LISTED:,} values; expected a range, a list or a strategy")
        return values
    expected = "a range, a list, a Hypothesis strategy, an ec.parameter or ec.claims.REAL"
    raise InputError(f"{name} is {quote(source)}; expected {expected}")


def describe(name: str, domain: Any) -> str:
    """One argument's part of a claim's scope."""
    if isinstance(domain, Symbolic):
        return f"every {domain.description} {name}"
    if isinstance(domain, Parameter):
        return f"every {name} in " + f"({brief(domain.low)}, {brief(domain.high)})".replace("oo", "∞")
    if isinstance(domain, range) and domain[3:]:
        start = domain[: 1 if domain.step == 1 else 2]
        return f"{name} = {', '.join(map(brief, start))}, …, {brief(domain[-1])}"
    if isinstance(domain, Sequence):
        return f"{name} in {brief(list(domain))}"
    with suppress(ValueError):  # Python will not print a bound of thousands of digits
        return f"{name} sampled from {textwrap.shorten(repr(domain), MAX_STRATEGY_TEXT, placeholder=' …')}"
    return f"{name} sampled from a strategy"
