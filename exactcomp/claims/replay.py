"""Python source that shows a counterexample again."""

import keyword
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq, mpz

from exactcomp.claims.definition import Claim
from exactcomp.claims.values import PRINTABLE_BITS, ordered

_IMPORTS = {
    "Fraction(": "from fractions import Fraction",
    "gmpy2.": "import gmpy2",
    "numpy.": "import numpy",
    "sympy.": "import sympy",
}


def replay_code(claim: Claim, witness: Mapping[str, Any], seed: int, effort: int) -> str:
    """A script that runs the witness from its values or, if those are not plain, finds it again from the seed."""
    source = arguments_source(witness)
    call = f"ec.check(claim, seed={seed}, effort={effort})" if source is None else f"repr(claim.replay({source}))"
    lines = [line for name, line in _IMPORTS.items() if name in call] + ["import exactcomp as ec", ""]
    if claim.paper or claim.file:
        lines.append(f"claim = ec.claims.find({claim.id!r}{'' if claim.paper else f', {claim.file!r}'})")
    else:  # defined in a notebook or a script, where its name is still bound
        lines.append(f"claim = {getattr(claim.checker, '__name__', '...')}")
    return "\n".join([*lines, f"print({call})", ""])


def arguments_source(arguments: Mapping[str, Any]) -> str | None:
    """The source of keyword arguments, or None unless all are plain values."""
    try:
        if all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in arguments):
            return ", ".join(f"{name}={_source(value)}" for name, value in arguments.items())
        return f"**{_source(dict(arguments))}"
    except TypeError:
        return None


def _source(value: Any) -> str:
    kind = type(value)
    if value is None or kind in (bool, str, bytes, range):
        return repr(value)
    if kind is int:
        return repr(value) if value.bit_length() <= PRINTABLE_BITS else hex(value)
    if kind is float:
        return repr(value) if math.isfinite(value) else f'float("{value}")'
    if kind is mpz or isinstance(value, sympy.Integer):
        return _call("gmpy2.mpz" if kind is mpz else "sympy.Integer", [int(value)])
    if kind in (Fraction, mpq) or isinstance(value, sympy.Rational):
        name = {Fraction: "Fraction", mpq: "gmpy2.mpq"}.get(kind, "sympy.Rational")
        return _call(name, [int(value.numerator), int(value.denominator)])
    if isinstance(value, sympy.CRootOf):
        coefficients = _source([int(coefficient) for coefficient in value.poly.all_coeffs()])
        return f"sympy.CRootOf(sympy.Poly({coefficients}, sympy.Symbol('x')), {value.index})"
    if isinstance(value, sympy.Expr) and value.args and getattr(sympy, kind.__name__, None) is kind:
        return _call(f"sympy.{kind.__name__}", value.args)
    if kind is np.ndarray and value.dtype.kind in "biufO" and value.size:
        return _call("numpy.array", [value.tolist(), value.dtype.name])
    if kind is dict:
        return "{" + ", ".join(f"{_source(key)}: {_source(entry)}" for key, entry in value.items()) + "}"
    if kind in (set, frozenset):
        return _call(kind.__name__, [ordered(value)])
    if kind in (list, tuple):
        entries = ", ".join(map(_source, value))
        return f"[{entries}]" if kind is list else f"({entries}{',' * (len(value) == 1)})"
    raise TypeError(f"no source for a {kind.__name__}")


def _call(function: str, arguments: Iterable[Any]) -> str:
    return f"{function}({', '.join(map(_source, arguments))})"
