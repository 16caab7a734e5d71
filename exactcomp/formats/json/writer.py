"""Writing our JSON."""

import json
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor, Layer, Parallel, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.serialization import to_rows
from exactcomp.core.grid import Grid
from exactcomp.core.iteration import Iterate
from exactcomp.core.parametric_factors import ParametricFactor, ParametricLayer, ParametricTable
from exactcomp.core.program import Product, Step
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table
from exactcomp.formats.json import FORMAT, PACKED_TYPES, VERSION, nesting_above

Part = Factor | AffineMap | Table | Floor | SmoothFunction
MAX_SPELLED_OUT = 1000
"""A longer list of floats or indices is packed, as decimal digits take most of the time to write and read."""


def encode(F: Composition) -> tuple[bytes, list[str]]:
    head = {
        "format": FORMAT,
        "version": VERSION,
        "names": F.names,
        "box": _box(F.box) if F.box else None,
        "notes": F.notes,
        "scale": to_rows([F.scale])[0],
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items()]
    return "".join(["{\n", *lines, '"parts": [\n', ",\n".join(_lines(F.dag)), "\n]}\n"]).encode(), []


def _lines(root: Dag) -> list[str]:
    """A line for each distinct part, after those of the parts within it."""
    places: dict[Part, int] = {}
    nestings: dict[Part, int] = {}
    lines = []
    stack = list[Part]([root])
    while stack:
        inner = _within(stack[-1])
        if waiting := [part for part in dict.fromkeys(inner) if part not in places]:
            stack += reversed(waiting)
        elif (part := stack.pop()) not in places:
            nestings[part] = nesting_above([nestings[each] for each in inner])
            lines.append(json.dumps(_described(part, places.__getitem__), separators=(",", ":"), default=int))
            places[part] = len(places)
    return lines


def _within(part: Part) -> list[Part]:
    match part:
        case Dag():
            return [node.factor for node in part.nodes]
        case Parallel():
            return [factor for factor, _ in part.parts]
        case Iterate():
            return [part.body]
        case Layer():
            return [part.map] if part.activation is None else [part.map, part.activation]
        case Tabulated():
            return [part.table]
        case Factor() if not isinstance(part, Formula | Grid | ParametricFactor):
            return [step[0] for step in part.program.steps if not isinstance(step, Product)]
    return []


def _described(part: Part, place: Callable[[Part], int]) -> dict[str, Any]:
    match part:
        case Table():
            return {"kind": "table", **{name: [*map(str, entries)] for name, entries in part.lists._asdict().items()}}
        case Floor():
            return {"kind": "floor"}
        case SmoothFunction():
            return {"kind": "smooth", "name": part.name, "exponent": str(part.exponent)}
        case AffineMap():
            return {"kind": "affine", **_affine(part)}
        case Tabulated():
            return {"kind": "tabulated", "table": place(part.table)}
        case Layer():
            activation = None if part.activation is None else place(part.activation)
            return {"kind": "layer", "map": place(part.map), "activation": activation}
        case Formula():
            return {"kind": "formula", **dict(zip(("nodes", "outputs", "symbols"), part.as_rows(), strict=True))}
        case ParametricTable():
            return {"kind": "points", **_entries(part)}
        case ParametricLayer():
            return {"kind": "weights", "relu": part.is_hidden, **_entries(part)}
        case Iterate():
            return {"kind": "iterate", "body": place(part.body), "count": to_rows([part.count])[0]}
        case Grid():
            values = _numbers(part.values.ravel())
            return {"kind": "grid", "box": _box(part.box), "shape": part.values.shape, "values": values}
        case Parallel():
            parts = [[place(factor), uses.tolist()] for factor, uses in part.parts]
            return {"kind": "parallel", "inputs": part.arity, "parts": parts}
        case Dag():
            return {"kind": "dag", "inputs": part.arity, "nodes": [[place(f), *sources] for f, sources in part.nodes]}
    program = part.program
    return {
        "kind": "program",
        "inputs": program.input_size,
        "steps": [_step(step, place) for step in program.steps],
        "outputs": list(program.outputs),
        "holes": list(program.holes),
    }


def _entries(factor: ParametricFactor) -> dict[str, Any]:
    nodes, places = to_rows(factor.entries)
    return {"nodes": nodes, "rows": np.reshape(places, (len(factor.rows), -1)).tolist()}


def _step(step: Step, place: Callable[[Part], int]) -> list[Any]:
    if isinstance(step, Product):
        return ["gate" if step.gate else "product", list(step.sources), list(step.others)]
    return ["apply", place(step[0]), list(step.sources)]


def _affine(map: AffineMap) -> dict[str, Any]:
    is_dense = len(map.weights) == map.input_size * map.output_size
    is_dense = is_dense and bool((map.columns.reshape(map.output_size, -1) == np.arange(map.input_size)).all())
    sparsity = {} if is_dense else {"starts": _numbers(map.starts), "columns": _numbers(map.columns)}
    return {"inputs": map.input_size, **sparsity, "weights": _numbers(map.weights), "bias": _numbers(map.bias)}


def _numbers(values: NDArray[Any]) -> list[Any] | dict[str, str]:
    if values.dtype == object:
        return list(map(str, values.tolist()))
    if len(values) <= MAX_SPELLED_OUT:
        return list(values.tolist())
    with np.errstate(all="ignore"):
        is_narrow = np.array_equal(values, values.astype(np.float32))
    name = "int32" if values.dtype.kind in "iu" else "float32" if is_narrow else "float64"
    return {name: b64encode(values.astype(PACKED_TYPES[name]).data).decode()}


def _box(box: Box) -> list[list[str]]:
    return [[str(low), str(high)] for low, high in box]
