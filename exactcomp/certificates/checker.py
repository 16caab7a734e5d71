"""The checker. With `region.py` and `gluing.py` it is all that must be read to trust a certificate."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

from flint import fmpq_mat
from gmpy2 import mpq

from exactcomp.certificates.certificate import Certificate, CertificateError, Data
from exactcomp.certificates.gluing import Cell, check_fit
from exactcomp.certificates.region import Function, Matrix, Region, require
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import as_box
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.numbers import full_text, rational, rationals, to_flint


def verify(F: Composition, certificate: Certificate | Data | str | PathLike[str]) -> Bounds:
    """The bounds that a certificate, or the file that holds it, proves for F. Raises `CertificateError` otherwise.

    >>> import exactcomp as ec
    >>> F = ec.factor("Max(x, y) - Abs(x + y)")
    >>> ec.verify(F, ec.lipschitz(F, (-1, 1)).certificate)
    Bounds(exactly 3)
    """
    require_composition(F, "F")
    if not isinstance(certificate, Certificate):
        is_path = isinstance(certificate, str | PathLike)
        certificate = Certificate.load(certificate) if is_path else Certificate(certificate)  # type: ignore[arg-type]
    data = certificate.data
    try:
        _check(F, data)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise CertificateError(f"the certificate is malformed, or made for another function: {error}") from None
    return certificate.stated_bounds(F.scale)


def _check(F: Composition, data: Data) -> None:
    norm, box = data["norm"], as_box(data["box"], F.input_size)
    require(norm in ("1", "2", "inf"), "the norm is unknown")
    require(data["scale"] == full_text(F.scale), "the function has another scale")
    program, free_box = F.program.restricted(box)
    function, witness = Function(program, free_box), rationals(data["witness"], "the witness")
    if program.holes:
        holes = Function(program.selecting(program.holes), free_box)
        for region in _leaves(first_region(holes), data.get("coverage", [["bound"]])):
            region.find_forms()
            require(
                not any(any(region.forms.get(hole, [1])) for hole in holes.outputs), "a Piecewise may have no branch"
            )
    sides = list(zip(witness, box, strict=True))
    require(all(low < x < high or low == x == high for x, (low, high) in sides), "the witness is not inside the box")
    point = [x for x, (low, high) in sides if low < high] or [mpq(1, 2)]
    values, jacobian = function.beside(point, 1)
    if data["lower"] == data["upper"] == "oo":
        require(function.beside(point, -1)[0] != values, "the function does not jump at the witness")
        return
    lower, upper = rational(data["lower"]), rational(data["upper"])
    require(0 <= lower <= upper and compare(jacobian, norm, lower) >= 0, "the witness does not reach the lower bound")
    for outputs, steps in zip(output_groups(function, norm), data["proofs"], strict=True):
        cells = []
        for region in _leaves(first_region(function), steps):
            require(compare(bounding_matrix(region, outputs, norm), norm, upper) <= 0, "a region may be too steep")
            cells += [] if function.is_continuous else [region]
        check_fit(cells, data["separations"] if cells else [])


def output_groups(function: Function, norm: str) -> list[Sequence[int]]:
    """The outputs that each proof is about. The max-norm of a continuous function takes them one at a time."""
    return [[output] for output in function.outputs] if norm == "inf" and function.is_continuous else [function.outputs]


def first_region(function: Function) -> Region:
    region = Region(function) if function.is_continuous else Cell(function)
    region.find_forms()
    return region


def _leaves(whole: Region, steps: Iterable[Any]) -> Iterator[Region]:
    """Regions that cover the box. A continuous piecewise-linear function has a bound if each of them has it."""
    open_regions = [whole]
    for name, *details in steps:
        require(bool(open_regions), "the proof goes on after its last region")
        region = open_regions.pop()
        if name == "split":
            open_regions += reversed(region.halves(*details))
        elif name == "sign" and whole.function.is_continuous:
            open_regions += reversed(region.signed(*details))
        elif name in ("above", "below"):
            unit, knot, multipliers = details
            terms = [(rational(weight), region.cuts[int(cut)]) for cut, weight in multipliers.items()]
            region.deduce(unit, knot, 1 if name == "above" else -1, terms)
            open_regions.append(region)
        else:
            require(name == "bound", "a step is unknown")
            yield region
    require(not open_regions, "the proof leaves a region open")


def bounding_matrix(region: Region, outputs: Sequence[int], norm: str) -> Matrix:
    """A matrix whose norm is at least that of the Jacobian on the region."""
    if region.function.is_continuous:
        return [[region.row_sum_bound(outputs[0])]] if norm == "inf" else region.jacobian_bound(outputs)
    region.find_forms()
    require(all(output in region.forms for output in outputs), "a region is not a single cell")
    return [region.forms[output][:-1] for output in outputs]


def compare(matrix: Matrix, norm: str, number: mpq) -> int:
    """The sign of the operator norm less the number; for the 2-norm, of its square less the number."""
    if norm != "2":
        lines = matrix if norm == "inf" else zip(*matrix, strict=True)
        excess = max(sum(map(abs, line)) for line in lines) - number
        return int(excess > 0) - int(excess < 0)
    jacobian = fmpq_mat([list(map(to_flint, line)) for line in matrix])
    gram = jacobian * jacobian.transpose() if len(matrix) < len(matrix[0]) else jacobian.transpose() * jacobian
    for index in range(gram.nrows()):
        gram[index, index] -= to_flint(number)
    # The roots are real. All are negative if all coefficients are positive, and none is positive if none is negative.
    least = min(gram.charpoly().coeffs())
    return int(least < 0) - int(least > 0)
