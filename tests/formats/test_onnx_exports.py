"""Models as exporters write them: classifiers, arithmetic on constants, masks, and the options of `ec.load`."""

import gzip
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper

import exactcomp as ec
from exactcomp.cli import main
from tests.formats.graphs import Graph, run

EXPORTS = Path(__file__).parent / "data" / "exports"
CLASSIFIER = EXPORTS / "sklearn_classifier.onnx"
POINT = [0.5, -1, 2, 0.25]


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("*.onnx")), ids=lambda path: path.stem)
def test_exports_agree_with_onnxruntime(path):
    F = ec.load(path)
    point = np.random.default_rng(0).normal(size=F.input_size).astype(np.float32)
    outputs = [np.array([*y[0].values()]) if isinstance(y, list) else y for y in run(onnx.load(path), point)]
    scores = [y.ravel() for y in outputs if y.dtype.kind == "f"]
    assert F.evaluate([point]).ravel() == pytest.approx(np.concatenate(scores), abs=1e-5)
    assert any("label" in note for note in F.notes) == (len(scores) < len(outputs))


@pytest.mark.parametrize("name", ["sklearn_classifier", "sklearn_logistic", "channels_last_softmax"])
def test_logits_are_exact_and_give_the_probabilities(name):
    F, logits = (ec.load(EXPORTS / f"{name}.onnx", logits=flag) for flag in (False, True))
    point = np.linspace(-1, 1, F.input_size)
    assert all(value.is_Rational for value in logits(*point))
    powers = np.exp(logits.evaluate([point]))
    assert powers / powers.sum() == pytest.approx(F.evaluate([point]))


def test_a_binary_classifier_has_one_logit():
    F, logit = (ec.load(EXPORTS / "sklearn_binary.onnx", logits=flag) for flag in (False, True))
    assert 1 / (1 + np.exp(-float(logit(*POINT)))) == pytest.approx(F.evaluate([POINT])[0, 1])


def test_logits_leave_an_inner_head_and_say_when_there_is_no_last_one(tmp_path):
    g = Graph([1, 2])
    inner = g.add("Sigmoid", "x0")
    doubled = g.add("Add", inner, inner)
    assert ec.load(g.save(tmp_path, g.add("Flatten", inner), doubled), logits=True)(0, 0) == (0, 0, 1, 1)
    assert "no Softmax" in ec.load(g.save(tmp_path, doubled), logits=True).notes[0]


def test_a_model_with_only_a_label_gives_its_scores(tmp_path):
    g = Graph([1, 2])
    F = ec.load(g.save(tmp_path, g.add("Gather", [7, 9], g.add("ArgMax", g.add("Abs", "x0"), axis=1))))
    assert F(-1, 2) == (1, 2)
    assert "label" in F.notes[0]


def test_thresholded_integers_are_labels(tmp_path):
    g = Graph([1, 2])
    labels = g.add("Cast", g.add("Binarizer", "x0", domain="ai.onnx.ml"), to=TensorProto.INT64)
    assert ec.load(g.save(tmp_path, labels, g.add("Neg", "x0")))(-1, 2) == (1, -2)


def test_outputs_picks_any_tensors(tmp_path):
    g = Graph([1])
    hidden = g.add("Abs", "x0")
    path = g.save(tmp_path, g.add("Det", hidden))
    assert ec.load(path, outputs=[hidden, "x0"])(-2) == (2, -2)
    for outputs, cause in [(["y"], "no tensor"), ([], "list of names"), ([1], "list of names")]:
        with pytest.raises(ec.InputError, match=cause):
            ec.load(path, outputs=outputs)
    with pytest.raises(ec.InputError, match="ONNX"):
        ec.load(EXPORTS.parent / "small.nnet", logits=True)


