"""VNN-LIB 1, the properties of the verification competition: SMT-LIB assertions that describe a counterexample.

z3 parses the assertions, since the standard's own parser reads only version 2. z3 would also obey commands that read
and write files, so it is given nothing but declarations and assertions. It is spared the plain ones, which are an or of
ands of comparisons without sums, as merely starting it takes longer than deciding an easy property.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, combinations, product, starmap
from math import prod
from pathlib import Path

import z3
from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.numbers import ONE, ZERO, bounded_product, rational
from exactcomp.core.properties import Case, Constraint, Property

# The most constraints in all cases together, once the ands are multiplied out over the ors.
MAX_CONSTRAINTS = 5_000_000

_NAME = r"[XY]_(?:0|[1-9][0-9]{0,8})"
_DECIMAL = r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,3})?"
_COMPARISON = re.compile(rf"\(([<>]=?)\s+({_NAME})\s+({_NAME}|{_DECIMAL})\s*\)")
_CONJUNCTION = re.compile(rf"{_COMPARISON.pattern}|\(and(?:\s*{_COMPARISON.pattern})+\s*\)")
_PLAIN = rf"\(assert\s*(?:{_CONJUNCTION.pattern}|\(or(?:\s*(?:{_CONJUNCTION.pattern}))+\s*\))\s*\)"
# A token is a word, a bracket or a comment, or else a whole declaration or plain assertion.
_TOKEN = re.compile(
    rf"""\(declare-const (?P<declared>{_NAME}) Real\)|(?P<plain>{_PLAIN})|\n|[()]|;[^\n]*|"[^"]*"|\|[^|]*\||"""
    r"""[^\s();"|]+|\S"""
)
_NUMBER = re.compile(r"[+-]?\.?[0-9].*")
_SYMBOL = re.compile(r"[A-Za-z0-9_+\-*/<>=.?!$]+")
_WITHOUT_MEANING = ("set-logic", "set-info", "check-sat", "get-model", "exit")
_CONSTANT = -1
_Sum = dict[int, mpq]


