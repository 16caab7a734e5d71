"""What the checkers of section 4 share: networks from `ec.transport`, and a limit on all networks.

The theorems say that a network exists. One that is too large or too far off refutes nothing, so errors and sizes are
compared up to a capped constant, which leaves such an instance undecided.
"""

from collections.abc import Iterator
from functools import cache

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.closed_forms import CLOSED_FORMS, HAT, instance
from proofs_checks.dahmen.fields import field, selection, wave
from proofs_checks.dahmen.flows import flow, largest_error
from proofs_checks.dahmen.rates import log2

Comparison = ec.claims.Comparison
ACCURACIES = ["1/4", "1/20", "1/100"]
PERIODIC = f"y1*{wave('x1')}"
PERIODIC_SCOPE = "T̂ = 1; the computed value is a lower bound on the error of every network"
BOUNDED_STANDS = "It stands for x in a bounded set, with constants that depend on that set."


def error_floor(values: list[Expr]) -> ec.Bounds:
    """A lower bound on the error of any network for a periodic function of x that takes the given values.

    A network has finitely many kinks, so far out it is one polynomial. To stay near a bounded function it must be a
    constant there, and a constant misses one of two values by half their distance.
    """
    return ec.Bounds(sympy.Abs(values[0] - values[1], evaluate=False) / 2, sympy.oo)


def displacement_floor(a: str) -> ec.Bounds:
    """The same for z(1; x; 1) − x, which has the period 2 if the field has."""
    v = field(a)
    ec.assume(ec.identical(v.at(v.parameter(1)), v.at(v.parameter(1)) @ ec.affine([[1, 0], [0, 1]], [0, 2]), (0, 2)))
    return error_floor([flow(v, v.point(x), v.parameter(1), Rational(1))[0] - x for x in (1, 0)])


@cache
def _characteristics(a: str, eps: str) -> ec.transport.TransportApproximation:
    return ec.transport.characteristics(ec.transport.Problem(field=[a], box=[(-1, 1)], horizon=1), eps)


def characteristics_size(a: str, eps: str) -> int:
    """The weights of the network for [0, 1] × [−1, 1] × 𝒴, with each implant counted once for each use."""
    return _characteristics(a, eps).weights


def characteristics_at(a: str, eps: str, t: Expr) -> ec.Composition:
    """That network at a fixed time, as a function of (x, y)."""
    network = _characteristics(a, eps).composition
    return network @ selection(network.input_size - 1, [t, *range(network.input_size - 1)])


@cache
def characteristics_error(a: str, eps: str) -> Comparison:
    end = Rational(1)
    error = largest_error(field(a), characteristics_at(a, eps, end), end)
    return ec.claims.up_to_constant(error, eps, cap=1, label="error")


@cache
def _solution(problem: str, eps: str) -> tuple[int, Comparison]:
    form = CLOSED_FORMS[problem]
    m = len(form.field)
    data = ec.transport.Problem(field=list(form.field), initial=HAT, source=form.source, parameter_count=m)
    network, errors = ec.transport.solution(data, eps), []
    for t, x, y in [(Rational(1), "1/2", "1"), (Rational(2, 3), "-1", "-1/2")]:
        exact, point = instance(problem, x, y)
        parameter = [Rational(y) / (j + 1) for j in range(m)]
        errors.append(abs(ec.claims.ball(network.composition(t, *point, *parameter) - exact.u(t, point))))
    return network.weights, ec.claims.up_to_constant(errors, eps, cap=1, label="error")


def solution_bounds(problem: str, eps: str, order: Expr, cap: Expr | int) -> Iterator[Comparison]:
    """(4.19) with the given exponent, for a closed form on [0, 1] × [−1, 1]ᵐ × 𝒴. There d_y = m and L ≤ 2."""
    size, error = _solution(problem, eps)
    yield error
    accuracy = sympy.exp(2) / Rational(eps)
    rate = len(CLOSED_FORMS[problem].field) * accuracy**order * log2(accuracy) ** 2
    yield ec.claims.up_to_constant(size, rate, cap=cap, label="size")
