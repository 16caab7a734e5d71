"""(2.28): the error of a composition, in the proof of Remark 2.14."""

from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.errata import UNNAMED_CONSTANT

NONNEGATIVE = ec.claims.NONNEGATIVE
POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.eq-2.28",
    r"If $\gamma \lesssim \tilde\gamma$, then $\|w\| / \tilde\gamma(N) + \|w\| \|v\| / \gamma(N) \le "
    r"c_\gamma^{-1} \|w\| (1 + \|v\|) / \gamma(2N)$",
    instances=[{"v": 1, "w": 1, "C": 2, "N": 1}],
    scope="γ̃(N) = N and γ = C·γ̃",
    erratum="proof step",
    cause=UNNAMED_CONSTANT,
    stands="Remark 2.14 stands: only a constant is missing.",
)
def error_of_composition(v: int, w: int, C: int, N: int) -> ec.claims.Comparison:
    slow = ec.growth.algebraic(1, C)
    fast = ec.growth.algebraic(1)
    return ec.at_most(w / fast(N) + w * v / slow(N), w * (1 + v) / (slow.doubling * slow(2 * N)))


@ec.claim(
    "dahmen.eq-2.28.corrected",
    r"If $\gamma \le C \tilde\gamma$, the bound holds with $C + \|v\|$ in place of $1 + \|v\|$",
    v=NONNEGATIVE,
    w=NONNEGATIVE,
    C=POSITIVE,
    mutant={"share": Fraction(1, 2)},
)
def error_of_composition_corrected(
    v: sympy.Expr, w: sympy.Expr, C: sympy.Expr, share: Fraction = Fraction(1)
) -> ec.claims.Comparison:
    slow, fast, doubled, c = sympy.symbols("gamma gamma_tilde gamma_2N c", positive=True)
    ec.assume(slow <= C * fast, label="γ(N) ≤ C·γ̃(N)")
    ec.assume(c * doubled <= slow, label="c·γ(2N) ≤ γ(N), as in Remark 2.14")
    return ec.at_most(w / fast + w * v / slow, w * (share * C + v) / (c * doubled))
