"""Hypothesis is seeded and quick by default; HYPOTHESIS_PROFILE=long runs it 100 times longer, on new seeds."""

import os

from hypothesis import HealthCheck, settings

from exactcomp.core import budget

# No test is timed: on a busy machine a search must still get to wind up. The tests of limits set this back.
budget.GRACE_SECONDS = 600

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=6000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
