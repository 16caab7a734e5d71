"""ONNX models for tests: written by hand, or drawn by Hypothesis one operator at a time."""

import math

import numpy as np
import onnx
import onnxruntime
from hypothesis import strategies as st
from onnx import helper, numpy_helper

OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4


def run(model, point):
    """onnxruntime's outputs for a flat input."""
    session = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS)
    feed, rest = {}, np.ravel(point)
    for entry in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in entry.shape]
        kind = np.float64 if "double" in entry.type else np.float32
        feed[entry.name], rest = rest[: math.prod(shape)].reshape(shape).astype(kind), rest[math.prod(shape) :]
    return session.run(None, feed)


class Graph:
    """Inputs of a node are names, None, or constants."""

    def __init__(self, *shapes, opset=13, dtype=np.float32):
        self.opset, self.dtype, self.nodes, self.constants = opset, dtype, [], []
        self.kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs = [helper.make_tensor_value_info(f"x{i}", self.kind, shape) for i, shape in enumerate(shapes)]
        self.size = sum(math.prod(size if isinstance(size, int) else 1 for size in shape) for shape in shapes)

    def _name(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, kind, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}.{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(kind, [self._name(value) for value in inputs], names, **attributes))
        return names[-1]

    def moved(self, since, kind, x, **settings):
        """A node whose settings are attributes before opset `since`, and inputs from then on."""
        return self.add(kind, x, **settings) if self.opset < since else self.add(kind, x, *settings.values())

    def model(self, *outputs):
        described = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, described, self.constants)
        opsets = [
            helper.make_opsetid("", self.opset),
            *[helper.make_opsetid(n.domain, 1) for n in self.nodes if n.domain][:1],
        ]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def save(self, folder, *outputs):
        onnx.save(self.model(*outputs), folder / "model.onnx")
        return folder / "model.onnx"


def _entrywise(g, x, shape, rng):
    def constant():
        return rng.normal(size=[size if rng.random() < 0.6 else 1 for size in shape[rng.integers(len(shape) + 1) :]])

    def other():
        return constant() if rng.random() < 0.5 else g.add("Abs", g.add("Add", x, constant()))

    def clip():
        bounds = dict(zip(["min", "max"], sorted(rng.normal(size=2)), strict=True))
        if g.opset < 11:
            return g.add("Clip", x, **{end: bound for end, bound in bounds.items() if rng.random() < 0.7})
        return g.add("Clip", x, *(bound if rng.random() < 0.7 else None for bound in bounds.values()))

    def truth():
        left, right = (g.add("Cast", g.add("Less", x, constant()), to=onnx.TensorProto.BOOL) for _ in range(2))
        return g.add(rng.choice(["And", "Or", "Xor"]), left, g.add("Not", right))

    def slope():
        return {"alpha": rng.normal()} if rng.random() < 0.5 else {}

    return rng.choice(
        [
            lambda: g.add(rng.choice(["Relu", "Abs", "Neg", "Identity", "Dropout", "Sigmoid", "Tanh"]), x),
            lambda: g.add(rng.choice(["Add", "Sub", "Mul"]), *[x, other()][:: rng.choice([1, -1])]),
            lambda: g.add(rng.choice(["Sum", "Min", "Max"]), x, *(other() for _ in range(rng.integers(4)))),
            lambda: g.add("Div", x, 1 + constant() ** 2),
            lambda: g.add("Add", x, g.add("Div", g.add("Mul", constant(), constant()), 3.0)),
            lambda: g.add(rng.choice(["LeakyRelu", "HardSigmoid"]), x, **slope()),
            lambda: g.add("PRelu", x, constant()),
            lambda: g.add("Cast", g.add("Cast", x, to=onnx.TensorProto.DOUBLE), to=g.kind),
            lambda: g.add("Where", g.add(rng.choice(["Less", "Greater"]), x, constant()), other(), x),
            lambda: g.add("Where", truth(), g.add("Ceil", x), x),
            lambda: g.add("Mul", x, g.add(rng.choice(["Sqrt", "Reciprocal", "Log"]), 1 + constant() ** 2)),
            clip,
        ]
    )()


