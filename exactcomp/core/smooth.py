"""The named smooth functions of one variable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.errors import LimitError
from exactcomp.core.long_numbers import FACTORING_FAULTS
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, square_root, to_sympy
from exactcomp.core.table import Floats


def _special(name: str) -> Callable[[Floats], Floats]:
    def evaluate(x: Floats) -> Floats:
        import scipy.special

        return np.asarray(getattr(scipy.special, name)(x))

    return evaluate


IN_FLOATS: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh")},
    "erf": _special("erf"),
    "sigmoid": _special("expit"),
}


class SmoothFunction(NamedTuple):
    """A function named in `IN_FLOATS`, or "power" with a negative or fractional `exponent`.

    A fractional power is defined for x ≥ 0 only, and a negative one is not defined at 0.
    """

    name: str
    exponent: mpq = ONE

    def evaluate(self, x: Floats) -> Floats:
        return np.power(x, float(self.exponent)) if self.name == "power" else IN_FLOATS[self.name](x)

    def symbolic(self, x: sympy.Expr) -> sympy.Expr:
        if self.name == "power":
            return _power(x, to_sympy(self.exponent))
        return 1 / (1 + sympy.exp(-x)) if self.name == "sigmoid" else getattr(sympy, self.name)(x)


def _power(x: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
    if exponent.q == 2 and x.is_Rational and x.p > 0:
        return square_root(x) ** exponent.p
    try:
        return x**exponent
    except FACTORING_FAULTS:
        raise LimitError(
            f"SymPy cannot raise {short_text(x)} to the power {exponent}; F.evaluate gives floats"
        ) from None
