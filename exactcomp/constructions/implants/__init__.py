"""ReLU networks in place of smooth factors, with a guaranteed error: Dahmen's Proposition 2.2 and Lemma 2.1."""

from contextlib import suppress
from dataclasses import replace

from gmpy2 import mpq

from exactcomp.constructions.implants.approximation import Approximation
from exactcomp.constructions.implants.carving import MAX_GRID_VARIABLES, Policy, carve, is_approximated
from exactcomp.constructions.implants.ramps import with_ramps
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.implants.sharpening import sharpened
from exactcomp.constructions.implants.tolerances import JUMP, Implanter
from exactcomp.constructions.implants.wiring import as_dag
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.components import Kind
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import Error, InputError, quote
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
    """A network within eps of F on the box, in which ReLUs replace each generic component of each factor.

    What is piecewise linear goes in exactly. Multi-affine components keep their products unless `products` is true.
    The `method` "split" interpolates the smooth functions of one variable from which a component is made;
    "grid" interpolates a component of two or three variables as a whole; "auto" tries "grid" if "split" fails.
    After `time_limit` seconds it raises `ec.LimitError`.

    >>> import exactcomp as ec
    >>> network = ec.implant(ec.factor("x**2"), (0, 1), "1/50")
    >>> network.error_bound, network.composition("3/8")
    (1/64, 5/32)
    """
    if method not in ("auto", "split", "grid"):
        raise InputError(f"method is {quote(method)}; expected 'auto', 'split' or 'grid'")
    tolerance = positive(eps, "eps")
    F = require_composition(F, "F").with_scale_as_factor()
    with make_budget(time_limit=time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        refuse_undefined(task.program, task.box, budget)
        budget.report("implanting")
        return _by_method(F, task.whole_box, tolerance, products, method)


def _by_method(F: Composition, box: Box, tolerance: mpq, products: bool, method: str) -> Approximation:
    policy = Policy(method == "grid", Kind.AFFINE if products else Kind.MULTI_AFFINE, clamps=True, ramps=products)
    try:
        return _implant(F, box, tolerance, policy)
    except InputError as refusal:
        # A part may have a pole or a jump that the whole does not have.
        whole = replace(F, dag=Dag(F.input_size, (DagNode(F.dag),))) if F.input_size <= MAX_GRID_VARIABLES else F
        if not products and refusal.args == (JUMP,):
            with suppress(Error):
                return _implant(F, box, tolerance, policy._replace(ramps=True))
        if method == "auto":
            with suppress(Error):
                return _implant(whole, box, tolerance, policy._replace(grids=True))
        raise


def positive(value: Number, name: str) -> mpq:
    if (number := rational(value, name)) <= 0:
        raise InputError(f"{name} is {quote(value)}; expected a positive number")
    return number


def _implant(F: Composition, box: Box, eps: mpq, policy: Policy) -> Approximation:
    if not any(isinstance(step, Smooth | Product) for step in F.program.steps):
        return Approximation(replace(F, box=box), to_sympy(ZERO))
    circuit = carve(F.dag, policy)
    error = ZERO
    if any(is_approximated(operation.rule) for operation in circuit.operations):
        if policy.ramps:
            circuit, error = with_ramps(circuit, box, eps / 2) or (circuit, ZERO)
        implanter = Implanter(circuit, box)
        implanted = implanter.within(eps - error)
        size = max(magnitude(implanter.ranges[output]) for output in circuit.outputs)
        circuit, error = implanted.circuit, error + sharpened(circuit, implanted.links, box, implanted.error)
        if 0 < error < size / 2**30:
            # So small a bound can be met all over the box, and a check in floats would then find it exceeded.
            error = min(short_above(error + size / 2**48), eps)
    return Approximation(replace(F, dag=as_dag(circuit), box=box), to_sympy(error))
