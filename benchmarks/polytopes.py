"""Depth in several inputs: merged polytopes beside the cell engine, at the greatest depth that the latter reaches.

That is the last depth at which the cell engine is exact within `SECONDS`. Times are CPU seconds, and both sides start
from the same program. The last columns show how the time grows with depth.
"""

from itertools import count

from gmpy2 import mpq

import exactcomp as ec
from benchmarks.cells import timed
from benchmarks.spellings import folds, product, ridges
from exactcomp.core.budget import Budget
from exactcomp.engines import cells
from exactcomp.measures.dispatch import answer

SECONDS = 4
# The cell engine is not tried beyond the first of these depths.
DEPTHS = (30, 120)
FUNCTIONS = {
    "Yarotsky's product": product,
    "the same as a network": lambda depth: product(depth, "network"),
    "three ridges": ridges,
    "folds of four inputs": lambda depth: ec.factor("Max(a, b, c, d) - Abs(a + b - c - d)") @ folds(depth, 4),
}
QUESTIONS = {"integrals": ([(0, 0)],), "maximum": (), "lipschitz": ("inf",), "count_cells": ()}


def solved(method, F, question, seconds=None):
    """The time and the answer, which is None unless it is exact."""
    program = F.program
    box = ((mpq(0), mpq(1)),) * F.input_size

    def work():
        try:
            with Budget(seconds) as budget:
                found = method(question, program, box, *QUESTIONS[question], budget)
        except ec.LimitError:
            return None
        return None if isinstance(found, ec.Bounds) and not found.is_exact else found

    return timed(work)


def by_cells(question, *arguments):
    return getattr(cells, question)(*arguments)


def main():
    solved(by_cells, product(6), "count_cells")  # loads the compiled code
    later = "".join(f"{f'at {depth}':>8}" for depth in DEPTHS)
    print(f"{'function':24} {'question':12} {'depth':>5} {'cells':>7} {'merged':>7} {'ratio':>7}{later}")
    for name, build in FUNCTIONS.items():
        for question in QUESTIONS:
            reached = None
            for depth in count(1):
                seconds, value = solved(by_cells, build(depth), question, SECONDS)
                if value is None or depth > DEPTHS[0]:
                    break
                reached = depth, seconds, value
            depth, peer_time, expected = reached
            our_time, value = solved(answer, build(depth), question)
            if value != expected:
                raise AssertionError(f"{name}, {question}: the cells give {expected} and the polytopes {value}")
            later = "".join(f"{solved(answer, build(deeper), question)[0]:8.2f}" for deeper in DEPTHS)
            times = f"{peer_time:7.2f} {our_time:7.3f} {peer_time / our_time:6.1f}x"
            print(f"{name:24} {question:12} {depth:5} {times}{later}", flush=True)


if __name__ == "__main__":
    main()
