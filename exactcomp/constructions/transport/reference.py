"""The same functions from SciPy's integrator, in floats and without any guarantee."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from exactcomp.constructions.implants.builder import network_circuit
from exactcomp.constructions.transport.periods import periods
from exactcomp.constructions.transport.problem import Problem, require_problem
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import count as whole_number
from exactcomp.core.table import Floats

# The data may jump at the ends of a period, so they are read this fraction of it farther inside.
MARGIN = 1e-12


def sample(problem: Problem, count: int, rng: np.random.Generator | int | None = None) -> Floats:
    """Random points (t, x, y) of the domain.

    Every other one has the last time and y in a corner, where errors peak.

    Parameters
    ----------
    problem : Problem
    count : int
    rng : numpy.random.Generator or int, optional
        The generator, or its seed.

    Returns
    -------
    array of shape (count, 1 + m + d)

    Raises
    ------
    InputError
        If `count` is negative or not whole.

    Examples
    --------
    >>> sample(Problem(field=["y1"]), 5, rng=0).shape
    (5, 3)
    """
    generator = np.random.default_rng(rng)
    m = require_problem(problem).dimension
    low, high = np.array(problem.domain, dtype=np.float64).T
    points = generator.uniform(low, high, (whole_number(count, "count"), len(low)))
    points[::2, 0] = high[0]
    points[::2, 1 + m :] = np.sign(points[::2, 1 + m :])
    return points


def reference_characteristics(problem: Problem, points: ArrayLike, tolerance: float = 1e-9) -> Floats:
    """z(t; x, y) by SciPy's RK45, in floats and without any guarantee.

    Parameters
    ----------
    problem : Problem
    points : array of shape (n, 1 + m + d)
        The rows (t, x, y).
    tolerance : float
        The relative and absolute tolerance of the integrator.

    Returns
    -------
    array of shape (n, m)

    Raises
    ------
    InputError
        If the data are undefined along a characteristic, or the integrator fails.

    Examples
    --------
    >>> reference_characteristics(Problem(field=["x1"]), [[1, 1]]).round(4).tolist()
    [[2.7183]]
    """
    return _trace(problem, _rows(problem, points), tolerance, backward=False)[:, :-1]


def reference_solution(problem: Problem, points: ArrayLike, tolerance: float = 1e-9) -> Floats:
    """u(t, x, y) by SciPy's RK45, in floats and without any guarantee.

    Parameters
    ----------
    problem : Problem
    points : array of shape (n, 1 + m + d)
        The rows (t, x, y).
    tolerance : float
        The relative and absolute tolerance of the integrator.

    Returns
    -------
    array of shape (n, 1)

    Raises
    ------
    InputError
        If the data are undefined along a characteristic, or the integrator fails.

    Examples
    --------
    >>> reference_solution(Problem(field=["x1"], initial="x1"), [[1, 1]]).round(4).tolist()
    [[0.3679]]
    """
    feet = _rows(problem, points)
    ends = _trace(problem, feet, tolerance, backward=True)
    feet[:, 1 : 1 + problem.dimension] = ends[:, :-1]
    return problem.initial.evaluate(feet) + ends[:, -1:]


def _rows(problem: Problem, points: ArrayLike) -> Floats:
    require_problem(problem).field.evaluate(points)  # checks them
    return np.array(points, dtype=np.float64).reshape(-1, len(problem.names))


def _trace(problem: Problem, points: Floats, tolerance: float, *, backward: bool) -> Floats:
    """The other end of each characteristic and, backward, the source's integral. It starts anew at each jump in t."""
    data = (problem.field, problem.source) if backward else (problem.field,)
    cuts = {
        time
        for datum in data
        for span, _ in periods(network_circuit(datum.program), problem.domain[0])
        for time in span
    }
    # Times beyond the horizon belong to the first or the last period.
    spans = list(pairwise([-np.inf, *map(float, sorted(cuts)[1:-1]), np.inf]))
    state = np.hstack([points[:, 1 : 1 + problem.dimension], np.zeros((len(points), 1))])
    for span in reversed(spans) if backward else spans:
        start = max(span[0], 0)
        ends = np.clip(points[:, :1], *span)
        state = _integrate_period(problem, points, state, start, ends - start, tolerance, backward=backward)
    return state


def _integrate_period(
    problem: Problem, points: Floats, start: Floats, first: float, lengths: Floats, tolerance: float, *, backward: bool
) -> Floats:
    """The states after the times from `first` to `first + lengths`. All points form one ODE system on [0, 1]."""
    from scipy.integrate import RK45

    m = problem.dimension
    moving = points.copy()

    def rate(fraction: float, state: Floats) -> Floats:
        moving[:, :1] = first + lengths * np.clip(1 - fraction if backward else fraction, MARGIN, 1 - MARGIN)
        moving[:, 1 : 1 + m] = state.reshape(-1, m + 1)[:, :m]
        velocity = problem.field.evaluate(moving)
        columns = [-velocity, problem.source.evaluate(moving)] if backward else [velocity, np.zeros_like(lengths)]
        if not np.isfinite(change := lengths * np.hstack(columns)).all():
            raise InputError("the field or the source is undefined along a characteristic")
        return np.asarray(change.ravel())

    tolerance = max(tolerance, 1e-13)  # SciPy warns below 100 times the machine epsilon
    solver = RK45(rate, 0, start.ravel(), 1, max_step=1 / 16, rtol=tolerance, atol=tolerance)
    while solver.status == "running":
        if failure := solver.step():
            raise InputError(f"the reference integrator failed: {failure}")
    return np.asarray(solver.y.reshape(-1, m + 1))
