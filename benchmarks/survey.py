"""The public functions and commands on a small input, a usual one and one ten times larger.

Each cell is CPU seconds and peak MB of its own process: a fork with everything imported for Python, a new process for a
command. It has no peer; it is there to show what grows faster than the job needs. Arguments pick rows by a word.
"""

import json
import os
import pkgutil
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from fractions import Fraction
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import sympy

import exactcomp as ec
from benchmarks.decisions import robustness
from benchmarks.spellings import folds, product, ridges

UNIT = (0, 1)
CUBE = (-1, 1)
SPACE = ("-inf", "inf")
DEPTH = sympy.Symbol("k", integer=True, positive=True)
RADIUS = 0.003
# A cell is stopped after this much CPU time.
MAX_SECONDS = 20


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


def supports(hats):
    return [range(1 + layer, 1 + layer + 3 * hats, 3) for layer in range(5)]


def rewritten(F):
    R = ec.representations
    return ec.complexity(R.merge_affine(R.add(F, R.pad(R.compose(F, F), 2 * R.depth(F)))))


def joined(N):
    C = ec.calculus
    return C.connectivity(C.linear_combination([1, -2], [N, C.extend(N, 5)])), C.weight_size(C.parallel([N, N]))


def write_claims(count):
    Path("mine.py").write_text(
        "import exactcomp as ec\n"
        f"@ec.claim('mine.hat', 'a hat has area 1/2', j=range(1, {count} + 1))\n"
        "def hat(j):\n"
        "    return ec.equals(ec.integrate(ec.interpolant([0, f'1/{j + 1}', 1], [0, 1, 0]), (0, 1)), '1/2')\n"
    )


