"""Dahmen's dimension sparsity and complexity 𝔑 of a representation."""

from exactcomp.core.components import Component, Kind, components_of
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import require_among
from exactcomp.core.layering import chain_of


def sparsity(F: Composition) -> int:
    """The most variables on which a generic component of a factor of `F.layered()` depends.

    An identity has sparsity 0, and a constant, affine or multi-affine component 1. The last of several factors is
    left out if it is multi-affine.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    int

    Raises
    ------
    InputError
        If F has a parameter, or a depth that is a symbol.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.sparsity(ec.factor(["Max(x, y)", "x + y + z"]))
    2
    """
    layers = _layers(F)
    if len(layers) > 1 and all(component.kind != Kind.GENERIC for component in layers[-1][1]):
        layers.pop()
    return max(
        0 if is_identity else max(len(part.variables) if part.kind == Kind.GENERIC else 1 for part in components)
        for is_identity, components in layers
    )


def complexity(F: Composition, count: str = "literal") -> int:
    """The complexity 𝔑, summed over the factors of `F.layered()`.

    Parameters
    ----------
    F : Composition
    count : "literal" or "paper"
        "literal" counts the variables on which each component depends. In the "paper" count an identity is free and
        a multi-affine factor with a product costs 1; otherwise a generic component costs its variables, a constant 0
        and any other 1.

    Returns
    -------
    int

    Raises
    ------
    InputError
        If `count` is neither of these.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor(["x + y", "x - y"])
    >>> ec.complexity(F), ec.complexity(F, count="paper")
    (4, 2)
    """
    require_among(count, "count", "literal", "paper")
    if count == "literal":
        return sum(len(component.variables) for _, components in _layers(F) for component in components)
    return sum(_paper_cost(components) for is_identity, components in _layers(F) if not is_identity)


def _paper_cost(components: list[Component]) -> int:
    if max(component.kind for component in components) == Kind.MULTI_AFFINE:
        return 1
    return sum(len(part.variables) if part.kind in (Kind.GENERIC, Kind.CONSTANT) else 1 for part in components)


def _layers(F: Composition) -> list[tuple[bool, list[Component]]]:
    """For each layer, whether it is the identity, and its components."""
    chain = chain_of(require_composition(F, "F").dag)
    described = {}
    for layer in set(chain):
        components = components_of(layer)
        copies = [Component(Kind.COPY, frozenset([index])) for index in range(layer.input_size)]
        described[layer] = components == copies, components
    layers = [described[layer] for layer in chain]
    if F.scale != 1:
        layers[-1] = False, layers[-1][1]
    return layers
