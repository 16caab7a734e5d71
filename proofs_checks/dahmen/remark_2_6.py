"""Remark 2.6 and (2.12): without a limit on sparsity, or without Lipschitz factors, every function is cheap."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.chains import SYMMETRIC, Chain, build, chains, factor
from proofs_checks.dahmen.remark_2_5 import variables_read


@ec.claim(
    "dahmen.remark-2.6",
    r"For $s \ge d_0$: $\mathfrak{C}_{N,s}(D, d') = \mathrm{Lip}_1(D; \mathbb{R}^{d'})$",
    instances=[{"G": "Abs(x1) + Abs(x2)", "N": 1}],
    scope="against a lower bound for every representation: its first factor reads each variable of G",
    erratum="missing hypothesis",
    stands="What is drawn from the remark stands, as it concerns large N.",
)
def every_function(G: str, N: int) -> ec.claims.Comparison:
    function = ec.factor(G)
    ec.assume(ec.lipschitz(function, SYMMETRIC).upper < sympy.oo)
    return ec.at_most(ec.Bounds(variables_read(function), sympy.oo), N)


@ec.claim(
    "dahmen.remark-2.6.corrected",
    r"For $s \ge d_0$ and $N \ge d' (d_0 + 1)$, the representation (2.11) puts every Lipschitz function in "
    r"$\mathfrak{C}_{N,s}$",
    g=chains(2, 2),
    instances=[{"g": [["Abs(x1) + Abs(x2)", "Max(x1, x2)"]]}],
    examples=20,
    scope="piecewise-linear maps of the plane, searched",
    mutant={"less": 1},
)
def every_function_corrected(g: Chain, less: int = 0) -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    trivial = ec.representations.pad(ec.representations.fuse(G), 2)
    yield ec.at_most(ec.complexity(trivial), G.output_size * (G.input_size + 1) - less)
    yield ec.at_most(ec.sparsity(trivial), G.input_size)
    yield ec.claims.holds(ec.identical(trivial, G, SYMMETRIC))


def inner_function(q: int, argument: str) -> str:
    return f"Abs({argument} - {q + 1}/20)"


def outer_function(argument: str) -> str:
    return f"Max({argument}, 1/2)"


def superposition(d: int) -> ec.Composition:
    """The four factors of the paper, for one choice of Φ and of the φ."""
    terms, variables = range(2 * d + 1), range(1, d + 1)
    return build(
        [
            [inner_function(q, f"x{p}") for q in terms for p in variables],
            [" + ".join(f"x{q * d + p}" for p in variables) for q in terms],
            [outer_function(f"x{q + 1}") for q in terms],
            [" + ".join(f"x{q + 1}" for q in terms)],
        ],
        d,
    )


@ec.claim(
    "dahmen.eq-2.12",
    r"Kolmogorov's form is a 1-sparse representation with $N_d = d(2d+1) + (2d+1) + (2d+1) + 1$ in the paper's count; "
    r"in the literal count it costs $2(d+1)(2d+1)$",
    d=range(2, 5),
    scope="the form and its cost for d ≤ 4; not the theorem that every continuous function has it",
    mutant={"count": "literal"},
)
def kolmogorov(d: int, count: str = "paper") -> Iterator[ec.claims.Comparison]:
    G = superposition(d)
    yield ec.equals(ec.complexity(G, count), d * (2 * d + 1) + (2 * d + 1) + (2 * d + 1) + 1, label="paper's count")
    yield ec.equals(ec.complexity(G), 2 * (d + 1) * (2 * d + 1), label="literal count")
    yield ec.equals(ec.sparsity(G), 1, label="sparsity")
    sums = (" + ".join(inner_function(q, f"x{p + 1}") for p in range(d)) for q in range(2 * d + 1))
    formula, point = factor((" + ".join(map(outer_function, sums)),), d), [Fraction(1, p + 3) for p in range(d)]
    yield ec.equals(G(point), formula(point), label="value at a point")
