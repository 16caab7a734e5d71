"""The constants that tune the writing of certificates. None bears on whether a certificate is valid."""

from gmpy2 import mpq

# The most steps and claims in a certificate, which keeps its file to some tens of megabytes.
MAX_STEPS = 1_000_000
# The search is best first, so that an early end leaves a good bound. To save memory it goes on depth first once this
# many regions are queued or, under a time limit, once the queued regions hold this many numbers.
QUEUE_LENGTH = 100
QUEUE_NUMBERS = 5_000_000
# After about this many operations of linear programs in rationals, loading the compiled solver saves time.
EXACT_WORK = 50_000
# Regions are searched in floats from the start if the function has more units than this, and else after EXACT_WORK.
EXACT_UNITS = 16
# Those kernels have dense matrices and cannot be interrupted, so a region with more units and inputs stays exact.
MAX_FLOAT_COLUMNS = 1500
# A claim that passes no breakpoint must cut off this share of a range, or it is not worth its room in the file.
MIN_SHRINKAGE = mpq(1, 8)
# The solver in floats has room for this many cuts. It leaves a region to the exact one if it is thinner than THIN.
MAX_CUTS = 200
THIN = 1e-9
# A range in floats that misses a breakpoint by this relative distance is taken to end on it, and is tested exactly.
TOLERANCE = mpq(1, 2**30)

# The writer of a property's certificate charges this many times the checker's rounding error.
CAUTION = 16
# With at most so many inputs, a region is halved until no more than SOLVED_UNITS are unstable: a linear program in
# rationals costs as much as many bounds in floats.
HALVED_INPUTS = 8
SOLVED_UNITS = 12
# A recorded tree is checked as it is written if the function has at most so many units, and nodes times units are at
# most so many. That is quick, and small functions are the ones whose symmetries make ties.
CHECKED_UNITS = 100
CHECKED_WORK = 20_000
# A margin's constant is taken to be nearly 0 below this share of its weights.
TIE_SHARE = mpq(1, 2**16)
# Up to this many units times inputs, linear programs in rationals are done before the compiled search has loaded.
UNSEARCHED_SIZE = 24
# A case's constraints are first tested against each other if they have at most so many variables, which is quick.
MAX_COMPARED_VARIABLES = 16
