"""What the checkers of section 4 share: networks from `ec.transport`, and a limit on all networks.

The theorems say that a network exists. One that is too large or too far off refutes nothing, and leaves its instance
undecided.
"""

from collections.abc import Callable
from functools import cache, partial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.closed_forms import CLOSED_FORMS, HAT, instance
from proofs_checks.dahmen.shared.fields import Field, field, selection, wave, within
from proofs_checks.dahmen.shared.flows import Flow, flow, largest_error

Comparison = ec.claims.Comparison
COARSE, ACCURACIES = "1/4", ["1/20", "1/100"]
GROWTH_SCOPE = "ε ≥ 1/100; both sides are divided by their values at ε = 1/4"
# A bound with a logarithm vanishes at ε = e^{LT̂}, and one with the factor AT̂ can be below one weight.
SMALL = r"\varepsilon \le \min\{1, A\hat T\}"
# Two fields that need implants. z′ = c·sin z multiplies tan(z/2) by e^{ct}.
SCALED_SINE, SHIFTED_SINE = "y1*sin(x1)", "sin(x1 + y1)"
_SMOOTH: dict[str, Flow] = {
    SCALED_SINE: lambda _, x, y, t: (2 * sympy.atan(sympy.tan(x[0] / 2) * sympy.exp(y[0] * t)),),
    SHIFTED_SINE: lambda _, x, y, t: (2 * sympy.atan(sympy.tan((x[0] + y[0]) / 2) * sympy.exp(t)) - y[0],),
}
PERIODIC = f"y1*{wave('x1')}"
PERIODIC_SCOPE = "T̂ = 1; the computed value is a lower bound on the error of every ReLU network"
BOUNDED_STANDS = "It stands for x in a bounded set, with constants that depend on that set."


def achieved(comparison: Comparison) -> None:
    """Go on only if a construction has the property that the comparison states."""
    if not comparison.truth:
        ec.claims.undecided(f"the construction failed: {comparison}")


def error_floor(values: list[Expr]) -> ec.Bounds:
    """A lower bound on the error of any ReLU network, products allowed, for a periodic function with these values.

    A network has finitely many kinks, so far out it is one polynomial. To stay near a bounded function it must be a
    constant there, and a constant misses one of two values by half their distance.
    """
    return ec.Bounds((values[0] - values[1]) / 2, sympy.oo)


def displacement_floor(a: str) -> ec.Bounds:
    """The same for z(1; x; 1) − x, which has the period 2 if the field has."""
    v = field(a)
    ec.assume(ec.identical(v.at(v.parameter(1)), v.at(v.parameter(1)) @ ec.affine([[1, 0], [0, 1]], [0, 2]), (0, 2)))
    return error_floor([flow(v, v.point(x), v.parameter(1), Rational(1))[0] - x for x in (1, 0)])


def size_growth(weights: Callable[[str], int], eps: str, order: Expr | int) -> Comparison:
    """size ≲ ε^−order, with the constant that is needed at the `COARSE` accuracy.

    A free constant hides any order on so short a range of ε. Leaving out the logarithms only tightens the bound.
    """
    allowed = (Rational(COARSE) / Rational(eps)) ** order
    return ec.claims.up_to_constant(Rational(weights(eps), weights(COARSE)), allowed, cap=1)


def end_slope(network: ec.Composition, horizon: Expr | int, y: int) -> ec.Bounds:
    """The Lipschitz constant in x on [−1, 1] of a network of (t, x, y), at t = T̂ and the given y."""
    return ec.lipschitz(network @ selection(1, [Rational(horizon), 0, Rational(y)]), (-1, 1))


@cache
def characteristics_size(a: str, eps: str) -> int:
    """The weights of a network within eps of z on [0, 1] × [−1, 1] × 𝒴, with each implant counted for each use."""
    network, end = ec.transport.characteristics(ec.transport.Problem(field=[a]), eps), Rational(1)
    count = network.composition.input_size - 1
    at_end = network.composition @ selection(count, [end, *range(count)])
    achieved(ec.at_most(largest_error(field(a), at_end, end, _SMOOTH.get(a, flow)), eps, label="error"))
    return network.weights


@cache
def _solution_size(problem: str, eps: str) -> int:
    form = CLOSED_FORMS[problem]
    m = len(form.field)
    data = ec.transport.Problem(field=list(form.field), initial=HAT, source=form.source, parameter_count=m)
    network = ec.transport.solution(data, eps)
    for t, x, y in [(Rational(1), "1/2", "1"), (Rational(2, 3), "-1", "-1/2")]:
        exact, point = instance(problem, x, y)
        value = network.composition(t, *point, *(Rational(y) / (j + 1) for j in range(m)))
        achieved(within([value], [exact.u(t, point)], Rational(eps), "error"))
    return network.weights


def solution_bound(problem: str, eps: str, order: Expr) -> Comparison:
    """(4.19) with the given exponent, for a closed form on [0, 1] × [−1, 1]ᵐ × 𝒴."""
    return size_growth(partial(_solution_size, problem), eps, order)


def slope(a: Field, g: ec.Composition) -> ec.Bounds:
    """The Lipschitz constant in x on D = [−1, 1], at y = 1."""
    return ec.lipschitz(g, [(-1, 1), *[(1, 1)] * a.parameter_count])
