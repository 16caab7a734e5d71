"""Ridge functions F(x) = f(a·x) on a polyhedron or an unbounded domain, which go to the engine for one input.

The domain is convex, so a·x ranges over an interval. Extrema, slopes and pieces are those of f on it.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.circuit.ridges import ridge_direction
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO, rational, scaled, to_sympy
from exactcomp.core.program import Affine, Builder, Program
from exactcomp.core.properties import Constraint
from exactcomp.engines.cells.polyhedra import closure_of, dense_form
from exactcomp.engines.ridge import dual_norm

Answer = Callable[..., Any]


class _Profile:
    """The function f as a `program`, and the `interval` of a·x."""

    def __init__(self, program: Program, domain: Domain) -> None:
        direction = ridge_direction(program)
        assert direction is not None
        self.direction = direction
        self.polytope = closure_of(domain)
        self.centre = self.polytope.inner_point()
        self.form = dense_form(Constraint(tuple(direction.terms()), ZERO), len(domain.box))
        self.interval = Domain(((self.polytope.least(self.form), self.polytope.greatest(self.form)),))
        # The leading weight is 1, so on that input's axis a·x is the input itself.
        rows = [{0: ONE} if index == direction.nodes[0] else {} for index in range(len(domain.box))]
        builder = Builder(1)
        axis = builder.add(Affine(AffineMap.from_rows(1, rows, [ZERO] * len(rows)), builder.inputs))
        self.program = builder.finish(builder.inline(program, axis))

    def point(self, level: mpq) -> Point:
        """A point with this a·x. It is inside the domain, unless the level is an end of the interval."""
        start = self.direction.at(self.centre)
        if level == start:
            return self.centre
        sign = ONE if level > start else -ONE
        onward = tuple(sign * weight for weight in self.form)
        if self.polytope.greatest(onward) < inf:
            far = self.polytope.vertex
        else:
            beyond = self.polytope.cut((*onward[:-1], -sign * level))
            assert beyond is not None
            far = beyond.inner_point()
        share = (level - start) / (self.direction.at(far) - start)
        return tuple(x + share * (y - x) for x, y in zip(self.centre, far, strict=True))

    def bounds(self, found: Bounds, factor: sympy.Expr) -> Bounds:
        """The bounds for f times a positive number, with the witness in the domain."""
        witness = tuple(map(to_sympy, self.point(rational(*found.witness)))) if found.witness else None
        lower, upper = (end if end.is_infinite else scaled(factor, end) for end in (found.lower, found.upper))
        return Bounds(lower, upper, witness)


def maximum(program: Program, domain: Domain, budget: Budget, answer: Answer) -> Bounds:
    profile = _Profile(program, domain)
    return profile.bounds(answer("maximum", profile.program, profile.interval, budget), sympy.S.One)


def lipschitz(program: Program, domain: Domain, norm: str, budget: Budget, answer: Answer) -> Bounds:
    profile = _Profile(program, domain)
    found = answer("lipschitz", profile.program, profile.interval, norm, budget)
    return profile.bounds(found, dual_norm(profile.direction.weights, norm))


def nonzero_point(program: Program, domain: Domain, budget: Budget, answer: Answer) -> Point:
    """A point with a nonzero output, or () if there is none."""
    profile = _Profile(program, domain)
    found = answer("nonzero_point", profile.program, profile.interval, budget)
    return () if found is None else profile.point(*found)


def count_pieces(program: Program, domain: Domain, budget: Budget, answer: Answer) -> int:
    """The linear regions are slabs, one for each piece of f."""
    profile = _Profile(program, domain)
    return int(answer("count_pieces", profile.program, profile.interval, budget))
