"""Deciding properties: `python -m benchmarks.decisions [FOLDER] [--every N] [--time-limit S] [--peers PYTHON]`.

The folder has an `instances.csv` as in VNN-COMP. Without one, robustness properties of fresh networks are made. The
peers are Marabou (maraboupy) and nnenum, on one core, as far as the given Python has them. Times and limits are CPU
seconds, and include reading both files. Start-up is left out: we and nnenum first decide another instance in the same
process. Marabou reads its options only once, so its time for a network of one unit is subtracted. All answers are
compared, also with an `answers.csv`.
"""

import argparse
import csv
import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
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
ANSWERS = {True: "unsat", False: "sat", None: "open"}
DECIDED = {"sat": "sat", "unsat": "unsat", "violated": "sat", "holds": "unsat"}
# For each peer, a script that prints its answer in `decide`.
PEERS = {
    "Marabou": """
from maraboupy.MarabouCore import maraboupyMain
def decide(network, condition):
    maraboupyMain(["Marabou", network, condition, "--verbosity=0"])
""",
    "nnenum": """
from nnenum.nnenum import Settings, main
def decide(network, condition):
    Settings.reset()
    Settings.PARALLEL_ROOT_LP = Settings.PRINT_OUTPUT = False
    sys.argv[1:] = network, condition, "1e9", f"{folder}/answer", "1"
    main()
    print(open(f"{folder}/answer").read())
decide(f"{folder}/least.onnx", f"{folder}/least.vnnlib")
""",
}
PEER_SCRIPT = """
import resource, signal, sys
folder, network, condition, limit = sys.argv[1:]
{}
print("ready", flush=True)
signal.setitimer(signal.ITIMER_PROF, float(limit))
start = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
decide(network, condition)
print("seconds", sum(resource.getrusage(resource.RUSAGE_SELF)[:2]) - start)
"""


class OutOfTime(BaseException):
    pass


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
            lines.append(f"{name}.onnx,{name}_{radius}.vnnlib,10\n")
    (folder / "instances.csv").write_text("".join(lines))


def robustness(centre, radius, label, classes):
    lines = [f"(declare-const X_{i} Real)" for i in range(len(centre))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(classes)]
    for i, x in enumerate(centre):
        lines += [f"(assert (>= X_{i} {x - radius:.6f}))", f"(assert (<= X_{i} {x + radius:.6f}))"]
    rivals = " ".join(f"(and (>= Y_{other} Y_{label}))" for other in range(classes) if other != label)
    return "\n".join([*lines, f"(assert (or {rivals}))", ""])


def cpu_seconds():
    """While a timer of CPU time runs, Linux lets `time.process_time` advance only in ticks."""
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def write_least_instance(folder):
    files = Path(folder, "least.onnx"), Path(folder, "least.vnnlib")
    write(random_network([2, 1, 2], 0), files[0])
    files[1].write_text(robustness(np.zeros(2), 0.01, 0, 2))
    return files


def out_of_time(*_):
    raise OutOfTime


def ours(network, condition, limit):
    previous = signal.signal(signal.SIGPROF, out_of_time)
    start = cpu_seconds()
    try:
        signal.setitimer(signal.ITIMER_PROF, limit)
        decision = ec.decide(ec.load(network), ec.load(condition), max_pieces=10**9)
        return ANSWERS[decision.holds], cpu_seconds() - start
    except OutOfTime:
        return "timeout", limit
    except ec.Error:
        return "error", limit
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def theirs(python, peer, network, condition, limit, start_up=0.0):
    """A peer's answer and its time. An instance that it does not decide is charged the limit."""
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/output", "w+") as output:
        write_least_instance(folder)
        command = [python, "-c", PEER_SCRIPT.format(PEERS[peer]), folder, network, condition, str(limit + start_up)]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | threads, process_group=0)
        try:
            process.wait()
        finally:
            with suppress(ProcessLookupError):  # nnenum leaves a server behind when it is stopped
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        text = output.read().partition("ready\n")[2]
    answer = next((DECIDED[line] for line in text.splitlines() if line in DECIDED), None)
    if answer and (seconds := re.search(r"^seconds (.*)", text, re.MULTILINE)):
        return answer, max(float(seconds[1]) - start_up, 1e-4)
    return "timeout" if process.returncode == -signal.SIGPROF else "error", limit


def start_ups(python):
    """Load our compiled code, and find the peers that are installed, with the seconds to subtract for each."""
    with tempfile.TemporaryDirectory() as folder:
        network, condition = write_least_instance(folder)
        found = {peer: 0.0 for peer in PEERS if theirs(python, peer, network, condition, 10)[0] in DECIDED}
        if "Marabou" in found:
            found["Marabou"] = min(theirs(python, "Marabou", network, condition, 10)[1] for _ in range(3))
        write(random_network([2, 512, 8, 8, 3], 0), network)
        for label in (0, 1):
            condition.write_text(robustness(np.zeros(2), 0.01, label, 3))
            ours(network, condition, 600)
        ec.maximum(ec.load(network)[0], (-1, 1), max_pieces=1)  # an easy decision needs no local search
    print("peers:", ", ".join(f"{peer} (less {seconds:.4f} s)" for peer, seconds in found.items()) or "none found")
    return found


def summary(results):
    own = [spent for _, spent in results["exactcomp"]]
    for name, rows in results.items():
        seconds = [spent for _, spent in rows]
        decided = sum(answer in DECIDED for answer, _ in rows)
        line = f"{name}: {decided} of {len(rows)} decided in {sum(seconds):.2f} s; median {median(seconds):.4f} s"
        if name != "exactcomp":
            ratios = np.divide(seconds, own)
            line += f"; median ratio {median(ratios):.1f}x (target 2x), least {min(ratios):.1f}x"
        print(line)


def run(folder, every, time_limit, python):
    known = {}
    if (folder / "answers.csv").exists():
        rows = csv.DictReader((folder / "answers.csv").read_text().splitlines())
        known = {(row["network"], row["property"]): row["answer"] for row in rows}
    peers = start_ups(python)
    results = {name: [] for name in ("exactcomp", *peers)}
    for network, condition, limit in list(csv.reader((folder / "instances.csv").read_text().splitlines()))[::every]:
        instance = folder / network, folder / condition, min(float(limit), time_limit)
        answer, spent = ours(*instance)
        if answer in DECIDED and answer != known.get((network, condition), answer):
            raise AssertionError(f"{network}, {condition}: exactcomp says {answer}, and answers.csv does not")
        results["exactcomp"].append((answer, spent))
        for peer, start_up in peers.items():
            results[peer].append(theirs(python, peer, *instance, start_up))
        cells = [f"{name} {rows[-1][0]:8}{rows[-1][1]:7.4f}" for name, rows in results.items()]
        if {"sat", "unsat"} <= {rows[-1][0] for rows in results.values()}:
            cells.append("THEY DISAGREE")
        print(f"{Path(network).stem[-20:]:20} {Path(condition).stem[-28:]:28}", *cells, sep="  ", flush=True)
    summary(results)


def main(folder=None, every=1, time_limit=float("inf"), peers=sys.executable):
    if folder is not None:
        run(folder, every, time_limit, peers)
        return
    with tempfile.TemporaryDirectory() as fresh:
        write_fresh_instances(Path(fresh))
        run(Path(fresh), every, time_limit, peers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth instance")
    parser.add_argument("--time-limit", type=float, default=float("inf"), help="lower the limit of each instance")
    parser.add_argument("--peers", metavar="PYTHON", default=sys.executable, help="a Python that has the peers")
    main(**vars(parser.parse_args()))
