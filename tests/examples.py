"""How many examples a property test tries, relative to the profile, so that the long profile lengthens every test."""

from hypothesis import settings


def examples(share):
    """Settings with this multiple of the profile's examples."""
    return settings(max_examples=round(settings.default.max_examples * share))
