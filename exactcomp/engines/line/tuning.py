"""The thresholds of the engine for one input. They decide how fast an answer comes, and never what an exact one is."""

# Plain Python in place of arrays.
# Polylines are tried for programs of so many values. A step of the walk costs about as much as PIECES_PER_STEP pieces.
FEW_VALUES = 100
PIECES_PER_STEP = 120
# No polyline has more pieces, and no affine map more multiplications. Longer numbers would need more checkpoints.
FEW_PIECES = 1500
FEW_PRODUCTS = 12_000
SHORT_BITS = 2000
# Chains are walked through tables of at most so many knots, and a pair of them while it has at most so many segments.
SCALAR_KNOTS = 75
SCALAR_SEGMENTS = 8
# A density passes longer tables than this only if their numbers are too long for machine integers.
DENSITY_KNOTS = 32
# What a piece in a list counts toward the budget. It is generous, so that a small budget is the walk's to enforce.
SCALAR_COST = 100

# The simplifier.
# A longer form gets a sum node before it is used again; else a chain of skip connections would cost depth².
SHORT_FORM = 8
# The search for a basis of running sums is tried on at most so many sums, and expands at most so many, to stay cheap.
REBASED_SUMS = 6

# The order of the steps.
# With so few segments the order of the ready nodes hardly matters, and with so many columns choosing it costs too much.
FEW_SEGMENTS = 8
MANY_COLUMNS = 16
# The number of cuts that a node would make is estimated from so many segments.
SAMPLED_SEGMENTS = 24
# Deep compositions repeat their factors, so transitions are cached, from the step on at which a repeat is likely.
CACHE_FROM_STEP = 8
# The cache holds so many transitions, each from so many numbers to so many pieces at most, so that it stays small.
CACHED_TRANSITIONS = 256
CACHED_NUMBERS = 64
CACHED_PIECES = 1000

# Stable units.
# They are sought once there are more segments than this; a smaller walk is cheaper than the proof.
MANY_SEGMENTS = 40
# The points that suggest stable units, and the rounds in which refuted candidates are dropped. Each round is a walk.
SAMPLES = 16
PROOF_ROUNDS = 8
# Sampling is only a shortcut, so it is given up when products make numbers longer than this.
SAMPLE_BITS = 20_000
# A running sum is worth the proof only if it passes at least this many tables in a row.
LEAST_RUN = 4
# More candidates in a layer mean that the samples missed the function's support, as they do with narrow hats.
MOST_PER_LAYER = 32
# With at most so many nodes a layer a proof is cheap, so units that feed other tables are tried too, on this budget.
NARROW_LAYER = 16
NARROW_PROOF_COST = 1000

# Branch and bound.
# Above this many segments, bounding them costs less than the work that pruning saves.
PRUNE_ABOVE = 2000
# A beam search finds the first incumbent. Ranking is costly, so the beam is cut back only once it has grown eightfold.
BEAM_WIDTH = 32
BEAM_GROWTH = 8
# A step of several segments may take one part in so many of the budget, which leaves room for those that wait.
STEP_SHARE = 8
# How often a segment that alone meets too many knots may be bisected, and the first budget for a step of one piece.
BISECTIONS = 64
ONE_PIECE_COST = 20_000

# Attempts that another method can replace, and that should therefore fail early.
# Outputs are walked together on one part in so many of the budget. A shallow circuit gets all: it is merely wide.
JOINT_SHARE = 10
SHALLOW_DEPTH = 4
# The budget of the plain walk through products, before higher moments are tried.
BEFORE_MOMENTS = 5000
# The sup norm of many outputs is read from a list of at most so many pieces, which spares two searches for each.
LISTED_PIECES = 5000
# A tight envelope of a running sum may take one part in so many of the budget.
TIGHT_ENVELOPE_SHARE = 10
# With more monomials, moments and polynomials in several variables cost more than they save.
MAX_MONOMIALS = 3000
# Past so many terms, or this budget, the enclosure engine finds extrema of polynomials sooner, since it prunes.
MAX_POLYNOMIAL_TERMS = 10_000
MAX_POLYNOMIAL_COST = 100_000
# The cost of one step of a batch of inner products: small enough for the processor's cache.
BATCH_COST = 400_000

# Array kernels.
# Below this many entries, integers or rationals, a dict is quicker than NumPy's sort.
FEW_ENTRIES = 200
FEW_RATIONALS = 24
# So few tables with so many knots in all are quicker read side by side than added up.
FEW_TABLES = 4
LONG_TABLES = 2000
# Among more knots than this, bisection in rationals is slower than ranking them with the arguments.
MANY_KNOTS = 200
# Among more arguments than this, finding the repeated ones saves time.
MANY_ARGUMENTS = 100
# From this many multiplications on, FLINT's matrix product is faster, the conversion of the numbers included.
DENSE_WORK = 20_000
# One such product cannot be interrupted, so it has about this many multiplications, and at least so many points.
DENSE_SLICE = 4_000_000
LEAST_WIDTH = 8
