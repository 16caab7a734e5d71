"""The engine for one input. It pushes segments through the factors and merges equal ones, so depth is cheap."""

import math
from collections.abc import Sequence
from contextlib import suppress

import sympy
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.core.long_numbers import MAX_PRODUCT_BITS
from exactcomp.core.numbers import ONE, square_root, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines.line import junctions
from exactcomp.engines.line.circuit import Circuit, Form, combine, sample_points
from exactcomp.engines.line.crossing import NonlinearProductError
from exactcomp.engines.line.listing import list_pieces
from exactcomp.engines.line.moments import Pair, integrate_pairs
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.polynomials import Tail
from exactcomp.engines.line.search import Best, Highest, Objective, Search, Steepest
from exactcomp.engines.line.straightening import ask

# Outputs are first walked together on this fraction of the budget, unless the circuit is no deeper than SHALLOW.
JOINT_SHARE = 10
SHALLOW = 4
# The budget on which products are walked plainly, before higher moments are tried.
BEFORE_MOMENTS = 5000


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
    circuit = Circuit.of(program)
    if len(pairs) == 1 and pairs[0][1] is not None:
        return _integrals(circuit, box, pairs, budget)
    with suppress(LimitError):
        return _integrals(circuit, box, pairs, _joint_share(circuit, budget))
    # Unrelated deep parts are exponential together, though each may be cheap alone.
    totals = []
    tasks = list[tuple[list[Form], Pair]]()
    for i, j in pairs:
        if j is None:
            tasks = [([part], (0, None)) for part in circuit.independent_parts(circuit.outputs[i])]
        else:
            tasks = [([circuit.outputs[i], circuit.outputs[j]], (0, 1))]
        totals.append(sum(_integrals(circuit.asking(outputs), box, [pair], budget)[0] for outputs, pair in tasks))
    return totals


def _joint_share(circuit: Circuit, budget: Budget) -> Budget:
    """The budget on which outputs are first walked together. A shallow circuit is large only for being wide."""
    if max(node.depth for node in circuit.nodes) <= SHALLOW:
        return budget
    return budget.at_most(budget.max_pieces // JOINT_SHARE)


def _integrals(circuit: Circuit, box: Box, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
    def walked(share: Budget) -> list[mpq]:
        try:
            return ask(lambda walk: integrate_pairs(walk, pairs), circuit, box[0], share)
        except NonlinearProductError:
            return Tail(circuit, box[0]).integrate_pairs(pairs, share)

    if any(node.kind == "product" for node in circuit.nodes):
        # A running sum that enters a product, as in F * F, keeps segments apart unless its moments are carried.
        with suppress(LimitError):
            return walked(budget.at_most(BEFORE_MOMENTS))
        with suppress(LimitError):
            return Tail(circuit, box[0]).by_moments(pairs, _joint_share(circuit, budget))
    return walked(budget)


def count_pieces(program: Program, box: Box, budget: Budget) -> int:
    return ask(junctions.count_pieces, Circuit.of(program), box[0], budget)


def pieces(program: Program, box: Box, budget: Budget) -> Pieces:
    return ask(list_pieces, Circuit.of(program), box[0], budget)


def _search(circuit: Circuit, box: Box, objective: Objective, budget: Budget) -> tuple[Best, float]:
    return ask(lambda walk: Search(walk, objective).run(), circuit, box[0], budget, late=len(circuit.outputs) > 1)


def _upper(best: Best, unseen: float) -> sympy.Expr:
    return sympy.oo if unseen == math.inf else to_sympy(mpq(unseen) if unseen > best.score else best.score)


def maximum(program: Program, box: Box, budget: Budget) -> Bounds:
    best, unseen = _search(Circuit.of(program), box, Highest(), budget)
    return Bounds(best.score, _upper(best, unseen), (best.start,))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds:
    circuit = Circuit.of(program)
    is_continuous = circuit.is_continuous_as_written
    if not is_continuous:
        try:
            if (jump := ask(junctions.find_jump, circuit, box[0], budget)) is not None:
                return Bounds(sympy.oo, sympy.oo, (jump,))
            is_continuous = True
        except LimitError:
            pass
    norm = norm if len(circuit.outputs) > 1 else "1"
    if norm != "inf":
        results = [_search(circuit, box, Steepest(norm), budget)]
    else:
        results = [_search(circuit, box, Steepest(norm), _joint_share(circuit, budget))]
        if results[0][1] > -math.inf and not budget.expired:
            results = [_search(circuit.asking([output]), box, Steepest(norm), budget) for output in circuit.outputs]
    best = max(best for best, _ in results)
    bounds = [to_sympy(best.score), _upper(best, max(unseen for _, unseen in results) if is_continuous else math.inf)]
    lower, upper = map(square_root, bounds) if norm == "2" else bounds
    return Bounds(lower, upper, ((best.start + best.end) / 2,))


def nonzero_point(program: Program, box: Box, budget: Budget) -> Point | None:
    circuit = Circuit.of(program)
    if (x := _sampled_nonzero(circuit, box)) is not None:
        return (x,)
    squares = _integrals(circuit, box, [(i, i) for i in range(len(circuit.outputs))], budget)
    output = next((output for output, square in zip(circuit.outputs, squares, strict=True) if square), None)
    if output is None:
        return None
    try:
        for sign in (ONE, -ONE):
            signed = circuit.asking([combine([(sign, output)])])
            best, _ = _search(signed, box, Highest(), budget)
            if best.score > 0:
                # The output is affine and not 0 on that piece, so it vanishes at one inner point at most.
                inside = (best.start + (best.end - best.start) / denominator for denominator in (2, 3))
                return (next(x for x in inside if signed.run(x, lambda *_: None, MAX_PRODUCT_BITS)[0]),)
    except NonlinearProductError:
        pass
    return (Tail(circuit, box[0]).nonzero_point(budget),)


def _sampled_nonzero(circuit: Circuit, box: Box) -> mpq | None:
    """A sample at which an output is continuous and not 0. Most pairs of different functions end here."""
    jumps = []

    def note_jump(index: int, argument: mpq) -> None:
        table = circuit.nodes[index].table
        if table is not None and not table.is_continuous and argument in table.on(argument, argument).lists.knots:
            jumps.append(index)

    with suppress(LimitError):
        for x in sample_points(*box[0], 2):
            jumps.clear()
            if any(circuit.run(x, note_jump)) and not jumps:
                return x
    return None
