"""The set on which a piecewise polynomial of one input has given signs. Every point counts."""

from collections.abc import Container, Iterator
from itertools import pairwise

import sympy
from flint import fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit import CircuitBuilder, program_of, variable
from exactcomp.core.balls import compare, enclosure, sign
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.constants import over, times
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ZERO, from_flint, rational, to_flint, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines import line
from exactcomp.engines.analytic.exponentials import ExponentialPolynomial, Oscillation, as_line
from exactcomp.engines.analytic.separation import Segment, closed_forms, separated
from exactcomp.intervals.tables import jumps_inside

# SymPy takes about a second to sort so many parts of a set.
MAX_COMPONENTS = 20_000

# The sign on an open interval or, if its ends are equal, at a point.
_Stretch = tuple[sympy.Expr, sympy.Expr, int | None]


def solution_set(program: Program, box: Box, signs: Container[int], budget: Budget) -> sympy.Set:
    """The points of the closed interval at which the one output has a value, and one of the signs."""
    components: list[list[_Stretch]] = []
    is_joined = False
    for stretch in _stretches(program, box, budget):
        if stretch[2] in signs and is_joined:
            components[-1][1] = stretch
        elif stretch[2] in signs:
            components.append([stretch, stretch])
        is_joined = stretch[2] in signs
        if len(components) > MAX_COMPONENTS:
            raise LimitError(f"the set has more than the limit of {MAX_COMPONENTS:,} points and intervals")
    points = [first[0] for first, last in components if first[0] == last[1]]
    parts = [
        sympy.Interval(first[0], last[1], first[0] != first[1], last[0] != last[1])
        for first, last in components
        if first[0] != last[1]
    ]
    parts += [sympy.FiniteSet(*points)] if points else []
    return sympy.Union(*parts, evaluate=False) if len(parts) > 1 else parts[0] if parts else sympy.EmptySet


def _stretches(program: Program, box: Box, budget: Budget) -> Iterator[_Stretch]:
    """Points and the open intervals between them, from left to right."""
    inner, outer = separated(program)
    circuit = CircuitBuilder(1).circuit_of(inner)
    jumping = [node for node in circuit.nodes if node.kind == "table" and not node.function.is_continuous]
    # A value that differs from both limits lies where the argument of a table meets a jump, so those are listed too.
    listed = circuit.with_outputs([*circuit.outputs, *(node.arguments[0] for node in jumping), variable(0)])
    pieces = line.pieces(program_of(listed), box, budget)
    for ends in checked(pieces.limits.big().transpose(2, 0, 1), 16):
        *lines, (left, right) = ends
        cuts = {left, right}
        for node, (start, end) in zip(jumping, lines[outer.input_size :], strict=True):
            knots = jumps_inside(node.function, (min(start, end), max(start, end)), budget.max_pieces)
            cuts.update(left + (right - left) * (knot - start) / (end - start) for knot in knots if start != end)
        segment: Segment = [(start, end - start) for start, end in lines[: outer.input_size]]
        (function,) = closed_forms(outer, segment)
        for low, high in pairwise(sorted(cuts)):
            if jumping or low == box[0][0]:
                yield _at_point(program, low)
            else:
                yield to_sympy(low), to_sympy(low), _sign_at(function, ZERO)
            yield from _between(function, (left, right), (low, high))
    yield _at_point(program, box[0][1])


def _at_point(program: Program, x: mpq) -> _Stretch:
    (value,) = run_exact(program, [x])
    return to_sympy(x), to_sympy(x), None if value is sympy.nan else sign(value)


def _sign_at(function: ExponentialPolynomial | None, t: mpq) -> int:
    terms = _polynomial_terms(function)
    return sign(sympy.Add(*(times(c, to_sympy(from_flint(p(to_flint(t))))) for c, p in terms), evaluate=False))


def _polynomial_terms(function: ExponentialPolynomial | None) -> list[tuple[sympy.Expr, fmpq_poly]]:
    if function is None or not all(oscillation.is_constant for oscillation in function):
        raise NotExactError("the function is no piecewise polynomial; ec.implant gives one close to it that is")
    return [(oscillation.amplitude, polynomial) for oscillation, polynomial in function.items()]


def _between(
    function: ExponentialPolynomial | None, piece: tuple[mpq, mpq], part: tuple[mpq, mpq]
) -> Iterator[_Stretch]:
    """The stretches of an open part of a piece, on which the function of t is given."""
    left, right = piece
    low, high = map(to_sympy, part)
    roots = [root for root in _roots(function, left, right) if compare(low, root) < 0 < compare(high, root)]
    for start, end in pairwise([low, *roots, high]):
        if start is not low:
            yield start, start, 0
        yield start, end, _sign_at(function, (_rational_between(start, end) - left) / (right - left))


def _roots(function: ExponentialPolynomial | None, left: mpq, right: mpq) -> list[sympy.Expr]:
    """In order, the distinct real x at which the function of t = (x − left)/(right − left) is 0, if they are few."""
    to_parameter = fmpq_poly([to_flint(-left), 1]) / to_flint(right - left)
    terms = [(constant, polynomial(to_parameter)) for constant, polynomial in _polynomial_terms(function)]
    if line := as_line({Oscillation(constant): polynomial for constant, polynomial in terms}):
        return [over(times(sympy.S.NegativeOne, line[1]), line[0])] if sign(line[0]) else []
    if len(terms) > 1:
        raise NotExactError("the function has a curved piece with irrational coefficients; expected rational ones")
    coefficients = [int(coefficient) for coefficient in terms[0][1].numer().coeffs()]
    return list(dict.fromkeys(sympy.Poly(coefficients[::-1], sympy.Symbol("x")).real_roots()))


def _rational_between(low: sympy.Expr, high: sympy.Expr) -> mpq:
    if low.is_Rational and high.is_Rational:
        return (rational(low) + rational(high)) / 2
    for bits in (64, 512, 8192):
        if (above := enclosure(low, bits)[1]) < (below := enclosure(high, bits)[0]):
            return (above + below) / 2
    raise NotExactError("two zeros of the function are too close to tell apart")
