"""The errata that the claims of several files name as their cause. Any other is in the file of its claims."""

import exactcomp as ec

PARAMETER_TERM = ec.claims.Erratum(
    "(6.21): the term in y does not decay with the iterations",
    "local",
    r"A change of $y$ enters at every iteration. Give it its own term $(e^{L|I|} - 1)|y - y'|$, and likewise in "
    r"(6.55), (6.85) and (6.103).",
)
MIDPOINT_GROWTH = ec.claims.Erratum(
    "(6.56): iterated sums grow a little faster than integrals",
    "local",
    r"With $q$ cells read $(\frac{2q + \theta}{2q - \theta})^q$ for $e^\theta$, and $\binom{q + k - 1}{k}/q^k$ for "
    r"$1/k!$. With $q^2 \ge K\theta^3$ the excess over $K$ steps is a constant factor.",
)
SUM_REGULARIZER = ec.claims.Erratum(
    "(2.13): the regularizer of a sum can exceed the maximum",
    "local",
    r"Read $\mathcal{R}(\mathbf{g}) + \mathcal{R}(\mathbf{g}')$ for the maximum, and likewise in (2.15).",
)

REGULARIZER_INDEX = ec.claims.Erratum(
    "(2.17): the index of the partial compositions should start at 0",
    "notation",
    r"Include $L_{[n,1]}$, the Lipschitz constant of the whole composition, as (2.18) and the proof of (3.12) do.",
)
BOUNDED_DOMAIN = ec.claims.Erratum(
    "(3.2): in Ω, x should range over the bounded domain D, as in (1.1)",
    "notation",
    r"Take $x$ in the bounded set $D$ of section 3.1, and let $f$ have a bounded support as $u_0$ has.",
)
VANISHING_LOGARITHM = ec.claims.Erratum(
    "(2.4): the logarithm is 0 at the tolerance 1",
    "notation",
    r"Take $\delta \le 1/2$ in (2.4) and (2.36), and a small $\varepsilon$ in (2.30).",
)
UNNAMED_CONSTANT = ec.claims.Erratum(
    "(4.12) and other bounds have ≤ where a constant is meant",
    "notation",
    r"Read $\lesssim$ for $\le$, as in (4.1). The constant of a norm on $D$ depends on $D$.",
)
SUM_COST = ec.claims.Erratum(
    "(2.8): the count leaves out the padding and the final sum",
    "notation",
    r"Add $d_n(|n - n'| + 2)$ for chains of depths $n$ and $n'$, or read the counts up to a constant factor.",
)
CONSTANT_COMPONENTS = ec.claims.Erratum(
    "Remark 2.4: a constant component has a weight but no cost",
    "notation",
    "Fold constant components into the next factor before counting.",
)
SLOW_PATH = ec.claims.Erratum(
    "Lemma 6.5 and (6.98) do not repeat the hypothesis (6.37)",
    "notation",
    "Assume (6.37), as Lemma 6.4 does. Every path to which they are applied meets it, by Remark 6.3.",
)
