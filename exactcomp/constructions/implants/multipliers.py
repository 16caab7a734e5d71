"""A bound on the error of a network from the slopes of its operations, by the S-procedure of robust control.

An operation passes an error e on as m·e + η, where m is the middle of its slopes and |η| ≤ r·|e| for their radius r.
So each error is a linear form in unknowns ξ ∈ [−1, 1]: a free one for each implant's own error, and one for each η,
which earlier ones constrain by |ξₖ| ≤ |bₖ·ξ|. If diag(t) − Σ tₖbₖbₖᵀ − ccᵀ is positive semidefinite for multipliers
t > 0, the square of the error c·ξ is at most the sum of those of the free unknowns.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.tolerances import LocalError
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.intervals.floats import ROUNDING, SMALLEST

# The linear forms are dense; this many floats are 128 MB.
MAX_FLOATS = 2**24
# The search for multipliers is cubic in the unknowns; this many take a few seconds.
MAX_UNKNOWNS = 600
# Any feasible multipliers give a bound, so the search may stop early.
MAX_NEWTON_STEPS = 60


def bound_by_multipliers(local_errors: Sequence[LocalError], outputs: Sequence[int], unit: mpq) -> float:
    """A bound on the errors of the outputs, as a multiple of the unit; it is not finite if none is found."""
    count = sum(bool(own) + sum(low < high for _, (low, high) in slopes) for _, own, slopes in local_errors)
    if count * max(count, len(local_errors)) > MAX_FLOATS:
        return np.inf
    with np.errstate(all="ignore"):
        forms, slack, constraints = _linear_forms(local_errors, count, unit)
        forms = forms[list(outputs)]
        slack = slack[list(outputs)]
        bound = np.abs(forms).sum(axis=1).max()
        if count <= MAX_UNKNOWNS:
            # Outputs that are taken together get a bound on the Euclidean norm of their errors.
            groups = list(forms[:, None]) if len(forms) * count**3 <= MAX_UNKNOWNS**3 else [forms]
            bound = np.fmin(bound, np.max([_SemidefiniteProgram(group, constraints).bound() for group in groups]))
        return float((bound + slack.max()) * (1 + (count + 8) * ROUNDING))


def _linear_forms(local_errors: Sequence[LocalError], count: int, unit: mpq) -> tuple[Floats, Floats, Floats]:
    """For each node its form, and the most by which rounding lets its error differ from that; and the rows bₖ."""
    forms = np.zeros((len(local_errors), count))
    constraints = np.zeros((count, count))
    unknowns = iter(range(count))
    sizes, slack = np.zeros((2, len(local_errors)))
    for number, (_, own, slopes) in checked(enumerate(local_errors), 16):
        sources = [source for source, _ in slopes]
        relative = (len(slopes) + count + 8) * ROUNDING
        middles = np.array([to_float((low + high) / 2) for _, (low, high) in slopes])
        radii = np.array([to_float((high - low) / 2) for _, (low, high) in slopes])
        forms[number] = middles @ forms[sources]
        for (source, (low, high)), radius in zip(slopes, radii, strict=True):
            if low < high:
                unknown = next(unknowns)
                forms[number, unknown] = radius * sizes[source]
                constraints[unknown] = forms[source] / sizes[source]
        if own:
            forms[number, next(unknowns)] = to_float(own / unit) * (1 + relative)
        sizes[number] = np.abs(forms[number]).sum() * (1 + relative) + SMALLEST
        steepest = (np.abs(middles) + radii) * (1 + relative) + SMALLEST
        slack[number] = steepest @ (slack[sources] + relative * sizes[sources]) + SMALLEST
    return forms, slack, constraints


class _SemidefiniteProgram:
    """The search for the multipliers t, in floats."""

    def __init__(self, forms: Floats, constraints: Floats) -> None:
        self.forms = forms
        self.constraints = constraints
        self.is_free = ~constraints.any(axis=1)

    def bound(self) -> float:
        """A Cholesky factorization certifies the multipliers. Its residual and all rounding are added to the bound."""
        with suppress(np.linalg.LinAlgError):
            t = self._multipliers()
            matrix = self._matrix(t)
            root = np.linalg.cholesky(matrix)
            squared = (np.abs(rows).sum(axis=1) ** 2 for rows in (self.forms, root.T))
            size = 2 * t.sum() + sum(part.sum() for part in squared)
            residual = 2 * np.abs(matrix - root @ root.T).sum() + size * (len(t) + len(self.forms) + 8) * ROUNDING
            if t.min() > 0:
                return float(np.sqrt(t[self.is_free].sum() + residual + SMALLEST))
        return np.inf

    def _matrix(self, t: Floats) -> Floats:
        return np.asarray(np.diag(t) - self.constraints.T * t @ self.constraints - self.forms.T @ self.forms)

    def _multipliers(self) -> Floats:
        """Newton's method with a logarithmic barrier, from multipliers that make the matrix diagonally dominant."""
        count = len(self.constraints)
        weights = np.abs(self.forms).sum(axis=1) @ np.abs(self.forms)
        t = np.linalg.solve(np.eye(count) - np.abs(self.constraints.T), 2 * weights + weights.mean())
        gap = 1.0
        for _ in checked(range(MAX_NEWTON_STEPS)):
            objective = self.is_free * count / (gap * t[self.is_free].sum())
            inverse = np.linalg.inv(self._matrix(t))
            mixed = self.constraints @ inverse
            quadratic = mixed @ self.constraints.T
            gradient = objective - inverse.diagonal() + quadratic.diagonal()
            step = np.linalg.solve(inverse**2 - mixed**2 - mixed.T**2 + quadratic**2, gradient)
            cost = self._cost(t, objective)
            gain = gradient @ step
            # Backtracking line search with the Armijo condition. Near the central path the barrier is weakened.
            trials = ((t - step / 2**k, cost - gain / 2 ** (k + 2)) for k in range(20))
            t = next((trial for trial, goal in trials if self._cost(trial, objective) <= goal), t)
            if gain < 4 and (gap := gap / 3) < 1 / 60:
                break
        return t

    def _cost(self, t: Floats, objective: Floats) -> float:
        """The objective plus the barrier, which is infinite where NumPy finds the matrix not positive definite."""
        with suppress(np.linalg.LinAlgError):
            return float(objective @ t - 2 * np.log(np.linalg.cholesky(self._matrix(t)).diagonal()).sum())
        return np.inf
