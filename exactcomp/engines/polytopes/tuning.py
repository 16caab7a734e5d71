"""The thresholds of the walk over polytopes. They decide how fast an answer comes, and never what an exact one is."""

from gmpy2 import mpq

# A box has 2 to this power vertices, and its faces, through which a projection goes, are 3 to this power.
MAX_INPUTS = 6

# The test for folding.
# A shallower circuit has too few steps at which to merge.
LEAST_DEPTH = 3
# A probe has PROBES segments. Each is PROBE_LENGTH / (number of knots) of the way between two random points.
PROBES = 6
PROBE_LENGTH = 4
# In a generic network such a segment crosses about one kink on average, so this many show exponential growth.
FOLDING_CROSSINGS = 2.5
# Where a unit reads more nodes than this on average, segments of this shorter length must cross as many.
SPARSE_SOURCES = 4
SHORT_PROBE = mpq(1, 2)
# From this depth on, folds in a small part of the domain, which random segments miss, are worth a short walk to find.
HIDDEN_DEPTH = 8
# But not if more than this share of the units vary along those segments, as they do in a generic network.
HIDDEN_SHARE = 0.6

# The limits of a walk.
# A short walk ends past so many images. Only then are stable units sought, as their proof costs more than that walk.
FEW_IMAGES = 48
# A full walk may have this many images, times the factor by which merging has reduced them so far.
UNMERGED_IMAGES = 1000
# Without a test for folding, the extrema of a quadratic go through this many; past that the enclosure engine prunes.
QUADRATIC_IMAGES = 2000
# That walk is not begun if the cells, times the units and the corners of a box, are estimated at more than this.
QUADRATIC_WORK = 600_000
# The segment between two random points crosses about one in so many of the kinks that meet the domain.
KINKS_FOR_A_CROSSING = 2.5
# A step may have this many pieces for each image that it is allowed, and at most so many at the default `max_pieces`.
PIECES_FOR_AN_IMAGE = 16
STEP_PIECES = 40_000
# A piece of a step with more lookups and columns than this counts as several.
STEP_WIDTH = 32
# A walk that only looks for a reason to refuse a count of linear regions has steps of at most so many pieces.
COUNTED_PIECES = 500
# About how many new pieces a walk makes in a second, times the corners of a box of their dimension.
CORNERS_PER_SECOND = 30_000
# The order of the steps is chosen from so many images.
SAMPLED_IMAGES = 24
# Stable units are suggested by so many points at random, and as many in the cells that a short walk reached.
SAMPLES = 16

# A product of sums is multiplied out, so that each walk has few summands, if there are at most so many in all.
MAX_SUMMANDS = 12
# In more dimensions a convex hull costs more than the points that it would remove.
HULL_DIMENSION = 4
# An image may have this many Jacobians.
MAX_JACOBIANS = 2000
# So many running sums on one image are cheaper to keep than to thin out by a convex hull.
FEW_SUMS = 8
