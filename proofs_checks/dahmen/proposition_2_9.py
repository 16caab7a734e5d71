"""Proposition 2.9: the classes of bounded compositional norm are compact."""

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import SCOPE, Chain, build, chains
from proofs_checks.dahmen.shared.errata import CONSTANT_COMPONENTS
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT

ec.claims.not_checkable(
    "dahmen.proposition-2.9",
    r"$\mathfrak{C}_{N,s}(B)$ is compact in $L_\infty(D)$, and a minimizing representation exists",
    reason="That every sequence has a limit point in the class is a statement about infinitely many functions.",
    depends_on=["dahmen.lemma-6.9", "dahmen.proposition-2.9.dimensions"],
    hypotheses="D is bounded",
)


def with_constants(width: int) -> ec.Composition:
    """The identity, through a hidden layer that is constant but for one component."""
    return ec.affine([[1] + [0] * (width - 1)]) @ ec.affine([[1]] + [[0]] * (width - 1))


@ec.claim(
    "dahmen.proposition-2.9.dimensions",
    r"The complexity bounds the dimensions, $\sum_j d_j \le \mathfrak{N}(\mathbf{g})$, so that there are finitely many "
    r"dimension vectors (also used for Lemma 2.1)",
    width=range(1, 5),
    hypotheses=LITERAL_COUNT,
    erratum="proof step",
    cause=CONSTANT_COMPONENTS,
    stands="Proposition 2.9 and Lemma 2.1 stand: constant components can be folded into the next factor.",
)
def dimensions(width: int) -> ec.claims.Comparison:
    G = with_constants(width)
    return ec.at_most(sum(ec.representations.dimensions(G)[1:]), ec.complexity(G))


@ec.claim(
    "dahmen.proposition-2.9.dimensions.corrected",
    r"If no component is constant, $\sum_j d_j \le \mathfrak{N}(\mathbf{g})$",
    g=chains(2, 2),
    instances=[{"g": [["x1", "x2"]]}],
    examples=30,
    scope=SCOPE,
    hypotheses=LITERAL_COUNT,
    mutant={"less": 1},
)
def dimensions_corrected(g: Chain, less: int = 0) -> ec.claims.Comparison:
    G = build(g, 2)
    return ec.at_most(sum(ec.representations.dimensions(G)[1:]), ec.complexity(G) - less)
