"""The time on a polyhedron as a ratio to that on its enclosing box, and on all of ℝᵈ as a ratio to a large box."""

from collections.abc import Callable
from time import process_time
from typing import Any

import exactcomp as ec
from benchmarks.dense_networks import random_network

CASES: list[tuple[Callable[..., Any], list[int]]] = [
    (ec.lipschitz, [4, 25, 25, 25, 1]),
    (ec.lipschitz, [8, 16, 12, 1]),
    (ec.maximum, [4, 25, 25, 25, 1]),
    (ec.maximum, [30, 20, 20, 1]),
    (ec.count_pieces, [3, 20, 20, 20, 1]),
    (ec.integrate, [3, 8, 8, 1]),
]


def seconds(measure: Callable[..., Any], F: ec.Composition, domain: Any) -> float:
    """The better of two runs, as the first may load compiled code."""
    times = []
    for _ in range(2):
        started = process_time()
        measure(F, domain)
        times.append(process_time() - started)
    return min(times)


def main() -> None:
    print("| Question | Widths | Cube | Cut cube / cube | ℝᵈ / [−1000, 1000]ᵈ |\n|---|---|---|---|---|")
    for measure, widths in CASES:
        F = ec.network(random_network(widths, 0))
        names = [f"x{index}" for index in range(widths[0])]
        cut = ec.polyhedron([f"-1 <= {name} <= 1" for name in names], f"{' + '.join(names)} <= 1", "x0 - 2*x1 <= 2")
        cube = seconds(measure, F, (-1, 1))
        # On all of space the integral and the maximum of a random network are infinite.
        is_finite = measure in (ec.lipschitz, ec.count_pieces)
        whole = f"{seconds(measure, F, ('-inf', 'inf')) / seconds(measure, F, (-1000, 1000)):.1f}" if is_finite else ""
        print(f"| {measure.__name__} | {widths} | {cube:.2f} s | {seconds(measure, F, cut) / cube:.1f} | {whole} |")


if __name__ == "__main__":
    main()
