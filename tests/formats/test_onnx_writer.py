import warnings
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given

import exactcomp as ec
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.factors import Layer
from tests.core.formulas.oracle import formulas, points
from tests.examples import examples
from tests.formats.graphs import OPTIONS
from tests.formats.samples import SAMPLES, network, side_by_side


def saved(F, path):
    with warnings.catch_warnings(action="ignore", category=ec.formats.RoundingWarning):
        return ec.save(F, path)


def in_onnxruntime(path, points):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, OPTIONS)
    return session.run(None, {"x": np.asarray(points, "f8" if "double" in session.get_inputs()[0].type else "f4")})[0]


@pytest.mark.parametrize("name", SAMPLES)
def test_exports_run_in_onnxruntime(tmp_path, name):
    F = SAMPLES[name]()
    saved(F, tmp_path / "f.onnx")
    points = np.random.default_rng(0).choice([-2, -1, -0.375, 0.125, 0.5, 0.75, 1, 3], (40, F.input_size))
    assert in_onnxruntime(tmp_path / "f.onnx", points) == pytest.approx(F.evaluate(points), rel=1e-5, abs=1e-5)
    assert ec.load(tmp_path / "f.onnx").evaluate(points) == pytest.approx(F.evaluate(points))


@examples(1 / 2)
@given(case=formulas("x") | formulas("xy"), points=points)
def test_an_export_without_notes_is_the_same_function(tmp_path_factory, case, points):
    path = tmp_path_factory.getbasetemp() / "formula.onnx"
    if not saved(ec.factor(case.text, inputs=["x", "y"]), path):
        loaded = ec.load(path)
        assert [loaded(point["x"], point["y"]) for point in points] == [case.at(point) for point in points]


def test_a_network_comes_back_as_it_was(tmp_path):
    N = network(3, 5, 4, 2)
    assert ec.save(N, tmp_path / "n.onnx") == ()
    assert [node.op_type for node in onnx.load(tmp_path / "n.onnx").graph.node] == ["Gemm", "Relu"] * 2 + ["Gemm"]
    assert ec.load(tmp_path / "n.onnx")("1/3", 1, -2) == N("1/3", 1, -2)


def test_rounding_is_told_and_stays_with_the_file(tmp_path):
    with pytest.warns(ec.formats.RoundingWarning, match="1 weight"):
        notes = ec.save(ec.affine([["1/3", 0.1]]), tmp_path / "third.onnx")
    loaded = ec.load(tmp_path / "third.onnx")
    assert loaded.notes == notes
    assert (loaded(1, 0), loaded(0, 1)) == (Fraction(1 / 3), Fraction(0.1))


def test_a_missing_branch_is_told(tmp_path):
    with pytest.warns(ec.formats.RoundingWarning, match="no branch"):
        ec.save(ec.factor("Piecewise((x, x > 0))"), tmp_path / "half.onnx")


def test_far_knots_cost_no_precision(tmp_path):
    ec.save(ec.factor("clip(x, -2^100, 2^100)"), tmp_path / "wide.onnx")
    assert in_onnxruntime(tmp_path / "wide.onnx", [[0.25]]) == 0.25


def test_a_part_is_written_once_and_a_sparse_map_stays_sparse(tmp_path):
    size = 5000
    diagonal = AffineMap(size, np.arange(size + 1), np.arange(size), np.arange(1.0, size + 1), np.zeros(size))
    F = ec.Composition.from_factors([Layer(diagonal)]) @ side_by_side(network(2, 50, 50, 1).dag, size - 1, 3)
    ec.save(F, tmp_path / "many.onnx")
    assert (tmp_path / "many.onnx").stat().st_size < 50 * size
    point = [[0.5, -1, 2]]
    assert in_onnxruntime(tmp_path / "many.onnx", point) == pytest.approx(F.evaluate(point), rel=1e-3)
