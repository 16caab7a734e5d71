import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given

import exactcomp as ec
from tests.examples import examples
from tests.formats.graphs import Graph, graphs, run

DATA = Path(__file__).parent / "data" / "onnx"
PUBLIC = Path(__file__).parents[3] / "shared" / "cases" / "public"


@pytest.mark.parametrize("case", json.loads((DATA / "values.json").read_text()), ids=lambda case: case["file"])
def test_stored_models_give_their_values(case):
    F = ec.load(DATA / case["file"])
    assert F.evaluate(case["points"]).ravel() == pytest.approx(case["values"], rel=1e-6)
    if "sigmoid" not in case["file"]:
        assert [F(*point) for point in case["points"]] == list(map(Fraction, case["values"]))


def assert_agrees(path):
    F = ec.load(path)
    point = np.random.default_rng(0).normal(size=F.input_size).astype(np.float32)
    expected = np.concatenate([output.ravel() for output in run(onnx.load(path), point)])
    assert F.evaluate([point])[0] == pytest.approx(expected, abs=2e-5 * max(1, float(np.abs(expected).max())))
    return F


@pytest.mark.parametrize("path", sorted(PUBLIC.glob("*.onnx")), ids=lambda path: path.name)
def test_published_models_agree_with_onnxruntime(path):
    assert_agrees(path)


@examples(3)
@given(drawn=graphs() | graphs(constant=True))
def test_random_graphs_agree_with_onnxruntime(tmp_path_factory, drawn):
    graph, outputs = drawn
    assert_agrees(graph.save(tmp_path_factory.getbasetemp(), *outputs))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_weights_are_exact_and_a_layer_is_one_factor(tmp_path, dtype):
    rng = np.random.default_rng(1)
    layers = [(rng.normal(size=(m, n)).astype(dtype), rng.normal(size=m).astype(dtype)) for m, n in [(4, 3), (2, 4)]]
    g = Graph(["batch", 3], dtype=dtype)
    hidden = g.add("Relu", g.add("Add", g.add("MatMul", "x0", layers[0][0].T), layers[0][1]))
    model = g.model(g.add("Gemm", hidden, *layers[1], transB=1))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    F, N = ec.load(tmp_path / "m.onnx"), ec.network(layers)
    assert F("1/3", "-2/7", 5) == N("1/3", "-2/7", 5)
    assert (len(F.layered()), ec.complexity(F), F.notes) == (2, ec.complexity(N), ())
    (tmp_path / "m.data").unlink()
    with pytest.raises(ec.InputError, match=r"m\.data"):
        ec.load(tmp_path / "m.onnx")


def test_folding_does_not_round(tmp_path):
    g = Graph([1], dtype=np.float64)
    y = g.add("Div", g.add("Add", g.add("Add", g.add("Mul", g.add("Mul", "x0", 0.1), 0.7), 1e-30), 1.0), 3.0)
    F = ec.load(g.save(tmp_path, g.add("Add", y, "x0")))
    assert F(1) == (Fraction(0.1) * Fraction(0.7) + Fraction(1e-30) + 1) / 3 + 1


@pytest.mark.parametrize(("variance", "is_noted"), [(2.0, True), (9.0, False)])
def test_batch_normalisation_says_when_it_rounds(tmp_path, variance, is_noted):
    g = Graph([1, 1])
    F = ec.load(g.save(tmp_path, g.add("BatchNormalization", "x0", [1.0], [0.0], [1.0], [variance], epsilon=0.0)))
    assert bool(F.notes) == is_noted
    assert F(2) == (pytest.approx(2**-0.5) if is_noted else Fraction(1, 3))


@pytest.mark.parametrize(("variance", "is_noted"), [(2.0, True), (9.0, False)])
def test_a_root_of_constants_is_a_weight(tmp_path, variance, is_noted):
    g = Graph([1])
    F = ec.load(g.save(tmp_path, g.add("Div", "x0", g.add("Sqrt", g.add("ReduceMax", [variance, 1.0])))))
    assert bool(F.notes) == is_noted
    assert ec.lipschitz(F, (0, 1)).value == (pytest.approx(2**-0.5) if is_noted else Fraction(1, 3))


