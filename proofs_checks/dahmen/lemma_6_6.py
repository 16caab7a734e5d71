"""Lemma 6.6: how the iterates of the pointwise map A depend on their arguments.

Lemmas 6.7 and 6.8 repeat it for networks, and share the comparisons made here. Each field is its own approximation Ã.
"""

from collections.abc import Iterator, Sequence
from math import comb, factorial

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.errata import MIDPOINT_GROWTH, PARAMETER_TERM
from proofs_checks.dahmen.shared.fields import (
    CLAMP,
    DRIFT,
    FIELDS,
    PARAMETERS,
    STARTS,
    WINDOW,
    Field,
    Pair,
    clamp,
    distance,
    field,
    spread,
    vector,
)
from proofs_checks.dahmen.shared.hypotheses import FIELD, NORM_ARGUMENT, OWN_APPROXIMATION
from proofs_checks.dahmen.shared.picard import PATHS, Paths, path_distance, polyline
from proofs_checks.dahmen.shared.quadrature import Quadrature, midpoint_growth, quadrature
from proofs_checks.dahmen.shared.schedules import HALF

Comparison = ec.claims.Comparison
IN_Y = {"q": 1, "k": 2, "paths": PATHS[0], "ys": ("1", "0")}
IN_PATH = {"a": CLAMP, "q": 1, "k": 8, "paths": PATHS[2]}
IN_X = {"a": clamp("49*x1"), "q": 1, "k": 6}
# A change of y alone, of the path alone, and of both.
CHANGES: Sequence[tuple[Paths, Pair]] = [
    (PATHS[0], PARAMETERS[1]),
    (PATHS[1], PARAMETERS[0]),
    (PATHS[3], PARAMETERS[2]),
]
SIZES = [(1, 1), (1, 12), (3, 4)]
GROWTH = r"G(\theta) = \big(\frac{2q + \theta}{2q - \theta}\big)^q"
DECAY_STANDS = "Only the bound for constant first paths is used later, so the theorems stand."
GROWTH_STANDS = (
    "The iterates tend to the implicit midpoint rule, which grows faster than the exponential. With q ≥ √K cells "
    "the excess over K steps is a constant factor, and the theorems stand."
)
HYPOTHESES = (*FIELD, OWN_APPROXIMATION)
# Mutants: an iterate that lacks one iteration, and a macro step that is longer than (6.6) allows.
LOST_ITERATION = {"lost": 1}
LONG_STEP = {"stretch": Rational(11, 10)}


def path_change(a: Field, scheme: Quadrature, k: int, paths: Paths, ys: Pair) -> Expr:
    """The distance between two iterates from x = 0, at the end of the step."""
    iterate = scheme.iterate(k, scheme.length)
    nodes = [scheme.nodes(polyline(path, scheme.length, a.dimension)) for path in paths]
    return distance(*(vector(iterate(*a.point(0), *z, *a.parameter(y))) for z, y in zip(nodes, ys, strict=True)))


def factorial_decay(a: Field, scheme: Quadrature, theta: Expr, k: int, paths: Paths, ys: Pair) -> Comparison:
    """The printed form of (6.55), (6.85) and (6.103)."""
    bound = theta**k / factorial(k) * max(spread(ys), path_distance(paths))
    return ec.at_most(path_change(a, scheme, k, paths, ys), bound)


def binomial_decay(a: Field, scheme: Quadrature, theta: Expr, k: int, lost: int) -> Iterator[Comparison]:
    """Their corrected form, for each of the `CHANGES`."""
    q = len(scheme.cells)
    count = max(1, k - lost)
    for paths, ys in CHANGES:
        in_path = (theta / q) ** k * comb(q + k - 1, k) * path_distance(paths)
        yield ec.at_most(
            path_change(a, scheme, count, paths, ys), in_path + (midpoint_growth(theta, q) - 1) * spread(ys)
        )


def start_changes(a: Field, scheme: Quadrature, k: int, speed: Expr, growth: Expr) -> Iterator[Comparison]:
    """The form of (6.56), (6.86) and (6.104): for all x and x′ in one dimension, and at pairs of points."""
    late, early = (scheme.iterate_from_rest(k, t) for t in (scheme.length, scheme.length / 3))
    if a.dimension == 1:
        yield ec.at_most(ec.lipschitz(late, [WINDOW, *[(1, 1)] * a.parameter_count]), growth, label="slope in x")
    for starts, ys in [*zip(STARTS, PARAMETERS[::-1], strict=True), (STARTS[0], PARAMETERS[0])]:
        first, second = ((*a.point(x), *a.parameter(y)) for x, y in zip(starts, ys, strict=True))
        change = growth * max(spread(starts), spread(ys))
        computed = [distance(vector(late(*first)), vector(other(*second))) for other in (late, early)]
        yield ec.at_most(computed, [change, speed * 2 * scheme.length / 3 + change], label="two points")


@ec.claim(
    "dahmen.lemma-6.6.eq-6.55",
    r"|A^k_{x,I,q,N}(t,\bar z;y) - A^k_{x,I,q,N}(t,\bar z';y')| "
    r"\le \frac{(\|a\||I|)^k}{k!}\max\{|y - y'|, \|\bar z - \bar z'\|_\infty\}",
    instances=[{"a": DRIFT, **IN_Y}],
    hypotheses=HYPOTHESES,
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.eq-6.36"],
    erratum="false",
    cause=PARAMETER_TERM,
    stands=DECAY_STANDS,
)
def decay(a: str, q: int, k: int, paths: Paths, ys: Pair) -> Comparison:
    return factorial_decay(field(a), quadrature(field(a), q), HALF, k, paths, ys)


