"""Figures that need no window."""

from io import BytesIO

from matplotlib.figure import Figure


class Picture(Figure):
    """A figure that pyplot does not hold, and that a notebook shows whether or not pyplot has been used there."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()
