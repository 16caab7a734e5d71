"""The tokenizer of formulas."""

import re
import unicodedata
from typing import NamedTuple

from exactcomp.core.errors import InputError, LimitError, quote

MAX_LENGTH = 1_000_000
MAX_NESTING = 200

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FRACTIONS = "¼-¾⅐-⅞"
_SPELLINGS = str.maketrans("−–—‐‑×·⋅∙∗÷∕⩽⩾∣" + "₀₁₂₃₄₅₆₇₈₉", "-----*****//≤≥|" + "0123456789")
_RAISED = str.maketrans(_SUPERSCRIPTS, "0123456789", "⁻")
_SYNONYMS = {"**": "^", "≤": "<=", "≥": ">=", "≠": "!=", "&&": "&", "and": "&", "∧": "&", "∨": "or"}
_SYNONYMS |= {"not": "~", "¬": "~", "₊": "_+", "_{+}": "_+"}
_SYNONYMS |= {".*": "*", "./": "/", ".^": "^", "~=": "!=", "<>": "!="}
CHOICE_HINT = "write a if condition else b, or where(condition, a, b)"
_HINTS = {
    "?": CHOICE_HINT,
    "!": "write not for a negation, and != for unequal",
    "@": "compose outside the formula, as in ec.factor(...) @ ec.factor(...)",
    "=": "write only the right side, with == in a condition and with arguments in order, without their names",
    "\\": "LaTeX commands are not read; write a/b, max(a, b) and the like",
}
CLOSING = {"(": ")", "[": "]", "{": "}", "⌊": "⌋", "⌈": "⌉"}
_DEPTHS = dict.fromkeys(CLOSING, 1) | dict.fromkeys(CLOSING.values(), -1)
_TOKEN = re.compile(
    rf"""(?P<space>[\s\ufeff\u200b]+)
    |(?P<after_comma>(?<=[0-9],)0[0-9]+)
    |(?P<number>(?:[0-9]+(?:_[0-9]{{3}})*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<fraction>[{_FRACTIONS}])
    |(?P<raised>⁻?[{_SUPERSCRIPTS}]+)
    |(?P<sign>\*\*|\.[*/^]|~=|<>|//|[<>=!]=|&&|(?:and|or|not|if|else)\b|_\+|_\{{\+\}}|[-+*/%^<>&|~,()\[\]{{}}⌊⌋⌈⌉≤≥≠∧∨¬₊])
    |(?P<name>(?:(?:np|jnp|numpy|math|sp|sympy|torch|tf|nn|functional|F)\.)*
        [^\W\d_{_SUPERSCRIPTS}{_FRACTIONS}](?:_\{{[0-9]+\}}|(?!_\+|_\{{)[^\W{_SUPERSCRIPTS}{_FRACTIONS}])*|[∞√])
    |(?P<other>.)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """`kind` is "number", "name", "end", or the usual spelling of an operator or a bracket."""

    kind: str
    text: str
    position: int


def tokens_of(text: str) -> list[Token]:
    """The tokens, and one for the end."""
    if len(text) > MAX_LENGTH:
        raise LimitError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    tokens = []
    depth = 0
    for match in _TOKEN.finditer(text.translate(_SPELLINGS)):
        kind = match.lastgroup or ""
        token = Token(kind, match[kind], match.start())
        if kind == "other":
            raise misread(text, token, _HINTS.get(token.text, "it has no meaning here"))
        if kind == "after_comma":  # as in max(x, 1,000) and max(x, 0,05)
            raise misread(text, token, "a comma separates arguments; write a decimal point, and no mark for thousands")
        if kind == "raised":
            kinds = ["^", "-", "number"] if token.text.startswith("⁻") else ["^", "number"]
            tokens += [Token(each, token.text.translate(_RAISED), token.position) for each in kinds]
        elif kind != "space":
            tokens.append(_usual(token))
        depth += _DEPTHS.get(token.text, 0)
        if depth > MAX_NESTING:
            raise too_deep()
    return [*tokens, Token("end", "", len(text))]


def _usual(token: Token) -> Token:
    kind, text, position = token
    if kind == "sign":
        return Token(_SYNONYMS.get(text, text), text, position)
    if kind == "name":
        return Token(kind, "sqrt" if text == "√" else text.replace("{", "").replace("}", ""), position)
    return Token("number", unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("_", ""), position)


def misread(text: str, token: Token, cause: str) -> InputError:
    place = "its end" if token.kind == "end" else f"{quote(token.text)} (character {token.position + 1})"
    return InputError(f"cannot read the formula {quote(text)} at {place}: {cause}")


def too_deep() -> LimitError:
    return LimitError(
        f"the formula is nested too deeply; the limit is {MAX_NESTING} levels. Build it from parts with ec.compose"
    )
