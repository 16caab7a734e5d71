"""Which tensors of a graph make the function: a classifier's scores, its logits, or those that the user names."""

from collections.abc import Sequence

import onnx

from exactcomp.core.errors import InputError, quote

_HEADS = ("Softmax", "LogSoftmax", "Sigmoid")
_LINEAR = ("LinearClassifier", "LinearRegressor")
# These hand on the entries of their first input.
_PASSING = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Dropout", "ZipMap")
_NAMING = ("LabelEncoder", "CategoryMapper")
_THRESHOLDS = ("Binarizer", "Greater", "GreaterOrEqual")
_WHOLE = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
_LOOKUPS = ("Gather", "ArrayFeatureExtractor")


def chosen_outputs(graph: onnx.GraphProto, names: Sequence[str] | None, *, logits: bool, notes: list[str]) -> list[str]:
    """The names of the tensors to compute. For logits, the graph gains the nodes that give them."""
    ends = _GraphEnds(graph, notes)
    outputs = ends.scores() if names is None else [*map(ends.existing, names)]
    if not logits:
        return outputs
    bare = [*map(ends.without_head, outputs)]
    if bare == outputs:
        notes.append("the model ends in no Softmax, LogSoftmax or Sigmoid, so its outputs were taken for the logits")
    return bare


class _GraphEnds:
    def __init__(self, graph: onnx.GraphProto, notes: list[str]) -> None:
        self.graph = graph
        self.notes = notes
        self.makers = {name: node for node in graph.node if node.input for name in node.output}
        self.stored = [tensor.name for tensor in graph.initializer]
        self.stored += [name for node in graph.node if node.op_type == "Constant" for name in node.output]
        self.bare: dict[str, str] = {}

    def existing(self, name: str) -> str:
        known = [
            *(entry.name for entry in self.graph.input),
            *self.stored,
            *(made for node in self.graph.node for made in node.output),
        ]
        if name not in known:
            last = ", ".join(map(quote, known[-8:]))
            raise InputError(f"outputs names {quote(name)}, which is no tensor of the model; its last ones are {last}")
        return name

    def scores(self) -> list[str]:
        """The graph's outputs but its labels or, if it has no others, the scores from which those are chosen."""
        sources = [(output.name, self._scores_behind(output.name)) for output in self.graph.output]
        labels = {name: scores for name, scores in sources if scores is not None}
        for name in labels:
            self.notes.append(f"the label {quote(name)} was left out; the function gives the scores")
        return [name for name, scores in sources if scores is None] or list(labels.values())

    def _scores_behind(self, name: str) -> str | None:
        """If the tensor is a label, the tensor of scores that decides it."""
        is_whole = False
        for _ in self.makers:  # a cyclic graph is refused later
            if (node := self.makers.get(name)) is None:
                break
            is_whole |= any(entry.name == "to" and entry.i in _WHOLE for entry in node.attribute)
            if is_whole and node.op_type in _THRESHOLDS:
                return str(node.input[0])
            if node.op_type in ("ArgMax", "ArgMin") or (node.op_type == "TopK" and name != node.output[0]):
                return str(node.input[0])
            if node.op_type.endswith("Classifier") and name != node.output[-1]:
                return str(node.output[-1])
            if node.op_type in _LOOKUPS and node.input[0] in self.stored:
                name = node.input[-1]
            elif node.op_type in _PASSING + _NAMING:
                name = node.input[0]
            else:
                break
        return None

    def without_head(self, name: str) -> str:
        if name not in self.bare:
            self.bare[name] = name  # ends a cycle
            if name in self.makers:
                self.bare[name] = self._without_head(name, self.makers[name])
        return self.bare[name]

    def _without_head(self, name: str, node: onnx.NodeProto) -> str:
        first = str(node.input[0])
        if node.op_type in _HEADS:
            return first
        if node.op_type in _LINEAR:
            kept = [entry for entry in node.attribute if entry.name != "post_transform" or entry.s == b"NONE"]
            return name if len(kept) == len(node.attribute) else self._copied(name, node, node.input, kept)
        if self._continues_head(node):
            bare = self.without_head(node.input[-1])
            return name if bare == node.input[-1] else bare
        if node.op_type not in (*_PASSING, "Concat"):
            return name
        count = len(node.input) if node.op_type == "Concat" else 1
        inputs = [*map(self.without_head, node.input[:count]), *node.input[count:]]
        return name if inputs == list(node.input) else self._copied(name, node, inputs, node.attribute)

    def _continues_head(self, node: onnx.NodeProto) -> bool:
        """Whether the node takes the logarithm of probabilities p, normalises them, or makes the pair (1 − p, p)."""
        if (maker := self.makers.get(node.input[0])) is None:
            return False
        if node.op_type == "Concat":
            return maker.op_type == "Sub" and maker.input[0] in self.stored and maker.input[1:] == node.input[1:]
        return node.op_type in ("Log", "Normalizer") and maker.op_type in _HEADS + _LINEAR

    def _copied(
        self, name: str, node: onnx.NodeProto, inputs: Sequence[str], attributes: Sequence[onnx.AttributeProto]
    ) -> str:
        """The name of that output in a changed copy of the node. The node stays, as others may read it."""
        outputs = [f"{output} (for the logits of {name})" for output in node.output]
        self.graph.node.add(
            op_type=node.op_type, domain=node.domain, input=inputs, output=outputs, attribute=attributes
        )
        return outputs[list(node.output).index(name)]
