"""Runs the examples of the README and the manual: `pycon` blocks as doctests, and the commands of `console` blocks.

A `python` or `toml` block whose first line is `# NAME.py` or `# NAME.toml` is saved under that name first.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

from docs import build_api
from exactcomp.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor, which may be empty, of each link within the project."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "api.md"], ids=name_of)
def test_examples(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, namespace, page.name, str(page), 0)
            assert runner.run(test, clear_globs=False).failed == 0
            namespace = test.globs
        elif language == "console":
            for command in re.findall(r"^\$ exactcomp (.*)", text, re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(command, comments=True), catch_exceptions=False)
                assert result.exit_code == int(command.endswith("exits with 1")), f"{command}\n{result.output}"
        elif name := re.match(r"# (\w+\.(?:py|toml))\n", text):
            Path(name[1]).write_text(text, encoding="utf-8")
        else:
            assert language != "python", f"nothing runs this example:\n{text}"
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    assert [path for path, _ in links_of(page) if not path.exists()] == []
    assert [(path, anchor) for path, anchor in links_of(page) if anchor and anchor not in anchors_of(path)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "index.md"
    assert set(PAGES) - {path for path, _ in links_of(index)} == {index, ROOT / "README.md"}


@pytest.mark.parametrize("paper", ["spoon", "dahmen"])
def test_the_readme_counts_the_errata_of_the_findings(paper):
    page = f"docs/findings/{paper}.md"
    [row] = [line for line in prose_of(ROOT / "README.md").splitlines() if line.startswith("|") and page in line]
    counts = [prose_of(ROOT / page).count(f"| {severity} |") for severity in ("result", "local", "notation")]
    assert row.endswith("| {} | {} | {} |".format(*counts))


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("exactcomp", "proofs_checks") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text(encoding="utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_api_page_is_current():
    assert build_api.PAGE.read_text(encoding="utf-8") == build_api.render(), "run python docs/build_api.py"
