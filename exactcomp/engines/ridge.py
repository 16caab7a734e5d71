"""Ridge functions F(x) = f(a·x), which go to the engine for one input, however many inputs they have.

The domain is convex, so a·x ranges over an interval. The *profile* is f on that interval, and has the extrema, slopes
and pieces of F. For x uniform on a box, a·x is a sum of independent uniform variables, so its density is a box spline:
a piecewise polynomial with a knot at the image of each corner.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from math import factorial, inf, prod
from typing import Any

import sympy
from flint import fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.circuit.ridges import ridge_direction
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.domain import Domain
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, rational, scaled, square_root, to_flint, to_sympy
from exactcomp.core.program import Affine, Builder, Pair, Program, outputs_in
from exactcomp.engines import Answer, polytopes
from exactcomp.engines.cells.optima import off_unused_kinks
from exactcomp.engines.cells.points import scattered_points
from exactcomp.engines.cells.polyhedra import closure_of
from exactcomp.engines.line.higher_moments import Density, integrate_polynomials
from exactcomp.engines.line.outcome import required
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.simplifier import simplified
from exactcomp.engines.line.stable_units import answer as walk_for

UNIT: Box = ((ZERO, ONE),)
# What a knot of the density counts toward the budget: this, or five for each input if that is more.
KNOT_COST = 250


class Profile(ABC):
    """A ridge function along the line `start` + t·`step`, as a `program` of t. The level t is a multiple of a·x."""

    interval: Box | Domain
    gradient: Sequence[mpq]

    def __init__(self, program: Program, start: Sequence[mpq], step: Sequence[mpq]) -> None:
        builder = Builder(1)
        line = AffineMap.from_rows(1, [{0: change} for change in step], start)
        self.program = builder.finish(builder.inline(program, builder.add(Affine(line, builder.inputs))))

    @abstractmethod
    def point(self, t: Any, *, is_generic: bool = False) -> tuple[Any, ...]:
        """A point of the domain on this level. One that `is_generic` avoids the diagonal, where kinks tend to lie."""


class _OnBox(Profile):
    """On the diagonal from the corner where a·x is least, at t = 0, to that where it is greatest, at t = 1.

    `widths` are the ranges of the summands of t.
    """

    interval = UNIT

    def __init__(self, program: Program, direction: AffineForm, box: Box) -> None:
        weights = dict(direction.terms())
        spans = [abs(weight) * (box[index][1] - box[index][0]) for index, weight in weights.items()]
        total = sum(spans)
        self.inputs = direction.nodes
        self.gradient = [weight / total for weight in weights.values()]
        self.widths = [span / total for span in spans]
        self.ends = [ends[::-1] if weights.get(index, ZERO) < 0 else ends for index, ends in enumerate(box)]
        super().__init__(program, [start for start, _ in self.ends], [end - start for start, end in self.ends])

    def point(self, t: Any, *, is_generic: bool = False) -> tuple[Any, ...]:
        if isinstance(t, sympy.Expr) and not t.is_Rational:
            return tuple(to_sympy(start) + t * to_sympy(end - start) for start, end in self.ends)
        level = rational(t)
        shares = [level] * len(self.ends)
        if is_generic:
            shifts = next(scattered_points(UNIT * len(self.ends)))
            mean = sum(width * shifts[index] for index, width in zip(self.inputs, self.widths, strict=True))
            shares = [level + min(level, 1 - level) * (shift - mean) for shift in shifts]
        return tuple(start + share * (end - start) for share, (start, end) in zip(shares, self.ends, strict=True))


class _OnPolyhedron(Profile):
    """On the axis of the first input that is read. Its weight is 1, so t = a·x. The function is piecewise linear."""

    def __init__(self, program: Program, direction: AffineForm, domain: Domain) -> None:
        inputs = range(len(domain.box))
        weights = dict(direction.terms())
        self.direction = direction
        self.polytope = closure_of(domain)
        self.centre = self.polytope.inner_point()
        self.gradient = [weights.get(index, ZERO) for index in inputs]
        form = (*self.gradient, ZERO)
        self.interval = Domain(((self.polytope.least(form), self.polytope.greatest(form)),))
        super().__init__(program, [ZERO] * len(inputs), [ONE * (index == direction.nodes[0]) for index in inputs])

    def point(self, t: Any, *, is_generic: bool = False) -> Point:
        level = rational(t)
        start = self.direction.at(self.centre)
        if level == start:
            return self.centre
        sign = ONE if level > start else -ONE
        onward = [sign * weight for weight in self.gradient]
        if self.polytope.greatest((*onward, ZERO)) < inf:
            far = self.polytope.vertex  # where that linear program has ended
        else:
            beyond = self.polytope.cut((*onward, -sign * level))
            assert beyond is not None
            far = beyond.inner_point()
        share = (level - start) / (self.direction.at(far) - start)
        return tuple(x + share * (y - x) for x, y in zip(self.centre, far, strict=True))


def _direction(program: Program) -> AffineForm:
    direction = ridge_direction(program)
    assert direction is not None
    return direction


def _profile(program: Program, domain: Box | Domain) -> Profile:
    if isinstance(domain, Domain):
        return _OnPolyhedron(program, _direction(program), domain)
    return _OnBox(program, _direction(program), domain)


def maximum(program: Program, domain: Box | Domain, budget: Budget, answer: Answer) -> Bounds:
    """The maximum of the profile, with its witness moved into the domain."""
    profile = _profile(program, domain)
    found = answer("maximum", profile.program, profile.interval, budget)
    return Bounds(found.lower, found.upper, found.witness and profile.point(*found.witness))


def lipschitz(program: Program, domain: Box | Domain, norm: str, budget: Budget, answer: Answer) -> Bounds:
    """The Jacobian is the profile's derivative times the gradient of t, so its norm is the product of theirs."""
    profile = _profile(program, domain)
    found = answer("lipschitz", profile.program, profile.interval, norm, budget)
    sizes = list(map(abs, profile.gradient))
    if norm == "2":
        dual_norm = square_root(sum(size * size for size in sizes))
    else:
        dual_norm = to_sympy(max(sizes) if norm == "1" else sum(sizes))
    lower, upper = (end if end.is_infinite else scaled(dual_norm, end) for end in (found.lower, found.upper))
    point = found.witness and profile.point(*found.witness, is_generic=True)
    return off_unused_kinks(program, domain, Bounds(lower, upper, point))


