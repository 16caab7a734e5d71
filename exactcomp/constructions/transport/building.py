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
from exactcomp.constructions.transport.constants import lipschitz_bounds, second_derivative_bound, without_floors
from exactcomp.constructions.transport.network import characteristics_dag, clamped, solution_dag
from exactcomp.constructions.transport.paper import paper_parameters
from exactcomp.constructions.transport.periods import MAX_JUMPS
from exactcomp.constructions.transport.problem import Problem, require_problem
from exactcomp.constructions.transport.reference import reference_characteristics, reference_solution
from exactcomp.constructions.transport.region import reachable_set, widened
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.components import Kind
from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, InputError, LimitError, require_among
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, to_sympy
from exactcomp.core.table import Floats
from exactcomp.intervals.rational import INF
from exactcomp.measures.task import prepare

# The most machine numbers that a network may store.
MAX_STORED = 10_000_000
# A knot is four exact rationals, which take the memory of about this many machine numbers.
KNOT_SIZE = 64
# Errors may grow by exp(λT), and so does the size.
MAX_EXPONENT = 200
# The slopes of finer and finer implants settle in a few rounds if the field is Lipschitz.
MAX_ROUNDS = 6
# The parts of eps that the implants may use. An implant's size grows only with the square root of its accuracy.
FIELD_SHARE = mpq(1, 6)
SOURCE_SHARE = mpq(1, 12)
INITIAL_SHARE = mpq(1, 32)


@dataclass(frozen=True, repr=False)
class TransportApproximation(Approximation):
    """An `Approximation` with inputs (t, x, y), as `characteristics` and `solution` return it.

    Attributes
    ----------
    function : {"characteristics", "solution"}
        What it approximates.
    steps, sweeps, cells : int
        It takes K time steps, each of μ Picard iterations with the midpoint rule on q cells.

    Examples
    --------
    >>> network = characteristics(Problem(field=["y1"]), "1/10")
    >>> network.function, network.steps, network.sweeps, network.cells
    ('characteristics', 1, 1, 1)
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

    Parameters
    ----------
    problem : Problem
    eps : positive number
        The greatest error allowed, in the max-norm.
    parameters : {"least", "paper"}
        "least" takes the fewest sweeps and cells that the bound allows. "paper" takes those of `paper_parameters`, with
        more if the bound needs them.

    Returns
    -------
    TransportApproximation

    Raises
    ------
    InputError
        If the characteristics are not shown to be bounded, or the data to be Lipschitz between jumps in t.
    LimitError
        If the network is too large to be stored.

    Examples
    --------
    >>> network = characteristics(Problem(field=["y1*Abs(x1)"]), "1/100")
    >>> bool(abs(network.composition(1, 1, 1) - sympy.E) <= network.error_bound)
    True
    """
    [field], plan, bound = _implants_and_plan(problem, ["field"], 1, eps, parameters)
    composition = Composition(
        characteristics_dag(field, problem.horizon, plan), names=problem.names, box=problem.domain
    )
    return TransportApproximation(composition, to_sympy(bound), "characteristics", *plan)


def solution(problem: Problem, eps: Number, *, parameters: str = "least") -> TransportApproximation:
    """A network within eps of the solution u(t, x, y).

    Parameters
    ----------
    problem : Problem
    eps : positive number
        The greatest error allowed, in the max-norm.
    parameters : {"least", "paper"}
        As for `characteristics`.

    Returns
    -------
    TransportApproximation

    Raises
    ------
    InputError
        If the characteristics are not shown to be bounded, or the data to be Lipschitz between jumps in t.
    LimitError
        If the network is too large to be stored.

    Examples
    --------
    >>> network = solution(Problem(field=["y1"], initial="Max(0, 1 - Abs(x1))", source="1"), "1/100")
    >>> network.composition("1/2", "1/2", "1/2"), network.error_bound
    (5/4, 0)
    """
    (field, initial, source), plan, bound = _implants_and_plan(
        problem, ["field", "initial", "source"], -1, eps, parameters
    )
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
            self.function = without_floors(self.function, region)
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
        size, time, space, _, jumps = lipschitz_bounds(network, self.region, self.dimension, self.function)
        if INF in (time, space):
            raise InputError(
                "cannot rule out a jump; expected a function that is Lipschitz in x and y, "
                f"and in t but for at most {MAX_JUMPS:,} jumps at fixed rational times"
            )
        self.size = size + error
        self.accuracy = Accuracy(error, time, space, jumps=2 * jumps * (size + error))


def _implants_and_plan(
    problem: Problem, names: Sequence[str], direction: int, eps: Number, parameters: str
) -> tuple[list[Circuit], Plan, mpq]:
    """The implants of the named data, of which the field is the first, with a plan and its bound."""
    m = require_problem(problem).dimension
    tolerance = positive(eps, "eps")
    require_among(parameters, "parameters", "least", "paper")
    region, stability = reachable_set(problem.field, problem.domain, direction)
    around = widened(region, m, stability.margin) if stability else region
    data = [_Datum(problem, name, around if name == "field" else region) for name in names]
    plan, bound = _refine_and_plan(problem, data, stability, tolerance, parameters)
    return [clamped(datum.circuit, datum.region, m) for datum in data], plan, bound


def _refine_and_plan(
    problem: Problem, data: Sequence[_Datum], stability: Stability | None, eps: mpq, parameters: str
) -> tuple[Plan, mpq]:
    """Refine the implants until a plan meets eps. A finer implant may be steeper, and then ask for a finer one."""
    field = data[0]
    curvatures = [
        None if d.name == "initial" else second_derivative_bound(d.function, field.function, d.region, field.size)
        for d in data
    ]
    for _ in range(MAX_ROUNDS):
        model = _model(problem, data, curvatures, stability, eps)
        shares = [FIELD_SHARE / max(model.field_sensitivity(), eps), INITIAL_SHARE, SOURCE_SHARE / problem.horizon][
            : len(data)
        ]
        knots = sum(datum.implanter.forecast(share * eps) for datum, share in zip(data, shares, strict=True))
        _require_storable(Plan(model.steps, 1, model.least_cells()), knots, data, eps)
        for datum, share in zip(data, shares, strict=True):
            datum.refine(share * eps)
        model = _model(problem, data, curvatures, stability, eps)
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
    problem: Problem, data: Sequence[_Datum], curvatures: Sequence[mpq | None], stability: Stability | None, eps: mpq
) -> ErrorModel:
    exponent = max(data[0].accuracy.space, stability.log_norm if stability else 0) * problem.horizon
    if exponent > MAX_EXPONENT:
        raise LimitError(
            f"the field's Lipschitz constant in x times the horizon is {sympy.N(to_sympy(exponent), 3)!s}; "
            f"the limit is {MAX_EXPONENT}, as errors may grow by the exponential of that"
        )
    accuracies = {
        datum.name: datum.accuracy._replace(curvature=bound) for datum, bound in zip(data, curvatures, strict=True)
    }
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
