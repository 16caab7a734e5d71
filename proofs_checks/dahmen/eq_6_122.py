"""Equation (6.122): the error of the network for the solution. The field is speed·y."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.closed_forms import HAT
from proofs_checks.dahmen.shared.fields import field, wave

Comparison = ec.claims.Comparison
WAVES = wave("x1")
SHORT = {"source": WAVES, "speed": 8, "horizon": "1/16", "eps": "1/32"}
FAST = {"source": WAVES, "speed": 32, "horizon": "1", "eps": "1/32"}
DEPENDENCIES = ["dahmen.eq-3.23", "dahmen.lemma-6.3.eq-6.33", "dahmen.lemma-2.1.error"]
HYPOTHESES = (
    "(3.23) has the plus sign, and the characteristics are exact",
    "f is its own approximation, and that of u₀ is off by ε̃, as (6.109) allows",
    "‖f‖ and ‖u₀‖ are the supremum plus the Lipschitz constant, which is the norm (2.23) for a suitable γ",
)
SHORT_HORIZON = ec.claims.Erratum(
    "(6.122) takes the horizon to be at least 1",
    "notation",
    r"Read $\max\{1, \hat T\}$ for $\hat T$ in the last bound.",
)
SOURCE_CELLS = ec.claims.Erratum(
    "(6.120): along a characteristic f can change 1 + A times as fast",
    "local",
    "Take $1 + A$ times as many cells in (6.121). Only the constant $B$ of Theorem 4.7 changes, which "
    "may depend on $L$.",
)


class _Sides(NamedTuple):
    error: Expr
    middle: Expr
    largest_norm: Expr


def _sides(source: str, speed: int, horizon: Expr, eps: Expr, q: int) -> _Sides:
    """The error at t = T̂, x = 1 and y = 1, the bound (4T̂‖f‖ + 3‖u₀‖)ε̃, and M."""
    f = field(source)
    initial = field(HAT)
    ec.assume(f.time_lipschitz <= f.norm, label="the Lipschitz constant of f in t is at most ‖f‖, as the proof assumes")
    ec.assume(
        f.repeats_beyond_window and initial.repeats_beyond_window,
        label="f and u₀ are constant or periodic for large |x|, so their norms are measured in full",
    )
    along = f.function @ ec.affine([[1], [speed], [0]], [0, 1 - speed * horizon, 1])
    foot = initial.function(0, 1 - speed * horizon, 1)
    exact = foot + ec.integrate(along, (0, horizon))
    network = foot - eps + sum(along(horizon * (2 * i + 1) / (2 * q)) for i in range(q)) * horizon / q
    return _Sides(abs(exact - network), (4 * horizon * f.norm + 3 * initial.norm) * eps, max(f.norm, initial.norm))


def _printed_sides(source: str, speed: int, horizon: str, eps: str) -> _Sides:
    q = int(sympy.ceiling(Rational(horizon) / (2 * Rational(eps))))
    return _sides(source, speed, Rational(horizon), Rational(eps), q)


@ec.claim(
    "dahmen.eq-6.122",
    r"\|u - \mathcal{N}_{u,\tilde\varepsilon}\|_\infty \le \{4\hat T\|f\| + 3\|u_0\|\}\tilde\varepsilon "
    r"\le 7\hat TM\tilde\varepsilon",
    instances=[SHORT],
    hypotheses=HYPOTHESES,
    depends_on=DEPENDENCIES,
    erratum="missing hypothesis",
    cause=SHORT_HORIZON,
    stands="It needs T̂ ≥ 1. With max(1, T̂) for T̂ only the constant of Theorem 4.7 changes.",
)
def short_horizon(source: str, speed: int, horizon: str, eps: str) -> Iterator[Comparison]:
    sides = _printed_sides(source, speed, horizon, eps)
    last = 7 * Rational(horizon) * sides.largest_norm * Rational(eps)
    # The second inequality comes first, as it fails whichever approximations of the data are taken.
    yield ec.at_most(sides.middle, last, label="second inequality")
    yield ec.at_most(sides.error, sides.middle, label="first inequality")


@ec.claim(
    "dahmen.eq-6.122.quadrature",
    r"\|u - \mathcal{N}_{u,\tilde\varepsilon}\|_\infty \le \{4\hat T\|f\| + 3\|u_0\|\}\tilde\varepsilon "
    r"\quad \text{with } q = \hat T/(2\tilde\varepsilon)",
    instances=[FAST],
    hypotheses=HYPOTHESES,
    argument="The source is periodic. Cutting it off away from the one characteristic that is used gives it a "
    "bounded support, and changes neither side.",
    depends_on=DEPENDENCIES,
    erratum="false",
    cause=SOURCE_CELLS,
    stands="Along a characteristic f can change at the rate (1 + A)‖f‖. With 1 + A times as many cells only "
    "the constant B of Theorem 4.7 changes, and it may depend on L.",
    corrected="dahmen.eq-6.122.corrected",
)
def fast_field(source: str, speed: int, horizon: str, eps: str) -> Comparison:
    sides = _printed_sides(source, speed, horizon, eps)
    return ec.at_most(sides.error, sides.middle)


@ec.claim(
    "dahmen.eq-6.122.corrected",
    r"\|u - \mathcal{N}_{u,\tilde\varepsilon}\|_\infty \le \{4\hat T\|f\| + 3\|u_0\|\}\tilde\varepsilon "
    r"\le 7\max\{1, \hat T\}M\tilde\varepsilon \quad \text{with } q \ge (1 + A)\hat T/(2\tilde\varepsilon)",
    instances=[SHORT, FAST],
    source=[WAVES, f"{wave('16*x1')} + {wave('8*t')}"],
    speed=[1, 15],
    horizon=["1/16", "2"],
    eps=["1/2", "1/16"],
    scope="2 sources, speeds up to 32, horizons from 1/16 to 2, at one point",
    hypotheses=HYPOTHESES,
    depends_on=DEPENDENCIES,
    mutant=[short_horizon, fast_field],
)
def corrected(source: str, speed: int, horizon: str, eps: str) -> Comparison:
    end = Rational(horizon)
    accuracy = Rational(eps)
    sides = _sides(source, speed, end, accuracy, int(sympy.ceiling((1 + speed) * end / (2 * accuracy))))
    return ec.at_most([sides.error, sides.middle], [sides.middle, 7 * max(1, end) * sides.largest_norm * accuracy])
