"""Remark 2.6: without a limit on sparsity, every function is cheap."""

from collections.abc import Iterator

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import DETOUR, SYMMETRIC, Chain, build, chains, variables_read, with_detour
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT

SMALL_COMPLEXITY = ec.claims.Erratum(
    "Remark 2.6 needs N to be large enough",
    "notation",
    r"Assume $N \ge d'(d_0 + 1)$, the cost of the representation (2.11).",
)


@ec.claim(
    "dahmen.remark-2.6",
    r"For $s \ge d_0$: $\mathfrak{C}_{N,s}(D, d') = \mathrm{Lip}_1(D; \mathbb{R}^{d'})$",
    instances=[{"G": "Abs(x1) + Abs(x2)", "N": 1}],
    scope="on [−1, 1]²",
    hypotheses=LITERAL_COUNT,
    argument="The first factor of every representation reads each variable on which G depends.",
    erratum="missing hypothesis",
    cause=SMALL_COMPLEXITY,
    stands="What is drawn from the remark stands, as it concerns large N.",
)
def every_function(G: str, N: int) -> ec.claims.Comparison:
    function = ec.factor(G)
    ec.assume(ec.lipschitz(function, SYMMETRIC).upper < sympy.oo, label="G is Lipschitz")
    return ec.at_most(ec.Bounds(variables_read(function), sympy.oo), N)


@ec.claim(
    "dahmen.remark-2.6.corrected",
    r"For $s \ge d_0$ and $N \ge d' (d_0 + 1)$, the representation (2.11) puts every Lipschitz function in "
    r"$\mathfrak{C}_{N,s}$",
    g=chains(2, 2),
    instances=[{"g": [["Abs(x1) + Abs(x2)", "Max(x1, x2)"]]}],
    examples=20,
    scope="piecewise-linear maps of the plane, searched",
    hypotheses=LITERAL_COUNT,
    mutant=[{"less": 1}, DETOUR],
)
def every_function_corrected(g: Chain, less: int = 0, detour: bool = False) -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    trivial = with_detour(ec.representations.pad(ec.representations.fuse(G), 2), detour)
    yield ec.at_most(ec.complexity(trivial), G.output_size * (G.input_size + 1) - less)
    yield ec.at_most(ec.sparsity(trivial), G.input_size)
    yield ec.claims.holds(ec.identical(trivial, G, SYMMETRIC))
