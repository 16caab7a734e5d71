"""The limits and constants of the engine for parameters."""

# Past this many cases no answer is readable, and their number may be infinite, as for floor(a).
MAX_CASES = 2000
# Comparisons of rational functions take about this many times as long as the rational engines take for a piece. So
# `max_pieces` over this bounds their number in all cases together, and by default a refusal comes within seconds.
PIECES_PER_COMPARISON = 16
# z3 starts afresh for each sample, so the time is quadratic in the number of cases of several parameters.
MAX_REGIONS = 1000
# The time that z3 has for one question.
SOLVER_SECONDS = 20
# Random samples find the large cases without z3. The search passes to z3 after this many in a row were covered.
MAX_MISSES = 40
# Samples have this prime in their denominators, so that they are seldom roots of what users write.
SAMPLE_PRIME = 1009
# The first precision of balls, in bits. It doubles until they settle the question.
FIRST_BITS = 64
