"""The greatest value of a quadratic on a box, for many boxes at once.

Along a ridge the mean-value form needs a great many boxes, since it overestimates for negative curvature as much as for
positive. The bound here adds only the positive eigenvalues of the Hessian.
"""

from typing import NamedTuple

import numpy as np

from exactcomp.core.table import Floats
from exactcomp.engines.enclosure.tuning import ASCENT_SWEEPS
from exactcomp.intervals.floats import ROUNDING, SMALLEST


class Quadratic(NamedTuple):
    """constant + slopes·ε + εᵀ·matrix·ε at middle + radius·ε, for ε in [−1, 1]ⁿ. Boxes are on the last axis."""

    middle: Floats
    radius: Floats
    constant: Floats
    slopes: Floats
    matrix: Floats

    def maximum(self, incumbent: float) -> tuple[Floats, Floats]:
        """An upper bound or NaN, and an approximate maximiser.

        The bound adds up the terms' sizes. It is refined only where that could bring it below the `incumbent`.
        """
        hessian = self.matrix + self.matrix.swapaxes(0, 1)
        point = np.sign(self.slopes)
        linear = np.abs(self.slopes).sum(axis=0)
        curved = np.abs(hessian).sum(axis=(0, 1)) / 2
        rounding = (np.abs(self.constant) + 16 * (linear + curved)) * (len(point) ** 2 + 16) * ROUNDING + SMALLEST
        gain = linear + curved + np.minimum(hessian.diagonal(), 0).sum(axis=1) / 2
        excess = self.constant + gain - incumbent
        near = np.flatnonzero((excess > 0) & (excess < 3 * curved))
        point[:, near] = _coordinate_ascent(self.slopes[:, near], hessian[..., near])
        gain[near] = np.fmin(gain[near], _refined_bound(self.slopes[:, near], hessian[..., near], point[:, near]))
        return self.constant + gain + rounding, self.middle + self.radius * point


def _refined_bound(slopes: Floats, hessian: Floats, point: Floats) -> Floats:
    """An upper bound on q(ε) = slopes·ε + εᵀ·hessian·ε/2 on the cube, valid for any point p of it.

    With the gradient g at p, q(p + d) = q(p) + g·d + dᵀ·hessian·d/2. Here gᵢdᵢ ≤ |gᵢ| − gᵢpᵢ and |dᵢ| ≤ 1 + |pᵢ|.
    """
    gradient = slopes + (hessian * point).sum(axis=1)
    first_order = ((slopes + gradient) * point / 2 + np.abs(gradient) - gradient * point).sum(axis=0)
    # From a face that the gradient points out of, a step d loses |gradient·d|, so at least |gradient|·d²/2.
    losses = np.where(np.abs(point) == 1, np.maximum(gradient * point, 0), 0)
    shifted = hessian - np.eye(len(point))[..., None] * losses
    return np.asarray(first_order + _form_bound(shifted, 1 + np.abs(point)) / 2)


def _coordinate_ascent(slopes: Floats, hessian: Floats) -> Floats:
    """An approximate maximiser, by coordinate ascent."""
    point = np.zeros_like(slopes)
    for axis in [*range(len(point))] * ASCENT_SWEEPS:
        slope = slopes[axis] + (hessian[axis] * point).sum(axis=0)
        point[axis] = np.fmin(np.fmax(point[axis] + slope / np.maximum(-hessian[axis, axis], SMALLEST), -1), 1)
    return point


def _form_bound(symmetric: Floats, radius: Floats) -> Floats:
    """An upper bound on dᵀ·symmetric·d for |dᵢ| ≤ radiusᵢ.

    Scaled to the cube, the matrix is Σ λ·vvᵀ + E for approximate eigenpairs (λ, v). The form is then at most Σ max(λ,
    0)·‖v‖₁² plus the absolute entries of E, however inaccurate the eigenpairs are.
    """
    scaled = (symmetric * radius * radius[:, None]).T
    relative = (len(radius) ** 2 + 16) * ROUNDING
    values, vectors = np.linalg.eigh(np.where(np.abs(scaled) < 1 / SMALLEST, scaled, 0))
    missed = np.abs(scaled - vectors * values[:, None] @ vectors.mT) + np.abs(scaled) * relative
    weights = np.maximum(values, 0) + np.abs(values) * relative
    total = (weights * np.abs(vectors).sum(axis=1) ** 2).sum(axis=1) + missed.sum(axis=(1, 2))
    return np.asarray(total * (1 + relative))
