"""The exact engine for deep functions of a few inputs: it propagates polytopes, and merges equal ones.

A *cell* is a polytope in the domain on which the tables so far are affine, and a circuit *folds* if its cells multiply
with depth. A cell's *image* in the values that are live takes the place of a segment of the engine for one input.
A step cuts each image at the knots of its tables and maps the *pieces*, and equal images are merged. The 4ᵐ cells of
Yarotsky's product have a handful of images at every depth. The steps, the running sums, the removal of stable units
and the arithmetic of moments are those of `engines.line`, and the polytopes are those of `engines.cells`.

An image has canonical coordinates, its *chart*: the first live values that are independent on it. So equal images have
equal vertices. A piece *collapses* if the live values have fewer dimensions on it than before. Then its image is a
projection, and what varies over the piece is handed to its facets.

Read `images`, `transition` and `walk` first. Each question is a summary that goes through the walk:

- integrals: forward, the densities of moments (`moments`), after unrelated summands are set apart (`summands`);
- maxima: forward, the running sums that no other dominates (`maxima`);
- Lipschitz constants: backward, a convex hull of Jacobians (`gradients`);
- the number of cells, and a point where the function is not 0 (`support`): backward.

Every function here returns None if the circuit does not seem to fold (`choice`), or if its images do not merge.
Two more routes lead here: `parts` for sums with many inputs, and `quadratics` for extrema without any merging.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from gmpy2 import mpq

from exactcomp.circuit import Circuit, connected_components, form_of, program_of
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Pair, Program
from exactcomp.engines.cells.circuit import try_circuit_of
from exactcomp.engines.cells.enumeration import too_many
from exactcomp.engines.cells.optima import off_unused_kinks
from exactcomp.engines.cells.parts import parts_of
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.sampling import sampled_nonzero
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.polytopes.choice import circuit_of, folds, points_in, walk_through
from exactcomp.engines.polytopes.gradients import lipschitz_constant
from exactcomp.engines.polytopes.maxima import greatest_value
from exactcomp.engines.polytopes.moments import integrate_over_images
from exactcomp.engines.polytopes.support import point_in_support
from exactcomp.engines.polytopes.tuning import COUNTED_PIECES, MAX_INPUTS


def _folding_circuit(program: Program, domain: Box | Domain, budget: Budget) -> Circuit | None:
    """The circuit, if it is for this engine. Parts with one input each are better left to the engine for those."""
    if program.input_size > MAX_INPUTS or (circuit := circuit_of(program)) is None:
        return None
    parts = _parts(circuit, circuit.needed, Domain.of(domain))
    return circuit if len(parts) < program.input_size and folds(circuit, domain, budget) else None


def _parts(circuit: Circuit, units: Iterable[int], domain: Domain) -> list[list[int]]:
    """The inputs and the units in independent groups. A constraint is taken to tie all inputs together."""
    inputs = range(circuit.input_size)
    return connected_components(circuit.nodes, [*inputs, *units], [inputs] if domain.constraints else [])


def integrals(program: Program, domain: Box | Domain, pairs: Sequence[Pair], budget: Budget) -> list[mpq] | None:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    if (circuit := _folding_circuit(program, domain, budget)) is None:
        return None
    if isinstance(part := PolynomialPart.of(circuit), Failure) or (integrands := part.integrands(pairs)) is None:
        return None
    totals = integrate_over_images(walk_through(part.inner, domain, budget), integrands)
    return None if isinstance(totals, Failure) else totals


def maximum(program: Program, domain: Box | Domain, budget: Budget) -> Bounds | None:
    """The essential supremum of the one output, if that is piecewise linear."""
    circuit = _folding_circuit(program, domain, budget)
    return None if circuit is None else greatest_value(walk_through(circuit, domain, budget))


def lipschitz(program: Program, domain: Box | Domain, norm: str, budget: Budget) -> Bounds | None:
    """The constant of a piecewise-linear function without tables that jump, as no image knows its neighbours."""
    if (circuit := _folding_circuit(program, domain, budget)) is None or not is_continuous_as_written(circuit):
        return None
    # In the maximum norm it is the greatest of the outputs' own.
    circuits = [circuit.with_outputs([output]) for output in circuit.outputs] if norm == "inf" else [circuit]
    found = lipschitz_constant((walk_through(each, domain, budget) for each in circuits), norm)
    return None if found is None else off_unused_kinks(program, domain, found)


def nonzero_point(program: Program, domain: Box | Domain, budget: Budget) -> Point | None:
    """A point with a nonzero output, off every jump, or () if all outputs are 0 almost everywhere."""
    if (circuit := _folding_circuit(program, domain, budget)) is None:
        return None
    if (point := sampled_nonzero(circuit, islice(points_in(Domain.of(domain)), 2))) is not None:
        return point
    found = point_in_support(walk_through(circuit, domain, budget, may_curve=True))
    return None if isinstance(found, Failure) else found


def count_cells(program: Program, domain: Box | Domain, budget: Budget) -> int | None:
    """The number of activation regions: of paths through the walk, multiplied over the parts that share no input."""
    if (circuit := circuit_of(program, every_kink=True)) is None or not folds(_every_unit(circuit), domain, budget):
        return None
    total = 1
    whole = Domain.of(domain)
    for nodes in _parts(circuit, range(program.input_size, len(circuit.nodes)), whole):
        inputs = [node for node in nodes if node < program.input_size]
        if len(inputs) > MAX_INPUTS:
            return None
        part = circuit.keeping(inputs, nodes[len(inputs) :], [])
        own = whole if whole.constraints else tuple(whole.box[index] for index in inputs)
        walk = walk_through(part, own, budget, chosen=_every_unit)
        if isinstance(count := walk.backward(1, lambda children, _: sum(later for _, later in children)), Failure):
            return None
        total *= count
    return total


def count_pieces(program: Program, domain: Box | Domain, budget: Budget) -> None:
    """Linear regions are not merged here. But a short walk may show that the cell engine would visit too many cells."""
    if _folding_circuit(program, domain, budget) is None or (circuit := try_circuit_of(program, domain)) is None:
        return
    for part, inputs, _ in parts_of(circuit):
        if len(inputs) > 1:
            count = count_cells(program_of(part), part.domain, budget.at_most(COUNTED_PIECES))
            if count is not None and count > budget.max_pieces:
                raise too_many(budget)


def _every_unit(circuit: Circuit) -> Circuit:
    """The circuit with one output, which needs all of its tables and products."""
    units = [index for index, node in enumerate(circuit.nodes) if node.kind not in ("input", "sum")]
    return circuit.with_outputs([form_of(dict.fromkeys(units, ONE))])
