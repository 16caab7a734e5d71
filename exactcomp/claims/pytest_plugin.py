"""Lets pytest collect each claim of a test module as a test. Every pytest run loads this, so it imports little."""

import sys
from typing import Any

import pytest


def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: object) -> list[Any] | None:
    """Collect a module's claims when pytest meets their register, which also holds those made in a loop."""
    definition = sys.modules.get("exactcomp.claims.definition")
    if definition is None:
        return None
    if name == definition.REGISTER and isinstance(obj, list):
        return [pytest.Function.from_parent(collector, name=claim.id, callobj=_test_for(claim)) for claim in obj]
    return [] if isinstance(obj, definition.Claim) else None


def _test_for(claim: Any) -> Any:
    def test() -> None:
        from exactcomp.claims.runner import check

        result = check(claim)[0]
        if result.missing or claim.checker is None:
            pytest.skip(result.reason)
        if not result.ok:
            expected = "; expected the erratum to be refuted" if result.erratum else ""
            pytest.fail(f"{result!r}{expected}\n{result.traceback}", pytrace=False)

    return test
