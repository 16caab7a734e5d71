"""A ReLU network as the list of its affine maps, and the algebra of such maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq_mat
from gmpy2 import mpq

from exactcomp.circuit import sparse_sum
from exactcomp.constructions.networks.maxima import MAX_GROWTH
from exactcomp.core.affine_map import AffineMap, Exact, as_rationals
from exactcomp.core.budget import checked
from exactcomp.core.composition import Composition
from exactcomp.core.factors import Layer
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.core.table import RELU

Row = tuple[list[int], list[mpq], mpq]
"""Columns, their weights and a bias, as in `AffineMap.rows`."""

# Passing an entry to FLINT or back costs about as much as this many multiplications in Python.
CONVERSION_COST = 4


def chain_of_maps(network: Composition) -> list[AffineMap] | None:
    """The maps W₁, …, W_L of a chain of ReLU layers, or None. Maps with no ReLU between them are one."""
    if (layers := _layers(network)) is None:
        return None
    maps: list[AffineMap] = []
    after_relu = True
    for layer in checked(layers, 16):
        maps.append(layer.map if after_relu else product(layer.map, maps.pop()))
        after_relu = layer.activation is not None
    return [*maps, blocks([[ONE]], network.output_size)] if after_relu else maps


def _layers(network: Composition) -> list[Layer] | None:
    layers = [factor for factor, sources in network.dag.nodes if isinstance(factor, Layer) and sources == (1,)]
    is_chain = len(layers) == len(network.dag.nodes) and all(layer.activation in (RELU, None) for layer in layers)
    return layers if is_chain else None


def merges_cheaply(network: Composition) -> bool:
    """Whether `chain_of_maps` stays about as small as the chain, which the product of two thin maps would not."""
    run: list[AffineMap] = []
    for layer in _layers(network) or ():
        run.append(layer.map)
        entries = run[0].input_size * layer.map.output_size
        if len(run) > 1 and entries > MAX_GROWTH * sum(len(each.weights) + each.output_size for each in run):
            return False
        if layer.activation is not None:
            run = []
    return True


def network_of(maps: Sequence[AffineMap], **details: Any) -> Composition:
    return Composition.from_factors([*(Layer(hidden, RELU) for hidden in maps[:-1]), Layer(maps[-1])], **details)


def blocks(pattern: Sequence[Sequence[mpq]], size: int) -> AffineMap:
    """The linear map whose blocks are the pattern's entries times the identity of the given size."""
    rows = [{j * size + i: entry for j, entry in enumerate(row)} for row in pattern for i in range(size)]
    return AffineMap.from_rows(len(pattern[0]) * size, rows, [ZERO] * len(rows))


def split(inner: AffineMap) -> AffineMap:
    """The map x ↦ (inner(x), −inner(x))."""
    negated = AffineMap(inner.input_size, inner.starts, inner.columns, -inner.weights, 0 - inner.bias)
    return side_by_side([inner, negated], shared_input=True)


def of_difference(outer: AffineMap) -> AffineMap:
    """The map (u, v) ↦ outer(u − v)."""
    columns = np.column_stack([outer.columns, outer.columns + outer.input_size]).ravel()
    weights = np.column_stack([outer.weights, -outer.weights]).ravel()
    return AffineMap(2 * outer.input_size, 2 * outer.starts, columns, weights, outer.bias)


def side_by_side(maps: Sequence[AffineMap], *, shared_input: bool) -> AffineMap:
    """The outputs of all the maps, which read one input or each its own."""
    starts = [maps[0].starts[:1]]
    columns = []
    weight_count = input_size = 0
    for part in maps:
        starts.append(part.starts[1:] + weight_count)
        columns.append(part.columns + input_size)
        weight_count += len(part.weights)
        input_size += 0 if shared_input else part.input_size
    weights = _joined([part.weights for part in maps])
    bias = _joined([part.bias for part in maps])
    return AffineMap(input_size or maps[0].input_size, np.concatenate(starts), np.concatenate(columns), weights, bias)


def _joined(parts: Sequence[Exact]) -> Exact:
    whole = np.concatenate(parts)
    is_mixed = len({part.dtype for part in parts}) > 1
    return np.fromiter(as_rationals(whole), object, len(whole)) if is_mixed else whole


def product(outer: AffineMap, inner: AffineMap) -> AffineMap:
    """The map x ↦ outer(inner(x))."""
    outputs = outer.output_size
    units = inner.output_size
    inputs = inner.input_size
    multiplications = np.diff(inner.starts)[outer.columns].sum()
    if multiplications <= CONVERSION_COST * (outputs * units + (outputs + units) * (inputs + 1)):
        return map_with_rows(inputs, product_rows(outer, inner.rows))
    left, right = (
        fmpq_mat([list(map(to_flint, as_rationals(row))) for row in matrix])
        for matrix in (outer.dense(), np.column_stack([inner.dense(), inner.bias]))
    )
    entries = np.fromiter(map(from_flint, (left * right).entries()), object).reshape(outputs, inputs + 1)
    return AffineMap.from_dense(entries[:, :-1], entries[:, -1] + as_rationals(outer.bias))


def product_rows(outer: AffineMap, inner: Sequence[Row]) -> list[Row]:
    """The rows of `outer` after the map with the given rows."""
    rows = []
    for units, weights, bias in outer.rows:
        terms = [(weight, *inner[unit]) for unit, weight in zip(units, weights, strict=True)]
        row = sparse_sum((weight, zip(columns, entries, strict=True)) for weight, columns, entries, _ in terms)
        bias += sum(weight * shift for weight, _, _, shift in terms)
        rows.append((list(row), list(row.values()), bias))
    return rows


def map_with_rows(input_size: int, rows: Sequence[Row]) -> AffineMap:
    weights = [dict(zip(columns, entries, strict=True)) for columns, entries, _ in rows]
    return AffineMap.from_rows(input_size, weights, [bias for _, _, bias in rows])
