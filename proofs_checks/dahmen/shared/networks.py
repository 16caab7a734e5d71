"""Exact slopes of networks, and an error that no network on the whole line can avoid."""

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Field, field, selection
from proofs_checks.dahmen.shared.flows import flow

PERIODIC_SCOPE = "T̂ = 1; the computed value is a lower bound on the error of every ReLU network"
FAR_OUT_ARGUMENT = (
    "A network, even with products, has finitely many kinks in $x$, so far out it is one polynomial. To stay near a "
    "bounded function it is constant there, and a constant misses one of two values of a periodic function by half "
    "their distance."
)


def assume_periodic(function: ec.Composition) -> None:
    """Go on only if SymPy shows the period 2 in the second input, for all real values of all inputs."""
    formula = function.to_sympy()
    x = function.symbols[1]
    ec.assume(
        sympy.expand(formula.subs(x, x + 2) - formula) == 0, label="the datum has the period 2 in $x$ on the whole line"
    )


def error_floor(values: list[Expr]) -> ec.Bounds:
    """A lower bound on the error of any network for a periodic function with these values, by `FAR_OUT_ARGUMENT`."""
    return ec.Bounds((values[0] - values[1]) / 2, sympy.oo)


def displacement_floor(a: str) -> ec.Bounds:
    """The same for z(1; x; 1) − x, which has the period 2 if the field has."""
    v = field(a)
    assume_periodic(v.function)
    return error_floor([flow(v, v.point(x), v.parameter(1), Rational(1))[0] - x for x in (1, 0)])


def end_slope(network: ec.Composition, horizon: Expr | int, y: int) -> ec.Bounds:
    """The Lipschitz constant in x on [−1, 1] of a network of (t, x, y), at t = T̂ and the given y."""
    return ec.lipschitz(network @ selection(1, [Rational(horizon), 0, Rational(y)]), (-1, 1))


def slope(a: Field, g: ec.Composition) -> ec.Bounds:
    """The Lipschitz constant in x on D = [−1, 1], at y = 1."""
    return ec.lipschitz(g, [(-1, 1), *[(1, 1)] * a.parameter_count])
