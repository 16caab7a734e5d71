"""What the ONNX standard says of an operator, as the onnx package has it: its attributes, types and definition."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from exactcomp.core.errors import InputError, quote
from exactcomp.formats.limits import require_size

ML = "ai.onnx.ml"
_NUMBERS = {onnx.AttributeProto.INT, onnx.AttributeProto.INTS, onnx.AttributeProto.FLOAT, onnx.AttributeProto.FLOATS}
_FIXED_TYPES = {"tensor(bool)": np.dtype(bool), "tensor(float)": np.dtype(np.float32)}
# Shapes, ranges and repeats have at most this many entries. Only they decide the size of a result.
_SETTING_SIZE = 128
# From this place on the inputs are scalars. Exporters write vectors of one entry too, and runtimes take them.
_FIRST_SCALAR = {"Range": 0, "CumSum": 1, "CumProd": 1}


def domain_of(entry: onnx.NodeProto | onnx.OperatorSetIdProto) -> str:
    return "" if entry.domain == "ai.onnx" else str(entry.domain)


def name_of(node: onnx.NodeProto) -> str:
    """The operator's name, after its domain if that is not the default one."""
    return f"{node.domain}.{node.op_type}" if node.domain not in ("", "ai.onnx") else str(node.op_type)


def is_standard(name: str) -> bool:
    domain, _, bare = name.rpartition(".")
    return domain in ("", ML) and bool(onnx.defs.has(bare, domain))


@cache
def schema_of(name: str, opset: int) -> Any:
    domain, _, bare = name.rpartition(".")
    try:
        return onnx.defs.get_schema(bare, min(opset, onnx.defs.onnx_opset_version()), domain)
    except onnx.defs.SchemaError:
        raise InputError(f"opset {opset} has no such operator") from None


@cache
def defaults(name: str, opset: int) -> dict[str, Any]:
    """The attributes of an operator with their defaults, or None."""
    given = {key: attribute.default_value for key, attribute in schema_of(name, opset).attributes.items()}
    return {key: helper.get_attribute_value(default) if default.type else None for key, default in given.items()}


@cache
def fits(name: str, opset: int, attribute: str, kind: int) -> bool:
    """Whether an attribute may be of that kind. Any kind of numbers may stand for another."""
    expected = int(schema_of(name, opset).attributes[attribute].type)
    return kind == expected or {kind, expected} <= _NUMBERS


@cache
def result_type(name: str, opset: int, place: int) -> int | np.dtype[Any] | None:
    """The input whose type that output has, or the one type that it may have, or None if neither is fixed."""
    schema = schema_of(name, opset)
    output = schema.outputs[min(place, len(schema.outputs) - 1)]
    if len(output.types) == 1:
        return _FIXED_TYPES.get(min(output.types))
    alike = (index for index, entry in enumerate(schema.inputs) if entry.type_str == output.type_str)
    return next(alike, None) if output.is_homogeneous else None


def _type_of(value: Any) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def definition(
    node: onnx.NodeProto, opset: int, inputs: Sequence[Any]
) -> tuple[onnx.GraphProto, dict[str, int]] | None:
    """The graph of simpler operators by which the standard defines this node, if any, and that graph's opsets."""
    schema = schema_of(name_of(node), opset)
    # The earliest definition is the plainest. Later ones guard against rounding, which we do not have.
    if schema.has_function:
        text = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    elif schema.has_context_dependent_function:
        types = [_type_of(value).SerializeToString() for value in inputs]
        version = min(schema.context_dependent_function_opset_versions)
        text = schema.get_context_dependent_function_with_opset_version(version, node.SerializeToString(), types)
    else:
        return None
    function = onnx.FunctionProto.FromString(text)
    if not function.node:
        return None
    given = {key: entry.default_value for key, entry in schema.attributes.items() if entry.default_value.type}
    given |= {attribute.name: attribute for attribute in node.attribute}
    for inner in function.node:
        for attribute in [attribute for attribute in inner.attribute if attribute.ref_attr_name]:
            name = attribute.name
            if attribute.ref_attr_name in given:
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            else:
                inner.attribute.remove(attribute)
    # An output that the node omits may have no definition, so the first stands in for it.
    outputs = [function.output[place if name else 0] for place, name in enumerate(node.output)]
    ends = ([onnx.ValueInfoProto(name=name) for name in names] for names in (function.input, outputs))
    graph = helper.make_graph(function.node, node.op_type, next(ends), next(ends))
    return graph, {domain_of(entry): entry.version for entry in function.opset_import}


def evaluated(node: onnx.NodeProto, opset: int, arrays: Sequence[NDArray[Any] | None]) -> list[NDArray[Any]]:
    """The outputs of the node on these arrays, from onnx's reference implementation."""
    from onnx.reference import ReferenceEvaluator

    # Before opset 7 broadcasting had attributes, which the caller has applied.
    legacy = {"consumed_inputs"}
    if "broadcast" in defaults(name_of(node), opset):
        legacy |= {"broadcast", "axis"}
        opset = 7
    first_scalar = _FIRST_SCALAR.get(node.op_type, len(arrays))
    arrays = [a if a is None or place < first_scalar else a.reshape(()) for place, a in enumerate(arrays)]
    names = ["" if array is None else f"input {place}" for place, array in enumerate(arrays)]
    feed = {name: array for name, array in zip(names, arrays, strict=True) if array is not None}
    plain = helper.make_node(node.op_type, names, [f"output {place}" for place in range(len(node.output))])
    plain.domain = domain_of(node)
    plain.attribute.extend(attribute for attribute in node.attribute if attribute.name not in legacy)
    types = {name: _type_of(array) for name, array in feed.items()}
    settings = {name: numpy_helper.from_array(array) for name, array in feed.items() if array.size <= _SETTING_SIZE}
    try:
        inferred = onnx.shape_inference.infer_node_outputs(schema_of(name_of(node), opset), plain, types, settings)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise InputError(f"its inputs do not fit: {error}") from None
    for kind in inferred.values():
        require_size([size.dim_value or 1 for size in kind.tensor_type.shape.dim])
    inputs = [helper.make_value_info(name, kind) for name, kind in types.items()]
    graph = helper.make_graph([plain], "node", inputs, [onnx.ValueInfoProto(name=name) for name in plain.output])
    try:
        with np.errstate(all="ignore"):
            results = [*map(np.asarray, ReferenceEvaluator(graph, {plain.domain: opset}).run(None, feed))]
    except Exception as error:  # the reference implementation does not say what it raises
        raise InputError(f"onnx cannot compute it: {quote(str(error))}") from None
    if any(result.dtype.kind in "OUSc" for result in results):
        raise InputError("its result is not a tensor of real numbers")
    return results
