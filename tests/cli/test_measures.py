import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from exactcomp.cli import main


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_inner_takes_negative_numbers_and_formulas():
    result = run("inner", "-x", "Abs(x)", "--box", "-1/2", "2", "--json")
    assert json.loads(result.stdout)["inner"] == "-21/8"


def test_a_huge_rational_is_short_for_people_and_whole_in_json():
    arguments = ("inner", "x", "x", "--box", "0", "1e2000")
    table = run(*arguments).stdout
    assert "3.333333e+5999" in table
    assert max(map(len, table.splitlines())) <= 80
    assert json.loads(run(*arguments, "--json").stdout)["inner"] == f"1{'0' * 6000}/3"


def test_analyze():
    answers = json.loads(run("analyze", "Min(2*x, 2 - 2*x)", "--box", "0", "1", "--json").stdout)
    assert (answers["integral"], answers["pieces"]) == ("1/2", 2)
    assert answers["lipschitz"] == {"lower": "2", "upper": "2", "is_exact": True}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "Abs(x", "--box", "0", "1"], "Abs(x"),
        (["analyze", "x", "--box", "1", "0"], "reversed"),
        (["analyze", "x", "--box", "inf", "inf"], "no real number"),
        (["analyze", "x", "--box", "nan", "1"], "'nan'"),
        (["analyze", "x"], "--box"),
        (["analyze", "Piecewise((x, x < 1))", "--box", "0", "2"], "no branch"),
        (["analyze", "missing.onnx", "--box", "0", "1"], "missing.onnx"),
        (["inner", "x", "x + y", "--box", "0", "1"], "same sizes"),
        (["inner", "x", "\x1b[31m", "--box", "0", "1"], "x1b"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "\x1b" not in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "exactcomp", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "analyze" in result.stdout
    assert imported.isdisjoint({"numpy", "sympy", "numba", "matplotlib", "hypothesis"})


def test_an_inner_product_without_a_closed_form_is_shown_as_bounds():
    assert "within [0.8591409, 0.8591410]" in run("inner", "exp(x**2)", "x", "--box", "0", "1").stdout
