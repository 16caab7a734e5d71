"""The tests of operators that come with the onnx package. Each model gives its values, or is refused."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import exactcomp as ec
from exactcomp.formats.onnx.operators import OPERATORS
from exactcomp.formats.onnx.reader import from_bytes

MAX_ENTRIES = 5000


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_real(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OUSc"


def is_variable(value):
    return value.dtype.name in ("float16", "float32", "float64") and value.size and np.isfinite(value).all()


def outcome(case, inputs, expected, variables):
    """Whether the model gives its values when those inputs vary and the others are stored, or why it is refused."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    for place, (entry, value) in enumerate(zip(graph.input, inputs, strict=True)):
        if place in variables:
            entry.type.CopyFrom(onnx.helper.make_tensor_type_proto(entry.type.tensor_type.elem_type, value.shape))
        else:
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), entry.name))
    graph.input.append(onnx.helper.make_tensor_value_info("idle", onnx.TensorProto.FLOAT, [1]))
    # Indices and masks are not read, so only outputs of the first one's type are asked for.
    kept = {entry.name: y for entry, y in zip(graph.output, expected, strict=True) if y.dtype == expected[0].dtype}
    try:
        F = from_bytes(model.SerializeToString(), Path(), outputs=list(kept))
    except ec.Error as error:
        return str(error)
    values = F.evaluate([np.concatenate([*(inputs[place].ravel() for place in variables), [0.0]])])[0]
    wanted = np.concatenate([y.astype(np.float64).ravel() for y in kept.values()])
    is_coarse = any("16" in x.dtype.name and "float" in x.dtype.name for x in [*inputs, *expected])
    tolerance = 2e-2 if is_coarse else 1e-4
    close = np.size(values) == wanted.size and np.allclose(values, wanted, tolerance, tolerance, equal_nan=True)
    return "right" if close else "wrong"


@pytest.fixture(scope="module")
def outcomes():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    found = {}
    for case in cases:
        if "_expanded" in case.name or not case.data_sets:
            continue
        inputs, expected = ([*map(as_array, side)] for side in case.data_sets[0])
        if not all(map(is_real, inputs + expected)) or sum(x.size for x in inputs) > MAX_ENTRIES:
            continue
        floats = [place for place, x in enumerate(inputs) if is_variable(x)]
        for variables in {tuple(floats[:1]), tuple(floats)}:
            operator = case.model.graph.node[-1].op_type
            found[case.name, operator, variables] = outcome(case, inputs, expected, variables)
    return found


def test_no_model_is_misread(outcomes):
    assert {name for (name, _, _), result in outcomes.items() if result == "wrong"} == set()


def test_each_operator_with_a_reader_or_a_plain_definition_is_read(outcomes):
    read = Counter(op for (_, op, variables), result in outcomes.items() if variables and result == "right")
    tried = {op for _, op, variables in outcomes if variables}
    defined = {"Gelu", "Mish", "HardSwish", "Softsign", "ReduceL1", "ReduceL2", "ReduceLogSumExp", "RMSNormalization"}
    # The tests of these have NaN among their inputs, or vary an input that must be constant.
    assert (tried & {*OPERATORS, *defined}) - set(read) <= {"Cast", "CastLike", "DequantizeLinear", "OneHot"}
    assert read.total() > 1000
