"""The .nnet format of dense ReLU networks (Julian, Stanford 2016).

Its function clips each input to its limits, normalises it as (x − mean)/range, runs the network, and gives
range·y + mean with the last mean and range.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap, Exact
from exactcomp.core.balls import approximation
from exactcomp.core.box import Box
from exactcomp.core.composition import Composition
from exactcomp.core.conversion import converted
from exactcomp.core.errors import InputError, LimitError, NotExactError, quote
from exactcomp.core.factors import Factor, Layer, Parallel, Tabulated
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, count, rational, to_float
from exactcomp.core.table import RELU, Table
from exactcomp.formats.limits import require_size
from exactcomp.formats.text_numbers import all_digits, read_numbers

# The format's own reader in C has a buffer of this size for a line, its line break and a final zero.
LINE_BUFFER = 10_240
# A box may pass a limit by this share of the input's range, as a limit that was rounded to a float does.
ROUNDING_SHARE = mpq(1, 10**6)


class _Input(NamedTuple):
    """An infinite limit is None."""

    low: mpq | None = None
    high: mpq | None = None
    mean: mpq = ZERO
    range: mpq = ONE

    def normalised(self) -> "_Input":
        """The limits in the units of the first layer."""
        ends = [None if end is None else (end - self.mean) / self.range for end in self[:2]]
        return _Input(*(ends if self.range > 0 else ends[::-1]))

    def table(self) -> Table:
        def line_at(x: mpq) -> tuple[mpq, mpq]:
            if self.low is not None and x < self.low:
                return ZERO, (self.low - self.mean) / self.range
            if self.high is not None and x > self.high:
                return ZERO, (self.high - self.mean) / self.range
            return 1 / self.range, -self.mean / self.range

        return Table.tabulate([end for end in self[:2] if end is not None], line_at)


class _Lines:
    """The lines that hold data, as cells."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.number = 0
        self.rest = self._cells(lines)

    def _cells(self, lines: Iterable[str]) -> Iterator[list[str]]:
        previous = ""
        for self.number, line in enumerate(lines, 1):
            # A file cut within its last number would give another number.
            if previous.endswith(",") and line[-1] in "0123456789." and "//" not in line:
                raise InputError("the file ends without the comma that ends the line before; it may be truncated")
            previous = line.partition("//")[0].strip()
            if data := previous.rstrip(", \t"):
                yield [cell.strip() for cell in data.split(",")] if " " in data else data.split(",")

    def cells(self, what: str, *sizes: int) -> list[str]:
        cells = next(self.rest, None)
        if cells is None:
            raise InputError(f"the file ends before {what}; it may be truncated")
        if sizes and len(cells) not in sizes:
            raise InputError(f"it has {len(cells)} value(s), separated by commas; expected {sizes[0]}: {what}")
        return cells

    def numbers(self, what: str, size: int) -> Exact:
        return read_numbers(self.cells(what, size), f"one of {what}")

    def counts(self, what: str, *sizes: int) -> list[int]:
        numbers = read_numbers(self.cells(what, *sizes), f"one of {what}")
        return [count(int(n) if n.denominator == 1 else short_text(n), f"one of {what}", 1) for n in numbers]


class _Scaling(NamedTuple):
    """What the header says to do before and after the layers."""

    inputs: list[_Input]
    mean: mpq = ZERO
    range: mpq = ONE
    notes: tuple[str, ...] = ()


def read(path: Path, normalize: bool = True) -> Composition:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _Lines(file)
        try:
            return _network(lines, normalize)
        except (InputError, LimitError) as error:
            raise type(error)(f"line {lines.number}: {error}") from None


