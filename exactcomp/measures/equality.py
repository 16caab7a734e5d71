"""Whether two functions are the same."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.circuit import CircuitBuilder, program_of, sparse_sum
from exactcomp.core.balls import sign
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget
from exactcomp.core.composition import Composition
from exactcomp.core.constants import over, plus, times
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ONE, Number, rational, scaled
from exactcomp.measures import symbolic
from exactcomp.measures.irrational_terms import Terms, split
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import Task, prepare


@known_options_only
def identical(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Any:
    """Whether F and G agree on the box, sets of measure zero aside. `ec.distinguish` gives the witness.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    bool
        Where the answer depends on a parameter or a symbolic depth, it is a SymPy condition on them.

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.identical(ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("1 - Abs(2*x - 1)"), (0, 1))
    True
    """
    if symbolic.takes([F, G], box, is_integral=True):
        with make_budget(max_pieces, time_limit) as budget:
            return symbolic.identical(F, G, box, budget)
    return distinguish(F, G, box, max_pieces=max_pieces, time_limit=time_limit) is None


@known_options_only
def distinguish(
    F: Composition, G: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> tuple[sympy.Expr, ...] | None:
    """A rational point of the box at and near which F and G differ.

    Parameters
    ----------
    F, G : Composition
        Functions of the same variables, with equally many outputs.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    tuple or None
        The point, or None if the functions are `ec.identical` on the box.

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Abs(x)")
    >>> G = ec.factor("x")
    >>> ec.distinguish(F, G, (-1, 1))[0] < 0
    True
    >>> ec.distinguish(F, G, (0, 1)) is None
    True
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F, "G": G}, box, budget)
        size = F.output_size
        ratio = over(G.scale, F.scale)
        if ratio.is_Rational:
            task = task.combined([{i: ONE, size + i: -rational(ratio)} for i in range(size)])
            differences = [[(sympy.S.One, i)] for i in range(size)]
        else:
            differences = [[(sympy.S.NegativeOne, i), (ratio, size + i)] for i in range(size)]
        if ratio.is_Rational and not task.program.has_smooth_steps:
            point = task.ask("nonzero_point", budget)
        else:
            point = _nonzero_point(task, differences, budget)
    return None if point is None else task.whole_point(point)


def _nonzero_point(task: Task, sums: list[Terms], budget: Budget) -> Any:
    """A point at and near which one of some sums of constants times the task's outputs is not 0, or None.

    Each is a sum of irrational constants times rational functions. At a point where those are not all 0, either the sum
    is not 0 or their values are a rational relation between the constants, by which one constant is eliminated.
    """
    # In a circuit equal parts are stored once, so those that both sides have cancel.
    circuit = CircuitBuilder(task.program.input_size).circuit_of(task.program, task.program.needed_values())
    program, terms = split(program_of(circuit.subcircuit(range(circuit.input_size), circuit.outputs)))
    task = replace(task, program=program)
    rows: dict[tuple[int, sympy.Expr], dict[int, mpq]] = defaultdict(dict)
    for index, outer in enumerate(sums):
        for multiplier, output in outer:
            for constant, position in terms[output]:
                weight, rest = times(multiplier, constant).as_coeff_Mul(rational=True)
                rows[index, rest][position] = rational(weight)
    while rows:
        functions = task.combined(list(rows.values()))
        if (point := functions.ask("nonzero_point", budget)) is None:
            break
        values = dict(zip(rows, run_exact(functions.program, point), strict=True))
        pivot = next(key for key, value in values.items() if value)
        same_sum = [key for key in rows if key[0] == pivot[0]]
        if sign(plus(*(scaled(key[1], values[key]) for key in same_sum))):
            return point
        eliminated = rows[pivot].items()
        for key in same_sum:
            rows[key] = sparse_sum([(ONE, rows[key].items()), (-values[key] / values[pivot], eliminated)])
        del rows[pivot]
    return None
