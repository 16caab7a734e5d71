import mpmath
import pytest

from tests.engines.enclosure.oracle import DIGITS


@pytest.fixture(autouse=True, scope="module")
def high_precision():
    with mpmath.workdps(DIGITS):
        yield
