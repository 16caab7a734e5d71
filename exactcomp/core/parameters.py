"""Parameters: SymPy symbols that stand for every real number of an open interval."""

import math
from typing import Any

import sympy

from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import Number, rational, to_sympy
from exactcomp.core.subexpressions import postorder

_INFINITIES = {
    **dict.fromkeys([math.inf, sympy.oo, "inf", "+inf", "oo", "∞"], sympy.oo),
    **dict.fromkeys([-math.inf, -sympy.oo, "-inf", "-oo", "-∞", "−∞"], -sympy.oo),
}


class Parameter(sympy.Symbol):  # type: ignore[misc]
    """A real symbol with low < symbol < high. The ends are rational or infinite, and are part of its identity."""

    __slots__ = ("high", "low")
    low: sympy.Expr
    high: sympy.Expr

    def __new__(cls, name: str, low: sympy.Expr, high: sympy.Expr) -> "Parameter":
        known = "positive" if low >= 0 else "negative" if high <= 0 else "real"
        # `Symbol.__new__` would hand out one cached object for all ranges.
        symbol: Parameter = sympy.Symbol.__xnew__(cls, name, **{known: True})
        symbol.low = low
        symbol.high = high
        return symbol

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self.low, self.high)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Parameter, (self.name, self.low, self.high)

    def sort_key(self, order: object = None) -> tuple[Any, ...]:
        """That of a plain symbol, so that terms print in their usual order."""
        return tuple(sympy.Symbol(self.name).sort_key(order))

    @property
    def range_text(self) -> str:
        """Such as "0 < a < 1"."""
        return f"{self.low} < {self.name} < {self.high}"


def parameter(name: str, low: Number = -sympy.oo, high: Number = sympy.oo) -> Parameter:
    """A SymPy symbol that stands for every real number strictly between two ends.

    It may stand in a formula, a knot, a weight, a multiplier or an end of a box. A measure then gives an expression
    that is right at every value of the range. Parameters are equal if their names and their ranges are.

    Parameters
    ----------
    name : str
    low, high : number, optional
        Rational, or infinite, as they are by default.

    Returns
    -------
    sympy.Symbol
        It has the attributes `low` and `high`.

    Raises
    ------
    InputError
        If the name is no identifier, or the range is empty.

    Examples
    --------
    >>> import exactcomp as ec
    >>> a = ec.parameter("a", 0, 1)
    >>> a.low, a.high, a.is_positive
    (0, 1, True)
    """
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"name is {quote(name)}; expected a name such as 'a'")
    ends = (_end(low, "low"), _end(high, "high"))
    if ends[0] >= ends[1]:
        raise InputError(f"the range of {name} runs from {ends[0]} to {ends[1]}; expected low < high")
    return Parameter(name, *ends)


def _end(value: Number, name: str) -> sympy.Expr:
    if isinstance(value, str | float | sympy.Expr) and value in _INFINITIES:
        return _INFINITIES[value]
    return to_sympy(rational(value, name))


def parameters_in(*expressions: sympy.Basic) -> tuple[Parameter, ...]:
    """The parameters that occur, by name. Raises if two have one name."""
    found: dict[str, Parameter] = {}
    for part in postorder(expressions):
        if isinstance(part, Parameter) and (other := found.setdefault(part.name, part)) != part:
            raise InputError(
                f"two parameters have one name, {other.range_text} and {part.range_text}; rename one"
            )
    return tuple(found[name] for name in sorted(found))
