import mpmath
import numpy as np
import pytest
from gmpy2 import mpq

from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.intervals import elementary, floats
from exactcomp.intervals.rational import domain_of
from tests.engines.enclosure import oracle

EXPONENTS = ("1/2", "-1/2", "15/2", "-2/3", "7/3", "1/1000", -1, -2, -9, -40)
FUNCTIONS = [*map(SmoothFunction, IN_FLOATS), *(SmoothFunction("power", mpq(e)) for e in EXPONENTS)]
# Where a formula changes, a reduced argument is greatest, or a value leaves the floats.
SEAMS = np.array([0.25, 0.5, 0.7071, 0.75, 1, 1.4142, 1.5, 6, 20, 700, 709.4, 709.6, 711, 2.0**100, 2.0**-400])


def points_for(function):
    rng = np.random.default_rng(0)
    seams = np.r_[SEAMS, np.arange(1, 5) * np.pi / 2]
    sizes = np.r_[0, seams, np.nextafter(seams, 0), np.nextafter(seams, np.inf), rng.uniform(0, 7, 40)]
    sizes = np.r_[sizes, rng.uniform(0, 1, 20), 10 ** rng.uniform(-120, 300, 20), 10 ** rng.uniform(-3, 3, 20)]
    points, (first, last) = np.r_[sizes, -sizes], map(float, domain_of(function))
    return points[(points >= first) & (points <= last)]


def exact(function, x):
    if function.name == "power":
        return mpmath.mpf(x) ** oracle.real(function.exponent)
    if function.name == "erf" and abs(x) > 100:
        return mpmath.sign(x)
    return 1 / (1 + mpmath.exp(-x)) if function.name == "sigmoid" else getattr(mpmath, function.name)(x)


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_each_function_is_well_within_its_stated_error(function):
    points = points_for(function)
    with np.errstate(all="ignore"):
        values, errors = elementary.value_and_error(function, points)
        lows, highs = floats.image(function, points, points)
    is_known = np.isfinite(lows)
    for x, value, error, low, high in np.array([points, values, errors, lows, highs]).T[is_known].tolist():
        true = exact(function, x)
        assert low <= true <= high
        assert abs(value - true) <= error / 4 or value == 0
    is_plain = (np.abs(points) > 0.01) & (np.abs(points) < 1)
    assert (highs - lows)[is_plain].max() < 1e-9 * np.abs(values[is_plain]).max()


def test_no_transcendental_function_of_numpy_is_used(monkeypatch):
    for name in {*IN_FLOATS, "power", "expm1", "log1p", "exp2", "log2"} & set(dir(np)):
        monkeypatch.setattr(np, name, None)
    monkeypatch.setattr(SmoothFunction, "evaluate", None)
    for function in FUNCTIONS:
        low, high = floats.image(function, np.array([0.3]), np.array([0.4]))
        assert low[0] < exact(function, 0.35) < high[0]
