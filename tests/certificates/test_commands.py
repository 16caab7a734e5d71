"""`exactcomp lipschitz` and `exactcomp verify`."""

import json
import signal
from pathlib import Path

import pytest
import sympy
from click.testing import CliRunner

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.cli import main
from exactcomp.core.budget import Budget

IRIS = Path(__file__).parents[2] / "benchmarks" / "networks" / "iris-4-16-16-3.onnx"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_trained_network_is_certified():
    found = json.loads(run("lipschitz", IRIS, "--box", 0, 1, "--certificate", "proof.json", "--json").stdout)
    assert found["is_exact"]
    assert float(sympy.Rational(found["lower"])) == pytest.approx(43.826628196, abs=1e-8)  # as a MILP solver finds it
    verified = run("verify", IRIS, "proof.json")
    assert verified.exit_code == 0
    assert found["lower"] in verified.stdout


def test_exit_status_of_verify():
    assert run("lipschitz", "-Abs(x - y)", "--box", -1, 1, "--norm", 2, "--certificate", "proof.json").exit_code == 0
    assert json.loads(run("verify", "-Abs(x - y)", "proof.json", "--json").stdout)["upper"] == "sqrt(2)"
    rejected = run("verify", "2*Abs(x - y)", "proof.json")
    assert (rejected.exit_code, rejected.stdout[:8]) == (1, "rejected")
    Path("broken.json").write_text("{")
    assert [run("verify", "x + y", name).exit_code for name in ("broken.json", "missing.json")] == [2, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["x*y", "--certificate", "proof.json"], "piecewise-linear"),
        (["x", "--certificate", "nowhere/proof.json"], "folder"),
        (["f.json", "--certificate", "f.json"], "own file"),
        (["x", "--norm", 3], "norm"),
        (["x", "--time-limit", "soon"], "time_limit"),
    ],
)
def test_refusals(options, cause):
    ec.save(ec.factor("Abs(x)"), "f.json")
    result = run("lipschitz", *options, "--box", 0, 1)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not Path("proof.json").exists()


def test_a_witness_of_any_length_is_printed():
    assert "0" * 5000 in run("lipschitz", "Abs(x + y)", "--box", 0, "1e-5000").stdout


def test_ctrl_c_gives_bounds(monkeypatch):
    ec.save(ec.network(random_network([20, 40, 40, 1], seed=0)), "hard.json")
    monkeypatch.setattr(Budget, "report", lambda *_: signal.raise_signal(signal.SIGINT))
    found = json.loads(run("lipschitz", "hard.json", "--box", -1, 1, "--json").stdout)
    assert 0 < sympy.Rational(found["lower"]) < sympy.Rational(found["upper"])
