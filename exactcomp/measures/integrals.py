"""Integrals, inner products and norms."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget
from exactcomp.core.composition import Composition
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, rational, scaled, square_root
from exactcomp.core.program import Builder, Lookup
from exactcomp.core.table import ABS
from exactcomp.measures.options import make_budget, norm_name
from exactcomp.measures.task import Task, prepare

LISTED_PIECES = 5000


def integrate(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES) -> Any:
    """The integral of F over the box: a number, or a tuple for several outputs. Held inputs are not integrated over.

    >>> import exactcomp as ec
    >>> ec.integrate(ec.factor("Abs(x)"), (-1, 2))
    5/2
    """
    with make_budget(max_pieces) as budget:
        totals = _integrals(prepare({"F": F}, box, budget), budget)
    values = tuple(scaled(F.scale, total) for total in totals)
    return values if len(values) > 1 else values[0]


def _integrals(task: Task, budget: Budget) -> list[mpq]:
    return task.engine.integrals(task.program, task.box, [(i, None) for i in range(len(task.program.outputs))], budget)


def inner(F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES) -> sympy.Expr:
    """The L² inner product of F and G over the box, summed over the outputs.

    >>> import exactcomp as ec
    >>> ec.inner(ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("x"), (0, 1))
    1/4
    """
    with make_budget(max_pieces) as budget:
        task = prepare({"F": F} if F is G else {"F": F, "G": G}, box, budget)
        pairs = [(i, i if F is G else F.output_size + i) for i in range(F.output_size)]
        total = sum(task.engine.integrals(task.program, task.box, pairs, budget), ZERO)
    return scaled(F.scale * G.scale, total)


def norm(F: Composition, box: BoxLike = None, p: int | str = 2, *, max_pieces: int = MAX_PIECES) -> sympy.Expr:
    """The Lᵖ norm of F on the box for p = 1, 2 or "inf", with the same p-norm on its outputs.

    >>> import exactcomp as ec
    >>> ec.norm(ec.factor("Min(2*x, 2 - 2*x)"), (0, 1))
    sqrt(3)/3
    """
    name = norm_name(p, "p")
    if name == "2":
        return square_root(inner(F, F, box, max_pieces=max_pieces))
    with make_budget(max_pieces) as budget:
        task = prepare({"F": F}, box, budget)
        return scaled(abs(F.scale), _integral_of_sizes(task, budget) if name == "1" else _largest_size(task, budget))


def _integral_of_sizes(task: Task, budget: Budget) -> mpq:
    builder = Builder(len(task.box))
    sizes = builder.add(Lookup(ABS, builder.inline(task.program, builder.inputs)))
    return sum(_integrals(replace(task, program=builder.finish(sizes)), budget), ZERO)


def _largest_size(task: Task, budget: Budget) -> mpq:
    outputs = range(len(task.program.outputs))
    if len(task.box) == 1 and len(outputs) > 2:
        # One short list of pieces serves all the outputs, where each would need two searches.
        with suppress(LimitError):
            listed = task.engine.pieces(task.program, task.box, budget.at_most(LISTED_PIECES * len(outputs)))
            return abs(listed.limits.reshape(-1)).extremes()[1]
    signed = (task.combined([{i: sign}]).program for i in outputs for sign in (ONE, -ONE))
    extremes = [task.engine.maximum(program, task.box, budget) for program in signed]
    largest = max(bounds.lower for bounds in extremes)
    if any(bounds.upper > largest for bounds in extremes):
        raise LimitError(f"the maximum needs more than max_pieces={budget.max_pieces:,}; ec.maximum gives bounds on it")
    return rational(largest)
