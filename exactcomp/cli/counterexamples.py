"""A counterexample as the competition writes it, and what becomes of it in floats."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.certificates.case import box_of
from exactcomp.core.balls import approximation, order
from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error
from exactcomp.core.numbers import rational, to_float, to_sympy
from exactcomp.core.properties import Case, Property
from exactcomp.formats.text_numbers import all_digits

# The digits of an output, or of an input whose decimal does not end. So many tell all doubles apart.
DIGITS = 17


def counterexample(F: Composition, claim: Property, witness: Sequence[Any], float_type: Any) -> dict[str, Any]:
    """The entries of a report. The witness is rounded to the float type if it then still is a counterexample.

    The network is evaluated exactly in either case, without the rounding errors of a runtime.
    """
    point = list(map(rational, witness))
    boxes = (box_of(case, F.input_size) for case in claim.cases)
    holding = (box for box in boxes if all(low <= x <= high for x, (low, high) in zip(point, box, strict=True)))
    roundings = [tuple(_rounded(x, *ends, float_type) for x, ends in zip(point, box, strict=True)) for box in holding]
    survivor = next((rounded for rounded in dict.fromkeys(roundings) if _refutes(F, claim, rounded)), None)
    return {
        "witness": list(map(to_sympy, survivor or point)),
        "outputs": outputs_at(F, survivor or point),
        "float_type": float_type.name,
        "survives_rounding": survivor is not None,
    }


def assignment(inputs: Sequence[sympy.Expr], outputs: Sequence[sympy.Expr]) -> str:
    lines = [f"(X_{index} {all_digits(rational(x)) or _decimal(x)})" for index, x in enumerate(inputs)]
    lines += [f"(Y_{index} {_decimal(y)})" for index, y in enumerate(outputs)]
    return "(" + "\n ".join(lines) + ")"


def _decimal(number: sympy.Expr) -> str:
    return str(approximation(number, DIGITS))


def outputs_at(F: Composition, point: Sequence[mpq]) -> list[sympy.Expr]:
    return list(F(*point)) if F.output_size > 1 else [F(*point)]


@np.errstate(over="ignore")
def _rounded(x: mpq, low: mpq, high: mpq, float_type: Any) -> mpq:
    """The nearest float, or the next if that one is outside the range. An overflow gives the greatest float."""
    nearest = float_type.type(to_float(x))
    if not (np.isfinite(nearest) and low <= float(nearest) <= high):
        nearest = np.nextafter(nearest, float_type.type(np.inf if float(nearest) < x else -np.inf))
    return mpq(float(nearest))


def _refutes(F: Composition, claim: Property, point: Sequence[mpq]) -> bool:
    try:
        values = [*map(to_sympy, point), *outputs_at(F, point)]
    except Error:  # F has no value there
        return False
    if all(value.is_Rational for value in values):
        exact = list(map(rational, values))
        return any(all(constraint.holds_at(exact) for constraint in case) for case in claim.cases)
    return any(_is_met(case, values) for case in claim.cases)


def _is_met(case: Case, values: Sequence[sympy.Expr]) -> bool:
    """Whether irrational values are shown to meet the constraints."""
    for terms, constant, is_strict in case:
        total = sympy.Add(to_sympy(constant), *(to_sympy(weight) * values[index] for index, weight in terms))
        if order(total, 0) not in ((1,) if is_strict else (0, 1)):
            return False
    return True
