"""Classical results on deep networks and on maps of the interval, each proved for every depth k.

Run `exactcomp check examples/classics.py`. The library derives each left side from the factor alone.
"""

from sympy import Max, Rational, fibonacci, sqrt

import exactcomp as ec
from exactcomp.claims import NATURAL

UNIT = (0, 1)
PEAK = ec.parameter("a", 0, 1)
x = ec.factor("x")
tent = ec.factor("Min(2*x, 2 - 2*x)")
# It takes 0 to 1/2, 1/2 to 1, and 1 back to 0.
period_three = ec.interpolant([0, "1/2", 1], ["1/2", 1, 0])


def skew_tent(a):
    return ec.interpolant([0, a, 1], [0, 1, 0])


def sawtooth_series(start, base, sign, k):
    """start + sign·Σ tentʲ/baseʲ over j ≤ k. The state is the latest sawtooth, and the sum so far times baseʲ."""
    g, s = ec.affine([[1, 0]]), ec.affine([[0, 1]])
    step = ec.stack(tent @ g, base * s + sign * tent @ g)
    return s @ ec.iterate(step, k) @ ec.stack(x, start) / base**k


def yarotsky_error(k):
    """Sₖ − x², for Yarotsky's square Sₖ = x − Σ tentʲ/4ʲ."""
    return sawtooth_series(ec.factor("x - x**2"), 4, -1, k)


@ec.claim("classics.telgarsky.pieces", "The $k$-fold tent has $2^k$ pieces and the Lipschitz constant $2^k$", k=NATURAL)
def telgarsky_pieces(k):
    F = ec.iterate(tent, k)
    return ec.equals([ec.count_pieces(F, UNIT), ec.lipschitz(F, UNIT)], 2**k)


@ec.claim("classics.telgarsky.crossings", "The $k$-fold tent crosses the level $1/2$ exactly $2^k$ times", k=NATURAL)
def telgarsky_crossings(k):
    is_above = ec.factor("Piecewise((1, x > 1/2), (0, True))")
    return ec.equals(ec.count_pieces(is_above @ ec.iterate(tent, k), UNIT) - 1, 2**k)


@ec.claim("classics.telgarsky.distance", r"\|t^k - 1/2\|_1 = 1/4", k=NATURAL)
def telgarsky_distance(k):
    return ec.equals(ec.norm(ec.iterate(tent, k) - "1/2", UNIT, p=1), Rational(1, 4))


@ec.claim("classics.yarotsky.uniform", r"0 \le S_k - x^2 \le 4^{-k-1}, \text{ and both are attained}", k=NATURAL)
def yarotsky_uniform(k):
    error = yarotsky_error(k)
    return ec.equals([ec.minimum(error, UNIT), ec.maximum(error, UNIT)], [0, Rational(1, 4) ** (k + 1)])


@ec.claim("classics.yarotsky.mean-square", r"\|S_k - x^2\|_2 = 4^{-k}/\sqrt{30}", k=NATURAL)
def yarotsky_mean_square(k):
    return ec.equals(ec.norm(yarotsky_error(k), UNIT), 1 / (4**k * sqrt(30)))


@ec.claim("classics.takagi", "The sum of $k$ terms of Takagi's series has the Lipschitz constant $k$", k=NATURAL)
def takagi(k):
    return ec.equals(ec.lipschitz(sawtooth_series(0 * x, 2, 1, k), UNIT), k)


@ec.claim("classics.period-three.pieces", "With a point of period 3, the $k$-fold map has $F_{k+2}$ pieces", k=NATURAL)
def fibonacci_growth(k):
    return ec.equals(ec.count_pieces(ec.iterate(period_three, k), UNIT), fibonacci(k + 2))


@ec.claim("classics.period-three.entropy", r"Its pieces number between $\phi^k$ and $\phi^{k+1}$", k=NATURAL)
def entropy(k):
    golden = (1 + sqrt(5)) / 2
    pieces = ec.count_pieces(ec.iterate(period_three, k), UNIT)
    return ec.at_most([golden**k, pieces], [pieces, golden ** (k + 1)])


@ec.claim("classics.period-three.mixing", r"Its mean is within $2^{-k}/12$ of $7/12$", k=NATURAL)
def mixing(k):
    mean = ec.integrate(ec.iterate(period_three, k), UNIT)
    return ec.at_most(abs(mean - Rational(7, 12)), Rational(1, 12) / 2**k)


@ec.claim(
    "classics.skew-tent.invariant",
    r"The skew tent preserves length: $|\{f^k < c\}| = c$",
    a=PEAK,
    c=ec.parameter("c", 0, 1),
    k=NATURAL,
)
def invariant_measure(a, c, k):
    is_below = ec.factor("Piecewise((1, x < c), (0, True))", parameters={"c": c})
    return ec.equals(ec.integrate(is_below @ ec.iterate(skew_tent(a), k), UNIT), c)


@ec.claim("classics.skew-tent.correlation", r"\langle x - 1/2, f^k - 1/2 \rangle = (2a - 1)^k/12", a=PEAK, k=NATURAL)
def correlation(a, k):
    return ec.equals(ec.inner(x - "1/2", ec.iterate(skew_tent(a), k) - "1/2", UNIT), (2 * a - 1) ** k / 12)


@ec.claim("classics.skew-tent.slope", r"\operatorname{Lip}(f^k) = \max\{1/a, 1/(1 - a)\}^k \ge 2^k", a=PEAK, k=NATURAL)
def steepest_slope(a, k):
    slope = ec.lipschitz(ec.iterate(skew_tent(a), k), UNIT)
    return ec.equals(slope, Max(1 / a, 1 / (1 - a)) ** k), ec.at_least(slope, 2**k)