def _network(lines: _Lines, normalize: bool) -> Composition:
    sizes = _sizes(lines)
    lines.cells("the unused flag")
    scaling = _scaling(lines, sizes[0])
    box = _box(scaling.inputs if normalize else [each.normalised() for each in scaling.inputs])
    if not normalize:
        scaling = _Scaling([_Input()] * sizes[0])
    factors = _normalisation(scaling.inputs)
    for layer, (width, height) in enumerate(pairwise(sizes), 1):
        weights = np.array([lines.numbers(f"the weights of a unit of layer {layer}", width) for _ in range(height)])
        bias = np.concatenate([lines.numbers(f"the biases of layer {layer}", 1) for _ in range(height)])
        is_last = layer == len(sizes) - 1
        if is_last and (scaling.range, scaling.mean) != (1, 0):
            weights = weights * scaling.range
            bias = bias * scaling.range + scaling.mean
        factors.append(Layer(AffineMap.from_dense(weights, bias), None if is_last else RELU))
    if next(lines.rest, None):
        raise InputError("there is more after the last bias; the layer sizes may be wrong")
    return Composition.from_factors(factors, box=box, notes=scaling.notes)


def _sizes(lines: _Lines) -> list[int]:
    """Some files give only the number of layers on their first line."""
    depth, *stated = lines.counts("the numbers of layers, inputs and outputs and the largest width", 4, 1)
    require_size([depth])
    sizes = lines.counts("the layer sizes", depth + 1)
    require_size([sum(a * b for a, b in pairwise(sizes))])
    if stated and [sizes[0], sizes[-1]] != stated[:2]:
        raise InputError(f"the layer sizes are {quote(sizes)}; expected {stated[0]} first and {stated[1]} last")
    return sizes


def _scaling(lines: _Lines, size: int) -> _Scaling:
    lows = _limits(lines.cells("the least inputs"), "the least inputs", "-inf")
    highs = _limits(lines.cells("the greatest inputs", len(lows)), "the greatest inputs", "inf")
    means = read_numbers(lines.cells("the means", len(lows) + 1, len(lows)), "one of the means").tolist()
    ranges = lines.numbers("the ranges", len(means)).tolist()
    if lows == highs == means == ranges == [0]:  # four placeholders
        return _Scaling([_Input()] * size)
    if len(lows) < size:
        raise InputError(f"the limits, means and ranges are those of {len(lows)} input(s); expected {size}")
    inputs = [_Input(*each) for each in zip(lows[:size], highs, means, ranges, strict=False)]
    if any(low is not None and high is not None and low > high for low, high, _, _ in inputs):
        raise InputError("a greatest input is below its least")
    if not all(each.range for each in inputs):
        raise InputError("the range of an input is 0; expected a number by which to divide")
    notes: tuple[str, ...] = ()
    if len(lows) > size:
        notes += (f"the header describes {len(lows)} inputs and the network has {size}; the first {size} were taken",)
    if len(means) == len(lows):
        return _Scaling(inputs, notes=(*notes, "the header has no mean and range for the outputs, which are unscaled"))
    return _Scaling(inputs, means[-1], ranges[-1], notes)


def _limits(cells: list[str], what: str, infinite: str) -> list[mpq | None]:
    return [
        None if cell.lower().lstrip("+") in (infinite, f"{infinite}inity") else rational(cell, f"one of {what}")
        for cell in cells
    ]


def _box(inputs: list[_Input]) -> Box | None:
    sides = tuple((each.low, each.high) for each in inputs)
    return None if any(None in side for side in sides) else sides


def require_within_limits(F: Composition, box: Box) -> None:
    """Refuse a box on which the inputs of a network from an nnet file are clipped.

    Such a box is most often in the normalised units that verifiers use, and clipping would hide that.
    """
    for place, ((low, high), (least, greatest)) in enumerate(zip(box, F.box or (), strict=False)):
        slack = (greatest - least) * ROUNDING_SHARE
        if low < least - slack or high > greatest + slack:
            readers = {node.factor for end, node in enumerate(F.dag.nodes, 1) if node.sources == (end,)}
            if all(_box(_inputs_of(factor)) != F.box for factor in readers):
                return
            raise InputError(
                f"the box gives input {place} the range {to_float(low):.8g} to {to_float(high):.8g}, but the nnet file "
                f"clips it to {to_float(least):.8g} to {to_float(greatest):.8g}; keep the box within these limits or, "
                "if it is in normalised units, load the file with normalize=False (the option --no-normalize)"
            )


