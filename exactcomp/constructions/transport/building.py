"""From a problem and a tolerance to a network: implant the data, choose the sizes, and assemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy
from gmpy2 import mpq
from numpy.typing import ArrayLike

from exactcomp.circuit import Circuit
from exactcomp.constructions.implants import Approximation, positive
from exactcomp.constructions.implants.builder import inner_nodes, is_zero
from exactcomp.constructions.implants.decomposition import ImplantPolicy, decompose
from exactcomp.constructions.implants.interpolation import rough
from exactcomp.constructions.implants.layout import as_dag
from exactcomp.constructions.implants.obstacles import result_of
from exactcomp.constructions.implants.tolerances import Implanter
from exactcomp.constructions.transport.bound import Accuracy, ErrorModel, Plan, Stability
from exactcomp.constructions.transport.constants import bend, rates
from exactcomp.constructions.transport.network import characteristics_dag, clamped, solution_dag
from exactcomp.constructions.transport.paper import paper_parameters
from exactcomp.constructions.transport.periods import MAX_JUMPS
from exactcomp.constructions.transport.problem import Problem, require_problem
from exactcomp.constructions.transport.reference import reference_characteristics, reference_solution
from exactcomp.constructions.transport.region import reach, widened
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.components import Kind
from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, InputError, LimitError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, to_sympy
from exactcomp.core.table import Floats
from exactcomp.intervals.rational import INF
from exactcomp.measures.task import prepare

MAX_STORED = 10_000_000
# A knot is four exact rationals, which take the memory of about this many machine numbers.
KNOT_SIZE = 64
MAX_EXPONENT = 200
MAX_ROUNDS = 6
# The parts of eps that the implants may use. An implant's size grows only with the square root of its accuracy.
FIELD_SHARE = mpq(1, 6)
SOURCE_SHARE = mpq(1, 12)
INITIAL_SHARE = mpq(1, 32)


@dataclass(frozen=True, repr=False)
class TransportApproximation(Approximation):
    """An `Approximation` with inputs (t, x, y), made of K macro `steps` with μ Picard `sweeps` over q `cells` each.

    `function` is "characteristics" or "solution".
    """

    function: str
    steps: int
    sweeps: int
    cells: int

    def reference(self, problem: Problem, points: ArrayLike) -> Floats:
        """The function that this network stands for, by SciPy, to a tolerance far below the error bound."""
        integrate = reference_solution if self.function == "solution" else reference_characteristics
        return integrate(problem, points, min(float(self.error_bound) / 10**5, 1e-7) or 1e-10)


def characteristics(problem: Problem, eps: Number, *, parameters: str = "least") -> TransportApproximation:
    """A network within eps of the position z(t; x, y) at time t of the characteristic that starts at x.

    `parameters` "least" takes the fewest sweeps and cells that the bound allows. "paper" takes those of
    `paper_parameters`, with more cells if the bound needs them. Sizes that cannot be stored raise `ec.LimitError`.

    >>> network = characteristics(Problem(field=["y1*Abs(x1)"]), "1/100")
    >>> bool(abs(network.composition(1, 1, 1) - sympy.E) <= network.error_bound)
    True
    """
    [field], plan, bound = _design(problem, ["field"], 1, eps, parameters)
    composition = Composition(
        characteristics_dag(field, problem.horizon, plan), names=problem.names, box=problem.domain
    )
    return TransportApproximation(composition, to_sympy(bound), "characteristics", *plan)


def solution(problem: Problem, eps: Number, *, parameters: str = "least") -> TransportApproximation:
    """A network within eps of the solution u(t, x, y). The options are those of `characteristics`.

    >>> network = solution(Problem(field=["y1"], initial="Max(0, 1 - Abs(x1))", source="1"), "1/100")
    >>> network.composition("1/2", "1/2", "1/2"), network.error_bound
    (5/4, 0)
    """
    (field, initial, source), plan, bound = _design(problem, ["field", "initial", "source"], -1, eps, parameters)
    dag = solution_dag(field, initial, None if is_zero(source) else source, problem.horizon, plan)
    composition = Composition(dag, names=problem.names, box=problem.domain)
    return TransportApproximation(composition, to_sympy(bound), "solution", *plan)


class _Datum:
    """The field, the initial values or the source, with its latest implant. The first is coarse, to plan with."""

    def __init__(self, problem: Problem, name: str, region: Box) -> None:
        self.name = name
        self.region = region
        self.dimension = problem.dimension
        self.function: Composition = getattr(problem, name)
        try:
            prepare({name: self.function}, region, Budget())
            circuit = decompose(self.function.dag, ImplantPolicy(grids=False, products_stay_in=Kind.GENERIC))
            self.implanter: Implanter = result_of(Implanter.on(circuit, region))
            ranges = [self.implanter.ranges[output] for output in self.implanter.outputs]
            self._implant(max(high - low for low, high in ranges) / 64 or mpq(1))
        except Error as error:
            raise type(error)(f"in {name}, on the region that the characteristics reach: {error}") from None

    def refine(self, tolerance: mpq) -> None:
        if self.accuracy.error > tolerance:
            self._implant(tolerance)

    def _implant(self, tolerance: mpq) -> None:
        self.circuit, error, _ = result_of(self.implanter.within(tolerance))
        network = replace(self.function, dag=as_dag(self.circuit))
        size, time, space, _, jumps = rates(network, self.region, self.dimension, self.function)
        if INF in (time, space):
            raise InputError(
                "cannot rule out a jump; expected a function that is Lipschitz in x and y, "
                f"and in t but for at most {MAX_JUMPS:,} jumps at fixed rational times"
            )
        self.size = size + error
        self.accuracy = Accuracy(error, time, space, jumps=2 * jumps * (size + error))


def _design(
    problem: Problem, names: Sequence[str], direction: int, eps: Number, parameters: str
) -> tuple[list[Circuit], Plan, mpq]:
    """The implants of the named data, of which the field is the first, with a plan and its bound."""
    m = require_problem(problem).dimension
    tolerance = positive(eps, "eps")
    if parameters not in ("least", "paper"):
        raise InputError(f"parameters is {quote(parameters)}; expected 'least' or 'paper'")
    region, stability = reach(problem.field, problem.domain, direction)
    around = widened(region, m, stability.margin) if stability else region
    data = [_Datum(problem, name, around if name == "field" else region) for name in names]
    plan, bound = _settle(problem, data, stability, tolerance, parameters)
    return [clamped(datum.circuit, datum.region, m) for datum in data], plan, bound


def _settle(
    problem: Problem, data: Sequence[_Datum], stability: Stability | None, eps: mpq, parameters: str
) -> tuple[Plan, mpq]:
    """Refine the implants until a plan meets eps. A finer implant may be steeper, and then ask for a finer one."""
    field = data[0]
    bends = [None if d.name == "initial" else bend(d.function, field.function, d.region, field.size) for d in data]
    for _ in range(MAX_ROUNDS):
        model = _model(problem, data, bends, stability, eps)
        shares = [FIELD_SHARE / max(model.gain(), eps), INITIAL_SHARE, SOURCE_SHARE / problem.horizon][: len(data)]
        knots = sum(datum.implanter.forecast(share * eps) for datum, share in zip(data, shares, strict=True))
        _require_storable(Plan(model.steps, 1, model.least_cells()), knots, data, eps)
        for datum, share in zip(data, shares, strict=True):
            datum.refine(share * eps)
        model = _model(problem, data, bends, stability, eps)
        if parameters == "paper":
            paper = paper_parameters(problem, eps)
            plan = _from_paper(model, Plan(paper.steps, paper.sweeps, paper.cells))
        else:
            plan = model.cheapest()
        if plan:
            _require_storable(plan, knots, data, eps)
            return plan, model.bound(plan)
    raise InputError("the field's implants grow steeper as they get finer; expected a field that is Lipschitz in x")


def _from_paper(model: ErrorModel, plan: Plan) -> Plan | None:
    """The paper's plan. It knows only the field, so steep data can need more sweeps as well as more cells."""
    least = model.cheapest()
    if least is None or model.bound(plan) <= model.eps:
        return least and plan
    for extra in range(least.sweeps + least.steps):
        if raised := model.with_enough_cells(plan._replace(sweeps=plan.sweeps + extra)):
            return raised
    return None


