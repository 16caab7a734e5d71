import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from tests.examples import examples

f = ec.factor


@pytest.mark.parametrize(
    ("text", "exponent", "side", "integral"),
    [
        ("x**a", 2, (-1, 1), sympy.Rational(2, 3)),
        ("x**a", 0, (-1, 1), 2),
        ("x**a", 1, (-1, 2), sympy.Rational(3, 2)),
        ("Abs(x - 1)**(2*a + 1) + a", 2, (0, 2), sympy.Rational(13, 3)),
        ("(x**a)**a", 3, (-1, 0), sympy.Rational(-1, 10)),
    ],
)
def test_a_held_exponent_gives_a_plain_power(text, exponent, side, integral):
    assert ec.integrate(f(text), {"x": side, "a": exponent}) == integral


@examples(1 / 4)
@given(x=st.integers(-3, 3), y=st.fractions(-3, 3, max_denominator=2))
def test_a_power_has_its_value_wherever_that_is_real(x, y):
    expected = sympy.Integer(x) ** sympy.Rational(y)
    if expected.is_real:
        assert sympy.simplify(f("x**y")(x, y) - expected) == 0
    else:
        with pytest.raises(ec.InputError, match="no real value"):
            f("x**y")(x, y)


def test_a_held_exponent_does_not_hide_what_is_undefined():
    for text, exponent in [("x**a", "1/2"), ("log(x)**a", 0), ("x**a + log(x) - log(x)", 2)]:
        with pytest.raises(ec.InputError):
            ec.integrate(f(text), {"x": (-1, 1), "a": exponent})


@pytest.mark.parametrize(
    ("first", "second", "are_same"),
    [
        ("sqrt(2)*x + 1", "sqrt(2)*x + 1", True),
        ("sqrt(2)*Abs(x) + pi*y", "pi*(y + 1) - pi + Max(sqrt(8)*x, 0) - sqrt(2)*x", True),
        ("log(6)*x + 1", "log(2)*x + log(3)*x + 1", True),
        ("sqrt(2)*(x + 1)", "sqrt(2)*x + sqrt(2) + Max(y - 5, 0)", True),
        ("sqrt(2)*x*y + 1", "1 + y*sqrt(2)*x", True),
        ("sqrt(2)*x + 1", "sqrt(3)*x + 1", False),
        ("sqrt(2)*x + 1", "1.4142135623730950488*x + 1", False),
        ("log(6)*x + 1", "log(2)*x + log(3)*Min(x, 99/100) + 1", False),
    ],
)
def test_sums_with_irrational_coefficients_are_compared(first, second, are_same):
    F, G = f(first, inputs="x y"), f(second, inputs="x y")
    for box in [(-1, 1), [(-1, 1), (1, 1)]]:
        assert ec.identical(F, G, box) is are_same
        point = ec.distinguish(F, G, box)
        assert point is None if are_same else abs(sympy.N(F(*point) - G(*point), 50)) > 1e-40
