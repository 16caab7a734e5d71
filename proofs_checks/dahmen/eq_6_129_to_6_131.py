"""(6.129) and (6.131): two steps in the appendix's proof of Proposition 2.2."""

from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import UNIT, self_map


def partials_and_constant(g: str) -> tuple[int, sympy.Expr, ec.Bounds]:
    """The number of variables, the greatest partial derivative (the constant in the 1-norm) and the constant."""
    function = ec.factor(g)
    return function.input_size, ec.lipschitz(function, UNIT, 1).value, ec.lipschitz(function, UNIT)


@ec.claim(
    "dahmen.eq-6.129",
    r"If every $|\partial_j g_h| \le M$, then $|g_h(x) - g_h(x')| \le \sqrt{s}\, M |x - x'|$ in the max-norm",
    g=["x + y"],
    erratum="proof step",
    stands="Proposition 2.2 stands: its constants may depend on s. With the Euclidean distance the step holds.",
)
def partials(g: str) -> ec.claims.Comparison:
    s, greatest, constant = partials_and_constant(g)
    return ec.at_most(constant, sympy.sqrt(s) * greatest)


@ec.claim(
    "dahmen.eq-6.129.corrected",
    r"If every $|\partial_j g_h| \le M$, then $|g_h(x) - g_h(x')| \le s M |x - x'|$",
    g=["x + y", "Abs(x - 2*y)", "Max(x, y, z)", "x + y - Abs(z - 1/2)"],
    mutant={"less": Fraction(1, 100)},
)
def partials_corrected(g: str, less: Fraction = Fraction(0)) -> ec.claims.Comparison:
    s, greatest, constant = partials_and_constant(g)
    return ec.at_most(constant, (s - less) * greatest)


def error_with_inexact_hats(level: int, accuracy: Fraction) -> sympy.Expr:
    """For the constant g = level and h = 1/100: the error when every hat is too high by the factor 1 + accuracy."""
    hats = [self_map([Fraction((node + parity) % 2) for node in range(101)]) for parity in (0, 1)]
    network = (hats[0] + hats[1]) * (level * (1 + accuracy))
    return ec.representations.distance(network, ec.factor(level), UNIT).value


@ec.claim(
    "dahmen.eq-6.131",
    r"Hats of accuracy $c^* \delta$, with $c^* = 1/(2 \max_x \#\mathcal{I}_h(x))$, give "
    r"$\|g - \sum_i g(ih) \mathcal{N}_{i,\delta}\|_\infty \le \delta$",
    level=range(1, 9),
    delta=[Fraction(1, 2)],
    scope="constant functions of one variable with h = 1/100, where at most two hats meet",
    erratum="proof step",
    stands="Proposition 2.2 stands, as hats on simplices are exact ReLU networks.",
)
def inexact_hats(level: int, delta: Fraction) -> ec.claims.Comparison:
    return ec.at_most(error_with_inexact_hats(level, delta / 4), delta)


@ec.claim(
    "dahmen.eq-6.131.corrected",
    r"Hats of accuracy $c^* \delta / \max\{1, \|g\|_\infty\}$ add at most $\delta/2$ to the error",
    level=[0, 1, 5, -7, 1000],
    delta=[Fraction(1, 2), Fraction(1, 100)],
    scope="constant functions of one variable with h = 1/100, where at most two hats meet",
    mutant={"divisor": 1},
)
def inexact_hats_corrected(level: int, delta: Fraction, divisor: int = 4) -> ec.claims.Comparison:
    return ec.at_most(error_with_inexact_hats(level, delta / divisor / max(1, abs(level))), delta / 2)