def _layout(g, x, shape, rng):
    rank = len(shape)
    axis = int(rng.integers(-rank if g.opset >= 11 else 0, rank))
    size = shape[axis]

    def sliced():
        start, end = sorted(rng.choice(size + 1, 2, replace=False).tolist())
        if g.opset >= 10 and rng.random() < 0.5:
            return g.add("Slice", x, [end + 5], [-(2**62)], [axis], [-int(rng.integers(1, 3))])
        return g.moved(10, "Slice", x, starts=[start - size], ends=[end], axes=[axis])

    def split():
        if size < 2 or g.opset >= 18:
            return g.add(
                "Split", x, outputs=min(size, 2), axis=axis, **{"num_outputs": min(size, 2)} if g.opset >= 18 else {}
            )
        sizes = [1, size - 1]
        return (
            g.add("Split", x, outputs=2, axis=axis, split=sizes)
            if g.opset < 13
            else g.add("Split", x, sizes, outputs=2, axis=axis)
        )

    def padded():
        mode = rng.choice(["constant", "edge", "reflect", "wrap"][: 3 + (g.opset >= 19)])
        pads = [int(rng.integers(min(length, 2))) for length in shape * 2]
        if mode == "constant" and size > 1:
            pads[axis % rank] = -1
        value = rng.choice([0.0, 1.5])
        return (
            g.add("Pad", x, mode=mode, pads=pads, value=value)
            if g.opset < 11
            else g.add("Pad", x, pads, value, mode=mode)
        )

    def viewed():
        first = g.moved(13, "Unsqueeze", g.add("Gather", g.add("Shape", x), 0), axes=[0])
        return g.add("Reshape", x, g.add("Concat", g.add("Div", g.add("Mul", first, 3), 3), [-1], axis=0))

    return rng.choice(
        [
            lambda: g.add("Flatten", x, axis=axis),
            lambda: g.add("Reshape", x, rng.choice(3) * [1] + [-1] if rng.random() < 0.5 else [0, 1, -1]),
            lambda: g.add("Transpose", x, **{"perm": rng.permutation(rank).tolist()} if rng.random() < 0.7 else {}),
            lambda: g.moved(13, "Squeeze", g.moved(13, "Unsqueeze", x, axes=[0, 2]), axes=[2]),
            lambda: g.add("Concat", x, rng.normal(size=shape), g.add("Relu", x), axis=axis),
            lambda: g.add("Gather", x, rng.integers(-size, size, size=3), axis=axis),
            lambda: g.moved(18, "Reduce" + rng.choice(["Mean", "Max", "Min", "L1", "L2"]), x, axes=[axis]),
            lambda: g.add("Tile", x, rng.integers(1, 3, size=rank)),
            *(sliced, split, padded, viewed),
        ]
    )()


def _matrix(g, x, shape, rng):
    def gemm():
        flat, (rows, columns) = g.add("Flatten", x), (shape[0], math.prod(shape[1:]))
        a, b = rng.integers(2, size=2).tolist()
        options = {"transA": a, "transB": b, "alpha": rng.choice([1.0, 0.3]), "beta": rng.choice([1.0, -0.7])}
        if rng.random() < 0.3:
            return g.add(
                "Gemm",
                rng.normal(size=(3, columns if b else rows)[:: -1 if a else 1]),
                flat,
                [[1.0], [2], [3]],
                **options,
            )
        bias = [rng.normal(size=3)] if g.opset < 11 or rng.random() < 0.7 else []
        return g.add("Gemm", flat, rng.normal(size=(rows if a else columns, 3)[:: -1 if b else 1]), *bias, **options)

    def normalised():
        flat = x if len(shape) > 1 else g.add("Reshape", x, [1, -1])
        return g.add("BatchNormalization", flat, *rng.uniform(0.5, 2, (4, shape[min(1, len(shape) - 1)])))

    return rng.choice(
        [
            lambda: g.add("MatMul", x, rng.normal(size=[shape[-1], 3][: rng.integers(1 if len(shape) > 1 else 2, 3)])),
            lambda: g.add("MatMul", rng.normal(size=(2, shape[-min(2, len(shape))])), x),
            *(gemm, normalised),
        ]
    )()


