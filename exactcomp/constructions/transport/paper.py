"""The sizes that the proof of Dahmen's Theorem 4.6 chooses for the characteristics."""

import math
from dataclasses import dataclass

import sympy
from gmpy2 import mpq

from exactcomp.constructions.implants import positive
from exactcomp.constructions.implants.rounding import ceiling
from exactcomp.constructions.transport.problem import Problem, require_problem
from exactcomp.core.balls import enclosure, floor
from exactcomp.core.components import components_of
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.numbers import Number, rational, to_sympy

MAX_STEPS = 10_000


@dataclass(frozen=True)
class PaperParameters:
    """The sizes in the proof of Theorem 4.6, as `paper_parameters` returns them.

    Attributes
    ----------
    steps, sweeps, cells : int
        K time steps, each of μ Picard iterations over q cells.
    tolerance : sympy.Expr
        The error τ that is allowed in one iteration.
    weights : int or None
        The weights of the implants alone; None unless the field is affine in y.

    Examples
    --------
    >>> paper_parameters(Problem(field=["y1"]), "1/10").steps
    2
    """

    steps: int
    sweeps: int
    cells: int
    tolerance: sympy.Expr
    weights: int | None


def paper_parameters(problem: Problem, eps: Number) -> PaperParameters:
    """The parameters of (6.6), (6.12), (6.61) and (6.97) for a total error of eps. Nothing is built.

    Each coefficient is counted as a uniform grid that is fine enough for any function with its Lipschitz constant,
    once for each cell and sweep. That is smaller than the network of Proposition 2.2 by a logarithm.

    Parameters
    ----------
    problem : Problem
    eps : positive number

    Returns
    -------
    PaperParameters

    Raises
    ------
    InputError
        If the field is not shown to be Lipschitz.
    LimitError
        If it takes more than 10,000 steps.

    Examples
    --------
    >>> paper_parameters(Problem(field=["y1*Max(-1, Min(1, x1))"]), "1/10").cells
    188
    """
    constants = require_problem(problem).constants()
    half = positive(eps, "eps") / 2
    if constants.lipschitz is sympy.oo:
        raise InputError("cannot show that field is Lipschitz; the paper's parameters expect that")
    steps = max(1, ceiling(2 * rational(constants.lipschitz) * problem.horizon))
    if steps > MAX_STEPS:
        raise LimitError(f"the paper takes {sympy.N(steps, 2)} macro steps here; the limit is {MAX_STEPS:,}")
    length = problem.horizon / steps
    root = sympy.exp(sympy.S.Half)
    tolerance = to_sympy(half) * (1 - 1 / root) / root**steps
    close = enclosure(tolerance)[0]
    sweeps = max(1, (-floor(-1 / (2 * tolerance * root)) - 1).bit_length())
    cells = max(1, -floor(-2 * constants.speed * to_sympy(length) / tolerance))
    weights = steps * sweeps * cells * _implant_weights(problem, close / (2 * length)) if problem.is_affine else None
    return PaperParameters(steps, sweeps, cells, tolerance, weights)


def _implant_weights(problem: Problem, error: mpq) -> int:
    """The weights of all the coefficients at one time. On a grid of spacing H they err by λHm/(m + 1) together."""
    m = problem.dimension
    constants = problem.constants()
    density = rational(constants.space_lipschitz) * m / (m + 1) / error
    nodes = math.prod(ceiling(rational(high - low) * density) + 1 for low, high in constants.region)
    terms = sum(max(1, sum(index > m for index in part.variables)) for part in components_of(problem.field.dag))
    return terms * nodes * (3 if m == 1 else 4 * m + 4)
