"""What the names in a formula stand for. A name such as sinx or ax is refused, since it may not be one variable."""

import re
import unicodedata
from collections.abc import Collection

from exactcomp.core.formulas.tokens import Token, misread
from exactcomp.core.formulas.vocabulary import CONSTANTS, FUNCTIONS

SHORT_NAME = re.compile(r"[^\W\d_](?:_?[0-9]+)?")
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon phi chi "
    "psi omega"
)
_GREEK = _GREEK_NAMES.split()
_USUAL = "xyztπ"
_WORDS = {*_GREEK, "cost", "lo", "hi"}
"""Names that are one variable, though they have the look of several."""
_UNARY = [
    name for name, function in FUNCTIONS.items() if function.signature in ("n", "nn?") and name not in ("re", "im")
]
_WORD_AND_VARIABLE = re.compile(
    rf"[{_USUAL}]?(?:{'|'.join([*_UNARY, *_GREEK])})[0-9]*(?:[{_USUAL}](?:_?[0-9]+)?)+|(?:sqrt|ln|log)[0-9]+"
)
"""Such as sinx, alphax, xsin2x and sqrt2."""
_SEVERAL = "for a product or a function, write * or brackets; for one variable, name it in inputs= or put _ in it"


def resolved(text: str, tokens: list[Token], inputs: Collection[str]) -> list[Token]:
    """The tokens with plain names: np.e is E, and 2πx is 2 π x."""
    tokens = [_plain(text, t) if t.kind == "name" and t.text not in inputs else t for t in tokens]
    known = {token.text for token in tokens if token.kind == "name"} | set(inputs)
    if "e" in known and "e" not in inputs:
        _require_one_meaning_of_e(text, tokens, known)
    result = []
    for place, token in enumerate(tokens):
        if token.kind != "name" or token.text in inputs or _is_reserved(token.text):
            result.append(token)
        elif token.text == "S" and [each.kind for each in tokens[place + 1 : place + 4]] == ["(", "number", ")"]:
            result.append(token._replace(text="Rational"))  # SymPy's S(1)/2
        elif token.text not in _GREEK and (parts := _factors(token.text, inputs)):
            result += [token._replace(text=part) for part in parts]
        elif (twin := re.sub("_(?=[0-9]+$)", "", token.text)) != token.text and twin in known:
            raise misread(text, token, f"{twin} is another variable; use one spelling, or name both in inputs=")
        elif tokens[place + 1].kind not in ("(", "[") and _may_be_several(token.text, known):
            raise misread(text, token, _SEVERAL)
        else:
            result.append(token)
    return result


def _require_one_meaning_of_e(text: str, tokens: list[Token], known: set[str]) -> None:
    """In e^x it is Euler's number, and in a run such as c, d, e a variable. Beside x it could be either."""
    by_is_base = {tokens[place + 1].kind == "^": token for place, token in enumerate(tokens) if token.text == "e"}
    may_be_number = True in by_is_base or ("d" not in known and any(name[0] in _USUAL for name in known))
    if False in by_is_base and may_be_number:
        raise misread(text, by_is_base[False], "write E for Euler's number; for a variable, name it in inputs=")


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
    # Python's math.remainder, unlike NumPy's, is not mod.
    if (module and name != "e" and not _is_reserved(name)) or token.text == "math.remainder":
        raise misread(text, token, "exactcomp does not know this function or constant")
    return token._replace(text="E" if module and name == "e" else name)


def _letters(name: str) -> list[str]:
    """The letters, each with its index, of a name that has several and nothing else."""
    parts = SHORT_NAME.findall(name)
    return parts if len(parts) > 1 and "".join(parts) == name else []


def _factors(name: str, inputs: Collection[str]) -> list[str]:
    """The letters of a name that is surely their product: πx, or xy if x and y are inputs."""
    variables = [letter for letter in _letters(name) if letter != "π"]
    return _letters(name) if len(variables) < 2 or all(letter in inputs for letter in variables) else []


def _may_be_several(name: str, known: set[str]) -> bool:
    """As in ax, w1x1, axy and sinx, but not in weight."""
    letters = _letters(name)
    is_run = len(letters) == 2 or "π" in letters or all(each in known or each[0] in _USUAL for each in letters[1:])
    is_word = name.rstrip("0123456789_").lower() in _WORDS
    return not is_word and bool((letters and is_run) or _WORD_AND_VARIABLE.fullmatch(name.lower()))
