"""Tensors whose entries are affine in the values computed so far. Arithmetic on them is exact."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.affine_map import Exact
from exactcomp.core.errors import InputError
from exactcomp.core.rational_array import Indices
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.exact_arrays import joined, run_sums, times

Shape = tuple[int, ...]
_DOUBLE = np.dtype(np.float64)


@dataclass
class Tensor:
    """One row for each entry, in C order, compressed as in `AffineMap`. A column is the number of a value.

    `dtype` is the type that the model gives the tensor. If some entries are infinite, as padding and masks may be,
    `infinite` has their signs, and 0 elsewhere; their rows mean nothing. Products and sums along an axis ignore it.
    """

    shape: Shape
    starts: Indices
    columns: Indices
    weights: Exact
    bias: Exact
    dtype: np.dtype[Any] = _DOUBLE
    infinite: NDArray[np.int8] | None = None

    @staticmethod
    def of_values(values: Indices) -> "Tensor":
        return Tensor(
            values.shape, np.arange(values.size + 1), values.ravel(), np.ones(values.size), np.zeros(values.size)
        )

    @staticmethod
    def of_constant(constant: Exact) -> "Tensor":
        starts = np.zeros(constant.size + 1, np.intp)
        return Tensor(constant.shape, starts, starts[:0], np.zeros(0), constant.ravel())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return len(self.bias)

    @property
    def index(self) -> Indices:
        """The number of each entry's row, in the tensor's shape."""
        return np.arange(self.size).reshape(self.shape)

    @property
    def is_constant(self) -> bool:
        return len(self.columns) == 0

    @property
    def constant_part(self) -> Exact:
        return self.bias.reshape(self.shape)

    @property
    def infinite_signs(self) -> NDArray[np.int8]:
        return np.zeros(self.size, np.int8) if self.infinite is None else self.infinite

    def with_infinite(self, signs: NDArray[Any] | None) -> "Tensor":
        if signs is None or not signs.any():
            return self if self.infinite is None else replace(self, infinite=None)
        return replace(self, infinite=signs.astype(np.int8).ravel())

    def selection(self) -> NDArray[Any] | None:
        """If each entry is just one value, or 0: for each row that value's number, or −1."""
        lengths = np.diff(self.starts)
        if lengths.max(initial=0) > 1 or (self.weights != 1).any() or (self.bias != 0).any():
            return None
        values = np.full(self.size, -1, np.int32)
        values[lengths == 1] = self.columns
        return values

    def take(self, index: NDArray[Any]) -> "Tensor":
        """The tensor of the given rows, in the shape of `index`."""
        require_size(index.shape)
        rows = index.ravel()
        if np.array_equal(rows, np.arange(self.size)):
            return replace(self, shape=index.shape)
        lengths = np.diff(self.starts)[rows]
        starts = _starts(lengths)
        require_size([starts[-1]])
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        taken = Tensor(index.shape, starts, self.columns[places], self.weights[places], self.bias[rows], self.dtype)
        return taken if self.infinite is None else taken.with_infinite(self.infinite[rows])

    def broadcast(self, shape: Shape) -> "Tensor":
        return self if shape == self.shape else self.take(np.broadcast_to(self.index, shape))

    def scaled(self, factors: Exact) -> "Tensor":
        """The entries times constants, broadcast."""
        whole = self.broadcast(np.broadcast_shapes(self.shape, factors.shape))
        if (factors == 1).all():
            return whole
        weights = times(whole.weights, whole.for_each_weight(factors))
        bias = times(whole.bias, np.broadcast_to(factors, whole.shape).ravel())
        return replace(whole, weights=weights, bias=bias).without_zeros()

    def for_each_weight(self, by_entry: Exact) -> Exact:
        """Constants in a shape that broadcasts to the tensor's, repeated to line up with `weights`."""
        return np.repeat(np.broadcast_to(by_entry, self.shape).ravel(), np.diff(self.starts))

    def __neg__(self) -> "Tensor":
        infinite = None if self.infinite is None else -self.infinite
        return replace(self, weights=-self.weights, bias=-self.bias, infinite=infinite)

    def __add__(self, other: "Tensor") -> "Tensor":
        shape = np.broadcast_shapes(self.shape, other.shape)
        left = self.broadcast(shape)
        right = other.broadcast(shape)
        if left.infinite is not None or right.infinite is not None:
            if (left.infinite_signs * right.infinite_signs < 0).any():
                raise InputError("it subtracts infinity from infinity")
            signs = np.sign(left.infinite_signs + right.infinite_signs)
            return (left.with_infinite(None) + right.with_infinite(None)).with_infinite(signs)
        if left.is_constant or right.is_constant:
            pairs = joined([left.bias, right.bias]).reshape(2, -1).T.ravel()
            return replace(right if left.is_constant else left, bias=run_sums(pairs, np.arange(0, len(pairs), 2)))
        both, (first, second) = pooled([left, right])
        return both.take(np.stack([first, second], axis=-1)).summed()

    def __sub__(self, other: "Tensor") -> "Tensor":
        return self + -other

    def summed(self) -> "Tensor":
        """The sums along the last axis."""
        bias = run_sums(self.bias, np.arange(0, self.size, self.shape[-1]))
        return Tensor(self.shape[:-1], self.starts[:: self.shape[-1]], self.columns, self.weights, bias)._merged()

    def combined(self, index: Indices, weights: Exact) -> "Tensor":
        """The sums of weights times the rows that `index` names, along the last axis of the two, broadcast."""
        shape = np.broadcast_shapes(index.shape, weights.shape)
        require_size(shape)
        if (selection := self.selection()) is None:
            return self.take(np.broadcast_to(index, shape)).scaled(weights).summed()
        columns = selection[index]
        kept = (columns >= 0) & (weights != 0)
        starts = _starts(kept.sum(axis=-1).ravel())
        chosen = ... if starts[-1] == kept.size else kept  # a dense matrix is not copied
        columns, weights = (np.broadcast_to(part, shape)[chosen].ravel() for part in (columns, weights))
        return Tensor(shape[:-1], starts, columns, weights, np.zeros(len(starts) - 1))._merged()

    def _merged(self) -> "Tensor":
        """With each column at most once in a row."""
        is_first = np.zeros(len(self.columns) + 1, bool)
        is_first[self.starts] = True
        if (is_first[1:-1] | (self.columns[1:] > self.columns[:-1])).all():
            return self
        order = np.lexsort((self.columns, np.cumsum(is_first[:-1])))
        columns = self.columns[order]
        is_first[1:-1] |= columns[1:] != columns[:-1]
        firsts = np.flatnonzero(is_first[:-1])
        weights = run_sums(self.weights[order], firsts)
        return Tensor(self.shape, firsts.searchsorted(self.starts), columns[firsts], weights, self.bias).without_zeros()

    def without_zeros(self) -> "Tensor":
        if (kept := self.weights != 0).all():
            return self
        return Tensor(self.shape, _starts(kept)[self.starts], self.columns[kept], self.weights[kept], self.bias)


