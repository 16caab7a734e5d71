"""The sign of a sum of terms c·nʲ·rⁿ on a whole range of n, where one term outweighs those of the other sign."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeAlias

import sympy
from flint import acb, arb

from exactcomp.claims.cases import CASES, plain_order, resolved
from exactcomp.claims.exponentials import SEQUENCES, binet, linear_parts, recurrence_order
from exactcomp.core.balls import by_value, enclose, enclosure, order
from exactcomp.core.bounds import ball_bounds
from exactcomp.core.budget import checkpoint
from exactcomp.core.numbers import to_flint
from exactcomp.core.polynomials import from_sympy

# An exact value with more bits takes SymPy many seconds.
MAX_EXACT_BITS = 2**22
# A longer expansion or recurrence is not worth its time.
MAX_TERMS = 200
_ONE = sympy.S.One


class _Growth(NamedTuple):
    """baseⁿ·n^degree·wave, with a positive base. Of the wave it is only known that it lies in [−1, 1]."""

    base: sympy.Expr = _ONE
    degree: int = 0
    wave: sympy.Expr = _ONE


_Terms: TypeAlias = dict[_Growth, sympy.Expr]


@dataclass(frozen=True)
class _GrowthTerm:
    growth: _Growth
    coefficient: arb
    logarithm: arb  # of the base


class Signs:
    """Compares expressions in one symbol n for all n from `low` to `high`, which is None for no end."""

    def __init__(self, n: sympy.Symbol) -> None:
        self.n = n
        self.sequences: dict[sympy.Expr, _Sequence] = {}
        self.met_other_function = False

    def order(self, low: int, high: int | None, left: sympy.Expr, right: sympy.Expr) -> int | None:
        """The sign of left − right if it is shown to be the same on the whole range."""
        if left.has(*CASES) or right.has(*CASES):
            return None
        if {left, right} & {sympy.oo, -sympy.oo}:
            return order(*(side if side.is_infinite else sympy.S.Zero for side in (left, right)))
        return self._sign(left - right, low, high)

    def _sign(self, expression: sympy.Expr, low: int, high: int | None) -> int | None:
        if expression not in self.sequences:
            self.sequences[expression] = _Sequence(expression, self.n)
        sequence = self.sequences[expression]
        if low == high and (low == 0 or sequence.terms is None):
            return sequence.exact_sign(low)
        if sequence.terms is not None:
            sign = sequence.sign(low, high)
            return sequence.exact_sign(low) if sign is None and low == high else sign
        numerator, denominator = sequence.fraction
        if denominator.has(self.n):
            signs = [self._sign(part, low, high) for part in (numerator, denominator)]
            return None if signs[0] is None or not signs[1] else signs[0] * signs[1]
        if sequence.logarithm is not None:
            weight, argument, level = sequence.logarithm
            sign = self._sign(argument - level, low, high) if self._sign(argument, low, high) == 1 else None
            return sign and sign * weight
        if sequence.surd is None:
            self.met_other_function = True
            return None
        plain, multiple, radicand = sequence.surd
        if self._sign(radicand, low, high) != 1:
            return None
        first, second = (self._sign(part, low, high) for part in (plain, multiple))
        if first is None or second is None:
            return None
        if first * second >= 0:
            return first or second
        squares = self._sign(plain**2 - multiple**2 * radicand, low, high)
        return None if squares is None else first * squares


@dataclass
class _Sequence:
    expression: sympy.Expr
    n: sympy.Symbol

    @cached_property
    def terms(self) -> list[_GrowthTerm] | None:
        """The terms by rising growth; None if the expression is no sum of such."""
        if self._vanishes():
            return []
        expanded = _expanded(self.expression, self.n)
        if expanded is None:
            return None
        bases: list[sympy.Expr] = []
        merged: _Terms = defaultdict(lambda: sympy.S.Zero)
        for growth, coefficient in expanded.items():
            bases.append(next((base for base in bases if order(base, growth.base) == 0), growth.base))
            merged[growth._replace(base=bases[-1])] += coefficient
        growths = [growth for growth, coefficient in merged.items() if order(coefficient, 0) != 0]
        growths.sort(key=lambda growth: (by_value(growth.base), growth.degree))
        return [_GrowthTerm(growth, _ball(merged[growth]), _logarithm(growth.base)) for growth in growths]

    def _vanishes(self) -> bool:
        count = recurrence_order(self.expression, self.n)
        if count is None or count > MAX_TERMS or self._is_too_long(count):
            return False
        return all(plain_order(self._at(n), sympy.S.Zero) == 0 for n in range(count))

    @cached_property
    def fraction(self) -> tuple[sympy.Expr, sympy.Expr]:
        """The expression as a quotient, where only a denominator that is no power c·rⁿ counts."""
        divisors = [node for node in self.expression.atoms(sympy.Pow) if node.base.has(self.n) and node.exp.is_negative]
        numerator, denominator = self.expression.as_numer_denom()
        return (numerator, denominator) if divisors and numerator != self.expression else (self.expression, _ONE)

    @cached_property
    def logarithm(self) -> tuple[int, sympy.Expr, sympy.Expr] | None:
        """The sign of c, B and L such that the expression is c·(log B − log L), with only one logarithm in n."""
        found = [node for node in self.expression.atoms(sympy.log) if node.has(self.n)]
        unknown = sympy.Dummy()
        line = linear_parts(self.expression.xreplace({found[0]: unknown}), unknown) if len(found) == 1 else None
        if line is None or line[0].has(self.n) or not (weight := order(line[0], 0)):
            return None
        return weight, found[0].args[0], sympy.exp(sympy.expand_mul(-line[1] / line[0]))

    @cached_property
    def surd(self) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr] | None:
        """A, B and C such that the expression is A + B·√C."""
        powers = [node for node in self.expression.atoms(sympy.Pow) if node.base.has(self.n)]
        roots = [node for node in powers if node.exp.is_Rational and node.exp.q == 2]
        if not roots:
            return None
        radicand = max((node.base for node in roots), key=sympy.default_sort_key)
        root = sympy.Dummy()
        replaced = {node: root * radicand ** (node.exp - sympy.S.Half) for node in roots if node.base == radicand}
        polynomial = self.expression.xreplace(replaced).as_poly(root)
        if polynomial is None:
            return None
        parts = [sympy.S.Zero, sympy.S.Zero]
        for (degree,), coefficient in polynomial.terms():
            parts[degree % 2] += coefficient * radicand ** (degree // 2)
        return parts[0], parts[1], radicand

    def _at(self, n: int) -> sympy.Expr:
        return resolved(self.expression, {self.n: sympy.Integer(n)})

    def exact_sign(self, n: int) -> int | None:
        return None if self._is_too_long(n) else plain_order(self._at(n), sympy.S.Zero)

    def _is_too_long(self, n: int) -> bool:
        return exact_bits([self.expression], {self.n: sympy.Integer(n)}) > MAX_EXACT_BITS

    def sign(self, low: int, high: int | None) -> int | None:
        """The sign on a range, from the least and the greatest share that each term has of the leading one."""
        if not self.terms:
            return 0
        steady = [term for term in self.terms if term.growth.wave == 1]
        if not steady or low == 0:
            return None
        leading = steady[-1] if high is None else max(steady, key=lambda term: _size(term, low).mid())
        least = greatest = arb(0)
        for term in self.terms:
            if (shares := _shares(term, leading, low, high)) is None:
                return None
            values = [term.coefficient * share for share in shares]
            values += [-value for value in values if term.growth.wave != 1]
            if not all(value.is_finite() for value in values):
                return None
            least += min(value.lower() for value in values)
            greatest += max(value.upper() for value in values)
        return 1 if least > 0 else -1 if greatest < 0 else None


def exact_bits(expressions: list[sympy.Basic], point: dict[sympy.Symbol, sympy.Expr]) -> int:
    """About how long the longest power in the expressions is at a point."""
    lengths = [0]
    for expression in expressions:
        for node in expression.atoms(sympy.Pow, sympy.factorial, *SEQUENCES):
            if node.args[-1].free_symbols and node.args[0] != -1:
                if exact_bits([node.args[-1]], point) > 64:  # a tower of powers
                    return MAX_EXACT_BITS + 1
                exponent = node.args[-1].xreplace(point)
                numbers = node.args[0].xreplace(point).atoms(sympy.Rational) if node.is_Pow else ()
                bits = max((max(abs(number.p), number.q).bit_length() for number in numbers), default=1)
                lengths.append(bits * abs(int(exponent)) if exponent.is_Rational else 0)
    return max(lengths)


def _ball(number: sympy.Expr) -> arb:
    low, high = (arb(to_flint(end)) for end in enclosure(number))
    return low.union(high)


def _logarithm(base: sympy.Expr) -> arb:
    """Accurate also for a base close to 1."""
    return _ball(base - 1).log1p() if _ball(base) > 0.5 else _ball(base).log()


def _size(term: _GrowthTerm, n: int) -> arb:
    return abs(term.coefficient) * arb(n) ** term.growth.degree * (term.logarithm * n).exp()


def _shares(term: _GrowthTerm, leading: _GrowthTerm, low: int, high: int | None) -> list[arb] | None:
    """The ratio of two growths at the ends of a range, if it is monotone between them."""
    degree = term.growth.degree - leading.growth.degree
    same_base = term.growth.base == leading.growth.base
    rate = arb(0) if same_base else term.logarithm - leading.logarithm
    if degree and not same_base and low != high:
        slopes = [rate + arb(degree) / low, rate if high is None else rate + arb(degree) / high]
        if not slopes[0] * slopes[1] > 0:
            return None
    shares = [arb(n) ** degree * (rate * n).exp() for n in (low, high) if n is not None]
    if high is not None or (same_base and not degree):
        return shares
    return [*shares, arb(0)] if rate < 0 or (same_base and degree < 0) else None


def _expanded(node: sympy.Expr, n: sympy.Symbol) -> _Terms | None:
    checkpoint()
    if n not in node.free_symbols:
        return {_Growth(): node}
    if node == n:
        return {_Growth(degree=1): _ONE}
    if isinstance(node, sympy.sin | sympy.cos):
        return {_Growth(wave=node): _ONE} if node.args[0].is_real else None
    if (powers := binet(node)) is not None:
        return _expanded(powers, n)
    if isinstance(node, sympy.RootSum):
        return _sum_over_roots(node, n)
    if isinstance(node, sympy.Pow | sympy.exp):
        return _power(node, n)
    if not node.is_Add and not node.is_Mul:
        return None
    return reduce(_sum if node.is_Add else _product, (_expanded(part, n) for part in node.args))


def _sum(left: _Terms | None, right: _Terms | None) -> _Terms | None:
    if left is None or right is None:
        return None
    return {growth: left.get(growth, 0) + right.get(growth, 0) for growth in left | right}


def _product(left: _Terms | None, right: _Terms | None) -> _Terms | None:
    if left is None or right is None:
        return None
    terms: _Terms = defaultdict(lambda: sympy.S.Zero)
    for one, first in left.items():
        for other, second in right.items():
            growth = _Growth(sympy.expand(one.base * other.base), one.degree + other.degree, one.wave * other.wave)
            terms[growth] += sympy.expand(first * second)
    return terms if len(terms) <= MAX_TERMS else None


def _power(node: sympy.Expr, n: sympy.Symbol) -> _Terms | None:
    base, exponent = node.as_base_exp()
    if not base.has(n):
        line = linear_parts(exponent, n)
        sign = order(base, 0)
        if line is None or not sign or (sign < 0 and not (line[0].is_even and line[1].is_integer)):
            return None
        return {_Growth((sign * base) ** line[0]): base ** line[1]}
    terms = None if exponent.has(n) else _expanded(base, n)
    if terms is not None and exponent.is_Integer and 0 < exponent <= MAX_TERMS:
        return reduce(_product, [terms] * int(exponent))  # type: ignore[arg-type]
    if terms is None or len(terms) > 1:
        return None
    ((growth, coefficient),) = terms.items()
    if growth != _Growth(growth.base) or order(coefficient, 0) != 1:
        return None
    return {_Growth(growth.base**exponent): coefficient**exponent}


def _sum_over_roots(node: sympy.RootSum, n: sympy.Symbol) -> _Terms | None:
    """The real roots give exact terms. Each other root gives waves, with bounds for their bases and coefficients."""
    (root,) = node.fun.variables
    if not all(entry.is_Rational for entry in node.poly.all_coeffs()):
        return None
    polynomial: Any = from_sympy(node.poly)
    parts = [_expanded(node.fun.expr.xreplace({root: value}), n) for value in node.poly.real_roots()]
    for value, times in polynomial.complex_roots():
        if not value.imag.is_zero():
            parts += [_waves(node.fun.expr, root, value, n) for _ in range(times)]
    return reduce(_sum, parts)


def _waves(node: sympy.Expr, root: sympy.Symbol, value: acb, n: sympy.Symbol) -> _Terms | None:
    """Terms that bound the modulus of an expression at a complex root."""
    if not node.has(n):
        size = _modulus(node, root, value)
        return None if size is None else {_Growth(wave=sympy.Dummy()): size}
    if not node.has(root):
        return _product(_expanded(node, n), {_Growth(wave=sympy.Dummy()): _ONE})
    if node.is_Add or node.is_Mul:
        return reduce(_sum if node.is_Add else _product, (_waves(part, root, value, n) for part in node.args))
    line = linear_parts(node.exp, n) if node.is_Pow and not node.base.has(n) else None
    if line is None or not all(part.is_Integer for part in line):
        return None
    base, size = (_modulus(node.base**part, root, value) for part in line)
    return None if base is None or size is None else {_Growth(base, wave=sympy.Dummy()): size}


def _modulus(node: sympy.Expr, root: sympy.Symbol, value: acb) -> sympy.Expr | None:
    """A rational above the modulus of a rational function of the root."""

    def evaluate(part: sympy.Expr) -> acb:
        if part == root or not part.has(root):
            return value if part == root else acb(enclose(part))
        if part.is_Add or part.is_Mul:
            return reduce(acb.__add__ if part.is_Add else acb.__mul__, map(evaluate, part.args))
        return evaluate(part.base) ** int(part.exp) if part.is_Pow and part.exp.is_Integer else acb(arb.nan())

    size = abs(evaluate(node))
    return ball_bounds(size).upper if size.is_finite() else None
