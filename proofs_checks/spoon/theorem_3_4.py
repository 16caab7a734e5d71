"""Theorem 3.4: a (μ, ν)-SPOON limits the Riesz rate to 1/2 + μ/ν. The steps of its proof are in the next file."""

from collections.abc import Iterator
from itertools import combinations

from sympy import Expr, Rational, S, ceiling

import exactcomp as ec
from proofs_checks.spoon.shared.vectors import (
    BOX,
    almost_orthogonal,
    assume_almost_orthogonal,
    assume_riesz,
    combine,
)


@ec.claim(
    "spoon.theorem-3.4",
    r"$\gamma^{\mathrm{Riesz}} \le \frac12 + \frac{\mu}{\nu}$, in finite form: for large $m$, "
    r"$M = \lceil c\, m^\nu/8 \rceil$ of the first $M^\tau$ atoms of any $c$-Riesz dictionary leave an error of "
    r"$M^{-1/2 - \mu/\nu}$ on $V_m$, if its coherence is at most $m^{-\nu}$",
    m=[10**6, 10**8],
    mu=[S.Half, 1],
    nu=[1, 3],
    c=[1, Rational(1, 10)],
    tau=[1, 10],
    scope="every level with 2^√m members and coherence m^−ν, m = 10⁶ and 10⁸, by the bound of theorem-3.4.sharp",
    depends_on=[
        "spoon.corollary-3.2",
        "spoon.lemma-B.3",
        "spoon.theorem-3.4.exponents",
        "spoon.theorem-3.4.coherence",
        "spoon.theorem-3.4.eq-6",
        "spoon.theorem-3.4.injectivity",
        "spoon.theorem-3.4.injectivity-margin",
        "spoon.theorem-3.4.threshold",
        "spoon.theorem-3.4.sharp",
    ],
    mutant={"excess": -Rational(1, 10)},
    main_result="A SPOON limits the rate of every Riesz dictionary",
    hypotheses=[r"$\mathcal{C}$ contains a $(\mu, \nu)$-SPOON with the levels $V_m$"],
    argument="The error for every dictionary is the bound of theorem-3.4.sharp. An error of this size for "
    "infinitely many $M$ rules out every faster rate. With a coherence of "
    r"$c_S m^{-\nu}$, divide $M$ by $c_S$. The proof's count of the sets $P_v$ and $Q_v$ has no checker.",
)
def theorem(m: int, mu: Expr, nu: int, c: Expr, tau: int, excess: Expr = S.Half) -> ec.claims.Comparison:
    M = ceiling(c * Rational(m**nu, 8))
    norm = Rational(m) ** -mu
    relative = ec.spoon.riesz_error(2 ** ec.spoon.floor_power(m, S.Half), Rational(1, m**nu), M, M**tau, c)
    return ec.at_least(ec.Bounds(norm * relative, norm), M ** -(excess + Rational(mu, nu)))


@ec.claim(
    "spoon.theorem-3.4.sharp",
    r"Among unit vectors $V$ of coherence $\eta$, some $v$ has a squared best $M$-term error of at least "
    r"$1 - \frac{M}{c}\big(\eta + \frac{1 - \eta}{\lceil |V|/N \rceil}\big)$ in any $c$-Riesz dictionary of $N$ atoms. "
    r"Hence $\gamma^{\mathrm{Riesz}} \le \mu/\nu$",
    instances=[
        {"size": 4, "eta": Rational(1, 10), "signs": "+", "N": 1, "M": 1, "c": 1},
        {"size": 6, "eta": 0, "signs": "+", "N": 3, "M": 1, "c": 1},
        {"size": 9, "eta": Rational(1, 50), "signs": "+", "N": 3, "M": 2, "c": Rational(49, 52)},
        {"size": 7, "eta": Rational(1, 50), "signs": "mixed", "N": 2, "M": 2, "c": Rational(9, 10)},
        {"size": 6, "eta": Rational(1, 20), "signs": "-", "N": 2, "M": 1, "c": Rational(5, 6)},
    ],
    scope="dictionaries whose atoms are the sums of N groups of the vectors, with every choice of M atoms",
    mutant={"slack": Rational(1, 100)},
    argument=r"Give each $v$ to the atom nearest to it. One atom gets $n \ge |V|/N$ vectors, whose Gram matrix has "
    r"a norm of at most $1 + (n - 1)\eta$, so one of them is far from all atoms. The rate follows with $M \sim m^\nu$.",
)
def sharp(size: int, eta: Expr, signs: str, N: int, M: int, c: Expr, slack: Expr = 0) -> Iterator[ec.claims.Comparison]:
    assume_almost_orthogonal(V := almost_orthogonal(size, eta, signs), eta)
    atoms = [combine([1] * len(V[group::N]), V[group::N]) for group in range(N)]
    assume_riesz(atoms, c)
    claimed = 1 - Rational(M) / c * (eta + (1 - eta) / ceiling(Rational(size, N)))
    if claimed <= 0:
        ec.claims.vacuous("the bound is not positive")
    worst = max(min(ec.project(v, chosen, BOX).error ** 2 for chosen in combinations(atoms, M)) for v in V)
    yield ec.at_least(worst, claimed + slack)
    yield ec.equals(ec.spoon.riesz_error(size, eta, M, N, c) ** 2, claimed, label="ec.spoon.riesz_error")
