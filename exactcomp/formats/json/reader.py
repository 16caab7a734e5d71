"""Reading our JSON. Every size and reference is checked, as the engines trust them."""

import json
import math
from base64 import b64decode
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from exactcomp.core.affine_map import AffineMap, Exact, as_rationals, exact_array
from exactcomp.core.box import as_box
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Factor, Layer, Lowered, Parallel, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.sympy_nodes import MAX_POWER
from exactcomp.core.grid import Grid
from exactcomp.core.iteration import MAX_WRITTEN_OUT, iterated
from exactcomp.core.numbers import count, rational
from exactcomp.core.parameters import Parameter, known_sign
from exactcomp.core.parametric_factors import layer_factor, table_factor
from exactcomp.core.program import Affine, Builder, Lookup, Product, Smooth, Step
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.core.table import ABS, FLOOR, IDENTITY, RELU, Floor, Table, TableLists
from exactcomp.formats.json import FORMAT, PACKED_TYPES, VERSION, nesting_above
from exactcomp.formats.limits import MAX_INPUTS, require_size
from exactcomp.formats.text_numbers import read_numbers

Fields = dict[str, Any]


def read(path: Path) -> Composition:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"it is truncated, or not JSON: {error}") from None
    except RecursionError:
        raise LimitError("its brackets are nested past the limit of Python's JSON reader") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'it is JSON, but has no "format": "{FORMAT}"; expected a file that ec.save wrote')
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(f"its version is {quote(document.get('version'))}; this release reads 1 to {VERSION}")
    parts = _Parts()
    for fields in _list(document.get("parts"), "parts"):
        parts.add(fields)
    dag = parts.get(len(parts.built) - 1, Dag, "the last part")
    names = document.get("names")
    box = document.get("box")
    if names is not None and not len(set(_texts(names, "names"))) == len(names) == dag.input_size:
        raise InputError(f"names is {quote(names)}; expected one for each of the {dag.input_size} input(s)")
    return Composition(
        dag,
        _scale(document.get("scale", [["Rational", "1"]])),
        None if names is None else tuple(names),
        None if box is None else as_box(box, dag.input_size),
        _texts(document.get("notes", []), "notes"),
    )


def _require(holds: Any, expected: str) -> None:
    if not holds:
        raise InputError(f"expected {expected}")


def _list(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{name} is {quote(value)}; expected a list")
    return value


def _texts(value: Any, name: str) -> tuple[str, ...]:
    _require(all(isinstance(entry, str) for entry in _list(value, name)), f"{name} to be a list of texts")
    return tuple(value)


def _unpacked(value: Fields, name: str, *types: str) -> NDArray[Any]:
    try:
        ((kind, text),) = value.items()
        if kind in types:
            return np.frombuffer(b64decode(text, validate=True), PACKED_TYPES[kind])
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} is {quote(value)}; expected a list, or {' or '.join(types)} numbers in base64")


def _indices(value: Any, end: int, name: str) -> Indices:
    entries = _unpacked(value, name, "int32").tolist() if isinstance(value, dict) else _list(value, name)
    is_whole = set(map(type, entries)) <= {int}
    is_within = is_whole and (not entries or 0 <= min(entries) <= max(entries) < end)
    _require(is_within, f"{name} to be whole numbers from 0 to {end - 1}")
    return np.array(entries, np.intp)


def _numbers(value: Any, name: str) -> Exact:
    if isinstance(value, dict):
        return exact_array(_unpacked(value, name, "float32", "float64"), name)
    kinds = set(map(type, _list(value, name)))
    _require(kinds <= {str, float, int}, f"{name} to be a list of numbers")
    if kinds == {str}:
        return read_numbers(value, f"an entry of {name}")
    return exact_array(value, name)


def _inputs(fields: Fields, least: int = 1) -> int:
    require_size([size := count(fields.get("inputs"), "inputs", least)], MAX_INPUTS)
    return size


def _formula(rows: list[Any], outputs: list[int], symbols: list[int]) -> Formula:
    try:
        formula = Formula.from_rows(rows, outputs, symbols)
    except (TypeError, ValueError) as error:  # SymPy's, for a condition in place of a number
        raise InputError(str(error).strip()) from None
    _require(len({symbol for symbol in formula.symbols if symbol.is_Symbol}) == len(symbols), "distinct symbols")
    is_declared = all(isinstance(symbol, Parameter) or symbol.is_integer for symbol in formula.free_symbols)
    _require(is_declared, "each symbol to be one of its inputs, a parameter or a depth")
    return formula.validated()


