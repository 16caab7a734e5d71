"""Ridge functions F(x) = f(a·x), which go to the engine for one input, however many inputs they have.

F takes all its values on the diagonal of the box from the corner where a·x is least to that where it is greatest. The
*profile* is F on that diagonal, as a function of t from 0 to 1. For x uniform on the box, t is a sum of independent
uniform variables, so its density is a box spline: a piecewise polynomial with a knot at the image of each corner.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from math import factorial, prod
from typing import Any

import sympy
from flint import fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit.ridges import ridge_direction
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, rational, scaled, square_root, to_flint, to_sympy
from exactcomp.core.program import Affine, Builder, Pair, Program, outputs_in
from exactcomp.engines import Answer, polytopes
from exactcomp.engines.cells.points import scattered_points
from exactcomp.engines.line.higher_moments import Density, integrate_polynomials
from exactcomp.engines.line.outcome import required
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.simplifier import simplified
from exactcomp.engines.line.stable_units import answer as walk_for

UNIT: Box = ((ZERO, ONE),)
# What a knot of the density counts toward the budget: this, or five for each input if that is more.
KNOT_COST = 250


class Profile:
    """A ridge function on the diagonal. `gradient` is that of t, and `widths` are the ranges of its summands."""

    def __init__(self, program: Program, box: Box) -> None:
        direction = ridge_direction(program)
        assert direction is not None
        weights = dict(direction.terms())
        spans = [abs(weight) * (box[index][1] - box[index][0]) for index, weight in weights.items()]
        total = sum(spans)
        self.inputs = direction.nodes
        self.gradient = [weight / total for weight in weights.values()]
        self.widths = [span / total for span in spans]
        self.ends = [ends[::-1] if weights.get(index, ZERO) < 0 else ends for index, ends in enumerate(box)]
        builder = Builder(1)
        diagonal = AffineMap.from_rows(
            1, [{0: end - start} for start, end in self.ends], [start for start, _ in self.ends]
        )
        self.program = builder.finish(builder.inline(program, builder.add(Affine(diagonal, builder.inputs))))

    def point(self, t: Any) -> tuple[Any, ...]:
        """The point of the diagonal, in SymPy's numbers if t is one."""
        number = to_sympy if isinstance(t, sympy.Expr) else mpq
        return tuple(number(start) + t * number(end - start) for start, end in self.ends)

    def point_off_diagonal(self, t: sympy.Expr) -> tuple[sympy.Expr, ...]:
        """Another point with that t, if it is rational. Kinks of unused units often hold the diagonal."""
        if not t.is_Rational:
            return self.point(t)
        shifts = next(scattered_points(UNIT * len(self.ends)))
        mean = sum(width * shifts[index] for index, width in zip(self.inputs, self.widths, strict=True))
        level = rational(t)
        shares = (level + min(level, 1 - level) * (shift - mean) for shift in shifts)
        return tuple(to_sympy(a + share * (b - a)) for share, (a, b) in zip(shares, self.ends, strict=True))

    def bounds(self, found: Bounds, factor: sympy.Expr, point: Callable[[Any], tuple[Any, ...]]) -> Bounds:
        """The profile's bounds times a positive number, with the witness in the box."""
        witness = point(*found.witness) if found.witness else None
        return Bounds(scaled(factor, found.lower), scaled(factor, found.upper), witness)


def maximum(program: Program, box: Box, budget: Budget, answer: Answer) -> Bounds:
    """That of the profile."""
    profile = Profile(program, box)
    return profile.bounds(answer("maximum", profile.program, UNIT, budget), sympy.S.One, profile.point)


def lipschitz(program: Program, box: Box, norm: str, budget: Budget, answer: Answer) -> Bounds:
    """The Jacobian is the profile's derivative times the gradient of t, so its norm is the product of theirs."""
    profile = Profile(program, box)
    found = answer("lipschitz", profile.program, UNIT, norm, budget)
    return profile.bounds(found, dual_norm(profile.gradient, norm), profile.point_off_diagonal)


def dual_norm(weights: Sequence[mpq], norm: str) -> sympy.Expr:
    """The Lipschitz constant of a linear form."""
    sizes = list(map(abs, weights))
    if norm == "2":
        return square_root(sum(size * size for size in sizes))
    return to_sympy(max(sizes) if norm == "1" else sum(sizes))


def nonzero_point(program: Program, box: Box, budget: Budget, answer: Answer) -> Point:
    """A point with a nonzero output, or () if there is none."""
    profile = Profile(program, box)
    found = answer("nonzero_point", profile.program, UNIT, budget)
    return () if found is None else profile.point(*found)


def count_pieces(program: Program, box: Box, budget: Budget, answer: Answer) -> int:
    """The linear regions are slabs, one for each piece of the profile."""
    return int(answer("count_pieces", Profile(program, box).program, UNIT, budget))


def count_cells(program: Program, box: Box, budget: Budget, answer: Answer) -> int | None:
    """The activation regions are slabs too, unless a unit of weight 0 has another direction."""
    if ridge_direction(program, every_kink=True) is None:
        return None
    return polytopes.count_cells(Profile(program, box).program, UNIT, budget)


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget, answer: Answer) -> list[mpq]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    profile = Profile(program, box)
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
