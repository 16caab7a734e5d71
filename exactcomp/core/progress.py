"""The one line that shows the state of long work, on a terminal or in a notebook."""

import sys
from multiprocessing import parent_process
from typing import Any


class ProgressLine:
    """Appears when it is first shown, and leaves nothing behind. Pipes, files and worker processes get no line."""

    def __init__(self) -> None:
        self._status: Any = None
        self._display: Any = None

    def show(self, text: str) -> None:
        if parent_process() is not None:
            return
        if type(sys.stderr).__module__.startswith("ipykernel"):
            self._show_in_notebook(text)
        elif self._status is not None or (sys.stderr is not None and sys.stderr.isatty()):
            self._show_on_terminal(text)

    def _show_on_terminal(self, text: str) -> None:
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            self._status = Console(stderr=True).status(Text(text))
            self._status.start()
        self._status.update(Text(text))

    def _show_in_notebook(self, text: str) -> None:
        if self._display is None:
            self._display = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
        self._display.update({"text/plain": text}, raw=True)

    def close(self) -> None:
        if self._status is not None:
            self._status.stop()
        if self._display is not None:
            self._display.update({"text/plain": ""}, raw=True)
