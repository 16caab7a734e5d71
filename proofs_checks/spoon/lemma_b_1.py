"""Lemma B.1: the composition of two ReLU networks is a network, at twice the connectivity at most."""

from collections.abc import Callable, Iterator

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.spoon.shared.small_networks import IDENTITY, WIDE_BOX, Layers, networks

MIDDLE = st.shared(st.integers(1, 2), key="middle")
ZERO: Layers = [([[0]], [0])]


@ec.claim(
    "spoon.lemma-B.1",
    r"\mathcal{R}(\Psi) = \mathcal{R}(\Phi_2) \circ \mathcal{R}(\Phi_1), \quad "
    r"\mathcal{L}(\Psi) = \mathcal{L}(\Phi_1) + \mathcal{L}(\Phi_2), \quad "
    r"\mathcal{M}(\Psi) \le 2\mathcal{M}(\Phi_1) + 2\mathcal{M}(\Phi_2), \quad "
    r"\mathcal{B}(\Psi) = \max_i \mathcal{B}(\Phi_i)",
    inner=MIDDLE.flatmap(lambda size: networks(1, size)),
    outer=MIDDLE.flatmap(lambda size: networks(size, 1)),
    instances=[{"inner": inner, "outer": outer} for inner in (IDENTITY, ZERO) for outer in (IDENTITY, ZERO)],
    examples=50,
    scope="networks of depth ≤ 3 that meet in 1 or 2 values, searched; one input, with |x| ≤ 10²⁰⁰",
    mutant=[{"slack": 1}, {"joined": ec.compose}],
)
def lemma(
    inner: Layers, outer: Layers, slack: int = 0, joined: Callable[..., ec.Composition] = ec.calculus.compose
) -> Iterator[ec.claims.Comparison]:
    parts = ec.network(outer), ec.network(inner)
    built = joined(*parts)
    depth = ec.calculus.depth
    connectivity = ec.calculus.connectivity
    weight_size = ec.calculus.weight_size
    yield ec.claims.holds(ec.identical(built, ec.compose(*parts), WIDE_BOX), label="realization")
    yield ec.equals(depth(built), sum(map(depth, parts)), label="depth")
    yield ec.equals(weight_size(built), max(map(weight_size, parts)), label="weight size")
    yield ec.at_most(connectivity(built), 2 * sum(map(connectivity, parts)) - slack, label="connectivity")
