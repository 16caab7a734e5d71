"""Whether a function with roots such as √2 among its numbers is better measured in their field than in intervals."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.parameters import MAX_ALGEBRAIC_DEGREE
from exactcomp.core.parametric_factors import ParametricFactor
from exactcomp.core.program import Program, Smooth
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.subexpressions import postorder
from exactcomp.core.table import Floor, Table

# Beyond these a field is slow, and the search in intervals gives bounds sooner.
MAX_DEGREE = 32
MAX_KINKS_OF_SEVERAL_INPUTS = 24
MAX_INPUTS = 4
_CONSTANT = -1


def suits_field(dags: Sequence[Dag], is_integral: bool) -> bool:
    """Whether there are roots, and the functions are piecewise linear, or polynomial for an integral, over them."""
    roots = frozenset().union(*(dag.algebraic_numbers for dag in dags))
    if not roots or not _has_small_field(roots) or not all(map(_is_algebraic, dags)):
        return False
    readers = [_Reader(dag.program) for dag in dags]
    degree = max(reader.degree for reader in readers)
    inputs = dags[0].input_size
    if inputs > 1 and (inputs > MAX_INPUTS or sum(reader.kinks for reader in readers) > MAX_KINKS_OF_SEVERAL_INPUTS):
        return False
    # From an integral, roots outside all kinks are split off, which leaves the work to the rational engines.
    return degree < math.inf and any(reader.has_irrational_kink for reader in readers) if is_integral else degree <= 1


def has_radicals_only(factor: Factor) -> bool:
    """Whether a program can write all its algebraic numbers."""
    return not any(root.has(sympy.CRootOf, sympy.GoldenRatio) for root in factor.algebraic_numbers)


def is_beyond_fields(factor: Factor) -> bool:
    """Whether it has a smooth function, a quotient by a variable or a transcendental number."""
    if isinstance(factor, ParametricFactor) or not factor.program.has_smooth_steps:
        return False
    return not _is_algebraic(factor) or _Reader(factor.program).degree == math.inf


def _has_small_field(roots: Collection[sympy.Expr]) -> bool:
    """The field is built by adjoining one root at a time, in a ring that has the product of the two degrees."""
    joint = _degree_bound(roots)
    each = [_degree_bound([root]) for root in roots]
    return joint <= MAX_DEGREE and min(math.prod(each), joint * max(each)) <= MAX_ALGEBRAIC_DEGREE


def _degree_bound(roots: Collection[sympy.Expr]) -> int:
    """At least the joint degree of some radicals, and of values such as cos(π/7)."""
    parts = list(postorder(list(roots)))
    # Radicals of one base, as ∛2 and ∛4, lie in one field. So do those of products of the same primes.
    by_base: defaultdict[object, set[int]] = defaultdict(set)
    by_prime: defaultdict[object, set[int]] = defaultdict(set)
    for part in parts:
        if part.is_Pow and part.exp.is_Rational:
            by_base[part.base].add(part.exp.q)
            for prime in sympy.factorint(int(part.base), limit=100) if part.base.is_Integer else [part.base]:
                by_prime[prime].add(part.exp.q)
    radicals = min(math.prod(math.lcm(*orders) for orders in table.values()) for table in (by_base, by_prime))
    angles = (part.args[0].as_coeff_Mul(rational=True)[0].q for part in parts if part.is_Function)
    return radicals * math.lcm(*angles)


def _is_algebraic(factor: Factor) -> bool:
    """Whether all its smooth steps serve to write algebraic numbers, or are quotients."""
    if factor.subfactors:
        return all(map(_is_algebraic, factor.subfactors))
    program = factor.template.program if isinstance(factor, Formula) else factor.program
    functions = (step.function for step in program.steps if isinstance(step, Smooth))
    return all(function.name == "power" and function.exponent.denominator == 1 for function in functions)


class _Shape(NamedTuple):
    """The degree of a value as a piecewise polynomial: −1 for an algebraic constant, and ∞ if it is neither."""

    degree: float
    has_roots: bool = False


class _Reader(Algebra[_Shape]):
    def __init__(self, program: Program) -> None:
        self.kinks = 0
        self.has_irrational_kink = False
        self.degree = max(self.values_of(program, [_Shape(1)] * program.input_size)).degree

    def add(self, weights: Sequence[mpq], terms: Sequence[_Shape], constant: mpq) -> _Shape:
        return _Shape(max((term.degree for term in terms), default=_CONSTANT), any(term.has_roots for term in terms))

    def look_up(self, table: Table | Floor, x: _Shape) -> _Shape:
        self.kinks += 1
        self.has_irrational_kink |= x.has_roots and x.degree != _CONSTANT
        return x._replace(degree=math.inf if x.degree > 1 else min(x.degree, 0) if table.is_step_function else x.degree)

    def multiply(self, left: _Shape, right: _Shape, gate: bool) -> _Shape:
        degrees = (left.degree, right.degree)
        return _Shape(max(degrees) if _CONSTANT in degrees else sum(degrees), left.has_roots or right.has_roots)

    def apply(self, function: SmoothFunction, x: _Shape) -> _Shape:
        return _Shape(_CONSTANT if x.degree == _CONSTANT else math.inf, True)
