import pytest

from exactcomp.core import budget


@pytest.fixture(autouse=True)
def grace(monkeypatch):
    monkeypatch.setattr(budget, "GRACE_SECONDS", 0.4)
