"""Arguments and sides as short text and as JSON data."""

import math
from collections.abc import Mapping, Set
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq, mpz

from exactcomp.core.bounds import Bounds
from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, quote
from exactcomp.core.number_text import full_text, short_text
from exactcomp.core.numbers import rational

MAX_ENTRIES = 12
MAX_FORMULA_SIZE = 200
_EXACT = (int, Fraction, mpq, mpz, np.integer, sympy.Rational)
PRINTABLE_BITS = 4000


def brief(value: Any) -> str:
    """A value for people: a huge number in short form, a long list cut."""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, _EXACT):
        return short_text(rational(value))
    if isinstance(value, Bounds):
        return _interval(value)
    if isinstance(value, sympy.Basic):
        return short_text(value) if value.is_number else full_text(value)
    if isinstance(value, np.ndarray):
        return brief(value.tolist())
    if isinstance(value, Mapping):
        return "{" + _joined([f"{brief(key)}: {brief(entry)}" for key, entry in value.items()]) + "}"
    if isinstance(value, list | tuple | Set):
        opening, closing = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        return opening + _joined([brief(entry) for entry in ordered(value)[: MAX_ENTRIES + 1]]) + closing
    return quote(value)


def _interval(bounds: Bounds) -> str:
    if (bounds.lower is -sympy.oo) != (bounds.upper is sympy.oo):
        return f"(at least {brief(bounds.lower)})" if bounds.upper is sympy.oo else f"(at most {brief(bounds.upper)})"
    return str(bounds)


def _joined(entries: list[str]) -> str:
    return ", ".join(entries if len(entries) <= MAX_ENTRIES else [*entries[:MAX_ENTRIES], "…"])


def ordered(values: Any) -> list[Any]:
    """The entries of a collection, those of a set in a fixed order."""
    return sorted(values, key=brief) if isinstance(values, Set) else list(values)


def assignments(arguments: Mapping[str, Any]) -> str:
    """An instance for people, such as "k = 3, x = 1/2"."""
    shown = {name: _function(v) if isinstance(v, Composition) else brief(v) for name, v in arguments.items()}
    return ", ".join(f"{name} {text}" if text.startswith("≈") else f"{name} = {text}" for name, text in shown.items())


def _function(F: Composition) -> str:
    """The formula of a small composition, and the sizes of any other."""
    sizes = [factor.expression_size * factor.output_size for factor, _ in F.dag.nodes[:MAX_ENTRIES]]
    if len(F.dag.nodes) < MAX_ENTRIES and math.prod(sizes) <= MAX_FORMULA_SIZE:
        with suppress(Error):
            return f"({brief(F.symbols if F.input_size > 1 else F.symbols[0])} ↦ {brief(F.to_sympy())})"
    return quote(F)


def as_json(value: Any) -> Any:
    """A value as JSON data. A Python int stays one; any other rational is the text "p/q"."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int) and value.bit_length() <= PRINTABLE_BITS:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, np.ndarray | np.generic | sympy.MatrixBase):
        return as_json(value.tolist())
    if isinstance(value, _EXACT):
        return full_text(rational(value))
    if isinstance(value, sympy.Basic):
        return full_text(value)
    if isinstance(value, Bounds):
        return value.to_json()
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else brief(key): as_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range | Set):
        return [as_json(entry) for entry in ordered(value)]
    return _function(value) if isinstance(value, Composition) else quote(value)
