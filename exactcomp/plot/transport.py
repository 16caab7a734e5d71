"""Pictures of transport networks: their values and errors, and their sizes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from exactcomp.constructions.transport import Problem, TransportApproximation, paper_parameters
from exactcomp.constructions.transport.problem import require_problem
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import Number, count, rationals
from exactcomp.core.table import Floats
from exactcomp.plot.figures import Picture


def draw_transport(
    problem: Problem, network: TransportApproximation, *, points: int = 300, rng: np.random.Generator | int | None = 0
) -> Figure:
    """Draw a transport network's first output and its error at the last time, for three values of the parameters y.

    Parameters
    ----------
    problem : Problem
    network : TransportApproximation
        A network that was built for the problem.
    points : int
        The number of points on the line along x1 through the centre of the box.
    rng : numpy.random.Generator or int
        The source of the one random y.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If `problem` is not a `Problem`, or `points` is not a positive whole number.

    Examples
    --------
    >>> import exactcomp as ec
    >>> problem = ec.transport.Problem(field=["y1*Abs(x1)"])
    >>> network = ec.transport.characteristics(problem, 0.5)
    >>> len(ec.plot.draw_transport(problem, network, points=5).axes)
    2
    """
    figure = Picture(figsize=(10, 3.8), layout="constrained")
    values, errors = figure.subplots(1, 2)
    m = require_problem(problem).dimension
    d = problem.parameter_count
    points = count(points, "points", 1)
    choices = {"y = 1": np.ones(d), "y = −1": -np.ones(d), "random y": np.random.default_rng(rng).uniform(-1, 1, d)}
    low, high = map(float, problem.box[0])
    line = np.tile(np.array(problem.domain, dtype=np.float64).mean(axis=1), (points, 1))
    line[:, 0] = float(problem.horizon)
    line[:, 1] = np.linspace(low, high, points)
    if network.function == "solution":
        values.plot(line[:, 1], problem.initial.evaluate(line), color="0.7", label="t = 0, y = 0")
    for index, (label, y) in enumerate(choices.items() if d else [("network", np.ones(0))]):
        line[:, 1 + m :] = y
        found = network.composition.evaluate(line)
        expected = network.reference(problem, line)
        style = {"color": f"C{index}", "linestyle": ["-", "--", "-."][index]}
        values.plot(line[:, 1], found[:, 0], label=label, **style)
        errors.plot(line[:, 1], np.abs(found - expected).max(axis=1), linewidth=1, **style)
    if bound := float(network.error_bound):
        errors.axhline(bound, color="black", label="bound")
        errors.set(yscale="log", ylim=(bound / 10**4, bound * 3))
    name = "u" if network.function == "solution" else "z₁"
    values.set(xlabel="x₁", title=f"Network for {name} at t = {float(problem.horizon):g}")
    errors.set(xlabel="x₁", title="Error against SciPy")
    for axes in (values, errors):
        axes.locator_params(axis="x", nbins=5)
    figure.legend(frameon=False, loc="outside right center")
    return figure


def draw_sizes(problem: Problem, tolerances: Sequence[Number], networks: Sequence[TransportApproximation]) -> Figure:
    """Draw the sizes of networks for the characteristics against ε, beside Dahmen's and the rate of his Theorem 4.6.

    Parameters
    ----------
    problem : Problem
    tolerances : list of numbers
    networks : list of TransportApproximation
        The network that was built for each tolerance.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If the lists are empty or differ in length.

    Examples
    --------
    >>> import exactcomp as ec
    >>> problem = ec.transport.Problem(field=["y1*Abs(x1)"])
    >>> ec.plot.draw_sizes(problem, [0.5], [ec.transport.characteristics(problem, 0.5)]).axes[0].get_ylabel()
    'nonzero weights'
    """
    eps = np.array(rationals(tolerances, "tolerances"), dtype=np.float64)
    if not 0 < len(eps) == len(networks):
        raise InputError(f"there are {len(eps)} tolerance(s) and {len(networks)} network(s); expected one for each")
    figure = Picture(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    power = require_problem(problem).dimension + 1
    papers = [paper_parameters(problem, tolerance).weights for tolerance in tolerances]
    if all(papers):
        counted: Floats = np.array(papers, dtype=np.float64)
        ratio = np.exp(float(problem.constants().lipschitz * float(problem.horizon))) / eps
        rate = ratio**power * np.log2(ratio) ** 2
        axes.loglog(eps, rate * counted[0] / rate[0], ":", color="0.4", label=f"Theorem 4.6: $ε^{{-{power}}}\\log^2 ε$")
        axes.loglog(eps, counted, "s-", label="the paper's parameters, counted")
    axes.loglog(eps, [network.weights for network in networks], "o-", label="built, written out")
    axes.loglog(eps, [network.stored_weights for network in networks], "^-", label="built, stored")
    axes.set(xlabel="ε", ylabel="nonzero weights")
    axes.invert_xaxis()
    axes.legend(frameon=False)
    return figure
