"""Functions of one input that are analytic between breakpoints: their integrals and their zeros.

Such a function is an *outer* circuit of products and smooth functions, applied to some piecewise-linear *variables*
(`separation`). The engine for one input gives the segments that the variables trace, and the *mass* of each: the length
of all the pieces that trace it. On a segment the outer circuit is a function of t in [0, 1], and the integral is the
sum of its means times the masses. An exponential polynomial has a mean in closed form (`exponentials`), and FLINT
bounds any other rigorously (`quadrature`). For a polynomial, its real roots give the level sets (`zeros`).
"""

from collections.abc import Sequence
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.circuit import CircuitBuilder, program_of, variable
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.constants import plus, times
from exactcomp.core.domain import Domain
from exactcomp.core.errors import DivergenceError
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.numbers import to_sympy
from exactcomp.core.program import Pair, Program
from exactcomp.engines.analytic.exponentials import mean_terms, product
from exactcomp.engines.analytic.quadrature import integral_bounds
from exactcomp.engines.analytic.separation import Segment, closed_forms, inner_and_outer, piecewise_linear_nodes
from exactcomp.engines.enclosure import refuse_undefined
from exactcomp.engines.line.moments import integrate_pairs
from exactcomp.engines.line.outcome import failed_for, required
from exactcomp.engines.line.polynomials import pushforward_of
from exactcomp.engines.line.simplifier import simplified
from exactcomp.engines.line.stable_units import answer
from exactcomp.engines.line.unbounded import infinity_of, tails_of

# A closed form has a few terms for each segment. Past this many it is slow to build and of no use to read.
MAX_CLOSED_FORM_SEGMENTS = 5000


def is_beyond_rationals(program: Program, domain: Box | Domain, budget: Budget) -> bool:
    """Whether the function has a smooth node, or a table of a curved function. Else its integrals are rational."""
    circuit = CircuitBuilder(1).circuit_of(program, program.needed_values())
    if any(circuit.nodes[index].kind == "smooth" for index in circuit.needed):
        return True
    linear = piecewise_linear_nodes(circuit)
    tables = [index for index in circuit.needed if index not in linear and circuit.nodes[index].kind == "table"]
    if not tables:
        return False
    # Only a walk can tell whether both sides of a product vary on one piece.
    window = tails_of(program, domain.box).window if isinstance(domain, Domain) else domain
    before_tables = program_of(circuit.subcircuit([0], list(map(variable, tables))))
    pairs = [(output, None) for output in range(len(tables))]
    walked = answer(lambda walk: integrate_pairs(walk, pairs), required(simplified(before_tables)), window[0], budget)
    return failed_for("nonlinear", walked)


def smooth_integrals(
    program: Program, domain: Box | Domain, sums: Sequence[Sequence[Pair]], budget: Budget
) -> list[Any]:
    """For each list of pairs of outputs, the integral of the sum of their products; None stands for 1."""
    if not isinstance(domain, Domain):
        return _on_interval(program, domain, sums, budget)
    tails = tails_of(program, domain.box)
    infinities = [{infinity_of(tails, pair) for pair in pairs} - {0} for pairs in sums]
    if any(len(signs) > 1 for signs in infinities):
        raise DivergenceError
    totals = _on_interval(program, tails.window, sums, budget)
    return [sympy.oo * signs.pop() if signs else total for signs, total in zip(infinities, totals, strict=True)]


def _on_interval(
    program: Program, box: Box, sums: Sequence[Sequence[Pair]], budget: Budget
) -> list[sympy.Expr | Bounds]:
    refuse_undefined(program, box, budget)
    inner, outer = inner_and_outer(program)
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
