"""The engine's tuning constants. They affect the time taken and the width of the bounds, never their validity.

Work is counted, not timed, so that a call without a time limit gives the same bounds on every machine. One unit is
about the cost of one term of a sum in rationals, a quarter of a microsecond.
"""

from gmpy2 import mpq

# Simplification

# Nested sums are inlined up to this length: enough for a formula's terms to cancel, too few to expand dense layers.
MAX_INLINED_TERMS = 24
# Longer coefficients stay in nodes of their own, since each nested square or product would double their digits.
MAX_INLINED_BITS = 512
MAX_CONSTANT_BITS = 2**14
# Writing a quadratic as a sum of squares takes time cubic in its variables.
MAX_QUADRATIC_VARIABLES = 24
# Forward mode gives tighter derivatives than reverse mode, but needs a copy of the circuit for each input.
MAX_FORWARD_INPUTS_PER_OUTPUT = 4

# Evaluation

# The work for a node is this, times two more than the number of its sources.
NODE_WORK = {"input": 1, "sum": 3, "product": 3, "gate": 3, "table": 10, "slope": 10, "smooth": 14, "spectral": 150}
# The work of keeping and halving one box, whatever the circuit.
BOX_WORK = 60
# The precision starts well above that of floats, and doubles at most five times while rounding hides the answer.
FIRST_BITS = 80
MAX_BITS = 2560
# The size of the arrays in which boxes are evaluated together: 4 MB, so that they stay in the processor's cache.
CHUNK_FLOATS = 2**19
# The single pass takes an affine map in slices of this many weights, with a checkpoint after each.
SLICE_WEIGHTS = 50_000

# Branch and bound

# A search without a time limit ends after 5 to 10 seconds. With one, only time and memory end it.
MAX_WORK = 40_000_000
# A search starts in rationals, which can meet the answer exactly, and after this much work goes on in floats.
EXACT_WORK = 100_000
# A tenth of a second: all that is spent where the tolerance looks out of reach, as near a value of 0 or beside a pole.
SHORT_WORK = 400_000
# Bounds on memory: the boxes that wait in rationals, and the coordinates of those that wait in floats.
MAX_WAITING = 200_000
MAX_FLOATS = 8_000_000
# A box that still meets a pole at this relative width is not halved again, as its bound would stay infinite.
POLE_WIDTH = mpq(1, 2**64)
# A box on this many jumps or fewer is split into cases, whose number is exponential in that of the jumps.
FEW_JUMPS = 3
# Each case's own formula is a new circuit, so only so many are built, and only for cheap objectives.
MAX_BRANCHES = 200
MAX_BRANCH_COST = 3000
# The work of one step in floats: enough to hide NumPy's overhead, and short enough to keep the order near best-first.
MAX_STEP_WORK = 400_000
# With fewer inputs plain intervals are quick enough; with more, Taylor models cost more than they save.
INPUTS_FOR_MODELS = range(3, 13)
# The function is evaluated at the maximisers of only this many Taylor models a step, those with the highest bounds.
MAX_CANDIDATES = 32
# Sweeps of coordinate ascent on a Taylor model. The bound is valid from any point, so a few are enough.
ASCENT_SWEEPS = 4

# A polyhedron gets a search for each simplex of a triangulation, and setting up one takes some milliseconds.
MAX_SIMPLICES = 2000

# Lipschitz constants

# The search over inputs and directions together is exponential in their number.
MAX_INPUTS_WITH_DIRECTION = 8
# On a box where no Euclidean norm vanishes, this many are still taken as inputs. Each adds a column to every Jacobian.
MAX_NORMS_AS_INPUTS = 8
# The range of a network under an output activation is split into about this many slabs at most. Each may need a search.
MAX_SLABS = 400

# Continuity and definedness, which come before the search and should cost a fraction of it

# The work for bisection, and that for all searches for the extrema of arguments.
MAX_CHECK_WORK = 1_000_000
MAX_DOMAIN_SEARCH_WORK = 10_000_000
# Each jump of a table is examined by rebuilding the circuit, so a box that meets more is halved first.
MAX_KNOTS = 1000
# The cases into which a box is split: both sides of four jumps.
MAX_CASES = 16

# A decision needs only the sign of a maximum. It asks for these tolerances in turn, as the first is usually enough.
SIGN_TOLERANCES = (mpq(1, 2), mpq(1, 10**4), mpq(1, 10**12))
# Before that it tries this many corners, where a weak comparison is often an equality that no bound would find.
TRIED_CORNERS = 16
