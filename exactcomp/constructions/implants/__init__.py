"""ReLU networks in place of smooth factors, with a guaranteed error: Dahmen's Proposition 2.2 and Lemma 2.1.

An implant is a piecewise-linear interpolant that stands in for a smooth part of a composition.

1. `decomposition` turns the composition into a scalar circuit (`builder`) and marks what must be approximated.
   `ramps` may first make the conditions of a Piecewise continuous.
2. `tolerances` bounds the range of each node by interval arithmetic, and divides eps among the marked nodes according
   to the Lipschitz constants of what follows them.
3. Each is interpolated to its tolerance: in one variable by adaptive bisection (`univariate`), in several on the Kuhn
   triangulation of a grid (`multivariate`), and a product by the polarization identity (`products`).
4. The errors are propagated forward in rationals. `cancellation` tightens that bound for wide networks, by interval
   sensitivities and by the S-procedure (`multipliers`).
5. `layout` arranges the circuit in layers.
"""

from dataclasses import replace

from gmpy2 import mpq

from exactcomp.constructions.implants.approximation import Approximation
from exactcomp.constructions.implants.cancellation import tightened_bound
from exactcomp.constructions.implants.decomposition import MAX_GRID_VARIABLES, ImplantPolicy, decompose, is_approximated
from exactcomp.constructions.implants.layout import as_dag
from exactcomp.constructions.implants.obstacles import JUMP, Obstacle, result_of
from exactcomp.constructions.implants.ramps import with_ramps
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.implants.tolerances import Implanter
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.components import Kind
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError, LimitError, quote, require_among
from exactcomp.core.numbers import ZERO, Number, rational, to_sympy
from exactcomp.core.program import Product, Smooth
from exactcomp.engines.enclosure import refuse_undefined
from exactcomp.intervals.rational import magnitude
from exactcomp.measures.options import make_budget
from exactcomp.measures.task import prepare

__all__ = ["Approximation", "implant"]


def implant(
    F: Composition,
    box: BoxLike,
    eps: Number,
    products: bool = False,
    *,
    method: str = "auto",
    time_limit: Number = None,
) -> Approximation:
    """A ReLU network within eps of F on a box, as in Dahmen's Proposition 2.2.

    The smooth parts of each factor are replaced by piecewise-linear interpolants. What is piecewise linear is kept.

    Parameters
    ----------
    F : Composition
    box : box
        An interval (low, high) for all inputs, or one for each.
    eps : positive number
        The greatest error allowed, in the max-norm.
    products : bool
        Whether ReLUs also replace the products in multi-affine components, such as x*y + z.
    method : {"auto", "split", "grid"}
        "split" interpolates the functions of one variable from which a component is made. "grid" interpolates a
        component of two or three variables as a whole. "auto" is "split" or, if that meets a pole or a jump, "grid".
    time_limit : number, optional
        In seconds.

    Returns
    -------
    Approximation
        The network, with its error bound and its size.

    Raises
    ------
    InputError
        If F is not shown to be defined and bounded, or if a jump follows an approximated value.
    LimitError
        If the network would be too large, or the time is up.

    Examples
    --------
    >>> import exactcomp as ec
    >>> network = ec.implant(ec.factor("x**2"), (0, 1), "1/50")
    >>> network.error_bound, network.composition("3/8")
    (1/64, 5/32)
    """
    require_among(method, "method", "auto", "split", "grid")
    tolerance = positive(eps, "eps")
    F = require_composition(F, "F").with_scale_as_factor()
    with make_budget(time_limit=time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        refuse_undefined(task.program, task.box, budget)
        budget.report("implanting")
        return _by_method(F, task.whole_box, tolerance, products, method)


def _by_method(F: Composition, box: Box, eps: mpq, products: bool, method: str) -> Approximation:
    """A part may have a pole or a jump that the whole does not have. Only its enclosures show that."""
    policy = ImplantPolicy(
        method == "grid", Kind.AFFINE if products else Kind.MULTI_AFFINE, clamps=True, ramps=products
    )
    first = _implant(F, box, eps, policy)
    if not isinstance(first, Obstacle):
        return first
    alternatives = []
    if first is JUMP and not policy.ramps:
        alternatives.append((F, policy._replace(ramps=True)))
    if method == "auto":
        whole = replace(F, dag=Dag(F.input_size, (DagNode(F.dag),))) if F.input_size <= MAX_GRID_VARIABLES else F
        alternatives.append((whole, policy._replace(grids=True)))
    try:
        outcomes = (_implant(function, box, eps, other) for function, other in alternatives)
        return result_of(next((outcome for outcome in outcomes if not isinstance(outcome, Obstacle)), first))
    except LimitError as limit:
        # At a true pole or jump every grid is too coarse, and its size would not tell the user why.
        raise InputError(first.message) from limit


def positive(value: Number, name: str) -> mpq:
    if (number := rational(value, name)) <= 0:
        raise InputError(f"{name} is {quote(value)}; expected a positive number")
    return number


def _implant(F: Composition, box: Box, eps: mpq, policy: ImplantPolicy) -> Approximation | Obstacle:
    if not any(isinstance(step, Smooth | Product) for step in F.program.steps):
        return Approximation(replace(F, box=box), to_sympy(ZERO))
    circuit = decompose(F.dag, policy)
    error = ZERO
    if any(map(is_approximated, circuit.nodes)):
        if policy.ramps:
            circuit, error = with_ramps(circuit, box, eps / 2) or (circuit, ZERO)
        if isinstance(implanter := Implanter.on(circuit, box), Obstacle):
            return implanter
        if isinstance(implanted := implanter.within(eps - error), Obstacle):
            return implanted
        error += tightened_bound(circuit, implanted.local_errors, box, implanted.error)
        circuit = implanted.circuit
        size = max(magnitude(implanter.ranges[output]) for output in implanter.outputs)
        if 0 < error < size / 2**30:
            # So small a bound can be met all over the box, and a check in floats would then find it exceeded.
            error = min(short_above(error + size / 2**48), eps)
    return Approximation(replace(F, dag=as_dag(circuit), box=box), to_sympy(error))
