"""Whether a function is convex."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder, Node
from exactcomp.core.balls import order
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget, checked
from exactcomp.core.composition import Composition
from exactcomp.core.constants import plus, times
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import ONE, Number, rational, to_sympy
from exactcomp.core.program import Program
from exactcomp.core.scale_arithmetic import scale_sign
from exactcomp.core.table import Table
from exactcomp.measures.continuity import has_no_jump
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import Task, prepare

# Most functions that are not convex show it on one of so many chords, however many pieces they have.
CHORDS = 24

# The sides to which a function may bend: 1 is convex, and −1 concave.
Bends = frozenset[int]
_EITHER = Bends([-1, 1])
_SMOOTH_SHAPES = {"exp": (Bends([1]), Bends([1])), "cosh": (Bends([1]), _EITHER), "log": (Bends([-1]), Bends([1]))}


@known_options_only
def is_convex(F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None) -> bool:
    """Whether F is convex on the domain, sets of measure zero aside. For concavity ask about −F.

    Parameters
    ----------
    F : Composition
        A function with one output.
    box, max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    bool

    Raises
    ------
    NotExactError
        If F is not piecewise linear, and is neither convex as written nor above one of a few chords.
    LimitError
        If its pieces must be listed, and are too many.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.is_convex(ec.factor("Abs(x) - Min(x, y)"), (-1, 1))
    True
    >>> ec.is_convex(ec.factor("Min(Abs(x), 1)"), (-1, 1)), ec.is_convex(ec.factor("Min(Abs(x), 1)"), (-2, 2))
    (True, False)
    """
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"F": F}, box, budget)
        if F.output_size != 1:
            raise InputError(f"F has {F.output_size} outputs; expected one, such as F[0]")
        task = task.combined([{0: scale_sign(F.scale) * ONE}])
        if -1 not in _bends_as_written(task.program):
            return True
        has_jumps = task.program.has_jumps
        if not has_jumps and _exceeds_a_chord(task):
            return False
        pieces = task.ask("pieces", budget)
        if task.program.input_size == 1:
            return _has_rising_slopes(pieces)
        return _is_upper_envelope(pieces) and _is_continuous(F, task, budget)


def _bends_as_written(program: Program) -> Bends:
    """The rules of disciplined convex programming (Grant, Boyd and Ye, 2006)."""
    circuit = CircuitBuilder(program.input_size).circuit_of(program, program.needed_values())
    bends = dict.fromkeys(range(program.input_size), Bends())

    def of_form(form: AffineForm) -> Bends:
        return Bends(side * (1 if weight > 0 else -1) for node, weight in form.terms() for side in bends[node])

    for index in checked(circuit.needed, 16):
        node = circuit.nodes[index]
        own, directions = _shape(node)
        inner = Bends().union(*map(of_form, node.arguments))
        bends[index] = own | {side * direction for side in inner for direction in directions}
    return of_form(circuit.outputs[0])


def _shape(node: Node) -> tuple[Bends, Bends]:
    """The sides to which a node's operation bends, and the signs that its slope takes."""
    if isinstance(node.function, Table) and node.function.is_continuous:
        slopes = node.function.lists.slopes
        changes = (after - before for before, after in pairwise(slopes))
        return _signs(list(changes)), _signs(slopes)
    if node.kind == "smooth":
        return _SMOOTH_SHAPES.get(node.function.name, (_EITHER, _EITHER))
    is_square = len(node.arguments) == 2 and node.arguments[0] == node.arguments[1]
    return Bends([1]) if is_square else _EITHER, _EITHER


def _signs(numbers: Sequence[mpq]) -> Bends:
    return Bends(1 if number > 0 else -1 for number in numbers if number)


def _exceeds_a_chord(task: Task) -> bool:
    """Whether the function lies above the midpoint of one of some chords."""
    random = Random(0)
    box = task.inner_box()
    for _ in checked(range(CHORDS)):
        a, b = ([low + (high - low) * mpq(random.randrange(1, 10007), 10007) for low, high in box] for _ in range(2))
        centre = [(x + y) / 2 for x, y in zip(a, b, strict=True)]
        first, second, middle = (to_sympy(run_exact(task.program, point)[0]) for point in (a, b, centre))
        has_values = all(value is not sympy.nan for value in (first, second, middle))
        if has_values and order(times(to_sympy(2), middle), plus(first, second)) == 1:
            return True
    return False


def _has_rising_slopes(pieces: Any) -> bool:
    starts, ends = pieces.limits.big()[0]
    slopes = (ends - starts) / np.diff(pieces.breakpoints.big())
    return bool((starts[1:] == ends[:-1]).all() and (slopes[1:] >= slopes[:-1]).all())


def _is_upper_envelope(cells: Any) -> bool:
    """Whether at a point inside each cell no other cell's affine map is greater than its own.

    For a continuous function that is convexity: the maps of two neighbours agree on their facet, so one point tells
    which way the function bends there.
    """
    maps = []
    points = []
    for cell in checked(cells):
        maps.append(tuple(map(rational, (*cell.matrix, *cell.bias))))
        points.append([*map(rational, cell.point), ONE])
    distinct = np.array(list(set(maps)), dtype=object)
    return all(
        distinct.dot(point).max() <= np.dot(np.array(own, dtype=object), point)
        for own, point in checked(zip(maps, np.array(points, dtype=object), strict=True))
    )


def _is_continuous(F: Composition, task: Task, budget: Budget) -> bool:
    if (is_continuous := has_no_jump(F, task.whole_domain, budget)) is None:
        raise LimitError("the budget ran out before a jump could be found or ruled out")
    return is_continuous
