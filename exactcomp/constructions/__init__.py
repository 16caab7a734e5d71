"""The objects that the two papers build."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["calculus", "growth", "representations", "spoon", "transport"]
)
