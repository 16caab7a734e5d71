"""Certificates: writing and checking one, beside the search that found the constant, for the max-norm.

Times are CPU seconds on one thread. `python -m benchmarks.certificates ACAS.onnx` also times that ACAS Xu network.
"""

import json
import sys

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
    return f"{name:24} {leaves:7,} {len(text) // 1000:7,} {times} {writing / searching:8.0f}x"


def main(acas=None):
    measure("", ec.load(FOLDER / "wine-13-16-16-3.onnx"), (0, 1))  # loads the compiled code
    print(f"{'network':24} {'regions':>7} {'kB':>7} {'search':>7} {'write':>7} {'check':>7} write/search")
    for name, box in STORED.items():
        print(measure(name, ec.load(FOLDER / f"{name}.onnx"), box), flush=True)
    if acas is not None:
        print(measure("ACAS Xu, property 3", ec.load(acas), ACAS_PROPERTY_3))


if __name__ == "__main__":
    main(*sys.argv[1:])