def nonzero_point(program: Program, domain: Box | Domain, budget: Budget, answer: Answer) -> Point:
    """A point with a nonzero output, or () if there is none."""
    profile = _profile(program, domain)
    found = answer("nonzero_point", profile.program, profile.interval, budget)
    return () if found is None else profile.point(*found)


def count_pieces(program: Program, domain: Box | Domain, budget: Budget, answer: Answer) -> int:
    """The linear regions are slabs, one for each piece of the profile."""
    profile = _profile(program, domain)
    return int(answer("count_pieces", profile.program, profile.interval, budget))


def count_cells(program: Program, box: Box, budget: Budget, answer: Answer) -> int | None:
    """The activation regions are slabs too, unless a unit of weight 0 has another direction."""
    if ridge_direction(program, every_kink=True) is None:
        return None
    return polytopes.count_cells(_profile(program, box).program, UNIT, budget)


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget, answer: Answer) -> list[mpq]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    profile = _OnBox(program, _direction(program), box)
    circuit = required(simplified(profile.program))
    density = box_spline(profile.widths, budget)

    def means(some: Sequence[Pair]) -> list[mpq]:
        used, renumbered = outputs_in(some)
        part = required(PolynomialPart.of(circuit.with_outputs([circuit.outputs[output] for output in used])))
        integrands = part.integrands(renumbered)
        if integrands is not None:
            return required(
                walk_for(lambda walk: integrate_polynomials(walk, integrands, density), part.inner, UNIT[0], budget)
            )
        if len(some) == 1:
            raise LimitError("the products of this function of one linear form expand to too many terms")
        return means(some[: len(some) // 2]) + means(some[len(some) // 2 :])

    volume = prod((high - low for low, high in box), start=ONE)
    return [volume * mean for mean in means(pairs)]


def box_spline(widths: Sequence[mpq], budget: Budget) -> Density:
    """The density of a sum of n independent variables, each uniform from 0 to its width.

    It is Σ ±(t − c)₊ⁿ⁻¹ / ((n − 1)!·Π widths) over the sums c of subsets of the widths, signed by their parity.
    """
    most = budget.max_pieces // max(KNOT_COST, 5 * len(widths))
    signs = Counter({ZERO: 1})
    for width in checked(widths):
        signs.subtract({knot + width: sign for knot, sign in signs.items()})
        if len(signs) > max(most, len(widths) + 1 if len(widths) < KNOT_COST else 0):
            raise LimitError(
                f"the function reads a linear form of {len(widths):,} inputs, whose density on this box has more than "
                f"{most:,} knots, the limit for max_pieces={budget.max_pieces:,}; equal weights need the fewest"
            )
    degree = len(widths) - 1
    scale = to_flint(1 / (factorial(degree) * prod(widths)))
    knots = sorted(knot for knot, sign in signs.items() if sign)
    parts = [fmpq_poly()]
    for knot in checked(knots[:-1], 4):
        parts.append(parts[-1] + fmpq_poly([to_flint(-knot), 1]) ** degree * (signs[knot] * scale))
    return Density(knots, parts[1:])
