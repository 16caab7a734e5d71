"""Collects the factors of a DAG while a reader computes with tensors."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from exactcomp.core.affine_map import AffineMap, Exact, as_rationals
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Factor, Layer, Lowered
from exactcomp.core.program import Builder, Lookup, Product, Step
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import FLOOR, RELU, Floor, Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.exact_arrays import compact, fit_floats
from exactcomp.formats.onnx.tensor import Tensor, finite, pooled, reduced_in_pairs

MAX_FOLDED = 50_000
"""Rationals take ten times the room of floats, so a layer of more weights is not folded into what follows it."""
_ZERO = Tensor.of_constant(np.zeros(()))


def locate(offsets: Sequence[int], values: Indices) -> tuple[list[int], Indices, int]:
    """Block i holds the values from offsets[i] to offsets[i + 1]. Gives the blocks that hold these values, the values'
    places when those blocks are joined, and the length of that join."""
    first, last = (bisect_right(offsets, end) - 1 for end in ((values.min(), values.max()) if len(values) else (0, 0)))
    if first == last:
        return [first], values - offsets[first], offsets[first + 1] - offsets[first]
    blocks = [first]
    distinct = np.unique(values)
    while blocks[-1] != last:
        blocks.append(bisect_right(offsets, distinct[distinct.searchsorted(offsets[blocks[-1] + 1])]) - 1)
    begins = np.array([offsets[block] for block in blocks])
    ends = np.cumsum([offsets[block + 1] - offsets[block] for block in blocks])
    shifts = np.concatenate([[0], ends[:-1]]) - begins
    return blocks, values + shifts[begins.searchsorted(values, "right") - 1], int(ends[-1])


def _is_heavy(tensor: Tensor) -> bool:
    return len(tensor.weights) > max(MAX_FOLDED, 2 * tensor.size)


def _looked_up(table: Table | Floor, constant: Tensor) -> Tensor:
    values = np.fromiter(map(table, as_rationals(constant.bias)), object, constant.size)
    return Tensor.of_constant(compact(values).reshape(constant.shape))


def _limit(activation: Table | SmoothFunction | None, sign: int) -> Tensor:
    """The limit of the activation at −∞ or ∞."""
    if isinstance(activation, SmoothFunction):
        if activation.name != "exp":
            raise InputError("it computes with an infinite entry")
        return _ZERO.with_infinite(np.array(sign > 0))
    if activation is None:
        return _ZERO.with_infinite(np.array(sign))
    end = 0 if sign < 0 else -1
    slope = activation.lists.slopes[end]
    level = Tensor.of_constant(compact(np.array(activation.lists.offsets[end], object)))
    return level.with_infinite(np.array(sign * ((slope > 0) - (slope < 0))))


def _comparisons(count: int) -> Iterator[tuple[Indices, Indices]]:
    """The rounds of Batcher's merge exchange sort, each as the earlier and the later places of its pairs."""
    places = np.arange(count)
    powers = [1 << bit for bit in reversed(range((count - 1).bit_length()))]
    for power in powers:
        for distance, bit in [(power, 0), *((larger - power, power) for larger in powers if larger > power)]:
            earlier = places[(places & power == bit) & (places + distance < count)]
            if len(earlier):
                yield earlier, earlier + distance


def _one_step(input_size: int, step: Step) -> Factor:
    builder = Builder(input_size)
    return Lowered(builder.finish(builder.add(step)))


