import pytest

from exactcomp.engines.line import chains, polylines


@pytest.fixture(autouse=True, scope="module")
def only_the_walk():
    """Most cases here are small, and would never reach the walk. `test_small_functions.py` overrides this."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(polylines, "FEW_VALUES", 0)
        patch.setattr(chains, "_chains", lambda program: None)
        yield