def _model(
    problem: Problem, data: Sequence[_Datum], bends: Sequence[mpq | None], stability: Stability | None, eps: mpq
) -> ErrorModel:
    exponent = max(data[0].accuracy.space, stability.spread if stability else 0) * problem.horizon
    if exponent > MAX_EXPONENT:
        raise LimitError(
            f"the field's Lipschitz constant in x times the horizon is {sympy.N(to_sympy(exponent), 3)!s}; "
            f"the limit is {MAX_EXPONENT}, as errors may grow by the exponential of that"
        )
    accuracies = {datum.name: datum.accuracy._replace(bend=bound) for datum, bound in zip(data, bends, strict=True)}
    return ErrorModel(eps, problem.horizon, data[0].size, stability=stability, **accuracies)


def _require_storable(plan: Plan, knots: int, data: Sequence[_Datum], eps: mpq) -> None:
    """For each cell a network stores its part of the running sums, and where each operation finds its arguments."""
    operations = [node for datum in data if datum.name != "initial" for _, node in inner_nodes(datum.circuit)]
    per_cell = 16 * data[0].dimension + sum(len(operation.sources) for operation in operations)
    size = plan.cells * per_cell + plan.steps * plan.sweeps * (32 + len(operations)) + KNOT_SIZE * knots
    if size > MAX_STORED:
        raise LimitError(
            f"eps = {short_text(eps, 12).removeprefix('≈ ')} needs {plan.steps} step(s) of about {rough(plan.cells)} "
            f"cells and tables of {rough(knots)} knots, a size of about {rough(size)} stored numbers; "
            f"the limit is {MAX_STORED:,}"
        )