def test_constant_integers_stay_integers(tmp_path):
    g = Graph([3])
    third = g.add("Div", g.add("ReduceSum", [-3, -8]), [3])
    end = g.add("Sub", g.add("Min", [2**63 - 1], [2**63 - 2]), [2**63 - 4])
    y = g.add("Mul", g.add("Slice", "x0", [0], end), g.add("Cast", third, to=g.kind))
    assert list(ec.load(g.save(tmp_path, y))(1, 2, 3)) == [-3, -6] == run(g.model(y), [1, 2, 3])[0].tolist()


def test_defaults_are_the_32_bit_ones_of_the_specification(tmp_path):
    g = Graph([1])
    assert ec.load(g.save(tmp_path, g.add("LeakyRelu", "x0")))(-1) == -Fraction(float(np.float32(0.01)))


def test_broadcasting_before_opset_7(tmp_path):
    g = Graph([1, 2, 2], opset=6)
    y = g.add("PRelu", g.add("Add", "x0", [-1.0, -2.0], broadcast=1, axis=1), [2.0, 4.0])
    assert ec.load(g.save(tmp_path, y))(0, 0, 0, 3) == (-2, -2, -8, 1)


def test_what_ceil_mode_adds_is_not_padding(tmp_path):
    """count_include_pad counts what `pads` adds. The last window reads 6, and then passes the end."""
    g = Graph([1, 1, 6], opset=19)
    options = {"strides": [3], "dilations": [2], "pads": [1, 0], "ceil_mode": 1, "count_include_pad": 1}
    y = g.add("AveragePool", "x0", kernel_shape=[2], **options)
    point = [1, 2, 3, 4, 5, 6]
    assert list(ec.load(g.save(tmp_path, y))(*point)) == [1, 4, 6] == run(g.model(y), point)[0].ravel().tolist()


@pytest.mark.parametrize("seed", range(8))
def test_pooling_over_regions(tmp_path, seed):
    rng = np.random.default_rng(seed)
    g = Graph([2, 2, 5, 6])
    regions = np.column_stack([rng.integers(2, size=4), rng.integers(-3, 15, size=(4, 4))]).astype(float)
    shape = rng.integers(1, 5, size=2).tolist()
    assert_agrees(g.save(tmp_path, g.add("MaxRoiPool", "x0", regions, pooled_shape=shape, spatial_scale=0.5)))


def test_casts_to_float16(tmp_path):
    g = Graph([1])
    x, third = (g.add("Cast", value, to=onnx.TensorProto.FLOAT16) for value in ("x0", g.add("Div", 1.0, 3.0)))
    F = ec.load(g.save(tmp_path, g.add("Mul", x, third)))
    assert F("1/7") == Fraction(float(np.float16(1 / 3))) / 7
    assert "float16" in F.notes[-1]


def test_clip_between_variables(tmp_path):
    g = Graph([3], [], [])
    assert ec.load(g.save(tmp_path, g.add("Clip", "x0", "x1", "x2")))(-5, 1, 5, 0, 2) == (0, 1, 2)


@pytest.mark.parametrize(
    "after",
    [
        lambda g, z: g.add("Relu", g.add("Div", z, 3.0)),
        lambda g, z: g.add("HardSigmoid", z),
        lambda g, z: g.add("Mul", z, np.linspace(0.1, 1, 30)),
        lambda g, z: g.add("Add", z, "x0"),
        lambda g, z: g.add("Concat", z, g.add("Div", "x0", 3.0), axis=1),
        lambda g, z: g.add("ReduceMean", z),
    ],
)
def test_a_large_layer_stays_in_floats(tmp_path, monkeypatch, after):
    g, rng = Graph([1, 30], dtype=np.float64), np.random.default_rng(0)
    path = g.save(tmp_path, after(g, g.add("MatMul", "x0", rng.normal(size=(30, 30)))))
    folded = ec.load(path)
    monkeypatch.setattr("exactcomp.formats.onnx.dag_builder.MAX_FOLDED", 100)
    F, point = ec.load(path), rng.normal(size=30)
    assert F(*point) == folded(*point)
    assert sum(len(n.factor.map.weights) for n in F.dag.nodes if n.factor.map.weights.dtype == object) <= 60


