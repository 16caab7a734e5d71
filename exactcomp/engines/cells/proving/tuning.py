"""The constants that tune the writing of certificates. None bears on whether a certificate is valid."""

from gmpy2 import mpq

# The most steps and claims in a certificate, which keeps its file to some tens of megabytes.
MAX_STEPS = 1_000_000
# The search is best first, so that an early end leaves a good bound. To save memory it goes on depth first once this
# many regions are queued or, under a time limit, once the queued regions hold this many numbers.
QUEUE_LENGTH = 100
QUEUE_NUMBERS = 5_000_000
# A function with at most so many units, whose knots could make at most so many cells, is proved without compiled code.
EXACT_UNITS = 16
EXACT_CELLS = 1000
# The checker's bound on a region is far closer than this share to the recorded one.
RECORD_TOLERANCE = 1e-8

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
