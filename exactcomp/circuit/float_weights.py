"""Weights that stay floats until a rational is needed. A search in floats then never converts them."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.circuit.forms import AffineForm
from exactcomp.circuit.graph import Node
from exactcomp.core.affine_map import AffineMap, as_rationals
from exactcomp.core.budget import checked
from exactcomp.core.caching import Caching
from exactcomp.core.table import Floats


class FloatWeights(Caching, Sequence[mpq]):
    """It stands for the tuple of the floats' exact values, and so equals it and has its hash."""

    def __init__(self, floats: Floats) -> None:
        self.floats = floats

    @cached_property
    def rationals(self) -> tuple[mpq, ...]:
        return tuple(as_rationals(self.floats))

    def __len__(self) -> int:
        return len(self.floats)

    def __iter__(self) -> Iterator[mpq]:
        return iter(self.rationals)

    def __getitem__(self, index: Any) -> Any:
        return self.rationals[index]

    def __hash__(self) -> int:
        return hash(tuple(self.floats.tolist()))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FloatWeights):
            return np.array_equal(self.floats, other.floats)
        return isinstance(other, tuple) and len(self) == len(other) and self.rationals == other


def compressed_rows(forms: Sequence[AffineForm]) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
    """Where each form starts, its nodes, and the floats nearest to its weights. This may raise `OverflowError`."""
    starts = np.cumsum([0, *(len(form.nodes) for form in forms)], dtype=np.uint32)
    as_array = cache(lambda nodes: np.array(nodes, np.uint32))
    columns = [as_array(form.nodes) for form in checked(forms, 16)]
    weights = [
        row.floats if isinstance(row, FloatWeights) else np.fromiter(map(float, row), float, len(row))
        for _, row, _ in checked(forms, 16)
    ]
    return starts, np.concatenate(columns), np.concatenate(weights)


def float_layers(nodes: Sequence[Node]) -> dict[int, tuple[int, AffineMap]]:
    """Large runs of tables that have `FloatWeights` and do not read each other, by their first node.

    Each has the first node that it reads, and the map from the nodes from there on to its arguments.
    """
    runs: dict[int, list[AffineForm]] = {}
    start = 0
    for number, node in checked(enumerate(nodes), 256):
        if node.kind == "table" and isinstance(node.arguments[0].weights, FloatWeights):
            if number != start + len(runs.get(start, ())) or max(node.sources) >= start:
                start = number
            runs.setdefault(start, []).append(node.arguments[0])
    layers = {}
    for start, forms in checked(runs.items()):
        starts, columns, weights = compressed_rows(forms)
        least = int(columns.min())
        bias = np.array([form.constant for form in forms], object)
        layers[start] = least, AffineMap(start - least, starts.astype(int), columns.astype(int) - least, weights, bias)
    return {start: layer for start, layer in layers.items() if layer[1].has_many_floats}
