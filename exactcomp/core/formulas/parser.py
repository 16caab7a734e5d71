"""Formulas as people type them. The text is never evaluated as code."""

import difflib
from collections.abc import Collection, Generator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import sympy

from exactcomp.core.errors import InputError
from exactcomp.core.formulas.ambiguous_names import SHORT_NAME, resolved
from exactcomp.core.formulas.sympy_nodes import call, is_constant, limited, negative, piecewise, product, total
from exactcomp.core.formulas.tokens import CHOICE_HINT, CLOSING, MAX_NESTING, Token, misread, tokens_of, too_deep
from exactcomp.core.formulas.vocabulary import CONSTANTS, FOREIGN, FUNCTIONS, OUR_SPELLINGS, NamedFunction, reciprocal
from exactcomp.core.numbers import rational, to_sympy

Rule: TypeAlias = Generator["Rule", Any, Any]
"""A rule of the grammar. It yields the rules that it needs and is sent their values, so that nothing recurses."""

_CHOICE, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER = range(1, 8)
_RELATIONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
_LEVELS = {
    "if": _CHOICE,
    "|": _OR,
    "or": _OR,
    "&": _AND,
    "+": _SUM,
    "-": _SUM,
    "^": _POWER,
    **dict.fromkeys(_RELATIONS, _COMPARISON),
    **dict.fromkeys(["*", "/", "%", "//", "number", "name", "(", "⌊", "⌈"], _PRODUCT),
}
_CLOSING = CLOSING | {"|": "|"}
_BRACKETED = {"|": "abs", "⌊": "floor", "⌈": "ceiling"}
_EXPECTED = {"n": "a finite real number", "b": "a number", "c": "a condition", "p": "a pair (value, condition)"}
_EXPECTED |= {"r": "a rational constant", "w": "a whole constant"}
_NOT_FINITE = (sympy.oo, -sympy.oo, sympy.nan)


def parse(text: str, names: Collection[str] = ()) -> sympy.Expr:
    """The expression that the text spells. `names` are variables, even where they would mean a constant.

    >>> parse("max(2x − 1, |y|^2) + 0.1")
    Max(2*x - 1, Abs(y)**2) + 1/10
    """
    return _value_of(_Parser(text, names).formula("n"))


def parse_condition(text: str, names: Collection[str]) -> sympy.Basic:
    """The condition that the text spells. Among the `names` may be indexed ones, such as x[0]."""
    return _value_of(_Parser(text, names).formula("c"))


def _value_of(rule: Rule) -> Any:
    rules = [rule]
    value = None
    while rules:
        try:
            rules.append(rules[-1].send(value))
            value = None
        except StopIteration as finished:
            rules.pop()
            value = finished.value
        except RecursionError:
            raise too_deep() from None
    return value


def _is_a(letter: str, value: Any) -> bool:
    """Whether the value is what a letter of a `NamedFunction`'s signature asks for."""
    if letter == "p":
        is_pair = isinstance(value, tuple) and len(value) == 2
        return is_pair and (value[0] is sympy.nan or _is_a("n", value[0])) and _is_a("c", value[1])
    if letter in "rw":
        return isinstance(value, sympy.Rational if letter == "r" else sympy.Integer)
    if letter == "c":
        return isinstance(value, sympy.Basic) and not isinstance(value, sympy.Expr)
    return isinstance(value, sympy.Expr) and value not in (_NOT_FINITE if letter == "n" else [sympy.nan])


def _arguments(function: NamedFunction, values: Sequence[Any]) -> Sequence[Any]:
    """As meant by max([x, y]), Piecewise([(x, x > 0), (0, True)]) and clip(x, 0, None)."""
    if function is FUNCTIONS["clip"] and len(values) == 3:
        x, low, high = values
        return [x, -sympy.oo if low is None else low, sympy.oo if high is None else high]
    is_listed = function.signature.endswith("+") and len(values) == 1 and isinstance(values[0], tuple)
    return values[0] if is_listed and not _is_a("p", values[0]) else values


