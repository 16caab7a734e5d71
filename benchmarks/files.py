"""Loading a dense network and evaluating it at one point, beside onnxruntime; and reading long formulas.

Each network is timed in a process of its own, after the imports, in CPU seconds. Memory is that process's peak.
The figures are those of the median of three runs.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import sympy

import exactcomp as ec

DEPTH = 4
RUNS = 3
WIDTHS = {"10⁶": 500, "10⁷": 1581}


def _write(width: int, path: Path) -> None:
    rng = np.random.default_rng(width)
    layers = [(rng.normal(0, width**-0.5, (width, width)), rng.normal(size=width)) for _ in range(DEPTH)]
    if path.suffix == ".nnet":  # these files have six decimal digits
        header = [[DEPTH, width, width, width], [width] * (DEPTH + 1), [0], [-1] * width, [1] * width]
        rows = [*header, [0] * (width + 1), [1] * (width + 1)]
        rows += [[f"{entry:.5e}" for entry in row] for weights, bias in layers for row in [*weights, *bias[:, None]]]
        path.write_text("".join(",".join(map(str, row)) + ",\n" for row in rows))
    else:
        ec.save(ec.network([(weights.astype("f4"), bias.astype("f4")) for weights, bias in layers]), path)


def _ours(path: Path, width: int) -> tuple[float, float]:
    import exactcomp.formats.onnx.reader  # noqa: F401

    return _seconds(lambda: ec.load(path).evaluate(np.ones((1, width)))), _peak_megabytes()


def _onnxruntime(path: Path, width: int) -> tuple[float, float]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    feed = {"x": np.ones((1, width), "f4")}
    return _seconds(lambda: onnxruntime.InferenceSession(path, options).run(None, feed)), _peak_megabytes()


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _median(runs: list[tuple[float, float]]) -> tuple[float, float]:
    return sorted(runs)[len(runs) // 2]


def _peak_megabytes() -> float:
    """NaN where there is no /proc. `getrusage` would count the parent's memory too."""
    status = Path("/proc/self/status")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1000 if status.exists() else float("nan")


def networks() -> None:
    print(f"{'weights':8}{'file':7}{'seconds':>9}{'MB':>7}{'time / onnxruntime':>20}{'memory / onnxruntime':>22}")
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1, None, (), 1) as pool:
        for weights, width in WIDTHS.items():
            for suffix in (".onnx", ".json", ".nnet"):
                pool.apply(_write, (width, path := Path(folder, "network" + suffix)))
                if suffix == ".onnx":
                    peer_seconds, peer_memory = _median(pool.starmap(_onnxruntime, [(path, width)] * RUNS, 1))
                seconds, memory = _median(pool.starmap(_ours, [(path, width)] * RUNS, 1))
                ratios = f"{seconds / peer_seconds:20.1f}{memory / peer_memory:22.1f}"
                print(f"{weights:8}{suffix:7}{seconds:9.2f}{memory:7.0f}{ratios}", flush=True)


FORMULAS: dict[str, Callable[[int], str]] = {
    "sum of Abs": lambda n: " + ".join(f"{k}*Abs(x - {k}/7)" for k in range(n)),
    "Max of lines": lambda n: "Max(" + ", ".join(f"{2 * k}*x - {k * k}" for k in range(n)) + ")",
    "Piecewise": lambda n: "Piecewise(" + ", ".join(f"({k}*x, (x >= {k}) & (x < {k + 1}))" for k in range(n)) + ")",
}


def formulas() -> None:
    """`ec.factor` parses and lowers; `sympify` only parses."""
    print(f"{'formula':14}{'time / sympify, 50 terms':>26}{'seconds, 500':>14}{'seconds, 5,000':>16}")
    for spell in FORMULAS.values():  # both sides import modules on first use
        ec.factor(spell(3)), sympy.sympify(spell(3))
    for name, spell in FORMULAS.items():
        few, some, many = (_seconds(lambda text=spell(n): ec.factor(text)) for n in (50, 500, 5000))  # noqa: B008
        peer = _seconds(lambda text=spell(50): sympy.sympify(text))  # noqa: B008
        print(f"{name:14}{few / peer:26.2f}{some:14.2f}{many:16.2f}", flush=True)


def main() -> None:
    networks()
    formulas()
