"""The limits and constants of the engine for parameters."""

# Past this many cases no answer is readable, and their number may be infinite, as for floor(a).
MAX_CASES = 2000
# Comparisons of rational functions take about this many times as long as the rational engines take for a piece. So
# `max_pieces` over this bounds their number in all cases together, and by default a refusal comes within seconds.
PIECES_PER_COMPARISON = 16
# With several parameters, shortening the conditions takes time quadratic in the number of cases.
MAX_REGIONS = 2000
# With several parameters, up to this many pieces are listed for a slope, which makes fewer cases than pruning.
MAX_LISTED_PIECES = 64
# A witness is sought cell by cell, up to so many, where the value itself may have come from merging very many.
MAX_WITNESS_CELLS = 300
# About how many multiplications by algebraic numbers a second allows, and how many a cell takes for each corner.
WORK_PER_SECOND = 50_000
CELL_WORK = 40
# The time that z3 has for each attempt to find a sample of a region. Its own count of work, `rlimit`, cannot serve:
# where z3 stalls on an algebraic number, that count grows only with the logarithm of the time.
ATTEMPT_SECONDS = (0.3, 0.3, 0.3, 0.3, 1, 1, 1, 1, 5, 5, 10)
# The time for a question that only shortens an answer. After so many were left open, no more are asked.
QUICK_SECONDS = 0.2
MAX_DOUBTS = 20
# Random samples give the large cases generic values, and need no z3.
RANDOM_SAMPLES = 100
# Samples have this prime in their denominators, so that they are seldom roots of what users write.
SAMPLE_PRIME = 1009
# The first precision of balls, in bits. It doubles until they settle the question.
FIRST_BITS = 64
