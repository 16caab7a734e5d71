"""Certificates of properties and of extrema. Both come down to proofs that a *case*, a conjunction, has no solution.

A property has the cases of its negation. An extremum has the one case that the upper bound is exceeded, and a witness
for the lower bound. The proof is a tree of boxes if the function is continuous and the box bounded. Otherwise it is a
tree of strata, which also visits the breakpoints themselves, with Farkas multipliers at each leaf.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat, takewhile
from math import inf
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.certificates.boxes import Step
from exactcomp.certificates.case import (
    CaseFunction,
    as_inequalities,
    bounds_an_input,
    box_of,
    is_plainly_empty,
    with_consequences,
)
from exactcomp.certificates.certificate import EXTREMUM, PROPERTY, Data
from exactcomp.certificates.properties import hole_case, variable_name, with_terms
from exactcomp.certificates.rows import CONSTANT, Row, combined, is_affine
from exactcomp.certificates.strata import Stratum
from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.budget import Budget, checked
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import Error, LimitError
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Program
from exactcomp.core.properties import Case, Constraint, Property
from exactcomp.engines.cells.proving.feasibility import Alternative, as_text, solve
from exactcomp.engines.cells.proving.leaves import FAILS, OPEN, LeafProver
from exactcomp.engines.cells.proving.recorded import recorded_steps, searched_steps
from exactcomp.engines.cells.proving.tightening import splittable
from exactcomp.engines.cells.proving.tuning import (
    CHECKED_UNITS,
    CHECKED_WORK,
    HALVED_INPUTS,
    MAX_COMPARED_VARIABLES,
    MAX_STEPS,
)
from exactcomp.engines.cells.records import RecordedSearch

# A function with at most so many units gets so many steps in rationals, which spares an easy proof the compiler.
TRIED_UNITS = 40
TRIED_STEPS = 12


def property_data(
    F: Composition,
    property: Property,
    terms: Sequence[sympy.Expr],
    symbols: Mapping[sympy.Symbol, int],
    domain: Domain,
    searches: Sequence[RecordedSearch],
    budget: Budget,
) -> Data:
    """The certificate of a property that holds on a domain. Its last outputs are the `terms`, in the `symbols`."""
    names = {symbol: sympy.Symbol(variable_name(variable, F.input_size)) for symbol, variable in symbols.items()}
    with sympy.evaluate(False):
        texts = [full_text(term.xreplace(names)) for term in terms]
    program = with_terms(F.program, texts)
    around = domain.all_constraints
    cases = [around + case for case in property.cases]
    places = {part: place for place, part in enumerate(dict.fromkeys(chain.from_iterable(cases)))}
    return {
        "format": PROPERTY,
        "version": 1,
        "inputs": F.input_size,
        "outputs": F.output_size,
        "scale": full_text(F.scale),
        "terms": texts,
        "constraints": list(map(stored_constraint, places)),
        "cases": [[places[constraint] for constraint in case] for case in cases],
        "proofs": [
            _proof(program, case, budget, searches, ignores_null_sets=False)
            | _coverage(program, case, budget, ignores_null_sets=False)
            for case in cases
        ],
    }


def extremum_data(
    program: Program, whole: Domain, scale: sympy.Expr, direction: int, bounds: Bounds, budget: Budget
) -> Data:
    """The certificate of a maximum (direction 1) or a minimum (−1).

    The bounds are those on the greatest value of ±program, with the sign that the direction and the scale ask for.
    """
    if bounds.lower is -sympy.oo or (bounds.witness is None and bounds.lower is not sympy.oo):
        raise LimitError("the search ended before it had a value to certify")
    domain = whole.closure().all_constraints
    objective = ((program.input_size, direction * sign(scale) * ONE),)
    lower = inf if bounds.lower is sympy.oo else rational(bounds.lower)
    witness = [rational(x) for x in bounds.witness or ()]
    proof = _coverage(program, domain, budget, ignores_null_sets=True)
    if bounds.upper is not sympy.oo:
        case = (*domain, Constraint(objective, -rational(bounds.upper), True))
        proof |= _proof(program, case, budget, ignores_null_sets=True)
    vectors = _approach(program, domain, Constraint(objective, ZERO), lower, witness, budget)
    return {
        "format": EXTREMUM,
        "version": 1,
        "extremum": "maximum" if direction > 0 else "minimum",
        "scale": full_text(scale),
        "domain": list(map(stored_constraint, domain)),
        "lower": full_text(bounds.lower),
        "upper": full_text(bounds.upper),
        **{name: list(map(str, vector)) for name, vector in zip(("witness", "direction", "ray"), vectors, strict=True)},
        "proof": proof,
    }


def stored_constraint(constraint: Constraint) -> list[Any]:
    return [as_text(dict(constraint.terms)), str(constraint.constant), ">" if constraint.is_strict else ">="]


def _coverage(program: Program, case: Case, budget: Budget, *, ignores_null_sets: bool) -> Data:
    """The proof that some branch of each Piecewise applies, if the program has `holes` where none might."""
    if not program.holes:
        return {}
    return {"coverage": _proof(*hole_case(program, case), budget, ignores_null_sets=ignores_null_sets)}


def _proof(
    program: Program, case: Case, budget: Budget, searches: Sequence[RecordedSearch] = (), *, ignores_null_sets: bool
) -> Data:
    """The proof that a case has no solution."""
    consequences = _contradiction(case, program.input_size) or list(_consequences(case, program.input_size))
    proof: Data = {"consequences": consequences} if consequences else {}
    case = with_consequences(case, consequences)
    if is_plainly_empty(case, program.input_size):
        return proof
    function = CaseFunction(program, case)
    if function.is_continuous and function.is_bounded:
        return proof | {"boxes": _listed(_boxes(function, searches, budget), budget)}
    return proof | {"strata": _listed(_strata(Stratum(function, ignores_null_sets=ignores_null_sets)), budget)}


def _boxes(function: CaseFunction, searches: Sequence[RecordedSearch], budget: Budget) -> Iterable[Step]:
    """The recorded tree with its open leaves closed, or else that of a new search."""
    steps = recorded_steps(function, searches)
    if steps is None and len(function.units) <= TRIED_UNITS and len(function.inputs) <= HALVED_INPUTS:
        tried = list(islice(LeafProver(function).completed([OPEN], checks_all=True), TRIED_STEPS + 1))
        if len(tried) <= TRIED_STEPS:
            return tried
    if steps is None:
        return LeafProver(function).completed(searched_steps(function, budget), checks_all=True)
    is_small = len(function.units) * len(steps) <= CHECKED_WORK and len(function.units) <= CHECKED_UNITS
    if is_small or any(step[0] == "exact" for step in steps):
        return LeafProver(function).completed(steps, checks_all=is_small)
    return steps


def _within_limits(items: Iterable[Any], budget: Budget) -> Iterator[Any]:
    limit = min(MAX_STEPS, budget.max_pieces)
    for count, item in enumerate(items):
        if count > limit:
            raise LimitError(f"the certificate would have more than {limit:,} steps")
        if not count % 64:
            budget.report(f"writing the certificate: {count:,} steps")
        yield item


def _listed(steps: Iterable[Step], budget: Budget) -> list[Step]:
    return list(_within_limits(steps, budget))


def _contradiction(case: Case, size: int) -> list[dict[str, str]]:
    """A false sum of the constraints beyond the box, if they exclude each other whatever the function is."""
    places = [place for place, constraint in enumerate(case) if not bounds_an_input(constraint, size)]
    chosen = tuple(case[place] for place in places)
    ranges = {variable: (-inf, inf) for terms, _, _ in chosen for variable, _ in terms}
    if len(chosen) < 2 or len(ranges) > MAX_COMPARED_VARIABLES:
        return []
    point, multipliers = solve(as_inequalities(chosen), ranges | {CONSTANT: (ONE, ONE)})
    return [] if point else [as_text({places[place]: weight for place, weight in multipliers.items()})]


def _consequences(case: Case, size: int) -> Iterator[dict[str, str]]:
    """Sums of the constraints on inputs that bound an input where no single constraint does.

    An end is bounded if no ray of the constraints' recession cone leads toward it, and the multipliers that show this
    give the sum.
    """
    box = box_of(case, size)
    open_ends = [(index, side) for index in range(size) for side in (-1, 1) if box[index][side > 0] == side * inf]
    if not open_ends or all(len(terms) < 2 or terms[-1][0] >= size for terms, _, _ in case):
        return
    places = [place for place, (terms, _, _) in enumerate(case) if terms and terms[-1][0] < size]
    cone = [(dict(case[place].terms), False) for place in places]
    for index, side in checked(open_ends):
        ray, multipliers = solve([*cone, ({index: side * ONE}, True)], dict.fromkeys(range(size), (-ONE, ONE)))
        if ray is None:
            yield as_text({places[place]: weight for place, weight in multipliers.items() if place < len(cone)})


def _solved(region: Stratum, count: int | None = None) -> Alternative:
    """Solve those inequalities of a region that are affine there, leaving out the constraints from `count` on."""
    left_out = range(len(region.outputs) if count is None else count, len(region.outputs))
    known = {i: each for i, each in enumerate(region.inequalities) if is_affine(each[0]) and i not in left_out}
    point, multipliers = solve(list(known.values()), region.function.box)
    places = list(known)
    return Alternative(point, {places[place]: weight for place, weight in multipliers.items()})


def _split(region: Stratum) -> tuple[int, mpq]:
    """The first unit that can be split, and its middle breakpoint."""
    number = min(splittable(region))
    _, knots = region.breakpoints(region.units[number])
    return number, knots[len(knots) // 2]


def _strata(whole: Stratum) -> Iterator[Step]:
    """The steps that split a region until, in each part, the inequalities that are affine there have no solution."""
    stack = [whole]
    while stack:
        region = stack.pop()
        point, multipliers = _solved(region)
        if point is None:
            yield ["empty", as_text(multipliers)]
        elif not region.units:
            raise Error(FAILS)
        else:
            number, level = _split(region)
            yield ["split", number, str(level)]
            stack += reversed(region.parts(number, level))


def _approach(
    program: Program, domain: Case, objective: Constraint, value: mpq, witness: Sequence[mpq], budget: Budget
) -> list[list[mpq]]:
    """The witness, a direction from it into a cell in which the value is approached, and a ray if the value is ∞.

    Extrema ignore null sets, so the value must be a limit from an open set. The cells that have the witness in their
    closure are searched depth first for one whose affine map reaches the value there; if the function is continuous,
    any direction into the domain will do. For ∞ the search is for a cell with a ray along which the objective grows,
    and a point of that cell is the witness. Vectors that are not needed are 0.
    """
    box = box_of(domain, program.input_size)
    free = [index for index, (low, high) in enumerate(box) if low < high]
    function = CaseFunction(program, (*domain, objective))
    keys = dict(zip(free, function.inputs, strict=False))
    start = {key: witness[index] for index, key in keys.items() if witness} | {CONSTANT: ONE}
    zeros = [ZERO] * len(box)

    def vector(row: Row, held: Sequence[mpq]) -> list[mpq]:
        return [row.get(keys[index], ZERO) if index in keys else x for index, x in enumerate(held)]

    def at_witness(row: Row) -> mpq:
        return sum((weight * start.get(key, 0) for key, weight in row.items()), ZERO)

    stack = [Stratum(function, ignores_null_sets=True)]
    for _ in _within_limits(takewhile(bool, repeat(stack)), budget):
        region = stack.pop()
        if value < inf and any(at_witness(row) < 0 for row, _ in region.conditions):
            continue
        if (inside := _solved(region, len(domain)).point) is None:
            continue
        if value < inf and (function.is_continuous or (not region.units and at_witness(region.outputs[-1]) >= value)):
            return [list(witness), vector(combined([(-ONE, start)], inside), zeros), zeros]
        if region.units:
            stack += region.parts(*_split(region))
        elif value == inf:
            rows = [
                (row | {CONSTANT: ZERO}, place == len(domain)) for place, (row, _) in enumerate(region.inequalities)
            ]
            if (ray := solve(rows, dict.fromkeys(function.inputs, (-ONE, ONE))).point) is not None:
                return [vector(inside, [low for low, _ in box]), zeros, vector(ray, zeros)]
    raise Error(FAILS)
