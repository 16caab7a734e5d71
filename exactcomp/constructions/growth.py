"""Dahmen's growth functions, and upper bounds on his K-functional and on the norms of his approximation classes.

Those quantities are infima over all representations, so the given ones bound them from above and no more.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from exactcomp.constructions.powers import power
from exactcomp.constructions.representations import distance, sup_norm, with_linear_end
from exactcomp.core.balls import by_value, floor, sign
from exactcomp.core.box import BoxLike
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.constants import applied, over, plus, times
from exactcomp.core.constructors import affine
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import Number, real, to_sympy
from exactcomp.core.numbers import count as whole_number
from exactcomp.measures import complexity as structure
from exactcomp.measures.regularizer import regularizer

__all__ = ["Approximant", "Approximants", "Growth", "algebraic", "exponential"]


def _positive(value: Number, name: str, *, or_zero: bool = False) -> sympy.Expr:
    """An exact number, or a SymPy expression whose symbols make its sign right."""
    number = value if isinstance(value, sympy.Expr) and value.free_symbols else to_sympy(real(value, name))
    if number.free_symbols:
        is_allowed = number.is_nonnegative if or_zero else number.is_positive
    else:
        is_allowed = sign(number) >= (0 if or_zero else 1)
    if not is_allowed:
        raise InputError(f"{name} is {quote(value)}; expected a {'nonnegative' if or_zero else 'positive'} number")
    return number


@dataclass(frozen=True)
class Growth(ABC):
    """A growth function γ of (2.32), as `algebraic` and `exponential` return it.

    Calling it gives γ(r). Its values are exact, and its arguments may be SymPy symbols.

    Attributes
    ----------
    alpha, constant : sympy.Expr
        The rate α, and the factor in front.

    Examples
    --------
    >>> gamma = algebraic("1/2", 3)
    >>> gamma(4), gamma.inverse(6)
    (6, 4)
    """

    alpha: sympy.Expr
    constant: sympy.Expr

    @abstractmethod
    def __call__(self, r: Number) -> sympy.Expr: ...

    @abstractmethod
    def inverse(self, s: Number) -> sympy.Expr:
        """The r with γ(r) = s."""

    @property
    @abstractmethod
    def doubling(self) -> sympy.Expr:
        """The greatest c with γ(N) ≥ c·γ(2N) for all N."""

    def complexity_for(self, eps: Number, seminorm: Number = 1) -> int:
        """The least N ≥ 1 with seminorm/γ(N) ≤ eps, as in (2.25)."""
        least = self.inverse(_positive(seminorm, "seminorm") / _positive(eps, "eps"))
        return max(-floor(times(sympy.S.NegativeOne, least)), 1)


class Algebraic(Growth):
    def __call__(self, r: Number) -> sympy.Expr:
        return self.constant * power(_positive(r, "r", or_zero=True), self.alpha)

    def inverse(self, s: Number) -> sympy.Expr:
        return power(_positive(s, "s", or_zero=True) / self.constant, 1 / self.alpha)

    @property
    def doubling(self) -> sympy.Expr:
        return 2**-self.alpha


class Exponential(Growth):
    def __call__(self, r: Number) -> sympy.Expr:
        exponent = r if isinstance(r, sympy.Expr) and r.free_symbols else to_sympy(real(r, "r"))
        argument = self.alpha * exponent
        if argument.is_number:
            return times(self.constant, applied(sympy.exp, argument))
        return self.constant * sympy.exp(argument)

    def inverse(self, s: Number) -> sympy.Expr:
        ratio = _positive(s, "s") / self.constant
        if not (ratio.is_number and self.alpha.is_number):
            return sympy.expand_log(sympy.log(ratio)) / self.alpha
        logarithm = sympy.expand_log(sympy.log(ratio)) if ratio.is_Rational else applied(sympy.log, ratio)
        return over(logarithm, self.alpha)

    @property
    def doubling(self) -> sympy.Expr:
        return sympy.S.Zero


def algebraic(alpha: Number, constant: Number = 1) -> Growth:
    """The growth function γ(r) = constant · r^alpha.

    Parameters
    ----------
    alpha, constant : positive numbers or SymPy symbols

    Returns
    -------
    Growth

    Raises
    ------
    InputError
        If one is not positive.

    Examples
    --------
    >>> algebraic(2)(3), algebraic(2).inverse(9), algebraic(2).complexity_for("1/10")
    (9, 3, 4)
    """
    return Algebraic(_positive(alpha, "alpha"), _positive(constant, "constant"))


def exponential(alpha: Number, constant: Number = 1) -> Growth:
    """The growth function γ(r) = constant · exp(alpha · r).

    Parameters
    ----------
    alpha, constant : positive numbers or SymPy symbols

    Returns
    -------
    Growth

    Raises
    ------
    InputError
        If one is not positive.

    Examples
    --------
    >>> exponential(2)(3), exponential(1).complexity_for("1/10")
    (exp(6), 3)
    """
    return Exponential(_positive(alpha, "alpha"), _positive(constant, "constant"))


class Approximant(NamedTuple):
    """A representation with its measures, as `Approximants.best` returns it.

    Attributes
    ----------
    representation : Composition or None
        None stands for the zero function.
    complexity : int
    error, regularizer : sympy.Expr
        Upper bounds on its distance from v and on its regularizer.

    Examples
    --------
    >>> import exactcomp as ec
    >>> v = ec.factor("Abs(x)")
    >>> Approximants(v, [v], (-1, 1)).best(10, "1/10").error
    0
    """

    representation: Composition | None
    complexity: int
    error: sympy.Expr
    regularizer: sympy.Expr


def _cost(member: Approximant, delta: sympy.Expr) -> sympy.Expr:
    if sympy.oo in (member.error, member.regularizer):
        return sympy.oo
    return plus(member.error, times(delta, member.regularizer))


class Approximants:
    """A function v with representations that approximate it on a box, each measured once.

    `members` lists them as `Approximant`s, after the zero function.

    Parameters
    ----------
    v : Composition
    representations : iterable of Composition
        Each gets an identity at its end if its last factor is not affine.
    box : box, optional
        By default the one that v carries.
    sparsity : int, optional
        The greatest sparsity that a representation may have.
    kind : str
        That of `ec.regularizer`.
    count : str
        That of `ec.complexity`.
    **options
        Those of `ec.maximum`.

    Raises
    ------
    InputError
        If a representation does not have the sizes of v, or exceeds `sparsity`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> v = ec.factor("Abs(x)")
    >>> known = Approximants(v, [ec.factor("1/2"), v], (-1, 1))
    >>> known.k_functional_bound(1, "1/10"), known.norm_bound(algebraic(1))
    (3/5, 5/2)
    """

    def __init__(
        self,
        v: Composition,
        representations: Iterable[Composition],
        box: BoxLike = None,
        *,
        sparsity: int | None = None,
        kind: str = "full",
        count: str = "literal",
        **options: Any,
    ) -> None:
        box = require_composition(v, "v").box if box is None else box
        if not isinstance(representations, Iterable):
            raise InputError(f"representations is {quote(representations)}; expected a list of compositions")
        zero = affine([[0] * v.input_size])
        self.sup_norm = sup_norm(v, box, **options).upper
        self.members = [Approximant(None, 0, self.sup_norm, regularizer(zero, box, kind).upper)]
        for number, given in enumerate(representations, 1):
            G = with_linear_end(require_composition(given, f"representation {number}"))
            if sparsity is not None and (found := structure.sparsity(G)) > whole_number(sparsity, "sparsity"):
                raise InputError(f"representation {number} has sparsity {found}; expected at most {sparsity}")
            error = distance(v, G, box, **options)
            regularity = regularizer(G, box, kind, **options)
            self.members.append(Approximant(G, structure.complexity(G, count), error.upper, regularity.upper))

    def best(self, N: int, delta: Number) -> Approximant:
        """The member of complexity at most N with the least error + delta · regularizer."""
        N = whole_number(N, "N")
        weight = _positive(delta, "delta")
        allowed = (member for member in self.members if member.complexity <= N)
        return min(allowed, key=lambda member: by_value(_cost(member, weight)))

    def k_functional_bound(self, N: int, delta: Number) -> sympy.Expr:
        """An upper bound on K(v, N, delta) of (2.22)."""
        return _cost(self.best(N, delta), _positive(delta, "delta"))

    def seminorm_bound(self, growth: Growth, up_to: int | None = None) -> sympy.Expr:
        """An upper bound on the supremum of γ(N)·K(v, N, 1/γ(N)) over all N, or over N ≤ `up_to`.

        Over all N it is infinite unless a member is known to equal v: no finite list shows a rate.
        """
        if not isinstance(growth, Growth):
            raise InputError(f"growth is {quote(growth)}; expected ec.growth.algebraic(…) or ec.growth.exponential(…)")
        # The bound grows with N until one more representation is allowed, so it is greatest just before that.
        candidates = {member.complexity - 1 for member in self.members if member.complexity > 1}
        bounds = []
        if up_to is None:
            exact = (member.regularizer for member in self.members if member.error == 0)
            bounds = [min(exact, key=by_value, default=sympy.oo)]
        else:
            last = whole_number(up_to, "up_to", 1)
            candidates = {last, *(candidate for candidate in candidates if candidate < last)}
        for N in candidates:
            best = self.best(N, over(sympy.S.One, growth(N)))
            is_finite = sympy.oo not in (best.error, best.regularizer)
            bounds.append(plus(times(growth(N), best.error), best.regularizer) if is_finite else sympy.oo)
        return max(bounds, key=by_value)

    def norm_bound(self, growth: Growth, up_to: int | None = None) -> sympy.Expr:
        """An upper bound on the norm (2.23): the sup norm of v plus `seminorm_bound`."""
        return self.sup_norm + self.seminorm_bound(growth, up_to)
