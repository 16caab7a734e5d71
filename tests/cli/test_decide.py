"""`exactcomp decide`, and `exactcomp verify` on its certificates."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main

HEAD = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)\n"
BOX = "(assert (<= 0 X_0 1))(assert (<= 0 X_1 0.1))\n"
PROPERTIES = {
    "holds": BOX + "(assert (or (> Y_0 2.1) (< Y_0 -1)))",
    "weaker": BOX + "(assert (> Y_0 2.1))(assert (<= X_0 X_1))",
    "fails": BOX + "(assert (>= Y_0 2.05))",
    "on_a_third": BOX + "(assert (<= Y_0 0))",
    "boxes": "(assert (or (and (<= 0 X_0 1) (= X_1 0)) (and (>= X_0 0) (>= X_1 0) (<= (+ X_0 X_1) 1))))"
    "(assert (> Y_0 2))",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The network is |3a − 1| + b, in float32."""
    monkeypatch.chdir(tmp_path)
    layers = [([[3, 0], [-3, 0], [0, 1]], [-1, 1, 0]), ([[1, 1, 1]], [0])]
    ec.save(ec.network([tuple(map(np.float32, layer)) for layer in layers]), "n.onnx")
    for name, text in PROPERTIES.items():
        Path(f"{name}.vnnlib").write_text(HEAD + text)


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.mark.parametrize("name", ["holds", "boxes"])
def test_unsat_has_a_certificate_that_names_its_property(name):
    assert run(f"decide n.onnx {name}.vnnlib --certificate proof.json").stdout == "unsat\n"
    assert run(f"verify n.onnx proof.json --property {name}.vnnlib").stdout.startswith(f"verified: {name}.vnnlib holds")
    assert "y0 > 2" in run("verify n.onnx proof.json").stdout
    other = run("verify n.onnx proof.json --property fails.vnnlib")
    assert (other.exit_code, other.stdout) == (1, "rejected: it is about another property\n")


def test_a_certificate_covers_a_case_with_more_constraints_and_no_other_network():
    run("decide n.onnx holds.vnnlib --certificate proof.json")
    assert run("verify n.onnx proof.json --property weaker.vnnlib").exit_code == 0
    assert run("verify Abs(3*a-1)+1.000000000000000000001*b proof.json").exit_code == 1
    run("lipschitz n.onnx --box 0 1 --certificate proof.json")
    assert run("verify n.onnx proof.json --property holds.vnnlib").exit_code == 1


def test_a_counterexample_is_printed_as_floats_if_it_survives():
    result = run("decide n.onnx fails.vnnlib --certificate proof.json")
    first, *lines = result.stdout.splitlines()
    values = dict(line.strip(" ()").split() for line in lines)
    assert (first, list(values)) == ("sat", ["X_0", "X_1", "Y_0"])
    assert ec.load("n.onnx")(values["X_0"], values["X_1"]) >= ec.factor("x")("2.05")
    assert float(values["X_1"]) <= 0.1
    assert "survives rounding to float" in result.stderr
    assert not Path("proof.json").exists()


def test_a_counterexample_that_no_float_is():
    report = json.loads(run("decide n.onnx on_a_third.vnnlib --json").stdout)
    assert (report["result"], report["witness"], report["survives_rounding"]) == ("sat", ["1/3", "0"], False)


def test_a_condition_as_text():
    assert run("decide n.onnx y0<=3 --box 0 1 --certificate proof.json").stdout == "holds\n"
    assert "y0 > 3" in run("verify n.onnx proof.json").stdout
    assert run("decide n.onnx y0>0 --box 0 1").stdout == "fails\nx0 = 1/3\nx1 = 0\ny0 = 0\n"
    assert run("decide -Abs(t) -y0>0 --box 0 1 --where t>0").stdout == "holds\n"
    assert run("decide n.onnx fails.vnnlib --where x0<1/2").stdout == "unsat\n"
    assert run("decide n.onnx fails.vnnlib --where x0>1/2").stdout.startswith("sat\n((X_0 ")


def test_time_runs_out():
    assert run("decide n.onnx holds.vnnlib --time-limit 1e-9").stdout == "timeout\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_list_goes_on_past_a_bad_row(jobs):
    Path("list").mkdir()
    Path("list/p.vnnlib.gz").write_bytes(gzip.compress(Path("fails.vnnlib").read_bytes()))
    Path("list/all.csv").write_text(
        "onnx,vnnlib,timeout\n../n.onnx,../holds.vnnlib,60\n\nno.onnx,p.vnnlib,1\n../n.onnx, p.vnnlib\n"
    )
    result = run(f"decide --instances list/all.csv --jobs {jobs}")
    assert [row[2] for row in csv.reader(result.stdout.splitlines())] == ["unsat", "error", "sat"]
    assert result.exit_code == 2


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_list_on_a_dask_cluster():
    from distributed import LocalCluster

    Path("all.csv").write_text("n.onnx,holds.vnnlib\nno.onnx,holds.vnnlib\nn.onnx,on_a_third.vnnlib\n")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        result = run(f"decide --instances all.csv --json --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks == 3
    reports = json.loads(result.stdout)
    assert [report["result"] for report in reports] == ["unsat", "error", "sat"]
    assert reports[2]["witness"] == ["1/3", "0"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("decide n.onnx y0>0", "no box is given"),
        ("decide --instances all.csv --box 0 1", "takes no NETWORK, --box"),
        ("decide n.onnx", "expected NETWORK and PROPERTY"),
        ("decide holds.vnnlib n.onnx", "holds a property"),
        ("decide n.onnx n.onnx", "ends in .vnnlib"),
        ("decide n.onnx holds.vnnlib --certificate holds.vnnlib", "the property's own file"),
        ("decide --instances holds.vnnlib", "line 1"),
    ],
)
def test_misuse(command, message):
    result = run(command)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_forgotten_logits_option_is_named():
    Path("c.onnx").write_bytes(
        (Path(__file__).parents[1] / "formats/data/exports/sklearn_classifier.onnx").read_bytes()
    )
    N = ec.load("c.onnx", logits=True)
    inputs = "".join(f"(declare-const X_{i} Real)(assert (<= 0 X_{i} 0.01))" for i in range(N.input_size))
    outputs = "".join(f"(declare-const Y_{i} Real)" for i in range(N.output_size))
    Path("c.vnnlib").write_text(inputs + outputs + "(assert (> Y_0 1000))")
    assert "--logits leaves out" in run("decide c.onnx c.vnnlib --certificate proof.json").stderr
    assert run("decide c.onnx c.vnnlib --certificate proof.json --logits").stdout == "unsat\n"
    assert "give --logits" in run("verify c.onnx proof.json").stderr
    assert run("verify c.onnx proof.json --logits").exit_code == 0
