"""Deciding properties: `python -m benchmarks.decisions [FOLDER] [--every N] [--time-limit S]`.

The folder has an `instances.csv` as in VNN-COMP. Without one, robustness properties of fresh networks are made. Times
are CPU seconds and include reading both files. The peer is Marabou, if its command is on the path; the start-up of its
process is measured and left out. If the folder has an `answers.csv`, the answers are checked against it.
"""

import argparse
import csv
import random
import resource
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np

import exactcomp as ec
from benchmarks.dense_networks import random_network, write

# The widths of each fresh network, and the radii around a random point within which its class is to stay the same.
FRESH = (
    ([2, 64, 64, 64, 3], (0.1, 0.5)),
    ([5, 50, 50, 50, 50, 5], (0.05, 0.15, 0.3)),
    ([8, 64, 64, 4], (0.05, 0.15)),
    ([100, 40, 40, 10], (0.01, 0.03)),
)
ANSWERS = {True: "unsat", False: "sat", None: "timeout"}


def write_fresh_instances(folder):
    seed = random.randrange(10**6)
    print(f"fresh networks, seed {seed}")
    lines = []
    for widths, radii in FRESH:
        name = "-".join(map(str, widths))
        write(random_network(widths, seed), folder / f"{name}.onnx")
        centre = np.random.default_rng(seed).uniform(-1, 1, widths[0])
        label = int(np.argmax(ec.load(folder / f"{name}.onnx")(centre)))
        for radius in radii:
            (folder / f"{name}_{radius}.vnnlib").write_text(robustness(centre, radius, label, widths[-1]))
            lines.append(f"{name}.onnx,{name}_{radius}.vnnlib,60\n")
    (folder / "instances.csv").write_text("".join(lines))


def robustness(centre, radius, label, classes):
    lines = [f"(declare-const X_{i} Real)" for i in range(len(centre))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(classes)]
    for i, x in enumerate(centre):
        lines += [f"(assert (>= X_{i} {x - radius:.6f}))", f"(assert (<= X_{i} {x + radius:.6f}))"]
    rivals = " ".join(f"(and (>= Y_{other} Y_{label}))" for other in range(classes) if other != label)
    return "\n".join([*lines, f"(assert (or {rivals}))", ""])


def ours(network, condition, time_limit):
    start = time.process_time()
    decision = ec.decide(ec.load(network), ec.load(condition), time_limit=time_limit)
    return ANSWERS[decision.holds], time.process_time() - start


def marabou(*arguments, time_limit=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    answer = "timeout"
    with suppress(subprocess.TimeoutExpired):
        output = subprocess.run(["Marabou", *map(str, arguments)], capture_output=True, text=True, timeout=time_limit)
        answer = next((line for line in output.stdout.split("\n") if line in ("sat", "unsat")), "error")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return answer, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def summary(name, results):
    seconds = [spent for _, spent in results]
    decided = sum(answer in ("sat", "unsat") for answer, _ in results)
    print(
        f"{name}: {decided} of {len(results)} decided in {sum(seconds):.2f} s; "
        f"median {median(seconds):.3f} s, longest {max(seconds):.2f} s"
    )
    return sum(seconds)


def run(folder, every, time_limit):
    ec.maximum(ec.network(random_network([8, 16, 16, 1], 0)), (-1, 1))  # this loads the compiled code
    known = {}
    if (folder / "answers.csv").exists():
        rows = csv.DictReader((folder / "answers.csv").read_text().splitlines())
        known = {(row["network"], row["property"]): row["answer"] for row in rows}
    start_up = marabou("--version")[1] if shutil.which("Marabou") else None
    our_results = []
    peer_results = []
    for network, condition, limit in list(csv.reader((folder / "instances.csv").read_text().splitlines()))[::every]:
        seconds = min(float(limit), time_limit)
        answer, spent = ours(folder / network, folder / condition, seconds)
        if answer != "timeout" and answer != known.get((network, condition), answer):
            raise AssertionError(f"{network}, {condition}: exactcomp says {answer}, and answers.csv does not")
        our_results.append((answer, spent))
        line = f"{Path(network).stem[-24:]:24} {Path(condition).stem[-32:]:32} {answer:8}{spent:7.3f}"
        if start_up is not None:
            answer, spent = marabou(folder / network, folder / condition, "--verbosity=0", time_limit=seconds)
            peer_results.append((answer, max(0.0, spent - start_up)))
            line += f"   Marabou {answer:8}{peer_results[-1][1]:7.3f}"
        print(line, flush=True)
    total = summary("exactcomp", our_results)
    if peer_results:
        print(f"ratio {summary('Marabou', peer_results) / total:.1f}x (target 2x)")


def main(folder=None, every=1, time_limit=float("inf")):
    if folder is not None:
        run(folder, every, time_limit)
        return
    with tempfile.TemporaryDirectory() as fresh:
        write_fresh_instances(Path(fresh))
        run(Path(fresh), every, time_limit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth instance")
    parser.add_argument("--time-limit", type=float, default=float("inf"), help="lower the limit of each instance")
    main(**vars(parser.parse_args()))
