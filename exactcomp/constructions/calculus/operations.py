"""Networks built from networks. A value y passes a ReLU unchanged as the pair relu(y), relu(−y)."""

from collections.abc import Iterable

from exactcomp.constructions.networks import maps_of
from exactcomp.constructions.networks.maps import (
    blocks,
    network_of,
    of_difference,
    product,
    side_by_side,
    split,
)
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError, NotExactError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, Number, count, rationals

MAX_DEPTH = 10**6


def compose(*networks: Composition) -> Composition:
    """The network of Lemma B.1 for compose(g, f) = g∘f: depths add, and the connectivity at most doubles.

    Parameters
    ----------
    *networks : Composition
        ReLU networks, the outermost first.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If `ec.to_network` cannot convert an argument, or the sizes do not fit.
    NotExactError
        If any but the outermost has an irrational scale.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = compose(ec.affine([[2]], [1]), ec.affine([[3]]))
    >>> N(-1), ec.calculus.depth(N), ec.calculus.connectivity(N)
    (-5, 2, 5)
    """
    if not networks:
        raise InputError("compose got no network; expected at least one")
    name = "an argument of compose"
    maps, *outer_parts = [*(_rational_maps(inner, name) for inner in networks[:0:-1]), maps_of(networks[0], name)]
    for first, *rest in outer_parts:
        size = maps[-1].output_size
        if size != first.input_size:
            raise InputError(
                f"cannot compose: the inner network has {size} output(s) "
                f"and the outer one expects {first.input_size} input(s)"
            )
        maps[-1:] = split(maps[-1]), of_difference(first), *rest
    return network_of(maps, scale=networks[0].scale)


def extend(network: Composition, depth: int) -> Composition:
    """The same function as a deeper network. Its last map is doubled, and a new layer has two weights an output.

    Parameters
    ----------
    network : Composition
        A chain of affine maps with ReLU between them. Any other function is first converted by `ec.to_network`.
    depth : int
        From the network's depth up to 10⁶.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If it cannot be converted, or is deeper than `depth`.
    LimitError
        If `depth` is too large.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = extend(ec.affine([[2]]), 3)
    >>> N(-1), ec.calculus.depth(N)
    (-2, 3)
    """
    maps = maps_of(network, "network")
    return network_of(_extended(maps, count(depth, "depth", len(maps))), scale=network.scale)


def _extended(maps: list[AffineMap], depth: int) -> list[AffineMap]:
    if depth == len(maps):
        return maps
    if depth > MAX_DEPTH:
        raise LimitError(f"depth is {quote(depth)}; the limit is {MAX_DEPTH:,}")
    size = maps[-1].output_size
    identities = [blocks([[ONE]], 2 * size)] * (depth - len(maps) - 1)
    return [*maps[:-1], split(maps[-1]), *identities, blocks([[ONE, -ONE]], size)]


def parallel(networks: Iterable[Composition], depth: int | None = None) -> Composition:
    """The network for x ↦ (N₁(x), N₂(x), …).

    Parameters
    ----------
    networks : iterable of Composition
        ReLU networks with the same number of inputs.
    depth : int, optional
        The depth to which each is first extended; by default the greatest one.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If `ec.to_network` cannot convert an argument, or the sizes do not fit.
    NotExactError
        If a network has an irrational scale.

    Examples
    --------
    >>> import exactcomp as ec
    >>> parallel([ec.affine([[2]]), ec.affine([[1]], [5])])(1)
    (2, 6)
    """
    return network_of(_parallel(_maps_of_each(networks), depth))


def _parallel(chains: list[list[AffineMap]], depth: int | None) -> list[AffineMap]:
    deepest = max(map(len, chains))
    depth = deepest if depth is None else count(depth, "depth", deepest)
    layers = zip(*(_extended(maps, depth) for maps in chains), strict=True)
    return [side_by_side(layer, shared_input=position == 0) for position, layer in enumerate(layers)]


def linear_combination(
    coefficients: Iterable[Number], networks: Iterable[Composition], depth: int | None = None
) -> Composition:
    """The network of Lemma B.2 for Σ aᵢNᵢ: the networks in parallel, with the sum taken in the last layer.

    Parameters
    ----------
    coefficients : iterable of rationals
    networks : iterable of Composition
        One for each coefficient, all with the same numbers of inputs and of outputs.
    depth : int, optional
        The depth to which each is first extended; by default the greatest one.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If `ec.to_network` cannot convert an argument, or the sizes do not fit.
    NotExactError
        If a network has an irrational scale.

    Examples
    --------
    >>> import exactcomp as ec
    >>> relu = ec.network([([[1]], [0]), ([[1]], [0])])
    >>> linear_combination([2, -1], [relu, ec.affine([[1]])])(-3)
    3
    """
    weights = rationals(coefficients, "coefficients")
    chains = _maps_of_each(networks)
    if len(weights) != len(chains):
        raise InputError(f"there are {len(weights)} coefficient(s) and {len(chains)} network(s); expected one each")
    sizes = sorted({maps[-1].output_size for maps in chains})
    if len(sizes) > 1:
        raise InputError(f"the networks have {sizes[0]} and {sizes[1]} outputs; expected the same number")
    *hidden, last = _parallel(chains, depth)
    return network_of([*hidden, product(blocks([weights], sizes[0]), last)])


def _maps_of_each(networks: Iterable[Composition]) -> list[list[AffineMap]]:
    listed = networks if isinstance(networks, Iterable) else []
    chains = [_rational_maps(network, f"networks[{i}]") for i, network in enumerate(listed)]
    if not chains:
        raise InputError(f"networks is {quote(networks)}; expected a list of at least one network")
    sizes = sorted({maps[0].input_size for maps in chains})
    if len(sizes) > 1:
        raise InputError(f"the networks have {sizes[0]} and {sizes[1]} inputs; expected the same number")
    return chains


def _rational_maps(network: Composition, name: str) -> list[AffineMap]:
    maps = maps_of(network, name)
    if network.scale != 1:
        raise NotExactError(
            f"{name} has the irrational scale {short_text(network.scale)}; expected rational weights. "
            "Combine the networks without it, and scale the result"
        )
    return maps
