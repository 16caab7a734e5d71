import pytest
import sympy
from click.testing import CliRunner
from sympy import Rational, pi, sqrt

import exactcomp as ec
from exactcomp.cli import main
from exactcomp.constructions.representations import distance
from exactcomp.constructions.transport.problem_file import load as load_problem

f = ec.factor
U = (0, 1)


@pytest.mark.parametrize(
    "measure", [ec.identical, ec.distinguish, ec.inner, distance, lambda F, G, box: ec.gram([F, F, G], box)]
)
@pytest.mark.parametrize(("left", "right"), [("x", "y"), ("Max(x1, x2)", "Max(x2, x3)")])
def test_different_variables_are_refused(measure, left, right):
    with pytest.raises(ec.InputError, match="different variables"):
        measure(f(left), f(right), U)


def test_functions_without_names_go_with_any():
    assert ec.inner(f("y"), ec.affine([[1]]), U) == Rational(1, 3)
    assert repr(f("Max(b, a)")) == "<Composition of 1 factor(s): (a, b) → 1>"


def test_sup_norm_wherever_there_is_a_maximum():
    tent = f("Min(2*x, 2 - 2*x)")
    square = f("x") - sum(ec.compose(*[tent] * k) / 4**k for k in range(1, 7))
    assert ec.norm(square - f("x**2"), U, "inf") == Rational(1, 4**7)
    assert ec.norm(f(["x", "x*(x - 5)", "1"]), U, "inf") == 4
    assert ec.norm(f("-pi*x*y"), (0, 2), "inf") == 4 * pi
    bounds = ec.norm(f("-sin(x)"), U, "inf")
    assert bounds.lower <= sympy.sin(1) <= bounds.upper < 0.8415


def test_held_inputs_in_divisors():
    assert ec.integrate(f("x/a"), [(2, 2), U]) == Rational(1, 4)
    assert ec.integrate(f("Abs(x/(a*a + 1) - 1/10)"), [(2, 2), U]) == Rational(1, 20)
    assert ec.count_pieces(f("Mod(x, a)"), [("1/3", "1/3"), U]) == 3
    assert ec.integrate(f("x*y/sqrt(a)"), [(2, 2), U, U]) == sqrt(2) / 8
    F = f("Min(x/a, (1 - x)/(1 - a))")
    bounds = ec.lipschitz(F, [("1/4", "1/4"), U])
    assert bounds == ec.verify(F, bounds.certificate) == 4
    with pytest.raises(ec.InputError):
        ec.integrate(f("x/a"), [(0, 0), U])


def test_irrational_coefficients():
    legendre = sqrt(3) * f("2*x - 1")
    assert ec.norm(1 + legendre, U) == sqrt(2)
    assert ec.integrate(f(["sqrt(2)*x + pi", "Max(-sqrt(2)*x, 0)"]), (-1, 1)) == (2 * pi, sqrt(2) / 2)
    assert ec.inner(f("sqrt(2)*x + Abs(y)"), f("pi*x + y"), U) == sympy.expand(
        sqrt(2) * pi / 3 + sqrt(2) / 4 + pi / 4 + Rational(1, 3)
    )
    assert ec.gram([1 + legendre, 1 - legendre], U) == 2 * sympy.eye(2)
    assert ec.integrate(f("Piecewise((pi*x, x > 0), (E, True))"), (-1, 1)) == pi / 2 + sympy.E
    for text in ("Abs(x - pi*y)", "pi + sin(x*y)", "floor(pi*x) + y"):
        with pytest.raises(ec.NotExactError):
            ec.integrate(f(text), U)


@pytest.mark.parametrize(
    ("foreign", "ours"),
    [
        ("Max[x, Abs[y]]", "max(x, abs(y))"),
        ("x Boole[x > 0]", "x*(x > 0)"),
        ("unit_step(x) + UnitStep[y]", "heaviside(x, 1) + heaviside(y, 1)"),
        ("ifelse(x > 0, x, y)", "where(x > 0, x, y)"),
        ("If[x > 0 || y > 0, x, y]", "where(x > 0 or y > 0, x, y)"),
        ("x .* y ./ 2 + x.^2", "x*y/2 + x^2"),
        ("x*(x ~= y)", "x*(x != y)"),
        ("pmax(x, 0) + ramp", "relu(x) + ramp"),
    ],
)
def test_other_spellings_are_read(foreign, ours):
    assert f(foreign).to_sympy() == f(ours).to_sympy()


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (lambda: f("if x > 0 then x else 0"), "a if condition else b"),
        (lambda: f("x > 0 ? x : 0"), "a if condition else b"),
        (lambda: f("Log[2, x]"), "log(x, base)"),
        (lambda: f("Piecewise[{{x, x > 0}}]"), "Piecewise((a, condition)"),
        (lambda: f("round(x)"), "floor(x + 1/2)"),
        (lambda: f("x mod 2"), "mod(x, y)"),
        (lambda: f("x")(f("x")), "F @ G"),
        (lambda: f("relu(x)") @ f(["x", "-x"]), "ec.stack(*(f @ G[i] for i in range(G.output_size)))"),
        (lambda: ec.maximum(f("x"), U, timelimit=1), "did you mean time_limit?"),
        (lambda: distance(f("x"), f("x"), U, tol=1), "'tol' is no option"),
        (lambda: ec.integrate(f("x"), U, time_limit=float("nan")), "seconds"),
        (lambda: ec.verify(f("x"), "no-such-file.json"), "cannot read no-such-file.json"),
        (lambda: ec.verify(f("x"), {"format": "exactcomp-lipschitz", "version": 1}), "no entry 'norm'"),
        (lambda: load_problem("no-such-file.toml"), "cannot read no-such-file.toml"),
    ],
)
def test_messages(call, shown):
    with pytest.raises(ec.Error) as raised:
        call()
    assert shown in str(raised.value)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("lipschitz x --box 0 1 --time-limit nan", "is 'nan'; expected a number of seconds"),
        ("analyze x --box 0 1 --time-limit nan", "is 'nan'; expected a number of seconds"),
        ("lipschitz --timelimit 3 x --box 0 1", "--time-limit"),
        ("inner x y --box 0 1", "different variables"),
        ("verify x no-such-file.json", "cannot read no-such-file.json"),
    ],
)
def test_messages_of_commands(line, shown):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 2
    assert shown in result.output
