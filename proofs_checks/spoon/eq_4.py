"""(4): no network scheme beats the optimal rate. That needs rounded weights to give a nearby function."""

from fractions import Fraction
from math import trunc

from sympy import Expr, Rational, oo

import exactcomp as ec
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.small_networks import Layers, networks


@ec.claim(
    "spoon.eq-4",
    r"\gamma^{\mathcal{N}}_\rho(\mathcal{C}) \le \gamma^*(\mathcal{C})",
    instances=[{"height": Rational(1, 2), "width": 4}],
    scope="the class of all hats height^j·f(x/width^j − 1), j ≥ 0, in L²(ℝ)",
    argument="Each hat is the one before it, stretched and lowered in the same way. No weight grows, so one budget "
    r"holds the whole class exactly and $\gamma^{\mathcal{N}} = \infty$. The supports are disjoint and the norms do "
    r"not fall, so no finite set covers the class and $\gamma^* = -\infty$.",
    hypotheses=["the activation is ReLU, which is Lipschitz continuous as (4) asks"],
    erratum="missing hypothesis",
    cause=errata.UNBOUNDED_DOMAIN,
    stands="No result of the paper uses (4), and it holds in L² of a bounded domain, such as [0, 1].",
)
def optimal_rate(height: Expr, width: int) -> ec.claims.Comparison:
    first = ec.spoon.hat_network(1, [1]) @ ec.affine([[1]], [-1])
    second = height * first @ ec.affine([[Rational(1, width)]])
    (slopes, biases), _ = ec.calculus.layers(first)
    # With its kinks in [1, 2], a function that is 0 next to that interval is 0 on the rest of the line.
    ec.assume(
        all(1 <= -bias / slope <= 2 for slope, bias in zip(slopes, biases, strict=True)),
        label="the first hat has its kinks in [1, 2]",
    )
    ec.assume(ec.norm(first, (0, 1)) == ec.norm(first, (2, 3)) == 0, label="it is 0 on [0, 1] and on [2, 3]")
    ec.assume(0 < height <= 1 and width >= 2)
    ec.assume(
        ec.norm(second, (width, 2 * width)) >= ec.norm(first, (1, 2)) > 0, label="the second hat has no smaller norm"
    )
    return ec.at_most(oo, -oo, label="the two rates")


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
    argument="The rounded networks cover whatever the networks approximate, and are few enough.",
)
def rounding(layers: Layers, h: Fraction, bias: int = 1) -> ec.claims.Comparison:
    network = ec.network(layers)
    rounded = ec.network(
        [([[h * trunc(w / h) for w in row] for row in W], [h * trunc(w / h) for w in b]) for W, b in layers]
    )
    L = ec.calculus.depth(network)
    W = ec.calculus.width(network)
    B = max(1, ec.calculus.weight_size(network))
    return ec.at_most(ec.norm(network - rounded, (-1, 1), p="inf"), h * L * (W + bias) ** L * B ** (L - 1))
