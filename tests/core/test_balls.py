import pytest
from sympy import E, I, Mul, Pow, Rational, acos, cbrt, cos, cosh, erf, exp, log, pi, sin, sinh, sqrt, tan, tanh

import exactcomp as ec
from exactcomp.core import balls

TINY = Rational(1, 10**400)


@pytest.mark.parametrize(
    "number",
    [
        log(Rational("1.0000000001")),
        acos(1 - Rational(1, 10**7)),
        1 - erf(20),
        1 - erf(40),
        log(1 + TINY),
        log(1 + exp(-1000)),
        1 - tanh(600),
        1 - cos(TINY),
        sqrt(2) - Rational(665857, 470832) + Rational(1, 10**11),
        log(1 + Rational(1, 10**6000), evaluate=False),
    ],
    ids=range(10),
)
def test_small_numbers_are_positive(number):
    assert balls.sign(number) == 1
    assert balls.floor(number) == 0
    assert ec.Bounds(number, number) > 0
    assert ec.Bounds(number, number) != 0
    assert not ec.Bounds(0, number).is_exact
    assert balls.approximation(number) > 0


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (log(6), log(2) + log(3)),
        (sin(1) ** 2 + cos(1) ** 2, 1),
        (sin(100) ** 2 + cos(100) ** 2, 1),
        (sin(2), 2 * sin(1) * cos(1)),
        (tan(3) * cos(3), sin(3)),
        (cosh(1) + sinh(1), E),
        (sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2)),
        ((1 + pi) ** 2, 1 + 2 * pi + pi**2),
        (1 / (1 + exp(-100)) + 1 / (1 + exp(100)), 1),
        (log(1 + exp(2)) - log(1 + exp(-2)), 2),
    ],
)
def test_identities_are_found(left, right):
    assert balls.compare(left, right) == 0
    assert ec.Bounds(left, left) == right


def test_what_cannot_be_told_is_refused():
    assert balls.order(erf(1000), 1) is None
    with pytest.raises(ec.NotExactError, match="too close"):
        balls.floor(erf(1000))


def test_the_root_of_a_radicand_that_vanishes_is_zero():
    golden = (1 + sqrt(5)) / 2
    hidden = golden**2 - golden - 1
    root = sqrt(-(hidden**3) / (golden - 1))
    assert balls.order(root, 0) == 0
    assert balls.order(root + sqrt(2), sqrt(8) / 2 + cbrt(hidden)) == 0
    assert balls.order(exp(sqrt(hidden)), Rational(99, 100)) == 1
    assert balls.order(Mul(sqrt(hidden), Pow(2 * hidden, -1), evaluate=False), 0) is None
    assert balls.order(sqrt(hidden) + I, 0) is None


@pytest.mark.parametrize("power", [2, 3, 4])
def test_a_power_of_a_sum_that_vanishes_is_zero(power):
    root = 5 - sqrt(15)
    number = (root**2 - 10 * root + 10) ** power / root**2
    assert balls.order(number, 0) == 0
    assert balls.order(number, TINY) == -1
