"""Certificates that an earlier build wrote must keep verifying, whatever has become of the searches."""

import json
from pathlib import Path

import exactcomp as ec

ROOT = Path(__file__).parents[2]


def test_each_stored_format_verifies():
    N = ec.load(ROOT / "benchmarks" / "networks" / "iris-4-16-16-3.onnx")
    F = ec.factor("Piecewise((x + y, x > 2*y), (3*y, True))")
    holds, maximum, strata, lipschitz = json.loads(Path(__file__).with_name("stored.json").read_text())
    assert len(ec.verify(N, holds, ec.load(ROOT / "examples" / "iris.vnnlib")).cases) == 2
    assert ec.verify(N[1], maximum) == ec.maximum(N[1], (0, 1))
    assert ec.verify(F, strata).cases
    assert ec.verify(F, lipschitz).value == 3
