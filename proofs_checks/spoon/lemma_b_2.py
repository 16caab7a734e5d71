"""Lemma B.2: a linear combination of networks is a network of a given depth L, and of bounded size.

The lemma says that some network exists. So a bound is refuted only by a size that every such network must have.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from operator import add

from hypothesis import strategies as st
from sympy import eye, oo, sqrt, zeros

import exactcomp as ec
from proofs_checks.spoon.shared import errata
from proofs_checks.spoon.shared.small_networks import IDENTITY, NUMBERS, RELU, WIDE_BOX, Layers, networks

Terms = list[tuple[Fraction, Layers]]
OUTPUTS = st.shared(st.integers(1, 2), key="outputs")
TERMS = st.lists(st.tuples(NUMBERS, OUTPUTS.flatmap(lambda outputs: networks(1, outputs))), min_size=1, max_size=3)
SCOPE = "up to 3 networks of depth ≤ 3 with 1 or 2 outputs, searched"
TWICE_X = [(1, IDENTITY), (1, IDENTITY)]


def combination(terms: Terms, extra_depth: int = 0) -> ec.Composition:
    depth = max(len(layers) for _, layers in terms) + extra_depth
    return ec.calculus.linear_combination([a for a, _ in terms], [ec.network(layers) for _, layers in terms], depth)


@ec.claim(
    "spoon.lemma-B.2.weights",
    r"\mathcal{B}(\Psi) \le \max_i |a_i| \max\{1, \mathcal{B}(\Phi_i)\}",
    terms=st.lists(st.tuples(NUMBERS, networks(1, 1, max_depth=1)), min_size=1, max_size=3),
    instances=[{"terms": TWICE_X}],
    scope="depth L = 1",
    argument="Only one network of depth 1 has a given realization.",
    erratum="false",
    cause=errata.COMBINED_WEIGHTS,
    stands="Lemma A.1 stands: it needs only a polynomial bound on the weights, and the repair is one.",
)
def weights(terms: Terms) -> ec.claims.Comparison:
    ec.assume(all(len(layers) == 1 for _, layers in terms), label=r"each $\Phi_i$ has depth 1")
    claimed = max(abs(a) * max(1, ec.calculus.weight_size(ec.network(layers))) for a, layers in terms)
    return ec.at_most(ec.calculus.weight_size(combination(terms)), claimed)


@ec.claim(
    "spoon.lemma-B.2.weights.corrected",
    r"\mathcal{B}(\Psi) \le \max\{1, \max_i \mathcal{B}(\Phi_i), \sum_i |a_i| \max\{1, \mathcal{B}(\Phi_i)\}\}",
    terms=TERMS,
    extra_depth=[0, 1],
    instances=[{"terms": TWICE_X, "extra_depth": 0}],
    examples=60,
    scope=SCOPE,
    mutant={"factor": Fraction(99, 100)},
)
def weights_corrected(terms: Terms, extra_depth: int, factor: Fraction = Fraction(1)) -> ec.claims.Comparison:
    sizes = [max(1, ec.calculus.weight_size(ec.network(layers))) for _, layers in terms]
    total = sum(abs(a) * size for (a, _), size in zip(terms, sizes, strict=True))
    return ec.at_most(ec.calculus.weight_size(combination(terms, extra_depth)), factor * max(*sizes, total))


@ec.claim(
    "spoon.lemma-B.2.small-coefficient",
    r"For $n = 1$ and $L = 2$, some $\Psi$ meets the bounds on $\mathcal{M}$ and on $\mathcal{B}$ together",
    instances=[{"a": Fraction(1, 5), "layers": RELU}],
    erratum="false",
    cause=errata.COMBINED_WEIGHTS,
    corrected="spoon.lemma-B.2.weights.corrected",
    stands="Lemma A.1 stands. The weight bound cannot shrink with the coefficients, even for one term.",
    argument=r"At depth 2, a unit that adds to the slope takes two of the weights, and adds at most $\mathcal{B}^2$.",
)
def small_coefficient(a: Fraction, layers: Layers) -> ec.claims.Comparison:
    network = ec.network(layers)
    ec.assume(
        (network.input_size, len(layers), network.output_size) == (1, 2, 1), label="one input, one output and depth 2"
    )
    units = ec.calculus.connectivity(network) + ec.calculus.depth(network)
    least = sqrt(ec.lipschitz(a * network, WIDE_BOX).value / units)
    return ec.at_most(ec.Bounds(least, oo), abs(a) * max(1, ec.calculus.weight_size(network)))


@ec.claim(
    "spoon.lemma-B.2.connectivity",
    r"\mathcal{M}(\Psi) \le 2 \sum_i (\mathcal{M}(\Phi_i) + \mathcal{L}(\Phi_i))",
    instances=[{"terms": [(1, IDENTITY)], "L": L} for L in (1, 2, 3)],
    scope="the identity on ℝ at depth L",
    erratum="false",
    cause=errata.ADDED_DEPTH,
    stands="Lemma A.1 stands: the depth that the repair adds is polylogarithmic, which leaves the rate as it is.",
    argument="A function that is unbounded above and below needs two varying units in each hidden layer, as a network "
    "is bounded on one side along the half-line that one unit ranges over. That makes two weights a layer.",
)
def connectivity(terms: Terms, L: int) -> ec.claims.Comparison:
    ec.assume(all(len(layers) == 1 for _, layers in terms), label=r"each $\Phi_i$ has depth 1")
    line = combination(terms)
    built = combination(terms, L - 1)
    ec.assume(
        line.input_size == line.output_size == 1 and line(1) != line(0), label="the sum is a line that is not constant"
    )
    least = ec.Bounds(2 * L if L > 1 else 1, ec.calculus.connectivity(built))
    return ec.at_most(least, 2 * sum(ec.calculus.connectivity(ec.network(layers)) + len(layers) for _, layers in terms))


@ec.claim(
    "spoon.lemma-B.2.several-outputs",
    r"The bound on $\mathcal{M}(\Psi)$, where $L$ is the greatest depth of the $\Phi_i$",
    instances=[{"d": 3, "L": 9}],
    scope="the identity on ℝ^d plus the zero network of depth L",
    erratum="false",
    cause=errata.ADDED_DEPTH,
    corrected="spoon.lemma-B.2.connectivity.corrected",
    stands="Lemma A.1 stands: the repair has a factor d′, which is a constant there.",
    argument="The Jacobian is a product of $L$ matrices, none of which has fewer nonzero entries than its rank.",
)
def several_outputs(d: int, L: int) -> ec.claims.Comparison:
    members = [ec.affine(eye(d).tolist()), ec.network([(zeros(d).tolist(), None)] * L)]
    built = ec.calculus.linear_combination([1, 1], members)
    ec.assume(ec.calculus.connectivity(members[1]) == 0, label="the second network has no weight")
    [(jacobian, _)] = ec.calculus.layers(members[0])
    claimed = 2 * sum(ec.calculus.connectivity(member) + ec.calculus.depth(member) for member in members)
    return ec.at_most(ec.Bounds(jacobian.rank() * L, ec.calculus.connectivity(built)), claimed)


@ec.claim(
    "spoon.lemma-B.2.connectivity.corrected",
    r"\mathcal{M}(\Psi) \le 2 \sum_i (\mathcal{M}(\Phi_i) + d' (L - \mathcal{L}(\Phi_i)))",
    terms=TERMS,
    extra_depth=[0, 1, 9],
    instances=[{"terms": [(1, IDENTITY)], "extra_depth": 2}],
    examples=60,
    scope=SCOPE,
    mutant={"slack": 1},
)
def connectivity_corrected(terms: Terms, extra_depth: int, slack: int = 0) -> ec.claims.Comparison:
    built = combination(terms, extra_depth)
    L = ec.calculus.depth(built)
    outputs = built.output_size
    claimed = 2 * sum(ec.calculus.connectivity(ec.network(layers)) + outputs * (L - len(layers)) for _, layers in terms)
    return ec.at_most(ec.calculus.connectivity(built), claimed - slack)


@ec.claim(
    "spoon.lemma-B.2.realization",
    r"\mathcal{R}(\Psi) = \sum_i a_i \mathcal{R}(\Phi_i), \quad \mathcal{L}(\Psi) = L",
    terms=TERMS,
    extra_depth=[0, 2],
    instances=[{"terms": terms, "extra_depth": 0} for terms in (TWICE_X, [(1, RELU), (-1, RELU), (0, IDENTITY)])],
    examples=40,
    scope=f"{SCOPE}; one input, with |x| ≤ 10²⁰⁰",
    mutant={"first": 1},
)
def realization(terms: Terms, extra_depth: int, first: int = 0) -> Iterator[ec.claims.Comparison]:
    built = combination(terms, extra_depth)
    claimed = reduce(add, (a * ec.network(layers) for a, layers in terms[first:]))
    yield ec.claims.holds(ec.identical(built, claimed, WIDE_BOX), label="realization")
    yield ec.equals(ec.calculus.depth(built), max(len(layers) for _, layers in terms) + extra_depth, label="depth")
