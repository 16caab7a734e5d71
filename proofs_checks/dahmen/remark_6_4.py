"""Remark 6.4: the cost and the sparsity of the representation (6.42) of A."""

from collections.abc import Iterator, Sequence

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import DETOUR, with_detour
from proofs_checks.dahmen.shared.errata import SUM_COST
from proofs_checks.dahmen.shared.fields import clamp, vector
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT, PAPER_COUNT

Layers = Sequence[Sequence[str]]
# Representations Ã of (z…, y…), by the formulas of their layers; the inputs of a layer are its variables in order.
CELLS: list[Layers] = [
    [[clamp("z")]],
    [[clamp("z"), "z9"], ["u*v"]],
    [["Abs(z1 - z2)", "Max(z2, z9)"], ["Abs(u)", "u + v"], ["u - v", "v"]],
]


def _representations(layers: Layers, q: int) -> tuple[ec.Composition, ec.Composition]:
    """Ã, and (6.42) as a function of (t, x, z(ξ₁), …, z(ξ_q), y) with q copies of Ã side by side."""
    factors = [ec.factor(list(layer)) for layer in layers]
    m = factors[-1].output_size
    t = sympy.Symbol("t")
    x = sympy.symbols(f"x:{m}")
    r = sympy.symbols(f"r:{q}")
    chain = []
    for depth, factor in enumerate(factors):
        shared = factor.symbols[m:] if depth == 0 else ()
        own = [symbol for symbol in factor.symbols if symbol not in shared]
        copies = [{symbol: sympy.Symbol(f"{symbol}_{i}") for symbol in own} for i in range(q)]
        weights = r if depth else [sympy.Max(0, sympy.Min(1, t - i)) for i in range(q)]
        outputs = [*weights, *x, *(part.xreplace(copy) for copy in copies for part in vector(factor.to_sympy()))]
        inputs = [*(r if depth else [t]), *x, *(symbol for copy in copies for symbol in copy.values()), *shared]
        chain.append(ec.factor(outputs, inputs=inputs))
    w = sympy.symbols(f"w:{q * m}")
    last = ec.factor([x[k] + sum(r[i] * w[m * i + k] for i in range(q)) for k in range(m)], inputs=[*r, *x, *w])
    return ec.compose(*reversed(factors)), ec.compose(last, *reversed(chain))


@ec.claim(
    "dahmen.remark-6.4",
    r"\mathfrak{N}(\mathsf{D}_{x,I,q,N}) \le q \max_i \mathfrak{N}(\mathsf{D}_{i,I,q,N}) \le qN",
    instances=[{"layers": CELLS[0], "q": 1}],
    scope="(6.51) for the representation (6.42), by the smaller of the two counts",
    hypotheses=PAPER_COUNT,
    depends_on=["dahmen.remark-2.5.eq-2.8"],
    erratum="false",
    cause=SUM_COST,
    stands="The weights ρᵢ, the point x and the final sum cost a constant factor, which (6.52) absorbs.",
)
def cost(layers: Layers, q: int, count: str = "paper") -> ec.claims.Comparison:
    cell, whole = _representations(layers, q)
    return ec.at_most(ec.complexity(whole, count), q * ec.complexity(cell, count))


@ec.claim(
    "dahmen.remark-6.4.corrected",
    r"If each $\tilde A_{N,i}$ has depth $n \le N$, then "
    r"$\mathfrak{N}(\mathsf{D}_{x,I,q,N}) \le qN + n(q + m) + m(2q + 1) \lesssim qN$.",
    layers=CELLS,
    q=[1, 2, 5],
    hypotheses=LITERAL_COUNT,
    mutant=[{"slack": 1}, DETOUR],
)
def cost_with_overhead(layers: Layers, q: int, slack: int = 0, detour: bool = False) -> Iterator[ec.claims.Comparison]:
    cell, whole = _representations(layers, q)
    m = cell.output_size
    overhead = len(layers) * (q + m) + m * (2 * q + 1)
    yield ec.at_most(ec.complexity(with_detour(whole, detour)), q * ec.complexity(cell) + overhead - slack)
    t = q - sympy.Rational(1, 3)
    point = [sympy.Rational(1, index + 2) for index in range(whole.input_size - 1)]
    x, *nodes = (point[m * i : m * (i + 1)] for i in range(q + 1))
    y = point[m * (q + 1) :]
    steps = [min(1, t - i) * sympy.Matrix(vector(cell(*z, *y))) for i, z in enumerate(nodes)]
    yield ec.equals(vector(whole(t, *point)), list(sum(steps, sympy.Matrix(x))), label="value at a point")


@ec.claim(
    "dahmen.remark-6.4.sparsity",
    r"$A_{\cdot,I,q,N}$ is $s$-dimension sparse if the $\tilde A_{N,i}$ are.",
    layers=CELLS,
    q=[1, 3],
    mutant=[{"slack": 1}, {"fused": True}],
)
def sparsity(layers: Layers, q: int, slack: int = 0, fused: bool = False) -> ec.claims.Comparison:
    cell, whole = _representations(layers, q)
    return ec.at_most(ec.sparsity(ec.representations.fuse(whole) if fused else whole), ec.sparsity(cell) - slack)
