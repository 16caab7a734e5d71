"""The same functions from SciPy's integrator, in floats and without any guarantee."""

import numpy as np
from numpy.typing import ArrayLike

from exactcomp.constructions.transport.problem import Problem, require_problem
from exactcomp.core.errors import InputError
from exactcomp.core.table import Floats


def sample(problem: Problem, count: int, rng: np.random.Generator | int | None = None) -> Floats:
    """Random points (t, x, y) of the domain. Every other one has the last time and y in a corner: errors peak there."""
    generator, m = np.random.default_rng(rng), require_problem(problem).dimension
    low, high = np.array(problem.domain, dtype=np.float64).T
    points = generator.uniform(low, high, (count, len(low)))
    points[::2, 0], points[::2, 1 + m :] = high[0], np.sign(points[::2, 1 + m :])
    return points


def reference_characteristics(problem: Problem, points: ArrayLike, tolerance: float = 1e-9) -> Floats:
    """z(t; x, y) for each row (t, x, y), as an array (n, m)."""
    return _trace(problem, _rows(problem, points), tolerance, backward=False)[:, :-1]


def reference_solution(problem: Problem, points: ArrayLike, tolerance: float = 1e-9) -> Floats:
    """u(t, x, y) for each row (t, x, y), as an array (n, 1)."""
    feet = _rows(problem, points)
    ends = _trace(problem, feet, tolerance, backward=True)
    feet[:, 1 : 1 + problem.dimension] = ends[:, :-1]
    return problem.initial.evaluate(feet) + ends[:, -1:]


def _rows(problem: Problem, points: ArrayLike) -> Floats:
    require_problem(problem).field.evaluate(points)  # checks them
    return np.array(points, dtype=np.float64).reshape(-1, len(problem.names))


def _trace(problem: Problem, points: Floats, tolerance: float, *, backward: bool) -> Floats:
    """The other end of each characteristic and, backward, the source's integral. All go as one system on [0, 1]."""
    from scipy.integrate import RK45

    m, ends, moving = problem.dimension, points[:, :1], points.copy()

    def rate(fraction: float, state: Floats) -> Floats:
        moving[:, :1] = ends * (1 - fraction if backward else fraction)
        moving[:, 1 : 1 + m] = state.reshape(-1, m + 1)[:, :m]
        velocity = problem.field.evaluate(moving)
        columns = [-velocity, problem.source.evaluate(moving)] if backward else [velocity, np.zeros_like(ends)]
        if not np.isfinite(change := ends * np.hstack(columns)).all():
            raise InputError("the field or the source is undefined along a characteristic")
        return np.asarray(change.ravel())

    tolerance = max(tolerance, 1e-13)  # SciPy warns below 100 times the machine epsilon
    start = np.hstack([points[:, 1 : 1 + m], np.zeros_like(ends)])
    solver = RK45(rate, 0, start.ravel(), 1, max_step=1 / 16, rtol=tolerance, atol=tolerance)
    while solver.status == "running":
        if failure := solver.step():
            raise InputError(f"the reference integrator failed: {failure}")
    return np.asarray(solver.y.reshape(-1, m + 1))
