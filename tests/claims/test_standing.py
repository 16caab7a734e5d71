import json

import pytest
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main

SLIP = ec.claims.Erratum("Lemma 1 drops a factor", "local", "Keep the factor $2$.")
TYPO = ec.claims.Erratum("Lemma 2 has a wrong sign", "notation", "Print a plus.")


def claim(id, outcome=True, **options):
    def checker():
        return ec.claims.undecided("too hard") if outcome is None else outcome

    return ec.claim(f"p.{id}", "A statement", **options)(checker)


def theorem(*uses, outcome=True):
    return claim("theorem", outcome, main_result="The theorem", depends_on=[f"p.{id}" for id in uses])


def repaired(id, cause, repair=True, **options):
    return [claim(id, False, cause=cause), claim(f"{id}.corrected", repair, **options)]


def rate(*uses):
    return ec.claims.not_checkable("p.theorem", "A rate", "it is asymptotic", main_result="The rate", depends_on=uses)


# Claims made while a module is imported would be collected as tests.
@pytest.mark.parametrize(
    ("claims", "standing"),
    [
        (lambda: [theorem("a"), claim("a")], "stands"),
        (lambda: [theorem(), *repaired("unused", SLIP)], "stands"),
        (lambda: [theorem("a"), *repaired("a", TYPO)], "stands"),
        (lambda: [theorem("a"), *repaired("a", SLIP)], "stands with a repair"),
        (lambda: [theorem("b"), claim("b", depends_on="p.a"), *repaired("a", SLIP)], "stands with a repair"),
        (lambda: [theorem(), claim("theorem.c", False, cause=SLIP, corrected="p.theorem")], "stands with a repair"),
        (lambda: [theorem(outcome=False)], "false"),
        (lambda: [theorem(outcome=None)], "open"),
        (lambda: [theorem("a"), claim("a", None)], "open"),
        (lambda: [theorem("a"), claim("a", False)], "open"),
        (lambda: [theorem("absent")], "open"),
        (lambda: [theorem("a"), *repaired("a", SLIP, repair=False)], "open"),
        (lambda: [theorem("a"), *repaired("a", TYPO, depends_on="p.b"), claim("b", None)], "open"),
        (lambda: [rate("p.a"), claim("a")], "stands"),
        (lambda: [rate()], "open"),
    ],
)
def test_standing_follows_from_verdicts_and_dependencies(claims, standing):
    assert [(main.id, main.standing) for main in ec.check(claims()).main_results] == [("p.theorem", standing)]


def test_each_refuted_claim_is_in_one_erratum_and_the_weightiest_come_first():
    claims = [claim("a", False, cause=TYPO), claim("b", False, cause=SLIP), claim("c", False, cause=SLIP)]
    claims += [claim("d", False), claim("e", cause=SLIP), theorem(outcome=False)]
    assert [(e["title"], e["severity"], e["claims"]) for e in ec.check(claims).to_json()["errata"]] == [
        ("p.theorem", "result", ["p.theorem"]),
        (SLIP.title, "local", ["p.b", "p.c"]),
        ("p.d", "local", ["p.d"]),
        (TYPO.title, "notation", ["p.a"]),
    ]


def test_bad_options_are_named():
    with pytest.raises(ec.InputError, match="severity is 'grave'"):
        ec.claims.Erratum("A title", "grave")
    with pytest.raises(ec.InputError, match="cause is"):
        claim("a", cause="a typo")
    with pytest.raises(ec.InputError, match="no argument of a checker can have this name"):
        claim("a", argument=range(3))


@pytest.fixture
def paper(write, tmp_path, monkeypatch):
    """Installs a paper with 80 errata, and runs the command."""
    write("ORDER = ['lemma-2', 'theorem-1']", "long_checks/__init__.py")
    source = """
        ec.claim("long.theorem-1", "T", main_result="The rate", depends_on="long.lemma-2")(lambda: True)
        for n in range(80):
            cause = ec.claims.Erratum(f"Slip number {n}", "notation" if n % 8 == 1 else "local", "Mend it.")
            ec.claim(
                f"long.lemma-{n}", "All k are small", k=[7], cause=cause, hypotheses="k is odd", stands="The rest",
                argument="It holds for every network.",
            )(lambda k: ec.at_most(k, 1))
            ec.claim(f"long.lemma-{n}.corrected", "C")(lambda: True)
    """
    write(source, "long_checks/all.py")
    (info := tmp_path / "long_checks-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: long-checks\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[exactcomp.claims]\nlong = long_checks\n")
    monkeypatch.syspath_prepend(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, ["check", "--jobs", "1", *arguments]).stdout


def test_a_paper_fits_one_screen_and_all_shows_every_claim(paper):
    lines = paper("long.*").splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 80
    assert lines[2:4] == ["    long.theorem-1  stands with a repair", "      The rate"]
    assert any(line.endswith("typos and degenerate edges (10)") for line in lines)
    everything = paper("long.*", "--all")
    assert all(f"long.lemma-{n}.corrected" in everything and f"Slip number {n}\n" in everything for n in range(80))


def test_one_claim_shows_all_that_it_rests_on(paper):
    shown = paper("long.lemma-2")
    parts = ["All k are small", "k is odd", "not machine-checked", "k = 7", "Slip number 2 (local)", "The rest"]
    assert [part for part in parts if part not in shown] == []


def test_claims_follow_the_papers_order_and_a_partial_run_gives_no_standing(paper):
    data = json.loads(paper("long.*", "--json"))
    first = ["long.lemma-2", "long.lemma-2.corrected", "long.theorem-1", "long.lemma-0"]
    assert [claim["id"] for claim in data["claims"][:4]] == first
    assert data["claims"][0]["hypotheses"] == ["k is odd"]
    assert [claim["argument"] for claim in data["claims"][:2]] == ["It holds for every network.", None]
    assert data["main_results"][0]["standing"] == "stands with a repair"
    assert json.loads(paper("long.theorem-1", "--json"))["main_results"] == []