@ec.claim(
    "dahmen.lemma-6.6.eq-6.55.factorial",
    r"|A^k_{x,I,q,N}(t,\bar z;y) - A^k_{x,I,q,N}(t,\bar z';y)| \le \frac{(\|a\||I|)^k}{k!}\|\bar z - \bar z'\|_\infty",
    instances=[IN_PATH],
    hypotheses=HYPOTHESES,
    argument=NORM_ARGUMENT,
    erratum="false",
    cause=MIDPOINT_GROWTH,
    stands=DECAY_STANDS,
    corrected="dahmen.lemma-6.6.eq-6.55.corrected",
)
def decay_in_path(a: str, q: int, k: int, paths: Paths) -> object:
    return decay(a, q, k, paths, PARAMETERS[0])


@ec.claim(
    "dahmen.lemma-6.6.eq-6.55.corrected",
    r"|A^k_{x,I,q,N}(t,\bar z;y) - A^k_{x,I,q,N}(t,\bar z';y')| \le \binom{q + k - 1}{k}\frac{\theta^k}{q^k}"
    rf"\|\bar z - \bar z'\|_\infty + (G(\theta) - 1)|y - y'|, \quad \theta = \|a\||I|, \quad {GROWTH}",
    a=FIELDS,
    sizes=SIZES,
    scope="11 fields, (q, k) up to (1, 12) and (3, 4), changes of y and of the path alone and together",
    hypotheses=HYPOTHESES,
    depends_on=["dahmen.eq-6.36", "dahmen.lemma-6.6.midpoint-step"],
    mutant=[{"theta": Rational(12, 25)}, LOST_ITERATION],
)
def corrected_decay(a: str, sizes: tuple[int, int], theta: Expr = HALF, lost: int = 0) -> Iterator[Comparison]:
    return binomial_decay(field(a), quadrature(field(a), sizes[0]), theta, sizes[1], lost)


@ec.claim(
    "dahmen.lemma-6.6.eq-6.56",
    r"|A^k_{x,I,q,N}(t,\bar z_x;y) - A^k_{x',I,q,N}(t',\bar z_{x'};y')| "
    r"\le \|a\||t - t'| + e^{\|a\||I|}\max\{|y - y'|, |x - x'|\}",
    instances=[IN_X],
    hypotheses=HYPOTHESES,
    argument=NORM_ARGUMENT,
    depends_on=["dahmen.eq-6.36", "dahmen.lemma-6.3.eq-6.31"],
    erratum="false",
    cause=MIDPOINT_GROWTH,
    stands=GROWTH_STANDS,
)
def growth(a: str, q: int, k: int) -> Iterator[Comparison]:
    v = field(a)
    return start_changes(v, quadrature(v, q), k, v.norm, sympy.exp(v.norm * v.step))


@ec.claim(
    "dahmen.lemma-6.6.eq-6.56.corrected",
    r"|A^k_{x,I,q,N}(t,\bar z_x;y) - A^k_{x',I,q,N}(t',\bar z_{x'};y')| "
    rf"\le \|a\||t - t'| + G(\|a\||I|)\max\{{|y - y'|, |x - x'|\}}, \quad {GROWTH}",
    instances=[{"a": IN_X["a"], "sizes": (IN_X["q"], IN_X["k"])}],
    a=FIELDS,
    sizes=SIZES,
    scope="12 fields, (q, k) up to (1, 12) and (3, 4); all x and x′ in one dimension, and pairs of points",
    hypotheses=HYPOTHESES,
    depends_on=["dahmen.eq-6.36", "dahmen.lemma-6.3.eq-6.31", "dahmen.lemma-6.6.midpoint-step"],
    mutant=[lambda a, sizes: growth(a, *sizes), LONG_STEP],
)
def corrected_growth(a: str, sizes: tuple[int, int], stretch: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    q, k = sizes
    scheme = quadrature(v, q, "average", stretch * v.step)
    return start_changes(v, scheme, k, v.norm, midpoint_growth(v.norm * v.step, q))


@ec.claim(
    "dahmen.lemma-6.6.midpoint-step",
    r"If $0 \le \kappa < 2$, the bound $D = D_0 + \kappa D/2$ at the midpoint of a cell is kept by one more "
    r"iteration, and gives $D_0(2 + \kappa)/(2 - \kappa)$ at its end.",
    kappa=ec.claims.NONNEGATIVE,
    start=ec.claims.POSITIVE,
    previous=ec.claims.NONNEGATIVE,
    mutant={"second_order": True},
)
def midpoint_step(kappa: Expr, start: Expr, previous: Expr, second_order: bool = False) -> Comparison:
    ec.assume(kappa < 2)
    middle = start / (1 - kappa / 2)
    ec.assume(previous <= middle)
    factor = 1 + kappa + kappa**2 / 2 if second_order else midpoint_growth(kappa, 1)
    return ec.at_most([start + kappa * previous / 2, start + kappa * previous], [middle, start * factor])
