"""Exact answers about compositions of piecewise-linear functions. `__init__.pyi` lists the public names."""

import lazy_loader

from exactcomp.core.conversion import register_converter
from exactcomp.core.display import Renderer, register_renderer
from exactcomp.core.version import VERSION

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = VERSION


def _load_renderer() -> Renderer:
    from exactcomp.plot import display

    return display


register_renderer(_load_renderer)
register_converter(lambda F: __getattr__("to_network")(F))