def test_the_command_line_has_the_options():
    expected = ec.lipschitz(ec.load(CLASSIFIER, logits=True), (0, 1)).value
    for options in (["--logits"], ["--outputs", "add_result1"]):
        assert (
            str(expected)
            in CliRunner().invoke(main, ["lipschitz", str(CLASSIFIER), "--box", "0", "1", *options]).output
        )


@pytest.mark.parametrize("suffix", [".onnx", ".json"])
def test_compressed_files(tmp_path, suffix):
    F = ec.load(CLASSIFIER, logits=True)
    path = tmp_path / f"model{suffix}.gz"
    ec.save(F, path)
    assert ec.load(path)(*POINT) == F(*POINT)
    for damaged in (path.read_bytes()[:-20], gzip.decompress(path.read_bytes())):
        path.write_bytes(damaged)
        with pytest.raises(ec.InputError, match="gzip"):
            ec.load(path)


def test_the_limit_is_on_the_unpacked_size(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(bytes(10**6)) * 101)
    with pytest.raises(ec.LimitError, match="unpacked"):
        ec.load(tmp_path / "table.csv.gz")


@pytest.mark.parametrize(
    ("constant", "value", "is_noted"),
    [
        (lambda g: g.add("Cast", g.add("Mul", 10.0, 0.7), to=TensorProto.INT64), 7, True),
        (lambda g: g.add("Sub", np.uint8(0), np.uint8(1)), 255, False),
        (lambda g: g.add("Mul", np.int32(2**16), np.int32(2**16 + 1)), 2**16, False),
        (lambda g: g.add("Div", -7, 2), -3, False),
        (lambda g: g.add("Add", 1e8, 1.0), 10**8, True),
        (lambda g: g.add("Equal", g.add("Mul", 10.0, 0.1), 1.0), 1, True),
        (lambda g: g.add("Min", g.add("Div", 1.0, 0.0), 2.0), 2, False),
        (lambda g: g.add("CastLike", np.int64(2**24 + 1), "x0"), 2**24, False),
        (
            lambda g: g.add("DequantizeLinear", np.int8(101), 0.1, np.int8(-2)),
            float(np.float32(103) * np.float32(0.1)),
            True,
        ),
    ],
)
def test_constants_fold_in_their_own_type(tmp_path, constant, value, is_noted):
    g = Graph([1], opset=18)
    y = g.add("Mul", "x0", g.add("Cast", constant(g), to=g.kind))
    F = ec.load(g.save(tmp_path, y))
    assert F(1) == Fraction(value) == run(g.model(y), [1])[0].item()
    assert bool(F.notes) == is_noted


@pytest.mark.parametrize("inputs", [["Dropout", "x0"], ["BatchNormalization", "x0", [1.0], [0.0], [0.0], [1.0]]])
def test_training_mode_before_opset_7(tmp_path, inputs):
    g = Graph([1, 1], opset=6)
    assert float(ec.load(g.save(tmp_path, g.add(*inputs, is_test=1)))(2)) == pytest.approx(2, rel=1e-4)
    for settings in ({}, {"is_test": 0}):
        with pytest.raises(ec.InputError, match="training"):
            ec.load(g.save(tmp_path, g.add(*inputs, **settings)))


def test_rounding_sends_halves_to_the_even_neighbour(tmp_path):
    g = Graph([1])
    F = ec.load(g.save(tmp_path, g.add("Round", "x0")))
    points = [Fraction(k, 4) for k in range(-14, 15)]
    assert [F(x) for x in points] == [round(x) for x in points]


@pytest.mark.parametrize("count", range(2, 11))
def test_top_k_sorts_every_list_of_zeros_and_ones(tmp_path, count):
    g = Graph([count])
    g.add("TopK", "x0", [count], outputs=2)
    lists = np.indices([2] * count).reshape(count, -1).T
    assert (ec.load(g.save(tmp_path, "v0.0")).evaluate(lists) == -np.sort(-lists)).all()


