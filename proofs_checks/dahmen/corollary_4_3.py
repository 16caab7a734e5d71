"""Corollary 4.3: Theorem 4.2 as a rate of convergence."""

from collections.abc import Iterator

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.rates import log2
from proofs_checks.dahmen.shared.series import Setting
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_1 import COUNTED, HYPOTHESES, SERIES_SCOPE, amplification
from proofs_checks.dahmen.theorem_4_2 import BUILT, paper_size, size_constant, size_orders

Comparison = ec.claims.Comparison


def _convergence_rate(setting: Setting, size: Expr) -> Expr:
    """The right side of (4.6). The constants (4.8) and the powers in (4.7) are those of (4.5), divided by its order."""
    order, logarithms = size_orders(setting)
    return amplification(setting) * (size_constant(setting) * log2(size) ** logarithms / size) ** (1 / order)


@ec.claim(
    "dahmen.corollary-4.3",
    r"Networks of size $N$ have $\|z - \mathcal{N}_N\|_\infty \lesssim e^{\hat T\|a\|}/\tilde\gamma(N)$, with "
    r"$\tilde\gamma$ of (4.7) and with $\min\{C_a, C_a^{1+s}\}$ for $C_a$ in (4.8).",
    main_result="Their rate of convergence in the size",
    hypotheses=[*HYPOTHESES, "$N$ is at least the size that Theorem 4.2 gives for its largest tolerance"],
    sweep=list(BUILT),
    scope=f"{SERIES_SCOPE}. {sweeps.BUILT_SCOPE}",
    depends_on=["dahmen.theorem-4.2", "dahmen.corollary-4.3.count", "dahmen.remark-6.1", "dahmen.lemma-6.1"],
    mutant=sweeps.MUTANTS,
)
def convergence(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    return sweeps.built(BUILT[sweep], sweeps.error_bound(_convergence_rate), flaw)


@ec.claim(
    "dahmen.corollary-4.3.count",
    r"The size $N$ that the proof of Theorem 4.2 counts for $\varepsilon$ has "
    r"$\varepsilon \lesssim e^{\hat T\|a\|}/\tilde\gamma(N)$.",
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.theorem-4.2.count"],
    mutant=sweeps.COUNT_MUTANTS,
)
def count(sweep: str, flaw: Flaw = SOUND) -> list[Comparison]:
    return sweeps.counted(COUNTED[sweep], paper_size, sweeps.error_bound(_convergence_rate), flaw)
