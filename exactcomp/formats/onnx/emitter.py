"""Collects ONNX nodes and constants. Every tensor between two steps has shape (batch, values)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from exactcomp.core.affine_map import AffineMap, Exact, as_floats
from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import Floats

# A map is one Gemm unless its matrix would have more than this many entries for each weight, plus a few.
_DENSE_RATIO = 16
_DENSE_ANYWAY = 4096


class Emitter:
    """Methods take and give the names of tensors."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple[str, tuple[int, ...], bytes], str] = {}
        self.rounded = 0
        self.plans: dict[AffineMap, tuple[list[tuple[str | None, str]], str | None, str]] = {}

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name := f"v{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, array: Floats | Indices) -> str:
        return self.constants.setdefault((array.dtype.str, array.shape, array.tobytes()), f"c{len(self.constants)}")

    def integers(self, values: Sequence[int] | Indices) -> str:
        return self._constant(np.asarray(values, np.int64))

    def floats(self, values: Exact) -> Floats:
        """The nearest floats, counting those that differ."""
        floats = as_floats(values)
        if not np.isfinite(floats).all():
            raise InputError("a weight is too large for a 64-bit float; save the function as .json")
        self.rounded += int(np.count_nonzero(values != floats))
        return floats

    def numbers(self, values: Exact) -> str:
        return self._constant(self.floats(values))

    def reshaped(self, x: str, width: int) -> str:
        return self.node("Reshape", x, self.integers([-1, width]))

    def gathered(self, x: str, width: int, places: Indices) -> str:
        is_whole = places.shape == (width,) and np.array_equal(places, np.arange(width))
        return x if is_whole else self.node("Gather", x, self.integers(places), axis=1)

    def joined(self, parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 else self.node("Concat", *parts, axis=1)

    def affine(self, map: AffineMap, x: str) -> str:
        if map not in self.plans:
            self.plans[map] = self._plan(map)
        blocks, order, bias = self.plans[map]
        if blocks[0][0] is None:
            return self.node("Gemm", x, blocks[0][1], bias, transB=1)
        terms = [self.node("Mul", self.node("Gather", x, str(columns), axis=1), weights) for columns, weights in blocks]
        sums = self.joined([self.node("ReduceSum", term, self.integers([2]), keepdims=0) for term in terms])
        return self.node("Add", sums if order is None else self.node("Gather", sums, order, axis=1), bias)

    def _plan(self, map: AffineMap) -> tuple[list[tuple[str | None, str]], str | None, str]:
        """The columns and weights of each block of rows, the order that undoes the blocks, and the bias.

        In a sparse map rows of about one length form a block, padded with zeros to at most twice its size.
        """
        weights = self.floats(map.weights)
        bias = self.numbers(map.bias)
        lengths = np.diff(map.starts)
        if map.input_size * map.output_size <= _DENSE_RATIO * len(weights) + _DENSE_ANYWAY:
            matrix = AffineMap(map.input_size, map.starts, map.columns, weights, map.bias).dense()
            return [(None, self.numbers(matrix))], None, bias
        magnitudes = np.frexp(np.maximum(lengths, 1) - 1)[1]
        blocks = list[tuple[str | None, str]]()
        columns = np.append(map.columns, 0)
        weights = np.append(weights, 0.0)
        for magnitude in np.unique(magnitudes):
            rows = np.flatnonzero(magnitudes == magnitude)
            steps = np.arange(max(lengths[rows].max(), 1))
            is_real = steps < lengths[rows, None]
            # Padding repeats a column of its own row, so that an undefined value reaches no other row.
            first = np.where(lengths[rows] > 0, map.starts[rows], -1)[:, None]
            places = first + steps * is_real
            blocks.append((self.integers(columns[places]), self.numbers(weights[places] * is_real)))
        order = np.argsort(np.argsort(magnitudes, kind="stable"))
        return blocks, self.integers(order) if len(blocks) > 1 else None, bias

    def initializers(self) -> tuple[list[onnx.TensorProto], int]:
        """The constants, and the type of their floats: 32 bits if that loses nothing, else 64."""
        arrays = {
            name: np.frombuffer(data, kind).reshape(shape) for (kind, shape, data), name in self.constants.items()
        }
        with np.errstate(all="ignore"):
            narrow = {name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()}
        is_narrow = all(np.array_equal(narrow[name], array) for name, array in arrays.items())
        tensors = [numpy_helper.from_array(array, name) for name, array in (narrow if is_narrow else arrays).items()]
        return tensors, onnx.TensorProto.FLOAT if is_narrow else onnx.TensorProto.DOUBLE
