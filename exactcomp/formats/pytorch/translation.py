"""Restating an exported program in ONNX. What does not depend on the input is computed by PyTorch itself."""

import operator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx.node import map_arg
from torch.fx.operator_schemas import get_signature_for_torch_op

from exactcomp.core.budget import checked
from exactcomp.core.errors import InputError
from exactcomp.formats.limits import require_size
from exactcomp.formats.pytorch.graph import Graph, Variable
from exactcomp.formats.pytorch.operators import OPERATORS, WHOLE_OPERATORS

# These only move entries about, and so can be run on the entries' positions.
_MOVING = {
    *("alias", "clone", "detach", "copy", "view", "_unsafe_view", "squeeze", "unsqueeze", "permute", "expand"),
    *("repeat", "slice", "select", "split_with_sizes", "cat", "flip", "diagonal", "unfold", "constant_pad_nd"),
    *("index", "index_select", "gather", "slice_scatter", "select_scatter", "diagonal_scatter", "index_put"),
    *("upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d"),
}
_MOVED_ARGUMENTS = ("input", "tensors", "src", "values", "value")
# These read only the shape and the type of their argument.
_SHAPED_LIKE = ("full_like", "empty_like", "_assert_tensor_metadata")


class _Unread(NamedTuple):
    """A result that is refused only if something needs it, such as the indices of a maximum."""

    reason: str


def translate(program: Any) -> bytes:
    """The ONNX model of a `torch.export.ExportedProgram` in core operators."""
    signature = program.graph_signature
    for output in signature.output_specs:
        if output.kind not in (OutputKind.USER_OUTPUT, OutputKind.USER_INPUT_MUTATION):
            raise InputError(f"the module changes its own state ({output.target}), so it is not a function")
    graph = Graph()
    stored = program.state_dict | program.constants
    values: dict[Any, Any] = {}
    for node, given in zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True):
        if given.kind == InputKind.USER_INPUT:
            source = Variable("input", node.meta["val"])
            values[node] = source
        else:
            values[node] = stored[given.target]
    for node in checked(program.graph.nodes):
        if node.op == "call_function":
            values[node] = _result(graph, node, *map_arg((node.args, node.kwargs), values.__getitem__))
        elif node.op == "get_attr":
            values[node] = _Unread("it has a subgraph, as of torch.cond")
    results = zip(map_arg(program.graph.output_node().args[0], values.__getitem__), signature.output_specs, strict=True)
    outputs = [value for value, output in results if output.kind == OutputKind.USER_OUTPUT and value is not None]
    if not outputs:
        raise InputError("the module returns nothing; expected a tensor")
    for unread in _instances(outputs, _Unread):
        raise InputError(f"cannot read the module: {unread.reason}")
    return graph.serialised(source, [graph.add("Identity", value) for value in outputs])


def _instances(values: Any, kind: type) -> list[Any]:
    if isinstance(values, kind):
        return [values]
    parts = values.values() if isinstance(values, dict) else values if isinstance(values, list) else ()
    return [found for part in parts for found in _instances(part, kind)]


def _result(graph: Graph, node: Any, args: Any, kwargs: Any) -> Any:
    everything = [*args, kwargs]
    if node.target is operator.getitem and isinstance(args[0], list):
        return args[0][args[1]]
    if unread := _instances(everything, _Unread):
        return unread[0]
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
        return _Unread(f"{node.target} is random")
    name = getattr(getattr(node.target, "overloadpacket", None), "__name__", None)
    if name in _SHAPED_LIKE and isinstance(args[0], Variable):
        args = (torch.zeros(args[0].like.shape, dtype=args[0].like.dtype), *args[1:])
    elif _instances(everything, Variable):
        try:
            if getattr(node.target, "namespace", None) != "aten" or (name not in OPERATORS and name not in _MOVING):
                raise InputError("it is not among the operators that are read")
            return _variable_result(graph, node, str(name), _named(node.target, args, kwargs))
        except InputError as error:
            return _Unread(f"it uses {node.target}, but {error}")
    result = node.target(*args, **kwargs)
    return list(result) if isinstance(result, tuple) else result


def _named(target: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """Every argument by its name, defaults included."""
    (signature,) = get_signature_for_torch_op(target)
    given = dict(zip(signature.parameters, args, strict=False)) | kwargs
    return {name: given.get(name, parameter.default) for name, parameter in signature.parameters.items()}


def _variable_result(graph: Graph, node: Any, name: str, arguments: dict[str, Any]) -> Any:
    like = node.meta["val"]
    if name == "index_put" and _instances(arguments["indices"], Variable):
        name = "masked_put"
    elif name in _MOVING:
        return _moved(graph, node.target, arguments, like)
    first, *others = like if isinstance(like, tuple | list) else [like]
    types = [value.like.dtype for value in _instances(arguments, Variable)]
    if first.dtype.is_complex or not (first.dtype.is_floating_point or name in WHOLE_OPERATORS):
        raise InputError(f"its result has the type {first.dtype}; expected floats")
    graph.number_type = torch.float64 if torch.float64 in (first.dtype, *types) else torch.float32
    # A rule takes each argument, so that none can be overlooked.
    found = OPERATORS[name](graph, first, *arguments.values())
    result = Variable(graph.add("Reshape", found, list(first.shape)), first)
    return [result, *[_Unread(f"only the first result of {node.target} is read")] * len(others)] if others else result


def _moved(graph: Graph, target: Any, arguments: dict[str, Any], like: Any) -> Any:
    """Run an operator on the positions of its arguments' entries, and gather those that come out."""
    if arguments.get("accumulate") or _instances([arguments.get("index"), arguments.get("indices")], Variable):
        raise InputError("it accumulates, or its positions depend on the input")
    sources: list[str] = []
    size = 0
    dtype = (like[0] if isinstance(like, list | tuple) else like).dtype
    graph.number_type = dtype

    def positions(value: Any) -> Any:
        nonlocal size
        if isinstance(value, list):
            return list(map(positions, value))
        if isinstance(value, torch.Tensor):
            value = value.to(dtype)
        elif isinstance(value, Variable) and not torch.can_cast(value.like.dtype, dtype):
            raise InputError(f"it casts a variable to {dtype}")
        shape = getattr(getattr(value, "like", value), "shape", None)
        sources.append(graph.add("Reshape", value, [-1]))
        start = size
        size += 1 if shape is None else shape.numel()
        return start if shape is None else torch.arange(start, size, dtype=torch.float64).reshape(shape)

    placed = {key: positions(value) if key in _MOVED_ARGUMENTS else value for key, value in arguments.items()}
    found = target(*([placed.pop("input")] if "input" in placed else []), **placed)
    pool = graph.add("Concat", *sources, axis=0)

    def gathered(places: Any, like: Any) -> Variable:
        require_size(places.shape)
        return Variable(graph.add("Gather", pool, np.array(places.numpy()), axis=0), like)

    return list(map(gathered, found, like)) if isinstance(found, list | tuple) else gathered(found, like)
