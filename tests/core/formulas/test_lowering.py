import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Lookup, Product, Smooth
from tests.core.formulas.oracle import Uncovered, formulas, partial_formulas, points

x, y = sympy.symbols("x y")


def steps_of(F, kind):
    return [step for step in F.program.steps if isinstance(step, kind)]


@given(formulas("x") | formulas("xy"), points)
def test_values_are_those_of_the_plain_evaluator(case, points):
    F = ec.factor(case.text, inputs=["x", "y"])
    printed = ec.factor(str(F.to_sympy()), inputs=["x", "y"])
    for point in points:
        assert F(point["x"], point["y"]) == printed(point["x"], point["y"]) == case.at(point)


@given(formulas("xy"), points)
def test_substitution_and_pickling_keep_the_function(case, points):
    F = ec.factor(case.text, inputs=["x", "y"])
    swapped = ec.factor((F @ ec.factor(["y", "x"])).to_sympy(), inputs=["x", "y"])
    copy = pickle.loads(pickle.dumps(F))
    assert copy.to_sympy() == F.to_sympy()
    for point in points:
        assert swapped(point["y"], point["x"]) == copy(point["x"], point["y"]) == case.at(point)


@given(st.sampled_from(["x", "xy"]).flatmap(partial_formulas), points)
def test_a_missing_branch_is_an_error_exactly_where_it_is_needed(case, points):
    F = ec.factor(case.text, inputs=["x", "y"])
    for point in points:
        at = [point["x"], point["y"]]
        try:
            expected = case.at(point)
        except Uncovered:
            with pytest.raises(ec.InputError, match="no branch"):
                F(*at)
            with pytest.raises(ec.InputError, match="no branch"):
                F.evaluate([at])
        else:
            assert F(*at) == expected
            assert F.evaluate([at])[0, 0] == pytest.approx(float(expected))


@pytest.mark.parametrize(
    "text", ["Min(2*x, 2 - 2*x)", "1 - Abs(2*x - 1)", "Piecewise((2*x, x < 1/2), (2 - 2*x, x >= 1/2))"]
)
def test_every_spelling_of_the_tent_is_one_lookup(text):
    program = ec.factor(text).program
    (step,) = program.steps
    assert step.table.lists == ([0.5], [2, -2], [0, 2], [1])
    assert not program.holes


@pytest.mark.parametrize(
    ("text", "at_three"),
    [
        ("x*(x + 1) - x**2", 3),
        ("Abs((x + 1)**2 - x**2) + Max(x, 0)", 10),
        ("(x - 1)*(x + 1) - x**2 + Abs(x)", 2),
        ("x*Abs(x) - x*Max(x, -x)", 0),
        ("Piecewise((x, x < 1), (2, x >= 1), (sin(x*x), True))", 2),
        ("x/Piecewise((2, x < 0), (4, True))", Fraction(3, 4)),
        ("sqrt(x^2)", 3),
    ],
)
def test_what_cancels_leaves_no_step(text, at_three):
    F = ec.factor(text)
    assert not steps_of(F, Product | Smooth)
    assert F(3) == at_three


def test_a_term_of_every_branch_passes_through_no_product():
    F = ec.factor("Piecewise((s - g/2, g < 1/2), (s - (1 - g)/2, True))")
    assert not steps_of(F, Product)
    assert (F("1/4", 1), F("7/8", 1)) == (Fraction(7, 8), Fraction(15, 16))


@pytest.mark.parametrize(
    ("cases", "kinks"),
    [
        ("x if x > y else y", "max(x, y)"),
        ("Piecewise((y, x < y), (x, x <= y + 1), (y + 1, x > y + 1))", "clip(x, y, y + 1)"),
        ("Piecewise((x + 2y, 2x >= y), (3x + y, True))", "min(x + 2y, 3x + y)"),
        ("(x + y if y > 0 else x) if x > 0 else (y if y > 0 else 0)", "relu(x) + relu(y)"),
    ],
)
def test_cases_that_meet_along_one_direction_are_kinks(cases, kinks):
    F = ec.factor(cases)
    assert not steps_of(F, Product)
    assert all(step.table.is_continuous for step in steps_of(F, Lookup))
    assert ec.identical(F, ec.factor(kinks), (-3, 3))


def test_an_undefined_value_outside_its_branch_does_no_harm():
    F = ec.factor("Piecewise((0, x < -5), (log(x), (log(x) < 1) & (x > 0)), (1/x, x > 0), (7, True))")
    assert [F(at) for at in (-6, -1, 0, 1, 4)] == [0, 7, 7, 0, Fraction(1, 4)]
    assert F.evaluate([-6, -1, 0, 1, 4]).ravel().tolist() == [0, 7, 7, 0, 0.25]


def test_long_formulas():
    order = np.random.default_rng(0).permutation(200).tolist()
    steps = ec.factor("Piecewise(" + ",".join(f"({k * k}, {k} <= x < {k + 1})" for k in order) + ")")
    assert len(steps_of(steps, Lookup)) == 2  # the values and the hole
    assert steps("299/2") == 149**2
    tangents = ec.factor("Max(" + ",".join(f"{2 * k}x - {k * k}" for k in range(600)) + ")")
    assert tangents(433) == 433**2


def test_a_shared_subexpression_is_lowered_once():
    expression = x
    for _ in range(60):
        expression = sympy.Add(expression, sympy.Abs(expression, evaluate=False), evaluate=False)
    assert Formula((expression,), (x,)).exact([ONE]) == [2**60]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (x / 0, "zoo"),
        (x + sympy.I, "I"),
        (x + sympy.oo, "oo"),
        (sympy.gamma(x), "gamma"),
        (sympy.Function("sin")(x), "sin"),
        (sympy.Piecewise((1, y), (0, True)), "comparison"),
        ((-2) ** x, "not a real number"),
        (x**1001, "limit"),
        (sympy.Heaviside(x, y), "Heaviside"),
        ("1/(Abs(x) - Max(x, -x))", "divides by zero"),
        ("(((x + 1)^999 + 1)^999 + 1)^999", "limit"),
    ],
)
def test_what_cannot_be_lowered_is_named(expression, cause):
    with pytest.raises(ec.Error, match=cause):
        ec.factor(expression)
