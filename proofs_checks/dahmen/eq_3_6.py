"""(3.6): the time averages of a field that is affine in y lie in the field's approximation class."""

from collections.abc import Iterator, Sequence

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.remark_3_2 import balanced_representation
from proofs_checks.dahmen.remark_3_3 import norm_bound
from proofs_checks.dahmen.shared.expansions import AffineField
from proofs_checks.dahmen.shared.fields import CLAMP, clamp, field, wave
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD, FULL_REGULARIZER

# A term is a weight and its profiles at t = 0, 1 and 2, between which it is linear in t. The first has the largest
# supremum and slope.
Terms = Sequence[tuple[str, Sequence[str]]]
HATS = ["Max(0, 1 - t)", "Max(0, 1 - Abs(t - 1))", "Max(0, Min(1, t - 1))"]
MOVING_FRONT = [clamp("4*x1"), clamp("4*x1 - 1"), clamp("4*x1 - 6")]
CHANGING_SHAPE = [CLAMP, wave("x1"), "1"]
MOVING: list[Terms] = [
    [("1", MOVING_FRONT)],
    [("8", CHANGING_SHAPE)],
    [("1/2", MOVING_FRONT), ("1/2", CHANGING_SHAPE)],
]


def _blended(terms: Terms, shares: Sequence[Expr | str | int]) -> AffineField:
    """The expansion whose profiles are these combinations of the three given ones."""
    return AffineField(
        [
            (weight, " + ".join(f"({share})*({profile})" for share, profile in zip(shares, profiles, strict=True)))
            for weight, profiles in terms
        ]
    )


@ec.claim(
    "dahmen.eq-3.6",
    r"For a field that is affine in $y$, every time average has the bound of the field itself: "
    r"$\|a_I\|_{\mathcal{A}^{\gamma,m}} \le A + \max\{2, A + \Lambda|\omega|_1\}$.",
    terms=MOVING,
    interval=[("0", "1/16"), ("1/3", "3/2"), ("0", "2")],
    scope="3 fields whose profiles change shape in time, and 3 intervals",
    hypotheses=[
        *AFFINE_FIELD,
        FULL_REGULARIZER,
        "γ is that of the repaired (4.11)",
        "the right side of (3.6) is the bound (4.11) on ‖a‖, as section 6.4 uses it",
    ],
    argument="The average approximates itself from the cost N_a on, and 0 does below it. That bounds its norm.",
    depends_on=["dahmen.remark-3.1", "dahmen.remark-3.2.eq-3.12"],
    mutant=[{"divided": False}, {"rescaled": False}],
)
def averaged_norm(
    terms: Terms, interval: tuple[str, str], divided: bool = True, rescaled: bool = True
) -> Iterator[ec.claims.Comparison]:
    start, end = map(Rational, interval)
    length = end - start if divided else 1
    average = _blended(terms, [ec.integrate(ec.factor(hat), (start, end)) / length for hat in HATS])
    first = AffineField([(weight, profiles[0]) for weight, profiles in terms])
    if rescaled:
        g = balanced_representation(average, first)
    else:
        g = ec.compose(*reversed(average.factors(Rational(1, 100), average.weights)))
    computed = norm_bound(g, first.box, average.field.supremum, "full", Rational(1, 2))
    yield ec.at_most(computed, first.speed + max(2, first.lipschitz))
    point = [Rational(1, index + 3) for index in range(g.input_size)]
    total = ec.integrate(field(_blended(terms, HATS).text).function, [(start, end), *((at, at) for at in point)])
    yield ec.equals(g(*point), total / (end - start), label="value at a point")
