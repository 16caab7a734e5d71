"""A function with a family of representations, over which the infimum in the K-functional (2.22) is attained."""

from fractions import Fraction
from functools import cache

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import UNIT, build, gap

FAMILY = "the infimum in (2.22) is over 0, the partial sums of v, and one representation of v that is cheap but steep"
FAMILY_SCOPE = "v is 4 terms of the sawtooth series for x(1 − x) on [0, 1]"
SIZES = range(1, 16)
# A G_N that is chosen for its error alone, and one that is chosen for its regularizer alone.
BAD_CHOICES = [{"penalty": Fraction(1, 10**9)}, {"penalty": Fraction(10**9)}]


def sawtooth_sum(terms: int, base: int) -> ec.Composition:
    """Σ tentᵏ(x)/baseᵏ over k ≤ terms. A factor holds the latest term and the sum of the earlier ones."""
    folds = [f"2*Min(x1, 1/{base**k} - x1)/{base}" for k in range(terms)]
    return build([[folds[0], "0"], *([fold, "x1 + x2"] for fold in folds[1:]), ["x1 + x2"]])


def sawtooth_series(start: str, weight: Expr, base: int, terms: Expr) -> ec.Composition:
    """start + weight·Σ tentᵏ(x)/baseᵏ over k ≤ terms, which may be a symbol. The state holds the sum times baseᵏ."""
    fold = ec.factor("Min(2*x, 2 - 2*x)") @ ec.affine([[1, 0]])
    total = ec.affine([[0, 1]])
    step = ec.stack(fold, base * total + weight * fold)
    series: ec.Composition = total @ ec.iterate(step, terms) @ ec.factor(["x", start]) / base**terms
    return series


@cache
def family() -> tuple[ec.Composition, ec.growth.Approximants]:
    sums = [sawtooth_sum(terms, 4) for terms in range(1, 5)]
    v = sums[-1]
    steep = ec.affine([["1/100"]]) @ ec.representations.fuse(100 * v)
    return v, ec.growth.Approximants(v, [*sums, steep], UNIT)


def minimizer(N: int, delta: Expr) -> tuple[Expr, Expr]:
    """The error and the regularizer of the G_N that attains K(v, N, δ), measured from its representation."""
    v, known = family()
    G = known.best(N, delta).representation
    if G is None:
        G = ec.affine([[0]])
    return gap(v, G), ec.regularizer(G, UNIT).value
