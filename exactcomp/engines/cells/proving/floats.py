"""Farkas multipliers from linear programs in compiled floats. They are suggestions, which are then checked exactly."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from operator import mul

import numpy as np
from gmpy2 import mpq
from numba import float64, int64  # a bare constant as an argument would have the function compiled once more

from exactcomp.certificates.function import Function
from exactcomp.certificates.region import AffineEnclosure
from exactcomp.certificates.rows import CONSTANT, Row, common_scale, whole
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import Simplex
from exactcomp.engines.cells.compiled.jit import entry
from exactcomp.engines.cells.compiled.simplex import add_cut, least
from exactcomp.engines.cells.proving.exact import SolvedRange, shared_length
from exactcomp.engines.cells.proving.tuning import MAX_CUTS, THIN, TOLERANCE


def empty_simplex(size: int, eps: float) -> Simplex:
    """The cube of that dimension, with room for `MAX_CUTS` cuts."""
    depths = MAX_CUTS + 1
    return Simplex(
        cuts=np.empty((depths, size + 2)),
        rows=np.empty((depths * depths // 2, size)),
        values=np.full((depths, size + depths), -1.0),
        variables=np.tile(np.arange(size + depths, dtype=np.uint32), (depths, 1)),
        scratch=np.empty((2, size)),
        slacks=np.empty(depths),
        work=np.zeros(1),
        eps=eps,
    )


class FloatSolver:
    """As `ExactSolver`, in floats. The box is mapped onto [−1, 1]ᵈ, and each row is divided by its size there."""

    def __init__(self, function: Function) -> None:
        self.keys = function.inputs
        box = [function.box[key] for key in function.inputs]
        size = len(box)
        centre = [mpq(low + high, 2) for low, high in box]
        self.scale = common_scale(centre)
        self.centre = [whole(x * self.scale) for x in centre]
        self.radius = mpq(max(high - low for low, high in box), 2)
        self.shape = np.array([float((high - low) / (2 * self.radius)) for low, high in box])
        self.cuts: list[AffineEnclosure] = []
        self.sizes: list[mpq] = []
        self.simplex = empty_simplex(size, 0.0)
        nothing = np.zeros((1, size + 2))
        # These two calls only compile or load the kernels.
        _solve(self.simplex, 0, nothing, np.empty((1, 2)), np.empty((1, 2, 0)))
        _add(self.simplex, 0, nothing)

    def load(self, cuts: Sequence[AffineEnclosure]) -> bool:
        """Move to a region. False if it is too thin or has too many cuts."""
        shared = shared_length(self.cuts, cuts)
        del self.cuts[shared:], self.sizes[shared:]
        for cut in checked(cuts[shared:]):
            forms, (size,), (middle,) = self._on_cube([cut.row])
            forms[0, -2] = to_float(middle / size) if size else 0.0
            if len(self.cuts) == MAX_CUTS or not _add(self.simplex, len(self.cuts), forms) > THIN:
                return False
            self.cuts.append(cut)
            self.sizes.append(size)
        return True

    def extents(self, rows: Sequence[Row]) -> Iterator[SolvedRange]:
        forms, sizes, middles = self._on_cube(rows)
        bounds = np.empty((len(rows), 2))
        multipliers = np.zeros((len(rows), 2, len(self.cuts)))
        _solve(self.simplex, len(self.cuts), forms, bounds, multipliers)
        for (low, high), weights, size, middle in zip(bounds.tolist(), multipliers, sizes, middles, strict=True):
            read = partial(self._multipliers, weights, size)
            yield SolvedRange(middle + size * mpq(low), middle - size * mpq(high), size * TOLERANCE, read)

    def _multipliers(self, weights: Floats, size: mpq, side: int) -> dict[int, mpq]:
        return {cut: mpq(w) * size / self.sizes[cut] for cut, w in enumerate(weights[int(side < 0)].tolist()) if w}

    def _on_cube(self, rows: Sequence[Row]) -> tuple[Floats, list[mpq], list[mpq]]:
        """The gradients as forms for the simplex method, their sizes, and the values at the centre."""
        forms = np.zeros((len(rows), len(self.keys) + 2))
        divisors = []
        middles = []
        for form, row in checked(zip(forms, rows, strict=True), 8):
            gradient = [row.get(key, 0) for key in self.keys]
            divisors.append(divisor := max(int(max(map(abs, gradient))) >> 500, 1))  # against overflow
            form[:-2] = [float(entry // divisor) for entry in gradient] if divisor > 1 else list(map(float, gradient))
            middles.append(mpq(sum(map(mul, gradient, self.centre)), self.scale) + row.get(CONSTANT, 0))
        forms[:, :-2] *= self.shape
        lengths = abs(forms).sum(axis=1, keepdims=True)
        sizes = [mpq(length) * by * self.radius for (length,), by in zip(lengths.tolist(), divisors, strict=True)]
        return np.divide(forms, lengths, out=forms, where=lengths > 0), sizes, middles


@entry
def _add(simplex: Simplex, depth: int, forms: Floats) -> float:
    """Cut the polytope of a depth by the first form, and return the greatest value of that form on what is left."""
    if not add_cut(simplex, depth, forms, int64(0), float64(0), float64(1)):
        return 0.0
    return float(simplex.values[depth + 1, forms.shape[1] - 2 + depth])


@entry
def _solve(simplex: Simplex, depth: int, forms: Floats, bounds: Floats, multipliers: Floats) -> None:
    """Fill in the least value of each form and of its negative, with their multipliers."""
    size = forms.shape[1] - 2
    for row in range(len(forms)):
        for end in range(2):
            bounds[row, end] = max(-1.0, least(simplex, depth, forms, row, 1.0 - 2 * end, -inf))
            for place in range(size):
                cut = int(simplex.variables[depth, place]) - size
                multiplier = simplex.scratch[0, place]
                if cut >= 0 and 1e-14 < multiplier < 1e100:
                    multipliers[row, end, cut] = multiplier
