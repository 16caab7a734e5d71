"""Remark 3.2: the representation (3.14) of a field that is affine in y, its cost and its Lipschitz constants."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import DETOUR, with_detour
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, GENTLE, AffineField, Terms
from proofs_checks.dahmen.shared.fields import CLAMP, WINDOW, clamp, vector
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD, FULL_REGULARIZER, LITERAL_COUNT, ON_BOXES, PAPER_COUNT

Comparison = ec.claims.Comparison
STANDS = "The field stays in every class, with a norm of the same order, so the theorems stand."
CORNER = (
    "The partial derivatives of the bilinear g² are largest at the top corner of a box in 𝒴 × S_A, "
    "where its slope is measured."
)
FIRST_FACTOR = ec.claims.Erratum(
    "(3.15): the bound on the first factor leaves out the weights",
    "notation",
    r"Read $\max\{1, \Lambda \max_j \omega_j\}$, which is the printed bound if no weight exceeds 1.",
)
SECOND_FACTOR = ec.claims.Erratum(
    "(3.15): the constant of the second factor grows with d_y",
    "local",
    "Read $A + d_y$. Rescaling the two factors removes $d_y$ again, so the bound on the norm keeps its order.",
)
SMALL_FIELD = ec.claims.Erratum(
    "(3.12): the bound needs A + Λ|ω|₁ ≥ 2",
    "local",
    r"Read $\max\{2, A + \Lambda|\omega|_1\}$.",
)


def _dense_representation(m: int, d_y: int) -> ec.Composition:
    """(3.14) for profiles whose every component depends on all of x."""
    profile = ";".join([clamp(" + ".join(f"x{i + 1}" for i in range(m)))] * m)
    first, second = AffineField([("1", profile)] * d_y).factors(Rational(1), [Rational(1)] * d_y)
    return second @ first


@ec.claim(
    "dahmen.remark-3.2.eq-3.11",
    "The representation (3.14) is $m$-sparse, has depth 2 and costs $N_a = d_y(1 + m^2) + 1$.",
    m=[1, 2, 3],
    d_y=[1, 2, 5],
    hypotheses=PAPER_COUNT,
    scope="m ≤ 3 and d_y ≤ 5. The paper's count was defined to reproduce this example; the part .literal has "
    "a count that is independent of it",
    mutant=[{"count": "literal"}, DETOUR],
)
def cost(m: int, d_y: int, count: str = "paper", detour: bool = False) -> Comparison:
    g = with_detour(_dense_representation(m, d_y), detour)
    return ec.equals([ec.sparsity(g), len(g.layered()), ec.complexity(g, count)], [m, 2, d_y * (1 + m**2) + 1])


@ec.claim(
    "dahmen.remark-3.2.eq-3.11.literal",
    "The representation (3.14) costs $d_y(1 + m)^2$, which is at most $2N_a$.",
    m=[1, 2, 3],
    d_y=[1, 2, 5],
    hypotheses=LITERAL_COUNT,
    mutant=[{"count": "paper"}, DETOUR],
)
def literal_cost(m: int, d_y: int, count: str = "literal", detour: bool = False) -> Iterator[Comparison]:
    computed = ec.complexity(with_detour(_dense_representation(m, d_y), detour), count)
    yield ec.equals(computed, d_y * (1 + m) ** 2)
    yield ec.at_most(computed, 2 * (d_y * (1 + m**2) + 1))


def _second_factor_lipschitz(expansion: AffineField, second: ec.Composition) -> Expr:
    """The Lipschitz constant of g² on 𝒴 × {|rʲ| ≤ ωⱼA°}: the slope of its tangent map at the top corner."""
    m = second.output_size
    corner = [*[1] * len(expansion.terms), *(w * expansion.profile_bound for w in expansion.weights for _ in range(m))]
    moved = [[value - int(i == j) for j, value in enumerate(corner)] for i in range(len(corner))]
    columns = [sympy.Matrix([second(*corner)]) - sympy.Matrix([second(*point)]) for point in moved]
    return ec.lipschitz(ec.affine([list(column) for column in zip(*columns, strict=True)]), (0, 1)).value


def _factor_constants(expansion: AffineField) -> tuple[Expr, Expr]:
    first, second = expansion.factors(Rational(1), expansion.weights)
    return ec.lipschitz(first, expansion.box).value, _second_factor_lipschitz(expansion, second)


@ec.claim(
    "dahmen.remark-3.2.eq-3.15",
    r"|g^1|_{\mathrm{Lip}_1} \le \max\{1, \Lambda\}, \quad "
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + \Lambda|\omega|_1",
    instances=[{"terms": [("2", CLAMP)]}],
    hypotheses=AFFINE_FIELD,
    erratum="false",
    cause=FIRST_FACTOR,
    stands=STANDS,
)
def factor_bounds(terms: Terms) -> Iterator[Comparison]:
    expansion = AffineField(terms)
    first, second = _factor_constants(expansion)
    yield ec.at_most(first, max(1, expansion.profile_lipschitz), label="g¹")
    yield ec.at_most(second, expansion.lipschitz, label="g²")


@ec.claim(
    "dahmen.remark-3.2.eq-3.15.second-factor",
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + \Lambda|\omega|_1",
    instances=[{"terms": [("1/2", CLAMP), ("1/2", CLAMP)]}],
    hypotheses=AFFINE_FIELD,
    argument=CORNER,
    erratum="false",
    cause=SECOND_FACTOR,
    stands=STANDS,
    corrected="dahmen.remark-3.2.eq-3.15.corrected",
)
def second_factor_bound(terms: Terms) -> Comparison:
    expansion = AffineField(terms)
    return ec.at_most(_factor_constants(expansion)[1], expansion.lipschitz)


@ec.claim(
    "dahmen.remark-3.2.eq-3.15.corrected",
    r"|g^1|_{\mathrm{Lip}_1} \le \max\{1, \Lambda \max_j \omega_j\}, \quad "
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + d_y",
    terms=EXPANSIONS,
    scope="10 expansions with weights from 1/8 to 64",
    hypotheses=AFFINE_FIELD,
    argument=CORNER,
    mutant=factor_bounds,
)
def weighted_factor_bounds(terms: Terms) -> Iterator[Comparison]:
    expansion = AffineField(terms)
    first, second = _factor_constants(expansion)
    yield ec.at_most(first, max(1, expansion.profile_lipschitz * max(expansion.weights)), label="g¹")
    yield ec.at_most(second, expansion.speed + len(terms), label="g²")


@ec.claim(
    "dahmen.remark-3.2.eq-3.12",
    r"|\!|\!|a(t,\cdot,\cdot)|\!|\!|_{N,m} \le A + \Lambda|\omega|_1 \quad \text{for } N \ge N_a",
    instances=[{"terms": GENTLE}],
    scope="m = d_y = 1 and N = N_a = 3",
    hypotheses=[*AFFINE_FIELD, PAPER_COUNT, "x ranges over ℝ, as in (3.5)"],
    argument="A first factor that is bounded on ℝ and 1-sparse spends 1 on x and 1 on y, so the second is "
    "bilinear. Up to shifts the two are (μy, λa°) and uv/(λμ), and shifts do not help, as a° ranges "
    "from −1 to 1. The product of the supremum of the first and the constant of the second is least at "
    "λ = μ, and every regularizer is at least its root.",
    depends_on=["dahmen.eq-3.10", cost, factor_bounds, second_factor_bound],
    erratum="false",
    cause=SMALL_FIELD,
    stands=STANDS,
)
def compositional_norm(terms: Terms) -> Comparison:
    expansion = AffineField(terms)
    a = expansion.field
    ec.assume(a.dimension == a.parameter_count == expansion.total_weight == 1, label="m = d_y = ω₁ = 1")
    ec.assume(
        a.is_autonomous and a.repeats_beyond_window,
        label="a° does not depend on t, and is constant or periodic for large |x|",
    )
    heights = ec.pieces(a.function, [(0, 0), WINDOW, (1, 1)]).ys
    ec.assume(max(heights) == -min(heights) == 1, label="a° ranges from −1 to 1")
    first, second = expansion.factors(Rational(1), expansion.weights)
    least = sympy.sqrt(ec.norm(first, expansion.box, p="inf") * _second_factor_lipschitz(expansion, second))
    return ec.at_most(ec.Bounds(least, sympy.oo), expansion.lipschitz)


def balanced_representation(expansion: AffineField, bounds: AffineField | None = None) -> ec.Composition:
    """(3.14) with y and the profiles scaled so that the first factor has the norm max(L, 2).

    L, A° and Λ are those of `bounds`, by default the expansion itself.
    """
    bounds = bounds or expansion
    size = max(bounds.lipschitz, Rational(2))
    scale = size / max(bounds.profile_bound, bounds.profile_lipschitz)
    first, second = expansion.factors(size, [scale] * len(expansion.terms))
    return second @ first


@ec.claim(
    "dahmen.remark-3.2.eq-3.12.corrected",
    r"|\!|\!|a(t,\cdot,\cdot)|\!|\!|_{N,m} \le \max\{2, A + \Lambda|\omega|_1\} \quad \text{for } N \ge N_a",
    terms=EXPANSIONS,
    scope="10 expansions at t = 0, each by a rescaled form of (3.14)",
    hypotheses=[*AFFINE_FIELD, FULL_REGULARIZER, ON_BOXES],
    depends_on=["dahmen.eq-3.10", cost],
    mutant=[{"least": 1}, {"balanced": False}],
)
def compositional_norm_from_two(terms: Terms, least: int = 2, balanced: bool = True) -> Iterator[Comparison]:
    expansion = AffineField(terms)
    a = expansion.field
    if balanced:
        g = balanced_representation(expansion)
    else:
        g = ec.compose(*reversed(expansion.factors(Rational(1), expansion.weights)))
    yield ec.at_most(ec.regularizer(g, expansion.box), max(expansion.lipschitz, least))
    point = (*a.point("1/70"), *(Rational(1, j + 2) for j in range(a.parameter_count)))
    yield ec.equals(vector(g(*point)), vector(a.function(0, *point)), label="value at a point")
