"""Arguments and sides as short text, as JSON data and as Python source."""

import math
from collections.abc import Mapping, Set
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq, mpz

from exactcomp.core.bounds import Bounds
from exactcomp.core.errors import quote
from exactcomp.core.numbers import full_text, rational, short_text

MAX_ENTRIES = 12
_EXACT = (int, Fraction, mpq, mpz, np.integer, sympy.Rational)
_PRINTABLE_BITS = 4000


def brief(value: Any) -> str:
    """A value for people: a huge number in short form, a long list cut."""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, _EXACT):
        return short_text(rational(value))
    if isinstance(value, Bounds):
        return str(value)
    if isinstance(value, sympy.Basic):
        return short_text(value) if value.is_number else full_text(value)
    if isinstance(value, Mapping):
        return "{" + _joined([f"{brief(key)}: {brief(entry)}" for key, entry in value.items()]) + "}"
    if isinstance(value, list | tuple | Set):
        opening, closing = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        return opening + _joined([brief(entry) for entry in _ordered(value)[: MAX_ENTRIES + 1]]) + closing
    return quote(value)


def _joined(entries: list[str]) -> str:
    return ", ".join(entries if len(entries) <= MAX_ENTRIES else [*entries[:MAX_ENTRIES], "…"])


def _ordered(values: Any) -> list[Any]:
    return sorted(values, key=brief) if isinstance(values, Set) else list(values)


def assignments(arguments: Mapping[str, Any]) -> str:
    """An instance for people, such as "k = 3, x = 1/2"."""
    return ", ".join(f"{name} = {brief(value)}" for name, value in arguments.items())


def as_json(value: Any) -> Any:
    """A value as JSON data. A Python int stays one; any other rational is the text "p/q"."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int) and value.bit_length() <= _PRINTABLE_BITS:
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
        return [as_json(entry) for entry in _ordered(value)]
    return quote(value)


def as_source(value: Any) -> str:
    """Python source for a value, given the names `Fraction` and `sympy`; raises `TypeError` unless it is plain."""
    kind = type(value)
    if value is None or kind in (bool, str, bytes, range):
        return repr(value)
    if kind is int:
        return repr(value) if value.bit_length() <= _PRINTABLE_BITS else hex(value)
    if kind is float:
        return repr(value) if math.isfinite(value) else f'float("{value}")'
    if kind is Fraction:
        return f"Fraction({as_source(value.numerator)}, {as_source(value.denominator)})"
    if isinstance(value, sympy.Rational):
        return f"sympy.Integer({as_source(value.p)})" if value.q == 1 else _call("sympy.Rational", (value.p, value.q))
    if isinstance(value, sympy.Expr) and value.args and getattr(sympy, kind.__name__, None) is kind:
        return _call(f"sympy.{kind.__name__}", value.args)
    if kind is dict:
        return "{" + ", ".join(f"{as_source(key)}: {as_source(entry)}" for key, entry in value.items()) + "}"
    if kind in (set, frozenset):
        return _call(kind.__name__, [_ordered(value)])
    if kind in (list, tuple):
        entries = ", ".join(map(as_source, value))
        return f"[{entries}]" if kind is list else f"({entries}{',' * (len(value) == 1)})"
    raise TypeError(f"no source for a {kind.__name__}")


def _call(function: str, arguments: Any) -> str:
    return f"{function}({', '.join(map(as_source, arguments))})"
