"""An ONNX graph under construction, in which every number is a double."""

from typing import Any, NamedTuple

import numpy as np
import onnx
import torch

OPSET = 20


class Variable(NamedTuple):
    """A tensor that depends on the input, and one without values that has its shape and its type in PyTorch."""

    name: str
    like: Any


class Graph:
    """Nodes take names, `Variable`s, tensors and numbers. A list stands for whole numbers, such as axes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        # PyTorch rounds a Python number to the type in which the current operator computes.
        self.number_type = torch.float64

    def add(self, operator: str, *inputs: Any, output_count: int = 1, **attributes: Any) -> str:
        """Add a node, and return the name of its first output."""
        names = list(map(self.name_of, inputs))
        outputs = [f"node {len(self.nodes)}.{place}" for place in range(output_count)]
        self.nodes.append(onnx.helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def name_of(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, Variable):
            return value.name
        if isinstance(value, list | np.ndarray):
            array = np.asarray(value, np.int64)
        else:
            tensor = value if isinstance(value, torch.Tensor) else torch.tensor(value, dtype=self.number_type)
            array = tensor.detach().double().numpy()
        self.constants.append(onnx.numpy_helper.from_array(array, f"constant {len(self.constants)}"))
        return self.constants[-1].name

    def as_number(self, condition: str) -> str:
        return self.add("Cast", condition, to=onnx.TensorProto.DOUBLE)

    def as_condition(self, number: Any) -> str:
        """For a value that is 0 or 1."""
        return self.add("Cast", number, to=onnx.TensorProto.BOOL)

    def narrowed(self, number: Any) -> str:
        """A cast to 16 bits, which the reader takes for the identity and notes."""
        return self.add("Cast", self.add("Cast", number, to=onnx.TensorProto.FLOAT16), to=onnx.TensorProto.DOUBLE)

    def serialised(self, source: Variable, outputs: list[str]) -> bytes:
        describe = onnx.helper.make_tensor_value_info
        inputs = [describe(source.name, onnx.TensorProto.DOUBLE, list(source.like.shape))]
        results = [describe(name, onnx.TensorProto.DOUBLE, None) for name in outputs]
        graph = onnx.helper.make_graph(self.nodes, "module", inputs, results, self.constants)
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)])
        return bytes(model.SerializeToString())
