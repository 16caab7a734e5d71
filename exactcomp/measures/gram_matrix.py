"""Gram matrices."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from itertools import combinations_with_replacement, product
from math import isqrt

import sympy

from exactcomp.core.box import Box, BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import scaled
from exactcomp.measures.integrals import inner
from exactcomp.measures.options import make_budget
from exactcomp.measures.task import prepare, require_same_sizes

# With workers, the functions are dealt into groups of about this size, and each pair of groups is one task.
GROUP_SIZE = 100


def gram(
    functions: Iterable[Composition],
    box: BoxLike = None,
    *,
    max_pieces: int = MAX_PIECES,
    jobs: int = 1,
    executor: Executor | None = None,
) -> sympy.ImmutableMatrix:
    """The matrix of all inner products of the functions. Its blocks go to `jobs` processes, or to an `executor`.

    >>> import exactcomp as ec
    >>> ec.gram([ec.factor("1"), ec.factor("Abs(x)")], (-1, 1)).tolist()
    [[2, 1], [1, 2/3]]
    """
    members = list(functions) if isinstance(functions, Iterable) else []
    if not members:
        raise InputError(f"functions is {quote(functions)}; expected a list of at least one Composition")
    require_same_sizes({f"functions[{index}]": F for index, F in enumerate(members)})
    size = len(members)
    with make_budget(max_pieces, jobs=jobs, executor=executor) as budget:
        whole_box = prepare({"functions[0]": members[0]}, box, budget).whole_box
        workers = budget.workers()
        count = 1 if workers is None else min(size, max(size // GROUP_SIZE, 1 + isqrt(2 * max(jobs, 2))))
        groups = [range(first, size, count) for first in range(count)]
        blocks = [
            list(combinations_with_replacement(rows, 2) if rows is columns else product(rows, columns))
            for rows, columns in combinations_with_replacement(groups, 2)
        ]
        needed = [{index: members[index] for pair in block for index in pair} for block in blocks]
        results = (map if workers is None else workers.map)(partial(_block, whole_box, max_pieces), needed, blocks)
        entries = [[sympy.S.Zero] * size for _ in range(size)]
        for block, values in zip(blocks, results, strict=True):
            for (i, j), value in zip(block, values, strict=True):
                entries[i][j] = entries[j][i] = value
    return sympy.ImmutableMatrix(entries)


def _block(
    box: Box, max_pieces: int, functions: dict[int, Composition], pairs: Sequence[tuple[int, int]]
) -> list[sympy.Expr]:
    with Budget(max_pieces=max_pieces) as budget:
        found = {}
        if sum(low < high for low, high in box) == 1:
            from exactcomp.engines.line.lanes import inner_products_of_chains

            tasks = {index: prepare({f"functions[{index}]": F}, box, budget) for index, F in functions.items()}
            programs = {index: task.program for index, task in tasks.items()}
            found = inner_products_of_chains(programs, pairs, tasks[pairs[0][0]].box, budget)
    scale = cache(sympy.Mul)
    return [
        scaled(scale(functions[i].scale, functions[j].scale), found[i, j])
        if (i, j) in found
        else inner(functions[i], functions[j], box, max_pieces=max_pieces)
        for i, j in pairs
    ]
