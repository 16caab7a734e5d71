"""(2.12): Kolmogorov's form is a cheap and sparse representation, whose factors need not be Lipschitz."""

from collections.abc import Iterator
from fractions import Fraction

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import DETOUR, build, factor, with_detour
from proofs_checks.dahmen.shared.hypotheses import PAPER_COUNT


def inner_function(q: int, argument: str) -> str:
    return f"Abs({argument} - {q + 1}/20)"


def outer_function(argument: str) -> str:
    return f"Max({argument}, 1/2)"


def superposition(d: int) -> ec.Composition:
    """The four factors of the paper, for one choice of Φ and of the φ."""
    terms = range(2 * d + 1)
    variables = range(1, d + 1)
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
    scope="the form and its cost for d ≤ 4; not the theorem that every continuous function has it. The "
    "paper's count was defined to reproduce this example, so only the literal count is independent of "
    "it",
    hypotheses=PAPER_COUNT,
    mutant=[{"count": "literal"}, DETOUR],
)
def kolmogorov(d: int, count: str = "paper", detour: bool = False) -> Iterator[ec.claims.Comparison]:
    G = with_detour(superposition(d), detour)
    yield ec.equals(ec.complexity(G, count), d * (2 * d + 1) + (2 * d + 1) + (2 * d + 1) + 1, label="paper's count")
    yield ec.equals(ec.complexity(G), 2 * (d + 1) * (2 * d + 1), label="literal count")
    yield ec.equals(ec.sparsity(G), 1, label="sparsity")
    sums = (" + ".join(inner_function(q, f"x{p + 1}") for p in range(d)) for q in range(2 * d + 1))
    formula = factor((" + ".join(map(outer_function, sums)),), d)
    point = [Fraction(1, p + 3) for p in range(d)]
    yield ec.equals(G(point), formula(point), label="value at a point")
