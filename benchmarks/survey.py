"""Every public function and command on a small input, a usual one and one ten times larger.

Each cell is CPU seconds and peak MB of its own process: a fork with everything imported for Python, a new process for a
command. It has no peer; it is there to show what grows faster than the job needs. Arguments pick rows by a word.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import exactcomp as ec

UNIT, CUBE = (0, 1), (-1, 1)


def network(*widths):
    rng = np.random.default_rng(sum(widths))
    return ec.network([(rng.normal(0, (2 / n) ** 0.5, (m, n)), rng.uniform(-0.5, 0.5, m)) for n, m in pairwise(widths)])


def table(rows):
    rng = np.random.default_rng(rows)
    return ec.interpolant(np.linspace(0, 1, rows), rng.random(rows))


def deep(depth):
    return ec.compose(*[ec.factor("Abs(Abs(3*x - 2) - 1)")] * depth)


def long_numbers(digits):
    return ec.compose(*[ec.interpolant([0, Fraction(10**digits, 3 * 10**digits + 1), 1], [0, 1, "1/7"])] * 10)


def one_input_measures(F):
    return [measure(F, UNIT) for measure in (ec.integrate, ec.norm, ec.lipschitz, ec.count_pieces)]


def field(terms):
    sines = " + ".join(f"y{j}*cos({j}*x1/{terms} + t)/{terms}" for j in range(1, terms + 1))
    return {"field": [sines], "initial": "Abs(x1)", "box": [[0, 1]], "horizon": 1}


def spoons(count):
    level = ec.spoon.level(1000, 3, "2/5", "1/5", 1)
    return [level[index] for index in range(count)]


def certified(F):
    return ec.verify(F, ec.lipschitz(F, CUBE).certificate)


def round_trip(suffix, F):
    ec.save(F, f"f.{suffix}")
    return ec.load(f"f.{suffix}")


SHAPES = {
    "deep, narrow": ((10, 300, 3000), deep),
    "wide, float weights": ((10, 500, 5000), lambda n: network(1, n, 1)),
    "many outputs": ((2, 50, 500), lambda n: network(1, 16, 16, n)),
    "digits of denominators": ((10, 200, 2000), long_numbers),
    "rows of a table": ((100, 10**4, 10**5), table),
}
WEIGHTS = ((100, 10**5, 10**6), lambda n: network(10, n // 11, 1))
UNITS = ((4, 20, 200), lambda n: network(2, n, 1))

# name: sizes, what is made beforehand, what is timed
CALLS = {
    "factor, terms": (
        (3, 100, 1000),
        lambda n: "+".join(f"Max(x - {j}/{n}, y)" for j in range(n)),
        lambda s: ec.factor(s),
    ),
    "interpolant, rows": (SHAPES["rows of a table"][0], int, table),
    "network, weights": (WEIGHTS[0], int, WEIGHTS[1]),
    "compose, stack and +, depth": ((10, 10**3, 10**4), deep, lambda F: ec.stack(F @ F, F + F)),
    "F(x) and evaluate, weights": (*WEIGHTS, lambda F: (F(*[1] * 10), F.evaluate(np.ones((100, 10))))),
    "graph, layered, complexity, depth": ((10, 10**3, 10**4), deep, lambda F: (F.graph, F.layered(), ec.complexity(F))),
    "sparsity, weights": (*WEIGHTS, lambda F: ec.sparsity(F)),
    **{f"4 measures, {name}": (*shape, one_input_measures) for name, shape in SHAPES.items()},
    "maximum, identical, depth": (
        *SHAPES["deep, narrow"],
        lambda F: (ec.maximum(F, UNIT), ec.identical(F, deep(1) @ F, UNIT)),
    ),
    "pieces, rows": (*SHAPES["rows of a table"], lambda F: ec.pieces(F, UNIT)),
    "gram, elements (pairs: 100x)": ((3, 30, 300), spoons, lambda functions: ec.gram(functions, UNIT)),
    "lipschitz, maximum, 2-n-1 (cells: 100x)": (*UNITS, lambda F: (ec.lipschitz(F, CUBE), ec.maximum(F, CUBE))),
    "count_pieces, 2-n-1": (*UNITS, lambda F: ec.count_pieces(F, CUBE)),
    "integrate, 2-n-1": (*UNITS, lambda F: ec.integrate(F, CUBE)),
    "certificate and verify, 2-n-1": (*UNITS, certified),
    "smooth lipschitz, terms": (
        (1, 5, 50),
        lambda n: ec.factor("+".join(f"sin({j}*x + y)/{j * j}" for j in range(1, n + 1))),
        lambda F: ec.lipschitz(F, UNIT),
    ),
    "regularizer, depth": ((3, 100, 1000), deep, lambda F: ec.regularizer(F, UNIT)),
    "implant, 1/eps": ((10, 10**4, 10**5), int, lambda n: ec.implant(ec.factor("exp(x*y)"), UNIT, Fraction(1, n))),
    "transport, parameters": (
        (1, 6, 60),
        field,
        lambda data: ec.transport.solution(ec.transport.Problem(**data), "0.01"),
    ),
    **{f"save and load {suffix}, weights": (*WEIGHTS, partial(round_trip, suffix)) for suffix in ("json", "onnx")},
    "save and load csv, rows": (*SHAPES["rows of a table"], partial(round_trip, "csv")),
    "plot, depth": (*SHAPES["deep, narrow"], lambda F: F.plot(UNIT)),
}
COMMANDS = {
    "analyze f.json --box 0 1": SHAPES["deep, narrow"],
    "inner f.csv x --box 0 1": SHAPES["rows of a table"],
    "lipschitz f.onnx --box -1 1": UNITS,
    "plot f.json --box 0 1 --output f.png": SHAPES["wide, float weights"],
}


def cell(work, size, make, timed=None):
    """Run `make(size)` and then `timed` of that, in a fork."""
    read_end, write_end = os.pipe()
    if not (child := os.fork()):
        with suppress(BaseException), tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                os.write(write_end, work(make(size), timed).encode())
            except ec.Error as error:
                os.write(write_end, type(error).__name__.encode())
        os._exit(0)
    os.close(write_end)
    os.waitpid(child, 0)
    with os.fdopen(read_end) as answer:
        return answer.read() or "failed"


def in_python(made, timed):

    start = time.process_time()
    timed(made)
    return f"{time.process_time() - start:.3f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"


def as_command(made, command):
    ec.save(made, command.split()[1])
    process = subprocess.Popen(
        [Path(sys.executable).with_name("exactcomp"), *command.split()], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MB"


def main(words=()):
    for name in ec.__all__:
        getattr(ec, name)
    one_input_measures(deep(2))
    ec.lipschitz(network(2, 32, 32, 1), CUBE)
    rows = [(name, in_python, *call) for name, call in CALLS.items()]
    rows += [(f"exactcomp {command}", as_command, *shape, command) for command, shape in COMMANDS.items()]
    print("| Call | Sizes | Small | Usual | Ten times larger |\n|---|---|---|---|---|")
    for name, work, sizes, make, timed in rows:
        if not words or any(word in name for word in words):
            cells = [cell(work, size, make, timed) for size in sizes]
            print(f"| {name} | {', '.join(map(str, sizes))} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
