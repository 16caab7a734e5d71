"""The paper's standing hypotheses, and the readings of its definitions, in the words that claims show."""

FULL_REGULARIZER = "𝓡 is the full regularizer: (2.17) with the Lipschitz constant of the whole composition"
PRINTED_REGULARIZER = "𝓡 is (2.17) as printed, without the Lipschitz constant of the whole composition"
ON_BOXES = "each factor is measured on the least box that holds the values of the factor before it"
LITERAL_COUNT = "𝔑 is the displayed sum of Definition 2.3"
PAPER_COUNT = (
    "𝔑 is counted as in the paper's examples: an identity factor costs 0, a bilinear factor 1, and an affine "
    "component 1"
)

BOUNDED = "x lies in a bounded set, as in (1.1)"
FIELD = (
    "the field meets (3.3), with 1 ≤ A ≤ L by (3.16)",
    "|I|·‖a‖ = 1/2 by (6.6), with ‖a‖ = sup|a| + L, which is the norm (2.23) for a suitable γ",
)
AFFINE_FIELD = ("the field has the form (3.7), with the constants of (3.9)",)
AFFINE_STEP = (*AFFINE_FIELD, "|I|·L = 1/2 with L = A + Λ|ω|₁, as in section 6.4")
OWN_APPROXIMATION = "the field is its own approximation Ã"
SLOW_IN_TIME = "for midpoint values the Lipschitz constant in t is at most L, as the proof reads (3.16)"
# Why a witness may take ‖a‖ to be so small.
NORM_ARGUMENT = (
    "The field has one variable, so it is a representation of itself with the regularizer L. For a γ "
    "that is small below its cost, its norm (2.23) is sup|a| + L."
)
