"""Remark 2.11: the balls of the weak approximation class are compact."""

import exactcomp as ec

ec.claims.not_checkable(
    "dahmen.remark-2.11",
    r"The balls $\mathcal{K}_{\gamma,s,\mathcal{R}^\circ}(B)$ are compact",
    reason="It is a diagonal argument over infinitely many functions, each with a norm that is a supremum over all N.",
    depends_on=["dahmen.proposition-2.9", "dahmen.eq-2.24", "dahmen.lemma-6.9"],
)
