import sys
import textwrap

import pytest

HEADER = "import exactcomp as ec\nfrom hypothesis import strategies as st\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a user's Python file and gives its path."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source, name="mine.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER + textwrap.dedent(source), encoding="utf-8")
        return str(path)

    return write