def _window(g, x, shape, rng):
    if not 3 <= len(shape) <= 5:
        return _matrix(g, x, shape, rng)
    kind, sizes = rng.choice(["Conv", "ConvTranspose", "MaxPool", "AveragePool"]), shape[2:]
    kernel = [int(rng.integers(1, min(size, 3) + 1)) for size in sizes]
    options = {"kernel_shape": kernel, "strides": [int(rng.integers(1, k + 1)) for k in kernel]}
    if rng.random() < 0.3:
        options["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        options["pads"] = [int(rng.integers(k)) for k in kernel * 2]
        if g.opset >= {"MaxPool": 10, "AveragePool": 19}.get(kind, 1):
            options["dilations"] = [
                int(rng.integers(1, 3)) if 2 * k - 1 <= n else 1 for k, n in zip(kernel, sizes, strict=True)
            ]
        if "Pool" in kind and g.opset >= 19:
            options["ceil_mode"] = int(rng.integers(2))
    if kind == "ConvTranspose":
        if "pads" in options:
            options["pads"] = [int(rng.integers((k + 1) // 2)) for k in kernel * 2]
            options["output_padding"] = [int(rng.integers(stride)) for stride in options["strides"]]
        return g.add(kind, x, rng.normal(size=(shape[1], 2, *kernel)), group=int(rng.choice([1, shape[1]])), **options)
    if kind == "Conv":
        groups = int(rng.choice([1, shape[1]]))
        filters = rng.normal(size=(2 * groups, shape[1] // groups, *kernel))
        return g.add(kind, x, filters, *rng.normal(size=(rng.integers(2), 2 * groups)), group=groups, **options)
    return g.add(kind, x, **options, **{"count_include_pad": int(rng.integers(2))} if kind == "AveragePool" else {})


def _indexing(g, x, shape, rng):
    if g.opset < 18:
        return _layout(g, x, shape, rng)
    axis = int(rng.integers(-len(shape), len(shape)))
    size = shape[axis]
    letters = "abcdefghijklmnop"[: len(shape)]
    part = [int(rng.integers(1, length + 1)) for length in shape]
    tuples = np.stack(
        [rng.integers(-length, length, size=3) for length in shape[: rng.integers(1, len(shape) + 1)]], -1
    )
    reduction = rng.choice(["none", "add", "mul", "max", "min"])
    flags = {name: int(rng.integers(2)) for name in ("exclusive", "reverse")}

    def scattered():
        places = rng.integers(-size, size, size=part)
        updates = g.add("Abs", g.add("GatherElements", x, rng.integers(size, size=part), axis=axis))
        return g.add("ScatterElements", x, places, updates, axis=axis, reduction=reduction)

    def top():
        g.add("TopK", x, [part[axis]], axis=axis, largest=int(rng.integers(2)), outputs=2)
        return g.nodes[-1].output[0]

    def masked():
        mask = np.moveaxis(np.moveaxis(rng.random(shape), axis, -1) < np.arange(size) / size, -1, axis)
        hidden = g.add("Where", mask, -np.inf, x) if rng.random() < 0.5 else g.add("Add", x, np.where(mask, -np.inf, 0))
        return g.add("Softmax", hidden, axis=axis) if rng.random() < 0.5 else g.add("ReduceMax", hidden, [axis])

    return rng.choice(
        [
            lambda: g.add("GatherND", x, tuples),
            lambda: g.add(
                "ScatterND", x, tuples, g.add("Neg", g.add("GatherND", x, tuples[::-1])), reduction=reduction
            ),
            lambda: g.add("CumSum", x, axis, **flags),
            lambda: g.add("Einsum", x, rng.normal(size=(shape[-1], 2)), equation="...y,yz->...z"),
            lambda: g.add("Einsum", x, rng.normal(size=size), x, equation=f"{letters},{letters[axis]},{letters}->a"),
            lambda: g.add("Einsum", x, equation=letters[::-1]),
            lambda: g.add("Compress", x, np.arange(size) % 2 == 0, axis=axis),
            lambda: g.add("OneHot", [0, 2], 3, g.add("Slice", g.add("Tile", g.add("Reshape", x, [-1]), [2]), [0], [2])),
            lambda: g.add(rng.choice(["ReduceProd", "ReduceSumSquare", "ReduceLogSumExp"]), x, [axis]),
            lambda: g.add("LayerNormalization", x, rng.normal(size=shape[axis:]), axis=axis, epsilon=0.1),
            *(scattered, top, masked),
        ]
    )()


def _activation(g, x, shape, rng):
    axis = int(rng.integers(len(shape)))
    return rng.choice(
        [
            lambda: g.add(rng.choice(["Softmax", "LogSoftmax"]), x, axis=axis),
            lambda: g.add(rng.choice(["Elu", "Selu", "Softplus", "Softsign", "Asinh"]), x),
            lambda: g.add("Shrink", x, lambd=0.3, bias=rng.normal()),
            lambda: g.add("LpNormalization", g.add("Exp", g.add("Tanh", x)), axis=axis, p=int(rng.integers(1, 3))),
        ]
    )()


@st.composite
def graphs(draw, *, constant=False):
    """A graph and the names of its outputs. The shape of each tensor is the one that onnxruntime gives it.

    With `constant`, the graph computes on stored tensors, and ignores its inputs.
    """
    shapes = st.lists(st.integers(1, 5), min_size=1, max_size=4)
    shapes = draw(st.lists(shapes | st.just([1, 2, 5, 4]), min_size=1, max_size=2))
    g = Graph(*shapes, opset=draw(st.sampled_from([9, 10, 11, 13, 18, 19, 21])))
    known = [(entry.name, tuple(shape)) for entry, shape in zip(g.inputs, shapes, strict=True)]
    if constant:
        known = [(g.add("Identity", np.random.default_rng(0).normal(size=shape)), shape) for _, shape in known]
    families = [_entrywise, _layout, _matrix, _window, _indexing, _activation]
    for family in draw(st.lists(st.sampled_from(families), min_size=1, max_size=5)):
        rng = np.random.default_rng(draw(st.integers(0, 2**32)))
        name = family(g, *known[-1 if rng.random() < 0.8 else 0], rng)
        known.append((name, run(g.model(name), np.zeros(g.size))[0].shape))
    return g, [name for name, _ in known[len(shapes) :]][-draw(st.integers(1, 2)) :]