def _with_indices(tokens: list[Token], names: Collection[str]) -> list[Token]:
    """The tokens with each x[0] as one name, if x has indices among the names."""
    indexed = {name.partition("[")[0] for name in names if "[" in name}
    joined: list[Token] = []
    for token in tokens:
        joined.append(token)
        if [each.kind for each in joined[-4:]] == ["name", "[", "number", "]"] and joined[-4].text in indexed:
            joined[-4:] = [joined[-4]._replace(text="".join(each.text for each in joined[-4:]))]
    return joined


class _Parser:
    """An operator-precedence parser. A value is a number, a condition, or a tuple of values."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self.text = text
        self.names = set(names)
        self.tokens = resolved(text, _with_indices(tokens_of(text), self.names), self.names)
        self.last_bar = max((place for place, token in enumerate(self.tokens) if token.kind == "|"), default=0)
        self.place = self.signs = 0
        self.brackets = [""]
        self.uncalled = {
            a.text for a, b in pairwise(self.tokens) if a.kind == "name" and b.kind not in ("(", "[")
        } | self.names

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    def take(self) -> Token:
        self.place += 1
        return self.tokens[self.place - 1]

    def expect(self, kind: str, wanted: str) -> None:
        if self.next.kind != kind:
            raise misread(self.text, self.next, f"expected {wanted}")
        self.take()

    def checked(self, letter: str, value: Any, token: Token) -> Any:
        if not _is_a(letter, value):
            found = next((_EXPECTED[kind] for kind in "nc" if _is_a(kind, value)), "an infinite or undefined value")
            found = "a list" if isinstance(value, tuple) else found
            contrast = "" if letter in "rw" else f", not {found}"
            raise misread(self.text, token, f"expected {_EXPECTED[letter]}{contrast}")
        return value

    def formula(self, letter: str) -> Rule:
        value = yield self.expression(_CHOICE)
        self.expect("end", "an operator; several outputs are a list of formulas")
        return self.checked(letter, value, self.tokens[0])

    def level(self, left: Any) -> int:
        """How tightly the next token binds; 0 if it is no operator."""
        if self.next.kind == "|" and self.brackets[-1] == "|":
            # In |2|x| - 1| the second bar opens.
            before, _, after = (token.kind for token in self.tokens[self.place - 1 : self.place + 2])
            may_follow = after in ("name", "number", "(")
            return _PRODUCT if before == "number" and may_follow and self.place < self.last_bar else 0
        # After a number a bar opens an absolute value, unless that number ends a comparison.
        if self.next.kind == "|" and _is_a("n", left) and self.brackets[-1] != "<":
            return _PRODUCT
        return _LEVELS.get(self.next.kind, 0)

    def expression(self, least: int) -> Rule:
        rules = {_CHOICE: self.choice, _COMPARISON: self.chain, _SUM: self.sum, _PRODUCT: self.product}
        rules |= {_OR: self.connective, _AND: self.connective, _POWER: self.power}
        is_exponent = self.tokens[self.place - 1].kind == "^"
        value = yield self.operand()
        if self.next.kind == "_+" and not is_exponent:
            value = self.apply(FUNCTIONS["relu"], [value], self.take())
        while (level := self.level(value)) >= least:
            value = yield rules[level](value)
        return value

    def nested(self, least: int) -> Rule:
        """An operand that can nest without brackets, as in 2^2^2 or - - x."""
        self.signs += 1
        if self.signs > 2 * MAX_NESTING:
            raise too_deep()
        value = yield self.expression(least)
        self.signs -= 1
        return value

    def choice(self, first: Any) -> Rule:
        branches = []
        value = first
        while self.next.kind == "if":
            token = self.take()
            branches.append((self.checked("n", value, token), self.checked("c", (yield self.expression(_OR)), token)))
            self.expect("else", "else")
            value = yield self.expression(_OR)
        return piecewise([*branches, (self.checked("n", value, token), sympy.true)])

    def connective(self, first: Any) -> Rule:
        token = self.next
        parts = [first]
        level = _LEVELS[token.kind]
        while self.level(parts[-1]) == level:
            bar = self.take()
            if bar.kind == "|" and self.text.startswith("|| ", bar.position):
                self.take()
            parts.append((yield self.expression(level + 1)))
        return self.apply(FUNCTIONS["or" if level == _OR else "and"], parts, token)

    def chain(self, left: Any) -> Rule:
        links = []
        self.brackets.append("<")
        while self.next.kind in _RELATIONS:
            token = self.take()
            right = yield self.expression(_SUM)
            links.append(self.apply(FUNCTIONS[_RELATIONS[token.kind]], [left, right], token))
            left = right
        self.brackets.pop()
        return call(sympy.And, links)

    def sum(self, first: Any) -> Rule:
        terms = [self.number(first, self.next)]
        while self.next.kind in ("+", "-"):
            token = self.take()
            term = self.number((yield self.expression(_PRODUCT)), token)
            terms.append(term if token.kind == "+" else negative(term))
        return total(terms)

    def product(self, first: Any) -> Rule:
        factors = [self.number(first, self.next)]
        previous = "*"
        depth = 0
        while self.level(factors[-1]) == _PRODUCT:
            token = self.take() if self.next.kind in ("*", "/", "%", "//") else self.implied_times(previous)
            right = self.number((yield self.expression(_POWER)), token)
            previous = token.kind
            if (depth := depth + (token.kind in ("%", "//"))) > MAX_NESTING:
                raise too_deep()
            if token.kind == "%":
                factors = [call(sympy.Mod, [product(factors), right])]
            elif token.kind == "//":
                factors = [call(sympy.floor, [product([*factors, reciprocal(right)])])]
            else:
                factors.append(reciprocal(right) if token.kind == "/" else right)
        return product(factors)

    def number(self, value: Any, token: Token) -> sympy.Expr:
        """In a sum or a product a condition counts as 1 or 0."""
        if _is_a("c", value):
            return piecewise([(sympy.S.One, value), (sympy.S.Zero, sympy.true)])
        return self.checked("n", value, token)

    def implied_times(self, previous: str) -> Token:
        before = self.tokens[self.place - 1]
        token = self.next
        if previous != "*":
            raise misread(self.text, token, f"a{previous}b c can be read in two ways; add * or brackets")
        is_word = token.kind == before.kind == "name" and not all(map(self.is_short, (self.place - 1, self.place)))
        may_open = before.kind == "|" and token.kind != "|" and self.place < self.last_bar  # as in |x|y|z|
        if token.text.lower() == "mod" and self.tokens[self.place + 1].kind != "(":
            raise misread(self.text, token, "write mod(x, y) or x % y")
        if token.kind == "number" or may_open or is_word:
            raise misread(self.text, token, "expected an operator before it")
        return token._replace(kind="*")

    def is_short(self, place: int) -> bool:
        """Whether a name can stand in a product without a sign, as in 2 pi x sin(x)."""
        name = self.tokens[place].text
        is_function = name.lower() in FUNCTIONS or (name.lower() in FOREIGN and name not in self.uncalled)
        return bool(SHORT_NAME.fullmatch(name)) or name in CONSTANTS or name in self.names or is_function

    def power(self, base: Any) -> Rule:
        token = self.take()
        exponent = yield self.nested(_POWER)
        if _is_a("c", base):
            return self.apply(FUNCTIONS["xor"], [base, exponent], token)
        value = self.apply(FUNCTIONS["pow"], [base, exponent], token)
        is_joined = self.next.kind == "name" and not self.text[self.next.position - 1].isspace()
        if is_joined and self.tokens[self.place - 1].kind == "number" and is_constant(base):
            raise misread(self.text, self.next, "2^3x can be read in two ways; add * or brackets")
        return value

    def operand(self) -> Rule:
        token = self.take()
        if token.kind == "number":
            return to_sympy(limited(rational(token.text, "a number of the formula")))
        if token.kind == "name":
            return (yield self.named(token))
        if token.kind in ("+", "-"):
            value = yield self.nested(_POWER)
            value = value if _is_a("b", value) else self.number(value, token)
            return value if token.kind == "+" else -value if value in _NOT_FINITE else negative(value)
        if token.kind == "~":
            return self.apply(FUNCTIONS["not"], [(yield self.nested(_COMPARISON))], token)
        if token.kind == "if":
            raise misread(self.text, token, CHOICE_HINT)
        if token.kind == "{" and self.brackets[-1] == "[":
            raise misread(self.text, token, f"write clip(x, low, high), max(a, b) or {OUR_SPELLINGS['cases']}")
        # Elsewhere braces may mean the fractional part.
        if token.kind not in _CLOSING or (token.kind == "{" and self.tokens[self.place - 2].kind != "^"):
            raise misread(self.text, token, "expected a number, a name or a bracket")
        values = yield self.enclosed(token)
        if token.kind in _BRACKETED:
            return self.apply(FUNCTIONS[_BRACKETED[token.kind]], values, token)
        return values[0] if len(values) == 1 else tuple(values)

    def enclosed(self, opening: Token) -> Rule:
        self.brackets.append(opening.kind)
        if len(self.brackets) > 2 * MAX_NESTING + 1:
            raise too_deep()
        closing = _CLOSING[opening.kind]
        values = [(yield self.expression(_CHOICE))]
        while self.next.kind == ",":
            self.take()
            if self.next.kind != closing:
                values.append((yield self.expression(_CHOICE)))
        self.expect(closing, f"{closing} for the {opening.kind} at character {opening.position + 1}")
        self.brackets.pop()
        return values

    def named(self, token: Token) -> Rule:
        name = token.text
        function = FUNCTIONS.get(name.lower()) or (None if name in self.uncalled else FOREIGN.get(name.lower()))
        if function and self.next.kind in ("(", "{", "["):
            opening = self.take()
            values = _arguments(function, (yield self.enclosed(opening)))
            if opening.kind == "[" and function is FUNCTIONS["log"] and len(values) == 2:
                raise misread(self.text, token, "Mathematica has the base first; write log(x, base)")
            return self.apply(function, values, token)
        if name in self.names:
            return sympy.Symbol(name)
        if function and (len(name) > 2 or self.next.kind in ("name", "number")):
            arguments = "x, y" if function.signature in ("nn", "b+") else "x"
            raise misread(self.text, token, f"expected its argument in brackets, as in {name}({arguments})")
        if name in ("I", "zoo"):
            raise misread(self.text, token, "expected a finite real number; for a variable, name it in inputs=")
        if name in CONSTANTS or (name == "e" and self.next.kind == "^"):
            return CONSTANTS.get(name, sympy.E)
        if self.next.kind == "[" or (self.next.kind == "(" and name not in self.uncalled):
            raise self.unknown(token)
        return sympy.Symbol(name)

    def unknown(self, token: Token) -> InputError:
        if spelling := OUR_SPELLINGS.get(token.text.lower()):
            return misread(self.text, token, f"exactcomp does not know this function; write {spelling}")
        if self.next.kind == "[" and not (token.text[0].isupper() and len(token.text) > 2):
            return misread(self.text, token, "variables have no index; name them as in x1, x2")
        close = difflib.get_close_matches(token.text.lower()[:30], FUNCTIONS, 1, 0.75)
        hint = f"did you mean {close[0]}?" if close else "for a product, write * before the bracket"
        return misread(self.text, token, f"exactcomp does not know this function; {hint}")

    def apply(self, function: NamedFunction, values: Sequence[Any], token: Token) -> sympy.Basic:
        letters = function.signature.rstrip("?+")
        least = len(letters) - function.signature.endswith("?")
        if function.signature.endswith("+"):
            letters *= len(values)
        if not least <= len(values) <= len(letters):
            wanted = least if least == len(letters) else f"{least} or {len(letters)}"
            raise misread(self.text, token, f"it has {len(values)} argument(s); expected {wanted}")
        return function.build(*(self.checked(*pair, token) for pair in zip(letters, values, strict=False)))
