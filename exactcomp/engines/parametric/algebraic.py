"""Real algebraic numbers, and the number fields that they generate.

A number is its minimal polynomial and an index, so equality is exact. Distinct numbers are ordered by refining their
enclosures until they are disjoint. A field is ℚ[x] modulo the minimal polynomial of a primitive element. A reduced
element is 0 only if it is the zero polynomial, so refining an enclosure of any other one ends with its sign.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, total_ordering
from itertools import count

import sympy
from flint import fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from exactcomp.core.balls import ball_at_root, ball_ends, enclosure, real_roots
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ZERO, from_flint, square_root, to_flint, to_sympy
from exactcomp.core.parameters import MAX_ALGEBRAIC_DEGREE
from exactcomp.core.polynomials import from_sympy, in_variable
from exactcomp.engines.parametric.tuning import FIRST_BITS

Enclosure = tuple[mpq, mpq]
_PLANE = fmpq_mpoly_ctx.get(("x", "y"), "lex")


def precisions() -> Iterable[int]:
    return checked(FIRST_BITS << doublings for doublings in count())


@total_ordering
@dataclass(frozen=True)
class RealRoot:
    """A real root of an irreducible, primitive polynomial, whose constant comes first. Roots count from the left."""

    coefficients: tuple[int, ...]
    index: int = 0

    @staticmethod
    def of_rational(value: mpq) -> "RealRoot":
        return RealRoot((-int(value.numerator), int(value.denominator)))

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def enclosure(self, bits: int) -> Enclosure:
        if self.degree == 1:
            return (mpq(-self.coefficients[0], self.coefficients[1]),) * 2
        return ball_ends(real_roots(self.coefficients, bits)[self.index])

    def __lt__(self, other: "RealRoot") -> bool:
        return self != other and bool(gap_between(self, other)[0] < gap_between(other, self)[0])

    @cached_property
    def expression(self) -> sympy.Expr:
        if self.degree == 1:
            return to_sympy(self.enclosure(0)[0])
        if self.degree == 2:
            c, b, a = self.coefficients
            return to_sympy(mpq(-b, 2 * a)) + (2 * self.index - 1) * square_root(mpq(b * b - 4 * a * c, 4 * a * a))
        return sympy.rootof(sympy.Poly(self.coefficients[::-1], sympy.Symbol("x")), self.index)


def gap_between(first: RealRoot, second: RealRoot) -> Enclosure:
    """The upper end of the first and the lower end of the second of disjoint enclosures of two distinct roots."""
    for bits in precisions():
        left = first.enclosure(bits)
        right = second.enclosure(bits)
        if left[1] < right[0] or right[1] < left[0]:
            break
    return left[1], right[0]


def roots_of(polynomial: fmpq_poly) -> list[RealRoot]:
    """The distinct real roots of a polynomial other than 0, in no order."""
    roots = []
    for factor, _ in polynomial.numer().factor()[1]:
        coefficients = tuple(map(int, factor.coeffs()))
        total = 1 if factor.degree() == 1 else len(real_roots(coefficients, FIRST_BITS))
        roots += [RealRoot(coefficients, index) for index in range(total)]
    return roots


def root_within(polynomial: fmpq_poly, enclosure_at: Callable[[int], Enclosure]) -> RealRoot:
    """The root of the polynomial on which the enclosures close in as their precision grows."""
    roots = roots_of(polynomial)
    for bits in precisions():
        low, high = enclosure_at(bits)
        roots = [root for root in roots if root.enclosure(bits)[0] <= high and low <= root.enclosure(bits)[1]]
        if len(roots) <= 1:
            break
    return roots[0]


@lru_cache(maxsize=256)
def root_for(number: sympy.Expr) -> RealRoot:
    """A real algebraic SymPy number as a root."""
    if number.is_Pow and number.exp.q > MAX_ALGEBRAIC_DEGREE:
        raise _too_high()
    polynomial = number.poly if isinstance(number, sympy.CRootOf) else sympy.minimal_polynomial(number, polys=True)
    return root_within(from_sympy(polynomial), lambda bits: enclosure(number, bits))


def _too_high() -> LimitError:
    return LimitError(f"the algebraic numbers together have a degree past the limit of {MAX_ALGEBRAIC_DEGREE}")


class NumberField:
    """The field that some real algebraic numbers generate. Its elements are polynomials in one `generator`.

    The generator is the sum of the numbers times the `weights`, and `elements` are the numbers themselves.
    """

    def __init__(self, roots: Sequence[RealRoot]) -> None:
        self.generator = RealRoot.of_rational(ZERO)
        self.modulus = fmpq_poly([0, 1])
        self.weights: list[int] = []
        self.elements: list[fmpq_poly] = []
        for root in roots:
            self._adjoin(root)

    @property
    def is_rational(self) -> bool:
        return self.generator.degree == 1

    def _adjoin(self, root: RealRoot) -> None:
        if root.degree == 1:
            self.weights.append(0)
            self.elements.append(fmpq_poly([to_flint(root.enclosure(0)[0])]))
            return
        if self.is_rational:
            weight = 1
            generator = root
            old = fmpq_poly()
            new = fmpq_poly([0, 1])
        else:
            weight, generator, old, new = _primitive_element(self.generator, root)
        self.generator = generator
        self.modulus = fmpq_poly(list(generator.coefficients))
        self.weights.append(weight)
        # `old` and `new` are the old generator and the root, as polynomials in the new generator.
        self.elements = [each(old % self.modulus) % self.modulus for each in self.elements] + [new % self.modulus]

    def inverse(self, element: fmpq_poly) -> fmpq_poly:
        return element.xgcd(self.modulus)[1]

    def enclosure(self, element: fmpq_poly, bits: int) -> Enclosure:
        if element.degree() < 1:
            return (from_flint(element[0]),) * 2
        return ball_ends(ball_at_root(element, self.generator.coefficients, self.generator.index, bits))

    def sign(self, element: fmpq_poly) -> int:
        """The sign of a reduced element."""
        if element.is_zero():
            return 0
        for bits in precisions():
            low, high = self.enclosure(element, bits)
            if low > 0 or high < 0:
                break
        return 1 if low > 0 else -1


def _primitive_element(first: RealRoot, second: RealRoot) -> tuple[int, RealRoot, fmpq_poly, fmpq_poly]:
    """A weight w, the root γ = first + w·second, and polynomials that give the two numbers at γ.

    For all but finitely many w, the powers of x + w·y are a basis of ℚ[x, y] modulo the two minimal polynomials.
    """
    size = first.degree * second.degree
    if size > MAX_ALGEBRAIC_DEGREE:
        raise _too_high()
    x, y = _PLANE.gens()
    moduli = (in_variable(fmpq_poly(list(first.coefficients)), x), in_variable(fmpq_poly(list(second.coefficients)), y))
    monomials = [(i, j) for i in range(first.degree) for j in range(second.degree)]

    def columns(elements: Sequence[fmpq_mpoly]) -> fmpq_mat:
        return fmpq_mat([[element[monomial] for element in elements] for monomial in monomials])

    for weight in count(1):
        checkpoint()
        powers = [_PLANE.constant(1)]
        while len(powers) <= size:
            powers.append(powers[-1] * (x + weight * y) % moduli[0] % moduli[1])
        if (basis := columns(powers[:-1])).det() != 0:
            break
    highest, old, new = map(fmpq_poly, basis.solve(columns([powers[-1], x, y])).transpose().tolist())

    def enclosure_at(bits: int) -> Enclosure:
        low, high = (a + weight * b for a, b in zip(first.enclosure(bits), second.enclosure(bits), strict=True))
        return low, high

    return weight, root_within(fmpq_poly([0] * size + [1]) - highest, enclosure_at), old, new
