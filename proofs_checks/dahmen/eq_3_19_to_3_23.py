"""Equations (3.20) to (3.23): characteristics, and the solution along them."""

from typing import Any

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared import closed_forms
from proofs_checks.dahmen.shared.closed_forms import CLOSED_FORMS, POLYNOMIAL, initial, instance, integral, s

Comparison = ec.claims.Comparison
POINTS: dict[str, Any] = {"problem": list(POLYNOMIAL), "t": ["1/2", "3"], "x": ["1/2", "-2"], "y": ["1/2", "-1"]}
WITNESS = {"problem": "a = y, f = 1", "t": "1/2", "x": "1/2", "y": "1/2"}
STANDS = "The construction for Theorem 4.7 works unchanged with the corrected formula."
ELAPSED = "the first argument of z in (3.23) is the time elapsed, as the line before it says"
SOURCE_SIGN = ec.claims.Erratum(
    "(3.23): the sign of the source term",
    "notation",
    "Add the integral, as (3.22) does.",
)


@ec.claim(
    "dahmen.eq-3.19",
    "The closed forms that these checkers use solve (3.19) and (3.1).",
    problem=list(CLOSED_FORMS),
    scope="6 problems, identically in t, x and y",
    mutant={"factor": 2},
)
def closed_forms_solve(problem: str, factor: int = 1) -> Comparison:
    form = CLOSED_FORMS[problem]
    return ec.equals(closed_forms.ClosedForm(form.field, factor * form.source, form.path, form.gain).residuals(), 0)


@ec.claim(
    "dahmen.eq-3.20",
    r"z(t; x) = z(t, \tau; z(\tau; x))",
    problem=list(CLOSED_FORMS),
    t=ec.claims.REAL,
    tau=ec.claims.REAL,
    scope="6 fields, identically in t, τ, x and y",
    depends_on=[closed_forms_solve],
    mutant={"restart": True},
)
def semigroup(problem: str, t: Expr, tau: Expr, restart: bool = False) -> Comparison:
    form = CLOSED_FORMS[problem]
    zero = Rational(0)
    halfway = form.z(tau, zero, form.x)
    joined = form.z(t - tau, zero, halfway) if restart else form.z(t, tau, halfway)
    return ec.equals([sympy.expand(z) for z in joined], [sympy.expand(z) for z in form.z(t, zero, form.x)])


@ec.claim(
    "dahmen.eq-3.21",
    r"z(t, \tau; x; y) = x + \int_\tau^t a(s, z(s, \tau; x; y); y)\,ds",
    tau=["0", "2"],
    **POINTS,
    depends_on=[closed_forms_solve],
    mutant={"frozen": True},
)
def fixed_point(problem: str, t: str, tau: str, x: str, y: str, frozen: bool = False) -> Comparison:
    form, point = instance(problem, x, y)
    start = Rational(tau)
    end = Rational(t)
    speeds = form.a(s, point if frozen else form.z(s, start, point))
    computed = [first + integral(speed, start, end) for first, speed in zip(point, speeds, strict=True)]
    return ec.equals(computed, form.z(end, start, point))


@ec.claim(
    "dahmen.eq-3.22",
    r"u(t, z(t, x; y), y) = u_0(x; y) + \int_0^t f(s, z(s, x; y))\,ds",
    **POINTS,
    depends_on=[closed_forms_solve],
    mutant={"sign": -1},
)
def along_a_characteristic(problem: str, t: str, x: str, y: str, sign: int = 1) -> Comparison:
    form, point = instance(problem, x, y)
    zero = Rational(0)
    end = Rational(t)
    gain = integral(form.f(s, form.z(s, zero, point)), zero, end)
    return ec.equals(form.u(end, form.z(end, zero, point)), initial(point) + sign * gain)


@ec.claim(
    "dahmen.eq-3.23.corrected",
    r"u(t, x, y) = u_0(z(-t, t; x, y), y) + \int_0^t f(s, z(s - t, t; x, y))\,ds",
    **POINTS,
    hypotheses=ELAPSED,
    depends_on=[semigroup, along_a_characteristic],
    mutant=[{"sign": -1}, {"delay": 1}],
)
def traced_back(problem: str, t: str, x: str, y: str, sign: int = 1, delay: int = 0) -> Comparison:
    form, point = instance(problem, x, y)
    zero = Rational(0)
    end = Rational(t)
    gain = integral(form.f(s, form.z(s - delay * end, end, point)), zero, end)
    return ec.equals(form.u(end, point), initial(form.z(-delay * end, end, point)) + sign * gain)


@ec.claim(
    "dahmen.eq-3.23",
    r"u(t, x, y) = u_0(z(-t, t; x, y), y) - \int_0^t f(s, z(s - t, t; x, y))\,ds",
    instances=[WITNESS],
    hypotheses=ELAPSED,
    depends_on=[semigroup, along_a_characteristic],
    erratum="typo",
    cause=SOURCE_SIGN,
    stands=STANDS,
)
def printed_sign(problem: str, t: str, x: str, y: str) -> object:
    return traced_back(problem, t, x, y, sign=-1)
