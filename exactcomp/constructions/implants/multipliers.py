"""A bound on the error of a network from the slopes of its operations, by the S-procedure of robust control.

An operation passes an error e on as m·e + η, where m is the middle of its slopes and |η| ≤ r·|e| for their radius r.
So each error is a linear form in unknowns ξ ∈ [−1, 1]: a free one for each implant's own error, and one for each η,
which is tied to earlier ones by |ξₖ| ≤ |bₖ·ξ|. If diag(t) − Σ tₖbₖbₖᵀ − ccᵀ is positive semidefinite for multipliers
t > 0, the square of the error c·ξ is at most the sum of those of the free unknowns.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.tolerances import Link
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.intervals.floats import ROUNDING, SMALLEST

MAX_FLOATS = 2**24
# The search for multipliers is cubic in the unknowns; this many take a few seconds.
MAX_UNKNOWNS = 600
MAX_NEWTON_STEPS = 60


def bound_by_multipliers(links: Sequence[Link], outputs: Sequence[int], unit: mpq) -> float:
    """A bound on the errors of the outputs, as a multiple of the unit; it is not finite if none is found."""
    count = sum(bool(link.own) + sum(low < high for _, (low, high) in link.slopes) for link in links)
    if count * max(count, len(links)) > MAX_FLOATS:
        return np.inf
    with np.errstate(all="ignore"):
        forms, slack, ties = _linear_forms(links, count, unit)
        forms = forms[list(outputs)]
        slack = slack[list(outputs)]
        bound = np.abs(forms).sum(axis=1).max()
        if count <= MAX_UNKNOWNS:
            # Outputs that are taken together get a bound on the Euclidean norm of their errors.
            groups = list(forms[:, None]) if len(forms) * count**3 <= MAX_UNKNOWNS**3 else [forms]
            bound = np.fmin(bound, np.max([_Program(group, ties).bound() for group in groups]))
        return float((bound + slack.max()) * (1 + (count + 8) * ROUNDING))


def _linear_forms(links: Sequence[Link], count: int, unit: mpq) -> tuple[Floats, Floats, Floats]:
    """For each value its form, and the most by which rounding lets its error differ from that; and the rows bₖ."""
    forms = np.zeros((len(links), count))
    ties = np.zeros((count, count))
    unknowns = iter(range(count))
    sizes, slack = np.zeros((2, len(links)))
    for value, (_, own, slopes) in checked(enumerate(links), 16):
        sources = [source for source, _ in slopes]
        relative = (len(slopes) + count + 8) * ROUNDING
        middles = np.array([to_float((low + high) / 2) for _, (low, high) in slopes])
        radii = np.array([to_float((high - low) / 2) for _, (low, high) in slopes])
        forms[value] = middles @ forms[sources]
        for (source, (low, high)), radius in zip(slopes, radii, strict=True):
            if low < high:
                unknown = next(unknowns)
                forms[value, unknown], ties[unknown] = radius * sizes[source], forms[source] / sizes[source]
        if own:
            forms[value, next(unknowns)] = to_float(own / unit) * (1 + relative)
        sizes[value] = np.abs(forms[value]).sum() * (1 + relative) + SMALLEST
        steepest = (np.abs(middles) + radii) * (1 + relative) + SMALLEST
        slack[value] = steepest @ (slack[sources] + relative * sizes[sources]) + SMALLEST
    return forms, slack, ties


class _Program:
    """The semidefinite program for the multipliers. Floats propose them, and whatever they miss is added."""

    def __init__(self, forms: Floats, ties: Floats) -> None:
        self.forms = forms
        self.ties = ties
        self.is_free = ~ties.any(axis=1)

    def bound(self) -> float:
        with suppress(np.linalg.LinAlgError):
            t = self._multipliers()
            matrix = self._matrix(t)
            root = np.linalg.cholesky(matrix)
            squared = (np.abs(rows).sum(axis=1) ** 2 for rows in (self.forms, root.T))
            size = 2 * t.sum() + sum(part.sum() for part in squared)
            missed = 2 * np.abs(matrix - root @ root.T).sum() + size * (len(t) + len(self.forms) + 8) * ROUNDING
            if t.min() > 0:
                return float(np.sqrt(t[self.is_free].sum() + missed + SMALLEST))
        return np.inf

    def _matrix(self, t: Floats) -> Floats:
        return np.asarray(np.diag(t) - self.ties.T * t @ self.ties - self.forms.T @ self.forms)

    def _multipliers(self) -> Floats:
        """Newton's method with a logarithmic barrier, from multipliers that make the matrix diagonally dominant."""
        count = len(self.ties)
        weights = np.abs(self.forms).sum(axis=1) @ np.abs(self.forms)
        t = np.linalg.solve(np.eye(count) - np.abs(self.ties.T), 2 * weights + weights.mean())
        gap = 1.0
        for _ in checked(range(MAX_NEWTON_STEPS)):
            prices = self.is_free * count / (gap * t[self.is_free].sum())
            inverse = np.linalg.inv(self._matrix(t))
            mixed = self.ties @ inverse
            tied = mixed @ self.ties.T
            gradient = prices - inverse.diagonal() + tied.diagonal()
            step = np.linalg.solve(inverse**2 - mixed**2 - mixed.T**2 + tied**2, gradient)
            cost = self._cost(t, prices)
            gain = gradient @ step
            trials = ((t - step / 2**k, cost - gain / 2 ** (k + 2)) for k in range(20))
            t = next((trial for trial, goal in trials if self._cost(trial, prices) <= goal), t)
            if gain < 4 and (gap := gap / 3) < 1 / 60:
                break
        return t

    def _cost(self, t: Floats, prices: Floats) -> float:
        with suppress(np.linalg.LinAlgError):
            return float(prices @ t - 2 * np.log(np.linalg.cholesky(self._matrix(t)).diagonal()).sum())
        return np.inf