def test_external_data_must_lie_beside_the_model(tmp_path):
    g = Graph([1])
    model = g.model(g.add("Mul", "x0", [2.0]))
    (weights,) = model.graph.initializer
    (tmp_path / "w.bin").write_bytes(weights.raw_data)
    (tmp_path / "inner").mkdir()
    for location in ("../w.bin", str(tmp_path / "w.bin")):
        weights.raw_data = b""
        onnx.external_data_helper.set_external_data(weights, location)
        weights.ClearField("raw_data")
        (tmp_path / "inner" / "m.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(ec.InputError, match="cannot be read"):
            ec.load(tmp_path / "inner" / "m.onnx")


def test_unused_nodes_and_their_order_do_not_matter(tmp_path):
    g = Graph([2])
    g.add("Softmax", "x0")
    y = g.add("Reshape", g.add("Abs", "x0"), g.add("Shape", g.add("Relu", "x0")))
    g.nodes.reverse()
    F = ec.load(g.save(tmp_path, y))
    assert (F(-1, 2), len(F.layered())) == ((1, 2), 1)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g: g.add("Det", "x0"), "Det"),
        (lambda g: g.add("Relu", "x0", domain="mine"), "mine.Relu"),
        (lambda g: g.add("Add", "x0", [np.nan, 1]), "NaN"),
        (lambda g: g.add("MatMul", "x0", [[np.inf], [1]]), "infinite"),
        (lambda g: g.add("MatMul", "x0", np.ones((3, 3))), "do not fit"),
        (lambda g: g.add("Add", "x0", np.ones(3)), "Add node"),
        (lambda g: g.add("Div", "x0", 0.0), "divisor"),
        (lambda g: g.add("Cast", "x0", to=onnx.TensorProto.INT32), "int32"),
        (lambda g: g.add("Dropout", "x0", 0.5, True), "training"),
        (lambda g: g.add("Relu", "x0", slope=1), "slope"),
        (lambda g: g.add("Einsum", "x0", equation=1), "wrong type"),
        (lambda g: g.add("RandomNormalLike", [1.0]), "random"),
        (lambda g: g.add("Relu", "nothing"), "not defined"),
        (lambda g: g.add("Relu", g.add("Add", "x0", "v1.0")), "cyclic"),
        (lambda g: g.add("Pad", "x0", [0, -3, 0, 2]), "remove more"),
        (lambda g: g.add("Pad", "x0", [10**6] * 4), "limit"),
        (lambda g: g.add("Expand", "x0", [10**10, 2]), "limit"),
    ],
)
def test_refusals_name_the_cause(tmp_path, build, cause):
    g = Graph([1, 2])
    with pytest.raises(ec.Error, match=cause):
        ec.load(g.save(tmp_path, build(g)))


@pytest.mark.parametrize(("shape", "cause"), [([1, "width"], "no fixed size"), ([10**6, 10**6], "limit")])
def test_bad_input_shapes(tmp_path, shape, cause):
    g = Graph(shape)
    with pytest.raises(ec.Error, match=cause):
        ec.load(g.save(tmp_path, g.add("Relu", "x0")))


def test_every_truncation_is_refused(tmp_path):
    content = (DATA / "residual_add.onnx").read_bytes()
    for length in range(len(content)):
        (tmp_path / "cut.onnx").write_bytes(content[:length])
        with pytest.raises(ec.InputError):
            ec.load(tmp_path / "cut.onnx")