def _normalisation(inputs: list[_Input]) -> list[Factor]:
    if set(inputs) == {_Input()}:
        return []
    tables = {each: Tabulated(each.table()) for each in set(inputs)}
    return [Parallel(len(inputs), tuple((tables[each], np.array([[place]])) for place, each in enumerate(inputs)))]


def encode(F: Composition) -> tuple[bytes, list[str]]:
    inputs, layers = _chain_of(F) or _converted_chain(F)
    sizes = [F.input_size, *(layer.output_size for layer in layers)]
    require_size([sum(a * b for a, b in pairwise(sizes))])
    lows, highs, means, ranges = zip(*(inputs or [_Input()] * F.input_size), strict=True)
    scale = rational(F.scale if F.scale.is_Rational else approximation(F.scale, 17))
    rows: list[Sequence[mpq | float | str]] = [
        [len(layers), sizes[0], sizes[-1], max(sizes)],
        sizes,
        [0],
        ["-inf" if low is None else low for low in lows],
        ["inf" if high is None else high for high in highs],
        [*means, 0],
        [*ranges, scale],
    ]
    for layer in layers:
        rows += layer.map.dense(copy=False).tolist() + layer.map.bias[:, None].tolist()
    rounded = [] if F.scale.is_Rational else [F.scale]

    def text(number: mpq | float | str) -> str:
        if isinstance(number, float):
            return f"{Decimal.from_float(number):f}"
        if not isinstance(number, mpq):
            return str(number)
        if digits := all_digits(number):
            return digits
        rounded.append(number)
        if not math.isfinite(to_float(number)):
            raise InputError(f"the weight {short_text(number)} has no decimal form and is too large for a float")
        return repr(to_float(number))

    lines = [",".join(map(text, row)) + ",\n" for row in rows]
    notes = [f"{len(rounded):,} number(s) with no finite decimal form were rounded to 17 digits"] if rounded else []
    if (longest := max(map(len, lines))) >= LINE_BUFFER:
        notes.append(
            f"a line has {longest:,} characters; exactcomp reads it, but the format's own reader in C allows fewer "
            f"than {LINE_BUFFER:,}, so give other tools an .onnx file"
        )
    return "".join(["// A dense ReLU network, written by exactcomp\n", *lines]).encode(), notes


def _chain_of(F: Composition) -> tuple[list[_Input], list[Layer]] | None:
    factors = [node.factor for node in F.dag.nodes]
    inputs = _inputs_of(factors[0])
    rest = factors[1:] if inputs else factors
    layers = [factor for factor in rest if isinstance(factor, Layer)]
    is_relu = [isinstance(layer.activation, Table) and layer.activation.lists == RELU.lists for layer in layers]
    is_chain = len(layers) == len(rest) > 0 and all(node.sources == (1,) for node in F.dag.nodes)
    if not is_chain or not all(is_relu[:-1]) or layers[-1].activation is not None:
        return None
    return inputs, layers


def _converted_chain(F: Composition) -> tuple[list[_Input], list[Layer]]:
    """The layers of `ec.to_network`. If they hold only on the function's box, that gives the limits."""
    try:
        layers = [node.factor for node in converted(F).dag.nodes]
    except (InputError, NotExactError) as error:
        raise InputError(f"{error}; .json and .onnx hold functions that are no ReLU networks") from None
    return [] if F.program.is_plain else [_Input(*side) for side in F.box or ()], layers


def _inputs_of(factor: Factor) -> list[_Input]:
    """The inverse of `_normalisation`; empty if the factor is not one."""
    inputs = []
    for place, (part, uses) in enumerate(factor.parts if isinstance(factor, Parallel) else ()):
        if not isinstance(part, Tabulated) or uses.tolist() != [[place]] or not any(part.table.lists.slopes):
            return []
        knots, slopes, offsets, _ = part.table.lists
        cell = next(cell for cell, slope in enumerate(slopes) if slope)
        low, high = [None, *knots, None][cell : cell + 2]
        inputs.append(_Input(low, high, -offsets[cell] / slopes[cell], 1 / slopes[cell]))
        if inputs[-1].table().lists != part.table.lists:
            return []
    return inputs if len(inputs) == factor.input_size else []
