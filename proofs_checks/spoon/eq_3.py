"""(3): no dictionary beats the optimal rate, since an M-term sum can be written in O(M log M) bits."""

from collections.abc import Iterator
from math import comb

from sympy import Rational, ceiling

import exactcomp as ec
from proofs_checks.spoon.shared.vectors import BOX, almost_orthogonal, combine, vector


@ec.claim(
    "spoon.eq-3",
    r"$\gamma^{\mathrm{super}} \le \gamma^*$, in finite form: for $M \ge 2$, atoms of norm 1, $\pi(M) = M^\tau$ and "
    r"$\varepsilon = M^{-\gamma}$, rounding the coefficients to multiples of $2\varepsilon/M$ moves a sum by at most "
    r"$\varepsilon$, and leaves at most $2^{(2\tau + \gamma + 2) M \log M}$ sums",
    M=[2, 3, 8],
    tau=[1, 3],
    gamma=[1, 4],
    equal_atoms=[True, False],
    scope="M ≤ 8, equal or almost orthogonal atoms, and coefficients halfway between two multiples",
    mutant={"coarser": Rational(11, 10)},
    argument="The rounded sums cover whatever the sums approximate, so their number bounds the covering number.",
)
def encoding(M: int, tau: int, gamma: int, equal_atoms: bool, coarser: Rational = 1) -> Iterator[ec.claims.Comparison]:
    atoms = [vector([1])] * M if equal_atoms else almost_orthogonal(M, Rational(1, M))
    depth = M**tau
    eps = Rational(1, M**gamma)
    step = coarser * 2 * eps / M
    coefficients = [(j + Rational(1, 2)) * step for j in range(M)]
    rounded = [step * ceiling(c / step - Rational(1, 2)) for c in coefficients]
    ec.assume(max(coefficients) <= depth, label=r"the coefficients are at most $\pi(M)$")
    yield ec.at_most(ec.norm(combine(coefficients, atoms) - combine(rounded, atoms), BOX), eps, label="rounding")
    sums = sum(comb(depth, used) * (2 * ceiling(depth / step)) ** used for used in range(M + 1))
    yield ec.at_most(sums, M ** ((2 * tau + gamma + 2) * M), label="sums")