def _entries(fields: Fields) -> list[tuple[sympy.Expr, ...]]:
    nodes = _list(fields.get("nodes"), "nodes")
    rows = [_indices(row, len(nodes), "a row").tolist() for row in _list(fields.get("rows"), "rows")]
    _require(len(set(map(len, rows))) == 1 and rows[0], "rows of one length")
    entries = _formula(nodes, [place for row in rows for place in row], []).expressions
    return [entries[start : start + len(rows[0])] for start in range(0, len(entries), len(rows[0]))]


def _scale(rows: Any) -> sympy.Expr:
    _require(_list(rows, "scale"), "the nodes of a number as the scale")
    (scale,) = _formula(rows, [-1], []).expressions
    _require(scale != 0, "a scale other than 0")
    if scale.free_symbols:
        scale = scale.doit()
        _require(known_sign(scale), "a scale that has one sign")
    return scale


class _Parts:
    """Builds each part by the method that its kind names."""

    def __init__(self) -> None:
        self.built: list[Any] = []
        self.nestings: list[int] = []
        self.inner: list[int] = []

    def add(self, fields: Any) -> None:
        self.inner = []
        try:
            _require(isinstance(fields, dict), "an object with a kind")
            build = getattr(self, f"read_{fields.get('kind')}", None)
            if build is None:
                raise InputError(f"its kind {quote(fields.get('kind'))} is unknown")
            self.built.append(build(fields))
        except (InputError, LimitError) as error:
            raise type(error)(f"in part {len(self.built)}: {error}") from None
        self.nestings.append(nesting_above(self.inner))

    def get(self, place: Any, kind: Any, name: str) -> Any:
        if type(place) is not int or not 0 <= place < len(self.built) or not isinstance(self.built[place], kind):
            raise InputError(f"{name} is {quote(place)}; expected the position of an earlier part of the right kind")
        self.inner.append(self.nestings[place])
        return self.built[place]

    def read_table(self, fields: Fields) -> Table:
        lists = TableLists(*(as_rationals(_numbers(fields.get(name), name)) for name in TableLists._fields))
        surplus = [len(part) - len(lists.knots) for part in lists]
        _require(surplus == [0, 1, 1, 0], "a slope and an offset for each cell, and a value for each knot")
        _require(all(a < b for a, b in pairwise(lists.knots)), "increasing knots")
        known = [table for table in (RELU, ABS, IDENTITY) if table.lists == lists]
        return known[0] if known else Table.from_lists(*lists)

    def read_floor(self, _: Fields) -> Floor:
        return FLOOR

    def read_smooth(self, fields: Fields) -> SmoothFunction:
        name = fields.get("name")
        exponent = rational(fields.get("exponent", 1), "exponent")
        _require(name in (*IN_FLOATS, "power"), f"the name of a smooth function, not {quote(name)}")
        _require(abs(exponent) <= MAX_POWER, f"an exponent of at most {MAX_POWER:,}")
        return SmoothFunction(str(name), exponent)

    def read_affine(self, fields: Fields) -> AffineMap:
        size, weights, bias = _inputs(fields, 0), *(_numbers(fields.get(name), name) for name in ("weights", "bias"))
        _require(len(bias), "at least one output")
        if "columns" not in fields:
            _require(len(weights) == size * len(bias), f"{size} × {len(bias)} weights")
            return AffineMap.from_dense(weights.reshape(len(bias), size), bias)
        starts = _indices(fields.get("starts"), len(weights) + 1, "starts")
        columns = _indices(fields["columns"], size, "columns")
        lengths = np.diff(starts)
        _require(len(lengths) == len(bias) and lengths.min() >= 0, "starts to increase, one for each row and the end")
        _require(
            lengths.sum() == len(columns) == len(weights) and (weights != 0).all(), "one nonzero weight per column"
        )
        entries = np.sort(np.repeat(np.arange(len(bias)), lengths) * size + columns)
        _require(np.diff(entries).all(), "each column at most once in a row")
        return AffineMap(size, starts, columns.astype(np.int32), weights, bias)

    def read_tabulated(self, fields: Fields) -> Factor:
        return Tabulated(self.get(fields.get("table"), Table, "table"))

    def read_layer(self, fields: Fields) -> Factor:
        place = fields.get("activation")
        activation = None if place is None else self.get(place, Table | SmoothFunction, "activation")
        return Layer(self.get(fields.get("map"), AffineMap, "map"), activation)

    def read_formula(self, fields: Fields) -> Factor:
        rows = _list(fields.get("nodes"), "nodes")
        outputs, symbols = (_indices(fields.get(name), len(rows), name).tolist() for name in ("outputs", "symbols"))
        _require(outputs and symbols, "outputs and symbols")
        return _formula(rows, outputs, symbols)

    def read_points(self, fields: Fields) -> Factor:
        _require(len(rows := _entries(fields)) == 2, "a row of xs and a row of ys")
        return table_factor(*rows)

    def read_weights(self, fields: Fields) -> Factor:
        _require(len((rows := _entries(fields))[0]) > 1, "rows of weights that end with a bias")
        _require(isinstance(fields.get("relu"), bool), "relu to be true or false")
        return layer_factor(rows, fields["relu"])

    def read_iterate(self, fields: Fields) -> Factor:
        body = self.get(fields.get("body"), Dag, "body")
        _require(body.input_size == body.output_size, "a body with as many outputs as inputs")
        _require(rows := _list(fields.get("count"), "count"), "the nodes of a depth as the count")
        depth = _formula(rows, [-1], []).expressions[0]
        _require(depth.free_symbols or (depth.is_Integer and depth > MAX_WRITTEN_OUT), "a symbol or a great count")
        return iterated(body, depth)

    def read_grid(self, fields: Fields) -> Factor:
        shape = [count(size, "a size in shape", 2) for size in _list(fields.get("shape"), "shape")]
        values = _numbers(fields.get("values"), "values")
        _require(values.dtype != object and len(values) == math.prod(shape), "one float for each node")
        return Grid(as_box(fields.get("box"), len(shape)), values.reshape(shape))

    def read_program(self, fields: Fields) -> Factor:
        builder = Builder(_inputs(fields))
        for step in _list(fields.get("steps"), "steps"):
            builder.add(self._step(step, builder.size))
        builder.holes = _indices(fields.get("holes", []), builder.size, "holes").tolist()
        _require(len(outputs := _indices(fields.get("outputs"), builder.size, "outputs")), "at least one output")
        return Lowered(builder.finish(outputs.tolist()))

    def _step(self, step: Any, size: int) -> Step:
        _require(len(_list(step, "a step")) == 3 and step[0] in ("apply", "product", "gate"), "a step of a known kind")
        sources = _indices(step[2], size, "the sources of a step").tolist()
        if step[0] != "apply":
            firsts = _indices(step[1], size, "the sources of a step").tolist()
            _require(len(firsts) == len(sources), "pairs to multiply")
            return Product(firsts, sources, step[0] == "gate")
        part = self.get(step[1], AffineMap | Table | Floor | SmoothFunction, "the function of a step")
        if isinstance(part, AffineMap):
            _require(part.input_size == len(sources), "a source for each input of an affine step")
            return Affine(part, sources)
        return Smooth(part, sources) if isinstance(part, SmoothFunction) else Lookup(part, sources)

    def read_parallel(self, fields: Fields) -> Factor:
        size = _inputs(fields)
        parts = []
        for pair in _list(fields.get("parts"), "parts"):
            _require(len(_list(pair, "a part")) == 2 and _list(pair[1], "its uses"), "a factor and its uses")
            factor = self.get(pair[0], Factor, "a factor")
            _require(all(len(_list(use, "a use")) == factor.input_size for use in pair[1]), "a use to feed each input")
            uses = _indices([place for use in pair[1] for place in use], size, "the inputs of a use")
            parts.append((factor, uses.reshape(len(pair[1]), factor.input_size)))
        _require(parts, "at least one part")
        return Parallel(size, tuple(parts))

    def read_dag(self, fields: Fields) -> Factor:
        sizes = [_inputs(fields)]
        nodes = []
        for row in _list(fields.get("nodes"), "nodes"):
            _require(len(_list(row, "a node")) > 1, "a node to be a factor and its sources")
            factor = self.get(row[0], Factor, "a factor")
            sources = tuple(row[1:])
            place = f"node {len(sizes)}"
            _require(
                all(type(d) is int and 1 <= d <= len(sizes) for d in sources),
                f"{place} to read earlier nodes, with no cycle",
            )
            _require(
                sum(sizes[-d] for d in sources) == factor.input_size, f"{place} to read {factor.input_size} value(s)"
            )
            nodes.append(DagNode(factor, sources))
            sizes.append(factor.output_size)
        _require(nodes, "at least one node")
        return Dag(sizes[0], tuple(nodes))
