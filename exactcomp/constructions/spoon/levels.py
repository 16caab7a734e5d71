"""The levels V_m of Definition 4.5, and what no Riesz dictionary can do on them."""

from dataclasses import dataclass
from functools import cached_property

import sympy
from gmpy2 import mpq

from exactcomp.constructions.networks import maps_of
from exactcomp.constructions.networks.maps import network_of
from exactcomp.constructions.powers import power
from exactcomp.constructions.spoon.elements import Support, element
from exactcomp.constructions.spoon.families import PolynomialFamily, family
from exactcomp.constructions.spoon.graphs import root_below
from exactcomp.constructions.spoon.networks import network
from exactcomp.core.balls import compare, sign
from exactcomp.core.composition import Composition
from exactcomp.core.constants import times
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.lazy_sequence import LazySequence
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ZERO, Number, count, rational, real, square_root, to_sympy

MAX_DEPTH = 100_000
MAX_MU = 10_000


@dataclass(frozen=True, repr=False)
class Level(LazySequence[Composition]):
    """Functions of norm m^−μ on [0, 1]. Member i has the family's set i as the support of each of its k layers.

    Parameters
    ----------
    family : PolynomialFamily
    k : int
        The number of layers.
    mu : positive number

    Raises
    ------
    LimitError
        If k exceeds 10⁵ or μ exceeds 10⁴.

    Examples
    --------
    >>> V = Level(PolynomialFamily(16, 3, 1), 2, 1)
    >>> V.size, V.norm, V.coherence
    (25, 1/16, 1/9)
    """

    family: PolynomialFamily
    k: int
    mu: sympy.Expr

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", count(self.k, "k", 1))
        mu = to_sympy(real(self.mu, "mu"))
        if sign(mu) <= 0:
            raise InputError(f"mu is {quote(self.mu)}; expected a positive number")
        if self.k > MAX_DEPTH or compare(mu, MAX_MU) > 0:
            raise LimitError(
                f"k is {quote(self.k)} and mu is {quote(self.mu)}; the limits are {MAX_DEPTH:,} and {MAX_MU:,}"
            )
        object.__setattr__(self, "mu", mu)

    @property
    def m(self) -> int:
        """The number of places for a hat in a layer."""
        return self.family.m

    @property
    def size(self) -> int:
        """The number of members."""
        return self.family.size

    @cached_property
    def norm(self) -> sympy.Expr:
        """The norm m^−μ of every member."""
        return power(sympy.Integer(self.m), -self.mu)

    @cached_property
    def scale(self) -> sympy.Expr:
        """The number m^−μ/‖F_a‖ that multiplies each element."""
        ratio = mpq(self.m, self.family.set_size)
        return times(self.norm, to_sympy(ratio ** (self.k // 2)), square_root(3 * ratio ** (self.k % 2)))

    @property
    def coherence(self) -> sympy.Rational:
        """The largest cosine of the angle between two members, (overlap / set_size)^k by Lemma 4.2. It is attained."""
        return to_sympy(mpq(self.family.overlap, self.family.set_size) ** self.k)

    @property
    def weights(self) -> int:
        """The bound 9ak + 6a(k − 1), for a hats a layer, on the nonzero weights of any member's network."""
        return self.family.set_size * (15 * self.k - 6)

    def supports(self, position: int) -> list[Support]:
        """The supports of a member's layers."""
        return [self.family[position]] * self.k

    def _member(self, position: int) -> Composition:
        member: Composition = element(self.m, self.supports(position)) * self.scale
        return member

    def network(self, position: int, *, copies: int = 1) -> Composition:
        """The ReLU network Ψ_a of Proposition 4.6 that equals a member; see `ec.spoon.network`."""
        member = network(self.m, self.supports(position), copies=copies) * self.scale
        # A rational scale came as one more factor, and goes into the last layer.
        return network_of(maps_of(member, "the network"), scale=member.scale)

    def __contains__(self, F: object) -> bool:
        raise InputError("a level cannot be searched for a function; use ec.identical, or `support in V.family`")

    def riesz_error(self, terms: int, atoms: int, c: Number = 1) -> sympy.Expr:
        """A relative error that every c-Riesz dictionary leaves on some member; see `ec.spoon.riesz_error`."""
        return riesz_error(self.size, self.coherence, terms, atoms, c)

    def __repr__(self) -> str:
        return (
            f"<Level of {short_text(self.size)} functions: m = {self.m}, k = {self.k}, "
            f"{self.family.set_size} hats a layer, coherence {short_text(self.coherence)}>"
        )


def level(m: int, k: int, alpha: Number, beta: Number, mu: Number) -> Level:
    """The level V_m(k, α, β, μ) of Definition 4.5, on the polynomial family. Members are made on request.

    Parameters
    ----------
    m : int
        The number of places for a hat.
    k : int
        The number of layers.
    alpha, beta : rationals
        With 0 < β < α < 1/2.
    mu : positive number

    Returns
    -------
    Level

    Raises
    ------
    InputError
        If m is too small for `family`.
    LimitError
        If k exceeds 10⁵ or μ exceeds 10⁴.

    Examples
    --------
    >>> V = level(10**6, 3, "2/5", "1/5", 1)
    >>> V.size > 10**57, V.coherence
    (True, 3375/15813251)
    """
    return Level(family(m, alpha, beta), k, mu)


def riesz_error(size: int, coherence: Number, terms: int, atoms: int, c: Number = 1) -> sympy.Expr:
    """A lower bound on the error that every c-Riesz dictionary leaves on one of some nearly orthogonal vectors.

    Some atom is the best match of n = ⌈size/atoms⌉ vectors, whose Gram matrix has norm at most 1 + (n − 1)·coherence.
    So one of them has a squared inner product of at most 1/n of that with every atom.

    Parameters
    ----------
    size : int
        The number of unit vectors.
    coherence : rational
        A bound, from 0 to 1, on the absolute values of their inner products.
    terms : int
        The number of atoms in an approximation.
    atoms : int
        The number of atoms in the dictionary.
    c : rational
        The Riesz constant, above 0 and at most 1.

    Returns
    -------
    sympy.Expr
        The bound, rounded down to a decimal if its square has more than 30 digits.

    Raises
    ------
    InputError
        If an argument is outside its range.

    Examples
    --------
    >>> riesz_error(100, 0, 3, 25)
    1/2
    """
    eta = rational(coherence, "coherence")
    constant = rational(c, "c")
    if not 0 <= eta <= 1:
        raise InputError(f"coherence is {quote(coherence)}; expected a number from 0 to 1")
    if not 0 < constant <= 1:
        raise InputError(f"c is {quote(c)}; expected a Riesz constant above 0 and at most 1")
    n = -(-count(size, "size", 1) // count(atoms, "atoms", 1))
    square = max(ZERO, 1 - count(terms, "terms") / constant * (eta + (1 - eta) / n))
    # SymPy would try to factor a long radicand at each use.
    return square_root(square) if square.denominator < 10**30 else to_sympy(root_below(square, 30))
