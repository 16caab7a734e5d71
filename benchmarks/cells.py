"""Several inputs: exact max-norm Lipschitz constants and maxima beside mixed-integer programs that HiGHS solves.

Times are CPU seconds on one thread and include building. HiGHS is stopped after 60 s by the clock; ">" then marks
the ratio to the CPU time that it had. `python -m benchmarks.cells ACAS.onnx` also times that ACAS Xu network.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import exactcomp as ec
from benchmarks import milp
from benchmarks.dense_networks import random_network, read

FOLDER = Path(__file__).with_name("networks")
STORED = {
    "moons-2-32-32-1": (0, 1),
    "iris-4-16-16-3": (0, 1),
    "wine-13-16-16-3": (0, 1),
    "random-8-16-16-1": (-1, 1),
    "diabetes-10-20-15-10-1": (0, 1),
    "random-2-64-64-64-1": (-1, 1),
    "random-4-32-32-1": (-1, 1),
    "random-10-30-30-30-3": (0, 1 / 8),
    "digits-64-32-16-10": (1 / 4, 3 / 8),
}
FRESH_WIDTHS = ([4, 9, 9, 1], [3, 16, 16, 1], [8, 16, 16, 1], [5, 20, 20, 2])
MAXIMUM_WIDTHS = ([4, 32, 32, 1], [8, 16, 16, 1], [10, 20, 20, 1], [20, 20, 20, 1], [50, 16, 16, 1], [200, 12, 12, 1])
ACAS_PROPERTY_3 = [
    (-0.3035311561, -0.2985528119),
    (-0.0095492966, 0.0095492966),
    (0.4933803236, 0.5),
    (0.3, 0.5),
    (0.3, 0.5),
]


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def compare(name, layers, box, measure="lipschitz"):
    """Print one row and return its ratio."""
    our_time, constant = timed(lambda: float(getattr(ec, measure)(ec.network(layers), box).value))
    peer_time, peer = timed(lambda: getattr(milp, measure)(layers, *box))
    if peer is not None and abs(peer - constant) > 1e-5 * max(abs(constant), 1):
        raise AssertionError(f"{name}: HiGHS gives {peer} and exactcomp {constant}")
    ratio = f"{'>' if peer is None else ''}{peer_time / our_time:.0f}x"
    print(f"{name:36} {constant:14.9f} {our_time:9.4f} {peer_time:8.2f} {ratio:>8}", flush=True)
    return peer_time / our_time


def compare_fresh(widths, measure):
    seed = random.randrange(10**6)
    return compare(f"{'-'.join(map(str, widths))}, seed {seed}", random_network(widths, seed), (-1, 1), measure)


def command_seconds(*arguments, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "exactcomp", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def other_targets(acas):
    wide = ec.load(FOLDER / "random-2-64-64-64-1.onnx")
    seconds, count = timed(lambda: ec.count_cells(wide, (-1, 1)))
    print(f"counting the {count:,} cells of random-2-64-64-64-1: {seconds:.2f} s (target 5 s)")
    flat = ec.factor("Max(x, 0)") @ (wide - wide(0, 0))
    for name, F in (("it", wide), ("it, cut off below its value at 0", flat)):
        ec.count_pieces(F, (-1, 1))
        cell_seconds, _ = timed(lambda F=F: ec.count_cells(F, (-1, 1)))
        seconds, count = timed(lambda F=F: ec.count_pieces(F, (-1, 1)))
        print(f"the {count:,} linear regions of {name}: {seconds / cell_seconds:.1f} times the cells' time (target 2)")
    if acas is not None:
        seconds, constant = timed(lambda: ec.lipschitz(ec.load(acas), ACAS_PROPERTY_3).value)
        print(f"ACAS Xu on the box of property 3: {float(constant):.9f} in {seconds:.2f} s (target 20 s)")
    with tempfile.TemporaryDirectory() as cache:
        arguments = ("lipschitz", FOLDER / "iris-4-16-16-3.onnx", "--box", 0, 1)
        first, second = (command_seconds(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(2))
    print(f"the command on iris-4-16-16-3: {first:.1f} s with an empty cache (target 3 s), then {second:.1f} s")


def main(acas=None):
    ec.lipschitz(ec.network(random_network([3, 32, 32, 1], 0)), (-1, 1))  # these load the compiled code
    ec.maximum(ec.network(random_network([8, 12, 12, 1], 0)), (-1, 1))
    other_targets(acas)
    print(f"{'network':36} {'constant':>14} {'exactcomp':>9} {'HiGHS':>8} {'ratio':>8}")
    stored = [compare(name, read(FOLDER / f"{name}.onnx"), box) for name, box in STORED.items()]
    fresh = [compare_fresh(widths, "lipschitz") for widths in FRESH_WIDTHS]
    for name, ratios in (("stored", stored), ("fresh", fresh)):
        print(
            f"{name}: geometric mean {geometric_mean(ratios):.0f}x (target 50x), least {min(ratios):.0f}x (target 2x)"
        )
    print(f"{'network':36} {'maximum':>14} {'exactcomp':>9} {'HiGHS':>8} {'ratio':>8}")
    ratios = [compare_fresh(widths, "maximum") for widths in MAXIMUM_WIDTHS]
    print(f"maxima: geometric mean {geometric_mean(ratios):.0f}x, least {min(ratios):.1f}x (target 2x)")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"peak memory, HiGHS included: {peak:.0f} MB (target 1,000 MB)")


if __name__ == "__main__":
    main(*sys.argv[1:])
