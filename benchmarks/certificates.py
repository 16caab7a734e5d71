"""Certificates: writing and checking one, beside the search that found the constant, for the max-norm.

Times are CPU seconds on one thread. `python -m benchmarks.certificates ACAS.onnx` also times that ACAS Xu network.
Given a folder with an `instances.csv` instead, it times the certificates of the properties there that hold.
"""

import csv
import json
import sys
from pathlib import Path
from statistics import median

import exactcomp as ec
from benchmarks.cells import ACAS_PROPERTY_3, FOLDER, STORED, timed


def measure(name, F, box):
    searching, bounds = timed(lambda: ec.lipschitz(F, box))
    writing, text = timed(lambda: json.dumps(bounds.certificate.data, separators=(",", ":")))
    checking, proved = timed(lambda: ec.verify(F, json.loads(text)))
    if proved != bounds:
        raise AssertionError(f"{name}: the search gives {bounds} and the certificate {proved}")
    leaves = text.count('["bound"]')
    times = f"{searching:7.2f} {writing:7.2f} {checking:7.2f}"
    return f"{name:24} {leaves:7,} {len(text) // 1000:7,} {times} {writing / searching:8.1f}x"


def measure_property(F, claim):
    searching, decision = timed(lambda: ec.decide(F, claim))
    if not decision.holds:
        return None
    writing, text = timed(lambda: json.dumps(decision.certificate.data, separators=(",", ":")))
    checking, _ = timed(lambda: ec.verify(F, json.loads(text), claim))
    return searching, writing, checking, writing / searching


def measure_instances(folder):
    rows = list(csv.reader((folder / "instances.csv").read_text().splitlines()))
    # The first instance runs twice, to load the compiled code.
    _, *found = (measure_property(ec.load(folder / row[0]), ec.load(folder / row[1])) for row in [rows[0], *rows])
    columns = list(zip(*filter(None, found), strict=True))
    print(f"{f'{len(columns[0])} hold':10} {'search':>7} {'write':>7} {'check':>7} write/search")
    for name, summary, shown in (("median", median, columns), ("greatest", max, columns), ("all", sum, columns[:3])):
        print(f"{name:10}", *(f"{summary(column):7.2f}" for column in shown))


def main(acas=None):
    if acas is not None and Path(acas).is_dir():
        measure_instances(Path(acas))
        return
    measure("", ec.load(FOLDER / "wine-13-16-16-3.onnx"), (0, 1))  # loads the compiled code
    print(f"{'network':24} {'regions':>7} {'kB':>7} {'search':>7} {'write':>7} {'check':>7} write/search")
    for name, box in STORED.items():
        print(measure(name, ec.load(FOLDER / f"{name}.onnx"), box), flush=True)
    if acas is not None:
        print(measure("ACAS Xu, property 3", ec.load(acas), ACAS_PROPERTY_3))


if __name__ == "__main__":
    main(*sys.argv[1:])
