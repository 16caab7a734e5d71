"""Random formulas as text, each with a plain evaluator in Fractions that shares nothing with the package."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from hypothesis import strategies as st


class Uncovered(Exception):
    """A Piecewise has no branch here."""


class Case(NamedTuple):
    text: str
    at: Callable


def _applied(template, function):
    return lambda parts: Case(
        template.format(*(part.text for part in parts)), lambda point: function(*[part.at(point) for part in parts])
    )


def _sign(x):
    return Fraction((x > 0) - (x < 0))


def _piecewise(branches):
    def at(point):
        for value, condition in branches:
            if condition.at(point):
                return value.at(point)
        raise Uncovered

    return Case("Piecewise(" + ", ".join(f"({a.text}, {b.text})" for a, b in branches) + ")", at)


_UNARY = {
    "Abs({})": abs,
    "-({})": operator.neg,
    "sign({})": _sign,
    "Heaviside({})": lambda x: (_sign(x) + 1) / 2,
    "Heaviside({}, 1)": lambda x: Fraction(x >= 0),
    "floor({})": lambda x: Fraction(math.floor(x)),
    "ceiling({})": lambda x: Fraction(math.ceil(x)),
    "frac({})": lambda x: x % 1,
    "Mod({}, -3/2)": lambda x: x % Fraction(-3, 2),
    "relu({})": lambda x: max(x, Fraction(0)),
    "({})^2": lambda x: x * x,
    "1/(sign({}) + 2)": lambda x: 1 / (_sign(x) + 2),
    "(-1)^floor({})": lambda x: Fraction(-1) ** math.floor(x),
}
_BINARY = {
    "({} + {})": operator.add,
    "({} - ({}))": operator.sub,
    "({})*({})": operator.mul,
    "Min({}, {})": min,
    "Max({}, {})": max,
    "(({0} + 1)*({1}) - ({0})*({1} - 1))": operator.add,
}
_RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">=": operator.ge}
_CONNECTIVES = {
    "({}) & ({})": operator.and_,
    "({}) | ({})": operator.or_,
    "({}) ^ ({})": operator.xor,
    "({}) and not ({})": lambda a, b: a and not b,
    "Implies({}, {})": lambda a, b: b or not a,
    "Equivalent({}, {})": operator.eq,
}

# Halves, so that the points often lie on knots.
halves = st.integers(-4, 4).map(lambda n: Fraction(n, 2))
points = st.lists(st.fixed_dictionaries({"x": halves, "y": halves}), min_size=8, max_size=8)


def _one_of(table, *parts):
    return st.one_of([st.tuples(*parts).map(_applied(*item)) for item in table.items()])


def _line(name, slope, offset):
    return Case(f"(({slope})*{name} + ({offset}))", lambda point: slope * point[name] + offset)


def _conditions(numbers):
    simple = _one_of({f"{{}} {sign} {{}}": test for sign, test in _RELATIONS.items()}, numbers, numbers)
    return simple | _one_of(_CONNECTIVES, simple, simple)


def formulas(names):
    """Formulas that are defined everywhere."""
    lines = st.builds(_line, st.sampled_from(names), halves, halves)

    def grown(numbers):
        branches = st.lists(st.tuples(numbers, _conditions(numbers)), min_size=1, max_size=3)
        kinds = [
            _one_of(_UNARY, numbers),
            _one_of(_BINARY, numbers, numbers),
            st.tuples(numbers, numbers, numbers).map(_applied("Max({}, {}, {})", max)),
            st.builds(lambda some, last: _piecewise([*some, (last, Case("True", bool))]), branches, numbers),
        ]
        return st.sampled_from(kinds).flatmap(lambda kind: kind)

    numbers = lines
    for _ in range(2):
        numbers = st.sampled_from([lines, grown(numbers), grown(numbers)]).flatmap(lambda kind: kind)
    return grown(numbers)


def partial_formulas(names):
    """Piecewise within Piecewise, as a value and in a condition, without last branches."""
    lines = st.builds(_line, st.sampled_from(names), halves, halves)
    sloped = st.builds(_line, st.sampled_from(names), st.sampled_from([1, -1]), halves)
    below = st.tuples(sloped).map(_applied("{} < 0", lambda x: x < 0))
    inner = st.lists(st.tuples(lines, below), min_size=1, max_size=3).map(_piecewise)
    condition = below | st.tuples(inner).map(_applied("{} >= 0", lambda x: x >= 0))
    return st.lists(st.tuples(lines | inner, condition), min_size=1, max_size=5).map(_piecewise)
