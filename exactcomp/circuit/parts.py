"""Independent parts of a circuit. The pieces of parts that share nothing add up, where they would else multiply."""

from collections.abc import Container, Iterable, Sequence

from exactcomp.circuit.graph import Node
from exactcomp.core.budget import checked


def connected_components(
    nodes: Sequence[Node], chosen: Iterable[int], links: Iterable[Sequence[int]] = (), without: Container[int] = ()
) -> list[list[int]]:
    """The chosen nodes in groups, two being connected if one reads the other or both are in one of the `links`.

    The nodes `without` connect nothing. The groups, and the nodes in each, keep the given order.
    """
    from networkx.utils import UnionFind

    kept = [number for number in chosen if number not in without]
    components = UnionFind(kept)
    # The nodes of a dense layer read the same sources, which then need to be joined only once.
    readers: dict[tuple[int, ...], list[int]] = {}
    for number in kept:
        readers.setdefault(nodes[number].sources, []).append(number)
    layers = [(*sources, *own) for sources, own in readers.items() if any(node not in without for node in sources)]
    for link in checked([*layers, *links], 16):
        components.union(*(node for node in link if node not in without))
    groups: dict[int, list[int]] = {}
    for number in kept:
        groups.setdefault(components[number], []).append(number)
    return list(groups.values())
