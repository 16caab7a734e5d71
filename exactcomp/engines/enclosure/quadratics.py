"""The greatest value of a quadratic on a box, for many boxes at once.

Along a ridge the mean-value form needs a great many boxes, as it charges for curvature that points down.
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

    def maximum(self, floor: float) -> tuple[Floats, Floats]:
        """An upper bound or NaN, and a point near which the greatest value lies. Care is taken near the floor only."""
        hessian = self.matrix + self.matrix.swapaxes(0, 1)
        top = np.sign(self.slopes)
        linear = np.abs(self.slopes).sum(axis=0)
        curved = np.abs(hessian).sum(axis=(0, 1)) / 2
        rounding = (np.abs(self.constant) + 16 * (linear + curved)) * (len(top) ** 2 + 16) * ROUNDING + SMALLEST
        gain = linear + curved + np.minimum(hessian.diagonal(), 0).sum(axis=1) / 2
        excess = self.constant + gain - floor
        near = np.flatnonzero((excess > 0) & (excess < 3 * curved))
        top[:, near] = _summit(self.slopes[:, near], hessian[..., near])
        gain[near] = np.fmin(gain[near], _gain(self.slopes[:, near], hessian[..., near], top[:, near]))
        return self.constant + gain + rounding, self.middle + self.radius * top


def _gain(slopes: Floats, hessian: Floats, top: Floats) -> Floats:
    """A bound on slopes·ε + εᵀ·hessian·ε/2, from its expansion about the top."""
    gradient = slopes + (hessian * top).sum(axis=1)
    first_order = ((slopes + gradient) * top / 2 + np.abs(gradient) - gradient * top).sum(axis=0)
    # From a face that the gradient points out of, a step d loses |gradient·d|, so at least |gradient|·d²/2.
    losses = np.where(np.abs(top) == 1, np.maximum(gradient * top, 0), 0)
    return np.asarray(first_order + _upward(hessian - np.eye(len(top))[..., None] * losses, 1 + np.abs(top)) / 2)


def _summit(slopes: Floats, hessian: Floats) -> Floats:
    """A point near the greatest value, by ascent along one axis after another."""
    point = np.zeros_like(slopes)
    for axis in [*range(len(point))] * ASCENT_SWEEPS:
        slope = slopes[axis] + (hessian[axis] * point).sum(axis=0)
        point[axis] = np.fmin(np.fmax(point[axis] + slope / np.maximum(-hessian[axis, axis], SMALLEST), -1), 1)
    return point


def _upward(symmetric: Floats, reach: Floats) -> Floats:
    """A bound on dᵀ·symmetric·d for |d| ≤ reach. Floats propose the eigenvectors, and what they miss is added."""
    scaled = (symmetric * reach * reach[:, None]).T
    relative = (len(reach) ** 2 + 16) * ROUNDING
    values, vectors = np.linalg.eigh(np.where(np.abs(scaled) < 1 / SMALLEST, scaled, 0))
    missed = np.abs(scaled - vectors * values[:, None] @ vectors.mT) + np.abs(scaled) * relative
    weights = np.maximum(values, 0) + np.abs(values) * relative
    total = (weights * np.abs(vectors).sum(axis=1) ** 2).sum(axis=1) + missed.sum(axis=(1, 2))
    return np.asarray(total * (1 + relative))