def read(path: Path) -> Property:
    """The property that no input and outputs meet the file's assertions."""
    try:
        names, plain, script = _script(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text") from None
    inputs, outputs = (_numbered(names, letter) for letter in "XY")
    variables = {name: index for index, name in enumerate([*inputs, *outputs])}
    parts = [_plain_cases(assertion, line, variables) for assertion, line in checked(plain, 256)]
    parts += _formulas(script, variables) if "( assert " in script else []
    if not parts:
        raise InputError("it asserts nothing")
    return Property(len(inputs), len(outputs), tuple(_all_of(parts)))


def _plain_cases(assertion: str, line: int, variables: dict[str, int]) -> list[Case]:
    def constraint(relation: str, left: str, right: str) -> Constraint:
        for name in (left, right):
            if name[0] in "XY" and name not in variables:
                raise InputError(f"the assertion on line {line} has {name}, which is not declared")
        sign = ONE if relation[0] == ">" else -ONE
        if right not in variables:
            return Constraint(((variables[left], sign),), -sign * mpq(right), "=" not in relation)
        terms = sorted([(variables[left], sign), (variables[right], -sign)]) if left != right else []
        return Constraint(tuple(terms), ZERO, "=" not in relation)

    conjunctions = (match[0] for match in _CONJUNCTION.finditer(assertion)) if "(or" in assertion else [assertion]
    cases = [tuple(starmap(constraint, _COMPARISON.findall(conjunction))) for conjunction in conjunctions]
    return cases if len(cases) == 1 else _any_of([cases])


def _formulas(script: str, variables: dict[str, int]) -> list[list[Case]]:
    """The cases of each assertion."""
    try:
        assertions = z3.parse_smt2_string(script, ctx=z3.Context())
    except z3.Z3Exception as error:
        message = error.value.decode(errors="replace") if isinstance(error.value, bytes) else str(error.value)
        raise InputError(re.sub(r'^\(error "| column \d+|"\)$', "", message.splitlines()[0])[:200]) from None
    translator = _Translator(variables)
    try:
        return [translator.cases(assertion, True) for assertion in checked(assertions, 64)]
    except RecursionError:
        raise LimitError("its formulas are nested too deeply") from None


def _script(text: str) -> tuple[set[str], list[tuple[str, int]], str]:
    """The declared names, the plain assertions with their lines, and the rest in strict SMT-LIB, on the same lines."""
    names = set()
    plain = []
    script = []
    command: list[str] = []
    depth = 0
    line = start = 1
    for match in checked(_TOKEN.finditer(text), 4096):
        token = match[0]
        if token == "\n":
            line += 1
            script.append(token)
        elif match.lastgroup == "declared" and not depth:
            names.add(match["declared"])
            script.append(token)
        elif match.lastgroup == "plain" and not depth:
            plain.append((token, line))
            script.append("\n" * token.count("\n"))
            line += token.count("\n")
        elif not token.startswith(";"):
            if not depth and token != "(":
                raise InputError(f"line {line} has {quote(token)} outside all commands; expected '('")
            start = start if depth else line
            command.append(token)
            depth += (token == "(") - (token == ")")
            line += token.count("\n")
        if command and not depth:
            if command[1] in ("declare-const", "declare-fun"):
                names.add(_declared_name(command, start))
            elif command[1] in ("vnnlib-version", "declare-network"):
                raise InputError(f"line {start} has {command[1]}, of VNN-LIB 2; only version 1 is supported")
            elif command[1] not in ("assert", *_WITHOUT_MEANING):
                raise InputError(f"line {start} has the command {quote(command[1])}, which is not supported")
            if command[1] not in _WITHOUT_MEANING:
                script.append(" ".join(_strict(word, start) for word in command))
            command = []
    if depth:
        raise InputError(f"the command on line {start} is not closed; the file may be cut short")
    return names, plain, "".join(script)


def _declared_name(command: Sequence[str], line: int) -> str:
    name = command[2]
    if not re.fullmatch(_NAME, name):
        raise InputError(f"line {line} declares {quote(name)}; expected inputs X_0, X_1, … and outputs Y_0, Y_1, …")
    if (sort := " ".join(command[3:-1]).removeprefix("( ) ")) != "Real":
        raise InputError(f"line {line} declares {name} as {quote(sort)}; only Real is supported")
    return name


def _strict(token: str, line: int) -> str:
    """A token for z3. Files write numbers with signs and exponents, which SMT-LIB does not have."""
    if _NUMBER.fullmatch(token):
        number = rational(token, f"a number on line {line}")
        return f"(/ {number.numerator}.0 {number.denominator}.0)"
    if token not in "()" and not _SYMBOL.fullmatch(token):
        raise InputError(f"line {line} has {quote(token)}, which is not supported")
    return token


def _numbered(names: set[str], letter: str) -> list[str]:
    expected = [f"{letter}_{index}" for index in range(sum(name[0] == letter for name in names) or 1)]
    if missing := [name for name in expected if name not in names]:
        raise InputError(f"it does not declare {missing[0]}")
    return expected


def _all_of(parts: Sequence[Sequence[Case]]) -> list[Case]:
    """The cases of a conjunction, given those of its parts."""
    count = prod(map(len, parts))
    if count and sum(count // len(part) * (sum(map(len, part)) or 1) for part in parts) > MAX_CONSTRAINTS:
        raise LimitError(
            f"multiplied out, its ands and ors have more than the limit of {MAX_CONSTRAINTS:,} constraints"
        )
    return [tuple(chain.from_iterable(choice)) for choice in checked(product(*parts), 64)]


def _any_of(parts: Iterable[Sequence[Case]]) -> list[Case]:
    return list(dict.fromkeys(chain.from_iterable(parts)))


class _Translator:
    """From z3's terms to cases. It remembers each term, since `let` can use one many times."""

    def __init__(self, variables: dict[str, int]) -> None:
        self.variables = variables
        self.cases = cache(self._cases)
        self.sum = cache(self._sum)

    def _cases(self, term: z3.ExprRef, is_true: bool) -> list[Case]:
        """The cases in which a formula has a truth value."""
        name = term.decl().name() if z3.is_app(term) else "a quantifier"
        parts = term.children()
        if name in ("true", "false"):
            return [()] if (name == "true") == is_true else []
        if name == "not":
            return self.cases(parts[0], not is_true)
        if name in ("and", "or", "=>"):
            found = [self.cases(part, is_true != (name == "=>" and part is not parts[-1])) for part in parts]
            return (_all_of if (name == "and") == is_true else _any_of)(found)
        if name not in ("<=", ">=", "<", ">", "=", "distinct") or z3.is_bool(parts[0]):
            raise InputError(f"it uses {name}, which is not supported; expected and, or, not and linear comparisons")
        if name in ("=", "distinct"):
            is_equal = (name == "=") == is_true
            pairs = [(self._at_least(a, b), self._at_least(b, a)) for a, b in combinations(parts, 2)]
            found = [[pair] if is_equal else [(side.negated(),) for side in pair] for pair in pairs]
            return (_all_of if is_true else _any_of)(found)
        constraint = self._at_least(*(parts if name in (">=", "<") else reversed(parts)))
        return [(constraint if name.endswith("=") == is_true else constraint.negated(),)]

    def _at_least(self, left: z3.ExprRef, right: z3.ExprRef) -> Constraint:
        difference = _combined([(ONE, self.sum(left)), (-ONE, self.sum(right))])
        constant = difference.pop(_CONSTANT, ZERO)
        return Constraint(tuple(sorted(difference.items())), constant)

    def _sum(self, term: z3.ExprRef) -> _Sum:
        """The weights of a linear term."""
        if z3.is_rational_value(term):
            return {_CONSTANT: mpq(term.as_string())}
        name = term.decl().name()
        if name in self.variables:
            return {self.variables[name]: ONE}
        if name not in ("+", "-", "*", "/"):
            raise InputError(f"it uses {name}, which is not supported; expected +, -, and * and / by numbers")
        total, *others = map(self.sum, term.children())
        if name in "+-":
            sign = ONE if name == "+" else -ONE
            return _combined([(ONE if others else sign, total), *((sign, other) for other in others)])
        for other in others:
            varying, fixed = (other, total) if name == "*" and other.keys() - {_CONSTANT} else (total, other)
            factor = fixed.get(_CONSTANT, ZERO)
            if fixed.keys() - {_CONSTANT}:
                raise InputError(
                    f"it has a {'product of' if name == '*' else 'division by'} variables; expected linear terms"
                )
            if name == "/" and not factor:
                raise InputError("it divides by 0")
            total = _combined([(factor if name == "*" else 1 / factor, varying)])
        return total


def _combined(terms: Iterable[tuple[mpq, _Sum]]) -> _Sum:
    total = defaultdict[int, mpq](mpq)
    for factor, weights in terms:
        for variable, weight in weights.items():
            total[variable] += bounded_product(factor, weight)
    return {variable: weight for variable, weight in total.items() if weight}