def _starts(lengths: NDArray[Any]) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths)])


def finite(tensor: Tensor) -> Tensor:
    if tensor.infinite is not None:
        raise InputError("it computes with an infinite entry")
    return tensor


def pooled(tensors: Sequence[Tensor]) -> tuple[Tensor, list[Indices]]:
    """One flat tensor of all the entries, and each tensor's `index` into it."""
    if len(tensors) == 1:
        return replace(tensors[0], shape=(tensors[0].size,)), [tensors[0].index]
    require_size([sum(max(tensor.size, len(tensor.columns)) for tensor in tensors)])
    offsets = _starts(np.array([tensor.size for tensor in tensors]))
    whole = Tensor(
        (int(offsets[-1]),),
        _starts(np.concatenate([np.diff(tensor.starts) for tensor in tensors])),
        np.concatenate([tensor.columns for tensor in tensors]),
        joined([tensor.weights for tensor in tensors]),
        joined([tensor.bias for tensor in tensors]),
    )
    if any(tensor.infinite is not None for tensor in tensors):
        whole = whole.with_infinite(np.concatenate([tensor.infinite_signs for tensor in tensors]))
    return whole, [tensor.index + offset for tensor, offset in zip(tensors, offsets, strict=False)]


def reduced_in_pairs(tensor: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The last axis combined to length 1, as a balanced tree. The middle one of an odd number waits a round."""
    while half := tensor.shape[-1] // 2:
        pairs = combine(tensor.take(tensor.index[..., :half]), tensor.take(tensor.index[..., -half:]))
        both, (done, waiting) = pooled([pairs, tensor])
        tensor = both.take(np.concatenate([done, waiting[..., half:-half]], axis=-1))
    return tensor
