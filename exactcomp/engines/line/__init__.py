"""The exact engine for one input: it propagates line segments through the circuit, and merges equal ones.

Cut the circuit between the nodes that are computed and the rest. On each piece of the domain the values that are live
at the cut, called *columns*, are affine in x, so they trace a *segment*. One *step* splits every segment at its
*breakpoints*, where the argument of one of the next tables meets a knot, and maps the pieces to new segments. So far
this is the method of ExactLine (Sotoudeh and Thakur, "Computing linear restrictions of neural networks", 2019). Here
equal segments, reversed ones too, are then merged, as equal states are in dynamic programming. The 2ᵏ pieces of a
sawtooth are one segment, so depth is cheap. The sequence of all steps is the *walk*.

A term that reaches an output through affine maps alone is added to that output's *running sum* as soon as it is known,
and is no column after that. Each question keeps its own summary of the pieces that a segment stands for:

- integrals: the pushforward of Lebesgue measure, and moments of the running sums (`moments`, `higher_moments`);
- extrema and Lipschitz constants: the preimages that no other dominates, with branch and bound (`search`);
- piece counts and jumps: the one-sided limits and derivatives at each breakpoint (`counting`);
- the list of pieces: nothing, as the recorded steps are composed afterwards (`listing`).

A step in arrays has a fixed cost, so `chains` and `polylines` answer for small functions before the walk is asked.
Other routes into this package are `gram` for many inner products, `polynomial_extrema` for piecewise polynomials,
`unbounded` for rays and the whole line, `deciding` for conditions at every point, and `envelope` for plots.

Numbers are held in a `RationalArray`: as machine integers or, where its `bound` is None, as *long* GMP rationals.
Read `frontier`, `transition` and `walk` first. A new question is a function of a `SegmentWalk` that loops over its
steps, and `stable_units.answer` runs it. An attempt that exceeds its budget, or meets a product that is not piecewise
linear, returns a `Failure`. The functions of this module raise it, unless they say that they give None.
"""

import math
from collections.abc import Sequence

import sympy
from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, square_root, to_sympy
from exactcomp.core.program import Pair, Program
from exactcomp.engines.line import polylines
from exactcomp.engines.line.counting import count_maximal_pieces, find_jump
from exactcomp.engines.line.listing import list_pieces
from exactcomp.engines.line.moments import integrate_pairs
from exactcomp.engines.line.outcome import Failure, failed_for, first_within_limits, none_if, required
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.polynomials import PolynomialPart, integrate_by_moments, integrate_on_segments
from exactcomp.engines.line.sampling import sample_points, sampled_nonzero, trace_at
from exactcomp.engines.line.search import Score, SearchResult, SegmentSearch, SlopeScore, ValueScore
from exactcomp.engines.line.simplifier import independent_summands, is_continuous_as_written, simplified
from exactcomp.engines.line.stable_units import answer
from exactcomp.engines.line.tuning import BEFORE_MOMENTS, JOINT_SHARE, LISTED_PIECES, SHALLOW_DEPTH


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget) -> list[mpq]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    circuit = required(simplified(program))
    if len(pairs) == 1 and pairs[0][1] is not None:
        return required(_integrals(circuit, box, pairs, budget))
    if (totals := none_if("limit", _integrals(circuit, box, pairs, _joint_share(circuit, budget)))) is not None:
        return totals
    # Unrelated deep parts are exponential together, though each may be cheap alone.
    totals = []
    for i, j in pairs:
        first = circuit.outputs[i]
        parts = (
            [[part] for part in independent_summands(circuit, first)] if j is None else [[first, circuit.outputs[j]]]
        )
        pair = (0, None if j is None else 1)
        totals.append(sum(required(_integrals(circuit.with_outputs(part), box, [pair], budget))[0] for part in parts))
    return totals


