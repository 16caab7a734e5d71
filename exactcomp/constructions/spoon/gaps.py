"""The gap between networks and dictionaries at one budget."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy

from exactcomp.constructions.calculus import connectivity
from exactcomp.constructions.spoon.cosine import cosine_error
from exactcomp.constructions.spoon.elements import element
from exactcomp.constructions.spoon.graphs import MAX_TERMS
from exactcomp.constructions.spoon.haar import haar_error
from exactcomp.constructions.spoon.levels import Level, level
from exactcomp.constructions.spoon.networks import network
from exactcomp.core.bounds import Bounds
from exactcomp.core.errors import LimitError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, count, rational, to_sympy
from exactcomp.measures.equality import identical

ATOMS = 10**6
MAX_HATS = 25_000
MAX_WEIGHTS = 200_000
MAX_SAMPLES = 10_000


@dataclass(frozen=True)
class Gap:
    """Relative L² errors on a level with M = `level.weights` weights for a network, or M terms for a sum.

    Attributes
    ----------
    level : Level
    members : tuple of int
        The indices of the sampled members. The next four tuples have an entry for each.
    connectivity : tuple of int
        The nonzero weights of the member's network.
    identical : tuple of bool
        Whether the engine found that network identical to the member.
    haar, cosine : tuple
        The best M-term errors in these bases; empty if a member has too many hats to be listed.
    atoms, c, riesz : numbers
        Every c-Riesz dictionary of so many atoms leaves the error `riesz` on some member of the level.

    Examples
    --------
    >>> [row] = gap(16, [1], "2/5", "1/5", samples=2)
    >>> row.members, row.identical
    ((6, 18), (True, True))
    """

    level: Level
    members: tuple[int, ...]
    connectivity: tuple[int, ...]
    identical: tuple[bool, ...]
    haar: tuple[sympy.Expr, ...]
    cosine: tuple[Bounds, ...]
    atoms: int
    c: sympy.Rational
    riesz: sympy.Expr


def gap(
    m: int, depths: Iterable[int], alpha: Number, beta: Number, *, samples: int = 3, atoms: int = ATOMS, c: Number = 1
) -> list[Gap]:
    """How networks and dictionaries do on `level(m, k, alpha, beta, mu)`, whatever μ is.

    Parameters
    ----------
    m : int
        The number of places for a hat.
    depths : iterable of int
        The values of k.
    alpha, beta : rationals
        With 0 < β < α < 1/2.
    samples : int
        How many members, evenly spaced in the level, are measured.
    atoms, c : numbers
        The size and the constant of the Riesz dictionaries.

    Returns
    -------
    list of Gap
        One for each depth.

    Raises
    ------
    LimitError
        If a network needs more than 200,000 weights, or there are more than 10,000 samples.

    Examples
    --------
    >>> [row] = gap(16, [2], "2/5", "1/5", samples=1)
    >>> row.level.weights, row.identical, round(float(row.haar[0]), 2)
    (72, (True,), 0.34)
    """
    if count(samples, "samples", 1) > MAX_SAMPLES:
        raise LimitError(f"samples is {quote(samples)}; the limit is {MAX_SAMPLES:,}")
    levels = [level(m, k, alpha, beta, 1) for k in (depths if isinstance(depths, Iterable) else [depths])]
    for V in levels:
        if V.weights > MAX_WEIGHTS:
            raise LimitError(f"k = {V.k} needs {short_text(V.weights)} weights; the limit is {MAX_WEIGHTS:,}")
    return [_gap(V, min(int(samples), V.size), atoms, c) for V in levels]


def _gap(V: Level, samples: int, atoms: int, c: Number) -> Gap:
    riesz = V.riesz_error(V.weights, atoms, c)
    members = tuple((2 * i + 1) * V.size // (2 * samples) for i in range(samples))
    # Errors are relative, so the common scale is left out.
    functions = [element(V.m, V.supports(i)) for i in members]
    networks = [network(V.m, V.supports(i)) for i in members]
    listed = functions if (2 * V.family.set_size) ** V.k // 2 <= MAX_HATS and V.weights <= MAX_TERMS else []
    return Gap(
        V,
        members,
        tuple(map(connectivity, networks)),
        tuple(identical(N, F, (0, 1)) for N, F in zip(networks, functions, strict=True)),
        tuple(haar_error(F, V.weights) for F in listed),
        tuple(cosine_error(F, V.weights) for F in listed),
        atoms,
        to_sympy(rational(c)),
        riesz,
    )
