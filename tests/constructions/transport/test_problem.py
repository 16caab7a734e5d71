import json
from pathlib import Path

import numpy as np
import pytest
import sympy
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main
from exactcomp.plot.transport import draw_sizes

Problem = ec.transport.Problem
EXAMPLES = Path(__file__).parents[3] / "examples"


def test_data_go_by_name_or_by_position():
    problem = Problem(ec.affine([[1, 2, 3, 4]]), ec.interpolant([0, 1], [0, 5]), ec.factor("y2 - t*x"))
    assert problem.names == ("t", "x1", "y1", "y2")
    assert [datum(2, 1, 3, 7) for datum in (problem.field, problem.initial, problem.source)] == [41, 5, 5]
    assert Problem([1, "sqrt(2)*y3"], source=2).field(0, 0, 0, 0, 0, 1) == (1, sympy.sqrt(2))


def test_constants_are_close_upper_bounds():
    constants = Problem(["y1*sin(x1)/2 + y2*cos(x1 + 3*t)/2"], horizon=2).constants()
    assert constants.speed == constants.space_lipschitz == 1
    assert (constants.lipschitz, constants.time_lipschitz) == (2, sympy.Rational(3, 2))
    ((low, high),) = Problem(["x1"], box=(0, 1)).constants().region
    assert -0.5 < low <= 0
    assert np.e <= high < 1.5 * np.e


def test_branches_that_meet_have_a_constant_for_each_group_of_inputs():
    constants = Problem(["Piecewise((y1*x1, x1 > 0), (sin(x1), True)) + sin(40*t)"], box=(-1, 20)).constants()
    assert 1 <= constants.space_lipschitz <= 1.5
    assert 40 <= constants.time_lipschitz <= 60


def test_a_field_that_jumps_in_time_keeps_its_constants_in_space():
    constants = Problem(["y1*sign(t - 1/3)*Max(-1, Min(1, x1))"]).constants()
    assert (constants.speed, constants.lipschitz, constants.time_lipschitz) == (1, 2, sympy.oo)


@pytest.mark.parametrize(
    ("field", "is_affine"), [("1 + y1*sin(x1) - y2*t*x1", True), ("y1*y2", False), ("Abs(y1)", False), ("x1", True)]
)
def test_affine_fields_are_recognised(field, is_affine):
    problem = Problem([field])
    assert problem.is_affine == is_affine == (ec.transport.paper_parameters(problem, 1).weights is not None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"field": []}, "field is empty"),
        ({"field": ["y1*x2"]}, "field uses the variable x2"),
        ({"field": ["z"]}, "field uses the variable 'z'"),
        ({"field": ["y0"]}, "field uses the variable 'y0'"),
        ({"field": ["1 +"]}, "in field"),
        ({"field": ["y1"], "initial": "t"}, "initial uses the variable t"),
        ({"field": ["y1"], "source": ["1", "2"]}, "source has 2 outputs"),
        ({"field": ["y1"], "source": ec.affine([[1]])}, "source has 1 input"),
        ({"field": ["y1"], "horizon": 0}, "horizon is 0"),
        ({"field": ["y1"], "box": [(0, 1), (0, 1)]}, "box has 2"),
        ({"field": ["y2"], "parameter_count": 1}, "at least 2"),
        ({"field": ["y99999999"]}, "the limit is"),
    ],
)
def test_bad_problems_are_refused(arguments, message):
    with pytest.raises(ec.Error, match=message):
        Problem(**arguments)


def run(*arguments):
    return CliRunner().invoke(main, ["transport", *map(str, arguments)])


@pytest.mark.parametrize("name", ["kinked", "eight_modes", "vortex"])
def test_the_examples(name):
    result = run(EXAMPLES / f"{name}.toml", "--eps", "0.05", "--points", 100, "--json")
    report = json.loads(result.stdout)
    assert 0 < report["error_seen"] <= sympy.Rational(report["error_bound"]) <= 0.05
    assert report["stored_weights"] < report["weights"]


def test_the_command_saves_and_plots(tmp_path):
    file = tmp_path / "problem.toml"
    file.write_bytes(b'\xef\xbb\xbffield = "y1*Abs(x1)"\r\nhorizon = 0.1\r\n')
    result = run(file, "--eps", "0.01", "--save", tmp_path / "z.json", "--plot", tmp_path / "z.svg")
    assert "characteristics of (t, x1, y1)" in result.stdout
    assert ec.transport.load(file).horizon * 10 == 1
    assert abs(ec.load(tmp_path / "z.json")("0.1", 1, 1) - np.exp(0.1)) <= 0.01
    assert "<svg" in (tmp_path / "z.svg").read_text()


def test_the_command_solves_a_problem_that_blows_up_only_forward_in_time(tmp_path):
    (tmp_path / "problem.toml").write_text('field = "x1**2"\ninitial = "x1"\nbox = [1, 2]')
    assert "solution of (t, x1)" in run(tmp_path / "problem.toml", "--eps", "0.1", "--points", 9).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'field = ["y1*Abs(x1)"]', "stored numbers"),
        (b"field = [", "not TOML"),
        (b"\xff\xfe", "not TOML in UTF-8"),
        (b"horizon = 1", "has no field"),
        (b'fields = ["y1"]', "has the key 'fields'"),
        (b'field = ["y1"]\nhorizon = inf', "horizon is"),
        (b"field = {a = 1}", "in field"),
    ],
)
def test_the_command_refuses_with_status_2(content, message, tmp_path):
    (tmp_path / "problem.toml").write_bytes(content)
    result = run(tmp_path / "problem.toml", "--eps", "1e-12")
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_plot_of_sizes_shows_each_network():
    problem, tolerances = Problem(["y1*sin(x1)"]), ["1/10", 0.01]
    networks = [ec.transport.characteristics(problem, eps) for eps in tolerances]
    lines = {line.get_label(): line for line in draw_sizes(problem, tolerances, networks).axes[0].lines}
    assert list(lines["built, written out"].get_ydata()) == [network.weights for network in networks]
