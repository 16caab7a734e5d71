"""Implants and transport networks: build times, sizes beside the paper's, and evaluation beside `solve_ivp`.

`python -m benchmarks.transport FILE.svg` also draws the sizes against ε.
"""

import math
import sys
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import exactcomp as ec
from exactcomp.cli.output import print_table
from exactcomp.plot.transport import draw_sizes

POINTS = 10_000


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def modes(count: int, argument: str = "x1/2") -> str:
    """Distinct terms whose sizes add up to 1 and whose phases fill one range, so that A and L hardly vary."""
    return " + ".join(f"y{j}*sin({argument} + {4 * j}/{7 * count} - t/3)/{count}" for j in range(1, count + 1))


def problem(field: list[str]) -> ec.transport.Problem:
    return ec.transport.Problem(field, initial="Max(0, 1 - Abs(x1))", source="cos(x1 + t)/2", box=(-1, 1), horizon=1)


PROBLEMS = {
    "m = 1": problem([modes(8)]),
    "m = 1, a kink": problem([modes(8) + " + y1*Abs(x1)/4"]),
    "m = 2": problem([modes(8, "x1/2 + x2/3"), modes(8, "x1*x2/4")]),
}


def trees() -> None:
    rows = []
    for node in (
        "sin({a} + {b})/2",
        "sin({a})*cos({b})",
        "tanh({a} + {b})",
        "atan({a}*{b} + {a})",
        "({a}**2 + {b}**2)/2",
        "tanh({a}*{b})",
        "sin({a}*{b})",
    ):
        levels = [[node.format(a=f"x{2 * i}", b=f"x{2 * i + 1}") for i in range(2**level)] for level in range(6)]
        tree = ec.compose(*map(ec.factor, levels))
        network, seconds = timed(ec.implant, tree, (-1, 1), "0.01")
        rng = np.random.default_rng(0)
        points = np.vstack([rng.uniform(-1, 1, (POINTS, 64)), np.linspace(-1, 1, POINTS)[:, None] * np.ones(64)])
        errors = np.abs(tree.evaluate(points) - network.composition.evaluate(points))
        ratios = [f"{float(network.error_bound) / part.max():.1f}" for part in (errors[:POINTS], errors)]
        rows.append([node.format(a="a", b="b"), f"{seconds:.2f}", f"{network.weights:,}", *ratios])
    print_table(rows, ["tree on 64 inputs, ε = 0.01", "s", "weights", "bound/seen, random", "with the diagonal"])


def wide_networks() -> None:
    rows = []
    rng = np.random.default_rng(0)
    for widths in ((2, 64, 1), (2, 32, 32, 32, 1), (8, 32, 32, 1)):
        layers = [(rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b) / 3) for a, b in pairwise(widths)]
        function = ec.network(layers) @ ec.factor([f"sin(x{i})" for i in range(widths[0])])
        network, seconds = timed(ec.implant, function, (-1, 1), "0.01")
        points = rng.uniform(-1, 1, (POINTS, widths[0]))
        seen = np.abs(function.evaluate(points) - network.composition.evaluate(points)).max()
        rows.append(["-".join(map(str, widths)), f"{seconds:.2f}", f"{float(network.error_bound) / seen:.1f}"])
    print_table(rows, ["ReLU network after sines, ε = 0.01", "s", "bound/seen, random"])


def builds() -> None:
    rows = []
    for name, eps in (("m = 1", "0.001"), ("m = 1, a kink", "0.001"), ("m = 2", "0.01")):
        network, seconds = timed(ec.transport.solution, PROBLEMS[name], eps)
        tracemalloc.start()
        ec.transport.solution(PROBLEMS[name], eps)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        points = ec.transport.sample(PROBLEMS[name], 1000, 0)
        seen = np.abs(network.composition.evaluate(points) - network.reference(PROBLEMS[name], points)).max()
        sizes = [f"{network.weights:,}", f"{network.stored_weights:,}"]
        rows.append([name, eps, f"{seconds:.2f}", f"{megabytes:.1f}", *sizes, f"{seen / network.error_bound:.2f}"])
    print_table(rows, ["u, 8 parameters", "ε", "s", "MB", "weights", "stored", "seen/bound"])


