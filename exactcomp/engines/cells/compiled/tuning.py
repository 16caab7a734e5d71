"""The constants that tune the compiled searches. They bear on time and memory, never on an answer.

Work is a count of floating-point operations, so that a search takes the same path on every computer.
"""

# All searches.

# The most entries in the simplex tableaux of one search: 160 MB.
MAX_TABLEAU_FLOATS = 20_000_000
# A node with this much work takes a noticeable time, so the kernel then runs beside a thread that can stop it.
WATCHED_WORK = 10**8
# A distance within this many times its rounding error is taken to be 0, and floats do not try to resolve it.
ROUNDING_MARGIN = 1e3
# The kernels' usual speed, which turns counted work into the estimated seconds by which searches are scheduled.
WORK_A_SECOND = 7e9
# The time that Python takes around one call of a kernel.
CALL_SECONDS = 6e-5
# What it costs to follow one activation pattern in rationals, relative to a whole node of the exact search.
QUICK_SHARE = 1 / 8
# A kernel returns once its log has this many nodes, or this many numbers for a certificate.
LOGGED_NODES = 4096
LOGGED_NUMBERS = 10**6

# Local search.

# Several points are improved in turn, as the norm of a Jacobian has many local maxima.
POPULATION = 8
# The first search for a value takes at least this many steps from each, since many properties fall to that.
GRADIENT_STEPS = 12
# It cannot be interrupted, so it is left out if it needs more work than this.
MAX_GUESS_WORK = 2 * 10**8
# The best point is rounded to this grid, which keeps the numbers in its exact evaluation short.
GUESS_GRID = 2.0**-20

# The search over polytopes.

# An enumeration returns this often, so that the budget can be checked.
SLICE_SECONDS = 0.05
# A bound within this relative distance of the best value may equal it, which only exact arithmetic can show.
TIE_TOLERANCE = 1e-8
# So many ties are just split further. Most lie right above the best cell, which costs less than an exact bound.
SPLIT_TIES = 8
# The most partial derivatives to branch on for one bound, and no more than the checker's 12. Each may double the work.
MAX_SIGNS = 10
# A range that passes no breakpoint is changed only if it shrinks by this share, as each change takes room in a proof.
MIN_SHRINKAGE = 1 / 8
# It is then rounded outward by about this share of its radius, so that its ends and multipliers are short decimals.
LEVEL_PRECISION = 1 / 64
# The bound on a squared spectral norm is too high by a factor of at most rank^(1/2^SQUARINGS).
SQUARINGS = 5
# The simplex method ignores smaller pivots, which would ruin the tableau's accuracy.
MIN_PIVOT = 1e-11
# Partial pricing looks at this many variables. With many inputs most steps are cheaper than a look at all of them.
PRICING_WINDOW = 16

# The search over boxes.

# The ends of boxes are multiples of this on the root's cube, so that floats hold them exactly.
BOX_GRID = 2.0**-40
# Halving all d inputs halves the number of unstable units, at 2ᵈ times the nodes. It pays while these units are more
# than this factor × d³, a rule fitted to networks with 2 to 64 inputs.
HALVING_FACTOR = 0.25
# A box is halved only if its unstable units outnumber the first, plus the second for each earlier halving of that side.
FEW_UNSTABLE = 3
UNSTABLE_FOR_A_HALVING = 1.5
# With more unstable units than this, halving a box costs less than its linear program would save.
SOLVED_UNITS = 64
# No shorter side is halved. Where that many units stay unstable, their breakpoints meet, and only splits part them.
MIN_BOX_WIDTH = 2.0**-20
# Clipping by one constraint lets the others clip further, and a second round gets most of that.
CLIP_ROUNDS = 2
# The most boxes on the kernel's stack, and the most units in all of them.
MAX_BOXES = 256
MAX_STACKED_FLOATS = 10**6
# With fewer unstable units, splitting them ends sooner than linear programs could tighten their ranges.
TIGHTENED_UNITS = 16
# The most simplex steps for each end of an argument's range. The root gets more, since every node inherits its ranges.
ROOT_STEPS = 50
LATER_STEPS = 8
# One cut changes the ranges little, so they are tightened only at depths that are multiples of this.
RANGE_PERIOD = 3
# With this many inputs for each unit, a few cuts hardly change any range, so only the root tightens them.
INPUTS_A_UNIT = 16
# The most work for a node's linear program, and again for those of all its ranges, so that no node takes long.
MAX_LP_WORK = 10**9
# The dual simplex method accepts violations below the first, and ignores pivots below the second, as rounding errors.
FEASIBILITY_TOLERANCE = 1e-10
MIN_DUAL_PIVOT = 1e-9
# When a solution is rebuilt in rationals, equations that hold within this relative distance are taken to be exact.
TIGHT_TOLERANCE = 1e-9
# After so many splits on one path that floats could not decide, more are unlikely to help: the exact search goes on.
MAX_DOUBTS = 8
# So many exact bounds are usual around one maximum. More suggest a plateau, which a search over polytopes closes far
# sooner if it has few inputs. For each further second in rationals, that search gets PLATEAU_SHARE / d seconds.
USUAL_TIES = 24
PLATEAU_SHARE = 24

# Counting linear regions.

# The work of one compiled call, after which the budget is checked.
BATCH_WORK = 20_000_000
# The cuts that are sorted at once to find neighbours, at 32 bytes each.
MAX_MATCHED_CUTS = 2_000_000
