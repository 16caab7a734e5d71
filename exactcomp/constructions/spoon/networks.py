"""The ReLU networks in the proof of Proposition 4.6."""

from collections.abc import Iterable

from gmpy2 import mpq

from exactcomp.constructions.calculus import compose
from exactcomp.constructions.networks.maps import network_of
from exactcomp.constructions.spoon.elements import Support, Supports, checked_supports
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.composition import Composition
from exactcomp.core.errors import LimitError
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ZERO, count

MAX_HATS = 250_000
# The hat is 2 relu(x) − 4 relu(x − 1/2) + 2 relu(x − 1).
_CORNERS = ((mpq(0), 2), (mpq(1, 2), -4), (mpq(1), 2))


def hat_network(m: int, support: Iterable[int]) -> Composition:
    """The network Θ_a of depth 2 for one sum of hats, with three units a hat.

    Parameters
    ----------
    m : int
        The number of places for a hat.
    support : iterable of int
        The places that carry one.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If a support is not a set of indices from 1 to m.
    LimitError
        If the network would have more than 250,000 hats.

    Examples
    --------
    >>> hat_network(4, [1, 3])("5/8")
    1
    """
    return network(m, [support])


def network(m: int, supports: Supports, *, copies: int = 1) -> Composition:
    """The network for `element(m, supports)`: the k hat networks joined by Lemma B.1, at depth 2k.

    With a hats a layer it has at most 9ak + 6a(k − 1) nonzero weights.

    Parameters
    ----------
    m : int
        The number of places for a hat.
    supports : list of lists of int
        One support for each layer, the innermost first.
    copies : int
        How often the last hidden layer is repeated. The output weights are divided by as much, which a scaled network
        needs to keep them below the paper's bound.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If a support is not a set of indices from 1 to m.
    LimitError
        If the network would have more than 250,000 hats.

    Examples
    --------
    >>> network(4, [[1, 3], [2]])("3/64")
    1
    """
    m = count(m, "m", 1)
    copies = count(copies, "copies", 1)
    *inner, last = checked_supports(m, supports)
    if (hats := sum(map(len, inner)) + copies * max(1, len(last))) > MAX_HATS:
        raise LimitError(f"the network would have {short_text(hats)} hats; the limit is {MAX_HATS:,}")
    distinct = {support: _hats(m, support, 1) for support in set(inner)}
    return compose(_hats(m, last, copies), *(distinct[support] for support in reversed(inner)))


def _hats(m: int, support: Support, copies: int) -> Composition:
    units = [(mpq(m), 1 - j - corner, mpq(bend, copies)) for j in support for corner, bend in _CORNERS] * copies
    slopes, biases, outputs = zip(*units or [(ZERO, ZERO, ZERO)], strict=True)
    hidden = AffineMap.from_rows(1, [{0: slope} for slope in slopes], biases)
    return network_of([hidden, AffineMap.from_rows(len(outputs), [dict(enumerate(outputs))], [ZERO])])
