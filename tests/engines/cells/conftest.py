import pytest

from exactcomp.engines.cells import choice, search


@pytest.fixture(params=["exact", "compiled"])
def either_walk(request, monkeypatch):
    """Forces one walk whatever the size, in slices so short that every region is put aside and taken up again."""
    monkeypatch.setattr(choice, "exact_allowance", lambda circuit: 0.0 if request.param == "compiled" else 1e9)
    monkeypatch.setattr(choice, "SKELETON_KNOTS", ())
    monkeypatch.setattr(search, "SHORTEST_SLICE", 1e-6)
