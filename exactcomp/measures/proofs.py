"""The certificates of the measures. Each is written when it is first used, with the measure's limits counted afresh."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.certificates.certificate import Certificate, CertificateError, Data
from exactcomp.core.algebra import Algebra
from exactcomp.core.bounds import Bounds
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import NotExactError
from exactcomp.core.program import Program
from exactcomp.core.properties import Property
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table
from exactcomp.core.tracing import traced
from exactcomp.measures.dispatch import Structure
from exactcomp.measures.task import Task


class _Degree(Algebra[int]):
    """A bound on the degree of a value's pieces, where 2 stands for anything that is not linear."""

    def add(self, weights: Sequence[mpq], terms: Sequence[int], constant: mpq, /) -> int:
        return max(terms, default=0)

    def look_up(self, table: Table | Floor, x: int, /) -> int:
        return 0 if x < 2 and table.is_step_function else x

    def multiply(self, left: int, right: int, gate: bool, /) -> int:
        return min(left + right, 2)

    def apply(self, function: SmoothFunction, x: int, /) -> int:
        return 2


def may_be_certified(program: Program) -> bool:
    """Whether it is piecewise linear as written, but for products with step functions."""
    if Structure(program).is_piecewise_linear:
        return True
    return traced(program) is None and max(_Degree().outputs_of(program, [1] * program.input_size), default=0) < 2


def lipschitz_certificate(F: Composition, task: Task, norm: str, bounds: Bounds, budget: Budget) -> Certificate:
    """The bounds are an engine's, for F without its scale. The domain gets the finite ends that it implies."""
    box = task.whole_domain.with_free_sides(task.domain.box)
    domain = Domain(box, task.whole_domain.closure().constraints if task.domain.constraints else ())
    result = task.result(bounds, sympy.S.One)
    return _lazy("lipschitz_data", budget, F.program, domain, F.scale, norm, result, budget.searches)


def extremum_certificate(F: Composition, task: Task, direction: int, top: Bounds, budget: Budget) -> Certificate | None:
    """`top` is an engine's result for the greatest value of ±F without its scale."""
    if not may_be_certified(task.program):
        return None
    bounds = task.result(top, sympy.S.One)
    return _lazy("extremum_data", budget, F.program, task.whole_domain, F.scale, direction, bounds)


def property_certificate(
    F: Composition,
    property: Property,
    terms: list[sympy.Expr],
    symbols: Mapping[sympy.Symbol, int],
    domain: Domain,
    searches: Sequence[Any],
    budget: Budget,
) -> Certificate:
    """The `terms` are further outputs, in `symbols` that stand for variables. The `searches` have recorded trees."""
    return _lazy("property_data", budget, F, property, terms, symbols, domain, searches)


def _lazy(writer: str, budget: Budget, *arguments: Any) -> Certificate:
    return Certificate(partial(_written, writer, budget.time_limit, budget.max_pieces, *arguments))


def _written(writer: str, seconds: float | None, steps: int, *arguments: Any) -> Data:
    from exactcomp.engines.cells import proving

    with Budget(seconds, steps) as budget:
        try:
            data: Data = getattr(proving, writer)(*arguments, budget)
        except CertificateError as error:
            raise NotExactError(f"there is no certificate: {error}") from None
    return data