def sizes() -> None:
    rows = []
    cases = {f"m = 1, {count} parameters": problem([modes(count)]) for count in (8, 16, 32, 64)}
    for name, case in {**cases, **{name: PROBLEMS[name] for name in ("m = 1, a kink", "m = 2")}}.items():
        weights = ec.transport.characteristics(case, "0.01").weights
        paper = ec.transport.paper_parameters(case, "0.01").weights
        rows.append([name, f"{weights:,}", f"{weights // case.parameter_count:,}", f"{paper / weights:,.0f}"])
    print_table(rows, ["z, ε = 0.01", "weights", "for each parameter", "paper's/ours"])


def point_by_point(case: ec.transport.Problem, method: str, tolerance: float) -> Callable[[np.ndarray], np.ndarray]:
    """u by `solve_ivp`, with the data compiled to scalar Python, which is their fastest form there."""
    m = case.dimension
    symbols = case.field.symbols
    velocity = np.atleast_1d(case.field.to_sympy()).tolist()
    rate = sympy.lambdify(symbols, [*velocity, -case.source.to_sympy()], "math", cse=True)
    initial = sympy.lambdify(symbols, case.initial.to_sympy(), "math")

    def solve(t: float, *point: float) -> float:
        x = point[:m]
        y = point[m:]
        options = {"method": method, "rtol": tolerance, "atol": tolerance}
        *foot, gathered = solve_ivp(lambda s, z: rate(s, *z.tolist()[:m], *y), (t, 0), [*x, 0], **options).y[:, -1]
        return initial(0, *foot, *y) + gathered

    return lambda points: np.array([[solve(*point)] for point in points.tolist()])


def quickest_peer(case: ec.transport.Problem, points: np.ndarray, exact: np.ndarray, error: float) -> Callable:
    """The quicker of RK23 and RK45, each at the loosest tolerance that keeps it within the error at the points."""
    times = {}
    for method in ("RK23", "RK45"):
        for tolerance in 10.0 ** -np.arange(1, 10, 0.5):
            peer = point_by_point(case, method, tolerance)
            values, seconds = timed(peer, points)
            if np.abs(values - exact).max() <= error:
                times[peer] = seconds
                break
    return min(times, key=times.__getitem__)


def evaluation() -> None:
    rows = []
    for name, case in PROBLEMS.items():
        network = ec.transport.solution(case, "0.01")
        points = ec.transport.sample(case, POINTS, 0)
        few = points[:300]
        exact = network.reference(case, few)
        seen = np.abs(network.composition.evaluate(few) - exact).max()
        _, seconds = timed(network.composition.evaluate, points)
        peers = [timed(quickest_peer(case, few, exact, error), points)[1] for error in (seen, 0.01)]
        rows.append([name, f"{seconds:.2f}", *(f"{peer / seconds:.1f}" for peer in peers)])
    print_table(rows, ["u at 10⁴ points, ε = 0.01", "s", "solve_ivp/ours, same error seen", "solve_ivp within ε"])


def rates(plot: str | None) -> None:
    case = PROBLEMS["m = 1"]
    tolerances = [10.0**-k for k in range(1, 6)]
    networks = [ec.transport.characteristics(case, eps) for eps in tolerances]
    slope = math.log10(networks[-1].weights / networks[0].weights) / (len(tolerances) - 1)
    print(f"From ε = 0.1 to 1e-5 the weights grow as ε^-{slope:.2f}; Theorem 4.6 allows ε^-2·log²ε.")
    if plot:
        draw_sizes(case, tolerances, networks).savefig(plot)


def main(plot: str | None = None) -> None:
    for suite in (trees, wide_networks, builds, sizes, evaluation):
        suite()
        print()
    rates(plot)


if __name__ == "__main__":
    main(*sys.argv[1:2])
