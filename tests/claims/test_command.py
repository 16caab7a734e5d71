import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main

MINE = """
    from fractions import Fraction

    @ec.claim("mine.false", "2^k / 3 < 2^{5000}", k=st.integers(1, 10**5), depends_on="mine.true.1")
    def _(k):
        print("noise")
        return ec.at_most(Fraction(2**k, 3), 2**15000)

    for j in (1, 2):
        @ec.claim(f"mine.true.{j}", "k < 9", k=range(9), mutant={"bound": 9 - j})
        def _(k, bound=9):
            return ec.at_most(k, bound - 1)

    ec.claims.not_checkable("mine.rate", "A rate", "it is asymptotic", depends_on=["mine.false"])
"""


def check(*arguments):
    return CliRunner().invoke(main, ["check", "--jobs", "1", *arguments], catch_exceptions=False)


def test_json(write):
    outcome = check(write(MINE), "--json")
    claims = json.loads(outcome.stdout)["claims"]
    assert outcome.exit_code == 1
    assert [claim["verdict"] for claim in claims] == ["refuted", "checked", "checked", "not-checkable"]
    assert (claims[0]["witness"], claims[0]["depends_on"]) == ({"k": 15002}, ["mine.true.1"])
    assert claims[0]["computed"].endswith("/3")
    fixed = [
        "id",
        "statement",
        "verdict",
        "scope",
        "instances",
        "computed",
        "claimed",
        "witness",
        "depends_on",
        "seconds",
    ]
    assert list(claims[1])[:10] == fixed
    assert [claims[1][key] for key in fixed[3:8]] == ["k = 0, …, 8", 9, "8", "8", None]


def test_the_table_fits_80_columns_and_shortens_huge_numbers(write):
    shown = check(write(MINE)).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert "k = 15002" in shown
    assert "112…504/3 ≈ 3.757281e+4515" in shown.lower()


def test_a_pattern_narrows_a_file(write):
    outcome = check(write(MINE), "mine.true", "--self-test", "--json")
    assert outcome.exit_code == 0
    assert [claim["mutants"] for claim in json.loads(outcome.stdout)["claims"]] == [
        [{"verdict": "refuted", "witness": {"k": k}}] for k in (8, 7)
    ]


def test_a_witness_that_is_not_plain_is_replayed_in_a_new_process(write):
    path = write("""
        @ec.claim("mine.f", "f(1) < 5", f=st.integers(1, 50).map(lambda a: ec.affine([[a]], [0])))
        def _(f):
            return ec.at_most(f(1), 5)
    """)
    shown = subprocess.run([sys.executable, "-c", ec.check(path)[0].replay], capture_output=True, encoding="utf-8")
    assert "mine.f: refuted" in shown.stdout
    assert "computed: 6" in shown.stdout


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (MINE, ["mine.flase"], "did you mean mine.false?"),
        (MINE, ["--report", "out.pdf"], ".html or .tex"),
        (MINE, ["--report", "no/such/out.html"], "folder that exists"),
        (MINE, ["--time-limit", "soon"], "time_limit is 'soon'"),
        (MINE, ["absent.py"], "absent.py is not a Python file"),
        (MINE + MINE, [], "two claims have the id mine.false"),
        ("x = 1", [], "holds no claim"),
        ("x = (", [], "SyntaxError"),
        ("x = 1\ny = 1 / 0", [], "line 4: ZeroDivisionError"),
    ],
    ids=range(9),
)
def test_bad_input(write, source, options, message):
    outcome = check(write(source), *options)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_a_package_adds_a_paper_and_a_broken_module_stops_no_other(write, tmp_path):
    claim = "ec.claim({!r}, 'true', k=[1])(lambda k: True)"
    write("", "other_checks/__init__.py")
    write("import no_such_module", "other_checks/broken.py")
    write("raise SystemExit(0)", "other_checks/leaves.py")
    write(claim.format("other.lemma-10"), "other_checks/part/__init__.py")
    write(claim.format("other.lemma-9"), "other_checks/part/lemma.py")
    (info := tmp_path / "other_checks-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-checks\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[exactcomp.claims]\nother = other_checks\n")
    sys.path.append(str(tmp_path))
    results = ec.check("other.*")
    assert [(r.id, r.verdict) for r in results] == [
        ("other.lemma-9", "checked"),
        ("other.lemma-10", "checked"),
        ("other.module.leaves", "error"),
        ("other.module.broken", "error"),
    ]
    assert "other_checks.broken, line 3: ModuleNotFoundError" in results[3].reason
    assert check("other.lemma-9").exit_code == 0
    without_mutant = check("other.lemma-9", "--self-test")
    assert without_mutant.exit_code == 1
    assert "it has no mutant" in without_mutant.stdout


def test_claims_run_under_pytest(write, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "exactcomp.claims.pytest_plugin", write(MINE)]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert "1 failed, 2 passed, 1 skipped" in shown
    assert "witness: k = 15002" in shown


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_checker_spoils_neither_the_json_nor_the_folder(write, tmp_path, jobs):
    source = """
        import os

        @ec.claim("mine.noisy", "It prints and moves")
        def _():
            os.write(1, b"noise")
            os.chdir("elsewhere")
            return True

        for name in "ab":
            ec.claim(f"mine.{name}", "It is where it began")(lambda: os.path.exists("mine.py"))
    """
    (tmp_path / "elsewhere").mkdir()
    command = [sys.executable, "-m", "exactcomp", "check", write(source), "--json", "--jobs", jobs, "--report", "r.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [claim["verdict"] for claim in json.loads(done.stdout)["claims"]] == ["checked"] * 3
    assert "noise" in done.stderr
    assert (tmp_path / "r.tex").exists()


def test_a_traceback_fits_80_columns_and_ends_at_the_users_line(write):
    shown = check(write(f"ec.claim('mine.nan', 'A')(lambda: ec.at_most(float('nan'), 1))  # {'long ' * 20}")).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert shown.count("File") == 1
