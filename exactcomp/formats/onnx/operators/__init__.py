"""What each operator means on affine tensors."""

from dataclasses import replace

import numpy as np

from exactcomp.formats.onnx.circuit import Folding
from exactcomp.formats.onnx.operators import activations, arithmetic, layout, matrices, reductions, windows
from exactcomp.formats.onnx.operators.call import Call, Value
from exactcomp.formats.onnx.tensor import Tensor

OPERATORS = {
    name: operator
    for family in (activations, arithmetic, layout, matrices, reductions, windows)
    for name, operator in family.OPERATORS.items()
}


def run(name: str, call: Call) -> list[Value]:
    """The outputs of a node. From constants they are constants, and from integers they are cut to integers."""
    is_constant = not any(isinstance(value, Tensor) for value in call.inputs)
    results = OPERATORS[name](replace(call, circuit=Folding(call.circuit.notes)) if is_constant else call)
    if isinstance(results, list):
        return results
    if not is_constant or not isinstance(results, Tensor):
        return [results]
    is_whole = call.array(1 if name == "Where" else 0).dtype.kind in "iu"
    return [results.constant_part.astype(np.int64) if is_whole else results.constant_part]