def _joint_share(circuit: Circuit, budget: Budget) -> Budget:
    """The budget on which outputs are first walked together."""
    return budget if max(circuit.depths) <= SHALLOW_DEPTH else budget.at_most(budget.max_pieces // JOINT_SHARE)


def _integrals(circuit: Circuit, box: Box, pairs: Sequence[Pair], budget: Budget) -> list[mpq] | Failure:
    def walked(share: Budget) -> list[mpq] | Failure:
        # Only the walk can tell whether both sides of a product vary on one piece.
        totals = answer(lambda walk: integrate_pairs(walk, pairs), circuit, box[0], share)
        return integrate_on_segments(circuit, box[0], pairs, share) if failed_for("nonlinear", totals) else totals

    if all(node.kind != "product" for node in circuit.nodes):
        return walked(budget)
    # A running sum that enters a product, as in F * F, keeps segments apart unless its moments are carried.
    return first_within_limits(
        lambda: walked(budget.at_most(BEFORE_MOMENTS)),
        lambda: integrate_by_moments(circuit, box[0], pairs, _joint_share(circuit, budget)),
        lambda: walked(budget),
    )


def count_pieces(program: Program, box: Box, budget: Budget) -> int:
    """The number of maximal intervals on which the outputs are affine."""
    return required(answer(count_maximal_pieces, required(simplified(program)), box[0], budget))


def try_count_pieces(program: Program, box: Box, budget: Budget) -> int | None:
    """As `count_pieces`, but None past the budget."""
    return none_if("limit", answer(count_maximal_pieces, required(simplified(program)), box[0], budget))


def pieces(program: Program, box: Box, budget: Budget) -> Pieces:
    """The maximal intervals on which the outputs are affine."""
    return required(answer(list_pieces, required(simplified(program)), box[0], budget))


def try_pieces(program: Program, box: Box, budget: Budget) -> Pieces | None:
    """As `pieces`, but None past the budget."""
    return none_if("limit", answer(list_pieces, required(simplified(program)), box[0], budget))


def sup_norm(program: Program, box: Box, budget: Budget) -> mpq | None:
    """The greatest absolute value of any output, if the outputs are many and their pieces few and affine; else None."""
    outputs = len(program.outputs)
    if outputs <= 2 or isinstance(circuit := simplified(program), Failure):
        return None
    listed = answer(list_pieces, circuit, box[0], budget.at_most(LISTED_PIECES * outputs))
    return None if isinstance(listed, Failure) else abs(listed.limits.reshape(-1)).extremes()[1]


def _search(circuit: Circuit, box: Box, score: Score, budget: Budget) -> SearchResult | None:
    """None if the function is not piecewise linear."""
    # A norm is no sum over the outputs, so several of them must arrive together.
    are_several = len(circuit.outputs) > 1
    found = answer(lambda walk: SegmentSearch(walk, score).run(), circuit, box[0], budget, carry_outputs=are_several)
    return none_if("nonlinear", found)


def _upper(lower: mpq, open_bound: float) -> sympy.Expr:
    return sympy.oo if open_bound == math.inf else to_sympy(mpq(open_bound) if open_bound > lower else lower)


def maximum(program: Program, box: Box, budget: Budget) -> Bounds | None:
    """The essential supremum of the one output, or None if the function is not piecewise linear."""
    circuit = simplified(program)
    if isinstance(circuit, Failure) or (found := _search(circuit, box, ValueScore(), budget)) is None:
        return None
    return Bounds(found.best.score, _upper(found.best.score, found.open_bound), (found.best.start,))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds | None:
    """The Lipschitz constant in the given norm on the outputs, or None if the function is not piecewise linear."""
    if isinstance(circuit := simplified(program), Failure):
        return None
    jump = None if is_continuous_as_written(circuit) else answer(find_jump, circuit, box[0], budget)
    if isinstance(jump, mpq):
        return Bounds(sympy.oo, sympy.oo, (jump,))
    norm = norm if len(circuit.outputs) > 1 else "1"
    if failed_for("nonlinear", jump) or (found := _steepest(circuit, box, norm, budget)) is None:
        return None
    # Where a jump could not be ruled out, the slopes give only a lower bound.
    bounds = [to_sympy(found.best.score), _upper(found.best.score, found.open_bound if jump is None else math.inf)]
    lower, upper = map(square_root, bounds) if norm == "2" else bounds
    return Bounds(lower, upper, ((found.best.start + found.best.end) / 2,))


def _steepest(circuit: Circuit, box: Box, norm: str, budget: Budget) -> SearchResult | None:
    """The search for the greatest slope. In the maximum norm, outputs that are too much together go one by one."""
    joint = _search(circuit, box, SlopeScore(norm), _joint_share(circuit, budget) if norm == "inf" else budget)
    if norm != "inf" or joint is None or joint.open_bound == -math.inf or budget.expired:
        return joint
    results = []
    for output in circuit.outputs:
        if (found := _search(circuit.with_outputs([output]), box, SlopeScore(norm), budget)) is None:
            return None
        results.append(found)
    return SearchResult(max(found.best for found in results), max(found.open_bound for found in results))


def nonzero_point(program: Program, box: Box, budget: Budget) -> Point | None:
    """A point with a nonzero output, off every jump; None if all outputs are 0 almost everywhere."""
    circuit = required(simplified(program))
    if (point := sampled_nonzero(circuit, [(x,) for x in sample_points(*box[0], 2)])) is not None:
        return point
    pairs = [(i, i) for i in range(len(circuit.outputs))]
    # Where the outputs have cancelled, nothing is left to list.
    listed = polylines.integrals(program, box, pairs, budget) if circuit.needed else None
    squares = listed or required(_integrals(circuit, box, pairs, budget))
    output = next((output for output, square in zip(circuit.outputs, squares, strict=True) if square), None)
    if output is None:
        return None
    # The integral of this output's square is positive, so the output or its negative has a positive maximum.
    for sign in (ONE, -ONE):
        signed = circuit.with_outputs([output.scaled(sign)])
        if (found := _search(signed, box, ValueScore(), budget)) is None:
            break
        score, start, end = found.best
        if score > 0:
            # The output is affine and not 0 on that piece, so it vanishes at one inner point at most.
            inside = (start + (end - start) / denominator for denominator in (2, 3))
            return (next(x for x in inside if (trace := trace_at(signed, (x,), math.inf)) and trace.outputs[0]),)
    return (required(required(PolynomialPart.of(circuit)).nonzero_point(box[0], budget)),)
