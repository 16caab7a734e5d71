"""(4): no network scheme beats the optimal rate. That needs rounded weights to give a nearby function."""

from fractions import Fraction
from math import trunc

from sympy import Expr, Rational, oo

import exactcomp as ec
from proofs_checks.spoon.shared.small_networks import Layers, networks


@ec.claim(
    "spoon.eq-4",
    r"\gamma^{\mathcal{N}}_\rho(\mathcal{C}) \le \gamma^*(\mathcal{C})",
    instances=[{"height": Rational(1, 2), "width": 4}],
    scope="the class of all hats height^j·f(x/width^j − 1), j ≥ 0, in L²(ℝ)",
    erratum="missing hypothesis",
    stands="No result of the paper uses (4), and it holds in L² of a bounded domain, such as [0, 1].",
)
def optimal_rate(height: Expr, width: int) -> ec.claims.Comparison:
    """Each hat is the one before it, stretched and lowered in the same way, so the first two speak for all.

    If the weights do not grow, one budget holds the whole class exactly. If the norms do not fall, infinitely many
    orthogonal hats stay apart, and no finite set covers them.
    """
    first, second = (
        height**j * ec.spoon.hat_network(1, [1]) @ ec.affine([[Rational(1, width**j)]], [-1]) for j in (0, 1)
    )
    box = (0, 2 * width)
    bounded = 0 < height <= 1 <= width and ec.calculus.connectivity(first) == ec.calculus.connectivity(second)
    apart = ec.inner(first, second, box) == 0 and ec.norm(second, box) >= ec.norm(first, box)
    unknown = ec.Bounds(-oo, oo)
    return ec.at_most(oo if bounded else unknown, -oo if apart else unknown)


@ec.claim(
    "spoon.eq-4.corrected",
    r"$\gamma^{\mathcal{N}}_\rho \le \gamma^*$ in $L^2$ of a bounded domain, in finite form: rounding the weights "
    r"toward 0 to multiples of $h$ moves a ReLU network of width $W$ by at most "
    r"$h \mathcal{L} (W + 1)^{\mathcal{L}} \max\{1, \mathcal{B}\}^{\mathcal{L} - 1}$ on $[-1, 1]$",
    layers=networks(1, 1),
    h=[Fraction(1, 7), Fraction(3, 2**40)],
    instances=[{"layers": [([[Fraction(99, 100)]], [Fraction(99, 100)])], "h": 1}],
    examples=40,
    scope="networks of depth ≤ 3 and width ≤ 2, searched",
    mutant={"bias": 0},
)
def rounding(layers: Layers, h: Fraction, bias: int = 1) -> ec.claims.Comparison:
    network = ec.network(layers)
    rounded = ec.network(
        [([[h * trunc(w / h) for w in row] for row in W], [h * trunc(w / h) for w in b]) for W, b in layers]
    )
    L, W, B = ec.calculus.depth(network), ec.calculus.width(network), max(1, ec.calculus.weight_size(network))
    return ec.at_most(ec.norm(network - rounded, (-1, 1), p="inf"), h * L * (W + bias) ** L * B ** (L - 1))
