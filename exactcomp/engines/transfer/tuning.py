"""The limits of the transfer engine. They decide when it refuses, and never what an answer is."""

# What one piece counts toward `max_pieces`: this walk is so many times slower than that of `line`, which uses arrays.
PIECE_COST = 25
# Each monomial of the passive values is a polynomial on every segment, so more of them make the walk too slow.
MAX_MONOMIALS = 3000
# Passive values that are multiplied at every step raise the degree for ever. No closed system met so far comes near it.
MAX_LOOP_DEGREE = 24
# Dominance is tested in each orthant of the observables. With more of them than this, nearly nothing is dominated.
MAX_ORTHANT_DIMENSION = 3

# A system that has not closed within so many steps, or on so many segments, is refused. Both keep a refusal quick.
MAX_STEPS = 10_500
MAX_SEGMENTS = 1000
# Orbits that never repeat lengthen their numbers at each step, which shows long before the limits above.
MAX_GROWTH_BITS = 256
# Elimination is cubic in the order of a recurrence, and a longer one has no closed form that anyone would read.
MAX_ORDER = 64
# Elimination in rationals makes ever longer numbers. So past this order FLINT takes over, so many states at a time.
DENSE_BATCH = 8
# Candidates on one segment are compared in pairs. A search is refused once its steps have had so many pairs in all.
MAX_CROWDING = 1500
# The matrices of an alphabet are dense, so there are at most so many rows.
MAX_DIMENSION = 300
# The terms of a transient are kept one by one: so many, with about so many bits in all.
MAX_TRANSIENT = 200_000
MAX_TRANSIENT_BITS = 2**30
# Up to so many further terms are found in turn, and one beyond them by repeated squaring.
NEAR_TERMS = 32
# The longest period that is sought among the roots of a recurrence, and among the choices of a search.
MAX_PERIOD = 60
# With parameters every step and every comparison makes cases, so far fewer of them are followed.
MAX_STEPS_IN_FIELD = 12
MAX_SEGMENTS_IN_FIELD = 100
MAX_TRANSIENT_IN_FIELD = 12
# An orbit that never repeats makes ever longer rational functions, which are slow long before the steps run out.
MAX_TERMS_IN_FIELD = 150
# A search whose choices have not repeated so long after its segments did is refused.
MAX_SEARCH_STEPS = 200
# Before the last loop junctions must repeat as they are. Those that do, do so soon.
MAX_JUNCTION_STEPS = 150
# An iterate of a whole depth that does not close is walked step by step, if that takes a few seconds at most.
MAX_WALKED_FACTORS = 20_000
# A term of a recurrence is not computed if it is longer than this: 40 million digits.
MAX_TERM_BITS = 2**27

# A stretch of a transient is written as one formula if it obeys a recurrence of this order.
RUN_ORDER = 4
# SymPy evaluates a sum over roots by symmetric functions, in a time that is exponential in the degree.
MAX_ROOT_SUM_DEGREE = 3

# Stable kinks are suggested by so many points, each followed for so many steps. A wrong guess costs one search.
SAMPLES = 7
SAMPLED_STEPS = 4
# Each product in a loop may double the length of the samples at every step.
MAX_SAMPLED_DEGREE = 3
# A contraction has so many steps to fall into one cell. Each is a further walk, and a case of the answer.
EARLY_STEPS = 12
