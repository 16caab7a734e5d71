"""How `F.plot` and the notebook display reach code that lies above them.

Drawing needs the engines and the measures, which import `core`. So `core` only states what it needs, as `Renderer`,
and the top-level package registers a function that loads one. Python runs that package before any of its modules,
also when it unpickles an object.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Renderer(Protocol):
    """The functions behind the display methods. The module `plot.display` has them."""

    def draw(self, F: Any, box: Any, /, **options: Any) -> "Axes": ...
    def composition_html(self, F: Any, /) -> str: ...
    def bounds_html(self, bounds: Any, /) -> str: ...
    def pieces_html(self, pieces: Any, /) -> str: ...
    def factor_table_html(self, table: Any, /) -> str: ...


_load: Callable[[], Renderer]


def register_renderer(load: Callable[[], Renderer]) -> None:
    """Set the function that gives the renderer. It is not called until something is displayed."""
    global _load
    _load = load


def renderer() -> Renderer:
    """The registered renderer."""
    return _load()
