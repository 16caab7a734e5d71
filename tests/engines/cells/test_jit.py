"""What the compiled searches need of Numba, so that a new version of it that breaks one of these is noticed."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np

from exactcomp.engines.cells.compiled import jit
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of


class Scaled(NamedTuple):
    numbers: np.ndarray
    factor: float


def test_borrowed_arrays_are_neither_counted_nor_leaked():
    @numba.njit
    def double(scaled):
        numbers = scaled.numbers
        numbers[1:][0] *= scaled.factor
        return scaled

    @numba.njit
    def second(scaled):
        return double(scaled).numbers[1]

    borrow_arrays_of(Scaled)
    scaled = Scaled(np.ones(2), 2.0)
    assert second(scaled) == 2
    references = sys.getrefcount(scaled.numbers)
    assert [second(scaled) for _ in range(3)] == [4, 8, 16]
    references_after = sys.getrefcount(scaled.numbers)
    assert references_after == references
    code = double.inspect_llvm(double.signatures[0])
    assert "@NRT_incref(" not in code[code.index("\ndefine ") :].split("\n}")[0]


def test_the_cache_is_used_and_notices_a_change_in_another_file(tmp_path):
    def run(constant):
        (tmp_path / "callee.py").write_text(f"from jit import inner\n@inner\ndef g():\n    return {constant}\n")
        command = [sys.executable, "-B", "-c", "from caller import f; print(f(), len(f.stats.cache_hits))"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()

    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "caller.py").write_text("from jit import entry\nfrom callee import g\n@entry\ndef f():\n    return g()")
    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
