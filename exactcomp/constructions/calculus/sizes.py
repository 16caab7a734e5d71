"""The sizes of a network in Definition 2.8. An irrational scale counts as part of the last layer."""

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.constructions.networks import maps_of
from exactcomp.core.affine_map import Exact, as_rationals
from exactcomp.core.balls import by_value
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute
from exactcomp.core.numbers import scaled, to_sympy


def depth(network: Composition) -> int:
    """𝓛: the number of affine maps, one more than the number of hidden layers.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.

    Returns
    -------
    int

    Raises
    ------
    InputError, NotExactError
        If it cannot be converted.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = ec.network([([[1], [-1]], [0, 0]), ([[3, 3]], [0])])
    >>> depth(N)
    2
    """
    return len(maps_of(network, "network"))


def width(network: Composition) -> int:
    """The most units in a layer, the input and the output included.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.

    Returns
    -------
    int

    Raises
    ------
    InputError, NotExactError
        If it cannot be converted.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = ec.network([([[1], [-1]], [0, 0]), ([[3, 3]], [0])])
    >>> width(N)
    2
    """
    return max(max(layer.input_size, layer.output_size) for layer in maps_of(network, "network"))


def connectivity(network: Composition) -> int:
    """𝓜: the number of nonzero weights and biases.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.

    Returns
    -------
    int

    Raises
    ------
    InputError, NotExactError
        If it cannot be converted.

    Examples
    --------
    >>> import exactcomp as ec
    >>> connectivity(ec.network([([[1], [-1]], [0, 5]), ([[1, 0]], [0])]))
    4
    """
    return sum(len(layer.weights) + int(np.count_nonzero(layer.bias)) for layer in maps_of(network, "network"))


def weight_size(network: Composition) -> sympy.Expr:
    """𝓑: the largest absolute value of a weight or a bias.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.

    Returns
    -------
    sympy.Expr

    Raises
    ------
    InputError, NotExactError
        If it cannot be converted.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = ec.network([([[1], [-1]], [0, 0]), ([[3, 3]], [0])])
    >>> weight_size(N)
    3
    """
    *hidden, last = (max(_largest(layer.weights), _largest(layer.bias)) for layer in maps_of(network, "network"))
    return max(to_sympy(max(hidden, default=0)), scaled(absolute(network.scale), to_sympy(last)), key=by_value)


def _largest(entries: Exact) -> mpq:
    return mpq(np.abs(entries).max(initial=0))


def layers(network: Composition) -> list[tuple[sympy.ImmutableMatrix, sympy.ImmutableMatrix]]:
    """The weight matrix W and the bias b of each affine map, exactly.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.

    Returns
    -------
    list of (ImmutableMatrix, ImmutableMatrix)
        The pairs (W, b) from the input on, with b as a column.

    Raises
    ------
    InputError, NotExactError
        If it cannot be converted.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = ec.network([([[1], [-1]], [0, 0]), ([[3, 3]], [0])])
    >>> layers(N)[-1]
    (Matrix([[3, 3]]), Matrix([[0]]))
    """

    def matrix(entries: Exact) -> sympy.ImmutableMatrix:
        return sympy.ImmutableMatrix(*entries.shape, list(map(to_sympy, as_rationals(entries.ravel()))))

    *hidden, (weights, bias) = ((matrix(W.dense()), matrix(W.bias[:, None])) for W in maps_of(network, "network"))
    if network.scale != 1:
        weights, bias = (part.applyfunc(lambda entry: scaled(network.scale, entry)) for part in (weights, bias))
    return [*hidden, (weights, bias)]