def write_problem(terms):
    Path("p.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in field(terms).items()))


def write_certificate(units):
    ec.save(F := network(2, units, 1), "f.onnx")
    ec.lipschitz(F, CUBE).certificate.save("proof.json")


def saved(name, sizes, make):
    return sizes, lambda size: ec.save(make(size), name)


def certified(F):
    return ec.verify(F, ec.lipschitz(F, CUBE).certificate)


def round_trip(suffix, F):
    ec.save(F, f"f.{suffix}")
    return ec.load(f"f.{suffix}")


def polygon(sides):
    angles = np.random.default_rng(sides).uniform(0, 0.5, sides) + np.arange(sides)
    normals = np.exp(2j * np.pi * angles / sides)
    return ec.polyhedron(A=np.column_stack([normals.real, normals.imag]), b=np.ones(sides))


def graph(nodes):
    rng = np.random.default_rng(nodes)
    G = nx.DiGraph()
    for node in range(2, nodes + 2):
        other = rng.integers(max(0, node - 9), node - 1)
        G.add_node(f"v{node}", factor=f"Max(v{node - 1}, {rng.integers(1, 9)}/9 - v{other})")
        G.add_edges_from([(f"v{node - 1}", f"v{node}"), (f"v{other}", f"v{node}")])
    return G


def hats(count):
    return [
        ec.interpolant([Fraction(j + side, count) for side in (-9, -1, 0, 1, 9)], [0, 0, 1, 0, 0]) for j in range(count)
    ]


def with_parameter(knots):
    values = [Fraction(int(value), 97) for value in np.random.default_rng(knots).integers(0, 98, knots)]
    return ec.factor("Abs(x - a)", parameters={"a": ec.parameter("a", 0, 1)}) @ ec.interpolant(grid(knots), values)


def skew_tents(depth):
    return ec.compose(*[ec.interpolant([0, ec.parameter("a", 0, 1), 1], [0, 1, 0])] * depth)


def grid(knots):
    return [Fraction(j, knots - 1) for j in range(knots)]


def markov_map(knots):
    """A random map that takes its knots to knots, so that its iterates have closed forms."""
    points = grid(knots)
    return ec.interpolant(points, [points[j] for j in np.random.default_rng(knots).permutation(knots)])


def classifier(units):
    """A network of three classes, a small box, and the condition that the class at its centre wins on it."""
    F = network(5, units, units, 3)
    label = int(np.argmax(F.evaluate(np.zeros((1, 5)))))
    return F, " and ".join(f"y{label} > y{other}" for other in range(3) if other != label), (-RADIUS, RADIUS)


def write_instance(units):
    F, condition, _ = classifier(units)
    ec.save(F, "f.onnx")
    Path("p.vnnlib").write_text(robustness(np.zeros(5), RADIUS, int(condition[1]), 3))


def write_proof(units):
    write_instance(units)
    ec.decide(ec.load("f.onnx"), ec.load("p.vnnlib")).certificate.save("proof.json")


def write_lemma(knots):
    ec.save(markov_map(knots), "f.json")
    Path("mine.py").write_text(
        "import exactcomp as ec\n"
        "@ec.claim('mine.mean', 'the means of g and 1 - g add up to 1', k=ec.claims.NATURAL)\n"
        "def mean(k):\n"
        "    g = ec.iterate(ec.load('f.json'), k)\n"
        "    return ec.equals(ec.integrate(g, (0, 1)) + ec.integrate(1 - g, (0, 1)), 1)\n"
    )


def extrema_and_integral(F, domain):
    return ec.maximum(F, domain), ec.lipschitz(F, domain), ec.integrate(F, domain)


SHAPES = {
    "deep, narrow": ((10, 300, 3000), deep),
    "wide, float weights": ((10, 500, 5000), lambda n: network(1, n, 1)),
    "many outputs": ((2, 50, 500), lambda n: network(1, 16, 16, n)),
    "digits of denominators": ((10, 200, 2000), long_numbers),
    "rows of a table": ((100, 10**4, 10**5), table),
}
WEIGHTS = ((100, 10**5, 10**6), lambda n: network(10, n // 11, 1))
UNITS = ((4, 20, 200), lambda n: network(2, n, 1))
DEEP = SHAPES["deep, narrow"]
ROWS = ((100, 10**3, 10**4), table)
MARKOV = ((3, 6, 60), markov_map)
CLASSIFIERS = ((4, 20, 200), classifier)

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
    "lipschitz, 4-n-n-1": ((4, 12, 24), lambda n: network(4, n, n, 1), lambda F: ec.lipschitz(F, CUBE)),
    "maximum, 4-n-n-1": ((4, 12, 24), lambda n: network(4, n, n, 1), lambda F: ec.maximum(F, CUBE)),
    "regularizer, depth": ((3, 100, 1000), deep, lambda F: ec.regularizer(F, UNIT)),
    "implant, 1/eps": ((10, 10**4, 10**5), int, lambda n: ec.implant(ec.factor("exp(x*y)"), UNIT, Fraction(1, n))),
    "transport, parameters": (
        (1, 6, 60),
        field,
        lambda data: ec.transport.solution(ec.transport.Problem(**data), "0.01"),
    ),
    "spoon element and network, hats": (
        (3, 300, 3000),
        supports,
        lambda a: (ec.norm(ec.spoon.element(10**6, a), UNIT), ec.spoon.network(10**6, a)),
    ),
    "spoon level and member, m": ((100, 10**8, 10**9), int, lambda m: ec.spoon.level(m, 3, "2/5", "1/5", 1)[1]),
    "Haar and cosine errors, terms": (
        (10, 100, 1000),
        lambda terms: (ec.spoon.element(16, supports(3)[:3]), terms),
        lambda pair: (ec.spoon.haar_error(*pair), ec.spoon.cosine_error(*pair)),
    ),
    "calculus, weights": ((100, 10**4, 10**5), WEIGHTS[1], joined),
    "representations, depth": (*SHAPES["deep, narrow"], rewritten),
    "to_sympy, rows": ((10, 1000, 10**4), table, lambda F: F.to_sympy()),
    **{
        f"save and load {suffix}, weights": (*WEIGHTS, partial(round_trip, suffix))
        for suffix in ("json", "onnx", "nnet")
    },
    "save and load csv, rows": (*SHAPES["rows of a table"], partial(round_trip, "csv")),
    "plot, depth": (*SHAPES["deep, narrow"], lambda F: F.plot(UNIT)),
    "polygon: 3 measures of 2-12-12-1, sides": (
        (3, 20, 200),
        lambda sides: (network(2, 12, 12, 1), polygon(sides)),
        lambda pair: extrema_and_integral(*pair),
    ),
    "simplex: 3 measures of a hinge, inputs": (
        (2, 4, 12),
        lambda n: network(n, 2, 1),
        lambda F: extrema_and_integral(F, ec.simplex(F.input_size)),
    ),
    "whole plane: lipschitz, count_pieces, 2-n-1": (
        *UNITS,
        lambda F: (ec.lipschitz(F, SPACE), ec.count_pieces(F, SPACE)),
    ),
    "whole line: lipschitz, maximum, 1-n-1": (
        *SHAPES["wide, float weights"],
        lambda F: (ec.lipschitz(F, SPACE), ec.maximum(F, SPACE)),
    ),
    "from_networkx, nodes": ((5, 200, 2000), graph, lambda G: ec.from_networkx(G)),
    "to_network, nodes": ((5, 200, 2000), lambda n: ec.from_networkx(graph(n)), lambda F: ec.to_network(F)),
    "to_network, rows": (*ROWS, lambda F: ec.to_network(F)),
    "derivative and its norm, depth": (*DEEP, lambda F: ec.norm(ec.derivative(F), UNIT)),
    "derivative and its norm, 2-n-1": ((2, 6, 60), UNITS[1], lambda F: ec.norm(ec.derivative(F), CUBE)),
    "is_convex, 2-n-1": (*UNITS, lambda F: ec.is_convex(F, CUBE)),
    "solve =, rows": (*ROWS, lambda F: ec.solve(F - "1/2", UNIT)),
    "solve >, rows": (*ROWS, lambda F: ec.solve(F - "1/2", UNIT, ">")),
    "inverse, rows": (ROWS[0], lambda n: table(n) + ec.affine([[n]]), lambda F: ec.inverse(F, UNIT)),
    "smooth integral, closed form, rows": (
        (10, 100, 1000),
        table,
        lambda F: ec.inner(F, ec.factor("sin(3*x)"), UNIT),
    ),
    "smooth integral, bounds, rows": (
        (10, 100, 1000),
        table,
        lambda F: ec.integrate(ec.factor("exp(x**2)") @ F, UNIT),
    ),
    "project, hats": ((3, 20, 200), hats, lambda basis: ec.project(ec.factor("x**3"), basis, UNIT)),
    "riesz_bounds, hats": ((3, 20, 200), hats, lambda basis: ec.riesz_bounds(basis, UNIT)),
    "parameter: integrate, knots": ((3, 10, 100), with_parameter, lambda F: ec.integrate(F, UNIT)),
    "parameter: maximum, knots": ((3, 10, 100), with_parameter, lambda F: ec.maximum(F, UNIT)),
    "parameter: 3 measures, depth": ((2, 10, 100), skew_tents, lambda F: extrema_and_integral(F, UNIT)),
    "iterate k times: integrate, knots": (*MARKOV, lambda f: ec.integrate(ec.iterate(f, DEPTH), UNIT)),
    "iterate k times: count_pieces, knots": (*MARKOV, lambda f: ec.count_pieces(ec.iterate(f, DEPTH), UNIT)),
    "iterate k times: lipschitz, knots": (*MARKOV, lambda f: ec.lipschitz(ec.iterate(f, DEPTH), UNIT)),
    "iterate: 4 measures, depth": (DEEP[0], lambda n: ec.iterate(markov_map(6), n), one_input_measures),
    "Yarotsky's product: 3 measures, depth": ((3, 20, 200), product, lambda F: extrema_and_integral(F, UNIT)),
    "three ridges: 3 measures, depth": ((3, 20, 200), ridges, lambda F: extrema_and_integral(F, UNIT)),
    "network of folds: 3 measures, depth": (
        (3, 20, 200),
        lambda depth: network(2, 5, 1) @ folds(depth, 2),
        lambda F: extrema_and_integral(F, UNIT),
    ),
    "decide, 5-n-n-3": (*CLASSIFIERS, lambda case: ec.decide(*case)),
    "decide, certificate, verify, 5-n-n-3": (
        *CLASSIFIERS,
        lambda case: ec.verify(case[0], ec.decide(*case).certificate),
    ),
    "maximum, certificate, verify, 2-n-1": (*UNITS, lambda F: ec.verify(F, ec.maximum(F, CUBE).certificate)),
}
# command: sizes, what is written beforehand
COMMANDS = {
    "analyze f.json --box 0 1": saved("f.json", *SHAPES["deep, narrow"]),
    "inner f.csv x --box 0 1": saved("f.csv", *SHAPES["rows of a table"]),
    "lipschitz f.onnx --box -1 1": saved("f.onnx", *UNITS),
    "verify f.onnx proof.json": (UNITS[0], write_certificate),
    "plot f.json --box 0 1 --output f.png": saved("f.json", *SHAPES["wide, float weights"]),
    "spoon -m {size} -k 2": ((16, 100, 1000), int),
    "transport p.toml --eps 0.01": ((1, 6, 60), write_problem),
    "check mine.py": ((10, 300, 3000), write_claims),
    "check mine.py --all": (MARKOV[0], write_lemma),
    "analyze f.onnx --box -1 1 --where x0+x1/3<=1/2": saved("f.onnx", (4, 10, 100), UNITS[1]),
    "lipschitz f.onnx --box -inf inf": saved("f.onnx", *UNITS),
    "analyze product.json --box 0 1": saved("product.json", (3, 20, 200), product),
    "inner f.csv sin(3*x) --box 0 1": saved("f.csv", (10, 100, 1000), table),
    "decide f.onnx p.vnnlib": (CLASSIFIERS[0], write_instance),
    "decide f.onnx p.vnnlib --certificate proof.json": (CLASSIFIERS[0], write_instance),
    "verify f.onnx proof.json --property p.vnnlib": (CLASSIFIERS[0], write_proof),
}


def cell(measure, *arguments):
    """What `measure` says of itself, run in a fork and an empty folder."""
    read_end, write_end = os.pipe()
    if not (child := os.fork()):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
            try:
                os.write(write_end, measure(*arguments).encode())
            except BaseException as error:
                os.write(write_end, type(error).__name__.encode())
        os._exit(0)
    os.close(write_end)
    _, status = os.waitpid(child, 0)
    with os.fdopen(read_end) as answer:
        return answer.read() or failure(status)


def failure(status):
    return f"over {MAX_SECONDS} s" if os.waitstatus_to_exitcode(status) == -signal.SIGKILL else "failed"


def in_python(size, make, timed):
    made = make(size)
    start = time.process_time()
    timed(made)
    return f"{time.process_time() - start:.3f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"


def as_command(size, write, command):
    write(size)
    words = [Path(sys.executable).with_name("exactcomp"), *command.format(size=size).split()]
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    return failure(status) if status else f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MB"


def main(words=()):
    for name in ec.__all__:
        getattr(ec, name)
    for module in pkgutil.walk_packages(import_module("exactcomp.engines").__path__, "exactcomp.engines."):
        import_module(module.name)
    one_input_measures(deep(2))
    for measure in (ec.lipschitz, ec.maximum, ec.count_pieces):
        measure(network(2, 32, 32, 1), CUBE)
    ec.verify(F := network(2, 32, 32, 1), ec.maximum(F, CUBE).certificate)
    rows = [(name, in_python, *call) for name, call in CALLS.items()]
    rows += [(f"exactcomp {command}", as_command, *shape, command) for command, shape in COMMANDS.items()]
    print("| Call | Sizes | Small | Usual | Ten times larger |\n|---|---|---|---|---|")
    for name, work, sizes, make, timed in rows:
        if not words or any(word in name for word in words):
            cells = [cell(work, size, make, timed) for size in sizes]
            print(f"| {name} | {', '.join(map(str, sizes))} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
