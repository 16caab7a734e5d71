"""A part that is undefined stays so when it cancels."""

import pickle

import numpy as np
import pytest
from sympy import Rational

import exactcomp as ec

f = ec.factor
LOG = f("log(x)")
HALF = f("Piecewise((x, x > 0))")
# Each is undefined for x ≤ 0, and x for x > 0.
CANCELLED = [
    *map(
        f,
        [
            "x*Max(x, 0)/Max(x, 0)",
            "Max(x, 0)**2/Max(x, 0)",
            "1/(1/Max(x, 0))",
            "log(x) - log(x) + x",
            "x + 0*log(x)",
            "x*log(x)**0",
            "x*1**log(x)",
            "x + (log(x) + 1)*(x - x)",
            "x + Max(log(x), 0) - Max(0, log(x))",
            "x + Abs(log(x)) - Abs(-log(x))",
            "x + Max(Min(log(x), -1), 0)",
            "x + Piecewise((1, log(x) > 0), (1, True)) - 1",
            "x*((log(x) > 0) | (log(x) <= 0))",
            "x*(log(x) < oo)",
            "x + Xor(log(x) > 0, log(x) > 0)",
            "x + Mod(1, Max(x, 0)) - Mod(1, Max(x, 0))",
            "x + Piecewise((x, x > 0)) - Piecewise((x, x > 0))",
            "x + 0*Piecewise((x, x > 0))",
            "x + Piecewise((0*log(x), x < 5), (0, True))",
        ],
    ),
    LOG - LOG + f("x"),
    0 * LOG + f("x"),
    f("0") * LOG + f("x"),
    f("x - x") @ LOG + f("x"),
    f("u + v - v", inputs=["u", "v"]) @ f(["x", "log(x)"]),
    f("u + v - w") @ f(["x", "log(x)", "log(x)"]),
    ec.affine([[0]]) @ LOG + f("x"),
    HALF - HALF + f("x"),
]


@pytest.mark.parametrize(
    "F", [*CANCELLED, LOG - f("log(x)") + f("x"), f("sqrt(x)**2"), f("exp(log(x))"), f("sqrt(x)*sqrt(x)")]
)
def test_refused_where_undefined(F):
    assert F(2) == 2
    with pytest.raises(ec.InputError):
        F(-1)
    for measure in (ec.integrate, ec.maximum, ec.lipschitz, ec.norm, ec.count_pieces):
        for box in ((-2, -1), (-1, 3)):
            with pytest.raises(ec.InputError):
                measure(F, box)


@pytest.mark.parametrize("F", CANCELLED)
def test_exact_where_defined(F):
    assert ec.integrate(F, (0, 1)) == Rational(1, 2)
    assert ec.maximum(F, (1, 2)) == 2


def test_null_sets_and_parts_that_are_left_out_do_not_count():
    assert ec.integrate(f("x/x"), (-1, 1)) == 2
    assert ec.integrate(f("x*y*(x - y)/(x - y)"), (0, 1)) == Rational(1, 4)
    assert ec.integrate(f(["x", "log(x)"])[0], (-2, 0)) == -2
    assert ec.integrate(f("Piecewise((x/x + 0*log(x), x > 0), (0, True))"), (-1, 1)) == 1
    assert ec.integrate(f("Piecewise((v - w, u > 0), (1, True))") @ f(["x", "log(x)", "log(x)"]), (-1, 1)) == 1
    with pytest.raises(ec.InputError):
        f("x/x")(0)


def test_floats_files_and_pickles_keep_it(tmp_path):
    F = f("log(x) - log(x) + x")
    ec.save(F, tmp_path / "f.json")
    for G in (F, ec.load(tmp_path / "f.json"), pickle.loads(pickle.dumps(F)), f("u - u + 2") @ LOG):
        assert np.array_equal(G.evaluate([-1, 2]).ravel(), [np.nan, 2], equal_nan=True)
        with pytest.raises(ec.InputError, match="no real value"):
            ec.maximum(G, (-2, -1))


def test_no_certificate_covers_it():
    F = f("x + 0*log(x)")
    assert ec.lipschitz(F, (1, 2)).certificate is None
    with pytest.raises(ec.certificates.CertificateError, match="undefined"):
        ec.verify(F, ec.lipschitz(f("x"), (-2, -1)).certificate)


@pytest.mark.parametrize("rest", ["x", "sqrt(2)*x + 1"])
def test_a_cancelled_part_in_doubt_is_refused(rest):
    with pytest.raises(ec.NotExactError, match="cannot show"):
        ec.integrate(f(f"{rest} + 0/(sin(x)**2 + cos(x)**2 - 1)"), (0, 1))
