"""(6.36), Lemma 6.4 and Remark 6.3: the pointwise map P that stands for the fixed-point map Φ."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.fields import FIELDS, Field, Vector, distance, field, vector
from proofs_checks.dahmen.picard import PATHS, Paths, apply_once, path_distance, polyline
from proofs_checks.dahmen.quadrature import RULES, Quadrature, quadrature
from proofs_checks.dahmen.schedules import HALF

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE
SHAPES = ["line", "zigzag"]


def fastest_path(shape: str, scheme: Quadrature, speed: Expr) -> ec.Composition:
    """A path with equality in (6.37): a line through 0, or a zigzag that is 0 at the midpoints."""
    q = len(scheme.cells)
    heights = [index - 1 if shape == "line" else (index + 1) % 2 for index in range(2 * q + 1)]
    reach = speed * scheme.length / (2 * q)
    return polyline([reach * height for height in heights], scheme.length, scheme.cells[0].output_size)


def images(scheme: Quadrature, x: Vector, path: ec.Composition, y: Vector, times: Sequence[Expr]) -> list[Vector]:
    """The pointwise map applied to a path, at each time."""
    arguments = (*x, *scheme.nodes(path), *y)
    return [vector(scheme.iterate(1, t)(*arguments)) for t in times]


def deviation(a: Field, scheme: Quadrature, path: ec.Composition, y: Vector) -> Expr:
    """The greatest distance between Φ and a pointwise map, at the midpoints and the ends of its cells."""
    x, times = a.point(0), scheme.times(2)
    return max(map(distance, apply_once(a, x, path, y, times), images(scheme, x, path, y, times)))


@ec.claim(
    "dahmen.eq-6.36",
    r"|P_{x,I,q}(t;w;y) - P_{x,I,q}(t;\tilde w;y)| \le L\|w - \tilde w\|_\infty \frac{i(t)|I|}{q} "
    r"\le \tfrac12\|w - \tilde w\|_\infty",
    a=FIELDS,
    q=[1, 3],
    rule=RULES,
    paths=PATHS[1::2],
    scope="11 fields, both rules, the midpoint and the end of each cell, y = 1",
    depends_on=["dahmen.lemma-6.3.eq-6.30", "dahmen.remark-3.3.eq-3.17.corrected"],
    mutant={"factor": Rational(99, 100)},
)
def contraction(a: str, q: int, rule: str, paths: Paths, factor: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    scheme, apart = quadrature(v, q, rule), path_distance(paths)
    times = scheme.times(2)
    values = [images(scheme, v.point(0), polyline(path, v.step, v.dimension), v.parameter(1), times) for path in paths]
    bounds = [factor * v.lipschitz * apart * sympy.ceiling(t * q / v.step) * v.step / q for t in times]
    yield ec.at_most(list(map(distance, *values)), bounds)
    yield ec.at_most(bounds, apart / 2, label="second inequality")


@ec.claim(
    "dahmen.lemma-6.4.chain",
    r"If $1 \le A \le L \le \|a\|$ and $|I|\,\|a\| = 1/2$, both bounds in (6.38) are at most "
    r"$A|I|/q \le 1/(2q)$.",
    speed=POSITIVE,
    lipschitz=POSITIVE,
    norm=POSITIVE,
    q=POSITIVE,
    mutant={"least_speed": 0},
)
def chain(speed: Expr, lipschitz: Expr, norm: Expr, q: Expr, least_speed: int = 1) -> Comparison:
    ec.assume(ec.at_most([least_speed, speed, lipschitz], [speed, lipschitz, norm]))
    step = 1 / (2 * norm)
    bounds = [_bound(rule, speed, lipschitz, step, q) for rule in RULES]
    return ec.at_most([*bounds, speed * step / q], [speed * step / q, speed * step / q, HALF / q])


def _bound(rule: str, speed: Expr, lipschitz: Expr, step: Expr, q: Expr | int) -> Expr:
    if rule == "midpoint":
        return (1 + speed) * lipschitz * step**2 / (2 * q)
    return (lipschitz * step + 1) * speed * step / (2 * q)


@ec.claim(
    "dahmen.lemma-6.4",
    r"Under (6.37), $|\Phi_{x,I} - P_{x,I,q}|$ is at most $(1 + A)L|I|^2/(2q)$ for midpoint values, "
    r"and $(L|I| + 1)A|I|/(2q)$ for time averages.",
    a=FIELDS,
    q=[1, 4],
    rule=RULES,
    shape=SHAPES,
    scope="11 fields, paths with equality in (6.37), y = 1; for midpoint values L_t ≤ L, as the proof reads (3.16)",
    depends_on=["dahmen.eq-6.10", "dahmen.lemma-6.3.eq-6.32", "dahmen.lemma-6.3.eq-6.33", chain],
    mutant={"factor": Rational(1, 5)},
)
def quadrature_error(a: str, q: int, rule: str, shape: str, factor: Expr = 1) -> Comparison:
    v = field(a)
    ec.assume(rule == "average" or v.time_lipschitz <= v.lipschitz)
    scheme = quadrature(v, q, rule)
    error = deviation(v, scheme, fastest_path(shape, scheme, v.speed), v.parameter(1))
    return ec.at_most(error, factor * _bound(rule, v.speed, v.lipschitz, v.step, q))


@ec.claim(
    "dahmen.remark-6.3",
    r"A constant path, and the image of any path under $\Phi_{x,I}$ or $P_{x,I,q}$, meets (6.37): "
    r"$\|\bar z - \bar z(\xi_i)\|_{L_\infty(J_i)} \le A|I|/(2q)$.",
    a=FIELDS,
    q=[1, 3],
    values=PATHS[-1],
    scope="11 fields, images under Φ and under P with both rules, at the ends of the cells, y = 1",
    depends_on=["dahmen.lemma-6.3.eq-6.31"],
    mutant={"factor": Rational(99, 100)},
)
def images_are_slow(a: str, q: int, values: Sequence[str], factor: Expr = 1) -> Iterator[Comparison]:
    v = field(a)
    x, path, y = v.point(0), polyline(values, v.step, v.dimension), v.parameter(1)
    times = quadrature(v, q).times(2)
    found = {rule: images(quadrature(v, q, rule), x, path, y, times) for rule in RULES}
    for name, image in (found | {"Φ": apply_once(v, x, path, y, times)}).items():
        yield ec.at_most(max(map(distance, [x, *image], image)), factor * v.speed * v.step / (2 * q), label=name)
