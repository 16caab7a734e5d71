import contextlib
import json
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, Eq, Max, Min, Mod, Piecewise, Rational, exp, floor, pi, sin, sqrt

import exactcomp as ec
from exactcomp.core.formulas.parser import parse
from tests.examples import examples

x, y = sympy.symbols("x y")
CASES = json.loads((Path(__file__).parents[2] / "data" / "formulas.json").read_text())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Min(2*x, 2 - 2*x)", Min(2 * x, 2 - 2 * x)),
        ("max(2x − 1, abs(y))", Max(2 * x - 1, Abs(y))),
        ("np.maximum(x, 0) + relu(y)", Max(0, x) + Max(0, y)),
        ("clip(x, -1, inf)", Max(-1, x)),
        ("max([x, y])", Max(x, y)),
        ("0.1x + 2.5e-1 + .5", x / 10 + Rational(3, 4)),
        ("-x^2 + 2^-1 + 2^3^2", -(x**2) + Rational(1025, 2)),
        ("x² − y⁻¹", x**2 - 1 / y),
        ("2(x + 1)", 2 * x + 2),
        ("x(1 - x)", x * (1 - x)),
        ("(x + 1)(y - 1)", (x + 1) * (y - 1)),
        ("2 π x sin(x)", 2 * pi * x * sin(x)),
        ("2|x| - ||y| - 1|", 2 * Abs(x) - Abs(Abs(y) - 1)),
        ("2x % 3 + x // 2", Mod(2 * x, 3) + floor(x / 2)),
        ("e^x + E", exp(x) + sympy.E),
        ("sigmoid(x)", 1 / (1 + exp(-x))),
        ("Rational(1, 3) * x / sqrt(2)", sqrt(2) * x / 6),
        ("Max(1, 2) * x + cos(pi) + log(8, 2)", 2 * x + 2),
        ("where((x > 0) ^ (x > 0), x, y)", y),
        ("½x + sin(2πy)", x / 2 + sin(2 * pi * y)),
        ("𝑥 + x — 1_000", 2 * x - 1000),
        ("np.e*x + S(1)/2", sympy.E * x + Rational(1, 2)),
        ("np.clip(x, 0, None) + F.relu(y)", Max(0, x) + Max(0, y)),
        ("max{x, y}^{2} + x_{1}", Max(x, y) ** 2 + sympy.Symbol("x_1")),
        ("x_+ - 2(y - 1)₊²", Max(0, x) - 2 * Max(0, y - 1) ** 2),
        ("x - ⌊x⌋ + 2⌈y⌉", x - floor(x) + 2 * sympy.ceiling(y)),
        ("|2|2|x| - 1| - 1|", Abs(2 * Abs(2 * Abs(x) - 1) - 1)),
        ("|x||y| + |x - 1|y", Abs(x) * Abs(y) + Abs(x - 1) * y),
        ("1 - (x > 0)", 1 - Piecewise((1, x > 0), (0, True))),
        ("Piecewise([(x, x ⩽ 1), (y, otherwise)])", Piecewise((x, x <= 1), (y, True))),
        ("1 if x == 2 else y", Piecewise((1, Eq(x, 2)), (y, True))),
        ("\ufeff x\u00a0+\r\n y ", x + y),
    ],
)
def test_typed_forms(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    "condition",
    ["0 < x <= 1", "0 < x ≤ 1", "x > 0 and x <= 1", "x > 0 & x <= 1", "not (x <= 0 or x > 1)", "~(x <= 0 | x > 1)"],
)
def test_conditions(condition):
    for text in (f"Piecewise((x, {condition}), (0, True))", f"x*({condition})", f"where({condition}, x, 0)"):
        F = ec.factor(text)
        assert [F(at) for at in (-1, "1/2", 1, 2)] == [0, Fraction(1, 2), 1, 0]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_formulas_have_sympys_values(case):
    F, reference = ec.factor(case["expr"]), sympy.sympify(case["expr"], rational=True)
    low, high = Rational(case["low"]), Rational(case["high"])
    for step in range(7):
        at = low + (high - low) * step / 6
        assert F(at) == reference.subs(x, at)


def test_inputs_settle_whether_letters_are_a_product():
    assert parse("2xy^2", names=["x", "y"]) == 2 * x * y**2
    assert parse("ax + b", names=["a", "b", "x"]) == parse("a*x + b")
    assert parse("xy + dt", names=["xy", "dt"]) == sympy.Symbol("xy") + sympy.Symbol("dt")


