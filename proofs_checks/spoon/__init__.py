"""Elbrächter and Petersen, Compositional Approximation Can Strictly Outperform Superpositional Approximation
(arXiv:2606.08727v1)
"""

# The labels of the statements, in the paper's order.
ORDER = (
    "eq-3",
    "eq-4",
    "almost-orthogonal-count",
    "lemma-3.1",
    "corollary-3.2",
    "theorem-3.4",
    "lemma-4.2",
    "lemma-4.3",
    "lemma-4.4",
    "definition-4.5",
    "proposition-4.6",
    "remark-4.7",
    "remark-4.8",
    "lemma-A.1",
    "lemma-B.1",
    "lemma-B.2",
    "lemma-B.3",
    "lemma-B.4",
)
