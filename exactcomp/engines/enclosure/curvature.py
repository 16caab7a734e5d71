"""Upper bounds of second order, from a gradient that is known as a linear form.

Along a ridge the mean-value form needs a great many boxes, as it charges for curvature that points down.
"""

import numpy as np

from exactcomp.core.table import Floats
from exactcomp.engines.enclosure.float_intervals import ROUNDING, SMALLEST

SWEEPS = 4


class Quadratic:
    """From the forms of the inputs and then of the gradient: the gradient at x is base + matrix·(x − middle) ± rest."""

    def __init__(self, forms: Floats) -> None:
        inputs, gradient = np.split(forms, 2)
        axes = np.arange(len(inputs))
        self.middle, self.base = inputs[:, 0], gradient[:, 0]
        self.matrix = gradient[:, 1:-1] / inputs[axes, axes + 1]
        self.relative = (2 * len(axes) ** 2 + 32) * ROUNDING
        self.rest = gradient[:, -1] + np.abs(gradient).sum(axis=1) * self.relative + SMALLEST

    def summit(self, start: Floats, low: Floats, high: Floats) -> Floats:
        """A point of each box near the greatest value, by ascent along one axis after another."""
        point = start.copy()
        for axis in [*range(len(point))] * SWEEPS:
            slope = self.base[axis] + (self.matrix[axis] * (point - self.middle)).sum(axis=0)
            step = np.nan_to_num(slope / np.maximum(-self.matrix[axis, axis], SMALLEST))
            point[axis] = np.clip(point[axis] + step, low[axis], high[axis])
        return point

    def gain(self, point: Floats, low: Floats, high: Floats) -> Floats:
        """The most by which the function exceeds its value at a point of the box, or NaN."""
        slope = self.base + (self.matrix * (point - self.middle)).sum(axis=1)
        linear = np.maximum((slope + self.rest) * (high - point), (slope - self.rest) * (low - point))
        total = np.maximum(linear, 0).sum(axis=0) + self._upward(np.maximum(high - point, point - low)) / 2
        return np.asarray(total * (1 + self.relative) + SMALLEST)

    def _upward(self, reach: Floats) -> Floats:
        """A bound on dᵀ·matrix·d for |d| ≤ reach. Floats propose the eigenvectors, and what they miss is added."""
        scaled = (self.matrix * reach * reach[:, None]).T
        symmetric = (scaled + scaled.mT) / 2
        values, vectors = np.linalg.eigh(np.where(np.abs(symmetric) < 1 / SMALLEST, symmetric, 0))
        missed = np.abs(symmetric - vectors * values[:, None] @ vectors.mT) + np.abs(scaled) * self.relative
        weights = np.maximum(values, 0) + np.abs(values) * self.relative
        return np.asarray((weights * np.abs(vectors).sum(axis=1) ** 2).sum(axis=1) + missed.sum(axis=(1, 2)))
