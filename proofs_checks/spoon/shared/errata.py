"""The errata of this paper, one for each cause. None changes a main result."""

import exactcomp as ec

UNBOUNDED_DOMAIN = ec.claims.Erratum(
    "(4): the domain must be bounded",
    "local",
    r"Take the Hilbert space to be $L^2$ of a bounded domain.",
)
DISTANCE = ec.claims.Erratum(
    "Proof of Theorem 3.4: the distance between two members",
    "local",
    r"The leading term is $\sqrt{\|v\|^2 + \|w\|^2 - 2|\langle v, w\rangle|}$, which loses a factor $\sqrt{2}$.",
)
THRESHOLD = ec.claims.Erratum(
    "Proof of Theorem 3.4: the choice of T where 16/c is whole",
    "notation",
    r"Take $T = (\lfloor 16/c \rfloor + 1) M$, which gives the strict inequality that Corollary 3.2 asks for.",
)
SCALE = ec.claims.Erratum(
    "Proof of Proposition 4.6: the bound on the scale omits a floor",
    "local",
    r"A layer has $\lfloor m^\alpha \rfloor$ hats, so the bound needs a factor $\sqrt{2}$ for large $m$.",
)
DEGREE = ec.claims.Erratum(
    "Proof of Proposition 4.6: the degree of the polynomial",
    "local",
    r"Take the degree $\lceil \max\{1, k(1-\alpha)/2 - \mu\}/\alpha \rceil$, which also covers the weights $m$.",
)
LARGE_COEFFICIENTS = ec.claims.Erratum(
    "Proof of Lemma A.1: coefficients above 1, where ε is not small",
    "notation",
    r"Take $\varepsilon$ small, or $\eta = \varepsilon/(2 s_n \max\{1, \delta_1\})$.",
)
COMBINED_WEIGHTS = ec.claims.Erratum(
    "Lemma B.2: the bound on the size of the weights",
    "local",
    r"The bound is $\max\{1, \max_i \mathcal{B}(\Phi_i), \sum_i |a_i| \max\{1, \mathcal{B}(\Phi_i)\}\}$.",
)
ADDED_DEPTH = ec.claims.Erratum(
    "Lemma B.2: the connectivity omits the added layers",
    "local",
    r"The bound is $2 \sum_i (\mathcal{M}(\Phi_i) + d' (L - \mathcal{L}(\Phi_i)))$.",
)
COHERENCE_SIGN = ec.claims.Erratum(
    "Proof of Theorem 3.4: ≥ for ≤ in the bound on the coherence",
    "notation",
    r"Read $c_S m^{-\nu} \le T^{-\theta}$.",
)
MARGIN_SIGN = ec.claims.Erratum(
    "Proof of Theorem 3.4: < for > in the condition for injectivity",
    "notation",
    r"Read $> 2CM^{-r}$ for $< 2CM^{-r}$.",
)
ROUNDED_COUNT = ec.claims.Erratum(
    "Proof of Lemma 4.4: rounding of the count at k = 1",
    "notation",
    r"The tuples $(S, \dots, S)$ give $|Q|$ functions, with nothing to round.",
)
INDEX_SET = ec.claims.Erratum(
    "Proof of Proposition 4.6: the index set of the networks",
    "notation",
    r"Read $A_{m,k,\alpha,\beta}$ for $A_{m,k}$.",
)
FIRST_INDEX = ec.claims.Erratum(
    "Lemma A.1: the hypotheses at k = 1",
    "notation",
    r"Ask for the bounds on $s_k$, $\delta_k$ and the connectivity for $k \ge 2$, where $\log k$ is not 0.",
)
TAIL_EXPONENT = ec.claims.Erratum(
    "Proof of Lemma A.1: an exponent in the constant of the tail",
    "notation",
    r"Read $c_3^{b/a}$ for $c_3^{1/a}$.",
)
TAIL_CEILING = ec.claims.Erratum(
    "Proof of Lemma A.1: the place of a ceiling in the tail",
    "notation",
    r"Use $\lceil s_n \rceil \le 2 s_n$, which gives the next line directly.",
)
