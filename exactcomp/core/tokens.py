"""The words of a formula."""

import re
from typing import NamedTuple

from exactcomp.core.errors import InputError, LimitError, quote

MAX_LENGTH = 1_000_000
MAX_NESTING = 200

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SPELLINGS = str.maketrans("−–×·⋅∗÷" + "₀₁₂₃₄₅₆₇₈₉", "--****/" + "0123456789")
_RAISED = str.maketrans(_SUPERSCRIPTS + "⁻", "0123456789-")
_SYNONYMS = {"**": "^", "≤": "<=", "≥": ">=", "≠": "!=", "&&": "&", "and": "&", "∧": "&", "∨": "or"}
_SYNONYMS |= {"not": "~", "¬": "~"}
_TOKEN = re.compile(
    rf"""(?P<space>[\s\ufeff\u200b]+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<raised>⁻?[{_SUPERSCRIPTS}]+)
    |(?P<sign>\*\*|//|[<>=!]=|&&|(?:and|or|not|if|else)\b|[-+*/%^<>&|~,()\[\]≤≥≠∧∨¬])
    |(?:(?:np|numpy|math|sp|sympy|torch)\.)?(?P<name>[^\W\d_{_SUPERSCRIPTS}][^\W{_SUPERSCRIPTS}]*|∞)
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
    tokens, depth = [], 0
    for match in _TOKEN.finditer(text.translate(_SPELLINGS)):
        kind = match.lastgroup or ""
        token = Token(kind, match[kind], match.start())
        if kind == "other":
            hint = "write only the right side, and == in a condition" if token.text == "=" else "it has no meaning here"
            raise misread(text, token, hint)
        if kind == "raised":
            digits = token.text.translate(_RAISED)
            spelled = ["^", *"-"[: digits.count("-")], "number"]
            tokens += [Token(part, digits.lstrip("-"), token.position) for part in spelled]
        elif kind != "space":
            tokens.append(token._replace(kind=_SYNONYMS.get(token.text, token.text)) if kind == "sign" else token)
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if depth > MAX_NESTING:
            raise too_deep()
    return [*tokens, Token("end", "", len(text))]


def misread(text: str, token: Token, cause: str) -> InputError:
    place = "its end" if token.kind == "end" else f"{quote(token.text)} (character {token.position + 1})"
    return InputError(f"cannot read the formula {quote(text)} at {place}: {cause}")


def too_deep() -> LimitError:
    return LimitError(
        f"the formula is nested too deeply; the limit is {MAX_NESTING} levels. Build it from parts with ec.compose"
    )
