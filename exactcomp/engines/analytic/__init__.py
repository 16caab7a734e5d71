"""Functions of one input that are analytic between breakpoints: their integrals and their zeros.

Such a function is an *outer* circuit of products and smooth functions, applied to some piecewise-linear *variables*
(`separation`). The engine for one input gives the segments that the variables trace, and the mass of each. On a segment
the outer circuit is a function of one parameter t in [0, 1]. If it is an exponential polynomial, its integral has a
closed form (`exponentials`). Otherwise FLINT integrates it with a rigorous error bound (`quadrature`).
"""

from collections.abc import Sequence

import sympy
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.constants import plus, times
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.numbers import to_sympy
from exactcomp.core.program import Program
from exactcomp.engines.analytic.exponentials import mean_terms, product
from exactcomp.engines.analytic.quadrature import integral_bounds
from exactcomp.engines.analytic.separation import Segment, closed_forms, separated
from exactcomp.engines.analytic.zeros import solution_set
from exactcomp.engines.enclosure import refuse_undefined
from exactcomp.engines.line.outcome import required
from exactcomp.engines.line.polynomials import pushforward_of
from exactcomp.engines.line.simplifier import simplified

__all__ = ["smooth_integrals", "solution_set"]

# A closed form has a few terms for each segment. Past this many it is slow to build and of no use to read.
MAX_CLOSED_FORM_SEGMENTS = 5000


def smooth_integrals(
    program: Program, box: Box, sums: Sequence[Sequence[tuple[int, int | None]]], budget: Budget
) -> list[sympy.Expr | Bounds]:
    """For each list of pairs of outputs, the integral of the sum of their products; None stands for 1."""
    refuse_undefined(program, box, budget)
    inner, outer = separated(program)
    masses, ends = required(pushforward_of(required(simplified(inner)), box[0], budget))
    exact: list[list[sympy.Expr]] = [[] for _ in sums]
    remaining: list[list[tuple[mpq, Segment]]] = [[] for _ in sums]
    for mass, variables in checked(zip(masses.tolist(), ends.big().transpose(2, 0, 1), strict=True)):
        segment = [(start, end - start) for start, end in variables]
        outputs = closed_forms(outer, segment) if len(masses) <= MAX_CLOSED_FORM_SEGMENTS else None
        for pairs, terms, others in zip(sums, exact, remaining, strict=True):
            factors = [] if outputs is None else [[outputs[k] for k in pair if k is not None] for pair in pairs]
            known = [[factor for factor in pair if factor is not None] for pair in factors]
            if outputs is None or known != factors:
                others.append((mass, segment))
                continue
            for first, *second in known:
                integrand = product(first, *second) if second else first
                terms += (times(to_sympy(mass), term) for term in mean_terms(integrand))
    return [
        integral_bounds(outer, pairs, others, plus(*terms), budget) if others else in_printable_form(plus(*terms))
        for pairs, terms, others in zip(sums, exact, remaining, strict=True)
    ]
