"""The named smooth functions of one variable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.core.constants import applied, over, plus, raised, times
from exactcomp.core.numbers import ONE, to_sympy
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

    @property
    def is_partial(self) -> bool:
        """Whether some real number has no value."""
        return self.name in ("log", "tan", "asin", "acos", "power")

    def exact(self, x: sympy.Expr) -> sympy.Expr:
        """The value at a number, or `nan`."""
        if self.name == "power":
            return raised(x, to_sympy(self.exponent))
        if self.name == "sigmoid":
            return over(sympy.S.One, plus(sympy.S.One, applied(sympy.exp, times(sympy.S.NegativeOne, x))))
        return applied(getattr(sympy, self.name), x)

    def symbolic(self, x: sympy.Expr) -> sympy.Expr:
        if self.name == "power":
            return sympy.Pow(x, to_sympy(self.exponent), evaluate=False)
        if self.name == "sigmoid":
            decay = sympy.exp(times(sympy.S.NegativeOne, x), evaluate=False)
            return sympy.Pow(plus(sympy.S.One, decay), -1, evaluate=False)
        return getattr(sympy, self.name)(x, evaluate=False)
