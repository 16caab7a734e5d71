"""Properties and extrema. Both come down to cases, each of which is shown to have no solution."""

from collections.abc import Sequence
from math import inf
from typing import Any

import sympy

from exactcomp.certificates.boxes import BoxChecker
from exactcomp.certificates.case import CaseFunction, box_of, is_plainly_empty, with_consequences
from exactcomp.certificates.certificate import Data, require, require_entries
from exactcomp.certificates.rows import varies
from exactcomp.certificates.strata import Limit, Stratum, check_strata
from exactcomp.core.balls import sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.budget import checked
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute
from exactcomp.core.formulas.lowering import lower
from exactcomp.core.formulas.parser import parse
from exactcomp.core.formulas.sympy_nodes import variables
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import ONE, ZERO, rational, rationals, scaled
from exactcomp.core.program import Builder, Program
from exactcomp.core.properties import Case, Constraint, Property

RELATIONS = {">=": False, ">": True}
DIRECTIONS = {"maximum": 1, "minimum": -1}


def read_constraints(stored: Sequence[Any], size: int) -> Case:
    constraints = []
    for weights, constant, relation in checked(stored, 256):
        terms = {int(variable): rational(weight) for variable, weight in weights.items()}
        require(all(0 <= index < size and terms[index] for index in terms), "a constraint has a wrong term")
        constraints.append(Constraint(tuple(sorted(terms.items())), rational(constant), RELATIONS[relation]))
    return tuple(constraints)


def variable_name(variable: int, input_size: int) -> str:
    return f"x{variable}" if variable < input_size else f"y{variable - input_size}"


def with_terms(program: Program, texts: Sequence[str]) -> Program:
    """The program with further outputs: formulas in its inputs x0, x1, … and its outputs y0, y1, …"""
    if not texts:
        return program
    builder = Builder(program.input_size)
    values = [*builder.inputs, *builder.inline(program, builder.inputs)]
    names = [variable_name(variable, program.input_size) for variable in range(len(values))]
    terms = [parse(text, names) for text in texts]
    symbols = sorted(variables(*terms), key=str)
    results = builder.inline(lower(terms, symbols), [values[names.index(str(symbol))] for symbol in symbols])
    return builder.finish([*values[program.input_size :], *results])


def check_property(F: Composition, data: Data, wanted: Property | None) -> Property:
    """The outputs of the property are those of F without its scale, and then the certificate's terms."""
    require_entries(data, "inputs", "outputs", "scale", "terms", "constraints", "cases", "proofs")
    require([data["inputs"], data["outputs"]] == [F.input_size, F.output_size], "the function has other sizes")
    require(data["scale"] == full_text(F.scale), "the function has another scale")
    program = with_terms(F.program, data["terms"])
    sizes = F.input_size, len(program.outputs)
    constraints = read_constraints(data["constraints"], sum(sizes))
    cases = tuple(tuple(constraints[index] for index in case) for case in data["cases"])
    if wanted is not None:
        proved = set(map(frozenset, cases))
        is_covered = all(case in proved or any(map(case.issuperset, proved)) for case in map(frozenset, wanted.cases))
        has_same_variables = (wanted.input_size, wanted.output_size) == sizes and F.scale == 1 and not data["terms"]
        require(is_covered and has_same_variables, "it is about another property")
    for case, proof in zip(cases, data["proofs"], strict=True):
        _check_defined(program, case, proof, ignores_null_sets=False)
        _check_case(program, case, proof, ignores_null_sets=False)
    return Property(*sizes, cases)


def check_extremum(F: Composition, data: Data) -> Bounds:
    """The certificate bounds the greatest value of ±F without its scale, with the sign that the extremum asks for."""
    require_entries(data, "extremum", "scale", "domain", "lower", "upper", "witness", "direction", "ray", "proof")
    require(F.output_size == 1, "the function has several outputs")
    require(data["scale"] == full_text(F.scale), "the function has another scale")
    direction = DIRECTIONS[data["extremum"]]
    domain = read_constraints(data["domain"], F.input_size)
    low, high = (inf if text == "oo" else rational(text) for text in (data["lower"], data["upper"]))
    objective = ((F.input_size, direction * sign(F.scale) * ONE),)
    growth, value = _limit(F.program, domain, Constraint(objective, ZERO), data)
    require(growth > 0 or (growth == 0 and value >= low), "the witness does not reach the value")
    _check_defined(F.program, domain, data["proof"], ignores_null_sets=True)
    if high < inf:
        _check_case(F.program, (*domain, Constraint(objective, -high, True)), data["proof"], ignores_null_sets=True)
    ends = [direction * sympy.oo if x == inf else scaled(absolute(F.scale), direction * x) for x in (low, high)]
    least, greatest = ends[::direction]
    return Bounds(least, greatest, tuple(rationals(data["witness"], "the witness")))


def _limit(program: Program, domain: Case, objective: Constraint, data: Data) -> Sequence[Any]:
    """The objective's growth along the ray and its limit at the witness, from within a cell inside the domain."""
    box = box_of(domain, program.input_size)
    require(all(low <= high for low, high in box), "the domain is empty")
    function = CaseFunction(program, (*domain, objective))
    ray, witness, direction = (rationals(data[name], f"the {name}") for name in ("ray", "witness", "direction"))
    require(all(low <= x <= high for x, (low, high) in zip(witness, box, strict=True)), "the witness is not in the box")
    free = [index for index, (low, high) in enumerate(box) if low < high]
    vectors = ({-2 - place: vector[index] for place, index in enumerate(free)} for vector in (ray, witness, direction))
    cell = Limit(function, *vectors)
    *sides, value = cell.outputs
    for row, constraint in zip(sides, domain, strict=True):
        leading = next(filter(None, cell.expansion(row)), 0)
        require(leading > 0 or not (leading or varies(row) or constraint.is_strict), "the witness is not in the domain")
    return cell.expansion(value)[:2]


def hole_case(program: Program, case: Case) -> tuple[Program, Case]:
    """The case that a Piecewise has no branch, at inputs that meet those constraints which read no output."""
    size = program.input_size
    domain = (constraint for constraint in case if all(variable < size for variable, _ in constraint.terms))
    is_hole = Constraint(tuple((size + index, ONE) for index in range(len(program.holes))), ZERO, True)
    return program.selecting(program.holes), (*domain, is_hole)


def _check_defined(program: Program, case: Case, proof: Data, *, ignores_null_sets: bool) -> None:
    if program.holes:
        _check_case(*hole_case(program, case), proof["coverage"], ignores_null_sets=ignores_null_sets)


def _check_case(program: Program, case: Case, proof: Data, *, ignores_null_sets: bool) -> None:
    case = with_consequences(case, proof.get("consequences", []))
    if is_plainly_empty(case, program.input_size):
        return
    function = CaseFunction(program, case)
    if "strata" in proof:
        check_strata(Stratum(function, ignores_null_sets=ignores_null_sets), proof["strata"])
    else:
        require(function.is_continuous and function.is_bounded, "the function may jump, or the box is unbounded")
        BoxChecker(function).check(proof["boxes"])
