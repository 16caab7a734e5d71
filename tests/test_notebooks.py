"""Runs each notebook from top to bottom in a fresh kernel."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures_of(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs_of(notebook))


@each_notebook
def test_it_runs_without_warnings_and_draws_its_pictures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(path, as_version=4)
    stored = pictures_of(notebook)
    NotebookClient(notebook, timeout=300).execute(cwd=str(tmp_path))
    streams = [output.text for output in outputs_of(notebook) if output.get("name") == "stderr"]
    # Matplotlib and the compiled search each say once that they are filling a cache.
    assert [text for text in streams if not re.search("font cache|is compiling", text)] == []
    assert pictures_of(notebook) == stored > 0


@each_notebook
def test_it_is_stored_small_and_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 400_000
    assert not any(output.output_type == "error" or output.get("name") == "stderr" for output in outputs_of(notebook))
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert [target for target in re.findall(r"\]\(([\w./-]+)\)", prose) if not (FOLDER / target).exists()] == []
