"""The conditions that a checker assumed, as text for its result."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import sympy

from exactcomp.claims.comparison import Comparison
from exactcomp.claims.source import Place, hypothesis_assumptions, named_values, own_functions
from exactcomp.claims.values import brief
from exactcomp.core.composition import Composition
from exactcomp.core.parameters import Parameter

MAX_FORMS = 8
_SIGNS = {"positive": ">", "negative": "<", "nonnegative": "≥", "nonpositive": "≤", "nonzero": "≠"}
_KINDS = {
    "prime": "a prime",
    "even": "an even integer",
    "odd": "an odd integer",
    "integer": "an integer",
    "rational": "rational",
    "irrational": "irrational",
}
_RELATIONS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


@dataclass
class Hypotheses:
    """What all the instances of a claim assumed. One line of a checker may state a condition in many forms."""

    forms: dict[Place, dict[str, None]] = field(default_factory=dict)
    exceptions: dict[Place, dict[str, None]] = field(default_factory=dict)
    symbols: set[sympy.Symbol] = field(default_factory=set)
    is_partly_undefined: bool = False

    def note(self, place: Place, text: str = "") -> None:
        """Record a condition; without a text, its source stands for it."""
        _add(self.forms.setdefault(place, {}), text)

    def note_exception(self, place: Place, reason: str) -> None:
        """Record why an instance was vacuous."""
        _add(self.exceptions.setdefault(place, {}), reason)

    def add_other_places(self, other: "Hypotheses") -> None:
        """Take what another run assumed at places that these runs did not reach."""
        self.forms |= {place: forms for place, forms in other.forms.items() if place not in self.forms}
        self.exceptions |= {place: why for place, why in other.exceptions.items() if place not in self.exceptions}

    def texts(self, checker: Callable[..., Any]) -> list[str]:
        """The assumptions of the symbols, then the conditions, then the exceptions."""
        symbols = self.symbols.union(_named_parameters(checker))
        texts = [text for symbol in sorted(symbols, key=str) for text in _assumptions(symbol)]
        for place, forms in self.forms.items():
            texts += forms if 0 < len(forms) <= MAX_FORMS else [place.condition]
        # A call of hypothesis.assume that passes leaves no trace, so these are read from the source.
        texts += [text for function in own_functions(checker) for text in hypothesis_assumptions(function)]
        for reasons in self.exceptions.values():
            texts.append(f"except where {'; '.join(reasons)}{'; …' * (len(reasons) > MAX_FORMS)}")
        return texts + ["both sides are defined"] * self.is_partly_undefined


def _named_parameters(checker: Callable[..., Any]) -> Iterator[Parameter]:
    """The parameters that a checker takes from outside. Its result may rest on their ranges without holding them."""
    for function in own_functions(checker):
        for value in named_values(function):
            if isinstance(value, Composition | Parameter):
                yield from value.parameters if isinstance(value, Composition) else [value]


def _add(forms: dict[str, None], text: str) -> None:
    if text and len(forms) <= MAX_FORMS:
        forms[text] = None


def formula(hypothesis: Comparison) -> str:
    """A condition on symbols as text."""
    if hypothesis.claimed is True:
        return _condition(hypothesis.computed)
    pairs: Iterable[tuple[Any, Any]] = hypothesis.entries
    if hypothesis.relation in "≥>":
        pairs = ((large, small) for small, large in hypothesis.entries)
    return " and ".join(f"{brief(left)} {hypothesis.relation} {brief(right)}" for left, right in pairs)


def _condition(condition: sympy.Basic, *, nested: bool = False) -> str:
    if isinstance(condition, sympy.Rel):
        return f"{brief(condition.lhs)} {_RELATIONS.get(condition.rel_op, condition.rel_op)} {brief(condition.rhs)}"
    if isinstance(condition, sympy.And | sympy.Or):
        word = " and " if isinstance(condition, sympy.And) else " or "
        text = word.join(_condition(part, nested=True) for part in condition.args)
        return f"({text})" if nested else text
    return brief(condition)


def _assumptions(symbol: sympy.Symbol) -> list[str]:
    """A parameter's range, or a symbol's strongest kind and sign. That it is real goes without saying."""
    if isinstance(symbol, Parameter):
        if symbol.low.is_finite and symbol.high.is_finite:
            return [symbol.range_text]
        ends = {">": symbol.low, "<": symbol.high}
        return [f"{symbol.name} {sign} {end}" for sign, end in ends.items() if end.is_finite]
    known = symbol.assumptions0
    kinds = [f"{symbol.name} is {words}" for name, words in _KINDS.items() if known.get(name)]
    signs = [f"{symbol.name} {sign} 0" for name, sign in _SIGNS.items() if known.get(name)]
    return kinds[:1] + signs[:1]
