"""What the names of a formula stand for. None becomes a variable if its writer is likely to have meant more."""

import re
import unicodedata
from collections.abc import Collection

from exactcomp.core.formulas.tokens import Token, misread
from exactcomp.core.formulas.vocabulary import CONSTANTS, FUNCTIONS

SHORT_NAME = re.compile(r"[^\W\d_](?:_?[0-9]+)?")
_USUAL = set("xyztπ")


def resolved(text: str, tokens: list[Token], inputs: Collection[str]) -> list[Token]:
    """The tokens with plain names: np.e is E, and 2πx is 2 π x."""
    tokens = [_plain(text, t) if t.kind == "name" and t.text not in inputs else t for t in tokens]
    known = {token.text for token in tokens if token.kind == "name"} | set(inputs)
    uses_of_e = {tokens[place + 1].kind == "^": token for place, token in enumerate(tokens) if token.text == "e"}
    if len(uses_of_e) == 2 and "e" not in inputs:
        raise misread(text, uses_of_e[False], "write E for Euler's number; for a variable, name it in inputs=")
    result = []
    for place, token in enumerate(tokens):
        if token.kind != "name" or token.text in inputs or _is_reserved(token.text):
            result.append(token)
        elif token.text == "S" and [each.kind for each in tokens[place + 1 : place + 4]] == ["(", "number", ")"]:
            result.append(token._replace(text="Rational"))  # SymPy's S(1)/2
        else:
            result += [token._replace(text=part) for part in _factors(text, token, known, inputs)]
    return result


def _is_reserved(name: str) -> bool:
    return name in CONSTANTS or name.lower() in FUNCTIONS


def _plain(text: str, token: Token) -> Token:
    module, _, name = token.text.rpartition(".")
    if not name.isascii() and name not in CONSTANTS:
        styles = [unicodedata.decomposition(letter).partition(" ")[0] for letter in name]
        if "<super>" in styles or not name.isidentifier():
            raise misread(text, token, "it is not a name; write a power with ^")
        # Text copied from a paper has italic letters of its own.
        name = unicodedata.normalize("NFKC", name) if {"<font>", "<wide>"} & set(styles) else name
    if module and name != "e" and not _is_reserved(name):
        raise misread(text, token, "exactcomp does not know this function or constant")
    return token._replace(text="E" if module and name == "e" else name)


def _factors(text: str, token: Token, known: set[str], inputs: Collection[str]) -> list[str]:
    """The variables of a name such as xy or πx1."""
    name, parts = token.text, SHORT_NAME.findall(token.text)
    is_run = len(parts) > 1 and "".join(parts) == name
    if not is_run or not all(part in known or part[0] in _USUAL for part in parts):
        return [name]
    variables = [part for part in parts if part != "π"]
    if len(variables) > 1 and not all(part in inputs for part in variables):
        raise misread(text, token, "for a product, put * between its variables; for one variable, name it in inputs=")
    return parts