def test_the_weights_of_resize_are_exact(tmp_path):
    g = Graph([2])
    y = g.add("Resize", "x0", None, None, [4], mode="linear", coordinate_transformation_mode="align_corners")
    assert ec.load(g.save(tmp_path, y))(0, 1) == tuple(Fraction(k, 3) for k in range(4))


def test_infinite_entries_that_do_not_reach_the_output(tmp_path):
    g = Graph([2])
    padded = g.add("Pad", g.add("Mul", "x0", 3.0), [1, 0], -np.inf)
    outputs = [
        g.add("Relu", padded),
        g.add("Clip", g.add("Neg", padded), -1.0, 5.0),
        g.add("Min", g.add("Neg", padded), [7.0, np.inf, -9.0]),
        g.add("Max", "x0", -np.inf),
    ]
    assert ec.load(g.save(tmp_path, *outputs))(-1, 2) == (0, 0, 6, 5, 3, -1, 7, 3, -9, -1, 2)


@pytest.mark.parametrize(
    "after",
    [
        lambda g, padded: padded,
        lambda g, padded: g.add("ReduceSum", padded),
        lambda g, padded: g.add("MatMul", padded, [0.0, 1.0, 1.0]),
        lambda g, padded: g.add("Mul", padded, [0.0, 1.0, 1.0]),
        lambda g, padded: g.add("Relu", g.add("Sub", padded, padded)),
        lambda g, padded: g.add("Where", g.add("Less", padded, 1.0), padded, 0.0),
    ],
)
def test_infinite_entries_that_count_are_refused(tmp_path, after):
    g = Graph([2])
    with pytest.raises(ec.InputError, match="infinit"):
        ec.load(g.save(tmp_path, after(g, g.add("Pad", "x0", [1, 0], -np.inf))))


def test_integer_variables_are_moved_but_not_computed_with(tmp_path):
    g = Graph([2], opset=14)
    levels = g.add("QuantizeLinear", "x0", 0.5, np.uint8(3))
    assert ec.load(g.save(tmp_path, g.add("DequantizeLinear", levels, 0.5, np.uint8(3))))(-9, "5/4") == (
        -Fraction(3, 2),
        1,
    )
    with pytest.raises(ec.InputError, match="uint8"):
        ec.load(g.save(tmp_path, g.add("Add", levels, levels)))


def test_a_loop_is_written_out_up_to_a_limit(tmp_path, monkeypatch):
    names = [[onnx.ValueInfoProto(name=name) for name in side] for side in (["i", "go", "sum"], ["go", "next"])]
    body = helper.make_graph([helper.make_node("Add", ["sum", "x0"], ["next"])], "body", *names)
    g = Graph([1])
    assert ec.load(g.save(tmp_path, g.add("Loop", 4, True, "x0", body=body)))(3) == 15
    monkeypatch.setattr("exactcomp.formats.onnx.scope.MAX_NESTED_NODES", 100)
    with pytest.raises(ec.LimitError, match="loops"):
        ec.load(g.save(tmp_path, g.add("Loop", None, True, "x0", body=body)))
    with pytest.raises(ec.InputError, match="depends on the model"):
        ec.load(g.save(tmp_path, g.add("Loop", 4, g.add("Less", "x0", 0.0), "x0", body=body)))


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g.add("Range", 0, 10**12, 1),
        lambda g: g.add("Tile", "x0", [10**6, 10**6]),
        lambda g: g.add("Add", np.ones((10**5, 1)), np.ones(10**5)),
        lambda g: g.add("OneHot", [0], 10**12, [0.0, 1.0]),
        lambda g: g.add("Resize", "x0", None, None, [1, 10**12]),
        lambda g: g.add("CumSum", g.add("Tile", "x0", [1, 10**5]), 1),
    ],
)
def test_huge_results_are_refused_before_they_are_made(tmp_path, build):
    g = Graph([1, 2])
    with pytest.raises(ec.LimitError):
        ec.load(g.save(tmp_path, build(g)))
