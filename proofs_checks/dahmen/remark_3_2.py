"""Remark 3.2: the representation (3.14) of a field that is affine in y, its cost and its Lipschitz constants."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, GENTLE, Expansion, Terms
from proofs_checks.dahmen.shared.fields import CLAMP, clamp

Comparison = ec.claims.Comparison
STANDS = "The field stays in every class, with a norm of the same order, so the theorems stand."


def _dense_representation(m: int, d_y: int) -> ec.Composition:
    """(3.14) for profiles whose every component depends on all of x."""
    profile = ";".join([clamp(" + ".join(f"x{i + 1}" for i in range(m)))] * m)
    first, second = Expansion([("1", profile)] * d_y).factors(Rational(1), [Rational(1)] * d_y)
    return second @ first


@ec.claim(
    "dahmen.remark-3.2.eq-3.11",
    r"The representation (3.14) is $m$-sparse, has depth 2 and costs $N_a = d_y(1 + m^2) + 1$, "
    r"when a bilinear factor costs 1 in all.",
    m=[1, 2, 3],
    d_y=[1, 2, 5],
    mutant={"count": "literal"},
)
def cost(m: int, d_y: int, count: str = "paper") -> Comparison:
    g = _dense_representation(m, d_y)
    return ec.equals([ec.sparsity(g), len(g.layered()), ec.complexity(g, count)], [m, 2, d_y * (1 + m**2) + 1])


@ec.claim(
    "dahmen.remark-3.2.eq-3.11.literal",
    r"By the displayed definition of $\mathfrak{N}$, the representation (3.14) costs $d_y(1 + m)^2$.",
    m=[1, 2, 3],
    d_y=[1, 2, 5],
    mutant={"count": "paper"},
)
def literal_cost(m: int, d_y: int, count: str = "literal") -> Comparison:
    return ec.equals(ec.complexity(_dense_representation(m, d_y), count), d_y * (1 + m) ** 2)


def _second_factor_lipschitz(expansion: Expansion, second: ec.Composition) -> Expr:
    """The Lipschitz constant of the bilinear g² on 𝒴 × {|rʲ| ≤ ωⱼA°}, a box in 𝒴 × S_A.

    All its partial derivatives are largest at the top corner, so it is the slope of the tangent map there.
    """
    m = second.output_size
    corner = [*[1] * len(expansion.terms), *(w * expansion.profile_bound for w in expansion.weights for _ in range(m))]
    moved = [[value - int(i == j) for j, value in enumerate(corner)] for i in range(len(corner))]
    columns = [sympy.Matrix([second(*corner)]) - sympy.Matrix([second(*point)]) for point in moved]
    return ec.lipschitz(ec.affine([list(column) for column in zip(*columns, strict=True)]), (0, 1)).value


def _factor_constants(expansion: Expansion) -> tuple[Expr, Expr]:
    first, second = expansion.factors(Rational(1), expansion.weights)
    return ec.lipschitz(first, expansion.box).value, _second_factor_lipschitz(expansion, second)


@ec.claim(
    "dahmen.remark-3.2.eq-3.15",
    r"|g^1|_{\mathrm{Lip}_1} \le \max\{1, \Lambda\}, \quad "
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + \Lambda|\omega|_1",
    instances=[{"terms": [("2", CLAMP)]}],
    erratum="false",
    stands=STANDS,
)
def factor_bounds(terms: Terms) -> Iterator[Comparison]:
    expansion = Expansion(terms)
    first, second = _factor_constants(expansion)
    yield ec.at_most(first, max(1, expansion.profile_lipschitz), label="g¹")
    yield ec.at_most(second, expansion.lipschitz, label="g²")


@ec.claim(
    "dahmen.remark-3.2.eq-3.15.second-factor",
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + \Lambda|\omega|_1",
    instances=[{"terms": [("1/2", CLAMP), ("1/2", CLAMP)]}],
    erratum="false",
    stands=STANDS,
    corrected="dahmen.remark-3.2.eq-3.15.corrected",
)
def second_factor_bound(terms: Terms) -> Comparison:
    expansion = Expansion(terms)
    return ec.at_most(_factor_constants(expansion)[1], expansion.lipschitz)


@ec.claim(
    "dahmen.remark-3.2.eq-3.15.corrected",
    r"|g^1|_{\mathrm{Lip}_1} \le \max\{1, \Lambda \max_j \omega_j\}, \quad "
    r"|g^2|_{\mathrm{Lip}_1(\mathcal{Y} \times S_A)} \le A + d_y",
    terms=EXPANSIONS,
    scope="10 expansions with weights from 1/8 to 64",
    depends_on=["dahmen.eq-3.10.term"],
    mutant=factor_bounds,
)
def weighted_factor_bounds(terms: Terms) -> Iterator[Comparison]:
    expansion = Expansion(terms)
    first, second = _factor_constants(expansion)
    yield ec.at_most(first, max(1, expansion.profile_lipschitz * max(expansion.weights)), label="g¹")
    yield ec.at_most(second, expansion.speed + len(terms), label="g²")


@ec.claim(
    "dahmen.remark-3.2.eq-3.12",
    r"|\!|\!|a(t,\cdot,\cdot)|\!|\!|_{N,m} \le A + \Lambda|\omega|_1 \quad \text{for } N \ge N_a",
    instances=[{"terms": GENTLE}],
    scope="N = N_a = 3; the computed value is a lower bound for every representation",
    depends_on=["dahmen.eq-3.10", cost, factor_bounds],
    erratum="false",
    stands=STANDS,
)
def compositional_norm(terms: Terms) -> Comparison:
    """For m = d_y = 1 and a profile that is odd and not constant.

    A first factor is bounded on ℝ, so it spends 1 on x and 1 on y, and the second is bilinear. The two are then
    (μy, λa°) and uv/(λμ), up to shifts, which do not help. So ‖g¹‖∞·Lip(g²) is least at λ = μ, where it does not
    depend on their value, and every regularizer is at least the root of it.
    """
    expansion = Expansion(terms)
    ec.assume(len(terms) == 1 and expansion.field.dimension == 1 and expansion.speed == expansion.total_weight == 1)
    first, second = expansion.factors(Rational(1), expansion.weights)
    least = sympy.sqrt(ec.norm(first, expansion.box, p="inf") * _second_factor_lipschitz(expansion, second))
    return ec.at_most(ec.Bounds(least, sympy.oo), expansion.lipschitz)


def balanced_representation(expansion: Expansion) -> ec.Composition:
    """(3.14) with y and the profiles scaled so that the first factor has the norm max(L, 2)."""
    size = max(expansion.lipschitz, Rational(2))
    scale = size / max(expansion.profile_bound, expansion.profile_lipschitz)
    first, second = expansion.factors(size, [scale] * len(expansion.terms))
    return second @ first


@ec.claim(
    "dahmen.remark-3.2.eq-3.12.corrected",
    r"|\!|\!|a(t,\cdot,\cdot)|\!|\!|_{N,m} \le \max\{2, A + \Lambda|\omega|_1\} \quad \text{for } N \ge N_a",
    terms=EXPANSIONS,
    scope="10 expansions, each by a rescaled form of (3.14), with the full regularizer",
    depends_on=["dahmen.eq-3.10", cost],
    mutant={"least": 1},
)
def compositional_norm_from_two(terms: Terms, least: int = 2) -> Comparison:
    expansion = Expansion(terms)
    return ec.at_most(
        ec.regularizer(balanced_representation(expansion), expansion.box), max(expansion.lipschitz, least)
    )
