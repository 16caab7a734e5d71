"""The classical results of examples/classics.py are proved, and only for the maps that they are about."""

from pathlib import Path

import exactcomp as ec

CLASSICS = Path(__file__).parents[1] / "examples" / "classics.py"


def test_each_is_proved_for_every_depth():
    results = ec.check(CLASSICS)
    assert len(results) >= 8
    assert {result.id: result.reason for result in results if result.verdict != "proved"} == {}
    assert all("every positive integer k" in result.scope for result in results)


def test_each_is_refuted_for_other_maps(tmp_path):
    source = CLASSICS.read_text("utf-8").replace("Min(2*x, 2 - 2*x)", "Min(3*x, 1)")
    source = source.replace('["1/2", 1, 0]', "[0, 1, 0]").replace("[0, a, 1], [0, 1, 0]", "[0, a, 1], [0, a, 0]")
    (tmp_path / "spoiled.py").write_text(source, "utf-8")
    assert [result.id for result in ec.check(tmp_path / "spoiled.py") if result.verdict != "refuted"] == []
