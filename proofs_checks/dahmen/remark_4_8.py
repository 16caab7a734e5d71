"""Remark 4.8: Theorem 4.7 for data of an exponential order."""

from collections.abc import Iterator
from dataclasses import replace

import exactcomp as ec
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.series import exponential
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_7 import HIGH_ORDER, HYPOTHESES, paper_size, size_rate, solution

Comparison = ec.claims.Comparison
EXPONENTIAL = replace(HIGH_ORDER, profile="clamp", data_growth=exponential(2))
BUILT = {"ε": sweeps.in_accuracy(EXPONENTIAL), **sweeps.in_problem(EXPONENTIAL, horizons=(1, 2, 3))}
COUNTED = sweeps.far_out(EXPONENTIAL, horizons=(4, 16, 64))


@ec.claim(
    "dahmen.remark-4.8",
    r"For data of exponential order a network within $\varepsilon$ of $u$ has the size "
    r"$\lesssim Bd_y(e^{L\hat T}/\varepsilon)^{m+2}|\log_2(e^{L\hat T}/\varepsilon)|^2$.",
    hypotheses=HYPOTHESES,
    sweep=list(BUILT),
    scope=f"the ranges of Theorem 4.7. {sweeps.BUILT_SCOPE}",
    depends_on=[solution, "dahmen.remark-4.8.count"],
    mutant=sweeps.MUTANTS,
)
def exponential_data(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    return sweeps.built(BUILT[sweep], sweeps.size_bound(size_rate), flaw)


@ec.claim(
    "dahmen.remark-4.8.count",
    r"For exponential $\gamma$ and $\eta = \tilde\varepsilon/\gamma^{-1}(1/\tilde\varepsilon)$, the size (6.117) meets "
    r"that bound.",
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.theorem-4.6.count"],
    mutant=sweeps.SIZE_MUTANTS,
)
def count(sweep: str, flaw: Flaw = SOUND) -> list[Comparison]:
    return sweeps.counted(COUNTED[sweep], paper_size, sweeps.size_bound(size_rate), flaw)
