"""Parameters: SymPy symbols that stand for every real number of an open interval."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from exactcomp.core.balls import is_shown_real, sign
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import INFINITIES, Number, rational, real, to_sympy
from exactcomp.core.subexpressions import postorder

# The greatest degree of a number field. Its arithmetic takes time about cubic in the degree.
MAX_ALGEBRAIC_DEGREE = 128


class Parameter(sympy.Symbol):  # type: ignore[misc]
    """A real symbol with low < symbol < high. The ends are rational or infinite, and are part of its identity.

    SymPy tells symbols apart by their class, name and assumptions, so `parameter` makes a subclass for each range.
    """

    __slots__ = ()
    low: sympy.Expr
    high: sympy.Expr

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return parameter, (self.name, self.low, self.high)

    def sort_key(self, order: object = None) -> tuple[Any, ...]:
        """That of a plain symbol, so that terms print in their usual order."""
        return tuple(sympy.Symbol(self.name).sort_key(order))

    @property
    def range_text(self) -> str:
        """Such as "0 < a < 1"."""
        return f"{self.low} < {self.name} < {self.high}"


_classes: dict[tuple[sympy.Expr, sympy.Expr], type[Parameter]] = {}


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
    >>> ec.interpolant([0, a, 1], [0, 1, 0]).subs({a: "1/3"})("2/3")
    1/2
    """
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"name is {quote(name)}; expected a name such as 'a'")
    ends = (_end(low, "low"), _end(high, "high"))
    if ends[0] >= ends[1]:
        raise InputError(f"the range of {name} runs from {ends[0]} to {ends[1]}; expected low < high")
    if ends not in _classes:
        _classes.setdefault(ends, type("Parameter", (Parameter,), {"low": ends[0], "high": ends[1]}))
    known = "positive" if ends[0] >= 0 else "negative" if ends[1] <= 0 else "real"
    return _classes[ends](name, **{known: True})


def _end(value: Number, name: str) -> sympy.Expr:
    if isinstance(value, str | float | sympy.Expr) and value in INFINITIES:
        return sympy.S(INFINITIES[value])
    return to_sympy(rational(value, name))


def parameters_in(*expressions: sympy.Basic) -> tuple[Parameter, ...]:
    """The parameters that occur, by name. Raises if two have one name."""
    found: dict[str, Parameter] = {}
    for part in postorder(expressions):
        if isinstance(part, Parameter) and (other := found.setdefault(part.name, part)) != part:
            raise InputError(f"two parameters have one name, {other.range_text} and {part.range_text}; rename one")
    return tuple(found[name] for name in sorted(found))


def has_symbols(value: object) -> bool:
    """Whether it is a SymPy expression that is no constant."""
    return isinstance(value, sympy.Expr) and not value.is_Number and any(part.is_Symbol for part in postorder([value]))


def coefficient(value: Number, name: str) -> sympy.Expr:
    """A knot, a weight or an end of a box: a real algebraic number, or an expression in parameters."""
    if has_symbols(value):
        if not all(isinstance(symbol, Parameter) for symbol in value.free_symbols):
            raise InputError(f"{name} is {quote(value)}; expected a number, or symbols that ec.parameter made")
        return value
    if is_beyond_rationals(value) and not (value.is_algebraic and is_shown_real(value)):
        raise InputError(f"{name} is {quote(value)}; expected a rational or real algebraic number, or a parameter")
    return to_sympy(real(value, name))


def is_coefficient(value: object) -> bool:
    """Whether it is an irrational algebraic number, or an expression whose symbols are all parameters."""
    if not isinstance(value, sympy.Expr) or value.is_Number:
        return False
    symbols = value.free_symbols
    return all(isinstance(symbol, Parameter) for symbol in symbols) if symbols else bool(value.is_algebraic)


def is_beyond_rationals(value: object) -> bool:
    """Whether it is a SymPy expression other than a plain number."""
    return isinstance(value, sympy.Expr) and not value.is_Number


def known_sign(expression: sympy.Expr) -> int | None:
    """The sign that an expression has at all values of its symbols, or None if its form does not show one."""
    if not has_symbols(expression):
        return sign(expression)
    in_positives = expression.subs({symbol: _from_positive(symbol) for symbol in parameters_in(expression)})
    found = 1
    for part in sympy.Mul.make_args(in_positives if in_positives == expression else sympy.factor(in_positives)):
        if not has_symbols(part):
            found *= sign(part)
        elif _has_irrational_sum(part) or not (part.is_positive or part.is_negative):
            return None
        elif part.is_negative:
            found = -found
    return found


def _from_positive(symbol: Parameter) -> sympy.Expr:
    """An expression in a new symbol that has the parameter's range."""
    t = sympy.Dummy(positive=True)
    if symbol.low.is_finite and symbol.high.is_finite:
        return (symbol.low + symbol.high * t) / (1 + t)
    return symbol.low + t if symbol.low.is_finite else symbol.high - t if symbol.high.is_finite else symbol


def _has_irrational_sum(expression: sympy.Expr) -> bool:
    """SymPy would read the sign of such a sum from floats."""
    sums = [part for part in postorder([expression]) if part.is_Add]
    return any(is_beyond_rationals(part) and not has_symbols(part) for part in postorder(sums))


def checked_values(values: Mapping[Any, Number], symbols: Iterable[sympy.Symbol]) -> dict[sympy.Symbol, sympy.Expr]:
    """A user's values for those of the symbols that they name. That of a parameter must lie in its range."""
    by_name = {str(key): value for key, value in values.items()}
    checked = {}
    for symbol in symbols:
        if symbol.name in by_name:
            given = by_name[symbol.name]
            label = f"the value of {symbol.name}"
            if isinstance(symbol, Parameter):
                checked[symbol] = _within_range(coefficient(given, label), symbol)
            else:
                checked[symbol] = given if has_symbols(given) else to_sympy(rational(given, label))
                if checked[symbol].is_integer is False or (symbol.is_positive and not checked[symbol].is_positive):
                    raise InputError(f"{label} is {quote(given)}; expected a whole number that the symbol allows")
    return checked


def _within_range(value: sympy.Expr, symbol: Parameter) -> sympy.Expr:
    for end, side in ((symbol.low, 1), (symbol.high, -1)):
        if end.is_finite and known_sign(sympy.Add(value, -end, evaluate=False)) != side:
            raise InputError(f"the value of {symbol.name} is {quote(value)}; expected {symbol.range_text}")
    return value