@pytest.mark.parametrize(
    "name", ["ax", "ab", "w1x1", "a_1x_1", "axy", "αx", "πkn", "sinx", "Sin2x", "xsinx", "pix", "sqrt2"]
)
def test_what_may_be_several_names_is_refused(name):
    with pytest.raises(ec.InputError, match="for a product or a function"):
        parse(f"{name} + c")


@pytest.mark.parametrize("name", ["eta", "xi", "mu1", "lo", "cost", "weight", "input1", "v_x", "höhe", "next", "prey"])
def test_words_are_variables(name):
    assert parse(f"{name} + t") == sympy.Symbol(name) + sympy.Symbol("t")


def test_an_unknown_sympy_function_is_named():
    with pytest.raises(ec.InputError, match="uses Sum"):
        ec.factor(sympy.Sum(x * y, (y, 1, 3)))


def test_inputs_may_have_the_names_of_constants():
    assert parse("E*I", names=["E", "I"]) == sympy.Symbol("E") * sympy.Symbol("I")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at its end"),
        ("max(x, 1", "expected \\)"),
        ("x +* 2", "character 4"),
        ("1/2x", "two ways"),
        ("e^2x", "two ways"),
        ("e^½x", "two ways"),
        ("x + y + xy", "product"),
        ("a*b + ab", "product"),
        ("e^x + e", "Euler"),
        ("x/e", "Euler"),
        ("max(x, 1,000)", "thousands"),
        ("x₁ + x_1", "one spelling"),
        ("fraction(x)", "rational constant"),
        ("Integer(2.5)", "whole constant"),
        ("math.remainder(x, 2)", "does not know"),
        ("tg(x)", "does not know"),
        ("eˣ", "power"),
        ("math.tau*x", "does not know"),
        ("max(x, None)", "undefined"),
        ("1½", "operator"),
        ("x^2_+", "operator"),
        ("|x|y|z|", "operator"),
        ("{x}", "expected a number"),
        ("\\frac{x}{2}", "LaTeX"),
        ("2 3", "operator"),
        ("1,5", "operator"),
        ("import math", "operator"),
        ("y = 2x", "right side"),
        ("sin x", "brackets"),
        ("rellu(x)", "did you mean relu"),
        ("abs(x, y)", "2 argument"),
        ("x < 1", "not a condition"),
        ("Piecewise(x, x < 1)", "a pair"),
        ("x[0]", "x1, x2"),
        ("x/0", "divides by zero"),
        ("x/(y - y)", "divides by zero"),
        ("x % 0", "divides by zero"),
        ("x*sqrt(-1)", "not a finite real"),
        ("log(0)", "not a finite real"),
        ("I*x", "real number"),
        ("oo*x", "infinite"),
        ("__import__('os').getcwd()", "no meaning"),
        ("x.real", "no meaning"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(ec.InputError, match=cause):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9**9*x",
        "x**1001",
        "1e999999999",
        "(2x)^1000^1000",
        "sqrt(2)^(10^9)",
        "floor(exp(exp(exp(10))))",
        "9e99999*" * 50 + "x",
        "(" * 20_000 + "x" + ")" * 20_000,
        "-" * 20_000 + "x",
        "|" * 20_000 + "x" + "|" * 20_000,
        "x" + " % 3" * 20_000,
        "floor(exp(99999))",
        "log(10^4999 + 7)",
        "x^" * 20_000 + "x",
        "x+" * 500_000 + "x",
    ],
    ids=lambda text: text[:20],
)
def test_past_a_limit(text):
    with pytest.raises(ec.LimitError, match="limit"):
        parse(text)


def test_at_the_limits():
    assert ec.factor("abs(2*" * 200 + "x" + " - 1)" * 200)("1/5") == Fraction(1, 5)
    assert ec.factor("1" + "0" * 9_999 + "*x")(1) == 10**9_999


WORDS = "x y 0 1 2.5 1e3 pi oo nan True + - * / ^ % // ( ) ( ) , , | < <= == & ~ if else ² [ ] { } ⌊ ⌋ _+ ½ None"
WORDS += " max( abs( sqrt( log( exp( floor( mod( Piecewise(( heaviside( clip( tan( asin( ITE("


@examples(8)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text(max_size=8))
def test_only_our_errors_come_out(text):
    with contextlib.suppress(ec.Error):
        assert isinstance(ec.factor(text), ec.Composition)
