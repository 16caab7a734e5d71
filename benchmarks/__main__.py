"""`python -m benchmarks [SUITE]…` runs the named suites, or all of them."""

import os
import sys
from importlib import import_module

SUITES = (
    "line",
    "files",
    "cells",
    "domains",
    "polytopes",
    "decisions",
    "certificates",
    "transport",
    "cluster",
    "survey",
)

if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for suite in sys.argv[1:] or SUITES:
        import_module(f"benchmarks.{suite}").main()
