"""Every shipped claim gets its expected verdict, and every mutant is refuted."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import networkx as nx
import pytest

import exactcomp as ec
from exactcomp.claims.reports.typeset import as_html

CLAIMS = {claim.id: claim for claim in ec.claims.select()}
ERRATA = [claim for claim in CLAIMS.values() if claim.erratum]


@pytest.mark.parametrize("id", CLAIMS)
def test_verdict_and_mutants(id, capsys):
    result = ec.check(CLAIMS[id], self_test=True)[0]
    assert result.ok, f"{result!r}\n{result.traceback}"
    assert result.missing is None
    if result.erratum:
        exec(result.replay, {})
        shown = capsys.readouterr().out
        assert shown.rstrip().endswith("is false)") or f"{id}: refuted" in shown


def test_dependencies_exist_and_form_no_circle():
    assert [(c.id, used) for c in CLAIMS.values() for used in c.depends_on if used not in CLAIMS] == []
    assert list(nx.simple_cycles(nx.DiGraph({c.id: c.depends_on for c in CLAIMS.values()}))) == []


def test_each_claim_is_in_the_file_of_its_label():
    for claim in CLAIMS.values():
        paper, kind, major, minor = re.match(r"(\w+)\.([a-z-]+?)(?:-(\w+)(?:\.(\d+))?)?(?:\.|$)", claim.id).groups()
        if claim.checker is not None:
            module, label = claim.checker.__module__, "_".join(filter(None, [kind, major, minor])).replace("-", "_")
            run = re.fullmatch(rf"proofs_checks\.{paper}\.{kind}_{major}_(\d+)_to_{major}_(\d+)", module)
            in_run = run and int(run[1]) <= int(minor) <= int(run[2])
            assert in_run or f"{module}_".startswith(f"proofs_checks.{paper}.{label.lower()}_"), claim.id


@pytest.mark.parametrize("paper", ["spoon", "dahmen"])
def test_each_claim_has_its_label_in_the_order_of_its_paper(paper):
    order = import_module(f"proofs_checks.{paper}").ORDER
    ids = [id for id in CLAIMS if id.startswith(f"{paper}.")]
    places = {id: [i for i, label in enumerate(order) if f"{id}.".startswith(f"{paper}.{label}.")] for id in ids}
    assert [id for id in ids if not places[id]] == []
    assert list(places.values()) == sorted(places.values())
    assert {place for found in places.values() for place in found} == set(range(len(order)))
    assert len(set(order)) == len(order)


@pytest.mark.parametrize("paper", ["spoon", "dahmen"])
def test_the_manual_lists_exactly_the_errata_with_their_weights_and_claims(paper):
    text = (Path(__file__).parents[2] / "docs" / "findings" / f"{paper}.md").read_text("utf-8")
    rows = [line.replace("\\|", "|") for line in text.splitlines() if line.startswith("|")]
    errata = [claim for claim in ERRATA if claim.id.startswith(paper)]
    for cause in {claim.cause for claim in errata}:
        [row] = [row for row in rows if cause.title in row]
        named = {f"{paper}.{id}" for id in re.findall("`([^`]+)`", row)}
        assert f"| {cause.severity} |" in row, cause.title
        assert named & {claim.id for claim in errata} == {c.id for c in errata if c.cause == cause}, cause.title


def test_each_erratum_has_one_cause_with_a_short_title_and_a_repair():
    causes = {claim.cause for claim in ERRATA}
    assert [claim.id for claim in ERRATA if claim.cause is None] == []
    assert len({cause.title for cause in causes}) == len(causes)
    assert [cause.title for cause in causes if len(cause.title) > 76 or not cause.repair] == []


def test_each_erratum_has_a_repair_and_says_what_stands():
    repairs = {claim.id: CLAIMS.get(claim.corrected or f"{claim.id}.corrected") for claim in ERRATA}
    assert [id for id, repair in repairs.items() if repair is None or repair.erratum] == []
    assert [claim.id for claim in ERRATA if not claim.stands] == []


def test_a_statement_that_is_not_checkable_names_what_its_proof_uses():
    assert [claim.id for claim in CLAIMS.values() if claim.checker is None and not claim.depends_on] == []


def test_every_formula_is_typeset():
    for claim in CLAIMS.values():
        prose = [claim.scope, claim.stands, *claim.hypotheses, claim.argument or "", claim.cause and claim.cause.repair]
        shown = as_html(claim.statement, bare_formula=True) + "".join(map(as_html, filter(None, prose)))
        assert not re.search(r"\$|\\[A-Za-z]", shown), claim.id


def test_one_paper_is_loaded_without_the_other():
    code = "import sys, exactcomp as ec; ec.claims.select('spoon.*'); sys.exit('proofs_checks.dahmen' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