class DagBuilder:
    """Values are numbered as they come: the inputs, which are node 0, then the outputs of each node.

    Affine operations stay in the tensors until an activation takes them in, so relu(Wx + b) is one factor.
    """

    def __init__(self, input_size: int) -> None:
        self.offsets = [0, input_size]
        self.nodes: list[tuple[Factor, list[int]]] = []
        self.notes: list[str] = []
        self.weight_count = 0

    def _add(self, factor: Factor, sources: list[int], shape: tuple[int, ...]) -> Tensor:
        self.nodes.append((factor, sources))
        self.offsets.append(self.offsets[-1] + factor.output_size)
        return Tensor.of_values(np.arange(*self.offsets[-2:]).reshape(shape))

    def activated(self, tensor: Tensor, activation: Table | SmoothFunction | None) -> Tensor:
        if tensor.infinite is not None:
            return self._with_limits(tensor, activation)
        if tensor.is_constant and isinstance(activation, Table):
            return _looked_up(activation, tensor)
        self.weight_count += max(len(tensor.weights), tensor.size)
        require_size([self.weight_count])
        sources, columns, width = locate(self.offsets, tensor.columns)
        affine = AffineMap(width, tensor.starts, columns.astype(np.int32, copy=False), tensor.weights, tensor.bias)
        return self._add(Layer(affine, activation), sources, tensor.shape)

    def _with_limits(self, tensor: Tensor, activation: Table | SmoothFunction | None) -> Tensor:
        """As `activated`, where an infinite entry gives the activation's limit."""
        signs = tensor.infinite_signs
        limits = [_limit(activation, sign) if (signs == sign).any() else _ZERO for sign in (-1, 1)]
        parts = [tensor.take(np.flatnonzero(signs == 0))]
        parts = [self.activated(part, activation) if part.size else part for part in parts]
        whole, (_, below, above) = pooled(parts + limits)
        places = np.select([signs < 0, signs > 0], [below, above], np.cumsum(signs == 0) - 1)
        return whole.take(places.reshape(tensor.shape))

    def settled(self, tensor: Tensor) -> Tensor:
        """The tensor as a selection of values, so that copies of its entries cost no further weights."""
        if tensor.is_constant or tensor.selection() is not None:
            return tensor
        return replace(self.activated(tensor, None), dtype=tensor.dtype)

    def light(self, tensor: Tensor) -> Tensor:
        """The tensor with few enough weights to compute with them in rationals."""
        return self.settled(tensor) if _is_heavy(tensor) else tensor

    def scaled(self, tensor: Tensor, factors: Exact) -> Tensor:
        if _is_heavy(tensor) and (factors != 1).any():
            is_spread = np.broadcast_shapes(tensor.shape, factors.shape) != tensor.shape
            if is_spread or not fit_floats(tensor.weights, tensor.for_each_weight(factors)):
                tensor = self.settled(tensor)
        return tensor.scaled(factors)

    def added(self, left: Tensor, right: Tensor) -> Tensor:
        left, right = self.joinable([left, right])
        if (_is_heavy(left) or _is_heavy(right)) and np.isin(left.columns, right.columns).any():
            left = self.light(left)
            right = self.light(right)
        return left + right

    def joinable(self, tensors: list[Tensor]) -> list[Tensor]:
        """Tensors whose weights can share one array, in which a rational would turn all floats into rationals."""
        return [*map(self.light, tensors)] if len({tensor.weights.dtype for tensor in tensors}) > 1 else tensors

    def _read(self, tensors: Sequence[Tensor]) -> tuple[list[int], list[Indices], int]:
        """As `locate`, for the entries of the tensors."""
        plain = [
            t if t.size == len(t.columns) and t.selection() is not None else self.activated(t, None)
            for t in map(finite, tensors)
        ]
        whole, indices = pooled(plain)
        sources, places, width = locate(self.offsets, whole.columns)
        return sources, [places[index] for index in indices], width

    def product(self, left: Tensor, right: Tensor, *, gate: bool = False) -> Tensor:
        sources, places, width = self._read([left, right])
        require_size(shape := np.broadcast_shapes(left.shape, right.shape))
        first, second = (np.broadcast_to(side, shape).ravel().tolist() for side in places)
        return self._add(_one_step(width, Product(first, second, gate)), sources, shape)

    def floor(self, tensor: Tensor) -> Tensor:
        if tensor.is_constant:
            return _looked_up(FLOOR, tensor)
        sources, (places,), width = self._read([tensor])
        return self._add(_one_step(width, Lookup(FLOOR, places.ravel().tolist())), sources, tensor.shape)

    def largest(self, tensor: Tensor, windows: Indices) -> Tensor:
        """The greatest of the rows that `windows` names along its last axis, as one factor."""
        if tensor.infinite is not None:
            # The greatest kind of entry stands in for those that are −∞, and leaves the maximum as it is.
            signs = tensor.infinite[windows]
            best = np.take_along_axis(windows, signs.argmax(axis=-1, keepdims=True), axis=-1)
            finite = self.largest(tensor.with_infinite(None), np.where(signs < 0, best, windows))
            return finite.with_infinite(signs.max(axis=-1))
        if tensor.is_constant:
            return Tensor.of_constant(np.asarray(tensor.bias[windows].max(axis=-1)))
        if windows.shape[-1] == 1:
            return tensor.take(windows[..., 0])
        sources, (places,), width = self._read([tensor])
        inside = DagBuilder(width)
        rivals = Tensor.of_values(places.ravel()[windows])
        winners = reduced_in_pairs(rivals, lambda left, right: left + inside.activated(right - left, RELU))
        return self._add(Lowered(inside.finish(winners).program), sources, windows.shape[:-1])

    def greatest(self, tensor: Tensor, groups: Indices, count: int) -> Tensor:
        """The `count` greatest of the rows that `groups` names along its last axis, falling, as one factor."""
        if count == 1:
            result = self.largest(tensor, groups)
            return replace(result, shape=(*result.shape, 1))
        sources, (places,), width = self._read([tensor])
        inside = DagBuilder(width)
        rivals = Tensor.of_values(places.ravel()[groups])
        for earlier, later in _comparisons(groups.shape[-1]):
            first = rivals.take(rivals.index[..., earlier])
            second = rivals.take(rivals.index[..., later])
            excess = inside.activated(second - first, RELU)
            whole, (order, larger, smaller) = pooled([rivals, first + excess, second - excess])
            order[..., earlier] = larger
            order[..., later] = smaller
            rivals = whole.take(order)
        top = rivals.take(rivals.index[..., :count])
        return self._add(Lowered(inside.finish(top).program), sources, top.shape)

    def finish(self, output: Tensor) -> Dag:
        """The DAG of the nodes that the output needs."""
        (last, *others), places, width = locate(self.offsets, output.columns)
        is_whole = output.size == width and output.selection() is not None and np.array_equal(places, np.arange(width))
        if others or not last or not is_whole:
            self.activated(output, None)
            last = len(self.nodes)
        needed = {0, last}
        for position in range(last, 0, -1):
            if position in needed:
                needed.update(self.nodes[position - 1][1])
        place = {position: index for index, position in enumerate(sorted(needed))}
        nodes = (
            DagNode(factor, tuple(place[position] - place[source] for source in sources))
            for position, (factor, sources) in enumerate(self.nodes, 1)
            if position in needed
        )
        return Dag(self.offsets[1], tuple(nodes))
