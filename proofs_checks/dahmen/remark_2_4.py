"""Remark 2.4: the complexity 𝔑 against the size of a network."""

from collections.abc import Iterator
from itertools import pairwise

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.errata import CONSTANT_COMPONENTS
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT

Layers = list[tuple[list[list[int]], list[int]]]
WEIGHTS = st.sampled_from([1, 0, -2])


@st.composite
def networks(draw: st.DrawFn) -> Layers:
    layers = []
    for before, size in pairwise(draw(st.lists(st.integers(1, 3), min_size=2, max_size=4))):
        rows = st.lists(WEIGHTS, min_size=before, max_size=before).filter(any)
        layers.append(([draw(rows) for _ in range(size)], [draw(WEIGHTS) for _ in range(size)]))
    return layers


@ec.claim(
    "dahmen.remark-2.4",
    r"For a ReLU network in which every unit has an input, $\mathfrak{N}(\mathbf{g}) \asymp \#\mathcal{N}$: "
    r"indeed $\mathfrak{N} \le \#\mathcal{N} \le 2 \mathfrak{N}$",
    layers=networks(),
    instances=[{"layers": [([[1]], [1])]}],
    examples=40,
    scope="networks of depth and width ≤ 3, searched",
    hypotheses=[LITERAL_COUNT, "the size of a network is its number of nonzero weights and biases"],
    mutant={"constant": 1},
)
def network_size(layers: Layers, constant: int = 2) -> Iterator[ec.claims.Comparison]:
    network = ec.network(layers)
    yield ec.at_most(ec.complexity(network), ec.calculus.connectivity(network))
    yield ec.at_most(ec.calculus.connectivity(network), constant * ec.complexity(network))


@ec.claim(
    "dahmen.remark-2.4.constant-units",
    r"For every ReLU network, $\#\mathcal{N} \lesssim \mathfrak{N}(\mathbf{g})$",
    layers=[[([[0]], [1])]],
    hypotheses=LITERAL_COUNT,
    erratum="missing hypothesis",
    corrected="dahmen.remark-2.4",
    cause=CONSTANT_COMPONENTS,
    stands="Every use stands: a unit without inputs can be folded into the biases of the next layer.",
)
def constant_units(layers: Layers) -> ec.claims.Comparison:
    network = ec.network(layers)
    return ec.claims.up_to_constant(ec.calculus.connectivity(network), ec.complexity(network))
