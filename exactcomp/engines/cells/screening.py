"""Small circuits with no search. For an optimum, floats rule out nearly all cells, and rationals compare the rest.

The `skeleton` gives all cells at once, each as a bit mask of the breakpoints (*walls*) that it lies above. The values
at the vertices, or the Jacobians of the cells, are computed together with error bounds. Only a cell whose upper bound
reaches the greatest lower bound can hold the optimum.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.budget import Budget, checked
from exactcomp.core.table import Floats
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import TINY, Ints, net_of
from exactcomp.engines.cells.goals import VALUE, Found, Goal, norm_of, on_cell
from exactcomp.engines.cells.points import gradient
from exactcomp.engines.cells.skeleton import SAFETY, Masks, Skeleton
from exactcomp.engines.cells.subdomain import Cut, Rebuilder, Span, Subdomain

# If more cells than this may hold the optimum, as on a plateau, branch and bound is quicker than comparing them all.
MAX_CANDIDATES = 200
# This is far more than the rounding of a norm, relative to the magnitudes of the Jacobian's entries.
NORM_EPS = 2.0**-40
# Each squaring of a Gram matrix brings the bounds on its greatest eigenvalue closer.
SQUARINGS = 2

Candidates = list[tuple[Goal, int]]


def best_of_all_cells(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found | None:
    """The greatest of the goals, or None if this method does not apply. Of equal cells the first is taken."""
    if (skeleton := _skeleton_of(circuit, budget)) is None:
        return None
    is_value = goals[0].kind == VALUE
    with np.errstate(all="ignore"):  # an overflow leaves no candidates
        candidates = _highest(skeleton, goals) if is_value else _steepest(skeleton, goals, circuit.slope_size)
    if not 0 < len(candidates) <= MAX_CANDIDATES:
        return None
    if not is_value and len(candidates) > 1:

        def slope(candidate: tuple[Goal, int]) -> tuple[mpq, mpq]:
            goal, cell = candidate
            spans = _spans(skeleton, cell)
            jacobian = [gradient(circuit, circuit.outputs[i], spans)[: circuit.slope_size] for i in goal.outputs]
            return norm_of(jacobian, goal.kind)[::-1]

        candidates = [max(checked(candidates), key=slope)]
    rebuilder = Rebuilder(circuit)
    best = None
    for goal, cell in checked(candidates):
        subdomain = rebuilder.subdomain(_spans(skeleton, cell), _cuts(skeleton, cell))
        assert subdomain is not None
        best = on_cell(subdomain, goal, None if best is None else best.upper) or best
    return best


def number_of_cells(circuit: CircuitOnBox, budget: Budget) -> int | None:
    """The number of cells in the domain, or None if this method does not apply."""
    skeleton = _skeleton_of(circuit, budget)
    return None if skeleton is None else len(_in_domain(skeleton, skeleton.cells()))


def number_of_regions(circuit: CircuitOnBox, budget: Budget) -> int | None:
    """The number of linear regions, or None if this method does not apply.

    Across a facet only the wall's unit changes its piece, so the map stays the same exactly if every output has the
    derivative 0 with respect to that unit. A unit `is_read` on a cell if floats prove some derivative not to be 0, and
    all are 0 if it has no path to an output. The method gives up if neither holds.
    """
    if (skeleton := _skeleton_of(circuit, budget)) is None:
        return None
    cells, slopes = _cells_with_slopes(skeleton)
    if len(cells) > budget.max_pieces:
        return None
    is_read = np.zeros(slopes.shape, bool)
    may_be_read = np.zeros(slopes.shape, bool)
    with np.errstate(all="ignore"):  # an overflow proves no derivative to be other than 0
        for output in checked(range(len(circuit.outputs))):
            derivatives, magnitudes = _derivatives(skeleton, slopes, output)
            errors = _relative_error(skeleton) * magnitudes
            is_read |= (abs(derivatives) > errors[:, None])[skeleton.size :]
            may_be_read |= _has_path(skeleton, slopes, output)
    if (may_be_read != is_read).any():
        return None
    from networkx.utils import UnionFind

    regions: UnionFind[int] = UnionFind()
    for wall in checked(skeleton.walls):
        if wall.unit >= circuit.constraint_count and len(unread := cells[~is_read[wall.unit]]):
            for cell in np.intersect1d(unread, skeleton.cells_below(wall), assume_unique=True).tolist():
                regions.union(cell, cell | wall.bit)
    return len(cells) - sum(len(region) - 1 for region in regions.to_sets())


def listed_cells(circuit: CircuitOnBox, budget: Budget) -> Iterator[Subdomain] | None:
    """Each cell with its forms and its cuts, but without its polytope. None if this method does not apply."""
    if (skeleton := _skeleton_of(circuit, budget)) is None:
        return None
    cells = skeleton.cells()
    cells = cells[_in_domain(skeleton, cells)]
    rebuilder = Rebuilder(circuit)
    # In this order neighbours differ in late units, and so share most of their forms and cuts.
    ordered = sorted(cells.tolist(), key=lambda cell: f"{cell:064b}"[::-1])
    return (rebuilder.forms_only(_spans(skeleton, cell), _cuts(skeleton, cell)) for cell in checked(ordered))


def _skeleton_of(circuit: CircuitOnBox, budget: Budget) -> Skeleton | None:
    if not choice.suits_skeleton(circuit) or (net := net_of(circuit)) is None:
        return None
    with np.errstate(all="ignore"):  # an overflow leaves every later sign in doubt
        return Skeleton.of(net, min(choice.SKELETON_VERTICES, budget.max_pieces))


def _spans(skeleton: Skeleton, cell: int) -> list[Span]:
    pieces = skeleton.lowest_pieces.copy()
    for wall in skeleton.walls:
        pieces[wall.unit] += bool(cell & wall.bit)
    return [(piece, piece) for piece in pieces]


def _cuts(skeleton: Skeleton, cell: int) -> list[Cut]:
    return [Cut(unit, knot, 1 if cell & bit else -1) for unit, knot, bit in skeleton.walls_of(cell)]


def _in_domain(skeleton: Skeleton, cells: Masks) -> Ints:
    """The places of the cells that meet the constraints."""
    constraints = sum(wall.bit for wall in skeleton.walls if wall.unit < skeleton.net.constraint_count)
    return np.flatnonzero(cells & constraints == constraints)


def _contenders(goals: Sequence[Goal], cells: Masks, bounds: Sequence[tuple[Floats, Floats]]) -> Candidates:
    """The goals and cells whose upper bounds reach the greatest lower bound."""
    if not all(np.isfinite(upper - lower).all() for lower, upper in bounds):
        return []
    least = max(lower.max() for lower, _ in bounds)
    pairs = zip(goals, bounds, strict=True)
    return [(goal, cell) for goal, (_, upper) in pairs for cell in sorted(set(cells[upper >= least].tolist()))]


def _highest(skeleton: Skeleton, goals: Sequence[Goal]) -> Candidates:
    """A maximum is reached at a vertex. Each vertex stands for the cell that is above all of its walls."""
    cells = (skeleton.above[: skeleton.count] | skeleton.on[: skeleton.count]) & ~skeleton.faces
    inside = _in_domain(skeleton, cells)
    bounds = []
    for goal in goals:
        values, errors = skeleton.row(len(skeleton.lowest_pieces) + goal.outputs[0])
        bounds.append(((values - SAFETY * errors)[inside], (values + SAFETY * errors)[inside]))
    return _contenders(goals, cells[inside], bounds)


def _cells_with_slopes(skeleton: Skeleton) -> tuple[Masks, Floats]:
    """The cells of the domain, and the slopes of the units with a column for each."""
    cells = skeleton.cells()
    cells = cells[_in_domain(skeleton, cells)]
    return cells, skeleton.net.tables[:, 0][skeleton.net.table_starts[:, None] + skeleton.pieces(cells)]


def _steepest(skeleton: Skeleton, goals: Sequence[Goal], slope_size: int) -> Candidates:
    cells, slopes = _cells_with_slopes(skeleton)
    error = _relative_error(skeleton) + NORM_EPS
    bounds = []
    for goal in goals:
        rows = [_derivatives(skeleton, slopes, output) for output in checked(goal.outputs)]
        jacobians = np.array([derivatives[:slope_size] for derivatives, _ in rows])
        # The sum of the entries' errors bounds every norm of them.
        magnitude = sum(magnitudes[:slope_size].sum() for _, magnitudes in rows)
        lower, upper = _norms(jacobians / magnitude, goal.kind)
        bounds.append(((lower - error) * magnitude, (upper + error) * magnitude))
    return _contenders(goals, cells, bounds)


def _derivatives(skeleton: Skeleton, slopes: Floats, output: int) -> tuple[Floats, Floats]:
    """An output's derivatives by backpropagation, with a row for each input and unit and a column for each cell.

    The *magnitude* of a row is the same sum over absolute weights and steepest slopes. It scales the rounding error.
    """
    count = len(slopes)
    size = skeleton.size
    steepest = abs(slopes).max(axis=1)
    underflow = TINY / skeleton.eps
    derivatives = np.empty((size + count, slopes.shape[1]))
    magnitudes = np.empty(size + count)
    # These are with respect to the arguments of the units.
    adjoints = np.empty(slopes.shape)
    sizes = np.empty(count)
    for node in reversed(range(size + count)):
        unit = node - size
        later = slice(max(unit + 1, 0), count)
        derivatives[node] = skeleton.matrix[later, node] @ adjoints[later] + skeleton.matrix[count + output, node]
        own = skeleton.magnitudes[count + output, node] + underflow
        magnitudes[node] = skeleton.magnitudes[later, node] @ sizes[later] + own
        if unit >= 0:
            adjoints[unit] = derivatives[node] * slopes[unit]
            sizes[unit] = magnitudes[node] * steepest[unit] + underflow
    return derivatives, magnitudes


def _relative_error(skeleton: Skeleton) -> float:
    """The error of a derivative, divided by its magnitude. Each unit on a path adds the rounding of one sum."""
    return SAFETY * (len(skeleton.lowest_pieces) + 1) * skeleton.eps


def _has_path(skeleton: Skeleton, slopes: Floats, output: int) -> NDArray[np.bool_]:
    """For each unit and cell, whether it reaches the output through weights and slopes that are not 0."""
    count = len(slopes)
    reads = skeleton.magnitudes[:, skeleton.size :] > 0
    has_path = np.zeros(slopes.shape, bool)
    passes = np.zeros(slopes.shape, bool)
    for unit in reversed(range(count)):
        has_path[unit] = passes[reads[:count, unit]].any(axis=0) | reads[count + output, unit]
        passes[unit] = has_path[unit] & (slopes[unit] != 0)
    return has_path


def _norms(jacobians: Floats, kind: str) -> tuple[Floats, Floats]:
    """Bounds on the norms of matrices that are stacked along the last axis, apart from rounding."""
    if kind != "2":
        return (abs(jacobians).sum(axis=1 if kind == "inf" else 0).max(axis=0),) * 2
    frobenius = np.sqrt((jacobians**2).sum(axis=(0, 1)))
    if len(jacobians) == 1:
        return frobenius, frobenius
    # The eigenvalues λ of a Gram matrix have Σλ²/Σλ ≤ max λ ≤ √Σλ². With a trace near 1, no power underflows.
    scaled = (jacobians / np.maximum(frobenius, NORM_EPS**2)).transpose(2, 0, 1)
    gram = scaled.transpose(0, 2, 1) @ scaled
    for _ in range(SQUARINGS):
        gram = gram @ gram
    squares = (gram**2).sum(axis=(1, 2))
    root = 0.5 ** (SQUARINGS + 1)
    traces = np.maximum(np.trace(gram, axis1=1, axis2=2), TINY)
    return frobenius * (squares / traces) ** root, frobenius * squares ** (root / 2)
