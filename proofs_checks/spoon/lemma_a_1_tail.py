"""The estimate of the tail T_n in the proof of Lemma A.1, where s_j = c₃ log(j)^a and logarithms are to base 2."""

from collections.abc import Iterator

from flint import arb
from sympy import Expr, Rational, ceiling, integer_nthroot, log

import exactcomp as ec
from proofs_checks.spoon.shared import errata

STANDS = "Lemma A.1 stands."
# δ_j is this share of its bound c₂ log(j)^−b.
SHARE = Rational(9, 10)


def tail_constant(a: Expr, b: Expr, c2: Expr, c3: Expr) -> Expr:
    """C_{a,b} as printed."""
    return 2 * c2 * c3 + c2 * c3 ** (1 / a) * a / (b - a) * (Rational(c3) / 2) ** (1 - b / a)


@ec.claim(
    "spoon.lemma-A.1.tail",
    r"T_n(f) = \|\sum_{k > n} \alpha_k e_k\| \le C_{a,b} \log(n)^{a-b}",
    n=[3, 2**8, 2**256],
    a=[Rational(1), Rational(1, 2)],
    b=[Rational(11, 10), 2, 9],
    c3=[2, 5],
    scope=f"the supremum over the class with δ_j = {SHARE}·log(j)^−b and c₂ = 1. The printed constant is enough, as "
    "the proof gives away much by adding the coefficients instead of their squares",
    depends_on=["spoon.lemma-A.1.constant", "spoon.lemma-A.1.ceiling", "spoon.lemma-A.1.series"],
    argument=r"The worst $f$ puts its $i$-th coefficient at the first free index $j > n$ with $s_j \ge i$.",
    mutant={"with_sparsity": 0},
)
def tail(n: int, a: Expr, b: Expr, c3: int, with_sparsity: int = 1) -> ec.claims.Comparison:
    ec.assume(b > a and a.p == 1, label="$b > a$, and $1/a$ is whole")
    listed = 100 + int(c3 * n.bit_length() ** a)
    j = n
    total = arb(0)
    power = ec.claims.ball(-2 * b)
    for i in range(1, listed + 1):
        root, is_exact = integer_nthroot(2 ** (i**a.q), c3**a.q)
        j = max(j + 1, root + (not is_exact))
        total += arb(j).log_base(2) ** power
    z = ec.claims.ball(2 * b / a)
    rest = c3**z * arb(listed) ** (1 - z) / (z - 1)
    computed = ec.claims.ball(SHARE) * total.sqrt().union((total + rest).sqrt())
    return ec.at_most(computed, tail_constant(a, b, 1, c3) * log(n, 2) ** (with_sparsity * a - b))


@ec.claim(
    "spoon.lemma-A.1.constant",
    r"\max_{j : s_j > s} \delta_j \le c_2 c_3^{1/a} s^{-b/a}",
    instances=[{"j": 2**50, "s": 99, "a": 1, "b": 2, "c3": 2}],
    scope=f"δ_j = {SHARE}·log(j)^−b, with c₂ = 1",
    erratum="typo",
    cause=errata.TAIL_EXPONENT,
    stands=f"{STANDS} Only the constant of this line changes.",
)
def constant(j: int, s: int, a: Expr, b: Expr, c3: Expr, power: Expr = 1) -> ec.claims.Comparison:
    ec.assume(b > a)
    ec.assume(ec.at_least(c3 * log(j, 2) ** a, s, strict=True), label=r"$s_j = c_3 \log(j)^a > s$")
    return ec.at_most(SHARE * log(j, 2) ** -b, c3 ** (Rational(power) / a) * s ** -(Rational(b) / a))


@ec.claim(
    "spoon.lemma-A.1.constant.corrected",
    r"\max_{j : s_j > s} \delta_j \le c_2 c_3^{b/a} s^{-b/a}",
    j=[2, 3, 16, 2**50],
    s=[1, 2, 7, 99],
    a=[Rational(1, 2), 1],
    b=[2, 5],
    c3=[2, 3],
    scope=f"δ_j = {SHARE}·log(j)^−b, with c₂ = 1, j ≤ 2⁵⁰ and s < 100",
    mutant={"less": Rational(1, 2)},
)
def constant_corrected(j: int, s: int, a: Expr, b: Expr, c3: Expr, less: Expr = 0) -> object:
    return constant(j, s, a, b, c3, power=b - less)


@ec.claim(
    "spoon.lemma-A.1.ceiling",
    r"\lceil s_n \rceil \delta_n \le c_2 c_3 \lceil \log(n)^a \rceil \log(n)^{-b}",
    instances=[{"n": 4, "a": 1, "b": 2, "c3": Rational(5, 4)}],
    scope=f"δ_n = {SHARE}·log(n)^−b, with c₂ = 1",
    erratum="proof step",
    cause=errata.TAIL_CEILING,
    stands=f"{STANDS} The next line of the proof follows without this one.",
)
def first_terms(n: int, a: Expr, b: Expr, c3: Expr) -> ec.claims.Comparison:
    ec.assume(n >= 3 and b > a and c3 > 1)
    log_n = log(n, 2)
    return ec.at_most(ceiling(c3 * log_n**a) * SHARE * log_n**-b, c3 * ceiling(log_n**a) * log_n**-b)


@ec.claim(
    "spoon.lemma-A.1.ceiling.corrected",
    r"\lceil s_n \rceil \le 2 s_n \text{ and } \lceil s_n \rceil - 1 \ge s_n/2 \text{ for } s_n > 1",
    s_n=ec.claims.POSITIVE,
    mutant={"factor": Rational(19, 10)},
)
def first_terms_corrected(s_n: Expr, factor: Expr = 2) -> Iterator[ec.claims.Comparison]:
    ec.assume(s_n > 1)
    yield ec.at_most(ceiling(s_n), factor * s_n)
    yield ec.at_least(ceiling(s_n) - 1, s_n / factor)


@ec.claim(
    "spoon.lemma-A.1.series",
    r"\sum_{s \ge t} s^{-z} \le (t - 1)^{1-z}/(z - 1)",
    t=[2, 3, 10, 10**6],
    z=[Rational(101, 100), Rational(2), Rational(30)],
    mutant={"shift": 0},
)
def series(t: int, z: Expr, shift: int = 1) -> ec.claims.Comparison:
    return ec.at_most(ec.claims.ball(z).zeta(t), (t - shift) ** (1 - z) / (z - 1))
