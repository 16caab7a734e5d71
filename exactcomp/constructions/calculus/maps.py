"""A ReLU network as the list of its affine maps, and the algebra of such maps."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Layer
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import RELU


def maps_of(network: Composition, name: str) -> list[AffineMap]:
    """The maps W₁, …, W_L, without the scale. Affine factors with no ReLU between them, as in `3 * N`, are one map."""
    maps: list[AffineMap] = []
    after_relu = True
    for position, (factor, sources) in enumerate(require_composition(network, name).dag.nodes, 1):
        if not isinstance(factor, Layer) or factor.activation not in (RELU, None) or sources != (1,):
            raise InputError(
                f"factor {position} of {name} is not the next layer of a ReLU network; "
                "expected a chain of layers, as made by ec.network or ec.calculus"
            )
        maps.append(factor.map if after_relu else product(factor.map, maps.pop()))
        after_relu = factor.activation is not None
    return [*maps, blocks([[ONE]], network.output_size)] if after_relu else maps


def network_of(maps: Sequence[AffineMap], **details: Any) -> Composition:
    return Composition.from_factors([*(Layer(hidden, RELU) for hidden in maps[:-1]), Layer(maps[-1])], **details)


def blocks(pattern: Sequence[Sequence[mpq]], size: int) -> AffineMap:
    """The linear map whose blocks are the pattern's entries times the identity of the given size."""
    rows = [{j * size + i: entry for j, entry in enumerate(row)} for row in pattern for i in range(size)]
    return AffineMap.from_rows(len(pattern[0]) * size, rows, [ZERO] * len(rows))


def product(outer: AffineMap, inner: AffineMap) -> AffineMap:
    """The map x ↦ outer(inner(x))."""
    rows, biases = [], []
    for units, weights, bias in outer.rows:
        row: defaultdict[int, mpq] = defaultdict(mpq)
        for unit, weight in zip(units, weights, strict=True):
            columns, entries, shift = inner.rows[unit]
            bias += weight * shift
            for column, entry in zip(columns, entries, strict=True):
                row[column] += weight * entry
        rows.append(row)
        biases.append(bias)
    return AffineMap.from_rows(inner.input_size, rows, biases)


def side_by_side(maps: Sequence[AffineMap], *, shared_input: bool) -> AffineMap:
    """The outputs of all the maps, which read one input or each its own."""
    rows, biases, start = [], [], 0
    for part in maps:
        for columns, weights, bias in part.rows:
            rows.append({start + column: weight for column, weight in zip(columns, weights, strict=True)})
            biases.append(bias)
        start += 0 if shared_input else part.input_size
    return AffineMap.from_rows(start or maps[0].input_size, rows, biases)
