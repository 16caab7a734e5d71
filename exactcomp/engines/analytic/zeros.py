"""The set on which a piecewise polynomial of one input has given signs. Every point counts.

The pieces are listed, and each is cut at its real roots. That divides the interval into *stretches*, single points and
open intervals, each with one sign. Adjacent stretches with a wanted sign are joined.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import gmpy2
import sympy
from flint import fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit import CircuitBuilder, Node, program_of, variable
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.balls import compare, enclosure, sign
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.constants import over, times
from exactcomp.core.domain import Domain
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ONE, ZERO, from_flint, rational, to_flint, to_sympy
from exactcomp.core.program import Builder, Lookup, Program
from exactcomp.core.table import ABS
from exactcomp.engines import line
from exactcomp.engines.analytic.exponentials import ExponentialPolynomial, Oscillation, as_line
from exactcomp.engines.analytic.separation import Segment, closed_forms, inner_and_outer
from exactcomp.engines.line.unbounded import known_tails
from exactcomp.intervals.tables import jumps_inside

# SymPy takes about a second to sort so many parts of a set.
MAX_COMPONENTS = 20_000
# A shallower function is listed sooner than its extrema are found.
DEEP_STEPS = 12
_NO_POLYNOMIAL = "the function is no piecewise polynomial; ec.implant gives one close to it that is"

# The ends of an open interval, which are equal for a point, and the function's sign there: None if it has no value.
_Stretch = tuple[sympy.Expr, sympy.Expr, int | None]


def solution_set(program: Program, domain: Domain, signs: Container[int], budget: Budget) -> sympy.Set:
    """The points of an interval at which the one output has a value, and one of the signs."""
    # Even where it cancels, a root or a quotient may leave single points without a value.
    if any(node.kind == "smooth" and node.function.is_partial for node in _varying_nodes(program)):
        raise NotExactError(_NO_POLYNOMIAL)
    # The first and the last stretch of each connected component.
    components: list[list[_Stretch]] = []
    is_joined = False
    for stretch in _on_domain(program, domain, signs, budget):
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


def _varying_nodes(program: Program) -> Iterator[Node]:
    """The nodes that depend on the input, whether or not an output needs them."""
    varying = {0}
    nodes = CircuitBuilder(1).circuit_of(program).nodes if program.has_smooth_steps else ()
    for index, node in checked(enumerate(nodes), 64):
        if not varying.isdisjoint(node.sources):
            varying.add(index)
            yield node


def _on_domain(program: Program, domain: Domain, signs: Container[int], budget: Budget) -> Iterator[_Stretch]:
    """The stretches of an interval that may be open, unbounded, a point or empty."""
    if not all(constraint.terms for constraint in domain.constraints):
        return
    ((low, high),) = domain.box
    window = ((low, high),) if domain.kind != "unbounded" else _window(program, domain.box)
    if low == high:
        stretches: Iterable[_Stretch] = [_at_point(program, low)]
    elif _avoids(program, window, signs, budget):
        return
    else:
        stretches = _stretches(program, window, budget)
    # Where the window cuts the domain short, its end stands for ±∞. An open end is left out.
    ends = list(zip(window[0], (low, high), strict=True))
    far_ends = {to_sympy(near): sympy.oo * end for near, end in ends if near != end}
    left_out = {to_sympy(end) for near, end in ends if near == end and (end,) not in domain}
    for start, end, side in stretches:
        if start != end:
            yield far_ends.get(start, start), far_ends.get(end, end), side
        elif start not in far_ends and start not in left_out:
            yield start, end, side


def _window(program: Program, box: Box) -> Box:
    """A bounded interval that reaches beyond the last change of sign."""
    builder = Builder(1)
    signs = builder.add(Lookup(ABS, builder.inline(program, builder.inputs)))
    return known_tails(builder.finish([*signs, *builder.holes]), box).window


def _avoids(program: Program, box: Box, signs: Container[int], budget: Budget) -> bool:
    """Whether the extrema show that there is no solution, which settles that for a function of very many pieces."""
    if not program.is_plain or len(program.steps) < DEEP_STEPS:
        return False
    negated = program.then(AffineMap.from_rows(1, [{0: -ONE}], [ZERO]))
    high, low = (line.maximum(signed, box, budget) for signed in (program, negated))
    return (
        high is not None
        and low is not None
        and not any(side in signs for side in range(-sign(low.upper), sign(high.upper) + 1))
    )


def _stretches(program: Program, box: Box, budget: Budget) -> Iterator[_Stretch]:
    """Points and the open intervals between them, from left to right."""
    inner, outer = inner_and_outer(_with_holes(program))
    circuit = CircuitBuilder(1).circuit_of(inner)
    jumping = [node for node in circuit.nodes if node.kind == "table" and not node.function.is_continuous]
    # A value that differs from both limits lies where the argument of a table meets a jump, so those are listed too.
    listed = circuit.with_outputs([*circuit.outputs, *(node.arguments[0] for node in jumping), variable(0)])
    pieces = line.pieces(program_of(listed), box, budget)
    is_linear = not (jumping or program.holes) and len(outer.nodes) == outer.input_size
    for ends in checked(pieces.limits.big().transpose(2, 0, 1), 16):
        *lines, (left, right) = ends
        if is_linear:
            first, last = map(outer.outputs[0].at, zip(*lines, strict=True))
            yield from _on_line((left, right), (first, last))
            continue
        cuts = {left, right}
        for node, (start, end) in zip(jumping, lines[outer.input_size :], strict=True):
            knots = jumps_inside(node.function, (min(start, end), max(start, end)), budget.max_pieces)
            cuts.update(left + (right - left) * (knot - start) / (end - start) for knot in knots if start != end)
        segment: Segment = [(start, end - start) for start, end in lines[: outer.input_size]]
        function, *holes = closed_forms(outer, segment)
        for low, high in pairwise(sorted(cuts)):
            if jumping or low == box[0][0]:
                yield _at_point(program, low)
            else:
                yield to_sympy(low), to_sympy(low), _sign_at(function, ZERO)
            if any(map(_polynomial_terms, holes)):
                yield to_sympy(low), to_sympy(high), None
            else:
                yield from _between(function, (left, right), (low, high))
    yield _at_point(program, box[0][1])


def _on_line(piece: tuple[mpq, mpq], values: tuple[mpq, mpq]) -> Iterator[_Stretch]:
    """The stretches of a piece without its right end, for a continuous function that is affine on it."""
    left, right = piece
    first, last = values
    start = to_sympy(left)
    yield start, start, gmpy2.sign(first)
    if first * last < 0:
        root = to_sympy(left + (right - left) * first / (first - last))
        yield start, root, gmpy2.sign(first)
        yield root, root, 0
        yield root, to_sympy(right), gmpy2.sign(last)
    else:
        yield start, to_sympy(right), gmpy2.sign(first + last)


def _with_holes(program: Program) -> Program:
    """The program with its *holes* as further outputs: values that are positive where a Piecewise has no branch."""
    return replace(program, outputs=[*program.outputs, *program.holes], holes=())


def _at_point(program: Program, x: mpq) -> _Stretch:
    value, *holes = run_exact(_with_holes(program), [x])
    return to_sympy(x), to_sympy(x), None if value is sympy.nan or any(holes) else sign(value)


def _sign_at(function: ExponentialPolynomial | None, t: mpq) -> int:
    terms = _polynomial_terms(function)
    return sign(sympy.Add(*(times(c, to_sympy(from_flint(p(to_flint(t))))) for c, p in terms), evaluate=False))


def _polynomial_terms(function: ExponentialPolynomial | None) -> list[tuple[sympy.Expr, fmpq_poly]]:
    if function is None or not all(oscillation.is_constant for oscillation in function):
        raise NotExactError(_NO_POLYNOMIAL)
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
