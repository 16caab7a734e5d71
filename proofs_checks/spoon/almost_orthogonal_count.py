"""Section 3: the sphere holds exponentially many almost orthogonal points."""

from flint import arb
from sympy import Expr, Rational, S, acos, exp, floor, pi

import exactcomp as ec


@ec.claim(
    "spoon.almost-orthogonal-count",
    r"\max\{|X| : X \subseteq S^{d-1},\ |\langle x, y\rangle| \le \eta \text{ for } x \ne y\} \ge e^{d\eta^2/2}",
    d=[2, 3, 4, 5, 10, 100, 1000],
    eta=[Rational(hundredths, 100) for hundredths in (1, 10, 30, 49, 50, 70, 84, 99)],
    scope="the exact maximum for d = 2; for d ≤ 1,000 the count that the area of two caps guarantees",
    mutant={"rate": 2},
    hypotheses=[r"$d \ge 2$ and $0 < \eta < 1$"],
    argument="For $d > 2$, the double caps around a set that cannot be enlarged cover the sphere.",
)
def count(d: int, eta: Expr, rate: Expr = S.Half) -> ec.claims.Comparison:
    claimed = exp(rate * d * eta**2)
    if d == 2:
        return ec.at_least(floor(pi / acos(eta)), claimed)
    # Each double cap takes this share of the sphere.
    share = ec.claims.ball(1 - eta**2).beta_lower(arb(d - 1) / 2, arb(1) / 2, regularized=1)
    guaranteed = ec.at_least(1 / share, claimed)
    if not guaranteed.truth:
        ec.claims.undecided("the caps guarantee too few points, and more may exist")
    return guaranteed
